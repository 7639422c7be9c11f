"""What the course's cache answers for a URL, from an archive alone. Nothing here touches the network.

The real server's code is not public, so the replies are inferred from the starter code. docs/course.md lists them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from clew.archives.archive import Archive
from clew.models import Response
from clew.parsing.robots import Robots
from clew.rules import Asset
from clew.scope import Patterns
from clew.settings import Settings
from clew.urls import WEB_PREFIXES, normalise, split


class Refusal(IntEnum):
    """The cache's own statuses."""

    MALFORMED = 600
    DOWNLOAD_FAILED = 601
    SERVER_FAILED = 602
    SCHEME = 603
    SCOPE = 604
    EXTENSION = 605
    NOT_A_URL = 606
    TOO_BIG = 607
    ROBOTS = 608


@dataclass(frozen=True, slots=True)
class Answer:
    """A response, or else a refusal with its reason."""

    url: str  # where any redirects led
    status: int
    response: Response | None = None
    error: str | None = None
    key: str | None = None  # of the record that answered


class Cache:
    """Answers URLs from an archive. Thread-safe."""

    def __init__(self, archive: Archive, scope: Sequence[str]) -> None:
        self.archive = archive
        self.scope = Patterns(scope)
        self._robots: dict[str, Robots] = {}  # by the key of the record

    def answer(self, asked: str) -> Answer:
        url = asked
        for _ in range(Settings.max_redirects + 1):
            if refusal := self._refusal(url):
                return Answer(asked, refusal[0].value, error=refusal[1])
            normal = normalise(url) or url
            if not (found := self._find(normal, url)):
                return Answer(url, 404, Response(url, 404, body=b""))
            key, stored = found
            if stored != normal:
                url = normal = stored
            response = self.archive.read(self.archive.place(key), normal)
            failure = response.failure
            if response.size > Settings.max_bytes or (failure and failure.cause == "too-large"):
                return Answer(asked, Refusal.TOO_BIG.value, error="The page is too big.")
            if failure:
                return Answer(asked, Refusal.DOWNLOAD_FAILED.value, error=f"The download failed: {failure.reason}.")
            if response.final_url and not self.scope.match(split(response.final_url)):
                return Answer(asked, Refusal.SCOPE.value, error="It redirects outside the domains.")
            if not response.location:
                return Answer(response.final_url or url, response.status, response, key=key)
            url = response.location
        return Answer(asked, Refusal.DOWNLOAD_FAILED.value, error="The download failed: too many redirects.")

    def locate(self, normal: str, spelling: str | None = None) -> str | None:
        """The key of a normalised http(s) URL's record."""
        found = self._find(normal, spelling)
        return found[0] if found else None

    def _find(self, normal: str, spelling: str | None) -> tuple[str, str] | None:
        """A record's key, and the form of the URL under which it is stored."""
        if key := self.archive.locate(normal, spelling):
            return key, normal
        return next(((key, url) for url in _other_forms(normal) if (key := self.archive.locate(url))), None)

    def _refusal(self, url: str) -> tuple[Refusal, str] | None:
        normal = normalise(url)
        if normal is None:
            return Refusal.NOT_A_URL, "The URL cannot be parsed."
        if not normal.startswith(WEB_PREFIXES):
            return Refusal.SCHEME, "The scheme is neither http nor https."
        address = split(normal)
        if not self.scope.match(address):
            return Refusal.SCOPE, f"The URL is outside {', '.join(self.scope.patterns)}."
        if (reason := Asset().check(address)) and not Asset().doubt(address):
            return Refusal.EXTENSION, f"{reason.capitalize()}."
        if (robots := self._robots_of(address.origin)) and not robots.allows(normal):
            return Refusal.ROBOTS, "robots.txt forbids it."
        return None

    def _robots_of(self, origin: str) -> Robots | None:
        if not (key := self.locate(url := f"{origin}/robots.txt")):
            return None
        if key not in self._robots:
            response = self.archive.read(self.archive.place(key), url)
            self._robots[key] = Robots((response.ok and response.body) or b"", "*")
        return self._robots[key]


def _other_forms(url: str) -> Iterator[str]:
    """A URL with a trailing slash or the other scheme. The starter code ignores both, but a WARC does not."""
    scheme, _, rest = url.partition(":")
    other = "http" if scheme == "https" else "https"
    yield from (f"{url}/", f"{other}:{rest}", f"{other}:{rest}/")
