"""Reading a live response's body: within the size limit, decompressed, and only if it is wanted.

urllib3 can decompress too, but does not notice when a compressed body is truncated.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Final

from urllib3 import HTTPResponse

from clew.downloader.sockets import FetchError, exchange
from clew.mediatypes import CHECKS_READ
from clew.models import MAX_CODINGS, Request, Response
from clew.parsing.sniffing import SNIFFED_BYTES, Format, format_of, is_pdf, is_readable
from clew.system.codings import PIECE_BYTES, inflated, unbrotlied

# An unwanted body is read, to keep its connection, only while that is cheaper than a new one.
DRAIN_BYTES: Final = 65_536
DRAIN_SECONDS: Final = 0.25


def is_wanted(request: Request, media_type: str) -> bool:
    if request.body == "checked":
        return media_type.endswith(CHECKS_READ)
    if request.body == "html":
        return media_type in ("text/html", "application/xhtml+xml")
    if request.pdf and media_type in ("application/pdf", "application/x-pdf"):
        return True
    return request.body == "any" or (request.body == "text" and is_readable(media_type))


def drain(answer: HTTPResponse) -> None:
    """Read an unwanted body to its end, which gives its connection back to the pool, unless that takes long."""
    if not answer.connection or answer.connection.is_closed or (answer.length_remaining or 0) > DRAIN_BYTES:
        return
    exchange.deadline = min(exchange.deadline, time.monotonic() + DRAIN_SECONDS)
    with suppress(Exception):  # the status is the answer, whatever becomes of the body
        for _ in _received(answer):
            if answer.tell() > DRAIN_BYTES:
                return


def read_body(request: Request, response: Response, answer: HTTPResponse) -> bytes | None:
    """The decoded body, or None if only text is wanted and its first bytes show that it is binary."""
    received = _received(answer)
    pieces = _decoded(received, answer)
    is_announced_too_large = pieces is received and response.size > request.max_bytes and not request.truncate
    body = b""
    if request.body == "text":
        body = _read_at_least(pieces, min(SNIFFED_BYTES, request.max_bytes + 1))
        # A short body that has all arrived costs nothing more to keep.
        is_cheap = answer.length_remaining == 0 and len(body) <= min(request.max_bytes, DRAIN_BYTES)
        if len(body) >= SNIFFED_BYTES and not is_cheap and _is_unwanted_binary(body, request, response):
            return None
    if not is_announced_too_large:
        body += _read_at_least(pieces, request.max_bytes + 1 - len(body))
    if is_announced_too_large or (len(body) > request.max_bytes and not request.truncate):
        raise FetchError("too-large", f"the body is larger than {request.max_bytes:,} bytes")
    return body[: request.max_bytes]


def _is_unwanted_binary(start: bytes, request: Request, response: Response) -> bool:
    form = format_of(start, response.media_type, response.header("content-type"))
    return form is Format.BINARY and not (request.pdf and is_pdf(start))


def _read_at_least(pieces: Iterator[bytes], size: int) -> bytes:
    """Fewer bytes only if the body ends first."""
    data = bytearray()
    while len(data) < size and (piece := next(pieces, None)) is not None:
        data += piece
    return bytes(data)


def _decoded(pieces: Iterator[bytes], answer: HTTPResponse) -> Iterator[bytes]:
    declared = ",".join(answer.headers.getlist("content-encoding") + answer.headers.getlist("transfer-encoding"))
    codings = [coding for label in declared.lower().split(",") if (coding := label.strip()) != "chunked"]
    if len(codings) > MAX_CODINGS or "zstd" in codings or "compress" in codings:
        raise FetchError("protocol", "the body is compressed in a way that was not asked for")
    # Like a browser, ignore other labels: servers put "none" and "utf-8" here.
    for coding in reversed(codings):
        if coding in ("gzip", "x-gzip", "deflate", "br"):
            pieces = _in_time(unbrotlied(pieces) if coding == "br" else inflated(pieces, gzip=coding != "deflate"))
    return pieces


def _received(answer: HTTPResponse) -> Iterator[bytes]:
    return iter(partial(answer.read1, PIECE_BYTES, decode_content=False), b"")


def _in_time(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Check the deadline between pieces, since nested compression can run for long without reading the socket."""
    for piece in pieces:
        if time.monotonic() > exchange.deadline:
            raise TimeoutError
        yield piece
