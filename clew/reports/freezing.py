"""A crawl as the responses that it got, for writing as a corpus or a WARC."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clew.archives.archive import Archive
from clew.archives.detect import open_archive
from clew.errors import ClewError
from clew.models import Response
from clew.parsing.encoding import codec_of
from clew.settings import Settings
from clew.store import exports as stored
from clew.store.database import Store
from clew.store.pages import text_encodings


def seeds(store: Store, settings: Settings) -> list[str]:
    return list(stored.seeds(store, settings.seed))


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
    with suppress(ClewError):
        archive = open_archive(Path(settings.source), settings.base_url)
        if archive.signature == store.meta.signature:
            return archive
    raise ClewError(
        f'This export reads the corpus again, but "{settings.source}" no longer holds the corpus that was crawled: '
        "put that back, or run the crawl again with its new place."
    )


def _read_again(store: Store, archive: Archive) -> Iterator[Response]:
    for key, url, redirected_to in stored.records(store):
        # A page may have come in the record of a URL that redirects to it, and have no record of its own.
        if not redirected_to or archive.locate(url):
            yield archive.read(archive.place(key), url)
