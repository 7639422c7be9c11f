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

TABLE_BITS = 1 << 28  # 32 MiB. The top 25 bits of a hash choose a byte, and the next 3 a bit
MAX_PHRASES = TABLE_BITS // 8

_BITS = np.array([1 << bit for bit in range(8)], np.uint8)


class SeenPhrases:
    """A set of hashes. Under the name of a family, it also holds that family's template."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = np.zeros(TABLE_BITS // 8, np.uint8)
        self._count = 0
        self._unsaved: list[bytes] = []
        for saved in evidence.phrases(store):
            self._set(hashes(saved))

    def are_unseen(self, phrases: Hashes) -> NDArray[np.bool_]:
        unseen: NDArray[np.bool_] = self._table.take(phrases >> 7) & _BITS.take(phrases >> 4 & 7) == 0
        return unseen

    def count_unseen(self, phrases: Hashes) -> int:
        return int(np.count_nonzero(self.are_unseen(phrases)))

    def outside_templates(self, phrases: Hashes, families: list[str]) -> Hashes:
        salts = np.array([xxh32_intdigest(name.encode()) for name in families], np.uint32)
        outside: Hashes = phrases[self.are_unseen(phrases ^ salts[:, None]).all(0)]
        return outside

    def add(self, phrases: Hashes) -> None:
        """Add hashes to the set. Pass only unseen ones, since all of them are written to the store."""
        if self._count >= MAX_PHRASES:
            self._table[:] = self._count = 0
            self._unsaved.clear()
            evidence.forget_phrases(self._store)
        self._set(phrases)
        self._unsaved.append(phrases.tobytes())

    def add_template(self, phrases: Hashes, family: str) -> None:
        self.add(phrases ^ np.uint32(xxh32_intdigest(family.encode())))

    def save(self) -> None:
        if unsaved := b"".join(self._unsaved):
            evidence.add_phrases(self._store, unsaved)
        self._unsaved.clear()

    def _set(self, phrases: Hashes) -> None:
        np.bitwise_or.at(self._table, phrases >> 7, _BITS.take(phrases >> 4 & 7))
        self._count += len(phrases)
