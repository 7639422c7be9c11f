"""Reports, exports and explanations. They read the store alone, unless a corpus's own records are asked for.

A `Report` holds the facts, and `rendered` gives them as text, HTML or JSON. The queries are in `clew.store`.
"""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from clew.reports.document import json_report
from clew.reports.report import Report as Report
from clew.reports.text import text_report
from clew.store.outputs import save_report


def format_named_by(output: str | PathLike[str]) -> str:
    return {".html": "html", ".htm": "html", ".json": "json"}.get(Path(output).suffix.lower(), "text")


def rendered(report: Report, format: str) -> Iterator[str]:
    if format == "html":
        from clew.reports.html import html_report  # so that a crawl does not import Jinja

        return html_report(report)
    return json_report(report) if format == "json" else text_report(report)


def write_report(report: Report) -> Path:
    """Write the crawl's own report."""
    path = Path(report.settings.output)
    return save_report(path, rendered(report, format_named_by(path)), report.store.folder)
