"""Undoing the content codings of a body that is held whole. The downloader undoes those of a live one as it arrives."""

import zlib

from clew.archives.archive import MAX_RECORD_BYTES, BadRecord, too_large
from clew.models import MAX_CODINGS

_GZIP = b"\x1f\x8b"


def uncoded(body: bytes, declared: str, truncated: bool) -> bytes:
    """A body free of the codings that its headers list. A `truncated` one may end early. Raises BadRecord."""
    codings = [coding for label in declared.lower().split(",") if (coding := label.strip()) in _DECODERS]
    if len(codings) > MAX_CODINGS:
        raise BadRecord(f"the body has more than {MAX_CODINGS} codings")
    for coding in reversed(codings):
        try:
            decoded, complete = _DECODERS[coding](body)
        except ValueError:
            decoded, complete = b"", False
        if len(decoded) > MAX_RECORD_BYTES:
            raise too_large()
        if complete or (truncated and decoded):
            body = decoded
        elif not _was_decoded(body, coding):
            raise BadRecord(f"the body's {coding} coding is damaged")
    return body


def _was_decoded(body: bytes, coding: str) -> bool:
    """Many writers store the decoded body under the headers that came with the coded one."""
    if coding.endswith("gzip"):
        return not body.startswith(_GZIP)
    return body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") or body.isascii()


def _inflate(body: bytes) -> tuple[bytes, bool]:
    for window in (32 + zlib.MAX_WBITS, -zlib.MAX_WBITS):  # gzip or zlib; then bare, as some servers send it
        inflater = zlib.decompressobj(window)
        try:
            decoded = inflater.decompress(body, MAX_RECORD_BYTES + 1)
            if body.startswith(_GZIP) and inflater.unused_data.startswith(_GZIP):
                return _gunzip_members(body)
            return decoded, inflater.eof
        except zlib.error:
            continue
    raise ValueError("not deflate")


def _gunzip_members(body: bytes) -> tuple[bytes, bool]:
    """Gzip members laid end to end are one body. Whatever else follows them is ignored, as in a live fetch."""
    decoded, at = bytearray(), 0
    while body.startswith(_GZIP, at):
        inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
        while not inflater.eof:
            piece = body[at : at + 4096]  # zlib copies what it leaves unused, once for each member
            if not piece or len(decoded) > MAX_RECORD_BYTES:
                return bytes(decoded), False
            decoded += inflater.decompress(piece)
            at += len(piece) - len(inflater.unused_data)
    return bytes(decoded), True


def _unbrotli(body: bytes) -> tuple[bytes, bool]:
    import brotli

    decoder = brotli.Decompressor()
    try:
        return decoder.process(body, output_buffer_limit=MAX_RECORD_BYTES + 1), decoder.is_finished()
    except brotli.error:
        raise ValueError("not brotli") from None


def _unzstd(body: bytes) -> tuple[bytes, bool]:
    import zstandard

    decoder, decoded = zstandard.ZstdDecompressor().decompressobj(), bytearray()
    try:
        # This decoder takes no limit, but 256 bytes cannot hold more than 8 MiB.
        for start in range(0, len(body), 256):
            decoded += decoder.decompress(body[start : start + 256])
            if decoder.eof or len(decoded) > MAX_RECORD_BYTES:
                break
    except zstandard.ZstdError:
        raise ValueError("not zstd") from None
    return bytes(decoded), decoder.eof


# Each gives what it could decode, and whether that was all; or raises ValueError.
_DECODERS = {"gzip": _inflate, "x-gzip": _inflate, "deflate": _inflate, "br": _unbrotli, "zstd": _unzstd}
