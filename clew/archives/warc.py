"""WARC and ARC files as a source, and a crawl written as WARC. A page's key is its normalised URL."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from http.client import responses as status_phrases
from pathlib import Path
from typing import Any, NamedTuple

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter
from xxhash import xxh3_64

from clew.archives.archive import (
    COURSE_SEED,
    BadRecord,
    Manifest,
    redirect_target,
    stored_headers,
    web_url,
    without_coding,
)
from clew.archives.directory import gone
from clew.archives.warcfile import MAX_LINE_BYTES, Damage, WarcFile
from clew.errors import ClewError
from clew.models import Response
from clew.system.files import draft_of, write_error
from clew.version import VERSION

MANIFEST_FIELD = "clew-crawl"  # in the warcinfo record

_HTML = ("text/html", "application/xhtml+xml")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch
_STATUS = re.compile(r"[1-9][0-9][0-9]\b").match


class _Position(NamedTuple):
    path: str
    size: int  # of the file when it was indexed
    offset: int


class _Capture(NamedTuple):
    url: str
    position: _Position
    status: int
    is_html: bool
    id: str | None
    original: tuple[str, ...] | None  # for a revisit record: the keys under which to look for the original


@dataclass
class _Index:
    places: dict[str, tuple[_Position, _Position | None]] = field(default_factory=dict)  # of headers, and of the body
    first_html: str | None = None
    manifest: Manifest = field(default_factory=Manifest)
    warnings: list[str] = field(default_factory=list)


class WarcFiles:
    description = "web archive (WARC)"

    def __init__(self, paths: tuple[str, ...]) -> None:
        self.paths = paths
        self._kept: _Index | None = None

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...]]]:
        return WarcFiles, ((),)  # a place names its own file, and a folder may hold thousands

    @cached_property
    def signature(self) -> str:
        """From each file's size and its start, which holds a date and a unique record ID."""
        digest = xxh3_64()
        for path in self.paths:
            try:
                with open(path, "rb") as file:
                    digest.update(file.read(1024) + b"%d" % os.fstat(file.fileno()).st_size)
            except OSError as error:
                raise _unreadable(path, error) from None
        return "warc:" + digest.hexdigest()

    @cached_property
    def _file_stats(self) -> list[list[int]]:
        """Each file's size and modification time. They reveal a repaired file, whose signature may be unchanged."""
        try:
            return [[stat.st_size, stat.st_mtime_ns] for stat in map(os.stat, self.paths)]
        except OSError as error:
            raise _unreadable(error.filename, error) from None

    def index_to_keep(self) -> Any:
        if self._kept:
            return None
        versions, index, numbers = self._file_stats, self._index, {path: at for at, path in enumerate(self.paths)}
        places = {
            url: [position and (numbers[position.path], position.offset) for position in positions]
            for url, positions in index.places.items()
        }
        return [self.signature, versions, places, index.first_html, index.manifest.dump(), index.warnings]

    def restore_index(self, kept: Any) -> None:
        signature, versions, places, first_html, manifest, warnings = kept
        if (signature, versions) != (self.signature, self._file_stats):
            return

        def position(number: int, offset: int) -> _Position:
            return _Position(self.paths[number], versions[number][0], offset)

        places = {url: (position(*own), body and position(*body)) for url, (own, body) in places.items()}
        self._kept = _Index(places, first_html, Manifest.parse(manifest), warnings)

    @cached_property
    def _index(self) -> _Index:
        if self._kept:
            return self._kept
        indexer = _Indexer()
        for path in self.paths:
            try:
                indexer.add_file(path)
            except OSError as error:
                raise _unreadable(path, error) from None
        return indexer.finish()

    def seeds(self) -> tuple[list[str], str | None]:
        index = self._index
        if index.manifest.seeds:
            return list(index.manifest.seeds), None
        for seed in (COURSE_SEED, COURSE_SEED.replace("http:", "https:")):
            if seed in index.places:
                return [seed], None
        if index.first_html:
            return [index.first_html], (
                f"Starting from the archive's first HTML page, {index.first_html}; --seed names another."
            )
        where = self.paths[0] if len(self.paths) == 1 else os.path.dirname(self.paths[0])
        if not index.places:
            raise ClewError(f"{where} holds no readable http or https page; name another archive.")
        raise ClewError(f"{where} holds no HTML page to start from; name one of its URLs with --seed.")

    def scope(self) -> list[str]:
        return list(self._index.manifest.scope)

    def warnings(self) -> list[str]:
        return list(self._index.warnings)

    @staticmethod
    def identity(url: str) -> str:
        return url

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        if url in self._index.places:
            return url
        if not os.access(self.paths[0], os.F_OK):
            raise gone(self.paths[0])
        return None

    def place(self, key: str) -> object:
        return self._index.places.get(key)

    def read(self, place: object, url: str) -> Response:
        try:
            if not isinstance(place, tuple):
                raise BadRecord("the record is no longer in the archive")
            own, original = place
            response = _read(own, url)
            if original is None:
                if response.location is None and (response.ok or response.status in (0, 304)):
                    raise BadRecord("the record repeats an earlier one that is not in the archive")
            elif original != own:
                first = _read(original, url)
                if response.status in (0, 304):
                    return first
                response.body, response.size = first.body, first.size
            elif not response.status:
                raise BadRecord("the record holds no HTTP response")
            return response
        except BadRecord as error:
            return Response(url, failure=error.failure)


def _unreadable(path: str, error: OSError) -> ClewError:
    if isinstance(error, FileNotFoundError):
        return gone(path)
    return ClewError(f"{path} cannot be read ({error.strerror}); check its permissions and its disk.")


def _read(position: _Position, url: str) -> Response:
    try:
        with closing(WarcFile(position.path)) as file:
            if file.size < position.size:  # a file that is still being written may grow
                raise gone(position.path)
            record, body = file.read(position.offset)
    except OSError as error:
        raise _unreadable(position.path, error) from None
    response = Response(url, _status(record), without_coding(_headers(record)), body, len(body))
    if not body and record.rec_headers.get_header("WARC-Truncated"):
        announced = dict(_headers(record)).get("Content-Length", "")
        response.body, response.size = None, int(announced) if re.fullmatch("[0-9]{1,18}", announced) else 0
    response.partial = bool(body) and any(map(record.rec_headers.get_header, ("WARC-Truncated", "WARC-Segment-Number")))
    response.location, response.fetched_at = redirect_target(response), _date(record)
    return response


def _date(record: Any) -> float | None:
    with suppress(ValueError):
        date = datetime.fromisoformat(record.rec_headers.get_header("WARC-Date", ""))
        if 1970 <= date.year < 3000:  # Windows cannot format other years
            return date.replace(tzinfo=UTC).timestamp()
    return None


def _status(record: Any) -> int:
    if record.rec_type == "resource":
        return 200
    match = record.http_headers and _STATUS(record.http_headers.statusline)
    return int(match[0]) if match else 0


def _headers(record: Any) -> list[tuple[str, str]]:
    if record.rec_type == "resource":
        return [("Content-Type", record.content_type)] if record.content_type else []
    return list(record.http_headers.headers) if record.http_headers else []


class _Indexer:
    """Chooses one capture for each URL. Revisits are resolved last, since one may come before its original."""

    def __init__(self) -> None:
        self.index = _Index()
        self.captures: list[_Capture] = []
        self.bodies: dict[str, _Capture] = {}  # by record ID, payload digest, URL with date, and URL
        self.non_get_ids: set[str] = set()  # records of requests other than GET, which following a link never makes

    def add_file(self, path: str) -> None:
        damaged = []
        with closing(WarcFile(path)) as file:
            for found in file.records():
                if isinstance(found, Damage):
                    damaged.append(found.offset)
                else:
                    self._add(_Position(path, file.size, found[0]), found[1])
        if damaged:
            self.index.warnings.append(
                f"{os.path.basename(path)} is damaged or cut short, first at byte {damaged[0]:,}; "
                "pages stored there are missing or fail."
            )

    def _add(self, position: _Position, record: Any) -> None:
        header = record.rec_headers.get_header
        if record.rec_type == "warcinfo" and not self.index.manifest.seeds:
            self.index.manifest = _manifest(record)
        if record.rec_type == "request" and record.http_headers and record.http_headers.protocol != "GET":
            self.non_get_ids.update(filter(None, (header("WARC-Record-ID"), header("WARC-Concurrent-To"))))
        url = web_url(header("WARC-Target-URI") or "")
        if url is None or record.rec_type not in ("response", "resource", "revisit"):
            return
        own_id, digest = header("WARC-Record-ID"), header("WARC-Payload-Digest")
        if own_id and header("WARC-Concurrent-To") in self.non_get_ids:
            self.non_get_ids.add(own_id)
        is_html = Response(url, headers=without_coding(_headers(record))).media_type in _HTML
        capture = _Capture(url, position, _status(record), is_html, own_id, None)
        if record.rec_type == "revisit":
            target = web_url((header("WARC-Refers-To-Target-URI") or url).strip("<>"))
            names = [header("WARC-Refers-To"), digest, f"{target} {header('WARC-Refers-To-Date')}"]
            if not digest or capture.status == 304:  # otherwise another body of that URL is the wrong one
                names.append(target)
            capture = capture._replace(original=tuple(filter(None, names)))
        else:
            dated = f"{url} {header('WARC-Date')}"
            for name in filter(None, (own_id, digest, dated, url if capture.status == 200 else None)):
                self.bodies.setdefault(name, capture)
        self.captures.append(capture)

    def finish(self) -> _Index:
        ranks: dict[str, tuple[bool, ...]] = {}
        for capture in self.captures:
            body: _Capture | None = capture
            if capture.original is not None:
                body = next((self.bodies[name] for name in capture.original if name in self.bodies), None)
            shown = body if body and capture.status in (0, 304) else capture
            status = shown.status
            # The capture's flaws, the worst first. The best capture wins, and the earliest wins a tie.
            rank = (capture.id in self.non_get_ids, body is None, status != 200, not 200 <= status < 400)
            if capture.url not in ranks or rank < ranks[capture.url]:
                ranks[capture.url] = rank
                self.index.places[capture.url] = (capture.position, body.position if body else None)
            if self.index.first_html is None and shown.is_html and not any(rank):
                self.index.first_html = capture.url
        return self.index


def _manifest(record: Any) -> Manifest:
    with suppress(Exception):  # the scan of the records will report any damage
        for line in record.raw_stream.read(256 * MAX_LINE_BYTES).splitlines():
            name, _, value = line.partition(b":")
            if name == MANIFEST_FIELD.encode():
                return Manifest.parse(value)
    return Manifest()


def write_warc(path: Path, responses: Iterable[Response], seeds: Sequence[str], scope: Sequence[str] = ()) -> None:
    """Write a WARC, gzipped if its name ends in .gz. It appears whole or not at all."""
    info = {
        "software": f"Clew/{VERSION}",
        "format": "WARC File Format 1.0",
        MANIFEST_FIELD: Manifest(seeds, scope).dump(),
    }
    try:
        with draft_of(path) as draft:
            with draft.open("wb") as file:
                writer = WARCWriter(file, gzip=path.name.lower().endswith(".gz"))
                writer.write_record(writer.create_warcinfo_record(_one_line(path.name), info))
                for response in responses:
                    for hop in _hops(response):
                        writer.write_record(_record(writer, hop))
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path)
    except OSError as error:
        raise write_error(path, error, "PATH") from error


def _hops(response: Response) -> Iterator[Response]:
    """Yield a Response for each HTTP exchange: none if nothing answered, and two if a redirect was followed."""
    if not response.status:
        return
    if response.final_url and response.final_url != response.url:
        yield Response(response.url, 302, body=b"", location=response.final_url, fetched_at=response.fetched_at)
        response = replace(response, url=response.final_url)
    yield response


class _Headers(StatusAndHeaders):  # type: ignore[misc]
    """A response's headers in UTF-8, where warcio would percent-encode their values."""

    def to_ascii_bytes(self, filter_func: Any = None) -> Any:
        return self.to_bytes(filter_func)


def _record(writer: WARCWriter, response: Response) -> Any:
    body = response.body or b""
    headers = [(name, _one_line(value)) for name, value in stored_headers(response) if _TOKEN(name)]
    if response.charset:  # the body was encoded anew, so whatever it declares may be wrong
        headers = [pair for pair in headers if pair[0] != "Content-Type"]
        headers.append(("Content-Type", f"{response.media_type or 'text/html'}; charset={response.charset}"))
    fields = {}
    unread = response.body is None and response.location is None
    if unread:
        fields["WARC-Truncated"] = "unspecified"
    headers.append(("Content-Length", str(response.size if unread else len(body))))
    if response.fetched_at is not None:
        fields["WARC-Date"] = datetime.fromtimestamp(response.fetched_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    status = f"{response.status} {status_phrases.get(response.status, 'Unknown')}"
    return writer.create_warc_record(
        response.url,
        "response",
        payload=io.BytesIO(body),
        length=len(body),
        warc_headers_dict=fields,
        http_headers=_Headers(status, headers, protocol="HTTP/1.1"),
    )


def _one_line(value: str) -> str:
    return " ".join(value.encode("utf-8", "replace").decode().splitlines())
