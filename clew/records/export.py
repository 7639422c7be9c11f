"""The rows that were asked for: those of the tables that were found, or those of a user's selectors."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from clew.errors import ClewError, UsageError
from clew.records.parts import Page
from clew.records.selectors import check, field_value, select
from clew.records.tables import SHOWN_TABLES, Table, found_tables
from clew.store.database import Store
from clew.store.records import body, pages

NO_TABLES = "No pages of this crawl share a template or hold a list: name the columns with --field NAME=SELECTOR."


def records(
    store: Store, table: str | None, fields: Mapping[str, str] | None, rows: str | None, only_one: bool
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The first table's header, and the rows. With `only_one`, the default is the largest table instead of all."""
    if fields or rows is not None:
        if table is not None:
            raise UsageError("--table names a table that Clew found, so it cannot go with --field or --rows.")
        fields = fields or {"text": ":scope"}
        return ["url", "table", *fields], _chosen_rows(store, fields, ":scope" if rows is None else rows)
    chosen = named(found_tables(store), table)[: 1 if only_one else None]
    chosen.sort(key=lambda each: each.rows_selector is None)  # so that the last row of a URL is its page's own
    header = ["url", "table", *chosen[0].columns] if chosen else []
    return header, chain.from_iterable(each.rows() for each in chosen)


def named(tables: list[Table], name: str | None) -> list[Table]:
    found = [table for table in tables if name in (None, table.name)]
    if tables and not found:
        names = ", ".join(table.name for table in tables[:SHOWN_TABLES])
        raise UsageError(f'There is no table "{name}": choose one of {names}, or run "clew records" for all.')
    return found


def _chosen_rows(store: Store, fields: Mapping[str, str], rows: str) -> Iterator[dict[str, Any]]:
    """A row for each page, or each match of `rows`, in which some field has a value."""
    if not isinstance(fields, Mapping) or not all(isinstance(each, str) for each in (*fields, *fields.values())):
        raise UsageError('fields must be a dict of names and selectors, such as {"price": "p.price"}.')
    for name in sorted(fields.keys() & {"", "url", "table"}):
        raise UsageError(f'A field cannot be named "{name}": choose another name.')
    for selector in fields.values():
        check(selector, is_field=True)
    check(rows, is_field=False)
    unmatched, has_rows = dict(fields), False
    for seq, url in pages(store):
        for part in select(Page(body(store, seq)).root(" ".join(fields.values())), rows):
            has_rows = True
            values = {name: field_value(part, selector) for name, selector in fields.items()}
            if any(values.values()):
                unmatched = {name: selector for name, selector in unmatched.items() if not values[name]}
                yield {"url": url, "table": "records", **values}
    if rows != ":scope" and not has_rows:
        raise ClewError(f'The selector "{rows}" of --rows matches nothing: "clew records" shows some that do.')
    if unmatched:
        listed = ", ".join(f'"{name}={selector}"' for name, selector in unmatched.items())
        raise ClewError(f'--field {listed} matches nothing that has a value: "clew records" shows selectors that do.')
