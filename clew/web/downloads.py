"""Every report and export of a job, streamed. A request chooses among NAMES, and never gives a path."""

import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from flask import Response
from werkzeug.exceptions import Conflict, NotFound

from clew import api
from clew.records.export import records
from clew.reports import compare, rendered
from clew.reports.exports import EXPORTS
from clew.reports.rows import as_csv, as_json_lines
from clew.system.files import write_text
from clew.web.job import Job
from clew.web.results import answers_of, comparison_of

CHUNK_BYTES = 65_536

_FORMATS = {"html": "html", "txt": "text", "json": "json"}
_TYPES = {
    "html": "text/html",
    "txt": "text/plain",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "xml": "application/xml",
    "warc.gz": "application/gzip",
    "zip": "application/zip",
}
SUFFIXES = {
    "report": tuple(_FORMATS),
    "comparison": tuple(_FORMATS),
    **dict.fromkeys(EXPORTS, ("csv", "jsonl")),
    "sitemap": ("xml",),
    "records": ("csv", "jsonl"),
    "markdown": ("zip",),
    "archive": ("warc.gz",),
    "corpus": ("zip",),
}
NAMES = [f"{what}.{suffix}" for what, suffixes in SUFFIXES.items() for suffix in suffixes]


def download(job: Job, previous: Job | None, name: str, table: str | None = None) -> Response:
    if name not in NAMES:
        raise NotFound(f"There is no such file. Choose one of {', '.join(NAMES)}.")
    what, _, suffix = name.partition(".")
    pieces = _pieces(job, previous, what, suffix, table)
    first = next(pieces, b"")  # raises before the headers are sent, so an error is not a truncated file

    def body() -> Iterator[bytes]:
        yield first
        yield from pieces

    if table and what == "records":  # which is now known to be a table's name
        name = f"{table}.{suffix}"
    response = Response(body(), mimetype=_TYPES[suffix])
    response.headers.set("Content-Disposition", "attachment", filename=f"{job.order.site.replace(':', '-')}-{name}")
    response.call_on_close(pieces.close)
    return response


def _pieces(job: Job, previous: Job | None, what: str, suffix: str, table: str | None) -> Generator[bytes, None, None]:
    if what == "report":
        with api.opened(job.path, {}) as (store, settings):
            yield from _buffered(rendered(store, settings, answers_of(job, store, settings), _FORMATS[suffix]))
    elif what == "comparison":
        if previous is None:
            raise Conflict("There is no earlier crawl of this site to compare with.")
        yield from _buffered(compare.rendered(comparison_of(previous, job), _FORMATS[suffix]))
    elif what == "sitemap":
        yield api.export_sitemap(state=job.path).encode()
    elif what == "records":
        with api.opened(job.path, {}) as (store, _), records(store, table, only_one=suffix == "csv") as (header, found):
            yield from _buffered(as_csv(found, header) if suffix == "csv" else as_json_lines(found))
    elif what in EXPORTS:
        with api.opened(job.path, {}) as (store, settings):
            rows = EXPORTS[what].rows(store, settings)
            yield from _buffered(as_csv(rows, EXPORTS[what].fields) if suffix == "csv" else as_json_lines(rows))
    else:
        with tempfile.TemporaryDirectory(prefix="clew-") as scratch:
            path = Path(scratch, f"{what}.{suffix}")
            if what == "archive":
                api.export_warc(path, job.path)
            else:
                if what == "markdown":
                    api.export_markdown(path.with_suffix(""), job.path)
                elif shared := api.export_corpus(path.with_suffix(""), job.path):
                    lines = (f"{dropped} shares its record with {kept}\n" for kept, dropped in shared)
                    write_text(Path(scratch, what, "left-out.txt"), lines)
                shutil.make_archive(str(path.with_suffix("")), "zip", scratch, what)
            with path.open("rb") as file:
                yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _buffered(chunks: Iterable[str]) -> Iterator[bytes]:
    """Join small strings into large chunks, because a write for each row would cost more than making the row."""
    piece = bytearray()
    for chunk in chunks:
        piece += chunk.encode(errors="replace")
        if len(piece) >= CHUNK_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)
