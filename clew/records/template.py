"""Learns a group's template from a sample of its pages, and reads any of its pages by that."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, filterfalse, islice
from random import Random
from typing import Any

from clew.parsing.tags import BLOCKS
from clew.records.alignment import HEADINGS, Alignment, Key, Split, css, quoted
from clew.records.parts import RUN, TEXT, Part

MAX_ITEMS = 200  # of a list, that its template is learned from
MIN_FLAT_ITEMS = 5  # on a page
MAX_POSITIONS, MAX_CELLS = 12, 100  # of like siblings, or of table cells, that are separate fields
MAX_BADGE, MAX_FIELD = 25, 80  # characters
MAX_KEYS = 300  # kinds of child of one place
MAX_DEPTH = 60

_MENUS = "nav, [role=navigation], [role=menu], select, button, [rel~=next], [rel~=prev], head > :not(title)"
_CRUMBS = "[class*=crumb i], [aria-label*=crumb i], :has([class*=crumb i])"
_CRUMB = re.compile("crumb", re.IGNORECASE)  # breadcrumbs are no menu, since they give a page's category
_PAGING = re.compile("next|prev|older|newer|related", re.IGNORECASE)
_PROSE = ("p", "ul", "ol", "pre", "blockquote", "figure", "section", *HEADINGS)
_ATTRIBUTES = {"a": ["href"], "img": ["src"], "time": ["datetime"]}
_WORDS = re.compile(r"[^\W\d]+")


@dataclass(eq=False)
class Place:
    """A place in a template."""

    path: tuple[str, ...]  # its selector's steps, from the root or from a list's item
    name: str = ""  # the nearest label, class or id
    tag: str = ""
    is_labelled: bool = False  # the name is this value's own label
    is_flag: bool = False  # its text is constant, but only some pages have it
    attributes: list[str] = field(default_factory=list)  # those that are columns. "" is the text
    alignment: Alignment | None = None
    children: list["Child"] = field(default_factory=list)
    item: "Place | None" = None  # the template of each sibling, if they are a table's rows


Child = tuple[Callable[[Part, Split], list[Part]], Place]  # with the function that picks it from its parent
Cells = dict[Any, str]  # by place and attribute


def read(place: Place, parts: list[Part], cells: Cells, items: list[tuple[Place, Cells]]) -> None:
    """Adds the values at a place and below it to `cells`, and the rows of its lists to `items`."""
    for attribute in place.attributes:
        if value := "\n".join(filter(None, (part.value(attribute) for part in parts))):
            cells[place, attribute] = value
    if place.item:
        for part in filterfalse(_is_header, parts):
            items.append((place, {}))
            read(place.item, [part], items[-1][1], [])
    if place.alignment:
        found = place.alignment.split(parts[0])
        for pick, child in place.children:
            if picked := pick(parts[0], found):
                read(child, picked, cells, items)


def places(place: Place) -> Iterator[Place]:
    """A place and all below it, but for those in its lists' items."""
    yield place
    for _, child in place.children:
        yield from places(child)


class Learner:
    def __init__(self, group: int, group_of: Callable[[str], int | None]) -> None:
        self._group, self._group_of = group, group_of

    def learn(self, place: Place, parts: list[Part], total: int) -> Place:
        """`parts` are what the place holds on each page that has it, and `total` is the number that could."""
        first = parts[0]
        if len(place.path) > MAX_DEPTH or _is_menu(first) or (len(parts) == 1 and first.is_line):
            return place
        if len(parts) > 1 and _is_constant(parts):
            is_badge = first.names and first.is_line and len(first.text) <= MAX_BADGE and first.tag not in HEADINGS
            place.is_flag = len(parts) < 0.9 * total and bool(place.is_labelled or (is_badge and not _linked(first)))
            place.attributes = [""] if place.is_flag or place.is_labelled else []
            return place
        if (not place.is_labelled or _PAGING.search(place.name)) and self._is_navigation([[it] for it in parts]):
            return place
        headings = [part.content[:1] for part in parts if 1 < len(part.content) < 6 and part.content[0].tag in HEADINGS]
        if len(headings) == len(parts) and self._is_navigation(headings):  # a teaser
            return place
        place.attributes = ["", *_ATTRIBUTES.get(first.tag, ())]
        if any(len(part.content) > 1 or any(child.tag != TEXT for child in part.content) for part in parts):
            self._learn_children(place, parts)
        return place

    def _learn_children(self, place: Place, parts: list[Part]) -> None:
        """A line or a labelled value is a column as a whole too, unless it only wraps its parts."""
        alignment = Alignment(parts)
        splits = [alignment.split(part) for part in parts]
        found: dict[Key, list[list[Part]]] = defaultdict(list)
        for key, siblings in chain.from_iterable(split.items() for split in splits):
            found[key].append(siblings)
        if len(found) > MAX_KEYS:
            found = dict(sorted(found.items(), key=lambda each: -len(each[1]))[:MAX_KEYS])
        is_wrapper = len(found) == 1 and Key(TEXT) not in found and all(len(part.children) == 1 for part in parts)
        has_labels = any(key.tag == RUN and 2 * len(each) > len(parts) for key, each in found.items())
        is_line = sum(part.is_line for part in parts) > 0.9 * len(parts) and not has_labels
        is_whole = (place.is_labelled or is_line) and not is_wrapper
        if Key("p") in found and len({sum(len(it[key]) for key in it if _is_prose(key)) for it in splits} - {0}) > 1:
            fields = _fields_before_prose(found[Key("p")], len(parts))
            fixed = {key for key, each in found.items() if sum(map(len, each)) == len(each) == len(parts)}
            inner = _between_paragraphs(parts, splits) - fixed
            found = {key: it for key, it in found.items() if key not in inner or key.label or 3 * len(it) > len(parts)}
            step = f" > :is({', '.join(_PROSE)}):not([class])"
            prose = [(partial(_prose, fixed, inner, fields), Place((*place.path, step), place.name, attributes=[""]))]
        else:
            fields, prose = None, []
        flat = self._flat_lists(place, parts, found)
        for key, each in found.items():
            is_steady = len(each) >= 0.98 * len(parts) and len(set(map(len, each))) == 1
            is_plain = not (key.names or key.label or key.tag in BLOCKS or key.tag in ("img", "time"))
            each = [siblings[:fields] for siblings in each] if key == Key("p") else each
            if (
                each[0]
                and not (flat and len(each[0]) >= MIN_FLAT_ITEMS)
                and (is_steady or not is_plain or not is_whole)
            ):
                child = _child(place, key, list(found), is_wrapper)
                place.children += [(partial(_pick, key, at), it) for at, it in self._siblings(child, each, len(parts))]
        place.children = [(pick, it) for pick, it in place.children if it.attributes or it.children or it.item]
        is_box = parts[0].tag in ("div", "li") and len(place.children) > 1 and Key(TEXT) not in found
        if not is_whole or (is_box and not place.is_labelled):
            place.attributes.remove("")
        place.children += prose + flat
        place.alignment = alignment if place.children else None

    def _siblings(self, place: Place, lists: list[list[Part]], total: int) -> list[tuple[int | None, Place]]:
        """Like siblings are the rows of a table, separate fields, or one field of several values."""
        most = max(map(len, lists))
        is_steady = sum(len(each) == most for each in lists) >= 0.95 * len(lists)
        found: list[tuple[int | None, Place]] = []
        if most > 1 and place.tag not in ("td", "th"):
            items = _spread([part for each in lists for part in each if not _is_header(part)])
            if (
                not items
                or _is_menu(items[0])
                or (self._is_navigation(lists) and not _CRUMB.search("".join(place.path)))
            ):
                return []
            if _are_records(items):
                is_widget = 5 + 2 * len({tuple(part.raw for part in each) for each in lists}) < len(lists)
                if self._have_pages(items) or (is_widget and not is_steady):
                    return []
                if not is_steady or (most > 2 and not _has_captions(lists)):
                    return [(None, replace(place, item=self.learn(Place((":scope",)), items, len(items))))]
            elif most > MAX_POSITIONS or not (is_steady or _are_sections(items)):
                return [(None, replace(place, attributes=[""]))]
            elif place.tag in ("a", "li") and len(lists) > 1:  # such as tags, of which each page happens to have two
                found.append((None, replace(place, attributes=[""])))
        for at in range(min(most, MAX_CELLS)):
            parts, step = [each[at] for each in lists if at < len(each)], place.path[-1]
            if most > 1 and place.tag != RUN:
                step = f"{TEXT}({at + 1})" if place.tag == TEXT else f" > :nth-child({at + 1} of {step[3:]})"
            child = replace(place, path=(*place.path[:-1], step), children=[])
            if header := _header_of(parts[0]):
                child.name, child.is_labelled = header, True
            found.append((at, self.learn(child, parts, total)))
        return found

    def _flat_lists(self, place: Place, parts: list[Part], found: dict[Key, list[list[Part]]]) -> list[Child]:
        """A list whose items have no element of their own: a heading and the same few siblings, again and again."""
        for key, each in found.items():
            if key.tag in (*HEADINGS, "dt") and not key.label and sum(map(len, each)) >= MIN_FLAT_ITEMS * len(each):
                items = _spread([item for part in parts for item in part.sections(key.tag)])
                ((tags, count),) = Counter(tuple(it.tag for it in item.content) for item in items).most_common(1)
                if len(tags) > 1 and count > 0.6 * len(items) and not self._have_pages(items):
                    item = self.learn(Place((":scope",)), items, len(items))
                    child = Place((*place.path, f"::items({key.tag})"), place.name, item=item)
                    return [(partial(_sections, key.tag), child)]
        return []

    def _is_navigation(self, lists: list[list[Part]]) -> bool:
        """Whether these are only links, to the other pages of the group or to the parts of this one."""
        parts = [part for each in lists[:: len(lists) // 40 + 1] for part in each[:50]]
        if sum(_linked(part) for part in parts) < 0.7 * len(parts):
            return False
        size = sum(map(len, lists)) / len(lists)
        targets = [url for part in parts for url in _targets(part)[:1]]
        groups = [group for group in map(self._group_of, targets) if group is not None]
        is_among_siblings = 2 * groups.count(self._group) > len(groups) and len(set(targets)) > 0.4 * len(parts) / size
        return size > MAX_POSITIONS or (size > 1 and not targets) or is_among_siblings

    def _have_pages(self, items: list[Part]) -> bool:
        """Whether the items are teasers: the same link in each leads to a crawled page, and to another each time."""
        links = list({item.raw: _targets(item) for item in items}.values())
        targets = ({each[at] for each in links if len(each) > max(at, 0)} for at in (0, 1, 2, -1))
        return any(sum(self._group_of(url) is not None for url in urls) >= 0.8 * len(links) for urls in targets)


def _child(parent: Place, key: Key, keys: list[Key], is_only_child: bool) -> Place:
    if key.follows:
        step = "::label" + quoted(key.label)
    elif key.tag == TEXT:
        step = TEXT
    elif key.label:
        step = f" > {css(key)}:starts{quoted(key.label)}"
    else:
        others = [each for each in keys if key.tag == each.tag and not each.follows and each != key and not key.names]
        excluded = ", ".join(f":starts{quoted(each.label)}" if each.label else css(each) for each in others)
        step = f" > {css(key)}" + (f":not({excluded})" if others else "")
    own = [name.rpartition("=")[2].lstrip(".#") for name in key.names if name[0] != ":"]
    keeps_label = is_only_child and (parent.is_labelled or parent.path[-1].startswith("::label"))
    name = own[-1] if own and not keeps_label else key.label or parent.name
    return Place((*parent.path, step), name, key.tag, key.tag == RUN or (parent.is_labelled and is_only_child))


def _pick(key: Key, at: int | None, _: Part, found: Split) -> list[Part]:
    return found.get(key, []) if at is None else found.get(key, [])[at : at + 1]


def _sections(tag: str, parent: Part, _: Split) -> list[Part]:
    return parent.sections(tag)


def _prose(fixed: set[Key], inner: set[Key], fields: int, parent: Part, found: Split) -> list[Part]:
    """All from the first paragraph to the last, which are not those that every page has just once."""
    members = set()
    for key, parts in found.items():
        if (key in inner and not key.label) or (_is_prose(key) and (key.follows or key not in fixed)):
            members.update(parts[fields:] if key == Key("p") else parts[-1].children if key.follows else parts)
    at = [number for number, child in enumerate(parent.children) if child in members]
    return parent.children[at[0] : at[-1] + 1] if at else []


def _between_paragraphs(parents: list[Part], splits: list[Split]) -> set[Key]:
    """Whatever comes between paragraphs on some page, such as a figure, belongs to the text on every page."""
    found = set()
    for parent, split in zip(parents, splits, strict=True):
        if paragraphs := split.get(Key("p")):
            inner = set(parent.children[parent.children.index(paragraphs[0]) : parent.children.index(paragraphs[-1])])
            found |= {key for key, parts in split.items() if inner.intersection(parts)}
    return found


def _is_prose(key: Key) -> bool:
    return key.tag in _PROSE and not key.names and (not key.label or key.follows in HEADINGS)


def _fields_before_prose(lists: list[list[Part]], pages: int) -> int:
    """How many first paragraphs are short on every page, as a date or a byline is."""
    short = [max(len(part.text) for part in parts) < MAX_FIELD for parts in zip(*lists, strict=False)]
    return short.index(False) if False in short and len(lists) == pages > 2 else 0


def _spread(items: list[Part]) -> list[Part]:
    """A repeatable sample. Every nth item could be the first of its list each time."""
    return [items[at] for at in sorted(Random(0).sample(range(len(items)), min(len(items), MAX_ITEMS)))]


def _is_constant(parts: list[Part]) -> bool:
    if any(part.raw != parts[0].raw for part in parts):
        return False
    return len({tuple(part.address(image, "src") for image in part.inside("img")) for part in parts}) == 1


def _is_menu(part: Part) -> bool:
    return part.element is not None and part.element.matches(_MENUS) and not part.element.matches(_CRUMBS)


def _linked(part: Part) -> bool:
    links = [link for link in part.inside("a") if link.attr("href")]
    return bool(links) and sum(len("".join(link.text.split())) for link in links) >= 0.9 * len(
        "".join(part.raw.split())
    )


def _targets(part: Part) -> list[str]:
    """The other pages that it links to."""
    urls = ((part.address(link, "href") or "").partition("#")[0] for link in part.inside("a")[:10])
    return [url for url in urls if url and url != part.page.url]


def _outline(part: Part) -> set[str]:
    """The kinds of element in it that hold text."""
    elements = part.element.iter_elements() if part.element is not None else ()
    return {
        each.tag + (each.attr("class") or "").partition(" ")[0] for each in islice(elements, 60) if each.text.strip()
    }


def _are_records(items: list[Part]) -> bool:
    """Whether they have several values each, in the same markup."""
    outlines = [_outline(item) for item in items]
    usual = {kind for kind, count in Counter(k for each in outlines for k in each).items() if count > 0.7 * len(items)}
    several = sum(len(list(islice(item.element.stripped_strings, 2))) > 1 for item in items if item.element is not None)
    return several > 0.7 * len(items) and 2 * len(usual) * len(items) > sum(map(len, outlines))


def _are_sections(items: list[Part]) -> bool:
    return items[0].tag not in ("li", "p") and 2 * sum(
        any(c.tag in BLOCKS for c in item.content) for item in items
    ) > len(items)


def _has_captions(lists: list[list[Part]]) -> bool:
    """Whether each sibling has words of its own on every page, as "12 followers" and "3 posts" have."""
    words = [set.intersection(*(set(_WORDS.findall(each[at].raw)) for each in lists)) for at in (0, -1)]
    return len(lists) > 4 and bool(words[0] - words[1]) and bool(words[1] - words[0])


def _is_header(part: Part) -> bool:
    return part.tag == "tr" and all(cell.tag == "th" for cell in part.content)


def _header_of(part: Part) -> str:
    """The heading of a table cell's column."""
    if part.element is None or part.tag not in ("td", "th") or not (table := part.element.closest("table")):
        return ""
    head, row = table.select_one("tr"), part.element.closest("tr")
    if not head or not row or head == row or (head.select_one("td") and not head.closest("thead")):
        return ""
    headings = dict(zip(row.select(":scope > *"), head.select(":scope > *"), strict=False))
    return " ".join(headings[part.element].text.split()) if part.element in headings else ""
