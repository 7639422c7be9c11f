"""What a student's own code has answered about each URL, so that it is asked only once.

No deferred write touches this table, so none is waited for.
"""

import json
from typing import Any

from clew.store.database import Store

NEVER: Any = object()


def answer(store: Store, code: str, url: str) -> Any:
    """NEVER if that code has not been asked."""
    row = store.connection.execute("SELECT answer FROM asked WHERE url = ? AND code = ?", (url, code)).fetchone()
    return json.loads(row[0]) if row else NEVER


def keep(store: Store, code: str, url: str, answer: object) -> None:
    store.connection.execute("INSERT OR REPLACE INTO asked VALUES (?, ?, ?)", (url, code, json.dumps(answer)))
