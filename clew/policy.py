"""What can be decided from a URL alone: scope, the user's patterns, and the rules in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from clew.model import Verdict
from clew.rules import DEFAULT_RULES, Rule, Scope
from clew.scope import Patterns
from clew.settings import Settings
from clew.urls import Address

MAX_URL_LENGTH = 8192  # servers refuse more, so no rule or pattern can let it through

DENIED = Verdict("deny", "it matches --deny")
CUSTOM = Verdict("custom", "is_valid in crawler.py refused it", trap=True)
NOT_A_URL = Verdict("malformed", "it is not a URL")
TOO_LONG = Verdict("length", f"it is longer than {MAX_URL_LENGTH} characters", trap=True)


@dataclass(frozen=True)
class Custom:
    """What the user's crawler.py changes."""

    rules: Sequence[Rule] = DEFAULT_RULES
    is_valid: Callable[[str], bool] | None = None
    extract_next_links: Callable[[dict[str, Any]], Sequence[str]] | None = None
    changes: list[str] = field(default_factory=list)  # in words, for the report
    digest: str = ""  # of the user's own code, where there is any
    bind: Callable[["Policy"], None] | None = None  # tells the user's Crawler which crawl it serves


class Policy:
    def __init__(self, settings: Settings, scope: Sequence[str], custom: Custom) -> None:
        self.scope = Patterns(scope)
        self.deny = Patterns(settings.deny)
        self.keep = Patterns(settings.keep)
        self._is_valid = custom.is_valid
        self.is_pure = not custom.is_valid  # the user's own function may count its calls, so it gets no spare ones
        self.is_stock = self.is_pure and tuple(custom.rules) == DEFAULT_RULES
        self._rules = [rule for rule in custom.rules if settings.traps != "off" or not rule.trap]
        self._rules_inside = [rule for rule in self._rules if not isinstance(rule, Scope)]
        if custom.bind:
            custom.bind(self)

    def verdict(self, address: Address, inside: bool = False) -> Verdict | None:
        """Why this normalised URL is not to be crawled as a page, if it is not. `inside` spares testing the scope."""
        if len(address.url) > MAX_URL_LENGTH:
            return TOO_LONG
        if self.deny and self.deny.match(address):
            return DENIED
        verdict = self.by_rules(address, inside)
        if self._is_valid:
            verdict = None if self._is_valid(address.url) else verdict or CUSTOM
        if (
            verdict
            and self.keep
            and address.scheme in ("http", "https")
            and self.keep.match(address)
            and self.scope.match(address)
        ):
            return None
        return verdict

    def by_rules(self, address: Address, inside: bool = False) -> Verdict | None:
        for rule in self._rules_inside if inside or self.scope.match(address) else self._rules:
            if reason := rule.check(address):
                return _verdict(rule.name, str(reason), rule.trap, rule.clean(address))
        return None


_verdict = lru_cache(512)(Verdict)
