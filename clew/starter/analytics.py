"""The class behind analytics.py: a student's own counts, and the report for a loop of their own."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from clew.settings import DEFAULT_STATE
from clew.starter.counting import OwnCounts, on_analytics
from clew.store.folder import StateFolder

if TYPE_CHECKING:
    from clew.starter.standalone import Standalone

OWN_LOOP_STATE = Path(DEFAULT_STATE, "own-loop")


class BaseAnalytics(OwnCounts):
    """What the Analytics in analytics.py inherits."""

    _standalone: "Standalone | None" = None

    def __init__(self, crawler: Any) -> None:
        if tell := on_analytics.get():
            tell(self)
        else:
            from clew.starter import standalone

            self._standalone = standalone.Standalone(StateFolder(OWN_LOOP_STATE), crawler, self)

    def add_page(self, url_data: dict[str, Any]) -> None:
        """Count what Corpus.fetch_url gave. A page counts once, however often it is added."""
        if self._standalone:
            self._standalone.add(url_data)

    def write_report(self) -> Path | None:
        """Write analytics.txt, which says that it is partial while the frontier holds URLs."""
        return self._standalone.report() if self._standalone else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._standalone:
            with closing(self._standalone):
                self.write_report()

    @classmethod
    def report_command(cls) -> list[str]:
        """The command line that writes the saved crawl's report again."""
        only_own_loop = OWN_LOOP_STATE.exists() and not StateFolder(DEFAULT_STATE).database.exists()
        return ["report", "--state", str(OWN_LOOP_STATE)] if only_own_loop else ["report"]
