"""Words: runs of Unicode letters, marks and digits, in NFC and case-folded.

An apostrophe between letters stays. A mark with no letter to sit on, as after an emoji, is no word.
Scripts that put no spaces between words, such as Chinese, Japanese and Thai, are split by ICU's dictionaries.

A Unicode pattern is some forty times as slow as a byte table. So ASCII goes through a table, and only the
stretches that hold other bytes meet the pattern.
"""

import re
from functools import lru_cache
from unicodedata import normalize

import numpy as np
import regex

from clew.models import LINK_CLOSE, LINK_OPEN

MAX_CACHED_BYTES = 40

_FOLD_ASCII = bytes(
    byte if byte >= 0x80 or chr(byte) in "'\n" else ord(chr(byte).lower() if chr(byte).isalnum() else " ")
    for byte in range(256)
)
_WIDE = bytes(byte >= 0x80 for byte in range(256))
_LOOSE_APOSTROPHE = re.compile(rb"'(?:(?<![a-z\x80-\xff]')|(?![a-z\x80-\xff]))")
# The rest of a token, and the tokens after it for as long as each holds a byte outside ASCII.
_STRETCH = re.compile(rb"[^ \n]*+(?: ++[^ \n\x80-\xff]*+[\x80-\xff][^ \n]*+){0,1000}+")
_PILED_MARKS = regex.compile(r"(\p{M}{30})\p{M}++")
_WORD = regex.compile(r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*+(?:(?<=[\p{L}\p{M}])'\p{L}[\p{L}\p{M}\p{Nd}]*+)*+")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(rf"(?:[{UNSPACED}]\p{{M}}*+){{1,1000}}+")


def words_of(text: bytes) -> bytes:
    """The words of UTF-8 text in order, with one or more spaces between them. Line ends stay; link marks go."""
    folded = _LOOSE_APOSTROPHE.sub(b" ", text.translate(_FOLD_ASCII, LINK_OPEN + LINK_CLOSE))
    if folded.isascii():
        return folded
    wide = folded.translate(_WIDE)
    pieces: list[bytes] = []
    done = 0
    while (at := wide.find(1, done)) >= 0:
        start = max(folded.rfind(b" ", done, at) + 1, done)
        start = max(folded.rfind(b"\n", start, at) + 1, start)
        stretch = _STRETCH.match(folded, start)
        assert stretch is not None
        pieces += folded[done:start], (_cached if len(stretch[0]) <= MAX_CACHED_BYTES else _unicode_words)(stretch[0])
        done = stretch.end()
    pieces.append(folded[done:])
    return b"".join(pieces)


def count_words(words: bytes) -> int:
    """How many words `words_of` gave, in a fifth of the time that making a list of them takes."""
    inside = np.frombuffer(b" " + words, np.uint8) > ord(" ")
    return int(np.count_nonzero(inside[1:] > inside[:-1]))


def _unicode_words(stretch: bytes) -> bytes:
    text = stretch.decode("utf-8", "replace")
    if len(text) > 10_000:  # the time to normalise a pile of marks grows with the square of its height
        text = _PILED_MARKS.sub(r"\1", text)
    text = normalize("NFC", text).replace("’", "'")
    # Case folding can undo a composition, so the result is composed again.
    return normalize("NFC", " ".join(_WORD.findall(_UNSPACED_RUN.sub(_spaced, text))).casefold()).encode()


_cached = lru_cache(4096)(_unicode_words)  # dashes, quotation marks and names come again and again


def _spaced(run: regex.Match[str]) -> str:
    from icu4py.breakers import WordBreaker  # most crawls never need it

    return f" {' '.join(WordBreaker(run[0], ''))} "
