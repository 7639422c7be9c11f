"""Which URL has a key: an exact index whose checkpoints stay quick as the crawl grows.

In an ordinary index each new key changes a page of its own, and a checkpoint must write them all. Here new keys wait in
memory, parted by hash into slices, and the slice that has waited longest is filed whole, into a few adjoining pages.
Waiting keys need no log: they are read back from the newest rows of the urls table.
"""

from collections.abc import Iterable

from xxhash import xxh32_intdigest

from clew.store.database import Store

# The bytes that may wait grow with the table, so that a key's share of the pages written stays the same.
MIN_WAITING, WAITING_A_URL, MAX_WAITING = 3_000_000, 6, 60_000_000
SLICES = 256

_OVERHEAD = 130  # bytes that a waiting key takes beyond its characters
# A slot is 31 bits of a key's hash, and then its URL's id. Keys may share a hash, so the URL's row has the last word.
_ID = (1 << 32) - 1
_SLOTS_A_SLICE = (1 << 63) // SLICES
_LOOK_UP = f"""
    SELECT key, id FROM {{}} CROSS JOIN keys ON slot BETWEEN column1 AND column1 + {_ID}
    CROSS JOIN urls ON id = slot & {_ID}
"""


class Keys:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._filed: list[int] = store.get("filed", [0] * SLICES)  # in each slice, the URLs up to this id
        self._waiting: list[dict[str, int]] = [{} for _ in range(SLICES)]  # slots by key
        self._bytes = 0
        for id, key in store.execute("SELECT id, key FROM urls WHERE id > ?", (min(self._filed),)):
            slot = _first_slot(key)
            if id > self._filed[slot // _SLOTS_A_SLICE]:
                self._hold(key, slot | id)

    def find(self, key: str) -> int:
        """The id of the URL with this key, or 0."""
        return self.find_all([key])[key]

    def find_all(self, keys: Iterable[str]) -> dict[str, int]:
        found, unsure = {}, []
        for key in keys:
            slot = _first_slot(key)
            part = slot // _SLOTS_A_SLICE
            id = found[key] = self._waiting[part].get(key, 0) & _ID
            if not id and self._filed[part]:
                unsure.append(slot)
        if unsure:
            found.update(row for row in self._store.each_of(_LOOK_UP, unsure) if row[0] in found)
        return found

    def add(self, key: str, id: int) -> None:
        """Take note of the newest URL."""
        self._hold(key, _first_slot(key) | id)
        while self._bytes > MIN_WAITING and self._bytes > min(WAITING_A_URL * id, MAX_WAITING):
            self._file([self._filed.index(min(self._filed))], id)

    def change(self, id: int, key: str) -> None:
        """Give a URL a key that no other has. Its old slot does no harm, but must not be left waiting."""
        self._hold(key, _first_slot(key) | id)
        self.file_all()
        self._store.execute("UPDATE urls SET key = ? WHERE id = ?", (key, id))

    def file_all(self) -> None:
        if self._bytes:
            self._file(range(SLICES), self._store.one("SELECT max(id) FROM urls"))

    def _hold(self, key: str, slot: int) -> None:
        self._waiting[slot // _SLOTS_A_SLICE][key] = slot
        self._bytes += len(key) + _OVERHEAD

    def _file(self, parts: Iterable[int], newest: int) -> None:
        for part in parts:
            waiting, self._waiting[part], self._filed[part] = self._waiting[part], {}, newest
            if waiting:
                self._bytes -= sum(map(len, waiting)) + _OVERHEAD * len(waiting)
                slots = str(sorted(waiting.values()))
                self._store.execute("INSERT OR IGNORE INTO keys SELECT value FROM json_each(?)", (slots,))
        self._store.set("filed", self._filed)


def _first_slot(key: str) -> int:
    return xxh32_intdigest(key.encode()) >> 1 << 32
