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

from clew.archives import record
from clew.archives.archive import Archive, Manifest, redirect_target, resolve_redirect, without_coding
from clew.archives.directory import BadRecord, Folder, gone
from clew.archives.record import NO_CONNECTION, course_key, file_name, is_record_name, other_spellings
from clew.errors import ClewError
from clew.models import Failure, Response
from clew.system.files import new_folder

MANIFEST = "clew-corpus.json"


class CourseArchive(Archive):
    """The base class of the course corpus's editions, which share their keys and manifest."""

    identity = staticmethod(course_key)

    @cached_property
    def manifest(self) -> Manifest:
        try:
            return Manifest.parse(self.directory.read(MANIFEST)) if self.directory.has(MANIFEST) else Manifest()
        except (BadRecord, ValueError):
            remedy = "restore it, or remove it and give --seed"
            raise ClewError(f"{MANIFEST} in {self.directory.path} is damaged; {remedy}.") from None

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
        records, start = self._records, _start_of(record.key_digest(key))
        at = bisect_left(records, start)
        return at < len(records) and records[at] == start

    def place(self, key: str) -> object:
        return file_name(key)

    def load(self, place: str, url: str) -> Response:
        stored = record.decode(self.directory.read(place))
        if stored.code == NO_CONNECTION or stored.code < 100:
            return Response(url, failure=Failure("connect", "the corpus records that the server did not answer"))
        response = Response(url, stored.code, without_coding(stored.headers))
        if isinstance(stored.content, str):
            response.body, response.charset = stored.content.encode("utf-8", "replace"), "utf-8"
        else:
            response.body = stored.content
        response.size = len(response.body or b"")
        if stored.final_url and (final_url := resolve_redirect(url, stored.final_url)) != url:
            response.final_url = final_url
        response.location = redirect_target(response)
        return response


def _start_of(digest: bytes) -> int:
    return int.from_bytes(digest[:8], "little")


def write_corpus(
    folder: Path, responses: Iterable[Response], seeds: Sequence[str], scope: Sequence[str] = ()
) -> list[tuple[str, str]]:
    """Write a corpus that the starter code can read. Returns (kept, dropped) for URLs that share a key."""
    collisions = []
    digest = xxh3_64()
    with new_folder(folder) as draft:
        for response in responses:
            path = draft / file_name(course_key(response.url))
            if path.exists():  # the folder is the set of keys seen, so memory does not grow
                first = CborCorpus(Folder(str(draft))).read(path.name, record.decode(path.read_bytes()).url or "")
                if not _is_same_page(first, response):
                    collisions.append((first.url, response.url))
                    continue
                if (response := _merge(first, response)) is first:
                    continue
            path.write_bytes(data := record.encode(response))
            digest.update(data)
        (draft / MANIFEST).write_text(Manifest(seeds, scope, digest.hexdigest()).dump() + "\n", "utf-8")
    return collisions


def _redirects_to_same_key(response: Response) -> bool:
    """Whether a response redirects to a URL with the same key, such as by adding a slash or switching to https."""
    return response.location is not None and course_key(response.location) == course_key(response.url)


def _destination(response: Response) -> str:
    return response.location or response.final_url or response.url


def _is_same_page(one: Response, other: Response) -> bool:
    return _destination(one) == _destination(other) or _redirects_to_same_key(one) or _redirects_to_same_key(other)


def _merge(first: Response, second: Response) -> Response:
    """Merge two responses for one page. The result keeps the body, and the URL that its links resolve against."""
    is_fuller = first.body is None and second.body is not None and not _redirects_to_same_key(second)
    page = second if _redirects_to_same_key(first) or is_fuller else first
    return page if first.url == second.url or page.location else replace(page, final_url=_destination(page))
