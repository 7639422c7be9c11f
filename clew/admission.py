"""Admission: every URL that the crawl comes across gets one row, and a fate, here.

A URL's standing only ever improves: a shorter way to it, a higher purpose, a page that vouches for it. The set of
URLs in memory is a bounded cache of standings. It spares the store a question, and never changes the answer.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from clew.frontier import Frontier
from clew.model import (
    KIND_MASK,
    LAST_FOLLOWED,
    LAST_OUT_LINK,
    MALFORMED,
    NEXT_PAGE,
    NOFOLLOW,
    UNLINKED,
    Entry,
    Fate,
    LinkKind,
    Page,
    Purpose,
    Verdict,
)
from clew.policy import DENIED, MAX_URL_LENGTH, NOT_A_URL, TOO_LONG, Policy
from clew.settings import Settings
from clew.sources.archive import Archive
from clew.store.codec import pack_links, unpack_links
from clew.store.database import Store
from clew.urls import WEB_PREFIXES, Address, normalise, split

CACHED_URLS = 50_000
MAX_SITEMAP_NESTING = 3
_KEPT = 2 * MAX_URL_LENGTH  # characters of a URL that is too long to fetch

NOT_IN_CORPUS = Verdict("not-in-corpus", "it is not in the corpus")
EMBEDDED = Verdict("asset", "pages only embed it or name it in their heads")
NOT_FOLLOWED = Verdict("nofollow", "the page that links to it says nofollow")
_UNFETCHED = {
    1: EMBEDDED,
    0: Verdict("scope", "it is outside the scope"),
    -1: Verdict("scheme", "it is not an http or https URL"),
}
ROBOTS = Verdict("robots", "robots.txt forbids it")

# By link kind. Plain numbers, as this is the loop's innermost step.
_PAGE, _IMAGE = int(Purpose.PAGE), int(LinkKind.IMAGE)
_QUEUED, _SKIPPED = Fate.QUEUED, Fate.SKIPPED
_WANTS = [
    int(Purpose.PAGE if kind <= LAST_FOLLOWED else Purpose.NONE if kind == LinkKind.OTHER else Purpose.ASSET)
    for kind in LinkKind
]
_WANTS_UNFOLLOWED = [int(Purpose.NONE) if wanted == Purpose.PAGE else wanted for wanted in _WANTS]


class Way(NamedTuple):
    """How a URL was reached. The fields are columns of the urls table."""

    level: int
    parent: int | None
    wanted: int = Purpose.PAGE
    hops: int = 0
    marks: int = 0
    origin: int | None = None  # None when the parent vouches for it


class Standing(NamedTuple):
    id: int
    valid: bool  # it passes scope and the URL rules
    level: int
    wanted: int
    vouched: bool


class Links(NamedTuple):
    """A page's links once admitted."""

    packed: bytes = b""
    counts: tuple[int, ...] = (0, 0, 0, 0)  # out links, the same with repeats, links of any kind, with repeats
    new_pages: Sequence[str] = ()  # never seen before, and now queued
    new_images: Sequence[str] = ()


class Admission:
    def __init__(
        self, store: Store, frontier: Frontier, policy: Policy, settings: Settings, archive: Archive | None
    ) -> None:
        self._store = store
        self._frontier = frontier
        self._policy = policy
        self._settings = settings
        self._archive = archive
        self._seen: dict[str, Standing] = {}
        self._mentioned: dict[str, int] = {}
        self._shortened: deque[tuple[int, int]] = deque()
        self._new_pages: list[str] = []

    def find(self, url: str) -> int | None:
        """A URL's id, if anything has linked to it as a page."""
        key = self._archive.identity(url) if self._archive else url
        id: int | None = self._store.one("SELECT id FROM urls WHERE key = ? AND purpose = ?", key, _PAGE)
        return id

    def same_page(self, entry: Entry, url: str) -> bool:
        return url.startswith(WEB_PREFIXES) and bool(self._archive and self._archive.identity(url) == entry.key)

    def seed(self, url: str) -> int:
        """The user asked for this very URL, so no rule stands in its way."""
        id = self._admit(url, Way(0, None), force=True).id
        self._pass_on_levels()
        return id

    def chosen(self, url: str) -> int:
        """A URL that a student's own loop has fetched, which keeps its depth if any page has linked to it."""
        return self._admit(url, Way(UNLINKED - 2, None), force=True).id

    def links(self, id: int, level: int, page: Page, origin: int | None, unfollowed: Verdict | None = None) -> Links:
        """Admit the links of page `id`. `origin` is None if the page vouches for them."""
        seen, spellings, vouching, depth = self._seen, page.spellings, origin is None, level + 1
        wants = _WANTS_UNFOLLOWED if unfollowed else _WANTS
        mentioned, mere_mentions = self._mentioned, not (self._settings.assets or self._settings.check_links)
        ids, valid, valid_repeated = [], set(), 0
        newest, new_images = self._frontier.newest, []
        self._new_pages = []
        for url, code, times in page.links:
            kind = code & KIND_MASK
            wanted = wants[kind]
            if kind > LAST_FOLLOWED and mere_mentions and not code & MALFORMED:
                target = mentioned.get(url) or self._mention(url, depth, id, wanted)
                if target > newest and kind == _IMAGE:
                    new_images.append(url)
                ids.append(target)
                continue
            known = seen.get(spellings.get(url, url) if spellings else url)
            if known is None or known.level > depth or known.wanted < wanted or (vouching and not known.vouched):
                way = Way(depth, id, wanted, 0, code & (NEXT_PAGE | NOFOLLOW), origin)
                why_not = NOT_A_URL if code & MALFORMED else unfollowed if kind <= LAST_FOLLOWED else None
                known = self._admit(url, way, spellings.get(url), why_not)
                if kind == _IMAGE and known.id > newest:
                    new_images.append(url)
            ids.append(known.id)
            if kind <= LAST_OUT_LINK and known.valid:
                valid_repeated += times
                valid.add(known.id)
        valid.discard(id)
        self._pass_on_levels()
        _, codes, repeats = zip(*page.links, strict=True) if ids else ((), (), ())
        counts = len(valid), valid_repeated, len({*ids} - {id}), sum(repeats)
        return Links(pack_links(ids, codes), counts, self._new_pages, new_images)

    def redirect(self, entry: Entry, url: str, purpose: int) -> int:
        """Admit a redirect's target, which stands where its source stood."""
        way = Way(entry.level, entry.id, entry.purpose, entry.hops + 1, entry.marks, entry.origin)
        if purpose == Purpose.SITEMAP:
            return self.sitemap(url, way)
        verdict = self._policy.verdict(split(url))
        # A site that insists on adding its session ID can be read in no other way.
        id = self._admit(url, way, force=bool(verdict and verdict.instead == entry.url)).id
        self._pass_on_levels()
        return id

    def sitemap(self, url: str, way: Way) -> int:
        address, key = split(url), f"sitemap {url}"
        if id := self._store.one("SELECT id FROM urls WHERE key = ?", key):
            return int(id)
        verdict = DENIED if self._policy.deny.match(address) else None
        if way.level > UNLINKED + MAX_SITEMAP_NESTING:
            verdict = Verdict("sitemap-nesting", f"sitemaps may nest {MAX_SITEMAP_NESTING} deep")
        way = way._replace(wanted=Purpose.SITEMAP)
        fate = Fate.SKIPPED if verdict else Fate.QUEUED
        return self._frontier.insert(
            key, url, address.host, self._internal(address), way, Purpose.SITEMAP, fate, verdict
        )

    def listed(self, sitemap: Entry, pages: list[str], sitemaps: list[str]) -> None:
        self._new_pages = []
        for url in pages:
            self._admit(url, Way(UNLINKED + 1, sitemap.id))
        for url in sitemaps:
            self.sitemap(url, Way(sitemap.level + 1, sitemap.id))

    def reconsider_all(self) -> None:
        """Judge the queued and the skipped again, after a change of --keep, --deny, scope or what to fetch."""
        self._seen.clear()
        last = 0
        while rows := self._store.execute(
            "SELECT id, url, key, fate, wanted, purpose, rule, parent FROM urls WHERE id > ? AND internal >= 0"
            " AND fate IN ('queued', 'skipped') AND wanted < ? ORDER BY id LIMIT 10000",
            (last, Purpose.SITEMAP),
        ).fetchall():
            last = rows[-1][0]
            for id, url, key, fate, wanted, purpose, rule, parent in rows:
                address = split(url)
                verdict = self._policy.verdict(address)
                if id in self._frontier.out or (parent is None and verdict is not DENIED and fate == Fate.QUEUED):
                    continue
                if rule == NOT_FOLLOWED.rule and self._settings.ignore_robots:
                    wanted = Purpose.PAGE
                granted, verdict = self._grant(address, wanted, verdict, None)
                overruled = self._policy.keep.match(address) or (rule == ROBOTS.rule and self._settings.ignore_robots)
                if (
                    granted == purpose
                    and not (granted and fate == Fate.SKIPPED and overruled)
                    and (rule == DENIED.rule) == (verdict is DENIED)
                ):
                    continue
                self._frontier.amend(id, wanted=wanted, purpose=granted, internal=self._internal(address))
                record = self._archive.locate(url) if self._archive and granted else key
                if not granted:
                    self._frontier.settle(id, Fate.SKIPPED, verdict)
                elif record is None:
                    self._frontier.settle(id, Fate.MISSING, NOT_IN_CORPUS)
                elif (
                    record == key
                    or self._store.execute("UPDATE OR IGNORE urls SET key = ? WHERE id = ?", (record, id)).rowcount
                ):
                    self._frontier.requeue([id])

    def _mention(self, url: str, level: int, parent: int, wanted: int) -> int:
        """Half of all URLs are only ever embedded. When none of those is fetched, no rule need look at them."""
        address = split(url)
        internal = self._internal(address)
        key = self._archive.identity(url) if self._archive and internal >= 0 else url
        way, key, verdict = (level, parent, wanted, 0, 0, 0), key[:_KEPT], _UNFETCHED[internal]
        id = self._frontier.insert(key, url[:_KEPT], address.host, internal, way, 0, _SKIPPED, verdict)
        if len(self._mentioned) >= CACHED_URLS:
            self._mentioned.clear()
        id = self._mentioned[url] = id or self._store.one("SELECT id FROM urls WHERE key = ?", key)
        return id

    def _admit(
        self,
        url: str,
        way: Way,
        spelling: str | None = None,
        why_not: Verdict | None = None,
        force: bool = False,
    ) -> Standing:
        address = split("" if why_not is NOT_A_URL else url)
        internal = self._internal(address)
        verdict = NOT_A_URL if why_not is NOT_A_URL else self._policy.verdict(address)
        valid = verdict is None
        purpose, verdict = self._grant(address, way.wanted, None if force else verdict, why_not)
        fate = _QUEUED if purpose else _SKIPPED

        key = url[:_KEPT]
        clean = verdict and verdict.instead and normalise(verdict.instead, route=True)
        if self._archive and internal >= 0 and not clean:  # a corpus could give a URL and its clean form one key
            record = self._archive.locate(url, spelling) if purpose else None
            key = record or self._archive.identity(key)
            if purpose and record is None:
                fate, verdict = Fate.MISSING, NOT_IN_CORPUS

        if id := self._frontier.insert(key, url[:_KEPT], address.host, internal, way, purpose, fate, verdict):
            standing = Standing(id, valid, way.level, way.wanted, way.origin is None)
            if fate is _QUEUED and purpose == _PAGE:
                self._new_pages.append(url)
        else:
            query = "SELECT id, level, wanted, purpose, origin, family FROM urls WHERE key = ?"
            row = self._store.execute(query, (key,)).fetchone()
            standing = self._improve(row, url, way, purpose, fate, verdict, valid)
        if clean and clean != url and way.wanted == _PAGE:
            self._admit(clean, way)
        elif purpose < _PAGE:  # its level and its voucher matter only once it is wanted as a page
            standing = Standing(standing.id, valid, 0, way.wanted, True)
        if len(self._seen) >= CACHED_URLS:
            self._seen.clear()
        if not force:
            self._seen[spelling or url] = standing
        return standing

    def _improve(
        self,
        row: tuple[int, int, int, int, int | None, str | None],
        url: str,
        way: Way,
        purpose: int,
        fate: Fate,
        verdict: Verdict | None,
        valid: bool,
    ) -> Standing:
        id, level, wanted, had, origin, family = row
        frontier = self._frontier
        if purpose > had:
            frontier.amend(id, url=url, purpose=purpose, **way._asdict())
            if fate is Fate.MISSING:
                frontier.settle(id, fate, NOT_IN_CORPUS)
            else:
                frontier.requeue([id])
            return Standing(id, valid, way.level, way.wanted, way.origin is None)
        if way.wanted > wanted:
            frontier.amend(id, wanted=way.wanted)
            if not had:
                frontier.settle(id, Fate.SKIPPED, verdict)
        if purpose == had == Purpose.PAGE:
            if way.level < level:
                level = way.level
                frontier.amend(id, parent=way.parent, level=level, hops=way.hops)
                self._shortened.append((id, level))
            if way.origin is None and origin is not None:
                origin = None
                frontier.amend(id, origin=None)
                if family:
                    frontier.requeue([id])
            return Standing(id, valid, level, Purpose.PAGE, origin is None)
        return Standing(id, valid, way.level, way.wanted, way.origin is None)

    def _pass_on_levels(self) -> None:
        """A shorter way to a page is a shorter way to all that it leads to, which keeps --max-depth exact."""
        while self._shortened:
            id, level = self._shortened.popleft()
            self._frontier.reconsider(id)
            onward = [(self._store.one("SELECT target FROM urls WHERE id = ?", id), level)]
            if packed := self._store.one("SELECT links FROM contents JOIN pages USING (seq) WHERE id = ?", id):
                onward += [
                    (to, level + 1)
                    for to, code in zip(*unpack_links(packed), strict=True)
                    if code & KIND_MASK <= LAST_FOLLOWED
                ]
            for target, depth in onward:
                row = self._store.execute(
                    "SELECT url FROM urls WHERE id = ? AND level > ? AND wanted = ?",
                    (target, depth, Purpose.PAGE),
                ).fetchone()
                if not row:
                    continue
                self._frontier.amend(target, level=depth, parent=id)
                self._shortened.append((target, depth))
                if (verdict := self._policy.verdict(split(row[0]))) and verdict.instead:
                    self._admit(row[0], Way(depth, id, origin=id))

    def _grant(
        self, address: Address, wanted: int, verdict: Verdict | None, why_not: Verdict | None
    ) -> tuple[int, Verdict | None]:
        """What a URL will be fetched for, or else why it will not be."""
        if wanted == _PAGE and verdict is None:
            return _PAGE, None
        if address.url.startswith(WEB_PREFIXES) and verdict is not DENIED and verdict is not TOO_LONG:
            if wanted == Purpose.ASSET and self._settings.assets:
                return Purpose.ASSET, None
            # Asking a trap for its status could log someone out, and would cost what skipping it saved.
            if self._settings.check_links and not why_not and not (verdict and verdict.trap):
                return Purpose.CHECK, None
        if verdict and verdict.trap and wanted != Purpose.PAGE:
            verdict = None  # nothing was going to follow it, so no trap was avoided
        return Purpose.NONE, verdict or why_not or EMBEDDED

    def _internal(self, address: Address) -> int:
        return int(self._policy.scope.match(address)) if address.url.startswith(WEB_PREFIXES) else -1
