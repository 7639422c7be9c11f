"""The judge decides which URLs are worth a request, from what similar URLs have yielded.

Its queries (`verdict`, `credit`, `doubt`, `next_probe`, `samples`) change nothing, so they may be asked at any time.
Only `end_trial` and `learn` change its state, and all of that state is part of each checkpoint.
"""

from collections.abc import Callable
from typing import Protocol

from clew.models import (
    DOUBTED,
    FROM_GOOD_PAGE,
    FROM_INDEX,
    KIND_MASK,
    LISTED,
    Entry,
    Evidence,
    LinkKind,
    Outcome,
    Verdict,
    Worth,
)
from clew.scope import Patterns, is_numeric
from clew.settings import Settings
from clew.store import evidence, pages, urls
from clew.store.database import Store
from clew.store.tables import Family, Host, Marks, Table
from clew.traps import probes, trials, tuning
from clew.traps.duplicates import Duplicates
from clew.traps.families import domain_family, families_of
from clew.traps.fingerprint import hashes
from clew.traps.sampling import Sampler
from clew.traps.worth import Comparison, FetchedPage, History, has_text_of
from clew.urls import Address, split

RULE = "barren-family"


class UrlRules(Protocol):
    """What can be decided from a URL alone."""

    keep: Patterns

    def verdict(self, address: Address) -> Verdict | None: ...


class Judge:
    """Ask for the `verdict` before a fetch. After it, fetch each `next_probe`, and then `learn` from the outcome."""

    def __init__(
        self, store: Store, settings: Settings, rules: UrlRules, hosts: Table[Host], find: Callable[[str], int | None]
    ) -> None:
        """`find` gives the id of a URL that some page has linked to."""
        self._store = store
        self._rules = rules
        self._hosts = hosts
        self._refuses = settings.traps == "all"
        self._is_live = settings.live
        self._families = Table(store, Family)
        self._marks = Marks(store)
        self._history = History(store, self._marks, find)
        self._duplicates = Duplicates(store, self._marks)
        self._sampler = Sampler(store, self._marks)

    def verdict(self, entry: Entry) -> Verdict | None:
        """Why a URL is not to be fetched now, if one of its families has no credit."""
        for name, credit in self.credit(entry).items():
            if credit <= 0:
                return self.doubt(entry) or Verdict(RULE, "its family has no credit left", trap=True, family=name)
        return None

    def credit(self, entry: Entry) -> dict[str, float]:
        """The credit of each family that could refuse a URL. No page costs more than 1."""
        is_exempt = entry.sample or entry.parent is None or entry.marks & LISTED
        is_judged = self._is_live if entry.marks & DOUBTED else self._refuses  # a trial in a corpus costs nothing
        if is_exempt or not is_judged or (self._rules.keep and self._rules.keep.match(split(entry.url))):
            return {}
        families = self._families_of(entry)
        has_earned = families[0].credit > families[0].start_credit  # so its neighbours' waste cannot close it
        return {family.name: family.credit for family in families[: 1 if has_earned else None]}

    def doubt(self, entry: Entry) -> Verdict | None:
        """For a URL that is fetched on trial, the verdict that it gets if it turns out not to be a page."""
        return self._rules.verdict(split(entry.url)) if entry.marks & DOUBTED else None

    def next_probe(self, entry: Entry, outcome: Outcome) -> str | None:
        """A URL to fetch before `learn`. The caller puts its outcome in `outcome.answers`, and asks again."""
        if doubt := self.doubt(entry):
            is_trusted = self._families_of(entry)[0].credit >= 2 * tuning.TRIAL_CREDIT
            return None if is_trusted else trials.next_probe(entry, doubt, outcome)
        if not (self._is_live and self._refuses and outcome.fingerprint and self._due(entry, outcome)):
            return None
        if entry.url not in outcome.answers:
            return entry.url
        invented = probes.invented_url(entry.url)
        is_settled = invented in outcome.answers or not self._is_small(entry, outcome)
        return None if is_settled or self._rules.verdict(split(invented)) else invented

    def samples(self) -> list[tuple[int, bool]]:
        """The ids of the waiting URLs to queue again, each with whether it is a sample. A crawl ends with none."""
        waiting = [(self._families[name], count) for name, count in urls.awaited_families(self._store)]
        return [(id, family.credit <= 0) for family, count in waiting for id in self._sampler.choose(family, count)]

    def end_trial(self, entry: Entry, outcome: Outcome) -> Verdict | None:
        """The rule's verdict on a URL that was fetched on trial and has failed. None for any other URL."""
        doubt = self.doubt(entry)
        if not doubt or trials.passes(entry, doubt, outcome, self._history):
            return None
        self._charge(self._families_of(entry), 1)
        return doubt

    def learn(self, entry: Entry, outcome: Outcome) -> Evidence:
        """Reward or charge a URL's families for its outcome."""
        if not outcome.fingerprint:
            if entry.sample:  # any other error is free, or dead links would go unreported
                self._charge(self._families_of(entry), 1)
            return Evidence()
        fetched, fingerprint = self._fetched(entry, outcome), outcome.fingerprint
        found = self._history.compare(fetched)
        worth, families, new = self._history.worth(fetched, found), fetched.families, found.new_phrases
        self._keep_probes(fetched, outcome)
        self._history.remember(fetched, found)
        for family in families:
            family.small += new < tuning.FEW_PHRASES
        if worth is Worth.NEW:
            self._reward(fetched, found)
        if worth is Worth.EMPTY:  # cap the credit, so that real pages do not pay for many empty ones
            for family in families[:2]:
                family.credit = min(family.credit, family.start_credit)
        if cost := _cost(entry, worth, self._is_new_host(entry)):
            self._sampler.note_waste(entry.url)
        self._charge(families, cost)
        return Evidence(
            worth,
            [family.name for family in families],
            new,
            found.own_phrases,
            found.unseen[: min(new, tuning.SIGNATURE_PHRASES)].tobytes(),
            found.is_noindex,
            has_form=fingerprint.has_password_field or fingerprint.has_text_area,
            is_stub=self._only_adds_a_form(fetched, found) or _only_redirects(outcome, found),
            original=self._duplicates.original(entry.id, outcome, found),
        )

    def save(self, resting: bool) -> None:
        """Add the state to a checkpoint. `resting` is true for the run's last checkpoint."""
        self._marks.save(resting)
        self._history.phrases.save()
        self._families.flush()
        if resting and self._refuses:
            evidence.mark_trapped_pages(self._store)

    def _families_of(self, entry: Entry) -> list[Family]:
        doubt = self.doubt(entry)
        label = f" <{doubt.rule} {doubt.doubt}>" if doubt else " <again>" * self._history.differs_in_token(entry.url)
        names = families_of(entry.url, label)
        starts = dict(zip(names, tuning.START_CREDITS, strict=True))
        if doubt:
            starts[names[0]] = tuning.TRIAL_CREDIT
        elif self._is_new_host(entry):
            starts[domain_family(entry.host)] = tuning.START_CREDITS[0]
        saved = map(self._families.__getitem__, starts)
        return [each if each.pages else Family(each.name, starts[each.name], starts[each.name]) for each in saved]

    def _is_new_host(self, entry: Entry) -> bool:
        """A domain may have endless hosts, so their first pages are a family too."""
        return not (self._hosts[entry.host].pages or is_numeric(entry.host))

    def _fetched(self, entry: Entry, outcome: Outcome) -> FetchedPage:
        """The page with the results of its own probes, or else with those of its narrowest probed family."""
        assert outcome.page and outcome.fingerprint
        families = self._families_of(entry)
        noise = probes.noise_in(outcome, entry.url)
        if noise is None:
            noise = next((each.noisy_lines for each in families if each.noise is not None), [])
        is_made_up = next((bool(each.invents) for each in families if each.invents is not None), None)
        fetched = FetchedPage(entry, outcome.page, probes.without_noise(outcome.fingerprint, noise), families)
        if outcome.answers and (sibling := outcome.answers.get(probes.invented_url(entry.url))):
            is_made_up = probes.is_made_up(fetched, sibling.fingerprint, noise, self._history)
        return fetched._replace(is_made_up=is_made_up)

    def _due(self, entry: Entry, outcome: Outcome) -> list[Family]:
        """The families that this page is to be probed for."""
        return [
            each
            for each in self._families_of(entry)
            if each.pages + 1 in tuning.PROBE_AT
            or (each.small + 1 in tuning.PROBE_AT and self._is_small(entry, outcome))
        ]

    def _is_small(self, entry: Entry, outcome: Outcome) -> bool:
        phrases = hashes(self._fetched(entry, outcome).fingerprint.phrases)
        return self._history.phrases.count_unseen(phrases) < tuning.FEW_PHRASES

    def _keep_probes(self, fetched: FetchedPage, outcome: Outcome) -> None:
        if (noise := probes.noise_in(outcome, fetched.entry.url)) is not None:
            for family in self._due(fetched.entry, outcome):
                family.noisy_lines = noise
                if len(outcome.answers) > 1:
                    family.invents = bool(fetched.is_made_up)

    def _reward(self, fetched: FetchedPage, found: Comparison) -> None:
        for family in fetched.families:
            family.good += 1
            family.credit = max(family.credit, 0) + 1
        # A page with nothing new, such as a month of a calendar, may have been the only way to this one.
        if not found.base and (parent := self._poor_parent(fetched.entry)):
            for family in map(self._families.edit, parent.family_names):
                family.credit = max(family.credit, tuning.START_CREDITS[0])

    def _charge(self, families: list[Family], cost: float) -> None:
        for family in families:
            family.pages += 1
            family.credit -= cost
            self._families.put(family)

    def _poor_parent(self, entry: Entry) -> pages.SavedPage | None:
        return None if entry.marks & FROM_GOOD_PAGE else pages.referrer(self._store, entry)

    def _only_adds_a_form(self, fetched: FetchedPage, found: Comparison) -> bool:
        """Whether a page is only a sign-in form, or a known page plus a text area, and its referrer has no form."""
        fingerprint = fetched.fingerprint
        signs_in = fingerprint.has_password_field and found.own_phrases < tuning.FORM_PHRASES
        base = found.base if fingerprint.has_text_area and found.is_version else None
        repeats = base and found.new_phrases < base.own_phrases and has_text_of(fingerprint, base)
        parent = (signs_in or repeats) and pages.referrer(self._store, fetched.entry)
        return bool(parent and not parent.has_form)


def marks_for_links(entry: Entry, worth: Worth | None) -> int:
    """The marks for the URLs first found on a page. A thin page that a good one links to counts as an index."""
    if worth is Worth.NEW:
        return FROM_GOOD_PAGE
    return FROM_INDEX if worth is Worth.INDEX or (worth is Worth.THIN and entry.marks & FROM_GOOD_PAGE) else 0


def _only_redirects(outcome: Outcome, found: Comparison) -> bool:
    if found.own_phrases >= tuning.FEW_PHRASES or outcome.response.rendered or not outcome.page:
        return False
    return any(code & KIND_MASK == LinkKind.REFRESH for _, code, _ in outcome.page.links)


def _cost(entry: Entry, worth: Worth, is_new_host: bool) -> float:
    """The credit that a page costs. It costs less if a good page or an index links to it, as such links are finite."""
    is_listed = entry.marks & (FROM_GOOD_PAGE | FROM_INDEX)
    if worth in (Worth.NEW, Worth.CONTINUATION):
        return 0
    if worth is Worth.REPEAT or is_new_host:
        return 1
    if worth is not Worth.EMPTY:
        return tuning.EMPTY_COST if entry.sample else 0 if is_listed else tuning.THIN_COST
    # Real pages may lie beyond a run of empty dates or page numbers.
    may_lead_on = is_listed or probes.NUMBER.search(split(entry.url).target)
    return tuning.EMPTY_COST if may_lead_on and not entry.sample else 1
