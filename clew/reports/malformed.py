"""Links that no browser can follow, by their text alone."""

import re

from clew.urls import split

_MEANT = ("http", "https", "mailto")
_REAL = frozenset({*_MEANT, "shttp"})  # registered schemes that are one slip from those


def fault_of(url: str) -> str | None:
    """What is wrong with a URL that parses, but is not one of the web. An app's own scheme is no fault."""
    address = split(url)
    scheme = address.scheme
    if address.host in ("http", "https"):
        return "it has two schemes"
    if len(scheme) == 1:
        return "it is a path on a Windows disk"
    if scheme == "file":
        return "it is a file on a disk, which no web page may open"
    if scheme not in _REAL and (_is_jumbled(scheme) or any(_is_one_slip(scheme, meant) for meant in _MEANT)):
        return f'its scheme "{scheme}" is mistyped'
    if re.fullmatch(r"(?:localhost|www\.[\w.-]+|[\w.-]+\.(?:com|org|net|edu|gov)):\d+(?:[/?].*)?", url):
        return "it has a host and a port, but no scheme"
    return None


def _is_jumbled(scheme: str) -> bool:
    """As "htps", "hhttp" and "htpps" are."""
    return {"h", "t"} <= set(scheme) <= set("https")


def _is_one_slip(word: str, meant: str) -> bool:
    """Whether one letter was dropped, added or changed, or two were swapped."""
    return (
        not _less_one(word).isdisjoint(_less_one(meant))
        and abs(len(word) - len(meant)) <= 1
        and (len(word) != len(meant) or sorted(word) == sorted(meant) or sum(map(str.__ne__, word, meant)) == 1)
    )


def _less_one(word: str) -> set[str]:
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}
