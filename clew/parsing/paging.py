"""Telling the links that turn the pages of a listing, where rel=next does not say so."""

import re
from functools import lru_cache

from clew.parsing.html import Element

MAX_LABEL = 40  # characters; a longer text is a sentence that happens to say "next"
MAX_CLASS = 200

_ARROWS = "«»‹›←→<>≪≫⟨⟩"
_LABEL = re.compile(
    r"(?:(?:go to (?:the )?)?(?:next|prev|previous|older|newer|earlier|later)"
    r"(?: \d+)?(?: (?:page|posts?|entries|articles|stories|results|items|news))?"
    r"|siguiente|anterior|(?:page )?(?:suivante?|précédente?)|weiter|(?:nächste|vorherige)(?: seite)?"
    r"|próxim[ao]|successiv[ao]|volgende|vorige|далее|следующая|предыдущая|[上下]一[页頁]|[次前](?:へ|のページ)|다음|이전)"
)
_CLASS = re.compile(r"(?<![a-z])(?:next|prev|previous|older|newer)(?:page|link|posts?|postslink)?(?![a-z])")


def turns_page(anchor: Element, attributes: dict[str, str]) -> bool:
    """Whether a link's text, class or aria-label says "next page" or the like."""
    text = anchor.text
    if len(anchor) and (text is None or text.isspace()):
        child = anchor[0]  # an arrow or an icon often comes first
        text = (child.text or "") + (child.tail or "")
    if text and len(text := text.strip()) <= MAX_LABEL and _is_label(text):
        return True
    if len(attributes) == 1:
        return False
    if (names := attributes.get("class")) and _is_class(names[:MAX_CLASS]):
        return True
    label = attributes.get("aria-label")
    return label is not None and len(label) <= MAX_LABEL and _is_label(label)


@lru_cache(maxsize=8_192)
def _is_label(text: str) -> bool:
    text = " ".join(text.lower().split())
    words = text.strip(_ARROWS + " -[]|.")
    return _LABEL.fullmatch(words) is not None if words else any(arrow in text for arrow in _ARROWS)


@lru_cache(maxsize=2_048)
def _is_class(names: str) -> bool:
    return _CLASS.search(names.lower()) is not None
