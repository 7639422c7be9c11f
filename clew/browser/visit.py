"""A page for a browser, its requests, and what comes of it. All may cross to another machine."""

import uuid
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from clew.models import Failure, Response

TABS = 4  # pages in one browser at a time
SETTLE_SECONDS = 10.0  # then a page is taken as it stands; --timeout if that is less
READ_SECONDS = 10.0  # further, for a busy page to give up its content
MAX_FILE_REQUESTS = 200  # a page's scripts and style sheets that are not in the cache

# Kinds of request, as the browser names them.
FILES = frozenset({"Script", "Stylesheet"})
DATA = frozenset({"XHR", "Fetch", "Preflight"})


@dataclass(frozen=True)
class Terms:
    """What holds for every page of a crawl."""

    crawl: str  # names its browser, which no other crawl shares
    browser: str | None
    user_agent: str
    timeout: float
    max_bytes: int


@dataclass(frozen=True)
class Visit:
    """One page to be rendered."""

    terms: Terms
    url: str  # with its hash route, if any
    document: Response  # fetched by the crawl, so robots.txt and the host's pace have had their say
    cookies: tuple[dict[str, Any], ...] = ()  # as Playwright takes them
    click: str | None = None  # the link to follow once the page has settled; the view behind it is what is wanted
    forced: bool = False  # it goes to the browser even if it has no script to run
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Subrequest:
    """One hop of a request that a page makes by itself."""

    number: int  # among its page's
    kind: str
    method: str
    url: str
    headers: dict[str, str]
    payload: bytes | None


@dataclass
class View:
    """What the browser showed."""

    html: bytes | None = None  # UTF-8. None after a failure, with no script to run, or if `click` led nowhere
    url: str = ""  # in the address bar
    leaving_for: str | None = None  # the first other document that the page tried to load
    visited: list[str] = field(default_factory=list)  # that, and the pop-ups and history entries that it made
    data_requests: int = 0
    cookies: list[Response] = field(default_factory=list)  # answers that would set what the page has set
    problem: str | None = None
    failure: Failure | None = None


News: TypeAlias = Subrequest | View | None
"""What a page does next: it asks for something, it is done, or it does neither for a while."""
