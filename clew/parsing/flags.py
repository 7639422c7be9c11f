"""A link's flags (next page, sign out, nofollow), from its text, rel, class and aria-label."""

import re
from functools import lru_cache

from turbohtml import Element, Text

from clew.models import NEXT_PAGE, NOFOLLOW, SIGN_OUT
from clew.signing import SIGN_OUT_LABEL

MAX_LABEL = 24  # characters; a longer text is a sentence that happens to say "next"
MAX_HINT_LENGTH = 200  # characters of a link's text, rel or class that are read
TURNS = frozenset({"next", "prev", "previous"})  # the values of rel that turn a page

_ARROWS = "«»‹›←→<>≪≫⟨⟩"
_LABEL = re.compile(
    r"(?:(?:go to (?:the )?)?(?:next|prev|previous|older|newer|earlier|later)"
    r"(?: \d+)?(?: (?:page|posts?|entries|articles|stories|results|items|news))?"
    r"|siguiente|anterior|(?:page )?(?:suivante?|précédente?)|weiter|(?:nächste|vorherige)(?: seite)?"
    r"|próxim[ao]|successiv[ao]|volgende|vorige|далее|следующая|предыдущая|[上下]一[页頁]|[次前](?:へ|のページ)|다음|이전)"
)
_CLASS = re.compile(r"(?<![a-z])(?:next|prev|previous|older|newer)(?:page|link|posts?|postslink)?(?![a-z])")


def flags_of_anchor(element: Element) -> int:
    flags = flags_of_text(element.text.strip()[:MAX_HINT_LENGTH])
    if len(element) > 1 and type(first := element[0]) is Text:  # "Log out", and then the user's name
        flags |= flags_of_text(first.data.strip()[:MAX_HINT_LENGTH])
    if len(element.attrs) > 1:  # most have only an href
        if rel := element.attr("rel"):
            flags |= flags_of_rel(rel)
        if (names := element.attr("class")) and _CLASS.search(names[:MAX_HINT_LENGTH].lower()):
            flags |= NEXT_PAGE
        if (label := element.attr("aria-label")) and _is_next_label(label[: MAX_LABEL + 1]):
            flags |= NEXT_PAGE
    return flags


def flags_of_rel(rel: str) -> int:
    relations = rel[:MAX_HINT_LENGTH].lower().replace(",", " ").split()
    return (NOFOLLOW if "nofollow" in relations else 0) | (0 if TURNS.isdisjoint(relations) else NEXT_PAGE)


@lru_cache(maxsize=8_192)  # a site's menus repeat their labels on every page
def flags_of_text(text: str) -> int:
    """The flags that a link's text gives it, as "Next" and "Log out" do."""
    label = " ".join(text.split())
    if len(label) > MAX_LABEL:
        return 0
    return (NEXT_PAGE if _is_next_label(label) else 0) | (SIGN_OUT if SIGN_OUT_LABEL.fullmatch(label) else 0)


def _is_next_label(text: str) -> bool:
    text = " ".join(text.lower().split())
    words = text.strip(_ARROWS + " -[]|.")
    return _LABEL.fullmatch(words) is not None if words else any(arrow in text for arrow in _ARROWS)
