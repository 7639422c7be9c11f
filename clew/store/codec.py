"""How a page's text, body, facts and links are packed in the store."""

import json
import struct
import threading
from collections.abc import Sequence

import zstandard

from clew.models import LINK_CLOSE, LINK_OPEN, Page, Response

SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2"})

_to_json = json.JSONEncoder(check_circular=False).encode
_local = threading.local()  # zstandard's contexts are worth keeping, and are not thread-safe


def compress(data: bytes) -> bytes:
    if not hasattr(_local, "compressor"):
        _local.compressor = zstandard.ZstdCompressor(level=1)
    compressor: zstandard.ZstdCompressor = _local.compressor
    return compressor.compress(data) if data else b""


def decompress(data: bytes) -> bytes:
    if not hasattr(_local, "decompressor"):
        _local.decompressor = zstandard.ZstdDecompressor()
    decompressor: zstandard.ZstdDecompressor = _local.decompressor
    return decompressor.decompress(data) if data else b""


def plain_text(stored: bytes) -> str:
    """A page's visible text, one block a line, the title first."""
    return without_marks(decompress(stored))


def without_marks(text: bytes) -> str:
    """The same, from `Page.text`."""
    return text.translate(None, LINK_OPEN + LINK_CLOSE).decode(errors="replace")


def pack_facts(response: Response, page: Page) -> tuple[str, str, str]:
    """A download's media type, and as JSON its headers and what it says about itself."""
    metadata: dict[str, str | bool] = {**page.metadata}
    for name in ("heading", "canonical", "encoding", "noindex", "nofollow", "markup"):
        if value := getattr(page, name):
            metadata[name] = value
    headers = [pair for pair in response.headers if pair[0] not in SECRET_HEADERS]
    return response.media_type, _to_json(headers), _to_json(metadata)


def pack_links(ids: Sequence[int], codes: Sequence[int]) -> bytes:
    """Each target's id in four bytes, little end first, and then each link's kind and flags in one."""
    return struct.pack(f"<{len(ids)}I", *ids) + bytes(codes)


def unpack_links(data: bytes) -> tuple[tuple[int, ...], bytes]:
    count = len(data) // 5
    return struct.unpack_from(f"<{count}I", data), data[4 * count :]
