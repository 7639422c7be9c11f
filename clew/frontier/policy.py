"""What can be decided from a URL alone: scope, the user's patterns, and the rules in order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from clew.models import Verdict
from clew.rules import DEFAULT_RULES, Action, Rule, Scope
from clew.scope import Patterns
from clew.settings import Settings
from clew.signing import signs_in, signs_out
from clew.store.database import Store
from clew.store.progress import State
from clew.urls import Address

MAX_URL_LENGTH = 8192  # servers refuse more, so no rule or pattern can let it through
MAX_SIGN_OUTS = 10_000  # remembered, as each page may have its own

DENIED = Verdict("deny", "it matches --deny")
CUSTOM = Verdict("custom", "is_valid in crawler.py refused it", trap=True)
NOT_A_URL = Verdict("malformed", "it is not a URL")
DECODED = Verdict("script", "a script turns it into an email address")
SIGNS_OUT = Verdict(Action.name, "it could sign the crawl out", trap=True)
TOO_LONG = Verdict("length", f"it is longer than {MAX_URL_LENGTH} characters", trap=True)

_HARMLESS = frozenset({"accept", "accept-language", "from", "referer", "user-agent"})  # headers without credentials


@dataclass(frozen=True)
class Hooks:
    """What the user's crawler.py and analytics.py change."""

    rules: Sequence[Rule] = DEFAULT_RULES
    is_valid: Callable[[str], bool] | None = None
    extract_next_links: Callable[[dict[str, Any]], Sequence[str]] | None = None
    changes: list[str] = field(default_factory=list)  # in words, for the report
    digest: str = ""  # of the user's own code, where there is any
    bind: Callable[["Policy"], None] | None = None  # tells the user's Crawler which crawl it serves
    has_trials: bool = True  # a URL that a rule doubts is fetched on trial
    may_change: Callable[[str], bool] = lambda change: False  # whether one of the `changes` may come or go in mid-crawl
    attach: Callable[[Store], None] = lambda store: None  # called before the crawl asks the user's code anything
    finish: Callable[[Store], None] = lambda store: None  # adds the user's own counts, once the crawl has stopped
    loop: Callable[..., State] | None = None  # runs in place of a driver, from the seeds: (pipeline, tick)


class Policy:
    """Gives the verdict on a URL before anything is fetched."""

    def __init__(self, settings: Settings, scope: Sequence[str], hooks: Hooks) -> None:
        self.scope = Patterns(scope)
        self.deny = Patterns(settings.deny)
        self.keep = Patterns(settings.keep)
        self._is_valid = hooks.is_valid
        self.has_user_code = bool(hooks.is_valid) or any(rule not in DEFAULT_RULES for rule in hooks.rules)
        self.is_signed_in = settings.live and any(name.lower() not in _HARMLESS for name, _ in settings.headers)
        # There are no trials if the user wrote is_valid, whose answer is final, or if the source is a built site.
        self._has_trials = hooks.has_trials and not hooks.is_valid and not settings.base_url
        self._sign_outs: set[str] = set()
        self._rules = [rule for rule in hooks.rules if settings.traps != "off" or not rule.trap]
        self._rules_inside = [rule for rule in self._rules if not isinstance(rule, Scope)]
        if hooks.bind:
            hooks.bind(self)

    def verdict(self, address: Address, inside: bool = False) -> Verdict | None:
        """Why this normalised URL is not to be crawled as a page, if it is not. `inside` skips the scope test."""
        if len(address.url) > MAX_URL_LENGTH:
            return TOO_LONG
        if self.deny and self.deny.match(address):
            return DENIED
        if address.path == "/cdn-cgi/l/email-protection":  # as Cloudflare hides every address on a page
            return DECODED
        if self.is_signed_in and self.scope.match(address) and (address.url in self._sign_outs or signs_out(address)):
            return SIGNS_OUT
        verdict = self.by_rules(address, inside)
        if self._is_valid:
            verdict = None if self._is_valid(address.url) else verdict or CUSTOM
        return None if verdict and self.keep and self._is_kept(address) else verdict

    def _is_kept(self, address: Address) -> bool:
        return address.scheme in ("http", "https") and self.keep.match(address) and self.scope.match(address)

    def by_rules(self, address: Address, inside: bool = False) -> Verdict | None:
        """The verdict of the first rule that is sure, or else of the first that refuses."""
        doubted = None
        for rule in self._rules_inside if inside or self.scope.match(address) else self._rules:
            if reason := rule.check(address):
                doubt = rule.doubt(address) if self._has_trials else None
                verdict = Verdict(rule.name, str(reason), rule.trap, rule.clean(address), None, doubt)
                if not doubt:
                    return verdict
                doubted = doubted or verdict
        return doubted

    def may_pass_through(self, address: Address) -> bool:
        """Whether a redirect to this URL is followed on trial, although it is an action."""
        return self._has_trials and signs_in(address) and not signs_out(address)

    def note_sign_outs(self, urls: Iterable[str]) -> None:
        """Remember links whose text says that they sign the user out, whatever their URLs say."""
        if len(self._sign_outs) > MAX_SIGN_OUTS:
            self._sign_outs.clear()
        self._sign_outs.update(urls)
