"""The URL rules. Each is small, named for what it catches, and knows no host or site.

A rule sees only the URL. Where a name is ambiguous, as /wiki/Node.js is, the rule says that it has a doubt, and
`clew.traps` lets the server settle that with a few requests. To write your own, subclass Rule and add it to RULES
in crawler.py.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from clew.urls import Address, split

__all__ = [
    "DEFAULT_RULES",
    "Action",
    "Address",
    "Asset",
    "CmsApi",
    "Length",
    "MissingHost",
    "ParameterCount",
    "PathDepth",
    "QueryLength",
    "RepeatedParameters",
    "RepeatedRuns",
    "RepeatedSegments",
    "Rule",
    "Scheme",
    "Scope",
    "SessionId",
    "Tracking",
]


NOT_WEB = "it is not an http or https URL"
OUTSIDE = "it is outside the scope"


class Rule:
    name: ClassVar[str] = "custom"  # recorded with every URL that the rule refuses
    trap: ClassVar[bool] = True  # False for URLs that are merely not ours to crawl

    def check(self, url: Address) -> str | None:
        """The reason to refuse this URL, or None to let it pass."""
        raise NotImplementedError

    def clean(self, url: Address) -> str | None:
        """A URL to queue in place of one that `check` refused."""
        return None

    def doubt(self, url: Address) -> str | None:
        """If a URL that `check` refused may be a page all the same: a name for the URLs that are like it in this."""
        return None


@dataclass(frozen=True)
class Scheme(Rule):
    name = "scheme"
    trap = False
    allowed: tuple[str, ...] = ("http", "https")

    def check(self, url: Address) -> str | None:
        return None if url.scheme in self.allowed else NOT_WEB


@dataclass(frozen=True)
class MissingHost(Rule):
    name = "missing-host"
    trap = False

    def check(self, url: Address) -> str | None:
        return None if url.host.strip(".") else "it names no host"


@dataclass(frozen=True)
class Scope(Rule):
    """Asked only about URLs outside the crawl's scope, which the seeds and --allow set."""

    name = "scope"
    trap = False

    def check(self, url: Address) -> str | None:
        return OUTSIDE


_ASSET_EXTENSIONS = """
    bmp gif ico jpeg jpg png svg tif tiff webp avif heic psd eps ppm pgm xbm
    aac aif aiff au flac m4a mid midi mp2 mp3 oga ogg ra ram wav wma
    3gp avi flv m4v mkv mov mp4 mpeg mpg ogv qt rm smil swf webm wmv
    doc docx dvi epub key odp ods odt pdf pps ppsx ppt pptx ps rtf thmx mso xls xlsx
    7z bz2 cab gz hqx rar sit tar tgz xz z zip zst
    apk bin class deb dll dmg exe img ipa iso jar msi o pyc rpm so war wasm whl
    arff csv dat data db h5 ics mat names npy pkl rdata sav sha1 sql sqlite
    css js mjs map eot otf ttf woff woff2
"""
# These also end the names of libraries, modules and domains.
_WORDLIKE_EXTENSIONS = frozenset(
    [
        "js",
        "mjs",
        "css",
        "map",
        "sql",
        "sqlite",
        "data",
        "dat",
        "db",
        "names",
        "key",
        "class",
        "so",
        "au",
        "z",
        "ps",
        "bin",
        "mat",
        "wasm",
    ]
)
_DOTTED_NAME = re.compile(r"[a-z]{2,}(?:\.(?!tar\.)[a-z_]{2,}){2,}")  # scipy.stats.norm.pdf
_ABOUT_A_FILE = re.compile(r"/(?:blob|blame|tree|browser?)/|/(?:wiki|tags?|topics?|packages?)/[^/]+$|(?::|%3a)[^/]*$")


@dataclass(frozen=True)
class Asset(Rule):
    name = "asset"
    trap = False
    extensions: frozenset[str] = frozenset(_ASSET_EXTENSIONS.split())

    def check(self, url: Address) -> str | None:
        _, dot, extension = _file_name(url).rpartition(".")
        return f"a .{extension} file is not a page" if dot and extension in self.extensions else None

    def doubt(self, url: Address) -> str | None:
        name = _file_name(url)
        extension = name.rpartition(".")[2]
        is_ambiguous = extension in _WORDLIKE_EXTENSIONS or _DOTTED_NAME.fullmatch(name)
        return extension if is_ambiguous or _ABOUT_A_FILE.search(url.path.lower()) else None


def _file_name(url: Address) -> str:
    return url.path.rpartition("/")[2].partition(";")[0].lower()


class _Dispensable(Rule):
    """Parameters that say who is asking, and not what for."""

    reason: ClassVar[str]

    def dispensable(self, name: str, value: str) -> bool:
        raise NotImplementedError

    def check(self, url: Address) -> str | None:
        if url.query and any(self.dispensable(name.lower(), value) for name, value in url.parameters):
            return self.reason
        return None

    def clean(self, url: Address) -> str:
        return self._without(url, self.dispensable)

    def _without(self, url: Address, is_dropped: Callable[[str, str], bool]) -> str:
        parts = re.split("([&;])", "&" + url.query)
        query = "".join(
            separator + pair
            for separator, pair in zip(parts[1::2], parts[2::2], strict=True)
            if pair and not is_dropped(pair.partition("=")[0].lower(), pair.partition("=")[2])
        )
        return url.url.partition("?")[0] + (f"?{query[1:]}" if query else "")


_SESSION_NAME = re.compile(r"(j|php|asp|ci_)sess(ion)?[_-]?id|aspsessionid\w+|cfid|cftoken|oscsid|zenid")
# These may as well name a story, or a session of a conference.
_LONG_SESSION_NAME = re.compile(r"sess(ion)?[_-]?id")
_SHORT_SESSION_NAME = re.compile(r"s|sid|sess|session")
_SESSION_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[0-9A-Za-z]{12,}|[0-9a-fA-F-]{32,}")
_SESSION_IN_PATH = re.compile(r";(?:(?:j|php)?sess(?:ion)?_?id|sid)=[^/;]*|/\((?:[a-z]\([\w-]{16,}\))+\)(?=/)", re.I)


@dataclass(frozen=True)
class SessionId(_Dispensable):
    name = "session-id"
    reason = "it carries a session ID"

    def dispensable(self, name: str, value: str) -> bool:
        if _SESSION_NAME.fullmatch(name):
            return True
        if _LONG_SESSION_NAME.fullmatch(name):
            return not (value.isdigit() and len(value) < 6)  # a numbered talk
        return bool(_SHORT_SESSION_NAME.fullmatch(name) and _SESSION_VALUE.fullmatch(value)) and (
            name != "s" or len(value) >= 32
        )

    def check(self, url: Address) -> str | None:
        if (";" in url.path or "(" in url.path) and _SESSION_IN_PATH.search(url.path):
            return self.reason
        return super().check(url) if url.query else None

    def clean(self, url: Address) -> str:
        is_dropped = self.dispensable if self.doubt(url) else lambda name, _: bool(_SESSION_NAME.fullmatch(name))
        address, mark, query = self._without(url, is_dropped).partition("?")
        return _SESSION_IN_PATH.sub("", address) + mark + query

    def doubt(self, url: Address) -> str | None:
        found = [(name.lower(), value) for name, value in url.parameters if self.dispensable(name.lower(), value)]
        if _SESSION_IN_PATH.search(url.path) or any(_SESSION_NAME.fullmatch(name) for name, _ in found):
            return None
        return " ".join(f"{name} {len(value) // 4}" for name, value in found)


_TRACKING_NAME = re.compile(r"utm_\w+|(fb|g|d|ms|y|tt|tw)clid|[gw]braid|mc_[ce]id|_ga|_gl|_hs(enc|mi)|igshid|mkt_tok")


@dataclass(frozen=True)
class Tracking(_Dispensable):
    name = "tracking"
    reason = "it carries tracking parameters"

    def dispensable(self, name: str, value: str) -> bool:
        return bool(_TRACKING_NAME.fullmatch(name))


@dataclass(frozen=True)
class Length(Rule):
    """A letter outside ASCII is written in up to twelve characters, so each escape counts as one."""

    name = "length"
    limit: int = 512

    def check(self, url: Address) -> str | None:
        return f"it is longer than {self.limit} characters" if len(url.url) > self.limit < _length(url.url) else None


def _length(text: str) -> int:
    return len(text) - 2 * text.count("%")


@dataclass(frozen=True)
class PathDepth(Rule):
    name = "path-depth"
    limit: int = 15

    def check(self, url: Address) -> str | None:
        depth = url.path.rstrip("/").count("/")
        return f"its path is more than {self.limit} segments deep" if depth > self.limit else None


def _repeats(path: str) -> int:
    """No more segments than this repeat an earlier one."""
    segments = path.split("/")
    return len(segments) - len(set(segments))


class _Loop(Rule):
    """A real path may repeat itself a little, as /docs/en/docs/api/docs/ does."""

    def doubt(self, url: Address) -> str | None:
        return url.segments[0] if _repeats(url.path) <= 5 else None


@dataclass(frozen=True)
class RepeatedRuns(_Loop):
    """/a/b/a/b/ is what a relative link makes of a server that ignores the end of the path."""

    name = "repeated-runs"
    limit: int = 1

    def check(self, url: Address) -> str | None:
        if _repeats(url.path) < 2:
            return None
        segments = url.segments
        for size in range(2, min(len(segments) // 2, 16) + 1):
            for start in range(len(segments) - size * (self.limit + 1) + 1):
                run = segments[start : start + size]
                if (
                    segments[start : start + size * (self.limit + 1)] == run * (self.limit + 1)
                    and not "".join(run).isdigit()
                ):
                    return "a run of segments repeats in its path"
        return None


@dataclass(frozen=True)
class RepeatedSegments(_Loop):
    """Numbers are let off: /2011/11/11/11/ is a date and a post."""

    name = "repeated-segments"
    limit: int = 2

    def check(self, url: Address) -> str | None:
        if _repeats(url.path) >= self.limit:
            for segment, times in Counter(url.segments).items():
                if times > self.limit and not segment.isdigit():
                    return f"a segment occurs more than {self.limit} times in its path"
        return None


@dataclass(frozen=True)
class ParameterCount(Rule):
    name = "parameter-count"
    limit: int = 8

    def check(self, url: Address) -> str | None:
        return f"it has more than {self.limit} parameters" if len(url.parameters) > self.limit else None


@dataclass(frozen=True)
class RepeatedParameters(Rule):
    """One name twice is how a form sends two ticked boxes; the very same pair twice is a link that grew."""

    name = "repeated-parameters"
    limit: int = 2

    def check(self, url: Address) -> str | None:
        pairs = url.parameters
        if len(pairs) > 1 and (
            len(set(pairs)) < len(pairs) or max(Counter(name for name, _ in pairs).values()) > self.limit
        ):
            return "a parameter repeats in its query"
        return None


@dataclass(frozen=True)
class QueryLength(Rule):
    name = "query-length"
    limit: int = 256

    def check(self, url: Address) -> str | None:
        return (
            f"its query is longer than {self.limit} characters"
            if url.query and _length(url.query) > self.limit
            else None
        )


VERB_NAMES = frozenset({"action", "do", "act", "op", "cmd", "task", "mode", "veaction"})
_ACTIONS = {
    "reply": r"reply|replytocom|quote|addcomment",
    "share": r"share|sharer?|emailfriend",
    "login": r"log[_-]?(?:in|out|on|off)|sign[_-]?(?:in|out|up)|register|lostpassword|resendpwd",
    "edit": r"edit|delete|upload|revert|add[_-]to[_-]cart",
}
_ACTION_VERB = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _ACTIONS.items()))
_ACTION_NAME = re.compile(r"(?P<reply>replytocom|replyto)|(?P<share>share)|(?P<edit>add[_-]to[_-]cart)")
_ACTION_PATH = re.compile(
    r"/(?:(?P<login>(?:wp-|special:user)?(?:log|sign)[_-]?(?:in|out|on|off)(?:\.(?:php|aspx?|jsp|cgi|do))?/?$)"
    r"|(?P<reply>comment/reply/)|(?P<edit>\d+/(?:edit|delete)/?$))"
)
# A folder deep in a site may be an article about signing in, unless it is where accounts are kept.
_ABOUT_SIGNING = re.compile(
    r"/(?!(?:my-?)?(?:accounts?|users?|members?|customers?|sessions?|admin|o?auth\d?|sso|cas)/)[^/]+"
    r"/(?:log|sign)[_-]?(?:in|out|on|off)/?$"
)
_NETWORK = re.compile(
    r"|1|true|yes|e?mail|print|x|twitter|facebook|linkedin|reddit|pinterest|tumblr|pocket|telegram|skype|mastodon"
    r"|threads|bluesky|nextdoor|(?:jetpack-)?whatsapp|google.*|custom-\d+"
)
_SORTED_LISTING = re.compile(r"(?P<sort>[CNMSD]=[NMSDA](?:[;&]O=[AD])?)")  # the column heads of a folder listing


@dataclass(frozen=True)
class Action(Rule):
    """Links that do something, or offer a form for it. An article about logging in, or /editing, passes."""

    name = "action"

    def check(self, url: Address) -> str | None:
        match = _ACTION_PATH.search(url.path.lower())
        if url.query and url.path.endswith("/"):
            match = match or _SORTED_LISTING.fullmatch(url.query)
        for name, value in url.parameters:
            name = name.lower()
            match = match or (
                _ACTION_VERB.fullmatch(value.lower()) if name in VERB_NAMES else _ACTION_NAME.fullmatch(name)
            )
        return f"it is an action ({match.lastgroup}), not a page" if match else None

    def doubt(self, url: Address) -> str | None:
        if not url.query:
            return "signing" if _ABOUT_SIGNING.search(url.path.lower()) else None
        shared = [value.lower() for name, value in url.parameters if name.lower() == "share"]
        rest = "&".join(f"{name}={value}" for name, value in url.parameters if name.lower() != "share")
        if (
            shared
            and not any(map(_NETWORK.fullmatch, shared))
            and not self.check(split(f"{url.origin}{url.path}?{rest}"))
        ):
            return "share"
        return None


_CMS_API = re.compile(r"/(?:(?:wp-json|wp-admin)(?:/|$)|xmlrpc\.php|trackback/?$|api\.php\?)")


@dataclass(frozen=True)
class CmsApi(Rule):
    name = "cms-api"

    def check(self, url: Address) -> str | None:
        is_api = _CMS_API.search(url.target) or "&rest_route=" in f"&{url.query}"
        return "it is a content management system's API" if is_api else None

    def doubt(self, url: Address) -> str | None:
        """An article may be about one of these."""
        *above, last = url.segments or [""]
        is_named_only = above and not (url.query or _CMS_API.search("/".join(["", *above])))
        return last if is_named_only and last in ("trackback", "wp-admin", "wp-json") else None


DEFAULT_RULES: tuple[Rule, ...] = (
    Scheme(),
    MissingHost(),
    Scope(),
    Asset(),
    SessionId(),
    Tracking(),
    Length(),
    PathDepth(),
    RepeatedRuns(),
    RepeatedSegments(),
    ParameterCount(),
    RepeatedParameters(),
    QueryLength(),
    Action(),
    CmsApi(),
)
