"""Admission: every URL that the crawl comes across gets one row, and a fate, here.

A URL's standing only ever improves: a shorter way to it, a higher purpose, a page that vouches for it. The set of
URLs in memory is a bounded cache of standings. It spares the store a question, and never changes the answer.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from clew.archives.archive import Archive
from clew.frontier.decisions import NOT_IN_CORPUS, LinkDecider, locate
from clew.frontier.policy import DENIED, NOT_A_URL, Policy
from clew.frontier.queue import Frontier, Way
from clew.frontier.scouting import Scout, brief
from clew.models import (
    DOUBTED,
    FOLLOWED,
    GUESSED,
    KIND_MASK,
    LAST_OUT_LINK,
    LISTED,
    MALFORMED,
    NEXT_PAGE,
    NOFOLLOW,
    REDIRECTS,
    SIGN_OUT,
    SITEMAP_KEY,
    UNLINKED,
    Entry,
    Fate,
    LinkDecision,
    LinkKind,
    Outcome,
    Page,
    Purpose,
    Verdict,
)
from clew.rules import Action
from clew.scope import Patterns
from clew.settings import Settings
from clew.store.codec import pack_links, unpack_links
from clew.store.database import Store
from clew.urls import WEB_PREFIXES, normalise, split

CACHED_LINKS = 600_000
CACHED_MENTIONS = 200_000
CACHED_LENGTH = 400  # characters of a URL; with the above, this bounds the caches

NOT_FOLLOWED = Verdict("nofollow", "the page that links to it says nofollow")
ROBOTS = Verdict("robots", "robots.txt forbids it")

# By link kind. Plain numbers, as this is the loop's innermost step.
_PAGE, _IMAGE = int(Purpose.PAGE), int(LinkKind.IMAGE)
_WANTS = [
    int(Purpose.PAGE if kind in FOLLOWED else Purpose.NONE if kind == LinkKind.OTHER else Purpose.ASSET)
    for kind in LinkKind
]
_WANTS_UNFOLLOWED = [int(Purpose.NONE) if wanted == Purpose.PAGE else wanted for wanted in _WANTS]


Standing: TypeAlias = tuple[int, bool, int, int, bool]
"""A URL's id, whether it passes scope and the URL rules, its level, its `wanted`, and whether it is vouched for."""

_UNKNOWN: Standing = 0, False, 0, -1, False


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
        self._decider = LinkDecider(policy, settings, archive.identity if archive else None)
        self._scout = Scout(self._decider)  # for the pages that no worker has scouted
        self._briefed: Patterns | None = None  # the scope that the workers go by
        self._seen: dict[str, Standing] = {}  # by URL, or by spelling where that differs
        self._mentioned: dict[str, int] = {}
        self._prefetched_links: dict[str, LinkDecision] = {}
        self._prefetched_mentions: dict[str, LinkDecision] = {}
        self._shortened: deque[tuple[int, int]] = deque()
        self._new_pages: list[str] = []

    def brief(self) -> bytes | None:
        """What lets workers scout their pages. The loop takes over again if the scope should change."""
        packed = brief(self._policy, self._settings)
        self._briefed = self._policy.scope if packed else None
        return packed

    def prefetch(self, outcomes: Sequence[Outcome]) -> None:
        """Look up the unknown links of many pages in one go. That is quicker, and changes nothing."""
        trusted = self._briefed is self._policy.scope
        scouted = [each.scouted for each in outcomes if trusted and each.scouted]
        scouted += self._scout.look_at(each.page for each in outcomes if each.page and not (trusted and each.scouted))
        seen, mentioned = self._seen, self._mentioned
        self._prefetched_links = {name: new for each in scouted for name, new in each.links.items() if name not in seen}
        self._prefetched_mentions = {
            url: new for each in scouted for url, new in each.mentions.items() if url not in mentioned
        }
        if archive := self._archive:
            for name, new in self._prefetched_links.items():
                locate(new, archive, None if name == new.url else name)
        self._frontier.prefetch(
            [each.key for each in (*self._prefetched_links.values(), *self._prefetched_mentions.values())]
        )

    def find(self, url: str) -> int | None:
        """A URL's id, if anything has linked to it as a page."""
        key = self._archive.identity(url) if self._archive else url
        id = self._frontier.find(key)
        return id if id and self._frontier.claim_of(id)[2] == _PAGE else None

    def same_page(self, entry: Entry, url: str) -> bool:
        return url.startswith(WEB_PREFIXES) and bool(self._archive and self._archive.identity(url) == entry.key)

    def seed(self, url: str) -> int:
        """The user asked for this very URL, so no rule stands in its way."""
        id = self._admit(url, Way(0, None), force=True)[0]
        self._pass_on_levels()
        return id

    def chosen(self, url: str) -> int:
        """A URL that a student's own loop has fetched, which keeps its depth if any page has linked to it."""
        return self._admit(url, Way(UNLINKED - 2, None), force=True)[0]

    def links(self, id: int, level: int, page: Page, trail: int, unfollowed: Verdict | None = None) -> Links:
        """Admit the links of page `id`. `trail` is 0 if the page vouches for them."""
        seen, spellings, vouching, depth = self._seen, page.spellings, not trail, level + 1
        wants = _WANTS_UNFOLLOWED if unfollowed else _WANTS
        mentioned, mere_mentions = self._mentioned, self._decider.mere_mentions
        ids, codes, valid, valid_repeated, repeated = [], [], set(), 0, 0
        newest, new_images = self._frontier.newest, []
        self._new_pages = []
        if self._policy.is_signed_in:
            self._policy.note_sign_outs(url for url, code, _ in page.links if code & SIGN_OUT)
            self._prefetched_links = {}
        for url, code, times in page.links:
            kind = code & KIND_MASK
            wanted = wants[kind]
            if kind not in FOLLOWED and mere_mentions and not code & MALFORMED:
                target = mentioned.get(url) or self._mention(url, Way(depth, id, wanted))
            else:
                target, is_valid, its_level, its_want, vouched = (
                    seen.get(spellings.get(url, url) if spellings else url) or _UNKNOWN
                )
                if its_want < wanted or its_level > depth or (vouching and not (vouched or is_valid)):
                    way = Way(depth, id, wanted, 0, code & (NEXT_PAGE | NOFOLLOW), trail)
                    why_not = NOT_A_URL if code & MALFORMED else unfollowed if kind in FOLLOWED else None
                    target, is_valid, _, _, _ = self._admit(url, way, spellings.get(url), why_not)
                elif vouching and not vouched and wanted == _PAGE:
                    self._frontier.vouch(target)
                    seen[spellings.get(url, url)] = target, True, its_level, its_want, True
                if is_valid and kind <= LAST_OUT_LINK:
                    valid_repeated += times
                    valid.add(target)
            if kind == _IMAGE and target > newest:
                new_images.append(url)
            ids.append(target)
            codes.append(code)
            repeated += times
        valid.discard(id)
        self._pass_on_levels()
        counts = len(valid), valid_repeated, len({*ids, id}) - 1, repeated
        return Links(pack_links(ids, codes), counts, self._new_pages, new_images)

    def redirect(self, entry: Entry, url: str, purpose: int) -> int:
        """Admit a redirect's target, which stands where its source stood."""
        way = Way(entry.level, entry.id, entry.purpose, entry.hops + 1, entry.marks & ~DOUBTED, entry.trail)
        if purpose == Purpose.SITEMAP:
            return self.sitemap(url, way)
        verdict = self._policy.verdict(split(url))
        # A site that insists on adding its session ID can be read in no other way.
        id = self._admit(url, way, force=bool(verdict and verdict.instead == entry.url))[0]
        # Another sends a newcomer through its sign-in page for a cookie, and straight back.
        if verdict and verdict.rule == Action.name and self._policy.may_pass_through(split(url)):
            self._put_on_trial(id, way)
        self._pass_on_levels()
        return id

    def sitemap(self, url: str, way: Way, refusal: Verdict | None = None) -> int:
        address, key, frontier = split(url), SITEMAP_KEY + url, self._frontier
        if (seed := frontier.find(url)) and frontier.claim_of(seed)[2] == Purpose.SITEMAP:
            return seed
        verdict = DENIED if self._policy.deny.match(address) else refusal
        fate = Fate.QUEUED if not verdict else Fate.CHECKED if way.marks & GUESSED else Fate.SKIPPED
        new = LinkDecision(key, url, address.host, self._decider.internal(address), Purpose.SITEMAP, fate, verdict)
        if not (id := frontier.find(key)):
            return frontier.insert(new, way._replace(wanted=Purpose.SITEMAP))
        if way.level < UNLINKED <= frontier.claim_of(id)[0]:  # a seed leads to one that robots.txt names
            frontier.amend(id, level=way.level, parent=way.parent)
            frontier.reconsider(id)
        return id

    def listed(self, pages: list[str], way: Way) -> int:
        """Admit a sitemap's pages, and count those that pass scope and the URL rules."""
        self._new_pages = []
        valid, newest, way = 0, self._frontier.newest, way._replace(marks=LISTED)
        for url in pages:
            id, is_valid, _, _, _ = self._admit(url, way)
            valid += is_valid
            if id <= newest:
                self._frontier.mark_listed(id)
        self._pass_on_levels()
        return valid

    def overrule(self, entry: Entry, verdict: Verdict, status: int) -> None:
        """Give a URL that was on trial its rule's verdict, and all that follows from that."""
        frontier, address = self._frontier, split(entry.url)
        purpose, _ = self._decider.grant(address, _PAGE, verdict, None)
        frontier.amend(entry.id, purpose=purpose)
        if not purpose:
            frontier.finish(entry.id, Fate.SKIPPED, verdict)
        elif status and status not in REDIRECTS:
            frontier.finish(entry.id, Fate.CHECKED, status=status)
        else:
            frontier.give_back(entry)
            frontier.requeue([entry.id])
        if verdict.instead and (clean := normalise(verdict.instead, route=True)):
            self._admit(clean, Way(entry.level, entry.parent, _PAGE, 0, entry.marks & ~DOUBTED, entry.trail))
            self._pass_on_levels()

    def _put_on_trial(self, id: int, way: Way) -> None:
        if not (self._archive or self._frontier.claim_of(id)[2] or self._marks(id) & DOUBTED):
            self._frontier.amend(id, purpose=_PAGE, **way._replace(marks=way.marks | DOUBTED)._asdict())
            self._frontier.requeue([id])

    def _marks(self, id: int) -> int:
        return int(self._store.row("SELECT marks FROM urls WHERE id = ?", id)[0])

    def reconsider_all(self) -> None:
        """Judge the queued and the skipped again, after a change of --keep, --deny, scope or what to fetch."""
        self._seen.clear()
        self._prefetched_links, self._prefetched_mentions = {}, {}
        last = 0
        while rows := self._store.execute(
            "SELECT id, url, key, fate, wanted, purpose, rule, parent, marks FROM urls WHERE id > ? AND internal >= 0"
            " AND fate IN ('queued', 'skipped') AND wanted < ? ORDER BY id LIMIT 10000",
            (last, Purpose.SITEMAP),
        ).fetchall():
            last = rows[-1][0]
            for id, url, key, fate, wanted, purpose, rule, parent, marks in rows:
                address = split(url)
                verdict = self._policy.verdict(address)
                if id in self._frontier.out or (parent is None and verdict is not DENIED and fate == Fate.QUEUED):
                    continue
                if rule == NOT_FOLLOWED.rule and self._settings.ignore_robots:
                    wanted = Purpose.PAGE
                if marks & DOUBTED and verdict and verdict.doubt and fate == Fate.QUEUED:
                    continue
                if verdict and verdict.doubt and wanted == _PAGE and not (marks & DOUBTED or self._archive):
                    self._frontier.amend(id, marks=marks | DOUBTED)
                    verdict = None
                granted, verdict = self._decider.grant(address, wanted, verdict, None)
                overruled = self._policy.keep.match(address) or (rule == ROBOTS.rule and self._settings.ignore_robots)
                if (
                    granted == purpose
                    and not (granted and fate == Fate.SKIPPED and overruled)
                    and (rule == DENIED.rule) == (verdict is DENIED)
                ):
                    continue
                self._frontier.amend(id, wanted=wanted, purpose=granted, internal=self._decider.internal(address))
                record = self._archive.locate(url) if self._archive and granted else key
                if not granted:
                    self._frontier.finish(id, Fate.SKIPPED, verdict)
                elif record is None:
                    self._frontier.finish(id, Fate.MISSING, NOT_IN_CORPUS)
                elif record == key or self._frontier.rekey(id, record):
                    self._frontier.requeue([id])

    def _mention(self, url: str, way: Way) -> int:
        new = self._prefetched_mentions.get(url) or self._decider.mention(url)
        if len(self._mentioned) >= CACHED_MENTIONS:
            self._mentioned.clear()
        id = self._frontier.find(new.key) or self._frontier.insert(new, way)
        if len(url) <= CACHED_LENGTH:
            self._mentioned[url] = id
        return id

    def _admit(
        self,
        url: str,
        way: Way,
        spelling: str | None = None,
        why_not: Verdict | None = None,
        force: bool = False,
    ) -> Standing:
        level, _, wanted, _, _, trail = way
        new = self._prefetched_links.get(spelling or url) if wanted == _PAGE and not (why_not or force) else None
        if new is None or new.url != url:
            new = self._decider.link(url, wanted, why_not, force)
            if self._archive:
                locate(new, self._archive, spelling)
        if id := self._frontier.find(new.key):
            level, wanted, trail = self._improve(id, new, way)
        else:
            id = self._frontier.insert(new, way)
            if new.purpose == _PAGE and new.fate == "queued":
                self._new_pages.append(url)
        if new.clean and new.clean != url and way.wanted == _PAGE:
            self._admit(new.clean, way)
        elif new.purpose < _PAGE:  # its level and its voucher matter only once it is wanted as a page
            level, trail = 0, 0
        standing = id, new.valid, level, wanted, not trail
        if len(self._seen) >= CACHED_LINKS:
            self._seen.clear()
        may_be_embedded = self._settings.assets and not new.valid and new.purpose != Purpose.ASSET
        if not (force or may_be_embedded) and len(spelling or url) <= CACHED_LENGTH:
            self._seen[spelling or url] = standing
        return standing

    def _improve(self, id: int, new: LinkDecision, way: Way) -> tuple[int, int, int]:
        """Give a known URL whatever a new way to it is better in, and return its level, wanted and trail."""
        frontier = self._frontier
        level, wanted, had, trail = frontier.claim_of(id)
        if new.doubt and had < _PAGE:
            if wanted == Purpose.ASSET or self._marks(id) & DOUBTED:  # a page embeds it, or it has had its trial
                return way.level, way.wanted, 0
            way = way._replace(marks=way.marks | DOUBTED)
        elif new.purpose == Purpose.ASSET and had == _PAGE and id not in frontier.out and self._marks(id) & DOUBTED:
            had = _PAGE * bool(self._store.row("SELECT 1 FROM pages WHERE id = ?", id))
        if new.purpose > had:
            frontier.amend(id, url=new.url, purpose=new.purpose, **way._asdict())
            if new.fate == Fate.MISSING:
                frontier.finish(id, new.fate, new.verdict)
            else:
                frontier.requeue([id])
            return way.level, way.wanted, way.trail
        if way.wanted > wanted:
            frontier.amend(id, wanted=way.wanted)
            if not had:
                frontier.finish(id, Fate.SKIPPED, new.verdict)
        if not new.purpose == had == _PAGE:
            return way.level, way.wanted, way.trail
        if way.level < level:
            level = way.level
            frontier.amend(id, parent=way.parent, level=level, hops=way.hops)
            self._shortened.append((id, level))
        if trail and not way.trail:
            trail = 0
            frontier.vouch(id)
        return level, _PAGE, trail

    def _pass_on_levels(self) -> None:
        """A shorter way to a page is a shorter way to all that it leads to, which keeps --max-depth exact."""
        while self._shortened:
            id, level = self._shortened.popleft()
            self._frontier.reconsider(id)
            onward = [(self._store.row("SELECT target FROM urls WHERE id = ?", id)[0], level)]
            if page := self._store.row("SELECT links FROM contents JOIN pages USING (seq) WHERE id = ?", id):
                onward += [
                    (to, level + 1)
                    for to, code in zip(*unpack_links(page[0]), strict=True)
                    if code & KIND_MASK in FOLLOWED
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
                    self._admit(row[0], Way(depth, id, trail=1))
