"""What changed in the pages that two crawls share.

Every changed line is reported: as its page's change, unless the same change is on many pages of the site.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from clew.models import KIND_MASK, LinkKind, Response
from clew.parsing.structure import hyperlinks_of
from clew.reports.hops import cleaned
from clew.settings import Settings
from clew.store import anchors, pages, texts, urls
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.pairing import Seen
from clew.text.diffs import Edit, changed_lines, paired
from clew.text.pages import page_reader
from clew.urls import split

MIN_TEMPLATE_PAGES = 10  # or most of a smaller site

# What a server writes anew for each request: "3 days ago", a time to the second, "0.004s", or a token in a URL.
_VOLATILE = re.compile(
    r"\b(?:(?:\d++|an?) \w++ ago|(?:vor|il y a|hace) (?:\d++|eine[mr]|un[ae]?) \w++"
    r"|(?:[\d-]{10}[ T])?\d\d?:\d\d:\d\d|\d++\.\d++ ?(?:m?s|seconds)|(?<=[?&=])[\da-f]{10,}+)\b"
)
_ADDRESS = re.compile(rb"(?:href|src|poster|data=|content=|url\()[^<>]*+", re.IGNORECASE)
_EMBEDS: dict[int, str] = {LinkKind.IMAGE: "Image", LinkKind.FRAME: "Frame", LinkKind.MEDIA: "Media"}


class _Change(NamedTuple):
    """Two edits with equal fields here count as the same change."""

    origin: str
    is_link: bool
    lines: tuple[str, str] | None  # None if only a time or a token differs. That needs only two pages to be shared


def edits(
    old: Store, new: Store, in_both: Iterable[tuple[Seen, Seen]], identity: Callable[[str], str]
) -> dict[str, list[Edit]]:
    """The edits of pages by URL. `in_both` has each page's rows in the newer and the older crawl."""
    found: dict[str, list[Edit]] = {}
    address = lru_cache(20_000)(lambda store, id: identity(cleaned(urls.get(store, id).url)))
    # With default settings, so that no selector hides a change.
    with page_reader(old, Settings()) as read_old, page_reader(new, Settings()) as read_new:
        for new_row, old_row in in_both:
            url, old_id, new_id = new_row.url, old_row.id, new_row.id
            responses = pages.response(old, old_id), pages.response(new, new_id)
            if responses[0] and responses[0] == responses[1]:
                continue
            (before,), (now,) = read_old([texts.of_url(old, old_id)]), read_new([texts.of_url(new, new_id)])
            # Interned, so that memory holds a changed footer once.
            old_lines, new_lines = (list(map(intern, page.passages)) for page in (before, now))
            found[url] = list(changed_lines(old_lines, new_lines))
            # Format 1 kept too little to compare links.
            if anchors.names(old, old_id) and anchors.names(new, new_id) and _may_differ_in_links(*responses):
                was, has = _links(old, old_id, before.stored.seq, address), _links(new, new_id, now.stored.seq, address)
                changed = paired(_lacking(was, has, new_lines), _lacking(has, was, old_lines))
                found[url] += (edit._replace(is_link=True) for edit in changed)
    return found


def _may_differ_in_links(old: Response | None, new: Response | None) -> bool:
    """Searching the bodies is far quicker than reading their links."""
    before, now = (each and _ADDRESS.findall(each.body or b"") for each in (old, new))
    return not (before and before == now)


def _links(store: Store, id: int, seq: int, address: Callable[[Store, int], str]) -> dict[str, str]:
    """A line for each link and image of a page, which says where it points, with the link's text."""
    found = {
        f"Link{text and f' “{text}”'}: {address(store, target)}{fragment and '#'}{fragment}": text
        for target, fragment, text in anchors.labels(store, seq, hyperlinks_of)
    }
    for target, code in zip(*unpack_links(pages.links(store, id)), strict=True):
        if name := _EMBEDS.get(code & KIND_MASK):
            found[f"{name}: {address(store, target)}"] = ""
    return found


def _lacking(links: dict[str, str], others: dict[str, str], other_lines: list[str]) -> list[str]:
    """The links that the other version lacks, except those whose text it lacks too: those show as changed text."""
    other_text = "\n".join([*other_lines, *others.values()])
    return [line for line, text in links.items() if line not in others and text in other_text]


def take_shared(found: dict[str, list[Edit]], compared: Iterable[str]) -> dict[tuple[str, ...], list[Edit]]:
    """Take the edits that are on many pages out of `found`, and give them by those pages' URLs."""
    sizes = Counter(split(url).origin for url in compared)
    places: dict[_Change, dict[str, None]] = defaultdict(dict)
    versions: dict[_Change, dict[Edit, None]] = defaultdict(dict)
    for url, some in found.items():
        for edit in some:
            key = _key(url, edit)
            places[key][url] = versions[key][edit._replace(above="")] = None
    many = {origin: min(MIN_TEMPLATE_PAGES, max(size // 2 + 1, 2)) for origin, size in sizes.items()}
    common = {key for key, where in places.items() if len(where) >= (many[key.origin] if key.lines else 2)}
    shared: dict[tuple[str, ...], list[Edit]] = defaultdict(list)
    for key in filter(common.__contains__, places):
        shared[tuple(places[key])] += versions[key]
    for url, some in found.items():
        found[url] = [edit for edit in some if _key(url, edit) not in common]
    return shared


def _key(url: str, edit: Edit) -> _Change:
    is_volatile = _VOLATILE.sub("\n", edit.old) == _VOLATILE.sub("\n", edit.new)
    return _Change(split(url).origin, edit.is_link, None if is_volatile else (edit.old, edit.new))
