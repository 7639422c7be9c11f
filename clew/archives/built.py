"""A built static site in a folder, answering for its files as a web server would.

Invariant: a path is looked up name by name in its folders' listings. So nothing outside the folder is reached, except
through its own symbolic links, and a name in the wrong case is missing on every system, as it is on most servers.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, unquote

from clew.archives.archive import BadRecord
from clew.archives.directory import Folder
from clew.errors import ClewError
from clew.models import CLEAN_URL, Failure, Response
from clew.urls import split

INDEXES = ("index.html", "index.htm")
_UNSURE = Failure(CLEAN_URL, "there is only a file with .html added, which some servers give for it and some do not")

_PAGES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml"}
_READ = _PAGES | {".css": "text/css", ".js": "text/javascript", ".mjs": "text/javascript"}
_IN_PATHS = "/!$&'()*+,:;=@[]"  # which browsers leave unescaped


class BuiltSite:
    """An Archive. A key is a file's own URL, and the key of a URL on another site is that URL."""

    description = "built site"

    def __init__(self, path: str, base_url: str) -> None:
        self._folder = Folder(path)
        self._base = split(base_url)
        self._listings: dict[str, dict[str, bool]] = {}  # by folder: each name, and whether it is a folder's

    def __reduce__(self) -> tuple[type["BuiltSite"], tuple[str, str]]:
        return BuiltSite, (self._folder.path, self._base.url)

    @cached_property
    def signature(self) -> str:
        digest = hashlib.sha256(self._base.url.encode())
        for name in self._files:
            with suppress(OSError):
                about = os.stat(self._path(name))
                digest.update(ascii((name, about.st_size, about.st_mtime_ns)).encode())
        return digest.hexdigest()

    def seeds(self) -> tuple[list[str], str | None]:
        pages = [name for name in self._files if _suffix(name) in _PAGES]
        if not pages:
            raise ClewError(
                f"{self._folder.path} holds no HTML file; build the site, and name the folder that it is in."
            )
        return [self._url(name) for name in sorted(pages, key=lambda name: name not in INDEXES)], None

    def scope(self) -> list[str]:
        base = self._base
        return [f"{base.host}:{port}{base.path}" for port in ([base.port] if base.port else ["80", "443"])]

    def warnings(self) -> list[str]:
        return []

    @staticmethod
    def identity(url: str) -> str:
        return url

    def holds(self, url: str) -> bool:
        """Whether this folder answers for a URL, if only with a 404."""
        address, base = split(url), self._base
        return (address.host.removesuffix("."), address.port) == (base.host, base.port) and (
            f"{address.path}/".startswith(base.path)
        )

    def locate(self, url: str, spelling: str | None = None) -> str:
        if not self.holds(url):
            return url
        name = self._find(url)
        return self._url(name) if name else url.partition("?")[0]

    def place(self, key: str) -> object:
        """A file's name; or None, or a Failure, if there is none."""
        return self._find(key) or (_UNSURE if self._find(f"{key}.html") else None)

    def read(self, place: object, url: str) -> Response:
        if isinstance(place, Failure):
            return Response(url, failure=place)
        if not isinstance(place, str):
            return Response(url, 404)
        if not (media_type := _READ.get(_suffix(place))):
            return Response(url, 200)
        try:
            body = self._folder.read(place)
        except BadRecord as error:
            return Response(url, failure=error.failure)
        return Response(url, 200, (("content-type", media_type),), body, len(body))

    def _find(self, url: str) -> str | None:
        *names, last = (unquote(part, errors="surrogateescape") for part in self._below_base(url).split("/"))
        folder: str | None = ""
        for name in filter(None, names):
            folder = None if folder is None else self._child(folder, name)
        if folder is not None and last:
            if self._listing(folder).get(last) is False:
                return folder + last
            folder = self._child(folder, last)
        if folder is None:
            return None
        return next((folder + name for name in INDEXES if self._listing(folder).get(name) is False), None)

    def _below_base(self, url: str) -> str:
        return split(url).path[len(self._base.path) :]

    def _child(self, folder: str, name: str) -> str | None:
        """A folder within another. A link back to one above it is that one, or its paths would have no end."""
        if not self._listing(folder).get(name):
            return None
        child = f"{folder}{name}/"
        if child not in self._listings:
            real = os.path.realpath(self._path(child))
            for above in ("", *(folder[: at + 1] for at, character in enumerate(folder) if character == "/")):
                if os.path.realpath(self._path(above)) == real:
                    return above
        return child

    def _listing(self, folder: str) -> dict[str, bool]:
        if folder not in self._listings:
            try:
                with os.scandir(self._path(folder)) as entries:
                    # A link that leads nowhere, or a pipe, is neither a file nor a folder.
                    self._listings[folder] = {
                        entry.name: os.path.isdir(entry)
                        for entry in entries
                        if os.path.isfile(entry) or os.path.isdir(entry)
                    }
            except OSError as error:
                raise ClewError(
                    f"{error.filename} cannot be read ({error.strerror}); name a folder that can."
                ) from None
        return self._listings[folder]

    @cached_property
    def _files(self) -> list[str]:
        return list(self._walk())

    def _walk(self) -> Iterator[str]:
        """Every file, but for those in hidden folders and in a crawl's state folder."""
        folders = [""]
        for folder in folders:
            listing = self._listing(folder)
            if folder and "crawl.lock" in listing:
                continue
            for name, is_folder in sorted(listing.items()):
                if not is_folder:
                    yield folder + name
                elif not name.startswith(".") and self._child(folder, name) == f"{folder}{name}/":
                    folders.append(f"{folder}{name}/")

    def _path(self, name: str) -> str:
        return os.path.join(self._folder.path, name)

    def _url(self, name: str) -> str:
        return self._base.url + quote(name, _IN_PATHS, errors="surrogateescape")


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
