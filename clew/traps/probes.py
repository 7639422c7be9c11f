"""Two extra requests that show how a server answers a family of URLs.

Asking for a page again shows its noise: the lines that change by themselves, such as a counter or a quotation.
Asking for a URL that we invent shows whether the server has real records there, or makes up a page for any address.
"""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from clew.models import Fingerprint, Outcome
from clew.traps import tuning
from clew.traps.fingerprint import hashes
from clew.traps.worth import FetchedPage, History
from clew.urls import split

NUMBER = re.compile(r"(?<![%\w])\d{1,18}\b")
_PICTURES = 1_000_000  # is added to the position of a picture, to keep it apart from those of lines
_ENDING = re.compile(r"(\.\w+|/)?$")


def invented_url(url: str) -> str:
    """A URL like this one that nobody links to. Its largest number is made far larger, or else its last word longer."""
    address = split(url)
    target = address.target
    if number := max(NUMBER.finditer(target), key=lambda each: int(each[0]), default=None):
        larger = int(number[0]) + tuning.INVENTED_OFFSET
        return f"{address.origin}{target[: number.start()]}{larger}{target[number.end() :]}"
    return address.origin + _ENDING.sub(r"qzx\1", target, count=1)


def is_made_up(fetched: FetchedPage, invented: Fingerprint | None, noise: list[int], history: History) -> bool:
    """Whether the answer for an invented URL is a page like this one, and not an error or another record."""
    if not invented:
        return False
    page, invented, seen = fetched.fingerprint, without_noise(invented, noise), history.phrases
    ours, theirs = hashes(page.phrases), hashes(invented.phrases)
    has_news = seen.count_unseen(np.setdiff1d(theirs, ours)) > 0
    # Outside the site's template, an error page is much shorter than the labels and stock text of a record.
    our_size, their_size = (len(seen.outside_templates(each, [fetched.families[-1].name])) for each in (ours, theirs))
    is_shorter = 2 * their_size < our_size - seen.count_unseen(ours)
    # Some servers give one real page for any unknown URL: the home page, or the nearest match.
    is_known = invented.lines == page.lines or history.first_with_text(invented)
    is_fallback = is_known and not history.first_with_text(page)
    return not (has_news or is_shorter or is_fallback)


def noise_in(outcome: Outcome, url: str) -> list[int] | None:
    """The positions of the lines and pictures that a page's second answer lacks.

    None if it had no second answer, or one with another title, such as a maintenance page.
    """
    page, again = outcome.fingerprint, url in outcome.answers and outcome.answers[url].fingerprint
    if not (page and again and page.title == again.title):
        return None
    is_noise = ~np.isin(hashes(page.lines + page.pictures), hashes(again.lines + again.pictures))
    return [*map(int, _all_positions(page)[is_noise])]


def without_noise(page: Fingerprint, noise: list[int]) -> Fingerprint:
    if not noise:
        return page
    lines, phrase_lines = hashes(page.lines), np.frombuffer(page.phrase_lines, np.uint16)
    is_steady = ~np.isin(_all_positions(page), noise)
    return replace(
        page,
        lines=lines[is_steady[: len(lines)]].tobytes(),
        phrases=hashes(page.phrases)[is_steady[phrase_lines]].tobytes(),
        pictures=hashes(page.pictures)[is_steady[len(lines) :]].tobytes(),
    )


def _all_positions(page: Fingerprint) -> NDArray[np.intp]:
    return np.concatenate([_positions(len(hashes(page.lines))), _positions(len(hashes(page.pictures))) + _PICTURES])


def _positions(count: int) -> NDArray[np.intp]:
    """Number the lines from the nearer end of the page, so that header and footer lines keep their numbers."""
    numbers = np.arange(count)
    return np.where(2 * numbers < count, numbers, numbers - count)
