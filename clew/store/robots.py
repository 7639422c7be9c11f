"""The robots table: each origin's robots.txt, as it was last fetched."""

from clew.store.database import Store


def origins(store: Store, least_bytes: int = 0) -> list[str]:
    query = "SELECT origin FROM robots WHERE length(body) >= ? ORDER BY origin"
    return [origin for (origin,) in store.execute(query, (least_bytes,))]


def body(store: Store, origin: str) -> bytes | None:
    found: bytes | None = store.one("SELECT body FROM robots WHERE origin = ?", origin)
    return found


def forget_all(store: Store) -> None:
    store.execute("DELETE FROM robots")
