"""Splitting texts and queries into search terms, and making the snippet that shows a match.

A term is a word without its accents, split at apostrophes. In a script without spaces each character is a term, and
a word is a phrase of them, so a page is found however a dictionary would have split it. The signs in names such as
"C++", "C#" and ".NET" count, and a line's end is a term, so that no phrase runs across it.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from unicodedata import normalize

import regex

from clew.parsing.words import UNSPACED, words_of

MAX_TERMS = 64  # of a query. Any more are not used
SNIPPET_CHARACTERS = 200

_SINGLE = f"{UNSPACED}가-힣"  # Korean has spaces, but joins its particles to the word before
# After a single letter a sign is part of the term, so "C" does not find "C++". "Notepad" does find "Notepad++".
_SIGNS = r"(?:[a-zA-Z]|(?<=[a-zA-Z]))(?:\+\+|[+#](?!\w))|\.(?=[a-zA-Z])|\n"
_TERM = regex.compile(rf"(?V1){_SIGNS}|[{_SINGLE}]\p{{M}}*+|[\p{{L}}\p{{N}}][[\p{{L}}\p{{N}}\p{{M}}]--[{_SINGLE}]]*+")
_ASCII_TERM = re.compile(f"{_SIGNS}|[a-z0-9]++")  # the same, and several times as quick
# Those of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. In other scripts marks spell the word.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670]+")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "♯": "#", "™": " "})
_HAS_UNSPACED = regex.compile(f"[{UNSPACED}]")
_QUOTES = '"“”„«»'
_QUOTED_OR_WORD = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|([^\s{_QUOTES}]+)")

Phrase = list[str]


def terms_of(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TERM.findall(text.lower())
    bare = _ACCENTS.sub("", normalize("NFKD", text.casefold().translate(_UNDECOMPOSED)).casefold())
    return _TERM.findall(normalize("NFC", bare))


def for_index(text: str) -> str:
    """The terms with spaces between them, and "|" for a line's end."""
    return " | ".join(" ".join(terms_of(line)) for line in text.split("\n"))


def phrases_of(query: str) -> list[Phrase]:
    """What a page must have: each part in quotes, and each other word. Nothing else in a query has a meaning."""
    parts: list[str] = []
    for quoted, word in _QUOTED_OR_WORD.findall(query.encode(errors="replace").decode().replace("\n", " ")):
        parts += words_of(word.encode()).decode().split() if _HAS_UNSPACED.search(word) else [quoted or word]
    phrases, room = [], MAX_TERMS
    for part in dict.fromkeys(parts):
        if terms := terms_of(part)[:room]:
            phrases.append(terms)
            room -= len(terms)
    return phrases


def snippet_of(text: str, phrases: list[Phrase]) -> list[tuple[str, bool]]:
    """A passage from the line that has most of the phrases, in pieces, each with whether it is a match."""
    lines, wanted = text.split("\n"), [f" {' '.join(phrase)} " for phrase in phrases]

    def score(line: str) -> tuple[int, bool]:
        found = sum(map(f" {for_index(line)} ".__contains__, wanted))
        return found, found > 0 and len(line) > SNIPPET_CHARACTERS // 3  # a sentence shows more than a heading

    best = lines.index(max(lines, key=score))
    first = next(_spans(lines[best], phrases), (0, 0))[0]
    whole = "\n".join(lines[best : best + SNIPPET_CHARACTERS // 2])
    start = max(first - SNIPPET_CHARACTERS // 3, 0)
    if start:
        start = whole.find(" ", start, first) + 1 or start
    end = start + SNIPPET_CHARACTERS
    if end < len(whole):
        end = space if (space := whole.rfind(" ", end - 30, end + 1)) > 0 else end
    snippet = "…" * (start > 0) + whole[start:end] + "…" * (end < len(whole))
    matched = {at for span in _spans(snippet, phrases) for at in range(*span)}
    runs = groupby(enumerate(snippet.replace("\n", " ")), lambda character: character[0] in matched)
    return [("".join(character for _, character in run), is_match) for is_match, run in runs]


def _spans(line: str, phrases: list[Phrase]) -> Iterator[tuple[int, int]]:
    terms: list[str] = []
    starts: list[int] = []
    for match in _TERM.finditer(line):
        for term in terms_of(match[0]) or [match[0]]:
            terms.append(term)
            starts.append(match.start())
            for phrase in phrases:
                if term == phrase[-1] and terms[-len(phrase) :] == phrase:
                    yield starts[-len(phrase)], match.end()
