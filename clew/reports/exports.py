"""The store as rows, streamed in constant memory."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from clew.model import KIND_MASK, NEXT_PAGE, NOFOLLOW, LinkKind
from clew.reports.vocabulary import word_counts
from clew.settings import Settings
from clew.store.codec import unpack_links
from clew.store.database import Store

Row = dict[str, Any]


def pages(store: Store, settings: Settings) -> Iterator[Row]:
    """Every page that answered, error pages included, in crawl order."""
    rows = store.execute(
        "SELECT p.url, final_url, p.status, u.depth, title, words, kind, media_type, size, out_links, nodes, load_time,"
        " parse_time, fetched_at, reused, (SELECT final_url FROM pages o WHERE o.id = p.original), headers"
        " FROM pages p JOIN urls u USING (id) JOIN contents USING (seq) WHERE NOT asset ORDER BY seq"
    )
    names = "url final_url status depth title words kind content_type size out_links nodes load_time parse_time fetched_at reused original headers"
    for values in rows:
        row = dict(zip(names.split(), values, strict=True))
        yield row | {
            "load_time": row["load_time"] and round(row["load_time"], 4),
            "parse_time": row["parse_time"] and round(row["parse_time"], 5),
            "fetched_at": row["fetched_at"]
            and datetime.fromtimestamp(row["fetched_at"], UTC).isoformat(timespec="seconds"),
            "reused": bool(row["reused"]),
            "redirects": redirect_chain(store, row["url"], row["final_url"]),
            "headers": dict(json.loads(row["headers"])),
        }


def redirect_chain(store: Store, url: str, final_url: str) -> list[str]:
    """The URLs that redirected on the way from `url` to `final_url`, in order."""
    chain: list[str] = []
    row = store.execute("SELECT url, target FROM urls WHERE key = ?", (url,)).fetchone() if url != final_url else None
    while row and row[1] and row[0] not in chain:
        chain.append(row[0])
        row = store.execute("SELECT url, target FROM urls WHERE id = ?", (row[1],)).fetchone()
    return chain or ([url] if url != final_url else [])


def skipped(store: Store, settings: Settings) -> Iterator[Row]:
    """Every URL that was refused, is not in the corpus, or failed."""
    rows = store.execute(
        "SELECT url, rule, reason, trap, fate, family FROM urls WHERE fate IN ('skipped', 'missing', 'failed') ORDER BY id"
    )
    for url, rule, reason, trap, fate, family in rows:
        yield {"url": url, "rule": rule, "reason": reason, "trap": bool(trap), "fate": fate, "family": family}


def links(store: Store, settings: Settings) -> Iterator[Row]:
    """Each page's links, once for each target and kind, with what became of the target."""

    @lru_cache(20_000)
    def target(id: int) -> Any:
        return store.execute("SELECT url, fate, status, internal FROM urls WHERE id = ?", (id,)).fetchone()

    kinds = [kind.name.lower() for kind in LinkKind]
    for source, packed in store.execute("SELECT final_url, links FROM pages JOIN contents USING (seq) ORDER BY seq"):
        for id, code in dict.fromkeys(zip(*unpack_links(packed), strict=True)):
            url, fate, status, internal = target(id)
            yield {
                "source": source, "target": url, "kind": kinds[code & KIND_MASK], "internal": internal == 1,
                "nofollow": bool(code & NOFOLLOW), "pagination": bool(code & NEXT_PAGE), "fate": fate, "status": status,
            }  # fmt: skip


def words(store: Store, settings: Settings) -> Iterator[Row]:
    """The whole of the list that the top words head."""
    return ({"word": word, "count": count} for word, count in word_counts(store, settings))


EXPORTS: dict[str, Callable[[Store, Settings], Iterator[Row]]] = {
    "pages": pages,
    "skipped": skipped,
    "links": links,
    "words": words,
}
