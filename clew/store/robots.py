"""The robots table: each origin's robots.txt, as it was last fetched."""

from clew.models import Response
from clew.store.database import Store


def origins(store: Store, least_bytes: int = 0) -> list[str]:
    query = "SELECT origin FROM robots WHERE length(body) >= ? ORDER BY origin"
    return [origin for (origin,) in store.execute(query, (least_bytes,))]


def body(store: Store, origin: str) -> bytes | None:
    found: bytes | None = store.one("SELECT body FROM robots WHERE origin = ?", origin)
    return found


def response(store: Store, origin: str) -> Response | None:
    """An origin's saved robots.txt, however old."""
    row = store.execute("SELECT body, fetched_at FROM robots WHERE origin = ?", (origin,)).fetchone()
    return Response(f"{origin}/robots.txt", 200, body=row[0], fetched_at=row[1]) if row else None


def save(store: Store, origin: str, fetched_at: float, body: bytes) -> None:
    store.execute("INSERT OR REPLACE INTO robots VALUES (?, ?, ?)", (origin, fetched_at, body))


def forget_all(store: Store) -> None:
    store.execute("DELETE FROM robots")
