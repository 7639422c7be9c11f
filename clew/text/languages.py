"""The language of a text, and each language's stop words."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from clew.errors import UsageError
from clew.system.files import expanded
from clew.system.textfiles import read_lines

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the lists inside the package. In a checkout they lie beside it.
LISTS = _PACKAGE / "stopwords" if (_PACKAGE / "stopwords").is_dir() else _PACKAGE.parent / "stopwords"

AUTO = "auto"
WINDOWS, WINDOW_BYTES = 4, 250  # a long text is judged by evenly spaced pieces
MIN_CONFIDENCE = 0.5
MIN_CHARACTERS = 200
MIN_STOP_WORDS = 2  # different ones, that a text must have beyond those of the language that it was expected in

_LIST_NAMES = {
    "ar": "arabic", "az": "azerbaijani", "bn": "bengali", "da": "danish", "nl": "dutch", "en": "english",
    "fi": "finnish", "fr": "french", "de": "german", "el": "greek", "hu": "hungarian", "id": "indonesian",
    "it": "italian", "kk": "kazakh", "ne": "nepali", "no": "norwegian", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "sl": "slovene", "es": "spanish", "sv": "swedish", "tg": "tajik", "tr": "turkish",
}  # fmt: skip
_THIN_LISTS = ("el", "tr")  # NLTK's lack some of the commonest words, such as "τους" and "bir"
_GREEK_ACCENTS = str.maketrans("άέήίόύώ", "αεηιουω")
_MACROLANGUAGES = {"cmn": "zh", "pes": "fa", "nb": "no", "nn": "no"}
_PRIMARY_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_UNACCENTED = ("da", "de", "es", "fr", "id", "it", "nl", "no", "pt")
_SHARED_SCRIPTS = ("Cyrillic", "Arabic", "Devanagari")
_SHARING_A_SCRIPT = ("ru", "uk", "bg", "ar", "fa", "ur", "hi", "mr")  # which the detector confuses in short texts
_WIDE_LETTER = re.compile(rb"[\xc3-\xe1\xe3-\xed]")  # the first byte of one. Dashes and quotes start with others
_OTHER_SCRIPT = re.compile("[\u0370-\u1cff\u3040-\ud7af]")
_NO_LANGUAGE = frozenset({"und", "mul", "zxx"})


@dataclass(frozen=True)
class StopList:
    name: str  # languages, or files' names without their folders
    words: frozenset[str]
    language: str = "english"  # to stem by


def languages() -> list[str]:
    return sorted(path.name for path in LISTS.iterdir() if path.is_file() and not path.suffix and path.name[0] != ".")


def stop_list(choice: str) -> StopList:
    """The list that --stopwords names: comma-separated languages and files. Stemming uses the first language."""
    if choice.lower() == "none":
        return StopList("none", frozenset())
    if choice.lower() == AUTO:
        return _named("english")
    parts = [choice] if os.path.exists(expanded(choice)) else [part.strip() for part in choice.split(",")]
    lists = [_named(part) for part in parts]
    return StopList(
        ", ".join(each.name for each in lists),
        frozenset().union(*(each.words for each in lists)),
        next((each.language for each in lists if each.name == each.language), "english"),
    )


def _named(choice: str) -> StopList:
    language = choice.lower()
    is_language = language in languages()
    path = LISTS / language if is_language else expanded(choice)
    if choice and os.path.exists(path):
        text = "\n".join(re.split(r"\s[#|]", line)[0] for line in read_lines(path, "stop-word file"))
        return StopList(path.name, _split(text), language if is_language else "english")
    if language in _LIST_NAMES:
        return _named(_LIST_NAMES[language])
    if words := _listed(language):
        return StopList(language, words, language)
    raise UsageError(
        f'"{choice}" is neither a file nor a language: give --stopwords a file of words, '
        f'a code such as "ja", or one of {", ".join(languages())}.'
    )


def _split(text: str) -> frozenset[str]:
    """Split into words as pages are, so that "Don’t", a comma-separated line and a quoted list all match."""
    from clew.parsing.words import words_of

    return frozenset(words_of(text.encode()).decode().split())


@cache
def _listed(code: str) -> frozenset[str]:
    return _named(_LIST_NAMES[code]).words if code in _LIST_NAMES else _iso_list(code)


def _iso_list(code: str) -> frozenset[str]:
    import stopwordsiso

    return _split("\n".join(entry for entry in stopwordsiso.stopwords(code) if " " not in entry))


def languages_in(text: bytes, language: str | None) -> tuple[str, ...]:
    """The languages whose stop words to remove from a text: its own, and English too if it contains some."""
    if language is None or language == "en":
        return ("en",)
    return (language, "en") if b" the " in text or b" and " in text else (language,)


def stop_words(codes: tuple[str, ...]) -> frozenset[str]:
    return frozenset().union(*map(_listed, codes), *(_iso_list(code) for code in codes if code in _THIN_LISTS))


def spellings_of(stops: frozenset[str], words: Iterable[str]) -> set[str]:
    """The words that are stop words joined by an apostrophe ("qu'il"), or Greek stop words with accents."""
    unusual = (word for word in words if "'" in word or not word.isascii())
    return {word for word in unusual if stops.issuperset(word.translate(_GREEK_ACCENTS).split("'"))}


def language_of(text: bytes, declared: str | None) -> str | None:
    """An ISO 639 code, or None. Templates often declare the wrong language, so a text that is clear overrules them."""
    sample = _sample(text)
    expected = _code(declared) if declared else None
    is_unaccented = sample.isascii() or not _WIDE_LETTER.search(sample)
    if is_unaccented and sample.count(b" the ") + sample.count(b" and ") > len(sample) // 200 + 1:
        return "en"
    if is_unaccented and expected in (None, "en"):
        # The detector is slow, so it is not asked about a text that it could not settle.
        tokens = _split(sample.decode(errors="ignore"))
        english, foreign = (len(known & tokens) for known in _ascii_stop_words())
        if foreign < english + MIN_STOP_WORDS:
            return "en" if english >= MIN_STOP_WORDS else expected
    from turbohtml.detect import detect_language

    letters = sample.decode(errors="ignore")
    if 8 * len(_OTHER_SCRIPT.findall(letters)) > len(letters):  # then the Latin words are names and commands
        letters = re.sub("[A-Za-z]+", "", letters)
    match = detect_language(letters)
    found = match.language and _code(match.language)
    if not found or found == expected:
        return expected
    is_clear = match.confidence >= MIN_CONFIDENCE and len(letters) >= MIN_CHARACTERS
    if match.script != "Latin" and (is_clear or match.script not in _SHARED_SCRIPTS):
        return "ja" if (found, expected) == ("zh", "ja") else found  # a short Japanese text may have no kana
    # The detector is sure of a language even for a list of names, which has no language's stop words.
    words = _split(letters)
    if match.script != "Latin" and expected in (None, "en"):
        return max((found, *_SHARING_A_SCRIPT), key=lambda code: len(words & _listed(code)))
    rival = 0 if found == (expected or "en") else len(words & _listed(expected or "en"))
    return found if len(words & _listed(found)) >= rival + MIN_STOP_WORDS else expected


def _sample(text: bytes) -> bytes:
    step = len(text) // WINDOWS
    if step <= WINDOW_BYTES:
        return text
    starts = range((step - WINDOW_BYTES) // 2, WINDOWS * step, step)
    return b" ".join([text[start : start + WINDOW_BYTES] for start in starts])


@cache
def _ascii_stop_words() -> tuple[frozenset[str], frozenset[str]]:
    """The stop words of English, and those of the other languages that often have no accent for whole sentences."""
    english, foreign = (
        frozenset(word for word in stop_words(codes) if len(word) > 1) for codes in (("en",), _UNACCENTED)
    )
    return english, foreign - english


def _code(tag: str) -> str | None:
    primary = _PRIMARY_TAG.match(tag.lower())
    if not primary or primary[1] in _NO_LANGUAGE:
        return None
    code = primary[1]
    if len(code) == 3:
        from icu4py.locale import Locale

        code = Locale(code).language
    return _MACROLANGUAGES.get(code, code)
