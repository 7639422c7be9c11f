"""The messages between a crawl and its browser. All of them can be pickled and sent to another machine."""

import uuid
from dataclasses import dataclass, field

from clew.downloader.cookies import Cookie
from clew.models import Failure, Response
from clew.settings import Settings

MAX_TABS = 4  # pages in one browser at a time
SETTLE_SECONDS = 10.0  # a page that has not settled by then is read as it is; --timeout may lower this
READ_SECONDS = 10.0  # extra time to read the content of a busy page
MAX_FILE_REQUESTS = 200  # a page's scripts and style sheets that are not in the cache

# Kinds of request, as the browser names them.
FILES = frozenset({"Script", "Stylesheet"})
DATA = frozenset({"XHR", "Fetch", "Preflight"})


@dataclass(frozen=True)
class Visit:
    """One page to be rendered."""

    crawl: str  # names its browser, which no other crawl shares
    settings: Settings
    url: str  # with its hash route, if any
    document: Response  # fetched by the crawl, so robots.txt and the host's delay were obeyed
    cookies: tuple[Cookie, ...] = ()
    click: str | None = None  # a link to click once the page has settled; the resulting view is returned
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class Subrequest:
    """One hop of a request that a page makes by itself."""

    number: int  # counts the requests of one page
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
    visited: list[str] = field(default_factory=list)  # leaving_for, pop-ups and history entries
    data_requests: int = 0
    cookies: list[Response] = field(default_factory=list)  # the page's new cookies, as Set-Cookie responses
    problem: str | None = None
    failure: Failure | None = None
