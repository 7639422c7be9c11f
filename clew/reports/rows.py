"""Rows as JSON Lines or CSV. Crawled text must do nothing in a terminal, nor become a formula in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from clew.system.terminal import printable

# Where Excel splits cells at semicolons, it does so inside our quotes too, and a line end there starts a row.
_FORMULA = re.compile(r"""(?:^|(?<=[;\n]))(?=[ "\u00a0\u3000]*[=+\-@＝＋－＠])""")


def as_json_lines(rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """In ASCII: every control character, and all that a console might not show, is escaped."""
    return (json.dumps(row) + "\n" for row in rows)


def as_csv(rows: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> Iterator[str]:
    """Opens with a byte-order mark, without which Excel misreads accents."""
    rows = iter(rows)
    first = list(islice(rows, 1))  # so that an error comes before any output
    yield "\ufeff"
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([dict(zip(fields, fields, strict=True))], first, rows):
        writer.writerow([_cell(row[name]) for name in fields])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        return _FORMULA.sub("'", "\n".join(map(printable, value.split("\n"))))
    return value
