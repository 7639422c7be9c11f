"""A student's objects during a crawl.

Invariant: their code is called once for each URL or page, in crawl order. Its answers and its data commit with the
checkpoint, so code that counts or remembers gives one result for any pauses and kills.
"""

import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clew.errors import ClewError
from clew.models import Kind, Page
from clew.rules import DEFAULT_RULES, Address, Rule
from clew.starter.counting import CountedPage, OwnCounts, edited_hooks, on_analytics
from clew.starter.edits import is_own
from clew.starter.memory import Memory
from clew.store import asked, texts
from clew.store.codec import without_marks
from clew.store.database import Store
from clew.store.pages import Download
from clew.system.terminal import printable


@contextmanager
def blaming(name: str, file: str, url: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """An exception in the user's code stops the crawl, and says where: to go on would hide a wrong report."""
    try:
        yield
    except ClewError:
        raise
    except Exception as error:
        lines = [each.lineno for each in traceback.extract_tb(error.__traceback__) if Path(each.filename).name == file]
        where = (f" at line {lines[-1]}" if lines else "") + (f" for {url()}" if url() else "")
        raise ClewError(f"{name} in {file} raised {error!r}{where}: mend it, and run again with --restart.") from error


class Student:
    """Calls their code for the pipeline. Without a store, as for `why`, nothing is remembered."""

    def __init__(self) -> None:
        self.analytics: OwnCounts | None = None
        self._edited: list[str] = []  # methods of the Analytics
        self._tokens: list[str] = []  # of the last page that their tokenizer split
        self._store: Store | None = None
        self.memory = Memory({})

    def attach(self, store: Store, ignored: Sequence[object] = ()) -> None:
        self._store, self.memory = store, Memory(store.meta.memory, ignored)

    def adopt(self, analytics: OwnCounts) -> None:
        """The first one serves the whole crawl."""
        if not self.analytics:
            self.analytics, self._edited = analytics, edited_hooks(type(analytics))

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """An Analytics that is made meanwhile serves this crawl."""
        token = on_analytics.set(self.adopt)
        try:
            yield
        finally:
            on_analytics.reset(token)

    def watch(self, crawler: Any) -> None:
        """Give their objects back their saved data, and save it from now on."""
        if self.analytics:
            self.memory.watch("the Analytics", self.analytics)
        self.memory.watch("the Crawler", crawler)
        for at, rule in enumerate(getattr(crawler, "RULES", ()), 1):
            if isinstance(rule, Rule) and is_own(rule):
                self.memory.watch(f"rule {at}", rule)

    def once(self, code: str, url: str, ask: Callable[[], Any] | None) -> Any:
        """What this code said of a URL the first time. Without `ask`, that is None if it has said nothing."""
        if self._store and (answer := asked.answer(self._store, code, url)) is not asked.NEVER:
            return answer
        if not ask:
            return None
        with blaming(code.partition(" ")[0], "crawler.py", lambda: url):
            answer = ask()
        if self._store:
            asked.keep(self._store, code, url, answer)
        return answer

    def rules(self, rules: Sequence[Rule], asking: bool = True) -> list[Rule]:
        """Stand-ins for those that are not stock. Unless `asking`, theirs only repeat what they have said before."""
        return [rule if rule in DEFAULT_RULES else _StandIn(self, rule, at, asking) for at, rule in enumerate(rules)]

    def split_words(self, url: str, page: Page) -> None:
        if self.analytics and "tokenize" in self._edited:
            with blaming("tokenize", "analytics.py", lambda: url):
                tokens = self.analytics.tokenize(without_marks(page.text))
                if isinstance(tokens, str):
                    raise TypeError("it must give a list of words, not one text")
                self._tokens = [word for token in tokens if (word := "_".join(token.split()))]
            page.word_count = len(self._tokens)

    def count(self, download: Download) -> None:
        page, url = download.outcome.page or Page(), download.final_url
        has_text = page.kind is not Kind.OTHER
        is_split = has_text and "tokenize" in self._edited
        if is_split and self._store:
            texts.keep_tokens(self._store, download.id, Counter(printable(" ".join(self._tokens)).split()))
        if self.analytics and "count_page" in self._edited:
            text = without_marks(page.text) if has_text else ""
            words = self._tokens if is_split else OwnCounts.words_of(text)
            counted = CountedPage(url, page.title, str(download.kind), text, words, page.leads_to())
            with blaming("count_page", "analytics.py", lambda: url):
                self.analytics.count_page(counted)

    def save(self, store: Store, resting: bool) -> None:
        """The sections are asked for only when a report is about to be written."""
        store.meta.memory = self.memory.saved()
        if "tokenize" in self._edited:
            store.meta.own_tokenizer = True
        if not resting:
            store.meta.sections = {}
        elif self.analytics and "sections" in self._edited:
            with blaming("sections", "analytics.py"):
                sections = {str(title): _lines(lines) for title, lines in self.analytics.sections().items()}
            store.meta.sections = sections


def _lines(given: Any) -> list[str]:
    if isinstance(given, str | int | float):
        return str(given).splitlines()
    lines = given.items() if isinstance(given, dict) else given
    return [", ".join(map(str, line)) if isinstance(line, tuple) else str(line) for line in lines]


class _StandIn(Rule):
    """For a rule that the user wrote or retuned. It has no doubts, so the rule is taken at its word."""

    def __init__(self, student: Student, rule: Rule, place: int, asking: bool) -> None:
        vars(self).update(name=rule.name, trap=rule.trap)
        self._student, self._rule, self._place, self._asking = student, rule, place, asking

    def check(self, url: Address) -> str | None:
        return self._ask("check", url)

    def clean(self, url: Address) -> str | None:
        return self._ask("clean", url)

    def _ask(self, method: str, url: Address) -> str | None:
        def ask() -> str | None:
            answer = getattr(self._rule, method)(url)
            return str(answer) if answer else None

        name = type(self._rule).__name__
        if not is_own(self._rule):
            with blaming(name, "crawler.py", lambda: url.url):
                return ask()
        code = f"{name} {self._place} {method}"
        answer: str | None = self._student.once(code, url.url, ask if self._asking else None)
        return answer
