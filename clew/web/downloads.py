"""Every report and export of a job, streamed. A request chooses among NAMES, and never gives a path."""

import shutil
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from mimetypes import MimeTypes
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Response
from werkzeug.exceptions import Conflict, NotFound

from clew import api
from clew.reports import compare, rendered
from clew.reports.exports import EXPORTS
from clew.reports.rows import as_csv, as_json_lines
from clew.system.batches import batches
from clew.system.files import write_text
from clew.web import results
from clew.web.job import Job
from clew.web.jobs import jobs

CHUNK_BYTES = 65_536

_FORMATS = {"html": "html", "txt": "text", "json": "json"}
_TYPES = MimeTypes().types_map[True] | {".jsonl": "application/x-ndjson", ".gz": "application/gzip"}
SUFFIXES = {
    "report": tuple(_FORMATS),
    "comparison": tuple(_FORMATS),
    **dict.fromkeys((*EXPORTS, "records"), ("csv", "jsonl")),
    "sitemap": ("xml",),
    "markdown": ("zip",),
    "archive": ("warc.gz",),
    "corpus": ("zip",),
}
NAMES = [f"{what}.{suffix}" for what, suffixes in SUFFIXES.items() for suffix in suffixes]


def download(job: Job, name: str, table: str | None) -> Response:
    """`table` chooses among the tables of records."""
    if name not in NAMES:
        raise NotFound(f"There is no such file. Choose one of {', '.join(NAMES)}.")
    what, _, suffix = name.partition(".")
    table = table if what == "records" else None
    chunks = _chunks(job, what, suffix, table)
    first = next(chunks, b"")  # raises before the headers are sent, so an error is not a truncated file
    response = Response(chain([first], chunks), mimetype=_TYPES[Path(name).suffix])
    filename = f"{job.order.site.replace(':', '-')}-{table or what}.{suffix}"
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    response.call_on_close(chunks.close)
    return response


def _chunks(job: Job, what: str, suffix: str, table: str | None) -> Generator[bytes, None, None]:
    if what == "report":
        with job.opened() as (store, settings):
            yield from _encoded(rendered(results.report_of(job, store, settings), _FORMATS[suffix]))
    elif what == "comparison":
        if not (previous := jobs.previous(job)):
            raise Conflict("There is no earlier crawl of this site to compare with.")
        yield from _encoded(compare.rendered(results.comparison(job, previous), _FORMATS[suffix]))
    elif what == "sitemap":
        yield api.export_sitemap(state=job.path).encode()
    elif suffix in ("csv", "jsonl"):
        with api.exporting(what, job.path, one_table=suffix == "csv", table=table) as (header, rows):
            yield from _encoded(as_csv(rows, header) if suffix == "csv" else as_json_lines(rows))
    else:
        with TemporaryDirectory(prefix="clew-") as scratch, _packed(job, Path(scratch, what)).open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _packed(job: Job, path: Path) -> Path:
    """Write the export that `path` is named for, and return the one file that holds it."""
    if path.name == "archive":
        api.export_warc(path.with_suffix(".warc.gz"), job.path)
        return path.with_suffix(".warc.gz")
    if path.name == "markdown":
        api.export_markdown(path, job.path)
    elif shared := api.export_corpus(path, job.path):
        write_text(path / "left-out.txt", (f"{dropped} shares its record with {kept}\n" for kept, dropped in shared))
    return Path(shutil.make_archive(str(path), "zip", path.parent, path.name))


def _encoded(texts: Iterable[str]) -> Iterator[bytes]:
    """Join small strings into large chunks, because a write for each row would cost more than making the row."""
    return ("".join(batch).encode(errors="replace") for batch in batches(texts, len, CHUNK_BYTES))
