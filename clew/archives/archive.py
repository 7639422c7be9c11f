"""The base class of every offline source, and the functions that its subclasses share."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from clew.archives.directory import BadRecord, Folder
from clew.models import REDIRECTS, Response
from clew.urls import WEB_PREFIXES, normalise, resolve

COURSE_SEED = "http://www.ics.uci.edu/"

_CODING_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding"})
_SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization"})


class Manifest(NamedTuple):
    """The seeds and scope that an export records, so that crawling the export needs no options."""

    seeds: Sequence[str] = ()
    scope: Sequence[str] = ()
    digest: str = ""  # of the contents: tells two exports of one site apart

    def dump(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def parse(cls, text: bytes) -> "Manifest":
        """Raises ValueError if the text is not a manifest."""
        try:
            fields = json.loads(text)
            seeds, scope, digest = fields.get("seeds", []), fields.get("scope", []), str(fields.get("digest", ""))
            "".join(seeds + scope + [digest]).encode()  # fails unless both are lists of text, with no lone surrogate
        except (AttributeError, TypeError, RecursionError) as error:
            raise ValueError("not a manifest") from error
        return cls([normalise(seed) or seed for seed in seeds], scope, digest)


class Archive:
    """Pages stored on disk: a corpus in any edition, WARC files, or a built site.

    A URL is read in three steps: `locate` gives its record's key, `place` finds that record, and `read` loads it. A
    subclass defines `description`, `signature`, `locate`, `place` and `load`.

    An archive is pickled for the workers with every batch. The pickle holds no index, and `load` must not need one.
    """

    description: str  # the format in a few words, for the report
    index: Any  # JSON data, of an archive that has an `index_version`

    def __init__(self, directory: Folder) -> None:
        self.directory = directory

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.directory,)

    @cached_property
    def signature(self) -> str:
        """A quick fingerprint of the contents. It does not depend on the path, so a moved archive can be resumed."""
        raise NotImplementedError

    @property
    def index_version(self) -> str | None:
        """Given by an archive that is slow to index. A crawl saves `index`, and reuses it while this is the same."""
        return None

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest()

    def seeds(self) -> tuple[list[str], str | None]:
        """The default seeds, and an optional message that explains the choice."""
        return list(self.manifest.seeds or [COURSE_SEED]), None

    def scope(self) -> list[str]:
        """The scope patterns that the archive was exported with; empty when none were saved."""
        return list(self.manifest.scope)

    def warnings(self) -> list[str]:
        """Warnings about damage that hides pages without making any URL fail. May build the index."""
        return []

    @staticmethod
    def identity(url: str) -> str:
        """The key that a normalised http(s) URL would have here, even with no record. Runs in workers too."""
        return url

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        """The key of a normalised http(s) URL's record, or None if there is none.

        The loop asks once for each new URL, stores the key, and treats URLs with the same key as one page. A key
        stays the same when the archive moves. `spelling` is the absolute link as its page wrote it.
        Raises ClewError if the archive itself has gone.
        """
        raise NotImplementedError

    def place(self, key: str) -> object:
        """The current location of the record with this key. It is small, and is pickled but never stored."""
        raise NotImplementedError

    def load(self, place: Any, url: str) -> Response:
        """The record at a place, as the answer to `url`. Raises BadRecord, or ClewError if the archive has gone."""
        raise NotImplementedError

    def read(self, place: object, url: str) -> Response:
        """Like `load`, but a damaged record gives a Response with a failure. Runs in a worker."""
        try:
            return self.load(place, url)
        except BadRecord as error:
            return Response(url, failure=error.failure)


def web_url(text: str) -> str | None:
    """An http(s) URL found in an archive, normalised; None for anything else."""
    url = normalise(text)
    return url if url and url.startswith(WEB_PREFIXES) else None


def without_coding(headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Lower-case the header names, and drop the length and encoding headers, which a decoded body makes wrong."""
    return tuple((lower, value) for name, value in headers if (lower := name.lower()) not in _CODING_HEADERS)


def stored_headers(response: Response) -> list[tuple[str, str]]:
    """The headers to export, in their usual case. Cookies and credentials are dropped, as exports get shared."""
    headers = [pair for pair in without_coding(response.headers) if pair[0] not in _SECRET_HEADERS]
    if response.location:
        headers = [pair for pair in headers if pair[0] != "location"] + [("location", response.location)]
    return [(name.title(), value) for name, value in headers]


def redirect_target(response: Response) -> str | None:
    """Where a stored redirect leads; None if the response is not one. Raises BadRecord."""
    location = response.header("location") if response.status in REDIRECTS else None
    return resolve_redirect(response.final_url or response.url, location) if location else None


def resolve_redirect(base: str, location: str) -> str:
    if target := resolve(base, location):
        return target
    raise BadRecord("the record redirects to something that is no URL", "bad-redirect")
