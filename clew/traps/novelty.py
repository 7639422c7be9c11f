"""Which phrases the crawl has seen, as one bit each in a table of fixed size.

Two phrases can share a bit, which makes new text look a little less new. When a quarter of the bits are set the
table is emptied, so that error stays bounded, and forgetting errs toward crawling more.
"""

from collections.abc import Sequence
from itertools import accumulate
from struct import iter_unpack

import numpy as np
from numpy.typing import NDArray

from clew.store.database import Store

BITS = 1 << 28  # 32 MiB
FULL = BITS // 4
LOG_LIMIT = BITS // 32  # phrases in the saved log, which then is as large as the table that replaces it
CHUNK = 1 << 20


class Novelty:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = np.zeros(BITS // 8, np.uint8)
        self._recent: set[int] = set()  # bits that are still to be set in the table
        self._foreseen: dict[bytes, list[int]] = {}  # the bits of a page's phrases that the table lacks
        self._pending: list[NDArray[np.uint32]] = []  # for the log
        self._set: int = store.get("phrases", 0)
        self._logged = 0
        filled = 0
        for is_bitmap, data in store.execute("SELECT is_bitmap, data FROM phrases ORDER BY id"):
            if is_bitmap:
                self._table[filled : filled + len(data)] = np.frombuffer(data, np.uint8)
                filled += len(data)
            else:
                self._mark(np.frombuffer(data, "<u4"))
                self._logged += len(data) // 4

    def foresee(self, pages: Sequence[bytes]) -> None:
        """Look many pages' phrases up in the table at once, which costs little more than one page's."""
        self._settle()
        bits = np.frombuffer(b"".join(pages), "<u4") & np.uint32(BITS - 1)
        places = np.flatnonzero((self._table.take(bits >> 3) >> (bits & 7).astype(np.uint8)) & 1 == 0)
        found = bits.take(places).tolist()
        ends = places.searchsorted([*accumulate(len(page) // 4 for page in pages)]).tolist()
        self._foreseen = {page: found[start:end] for page, start, end in zip(pages, [0, *ends], ends, strict=False)}

    def add(self, phrases: bytes, salt: int = 0) -> int:
        """Take note of a page's phrases, and say how many were new. A salt keeps a family's own account."""
        found = None if salt else self._foreseen.get(phrases)
        if found is None:  # most such pages are short, and not worth calling NumPy for
            table, bits = self._table.data, [(each ^ salt) % BITS for (each,) in iter_unpack("<I", phrases)]
            found = [bit for bit in bits if not table[bit >> 3] >> (bit & 7) & 1]
        before = len(self._recent)
        self._recent.update(found)
        new = len(self._recent) - before
        self._set += new
        if self._set >= FULL:
            self._settle()
            self._table[:] = 0
            self._set = 0
            self._forget_log()
        return new

    def flush(self) -> None:
        self._settle()
        if self._pending:
            data = np.concatenate(self._pending).astype("<u4").tobytes()
            self._pending.clear()
            self._logged += len(data) // 4
            if self._logged < LOG_LIMIT:
                self._store.execute("INSERT INTO phrases VALUES (NULL, 0, ?)", (data,))
            else:
                self._forget_log()
                for start in range(0, len(self._table), CHUNK):
                    self._store.execute(
                        "INSERT INTO phrases VALUES (NULL, 1, ?)", (self._table[start : start + CHUNK].data,)
                    )
        self._store.set("phrases", self._set)

    def _settle(self) -> None:
        self._foreseen.clear()
        if self._recent:
            self._pending.append(np.fromiter(self._recent, np.uint32, len(self._recent)))
            self._mark(self._pending[-1])
            self._recent = set()

    def _mark(self, bits: NDArray[np.uint32]) -> None:
        while len(bits):  # of two bits in one byte, a pass may set only one
            where, masks = (bits >> 3).astype(np.intp), (1 << (bits & 7)).astype(np.uint8)
            self._table.put(where, self._table.take(where) | masks)
            bits = bits[self._table.take(where) & masks == 0]

    def _forget_log(self) -> None:
        self._store.execute("DELETE FROM phrases")
        self._pending.clear()
        self._logged = 0
