"""Reports, exports and explanations. They read the store alone, unless a corpus's own records are asked for.

Each format is imported when it is wanted, so that a crawl does not pay for Jinja, nor `why` for the link graph.
"""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from clew.reports.answers import Answers
from clew.settings import Settings
from clew.store.database import Store
from clew.store.outputs import save_report

if TYPE_CHECKING:
    from clew.reports.links import Graph


def format_named_by(output: str | PathLike[str]) -> str:
    return {".html": "html", ".htm": "html", ".json": "json"}.get(Path(output).suffix.lower(), "text")


def rendered(
    store: Store, settings: Settings, found: Answers, format: str = "text", graph: "Graph | None" = None
) -> Iterator[str]:
    from clew.reports import document, links, text

    graph = graph or links.Graph(store)
    if format == "html":
        from clew.reports.html import html_report

        return html_report(graph, settings, found)
    return (document.json_report if format == "json" else text.text_report)(graph, settings, found)


def write_report(store: Store, settings: Settings, found: Answers, graph: "Graph | None" = None) -> Path:
    """Write the crawl's own report. A graph takes a pass over every link, so a caller that has one hands it in."""
    chunks = rendered(store, settings, found, format_named_by(settings.output), graph)
    return save_report(Path(settings.output), chunks, store.folder)
