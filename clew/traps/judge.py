"""The judge: checks an entry before it is fetched, asks for experiments, and observes the page that comes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from xxhash import xxh32_intdigest

from clew.models import DOUBTED, Entry, Kin, Outcome, Role, Server, Verdict
from clew.settings import Settings
from clew.store import pages, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.evidence import forget_families
from clew.store.tables import Family, Host, Marks, Table
from clew.traps import experiments
from clew.traps.duplicates import Duplicates
from clew.traps.evidence import Finding, Worth, weigh
from clew.traps.guesses import Guesses
from clew.traps.kinship import Kinship
from clew.traps.knowledge import NEW_PHRASES, PASSAGE, Knowledge, Sighting
from clew.traps.learning import FEW, RULE, Learning
from clew.traps.lines import hashed
from clew.traps.novelty import Novelty
from clew.traps.protocols import Queue, UrlRules
from clew.urls import split

FIRST_CHECK = 16  # a family's experiments come at so many pages, and then each time that it has grown fourfold
RUN_CHECKS = (5, 23, 95)  # and after these runs of pages with nothing of their own
NEW_ITEMS = 2  # good pages that a page of a listing must be the first of its family to list


class Judge:
    """Decides which URLs are left out as traps. For each entry: `check`, `question` until None, then `observe`."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        policy: UrlRules,
        queue: Queue,
        find: Callable[[str], int | None],
        hosts: Table[Host],
    ) -> None:
        """`find` gives the id of a URL that some page has linked to."""
        self._store = store
        self._policy = policy
        self._queue = queue
        self._find = find
        self._hosts = hosts
        self._live, self._learns = settings.live, settings.traps == "all"
        self._families = Table(store, Family)
        self._marks = Marks(store)
        self._novelty = Novelty(store)
        self._duplicates = Duplicates(store, self._marks)
        self._kinship = Kinship(self._marks, self._families, hosts, find)
        self._knowledge = Knowledge(store, self._novelty, self._marks, settings.live)
        self._learning = Learning(store, queue, self._families, policy.keep)
        self._guesses = Guesses(store, policy, self._novelty, self._marks, self._families, settings.live)
        self._checking: dict[int, list[str]] = {}  # the families that each entry's experiments are for

    def forget(self) -> None:
        """Drop the evidence on families, and queue again all that they refused."""
        forget_families(self._store)
        self._queue.requeue(urls.skipped_by(self._store, RULE))

    def save(self, resting: bool) -> None:
        self._marks.save(resting)
        for part in (self._families, self._guesses.trials, self._novelty):
            part.flush()

    def prefetch(self, outcomes: Sequence[Outcome]) -> None:
        self._duplicates.prefetch(outcome.fingerprint for outcome in outcomes if outcome.fingerprint)

    def check(self, entry: Entry) -> Verdict | None:
        """Decide on the entry whose turn it is."""
        if (doubt := self.doubt(entry)) and any(room <= 0 for _, room in self._guesses.room(entry, doubt)):
            return doubt
        if not self._learns:
            return None
        kin = entry.kin = entry.kin or self._kinship.of(entry)
        closed = self._learning.closed(entry, kin)
        return self._learning.refuse(entry, closed, kin) if closed else None

    def would_refuse(self, entry: Entry) -> bool:
        """Whether a family would turn an entry away if its turn were now. Leaves no trace."""
        return self._learns and bool(self._learning.closed(entry, self._kinship.of(entry, claim=False)))

    def room(self, entry: Entry) -> list[tuple[str, int]]:
        """The accounts that an entry draws on, each with how many requests may be in flight before it could close."""
        found = []
        if doubt := self.doubt(entry):
            found += [(name, max(room, 1)) for name, room in self._guesses.room(entry, doubt)]
        if self._learns:
            entry.kin = self._kinship.of(entry)
            found += self._learning.room(entry, entry.kin)
        return found

    def doubt(self, entry: Entry) -> Verdict | None:
        """The verdict that a rule would give an entry which is fetched on trial."""
        return self._policy.verdict(split(entry.url)) if entry.marks & DOUBTED else None

    def sample(self) -> bool:
        """Find more to fetch among the closed families, when the queue has run dry."""
        return self._learns and self._learning.sample()

    def question(self, entry: Entry, outcome: Outcome) -> str | None:
        """A URL to fetch before this outcome is observed. The caller puts what comes of it in `outcome.answers`."""
        if (doubt := self.doubt(entry)) and (url := self._guesses.question(entry, doubt, outcome)):
            return url
        kin = entry.kin
        if not (self._live and kin and outcome.fingerprint) or (outcome.reused and not entry.trail):
            return None
        if entry.id not in self._checking:
            witnesses = [*self._learning.witnesses(kin), *(self._families[name] for name in kin.tokens)]
            busy = {name for names in self._checking.values() for name in names}
            is_thin = any(not family.checked for family in witnesses) and self._is_thin(outcome)
            if due := [each.name for each in witnesses if each.name not in busy and _is_due(each, kin, is_thin)]:
                self._checking[entry.id] = due
            elif not self._may_be_noise(entry, outcome, kin, witnesses):
                return None
        if entry.url not in outcome.answers:
            return entry.url
        sibling = self._sibling(entry, kin, outcome) if entry.id in self._checking else None
        return None if sibling in outcome.answers else sibling

    def overrule(self, entry: Entry, outcome: Outcome) -> Verdict | None:
        """The rule's verdict on an entry that was fetched on trial, unless it has turned out to be a page."""
        doubt = self.doubt(entry)
        if doubt and not self._guesses.passes(entry, doubt, outcome):
            self._checking.pop(entry.id, None)
            return doubt
        return None

    def compare(self, entry: Entry, outcome: Outcome) -> tuple[int, int | None]:
        """How many of a page's phrases are new and no noise, and the id of the page that it duplicates."""
        assert outcome.page and outcome.fingerprint
        stable, noise = experiments.stable_phrases(outcome, outcome.answers.get(entry.url))
        new = self._novelty.add(stable)
        if noise:
            self._novelty.add(outcome.fingerprint.phrases)
        return new, self._duplicates.original(entry.id, outcome.page, outcome.fingerprint, new)

    def weigh(self, entry: Entry, outcome: Outcome, new: int, original: str | None) -> Finding | None:
        """What a page is worth by its text. None if nothing is learned in this crawl."""
        if not (entry.kin and outcome.page and outcome.fingerprint):
            return None
        seen = Sighting(entry, entry.kin, outcome.page, outcome.fingerprint, new, original, self._server(entry.kin))
        seen.again = outcome.answers[entry.url].page if entry.url in outcome.answers else None
        # Pages go on arriving while an experiment waits for its answers, so a first one may end at any count.
        untried = {name for name in self._checking.get(entry.id, ()) if not self._families[name].checked}
        checked = self._take_answers(seen, outcome) if outcome.answers else []
        seen.is_pending = not seen.server and any({*names} & {*entry.kin.families} for names in self._checking.values())
        if original:
            self._kinship.note_duplicate(entry.url, original)
        self._knowledge.note(seen)
        finding = weigh(self._knowledge, seen)
        if finding.worth is Worth.OWN:
            self._hosts.edit(entry.host).fertile += new >= NEW_PHRASES
        is_made_up = seen.server is Server.INVENTS
        for family in checked if finding.worth is not Worth.OWN or is_made_up else ():
            # What its pages seemed to have was noise, or made up.
            is_young = family.name in untried or family.pages <= 2 * FIRST_CHECK
            if family.noise and is_young and family.server != Server.REAL:
                family.own = family.thin = 0
            elif family.server == Server.INVENTS or (seen.is_noisy and family.server != Server.REAL):
                family.own, family.thin = family.own - family.thin, 0
        if is_made_up and new <= 3 * (noise := self._families[entry.kin.families[0]].noise) and noise:
            return finding._replace(is_thin=True)  # two answers can share some noise by chance
        return finding

    def observe(
        self, entry: Entry, outcome: Outcome, finding: Finding, links: bytes
    ) -> tuple[Finding, list[int | str]]:
        """Count a page, once its links are admitted. Gives its role, then the families that hold it against it."""
        assert entry.kin
        kin = entry.kin
        if kin.role is Role.PAGINATION and finding.worth is not Worth.OWN and self._new_items(kin, links) >= NEW_ITEMS:
            finding = Finding(Worth.OWN, "it lists pages that the earlier pages of its listing did not")
            self._learning.vouch(links)
        requests = 1 + (entry.url in outcome.answers and len(outcome.answers) == 1)
        if (
            finding.worth is not Worth.OWN
            and (kin.has_token or finding.is_version)
            and self._is_everywhere(entry, outcome)
        ):
            requests *= 2
        held = self._learning.count(entry, kin, finding, requests)
        return finding, [kin.role, *held] if held else []

    def observe_file(self, entry: Entry) -> None:
        """An answer that is no page says nothing of its families, unless it is a known page in another format."""
        if entry.kin and self._knowledge.is_on_known_subject(entry):
            self._learning.count(entry, entry.kin, Finding(Worth.REPEAT, "it is no page", is_version=True), 1)

    def _is_everywhere(self, entry: Entry, outcome: Outcome) -> bool:
        """Whether a host keeps giving this page, as it does a challenge. Each family then needs less to show it."""
        assert outcome.page and outcome.fingerprint
        mark = f"times {entry.host} {outcome.fingerprint.heading} {outcome.page.word_count.bit_length()}"
        self._marks.put(mark, times := (self._marks.get(mark) or 0) + 1)
        return times > FIRST_CHECK

    def _server(self, kin: Kin) -> Server:
        return next((Server(each.server) for each in self._learning.witnesses(kin) if each.server), Server.UNKNOWN)

    def _is_thin(self, outcome: Outcome) -> bool:
        assert outcome.fingerprint
        return self._novelty.count(outcome.fingerprint.phrases) < NEW_PHRASES

    def _may_be_noise(self, entry: Entry, outcome: Outcome, kin: Kin, witnesses: list[Family]) -> bool:
        """Whether a page of a doubted family has no more new text than its noise could account for."""
        assert outcome.page and outcome.fingerprint
        is_view = kin.role in (Role.VIEW, Role.NAMED_VIEW) or kin.has_token
        noise = max(
            (family.noise for family in witnesses if family.run and (is_view or family.server != Server.REAL)),
            default=0,
        )
        if not noise:
            return False
        new = self._novelty.count(outcome.fingerprint.phrases)
        if new >= NEW_PHRASES:
            return new <= 3 * noise + PASSAGE
        seen = Sighting(entry, kin, outcome.page, outcome.fingerprint, new, None, self._server(kin))
        return self._knowledge.has_stray_figures(seen)

    def _sibling(self, entry: Entry, kin: Kin, outcome: Outcome) -> str | None:
        """The URL to invent, if the page leaves a doubt that one could settle."""
        stable, noise = experiments.stable_phrases(outcome, outcome.answers[entry.url])
        if len(outcome.answers) > 1 or kin.role in (Role.VIEW, Role.NAMED_VIEW) or entry.marks & DOUBTED:
            return None
        if self._novelty.count(stable) >= NEW_PHRASES and not noise:
            return None
        relative = self._families[self._checking[entry.id][0]].example or entry.url
        url = experiments.sibling(entry.url, relative, kin.role is Role.CALENDAR)
        is_allowed = url and not self._policy.deny.match(split(url)) and not self._policy.by_rules(split(url))
        return url if url and is_allowed and not self._find(url) else None

    def _take_answers(self, seen: Sighting, outcome: Outcome) -> list[Family]:
        """Draw the conclusions from a page's experiments. Gives the families that they were for."""
        entry, kin = seen.entry, seen.kin
        checked = [self._families.edit(name) for name in self._checking.pop(entry.id, ())]
        again = outcome.answers.get(entry.url)
        if not again:
            return []
        for form in (forms := experiments.noisy_forms(outcome, again)):
            self._knowledge.ignore(kin.domain or entry.host, form)
            self._knowledge.ignore(entry.host, form)
        seen.is_noisy = bool(forms)
        noise, server = experiments.stable_phrases(outcome, again)[1], Server.UNKNOWN
        invented = next((answer for url, answer in outcome.answers.items() if url != entry.url), None)
        if invented and not entry.marks & DOUBTED:
            is_step = self._knowledge.is_step(replace(seen, server=Server.UNKNOWN))
            if seen.new < NEW_PHRASES or not invented.page:
                server = experiments.server_behind(outcome, again, invented, is_step)
            if server is Server.INVENTS and is_step:
                for form in experiments.derived_forms(invented):
                    for family in checked:
                        self._knowledge.ignore(family.name, form)
        for family in checked:
            family.checked, family.noise = family.pages + 1, max(family.noise, noise)
            if server and server != family.server:
                family.server = server
                self._learning.reopen(family)
        seen.server = server or self._server(kin)
        return checked

    def _new_items(self, kin: Kin, links: bytes) -> int:
        items = pages.with_new_phrases(self._store, unpack_links(links)[0], PASSAGE)
        return self._novelty.add(hashed(map(str, items)), xxh32_intdigest(kin.families[0].encode()))


def _is_due(family: Family, kin: Kin, is_thin: bool) -> bool:
    """Whether a family's next page is to be experimented on."""
    if kin.role in (Role.VIEW, Role.NAMED_VIEW):  # they close with no experiment, unless noise keeps them open
        return family.own > family.pages / 4 and family.pages + 1 >= max(FIRST_CHECK, 4 * family.checked)
    if family.disowned > family.own or (kin.has_token and family.repeats > family.own):
        return False
    is_mixed = family.name.count("/") == 1  # a site's top folder holds pages of all kinds
    if is_thin and not family.checked and family.thin >= FEW * (1 + is_mixed) and kin.role is Role.PAGE:
        return True  # before such pages have vouched for many more
    if family.run in RUN_CHECKS and family.server != Server.INVENTS and family.pages > family.checked + 4:
        return True
    growth = 1.5 if family.noise and not family.server else 4
    return family.pages + 1 >= max(FIRST_CHECK, growth * family.checked)
