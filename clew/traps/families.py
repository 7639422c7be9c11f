"""The families of a URL. Nothing here reads or writes the state.

A family's name is a pattern. `<n>` is a word with a digit, `*` is one segment or value, and `**` is any path.
The families of example.org/wiki/Otter?version=3 are, from the narrowest to the widest:

    example.org/wiki/Otter?version=*
    example.org/wiki/**?version=*
    example.org/wiki**?*
"""

import re
from functools import lru_cache

from clew.traps import tuning
from clew.urls import split

_WORD_WITH_DIGIT = re.compile(r"(?<![\w%-])(?:[^\W\d]|%..|-)*+\d[\w%-]*+")
_ID = re.compile(rf"[0-9a-f](?<!\w.)(?:(?<=[a-f])|(?=\d*+[a-f]))[0-9a-f]{{{tuning.ID_DIGITS - 1}}}")
_TOKEN = re.compile(rf"([=/])(?=[a-zA-Z]*+\d)(?=\d*+[a-zA-Z])[a-zA-Z\d]{{{tuning.TOKEN_CHARACTERS},}}")
_PART_SEPARATOR = re.compile("[/?&;]")


@lru_cache(4096)  # the judge is asked about each URL several times
def families_of(url: str, label: str = "") -> list[str]:
    """The names of a URL's families, the narrowest first. A `label` is appended to each name."""
    address = split(url)
    site = address.origin.partition("//")[2]
    *folders, last = map(_masked, address.path.strip("/").split("/"))
    names = {f"{_masked(name)}=*" if value or name.isalpha() else "*" for name, value in address.parameters}
    query = f"?{'&'.join(sorted(names))}" if names else ""
    widest = f"{site}/{[*folders, last][0]}**?*" if query else f"{site}/**"
    if not query and "<n>" not in last:
        last = "*"
    label += " <id>" * bool(_ID.search(address.target))
    narrowest, wider = "/".join([site, *folders, last]), "/".join([site, *folders[:1], "**"])
    return [narrowest + query + label, wider + query + label, widest + label]


def domain_family(host: str) -> str:
    """The family of the first pages of a domain's hosts."""
    return "*." + ".".join(host.split(".")[1:][-2:])


@lru_cache(4096)
def _masked(text: str) -> str:
    return _WORD_WITH_DIGIT.sub("<n>", text)


def ids_in(url: str) -> list[str]:
    """A URL's long hexadecimal ids, each after its host."""
    _, _, host, target = url.split("/", 3)
    return [f"{host} {id}" for id in _ID.findall(target)]


@lru_cache(16)
def without_tokens(url: str) -> str:
    return _TOKEN.sub(r"\1", url) if _TOKEN.search(url) else url


def subject_of(url: str) -> str:
    """A URL's host and its last segment, which often names what its page is about."""
    return f"{url.split('/', 3)[2]} {url.removesuffix('/').rpartition('/')[2]}"


def parts_of(url: str) -> set[str]:
    """A URL's path segments and query parameters."""
    return {*_PART_SEPARATOR.split(url)[3:]}


def title(name: str) -> str:
    return f"URLs like {name}"


def keep_pattern(name: str) -> str:
    """A pattern for --keep that matches all of a family's URLs."""
    place, _, query = name.partition(" ")[0].partition("?")
    if query:  # parameters come in any order, so the pattern names only one
        place += f"*?*{query.rpartition('&')[2].removesuffix('=*')}"
    return re.sub(r"(?:<\w+>|\*)+", "*", place).rstrip("*")
