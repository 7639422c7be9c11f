"""The calls to a student's own code, in order, with their answers. See starter/recorder.py.

No deferred write touches this table, so its queries do not flush the deferred writes.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from clew.store.codec import compress, decompress
from clew.store.database import Store

NEVER: Any = object()


class Call(NamedTuple):
    code: str
    given: Any  # a URL or a page's url_data, or None if the page was not saved
    answer: Any
    is_in_order: bool  # format 2 saved no order, so its migration estimates one


def answer(store: Store, code: str, url: str) -> Any:
    """NEVER if that code has not been asked."""
    row = store.connection.execute("SELECT answer FROM asked WHERE url = ? AND code = ?", (url, code)).fetchone()
    return json.loads(row[0]) if row else NEVER


def keep(store: Store, code: str, url: str, answer: object) -> None:
    query = "INSERT OR REPLACE INTO asked (url, code, answer) VALUES (?, ?, ?)"
    store.connection.execute(query, (url, code, json.dumps(answer)))


def keep_page(store: Store, code: str, url_data: dict[str, Any], answer: object) -> None:
    """A call that was given a page. The page is saved as a line of JSON and then its body."""
    page = None
    if not store.meta.settings["no_bodies"]:
        page = compress(json.dumps(url_data | {"content": None}).encode() + b"\n" + url_data["content"])
    store.connection.execute(
        "INSERT INTO asked (code, answer, page) VALUES (?, ?, ?)", (code, json.dumps(answer), page)
    )


def calls(store: Store) -> Iterator[Call]:
    """The calls that have been made so far."""
    query = "SELECT seq, code, url, page, answer FROM asked WHERE seq <= ? ORDER BY seq"
    for seq, code, given, page, answer in store.execute(query, (store.one("SELECT max(seq) FROM asked"),)):
        if page:
            fields, _, body = decompress(page).partition(b"\n")
            given = json.loads(fields) | {"content": body}
        yield Call(code, given, json.loads(answer), seq >= 0)
