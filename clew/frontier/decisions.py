"""What would become of a URL if it were new: its key, its purpose, its fate. Nothing here reads or writes the state."""

from typing import Protocol

from clew.frontier.policy import DECODED, DENIED, MAX_URL_LENGTH, NOT_A_URL, SIGNS_OUT, TOO_LONG, Policy
from clew.models import Fate, LinkDecision, Purpose, Verdict
from clew.rules import NOT_WEB, OUTSIDE, Length, ParameterCount, QueryLength, RepeatedParameters, Scheme, Scope
from clew.settings import Settings
from clew.urls import WEB_PREFIXES, Address, normalise, split

MAX_STORED_LENGTH = 2 * MAX_URL_LENGTH  # characters of a URL that is too long to fetch

NOT_IN_CORPUS = Verdict("not-in-corpus", "it is not in the corpus")
EMBEDDED = Verdict("asset", "pages only embed it or name it in their heads")
_LONG = frozenset(rule.name for rule in (Length, QueryLength, ParameterCount, RepeatedParameters))
_UNFETCHED = {1: EMBEDDED, 0: Verdict(Scope.name, OUTSIDE), -1: Verdict(Scheme.name, NOT_WEB)}

# Plain numbers and strings, which SQLite takes several times as quickly as members of an enum.
_NONE, _CHECK, _ASSET, _PAGE = map(int, (Purpose.NONE, Purpose.CHECK, Purpose.ASSET, Purpose.PAGE))
_QUEUED, _SKIPPED, _MISSING = map(str, (Fate.QUEUED, Fate.SKIPPED, Fate.MISSING))


class Index(Protocol):
    """What the frontier needs of an archive."""

    @staticmethod
    def identity(url: str) -> str:
        """The key that a normalised http(s) URL would have there."""

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        """The key of a URL's record, or None if there is none."""


class LinkDecider:
    """Decides a link's purpose and fate, from the policy and the settings."""

    def __init__(self, policy: Policy, settings: Settings, archive: Index | None) -> None:
        self.skips_embeds = not (settings.assets or settings.checks)  # nothing that is embedded is fetched
        self._policy = policy
        self._settings = settings
        self._archive = archive

    def link(self, url: str, wanted: int = _PAGE, why_not: Verdict | None = None, force: bool = False) -> LinkDecision:
        """`why_not` is the reason, if any, that the link itself is not followed. `force` overrules the rules.

        The result is still to be given to `locate`.
        """
        address = split("" if why_not is NOT_A_URL else url)
        internal = self.internal(address)
        verdict = NOT_A_URL if why_not is NOT_A_URL else self._policy.verdict(address, internal > 0)
        valid = verdict is None
        if verdict and verdict.doubt and wanted == _PAGE and not force:
            key = self.key(url)
            if not (self._archive and verdict.instead and self.key(verdict.instead) == key):
                return LinkDecision(key, url, address.host, internal, _PAGE, _QUEUED, None, doubt=verdict)
        purpose, verdict = self.grant(address, wanted, None if force else verdict, why_not)
        fate = _QUEUED if purpose else _SKIPPED

        kept = url[:MAX_STORED_LENGTH]
        clean = normalise(verdict.instead, route=True) if verdict and verdict.instead else None
        key = kept if internal < 0 or clean else self.key(kept)  # a corpus could give a URL and its clean form one key
        return LinkDecision(key, kept, address.host, internal, purpose, fate, verdict, valid, clean)

    def embed(self, url: str) -> LinkDecision:
        """Skip an embedded URL without running the rules, when none is fetched. A third of all URLs are embedded."""
        address = split(url)
        internal, kept = self.internal(address), url[:MAX_STORED_LENGTH]
        key = self.key(kept) if internal >= 0 else kept
        return LinkDecision(key, kept, address.host, internal, _NONE, _SKIPPED, _UNFETCHED[internal])

    def grant(
        self, address: Address, wanted: int, verdict: Verdict | None, why_not: Verdict | None
    ) -> tuple[int, Verdict | None]:
        """What a URL will be fetched for, or else why it will not be."""
        if wanted == _PAGE and verdict is None:
            return _PAGE, None
        if address.url.startswith(WEB_PREFIXES) and verdict not in (DECODED, DENIED, TOO_LONG, SIGNS_OUT):
            if wanted == _ASSET and self._settings.assets:
                return _ASSET, None
            # Asking a trap for its status could log someone out, and would cost what skipping it saved.
            # An embedded URL that is only long, or carries tracking, is safe, since every browser asks for it.
            risky = verdict and verdict.trap and not (wanted == _ASSET and (verdict.instead or verdict.rule in _LONG))
            if self._is_checked(address) and not why_not and not risky:
                return _CHECK, None
        if verdict and verdict.trap and wanted != _PAGE:
            verdict = None  # nothing was going to follow it, so no trap was avoided
        return _NONE, verdict or why_not or EMBEDDED

    def _is_checked(self, address: Address) -> bool:
        settings, scope = self._settings, self._policy.scope
        is_own = scope.match if settings.base_url else scope.match_site  # a folder has nothing above its address
        return settings.check_links or (settings.check_site and is_own(address))

    def internal(self, address: Address) -> int:
        return int(self._policy.scope.match(address)) if address.url.startswith(WEB_PREFIXES) else -1

    def key(self, url: str) -> str:
        """A web URL's identity in the source."""
        return self._archive.identity(url) if self._archive else url

    def locate(self, new: LinkDecision, spelling: str | None) -> LinkDecision:
        """Give a URL that is to be read from an archive the key of its record, or else mark it missing."""
        if self._archive and new.purpose and new.internal >= 0 and not new.clean:
            if record := self._archive.locate(new.url, spelling):
                new.key = record
            elif doubt := new.doubt:  # there is nothing to try
                new.purpose, new.fate, new.verdict, new.doubt = _NONE, _SKIPPED, doubt, None
                new.clean = normalise(doubt.instead, route=True) if doubt.instead else None
            else:
                new.fate, new.verdict = _MISSING, NOT_IN_CORPUS
        return new
