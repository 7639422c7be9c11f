"""Finding a URL by its key: an exact index whose checkpoints stay quick as the crawl grows.

In an ordinary index each new key changes a page of its own, and a checkpoint must write them all. Here new keys wait in
memory, split by hash into slices. The oldest slice is written ("filed") whole, which changes only a few adjacent pages.
Waiting keys need no log: they are read back from the newest rows of the urls table.
"""

from xxhash import xxh32_intdigest

from clew.store import urls
from clew.store.database import Store

MAX_WAITING_BYTES = 40_000_000  # bytes
SLICES = 256
SLICES_AT_ONCE = 4

_OVERHEAD = 130  # bytes that a waiting key takes beyond its characters
# A slot is 31 bits of a key's hash, and then its URL's id. Keys may share a hash, so lookups compare the key too.
_ID = (1 << 32) - 1
_SLICE_SHIFT = 24  # a hash's first byte names its slice
_LOOK_UP = f"SELECT id FROM keys CROSS JOIN urls ON id = slot & {_ID} WHERE slot BETWEEN ?1 AND ?1 + {_ID} AND key = ?2"


class Keys:
    """Finds the id of a URL by its key."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._filed = store.meta.filed or [0] * SLICES  # in each slice, the URLs up to this id
        self._waiting: list[dict[str, int]] = [{} for _ in range(SLICES)]  # slots by key
        self._bytes = 0
        for key, id in store.execute("SELECT key, id FROM urls WHERE id > ?", (min(self._filed),)):
            if id > self._filed[xxh32_intdigest(key.encode()) >> _SLICE_SHIFT]:
                self._hold(key, id)

    def find(self, key: str) -> int:
        """The id of the URL with this key, or 0."""
        hash = xxh32_intdigest(key.encode())
        id = self._waiting[hash >> _SLICE_SHIFT].get(key, 0) & _ID
        if id or not self._filed[hash >> _SLICE_SHIFT]:
            return id
        # A URL's row is written before its key is filed, so this need not wait for deferred writes.
        row = self._store.connection.execute(_LOOK_UP, (hash >> 1 << 32, key)).fetchone()
        return row[0] if row else 0

    def add(self, key: str, id: int) -> None:
        """Add the key of the newest URL."""
        self._hold(key, id)
        if self._bytes > MAX_WAITING_BYTES:
            for _ in range(SLICES_AT_ONCE):
                self._file(self._filed.index(min(self._filed)), id)
            self._store.meta.filed = self._filed

    def change(self, id: int, key: str) -> None:
        """Give a URL a key that no other has. Its old slot does no harm, but must not be left waiting."""
        self._hold(key, id)
        self.file_all()
        self._store.execute("UPDATE urls SET key = ? WHERE id = ?", (key, id))

    def file_all(self) -> None:
        if self._bytes:
            newest = urls.newest(self._store)
            for part in range(SLICES):
                self._file(part, newest)
            self._store.meta.filed = self._filed

    def _hold(self, key: str, id: int) -> None:
        hash = xxh32_intdigest(key.encode())
        self._waiting[hash >> _SLICE_SHIFT][key] = hash >> 1 << 32 | id
        self._bytes += len(key) + _OVERHEAD

    def _file(self, part: int, newest: int) -> None:
        waiting, self._waiting[part], self._filed[part] = self._waiting[part], {}, newest
        self._bytes -= sum(map(len, waiting)) + _OVERHEAD * len(waiting)
        slots = str(sorted(waiting.values()))
        self._store.execute("INSERT OR IGNORE INTO keys SELECT value FROM json_each(?)", (slots,))
