"""Reports as HTML. The templates use no inline style or handler, so they work under a strict security policy."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from clew.reports.audit import audit
from clew.reports.findings import heads
from clew.reports.report import Report
from clew.reports.unchecked import unchecked
from clew.store.figures import trap_urls
from clew.store.listings import PageRow, download_rows
from clew.system.terminal import printable
from clew.urls import WEB_PREFIXES, split
from clew.version import VERSION

TEMPLATES = Path(__file__).parent / "templates"
MAX_LIST_ITEMS = 100  # items of each list; the text and JSON reports hold the rest
MAX_URLS = 100_000  # of downloads, and again of traps: more would make a file that browsers open slowly
PAGE_SIZE = 25
# The answers that the assignment asks for, in its order: in the corpus edition, and in the cache-server edition.
_ASKED = ("subdomains", "out-links", "urls", "longest", "words"), ("pages", "longest", "words", "subdomains")


@cache
def environment() -> Environment:
    """The templates with their filters.

    A served report overlays this. It sends links elsewhere by `href`, leads to the whole of a list by `list_href`, and
    rewords the command line's messages by `reworded`.
    """
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    jinja.filters |= {"number": _number, "size": _size, "milliseconds": _milliseconds, "moment": _moment}
    jinja.filters |= {"href": str, "list_href": lambda name, of="": None, "reworded": str}
    jinja.tests["web"] = lambda url: url.startswith(WEB_PREFIXES)
    jinja.globals |= {"version": VERSION, "zip": zip}
    return jinja


def report_context(report: Report, trap_examples: int = 10) -> dict[str, Any]:
    """All that the macros of sections.html show, as plain data that outlives the store."""
    settings, examples = report.settings, [list(islice(urls, trap_examples)) for urls in trap_urls(report.store)]
    return {
        "site": site_name(settings.seed),
        "started": report.store.meta.started,
        "caveat": report.answers.caveat,
        "asked": () if settings.live else _ASKED[bool(settings.edition)],
        "answers": report.answers,
        "figures": report.figures,
        "traps": list(zip(report.answers.traps, examples, strict=True)),
        "unchecked": {group.kind: group.count for group in unchecked(report.graph, settings)},
        "findings": list(heads(report, MAX_LIST_ITEMS)),
        **audit(report.graph, settings, MAX_LIST_ITEMS),
    }


def html_report(report: Report) -> Iterator[str]:
    # If the trap URLs are too many, each group has an equal share.
    groups = len(report.answers.traps) if sum(group.skipped for group in report.answers.traps) > MAX_URLS else 1
    return standalone(
        "report.html",
        report=report_context(report, MAX_URLS // groups),
        held=min(report.answers.downloaded, MAX_URLS),
        first=list(download_rows(report.store, PAGE_SIZE)),
        rows=map(_embedded, download_rows(report.store, MAX_URLS)),
        page_size=PAGE_SIZE,
    )


def standalone(template: str, **context: Any) -> Iterator[str]:
    """One file, whose policy lets its own style and script run and nothing else load."""
    style, script = ((TEMPLATES / name).read_text("utf-8") for name in ("report.css", "report.js"))
    policy = f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    page = environment().get_template(template)
    return page.generate(style=Markup(style), script=Markup(script), policy=policy, **context)


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"


def _embedded(row: PageRow) -> Markup:
    """A row as JSON that cannot end the script element that holds it."""
    values = [printable(value) if isinstance(value, str) else value for value in row[1:-1]]
    return Markup(json.dumps(values, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def site_name(seeds: Sequence[str]) -> str:
    hosts = list(dict.fromkeys(split(seed).origin.partition("//")[2] for seed in seeds)) or ["a crawl"]
    return hosts[0] + (f" and {len(hosts) - 1:,} more" if len(hosts) > 1 else "")


def _number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def _size(size: int | None) -> str:
    return "–" if size is None else f"{(size + 50) // 100 / 10:,.1f} kB"


def _milliseconds(seconds: float | None) -> str:
    return "–" if seconds is None else f"{seconds * 1000:,.1f} ms"


def _moment(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment.day} {moment:%B %Y, %H:%M} UTC"
