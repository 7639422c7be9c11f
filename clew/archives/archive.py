"""The interface of every offline source, and the functions that its implementations share."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from clew.models import REDIRECTS, Failure, Response
from clew.urls import WEB_PREFIXES, normalise, resolve

MAX_RECORD_BYTES = 50_000_000  # of one record, after any decompression
COURSE_SEED = "http://www.ics.uci.edu/"

_CODING_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding"})
_SECRET_HEADERS = frozenset({"set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization"})


class Archive(Protocol):
    """Pages stored on disk: a corpus in any edition, WARC files, or a built site.

    A URL is read in three steps: `locate` gives its record's key, `place` finds that record, and `read` loads it. In a
    simple source the key and the place can both be the URL. `built.BuiltSite` is an example to start from.

    Only `read` and `identity` run in a worker, and they need no index. An archive is pickled for the workers with every
    batch, so its index must stay out of the pickle.
    """

    @property
    def description(self) -> str:
        """The format in a few words, for the report. It names no path."""

    @property
    def signature(self) -> str:
        """A quick fingerprint of the contents. It does not depend on the path, so a moved archive can be resumed."""

    def seeds(self) -> tuple[list[str], str | None]:
        """The default seeds, and an optional message that explains the choice."""

    def scope(self) -> list[str]:
        """The scope patterns that the archive was exported with; empty when none were saved."""

    def warnings(self) -> list[str]:
        """Warnings about damage that hides pages without making any URL fail. May build the index."""

    @staticmethod
    def identity(url: str) -> str:
        """The key that a normalised http(s) URL would have here, even with no record. Runs in workers too."""

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        """The key of a normalised http(s) URL's record, or None if there is none.

        The loop asks once for each new URL, stores the key, and treats URLs with the same key as one page. A key
        stays the same when the archive moves. `spelling` is the absolute link as its page wrote it.
        Raises ClewError if the archive itself has gone.
        """

    def place(self, key: str) -> object:
        """The current location of the record with this key. Runs in the main loop.

        The result is small and can be pickled. The loop hands it to `read`, and never stores it.
        """

    def read(self, place: object, url: str) -> Response:
        """The record at a place that `place` gave, as the answer to `url`. Runs in a worker.

        A damaged record gives a Response with a failure. Raises ClewError if the archive itself has gone.
        """


@runtime_checkable
class SlowToIndex(Protocol):
    """An archive that must read all its files to build an index. The crawl saves that index for later runs."""

    def index_to_keep(self) -> Any:
        """The index as JSON data, or None if the saved index is still valid."""

    def restore_index(self, kept: Any) -> None:
        """Reuse an index that `index_to_keep` gave in an earlier run, as far as it still matches the files."""


class BadRecord(Exception):
    """One record cannot be used. The reason goes into reports, so it names no local path."""

    def __init__(self, reason: str, cause: str = "bad-record") -> None:
        super().__init__(reason)
        self.failure = Failure(cause, reason)


def too_large() -> BadRecord:
    return BadRecord(f"the record is larger than {MAX_RECORD_BYTES // 1_000_000} MB", "too-large")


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
    if response.status not in REDIRECTS or not (location := response.header("location")):
        return None
    target = resolve(response.final_url or response.url, location)
    if target is None:
        raise BadRecord("the record redirects to something that is no URL", "bad-redirect")
    return target


@dataclass(frozen=True)
class Manifest:
    """The seeds and scope that an export records, so that crawling the export needs no options."""

    seeds: Sequence[str] = ()
    scope: Sequence[str] = ()
    digest: str = ""  # of the contents: tells two exports of one site apart

    def dump(self) -> str:
        return json.dumps({"seeds": list(self.seeds), "scope": list(self.scope), "digest": self.digest})

    @classmethod
    def parse(cls, text: bytes | str) -> "Manifest":
        """Raises ValueError if the text is no manifest."""
        try:
            fields = json.loads(text)
            seeds, scope = fields.get("seeds", []), fields.get("scope", [])
            for items in (seeds, scope):
                if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
                    raise ValueError("seeds and scope are lists of text")
        except (AttributeError, TypeError, RecursionError) as error:
            raise ValueError("not a manifest") from error
        digest = str(fields.get("digest", ""))
        "".join([*seeds, *scope, digest]).encode()  # JSON can hold a lone surrogate, which cannot be stored
        return cls([normalise(seed) or seed for seed in seeds], scope, digest)
