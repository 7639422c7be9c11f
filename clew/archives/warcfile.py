"""The records of one WARC or ARC file, and the responses that they hold.

warcio parses each record. Finding and inflating them is done here, because warcio's iterator stops at the
first damage, prints to the terminal, and sets no limit on a line or on a decoded body.
"""

import io
import logging
import mmap
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from warcio.recordloader import ArcWarcRecordLoader

from clew.archives.archive import redirect_target, without_coding
from clew.archives.codings import decoded_body
from clew.archives.directory import MAX_RECORD_BYTES, BadRecord, gone, too_large
from clew.errors import ClewError
from clew.models import Response

MAX_LINE_BYTES = 1 << 16
MAX_HEAD_BYTES = 1_000_000  # of a record's own headers and its response's

_GZIP = b"\x1f\x8b\x08"
_LONGEST_MARK = len(b"\nWARC/1.")
_STATUS = re.compile(r"[1-9][0-9][0-9]\b").match
_LOADER = ArcWarcRecordLoader(verify_http=False, arc2warc=True)

logging.getLogger("warcio").addHandler(logging.NullHandler())  # warcio warns about quirks that it handles anyway


class _Stream(io.BufferedReader):
    head = 0  # bytes of the record that were read as lines, as only headers are

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size if size is not None and 0 <= size < MAX_LINE_BYTES else MAX_LINE_BYTES)
        self.head += len(line)
        if self.head > MAX_HEAD_BYTES:
            raise BadRecord("the record is damaged")
        return line


class _Member(io.RawIOBase):
    """One gzip member, inflated no further than it is read."""

    def __init__(self, file: _Stream) -> None:
        self.file = file
        self.inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self.inflater.eof:
            packed = self.inflater.unconsumed_tail or self.file.read(8192)
            data = self.inflater.decompress(packed, len(buffer))
            if not packed and not data:
                raise EOFError
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def opened(path: str) -> Iterator["WarcFile"]:
    """Open a file. An OSError, now or while it is read, becomes a ClewError."""
    try:
        with _Stream(io.FileIO(path)) as stream:
            yield WarcFile(path, stream)
    except FileNotFoundError:
        raise gone(path) from None
    except OSError as error:
        raise ClewError(f"{path} cannot be read ({error.strerror}); check its permissions and its disk.") from None


class WarcFile:
    def __init__(self, path: str, file: _Stream) -> None:
        about = os.fstat(file.fileno())
        self.path, self.file, self.size, self.modified = path, file, about.st_size, about.st_mtime_ns
        self.start = file.read(1024)
        self.gzipped = self.start.startswith(_GZIP)

    def _open(self, offset: int) -> tuple[_Stream, _Member | None]:
        self.file.seek(offset)
        self.file.head = 0
        if not self.gzipped:
            return self.file, None
        member = _Member(self.file)
        return _Stream(member), member

    def records(self) -> Iterator[tuple[int, Any]]:
        """Yield (offset, record). After damage, yield (offset, None) and go on at whatever next looks like a record."""
        offset, is_arc, wasted = 0, False, 0
        while offset < self.size:
            stream, member = self._open(offset)
            try:
                if line := _first_line(stream):
                    is_arc = is_arc or line.startswith(b"filedesc://")
                    record = _parse(stream, line, is_arc)
                    yield offset, record
                    if member:
                        _drain(record.raw_stream)
                        self._check_one_record_per_member(_first_line(stream), is_arc)
                        _drain(stream)
                    elif stream.seek(min(record.raw_stream.limit, self.size), os.SEEK_CUR) > self.size:
                        raise EOFError
                offset = self.file.tell() - (len(member.inflater.unused_data) if member else 0)
            except (BadRecord, EOFError, zlib.error):
                yield offset, None
                # A record may start inside the damaged one's headers, but searching them every time is quadratic.
                wasted += self.file.head
                passed = max(self.file.head - _LONGEST_MARK, 0) if wasted > self.size else 0
                offset = self._next_start(offset + passed, is_arc)

    def _check_one_record_per_member(self, line: bytes, is_arc: bool) -> None:
        if line.startswith(b"http" if is_arc else b"WARC/"):
            raise ClewError(f"{self.path} was gzipped whole, not record by record; gunzip it and name the result.")

    def _next_start(self, offset: int, is_arc: bool) -> int:
        mark = _GZIP if self.gzipped else b"\nhttp" if is_arc else b"WARC/1."
        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as view:
            # A record's offset may be that of the blank lines before it.
            start = offset + len(view[offset : offset + 64]) - len(view[offset : offset + 64].lstrip())
            found = view.find(mark, start + 1)
        return self.size if found < 0 else found

    def read(self, offset: int, url: str) -> Response:
        """The response in the record at an offset. Raises BadRecord."""
        stream, member = self._open(offset)
        try:
            line = _first_line(stream)
            record = _parse(stream, line, not line.startswith(b"WARC/"))
            length = record.raw_stream.limit
            if length > MAX_RECORD_BYTES:
                raise too_large()
            body = record.raw_stream.read()
            if len(body) < length:
                announced = _announced_length(record)  # some writers get the record's own length wrong
                if announced is None or len(body) < announced:
                    raise EOFError
                body = body[:announced]
            if member:
                stream.read(MAX_LINE_BYTES)  # reaching the member's end tests its checksum
        except EOFError:
            raise BadRecord("the record is cut short") from None
        except zlib.error:
            raise BadRecord("the record is damaged") from None
        return _response(record, body, url)


def head_of(record: Any, url: str) -> Response:
    """A record's status and headers. The status is 0 if it has none."""
    if record.rec_type == "resource":
        return Response(url, 200, (("content-type", record.content_type),) if record.content_type else ())
    if not record.http_headers:
        return Response(url)
    status = _STATUS(record.http_headers.statusline)
    return Response(url, int(status[0]) if status else 0, without_coding(record.http_headers.headers))


def _response(record: Any, body: bytes, url: str) -> Response:
    response, field = head_of(record, url), record.rec_headers.get_header
    is_truncated = bool(field("WARC-Truncated"))
    if body and record.http_headers:
        body = decoded_body(body, record.http_headers.headers, is_truncated)
    if body or not is_truncated:
        response.body, response.size = body, len(body)
    else:
        response.size = _announced_length(record) or 0
    response.partial = bool(body and (is_truncated or field("WARC-Segment-Number")))
    response.location = redirect_target(response)
    with suppress(ValueError):
        date = datetime.fromisoformat(field("WARC-Date", ""))
        if 1970 <= date.year < 3000:  # Windows cannot format other years
            response.fetched_at = date.replace(tzinfo=UTC).timestamp()
    return response


def _announced_length(record: Any) -> int | None:
    length = record.http_headers.get_header("Content-Length", "") if record.http_headers else ""
    return int(length) if re.fullmatch("[0-9]{1,18}", length) else None


def _first_line(stream: _Stream) -> bytes:
    while (line := stream.readline()) and line.isspace():
        pass
    return line


def _parse(stream: _Stream, line: bytes, is_arc: bool) -> Any:
    try:
        record = _LOADER.parse_record_stream(stream, line, "arc" if is_arc else "warc", no_record_parse=True)
        if record.length is None:
            raise ValueError("no length")
        target = (record.rec_headers.get_header("WARC-Target-URI") or "").lower()
        if record.length:
            record.http_headers = _LOADER.load_http_headers(record.rec_type, target, record.raw_stream, record.length)
    except (OSError, EOFError):
        raise
    except Exception:  # warcio lets all manner of errors out of a malformed header
        raise BadRecord("the record is damaged") from None
    return record


def _drain(stream: Any) -> None:
    while stream.read(1 << 16):
        pass
