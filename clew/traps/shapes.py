"""The shape of a URL: what stays the same from one generated page to the next.

The word lists here are the web's common vocabulary. They never refuse a URL. They only say what kind of evidence
to ask of its page, and a URL that uses none of them is still judged by what it yields.
"""

import re
from functools import lru_cache

from clew.rules import VERB_NAMES

PAGE_NAMES = frozenset({"page", "paged", "pg", "pagenum", "page_no", "offset", "start", "skip", "from"})
DATE_NAMES = frozenset({"date", "day", "week", "month", "year"})
SEARCH_NAMES = frozenset({"q", "s", "query", "search", "keyword", "keywords", "term", "find"})
VIEW_NAMES = VERB_NAMES | {
    "version",
    "rev",
    "revision",
    "oldid",
    "diff",
    "format",
    "print",
    "printable",
    "sort",
    "sortby",
    "order",
    "orderby",
    "filter",
    "limit",
}
_NAMES_WITH_VALUES = VERB_NAMES | {"view", "option", "module", "func", "controller", "type", "format"}
_MEANINGFUL_NAMES = (
    PAGE_NAMES | DATE_NAMES | SEARCH_NAMES | VIEW_NAMES | {"p", "n", "t", "title", "name", "item", "post", "article"}
)

_NUMBER = re.compile(r"\d+")
_TOKEN = re.compile(
    r"\d{9,}"  # a time or a serial number
    r"|(?=[\da-f-]*\d)(?=[\da-f-]*[a-f])[\da-f]{8,}(?:-[\da-f]{4,})*"  # hex, or a UUID
    r"|(?=[A-Za-z\d]{8,}$)(?:[A-Za-z]*\d+[A-Za-z]+){2}.*"  # letters and digits by turns
    r"|(?=[\w-]{16,}=*$)(?=.*\d|.*[A-Z]{2})(?:[^A-Z]*[A-Z]){3}.*[a-z].*"  # base64
)
_DATE = re.compile(
    r"(?<!\d)(?:1[89]|2[01])\d\d(?:(?:[-/_.]w?\d\d?){1,2}|[01]\d(?:[0-3]\d)?|/[a-z]{3,9}(?:/\d\d?)?(?<=\d))(?:\.\w+)?/?$",
    re.I,
)
_PAGINATION = re.compile(r"/page[/_-]?\d+(?:\.\w+)?/?$", re.I)
_VIEW = re.compile(
    r"/(?:history|revisions?|rev|versions?|diff|compare|raw|blame|print|export|feed|amp|embed)(?:/[\da-f.-]+)*/?$",
    re.I,
)
_SEARCH = re.compile(r"/(?:search|find)(?:\.\w+$|/|$)", re.I)


def is_token(text: str) -> bool:
    """Whether this looks made by a machine to be unique."""
    return 8 <= len(text) <= 512 and bool(_TOKEN.fullmatch(text))


def may_be_token(name: str, value: str) -> bool:
    """Whether a parameter could be a session's, if pages turn out not to depend on it."""
    name = name.lower()
    return bool(value) and name not in _MEANINGFUL_NAMES and not name.endswith("id")


@lru_cache(8192)
def mask(segment: str) -> str:
    return "*" if is_token(segment) else _NUMBER.sub("N", segment)


def path_shape(segments: list[str]) -> str:
    """/2019/09/a-post is /N/N/*, and /slides/s12.html is /slides/sN.html."""
    if not segments:
        return "/"
    last = mask(segments[-1])
    if not _NUMBER.search(segments[-1]) or len(last) > 16:
        last = "*"
    return "/".join(["", *map(mask, segments[:-1]), last])


def section(segments: list[str]) -> str:
    """/wiki/a/b is in /wiki/*, and /about is in /*."""
    return f"/{mask(segments[0])}/*" if len(segments) > 1 else "/*"


def query_shape(parameters: list[tuple[str, str]]) -> str:
    """?id=7&do=diff is do=diff&id=*: the names, in order, with the values that choose a view."""
    names = {
        f"{name}={value}"
        if name.lower() in _NAMES_WITH_VALUES and value.replace("_", "").isalpha()
        else f"{mask(name)}=*"
        if value or name.isalpha()
        else "*"
        for name, value in parameters
    }
    return "&".join(sorted(names))


def is_dated(path: str, parameters: list[tuple[str, str]]) -> bool:
    return bool(_DATE.search(path)) or any(
        name.lower() in DATE_NAMES or _DATE.fullmatch(value) for name, value in parameters
    )


def is_search(path: str, parameters: list[tuple[str, str]]) -> bool:
    return bool(_SEARCH.search(path)) or any(name.lower() in SEARCH_NAMES for name, _ in parameters)


def pagination_suffix(path: str) -> str | None:
    match = _PAGINATION.search(path)
    return match[0] if match else None


def view_suffix(path: str) -> str | None:
    """The end of a path such as /wiki/a/history or /post/feed/."""
    match = _VIEW.search(path, 1)
    return match[0] if match else None
