"""The rows that were asked for: those of the tables that were found, or those of a user's selectors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

from clew.errors import UsageError
from clew.records.selectors import chosen_rows
from clew.records.tables import Table, found_tables
from clew.store.database import Store

NO_TABLES = "No pages of this crawl share a template or hold a list: name the columns with --field NAME=SELECTOR."


@contextmanager
def records(
    store: Store,
    table: str | None = None,
    fields: Mapping[str, str] | None = None,
    rows: str | None = None,
    only_one: bool = False,
) -> Iterator[tuple[list[str], Iterator[dict[str, Any]]]]:
    """The first table's header, and the rows. With `only_one`, the default is the largest table instead of all."""
    if fields or rows is not None:
        if table is not None:
            raise UsageError(
                "--table chooses among the tables that were found, so it cannot go with --field or --rows."
            )
        fields = fields or {"text": ":scope"}
        yield ["url", "table", *fields], chosen_rows(store, fields, rows)
        return
    with found_tables(store) as tables:
        chosen = named(tables, table)[: 1 if only_one else None]
        chosen.sort(key=lambda each: each.rows_selector is None)  # so that the last row of a URL is its page's own
        yield chosen[0].fields if chosen else [], chain.from_iterable(each.rows() for each in chosen)


def named(tables: list[Table], name: str | None) -> list[Table]:
    found = [table for table in tables if name in (None, table.name)]
    if tables and not found:
        names = ", ".join(table.name for table in tables[:10]) + ', and others that "clew records" lists' * (
            len(tables) > 10
        )
        raise UsageError(f'There is no table "{name}": choose one of {names}.')
    return found
