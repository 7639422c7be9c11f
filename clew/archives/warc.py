"""WARC and ARC files as a source, and a crawl written as WARC. A page's key is its normalised URL."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from http.client import responses as status_phrases
from pathlib import Path
from typing import Any, NamedTuple

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter
from xxhash import xxh3_64

from clew.archives.archive import COURSE_SEED, Archive, Manifest, stored_headers, web_url
from clew.archives.directory import BadRecord, Folder, gone
from clew.archives.warcfile import MAX_LINE_BYTES, head_of, opened
from clew.errors import ClewError
from clew.models import Response
from clew.system.files import draft_of, writing_to
from clew.version import VERSION

MANIFEST_FIELD = "clew-crawl"  # in the warcinfo record

_HTML = ("text/html", "application/xhtml+xml")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch
_UNCHANGED = (0, 304)  # the statuses of a revisit record that adds nothing to its original


class WarcFiles(Archive):
    """A place lists the position of the record with the headers, and then that of the record with the body, if any."""

    description = "web archive (WARC)"

    def __init__(self, directory: Folder, names: Sequence[str] = ()) -> None:
        super().__init__(directory)
        self._paths = [os.path.join(directory.path, name) for name in names]

    @cached_property
    def _files(self) -> list[tuple[bytes, int, int]]:
        """Each file's start, which holds a date and a unique record ID, its size and its modification time."""
        files = []
        for path in self._paths:
            with opened(path) as file:
                files.append((file.start, file.size, file.modified))
        return files

    @cached_property
    def signature(self) -> str:
        return "warc:" + xxh3_64(b"".join(b"%b%d" % (start, size) for start, size, _ in self._files)).hexdigest()

    @property
    def index_version(self) -> str:
        """Includes the modification times, since a repaired file may have the same signature."""
        return f"{self.signature} {[modified for _, _, modified in self._files]}"

    @cached_property
    def index(self) -> dict[str, Any]:
        return _Indexer().index(self._paths)

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest(*self.index["manifest"])

    def seeds(self) -> tuple[list[str], str | None]:
        if self.manifest.seeds:
            return super().seeds()
        for seed in (COURSE_SEED, COURSE_SEED.replace("http:", "https:")):
            if seed in self.index["places"]:
                return [seed], None
        if first := self.index["first_html"]:
            return [first], f"Starting from the archive's first HTML page, {first}; --seed names another."
        where = self._paths[0] if len(self._paths) == 1 else self.directory.path
        if not self.index["places"]:
            raise ClewError(f"{where} holds no readable http or https page; name another archive.")
        raise ClewError(f"{where} holds no HTML page to start from; name one of its URLs with --seed.")

    def warnings(self) -> list[str]:
        return list(self.index["warnings"])

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        if url in self.index["places"]:
            return url
        if not os.path.exists(self._paths[0]):
            raise gone(self._paths[0])
        return None

    def place(self, key: str) -> list[tuple[str, int, int]]:
        return [(self._paths[file], self._files[file][1], offset) for file, offset in self.index["places"].get(key, ())]

    def load(self, place: list[tuple[str, int, int]], url: str) -> Response:
        if not place:
            raise BadRecord("the record is no longer in the archive")
        response = _read(*place[0], url)
        if len(place) == 1 and (response.ok or response.status in _UNCHANGED):
            raise BadRecord("the record repeats an earlier one that is not in the archive")
        if not response.status:
            raise BadRecord("the record holds no HTTP response")
        if place[-1] != place[0]:
            original = _read(*place[-1], url)
            response.body, response.size = original.body, original.size
        return response


def _read(path: str, size: int, offset: int, url: str) -> Response:
    with opened(path) as file:
        if file.size < size:  # a file that is still being written may grow, but not shrink
            raise gone(path)
        return file.read(offset, url)


class _Capture(NamedTuple):
    url: str
    position: tuple[int, int]  # the file's number, and the offset in it
    status: int
    is_html: bool
    id: str | None
    original_names: list[str | None]  # of a revisit record: where to look in `_Indexer.originals`


class _Indexer:
    """Chooses one capture for each URL. Revisits are resolved last, since one may come before its original."""

    def __init__(self) -> None:
        self.manifest = Manifest()
        self.captures: list[_Capture] = []
        self.originals: dict[str, _Capture] = {}  # by record ID, payload digest, URL with date, and URL
        self.non_get_ids: set[str] = set()  # records of requests other than GET, which following a link never makes

    def index(self, paths: list[str]) -> dict[str, Any]:
        first_damage: dict[str, int] = {}
        for number, path in enumerate(paths):
            with opened(path) as file:
                for offset, record in file.records():
                    if record:
                        self._add((number, offset), record)
                    else:
                        first_damage.setdefault(os.path.basename(path), offset)
        warnings = [
            f"{name} is damaged or cut short, first at byte {offset:,}; pages stored there are missing or fail."
            for name, offset in first_damage.items()
        ]
        return {"manifest": self.manifest, "warnings": warnings} | self._choose()

    def _add(self, position: tuple[int, int], record: Any) -> None:
        field = record.rec_headers.get_header
        if record.rec_type == "warcinfo" and not self.manifest.seeds:
            self.manifest = _manifest(record)
        if record.rec_type == "request" and record.http_headers and record.http_headers.protocol != "GET":
            self.non_get_ids.update(filter(None, (field("WARC-Record-ID"), field("WARC-Concurrent-To"))))
        url = web_url(field("WARC-Target-URI") or "")
        if url is None or record.rec_type not in ("response", "resource", "revisit"):
            return
        id, digest, head = field("WARC-Record-ID"), field("WARC-Payload-Digest"), head_of(record, url)
        if id and field("WARC-Concurrent-To") in self.non_get_ids:
            self.non_get_ids.add(id)
        self.captures.append(capture := _Capture(url, position, head.status, head.media_type in _HTML, id, []))
        if record.rec_type == "revisit":
            target = web_url((field("WARC-Refers-To-Target-URI") or url).strip("<>"))
            capture.original_names.extend([field("WARC-Refers-To"), digest, f"{target} {field('WARC-Refers-To-Date')}"])
            if not digest or head.status == 304:  # otherwise another body of that URL is the wrong one
                capture.original_names.append(target)
        else:
            for name in filter(None, (id, digest, f"{url} {field('WARC-Date')}", url if head.status == 200 else None)):
                self.originals.setdefault(name, capture)

    def _choose(self) -> dict[str, Any]:
        places, first_html, least_flaws = {}, None, dict[str, tuple[bool, ...]]()
        for capture in self.captures:
            originals = (self.originals[name] for name in capture.original_names if name in self.originals)
            body = next(originals, None) if capture.original_names else capture
            head = body if body and capture.status in _UNCHANGED else capture
            # The worst flaw comes first. The earliest capture wins a tie.
            flaws = (capture.id in self.non_get_ids, body is None, head.status != 200, not 200 <= head.status < 400)
            if capture.url not in places or flaws < least_flaws[capture.url]:
                least_flaws[capture.url] = flaws
                places[capture.url] = [head.position, body.position] if body else [head.position]
            if not first_html and head.is_html and not any(flaws):
                first_html = capture.url
        return {"places": places, "first_html": first_html}


def _manifest(record: Any) -> Manifest:
    with suppress(Exception):  # the scan of the records will report any damage
        for line in record.raw_stream.read(256 * MAX_LINE_BYTES).splitlines():
            name, _, value = line.partition(b":")
            if name == MANIFEST_FIELD.encode():
                return Manifest.parse(value)
    return Manifest()


def write_warc(path: Path, responses: Iterable[Response], seeds: Sequence[str], scope: Sequence[str] = ()) -> None:
    """Write a WARC, gzipped if its name ends in .gz. It appears whole or not at all."""
    info = {"software": f"Clew/{VERSION}", "format": "WARC File Format 1.0"}
    info[MANIFEST_FIELD] = Manifest(seeds, scope).dump()
    with writing_to(path, "PATH"), draft_of(path) as draft:
        with draft.open("wb") as file:
            writer = WARCWriter(file, gzip=path.name.lower().endswith(".gz"))
            writer.write_record(writer.create_warcinfo_record(_one_line(path.name), info))
            for response in _exchanges(responses):
                writer.write_record(_record(writer, response))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)


def _exchanges(responses: Iterable[Response]) -> Iterator[Response]:
    """Yield a Response for each HTTP exchange: none if nothing answered, and two if a redirect was followed."""
    for response in responses:
        if response.status and response.final_url and response.final_url != response.url:
            yield Response(response.url, 302, body=b"", location=response.final_url, fetched_at=response.fetched_at)
        if response.status:
            yield replace(response, url=response.final_url or response.url)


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
    head = _Headers(status, headers, protocol="HTTP/1.1")
    return writer.create_warc_record(
        response.url, "response", io.BytesIO(body), len(body), warc_headers_dict=fields, http_headers=head
    )


def _one_line(value: str) -> str:
    return " ".join(value.encode("utf-8", "replace").decode().splitlines())
