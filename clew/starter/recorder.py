"""Recording the calls to a student's rules, `is_valid` and `extract_next_links`.

Invariant: the student's code is called once for each URL, in crawl order, and each answer commits with the checkpoint.
A later run first replays those calls. That rebuilds the code's own state, and shows whether an edit changed an answer.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from typing import Any

from clew.errors import ClewError
from clew.rules import DEFAULT_RULES, Address, Rule
from clew.starter.blame import blaming, checked
from clew.starter.edits import is_own
from clew.store import asked
from clew.store.database import Store
from clew.urls import split

log = logging.getLogger("clew")

EXTRACT = "extract_next_links"


class Recorder:
    """Calls the student's code for the pipeline. Without a store, as for `why`, nothing is recorded."""

    def __init__(self) -> None:
        self._store: Store | None = None
        self._code: dict[str, tuple[str, Callable[[Any], Any]]] = {}  # by its name in the record: a title, a function

    def attach(self, store: Store) -> None:
        self._store = store

    def once(self, code: str, url: str, ask: Callable[[], Any] | None) -> Any:
        """The recorded answer of `code` for a URL. If there is none, call `ask` and record that, or return None."""
        if self._store and (answer := asked.answer(self._store, code, url)) is not asked.NEVER:
            return answer
        answer = ask() if ask else None
        if self._store and ask:
            asked.keep(self._store, code, url, answer)
        return answer

    def _call(self, code: str, given: Any) -> Any:
        title, function = self._code[code]
        with blaming(title, lambda: _url(given)):
            return function(given)

    def is_valid(self, method: Callable[[str], Any]) -> Callable[[str], bool]:
        method = checked(method, "is_valid")
        self._code["is_valid"] = "is_valid", lambda url: bool(method(url))
        return lambda url: bool(self.once("is_valid", url, lambda: self._call("is_valid", url)))

    def extract_next_links(self, method: Callable[[Any], Any]) -> Callable[[dict[str, Any]], list[str]]:
        method = checked(method, EXTRACT)
        self._code[EXTRACT] = EXTRACT, lambda url_data: [str(url) for url in method(dict(url_data)) or ()]

        def extract(url_data: dict[str, Any]) -> list[str]:
            links: list[str] = self._call(EXTRACT, url_data)
            if self._store:
                asked.keep_page(self._store, EXTRACT, url_data, _digest(links))
            return links

        return extract

    def rules(self, rules: Sequence[Rule], asking: bool = True) -> list[Rule]:
        """Wrap the custom rules so that their calls are recorded.

        If not `asking`, they only return recorded answers.
        """
        return [rule if rule in DEFAULT_RULES else self._stand_in(rule, at, asking) for at, rule in enumerate(rules)]

    def _stand_in(self, rule: Rule, place: int, asking: bool) -> Rule:
        """A wrapper for a custom rule. It has no `doubt`, so the student's refusals are final."""

        def recorded(method: str) -> Callable[[Address], str | None]:
            code, function = f"{place} {method}", getattr(rule, method)
            self._code[code] = type(rule).__name__, lambda url: str(function(split(url)) or "") or None
            if not is_own(rule):
                return lambda url: self._call(code, url.url)
            return lambda url: self.once(code, url.url, (lambda: self._call(code, url.url)) if asking else None)

        stand_in = Rule()
        vars(stand_in).update(name=rule.name, trap=rule.trap, check=recorded("check"), clean=recorded("clean"))
        return stand_in

    def replay(self, store: Store, should_stop: Callable[[], bool], is_strict: bool) -> None:
        """Repeat the recorded calls. If `is_strict`, a changed answer is an error."""
        self._store, unsure = store, 0
        for call in asked.calls(store):
            if should_stop():
                raise KeyboardInterrupt
            if call.given is None or call.code not in self._code:
                unsure += 1
            elif not _agrees(call, self._call(call.code, call.given)):
                unsure += 1
                if is_strict and call.is_in_order:
                    raise ClewError(
                        f"{self._code[call.code][0]} now gives another answer for {_url(call.given)}, so the crawl "
                        "cannot go on. Undo the edit, or add --restart. It must not depend on chance or the time."
                    )
        if unsure:
            log.warning(
                "%d of the crawl's calls to crawler.py could not be repeated, or gave another answer. If you have "
                "edited it, or it counts or remembers anything, crawl again with --restart.",
                unsure,
            )


def _url(given: Any) -> str:
    return str(given["url"] if isinstance(given, dict) else given)


def _agrees(call: asked.Call, answer: Any) -> bool:
    """Whether an answer matches the recorded one, ignoring the order of links and the wording of a reason."""
    if call.code.endswith("check"):
        return bool(answer) == bool(call.answer)
    return bool(call.answer == (_digest(answer) if call.code == EXTRACT else answer))


def _digest(links: list[str]) -> str:
    return hashlib.sha256(ascii(sorted(set(links))).encode()).hexdigest()[:16]
