"""Two extra requests that show what stands behind a family of URLs. Nothing here reads or writes the state.

Asking for a page again shows its noise: whatever differs between the two answers. Asking for a sibling that nobody
linked shows whether the server has real records there, or makes up a page for any address.
"""

import re
import string
from collections import Counter
from collections.abc import Iterator

import numpy as np

from clew.models import Outcome, Server
from clew.traps import shapes
from clew.traps.lines import Lines, pictures

DAYS = 10_227  # in 28 years, after which dates fall on the same weekdays again
FAR_YEAR = 2050
SLACK = 2  # words by which two made-up pages may differ
DATED_SLACK = 6  # as a calendar may name a season, or say that a day is past
TABLE = 4  # figures of one form. So many are readings, and not a remark on the address

_YEAR = re.compile(r"(?<![\da-f])(?:1[89]|20)\d\d(?=\D|$|[01]\d(?:[0-3]\d)?(?!\d))")
_NO_DAY_OR_TIME = re.compile(r"\d\.\d|[6-9]\d|\d{3}")
_PARTS = re.compile(r"([/?&;=#])")
_NUMBER = re.compile(r"\d+")
_NAME = re.compile(r"(.*?)((?:\.[a-z]{2,5})?)")
_ROTATED = str.maketrans(
    string.digits + string.ascii_letters,
    "7890123456" + "defabc" + string.ascii_lowercase[:5:-1] + "DEFABC" + string.ascii_uppercase[:5:-1],
)


def sibling(url: str, relative: str, dated: bool) -> str | None:
    """A URL like this one that is unlikely to name a real record. `relative` shows which of its parts vary."""
    scheme, _, site, target = url.split("/", 3)
    if dated and (year := _YEAR.search(target)):
        later = int(year[0]) + 28 * max((FAR_YEAR - int(year[0])) // 28 + 1, 1)
        return f"{scheme}//{site}/{target.replace(year[0], str(later))}"
    parts, theirs = _PARTS.split(target), _PARTS.split(relative.split("/", 3)[3])
    values = [at for at in range(0, len(parts), 2) if parts[at] and parts[at + 1 : at + 2] != ["="]]
    varying = [at for at in values if parts[1::2] == theirs[1::2] and parts[at] != theirs[at]]
    for at in varying or values[-1:]:
        parts[at] = _unlikely(parts[at])
    return f"{scheme}//{site}/{''.join(parts)}" if values else None


def _unlikely(part: str) -> str:
    if shapes.is_token(part) and not part.isdigit():
        return part.translate(_ROTATED)
    if "%" not in part and _NUMBER.search(part):
        return _NUMBER.sub(lambda number: _further(number[0]), part, 1)
    return _NAME.sub(r"\1qzx\2", part, 1)


def _further(number: str) -> str:
    unit = {9: 86_400, 10: 86_400, 13: 86_400_000}.get(len(number), 1)  # a time, in seconds or milliseconds
    return str(int(number[-18:]) + DAYS * unit).zfill(len(number))


def stable_phrases(outcome: Outcome, again: Outcome | None) -> tuple[bytes, int]:
    """The phrases that a page had both times, and the most that it had only once."""
    assert outcome.fingerprint
    if not (again and again.fingerprint):
        return outcome.fingerprint.phrases, 0
    first, second = (np.frombuffer(each.phrases, "<u4") for each in (outcome.fingerprint, again.fingerprint))
    both = np.intersect1d(first, second)
    return both.tobytes(), max(len(first), len(second)) - len(both)


def noisy_forms(outcome: Outcome, again: Outcome) -> set[str]:
    """The forms of the figures and pictures that changed between two answers."""
    if not (outcome.page and again.page):
        return set()
    first, second = ({*_lines(each).figures(), *pictures(each.page)} for each in (outcome, again) if each.page)
    return {form for _, form in first ^ second}


def derived_forms(made_up: Outcome) -> Iterator[str]:
    """The forms of the figures that a server works out from an address, such as the number of a day's week."""
    figures = [(figure, form) for figure, form in _lines(made_up).figures() if re.search("[1-9]", figure)]
    readings = Counter(form for figure, form in figures if _NO_DAY_OR_TIME.search(figure))
    return (form for _, form in figures if readings[form] < TABLE)


def server_behind(outcome: Outcome, again: Outcome, invented: Outcome, dated: bool) -> Server:
    """What the answer for a made-up sibling says, beside a page that has no wording of its own."""
    status = invented.response.status
    if not status or status in (408, 429, 502, 503, 504):
        return Server.UNKNOWN
    assert outcome.fingerprint
    if not invented.fingerprint or invented.fingerprint.apology > outcome.fingerprint.apology:
        return Server.REAL
    page, blank = _lines(outcome), _lines(invented)
    first, second = page.words(page.unlinked), page.words(_lines(again).unlinked if again.page else page.unlinked)
    theirs = blank.words(blank.unlinked)
    # Each leaves out the words of its own URL, which the other may have in its template.
    lacking, surplus = blank.words(first & second) - theirs, page.words(theirs) - first - second
    slack = DATED_SLACK if dated else SLACK
    chance = min(len(first ^ second) // 2, SLACK + 1)  # noisy words that came twice
    is_alike = len(lacking) <= slack + chance and len(surplus) <= slack + 2 * len(first ^ second)
    return Server.INVENTS if is_alike else Server.REAL


def is_same_page(outcome: Outcome, again: Outcome, other: Outcome, tokens: list[str]) -> bool:
    """Whether another URL gave all that a page said both times, but for the lines that show these tokens."""
    if not (outcome.page and other.page):
        return False
    said = {*_lines(outcome).lines, *(url for url, _ in pictures(outcome.page))}
    if again.page:
        said &= {*_lines(again).lines, *(url for url, _ in pictures(again.page))}
    lacking = said - {*_lines(other).lines, *(url for url, _ in pictures(other.page))}
    return all(any(token.lower() in line.lower() for token in tokens) for line in lacking)


def _lines(outcome: Outcome) -> Lines:
    return Lines(outcome.page.text if outcome.page else b"", outcome.response.url)
