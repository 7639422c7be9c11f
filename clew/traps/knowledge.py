"""What the crawl has already seen, and the questions that compare a page with that."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from xxhash import xxh32_intdigest

from clew.models import NOFOLLOW, Entry, Fingerprint, Kin, Page, Role, Server
from clew.parsing.fingerprint import HASH
from clew.store import pages, urls
from clew.store.database import Store
from clew.store.tables import Marks
from clew.traps import families, shapes
from clew.traps.lines import Lines, hashed, pictures
from clew.traps.novelty import Novelty
from clew.urls import split

_LIST_SEPARATOR = re.compile(r"[,|]|%2C|%7C", re.I)

NEW_PHRASES = 2  # are enough for an ordinary page. One can be an accident of hashing
PASSAGE = 8  # new phrases, the least that a view must have, and they must be ...
VIEW_SHARE = 0.3  # ... this share of its text, or
LONG_PASSAGE = 100  # so many
TABLE = 12  # new figures, which make a view a page of its own whatever else it says
CHOICES = 3  # links to narrower URLs, which make a page look like one step of a filter


@dataclass
class Sighting:
    """A downloaded page, with what the crawl has found out about it so far."""

    entry: Entry
    kin: Kin
    page: Page
    fingerprint: Fingerprint
    new: int  # phrases that no earlier page had, and that are not noise
    original: str | None  # the URL of the page that it duplicates
    server: Server
    again: Page | None = None  # a second answer for its URL
    is_pending: bool = False  # an experiment on its family is under way
    is_noisy: bool = False  # whose figures differ

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.page.text, self.entry.url)


class Knowledge:
    """Remembers headings, subjects and noise, and the figures and pictures of the pages that were read closely."""

    def __init__(self, store: Store, novelty: Novelty, marks: Marks, live: bool) -> None:
        self._store = store
        self._novelty = novelty
        self._marks = marks
        self._live = live
        self._lines_of = lru_cache(64)(self._read_lines)  # saves 1% of a crawl

    def is_step(self, seen: Sighting) -> bool:
        """Whether a page is one in a row of dates, page numbers or hosts, which a server can go on with for ever."""
        if seen.kin.role in (Role.CALENDAR, Role.PAGINATION):
            return True
        if seen.server is Server.REAL:
            return False
        parent = self.url_of(seen.entry.parent)
        is_new_host = seen.kin.domain and split(parent).host != seen.entry.host and self._is_wordless(seen.entry.parent)
        return bool(is_new_host) or shapes.is_step(seen.entry.url, parent)

    def has_stray_figures(self, seen: Sighting) -> bool:
        """Whether a page has new figures, but no more than noise could give it. Takes no note of them."""
        return 0 < self.new_figures(seen, in_view=False, note=False) < TABLE

    def ignore(self, place: str, form: str) -> None:
        """From now on, figures of this form do not count on a host, or in a family."""
        self._marks.put(f"noise {place} {form}", 1)

    def new_figures(self, seen: Sighting, in_view: bool, note: bool = True) -> int:
        """How many figures and pictures a page has that no other had, noise aside."""
        entry, kin = seen.entry, seen.kin
        found = dict(seen.lines.figures(in_view))
        if seen.again:
            found = dict(found.items() & Lines(seen.again.text, entry.url).figures(in_view))
        for id in (kin.base, self._first_with_heading(seen)) if found else ():
            if (
                id
                and id != entry.id
                and not self._marks.get(mark := f"read {id} {in_view}")
                and (lines := self._lines(id))
            ):
                self._marks.put(mark, 1)
                self._add(f"figures {entry.host}", hashed(dict(lines.figures(in_view))))
        if not self._live and found and (front := self._front_page(entry) or self._lines(entry.parent or 0)):
            for line in seen.lines.frame(front):  # a corpus cannot be asked twice, but a clock is on every page
                found.pop(line, None)
        if not (in_view or (kin.role is Role.CALENDAR and seen.server is Server.INVENTS)):
            found.update(pictures(seen.page))
        places = [entry.host, kin.domain, *(kin.families if self.is_step(seen) else ())]
        ignored = {form for form in {*found.values()} if any(self._marks.get(f"noise {at} {form}") for at in places)}
        hashes = hashed(each for each, form in found.items() if form not in ignored)
        return (self._novelty.add if note else self._novelty.count)(hashes, _salt(f"figures {entry.host}"))

    def new_pictures(self, seen: Sighting) -> int:
        found = (url for url, form in pictures(seen.page) if not self._marks.get(f"noise {seen.entry.host} {form}"))
        return self._add(f"figures {seen.entry.host}", hashed(found))

    def is_on_known_subject(self, entry: Entry) -> bool:
        """Whether an earlier page's URL has named all that this one's does. Beside a name, a hash is its version."""
        subjects = shapes.subjects(split(entry.url))
        subjects = [subject for subject in subjects if not HASH.fullmatch(subject)] or subjects
        holders = (self._marks.get(f"subject {entry.host} {subject}") for subject in subjects)
        return bool(subjects) and all(holder not in (None, entry.id) for holder in holders)

    def retells(self, seen: Sighting) -> bool:
        """Whether a page on a known subject is set apart from its siblings only by what is not new."""
        address, example = split(seen.entry.url), self._marks.claim(f"example of {seen.kin.families[0]}", seen.entry.id)
        if (
            example == seen.entry.id
            or not self.is_on_known_subject(seen.entry)
            or not (sibling := self._lines(example))
        ):
            return False
        names = [subject for subject in shapes.subjects(address) if not HASH.fullmatch(subject)]
        if address.query and len(names) == 1 and seen.new < NEW_PHRASES:
            first = split(self.url_of(self._marks.get(f"subject {address.host} {names[0]}")))
            if first.query and (first.path != address.path or HASH.search(first.query + " " + address.query)):
                return True
        sentences = (line for line in seen.lines.unlinked if line.count(" ") >= 4)
        return len(seen.lines.words(sentences) - seen.lines.words(sibling.lines)) >= 5 + 4 * seen.new

    def is_about(self, seen: Sighting, figures: int) -> bool:
        """Whether a page's new figures are what it is about, rather than a few numbers in a long text that is known."""
        return self.beyond_template(seen) <= 50 + 5 * figures

    def is_item(self, seen: Sighting) -> bool:
        """Whether a page is one of several items on a path, although a listing or its own URL has said all it says."""
        kin, url = seen.kin, seen.entry.url
        titled = self.has_new_heading(seen)
        has_siblings = self._marks.claim(f"first of {kin.families[0]} on {kin.base}", seen.entry.id) != seen.entry.id
        own = self._add(kin.families[-1], seen.fingerprint.phrases)
        queries = url.partition("?")[0] + "?"
        offers_more = sum(link.startswith(queries) for link in seen.page.leads_to()) >= CHOICES
        address = split(url)
        is_search = shapes.is_search(address.path, address.parameters)
        return titled and has_siblings and not is_search and (own >= PASSAGE or not offers_more)

    def has_new_heading(self, seen: Sighting) -> bool:
        return self._first_with_heading(seen) == seen.entry.id and not self.shares_title(seen)

    def _first_with_heading(self, seen: Sighting) -> int:
        return self._marks.claim(f"heading {seen.fingerprint.heading} on {seen.entry.host}", seen.entry.id)

    def shares_title(self, seen: Sighting) -> bool:
        base = pages.get(self._store, seen.kin.base)
        return base is not None and base.title == seen.page.title

    def is_filtered(self, seen: Sighting, is_selection: bool = False) -> bool:
        """Whether a page is a step in a filter, as /shop/red/small is: its URL grows, and no word is its own."""
        entry, address = seen.entry, split(seen.entry.url)
        parts, parent = shapes.parts(address), split(self.url_of(entry.parent))
        is_doubted = is_selection or entry.trail > 0
        if address.query:
            is_step = len(parts) > 1 and parent.path == address.path and len(shapes.parts(parent)) > 1
        else:
            is_step = is_doubted and shapes.parts(parent) < parts
        stem = f"{address.origin}{address.path}?" if address.query else f"{address.origin}/"
        longer = (url for url in seen.page.leads_to() if len(url) > len(entry.url) and url.startswith(stem))
        if not is_step and sum(parts < shapes.parts(split(url)) for url in longer) < CHOICES:
            return False
        words = seen.lines.words(seen.lines.lines)
        is_varied = self._marks.claim(f"words {entry.host} {sorted(words)}", entry.id) == entry.id
        return not self._add(f"words {entry.host}", hashed(words)) and (is_varied or (is_step and is_doubted))

    def changes_little(self, seen: Sighting) -> bool:
        """Whether little is new in what sets a page apart from its first sibling. All that does in a record is new."""
        kin, entry = seen.kin, seen.entry
        first = self._marks.claim(f"first of {kin.families[0]} on {kin.base}", entry.id)
        others = [self._front_page(entry), self._lines(first) if first != entry.id else None]
        template = {line for lines in others if lines for line in lines.unlinked}
        words = sum(len(line.split()) for line in seen.lines.unlinked if line not in template)
        return words >= 3 * PASSAGE and seen.new < VIEW_SHARE * words and not self.new_figures(seen, True, note=False)

    def offers_narrower(self, seen: Sighting) -> bool:
        """Whether a page links to its own URL with more parameters, as a step of a filter does."""
        address = split(seen.entry.url)
        stem, parts = f"{address.origin}{address.path}?", shapes.parts(address)
        return any(parts < shapes.parts(split(url)) for url in seen.page.leads_to() if url.startswith(stem))

    def is_within(self, seen: Sighting, base: int) -> bool:
        whole = self._lines(base)
        return bool(whole) and seen.lines.words(seen.lines.lines) <= seen.lines.words(whole.lines if whole else ())

    def beyond_template(self, seen: Sighting) -> int:
        """How many words a page has on lines that unrelated pages of its site do not have."""
        base, front = seen.kin.base, self._marks.get(f"front page of {seen.entry.host}")
        example = self._marks.claim(f"example of {seen.kin.families[-2:][0]}", seen.entry.id)
        others = [front] if front != base else []
        if example != seen.entry.id and (base is None or self._marks.get(f"base of {example}") != base):
            others.append(example)
        elif base:
            self._marks.put(f"base of {example}", base)
        template = {line for id in others if id and (lines := self._lines(id)) for line in lines.unlinked}
        return sum(len(line.split()) for line in seen.lines.unlinked if line not in template)

    def is_disowned(self, seen: Sighting) -> bool:
        """Whether the site marks a page as second-rate. Some mark every page so, which then says nothing."""
        page, entry = seen.page, seen.entry
        is_marked = page.noindex or page.nofollow or _is_elsewhere(page.canonical, entry.url)
        if not (is_marked or entry.marks & NOFOLLOW):
            return False
        if seen.kin.role is Role.PAGE and not (seen.kin.base or self._is_second_look(seen)):
            return False
        return not self._marks.get(f"marks its own pages {entry.host}") or seen.kin.role is Role.NAMED_VIEW

    def _is_second_look(self, seen: Sighting) -> bool:
        """Sites also keep records from search engines. Those have subjects and headings of their own."""
        return self.is_on_known_subject(seen.entry) or not self.has_new_heading(seen)

    def is_selection(self, seen: Sighting) -> bool:
        """Whether a URL lists choices, as ?ids=1,5,9 does, or has a part that other paths have at two other places."""
        address = split(seen.entry.url)
        listed = max((len(_LIST_SEPARATOR.findall(value)) for _, value in address.parameters), default=0)
        url = seen.entry.url
        longer = (link for link in seen.page.leads_to() if link.startswith(url))
        if listed > 1 or (listed and any(_LIST_SEPARATOR.match(link, len(url)) for link in longer)):
            return True
        most = 0
        for at, segment in enumerate(address.segments[:16]):
            if not segment.isdigit():
                places = (self._marks.get(mark := f"places of {segment} on {address.host}") or 0) | 1 << at
                self._marks.put(mark, places)
                most = max(most, places.bit_count())
        return most >= 3

    def note(self, seen: Sighting) -> None:
        """Remember what a host's own pages are like."""
        entry, page = seen.entry, seen.page
        self._first_with_heading(seen)
        for subject in shapes.subjects(split(entry.url)) if seen.kin.role is not Role.NAMED_VIEW else ():
            self._marks.claim(f"subject {entry.host} {subject}", entry.id)
        is_front = self._marks.claim(f"front page of {entry.host}", entry.id) == entry.id
        points_home = _is_elsewhere(page.canonical, entry.url) and split(page.canonical or "").target == "/"
        if (is_front and page.noindex) or (points_home and split(entry.url).path != "/" and not seen.original):
            self._marks.put(f"marks its own pages {entry.host}", 1)

    def is_sibling(self, url: str, other: str) -> bool:
        first, second = split(url), split(other)
        if first.query or second.query:
            return families.by_query(first, first.parameters)[0] == families.by_query(second, second.parameters)[0]
        return families.by_path(first)[0] == families.by_path(second)[0]

    def _is_wordless(self, id: int | None) -> bool:
        page = pages.get(self._store, id)
        return page is not None and page.new_phrases < NEW_PHRASES

    def _add(self, account: str, hashes: bytes) -> int:
        return self._novelty.add(hashes, _salt(account))

    def url_of(self, id: int | None) -> str:
        return urls.get(self._store, id).url if id else ""

    def original_of(self, id: int) -> str:
        page = pages.get(self._store, id)
        return self.url_of(page.original if page else None)

    def _front_page(self, entry: Entry) -> Lines | None:
        front = self._marks.get(f"front page of {entry.host}")
        return self._lines(front) if front and front != entry.id else None

    def _lines(self, id: int) -> Lines | None:
        page = pages.get(self._store, id)
        return self._lines_of(id, page.final_url) if page else None

    def _read_lines(self, id: int, url: str) -> Lines:
        return Lines(pages.text(self._store, id), url)


def _salt(account: str) -> int:
    return xxh32_intdigest(account.encode())


def _is_elsewhere(canonical: str | None, url: str) -> bool:
    return canonical is not None and canonical.partition(":")[2].rstrip("/") != url.partition(":")[2].rstrip("/")
