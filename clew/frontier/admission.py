"""Admission: every URL that the crawl comes across gets one row, and a fate, here.

A URL's row changes only when a shorter path to it is found, or it is wanted for a higher purpose. A site repeats its
links, so what became of each is cached, which never changes a result.
"""

from collections import deque
from itertools import compress
from typing import NamedTuple

from clew.frontier.decisions import NOT_IN_CORPUS, Index, LinkDecider, locate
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
    Link,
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

MAX_CACHED_LINKS = 60_000
MAX_CACHED_LENGTH = 400  # characters of a URL

NOT_FOLLOWED = Verdict("nofollow", "the page that links to it says nofollow")

_PAGE, _ASSET, _NONE = int(Purpose.PAGE), int(Purpose.ASSET), int(Purpose.NONE)  # enums are slow in the innermost loop
_WANTS = [_PAGE if kind in FOLLOWED else _NONE if kind == LinkKind.OTHER else _ASSET for kind in LinkKind]


class _Admitted(NamedTuple):
    """What became of a link."""

    id: int
    level: Level  # a link from this level or a later one changes nothing
    code: int
    times: int
    is_out_link: bool  # it is an anchor or a frame, and passes the scope and the URL rules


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
        self._decider = LinkDecider(policy, settings, archive.identity if archive else None)
        self._cache: dict[Link, _Admitted] = {}
        self._shortened: deque[tuple[int, Level]] = deque()

    def find(self, url: str) -> int | None:
        """A URL's id, if anything has linked to it as a page."""
        key = self._archive.identity(url) if self._archive else url
        id = self._frontier.find(key)
        return id if id and self._frontier.best(id)[2] == _PAGE else None

    def same_page(self, entry: Entry, url: str) -> bool:
        return url.startswith(WEB_PREFIXES) and bool(self._archive and self._archive.identity(url) == entry.key)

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
        self._cache.clear()

    def links(self, id: int, level: Level, page: Page, marks: int = 0, unfollowed: Verdict | None = None) -> Links:
        """Admit the links of page `id`. The new ones get `marks`, besides those of their links."""
        if not page.links:
            return Links()
        if self._policy.is_signed_in:
            self._policy.note_sign_outs(url for url, code, _ in page.links if code & SIGN_OUT)
        if len(self._cache) > MAX_CACHED_LINKS:
            self._cache.clear()
        cache, spellings, below = {} if unfollowed else self._cache, page.spellings, _below(level)
        admitted = []
        for link in page.links:
            spelled = (spellings[link[0]], *link[1:]) if spellings and link[0] in spellings else link
            known = cache.get(spelled)
            if not known or known.level > below:
                known = self._link(link, spellings.get(link[0]), id, below, marks, unfollowed)
                if len(spelled[0]) <= MAX_CACHED_LENGTH:
                    cache[spelled] = known
            admitted.append(known)
        self._pass_on_levels()
        ids, _, codes, times, are_out_links = zip(*admitted, strict=True)
        out_links, all_links = {*compress(ids, are_out_links), id}, {*ids, id}
        counts = len(out_links) - 1, sum(compress(times, are_out_links)), len(all_links) - 1, sum(times)
        return Links(pack_links(ids, codes), counts)

    def _link(
        self, link: Link, spelling: str | None, parent: int, level: Level, marks: int, unfollowed: Verdict | None
    ) -> _Admitted:
        url, code, times = link
        kind = code & KIND_MASK
        wanted, why_not = _WANTS[kind], NOT_A_URL if code & MALFORMED else None
        if wanted != _PAGE and self._decider.skips_embeds and not why_not:
            new = self._decider.embed(url)
            id = self._frontier.find(new.key) or self._frontier.insert(new, Discovery(level, parent, wanted))
            return _Admitted(id, SEED, code, times, False)
        if wanted == _PAGE and unfollowed:
            wanted, why_not = _NONE, why_not or unfollowed
        found = Discovery(level, parent, wanted, 0, code & (NEXT_PAGE | NOFOLLOW) | marks)
        id, is_valid, level = self._admit(url, found, spelling, why_not)
        return _Admitted(id, level, code, times, is_valid and kind <= LAST_OUT_LINK)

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
        if (seed := frontier.find(url)) and frontier.best(seed)[2] == Purpose.SITEMAP:
            return seed
        verdict = DENIED if self._policy.deny.match(address) else refusal
        fate = Fate.QUEUED if not verdict else Fate.CHECKED if found.marks & GUESSED else Fate.SKIPPED
        new = LinkDecision(key, url, address.host, self._decider.internal(address), Purpose.SITEMAP, fate, verdict)
        if not (id := frontier.find(key)):
            return frontier.insert(new, found._replace(wanted=Purpose.SITEMAP))
        if found.level.root < frontier.best(id)[0].root:  # a seed leads to one that robots.txt names
            frontier.amend(id, level=found.level, parent=found.parent)
            frontier.reconsider(id)
        return id

    def listed(self, listed: list[str], found: Discovery) -> int:
        """Admit a sitemap's pages, and count those that pass scope and the URL rules."""
        valid, newest, found = 0, self._frontier.newest, found._replace(marks=LISTED)
        for url in listed:
            id, is_valid, _ = self._admit(url, found)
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
        if not (self._archive or self._frontier.best(id)[2] or self._marks(id) & DOUBTED):
            self._frontier.amend(id, purpose=_PAGE, **found._replace(marks=found.marks | DOUBTED)._asdict())
            self._frontier.requeue([id])

    def _marks(self, id: int) -> int:
        return urls.get(self._store, id).marks

    def reconsider_all(self) -> None:
        """Judge the queued and the skipped again, after a change of --keep, --deny, scope or what to fetch."""
        self._cache.clear()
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

    def _admit(
        self,
        url: str,
        found: Discovery,
        spelling: str | None = None,
        why_not: Verdict | None = None,
        force: bool = False,
    ) -> tuple[int, bool, Level]:
        """The URL's id, whether it passes the scope and the URL rules, and the level that a link must beat."""
        new, level = self._decider.link(url, found.wanted, why_not, force), found.level
        if self._archive:
            locate(new, self._archive, spelling)
        if id := self._frontier.find(new.key):
            level = self._improve(id, new, found)
        else:
            id = self._frontier.insert(new, found)
        if new.clean and new.clean != url and found.wanted == _PAGE:
            self._admit(new.clean, found)
        elif new.purpose < _PAGE:  # its level matters only once it is wanted as a page
            level = SEED
        return id, new.valid, level

    def _improve(self, id: int, new: LinkDecision, found: Discovery) -> Level:
        """Update a known URL if the new link is shorter or asks for more. Returns its level."""
        frontier = self._frontier
        level, wanted, had = frontier.best(id)
        if new.doubt and had < _PAGE:
            if wanted == Purpose.ASSET or self._marks(id) & DOUBTED:  # a page embeds it, or it has had its trial
                return found.level
            found = found._replace(marks=found.marks | DOUBTED)
        elif new.purpose == Purpose.ASSET and had == _PAGE and id not in frontier.claimed and self._marks(id) & DOUBTED:
            had = _PAGE * bool(pages.get(self._store, id))
        if new.purpose > had:
            frontier.amend(id, url=new.url, purpose=new.purpose, **found._asdict())
            if new.fate == Fate.MISSING:
                frontier.finish(id, new.fate, new.verdict)
            else:
                frontier.requeue([id])
            return found.level
        if found.wanted > wanted:
            frontier.amend(id, wanted=found.wanted)
            if not had:
                frontier.finish(id, Fate.SKIPPED, new.verdict)
        if not new.purpose == had == _PAGE:
            return found.level
        if found.level < level:
            level = found.level
            frontier.amend(id, parent=found.parent, level=level, hops=found.hops)
            self._shortened.append((id, level))
        return level

    def _pass_on_levels(self) -> None:
        """Pass each page's reduced depth on to the pages that it links to, which keeps --max-depth exact."""
        while self._shortened:
            id, level = self._shortened.popleft()
            self._frontier.reconsider(id)
            links = zip(*unpack_links(pages.links(self._store, id)), strict=True)
            onward = [(target, level)] if (target := urls.get(self._store, id).target) else []
            onward += [(to, _below(level)) for to, code in links if code & KIND_MASK in FOLLOWED]
            for target, nearer in onward:
                row = urls.get(self._store, target)
                if row.level > nearer and row.wanted == _PAGE:
                    self._frontier.amend(target, level=nearer, parent=id)
                    self._shortened.append((target, nearer))
                    if (verdict := self._policy.verdict(split(row.url))) and verdict.instead:
                        self._admit(row.url, Discovery(nearer, id))


def _below(level: Level) -> Level:
    return urls.level_of(level.root, level.depth + 1)
