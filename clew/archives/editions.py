"""The course's raw-pages and JSON-pages editions. No file is named by its URL, so each needs an index."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_intdigest

from clew.archives.archive import web_url
from clew.archives.corpus import CourseArchive
from clew.archives.directory import BadRecord, Folder, gone, is_clutter
from clew.archives.record import course_key
from clew.errors import ClewError
from clew.models import Response
from clew.system.files import new_folder
from clew.urls import split

BOOKKEEPING = "bookkeeping.json"
RAW_FOLDER = "WEBPAGES_RAW"
MAX_BOOKKEEPING_BYTES = 500_000_000

_HAS_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://").match
_LEADING_URL = re.compile(rb'\s*\{\s*"url"\s*:\s*("(?:[^"\\]|\\.)*")\s*,\s*"(?:content|encoding)"').match
_INNER_NAME = re.compile(r"(?:\w[\w .-]*/)*\w[\w .-]*").fullmatch  # cannot lead out of the corpus


def load_json(data: bytes) -> Any:
    """JSON in any UTF, or as a Windows editor saves it. Raises ValueError."""
    try:
        try:
            return json.loads(data, strict=False)
        except UnicodeDecodeError:
            return json.loads(data.decode("cp1252", "replace"), strict=False)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _digest(names: Iterable[str]) -> str:
    """An order-independent hash of names, because file systems list a folder in different orders."""
    return f"{sum(xxh3_64_intdigest(name.encode('utf-8', 'replace')) for name in names) % 2**64:016x}"


class _Edition(CourseArchive):
    def listing(self) -> Iterator[tuple[str, str | None]]:
        """Yield each page's file name and its stored URL, which is None if it cannot be read."""
        raise NotImplementedError

    def response(self, data: bytes, url: str) -> Response:
        """The page that a file holds. Raises BadRecord."""
        return Response(url, 200, body=data, size=len(data))

    @cached_property
    def index(self) -> tuple[dict[str, tuple[str, str]], list[str]]:
        """The file name and stored URL for each key, and the names of the files that have no usable URL."""
        pages, unusable = [], []
        for name, stored in self.listing():
            stored = (stored or "").strip()
            if url := web_url(stored if _HAS_SCHEME(stored) else f"http://{stored}"):
                pages.append(("#" in stored, url if _HAS_SCHEME(stored) else url.removeprefix("http:"), name))
            else:
                unusable.append(name)
        # One page may be stored under several URLs. Prefer one without a fragment, whatever the listing's order.
        return {course_key(url): (name, url) for _, url, name in sorted(pages, reverse=True)}, unusable

    def warnings(self) -> list[str]:
        if unusable := self.index[1]:
            return [f"Files left out because they have no usable URL: {len(unusable):,}, such as {min(unusable)!r}."]
        return []

    def holds(self, key: str) -> bool:
        return key in self.index[0]

    def place(self, key: str) -> object:
        return self.index[0].get(key)

    def load(self, place: tuple[str, str] | None, url: str) -> Response:
        if place is None:
            raise BadRecord("the record is no longer in the corpus")
        name, stored = place
        response = self.response(self.directory.read(name), url)
        if stored.startswith("//"):
            stored = f"{split(url).scheme}:{stored}"
        # Relative links need a folder's trailing slash. Keys drop that slash, so only its presence means anything.
        if stored != url and split(stored).path.endswith("/"):
            response.final_url = stored
        return response


class RawPages(_Edition):
    description = "course corpus (raw pages)"

    @cached_property
    def signature(self) -> str:
        return "raw:" + _digest(f"{key} {stored}" for key, (_, stored) in self.index[0].items())

    def listing(self) -> Iterator[tuple[str, str | None]]:
        try:
            urls = load_json(self.directory.read(BOOKKEEPING, MAX_BOOKKEEPING_BYTES))
            if not isinstance(urls, dict) or not any(isinstance(url, str) for url in urls.values()):
                raise ValueError("it maps no file to a URL")
        except (BadRecord, ValueError) as error:
            problem = f"{BOOKKEEPING} in {self.directory.path} cannot be used ({error})"
            raise ClewError(f"{problem}; restore it from the download.") from None
        prefix = f"{RAW_FOLDER}/" if (RAW_FOLDER, True) in self.directory.entries() else ""
        for name, url in urls.items():
            name = name.strip().replace("\\", "/")
            yield prefix + name, url if isinstance(url, str) and _INNER_NAME(name) else None


class JsonPages(_Edition):
    description = "course corpus (JSON pages)"

    @cached_property
    def signature(self) -> str:
        return "json:" + _digest(name.rpartition("/")[2] for name in self._files())

    @cached_property
    def index_version(self) -> str:
        return "json pages:" + _digest(self._files())

    def _files(self) -> Iterator[str]:
        """The pages in each host's folder; or, when this is itself a host's folder, those here."""
        try:
            hosts = [name for name, is_folder in self.directory.entries() if is_folder and not is_clutter(name)]
            pages = [f"{host}/{name}" for host in hosts for name in _pages_in(self.directory.child(host))]
            yield from pages or _pages_in(self.directory)
        except PermissionError as error:
            raise ClewError(f"{error.filename} cannot be read; give yourself permission to read it.") from None
        except OSError:
            raise gone(self.directory.path) from None

    def listing(self) -> Iterator[tuple[str, str | None]]:
        return ((name, page_url(self.directory, name)) for name in self._files())

    def response(self, data: bytes, url: str) -> Response:
        try:
            text = load_json(data)["content"]
            body = None if text is None else text.encode("utf-8", "replace")
        except (ValueError, TypeError, KeyError, AttributeError):
            raise BadRecord("the file is cut short, or is not a JSON page") from None
        return Response(url, 200, body=body, size=len(body or b""), charset=None if body is None else "utf-8")


def write_json_pages(folder: Path, pages: Iterable[tuple[str, str, str]]) -> None:
    """Write each URL, text and encoding. Indexers read every file that they find, so there is no manifest."""
    with new_folder(folder) as draft:
        for url, content, encoding in pages:
            host = draft / re.sub(r"[^a-z0-9-]", "_", split(url).host)
            host.mkdir(exist_ok=True)
            page = json.dumps({"url": url, "content": content, "encoding": encoding})
            (host / f"{sha256(url.encode()).hexdigest()}.json").write_text(page, "ascii")


def is_page(name: str) -> bool:
    return name.lower().endswith(".json") and not is_clutter(name)


def _pages_in(directory: Folder) -> list[str]:
    return [name for name, is_folder in directory.entries() if is_page(name) and not is_folder]


def page_url(directory: Folder, name: str) -> str | None:
    """The URL of a JSON page, or None for another file. Reads only the file's start if the URL comes first."""
    try:
        if leading := _LEADING_URL(directory.read(name, 2048, whole=False)):
            return str(load_json(leading[1]))
        page = load_json(directory.read(name))
    except (BadRecord, ValueError):
        return None
    url = page.get("url") if isinstance(page, dict) and "content" in page else None
    return url if isinstance(url, str) else None
