"""Finds a crawl's tables, and names them and their columns."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from random import Random
from typing import Any
from urllib.parse import unquote

from clew.parsing.structured import structured_data, things_in
from clew.records.groups import groups_of
from clew.records.learning import Learner
from clew.records.parts import Page, Part
from clew.records.selectors import select, shortest
from clew.records.template import Field, Place, Row, slug
from clew.store.database import Store
from clew.store.records import Workspace, body, pages
from clew.urls import split

SAMPLE_PAGES, SAMPLE_ELEMENTS = 200, 150_000  # of a group, at most, that its template is learned from
MIN_ITEMS = 3
MIN_FILLED = 0.02  # of the rows, for a column that has no label
MAX_COLUMNS = 200  # from the markup, and as many from structured data
SHOWN_TABLES = 10  # that a listing gives in full

_NAVIGATION_TYPES = ("BreadcrumbList", "ItemList", "SiteNavigationElement")


@dataclass
class Table:
    name: str
    columns: dict[str, list[Field]]  # by name. A row has at most one of a column's fields
    sample: list[int]  # the seqs of a few of its pages
    workspace: Workspace
    number: int
    rows_selector: str | None = None  # None if each page is a row
    size: int = 0

    def add(self, url: str, rows: Iterable[Row]) -> None:
        """Add one page's rows. A listing that is sorted in several ways has the same items under other queries."""
        seen: Counter[str] = Counter()
        for row in rows:
            cells = [next(filter(None, map(row.get, fields)), None) for fields in self.columns.values()]
            seen[text := json.dumps([url.partition("?")[0] if self.rows_selector else url, cells])] += 1
            if sum(map(bool, cells)) > (len(cells) > 3):  # a title alone is no record
                self.size += self.workspace.add_row(self.number, f"{text}{seen[text]}", url, cells)

    def rows(self) -> Iterator[dict[str, Any]]:
        for url, cells in self.workspace.rows(self.number):
            yield {"url": url, "table": self.name, **dict(zip(self.columns, cells, strict=True))}

    def described(self, store: Store) -> dict[str, Any]:
        """Its size and columns, with selectors that are as short as its sample pages allow."""
        scopes = [Page(body(store, seq)).root() for seq in self.sample]
        rows = self.rows_selector and shortest(self.rows_selector, scopes)
        scopes = [part for scope in scopes for part in select(scope, rows)][:100] if rows else scopes
        first, columns = list(islice(self.rows(), 100)), []
        for name, fields in self.columns.items():
            selectors = [shortest(field.selector, scopes) for field in fields if field.selector]
            selector = re.sub(r"@\w+, ", ", ", ", ".join(selectors))  # only the last names the attribute
            example = next((row[name] for row in first if row[name]), None)
            columns.append({"name": name, "selector": selector or None, "example": example})
        return {"table": self.name, "size": self.size, "rows": rows, "columns": columns}


def found_tables(store: Store) -> list[Table]:
    """The largest comes first."""
    workspace, tables = Workspace(store), list[Table]()
    for seqs in groups_of((seq, Page(body(store, seq))) for seq, _ in pages(store)):
        tables += _tables_of(store, seqs, workspace, len(tables))
    tables = sorted((table for table in tables if table.size > 1), key=lambda it: (-it.size, -len(it.columns)))
    names: Counter[str] = Counter()
    for table in tables:
        table.name = _unique(table.name, "-", names)
    return tables


def _tables_of(store: Store, seqs: list[int], workspace: Workspace, first_number: int) -> Iterable[Table]:
    """The table of a group's pages, and those of the lists in them."""
    sample, elements = {}, 0
    for seq in Random(0).sample(seqs, min(len(seqs), SAMPLE_PAGES)):
        sample[seq] = _loaded(store, seq)
        if (elements := elements + sample[seq][0].page.size) > SAMPLE_ELEMENTS:
            break
    roots = [sample[seq][0] for seq in seqs if seq in sample]
    template = Learner(workspace.seq_of, set(seqs)).learn(Place(("html",)), roots, len(roots))

    def read(root: Part, row: Row) -> tuple[str, list[tuple[Place, Row]]]:
        return root.page.url, [(template, row), *template.read([root], row)]

    sampled, examples = [read(*sample[seq]) for seq in seqs if seq in sample], defaultdict(list)
    for place, row in chain.from_iterable(rows for _, rows in sampled):
        examples[place].append(row)
    name, tables = _name_of([url for url, _ in sampled]), dict[Place, Table]()
    for place, rows in examples.items():
        table = Table(name, _columns(rows), list(sample)[:20], workspace, first_number + len(tables))
        if place.item:
            table.name, table.rows_selector = f"{name}-{slug(place.name, '-') or 'items'}", place.selector
        if table.columns and (not place.item or (len(table.columns) > 1 and len(rows) >= MIN_ITEMS)):
            tables[place] = table
    for url, found in chain(sampled, (read(*_loaded(store, seq)) for seq in seqs if tables and seq not in sample)):
        for place, table in tables.items():
            table.add(url, (row for owner, row in found if owner is place))
    return tables.values()


def _loaded(store: Store, seq: int) -> tuple[Part, Row]:
    """A page's root, and a row of its structured data. Of several things of one type, the first is the page's own."""
    page = Page(body(store, seq))
    data = structured_data(page.document, page.base, str)
    things = {"": data.get("opengraph", {})}
    for thing in things_in(data.get("json_ld", []) + data.get("microdata", [])):
        things.setdefault(str(thing.get("@type")).rpartition("/")[2], thing)
    values = defaultdict(list)
    for kind, thing in things.items():
        for path, value in _flattened(thing, "") if kind not in _NAVIGATION_TYPES else ():
            values[Field(path, None, type=kind)].append(value)
    return page.root(), {field: "\n".join(each) for field, each in values.items()}


def _flattened(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each value with its dotted path."""
    if isinstance(data, dict | list):
        for name, each in data.items() if isinstance(data, dict) else (("", each) for each in data):
            if not name.startswith("@") and depth < 10:
                yield from _flattened(each, f"{path}.{name}".strip("."), depth + 1)
    elif data is not None and (text := " ".join(data.split()) if isinstance(data, str) else json.dumps(data)):
        yield path, text


def _columns(rows: list[Row]) -> dict[str, list[Field]]:
    """The fields whose values vary, and then the structured data. Page titles and breadcrumbs come last."""
    values: dict[Field, dict[int, str]] = defaultdict(dict)  # by the row's number
    for number, row in enumerate(rows):
        for field, value in row.items():
            values[field][number] = value
    declared = [field for field in values if not field.selector and len(rows) > 1]
    columns: list[list[Field]] = []
    for field in (*_varying(values, len(rows))[:MAX_COLUMNS], *declared[:MAX_COLUMNS]):
        # Fields of one name that no row has both of are one column, in markup that differs.
        namesakes = (column for column in columns if column[0].name == field.name)
        free = (column for column in namesakes if all(values[field].keys().isdisjoint(values[it]) for it in column))
        if column := next(free, None):
            column.append(field)
        else:
            columns.append([field])
    taken, names = Counter(["url", "table"]), {}
    for first, *_ in sorted(columns, key=lambda column: bool(column[0].selector) and not column[0].is_labelled):
        name = f"{first.type}.{first.name}" if first.type and first.name in taken else first.name
        names[first] = _unique(name, "_", taken)
    columns.sort(key=lambda column: "crumb" in column[0].name or column[0].name == "page_title")
    return {names[column[0]]: column for column in columns}


def _varying(values: dict[Field, dict[int, str]], rows: int) -> list[Field]:
    """Of fields that always agree, those with different labels are kept, or else the heading, or else the first."""
    originals: dict[object, Field] = {}
    for field in sorted(values, key=lambda field: (not field.is_labelled, field.name != "heading")):
        is_filled = len(values[field]) > max(1, 0 if field.is_labelled else MIN_FILLED * rows)
        if field.selector and is_filled and (field.is_badge or len(set(values[field].values())) > 1):
            for label in {None, field.name if field.is_labelled else None}:
                originals.setdefault((label, *values[field].items()), field)
    return list(filter(set(originals.values()).__contains__, values))


def _name_of(urls: list[str]) -> str:
    """The last path segment that most of the URLs have, or else their host."""
    counts = Counter(each for url in urls for each in dict.fromkeys(unquote(split(url).path).split("/")))
    shared = (slug(each.partition(".")[0], "-") for each, count in counts.items() if count > 0.6 * len(urls))
    return [split(urls[0]).host, *(each for each in shared if each and not each.isdigit() and each != "index")][-1]


def _unique(name: str, separator: str, taken: Counter[str]) -> str:
    """A name that is taken gets a number."""
    taken[name] += 1
    return name if taken[name] == 1 else _unique(f"{name}{separator}{taken[name]}", separator, taken)
