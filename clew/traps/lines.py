"""A close reading of a page that has no new wording: its figures, its pictures and its words.

Phrases (parsing/fingerprint.py) take all numbers for one word, and settle most pages. The few that they leave in doubt
are read here, line by line.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import compress
from urllib.parse import unquote_plus

from xxhash import xxh32_digest

from clew.models import KIND_MASK, LINK_CLOSE, LINK_OPEN, LinkKind, Page
from clew.parsing.fingerprint import HASH

MAX_TEXT = 50_000  # bytes from the start of a page, as for phrases

_OPEN, _CLOSE = LINK_OPEN.decode(), LINK_CLOSE.decode()
_LINK = re.compile(f"{_OPEN}[^{_CLOSE}]*{_CLOSE}?")
_NUMBER = re.compile(r"\d+")
_NUMERIC_SITE = re.compile(r"^[\d.]+(?::\d+)?/|:\d+/")
_WITH_DIGIT = re.compile(r"-?(?<!\w)\w*\d[\w.,:]*")
_WORD = re.compile(r"(?<!\w)(?:[\u3040-\ud7af]|[^\W\d]+(?!\w))|[\u3040-\ud7af]")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"(?<![\d.])(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|\d\d?(?:st|nd|rd|th|\.)? {_MONTH},? \d{{4}})"
    rf"|\b{_MONTH} (?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}"
)
_YEAR = re.compile(r"\d{4}")  # which every date has, and is far quicker to look for
_TIME = re.compile(r"\d\d?:\d\d(?::\d\d)?|\d+ \w+ ago")
_CALENDAR_WORD = re.compile(rf"{_MONTH}|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?")
_NAMED_DAY = re.compile(rf"\b(?:{_CALENDAR_WORD.pattern})\b")
_MONTH_OF_DAYS = frozenset(map(str, range(1, 29)))
_DAY = re.compile(r"\s*(?:[12]?\d|3[01])\s*")
_SHOWN = frozenset({LinkKind.IMAGE, LinkKind.MEDIA, LinkKind.FRAME})


class Lines:
    """A page's text, less all that only echoes its URL."""

    def __init__(self, text: bytes, url: str) -> None:
        self.lines = text[:MAX_TEXT].decode(errors="ignore").lower().split("\n")
        address = unquote_plus(url.partition("//")[2]).lower().replace("_", " ")
        self._echoed_words = set(_WORD.findall(_NUMBER.sub(" ", address)))
        self._echoed_numbers = {number.lstrip("0") for number in _NUMBER.findall(_NUMERIC_SITE.sub("", address))}

    @cached_property
    def unlinked(self) -> list[str]:
        """The lines without the text of their links."""
        return _LINK.sub(lambda link: "\n" * link[0].count("\n") + " ", "\n".join(self.lines)).split("\n")

    @cached_property
    def _numbered(self) -> list[str]:
        """The unlinked lines without their dates and hashes. Those that have no digit are empty."""
        return [_undated(HASH.sub("", line)) if _NUMBER.search(line) else "" for line in self.unlinked]

    def _has_own_number(self, line: str) -> bool:
        return any(each.lstrip("0") not in self._echoed_numbers for each in _NUMBER.findall(line))

    def words(self, lines: Iterable[str]) -> set[str]:
        """The words of some lines, but for dates and those of the URL."""
        distinct = {*" ".join(lines).replace("_", " ").split()}
        found = set(_WORD.findall(" ".join(distinct))) - self._echoed_words
        return {word for word in found if not _CALENDAR_WORD.fullmatch(word)}

    def figures(self, in_view: bool = False) -> Iterator[tuple[str, str]]:
        """Each line that holds a number of its own, and its form: the same with its numbers taken out.

        A bare number means nothing alone, so it goes with its neighbours. A view may reorder rows, count the items
        behind its links and say when they changed, so `in_view` none of that makes a figure.
        """
        lines = self._numbered
        if in_view:
            pairs = zip(lines, self.lines, strict=True)
            lines = [_TIME.sub("", line) if line and _OPEN not in whole else "" for line, whole in pairs]
        if _MONTH_OF_DAYS.issubset(line.strip() for line in lines):  # a grid of days, which any month has
            lines = ["" if _DAY.fullmatch(line) else line for line in lines]
        is_own = [line and self._has_own_number(line) for line in lines]

        def near(at: int) -> str:
            return "" if not 0 <= at < len(lines) else self.lines[at] if is_own[at] else _form(self.lines[at])

        for at, line in compress(enumerate(lines), is_own):
            if _WORD.search(line):
                yield line, " ".join(sorted(self.words([line])))
            else:
                before, after = near(at - 1), "" if in_view else near(at + 1)
                yield f"{before}\n{line}\n{after}", f"{_form(before)}\n{_form(line)}"

    def frame(self, other: "Lines") -> set[str]:
        """The lines at the foot of this page that another has there too, but for their numbers."""
        shared = set()
        for line, theirs in zip(reversed(self.unlinked), reversed(other.unlinked), strict=False):
            if _form(line) != _form(theirs):
                break
            shared.add(line)
        return shared


def pictures(page: Page) -> Iterator[tuple[str, str]]:
    """Each picture, film or frame that a page shows, and its form: the folder that it is in."""
    for url, code, _ in page.links:
        if code & KIND_MASK in _SHOWN and url.startswith("http"):
            yield url, url.partition("?")[0] if "?" in url else url.rpartition("/")[0]


def hashed(texts: Iterable[str]) -> bytes:
    """As `Novelty` takes them."""
    return b"".join({xxh32_digest(text.encode(errors="replace")): None for text in texts})


def _undated(line: str) -> str:
    return _DATE.sub("", line) if _YEAR.search(line) else line


def _form(line: str) -> str:
    return _WITH_DIGIT.sub("0", _NAMED_DAY.sub("0", line))
