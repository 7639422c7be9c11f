"""The URL rules. Each is small, named for what it catches, and knows no host or site.

A rule sees only the URL. Where a name is ambiguous, as /wiki/Node.js is, the rule's `doubt` says so, and
`clew.traps` fetches a few such URLs to decide. To write your own, subclass Rule in crawler.py and add
it to RULES there. A stock rule goes in this file, as a frozen dataclass so that equal rules compare equal. List it in
DEFAULT_RULES and in the RULES of crawler.py, in the same order.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from clew.rules import names
from clew.urls import Address as Address  # for the signature of your own rule
from clew.urls import split

NOT_WEB = "it is not an http or https URL"
OUTSIDE = "it is outside the scope"


class Rule:
    name: ClassVar[str] = "custom"  # recorded with every URL that the rule refuses
    trap: ClassVar[bool] = True  # False if the refused URLs are not traps, such as files or other sites

    def check(self, url: Address) -> str | None:
        """The reason to refuse this URL, or None to accept it."""
        raise NotImplementedError

    def clean(self, url: Address) -> str | None:
        """A URL to queue in place of one that `check` refused."""
        return None

    def doubt(self, url: Address) -> str | None:
        """If a URL that `check` refused might still be a page, a name that groups it with similar URLs."""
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
    """Refuses every URL that it is given. It is called only for URLs outside the scope of the seeds or --allow."""

    name = "scope"
    trap = False

    def check(self, url: Address) -> str | None:
        return OUTSIDE


@dataclass(frozen=True)
class Asset(Rule):
    name = "asset"
    trap = False
    extensions: frozenset[str] = frozenset(names.ASSET_EXTENSIONS.split())

    def check(self, url: Address) -> str | None:
        _, dot, extension = _file_name(url).rpartition(".")
        return f"a .{extension} file is not a page" if dot and extension in self.extensions else None

    def doubt(self, url: Address) -> str | None:
        name = _file_name(url)
        extension = name.rpartition(".")[2]
        is_ambiguous = extension in names.WORDLIKE_EXTENSIONS.split() or names.DOTTED_NAME.fullmatch(name)
        return extension if is_ambiguous or names.ABOUT_A_FILE.search(url.path.lower()) else None


def _file_name(url: Address) -> str:
    return url.path.rpartition("/")[2].partition(";")[0].lower()


class _Dispensable(Rule):
    """A rule for query parameters that identify the visitor and not the page, and so can be removed."""

    reason: ClassVar[str]

    def dispensable(self, name: str, value: str) -> bool:
        raise NotImplementedError

    def check(self, url: Address) -> str | None:
        if url.query and any(self.dispensable(name.lower(), value) for name, value in url.parameters):
            return self.reason
        return None

    def clean(self, url: Address) -> str:
        return _without(url, self.dispensable)


def _without(url: Address, is_dropped: Callable[[str, str], bool]) -> str:
    """The URL without some parameters. `is_dropped` is given each one's name, in lower case, and its value."""
    query = ""
    for separator, name, equals, value in re.findall("([&;])([^&;=]*)(=?)([^&;]*)", "&" + url.query):
        if (name or equals) and not is_dropped(name.lower(), value):
            query += separator + name + equals + value
    return url.url.partition("?")[0] + (f"?{query[1:]}" if query else "")


@dataclass(frozen=True)
class SessionId(_Dispensable):
    name = "session-id"
    reason = "it carries a session ID"

    def dispensable(self, name: str, value: str) -> bool:
        if names.SESSION_NAME.fullmatch(name):
            return True
        if names.LONG_SESSION_NAME.fullmatch(name):
            return not (value.isdigit() and len(value) < 6)  # a short number is more likely a conference session
        is_long = name != "s" or len(value) >= 32  # "s" is also WordPress's search
        return bool(names.SHORT_SESSION_NAME.fullmatch(name) and names.SESSION_VALUE.fullmatch(value) and is_long)

    def check(self, url: Address) -> str | None:
        if (";" in url.path or "(" in url.path) and names.SESSION_IN_PATH.search(url.path):
            return self.reason
        return super().check(url) if url.query else None

    def clean(self, url: Address) -> str:
        is_dropped = self.dispensable if self.doubt(url) else lambda name, _: bool(names.SESSION_NAME.fullmatch(name))
        address, mark, query = _without(url, is_dropped).partition("?")
        return names.SESSION_IN_PATH.sub("", address) + mark + query

    def doubt(self, url: Address) -> str | None:
        found = [(name.lower(), value) for name, value in url.parameters if self.dispensable(name.lower(), value)]
        if names.SESSION_IN_PATH.search(url.path) or any(names.SESSION_NAME.fullmatch(name) for name, _ in found):
            return None
        return " ".join(f"{name} {len(value) // 4}" for name, value in found)


@dataclass(frozen=True)
class Tracking(_Dispensable):
    name = "tracking"
    reason = "it carries tracking parameters"

    def dispensable(self, name: str, value: str) -> bool:
        return bool(names.TRACKING_NAME.fullmatch(name))


@dataclass(frozen=True)
class Length(Rule):
    """Each %XX escape counts as one character, because one non-ASCII letter can take twelve when escaped."""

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
    """An upper bound on the number of path segments that repeat an earlier one."""
    segments = path.split("/")
    return len(segments) - len(set(segments))


class _Loop(Rule):
    """A real path may repeat itself a little, as /docs/en/docs/api/docs/ does."""

    def doubt(self, url: Address) -> str | None:
        return url.segments[0] if _repeats(url.path) <= 5 else None


@dataclass(frozen=True)
class RepeatedRuns(_Loop):
    """Catches /a/b/a/b/, which a relative link produces on a server that ignores the end of the path."""

    name = "repeated-runs"
    limit: int = 1

    def check(self, url: Address) -> str | None:
        if _repeats(url.path) < 2:
            return None
        segments, times = url.segments, self.limit + 1
        for size in range(2, min(len(segments) // 2, 16) + 1):
            for start in range(len(segments) - size * times + 1):
                run = segments[start : start + size]
                if segments[start : start + size * times] == run * times and not "".join(run).isdigit():
                    return "a run of segments repeats in its path"
        return None


@dataclass(frozen=True)
class RepeatedSegments(_Loop):
    """Catches /a/x/a/y/a/. Numbers are exempt: /2011/11/11/11/ is a date and a post."""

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
    """Catches ?a=1&a=1 and ?a=1&a=2&a=3. One name may occur twice, as a form with two ticked boxes sends it."""

    name = "repeated-parameters"
    limit: int = 2

    def check(self, url: Address) -> str | None:
        pairs = url.parameters
        if len(pairs) < 2:
            return None
        is_repeated = len(set(pairs)) < len(pairs) or max(Counter(name for name, _ in pairs).values()) > self.limit
        return "a parameter repeats in its query" if is_repeated else None


@dataclass(frozen=True)
class QueryLength(Rule):
    name = "query-length"
    limit: int = 256

    def check(self, url: Address) -> str | None:
        is_long = url.query and _length(url.query) > self.limit
        return f"its query is longer than {self.limit} characters" if is_long else None


@dataclass(frozen=True)
class Action(Rule):
    """Catches links that do something, such as log in or edit. An article about logging in, or /editing, passes."""

    name = "action"

    def check(self, url: Address) -> str | None:
        match = names.ACTION_PATH.search(url.path.lower())
        if url.query and url.path.endswith("/"):
            match = match or names.SORTED_LISTING.fullmatch(url.query)
        for name, value in url.parameters:
            if name.lower() in names.VERB_NAMES:
                match = match or names.ACTION_VERB.fullmatch(value.lower())
            else:
                match = match or names.ACTION_NAME.fullmatch(name.lower())
        return f"it is an action ({match.lastgroup}), not a page" if match else None

    def doubt(self, url: Address) -> str | None:
        if not url.query:
            match = names.ACTION_PATH.search(url.path.lower())
            return "signing" if match and match.lastgroup == "login" else None
        shared = [value.lower() for name, value in url.parameters if name.lower() == "share"]
        if not shared or any(map(names.SHARE_TARGET.fullmatch, shared)):
            return None
        return None if self.check(split(_without(url, lambda name, _: name == "share"))) else "share"


@dataclass(frozen=True)
class CmsApi(Rule):
    name = "cms-api"

    def check(self, url: Address) -> str | None:
        is_api = names.CMS_API.search(url.target) or "&rest_route=" in f"&{url.query}"
        return "it is a content management system's API" if is_api else None

    def doubt(self, url: Address) -> str | None:
        """A path such as /blog/wp-admin may be an article about the API."""
        *above, last = url.segments or [""]
        is_named_only = above and not (url.query or names.CMS_API.search("/".join(["", *above])))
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
