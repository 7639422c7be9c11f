"""Clew: a persistent, resumable crawler for course corpora and live sites.

The names here, and those of `clew.rules`, are the public interface. Every other module may change.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clew.api import (
        check,
        compare,
        export,
        export_corpus,
        export_dev,
        export_markdown,
        export_sitemap,
        export_warc,
        pause,
        report,
        run,
        search,
        status,
        summary,
        why,
    )
    from clew.bfs import HtmlFetcher, HttpFetcher, crawl
    from clew.engine.run import Result
    from clew.errors import ClewError, UsageError
    from clew.reports.check import Check
    from clew.reports.compare import Comparison
    from clew.reports.why import Explanation
    from clew.store.progress import Progress

__all__ = [
    "Check",
    "ClewError",
    "Comparison",
    "Explanation",
    "HtmlFetcher",
    "HttpFetcher",
    "Progress",
    "Result",
    "UsageError",
    "check",
    "compare",
    "crawl",
    "export",
    "export_corpus",
    "export_dev",
    "export_markdown",
    "export_sitemap",
    "export_warc",
    "pause",
    "report",
    "run",
    "search",
    "status",
    "summary",
    "why",
]

# The module of each name that is not in clew.api. Modules are imported on first use, so that commands start quickly.
_MODULES = {
    "ClewError": "errors",
    "UsageError": "errors",
    "Progress": "store.progress",
    "Check": "reports.check",
    "Comparison": "reports.compare",
    "Explanation": "reports.why",
    "Result": "engine.run",
    "HtmlFetcher": "bfs",
    "HttpFetcher": "bfs",
    "crawl": "bfs",
}


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'clew' has no attribute {name!r}")
        return getattr(import_module(f"clew.{_MODULES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
