"""Closing the families whose pages have nothing of their own, sampling them, and opening them again.

Every verdict rests on earlier outcomes alone, and all the evidence is in the checkpoint. Judging an entry a second
time, as happens after a kill, changes nothing.
"""

import json

from clew.models import FOLLOWED, KIND_MASK, LISTED, Entry, Fate, Kin, Role, Server, Verdict
from clew.scope import Patterns
from clew.store import pages, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.tables import Family, Table
from clew.traps import families, shapes
from clew.traps.evidence import Finding, Worth
from clew.traps.protocols import Queue
from clew.urls import split

RULE = "barren-family"

# A family closes after so many pages in a row with nothing of their own. The more that could be lost, the more.
VIEW_PATIENCE = 8
PATIENCE = 12
REAL_PATIENCE = 400  # further empty pages, where the server has shown that it does not make them up
EARNED = 20  # further pages, for each that had something of its own; for one of a view, a fifth of that
MAX_EARNED = 2_000
MAX_REPEATS = 36  # of those, in a row, that repeat other pages

FEW = 4  # pages. Until a family has so many, they count for the next wider one too
PROVEN = 2  # pages of their own put an open family beyond the reach of wider ones

# When nothing else is left, closed families are sampled.
VIEW_SAMPLES = 2
SAMPLES = 12
STEP_SAMPLES = 64  # of dates and page numbers, whose real pages may lie beyond a long gap
SECTION_REQUESTS = 76  # the most that the closed families of one section of a site may waste between them


class Learning:
    """Keeps the account of each family, and refuses the URLs of those that are closed."""

    def __init__(self, store: Store, queue: Queue, table: Table[Family], keep: Patterns) -> None:
        self._store = store
        self._queue = queue
        self._families = table
        self._keep = keep

    def closed(self, entry: Entry, kin: Kin) -> Family | None:
        """The family that refuses an entry, if any does. Leaves no trace."""
        return next((family for family in self._judges(entry, kin) if _room(family, entry, kin) <= 0), None)

    def refuse(self, entry: Entry, closed: Family, kin: Kin) -> Verdict:
        family = self._families.edit(closed.name)
        if not family.closed:
            family.closed, family.allowance = True, _allowance(family, entry, kin)
            family.title, family.keep = families.title(family.name), families.keep_pattern(family.name)
            if family.allowance > VIEW_SAMPLES:
                section = self._families.edit(families.section_of(split(entry.url)))
                # Pages that passed for its own until an experiment exposed them were wasted too, whatever their number.
                is_exposed = family.server == Server.INVENTS and family.own <= 1
                wasted = family.pages - family.own if is_exposed else family.run
                section.section_samples += min(wasted, 2 * PATIENCE) * (not family.samples)
        return Verdict(RULE, f"its family is closed: {family.evidence}", True, family=family.name)

    def room(self, entry: Entry, kin: Kin) -> list[tuple[str, int]]:
        """For each family that could soon refuse an entry, how many more pages that would take."""
        across = [self._families[name] for name in kin.families[1:2] if kin.base]  # it may turn out to be of views
        judges = {family.name: family for family in (*self._judges(entry, kin), *across)}
        doubted = (family for family in judges.values() if family.run or not family.checked)
        return [(family.name, max(min(_room(family, entry, kin), PATIENCE), 1)) for family in doubted]

    def witnesses(self, kin: Kin) -> list[Family]:
        """The families that a page is evidence on, its token families aside: the narrowest, and wider while few."""
        found = []
        for name in kin.families:
            found.append(self._families[name])
            is_view = kin.base and (kin.role is Role.NAMED_VIEW or found[0].revisions)  # and so of other pages too
            if found[-1].pages >= FEW and not (is_view and len(found) == 1):
                break
        return [*found, self._families[kin.domain]] if kin.domain else found

    def count(self, entry: Entry, kin: Kin, finding: Finding, requests: int) -> list[str]:
        """Take a page as evidence. Returns the families that hold it against the page, to be credited later."""
        worth = finding.worth
        names = [] if worth is Worth.EMPTY else [*kin.tokens]
        if not (
            kin.has_token and worth is Worth.REPEAT and not finding.is_version
        ):  # else it says nothing of any but its tokens
            names += (family.name for family in self.witnesses(kin))
        if kin.role is Role.VIEW and len(kin.families) > 1:  # each combination of filters is a family
            names.append(kin.families[-1])
        is_new_base = bool(kin.base) and not self._families[kin.families[0]].pages
        for name in dict.fromkeys(names):
            family = self._families.edit(name)
            family.pages += 1
            family.bases += is_new_base
            family.example = family.example or entry.url
            if worth is Worth.OWN:
                family.thin += finding.is_thin or finding.is_version
                self._relieve(
                    family, kin.role is Role.NAMED_VIEW or finding.is_version or (finding.is_thin and _is_suspect(kin))
                )
            else:
                family.run += requests
                family.repeats += worth is Worth.REPEAT
                family.repeat_run += requests * (worth is Worth.REPEAT)
                family.revisions += finding.is_revision or (kin.role is Role.NAMED_VIEW and family.revisions > 0)
                family.disowned += finding.disowned
        if entry.probe and requests > 1:
            self._families.edit(families.section_of(split(entry.url))).section_samples += 1
        if worth is not Worth.OWN:
            return [*dict.fromkeys(names)]
        if entry.probe:
            self._families.edit(families.section_of(split(entry.url))).section_samples = 0
        if kin.role not in (Role.VIEW, Role.NAMED_VIEW) and not (finding.is_thin and (kin.has_token or kin.base)):
            self._credit(entry.parent, finding.is_thin)
        return []

    def vouch(self, links: bytes) -> None:
        """A page that seemed empty was worth fetching after all, so what it links to is worth as much as any link."""
        for id, code in zip(*unpack_links(links), strict=True):
            if code & KIND_MASK in FOLLOWED:
                self._queue.vouch(id)

    def sample(self) -> bool:
        """When the queue is dry, let one more URL of each closed family through. False when none has a turn left."""
        found = False
        for name in urls.awaited_families(self._store):
            family = self._families[name]
            if family.samples >= family.allowance:
                continue
            sample = urls.next_sample(self._store, name, nearest=family.samples % 4 != 3)
            section = self._families.edit(families.section_of(split(sample.url)))
            if family.samples < VIEW_SAMPLES or section.section_samples < SECTION_REQUESTS:
                self._families.edit(name).samples += 1
                section.section_samples += family.allowance > VIEW_SAMPLES
                self._queue.requeue([sample.id], probe=True)
                found = True
        return found

    def _judges(self, entry: Entry, kin: Kin) -> list[Family]:
        """The families that have a say on an entry, the widest first so that they share its samples."""
        if entry.probe or entry.parent is None or entry.marks & LISTED:
            return []
        if self._keep and self._keep.match(split(entry.url)):
            return []
        found = [self._families[name] for name in kin.families[:1]]
        # Every article links to its own history, so such a link is no recommendation.
        is_made_up = len(kin.families) > 2 and self._families[kin.families[-2]].server == Server.INVENTS
        if (is_doubted := entry.trail or _is_suspect(kin)) or is_made_up:
            for name in kin.families[1 : None if is_doubted else -1]:
                if found[-1].own - found[-1].thin * _is_suspect(kin) >= PROVEN and _room(found[-1], entry, kin) > 0:
                    break
                found.append(self._families[name])
        if kin.domain and entry.trail:
            found.append(self._families[kin.domain])
        return [*(self._families[name] for name in kin.tokens), *reversed(found)]

    def _credit(self, id: int | None, is_thin: bool) -> None:
        """A page with nothing of its own that leads to one with something was worth fetching."""
        if id is None:
            return
        row = urls.get(self._store, id)
        for _ in range(20):
            if row.fate != Fate.REDIRECTED or row.parent is None:
                break
            row = urls.get(self._store, row.parent)
        if not ((page := pages.get(self._store, row.id)) and page.kin):
            return
        pages.credit(self._store, row.id, ", but it led to new pages")
        role, *names = json.loads(page.kin)
        for name in names:
            self._relieve(self._families.edit(name), role == Role.NAMED_VIEW or (is_thin and role != Role.PAGINATION))
        if role not in (Role.VIEW, Role.NAMED_VIEW):
            self.vouch(pages.links(self._store, row.id))

    def _relieve(self, family: Family, barely: bool) -> None:
        """One page of its own opens an ordinary family. Revisions and orderings must have one more often than not."""
        family.own += 1
        if barely:
            family.run, family.repeat_run = (max(run - 1, 0) for run in (family.run, family.repeat_run))
        else:
            family.run = family.repeat_run = family.samples = 0
        self.reopen(family)

    def reopen(self, family: Family) -> None:
        """Queue again what a family has refused, to be judged by its evidence as that now stands."""
        if family.closed:
            family.closed = False
            self._queue.requeue(urls.waiting_on(self._store, family.name))


def _is_suspect(kin: Kin) -> bool:
    """Whether a URL itself suggests that it is a known page over again."""
    return kin.has_token or kin.role in (Role.VIEW, Role.NAMED_VIEW)


def _is_of_views(family: Family, kin: Kin) -> bool:
    return kin.role in (Role.VIEW, Role.NAMED_VIEW) or (
        family.disowned + family.revisions >= max(VIEW_PATIENCE, 2 * family.own)
    )


def _allowance(family: Family, entry: Entry, kin: Kin) -> int:
    if _is_of_views(family, kin):
        return VIEW_SAMPLES
    is_numbered = kin.role is not Role.PAGE or shapes.is_numbered(split(entry.url))
    if 2 * family.repeat_run >= family.run:
        return SAMPLES if family.own - family.thin > PROVEN and not _is_suspect(kin) else VIEW_SAMPLES + 1
    return STEP_SAMPLES if is_numbered else SAMPLES


def _room(family: Family, entry: Entry, kin: Kin) -> int:
    """How many more pages with nothing of their own it would take for a family to refuse an entry."""
    is_doubted = _is_suspect(kin) or family.server == Server.INVENTS
    earned = min(
        EARNED * max(family.own - family.thin * is_doubted - 1, 0), MAX_EARNED
    )  # a first page shows off its template
    if kin.role is Role.NAMED_VIEW:
        return VIEW_PATIENCE - family.run
    if _is_suspect(kin):
        earned = min(earned, MAX_EARNED // 10)
    if _is_of_views(family, kin):
        return VIEW_PATIENCE + earned // 5 - family.run
    if (family.server == Server.INVENTS or family.name == kin.domain) and entry.trail:
        return PATIENCE - max(family.run, entry.trail - 1)  # such a trail has no end, so nothing earns it more
    room = PATIENCE + min(earned // 5, MAX_REPEATS // (1 + kin.has_token)) - family.repeat_run
    if entry.trail or family.server == Server.INVENTS:  # else there are no more empty pages than good ones link to
        room = min(room, PATIENCE + earned + REAL_PATIENCE * (family.server == Server.REAL) - family.run)
    return room
