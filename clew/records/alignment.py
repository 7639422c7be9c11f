"""Matches the children of one element across pages, so that an optional child never shifts its neighbours.

Each child gets a key, and children with equal keys hold the same field. A key is the child's tag and commonest class.
Where siblings share those, as the rows of a form do, the key also has a class or a label that tells them apart: one
that recurs from page to page, but not within a page.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, TypeVar

from clew.parsing.tags import BLOCKS
from clew.records.parts import RUN, TEXT, Part

HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_SEPARATORS = ("", ",", ";", "|", "·", "•", "-", "–", "—")
T = TypeVar("T")


class Key(NamedTuple):
    tag: str  # RUN for the value of a clear label
    names: tuple[str, ...] = ()  # classes and the like, as CSS
    label: str = ""  # the text that the child starts with, or that it follows
    label_tag: str = ""  # set if the label is a sibling


Children = dict[Key, list[Part]]
Siblings = list[list[Part]]  # the children with one key, of each parent that has any


class Alignment:
    def __init__(self, parents: list[Part]) -> None:
        self._name_counts = _name_counts(parents)
        self._forms: set[Key] = set()  # keys that different fields share, as `.field.price` and `.field.size` do
        for key, siblings in gathered(_grouped(parent.content, self._key) for parent in parents).items():
            details = [list(map(self._details, children)) for children in siblings if len(children) > 1]
            if details and key.tag not in (TEXT, "tr", "td", "th") and _tell_apart(details):
                self._forms.add(key)
        by_key = gathered(_grouped(parent.content, self._key) for parent in parents)
        self._labels = {key: _labels(siblings, len(parents)) for key, siblings in by_key.items()}

    def children(self, parent: Part) -> Children:
        """A parent's children by key. A label and the siblings that are its value become one run."""
        keys = {child: self._key(child) for child in parent.content}
        counts = Counter(keys.values())
        labels = {child for child, key in keys.items() if self._labels.get(key) and child.label in self._labels[key]}

        def ends_value(label_key: Key, part: Part) -> bool:
            return part in labels and (part.is_only_label or keys[part] == label_key)

        found: Children = defaultdict(list)
        for at, child in enumerate(parent.children):
            if child not in keys or (child.tag == "tr" and all(cell.tag == "th" for cell in child.content)):
                continue  # filler, part of a label's value, or a table's header row
            if child in labels and not child.is_only_label:
                found[Key(child.tag, label=child.label)].append(child)
            elif child in labels and (value := value_after(parent, at, partial(ends_value, keys[child]))):
                first = value.content[0]
                is_pair = len(parent.content) == 2 and first.is_line and child.tag not in (TEXT, *HEADINGS)
                is_clear = child.is_marked or is_pair or first.tag == "td" or parent.children[at + 1].raw[:1] == ":"
                if is_clear or not keys[first].names or counts[keys[first]] > 1:  # or its own class identifies it
                    found[Key(RUN if is_clear else first.tag, (), child.label, child.tag)].append(value)
                    for part in value.content:
                        del keys[part]
            elif child not in labels or not child.is_marked:
                found[keys[child]].append(child)
        return found

    def _key(self, child: Part) -> Key:
        known = [name for name in child.names if self._name_counts[child.tag, name]]
        key = Key(child.tag, (max(known, key=lambda name: self._name_counts[child.tag, name]),) if known else ())
        return Key(child.tag, self._details(child)) if key in self._forms else key

    def _details(self, child: Part) -> tuple[str, ...]:
        """All of a child's names that recur, and the name of the first element in it."""
        known = [name for name in child.names if self._name_counts[child.tag, name]]
        while child.content and child.content[0].tag != TEXT:
            child = child.content[0]
            if child.names or child.tag in ("time", "img"):
                return *known, f":has({child.names[0] if child.names else child.tag})"
        return tuple(known)


def gathered(parents: Iterable[Children]) -> dict[Key, Siblings]:
    found = defaultdict(list)
    for children in parents:
        for key, parts in children.items():
            found[key].append(parts)
    return found


def _grouped(parts: Iterable[Part], key: Callable[[Part], T]) -> dict[T, list[Part]]:
    found = defaultdict(list)
    for part in parts:
        found[key(part)].append(part)
    return found


def _name_counts(parents: list[Part]) -> Counter[tuple[str, str]]:
    """How often each tag has each name. A name that occurs once is no part of the template.

    Nor is a name that comes and goes while the number of such tags stays the same, as `.open` and `.closed` do.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for key, siblings in gathered(_grouped(each.content, lambda child: Key(child.tag)) for each in parents).items():
        names = [[name for child in children for name in child.names] for children in siblings]
        pages = Counter(name for each in names for name in set(each))
        least = len(siblings) if len(set(map(len, siblings))) == 1 else 0
        counts.update((key.tag, name) for each in names for name in each if pages[name] >= least)
    return Counter({name: count for name, count in counts.items() if count >= min(2, len(parents))})


def _tell_apart(details: list[list[tuple[str, ...]]]) -> bool:
    """Whether most siblings' details differ within a page, while the pages have much the same ones."""
    differ = sum(len(set(each)) for each in details) > 0.7 * sum(map(len, details))
    return differ and len(set().union(*details)) <= 2 * max(map(len, details))


def _labels(siblings: Siblings, pages: int) -> set[str]:
    """The first texts of these siblings that are labels. The less a text looks like a label, the more it must recur."""
    parents = Counter(label for children in siblings for label in {child.label for child in children} if label)
    having = _grouped((child for children in siblings for child in children), lambda child: child.label)
    recurring = [having[label] for label, count in parents.items() if count > 1 and len(having[label]) < 1.1 * count]
    are_several = 2 * sum(len(children) > 1 for children in siblings) > len(siblings)
    is_form = are_several and 2 * sum(map(len, recurring)) > sum(map(len, siblings))
    is_form = is_form and any(2 * len(parts) > len(siblings) for parts in recurring)
    constant = [parts[0] for parts in recurring if len(parts) >= len(siblings)]
    have_values = are_several and any(part.raw != parts[0].raw for parts in recurring for part in parts)

    def is_label(child: Part, count: int) -> bool:
        if not child.is_only_label:  # such as <li>Weight: 3 g</li>
            is_own = child.is_line or child.content[0].is_only_label  # and not that of the first field in a box
            return have_values and (child in constant or (is_own and (is_form or child.is_marked)))
        if child.is_marked and any(each.is_marked for each in constant):
            return True
        if child.is_marked or child.tag in HEADINGS or (child.tag in ("b", "strong") and not child.names):
            return child in constant or (is_form and child.tag != TEXT)
        is_usual = count >= 0.95 * pages or bool(is_form and constant and child.names)
        return is_usual and not child.inside("a", "button", "h1", "title")

    return {parts[0].label for parts in recurring if is_label(parts[0], len(parts))}


def value_after(parent: Part, label_at: int, is_label: Callable[[Part], bool]) -> Part | None:
    """What the label at a position refers to: the rest of its line, or the next blocks of one kind."""
    positions: list[int] = []
    first, is_below = None, False  # a value that starts below its label may have several lines
    for at in range(label_at + 1, len(parent.children)):
        part = parent.children[at]
        if part.is_filler:
            if part.tag == "br" and first and not is_below:
                break
            is_below |= part.tag == "br"
        elif is_label(part) or part.tag in ("h1", "dt", "th") or (first and not _continues(first, part)):
            break
        else:
            first = first or part
        if not part.is_filler or part.text not in (_SEPARATORS if first else ("", ":", "：")):
            positions.append(at)
    return parent.run(positions[0], positions[-1] + 1) if first else None


def _continues(first: Part, part: Part) -> bool:
    if first.tag in BLOCKS or part.tag in BLOCKS:
        return (first.tag, first.names) == (part.tag, part.names) and part.tag != "td"
    return TEXT in (first.tag, part.tag) or first.names == part.names
