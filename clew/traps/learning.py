"""Closing the families that stay barren, probing them, and opening them again.

Every verdict rests on earlier outcomes alone, and all the evidence is in the checkpoint. Judging an entry a second
time, as happens after a kill, changes nothing.
"""

import json
from collections.abc import Iterable

from clew.frontier import Frontier
from clew.model import Entry, Fate, Kin, Role, Verdict
from clew.scope import Patterns
from clew.store.database import Store
from clew.store.tables import Family, Table
from clew.traps.evidence import Worth
from clew.traps.kinship import UNPROVEN, VIEW_PATIENCE, VOTES_A_PAGE, Kinship
from clew.urls import split

PROVEN = 2  # fertile pages that put an open family beyond the reach of wider ones
MAX_EARNED_PATIENCE = 24  # each fertile page earns its family one more barren one, up to this
FIRST_PROBE, PROBE_FACTOR = 8, 4  # the 8th, 32nd, 128th ... URL that a closed family meets is fetched all the same
LAST_CHANCES = 2  # and so are this many more when nothing else is left, or one of a family of views


class Learning:
    def __init__(
        self, store: Store, frontier: Frontier, families: Table[Family], kinship: Kinship, keep: Patterns
    ) -> None:
        self._store = store
        self._frontier = frontier
        self._families = families
        self._kinship = kinship
        self._keep = keep
        self._blameless: set[int | None] = set()  # some pages that no family holds anything against

    def foresee(self, entries: Iterable[Entry]) -> None:
        rows = self._store.each_of(
            "SELECT pages.id FROM {} CROSS JOIN pages ON pages.id = column1 WHERE kin IS NULL",
            {entry.parent for entry in entries},
        )
        self._blameless = {id for (id,) in rows}

    def judge(self, entry: Entry) -> Verdict | None:
        """Decide on the entry whose turn it is."""
        entry.kin = entry.kin or self._kinship.of(entry)
        closed = self._closed(entry, entry.kin)
        if closed is None:
            return None
        family = self._families.edit(closed.name)
        family.refused += 1
        if _is_probe(family.refused):
            self._frontier.amend(entry.id, probe=1)
            return None
        return Verdict(
            "barren-family",
            f"its family, {family.name}, is closed: {family.evidence}",
            True,
            family=family.name,
        )

    def would_refuse(self, entry: Entry) -> Family | None:
        """The family that would turn an entry away if its turn were now. Leaves no trace."""
        return self._closed(entry, self._kinship.of(entry, claim=False))

    def room(self, entry: Entry) -> list[tuple[str, int]]:
        """For each unproven family that could come to refuse an entry, how many barren pages that would take."""
        kin = entry.kin = self._kinship.of(entry)
        found = [(self._families[name], patience) for name, patience in self._judges(entry, kin)]
        return [
            (family.name, max((family.patience or patience) - family.debt, 1))
            for family, patience in found
            if family.debt or family.fertile < patience
        ]

    def count(self, entry: Entry, kin: Kin, worth: Worth) -> list[str]:
        """Take a page's worth as evidence. Returns the families that hold it against the page, to credit later."""
        self._blameless.discard(entry.id)
        if worth is Worth.FERTILE:
            if kin.role is not Role.VIEW:
                self._credit(entry.parent)
        elif not worth.is_barren:
            self._credit(entry.parent, item=entry.url)
        if worth is Worth.LEAF:
            return []

        voters = [*kin.tokens]
        if not kin.only_tokens:
            voters.insert(0, kin.own)
            if worth is not Worth.SLIGHT:
                voters += kin.wider
                if kin.across and (entry.probe or self._families[kin.own[0]].barren < VOTES_A_PAGE):
                    voters.append(kin.across)
        voters = list(dict(voters).items())
        for name, patience in voters:
            family = self._families.edit(name)
            family.patience = family.patience or patience
            family.pages += 1
            if worth.is_barren:
                family.barren += 1
                family.disowned += worth is Worth.DISOWNED
                family.debt = min(family.debt + 1, family.patience)
            else:
                self._relieve(family, wholly=kin.role not in (Role.VIEW, Role.SEARCH), own=name == voters[0][0])
        return [name for name, _ in voters] if worth.is_barren else []

    def last_chances(self) -> bool:
        """When the queue is dry, probe each closed family once more. False when there is nothing left to try."""
        found = False
        waiting = self._store.execute(
            "SELECT family, count(*) FROM urls WHERE family IS NOT NULL GROUP BY family"
        ).fetchall()
        for name, count in waiting:
            chances = 1 if self._families[name].patience <= VIEW_PATIENCE else LAST_CHANCES
            if self._families[name].last_chances < chances:
                family = self._families.edit(name)
                family.last_chances += 1
                place = (count - 1) * family.last_chances // chances  # spread out, the last one last
                id = self._store.one("SELECT id FROM urls WHERE family = ? ORDER BY id LIMIT 1 OFFSET ?", name, place)
                self._frontier.requeue([id], probe=True)
                found = True
        return found

    def _judges(self, entry: Entry, kin: Kin) -> list[tuple[str, int]]:
        """The families that have a say on an entry, the widest first so that they share its probes."""
        if entry.probe or entry.parent is None or (self._keep and self._keep.match(split(entry.url))):
            return []
        judges = [
            each
            for each in kin.tokens
            if entry.origin is not None or (family := self._families[each[0]]).fertile <= family.barren
        ]
        own = self._families[kin.own[0]]
        # A site's own word against a family outweighs the links that its pages make to it.
        if entry.origin is not None or kin.suspect or (own.disowned >= VIEW_PATIENCE and own.fertile < UNPROVEN):
            if own.closed or own.fertile < max(PROVEN, own.barren if kin.role is Role.VIEW else 0):
                judges += [*reversed(kin.wider), *filter(None, [kin.across])]
            judges.append(kin.own)
        return judges

    def _closed(self, entry: Entry, kin: Kin) -> Family | None:
        for name, _ in self._judges(entry, kin):
            if (family := self._families[name]).closed:
                return family
        return None

    def _credit(self, id: int | None, item: str | None = None) -> None:
        """A barren page that leads to a fertile one was worth fetching after all.

        So was a page of a listing that leads to an `item`, however little the item says.
        """
        if id in self._blameless:
            return
        query = "SELECT id, fate, parent FROM urls WHERE id = ?"
        row = self._store.row(query, id)
        for _ in range(20):
            if not row or row[1] != Fate.REDIRECTED:
                break
            row = self._store.row(query, row[2])
        page = row and self._store.row("SELECT final_url, kin FROM pages WHERE id = ? AND kin IS NOT NULL", row[0])
        if not page:
            return
        role, *names = json.loads(page[1])
        if item and (role != Role.PAGINATION or item.startswith(page[0])):
            return
        self._store.execute(
            "UPDATE pages SET kin = NULL, fertile = 1, evidence = evidence || ', but it led to new pages' WHERE id = ?",
            (row[0],),
        )
        for name in names:
            family = self._families.edit(name)
            family.barren -= 1
            self._relieve(family, wholly=role != Role.VIEW, own=name == names[0])

    def _relieve(self, family: Family, wholly: bool, own: bool) -> None:
        """One fertile page clears an ordinary family's debt. Views must be fertile more often than not."""
        was_closed = family.closed
        family.debt = 0 if wholly else max(family.debt - 1, 0)
        if wholly and own and family.fertile <= MAX_EARNED_PATIENCE:
            family.patience += 1
        if was_closed:
            self._frontier.requeue_where("family = ?", family.name)


def _is_probe(refused: int) -> bool:
    turn = FIRST_PROBE
    while turn < refused:
        turn *= PROBE_FACTOR
    return turn == refused
