"""A crawl's cookies, saved in the transaction of each checkpoint, in files that only their owner can read."""

import json
import logging
from collections.abc import Iterable

from clew.downloader.cookies import Cookie, Cookies
from clew.store.database import Store

log = logging.getLogger("clew")

SHORTEST_SECRET = 8  # characters; shorter text turns up inside other text by chance


def saved_jar(store: Store, headers: Iterable[tuple[str, str]]) -> Cookies:
    """`headers` are the user's. Their values are never saved, even when a site sends one back as a cookie."""
    given = {part.strip() for _, value in headers for part in value.split(";")}
    words = {word.strip('"') for part in given for word in (part.partition("=")[2], *part.split())}
    secrets = [word for word in words if len(word) >= SHORTEST_SECRET]

    def is_given(cookie: Cookie) -> bool:
        return cookie.pair in given or any(secret in cookie.value for secret in secrets)

    def save(domain: str, cookies: list[Cookie]) -> None:
        if kept := [cookie for cookie in cookies if not is_given(cookie)]:
            store.execute("INSERT OR REPLACE INTO cookies VALUES (?, ?)", (domain, json.dumps(kept)))
        else:
            store.execute("DELETE FROM cookies WHERE domain = ?", (domain,))

    rows = store.execute("SELECT held FROM cookies ORDER BY rowid").fetchall()
    saved = [Cookie(*fields) for (held,) in rows for fields in json.loads(held)]
    try:
        store.folder.make_private()
    except OSError as error:
        log.warning(
            'Cookies will not be saved, since "%s" cannot be made private (%s). '
            "If the site needs them, choose a folder of your own with --state.",
            store.folder.database,
            error.strerror,
        )
        return Cookies(saved)
    return Cookies(saved, save)
