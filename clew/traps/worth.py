"""What a page is worth to its families: whether it has new content, and if not, why not."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from clew.models import FROM_GOOD_PAGE, FROM_INDEX, NEXT_PAGE, NOFOLLOW, Entry, Fingerprint, Page, Worth
from clew.store import pages
from clew.store.database import Store
from clew.store.pages import SavedPage
from clew.store.tables import Family, Marks
from clew.traps import tuning
from clew.traps.families import ids_in, parts_of, subject_of, without_tokens
from clew.traps.fingerprint import Hashes, hashes
from clew.traps.phrases import SeenPhrases
from clew.urls import split

_ENDS_IN_A_NUMBER = re.compile(r"\b\d+\b[^/]*/?$")


class FetchedPage(NamedTuple):
    """A page that is to be judged, with what probes have shown about its server."""

    entry: Entry
    page: Page
    fingerprint: Fingerprint  # without its noise
    families: list[Family]
    is_made_up: bool | None = None  # the server gives such a page for an invented URL. None if it was not asked


class Comparison(NamedTuple):
    """How a page compares with those before it."""

    unseen: Hashes  # the hashes of its new phrases, pictures and link texts
    new_phrases: int
    new_pictures: int
    new_link_texts: int
    own_phrases: int  # phrases outside its families' templates, new or not
    own_prose: int  # own phrases that come from lines of four words or more
    is_noindex: bool  # by a robots tag, a canonical link to another URL, or rel=nofollow on the link to it
    base: SavedPage | None  # the earlier page that this one is another view of, such as its print view
    is_version: bool  # it has the base page's title or text, and its URL contains that page's URL or name


class History:
    """What the crawl has seen. Only `remember` changes it."""

    def __init__(self, store: Store, marks: Marks, find: Callable[[str], int | None]) -> None:
        self.phrases = SeenPhrases(store)
        self._store = store
        self._marks = marks
        self._find = find

    def compare(self, fetched: FetchedPage) -> Comparison:
        entry, page, fingerprint = fetched.entry, fetched.page, fetched.fingerprint
        every = hashes(fingerprint.phrases + fingerprint.pictures + fingerprint.link_texts)
        phrases, is_new = hashes(fingerprint.phrases), self.phrases.are_unseen(every)
        links_at = len(every) - len(hashes(fingerprint.link_texts))
        own = self.phrases.outside_templates(phrases, [family.name for family in fetched.families])
        is_noindex = bool(entry.marks & NOFOLLOW) or page.noindex or page.canonical not in (None, entry.url)
        version_of = self._version_of(entry.url, fingerprint, bool(is_new[: len(phrases)].any()))
        return Comparison(
            every[is_new],
            _count(is_new[: len(phrases)]),
            _count(is_new[len(phrases) : links_at]),
            _count(is_new[links_at:]),
            len(own),
            _count(own & 1),
            is_noindex,
            version_of or self._base(entry.url, is_noindex),
            bool(version_of),
        )

    def worth(self, fetched: FetchedPage, found: Comparison) -> Worth:
        entry, base, new = fetched.entry, found.base, found.new_phrases
        # Some sites mark every page noindex, so the mark counts only where the base page lacks it.
        is_unwanted = bool(base and found.is_noindex and not base.noindex)
        size = max(found.own_phrases, base.own_phrases if base and found.is_version else 0)
        needed = (max if is_unwanted else min)(tuning.MIN_NEW_SHARE * size, tuning.MANY_PHRASES)

        # A sampled old version may differ much from the base page, but that does not make the other versions new.
        if found.new_pictures or (new > needed and not (found.is_version and entry.sample)):
            return Worth.NEW
        if base and base.id == entry.parent and entry.marks & FROM_GOOD_PAGE and new and not is_unwanted:
            return Worth.CONTINUATION
        is_blank = found.own_phrases - new <= tuning.PHRASE_WORDS
        if fetched.is_made_up and (is_blank or not entry.marks & FROM_GOOD_PAGE):
            return Worth.EMPTY if is_blank else Worth.REPEAT
        if found.new_link_texts >= tuning.MIN_NEW_LINKS and not (is_unwanted or found.is_version):
            return Worth.INDEX
        if base:  # a listing's later pages may link to new pages, even if its first ones did not
            return Worth.EMPTY if entry.marks & NEXT_PAGE and not (new or is_unwanted) else Worth.REPEAT
        if fetched.is_made_up is None and _looks_made_up(entry, found):
            return Worth.EMPTY
        # If /page?print=1 was fetched first, /page still does not count as its repeat.
        first = self.first_with_text(fetched.fingerprint)
        return Worth.REPEAT if first and not parts_of(entry.url) < parts_of(first.final_url) else Worth.THIN

    def remember(self, fetched: FetchedPage, found: Comparison) -> None:
        entry, fingerprint = fetched.entry, fetched.fingerprint
        self.phrases.add(found.unseen)
        for family in fetched.families:
            if not family.pages:  # a family's first page is taken as its template
                self.phrases.add_template(hashes(fingerprint.phrases), family.name)
        keys: list[int | str] = [fingerprint.title, _text_key(fingerprint), *ids_in(entry.url)]
        if (stripped := without_tokens(entry.url)) != entry.url:
            keys.append(stripped)
        if found.new_phrases >= tuning.FEW_PHRASES and not (subject := subject_of(entry.url))[-1].isdigit():
            keys.append(subject)
        for key in keys:
            self._marks.setdefault(key, entry.id)

    def differs_in_token(self, url: str) -> bool:
        """Whether a URL differs from an earlier page's only in a part that may be a session ID."""
        return (stripped := without_tokens(url)) != url and bool(self._marks.get(stripped))

    def first_with_title(self, fingerprint: Fingerprint) -> SavedPage | None:
        return pages.get(self._store, self._marks.get(fingerprint.title))

    def first_with_text(self, fingerprint: Fingerprint) -> SavedPage | None:
        return pages.get(self._store, self._marks.get(_text_key(fingerprint)))

    def _version_of(self, url: str, fingerprint: Fingerprint, has_new_text: bool) -> SavedPage | None:
        """The page that this is a version of, as /wiki/Otter is for /wiki/Otter?v=3 and /revisions/Otter/3."""
        if (namesake := self.first_with_title(fingerprint)) and _extends(url, namesake):
            return namesake
        path, _, query = url.partition("?")
        folder, _, name = path.removesuffix("/").rpartition("/")
        earlier = pages.get(
            self._store, self._find(path) if query else name.isdigit() and self._marks.get(subject_of(folder))
        )
        # Records may repeat the introduction of their folder or their script, and add little but a figure.
        may_be_record = has_new_text and earlier and url.startswith(earlier.final_url)
        return earlier if earlier and not may_be_record and has_text_of(fingerprint, earlier) else None

    def _base(self, url: str, is_noindex: bool) -> SavedPage | None:
        """An earlier page with the same URL but for one parameter, or with the same long id."""
        path, _, query = url.partition("?")
        # One parameter alone usually names a record. A further one usually asks for a view of that record.
        pairs = query.split("&") if "&" in query else []
        shorter = [f"{path}?{'&'.join(pairs[:at] + pairs[at + 1 :])}" for at in range(len(pairs))]
        for id in (*map(self._find, shorter), *map(self._marks.get, ids_in(url))):
            if base := pages.get(self._store, id):
                return base
        bare = pages.get(self._store, self._find(path)) if query and is_noindex else None
        return bare if bare and not bare.noindex else None


def has_text_of(fingerprint: Fingerprint, page: SavedPage) -> bool:
    shared = np.isin(hashes(page.signature or b""), hashes(fingerprint.phrases))
    return 2 * _count(shared) > tuning.SIGNATURE_PHRASES and page.new_phrases >= tuning.FEW_PHRASES


def _looks_made_up(entry: Entry, found: Comparison) -> bool:
    """Guess without a probe, as in a corpus: the page is blank and numbered, or has only text seen elsewhere."""
    is_blank = not found.own_phrases and bool(_ENDS_IN_A_NUMBER.search(entry.url))
    is_selection = found.own_prose >= tuning.FEW_PHRASES and not found.new_phrases
    return (is_blank or is_selection) and not entry.marks & (FROM_GOOD_PAGE | FROM_INDEX)


def _extends(url: str, page: SavedPage) -> bool:
    """Whether a URL adds a query or a path to a page's. A whole site may share the title of its home page."""
    is_home = page.seq == 1 or split(page.final_url).path == "/"
    stem = page.final_url.removesuffix("/")
    endings = ("?", "/?") if is_home else ("?", "/", "&", ";", ",", "%2C")
    return bool(page.title) and url != page.final_url and url.startswith(tuple(stem + ending for ending in endings))


def _count(flags: NDArray[Any]) -> int:
    return int(np.count_nonzero(flags))


def _text_key(fingerprint: Fingerprint) -> int:
    return xxh3_64_intdigest(fingerprint.lines + fingerprint.pictures)
