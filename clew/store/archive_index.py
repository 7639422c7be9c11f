"""The archive_index table: where an archive's records lie, saved so that resuming need not read it all again."""

import json
from typing import Any

from clew.store.codec import compress, decompress
from clew.store.database import Store


def load(store: Store, version: str) -> Any:
    """The saved index, or None if there is none of this version."""
    data = store.one("SELECT data FROM archive_index")
    saved_version, _, index = decompress(data).partition(b"\n") if data else (b"", b"", b"")
    return json.loads(index) if saved_version == version.encode() else None


def save(store: Store, version: str, index: Any) -> None:
    data = compress(f"{version}\n{json.dumps(index)}".encode())
    store.execute("INSERT OR REPLACE INTO archive_index VALUES (1, ?)", (data,))
