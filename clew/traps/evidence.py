"""What a downloaded page adds to the crawl, and so what it says about its families."""

from enum import Enum
from typing import NamedTuple

from xxhash import xxh32_digest, xxh32_intdigest

from clew.admission import Links
from clew.model import NOFOLLOW, Entry, Fingerprint, Kin, Page, Role
from clew.store.codec import unpack_links
from clew.store.database import Store
from clew.store.tables import Family, Marks
from clew.traps import shapes
from clew.traps.novelty import Novelty
from clew.urls import split

NEW_PHRASES = 2  # make an ordinary page fertile
DOUBTED_NEW_PHRASES = 12  # in a family that is mostly barren, where snippets joined anew would make up fewer
VIEW_NEW_PHRASES = 100  # make a view fertile, as does this share of its text:
VIEW_NEW_SHARE = 0.3
NEW_ITEMS = 2  # articles that a page of a listing must be the first of its family to list
OWN_PHRASES = 8  # new to its family, make a page its text's own although another page showed that text first
_MARKED = "it is marked noindex, nofollow or not canonical"


class Worth(Enum):
    FERTILE = "fertile"  # it keeps its families open, and vouches for its links
    SLIGHT = "slight"  # it keeps its own family open, and no more
    LEAF = "leaf"  # it leads nowhere new, so it cannot be part of an endless trap, and does not count
    BARREN = "barren"
    DISOWNED = "disowned"  # barren, and the site itself says that it is not worth having

    @property
    def is_barren(self) -> bool:
        return self in (Worth.BARREN, Worth.DISOWNED)


class Finding(NamedTuple):
    worth: Worth
    words: str


def by_text(
    entry: Entry,
    kin: Kin,
    page: Page,
    print_: Fingerprint,
    new: int,
    original: str | None,
    novelty: Novelty,
    marks: Marks,
    family: Family,
) -> Finding:
    """`new` counts its phrases that no earlier page had, and `original` is the URL of the page that it duplicates."""
    total = len(print_.phrases) // 4
    figures = f"{new:,} of its {total:,} phrases were new"
    if print_.apology:
        return Finding(Worth.DISOWNED, "it says that the page was not found")
    # A diff or a print view may come first. The page with the plainer URL is still the real one.
    if original and _parameters(original) <= _parameters(entry.url):
        return Finding(Worth.BARREN, "it is a duplicate")
    marked = page.noindex or page.nofollow or _is_elsewhere(page.canonical, entry.url)
    if kin.role not in (Role.VIEW, Role.SEARCH):
        if new >= (DOUBTED_NEW_PHRASES if family.barren >= 4 + 2 * family.fertile else NEW_PHRASES):
            return Finding(Worth.FERTILE, figures)
    elif marked or entry.marks & NOFOLLOW:
        # A site may mark a whole section so, or get its canonical links wrong, so a wholly new page still counts.
        if new >= VIEW_NEW_SHARE * total > 0 and not shapes.asks_for_view(split(entry.url).parameters):
            return Finding(Worth.FERTILE, figures)
        return Finding(Worth.DISOWNED, f"{figures}, and {_MARKED}")
    elif new >= max(NEW_PHRASES, min(VIEW_NEW_PHRASES, VIEW_NEW_SHARE * total)):
        return Finding(Worth.FERTILE, figures)

    # A listing or a diff may have shown this page's text first. It is then still new to the page's own family,
    # which cannot go on for ever.
    is_plain_view = kin.role is Role.VIEW and (not kin.base or shapes.asks_for_view(split(entry.url).parameters))
    if kin.role is not Role.SEARCH and not is_plain_view:
        name = kin.peers or kin.own[0]
        apart = novelty.add(print_.phrases, xxh32_intdigest(name.encode()))
        titled = marks.claim(f"heading {print_.heading} in {name}", entry.id) == entry.id
        # The first of a family, or of the views of one page, has no siblings to differ from.
        siblings = f"first of {name} on {kin.base if kin.role is Role.VIEW else ''}"
        has_siblings = marks.claim(siblings, entry.id) != entry.id
        if apart >= OWN_PHRASES and has_siblings and (titled or kin.role is Role.PAGINATION):
            return Finding(Worth.SLIGHT, f"{figures}, but {apart:,} were new to its family")
    # Blogs mark their listings noindex, and those are still the way to their posts.
    if marked and kin.role is not Role.PAGINATION:
        return Finding(Worth.DISOWNED, f"{figures}, and {_MARKED}")
    return Finding(Worth.BARREN, figures)


def by_links(entry: Entry, kin: Kin, links: Links, duplicate: bool, finding: Finding) -> Finding:
    """A second look at a page with no new text, once its links are known."""
    if (
        kin.role not in (Role.PAGE, Role.PAGINATION)
        or finding.worth is not Worth.BARREN
        or (kin.only_tokens and duplicate)
    ):
        return finding
    if any("?" not in url and url.startswith("http") for url in links.new_images):
        return Finding(Worth.SLIGHT, f"{finding.words}, but it shows a new picture")
    own_views = entry.url.partition("?")[0] + "?" if "?" not in entry.url else entry.url + "&"
    if (
        kin.role is Role.PAGE
        and not (duplicate or kin.suspect)
        and all(url.startswith(own_views) for url in links.new_pages)
    ):
        return Finding(Worth.LEAF, f"{finding.words}, but it leads nowhere new")
    return finding


def by_items(kin: Kin, links: Links, store: Store, novelty: Novelty, finding: Finding) -> Finding:
    """A page of a listing that lists further articles is getting somewhere, even if others led to them first."""
    if kin.role is not Role.PAGINATION or finding.worth is not Worth.BARREN:
        return finding
    query = "SELECT id FROM pages WHERE id IN (SELECT value FROM json_each(?)) AND new_phrases >= ?"
    articles = store.execute(query, (str(list(unpack_links(links.packed)[0])), OWN_PHRASES))
    hashes = b"".join(xxh32_digest(b"%d" % id) for (id,) in articles)
    items = novelty.add(hashes, xxh32_intdigest(kin.own[0].encode()))
    if items >= NEW_ITEMS:
        return Finding(Worth.SLIGHT, f"{finding.words}, but it lists {items:,} articles that its family had not")
    return finding


def _is_elsewhere(canonical: str | None, url: str) -> bool:
    return canonical is not None and canonical.partition(":")[2].rstrip("/") != url.partition(":")[2].rstrip("/")


def _parameters(url: str) -> int:
    return url.count("?") + url.count("&")
