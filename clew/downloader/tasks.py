"""A URL on its way through the downloader, and the request that is made for it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from clew.downloader.cache import conditions
from clew.downloader.cookies import Cookies
from clew.downloader.redaction import secrets_of
from clew.downloader.robots import as_robots_request
from clew.models import Entry, Outcome, Purpose, Request, Response, Verdict
from clew.parsing import sitemaps
from clew.scope import Patterns
from clew.settings import Settings
from clew.urls import Address, split


class Internal(Enum):
    """A request that the downloader makes for its own sake."""

    ROBOTS = auto()
    HEALTH_CHECK = auto()  # to see whether a host is still there


@dataclass(slots=True, eq=False)
class Task:
    """One URL to get a final answer for, in however many tries."""

    # What is wanted.
    address: Address
    entry: Entry | None = None
    purpose: int = 0  # as it was when the entry was claimed
    html_only: bool = False  # it may be a file, which is not to be downloaded
    check_reads: str = "none"  # which body it downloads if it is a link check, as Request.body has it
    anonymous: bool = False  # it may sign the crawl out, so it neither carries nor sets cookies
    request: Request | None = None  # a rendered page's own, whose answer goes to `reply`
    reply: Callable[[Response | Verdict], None] | None = None

    # The client's record of it.
    about: "Task | None" = None  # the task whose result the judge asks this about
    judged: bool = False  # the limits and the trap evidence have had their say
    limits: list[str] = field(default_factory=list)  # those that it counts against until it is handed on
    unread: Response | None = None  # a seed's first answer, while it is asked for again as a sitemap
    done: bool = False
    result: Outcome | Verdict | None = None  # None when it is done but stays queued

    # The downloader's.
    internal: Internal | None = None
    waiting: "Task | None" = None  # the task that this robots.txt is asked for
    hops: int = 0  # redirects of a robots.txt
    allowed: bool = False  # by robots.txt
    earlier: Response | None = None  # from the HTTP cache
    reused: bool = False
    revalidated: bool = False
    tries: int = 0
    resent: bool = False  # once, for a stale connection, which is no try
    outages: int = 0
    host_is_up: bool = False  # it has passed a health check since this failed


def trusted_origins(settings: Settings) -> set[str]:
    """Where the user's --header values go. A seed typed without a scheme is http, and its https twin is no stranger."""
    seeds = [split(seed) for seed in settings.seed]
    return {seed.origin for seed in seeds} | {f"https://{seed.host}" for seed in seeds if not seed.port}


def request_for(task: Task, settings: Settings, trusted: set[str], cookies: Cookies) -> Request:
    headers = {"user-agent": ("User-Agent", settings.user_agent)}
    if task.address.origin in trusted:
        headers |= {name.lower(): (name, value) for name, value in settings.headers}
    if not task.anonymous and (held := cookies.header(task.address.document)):
        given = headers.get("cookie")
        headers["cookie"] = "Cookie", f"{given[1]}; {held}" if given else held
    sent = (*headers.values(), *(conditions(task.earlier) if task.earlier else ()))
    body, limit = "html" if task.html_only else "text", settings.max_bytes
    if task.internal:
        body = "none"
    elif task.purpose == Purpose.CHECK:
        body = task.check_reads
    elif task.purpose == Purpose.SITEMAP or task.unread:
        body, limit = "any", sitemaps.MAX_BYTES
    elif task.purpose == Purpose.ASSET:
        body = "any"
    pdf = body == "text" and bool(settings.keep) and Patterns(settings.keep).match(task.address)
    request = Request(task.address.url, sent, body, settings.timeout, limit, ca_bundle=settings.ca_bundle, pdf=pdf)
    if task.address.origin in trusted:
        request = replace(request, secrets=secrets_of(settings.headers, settings.seed))
    if not task.waiting:
        return request
    return replace(
        as_robots_request(request), public_only=bool(task.waiting.request and task.waiting.request.public_only)
    )
