"""The records of one WARC or ARC file, and their bodies.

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
from dataclasses import dataclass
from typing import Any

from warcio.bufferedreaders import ChunkedDataReader
from warcio.recordloader import ArcWarcRecordLoader

from clew.archives.archive import MAX_RECORD_BYTES, BadRecord, too_large
from clew.archives.codings import uncoded
from clew.errors import ClewError

MAX_LINE_BYTES = 1 << 16
MAX_HEAD_BYTES = 1_000_000  # of a record's own headers and its response's

_GZIP = b"\x1f\x8b\x08"
_LONGEST_MARK = len(b"\nWARC/1.")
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


@dataclass(frozen=True)
class Damage:
    """The offset of a damaged record."""

    offset: int


class WarcFile:
    """Methods raise OSError when the file cannot be read at all."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.file = _Stream(io.FileIO(path))
        self.size = os.fstat(self.file.fileno()).st_size
        self.gzipped = self.file.read(3) == _GZIP

    def close(self) -> None:
        self.file.close()

    def _open(self, offset: int) -> tuple[_Stream, _Member | None]:
        self.file.seek(offset)
        self.file.head = 0
        if not self.gzipped:
            return self.file, None
        member = _Member(self.file)
        return _Stream(member), member

    def records(self) -> Iterator[tuple[int, Any] | Damage]:
        """Yield (offset, record) for each record.

        After a Damage, continue at the next bytes that look like a record.
        """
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
                yield Damage(offset)
                # A record may start inside the damaged one's headers, but searching them every time is quadratic.
                wasted += self.file.head
                passed = max(self.file.head - _LONGEST_MARK, 0) if wasted > self.size else 0
                offset = self._next_start(offset + passed, is_arc)

    def _check_one_record_per_member(self, line: bytes, is_arc: bool) -> None:
        if line.startswith(b"http" if is_arc else b"WARC/"):
            raise ClewError(
                f"{self.path} was gzipped as a whole, so its records cannot be reached one by one; "
                "unpack it with gunzip and name the result."
            )

    def _next_start(self, offset: int, is_arc: bool) -> int:
        mark = _GZIP if self.gzipped else b"\nhttp" if is_arc else b"WARC/1."
        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as view:
            # A record's offset may be that of the blank lines before it.
            start = offset + len(view[offset : offset + 64]) - len(view[offset : offset + 64].lstrip())
            found = view.find(mark, start + 1)
        return self.size if found < 0 else found

    def read(self, offset: int) -> tuple[Any, bytes]:
        """A record, and its body free of any coding. Raises BadRecord."""
        stream, member = self._open(offset)
        try:
            line = _first_line(stream)
            record = _parse(stream, line, not line.startswith(b"WARC/"))
            length = record.raw_stream.limit
            if length > MAX_RECORD_BYTES:
                raise too_large()
            body = record.raw_stream.read()
            if len(body) < length:
                body = _whole(body, record.http_headers)
            if member:
                stream.read(MAX_LINE_BYTES)  # reaching the member's end tests its checksum
        except EOFError:
            raise BadRecord("the record is cut short") from None
        except zlib.error:
            raise BadRecord("the record is damaged") from None
        if record.http_headers and body:
            body = _decode(body, record.http_headers, bool(record.rec_headers.get_header("WARC-Truncated")))
        return record, body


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


def _whole(body: bytes, headers: Any) -> bytes:
    """Trim a short record's body to its HTTP Content-Length. Raises EOFError if even that much is missing."""
    announced = (headers.get_header("Content-Length") or "") if headers else ""
    if not re.fullmatch("[0-9]{1,18}", announced) or len(body) < int(announced):
        raise EOFError
    return body[: int(announced)]


def _drain(stream: Any) -> None:
    while stream.read(1 << 16):
        pass


def _decode(body: bytes, headers: Any, truncated: bool) -> bytes:
    content, transfer = (
        ",".join(value for name, value in headers.headers if name.lower() == wanted).lower()
        for wanted in ("content-encoding", "transfer-encoding")
    )
    if "chunked" in transfer:
        body = ChunkedDataReader(io.BytesIO(body)).read()
    return uncoded(body, f"{content},{transfer}", truncated)
