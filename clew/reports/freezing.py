"""A crawl as the responses that it got, for writing as a corpus or a WARC."""

import json
from collections.abc import Iterator
from pathlib import Path

from clew.archives.archive import Archive
from clew.errors import ClewError
from clew.models import Failure, Purpose, Response
from clew.settings import Settings
from clew.store.codec import decompress
from clew.store.database import Store

_FETCHED = (
    f"fate IN ('downloaded', 'redirected', 'failed') AND purpose IN ({Purpose.ASSET}, {Purpose.PAGE})"
    " AND rule IS NOT 'robots-unavailable'"
)


def seeds(store: Store, settings: Settings) -> list[str]:
    """An archive has no sitemaps, so the pages that only a sitemap led to become seeds too."""
    unlinked = store.execute(
        f"SELECT url FROM urls u WHERE depth = 1 AND hops = 0 AND purpose = {Purpose.PAGE}"
        " AND fate IN ('downloaded', 'redirected')"
        f" AND (SELECT purpose FROM urls WHERE id = u.parent) = {Purpose.SITEMAP} ORDER BY id"
    )
    query = f"SELECT url FROM urls WHERE root = 0 AND depth = 0 AND purpose = {Purpose.SITEMAP}"
    sitemaps = {url for (url,) in store.execute(query)}
    return [*(seed for seed in settings.seed if seed not in sitemaps), *(url for (url,) in unlinked)]


def responses(store: Store, settings: Settings) -> Iterator[Response]:
    """Pages, assets, error pages, redirects and failures. Refuses at once if the bodies are not to be had."""
    if not settings.live:
        return _read_again(store, _archive(store, settings))
    if store.one(
        "SELECT 1 FROM pages JOIN contents USING (seq) WHERE body IS NULL AND status BETWEEN 200 AND 299"
        " AND (kind != 'other' OR asset AND ?) LIMIT 1",
        settings.no_bodies,
    ):
        raise ClewError(
            "This crawl did not keep its pages' bodies, which an archive needs: crawl again with --restart and "
            'without --no-bodies, or take the text with "export documents".'
        )
    return _stored(store)


def _stored(store: Store) -> Iterator[Response]:
    for url, fate, status, rule, reason, location, headers, body, size, fetched_at in store.execute(
        "SELECT u.url, fate, u.status, rule, reason, (SELECT url FROM urls t WHERE t.id = u.target), headers, body,"
        " size, fetched_at FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq)"
        f" WHERE {_FETCHED} ORDER BY id"
    ):
        if fate == "failed":  # without its status, or a 200 that was cut short would be read back as a page
            yield Response(url, failure=Failure(rule, reason))
        elif fate == "redirected":
            yield Response(url, status or 302, body=b"", location=location)
        else:
            pairs = tuple((name, value) for name, value in json.loads(headers))
            yield Response(url, status, pairs, body and decompress(body), size, fetched_at=fetched_at)


def _archive(store: Store, settings: Settings) -> Archive:
    from clew.archives.detect import open_archive

    refusal = ClewError(
        f'A crawl of a corpus keeps no bodies, and "{settings.source}" no longer holds the corpus that it read: '
        "put that back, or run the crawl again with its new place."
    )
    try:
        archive = open_archive(Path(settings.source))
    except ClewError as error:
        raise refusal from error
    if archive.signature != store.meta.signature:
        raise refusal
    return archive


def _read_again(store: Store, archive: Archive) -> Iterator[Response]:
    for key, url, redirected_to in store.execute(
        f"SELECT key, url, id IN (SELECT target FROM urls WHERE target) FROM urls WHERE {_FETCHED} ORDER BY id"
    ):
        # A page may have come in the record of a URL that redirects to it, and have no record of its own.
        if not redirected_to or archive.locate(url):
            yield archive.read(archive.place(key), url)
