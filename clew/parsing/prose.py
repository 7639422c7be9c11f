"""Prose or data? Prose is mostly running text: words that follow one another along a line.

Number dumps, logs and word lists have little of that. Source code has some in its comments, but most of its
lines look like code. No dictionary or stop list is used, so the test is the same in every language.

Running text is four or more plain words in a row on one line, or ten letters in a row in a script without spaces.
Numbers, paths, camelCase and f(x) break a run. A text over 4 KB is judged by four evenly spaced pieces. Data is:

- Any page that is a table of figures (see `tables`), or that has 200 words or more and most of its text on lines that
  open with a time, as a log has.
- A text file with under 25% running text. Or one where over half of the lines look like code, unless 60% is running
  text and it has no /* comment. HTML with 40 words or more an element is judged as a text file.
- Other HTML of 1,000 words or more with under 5% running text, or under 25% if it is mostly digits.

HTML under 200 words, or with over 25% of its text in links, takes the first test only.
"""

import re

from clew.models import LINK_CLOSE, LINK_OPEN, Page
from clew.parsing.spacing import collapse_lines
from clew.parsing.tables import is_table_of_figures

MIN_RUNNING = 0.25  # a text file with a smaller share of running text is data
MIN_RUNNING_HTML = 0.05  # tables, lists and menus are normal on a web page, so it needs less
MAX_CODE_LINES = 0.5  # above this share of lines that look like code ...
MIN_RUNNING_CODE = 0.6  # ... this much running text is needed
MAX_DIGITS = 0.5  # the share of a web page's characters above which it is a table of numbers

# Unless it is a table of figures, a web page is data only if it has this many words ...
MIN_HTML_WORDS = 200
LONG_HTML_WORDS = 1_000  # ... and is long,
BARE_WORDS_PER_ELEMENT = 40  # or has next to no markup.
MAX_LINKED = 0.25  # A page with more of its text in links is an index.

WINDOWS = 4  # a long text is judged by this many evenly spaced pieces
WINDOW_BYTES = 1_000

_IMPLIED_ELEMENTS = 3  # html, head and body, which a parser adds to a file that has no tags

# Letters, with the punctuation of a sentence about them; not camelCase, snake_case, f(x), a path or a number.
_WORD = rb"""[("]?+[A-Za-z\x80-\xff][a-z\x80-\xff'-]*+[A-Z]*+[,.;:!?")]{0,2}+(?: |$)"""
# Chinese, Japanese and Thai put no spaces between words. Their letters take three bytes each.
_UNSPACED_LETTER = rb"[\xe0-\xef][\x80-\xbf]{2}[A-Za-z0-9 ]{0,20}+"
_RUNNING = re.compile(rb"(?<![^ \n])(?:%b){4,}+|(?:%b){10,}+" % (_WORD, _UNSPACED_LETTER), re.MULTILINE)
_ONLY_WORDS = re.compile(rb"(?:%b)++" % _WORD)
MIN_LOG_LINES = 20
_LOG_LINE = re.compile(rb"^[^\n:]{0,24}\d\d:\d\d:\d\d[^\n]{0,200}$", re.MULTILINE)
_BLOCK_COMMENT = re.compile(rb"^/\*.*?\*/", re.MULTILINE | re.DOTALL)
_CODE_LINE = re.compile(
    rb"""^(?: [#%\\<@] | // | /\*            # opens as a comment, a directive or a tag
           | .*? (?: = | <- | \w\( | [;{}]$ )  # or assigns, calls, or ends as a statement
          )""",
    re.MULTILINE | re.VERBOSE,
)


def is_data(page: Page, content: bytes) -> bool:
    """Whether a page's text is a dump, a log, a table of figures, a word list or code. `content` is its body."""
    sample = _sample(page.text)
    return _lacks_running_text(page, content, sample) or is_table_of_figures(sample, page.text)


def _lacks_running_text(page: Page, content: bytes, sample: bytes) -> bool:
    if page.word_count >= MIN_HTML_WORDS and _is_log(sample):
        return True
    if page.is_html:
        if page.word_count < MIN_HTML_WORDS:
            return False
        if page.nodes <= _IMPLIED_ELEMENTS and b"<" not in content[:WINDOW_BYTES]:
            return _is_data_file(collapse_lines(_sample(content)))  # reading it as HTML joined its lines
        return _is_html_data(page, sample)
    # Words alone are a greeting or a notice, too short for running text.
    return not _ONLY_WORDS.fullmatch(sample) and _is_data_file(sample)


def _is_log(sample: bytes) -> bool:
    """A log's messages may be good English, but most of its text stands on lines that open with the time."""
    return sample.count(b":") >= 2 * MIN_LOG_LINES and 2 * sum(map(len, _LOG_LINE.findall(sample))) > len(sample)


def _is_data_file(sample: bytes) -> bool:
    running = _running_bytes(sample) / max(1, len(sample))
    if running < MIN_RUNNING:
        return True
    if running >= MIN_RUNNING_CODE and b"/*" not in sample:
        return False
    lines = _BLOCK_COMMENT.sub(lambda comment: b"//\n" * comment[0].count(b"\n") + b"//", sample)
    return len(_CODE_LINE.findall(lines)) > MAX_CODE_LINES * (lines.count(b"\n") + 1)


def _is_html_data(page: Page, marked: bytes) -> bool:
    bare = page.word_count >= BARE_WORDS_PER_ELEMENT * page.nodes
    if not bare and page.word_count < LONG_HTML_WORDS:
        return False
    linked = sum(len(link.partition(LINK_CLOSE)[0]) for link in marked.split(LINK_OPEN)[1:])
    if linked > MAX_LINKED * len(marked):
        return False
    sample = marked.translate(None, LINK_OPEN + LINK_CLOSE)
    if bare:
        return _is_data_file(sample)
    characters = sample.translate(None, b" \n")
    numeric = len(characters.translate(None, b"0123456789")) < (1 - MAX_DIGITS) * len(characters)
    least = MIN_RUNNING if numeric else MIN_RUNNING_HTML
    # The first window of an article settles it, and most long pages are articles.
    enough = least * len(sample)
    return _running_bytes(sample[:WINDOW_BYTES]) < enough and _running_bytes(sample) < enough


def _running_bytes(sample: bytes) -> int:
    return sum(map(len, _RUNNING.findall(sample)))


def _sample(text: bytes) -> bytes:
    if len(text) <= WINDOWS * WINDOW_BYTES:
        return text
    step = len(text) // WINDOWS
    starts = range((step - WINDOW_BYTES) // 2, WINDOWS * step, step)
    return b"\n".join(text[start : start + WINDOW_BYTES] for start in starts)
