"""What the course's cache answers for a URL, from an archive alone. Nothing here touches the network.

The real server's code is not public, so the replies are inferred from the starter code. docs/course.md lists them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from clew.archives.archive import Archive, web_url
from clew.models import Failure, Response
from clew.parsing.robots import Robots
from clew.rules import Asset
from clew.scope import Patterns
from clew.settings import Settings
from clew.urls import WEB_PREFIXES, normalise, split


def refusal(status: int, reason: str) -> Response:
    """An answer with one of the cache's own statuses, 600 to 608, in place of a page."""
    return Response("", status, failure=Failure("protocol", reason))


class Cache:
    """Answers URLs from an archive. Thread-safe."""

    def __init__(self, archive: Archive, scope: Sequence[str]) -> None:
        self.archive = archive
        self.scope = Patterns(scope)
        self._robots_of = lru_cache(self._read_robots)

    def answer(self, url: str) -> Response:
        """The response at the end of a URL's redirects, or a refusal."""
        for _ in range(Settings.max_redirects + 1):
            response = self._check_url(url) or self._check_response(self._read(url))
            if not response.location:
                return response
            url = response.location
        return refusal(601, "The download failed: too many redirects.")

    def locate(self, url: str) -> str | None:
        """The key of a URL's record, or None if the archive has none."""
        return self._find(url)[0]

    def page_of(self, url: str) -> str:
        """A name for a URL's page that is the same for all its spellings. It is the record's key, if there is one."""
        normal = web_url(url)
        return self.locate(url) or (self.archive.identity(normal) if normal else url)

    def _find(self, url: str) -> tuple[str | None, str]:
        """A record's key and URL. The starter code ignores the scheme and a trailing slash, but a WARC does not."""
        if normal := web_url(url):
            if key := self.archive.locate(normal, url):
                return key, url
            scheme, _, rest = normal.partition(":")
            other = "http" if scheme == "https" else "https"
            for form in (f"{normal}/", f"{other}:{rest}", f"{other}:{rest}/"):
                if key := self.archive.locate(form):
                    return key, form
        return None, url

    def _read(self, url: str) -> Response:
        key, url = self._find(url)
        if key is None:
            return Response(url, 404, body=b"")
        return replace(self.archive.read(self.archive.place(key), normalise(url) or url), url=url)

    def _read_robots(self, origin: str) -> Robots:
        response = self._read(f"{origin}/robots.txt")
        return Robots((response.ok and response.body) or b"", "*")

    def _check_url(self, url: str) -> Response | None:
        """The refusal for a URL that the cache would not download."""
        normal = normalise(url)
        if normal is None:
            return refusal(606, "The URL cannot be parsed.")
        if not normal.startswith(WEB_PREFIXES):
            return refusal(603, "The scheme is neither http nor https.")
        address = split(normal)
        if not self.scope.match(address):
            return refusal(604, f"The URL is outside {', '.join(self.scope.patterns)}.")
        if (reason := Asset().check(address)) and not Asset().doubt(address):
            return refusal(605, f"{reason.capitalize()}.")
        if not self._robots_of(address.origin).allows(normal):
            return refusal(608, "robots.txt forbids it.")
        return None

    def _check_response(self, response: Response) -> Response:
        """The response itself, or a refusal if the cache would not pass it on."""
        failure = response.failure
        if response.size > Settings.max_bytes or (failure and failure.cause == "too-large"):
            return refusal(607, "The page is too big.")
        if failure:
            return refusal(601, f"The download failed: {failure.reason}.")
        if response.final_url and not self.scope.match(split(response.final_url)):
            return refusal(604, "It redirects outside the domains.")
        return response
