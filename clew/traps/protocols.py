"""What the judge needs of the rest of the crawl. The engine hands these in."""

from collections.abc import Iterable
from typing import Protocol

from clew.models import Verdict
from clew.scope import Patterns
from clew.urls import Address


class Queue(Protocol):
    """Takes back the URLs that the judge has changed its mind on."""

    def requeue(self, ids: Iterable[int], probe: bool = False) -> None:
        """Queue URLs again. A probe is let through to test its closed family."""

    def vouch(self, id: int) -> None:
        """A good page links to this URL, so any family that holds it back must judge it again."""


class UrlRules(Protocol):
    """What can be decided from a URL alone."""

    keep: Patterns
    deny: Patterns

    def verdict(self, address: Address) -> Verdict | None:
        """Why a URL is not to be crawled, by the rules, the user's patterns or the user's code."""

    def by_rules(self, address: Address) -> Verdict | None:
        """The same, by the rules alone."""
