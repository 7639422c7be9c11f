"""Learning which lines each section of a site repeats, from a sample of its pages.

Each host is a section, and so is each folder down to four levels. Up to 24 pages of a host are sampled, and 14 of a
folder. A line that many of them have is part of the template. So is a pattern of links, such as "Posted on ... by ...".
A link that the site puts at the end of line after line, such as "[edit]", is cut off.
"""

import re
from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple, TypeAlias

import cbor2
from xxhash import xxh3_64_intdigest

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.store import texts
from clew.store.codec import decompress
from clew.store.database import Store
from clew.store.scratch import Blobs
from clew.store.texts import StoredText

MAX_FOLDER_DEPTH = 4  # below the host
SAMPLE_PAGES, FOLDER_SAMPLE_PAGES = 24, 14  # of a host, and of a folder
EDGE_BYTES = 40_000  # that are read from each end of a long page
MAX_FORM_BYTES = 400  # of a line that is also known by its form

# How often a line repeats. A COMMON one may yet be an article's, which listings show too. Most pages of a section
# have a FIXED one, and most of the host a SITE_WIDE one. A SIGNATURE is a short repeated line with the site's name.
UNIQUE, COMMON, FIXED, SITE_WIDE, SIGNATURE = range(5)
MIN_PAGES = 3
COMMON_SHARE, FIXED_SHARE = 0.2, 0.7
MAX_LABELS = 2  # of one kind on a page. With more, they label the entries of a list
MAX_SIGNATURE_EXTRA = 30  # bytes beside the name
MIN_TAILS_PER_PAGE = 1.5  # lines that one tail must end, for each page that has it
MIN_FIXED_PAGES = 5  # unless it is on every page of its host

Template: TypeAlias = dict[bytes, int]
"""The lines, and the forms, labels and tails of lines, that are not UNIQUE."""

LinesOf: TypeAlias = Callable[[StoredText], list[bytes]]  # a page's lines after its title, with their links marked

TAIL = b"\n"  # starts the key of a tail, as no line does. Alone, it is in each template that has any

_MARKS, _LINK_MARK = LINK_OPEN + LINK_CLOSE, LINK_OPEN[0]
_LINK = re.compile(b"%b[^%b]*+%b" % (LINK_OPEN, LINK_CLOSE, LINK_CLOSE))
# A number, with any month before or after it. Starting with one set of characters makes the search four times as fast.
_DATE_OR_NUMBER = re.compile(rb"[A-Z0-9](?:(?<=\d)|[a-z]{2,8}\.? \d)\d*+(?:\.? [^\s\d]{3,12} \d{4})?")
_LETTER = re.compile(rb"[A-Za-z\xc3-\xe1\xe3-\xed]")
_TAIL = re.compile(
    rb"(?: ?\[(?:\x02[^\x03]{1,30}\x03[ |]*)+\]"  # in brackets: [edit]
    rb"|\x02(?:\xc2[\xa7\xb6]|#)\x03"  # a heading's permalink
    rb"|(?:(?<=[.!?\]])|(?<=\xe2\x80\xa6)) \x02[^\x03]++\x03)\Z"  # after the last sentence: Read more
)
_PERMALINKS = [TAIL + sign.encode() for sign in "§¶#"]
_LABEL = re.compile(rb"\x02[^\x03\d\n:]{2,20}: ")
_TITLE_SEPARATOR = re.compile(r" (?:[-|–—·•»«:]|::) ")


def tail_of(line: bytes) -> tuple[int, bytes] | None:
    """Where a line ends in a link that is no part of its sentence, and a key from the link's first two words."""
    if not line.endswith((LINK_CLOSE, LINK_CLOSE + b"]")):
        return None
    start = line.rfind(b"[" if line.endswith(b"]") else LINK_OPEN)
    tail = _TAIL.search(line, max(start - 1, 1)) if start > 0 else None
    return (tail.start(), TAIL + b" ".join(tail[0].translate(None, _MARKS).split()[:2])) if tail else None


def label_of(line: bytes) -> bytes:
    """The start of a line that is a link with a label, such as "Next: Herons". Otherwise empty."""
    label = _LABEL.match(line)
    return label[0] if label else b""


def form_of(line: bytes) -> bytes:
    """A line with links, less all that varies, as in "Posted on … by …". Empty if no word is left."""
    form = _LINK.sub(_MARKS, line)
    return _DATE_OR_NUMBER.sub(b"0", form) if _LETTER.search(form) else b""


def _is_one_link(line: bytes) -> bool:
    return line[0] == _LINK_MARK and line.find(LINK_CLOSE) == len(line) - 1


class _Sampled(NamedTuple):
    name: bytes  # its first heading
    lines: list[bytes]
    keys: set[bytes]  # its lines, their forms and their labels
    tails: list[bytes]  # the key of each
    title_parts: set[str]


def folders_of(url: str) -> tuple[str, ...]:
    """The host and the folders that hold a page, the widest first. A script with a query counts as a folder."""
    path, question_mark, _ = url.partition("://")[2].partition("?")
    innermost = path + question_mark if question_mark else path[: path.rfind("/") + 1]
    return tuple(accumulate(re.findall("[^/]*/|[^/]+", innermost)[: MAX_FOLDER_DEPTH + 1]))


def samples_of(store: Store) -> dict[str, list[int]]:
    """The seqs of the sampled pages of each host and folder that has enough of them to learn from.

    The sample is the pages whose addresses have the smallest hashes. So it does not depend on the order of the crawl,
    and two crawls of one site choose nearly the same.
    """
    samples = {}
    smallest: dict[str, list[tuple[int, int]]] = {}  # hashes and seqs, only for the folders of the latest page
    for seq, url in chain(texts.web_pages(store), [(0, "")]):  # the empty URL is in no folder, so it ends them all
        folders, rank = folders_of(url), xxh3_64_intdigest(url.partition("://")[2].encode())
        for ended in smallest.keys() - folders:
            if len(ranked := smallest.pop(ended)) >= (MIN_PAGES if _is_host(ended) else MIN_FIXED_PAGES):
                samples[ended] = [each for _, each in ranked]
        for folder in folders:
            insort(smallest.setdefault(folder, []), (rank, seq))
            del smallest[folder][SAMPLE_PAGES:]
    return samples


def stored_lines(stored: StoredText) -> list[bytes]:
    return decompress(stored.text).split(b"\n")[bool(stored.title) :]


class Templates:
    """A crawl's templates. Each folder's is learned when it is first needed, and then kept in a temporary file."""

    def __init__(
        self, samples: dict[str, list[int]], page_of: Callable[[int], StoredText], lines_of: LinesOf = stored_lines
    ) -> None:
        self._samples, self._learned = samples, Blobs()
        # Nested folders share their sampled pages, and neighbouring pages share their folders.
        self._sampled = lru_cache(8 * SAMPLE_PAGES)(lambda seq: _sampled(page_of(seq), lines_of))
        self.of = lru_cache(128)(self._of)

    def _of(self, folders: tuple[str, ...]) -> Template:
        """The template for a page in these folders, which is what any of them repeats."""
        outer = self.of(folders[:-1]) if len(folders) > 1 else {}
        own = self._of_folder(folders[-1]) if folders[-1] in self._samples else {}
        inner = {line: often for line, often in own.items() if often > outer.get(line, UNIQUE)}
        return outer | inner if inner else outer

    def _of_folder(self, folder: str) -> Template:
        if packed := self._learned[folder]:
            return dict(cbor2.loads(packed))
        pages, is_host = self._samples[folder], _is_host(folder)
        sample = list(map(self._sampled, pages if is_host else pages[:FOLDER_SAMPLE_PAGES]))
        template = _repeated(sample, is_host, is_small=len(pages) < SAMPLE_PAGES)
        self._learned[folder] = cbor2.dumps(template)
        return template


def repeats_of(line: bytes, template: Template) -> int:
    """How often the site has this line, or one of the same form."""
    often = template.get(line, UNIQUE)
    if not often and _LINK_MARK in line and len(line) <= MAX_FORM_BYTES:
        return template.get(label_of(line) if _is_one_link(line) else form_of(line), UNIQUE)
    return often


def split(page: StoredText, text: bytes, template: Template) -> tuple[bytes, bytes]:
    """A page's own text and the rest, by the template alone. `choosing` does better, but needs the page's markup."""
    lines = text.split(b"\n")
    own, rest = list[bytes](), [lines.pop(0)] if page.title else []
    if not (page.is_html and template):
        return b"\n".join(lines), b"".join(rest)
    for line in lines:
        if _LINK_MARK not in line:
            (rest if template.get(line, UNIQUE) >= FIXED else own).append(line)
        elif line in template or repeats_of(line, template):
            rest.append(line)
        elif TAIL in template and (tail := tail_of(line)) and tail[1] in template:
            own.append(line[: tail[0]])
            rest.append(line[tail[0] :])
        else:
            own.append(line)
    return b"\n".join(own), b"\n".join(rest)


def _is_host(folder: str) -> bool:
    return folder.index("/") == len(folder) - 1


def _sampled(stored: StoredText, lines_of: LinesOf) -> _Sampled:
    text = b"\n".join(lines_of(stored))
    if len(text) > 2 * EDGE_BYTES:
        text = text[:EDGE_BYTES] + text[-EDGE_BYTES:]
    lines = text.split(b"\n")
    mixed = [line for line in lines if _LINK_MARK in line and not _is_one_link(line)]
    keys = {*lines, *(form_of(line) for line in mixed if len(line) <= MAX_FORM_BYTES)} - {b""}
    labels = Counter(_LABEL.findall(text))
    keys.update(label for label, count in labels.items() if count <= MAX_LABELS)
    tails = [tail[1] for line in mixed if (tail := tail_of(line))]
    return _Sampled((stored.heading or "").encode(), lines, keys, tails, {*_TITLE_SEPARATOR.split(stored.title)})


def _repeated(pages: list[_Sampled], is_host: bool, is_small: bool) -> Template:
    common = max(MIN_PAGES, COMMON_SHARE * len(pages))
    fixed = max(min(MIN_FIXED_PAGES, len(pages)), FIXED_SHARE * len(pages))
    votes = Counter(chain.from_iterable(page.keys for page in pages))
    most = SITE_WIDE if is_host else FIXED
    template = {line: most if count >= fixed else COMMON for line, count in votes.items() if count >= common}
    if is_small:
        template |= dict.fromkeys(_under_one_name(pages, template, is_host), COMMON)
    title_parts = Counter(part for page in pages if len(page.title_parts) > 1 for part in page.title_parts)
    for name, count in title_parts.items():
        if count >= fixed and (site := name.encode()):
            longest = len(site) + MAX_SIGNATURE_EXTRA
            template |= {line: SIGNATURE for line in template if site in line and len(line) <= longest}
    if tails := _tails(pages):
        template |= dict.fromkeys([TAIL, *tails], FIXED)
    return template


def _tails(pages: list[_Sampled]) -> list[bytes]:
    """The trailing links, such as "[edit]", that end many lines on several pages. A permalink needs only one line."""
    having = Counter(chain.from_iterable(set(page.tails) for page in pages))
    lines = Counter(chain.from_iterable(page.tails for page in pages))
    shared = (key for key, count in having.items() if count >= MIN_PAGES)
    return [key for key in shared if key in _PERMALINKS or lines[key] >= MIN_TAILS_PER_PAGE * having[key]]


def _under_one_name(pages: list[_Sampled], template: Template, is_host: bool) -> Iterator[bytes]:
    """Repeated lines that always follow one article's heading, or a link to it. They are content, not template.

    In a small section, most pages can be one post, its pages of comments, and the listings that show it whole.
    """
    names = {form: page.name for page in pages if page.name for form in (page.name, LINK_OPEN + page.name + LINK_CLOSE)}
    follows: dict[bytes, set[bytes]] = {}
    for page in pages if names else ():
        above = b""
        for line in page.lines:
            if line in names:
                above = line
            elif template.get(line, UNIQUE) >= FIXED:
                follows.setdefault(line, set()).add(above)
    for line, aboves in follows.items():
        name = names.get(max(aboves))
        # A heading that every page of a host has, and none links, is the site's name.
        if name in aboves and all(names.get(above) == name for above in aboves) and (len(aboves) > 1 or not is_host):
            yield line
