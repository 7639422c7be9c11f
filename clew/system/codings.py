"""Decompressing an HTTP body piece by piece, so that the caller can stop a compression bomb.

A decoder raises EOFError for a truncated body, and one of DECODING_ERRORS for any other fault. It yields after every
step, even a step that gave no bytes, so that the caller can also enforce a time limit.
"""

import zlib
from collections.abc import Iterator

import brotli

PIECE_BYTES = 262_144  # the most that is decoded at a time
DECODING_ERRORS = (zlib.error, brotli.error)


def inflated(pieces: Iterator[bytes], *, gzip: bool) -> Iterator[bytes]:
    stream = None
    data = b""
    for piece in pieces:
        data += piece
        while data:
            if stream is None or stream.eof:
                if len(data) < 2:
                    break
                is_gzip = data.startswith(b"\x1f\x8b")
                if stream is not None and not (gzip and is_gzip):
                    # Browsers ignore what follows the end, unless it is a further gzip member.
                    for _ in pieces:
                        pass
                    return
                # Servers send "deflate" both with zlib's header, as they should, and without.
                is_zlib = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
                has_header = gzip or is_gzip or is_zlib
                stream = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
            while True:
                plain = stream.decompress(data, PIECE_BYTES)
                yield plain
                data = stream.unused_data if stream.eof else stream.unconsumed_tail
                if stream.eof or len(plain) < PIECE_BYTES:
                    break
    if data if stream is None else not stream.eof:
        raise EOFError


def unbrotlied(pieces: Iterator[bytes]) -> Iterator[bytes]:
    stream = brotli.Decompressor()
    begun = False
    for piece in pieces:
        begun = begun or bool(piece)
        while not stream.is_finished():
            plain = stream.process(piece, output_buffer_limit=PIECE_BYTES)
            yield plain
            piece = b""
            if not plain and stream.can_accept_more_data():
                break
    if begun and not stream.is_finished():
        raise EOFError
