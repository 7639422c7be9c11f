"""Telling a table of figures from a page that has words to read, however the table is marked up.

Each cell of an HTML table is a line of the page's text, and so is each row of a table in plain text. So the figures on
all lines are weighed against the labels beside them. A label that comes again, such as a status, adds no weight,
even if its numbers differ.

- A measurement (4.2, 37%, $5, 12 km, 1:02:33) weighs 2, and a whole number 1. Dates, times of day, telephone numbers,
  numbers in links and numbers that name something (Room 12, Ch. 3.4) weigh nothing.
- A label of up to six words weighs 1. A link among figures weighs 1.4, so a shop's list or a folder's index is prose.
  A link in a menu weighs 0.5.
- The page is data if it has 40 numbers or more, at least one to every eight words, and its figures weigh at least 40
  and 1.5 times its labels.
- It is not if a quarter of its text, or 150 words anywhere in it, are sentences. That is an article with a table.

A report without a single sentence is data too, if ten of its lines are bare decimal numbers and it has fewer links.

So a list with one whole number beside each distinct label is prose, since a table of contents looks the same.
"""

import re
from collections import Counter

from clew.models import LINK_CLOSE, LINK_OPEN

MIN_NUMBERS = 40  # fewer are a box of facts on a page about something else
MIN_NUMBERS_PER_TOKEN = 0.125  # most pages have fewer, which spares them the rest of the test
MIN_FIGURES_PER_LABEL = 1.5  # by weight
MAX_SENTENCE_SHARE = 0.25  # the share of the text in sentences above which the table only illustrates them
ARTICLE_WORDS = 150  # so many words in sentences are an article, however long its table
MIN_MEASUREMENTS = 10  # lines that are a decimal number alone, in a report without sentences
MIN_TEMPLATE_ROWS = 10  # a sentence that comes this often, with other numbers, is a row of a report

# Every list has dates and most have whole numbers, but only a report measures something in each row.
WEIGHTS = {"moment": 0.0, "whole": 1.0, "measure": 2.0, "duration": 2.0}
MENU_WEIGHT = 0.5  # of a short link among other links
ENTRY_WEIGHT = 1.4  # of a link among figures: an index gives a price, a size or a count beside each
LABEL_WORDS = 6  # a longer label weighs more, in proportion
SENTENCE_WORDS = 10  # or LABEL_WORDS and a full stop

_NUMBER = r"[-+−±]?\d++(?:[.,'’]\d++)*+(?:[eE][-+]?\d++)?+"
_CURRENCY = r"[$¢-¥₠-₿]"
_UNIT = r"(?!st|nd|rd|th|[A-Z][a-z]{2})[^\W\d_]{1,4}(?:/[^\W\d_]{1,3})?"  # not an ordinal's ending, nor a month
_FIGURE = re.compile(
    rf"""(?<![^\s|;,(=])(?:
        (?P<duration> ^\d\d?:\d\d:\d\d$ | \d\d?(?::\d\d)++[.,]\d\d? )
      | (?P<moment> \d\d?(?:[:h]\d\d)++(?:\ ?[ap]m)? | \d\d?\ ?[ap]m | \d++(?:[-/]\d++){{2}} | \d\d?/\d\d?
                  | \d\d?\.\d\d?\.(?:\d{{2,4}})? | (?:19|20)\d\d )
      | (?P<measure> {_CURRENCY}\ ?{_NUMBER} | {_NUMBER}(?:\ ?(?:[%‰]|°[CF]?|℃|{_CURRENCY}) | \ ?{_UNIT}$)
                   | (?=[-+−±]?\d++[.,'’eE][-+]?\d){_NUMBER} )
      | (?P<whole> [-+−]?\d++(?:\ ?[-–:/]\ ?\d{{1,3}})? )
    )(?=$|[\s|]|[,;]\S|(?<=%)[)\]]|(?<=[.,]\d\d)\)$)""".replace("[ap]m", "(?i:[ap]m)"),
    re.VERBOSE,
)
# A section's number, an e-mail address and a telephone number: these stand in lists that are for reading.
_NUMBERING = re.compile(r"\d++(?:\.\d++)*+\.? (?=[^\s\d]{5}|[^\s\d|]++ [^\s\d|])")
_CONTACT = re.compile(r"@|\+\d{1,3}[ (.-]\d[\d ().-]{6}|\(\d{2,5}\) ?\d{3}|\d{3}[-.]\d{4}\b|^0\d++[ /-]\d[\d -]{4}")
_NAME = re.compile(r"(?:\b[^\W\d_]{1,4}\.|§) ?\d[\d.–-]*+|^[^\W\d_]++ \d[\d.–-]*+$")  # "Ch. 3.4", "Python 3.12"
_CODE = re.compile(r"[A-Z_.#-]*+\d[A-Z\d_.#-]*+")  # such as a stock number, which is neither figure nor label
_WORD = re.compile(r"[^\s\d|;,]*[^\W\d_]\S*+")
_WIDE_LETTER = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")  # of scripts without spaces
_LINK = re.compile(f"{LINK_OPEN.decode()}[^{LINK_CLOSE.decode()}]*+{LINK_CLOSE.decode()}?")
_NO_MARKS = dict.fromkeys(LINK_OPEN + LINK_CLOSE)
_ASCII = bytes(range(0x80))
_OUTLINE = bytes.maketrans(b"123456789\n|;,($+-=" + bytes(range(0x80, 0x100)), b"0" * 9 + b" " * 137)
_ANY_NUMBER = re.compile(r"\d[\d.,:]*+")
# A number that is no year, nor the end of a name or a date.
_BARE_NUMBER = re.compile(r"\d(?<![\w.:/]\d)(?<!\w-\d)(?!(?<=1)9\d\d\b|(?<=2)0\d\d\b)[\d.,:]*+")
_DIGIT = re.compile(r"\d")
_DIGITS = re.compile(r"\d++")
_MEASUREMENT = re.compile(rb"\n[-+]?\d++[.e][-+]?\d[\d.e+/% -]*+[a-z]{0,3}(?=\n)")
_LONG_LINE = re.compile(rb"^.{40,}", re.MULTILINE)


def is_table_of_figures(sample: bytes, text: bytes) -> bool:
    """Whether a page's text, with its links marked, is figures with at most a few words beside them."""
    is_report = len(_MEASUREMENT.findall(sample)) >= max(MIN_MEASUREMENTS, sample.count(LINK_OPEN))
    if is_report and not _sentence_words(text):
        return True
    if not _has_many_numbers(_count_numbers(sample), sample.count(b" ") + sample.count(b"\n")):
        return False
    # The sample of a long table can miss the paragraphs about it, so those are sought in the whole text.
    return _figures_outweigh_labels(sample.decode(errors="ignore")) and _sentence_words(text) < ARTICLE_WORDS


def _figures_outweigh_labels(text: str) -> bool:
    unlinked = _LINK.sub(lambda link: "\n" * link[0].count("\n"), text).split("\n")
    if not _has_many_numbers(len(_BARE_NUMBER.findall("\n".join(unlinked))), text.count(" ") + len(unlinked)):
        return False
    weights = {line: _weigh_figures(line.strip()) for line in filter(_DIGIT.search, set(unlinked))}
    figures = sum(weights.get(line, 0) for line in unlinked)
    if figures < MIN_NUMBERS:
        return False
    plain = text.translate(_NO_MARKS)
    templates = _DIGITS.sub("0", plain).split("\n")
    rows = Counter(templates)
    labels = set()
    label_weight = sentences = 0.0
    lines = zip(plain.split("\n"), unlinked, templates, [*unlinked[1:], ""], strict=True)
    for line, rest, template, following in lines:
        if (rows[template] < MIN_TEMPLATE_ROWS or line == template) and _is_sentence(line):
            sentences += len(line)
            figures -= weights.get(rest, 0)
        elif (label := line if rest != line or _CONTACT.search(line) else template) not in labels:
            least = 1 if rest == line else ENTRY_WEIGHT if rest or following else MENU_WEIGHT
            label_weight += 1 if _CONTACT.search(line) else _weigh_label(line, least)
            labels.add(label)
        min_figures = max(MIN_NUMBERS, MIN_FIGURES_PER_LABEL * label_weight)
        if sentences > MAX_SENTENCE_SHARE * len(text) or figures < min_figures:
            return False
    return True


def _sentence_words(text: bytes) -> float:
    """How many words stand in sentences, counted until they are an article."""
    words = 0.0
    seen = set()
    for match in _LONG_LINE.finditer(text):
        template = _DIGITS.sub("0", match[0].decode().translate(_NO_MARKS))
        if template not in seen and _is_sentence(template):
            seen.add(template)
            words += _count_words(template)
            if words >= ARTICLE_WORDS:
                break
    return words


def _has_many_numbers(numbers: int, tokens: int) -> bool:
    return numbers >= max(MIN_NUMBERS, MIN_NUMBERS_PER_TOKEN * tokens)


def _count_numbers(sample: bytes) -> int:
    """Roughly, and quickly: the digits that open a token."""
    if not sample.isascii() and 4 * len(sample.translate(None, _ASCII)) > len(sample):
        return len(_ANY_NUMBER.findall(sample.decode(errors="ignore")))  # another script may have its own digits
    return sample.translate(_OUTLINE).count(b" 0")


def _count_words(line: str) -> float:
    spaced = len(_WORD.findall(line))
    return spaced if line.isascii() else max(spaced, len(_WIDE_LETTER.findall(line)) / 2.5)


def _is_sentence(line: str) -> bool:
    if len(line) < 2 * LABEL_WORDS:
        return False
    words = _count_words(line)
    if line[-1] in ".!?。！？।؟":
        return words >= LABEL_WORDS
    is_row = _DIGIT.search(line[-8:])  # all its cells may be on this line, which then ends in a figure
    return words >= (2 if is_row else 1) * SENTENCE_WORDS


def _weigh_label(line: str, least: float) -> float:
    label = _FIGURE.sub("", line).strip()
    words = _count_words(label)
    return max(words / LABEL_WORDS, least) if words and not _CODE.fullmatch(label) else 0


def _weigh_figures(line: str) -> float:
    if _CONTACT.search(line):
        return 0
    line = _NAME.sub("name", line)
    numbering = _NUMBERING.match(line)
    kinds = [match.lastgroup or "" for match in _FIGURE.finditer(line, numbering.end() if numbering else 0)]
    # A whole number or two among words are part of a name or a date: "Room 12", "Act 2 Scene 1", "3 May 2020".
    if kinds.count("whole") <= 2 and "measure" not in kinds and ": " not in line and _WORD.search(line):
        kinds = [kind for kind in kinds if kind != "whole"]
    return sum(map(WEIGHTS.__getitem__, kinds))
