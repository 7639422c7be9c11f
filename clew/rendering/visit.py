"""A render as a self-contained task, and what comes of it. Both may cross to another machine."""

from dataclasses import dataclass, field
from typing import Any

from clew.model import Failure, Response

TABS = 4  # pages in one browser at a time
SETTLE_SECONDS = 10.0  # then a page is taken as it stands; --timeout if that is less
READ_SECONDS = 10.0  # further, for a busy page to give up its content


@dataclass(frozen=True)
class Terms:
    """What holds for every page of a crawl."""

    crawl: str  # names its browser and its cache, which no other crawl shares
    browser: str | None
    user_agent: str
    timeout: float
    max_bytes: int
    ca_bundle: str | None
    deny: tuple[str, ...]


@dataclass(frozen=True)
class Visit:
    terms: Terms
    url: str  # with its hash route, if any
    document: Response  # fetched by the crawl, so robots.txt and the host's pace have had their say
    scope: tuple[str, ...] = ()
    cookies: tuple[dict[str, Any], ...] = ()  # as Playwright takes them
    headers: tuple[tuple[str, str], ...] = ()  # the user's
    trusted: frozenset[str] = frozenset()  # the origins that get those
    click: str | None = None  # the link to follow once the page has settled; the view behind it is what is wanted
    forced: bool = False  # it goes to the browser even if it has no script to run


@dataclass
class View:
    """What the browser showed."""

    html: bytes | None = None  # UTF-8. None after a failure, with no script to run, or if `click` led nowhere
    url: str = ""  # in the address bar
    leaving_for: str | None = None  # the first other document that the page tried to load
    visited: list[str] = field(default_factory=list)  # that, and the pop-ups and history entries that it made
    data_requests: int = 0
    cookies: list[Response] = field(default_factory=list)  # answers that would set what the page has set
    busy: Response | None = None  # its host's last 429 or 503
    problem: str | None = None
    failure: Failure | None = None
