"""What is known of each link's target, after its redirects."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import regex

from clew.reports.hops import Hops
from clew.store import checks, urls
from clew.store.database import Store
from clew.urls import split

MAX_LINKING_PAGES = 10  # how many of the pages that hold a broken link are named

_ONE_TYPO = regex.compile("(?:https?|mailto){e<=1}")  # a letter dropped, added or changed
_REAL_SCHEMES = ("http", "https", "mailto", "shttp")  # registered schemes that are within one typo of those


class Health(IntEnum):
    """Of a link's target, or of an anchor."""

    UNCHECKED = 0  # it was never requested
    WORKING = 1
    BROKEN = 2
    UNVERIFIED = 3  # it was requested, but the outcome says nothing of what a visitor would get


@dataclass(frozen=True)
class BadLink:
    """A link that is broken or unverified, as its pages wrote it."""

    url: str
    final_url: str  # where its redirects end
    internal: bool
    status: int | None
    reason: str
    page_count: int
    pages: list[str]  # the first MAX_LINKING_PAGES of those that hold it, in crawl order
    texts: list[str]  # its text on each of those; "" where it has none, as for an image


class Targets:
    """Arrays that are indexed by the ids of all URLs."""

    def __init__(self, store: Store) -> None:
        size = urls.newest(store) + 1
        self.health = health = np.zeros(size, np.uint8)
        leads_to = np.zeros(size, np.uint32)  # 0 for a URL that leads to no other
        ids, is_unsure, is_dead, targets = np.fromiter(checks.outcomes(store), (np.int32, 4)).T
        health[ids] = np.where(is_unsure, Health.UNVERIFIED, np.where(is_dead, Health.BROKEN, Health.WORKING))
        leads_to[ids] = targets
        for id, clean in Hops(store).replaced():
            leads_to[id] = clean
        self.side = np.ones(size, np.int8)  # as urls.internal: 1 in scope, 0 outside, -1 not a web URL
        ids, sides = np.fromiter(checks.outside(store), (np.int32, 2)).T
        self.side[ids] = sides
        self.has_health = self.side >= 0
        self.malformed: dict[int, str] = {}  # with the reason
        for id, url, is_no_url in checks.not_web(store):
            if reason := "it is not a URL" if is_no_url else _malformation(url):
                self.malformed[id], self.has_health[id], health[id], leads_to[id] = reason, True, Health.BROKEN, 0
        moved = np.flatnonzero(leads_to)
        for _ in range(8):  # each round doubles the hops followed, and no crawl follows over 100
            onward = leads_to[leads_to[moved]]
            leads_to[moved] = np.where(onward, onward, leads_to[moved])
        self.ends = np.arange(size, dtype=np.uint32)  # where each leads in the end
        self.ends[moved] = ends = leads_to[moved]
        health[moved] = np.where(leads_to[ends], Health.UNCHECKED, health[ends])  # a redirect loop has no final URL


def _malformation(url: str) -> str | None:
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
    if scheme not in _REAL_SCHEMES and (is_jumbled or _ONE_TYPO.fullmatch(scheme)):
        return f'its scheme "{scheme}" is mistyped'
    if regex.fullmatch(r"(?:localhost|www\.[\w.-]+|[\w.-]+\.(?:com|org|net|edu|gov)):\d+(?:[/?].*)?", url):
        return "it has a host and a port, but no scheme"
    return None
