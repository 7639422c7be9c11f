"""What link checks need on a live site besides a status: some bodies, and at the end, the search for soft 404s."""

from functools import cached_property

from clew.engine.pipeline import Pipeline
from clew.engine.soft404 import Probe, Soft404s
from clew.models import Entry, Fate
from clew.store import anchors
from clew.urls import Address


class LinkChecks:
    """Serves the live driver."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.soft_404s = Soft404s(pipeline.store, pipeline.policy)
        self._pipeline = pipeline

    def body_for(self, entry: Entry, address: Address) -> str:
        """Which body to download, as Request.body has it. Another site's is wanted only to find an anchor."""
        if self._pipeline.policy.scope.match_site(address) or address.path.endswith((".js", ".mjs")):
            return "checked"
        if entry.hops and entry.parent in self._with_fragments:
            self._with_fragments.add(entry.id)
        return "html" if entry.id in self._with_fragments else "none"

    def first_probes(self) -> list[Probe]:
        """For when there is nothing else to fetch."""
        settings, frontier = self._pipeline.settings, self._pipeline.frontier
        if not (settings.live and settings.checks):
            return []
        return self.soft_404s.begin([frontier.counts[fate] for fate in Fate])

    @cached_property
    def _with_fragments(self) -> set[int]:
        """The targets of links that have fragments. Checks come after the pages, so by now all are known."""
        return {target for _, _, links in anchors.fragments(self._pipeline.store) for target, _ in links}
