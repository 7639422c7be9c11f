"""The shape of a URL: what stays the same from one generated page to the next.

The word lists here are the web's common vocabulary. They never refuse a URL. They only say what kind of evidence
to ask of its page, and a URL that uses none of them is still judged by what it yields.
"""

import re
from functools import lru_cache

from clew.parsing.fingerprint import HASH
from clew.rules.names import VERB_NAMES
from clew.urls import Address


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


NUMBER = "<n>"  # in a shape. No normalised URL holds these brackets

PAGE_NAMES = _names("page paged pg pagenum page_no offset start skip from")
DATE_NAMES = _names("date day week month year")
SEARCH_NAMES = _names("q s query search keyword keywords term find")
VIEW_NAMES = _names("version rev revision oldid diff print printable sort sortby order orderby filter")
_ORDERING = re.compile(r"_?(?:sort(?:_?(?:by|asc|desc|dir|order|field|key))?|order_by|facet(?:_\w+)?)", re.I)
_VIEW_VERB = re.compile(r"history|revisions|diff|raw|info|print|backlinks?|export\w*", re.I)
_IDENTIFIER_NAMES = _names("p t n title name item post article slug")
_NAMES_WITH_VALUES = VERB_NAMES | _names("view option module func controller type format")
_MEANINGFUL_NAMES = PAGE_NAMES | DATE_NAMES | SEARCH_NAMES | VIEW_NAMES | _NAMES_WITH_VALUES

_NUMBER = re.compile(r"\d+")
_SIGNED_NUMBER = re.compile(r"-?\d+")
_SERIAL = re.compile(r"\d{9,}|(?=[a-f-]*\d)(?=[\d-]*[a-f])[\da-f]{8,}(?:-[\da-f]{4,})*", re.I)  # a time, hex, a UUID
_YEAR = re.compile(r"(?:19|20)\d\d")
_TOKEN_ALPHABET = re.compile(r"[\w-]{8,512}=*", re.ASCII)
_STRETCH = re.compile(r"[A-Z]?[a-z]+|[A-Z]|\d+")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_INDEX_FILE = re.compile(r"(?:index|default)\.\w+", re.I)
_MONTH = "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
_MONTH += "|(?:sep|nov|dec)(?:t?ember)?|oct(?:ober)?)"
_MONTH_BY_NUMBER = re.compile(rf"^{_MONTH}$|(?<![a-z]){_MONTH}(?=[-_]?\d)|(?<=\d[-_]){_MONTH}(?![a-z])", re.I)
_DATE = re.compile(
    r"(?:(?<!\d)(?:1[89]|2[01])\d\d(?:(?:[-/_.]w?\d\d?){1,2}|[01]\d(?:[0-3]\d)?)"  # 2024/05, 20240503
    rf"|\b{_MONTH}[-/_]\d{{1,4}}(?:[-/_]\d{{1,4}})?|\d[-/_]{_MONTH}|/(?:day|week|month|year)/-?\d+)(?:\.\w+)?/?$",
    re.I,
)
_LONGEST_DATE = len("/september/2024/30.html")
_PAGINATION = re.compile(r"/page[/_-]?\d+(?:\.\w+)?/?$", re.I)
_VIEW = re.compile(
    r"/(?:history|changes|revisions?|rev|versions?|diff|compare|raw|blame|print|export|feed|amp|embed)(?:/[\da-f.-]+)*/?$",
    re.I,
)
_SEARCH = re.compile(r"/(?:search|find)(?:\.\w+$|/|$)", re.I)


@lru_cache(8192)  # saves 0.4% of a crawl
def is_token(text: str) -> bool:
    """Whether this looks made by a machine to be unique: letters and digits by turns, with no words among them."""
    if not _TOKEN_ALPHABET.fullmatch(text):
        return False
    if _SERIAL.fullmatch(text):
        return True
    letters = text.replace("-", "").replace("_", "")
    if len(text) - len(letters) > len(text) // 10:  # parted like a slug
        return False
    stretches = len(_STRETCH.findall(letters))
    if letters.islower() or letters.isupper():
        return len(_NUMBER.findall(letters)) >= 2 + (len(letters) < 12)
    return 2 * stretches >= len(letters) and 2 * sum(map(len, _WORD.findall(letters))) < len(letters)


def may_be_token(name: str, value: str) -> bool:
    """Whether a parameter could be a session's, if pages turn out not to depend on it."""
    unique = len(value) >= 6 or (len(value) >= 3 and bool(_NUMBER.search(value)) and not _YEAR.fullmatch(value))
    return unique and name.lower() not in _MEANINGFUL_NAMES and not is_identifier(name)


def is_identifier(name: str) -> bool:
    """Whether a parameter names what a page is about, as in ?id=7."""
    name = name.lower()
    return name in _IDENTIFIER_NAMES or (name.endswith("id") and name not in VIEW_NAMES)


def asks_for_view(parameters: list[tuple[str, str]]) -> bool:
    return any(
        name.lower() in VIEW_NAMES
        or _ORDERING.fullmatch(name)
        or (name.lower() in VERB_NAMES and _VIEW_VERB.fullmatch(value))
        for name, value in parameters
    )


def script(segments: list[str]) -> list[str]:
    """The path that a query is put to: /staff/index.php is /staff/."""
    return segments[:-1] if segments and _INDEX_FILE.fullmatch(segments[-1]) else segments


@lru_cache(8192)  # saves 1% of a crawl
def mask(segment: str) -> str:
    return "*" if is_token(segment) else _NUMBER.sub(NUMBER, _MONTH_BY_NUMBER.sub("0", segment))


def is_unbroken(segment: str) -> bool:
    """Whether this could be a token for all that its look says."""
    return len(segment) >= 6 and segment.isalnum()


def path_shape(segments: list[str]) -> str:
    """/2019/09/a-post is /<n>/<n>/*, and /slides/s12.html is /slides/s<n>.html."""
    if not segments:
        return "/"
    last = mask(segments[-1]) if _NUMBER.search(segments[-1]) else "*"
    return "/".join(["", *map(mask, segments[:-1]), last if len(last) <= 20 else "*"])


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


def is_step(url: str, other: str) -> bool:
    """Whether two URLs differ in their numbers alone."""
    return _SIGNED_NUMBER.sub("", url) == _SIGNED_NUMBER.sub("", other)


def is_numbered(address: Address) -> bool:
    return bool(_NUMBER.search(HASH.sub("", address.target)))


def parts(address: Address) -> set[str]:
    """What a URL chooses by: its parameters, or else the segments of its path."""
    return {f"{name}={value}" for name, value in address.parameters} or set(address.segments)


def subjects(address: Address) -> list[str]:
    """The names and hashes by which a URL says what it is about. None if it has a number, as a record does."""
    values = [value for _, value in address.parameters] or address.segments[-1:]
    values += (segment for segment in address.segments if HASH.fullmatch(segment))
    if any(value.isdigit() and value not in "012" for value in (*values, *address.segments)):
        return []
    return [cut_hashes(value.rpartition("/")[2]) for value in values if len(value) >= 4]


def cut_hashes(text: str) -> str:
    """Sites write one hash at several lengths."""
    return HASH.sub(lambda hash: hash[0][:10], text)


def is_dated(path: str, parameters: list[tuple[str, str]]) -> bool:
    start = len(path) - _LONGEST_DATE
    return bool(_NUMBER.search(path, start) and _DATE.search(path, start)) or any(
        name.lower() in DATE_NAMES or _DATE.fullmatch(value) or (name == "y" and _YEAR.fullmatch(value))
        for name, value in parameters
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
