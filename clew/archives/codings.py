"""Decompressing a stored body according to its Content-Encoding and Transfer-Encoding."""

from collections.abc import Iterator
from io import BytesIO

import zstandard
from warcio.bufferedreaders import ChunkedDataReader

from clew.archives.directory import MAX_RECORD_BYTES, BadRecord, too_large
from clew.models import MAX_CODINGS
from clew.system.codings import DECODING_ERRORS, inflated, unbrotlied

_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")
_GZIP = b"\x1f\x8b"


def decoded_body(body: bytes, headers: list[tuple[str, str]], truncated: bool) -> bytes:
    """Undo the codings that the headers declare. A `truncated` body may end early. Raises BadRecord."""
    declared = ""
    for wanted in ("content-encoding", "transfer-encoding"):  # in the order that a server applies them
        declared += "".join(f"{value.lower()}," for name, value in headers if name.lower() == wanted)
    if "chunked" in declared:
        body = ChunkedDataReader(BytesIO(body)).read()
    codings = [coding for label in declared.split(",") if (coding := label.strip()) in _CODINGS]
    if len(codings) > MAX_CODINGS:
        raise BadRecord(f"the body has more than {MAX_CODINGS} codings")
    for coding in reversed(codings):
        decoded = bytearray()
        try:
            for piece in _decoded(body, coding):
                decoded += piece
                if len(decoded) > MAX_RECORD_BYTES:
                    raise too_large()
        except (EOFError, zstandard.ZstdError, *DECODING_ERRORS) as error:
            if not (truncated and decoded and isinstance(error, EOFError)):
                if _was_decoded(body, coding):
                    continue
                raise BadRecord(f"the body's {coding} coding is damaged") from None
        body = bytes(decoded)
    return body


def _was_decoded(body: bytes, coding: str) -> bool:
    """Whether the body is already decoded. Many WARC writers decode it but keep its Content-Encoding header."""
    if coding.endswith("gzip"):
        return not body.startswith(_GZIP)
    return body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") or body.isascii()


def _decoded(body: bytes, coding: str) -> Iterator[bytes]:
    pieces = (body[start : start + 256] for start in range(0, len(body), 256))
    if coding == "br":
        yield from unbrotlied(pieces)
    elif coding == "zstd":  # its decoder takes no limit, but 256 bytes cannot hold more than 8 MiB
        decoder = zstandard.ZstdDecompressor().decompressobj()
        yield from (decoder.decompress(piece) for piece in pieces if not decoder.eof)
        if not decoder.eof:
            raise EOFError
    else:
        yield from inflated(pieces, gzip=body.startswith(_GZIP))
