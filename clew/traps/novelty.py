"""Which phrases the crawl has seen, as one bit each in a table of fixed size.

Two phrases can share a bit, which makes new text look a little less new. When a quarter of the bits are set the
table is emptied, so that error stays bounded, and forgetting errs toward crawling more.
"""

import numpy as np
from numpy.typing import NDArray

from clew.store import evidence
from clew.store.database import Store

BITS = 1 << 28  # 32 MiB
FULL = BITS // 4
LOG_LIMIT = BITS // 32  # phrases in the saved log, which then is as large as the table that replaces it
CHUNK = 1 << 20

Bits = NDArray[np.uint32]
Places = NDArray[np.intp]
Masks = NDArray[np.uint8]

_MASKS = np.array([1 << bit for bit in range(8)], np.uint8)


class Novelty:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = np.zeros(BITS // 8, np.uint8)
        self._pending: list[Bits] = []  # for the log
        self._set = store.meta.phrases
        self._logged = 0
        filled = 0
        for is_bitmap, data in evidence.phrases(store):
            if is_bitmap:
                self._table[filled : filled + len(data)] = np.frombuffer(data, np.uint8)
                filled += len(data)
            else:
                self._mark(np.frombuffer(data, "<u4"))
                self._logged += len(data) // 4

    def count(self, phrases: bytes, salt: int = 0) -> int:
        """How many of a page's phrases are new. Takes no note of them."""
        return len(self._unset(*_spots(_bits(phrases, salt))))

    def add(self, phrases: bytes, salt: int = 0) -> int:
        """Take note of a page's phrases, and say how many were new. A salt keeps a family's own account."""
        bits = _bits(phrases, salt)
        where, masks = _spots(bits)
        if not len(bits) or not len(new := self._unset(where, masks)):
            return 0
        np.bitwise_or.at(self._table, where, masks)
        self._pending.append(bits.take(new))
        self._set += len(new)
        if self._set >= FULL:
            self._table[:] = 0
            self._set = 0
            self._forget_log()
        return len(new)

    def flush(self) -> None:
        if self._pending:
            data = np.concatenate(self._pending).astype("<u4").tobytes()
            self._pending.clear()
            self._logged += len(data) // 4
            if self._logged < LOG_LIMIT:
                evidence.add_phrases(self._store, data, is_bitmap=False)
            else:
                self._forget_log()
                for start in range(0, len(self._table), CHUNK):
                    evidence.add_phrases(self._store, self._table[start : start + CHUNK].data, is_bitmap=True)
        self._store.meta.phrases = self._set

    def _unset(self, where: Places, masks: Masks) -> Places:
        unset: Places = np.logical_not(self._table.take(where) & masks).nonzero()[0]
        return unset

    def _mark(self, bits: Bits) -> None:
        """As `bitwise_or.at` would, but several times as quickly for the millions in a log."""
        while len(bits):  # of two bits in one byte, a pass may set only one
            where, masks = _spots(bits)
            self._table.put(where, self._table.take(where) | masks)
            bits = bits.take(self._unset(where, masks))

    def _forget_log(self) -> None:
        evidence.forget_phrases(self._store)
        self._pending.clear()
        self._logged = 0


def _bits(phrases: bytes, salt: int) -> Bits:
    bits: Bits = (np.frombuffer(phrases, "<u4") ^ np.uint32(salt)) & np.uint32(BITS - 1)
    return bits


def _spots(bits: Bits) -> tuple[Places, Masks]:
    return (bits >> 3).astype(np.intp), _MASKS.take(bits & 7)
