"""The names of families, and what a URL says of its families by itself. Nothing here reads or writes the state.

A name is a pattern: `<n>` stands for a number, `*` for one segment or value, `**` for any number of them, and `<any>`
for a part that pages do not depend on.
"""

from clew.scope import is_numeric
from clew.traps import shapes
from clew.urls import Address

Parameters = list[tuple[str, str]]

_ANY = "<any>"
_HASH = "<hash>"


def site_of(address: Address) -> str:
    return f"{address.host}:{address.port}" if address.port else address.host


def by_path(address: Address) -> list[str]:
    """The families of a URL whose query does not matter, the narrowest first."""
    site, segments = site_of(address), address.segments
    if suffix := shapes.pagination_suffix(address.path):
        listing = [segment for segment in address.path.removesuffix(suffix).split("/") if segment]
        names = ["/".join([site, *map(shapes.mask, listing)]) + shapes.mask(suffix).rstrip("/")]
    else:
        names = [site + shapes.path_shape(segments)]
    if len(segments) > 3 and segments[-1].isdigit() and not segments[-2].isdigit():  # /wiki/a/changes/7
        names.append(f"{site}{shapes.section(segments)}/{shapes.mask(segments[-2])}/{shapes.NUMBER}")
    if len(segments) > 1:
        names.append(f"{site}{shapes.section(segments)}*")
    return [*dict.fromkeys(names), f"{site}/**"]


def of_view(address: Address, suffix: str) -> str:
    """The family of /wiki/a/history, where `suffix` is /history."""
    verb, *which = suffix.strip("/").split("/")
    stem = address.path.removesuffix(suffix).strip("/").split("/")
    return f"{site_of(address)}{shapes.section(stem)}/{verb}" + "/*" * len(which)


def by_query(address: Address, parameters: Parameters) -> tuple[str, str, str]:
    """The families of this query on this path, of this query on the paths beside it, and of any query on this path."""
    site, segments = site_of(address), shapes.script(address.segments)
    path, query = "/" + "/".join(map(shapes.mask, segments)), shapes.query_shape(parameters)
    return f"{site}{path}?{query}", f"{site}{shapes.section(segments)}?{query}", f"{site}{path}?**"


def by_segment(address: Address, at: int) -> str:
    """The family of the URLs that repeat an earlier one but for the segment at this place."""
    return "/".join([site_of(address), *map(shapes.mask, address.segments[:at]), _ANY])


def by_parameter(address: Address, name: str) -> str:
    """The family of the URLs that repeat an earlier one but for this parameter."""
    return f"{site_of(address)}/**?{shapes.mask(name)}={_ANY}"


def by_hash_length(address: Address) -> str:
    """The family of the URLs that repeat an earlier one but for how much of a hash they give."""
    return f"{site_of(address)}{shapes.path_shape(address.segments)}{_HASH}"


def by_domain(host: str) -> str | None:
    """The family of a domain's new hosts."""
    return "*." + ".".join(host.split(".")[1:][-2:]) if "." in host and not is_numeric(host) else None


def section_of(address: Address) -> str:
    """The widest family that one trap is likely to stay within."""
    return by_query(address, [])[2] if address.query else by_path(address)[-2]


def title(name: str) -> str:
    """A family's name in plain words."""
    place, _, query = name.partition("?")
    if name.endswith(_HASH):
        return f"URLs like {name.removesuffix(_HASH)} that repeat others but for the length of a hash"
    if name.startswith("*."):
        return f"New hosts under {name[2:]}"
    if query.endswith(_ANY):
        return f"URLs on {place.removesuffix('/**')} that repeat others but for ?{query.removesuffix(_ANY)}"
    if name.endswith(_ANY):
        return f"URLs that repeat others but for the folder after {name.removesuffix(_ANY)}"
    if query == "**":
        return f"Any query on {place}"
    if name.endswith("/**"):
        return f"Pages under {name.removesuffix('**')} that only empty or repeated pages link to"
    return f"URLs like {name}"


def keep_pattern(name: str) -> str:
    """A pattern for --keep that matches all of a family's URLs, and as few others as a pattern can."""
    place, mark, query = name.removesuffix(_HASH).partition("?")
    if mark:
        # Parameters come in any order, so the one that says most stands for them all.
        pairs = query.replace(_ANY, "*").split("&")
        telling = min(pairs, key=lambda pair: (pair.endswith("*"), pair.partition("=")[0] not in shapes.VIEW_NAMES))
        site, _, path = place.partition("/")
        place = f"{site}/{path}*?*{telling.removesuffix('=*')}"
    pattern = place.replace(shapes.NUMBER, "*").replace(_ANY, "*")
    while "**" in pattern:
        pattern = pattern.replace("**", "*")
    return pattern if name.startswith("*.") else pattern.rstrip("*")
