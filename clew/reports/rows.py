"""Streaming JSON, JSON Lines and CSV. Crawled text must do nothing in a terminal, nor become a spreadsheet formula."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any

from clew.system.terminal import printable

# Where Excel splits cells at semicolons, it does so inside our quotes too, and a line end there starts a row.
_FORMULA = re.compile(r"""(?:^|(?<=[;\n]))(?=[ "\u00a0\u3000]*[=+\-@＝＋－＠])""")


def as_json(fields: Mapping[str, Any]) -> Iterator[str]:
    """One object in ASCII, which may hold dataclasses. A field that is an iterator is streamed, an item a line."""
    for number, (name, value) in enumerate(fields.items()):
        yield f"{',' if number else '{'}\n  {json.dumps(name)}: "
        if isinstance(value, Iterator):
            opening = "["
            for item in value:
                yield f"{opening}\n    {json.dumps(item, default=vars)}"
                opening = ","
            yield "[]" if opening == "[" else "\n  ]"
        else:
            yield json.dumps(value, indent=2, default=vars).replace("\n", "\n  ")
    yield "\n}\n"


def as_json_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """In ASCII: every control character, and all that a console might not show, is escaped."""
    return (json.dumps(row) + "\n" for row in rows)


def as_csv(rows: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> Iterator[str]:
    """Opens with a byte-order mark, without which Excel misreads accents."""
    rows = iter(rows)
    first = list(islice(rows, 1))  # so that an error comes before any output
    yield "\ufeff"
    writer = csv.writer(SimpleNamespace(write=str))  # so that `writerow` returns the line
    yield writer.writerow(map(_cell, fields))
    for row in chain(first, rows):
        yield writer.writerow([_cell(row[name]) for name in fields])


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        return _FORMULA.sub("'", "\n".join(map(printable, value.split("\n"))))
    return value
