"""A built static site in a folder, which answers URLs as a web server would.

Invariant: a path is looked up one name at a time in the folder listings. So nothing outside the folder is reached,
except through its own symbolic links, and names are case-sensitive on every system, as they are on most servers.
"""

import hashlib
import os
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, unquote

from clew.archives.archive import Archive
from clew.archives.directory import BadRecord, Folder
from clew.archives.redirects import Redirect, RedirectsFile
from clew.errors import ClewError
from clew.models import LOOKALIKE, SITEMAP_KEY, Failure, Response
from clew.system.textfiles import decode
from clew.urls import resolve, split

NO_ADDRESS = "http://site.invalid/"  # the base URL when --base-url is not given; no such host can exist
INDEXES = ("index.html", "index.htm")
_CATCH_ALL = Failure(LOOKALIKE, "it has no file, and _redirects serves one page for every such address")

_PAGES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml"}
_TYPES_READ = _PAGES | {
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}
_SAFE_IN_PATHS = "/!$&'()*+,:;=@[]"  # which browsers leave unescaped


class BuiltSite(Archive):
    """The key of a file is its URL, and the key of a URL on another site is that URL."""

    description = "built site"

    def __init__(self, path: str, base_url: str) -> None:
        super().__init__(Folder(path))
        self._base = split(base_url)
        self.clean_urls = True  # whether the host serves guide.html at /guide
        self.assumed: str | None = None  # the first URL that works only because of clean_urls
        self._listings: dict[str, dict[str, bool]] = {}  # by folder: each name, and whether it is a folder

    def __reduce__(self) -> tuple[type["BuiltSite"], tuple[str, str]]:
        return BuiltSite, (self.directory.path, self._base.url)

    @cached_property
    def signature(self) -> str:
        digest = hashlib.sha256(self._base.url.encode())
        for name in self._files:
            with suppress(OSError):
                about = os.stat(self.path(name))
                digest.update(ascii((name, about.st_size, about.st_mtime_ns)).encode())
        return digest.hexdigest()

    def seeds(self) -> tuple[list[str], str | None]:
        pages = [name for name in self._files if _suffix(name) in _PAGES]
        if not pages:
            raise ClewError(f"{self.directory.path} holds no HTML file; build the site, and name its output folder.")
        # Without the site's address, nothing that a sitemap lists is known to be in the folder.
        sitemaps = [name for name in self._listing("") if _is_sitemap(name) and self._base.url != NO_ADDRESS]
        return [*map(self._url, sorted(pages, key=lambda name: name not in INDEXES) + sorted(sitemaps))], None

    def robots(self) -> bytes:
        """The site's robots.txt. It applies only if the site is at the root of its host."""
        return self._own_file("robots.txt") if self._base.path == "/" else b""

    def scope(self) -> list[str]:
        base = self._base
        return [f"{base.host}:{port}{base.path}" for port in ([base.port] if base.port else ["80", "443"])]

    def holds(self, url: str) -> bool:
        """Whether a URL is under the site's base URL. Its file need not exist."""
        address, base = split(url), self._base
        is_same_server = (address.host.removesuffix("."), address.port) == (base.host, base.port)
        return is_same_server and f"{address.path}/".startswith(base.path)

    def locate(self, url: str, spelling: str | None = None) -> str:
        if not self.holds(url):
            return url
        place = self.place(url)
        return self._url(place) if isinstance(place, str) else url.partition("?")[0]

    def place(self, key: str) -> str | Redirect | Failure | None:
        """The name of the URL's file, or else the redirect or failure that the host would give. None means 404."""
        if not self.holds(url := key.removeprefix(SITEMAP_KEY)):
            return None
        redirect = self._redirects.find(split(url).path, bool(name := self._find(url)))
        target = resolve(url, redirect.to) or url if redirect else url
        if not redirect or (name and self.holds(target) and self._find(target) == name):  # as with "/a.html /a 301!"
            return name
        if redirect.status != 200 or not self.holds(target):
            return redirect
        if redirect.catches_all:  # a single-page app's fallback, which cannot stand in for a file
            return name or (None if _suffix(split(url).path) else _CATCH_ALL)
        return self._find(target)

    def load(self, place: str | Redirect | Failure | None, url: str) -> Response:
        if isinstance(place, Failure):
            return Response(url, failure=place)
        if isinstance(place, Redirect):
            return Response(url, place.status, location=resolve(url, place.to) if place.status // 100 == 3 else None)
        if place is None:
            return Response(url, 404)
        if not (media_type := "application/xml" if _is_sitemap(place) else _TYPES_READ.get(_suffix(place))):
            return Response(url, 200)
        body = self.directory.read(place)
        return Response(url, 200, (("content-type", media_type),), body, len(body))

    @cached_property
    def _redirects(self) -> RedirectsFile:
        return RedirectsFile(decode(self._own_file("_redirects"), None)[0], self._base.host)

    def _own_file(self, name: str) -> bytes:
        try:
            return self.directory.read(name) if self._listing("").get(name) is False else b""
        except BadRecord as error:
            raise ClewError(f"{self.path(name)} cannot be read ({error.failure.reason}).") from None

    def _find(self, url: str) -> str | None:
        name = self._file_at(url)
        if not name and self.clean_urls and (name := self._file_at(f"{url.partition('?')[0]}.html")):
            self.assumed = self.assumed or url
        return name

    def _file_at(self, url: str) -> str | None:
        path = split(url).path[len(self._base.path) :]
        *parents, last = (unquote(part, errors="surrogateescape") for part in path.split("/"))
        folder = ""
        for name in filter(None, parents):
            if not self._listing(folder).get(name):
                return None
            folder = self._child(folder, name)
        if self._listing(folder).get(last):
            folder, last = self._child(folder, last), ""
        names = [last] if last else INDEXES
        return next((folder + name for name in names if self._listing(folder).get(name) is False), None)

    def _child(self, folder: str, name: str) -> str:
        """The path of a subfolder. A symbolic link to an ancestor resolves to that ancestor, which prevents cycles."""
        child = f"{folder}{name}/"
        if child not in self._listings:
            real = os.path.realpath(self.path(child))
            for above in ("", *(folder[: at + 1] for at, character in enumerate(folder) if character == "/")):
                if os.path.realpath(self.path(above)) == real:
                    return above
        return child

    def _listing(self, folder: str) -> dict[str, bool]:
        if folder not in self._listings:
            try:
                with os.scandir(self.path(folder)) as entries:  # broken links and pipes are left out
                    usable = [entry for entry in entries if os.path.isfile(entry) or os.path.isdir(entry)]
            except OSError as error:
                raise ClewError(f"{error.filename} cannot be read ({error.strerror}); name another folder.") from None
            self._listings[folder] = {entry.name: os.path.isdir(entry) for entry in usable}
        return self._listings[folder]

    @cached_property
    def _files(self) -> list[str]:
        """Every file, except those in hidden folders and in a crawl's state folder."""
        files, folders = [], [""]
        for folder in folders:
            listing = self._listing(folder)
            if folder and "crawl.lock" in listing:
                continue
            for name, is_folder in sorted(listing.items()):
                if not is_folder:
                    files.append(folder + name)
                elif not name.startswith(".") and self._child(folder, name) == f"{folder}{name}/":
                    folders.append(f"{folder}{name}/")
        return files

    def path(self, name: str) -> str:
        return os.path.join(self.directory.path, name)

    def _url(self, name: str) -> str:
        return self._base.url + quote(name, _SAFE_IN_PATHS, errors="surrogateescape")


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _is_sitemap(name: str) -> bool:
    return "sitemap" in name and _suffix(name) == ".xml"
