"""Recognising pagination links by their text and class, for sites that do not use rel=next."""

import re
from functools import lru_cache

from clew.models import NEXT_PAGE, SIGN_OUT
from clew.signing import is_sign_out_label

MAX_LABEL = 24  # characters; a longer text is a sentence that happens to say "next"
MAX_CLASS = 200  # characters of a class attribute, or of a link's text, that are read

_ARROWS = "«»‹›←→<>≪≫⟨⟩"
_LABEL = re.compile(
    r"(?:(?:go to (?:the )?)?(?:next|prev|previous|older|newer|earlier|later)"
    r"(?: \d+)?(?: (?:page|posts?|entries|articles|stories|results|items|news))?"
    r"|siguiente|anterior|(?:page )?(?:suivante?|précédente?)|weiter|(?:nächste|vorherige)(?: seite)?"
    r"|próxim[ao]|successiv[ao]|volgende|vorige|далее|следующая|предыдущая|[上下]一[页頁]|[次前](?:へ|のページ)|다음|이전)"
)
_CLASS = re.compile(r"(?<![a-z])(?:next|prev|previous|older|newer)(?:page|link|posts?|postslink)?(?![a-z])")


@lru_cache(maxsize=8_192)  # a site's menus repeat their labels on every page
def flags_of_text(text: str) -> int:
    """The flags that a link's text gives it, as "Next" and "Log out" do."""
    label = " ".join(text.split())
    return 0 if len(label) > MAX_LABEL else NEXT_PAGE * is_next_label(label) | SIGN_OUT * is_sign_out_label(label)


def is_next_label(text: str) -> bool:
    text = " ".join(text.lower().split())
    words = text.strip(_ARROWS + " -[]|.")
    return _LABEL.fullmatch(words) is not None if words else any(arrow in text for arrow in _ARROWS)


def is_next_class(names: str) -> bool:
    return _CLASS.search(names.lower()) is not None
