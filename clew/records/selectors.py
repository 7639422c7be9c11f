"""CSS selectors, with four additions for what CSS cannot reach.

`::label("Price")` is the value that follows that label. `::text` is an element's own text, and `::text(2)` the second
piece of it. `::items(h3)` is each such child with its siblings up to the next. `:starts("Price")` matches an element
whose first text is that.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import turbohtml
from xxhash import xxh3_64_hexdigest

from clew.errors import ClewError, UsageError
from clew.parsing.html import tree_of
from clew.records.alignment import value_after
from clew.records.parts import TEXT, Page, Part, pages_of, stored_page
from clew.store.database import Store

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\]|\\u[0-9a-f]{4}|\\b)*"'
_ADDITIONS = re.compile(rf"::label\(({_STRING})\)|::items\((\w+)\)|::(text)(?:\(([1-9]\d{{0,5}})\))?")
_STARTS = re.compile(rf":starts\(({_STRING})\)")
_TOKENS = re.compile(rf"{_STRING}|'[^']*'|\\.|[(),]")
_ATTRIBUTE = re.compile(r"(.*?)(?:(?<!\\)@([\w:.-]+))?\s*", re.DOTALL)


def chosen_rows(store: Store, fields: Mapping[str, str], rows: str | None) -> Iterator[dict[str, Any]]:
    """A row for each page, or each match of `rows`, in which some field has a value."""
    if not isinstance(fields, Mapping) or not all(isinstance(each, str) for each in (*fields, *fields.values())):
        raise UsageError('fields must be a dict of names and selectors, such as {"price": "p.price"}.')
    for name in sorted(fields.keys() & {"", "url", "table"}):
        raise UsageError(f'A field cannot be named "{name}": choose another name.')
    blank = Page(0, "about:blank", tree_of(b"", None)).root()
    for selector, apply in [
        *((each, value_of) for each in fields.values()),
        (":root" if rows is None else rows, select),
    ]:
        try:
            apply(blank, _ADDITIONS.sub(":root", selector))
        except ValueError as error:
            raise UsageError(f'The selector "{selector}" is malformed: {str(error).rpartition(": ")[2]}.') from error
    unmatched, has_rows = dict(fields), False
    for seq, url in pages_of(store):
        root = stored_page(store, seq, url).root(keep=" ".join(fields.values()))
        for part in select(root, rows) if rows else [root]:
            has_rows = True
            values = {name: value_of(part, selector) for name, selector in fields.items()}
            if any(values.values()):
                unmatched = {name: selector for name, selector in unmatched.items() if not values[name]}
                yield {"url": url, "table": "records", **values}
    if rows and not has_rows:
        raise ClewError(f'The selector "{rows}" of --rows matches nothing: "clew records" shows some that do.')
    if unmatched:
        listed = ", ".join(f'"{name}={selector}"' for name, selector in unmatched.items())
        raise ClewError(f'--field {listed} matches nothing that has a value: "clew records" shows selectors that do.')


def value_of(scope: Part, selector: str) -> str | None:
    """Several matches give a line each."""
    match = _ATTRIBUTE.fullmatch(selector)
    assert match
    parts = select(scope, match[1]) if match[1] or not match[2] else [scope]
    return "\n".join(filter(None, (part.value(match[2] or "") for part in parts))) or None


def shortest(selector: str, scopes: list[Part]) -> str:
    """The fewest last steps that give the same values in these pages or rows."""
    wanted = [value_of(scope, selector) for scope in scopes]
    cuts = [match.start() for match in re.finditer(rf"{_STRING}|(?<= > )(?=.)|(?=::label)", selector) if not match[0]]
    for cut in reversed(cuts if len(_alternatives(selector)) == 1 else ()):
        is_named = re.search(r"[.#\[]|::label|\bh1\b|\btitle\b", re.sub(r":not\(.*\)", "", selector[cut:]))
        if is_named and all(value_of(it, selector[cut:]) == value for it, value in zip(scopes, wanted, strict=True)):
            return selector[cut:]
    return selector


def select(scope: Part, selector: str) -> list[Part]:
    if not _ADDITIONS.search(selector):
        return _css(scope, selector)
    found = []
    for each in _alternatives(selector):
        css, *rest = _ADDITIONS.split(each.strip())
        parts = _css(scope, css) if css or not rest else list(_containing(scope, json.loads(rest[0] or '""')))
        for label, tag, text, number, css in zip(*[iter(rest)] * 5, strict=True):
            if text:
                pieces = ([child for child in part.content if child.tag == TEXT] for part in parts)
                parts = [piece for some in pieces for piece in (some[int(number) - 1 :][:1] if number else some)]
            elif tag:
                parts = [item for part in parts for item in part.sections(tag)]
            else:
                parts = [value for part in parts for value in _labelled(part, json.loads(label))]
            parts = [match for part in parts for match in _css(part, f":scope {css}")] if css.strip() else parts
        found += parts
    return found


def _alternatives(selector: str) -> list[str]:
    depth, commas = 0, [-1]
    for token in _TOKENS.finditer(selector):
        depth += (token[0] == "(") - (token[0] == ")")
        commas += [token.start()] if token[0] == "," and not depth else []
    return [selector[start + 1 : end] for start, end in zip(commas, [*commas[1:], None], strict=True)]


def _css(scope: Part, selector: str) -> list[Part]:
    if selector == ":scope":
        return [scope]
    if scope.element is None:  # a run of siblings, which are matched from their parent
        members = {child.element for child in scope.children if child.element is not None}
        parent = next((each.parent for each in members), None)
        matches = _css(Part.of(parent, scope.page), selector) if isinstance(parent, turbohtml.Element) else []
        return [it for it in matches if it.element is not None and members & {it.element, *it.element.ancestors}]

    def marked(match: re.Match[str]) -> str:
        text, mark = json.loads(match[1]), "data-starts-" + xxh3_64_hexdigest(match[1].encode(errors="replace"))
        for part in _containing(scope, text):
            if part.element is not None and part.lead[0] == text:
                part.element.attrs[mark] = ""
        return f"[{mark}]"

    return [Part.of(element, scope.page) for element in scope.element.select(_STARTS.sub(marked, selector))]


def _containing(part: Part, text: str) -> Iterator[Part]:
    """It and all below it that hold the text. With no text, only itself."""
    yield part
    for child in part.content if text else ():
        if child.tag != TEXT and text in child.text:
            yield from _containing(child, text)


def _labelled(parent: Part, label: str) -> Iterator[Part]:
    def is_label(part: Part) -> bool:
        return part.lead[1] and part.is_only_label

    for at, child in enumerate(parent.children):
        if child.lead[0] == label and child.is_only_label and (run := value_after(parent.children, at + 1, is_label)):
            yield Part.joined(run)
