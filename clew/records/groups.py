"""Which pages share a template: those that keep their text in the same places. Links do not count, so nor do menus."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any, cast

from turbohtml import Element, XPath

from clew.parsing.html import attribute
from clew.records.parts import Page
from clew.urls import split

MIN_SHARED_BY_PAGES = 0.75  # of the plainer page's places, if the URLs have one shape
MIN_SHARED_BY_GROUPS, MIN_SHARED_IF_SMALL = 0.85, 0.5  # of all the places of two groups, for a merge
SMALL_GROUP_PAGES = 10
MAX_COMPARED_GROUPS, MAX_GROUPS_IN_MEMORY = 100, 2_000

_TEXT_HOLDERS = XPath("/*//*[text()[normalize-space()]][not(ancestor-or-self::a or ancestor::pre or ancestor::p)]")
_LABELS = XPath("//text()[contains(., ':')][string-length(normalize-space()) < 40]")


class _Group:
    """Starts as one page. `places` are those that most of its pages have."""

    def __init__(self, seq: int, page: Page) -> None:
        self.seqs, self.shape, self.places = [seq], _shape(page.url), _places(page)
        self._counts = Counter(self.places)

    def absorb(self, other: "_Group") -> None:
        self.seqs += other.seqs
        self._counts.update(other._counts)
        self.places = {place for place in self.places | other.places if 2 * self._counts[place] > len(self.seqs)}

    def similarity(self, other: "_Group") -> float:
        return (len(self.places & other.places) + 0.1) / (len(self.places | other.places) + 0.1)

    def fits_page(self, page: "_Group") -> bool:
        plainer = min(len(self.places), len(page.places))
        return self.shape == page.shape and len(self.places & page.places) >= MIN_SHARED_BY_PAGES * plainer

    def fits_group(self, smaller: "_Group") -> bool:
        least = MIN_SHARED_IF_SMALL if len(smaller.seqs) < SMALL_GROUP_PAGES else MIN_SHARED_BY_GROUPS
        has_our_places = len(self.places & smaller.places) >= MIN_SHARED_BY_GROUPS * len(self.places)
        return has_our_places and self.similarity(smaller) >= least


def groups_of(pages: Iterable[tuple[int, Page]]) -> Iterator[list[int]]:
    """The seqs of each group's pages, which come in the order of their URLs. Similar groups of a host are merged."""
    for _, of_host in groupby(pages, lambda each: split(each[1].url).host):
        by_shape = _cluster((_Group(*each) for each in of_host), _Group.fits_page)
        while largest_first := sorted(islice(by_shape, MAX_GROUPS_IN_MEMORY), key=lambda group: -len(group.seqs)):
            yield from (group.seqs for group in _cluster(largest_first, _Group.fits_group))


def _cluster(groups: Iterable[_Group], fits: Callable[[_Group, _Group], bool]) -> Iterator[_Group]:
    """Merge each group into the most similar one that it fits, among those that were used most recently."""
    recent: list[_Group] = []
    for group in groups:
        best = max((each for each in recent if fits(each, group)), key=group.similarity, default=group)
        if best is not group:
            best.absorb(group)
            recent.remove(best)
        recent.insert(0, best)
        if len(recent) > MAX_COMPARED_GROUPS:
            yield recent.pop()
    yield from recent


def _places(page: Page) -> set[str]:
    """A place is an element's tag and first class, with those of its parent. A label counts as a place too."""
    holders = cast(list[Element], _TEXT_HOLDERS(page.document))[:2000]
    places = {f"{_kind(each.parent)} {_kind(each)}" for each in holders if each.tag not in ("script", "style", "title")}
    labels = (text.strip() for text in cast(list[str], _LABELS(page.document))[:100])
    return places | {text for text in labels if text.endswith(":")}


def _kind(element: Any) -> str:
    name = attribute(element, "class").partition(" ")[0]
    return f"{element.tag}." if re.search(r"\d", name) else f"{element.tag}.{name}"


def _shape(url: str) -> tuple[object, ...]:
    """A URL's folders but for those with digits, whether its last segment is a number, and its parameters' names."""
    address = split(url)
    *folders, last = address.path.rstrip("/").split("/")
    named = ["*" if re.search(r"\d", folder) else folder for folder in folders]
    return named, last.isdigit(), sorted(name for name, _ in address.parameters)
