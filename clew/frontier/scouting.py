"""Deciding on a page's links ahead of the loop, in the worker that parsed it. This only ever spares the loop work.

Without it the loop takes 4% to 11% longer, and all processes together no longer. So it can pay only where the
loop is the limit, as on more than two cores.
"""

import pickle
import uuid
from collections.abc import Iterable, Iterator
from functools import lru_cache

from clew.frontier.decisions import Identity, LinkDecider
from clew.frontier.policy import Hooks, Policy
from clew.models import FOLLOWED, KIND_MASK, MALFORMED, Outcome, Page, Scouted
from clew.settings import Settings

MAX_AT_ONCE = 20_000  # links. The loop decides on any more as it meets them
MAX_LINKS_A_PAGE = 2_000
MAX_TOLD = 50_000  # links that a scout remembers
MAX_BRIEF_BYTES = 32_000  # as it travels with every batch; thousands of seeds make a longer one


class Scout:
    """Tells of each link once, while it remembers. By the second time the loop is likely to know the link."""

    def __init__(self, decider: LinkDecider) -> None:
        self._decider = decider
        self._told: set[int] = set()

    def look_at(self, pages: Iterable[Page]) -> Iterator[Scouted]:
        """For each page in turn, until MAX_AT_ONCE links are decided."""
        decider, told, count = self._decider, self._told, 0
        for page in pages:
            if len(told) > MAX_TOLD:
                told.clear()
            new, spellings = Scouted({}, {}), page.spellings
            for url, code, _ in page.links:
                if code & MALFORMED:
                    continue
                if code & KIND_MASK in FOLLOWED:
                    name = spellings.get(url, url)
                    if hash(name) not in told and decider.is_pure:
                        told.add(hash(name))
                        new.links[name] = decider.link(url)
                elif ~hash(url) not in told and decider.skips_embeds:
                    told.add(~hash(url))
                    new.embeds[url] = decider.embed(url)
            yield new
            count += len(new.links) + len(new.embeds)
            if count > MAX_AT_ONCE:
                return


def brief(policy: Policy, settings: Settings) -> bytes | None:
    """What a worker needs to decide as this policy does. None if that takes the user's code, which stays here."""
    needed = {
        name: getattr(settings, name)
        for name in ("deny", "keep", "traps", "assets", "base_url", "check_site", "check_links")
    }
    # The random part keeps a cluster's worker from taking a new run for one that it has told already.
    packed = pickle.dumps((needed, policy.scope.patterns, uuid.uuid4().bytes))
    return packed if policy.is_stock and len(packed) <= MAX_BRIEF_BYTES else None


def scout(outcomes: Iterable[Outcome], brief: bytes, identity: Identity | None) -> None:
    """Runs in a worker. Pages with very many links are left to the loop, as they would swell its read-ahead."""
    pages = [(each, each.page) for each in outcomes if each.page and len(each.page.links) <= MAX_LINKS_A_PAGE]
    found = _briefed(brief, identity).look_at(page for _, page in pages)
    for (outcome, _), scouted in zip(pages, found, strict=False):
        outcome.scouted = scouted


@lru_cache(2)  # so that it remembers what it has told
def _briefed(brief: bytes, identity: Identity | None) -> Scout:
    """This process's scout for a run."""
    needed, scope, _ = pickle.loads(brief)
    settings = Settings(**needed)
    return Scout(LinkDecider(Policy(settings, scope, Hooks()), settings, identity))
