"""A template: a tree of places, each with a name and a selector, by which any page of a group can be read."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from turbohtml.query import escape_identifier

from clew.records.alignment import Alignment, Children, Key
from clew.records.parts import RUN, TEXT, Part, value_of

_SUFFIXES = {"href": "_url", "src": "_src", "datetime": "_iso"}  # of the name of an attribute's field
_TITLES = {"h1": "heading", "title": "page_title"}
_TAG_NAMES = {"img": "image", "time": "date", "address": "address", "h2": "title", "h3": "title", "dt": "title"}


class Field(NamedTuple):
    name: str
    selector: str | None  # None for structured data
    is_labelled: bool = False
    is_badge: bool = False  # its text is constant, but only some pages have it
    type: str = ""  # of structured data, such as "Product"


Row = dict[Field, str]


@dataclass(eq=False)
class Place:
    """A place holds fields, further places, or the items of a list."""

    path: tuple[str, ...]  # its selector's steps, from the root or from a list's item
    name: str = ""  # the nearest label, class or id
    is_labelled: bool = False  # the name is this value's own label
    pick: Callable[[Part, Children], list[Part]] = lambda parent, children: []  # finds its parts in its parent
    fields: dict[str, Field] = field(default_factory=dict)  # by attribute, with "" for the text
    alignment: Alignment | None = None
    children: list["Place"] = field(default_factory=list)
    item: "Place | None" = None

    @property
    def selector(self) -> str:
        return "".join(self.path)

    def add_field(self, attribute: str = "", is_badge: bool = False) -> "Place":
        name = (slug(self.name, "_") or "text") + _SUFFIXES.get(attribute, "")
        selector = f"{self.selector}@{attribute}" if attribute else self.selector
        self.fields[attribute] = Field(name, selector, self.is_labelled, is_badge)
        return self

    def read(self, parts: list[Part], row: Row) -> list[tuple["Place", Row]]:
        """Add the values at this place and below it to `row`, and return the rows of its lists."""
        row |= {field: value for attribute, field in self.fields.items() if (value := value_of(parts, attribute))}
        items: list[tuple[Place, Row]] = []
        if self.item:
            for part in parts:
                item: Row = {}
                self.item.read([part], item)
                items.append((self, item))
        if self.alignment and self.children and parts:
            children = self.alignment.children(parts[0])
            for child in self.children:
                items += child.read(child.pick(parts[0], children), row)
        return items

    def child(self, key: Key, keys: Iterable[Key], is_only_child: bool) -> "Place":
        """The place of the children with a key. `keys` are those of all its children."""
        inherits_label = is_only_child and (self.is_labelled or self.path[-1].startswith("::label"))
        names = [name.rpartition("=")[2] for name in key.names if not name.startswith(":")]
        if not key.label and (key.tag in _TITLES or self.name in _TITLES.values()):
            name = _TITLES.get(key.tag, self.name)
        else:
            name = names[-1] if names and not inherits_label else key.label or self.name or _TAG_NAMES.get(key.tag, "")
        is_labelled = key.tag == RUN or (self.is_labelled and is_only_child)
        return Place((*self.path, _step(key, keys)), name, is_labelled, lambda _, children: children.get(key, []))

    def nth(self, at: int, is_alone: bool) -> "Place":
        """The place of one of the siblings at this place."""
        *path, step = self.path
        if not is_alone and not step.startswith("::label"):
            step = f"{TEXT}({at + 1})" if step == TEXT else f" > :nth-child({at + 1} of {step.removeprefix(' > ')})"
        return Place((*path, step), self.name, self.is_labelled, lambda *parent: self.pick(*parent)[at : at + 1])


def _step(key: Key, keys: Iterable[Key]) -> str:
    """What a child adds to its parent's selector."""
    if key.label_tag:
        return f"::label({json.dumps(key.label, ensure_ascii=False)})"
    if key.tag == TEXT:
        return TEXT
    css = escape_identifier(key.tag) + _conditions(key)
    others = [_conditions(other) for other in keys if other.tag == key.tag and not other.label_tag and other != key]
    return f" > {css}:not({', '.join(others)})" if others and key == Key(key.tag) else f" > {css}"


def _conditions(key: Key) -> str:
    return f":starts({json.dumps(key.label, ensure_ascii=False)})" if key.label else "".join(key.names)


def slug(text: str, separator: str) -> str:
    return separator.join(re.findall(r"[^\W_]+", text.lower()))[:60]
