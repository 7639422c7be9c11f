"""Letting the server settle what a URL rule can only guess.

/wiki/Node.js is named like a script, and ?sid=3f9a like a session. Such a URL is fetched on trial, and its answer says
whether it is a page. A few failed trials settle all the URLs like it. A URL that fails gets the rule's own verdict.
"""

from clew.models import Entry, Outcome, Verdict
from clew.rules import Action, Asset, CmsApi, SessionId
from clew.store import pages, urls
from clew.store.database import Store
from clew.store.tables import Family, Marks, Table, Trials
from clew.traps import experiments, families, shapes
from clew.traps.knowledge import NEW_PHRASES
from clew.traps.novelty import Novelty
from clew.traps.protocols import UrlRules
from clew.urls import normalise, split

IN_A_FOLDER = 2  # failed trials in a row that settle the like URLs of one folder
ON_A_SITE = 6  # and of a whole site, but for the folders that are known to hold pages
ARTICLE = 60  # new phrases, which are more than a form or a clock has
EARNED = 20  # further trials, for each that has found a page


class Guesses:
    """The trials of the URLs that a rule doubts."""

    def __init__(
        self, store: Store, policy: UrlRules, novelty: Novelty, marks: Marks, table: Table[Family], live: bool
    ) -> None:
        self.trials = Table(store, Trials)
        self._store = store
        self._policy = policy
        self._novelty = novelty
        self._marks = marks
        self._families = table
        self._live = live

    def room(self, entry: Entry, doubt: Verdict) -> list[tuple[str, int]]:
        """For each group of URLs like this one, how many more failed trials would settle it."""
        if not self._live:  # reading a record costs nobody anything
            return []
        groups = self._groups(entry, doubt)
        if self._families[families.by_path(split(entry.url))[0]].own > 1:
            groups = groups[:1]
        return [
            (name, patience + EARNED * self.trials[name].passed - self.trials[name].run)
            for name, patience in zip(groups, (IN_A_FOLDER, ON_A_SITE), strict=False)
        ]

    def question(self, entry: Entry, doubt: Verdict, outcome: Outcome) -> str | None:
        """The next URL to ask for, if any. Whether a parameter matters shows only beside the page without it."""
        clean = self._clean(entry, doubt)
        if not (clean and outcome.fingerprint):
            return None
        if clean not in outcome.answers:
            return clean
        may_be_noise = self._live and outcome.answers[clean].page and entry.url not in outcome.answers
        return entry.url if may_be_noise and not self._is_same(entry, outcome, clean) else None

    def passes(self, entry: Entry, doubt: Verdict, outcome: Outcome) -> bool:
        """Whether a URL's answer shows it to be a page after all."""
        response = outcome.response
        if location := response.location or response.final_url:
            if self._may_follow(entry, doubt, location):
                return True
            passed = False
        elif not response.status or response.status >= 500 or response.status == 429:
            return False  # which says nothing of the others
        else:
            passed = self._is_page(entry, doubt, outcome)
        for name in self._groups(entry, doubt):
            trials = self.trials.edit(name)
            trials.passed, trials.run = trials.passed + passed, 0 if passed else trials.run + 1
        return passed

    def _may_follow(self, entry: Entry, doubt: Verdict, location: str) -> bool:
        """An action's redirect is its result, unless it only tidies the address, or hands out a cookie on the way."""
        if doubt.rule == Asset.name:
            return split(location).host == entry.host and self._policy.by_rules(split(location)) in (None, doubt)
        is_tidied = [*map(str.lower, split(location).segments[-1:])] == [
            *map(str.lower, split(entry.url).segments[-1:])
        ]
        is_action = doubt.rule in (Action.name, CmsApi.name)
        return not is_action or entry.hops > 0 or (is_tidied and "?" not in entry.url)

    def _is_page(self, entry: Entry, doubt: Verdict, outcome: Outcome) -> bool:
        page, fingerprint = outcome.page, outcome.fingerprint
        if doubt.rule == SessionId.name:
            clean = self._clean(entry, doubt)
            return bool(page) and not (clean and self._is_same(entry, outcome, clean))
        if not (page and fingerprint) or fingerprint.apology or self._marks.get(fingerprint.digest):
            return False
        if doubt.rule == Asset.name:
            return page.is_html and outcome.response.media_type in ("text/html", "application/xhtml+xml", "")
        new = self._novelty.count(fingerprint.phrases)
        if doubt.rule in (Action.name, CmsApi.name):
            # An article may have a box to sign in beside it.
            return new >= (ARTICLE if fingerprint.asks_for_password else NEW_PHRASES) or (
                not fingerprint.asks_for_password and page.title not in self._titles_above(entry)
            )
        return new >= ARTICLE or page.title not in self._titles_above(entry)

    def _titles_above(self, entry: Entry) -> set[str]:
        """The titles of the last few pages on the way to an entry."""
        titles, id = set(), entry.parent
        for _ in range(8):
            if id and (page := pages.get(self._store, id)):
                titles.add(page.title)
                id = urls.get(self._store, id).parent
        return titles

    def _clean(self, entry: Entry, doubt: Verdict) -> str | None:
        """The URL without what may be a session ID, unless that has proved to name pages."""
        trials = self.trials[self._groups(entry, doubt)[0]]
        is_settled = self._live and trials.passed >= IN_A_FOLDER and not trials.run
        return normalise(doubt.instead, route=True) if doubt.instead and not is_settled else None

    def _is_same(self, entry: Entry, outcome: Outcome, clean: str) -> bool:
        other = outcome.answers[clean]
        if location := other.response.location:  # a site may insist on a session, and start one
            verdict = self._policy.by_rules(split(location))
            return bool(verdict and verdict.instead == clean)
        values = [value for _, value in {*split(entry.url).parameters} - {*split(clean).parameters}]
        return experiments.is_same_page(outcome, outcome.answers.get(entry.url, outcome), other, values)

    def _groups(self, entry: Entry, doubt: Verdict) -> list[str]:
        """The URLs like this one in its folder, and on its site. A session goes with a visitor to every folder."""
        address = split(entry.url)
        on_site = f"{doubt.rule} {doubt.doubt} {families.site_of(address)}"
        if doubt.rule == SessionId.name:
            return [on_site]
        return ["/".join([on_site, *map(shapes.mask, address.segments[:-1]), ""]), on_site]
