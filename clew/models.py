"""The records that flow through a crawl: Entry -> Response -> Page -> Outcome, with a Verdict for a refusal.

All of them cross process boundaries, so they hold plain data only.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum, StrEnum
from operator import attrgetter
from typing import Any, Final, NamedTuple, TypeAlias, TypeVar

from clew.mediatypes import content_type_of

_Record = TypeVar("_Record", bound=type)


def _sent_often(record: _Record) -> _Record:
    """Pickle a dataclass as its constructor's arguments, which is three times as fast as slot by slot."""
    values = attrgetter(*(each.name for each in fields(record)))
    setattr(record, "__reduce__", lambda self: (record, values(self)))  # noqa: B010 (type checkers forbid assigning)
    return record


class Fate(StrEnum):
    """What has become of a URL. Every URL seen has exactly one."""

    QUEUED = "queued"
    DOWNLOADED = "downloaded"
    REDIRECTED = "redirected"
    MISSING = "missing"
    CHECKED = "checked"
    FAILED = "failed"
    SKIPPED = "skipped"


class Kind(StrEnum):
    """What a page holds: the first of these that fits."""

    OTHER = "other"
    TRAP = "trap"  # it has nothing new, and one of its families has run out of credit
    DUPLICATE = "duplicate"
    STUB = "stub"  # it only offers a form, or only redirects
    DATA = "data"
    PROSE = "prose"


class LinkKind(IntEnum):
    """How a page refers to a URL. The numbers are stored, so they never change."""

    ANCHOR = 0  # a, area
    FRAME = 1  # frame, iframe
    REFRESH = 2  # meta refresh, the Refresh header, or a script that redirects
    PAGINATION = 3  # link rel=next or prev
    IMAGE = 4
    SCRIPT = 5
    STYLE = 6
    MEDIA = 7  # audio, video, track, embed, object, fonts
    OTHER = 8  # any other link element, or a preview such as og:image
    TRANSLATION = 9  # link rel=alternate with hreflang
    MENU = 10  # a choice in a drop-down list


KIND_MASK: Final = 0x0F
LAST_OUT_LINK: Final = int(LinkKind.FRAME)  # kinds up to here count as a page's out links
# The kinds that lead to pages.
FOLLOWED: Final = frozenset({*range(LinkKind.PAGINATION + 1), int(LinkKind.TRANSLATION), int(LinkKind.MENU)})
SIGN_OUT: Final = 0x10  # the link's text says that it signs the user out
MALFORMED: Final = 0x20  # the href is not a valid URL, and is kept as it was written
NEXT_PAGE: Final = 0x40  # the link leads to the next or previous page of a listing
NOFOLLOW: Final = 0x80  # the link is marked rel=nofollow
# An entry's marks are NEXT_PAGE and NOFOLLOW, from the link that led to it, and these.
LISTED: Final = 0x100  # a sitemap lists it
DOUBTED: Final = 0x200  # a rule would refuse it, but cannot be sure, so it is fetched on trial
GUESSED: Final = 0x400  # it is /sitemap.xml, tried although nothing links to it
FROM_GOOD_PAGE: Final = 0x800  # the page that first linked to it had new content
FROM_INDEX: Final = 0x1000  # that page seemed to be a list of links

Link: TypeAlias = tuple[str, int, int]
"""An absolute URL, its LinkKind ORed with the flags above, and how often the page holds it.

A plain tuple, because millions of them pass between processes.
"""


class Purpose(IntEnum):
    """Why a URL is wanted. A higher purpose includes the lower ones. The numbers are stored."""

    NONE = 0
    CHECK = 1  # only its status
    ASSET = 2  # its body, but not as a page
    PAGE = 3
    SITEMAP = 4


SITEMAP_KEY: Final = "sitemap "  # prefixes a sitemap's key, so that a link to the same URL gets its own row


class Verdict(NamedTuple):
    """A refusal. `rule` is a stable name and `reason` is prose."""

    rule: str
    reason: str
    trap: bool = False
    instead: str | None = None  # the clean form of the URL, to queue in its place
    family: str | None = None  # the family without credit, if the trap judge refused the URL
    doubt: str | None = None  # set if the rule is unsure: a label that groups similar URLs for their trials


ROBOTS: Final = Verdict("robots", "robots.txt forbids it")

# Rules that say what a URL's answer turned out to be, whatever its status.
CHALLENGE: Final = "challenge"  # a bot protection page
SOFT_404: Final = "soft-404"  # a dead page that answers 200
LOOKALIKE: Final = "lookalike"  # possibly a soft 404
CLEAN_URL: Final = "clean-url"  # in format 2: a built site has the page, but as a file with ".html" added


@dataclass(frozen=True, slots=True)
class Failure:
    """Why there is no answer, or no usable one.

    `cause` is a stable name: dns, connect, tls, proxy, timeout, protocol, too-large, bad-record,
    bad-redirect, too-many-redirects, robots-unavailable, wait, private-address, render or crash.
    """

    cause: str
    reason: str


class Secrets(NamedTuple):
    """What must not be stored of the user's --header values. See downloader/redaction.py."""

    placeholders: tuple[tuple[str, str], ...]  # each spelling of a secret, and what stands in for it
    credentials: tuple[tuple[str, str], ...]  # whole headers, named in lower case, however short their values


@_sent_often
@dataclass(frozen=True, slots=True)
class Request:
    """One hop of a live fetch, complete enough to be sent from any thread or machine."""

    url: str
    headers: tuple[tuple[str, str], ...] = ()
    # Which 2xx bodies to download: "text" (those we would parse), "html", "checked" (CHECKS_READ), "any" or "none".
    body: str = "text"
    timeout: float = 30.0  # seconds for the whole request
    max_bytes: int = 20_000_000  # of the decoded body
    truncate: bool = False  # cut a longer body at max_bytes instead of failing
    ca_bundle: str | None = None
    method: str = "GET"  # any other is a rendered page's own request
    payload: bytes | None = None
    public_only: bool = False  # refuse to connect to an address that is not public
    pdf: bool = False  # a PDF counts as "text" too
    secrets: Secrets | None = None  # set when `headers` hold the user's own


@dataclass(frozen=True, slots=True)
class Look:
    """What a page's static HTML says about whether it is an app."""

    score: float = 0.0  # from 0 to 1
    signs: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Rendered:
    """Facts about a page that a browser rendered, including its size before rendering."""

    look: Look = Look()
    words: int = 0  # of the static HTML, as are the links
    links: int = 0
    data_requests: int = 0
    app: bool = False  # it is known to be an app, whatever the scores
    base: str | None = None  # where the page's scripts left the address bar
    visited: tuple[str, ...] = ()  # URLs that they went to, or tried to
    problem: str | None = None  # why it may be incomplete
    kept: dict[str, Any] | None = None  # its scores, when it comes from the previous crawl


AGENT: Final = "clew"  # the product token of the default User-Agent
REDIRECTS: Final = frozenset({301, 302, 303, 307, 308})  # statuses
TEMPORARY_STATUSES: Final = frozenset({408, 429, *range(500, 600)} - {501, 505})  # a retry may succeed
TEMPORARY_CAUSES: Final = ("dns", "connect", "proxy", "timeout", "protocol")  # likewise, of a Failure
MAX_CODINGS: Final = 3  # of one body, live or stored


@_sent_often
@dataclass(slots=True)
class Response:
    """What a source gave for a URL."""

    url: str
    status: int = 0  # 0 when nothing answered
    headers: tuple[tuple[str, str], ...] = ()  # names in lower case
    body: bytes | None = None  # free of any content coding; None when it was not read
    size: int = 0  # of the body, or as announced when it was not read
    location: str | None = None  # a redirect's absolute target, still to be fetched
    final_url: str | None = None  # where redirects that the source already followed led; `body` is from there
    charset: str | None = None  # set when the source held decoded text: overrules every declaration
    failure: Failure | None = None
    fetched_at: float | None = None  # seconds since the epoch
    load_time: float | None = None  # seconds
    sent_after: float = 0.0  # how much of load_time passed before the request had left
    rendered: Rendered | None = None  # set when `body` is what a browser made of the page
    partial: bool = False  # the source holds only the start of `body`
    private: bool = False  # it is known to have come from an address that is not public
    reused: bool = False  # it is the previous crawl's, and no request was made
    revalidated: bool = False  # it is the previous crawl's, and a 304 has confirmed it

    def header(self, name: str) -> str | None:
        """The last value of a header, named in lower case."""
        for key, value in reversed(self.headers):
            if key == name:
                return value
        return None

    @property
    def media_type(self) -> str:
        """The Content-Type without its parameters, or "" when no valid one was given."""
        return content_type_of(self.headers).media_type

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300 and self.failure is None


# A page's text is UTF-8 with one block a line. These two bytes enclose the text of links, and separate no words.
LINK_OPEN: Final = b"\x02"
LINK_CLOSE: Final = b"\x03"

Hyperlink: TypeAlias = tuple[str, str, str]
"""An `a` or `area` element: its URL as in `Page.links`, its fragment, and its text.

The fragment is as written, without the "#" and not percent-decoded; it is "" if there is none, or if it is an app's
route and so part of the URL. The text is on one line and at most 200 characters long. For a link that shows no text
it is the link's aria-label, an image's alt text or the link's title, or else "".
"""


@_sent_often
@dataclass(slots=True)
class Page:
    """What parsing found in a 2xx response.

    `metadata` may hold description, keywords, author, language, and cut (the limits that the page exceeded).
    """

    kind: Kind = Kind.OTHER  # never DUPLICATE: only the loop knows what came before
    is_html: bool = False
    title: str = ""
    heading: str = ""  # the first h1
    text: bytes = b""  # visible text, the title first
    word_count: int = 0
    links: list[Link] = field(default_factory=list)  # in document order, one for each URL and kind
    spellings: dict[str, str] = field(default_factory=dict)  # absolute links as written, where that differs
    canonical: str | None = None
    noindex: bool = False  # from a robots meta tag or an X-Robots-Tag header, as is nofollow
    nofollow: bool = False
    metadata: dict[str, str] = field(default_factory=dict)
    markup: str = ""  # for the audit, space-separated: missing-alt, missing-h1, several-h1, and refresh if that is soon
    nodes: int = 0  # elements
    encoding: str | None = None
    ids: list[str] = field(default_factory=list)  # element ids and the names of `a` elements, as written, each once
    hyperlinks: list[Hyperlink] = field(default_factory=list)  # the distinct ones with fragments, without their text

    def leads_to(self) -> list[str]:
        """The URLs of the links that a crawl follows."""
        return [url for url, code, _ in self.links if code & KIND_MASK in FOLLOWED and not code & MALFORMED]


@_sent_often
@dataclass(slots=True)
class Fingerprint:
    """A page as hashes, for detecting traps and duplicates. The bytes are arrays of 32-bit hashes."""

    digest: int  # of the whole text, and the names of its pictures
    title: int  # with the first heading
    bands: tuple[int, ...]  # pages that share one of these may be near duplicates
    lines: bytes
    phrases: bytes
    phrase_lines: bytes  # for each phrase, the number of its line, in 16 bits
    pictures: bytes
    link_texts: bytes  # without their digits
    has_password_field: bool
    has_text_area: bool


class Worth(StrEnum):
    """What a page is worth to its families."""

    NEW = "new"  # it has new text or a new picture
    CONTINUATION = "continuation"  # it adds a little to the page that links to it, as page 2 of a thread does
    INDEX = "index"  # it has links with new text, as a listing does
    THIN = "thin"  # it has little new text, but no other page is the same
    EMPTY = "empty"  # it has only the template, like a calendar day without events
    REPEAT = "repeat"  # it is a copy or another view of an earlier page


class Evidence(NamedTuple):
    """What the trap judge found on a page."""

    worth: Worth | None = None
    families: Sequence[str] = ()
    new_phrases: int = 0
    own_phrases: int = 0  # those outside its families' templates, new or not
    signature: bytes = b""  # the hashes of a few of its new phrases
    is_noindex: bool = False  # by a robots tag, a canonical link to another URL, or rel=nofollow on the link to it
    has_form: bool = False  # with a password field or a text area
    is_stub: bool = False
    original: int | None = None  # the page that it duplicates


@dataclass(slots=True)
class LinkDecision:
    """What would become of a URL if it were new."""

    key: str  # its identity in the source
    url: str
    host: str
    internal: int  # 1 in scope, 0 outside, -1 not a web URL
    purpose: int
    fate: str
    verdict: Verdict | None  # why it is not queued
    valid: bool = False  # it passes scope and the URL rules
    clean: str | None = None  # its form without a session ID or tracking
    doubt: Verdict | None = None  # the verdict that it gets unless a trial shows it to be a page


class Root(IntEnum):
    """Where the chain of links to a URL begins. The numbers are stored."""

    SEED = 0
    SITEMAP = 1  # one that no seed leads to
    OWN_LOOP = 2  # a URL that a student's own loop chose, and no page had linked to


class Level(NamedTuple):
    """A URL's root and depth. A lower level is better, so any path from a seed beats a path from a sitemap."""

    root: int
    depth: int  # links followed from there


SEED: Final = Level(int(Root.SEED), 0)
UNLINKED: Final = Level(int(Root.SITEMAP), 0)


class Discovery(NamedTuple):
    """How a URL was reached."""

    level: Level
    parent: int | None
    wanted: int = int(Purpose.PAGE)
    hops: int = 0
    marks: int = 0


@dataclass(slots=True)
class Entry:
    """A URL on its way through the frontier."""

    id: int
    url: str
    key: str  # its identity in the source
    host: str
    level: Level
    band: int  # its part of the queue
    turn: int  # its position in that band
    parent: int | None  # the URL that led here
    purpose: int
    hops: int  # redirects followed to get here
    marks: int
    sample: int  # 1 when it is let through although its family has no credit


@_sent_often
@dataclass(slots=True)
class Outcome:
    """All that a worker learned about one URL."""

    response: Response  # without its body, unless the loop asked to see it
    page: Page | None = None
    fingerprint: Fingerprint | None = None
    text: bytes = b""  # the page's, compressed for the store, as are the next two
    body: bytes | None = None
    outline: bytes | None = None  # simple HTML, where the body is not kept or cannot be read again alone
    parse_time: float | None = None
    found: tuple[list[str], list[str]] | None = None  # the pages and sitemaps that a sitemap lists
    with_cookies: bool = False  # a redirect's target would now be sent cookies
    look: Look | None = None  # of a live page that shows any sign of being an app
    notes: dict[str, Any] | None = None  # further facts to keep with the page, as JSON
    facts: tuple[str, str, str] | None = None  # its media type, headers and metadata, as the store keeps them
    anchors: tuple[bytes, bytes, bytes] | None = None  # its ids and its links' fragments, packed for the store
    answers: dict[str, "Outcome"] = field(default_factory=dict)  # the outcomes of the judge's probes, by URL
