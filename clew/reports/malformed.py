"""Links that no browser can follow, by their text alone."""

import regex

from clew.urls import split

_ONE_TYPO = regex.compile("(?:https?|mailto){e<=1}")  # a letter dropped, added or changed
_REAL = ("http", "https", "mailto", "shttp")  # registered schemes that are within one typo of those


def fault_of(url: str) -> str | None:
    """What is wrong with a URL that parses but is not http(s), if anything. An app's own scheme is fine."""
    address = split(url)
    scheme = address.scheme
    if address.host in ("http", "https"):
        return "it has two schemes"
    if len(scheme) == 1:
        return "it is a path on a Windows disk"
    if scheme == "file":
        return "it is a file on a disk, which no web page may open"
    is_jumbled = {"h", "t"} <= set(scheme) <= set("https") or sorted(scheme) == sorted("mailto")
    if scheme not in _REAL and (is_jumbled or _ONE_TYPO.fullmatch(scheme)):
        return f'its scheme "{scheme}" is mistyped'
    if regex.fullmatch(r"(?:localhost|www\.[\w.-]+|[\w.-]+\.(?:com|org|net|edu|gov)):\d+(?:[/?].*)?", url):
        return "it has a host and a port, but no scheme"
    return None
