"""Finds a crawl's tables, and names them and their columns."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any
from urllib.parse import unquote

from xxhash import xxh3_128_digest

from clew.parsing.structured import structured_data
from clew.records.groups import group_pages
from clew.records.parts import Page, Part, pages_of, stored_page
from clew.records.selectors import select, shortest
from clew.records.template import Cells, Learner, Place, places, read
from clew.store import records as stored
from clew.store.database import Store
from clew.store.scratch import scratch
from clew.urls import split

SAMPLE_PAGES, SAMPLE_ELEMENTS = 200, 150_000  # of a group, at most, that its template is learned from
MIN_ITEMS = 3
MIN_FILLED = 0.02  # of the rows, for a column that has no label
MAX_COLUMNS = 200
SHOWN_TABLES = 10  # that a listing gives in full

_TAG_NAMES = {
    "h1": "heading",
    "title": "page_title",
    "img": "image",
    "time": "date",
    "address": "address",
    "h2": "title",
    "h3": "title",
    "dt": "title",
}
_LISTS = ("BreadcrumbList", "ItemList", "SiteNavigationElement")


@dataclass
class Column:
    name: str
    selector: str | None  # None for structured data
    sources: list[Any]  # its keys among a row's cells, of which a row has one


@dataclass
class Table:
    name: str
    rows_selector: str | None  # None if each page is a row
    columns: list[Column]
    pages: list[tuple[int, str]]  # the seq and the URL of a few
    file: stored.Rows
    number: int
    size: int = 0

    @property
    def fields(self) -> list[str]:
        return ["url", "table", *(column.name for column in self.columns)]

    def rows(self) -> Iterator[dict[str, Any]]:
        fields = self.fields
        return (dict(zip(fields, (url, self.name, *cells), strict=True)) for url, *cells in self.file.of(self.number))

    def described(self, store: Store) -> dict[str, Any]:
        """Its size and first rows, and selectors that are as short as its sample pages allow."""
        scopes = [stored_page(store, *page).root() for page in self.pages]
        rows = self.rows_selector and shortest(self.rows_selector, scopes)
        scopes = [part for scope in scopes for part in select(scope, rows)][:100] if rows else scopes
        first = list(islice(self.rows(), 100))
        columns = [
            {
                "name": column.name,
                "selector": column.selector and shortest(column.selector, scopes),
                "example": next((row[column.name] for row in first if row[column.name]), None),
            }
            for column in self.columns
        ]
        return {"table": self.name, "size": self.size, "rows": rows, "columns": columns}


@contextmanager
def found_tables(store: Store) -> Iterator[list[Table]]:
    """The largest comes first. Their rows can be read until the block ends."""
    with scratch() as connection:
        groups, file = stored.Groups(connection), stored.Rows(connection)
        group_pages((stored_page(store, seq, url) for seq, url in pages_of(store)), groups)
        tables: list[Table] = []
        for number, size in groups.sizes():
            tables += _tables_of(store, groups, number, size, file, len(tables))
        tables = sorted((table for table in tables if table.size > 1), key=lambda it: (-it.size, -len(it.columns)))
        for table, name in zip(tables, _unique([table.name for table in tables], "-"), strict=True):
            table.name = name
        yield tables


def _tables_of(
    store: Store, groups: stored.Groups, group: int, size: int, file: stored.Rows, first: int
) -> list[Table]:
    sample: dict[tuple[int, str], tuple[dict[Any, str], Part]] = {}
    spread = islice(groups.members(group), 0, None, size // (5 * SAMPLE_PAGES) + 1)
    elements = 0
    for member in sorted(spread, key=lambda each: xxh3_128_digest(split(each[1]).target.encode()))[:SAMPLE_PAGES]:
        page = stored_page(store, *member)
        sample[member] = _declared(page), page.root()
        if (elements := elements + page.size) > SAMPLE_ELEMENTS:
            break
    template = Learner(group, groups.of).learn(Place(("html",)), [root for _, root in sample.values()], len(sample))
    known = {member: _rows(template, *each) for member, each in sample.items()}
    examples = defaultdict(list)
    for place, cells in chain.from_iterable(known.values()):
        examples[place].append(cells)
    name = _name_of([url for _, url in sample])
    tables: dict[Place, Table] = {}
    for place, rows in examples.items():
        columns = _columns(place.item or place, rows)
        if columns and (not place.item or (len(columns) > 1 and len(rows) >= MIN_ITEMS)):
            title = f"{name}-{_plain(place.name, '-') or 'items'}" if place.item else name
            selector = _selector(place) if place.item else None
            tables[place] = Table(title, selector, columns, list(sample)[:20], file, first + len(tables))
    for seq, url in groups.members(group) if tables else ():
        if (found := known.get((seq, url))) is None:
            page = stored_page(store, seq, url)
            found = _rows(template, _declared(page), page.root())
        seen: Counter[str] = Counter()
        for place, cells in found:
            if table := tables.get(place):
                values = [next((cells[key] for key in each.sources if key in cells), None) for each in table.columns]
                # A listing that is sorted in several ways has the same items under other queries.
                seen[identity := json.dumps([url.partition("?")[0] if place.item else url, values])] += 1
                if sum(map(bool, values)) > (len(values) > 3):  # a title alone is no record
                    table.size += file.add(
                        table.number, xxh3_128_digest(f"{identity}{seen[identity]}".encode()), [url, *values]
                    )
    return list(tables.values())


def _rows(template: Place, declared: dict[Any, str], root: Part) -> list[tuple[Place, Cells]]:
    """A page's own row, and those of its lists."""
    rows = [(template, declared)]
    read(template, [root], declared, rows)
    return rows


def _declared(page: Page) -> dict[Any, str]:
    """Structured data by type and dotted path. Of several things of one type, the first is the page's own."""
    data = structured_data(page.document, page.base, str)
    things: dict[str, Any] = {"": data.get("opengraph", {})}
    for top in (*data.get("json_ld", ()), *data.get("microdata", ())):
        graph = top.get("@graph") if isinstance(top, dict) else None
        for thing in graph if isinstance(graph, list) else [graph or top]:
            if isinstance(thing, dict):
                things.setdefault(str(thing.get("@type")).rpartition("/")[2], thing)
    found = defaultdict(list)
    for kind, thing in things.items():
        for path, value in _flattened(thing, ()) if kind not in _LISTS else ():
            found[kind, path].append(value)
    return {key: "\n".join(values) for key, values in found.items()}


def _flattened(data: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict | list):
        for name, each in data.items() if isinstance(data, dict) else (("", each) for each in data):
            if not name.startswith("@") and depth < 10:
                yield from _flattened(each, (*path, name) if name else path, depth + 1)
    elif data is not None and (text := " ".join(data.split()) if isinstance(data, str) else json.dumps(data)):
        yield ".".join(path), text


def _columns(template: Place, rows: list[Cells]) -> list[Column]:
    """The places whose values vary, once each, and then the structured data. Titles and breadcrumbs come last."""
    filled: dict[Any, dict[int, str]] = defaultdict(dict)
    for number, row in enumerate(rows):
        for key, value in row.items():
            filled[key][number] = value
    keys = [(place, name) for place in places(template) for name in place.attributes if (place, name) in filled]
    distinct: dict[object, tuple[Place, str]] = {}
    for key in sorted(keys, key=lambda key: (not key[0].is_labelled, _name(*key) != "heading")):
        values = filled[key]
        varies = len(set(values.values())) > 1 or key[0].is_flag
        if varies and len(values) > (1 if key[0].is_labelled else max(1, MIN_FILLED * len(rows))):
            distinct.setdefault((key[0].is_labelled and _name(*key), *values.items()), key)
            distinct.setdefault((False, *values.items()), key)
    columns: list[Column] = []
    for key in filter(set(distinct.values()).__contains__, keys):
        name, selector = _name(*key), _selector(key[0]) + (key[1] and f"@{key[1]}")
        # Places of one name that no row has both of are one field, in markup that differs.
        for column in columns:
            if column.name == name and all(filled[key].keys().isdisjoint(filled[each]) for each in column.sources):
                column.sources.append(key)
                column.selector = f"{str(column.selector).removesuffix('@' + key[1])}, {selector}"
                break
        else:
            columns.append(Column(name, selector, [key]))
    declared: dict[str, list[Any]] = defaultdict(list)
    for kind, path in (key for key in filled if isinstance(key[0], str) and len(rows) > 1):
        same = [key for key in declared[path] if not filled[key].keys().isdisjoint(filled[kind, path])]
        declared[f"{kind}.{path}" if same else path].append((kind, path))
    extra = [Column(name, None, sources) for name, sources in declared.items()][:MAX_COLUMNS]
    columns = columns[:MAX_COLUMNS]
    first = sorted(columns + extra, key=lambda each: bool(each.selector) and not each.sources[0][0].is_labelled)
    for column, name in zip(first, _unique(["url", "table", *(each.name for each in first)], "_")[2:], strict=True):
        column.name = name
    return sorted(columns + extra, key=lambda each: "crumb" in each.name or each.name == "page_title")


def _name(place: Place, attribute: str) -> str:
    tags = (re.split(r"\W", step[3:])[0] for step in place.path[:-4:-1])
    by_tag = next((_TAG_NAMES[tag] for tag in tags if tag in _TAG_NAMES), "")
    name = by_tag if by_tag in ("heading", "page_title") and not place.is_labelled else place.name or by_tag
    return (_plain(name, "_") or "text") + {"href": "_url", "src": "_src", "datetime": "_iso"}.get(attribute, "")


def _selector(place: Place) -> str:
    return "".join(place.path).removeprefix("html > ")


def _name_of(urls: list[str]) -> str:
    """The last segment that most of the URLs have, or else their host."""
    counts = Counter(each for url in urls for each in dict.fromkeys(unquote(split(url).path).split("/")))
    shared = (_plain(each.partition(".")[0], "-") for each, count in counts.items() if count > 0.6 * len(urls))
    return [split(urls[0]).host, *(each for each in shared if each and not each.isdigit() and each != "index")][-1]


def _plain(text: str, separator: str) -> str:
    return separator.join(re.findall(r"[^\W_]+", text.lower()))[:60]


def _unique(names: list[str], separator: str) -> list[str]:
    """A name that is taken gets a number."""
    found: dict[str, None] = {}
    counts: Counter[str] = Counter()
    for name in names:
        new = name
        while new in found:
            counts[name] += 1
            new = f"{name}{separator}{counts[name] + 1}"
        found[new] = None
    return list(found)
