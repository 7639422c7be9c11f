"""Admission: every URL that the crawl comes across gets one row, and a fate, here.

A URL's row changes only when a shorter path to it is found, or it is wanted for a higher purpose. Recently seen URLs
are cached in memory, which saves queries and never changes a result. Without the cache a crawl takes 18% longer.
"""

from collections import deque
from typing import TypeAlias

from clew.frontier.decisions import NOT_IN_CORPUS, Index, LinkDecider
from clew.frontier.policy import DENIED, NOT_A_URL, Policy
from clew.frontier.queue import Frontier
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
    ROBOTS,
    SEED,
    SIGN_OUT,
    SITEMAP_KEY,
    Discovery,
    Entry,
    Fate,
    Level,
    LinkDecision,
    LinkKind,
    Page,
    Purpose,
    Root,
    Verdict,
)
from clew.rules import Action
from clew.settings import Settings
from clew.store import pages, urls
from clew.store.codec import pack_links, unpack_links
from clew.store.database import Store
from clew.store.pages import Links
from clew.urls import WEB_PREFIXES, normalise, split

CACHED_LINKS = 600_000
CACHED_EMBEDS = 200_000
CACHED_LENGTH = 400  # characters of a URL; with the above, this bounds the caches

NOT_FOLLOWED = Verdict("nofollow", "the page that links to it says nofollow")

# By link kind. Plain numbers, as this is the loop's innermost step.
_PAGE = int(Purpose.PAGE)
_WANTS = [
    int(Purpose.PAGE if kind in FOLLOWED else Purpose.NONE if kind == LinkKind.OTHER else Purpose.ASSET)
    for kind in LinkKind
]
_WANTS_UNFOLLOWED = [int(Purpose.NONE) if wanted == Purpose.PAGE else wanted for wanted in _WANTS]


SeenUrl: TypeAlias = tuple[int, bool, Level, int]
"""A URL's id, whether it passes scope and the URL rules, its level and its `wanted`."""

_UNKNOWN: SeenUrl = 0, False, SEED, -1


class Admission:
    """Records new URLs in the frontier, and updates the known ones."""

    def __init__(
        self, store: Store, frontier: Frontier, policy: Policy, settings: Settings, archive: Index | None
    ) -> None:
        self._store = store
        self._frontier = frontier
        self._policy = policy
        self._settings = settings
        self._archive = archive
        self._decider = LinkDecider(policy, settings, archive)
        self._seen: dict[str, SeenUrl] = {}  # by URL, or by spelling where that differs
        self._embedded: dict[str, int] = {}
        self._shortened: deque[tuple[int, Level]] = deque()

    def find(self, url: str) -> int | None:
        """A URL's id, if anything has linked to it as a page."""
        id = self._frontier.find(self._decider.key(url))
        return id if id and self._row(id).purpose == _PAGE else None

    def same_page(self, entry: Entry, url: str) -> bool:
        return url.startswith(WEB_PREFIXES) and self._decider.key(url) == entry.key

    def seed(self, url: str) -> int:
        """Admit a seed. The user named it, so no rule may refuse it."""
        id = self._admit(url, Discovery(SEED, None), force=True)[0]
        self._pass_on_levels()
        return id

    def chosen(self, url: str) -> int:
        """Admit a URL that a student's own loop has fetched. If a page has linked to it, it keeps that depth."""
        return self._admit(url, Discovery(Level(Root.OWN_LOOP, 0), None), force=True)[0]

    def forget(self) -> None:
        """Drop the cached verdicts, as a student's own loop has accepted a URL that it had refused."""
        self._seen.clear()

    def links(self, id: int, level: Level, page: Page, marks: int = 0, unfollowed: Verdict | None = None) -> Links:
        """Admit the links of page `id`. The new ones get `marks`, besides those of their links."""
        seen, spellings, below = self._seen, page.spellings, _below(level)
        wants = _WANTS_UNFOLLOWED if unfollowed else _WANTS
        embedded, skips_embeds = self._embedded, self._decider.skips_embeds
        ids, codes, valid, valid_repeated, repeated = [], [], set(), 0, 0
        if self._policy.is_signed_in:
            self._policy.note_sign_outs(url for url, code, _ in page.links if code & SIGN_OUT)
        for url, code, times in page.links:
            kind = code & KIND_MASK
            wanted = wants[kind]
            if kind not in FOLLOWED and skips_embeds and not code & MALFORMED:
                target = embedded.get(url) or self._embed(url, Discovery(below, id, wanted))
            else:
                target, is_valid, its_level, its_want = seen.get(spellings.get(url, url), _UNKNOWN)
                if its_want < wanted or its_level > below:
                    found = Discovery(below, id, wanted, 0, code & (NEXT_PAGE | NOFOLLOW) | marks)
                    why_not = NOT_A_URL if code & MALFORMED else unfollowed if kind in FOLLOWED else None
                    target, is_valid, _, _ = self._admit(url, found, spellings.get(url), why_not)
                if is_valid and kind <= LAST_OUT_LINK:
                    valid_repeated += times
                    valid.add(target)
            ids.append(target)
            codes.append(code)
            repeated += times
        valid.discard(id)
        self._pass_on_levels()
        counts = len(valid), valid_repeated, len({*ids, id}) - 1, repeated
        return Links(pack_links(ids, codes), counts)

    def redirect(self, entry: Entry, url: str, purpose: int) -> int:
        """Admit a redirect's target, at the same depth as its source."""
        found = Discovery(entry.level, entry.id, entry.purpose, entry.hops + 1, entry.marks & ~DOUBTED)
        if purpose == Purpose.SITEMAP:
            return self.sitemap(url, found)
        verdict = self._policy.verdict(split(url))
        # A site that insists on adding its session ID can be read in no other way.
        id = self._admit(url, found, force=bool(verdict and verdict.instead == entry.url))[0]
        # Some sites redirect a new visitor to the sign-in page, which sets a cookie and redirects back.
        if verdict and verdict.rule == Action.name and self._policy.may_pass_through(split(url)):
            self._put_on_trial(id, found)
        self._pass_on_levels()
        return id

    def sitemap(self, url: str, found: Discovery, refusal: Verdict | None = None) -> int:
        address, key, frontier = split(url), SITEMAP_KEY + url, self._frontier
        if (seed := frontier.find(url)) and self._row(seed).purpose == Purpose.SITEMAP:
            return seed
        verdict = DENIED if self._policy.deny.match(address) else refusal
        fate = Fate.QUEUED if not verdict else Fate.CHECKED if found.marks & GUESSED else Fate.SKIPPED
        new = LinkDecision(key, url, address.host, self._decider.internal(address), Purpose.SITEMAP, fate, verdict)
        if not (id := frontier.find(key)):
            return frontier.insert(new, found._replace(wanted=Purpose.SITEMAP))
        if found.level.root < self._row(id).root:  # a seed leads to one that robots.txt names
            frontier.amend(id, level=found.level, parent=found.parent)
            frontier.reconsider(id)
        return id

    def listed(self, listed: list[str], found: Discovery) -> int:
        """Admit a sitemap's pages, and count those that pass scope and the URL rules."""
        valid, newest, found = 0, self._frontier.newest, found._replace(marks=LISTED)
        for url in listed:
            id, is_valid, _, _ = self._admit(url, found)
            valid += is_valid
            if id <= newest:
                self._frontier.mark_listed(id)
        self._pass_on_levels()
        return valid

    def overrule(self, entry: Entry, verdict: Verdict, status: int) -> None:
        """Apply the rule's verdict to a URL that failed its trial: skip or only check it, and admit its clean form."""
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
            self._admit(clean, Discovery(entry.level, entry.parent, _PAGE, 0, entry.marks & ~DOUBTED))
            self._pass_on_levels()

    def _put_on_trial(self, id: int, found: Discovery) -> None:
        if not (self._archive or (row := self._row(id)).purpose or row.marks & DOUBTED):
            self._frontier.amend(id, purpose=_PAGE, **found._replace(marks=found.marks | DOUBTED)._asdict())
            self._frontier.requeue([id])

    def _row(self, id: int) -> urls.Url:
        return urls.get(self._store, id)

    def reconsider_all(self) -> None:
        """Judge the queued and the skipped again, after a change of --keep, --deny, scope or what to fetch."""
        self._seen.clear()
        for row in urls.undecided(self._store):
            self._reconsider(row)

    def _reconsider(self, row: urls.Url) -> None:
        id, fate, wanted, marks = row.id, row.fate, row.wanted, row.marks
        address = split(row.url)
        verdict = self._policy.verdict(address)
        if id in self._frontier.claimed or (row.parent is None and verdict is not DENIED and fate == Fate.QUEUED):
            return
        if row.rule == NOT_FOLLOWED.rule and self._settings.ignore_robots:
            wanted = Purpose.PAGE
        if marks & DOUBTED and verdict and verdict.doubt and fate == Fate.QUEUED:
            return
        if verdict and verdict.doubt and wanted == _PAGE and not (marks & DOUBTED or self._archive):
            self._frontier.amend(id, marks=marks | DOUBTED)
            verdict = None
        granted, verdict = self._decider.grant(address, wanted, verdict, None)
        overruled = self._policy.keep.match(address) or (row.rule == ROBOTS.rule and self._settings.ignore_robots)
        if (
            granted == row.purpose
            and not (granted and fate == Fate.SKIPPED and overruled)
            and (row.rule == DENIED.rule) == (verdict is DENIED)
        ):
            return
        self._frontier.amend(id, wanted=wanted, purpose=granted, internal=self._decider.internal(address))
        record = self._archive.locate(row.url) if self._archive and granted else row.key
        if not granted:
            self._frontier.finish(id, Fate.SKIPPED, verdict)
        elif record is None:
            self._frontier.finish(id, Fate.MISSING, NOT_IN_CORPUS)
        elif record == row.key or self._frontier.rekey(id, record):
            self._frontier.requeue([id])

    def _embed(self, url: str, found: Discovery) -> int:
        new = self._decider.embed(url)
        if len(self._embedded) >= CACHED_EMBEDS:
            self._embedded.clear()
        id = self._frontier.find(new.key) or self._frontier.insert(new, found)
        if len(url) <= CACHED_LENGTH:
            self._embedded[url] = id
        return id

    def _admit(
        self,
        url: str,
        found: Discovery,
        spelling: str | None = None,
        why_not: Verdict | None = None,
        force: bool = False,
    ) -> SeenUrl:
        level, wanted = found.level, found.wanted
        new = self._decider.locate(self._decider.link(url, wanted, why_not, force), spelling)
        if id := self._frontier.find(new.key):
            level, wanted = self._improve(id, new, found)
        else:
            id = self._frontier.insert(new, found)
        if new.clean and new.clean != url and found.wanted == _PAGE:
            self._admit(new.clean, found)
        elif new.purpose < _PAGE:  # its level matters only once it is wanted as a page
            level = SEED
        seen = id, new.valid, level, wanted
        if len(self._seen) >= CACHED_LINKS:
            self._seen.clear()
        may_be_embedded = self._settings.assets and not new.valid and new.purpose != Purpose.ASSET
        if not (force or may_be_embedded) and len(spelling or url) <= CACHED_LENGTH:
            self._seen[spelling or url] = seen
        return seen

    def _improve(self, id: int, new: LinkDecision, found: Discovery) -> tuple[Level, int]:
        """Update a known URL if the new link is shorter or asks for more. Returns its level and its `wanted`."""
        frontier, row = self._frontier, self._row(id)
        level, wanted, had = row.level, row.wanted, row.purpose
        if new.doubt and had < _PAGE:
            if wanted == Purpose.ASSET or row.marks & DOUBTED:  # a page embeds it, or it has had its trial
                return found.level, found.wanted
            found = found._replace(marks=found.marks | DOUBTED)
        elif new.purpose == Purpose.ASSET and had == _PAGE and id not in frontier.claimed and row.marks & DOUBTED:
            had = _PAGE * bool(pages.get(self._store, id))
        if new.purpose > had:
            frontier.amend(id, url=new.url, purpose=new.purpose, **found._asdict())
            if new.fate == Fate.MISSING:
                frontier.finish(id, new.fate, new.verdict)
            else:
                frontier.requeue([id])
            return found.level, found.wanted
        if found.wanted > wanted:
            frontier.amend(id, wanted=found.wanted)
            if not had:
                frontier.finish(id, Fate.SKIPPED, new.verdict)
        if not new.purpose == had == _PAGE:
            return found.level, found.wanted
        if found.level < level:
            level = found.level
            frontier.amend(id, parent=found.parent, level=level, hops=found.hops)
            self._shortened.append((id, level))
        return level, _PAGE

    def _pass_on_levels(self) -> None:
        """Pass each page's reduced depth on to the pages that it links to, which keeps --max-depth exact."""
        while self._shortened:
            id, level = self._shortened.popleft()
            self._frontier.reconsider(id)
            links = zip(*unpack_links(pages.links(self._store, id)), strict=True)
            onward = [(target, level)] if (target := self._row(id).target) else []
            onward += [(to, _below(level)) for to, code in links if code & KIND_MASK in FOLLOWED]
            for target, nearer in onward:
                row = self._row(target)
                if row.level > nearer and row.wanted == _PAGE:
                    self._frontier.amend(target, level=nearer, parent=id)
                    self._shortened.append((target, nearer))
                    if (verdict := self._policy.verdict(split(row.url))) and verdict.instead:
                        self._admit(row.url, Discovery(nearer, id))


def _below(level: Level) -> Level:
    return urls.level_of(level.root, level.depth + 1)
