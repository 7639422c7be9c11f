"""The course's CBOR corpus: one flat folder of records, each named by the hash of its URL's key.

A page is stored as its link was spelled. So a look-up tries the normalised URL, then the link as written, then likely
raw spellings: a space for %20, a letter for its UTF-8 escapes, ~ for %7E, and the reverse.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_64

from clew.archives.archive import (
    COURSE_SEED,
    BadRecord,
    Manifest,
    redirect_target,
    stored_headers,
    without_coding,
)
from clew.archives.directory import Directory, gone
from clew.archives.record import (
    Record,
    course_key,
    decode,
    encode,
    file_name,
    is_record_name,
    key_digest,
    other_spellings,
)
from clew.errors import ClewError
from clew.models import Failure, Response
from clew.system.files import new_folder
from clew.urls import resolve

MANIFEST = "clew-corpus.json"
NO_CONNECTION = 499  # the corpus's status code when the server did not answer


class CourseArchive:
    """The base class of the course corpus's editions, which share their keys, default seed and manifest."""

    def __init__(self, directory: Directory) -> None:
        self.directory = directory

    def __reduce__(self) -> tuple[type, tuple[Directory]]:
        return type(self), (self.directory,)

    @cached_property
    def manifest(self) -> Manifest:
        if not self.directory.has(MANIFEST):
            return Manifest()
        try:
            return Manifest.parse(self.directory.read(MANIFEST))
        except (BadRecord, ValueError):
            raise ClewError(
                f"{MANIFEST} in {self.directory.path} is damaged; restore it, or remove it and give --seed."
            ) from None

    def seeds(self) -> tuple[list[str], str | None]:
        return list(self.manifest.seeds or [COURSE_SEED]), None

    def scope(self) -> list[str]:
        return list(self.manifest.scope)

    def warnings(self) -> list[str]:
        return []

    @staticmethod
    def identity(url: str) -> str:
        return course_key(url)

    def holds(self, key: str) -> bool:
        raise NotImplementedError

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        key = course_key(url)
        if self.holds(key):
            return key
        for other in other_spellings(key, spelling):
            if self.holds(other):
                return other
        self.directory.check()
        return None


class CborCorpus(CourseArchive):
    description = "course corpus (CBOR records)"

    @cached_property
    def _records(self) -> "array[int]":
        """The first eight bytes of each record's name, sorted. Searching these is far faster than checking the disk."""
        try:
            names = (name for name, _ in self.directory.entries() if is_record_name(name))
            return array("Q", sorted(_start_of(bytes.fromhex(name)) for name in names))
        except OSError:
            raise gone(self.directory.path) from None

    @cached_property
    def signature(self) -> str:
        """Computed from the records' names and not their contents, so that a damaged record can be fixed mid-crawl."""
        return f"cbor:{sum(self._records) % 2**64:016x}{self.manifest.digest}"

    def holds(self, key: str) -> bool:
        records, start = self._records, _start_of(key_digest(key))
        at = bisect_left(records, start)
        return at < len(records) and records[at] == start

    def place(self, key: str) -> object:
        return file_name(key)

    def read(self, place: object, url: str) -> Response:
        try:
            return _response(decode(self.directory.read(str(place))), url)
        except BadRecord as error:
            return Response(url, failure=error.failure)


def _start_of(digest: bytes) -> int:
    return int.from_bytes(digest[:8], "little")


def _response(record: Record, url: str) -> Response:
    if record.code == NO_CONNECTION or record.code < 100:
        return Response(url, failure=Failure("connect", "the corpus records that the server did not answer"))
    response = Response(url, record.code, without_coding(record.headers))
    if isinstance(record.content, str):
        response.body, response.charset = record.content.encode("utf-8", "replace"), "utf-8"
    else:
        response.body = record.content
    response.size = len(response.body or b"")
    if record.final_url:
        final_url = resolve(url, record.final_url)
        if final_url is None:
            raise BadRecord("the record redirects to something that is no URL", "bad-redirect")
        if final_url != url:
            response.final_url = final_url
    response.location = redirect_target(response)
    return response


def write_corpus(
    folder: Path, responses: Iterable[Response], seeds: Sequence[str], scope: Sequence[str] = ()
) -> list[tuple[str, str]]:
    """Write a corpus that the starter code can read. Returns (kept, dropped) for URLs that share a key."""
    collisions = []
    digest = xxh3_64()
    with new_folder(folder) as draft:
        for response in responses:
            path = draft / file_name(course_key(response.url))
            record = _record(response)
            if path.exists():  # the folder is the set of keys seen, so memory does not grow
                first = decode(path.read_bytes())
                if _destination(first) != _destination(record) and not (
                    _redirects_to_same_key(first) or _redirects_to_same_key(record)
                ):
                    collisions.append((first.url or "", response.url))
                    continue
                record = _merge(first, record)
            data = encode(record)
            path.write_bytes(data)
            digest.update(data)
        (draft / MANIFEST).write_text(Manifest(seeds, scope, digest.hexdigest()).dump() + "\n", "utf-8")
    return collisions


def _record(response: Response) -> Record:
    content: bytes | str | None = response.body
    if response.body is not None and response.charset:
        content = response.body.decode(response.charset, "replace")
    return Record(
        code=response.status or NO_CONNECTION,
        headers=stored_headers(response),
        content=content,
        is_redirected=response.final_url is not None,
        final_url=response.final_url,
        error_reason=response.failure.reason if response.failure else None,
        url=response.url,
    )


def _target(record: Record) -> str | None:
    return record.header("location") if 300 <= record.code < 400 else None


def _redirects_to_same_key(record: Record) -> bool:
    """Whether a record redirects to a URL with the same key, such as by adding a slash or switching to https."""
    target = _target(record)
    return target is not None and course_key(target) == course_key(record.url or "")


def _destination(record: Record) -> str | None:
    return _target(record) or record.final_url or record.url


def _merge(first: Record, second: Record) -> Record:
    """Merge two records of one page. The result keeps the content, and the URL that its links resolve against."""
    is_fuller = first.content is None and second.content is not None and not _redirects_to_same_key(second)
    page = second if _redirects_to_same_key(first) or is_fuller else first
    if first.url == second.url or _target(page):
        return page
    return replace(page, is_redirected=True, final_url=_destination(page))
