"""The phrases and pictures that the crawl has seen, as one bit each in a table of fixed size.

Two phrases can share a bit, which makes new text look a little less new. The table is emptied when an eighth of its
bits are set. That bounds the error, and forgetting errs toward crawling more.
"""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from clew.store import evidence
from clew.store.database import Store
from clew.traps.fingerprint import Hashes, hashes

TABLE_BITS = 1 << 28  # 32 MiB
MAX_PHRASES = TABLE_BITS // 8


class SeenPhrases:
    """A set of hashes. Under the name of a family, it also holds that family's template."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = np.zeros(TABLE_BITS // 8, np.uint8)
        self._count = 0
        self._unsaved: list[bytes] = []
        for saved in evidence.phrases(store):
            self._set(hashes(saved))

    def unseen(self, phrases: Hashes, family: str = "") -> Hashes:
        places, bits = _bits(_salted(phrases, family))
        unseen: Hashes = phrases[self._table[places] & bits == 0]
        return unseen

    def add(self, phrases: Hashes, family: str = "") -> None:
        """`phrases` should be unseen ones, since each is saved."""
        if self._count >= MAX_PHRASES:
            self._table[:] = self._count = 0
            self._unsaved.clear()
            evidence.forget_phrases(self._store)
        if len(phrases):
            self._set(salted := _salted(phrases, family))
            self._unsaved.append(salted.tobytes())

    def save(self) -> None:
        if unsaved := b"".join(self._unsaved):
            evidence.add_phrases(self._store, unsaved)
        self._unsaved.clear()

    def _set(self, phrases: Hashes) -> None:
        np.bitwise_or.at(self._table, *_bits(phrases))
        self._count += len(phrases)


def _salted(phrases: Hashes, family: str) -> Hashes:
    return phrases ^ np.uint32(xxh32_intdigest(family.encode())) if family else phrases


def _bits(phrases: Hashes) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """Each phrase's byte in the table, and its bit in that byte."""
    return ((phrases >> 7) % (TABLE_BITS // 8)).astype(np.intp), (1 << (phrases >> 4 & 7)).astype(np.uint8)
