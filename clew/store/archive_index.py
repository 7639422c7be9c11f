"""The archive_index table: where an archive's records lie, kept so that resuming need not read it all again."""

import json
from typing import Any

from clew.store.codec import compress, decompress
from clew.store.database import Store


def load(store: Store) -> Any:
    """What was saved, or None."""
    data = store.one("SELECT data FROM archive_index")
    return data and json.loads(decompress(data))


def save(store: Store, index: Any) -> None:
    store.execute("INSERT OR REPLACE INTO archive_index VALUES (1, ?)", (compress(json.dumps(index).encode()),))
