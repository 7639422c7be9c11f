"""Matches the children of one place across its pages, so that an optional child never shifts its neighbours."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from turbohtml.query import escape_identifier

from clew.parsing.tags import BLOCKS
from clew.records.parts import RUN, TEXT, Part

HEADINGS = ("h2", "h3", "h4", "h5", "h6")


class Key(NamedTuple):
    """What tells a child from its siblings."""

    tag: str
    names: tuple[str, ...] = ()
    label: str = ""  # the text that it starts with, or that it follows
    follows: str = ""  # the tag of the label, if that is a sibling


Split = dict[Key, list[Part]]


class Alignment:
    def __init__(self, parents: list[Part]) -> None:
        families = [parent.content for parent in parents]
        self._counts = _name_counts(families)
        self._detailed: set[Key] = set()
        self._detailed = self._told_apart_by_detail(families)
        self._labels = self._find_labels(families)

    def split(self, parent: Part) -> Split:
        """A label's value is a single run. Labels themselves are left out."""
        steps = {child: self.step(child) for child in parent.content}
        counts = Counter(steps.values())
        found: Split = defaultdict(list)
        at, children = 0, parent.children
        while at < len(children):
            child, at = children[at], at + 1
            if child.is_filler:
                continue
            if not self._is_label(child, steps):
                found[steps[child]].append(child)
            elif not child.is_only_label:
                found[Key(child.tag, (), child.lead[0])].append(child)
            elif run := value_after(children, at, partial(self._ends_value, child, steps)):
                first = next(part for part in run if not part.is_filler)
                # Plain constant text is a weak label: a sibling that its own class identifies does not need it.
                is_marked = child.lead[1] or first.tag == "td" or children[at].raw.startswith(":")
                is_marked |= len(steps) == 2 and first.is_line and child.tag not in (TEXT, *HEADINGS)
                if is_marked or not steps[first].names or counts[steps[first]] > 1:
                    key = Key(RUN if is_marked else first.tag, (), child.lead[0], child.tag)
                    found[key].append(Part.joined(run))
                    at = children.index(run[-1], at) + 1
            elif not child.lead[1]:
                found[steps[child]].append(child)
        return found

    def step(self, child: Part) -> Key:
        """Its tag and its commonest name, or all that is known of it where that tells it from its siblings."""
        if not child.names and not self._detailed:
            return Key(child.tag)
        names = [name for name in child.names if self._counts[child.tag, name]]
        key = Key(child.tag, (max(names, key=lambda name: self._counts[child.tag, name]),) if names else ())
        if self._detailed and key in self._detailed:
            return Key(child.tag, (*names, *_first_child(child)))
        return key

    def _is_label(self, child: Part, steps: dict[Part, Key]) -> bool:
        return steps[child] in self._labels and child.lead[0] in self._labels[steps[child]]

    def _ends_value(self, label: Part, steps: dict[Part, Key], child: Part) -> bool:
        return self._is_label(child, steps) and (child.is_only_label or steps[child] == steps[label])

    def _told_apart_by_detail(self, families: list[list[Part]]) -> set[Key]:
        """The steps that different things share, such as `.field.price` and `.field.size`."""
        details: dict[Key, list[list[tuple[str, ...]]]] = defaultdict(list)
        for family in families:
            for step, alike in self._by_step(family).items():
                if len(alike) > 1 and step.tag not in (TEXT, "tr", "td", "th"):
                    details[step].append([(*child.names, *_first_child(child)) for child in alike])
        return {
            step
            for step, each in details.items()
            if sum(len(set(some)) for some in each) > 0.7 * sum(map(len, each))
            and len(set().union(*each)) <= 2 * max(map(len, each))
        }

    def _find_labels(self, families: list[list[Part]]) -> dict[Key, set[str]]:
        """Labels recur from page to page, but not within one."""
        found: dict[Key, list[list[Part]]] = defaultdict(list)
        for family in families if len(families) > 1 else ():
            for step, alike in self._by_step(family).items():
                found[step].append(alike)
        return {step: labels for step, each in found.items() if (labels := _labels(each, len(families)))}

    def _by_step(self, family: list[Part]) -> Split:
        found = defaultdict(list)
        for child in family:
            found[self.step(child)].append(child)
        return found


def _name_counts(families: list[list[Part]]) -> Counter[tuple[str, str]]:
    """How often each tag has each name. A name that occurs once is no part of the template.

    Nor is one that comes and goes while the number of such tags stays the same, as `.open` and `.closed` do.
    """
    counts = Counter((child.tag, name) for family in families for child in family for name in child.names)
    pages = Counter(key for family in families for key in {(c.tag, name) for c in family for name in c.names})
    sizes = defaultdict(list)
    for family in families:
        for tag, size in Counter(child.tag for child in family).items():
            sizes[tag].append(size)
    steady = {tag: len(each) for tag, each in sizes.items() if len(set(each)) == 1}
    least = min(2, len(families))
    return Counter({key: n for key, n in counts.items() if n >= least and pages[key] >= steady.get(key[0], 0)})


def _first_child(part: Part) -> tuple[str, ...]:
    while part.content and part.content[0].tag != TEXT:
        part = part.content[0]
        if part.names:
            return (f":has({css(Key(part.tag, part.names[:1]))})",)
    return (f":has({part.tag})",) if part.tag in ("time", "img") else ()


def _labels(families: list[list[Part]], pages: int) -> set[str]:
    """Those among the first texts of one step's children."""
    leading = defaultdict(list)
    for family in families:
        for child in family:
            leading[child.lead[0]].append(child)
    counts = Counter(lead for family in families for lead in {child.lead[0] for child in family} if lead)
    recurring = {
        lead: leading[lead] for lead, count in counts.items() if count > 1 and len(leading[lead]) < 1.1 * count
    }
    varied = {lead for lead, each in recurring.items() if any(child.raw != each[0].raw for child in each)}
    has_siblings = 2 * sum(len(family) > 1 for family in families) > len(families)
    is_form = has_siblings and 2 * sum(map(len, recurring.values())) > sum(map(len, families))
    is_form = is_form and any(2 * counts[lead] > len(families) for lead in recurring)
    constant = [each[0] for lead, each in recurring.items() if counts[lead] == len(families)]
    labels = set()
    for lead, (child, *_) in recurring.items():
        is_marked, is_constant = child.lead[1], counts[lead] == len(families)
        if not child.is_only_label:
            is_own = child.is_line or child.content[0].is_only_label  # and not that of the first field in a box
            is_label = has_siblings and bool(varied) and (is_constant or (is_own and (is_form or is_marked)))
        elif is_marked or child.tag in HEADINGS or (child.tag in ("b", "strong") and not child.names):
            is_label = is_constant or (is_form and child.tag != TEXT)
            is_label |= is_marked and any(each.lead[1] for each in constant)
        else:
            is_label = counts[lead] >= 0.95 * pages or bool(is_form and constant and child.names)
            is_label &= not child.inside("a") and not child.inside("button")
        if is_label and child.tag not in ("h1", "title"):
            labels.add(lead)
    return labels


def value_after(siblings: list[Part], start: int, is_label: Callable[[Part], bool]) -> list[Part]:
    """What a label refers to: the rest of its line, or the next blocks of one kind."""
    run: list[Part] = []
    first, below = None, False
    for part in (siblings[at] for at in range(start, len(siblings))):
        if part.is_filler:
            if part.tag == "br" and first and not below:
                break
            below |= part.tag == "br"
        elif is_label(part) or part.tag in ("h1", "dt", "th") or (first and not _continues(first, part)):
            break
        else:
            first = first or part
        run.append(part)
    while run and run[0].is_filler and run[0].text in ("", ":", "："):
        del run[0]
    while run and run[-1].is_filler and run[-1].text in ("", ",", ";", "|", "·", "•", "-", "–", "—"):
        del run[-1]
    return run if first else []


def _continues(first: Part, part: Part) -> bool:
    if first.tag in BLOCKS or part.tag in BLOCKS:
        return (first.tag, first.names) == (part.tag, part.names) and part.tag != "td"
    return TEXT in (first.tag, part.tag) or first.names == part.names


def css(key: Key) -> str:
    """A key's tag and names as a selector."""
    found = escape_identifier(key.tag)
    for name in key.names:
        if name[0] == "[":
            attribute, _, value = name.partition("=")
            found += f"{attribute}={escape_identifier(value)}]"
        else:
            found += name if name[0] == ":" else name[0] + escape_identifier(name[1:])
    return found


def quoted(label: str) -> str:
    return f"({json.dumps(label, ensure_ascii=False)})"
