"""A crawl as the responses that it got, for writing as a corpus or a WARC."""

from collections.abc import Iterator
from pathlib import Path

from clew.archives.archive import Archive
from clew.errors import ClewError
from clew.models import Response
from clew.parsing.encoding import codec_of
from clew.settings import Settings
from clew.store import responses as stored
from clew.store.database import Store
from clew.store.pages import text_encodings


def seeds(store: Store, settings: Settings) -> list[str]:
    """An archive has no sitemaps and its menus are not followed, so the pages that those led to become seeds."""
    sitemaps = stored.seed_sitemaps(store)
    return [
        *(seed for seed in settings.seed if seed not in sitemaps),
        *stored.listed_pages(store),
        *stored.menu_pages(store),
    ]


def responses(store: Store, settings: Settings) -> Iterator[Response]:
    """Pages, assets, error pages, redirects and failures. Raises at once if the bodies are not available."""
    if not settings.live:
        return _read_again(store, _archive(store, settings))
    if stored.lacks_bodies(store, of_assets=settings.no_bodies):
        raise ClewError(
            "This crawl did not keep its pages' bodies, which an archive needs: crawl again with --restart and "
            'without --no-bodies, or take the text with "export documents".'
        )
    return stored.responses(store)


def texts(store: Store, settings: Settings) -> Iterator[tuple[str, str, str]]:
    """The final URL, the decoded body and the encoding of each unique page that holds text."""
    encodings = text_encodings(store)
    return (
        (url, codec_of(encoding).decode(response.body, "replace")[0].removeprefix("\ufeff"), encoding)
        for response in responses(store, settings)
        if response.ok and response.body and (encoding := encodings.pop(url := response.final_url or response.url, ""))
    )


def _archive(store: Store, settings: Settings) -> Archive:
    from clew.archives.detect import open_archive

    refusal = ClewError(
        f'This export reads the corpus again, but "{settings.source}" no longer holds the corpus that was crawled: '
        "put that back, or run the crawl again with its new place."
    )
    try:
        archive = open_archive(Path(settings.source), settings.base_url)
    except ClewError as error:
        raise refusal from error
    if archive.signature != store.meta.signature:
        raise refusal
    return archive


def _read_again(store: Store, archive: Archive) -> Iterator[Response]:
    for key, url, redirected_to in stored.records(store):
        # A page may have come in the record of a URL that redirects to it, and have no record of its own.
        if not redirected_to or archive.locate(url):
            yield archive.read(archive.place(key), url)
