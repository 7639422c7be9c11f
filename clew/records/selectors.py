"""CSS selectors, with additions for what CSS cannot reach.

`::label("Price")` is the value that follows that label. `::text` is an element's own text, and `::text(2)` the second
piece of it. `::items(h3)` is each such child with its siblings up to the next. `:starts("Price")` matches an element
whose first text is that. `@src` at the end gives an attribute instead of the text.
"""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from turbohtml import Element
from turbohtml.query import escape_identifier

from clew.errors import UsageError
from clew.records.alignment import value_after
from clew.records.parts import TEXT, Page, Part, value_of

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\]|\\u[0-9a-f]{4}|\\b)*"'
_ADDITIONS = re.compile(rf"(::label\({_STRING}\)|::items\(\w+\)|::text(?:\([1-9]\d{{0,5}}\))?)")
_STARTS = re.compile(rf":starts\(({_STRING})\)")
_TOKENS = re.compile(rf"{_STRING}|'[^']*'|\\.|[(),]")
_ATTRIBUTE = re.compile(r"(?<!\\)@([\w:.-]++)\s*+\Z")


def check(selector: str, is_field: bool) -> None:
    """The CSS on each side of an addition must be valid by itself, since `select` matches it by itself."""
    pieces = _ADDITIONS.split(selector)[::2]
    try:
        for at, piece in enumerate(pieces):
            before, after = ":scope " if at else "", ":root" if at < len(pieces) - 1 else ""
            (field_value if is_field else select)(Page(None).root(), before + piece + after)
    except (ValueError, RecursionError) as error:
        raise UsageError(f'The selector "{selector}" is malformed: {str(error).rpartition(": ")[2]}.') from error


def field_value(scope: Part, selector: str) -> str | None:
    css, *attribute = _ATTRIBUTE.split(selector)
    return value_of(select(scope, css or ":scope"), *attribute[:1]) or None


def shortest(selector: str, scopes: list[Part]) -> str:
    """The fewest last steps that name something, and give the same values in these pages or rows."""
    wanted = [field_value(scope, selector) for scope in scopes]
    cuts = [match.start() for match in re.finditer(rf"{_STRING}|(?<= > )(?=.)|(?=::label)", selector) if not match[0]]
    for ending in (selector[cut:] for cut in reversed(cuts)):
        is_named = re.search(r"[.#\[]|::label|\bh1\b|\btitle\b", re.sub(r":not\(.*\)", "", ending))
        if is_named and all(field_value(scope, ending) == value for scope, value in zip(scopes, wanted, strict=True)):
            return ending
    return selector.removeprefix("html > ")


def select(scope: Part, selector: str) -> list[Part]:
    if not _ADDITIONS.search(selector):
        return _css(scope, selector)
    found = []
    for alternative in _alternatives(selector):
        first, *steps = _ADDITIONS.split(alternative.strip())
        parts = _css(scope, first) if first else [scope]
        for addition, css in zip(steps[::2], steps[1::2], strict=True):
            parts = [match for part in parts for match in _addition(part, addition, anywhere=not first)]
            parts = [match for part in parts for match in _css(part, f":scope {css}".strip())]
        found += parts
    return found


def _addition(part: Part, addition: str, anywhere: bool) -> Iterator[Part]:
    """What one addition gives. With `anywhere`, a label need not be a child of the part."""
    name, _, argument = addition.removesuffix(")").partition("(")
    if name == "::items":
        yield from part.sections(argument)
    elif name == TEXT:
        pieces = [child for child in part.content if child.tag == TEXT]
        yield from pieces[int(argument) - 1 : int(argument)] if argument else pieces
    else:
        label = json.loads(argument)
        for parent in _containing(part, label) if anywhere else [part]:
            for at, child in enumerate(parent.children):
                if child.label == label and child.is_only_label:
                    yield from filter(None, [value_after(parent, at, lambda it: it.is_marked and it.is_only_label)])


def _alternatives(selector: str) -> list[str]:
    depth, commas = 0, [-1]
    for token in _TOKENS.finditer(selector):
        depth += (token[0] == "(") - (token[0] == ")")
        commas += [token.start()] if token[0] == "," and not depth else []
    return [selector[start + 1 : end] for start, end in pairwise([*commas, len(selector)])]


def _css(scope: Part, selector: str) -> list[Part]:
    if selector == ":scope":
        return [scope]
    if scope.element is None:  # a run of siblings, which are matched from their parent
        members = {child.element for child in scope.children if child.element is not None}
        parent = next((each.parent for each in members), None)
        matches = (
            _css(Part(scope.page, parent.tag, parent.text, parent), selector) if isinstance(parent, Element) else []
        )
        return [it for it in matches if it.element is not None and members & {it.element, *it.element.ancestors}]

    def marked(match: re.Match[str]) -> str:
        label = json.loads(match[1])
        for part in _containing(scope, label):
            if part.element is not None:
                part.element.attrs["data-starts"] = part.label
        return f'[data-starts="{escape_identifier(label)}"]'

    return [Part(scope.page, it.tag, it.text, it) for it in scope.element.select(_STARTS.sub(marked, selector))]


def _containing(part: Part, text: str) -> Iterator[Part]:
    """The part, and all elements in it that hold the text."""
    yield part
    for child in part.content:
        if child.tag != TEXT and text in child.text:
            yield from _containing(child, text)
