"""Clew: a persistent, resumable crawler for course corpora and live sites.

The names here, and those of `clew.rules`, are the public interface. Every other module may change.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clew.api import check as check
    from clew.api import compare as compare
    from clew.api import export as export
    from clew.api import export_corpus as export_corpus
    from clew.api import export_dev as export_dev
    from clew.api import export_markdown as export_markdown
    from clew.api import export_sitemap as export_sitemap
    from clew.api import export_warc as export_warc
    from clew.api import pause as pause
    from clew.api import report as report
    from clew.api import run as run
    from clew.api import search as search
    from clew.api import status as status
    from clew.api import summary as summary
    from clew.api import why as why
    from clew.bfs import HtmlFetcher as HtmlFetcher
    from clew.bfs import HttpFetcher as HttpFetcher
    from clew.bfs import crawl as crawl
    from clew.engine.run import Result as Result
    from clew.errors import ClewError as ClewError
    from clew.errors import UsageError as UsageError
    from clew.reports.check import Check as Check
    from clew.reports.compare import Comparison as Comparison
    from clew.reports.why import Explanation as Explanation
    from clew.store.progress import Progress as Progress
else:
    # The same names by module. A module is imported on first use, so that commands start quickly.
    _PUBLIC = {
        "api": "check compare export export_corpus export_dev export_markdown export_sitemap export_warc "
        "pause report run search status summary why",
        "bfs": "HtmlFetcher HttpFetcher crawl",
        "engine.run": "Result",
        "errors": "ClewError UsageError",
        "reports.check": "Check",
        "reports.compare": "Comparison",
        "reports.why": "Explanation",
        "store.progress": "Progress",
    }
    _MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names.split()}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'clew' has no attribute {name!r}")
        return getattr(import_module(f"clew.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
