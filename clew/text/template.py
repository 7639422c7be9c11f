"""Learning which lines each section of a site repeats, from a sample of its pages."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

import cbor2

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.store import texts
from clew.store.codec import decompress
from clew.store.database import Store
from clew.text.sections import samples

SAMPLE_PAGES = 24  # of each section
EDGE_BYTES = 40_000  # that are read from each end of a long page
MAX_FORM_BYTES = 400  # of a line that is also known by its form

# How often a line repeats. A COMMON one may yet be an article's, which listings show too. Most pages of a section
# have a FIXED one, and most of the host a SITE_WIDE one.
UNIQUE, COMMON, FIXED, SITE_WIDE = range(4)
MIN_PAGES = 3
COMMON_SHARE, FIXED_SHARE = 0.2, 0.7
MIN_FIXED_PAGES = 5  # unless it is on every page of its host

Template: TypeAlias = dict[bytes, int]
"""The lines and the forms of lines that are not UNIQUE."""

_MARKS = LINK_OPEN + LINK_CLOSE
_LINK = re.compile(b"%b[^%b]*+%b" % (LINK_OPEN, LINK_CLOSE, LINK_CLOSE))
_DATE_OR_NUMBER = re.compile(rb"(?:[A-Z][a-z]{2,8}\.? )?\d++(?:\.? [^\s\d]{3,12} \d{4})?")
_LETTER = re.compile(rb"[A-Za-z\xc3-\xe1\xe3-\xed]")


def form_of(line: bytes) -> bytes:
    """A line with links, less all that varies, as in "Posted on … by …". Empty if no word is left."""
    form = _LINK.sub(_MARKS, line)
    return _DATE_OR_NUMBER.sub(b"0", form) if _LETTER.search(form) else b""


class _Sampled(NamedTuple):
    name: bytes  # its first heading
    lines: list[bytes]
    keys: set[bytes]  # its lines and their forms


@contextmanager
def learned(store: Store) -> Iterator[Callable[[tuple[str, ...]], Template]]:
    """Gives the template for a page in the given folders, which is what any of them repeats.

    The templates wait in a temporary file, so memory does not grow with the number of sections.
    """
    form = lru_cache(4_096)(form_of)

    @lru_cache(8 * SAMPLE_PAGES)  # a folder's sample is drawn from those of the folders within it
    def sampled(seq: int) -> _Sampled:
        stored = texts.get(store, seq)
        text = decompress(stored.text)
        if len(text) > 2 * EDGE_BYTES:
            text = text[:EDGE_BYTES] + text[-EDGE_BYTES:]
        lines = text.split(b"\n")[bool(stored.title) :]
        forms = (form(line) for line in lines if LINK_OPEN[0] in line and len(line) <= MAX_FORM_BYTES)
        return _Sampled((stored.heading or "").encode(), lines, {*lines, *forms} - {b""})

    with texts.scratch() as scratch:
        for folder, pages in samples(texts.web_pages(store), SAMPLE_PAGES):
            if len(pages) >= MIN_PAGES:
                is_host = folder.index("/") == len(folder) - 1
                scratch.put(folder, cbor2.dumps(_repeated(list(map(sampled, pages)), is_host)))
        sampled.cache_clear()

        @lru_cache(128)
        def template_of(folders: tuple[str, ...]) -> Template:
            outer = template_of(folders[:-1]) if len(folders) > 1 else {}
            if not (packed := scratch.get(folders[-1])):
                return outer
            return outer | {line: often for line, often in cbor2.loads(packed).items() if often > outer.get(line, 0)}

        yield template_of


def _repeated(pages: list[_Sampled], is_host: bool) -> Template:
    common = max(MIN_PAGES, COMMON_SHARE * len(pages))
    fixed = max(min(MIN_FIXED_PAGES, len(pages)) if is_host else MIN_FIXED_PAGES, FIXED_SHARE * len(pages))
    votes = Counter(chain.from_iterable(page.keys for page in pages))
    most = SITE_WIDE if is_host else FIXED
    template = {line: most if count >= fixed else COMMON for line, count in votes.items() if count >= common}
    if fixed <= len(pages) < SAMPLE_PAGES:
        template |= dict.fromkeys(_under_one_name(pages, template, is_host), COMMON)
    return template


def _under_one_name(pages: list[_Sampled], template: Template, is_host: bool) -> Iterator[bytes]:
    """The lines of most pages that only ever follow one page's heading, or a link to it. They are that article's.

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
