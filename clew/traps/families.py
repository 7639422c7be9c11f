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
_ID = re.compile(rf"\b(?=\d*[a-f])[\da-f]{{{tuning.ID_DIGITS}}}")
_TOKEN = re.compile(rf"(?<=[=/])(?=[a-z]*+\d)(?=\d*+[a-z])[a-z\d]{{{tuning.TOKEN_CHARACTERS},}}", re.IGNORECASE)
_PART_SEPARATOR = re.compile("[/?&;]")


@lru_cache(4096)  # the judge is asked about each URL several times
def families_of(url: str, label: str = "") -> list[str]:
    """The names of a URL's families, the narrowest first. A `label` is appended to each name."""
    address = split(url)
    site = address.origin.partition("//")[2]
    *folders, last = _masked(address.path).strip("/").split("/")
    query = "&".join(
        sorted({f"{_masked(name)}=*" if value or name.isalpha() else "*" for name, value in address.parameters})
    )
    query = query and f"?{query}"
    widest = f"{site}/{[*folders, last][0]}**?*" if query else f"{site}/**"
    if not query and "<n>" not in last:
        last = "*"
    names = (
        "/".join([site, *folders, last]) + query,
        "/".join([site, *folders[:1], "**"]) + query,
        widest,
    )
    label += " <id>" * bool(_ID.search(address.target))
    return [name + label for name in names]


def domain_family(host: str) -> str:
    """The family of the first pages of a domain's hosts."""
    return "*." + ".".join(host.split(".")[1:][-2:])


def _masked(text: str) -> str:
    return _WORD_WITH_DIGIT.sub("<n>", text)


def ids_in(url: str) -> list[str]:
    """A URL's long hexadecimal ids, each after its host."""
    _, _, host, target = url.split("/", 3)
    return [f"{host} {id}" for id in _ID.findall(target)]


def without_tokens(url: str) -> str:
    return _TOKEN.sub("", url)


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
