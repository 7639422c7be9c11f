"""Which pages share a template: those that keep their text in the same places. Links do not count, so nor do menus."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import cast

from turbohtml import Element, XPath

from clew.records.parts import Page
from clew.store.records import Groups
from clew.urls import split

# Pages whose URLs have one shape are alike if the plainer has this share of its places in common with the other.
ALIKE_PAGES = 0.75
# Groups are merged if they share this much of all their places. A group of a few pages may have more of its own.
ALIKE_GROUPS, ALIKE_IF_FEW, FEW = 0.85, 0.5, 10
COMPARED = 100  # groups that a page or a group is compared with
MAX_OPEN = 2_000  # groups in memory

_HOLDERS = XPath("//*[text()[normalize-space()]][not(ancestor-or-self::a or ancestor::pre or ancestor::p)]")
_LABELS = XPath("//text()[contains(., ':')][string-length(normalize-space()) < 40]")
_DIGITS = re.compile(r"\d")


@dataclass
class _Group:
    number: int
    shape: str
    size: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    usual: set[str] = field(default_factory=set)  # the places that most of its pages have

    def add(self, places: set[str]) -> None:
        self.size += 1
        if self.size <= 1000:
            self.counts.update(places)
            self.usual = {place for place in self.usual | places if 2 * self.counts[place] > self.size}

    def likeness(self, places: set[str]) -> float:
        shared = len(places & self.usual)
        return (shared + 0.1) / (len(places) + len(self.usual) - shared + 0.1)


def group_pages(pages: Iterable[Page], groups: Groups) -> None:
    """`pages` come in the order of their URLs. A group's number is the seq of its first page."""
    for _, of_host in groupby(pages, lambda page: split(page.url).host):
        recent: list[_Group] = []
        for page in of_host:
            places, shape = _places(page), _shape(page.url)
            near = (group for group in recent[:COMPARED] if group.shape == shape)
            alike = [it for it in near if len(places & it.usual) >= ALIKE_PAGES * min(len(places), len(it.usual))]
            group = max(alike, key=lambda it: it.likeness(places), default=_Group(page.seq, shape))
            group.add(places)
            groups.add(page.url, page.seq, group.number)
            recent = [group, *(each for each in recent if each is not group)]
            if len(recent) > MAX_OPEN:
                recent = _merge(recent, groups)[:COMPARED]
        _merge(recent, groups)


def _merge(found: list[_Group], groups: Groups) -> list[_Group]:
    kept: list[_Group] = []
    for group in sorted(found, key=lambda each: (-each.size, each.number)):
        wider = (it for it in kept[:COMPARED] if len(group.usual & it.usual) >= ALIKE_GROUPS * len(it.usual))
        best = max(wider, key=lambda it: it.likeness(group.usual), default=None)
        if best and best.likeness(group.usual) >= (ALIKE_IF_FEW if group.size < FEW else ALIKE_GROUPS):
            groups.merge(group.number, best.number)
        else:
            kept.append(group)
    return kept


def _places(page: Page) -> set[str]:
    """A place is an element's tag and first class, with those of its parent. A label counts as a place too."""
    holders = cast(list[Element], _HOLDERS(page.document))[:2000]
    pairs = ((each, each.parent) for each in holders if each.tag not in ("script", "style", "title"))
    labels = (text.strip() for text in cast(list[str], _LABELS(page.document))[:100])
    return {text for text in labels if text.endswith(":")} | {
        f"{_step(parent)} {_step(each)}" for each, parent in pairs if isinstance(parent, Element)
    }


def _step(element: Element) -> str:
    name = (element.attr("class") or "").partition(" ")[0]
    return element.tag if not name or _DIGITS.search(name) else f"{element.tag}.{name}"


def _shape(url: str) -> str:
    """The URL without its last segment unless that is a number, segments with digits, and the parameters' values."""
    address = split(url)
    folders = ["*" if _DIGITS.search(each) else each for each in address.path.rstrip("/").split("/")[:-1]]
    is_numbered = address.path.rstrip("/").rpartition("/")[2].isdigit()
    return "/".join(folders) + "/0" * is_numbered + "?" + "&".join(sorted(name for name, _ in address.parameters))
