"""Learns a template from a sample of pages, from the root down. Constant text, menus and teasers give no fields."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

from clew.parsing.html import attribute
from clew.parsing.tags import BLOCKS
from clew.records.alignment import HEADINGS, Alignment, Children, Key, Siblings, gathered
from clew.records.parts import RUN, TEXT, Part
from clew.records.template import Place

MAX_ITEMS = 200  # of a list, that its template is learned from
MIN_SECTIONS = 5  # on a page, for headings to start the items of a list
MAX_POSITIONS, MAX_CELLS = 12, 100  # like siblings, or table cells, that are separate fields
MAX_BADGE, MAX_BYLINE = 25, 80  # characters
MAX_KEYS, MAX_DEPTH = 300, 60  # kinds of child of one element, and levels of elements

_MENUS = "nav, [role=navigation], [role=menu], select, button, [rel~=next], [rel~=prev], head > :not(title)"
_CRUMBS = "[class*=crumb i], [aria-label*=crumb i], :has([class*=crumb i])"  # no menu: they give a page's category
_PAGING = re.compile("next|prev|older|newer|related", re.IGNORECASE)
_PROSE_TAGS = ("p", "ul", "ol", "pre", "blockquote", "figure", "section", *HEADINGS)
_ATTRIBUTES = {"a": "href", "img": "src", "time": "datetime"}  # that are fields beside the text
_WORD = re.compile(r"[^\W\d]+")
_PARAGRAPH = Key("p")


@dataclass
class Learner:
    seq_of: Callable[[str], int | None]  # of a URL, if it was crawled
    group: set[int]  # the seqs of the pages that share the template

    def learn(self, place: Place, parts: list[Part], total: int) -> Place:
        """`parts` are what the place holds on each page that has it, and `total` is the number of pages that could."""
        first = parts[0]
        if len(place.path) > MAX_DEPTH or _is_menu(first) or (len(parts) == 1 and first.is_line):
            return place
        if header := _column_header(first):
            place.name, place.is_labelled = header, True
        if len(parts) > 1 and all(_are_equal(first, part) for part in parts):
            is_badge = first.names and first.is_line and len(first.text) <= MAX_BADGE and first.tag not in HEADINGS
            is_badge = place.is_labelled or (is_badge and not _is_link(first))
            return place.add_field(is_badge=True) if is_badge and len(parts) < 0.9 * total else place
        if (not place.is_labelled or _PAGING.search(place.name)) and self._is_navigation([[part] for part in parts]):
            return place
        headings = [part.content[:1] for part in parts if 1 < len(part.content) < 6 and part.content[0].tag in HEADINGS]
        if len(headings) == len(parts) and self._is_navigation(headings):  # a teaser
            return place
        place.add_field().add_field(_ATTRIBUTES.get(first.tag, ""))
        if any(len(part.content) > 1 or any(child.tag != TEXT for child in part.content) for part in parts):
            self._learn_children(place, parts)
        return place

    def _learn_children(self, place: Place, parts: list[Part]) -> None:
        """A line or a labelled value stays a field as a whole too, unless it only wraps its children."""
        place.alignment = Alignment(parts)
        pages = [place.alignment.children(part) for part in parts]
        found = gathered(pages)
        is_wrapper = len(found) == 1 and Key(TEXT) not in found
        is_wrapper = is_wrapper and all(child.text == part.text for part in parts for child in part.content)
        has_labels = any(key.tag == RUN and 2 * len(siblings) > len(parts) for key, siblings in found.items())
        is_line = sum(part.is_line for part in parts) > 0.9 * len(parts) and not has_labels
        is_whole = (place.is_labelled or is_line) and not is_wrapper
        prose, sections = _take_prose(place, pages, found), self._sections(place, parts, found)
        keys = list(found)[:MAX_KEYS]
        for key in keys:
            is_steady = len(found[key]) >= 0.98 * len(parts) and len(set(map(len, found[key]))) == 1
            is_named = key.names or key.label or key.tag in BLOCKS or key.tag in ("img", "time")
            if (is_steady or is_named or not is_whole) and not (sections and len(found[key][0]) >= MIN_SECTIONS):
                learned = self._learn_siblings(place.child(key, keys, is_wrapper), found[key], len(parts))
                place.children += [child for child in learned if child.fields or child.children or child.item]
        is_box = parts[0].tag in ("div", "li") and len(place.children) > 1 and Key(TEXT) not in found
        if not is_whole or (is_box and not place.is_labelled):
            del place.fields[""]
        place.children += prose + sections

    def _learn_siblings(self, place: Place, siblings: Siblings, total: int) -> Iterator[Place]:
        """Siblings with one key are the items of a list, one field of several values, or a field each."""
        most, tag = max(map(len, siblings)), siblings[0][0].tag
        if most > 1 and tag not in ("td", "th"):
            is_steady = sum(len(each) == most for each in siblings) >= 0.95 * len(siblings)
            items = _sample([part for each in siblings for part in each])
            if _is_menu(items[0]) or (self._is_navigation(siblings) and "crumb" not in place.selector.lower()):
                return
            if _are_records(items):
                is_widget = 5 + 2 * len({tuple(part.raw for part in each) for each in siblings}) < len(siblings)
                if self._have_pages(items) or (is_widget and not is_steady):
                    return
                is_list = not is_steady or (most > 2 and not _have_captions(siblings))
                # A list inside an item gives no rows, so a short one is read as fields.
                if is_list and (place.path[0] != ":scope" or most > MAX_POSITIONS):
                    yield replace(place, item=self.learn(Place((":scope",)), items, len(items)))
                    return
            elif most > MAX_POSITIONS or not (is_steady or _are_boxes(items)):
                yield place.add_field()
                return
            elif tag in ("a", "li"):  # such as tags, of which each page happens to have two
                yield place.add_field()
        for at in range(min(most, MAX_CELLS)):
            yield self.learn(place.nth(at, most == 1), [each[at] for each in siblings if at < len(each)], total)

    def _sections(self, place: Place, parts: list[Part], found: dict[Key, Siblings]) -> list[Place]:
        """A list whose items have no element of their own: a heading and the same few siblings, again and again."""
        headings = (key for key in found if key.tag in (*HEADINGS, "dt") and not key.label)
        tag = next((key.tag for key in headings if sum(map(len, found[key])) >= MIN_SECTIONS * len(found[key])), "")
        if items := _sample([item for part in parts for item in part.sections(tag)]):
            ((tags, count),) = Counter(tuple(child.tag for child in item.content) for item in items).most_common(1)
            if len(tags) > 1 and count > 0.6 * len(items) and not self._have_pages(items):
                listing = Place((*place.path, f"::items({tag})"), place.name, pick=lambda part, _: part.sections(tag))
                return [replace(listing, item=self.learn(Place((":scope",)), items, len(items)))]
        return []

    def _is_navigation(self, siblings: Siblings) -> bool:
        """Whether these are only links, to the other pages of the group or to the parts of this one."""
        parts = [part for each in siblings[:: len(siblings) // 40 + 1] for part in each[:50]]
        if sum(map(_is_link, parts)) < 0.7 * len(parts):
            return False
        per_page = sum(map(len, siblings)) / len(siblings)
        targets = [url for part in parts for url in _targets(part)[:1]]
        in_group = [seq in self.group for seq in map(self.seq_of, targets) if seq is not None]
        is_paging = 2 * sum(in_group) > len(in_group) and len(set(targets)) > 0.4 * len(parts) / per_page
        return per_page > MAX_POSITIONS or (per_page > 1 and not targets) or is_paging

    def _have_pages(self, items: list[Part]) -> bool:
        """Whether the items are teasers: the same link in each leads to a crawled page, and to another each time."""
        links = list({item.raw: _targets(item) for item in items}.values())
        targets = ({each[at] for each in links if len(each) > max(at, 0)} for at in (0, 1, 2, -1))
        return any(sum(self.seq_of(url) is not None for url in urls) >= 0.8 * len(links) for urls in targets)


def _take_prose(place: Place, pages: list[Children], found: dict[Key, Siblings]) -> list[Place]:
    """Where the number of paragraphs varies, they make one field with all between them, and are removed from `found`.

    What nearly every page has just once stays a field. So do first paragraphs that are always short, such as dates.
    """
    lengths = {sum(len(parts) for key, parts in children.items() if _is_prose(key)) for children in pages}
    if _PARAGRAPH not in found or len(lengths - {0}) < 2:
        return []
    fixed = {key for key, each in found.items() if sum(map(len, each)) == len(each) >= 0.95 * len(pages)}
    paragraphs = found.pop(_PARAGRAPH)
    is_short = [max(len(part.text) for part in parts) < MAX_BYLINE for parts in zip(*paragraphs, strict=False)]
    if bylines := is_short.index(False) if False in is_short and len(paragraphs) == len(pages) > 2 else 0:
        found[_PARAGRAPH] = [parts[:bylines] for parts in paragraphs]

    def pick(parent: Part, children: Children) -> list[Part]:
        members = set(children[_PARAGRAPH][bylines:])
        for key in filter(_is_prose, children.keys() - fixed - {_PARAGRAPH}):
            members.update(children[key][-1].children if key.label else children[key])
        positions = [at for at, child in enumerate(parent.children) if child in members]
        return parent.children[positions[0] : positions[-1] + 1] if positions else []

    step = f" > :is({', '.join(_PROSE_TAGS)}):not([class])"
    return [Place((*place.path, step), place.name, pick=pick).add_field()]


def _is_prose(key: Key) -> bool:
    return key.tag in _PROSE_TAGS and not key.names and (not key.label or key.label_tag in HEADINGS)


def _sample(items: list[Part]) -> list[Part]:
    """Random, since every nth item could be the first of its list each time, but repeatable."""
    return [items[at] for at in sorted(Random(0).sample(range(len(items)), min(len(items), MAX_ITEMS)))]


def _are_equal(one: Part, other: Part) -> bool:
    return one.raw == other.raw and one.urls("img", "src") == other.urls("img", "src")


def _is_menu(part: Part) -> bool:
    return part.element is not None and part.element.matches(_MENUS) and not part.element.matches(_CRUMBS)


def _is_link(part: Part) -> bool:
    """Whether nearly all of its text is in links."""
    linked = [len("".join(link.text.split())) for link in part.inside("a") if link.attr("href")]
    return bool(linked) and sum(linked) >= 0.9 * len("".join(part.raw.split()))


def _targets(part: Part) -> list[str]:
    """The other pages that it links to."""
    urls = (url.partition("#")[0] for url in part.urls("a", "href"))
    return [url for url in urls if url != part.page.url]


def _are_records(items: list[Part]) -> bool:
    """Whether they have several values each, in the same markup."""
    several = sum(len(list(item.element.stripped_strings)) > 1 for item in items if item.element)
    kinds: Counter[tuple[str, str]] = Counter()
    for item in items:
        holders = (element for element in item.inside()[1:60] if element.text.strip())
        kinds.update({(each.tag, attribute(each, "class").partition(" ")[0]) for each in holders})
    usual = sum(count > 0.7 * len(items) for count in kinds.values())
    return several > 0.7 * len(items) and 2 * usual * len(items) > kinds.total()


def _are_boxes(items: list[Part]) -> bool:
    return items[0].tag not in ("li", "p") and 2 * sum(not item.is_line for item in items) > len(items)


def _have_captions(siblings: Siblings) -> bool:
    """Whether each sibling has words of its own on every page, as "12 followers" and "3 posts" have."""
    first, last = (set.intersection(*(set(_WORD.findall(each[at].raw)) for each in siblings)) for at in (0, -1))
    return len(siblings) > 4 and bool(first - last) and bool(last - first)


def _column_header(part: Part) -> str:
    """The heading of a table cell's column."""
    if part.element is None or part.tag not in ("td", "th") or not (table := part.element.closest("table")):
        return ""
    head, row = table.select_one("tr"), part.element.closest("tr")
    if not head or not row or head == row or (head.select_one("td") and not head.closest("thead")):
        return ""
    headings = dict(zip(row.select(":scope > *"), head.select(":scope > *"), strict=False))
    return " ".join(headings[part.element].text.split()) if part.element in headings else ""
