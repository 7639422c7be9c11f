"""Which URL has a key: an exact index whose checkpoints stay quick as the crawl grows.

In an ordinary index each new key changes a page of its own, and a checkpoint must write them all. Here new keys wait in
memory, parted by hash into slices, and the slice that has waited longest is filed whole, into a few adjoining pages.
Waiting keys need no log: they are read back from the newest rows of the urls table.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from xxhash import xxh32_intdigest

from clew.store import urls
from clew.store.database import Store

# The bytes that may wait grow with the table, so that a key's share of the pages written stays the same.
MIN_WAITING, WAITING_A_URL, MAX_WAITING = 3_000_000, 6, 60_000_000
SLICES = 256
MAX_NEW = 500  # keys, which are hashed and parted in one go

_OVERHEAD = 130  # bytes that a waiting key takes beyond its characters
# A slot is 31 bits of a key's hash, and then its URL's id. Keys may share a hash, so the URL's row has the last word.
_ID = (1 << 32) - 1
_SLICE_SHIFT = 24  # a hash's first byte names its slice
_LOOK_UP = f"""
    SELECT key, id FROM {{}} CROSS JOIN keys ON slot BETWEEN column1 AND column1 + {_ID}
    CROSS JOIN urls ON id = slot & {_ID}
"""


class Keys:
    """Finds the id of a URL by its key."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._filed = store.meta.filed or [0] * SLICES  # in each slice, the URLs up to this id
        self._waiting: list[dict[str, int]] = [{} for _ in range(SLICES)]  # slots by key
        self._bytes = 0
        self._new: dict[str, int] = {}  # ids by key, of the newest URLs, which are still to be parted into slices
        rows = store.execute("SELECT key, id FROM urls WHERE id > ?", (min(self._filed),))
        while some := rows.fetchmany(MAX_NEW):
            self._hold({key: id for key, id in some if id > self._filed[xxh32_intdigest(key.encode()) >> _SLICE_SHIFT]})

    def find(self, key: str) -> int:
        """The id of the URL with this key, or 0."""
        return self._new.get(key) or self._look_up([key])[key]

    def find_all(self, keys: Sequence[str]) -> dict[str, int]:
        self._part()
        return self._look_up(keys)

    def add(self, key: str, id: int) -> None:
        """Take note of the newest URL."""
        self._new[key] = id
        if len(self._new) >= MAX_NEW:
            self._part()

    def change(self, id: int, key: str) -> None:
        """Give a URL a key that no other has. Its old slot does no harm, but must not be left waiting."""
        self._hold({key: id})
        self.file_all()
        self._store.execute("UPDATE urls SET key = ? WHERE id = ?", (key, id))

    def file_all(self) -> None:
        self._part()
        if self._bytes:
            self._file(range(SLICES), urls.newest(self._store))

    def _look_up(self, keys: Sequence[str]) -> dict[str, int]:
        found, unsure, waiting, filed = {}, [], self._waiting, self._filed
        for key, hash in zip(keys, _hashes(keys), strict=True):
            id = found[key] = waiting[hash >> _SLICE_SHIFT].get(key, 0) & _ID
            if not id and filed[hash >> _SLICE_SHIFT]:
                unsure.append(hash >> 1 << 32)
        if unsure:  # a URL's row is written before its key is filed, and no deferred write changes the key
            rows = self._store.each_of(_LOOK_UP, unsure, fresh=False)
            found.update(row for row in rows if row[0] in found)
        return found

    def _part(self) -> None:
        if self._new:
            self._hold(self._new)
            _, newest = self._new.popitem()
            self._new.clear()
            if self._is_full(newest):
                self._store.catch_up()
                self._file(self._longest_waiting(newest), newest)

    def _is_full(self, count: int) -> bool:
        return self._bytes > max(MIN_WAITING, min(WAITING_A_URL * count, MAX_WAITING))

    def _longest_waiting(self, count: int) -> Iterator[int]:
        while self._is_full(count):
            yield self._filed.index(min(self._filed))

    def _hold(self, ids: dict[str, int]) -> None:
        waiting = self._waiting
        for (key, id), hash in zip(ids.items(), _hashes(ids), strict=True):
            waiting[hash >> _SLICE_SHIFT][key] = hash >> 1 << 32 | id
        self._bytes += _size(ids)

    def _file(self, parts: Iterable[int], newest: int) -> None:
        for part in parts:
            waiting, self._waiting[part], self._filed[part] = self._waiting[part], {}, newest
            if waiting:
                self._bytes -= _size(waiting)
                slots = str(sorted(waiting.values()))
                self._store.execute("INSERT OR IGNORE INTO keys SELECT value FROM json_each(?)", (slots,))
        self._store.meta.filed = self._filed


def _size(keys: Collection[str]) -> int:
    return sum(map(len, keys)) + _OVERHEAD * len(keys)


def _hashes(keys: Iterable[str]) -> Iterator[int]:
    return map(xxh32_intdigest, map(str.encode, keys))
