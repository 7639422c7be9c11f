"""What changed in the pages that two crawls share.

Every changed line is reported: as its page's change, unless the same change is on many pages of the site.
"""

import re
from collections import Counter, defaultdict
from sys import intern
from typing import NamedTuple

from clew.models import KIND_MASK, LinkKind, Response
from clew.parsing.structure import hyperlinks_of
from clew.reports.pairing import Crawl
from clew.settings import Settings
from clew.store import anchors, pages, texts
from clew.store.codec import unpack_links
from clew.text.diffs import Edit, changed_lines, paired
from clew.text.pages import PageText
from clew.urls import split

MIN_TEMPLATE_PAGES = 10  # or most of a smaller site

# What a server writes anew for each request: "3 days ago", a time to the second, "0.004s", or a token in a URL.
_VOLATILE = re.compile(
    r"\b(?:(?:\d++|an?) \w++ ago|(?:vor|il y a|hace) (?:\d++|eine[mr]|un[ae]?) \w++"
    r"|(?:[\d-]{10}[ T])?\d\d?:\d\d:\d\d|\d++\.\d++ ?(?:m?s|seconds)|(?<=[?&=])[\da-f]{10,}+)\b"
)
_ADDRESS = re.compile(rb"(?:href|src|poster|data=|content=|url\()[^<>]*+", re.IGNORECASE)
_NO_SELECTORS = Settings()
_EMBEDS: dict[int, str] = {LinkKind.IMAGE: "Image", LinkKind.FRAME: "Frame", LinkKind.MEDIA: "Media"}


class _Change(NamedTuple):
    """Two edits with equal fields here count as the same change."""

    origin: str
    is_link: bool
    lines: tuple[str, str] | None  # None if only a time or a token differs. That needs only two pages to be shared


def edits_of(older: Crawl, old_id: int, newer: Crawl, new_id: int) -> list[Edit]:
    """The changed lines and links of a page that both crawls have."""
    responses = pages.response(older.store, old_id), pages.response(newer.store, new_id)
    if responses[0] and responses[0] == responses[1]:
        return []
    old_lines, new_lines = _lines(older, old_id), _lines(newer, new_id)
    edits = list(changed_lines(old_lines, new_lines))
    # Format 1 kept too little to compare links.
    if anchors.names(older.store, old_id) and anchors.names(newer.store, new_id) and _may_differ_in_links(*responses):
        old_links, new_links = _links(older, old_id), _links(newer, new_id)
        changed = paired(_lacking(old_links, new_links, new_lines), _lacking(new_links, old_links, old_lines))
        edits += (Edit(edit.old, edit.new, is_link=True) for edit in changed)
    return edits


def _lines(crawl: Crawl, id: int) -> list[str]:
    """Read with no selectors and no template, so that nothing hides a change."""
    stored = texts.of_url(crawl.store, id)
    page = PageText(stored, texts.source(crawl.store, stored), _NO_SELECTORS, lambda folders: {})
    return list(map(intern, page.passages))  # so that memory holds a changed footer once


def _may_differ_in_links(old: Response | None, new: Response | None) -> bool:
    """Searching the bodies is far quicker than reading their links."""
    before, now = (each and _ADDRESS.findall(each.body or b"") for each in (old, new))
    return not (before and before == now)


def _links(crawl: Crawl, id: int) -> dict[str, str]:
    """A line for each link and image of a page, which says where it points, with the link's text."""
    found = {}
    for target, fragment, text in anchors.labels(crawl.store, texts.of_url(crawl.store, id).seq, hyperlinks_of):
        found[f"Link{text and f' “{text}”'}: {crawl.address(target)}{fragment and '#'}{fragment}"] = text
    for target, code in zip(*unpack_links(pages.links(crawl.store, id)), strict=True):
        if name := _EMBEDS.get(code & KIND_MASK):
            found[f"{name}: {crawl.address(target)}"] = ""
    return found


def _lacking(links: dict[str, str], others: dict[str, str], other_lines: list[str]) -> list[str]:
    """The links that the other version lacks, except those whose text it lacks too: those show as changed text."""
    other_text = "\n".join([*other_lines, *others.values()])
    return [line for line, text in links.items() if line not in others and text in other_text]


def take_shared(found: dict[str, list[Edit]], sizes: Counter[str]) -> dict[tuple[str, ...], list[Edit]]:
    """Take the edits that are on many pages out of `found`, and give them by those pages' URLs.

    `sizes` has the number of pages that were compared on each origin.
    """
    places: dict[_Change, dict[str, None]] = defaultdict(dict)  # these inner dicts are ordered sets
    versions: dict[_Change, dict[Edit, None]] = defaultdict(dict)
    for url in sorted(found):
        for edit in found[url]:
            key = _key(url, edit)
            places[key][url] = versions[key][Edit(edit.old, edit.new, is_link=edit.is_link)] = None
    shared: dict[tuple[str, ...], list[Edit]] = defaultdict(list)
    for key, urls in places.items():
        many = min(MIN_TEMPLATE_PAGES, max(sizes[key.origin] // 2 + 1, 2)) if key.lines else 2
        if len(urls) >= many:
            shared[tuple(urls)] += versions.pop(key)
    for url, edits in found.items():
        found[url] = [edit for edit in edits if _key(url, edit) in versions]
    return shared


def _key(url: str, edit: Edit) -> _Change:
    is_volatile = _VOLATILE.sub("\n", edit.old) == _VOLATILE.sub("\n", edit.new)
    return _Change(split(url).origin, edit.is_link, None if is_volatile else (edit.old, edit.new))
