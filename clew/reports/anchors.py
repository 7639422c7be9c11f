"""Fragments that name nothing in their targets, matched as the HTML standard's "select the indicated part" does."""

import re
from array import array
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import quote, unquote

import numpy as np

from clew.browser.detection import MIN_STATIC_WORDS, scripted_ids
from clew.models import LinkKind, Page
from clew.parsing.page import parse
from clew.parsing.scripts import ANY, FILES, HEADINGS
from clew.parsing.structure import hyperlinks_of
from clew.reports.health import MAX_LINKING_PAGES, BadLink, Health, Targets
from clew.store import anchors, checks, pages, urls
from clew.store.codec import plain_text
from clew.store.database import Store

# An app's routes ("#/a", "#!a"), and its state ("#page=2"), which no element is meant to have as its id.
_FOR_SCRIPTS = re.compile(r"[/!?]|[^=]*=")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_UNESCAPED = "!#$%&'()*+,/:;=?@[\\]^{|}"  # in a fragment, by the URL standard
_REASONS = {
    Health.BROKEN: "the page has no such anchor",
    Health.UNVERIFIED: "the page has no such anchor, unless a script adds it or it lies in a part that was not read",
}


@dataclass(frozen=True)
class AnchorCounts:
    """Distinct URLs with fragments. Those whose pages are broken count among the links alone."""

    working: int = 0
    broken: int = 0
    unverified: int = 0
    unchecked: int = 0
    pages_unchecked: int = 0  # saved in format 1, so that the fragments of their links are not known

    @property
    def coverage(self) -> str:
        """The words that follow the count of broken anchors wherever it is shown."""
        rest = (
            (self.unverified, "unverified"),
            (self.unchecked, "not checked"),
            (self.pages_unchecked, "pages not checked, as Clew 1.0.0 saved no anchors"),
        )
        parts = [f"{count:,} {what}" for count, what in rest if count]
        return "; ".join([f"of {self.working + self.broken:,} checked", *parts])


class Anchors:
    """One pass over every link that has a fragment. Memory holds the faults, and eight bytes for each other link."""

    def __init__(self, store: Store, targets: Targets) -> None:
        self._store, self._targets = store, targets
        self._names = lru_cache(2_000)(lambda id: anchors.names(store, id))  # saves 11% of a report
        # So that a page with many missing anchors is read once, and not once for each.
        self._scripted = lru_cache(200)(self._read_scripted)
        self._lines = lru_cache(20)(self._read_lines)
        self._bad: dict[Health, dict[tuple[int, str], BadLink]] = {Health.BROKEN: {}, Health.UNVERIFIED: {}}
        others = {Health.WORKING: array("q"), Health.UNCHECKED: array("q")}
        self._texts = lru_cache(1)(self._read_texts)
        for seq, page, links in anchors.fragments(store):
            for link in links:
                if (health := self._health(*link)) in others:
                    others[health].append(hash(link))
                elif health is not None:
                    self._hold(health, link, page, seq)
        self.counts = AnchorCounts(
            **{health.name.lower(): len(np.unique(hashes)) for health, hashes in others.items()},
            **{health.name.lower(): len(found) for health, found in self._bad.items()},
            pages_unchecked=anchors.pages_without(store),
        )

    def bad_links(self, health: Health = Health.BROKEN) -> list[BadLink]:
        """The anchors of one Health with the pages that hold them, in the order of their URLs."""
        return sorted(self._bad[health].values(), key=lambda link: link.url)

    def fault(self, target: int, fragment: str) -> Health | None:
        """The Health of an anchor that is broken or unverified."""
        return next((health for health, found in self._bad.items() if (target, fragment) in found), None)

    def _hold(self, health: Health, link: tuple[int, str], page: str, seq: int) -> None:
        if not (bad := self._bad[health].get(link)):
            first, end = (urls.get(self._store, id) for id in (link[0], int(self._targets.ends[link[0]])))
            url, final_url = (f"{each.url}#{link[1]}" for each in (first, end))
            bad = BadLink(url, final_url, first.internal == 1, end.status, _REASONS[health], 0, [], [])
        if bad.page_count < MAX_LINKING_PAGES:
            bad.pages.append(page)
            bad.texts.append(self._texts(seq).get(link, ""))
        self._bad[health][link] = replace(bad, page_count=bad.page_count + 1)

    def _health(self, target: int, fragment: str) -> Health | None:
        """None where there is no anchor to look for."""
        fragment = fragment.partition(":~:")[0]  # what follows asks the browser to find some text
        targets = self._targets
        of_page = int(targets.health[target])  # NumPy is slow to compare with an enum
        if not fragment or not targets.has_health[target] or of_page == Health.BROKEN:
            return None
        spellings, end = (quote(fragment, _UNESCAPED, errors="replace"), unquote(fragment)), int(targets.ends[target])
        if spellings[1].lower() == "top":
            return None
        health = self._look_in(end, spellings) if of_page == Health.WORKING else Health.UNCHECKED
        if health is not Health.WORKING and _FOR_SCRIPTS.match(spellings[1]):
            return None
        if health is Health.BROKEN and end != target and self._is_replaced(target):
            return None
        # A page that redirects by meta refresh or script may pass the fragment on.
        for onward in checks.linked_from(self._store, end, LinkKind.REFRESH)[:1] if health is Health.BROKEN else ():
            return self._look_in(int(targets.ends[onward]), spellings)
        return health

    def _is_replaced(self, id: int) -> bool:
        """Whether one of a URL's redirects has its own fragment, which replaces the link's."""
        while (row := urls.get(self._store, id)).target:
            if self._names(id):
                return True
            id = row.target
        return False

    def _look_in(self, id: int, spellings: tuple[str, str]) -> Health:
        names = self._names(id)
        if not (names and names.is_html):
            return Health.UNCHECKED
        if not names.ids.isdisjoint(spellings):
            return Health.WORKING
        wanted, scripted = spellings[1], self._scripted(id)
        may_be_added = (
            wanted in scripted
            or any(wanted[:end] + ANY in scripted for end in range(min(len(wanted), 100) + 1))
            or (FILES in scripted and not pages.get(self._store, id))  # it was only checked, so they were not read
            or f"user-content-{wanted}" in names.ids  # a sanitiser's prefix, which the site's script looks behind
            or (HEADINGS in scripted and not self._lines(id).isdisjoint(map(_letters, _without_number(wanted))))
        )
        return Health.UNVERIFIED if may_be_added else Health.BROKEN

    def _read_scripted(self, id: int) -> frozenset[str]:
        """What a page's own scripts might supply, and those that it loads, if they were read."""
        files = (int(self._targets.ends[each]) for each in checks.linked_from(self._store, id, LinkKind.SCRIPT))
        own = self._names(id)
        loaded = (each.scripted or () for each in map(self._names, files) if each and not each.is_html)
        if own and own.scripted is None and (response := pages.response(self._store, id)):
            saved = pages.get(self._store, id)
            # A page with many words is no app, so it need not be parsed again.
            page = Page() if saved and saved.words >= MIN_STATIC_WORDS else parse(response)
            page.metadata = pages.metadata(self._store, id)
            return frozenset(scripted_ids(page, response)).union(*loaded)
        return frozenset((own and own.scripted) or ()).union(*loaded)

    def _read_texts(self, seq: int) -> dict[tuple[int, str], str]:
        """The first text that a page gives to each target and fragment."""
        labels = anchors.labels(self._store, seq, hyperlinks_of)
        return {(target, fragment): text for target, fragment, text in reversed(labels) if text}

    def _read_lines(self, id: int) -> set[str]:
        return set(map(_letters, plain_text(checks.text(self._store, id)).split("\n")))


def _without_number(fragment: str) -> tuple[str, str]:
    """The second of two headings with one text gets a number."""
    return fragment, re.sub(r"[-_]\d+$", "", fragment)


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text).casefold()
