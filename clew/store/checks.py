"""The queries of link checks and the audit: each URL's outcome, and which URLs were never requested."""

from collections.abc import Iterator
from typing import NamedTuple

from clew.models import CHALLENGE, CLEAN_URL, KIND_MASK, LISTED, LOOKALIKE, SOFT_404, LinkKind, Purpose, Verdict
from clew.store import pages
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.graph import REQUESTED

# Causes of failure that lie on the crawler's side.
OUR_FAILURES = ("robots-unavailable", "wait", "proxy", "bad-record", "too-large", "crash", "render", "private-address")


class Answer(NamedTuple):
    """A URL of the site, other than a seed, that redirected or answered with HTML."""

    id: int
    url: str
    status: int
    location: str | None
    new_phrases: int  # 0 if that was not measured


def answers(store: Store) -> Iterator[Answer]:
    query = f"""
        SELECT u.id, u.url, u.status, (SELECT url FROM urls WHERE id = u.target),
            iif(original IS NULL, coalesce(new_phrases, 0), 0)
        FROM urls u LEFT JOIN pages USING (id)
        WHERE fate IN ('downloaded', 'checked', 'redirected') AND (root OR depth) AND u.purpose != {Purpose.SITEMAP}
            AND u.status < 400 AND (html OR fate = 'redirected' OR (SELECT length(text) FROM anchors WHERE id = u.id))
        ORDER BY u.id
    """
    return map(Answer._make, store.execute(query))


def text(store: Store, id: int) -> bytes:
    """The text of a page, or of a document that was only checked. Compressed, as codec.py reads it."""
    return bytes(pages.text(store, id) or store.one("SELECT text FROM anchors WHERE id = ?", id) or b"")


def linked_from(store: Store, id: int, *kinds: LinkKind) -> list[int]:
    """The targets of a page's links of these kinds."""
    packed = pages.links(store, id)
    return [target for target, code in zip(*unpack_links(packed), strict=True) if code & KIND_MASK in kinds]


def note(store: Store, id: int, verdict: Verdict) -> None:
    """Say what a URL's answer turned out to be. It keeps its fate and its status."""
    store.execute("UPDATE urls SET rule = ?, reason = ? WHERE id = ?", (verdict.rule, verdict.reason, id))


def not_web(store: Store) -> Iterator[tuple[int, str, bool]]:
    """The id and text of each link that is not http(s) or names no host, and whether it is no URL at all."""
    yield from store.execute(
        "SELECT id, url, rule IS 'malformed' FROM urls WHERE internal != 1 AND (host IN ('http', 'https') OR"
        " internal = -1 AND (rule IS 'malformed' OR url NOT LIKE 'data:%' AND url NOT LIKE 'mailto:%'))"
    )


def never_requested(store: Store) -> Iterator[tuple[str, str, int, list[int]]]:
    """The web URLs that got no request, in groups: a fate, a rule, whether they are in scope, and some of their ids."""
    for fate, rule, internal, ids in store.execute(
        "SELECT fate, iif(trap, 'trap', coalesce(rule, '')), internal, group_concat(id) FROM urls"
        " WHERE fate IN ('queued', 'skipped', 'missing') AND internal >= 0 GROUP BY id / 100000, 1, 2, 3"
    ):
        yield fate, rule, internal, [*map(int, ids.split(","))]


def queued(store: Store) -> list[tuple[int, str]]:
    return store.execute("SELECT id, url FROM urls WHERE fate = 'queued' ORDER BY id").fetchall()


def unread(store: Store) -> list[str]:
    """The pages in scope that may well work, but whose links are not known."""
    query = f"""
        SELECT url FROM urls WHERE internal = 1 AND purpose = {Purpose.PAGE} AND fate IN ('downloaded', 'failed')
        AND (status = 429 OR rule IN {(*OUR_FAILURES, CHALLENGE)}) ORDER BY id
    """
    return [url for (url,) in store.execute(query)]


def forbidden_from_the_start(store: Store) -> list[str]:
    """The pages in scope that robots.txt or nofollow forbade, if the crawl read none but its seeds."""
    if store.one("SELECT 1 FROM pages CROSS JOIN urls USING (id) WHERE counted AND (root OR depth) LIMIT 1"):
        return []
    forbidden = f"rule = 'nofollow' OR rule = 'robots' AND purpose = {Purpose.PAGE}"
    return [url for (url,) in store.execute(f"SELECT url FROM urls WHERE internal = 1 AND ({forbidden}) ORDER BY id")]


def outcomes(store: Store) -> Iterator[tuple[int, int, int, int]]:
    """For each requested URL: its id, whether it is unverified, whether it is broken, and its redirect target or 0."""
    # Other sites turn crawlers away from pages that work for people, and any may ask one to slow down.
    unsure = f"""
        coalesce(status = 429 OR internal != 1 AND status IN (401, 403, 999), 0)
        OR coalesce(rule IN {(*OUR_FAILURES, CHALLENGE, LOOKALIKE, CLEAN_URL)}, 0)
    """
    dead = f"coalesce(status, 0) >= 400 OR fate = 'failed' OR rule IS '{SOFT_404}'"
    target = "iif(fate = 'redirected' AND rule IS NULL, coalesce(target, 0), 0)"
    return store.execute(f"SELECT id, {unsure}, {dead}, {target} FROM urls WHERE {REQUESTED}")


def outside(store: Store) -> Iterator[tuple[int, int]]:
    """The id and `internal` of each URL that is not in scope."""
    return store.execute("SELECT id, internal FROM urls WHERE internal != 1")


def audited_pages(store: Store) -> Iterator[tuple[int, str, int | None, int, str]]:
    """Each unique HTML page's id, final URL, original, words and metadata, in crawl order."""
    query = "SELECT id, final_url, original, words, metadata FROM pages JOIN contents USING (seq)"
    return store.execute(f"{query} WHERE counted AND html ORDER BY seq")


def redirected(store: Store) -> list[int]:
    return [id for (id,) in store.execute("SELECT id FROM urls WHERE fate = 'redirected'")]


def listed(store: Store) -> Iterator[tuple[int, str]]:
    """The id and URL of all that sitemaps list. A redirect hands its mark on to its target, which is left out."""
    handed_on = f"SELECT 1 FROM urls WHERE id = u.parent AND target = u.id AND marks & {LISTED}"
    return store.execute(f"SELECT id, url FROM urls u WHERE marks & {LISTED} AND NOT EXISTS ({handed_on})")
