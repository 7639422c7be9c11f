"""Parsing a seed URL that a user typed, and reading seeds from a text or CSV file."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clew.errors import UsageError
from clew.system.textfiles import read_text
from clew.urls import normalise, split

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))  # they come along with pasted text
_PAIRS = {'""', "''", "<>", "“”", "‘’", "«»", "``"}
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.I)  # "localhost:8000" has none
_HOST = re.compile(r"\[[0-9a-f:.]+\]|[\w-]+(\.[\w-]+)*\.?")
# Without a scheme, only an obvious host name is accepted: a word or a price would parse as a host too.
_WITHOUT_SCHEME = re.compile(
    r"""(?: localhost | \d{1,3}(\.\d{1,3}){3} | \[[0-9a-f:.]+\] | [^\W\d][\w-]*(?=:\d)
          | ([^\s./:@,;|?\#\\]+\.)+ [^\W\d_][^\s./:@,;|?\#\\]+ \.?
        ) (:\d+)? ([/?\#]|$)""",
    re.I | re.X,
)
_WITH_SCHEME = re.compile(r"\W?[a-z][a-z0-9+.-]*://|\W?https?[:/]", re.I)
_SECOND_URL = re.compile(r"\s\W?(https?://|www\.)", re.I)
_PASSWORD = re.compile(r"(?<![^\s/@,;])[^\s/@,;:]*+:[^\s/@]*+@")
_URL_HEADING = re.compile(r"(?<![a-z])(url|uri|seed|link|address|website|site|domain|homepage)s?(?![a-z])")
_COMMENT = re.compile(r"(?<!\s)\s++#(\s.*|\w.*)?$")
_DELIMITERS = "\t;,|"


def seed_url(text: str) -> str:
    """Normalise a seed that a user typed. An app's hash route is kept. Raises UsageError."""
    text = _unwrap(text)
    shown = _shown(text)
    if _PASSWORD.match(text) and "://" not in text and not text.lower().startswith("mailto:"):
        text = f"http://{text}"
    if scheme := _SCHEME.match(text):
        if scheme[1].lower() not in ("http", "https"):
            raise UsageError(f"{shown} is not a web address. A seed starts with http:// or https://.")
        url = normalise(text, route=True)
    else:
        text = text.removeprefix("//")
        url = normalise(f"http://{text}", route=True) if _WITHOUT_SCHEME.match(text) else None
    if url is None or not _HOST.fullmatch(split(url).host):
        raise UsageError(f"{shown} is not a URL. Write a seed like https://example.com/.")
    if "@" in url.split("/")[2]:
        raise UsageError(
            f"The seed for {split(url).host} holds a user name or password, which would be saved and shown. "
            'Leave that out, and send it with --header "Authorization: Basic ...".'
        )
    if _SECOND_URL.search(text):
        raise UsageError(f"{shown} holds more than one URL. Give each seed on its own.")
    return url


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_seeds(path: Path) -> list[str]:
    """The distinct seeds of a list, or of a table with a column of URLs, in order."""
    seeds = []
    for line, cell in url_cells(read_text(path, "seeds file"), path, "seeds file"):
        try:
            seeds.append(seed_url(cell))
        except UsageError as error:
            raise UsageError(f"{path}, line {line}: {error}") from None
    return list(dict.fromkeys(seeds))


def url_cells(text: str, path: Path, what: str) -> Iterator[tuple[int, str]]:
    """Yield (line number, URL as written) from a list or a table. `what` names the file in error messages."""
    lines = text.split("\n")
    rows = _rows(lines, path)
    first = _first_with_url(rows)
    if first is None:
        hint = f" Line {rows[-1].line} reads {_shown(lines[rows[-1].line - 1])}." if rows else ""
        raise UsageError(f"The {what} {path} holds no URL.{hint} Write one URL on each line.")
    header = rows[first - 1].cells if first else []
    column = _column(header, rows[first:], path)
    for row in rows[first:]:
        cell = row.cells[column] if column < len(row.cells) else ""
        if row.cells == header or (not cell and not any(map(_WITH_SCHEME.match, row.cells))):
            continue
        if not cell:
            raise UsageError(
                f"{path}, line {row.line}: The URL is not in column {column + 1}, as the others are. Move it there."
            )
        yield row.line, cell


def _unwrap(text: str) -> str:
    """Strip whitespace, invisible characters and enclosing quotes or brackets."""
    text = text.translate(_INVISIBLE).strip()
    first, last = 0, len(text) - 1
    while first < last and text[first] + text[last] in _PAIRS:
        first, last = first + 1, last - 1
        while first <= last and text[first].isspace():
            first += 1
        while first <= last and text[last].isspace():
            last -= 1
    return text[first : last + 1]


def _shown(text: str) -> str:
    """Quote text for an error message, shortened and with any password hidden."""
    text = _PASSWORD.sub("...@", text[:2000].strip())
    return f'"{text}"' if len(text) <= 100 else f'"{text[:97]}..."'


def looks_like_url(cell: str) -> bool:
    """True for mistyped URLs too, so that they are reported instead of being skipped as headings."""
    return bool(_WITH_SCHEME.match(cell) or _WITHOUT_SCHEME.match(_unwrap(cell)))


def _first_with_url(rows: list[_Row]) -> int | None:
    return next((at for at, row in enumerate(rows) if any(map(looks_like_url, row.cells))), None)


def _rows(lines: list[str], path: Path) -> list[_Row]:
    """Split the non-empty lines into cells. A plain list has one cell in each row."""
    lines = ["" if _is_comment(line) else line for line in lines]
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.I)
    if declared and declared[1] != '"':
        return _table(["", *lines[1:]], declared[1], path)
    spread = {delimiter: sum(delimiter in line for line in lines) for delimiter in _DELIMITERS}
    for delimiter in sorted(spread, key=lambda delimiter: -spread[delimiter]):
        if spread[delimiter]:
            rows = _table(lines, delimiter, path)
            if _is_table(rows, lines, delimiter, path):
                return rows
    cells = (_unwrap(_COMMENT.sub("", line)) for line in lines)
    return [_Row(number, [cell]) for number, cell in enumerate(cells, 1) if cell]


def _is_comment(line: str) -> bool:
    # A table's first column is often headed "#".
    return line.lstrip(' \t"').startswith("#") and not re.match(r'"?#"?[,;\t]"?[^\s:]*([,;\t]|$)', line)


def _table(lines: list[str], delimiter: str, path: Path) -> list[_Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows = []
    number = 1
    try:
        for record in reader:
            cells = [_unwrap(cell) for cell in record]
            if any(re.search("https?://", line) for cell in record for line in cell.split("\n")[1:-1]):
                raise csv.Error
            if any(cells):
                rows.append(_Row(number, cells))
            number = reader.line_num + 1
    except csv.Error:
        raise UsageError(
            f"{path}, line {number}: A quotation mark is left open, or the line is too long. Fix that line."
        ) from None
    return rows


def _is_table(rows: list[_Row], lines: list[str], delimiter: str, path: Path) -> bool:
    """Whether the delimiter separates columns, and is not just a character in some URLs."""
    first = _first_with_url(rows)
    if first is None:
        return False
    data = [row for row in rows[first:] if any(map(looks_like_url, row.cells))]
    texts = [_COMMENT.sub("", lines[row.line - 1]).strip() for row in data]
    split_rows = [
        (row, text) for row, text in zip(data, texts, strict=True) if len(row.cells) > 1 and delimiter in text
    ]
    if not split_rows:
        return False
    if first:
        header = rows[first - 1].cells
        if len(header) == len(rows[first].cells) > 1:
            return True
        if len(header) == 1 and _URL_HEADING.fullmatch(header[0].lower()):
            return False
    if delimiter == "\t":
        return True
    # Where the character cannot be part of a URL, it must be a delimiter.
    outside = re.compile(rf"(\w+://)?[^/?]*[{delimiter}]|.*([{delimiter}](\s|\"|https?://)|[\s\"][{delimiter}])")
    if len(split_rows) * 2 > len(data) and any(outside.match(text) for _, text in split_rows):
        return True
    if path.suffix.lower() != ".csv" or len(split_rows) < len(data):
        return False
    if all(not any(row.cells[1:]) or row.cells[0].endswith("/") for row in data):
        return True
    raise UsageError(
        f'{path}, line {data[0].line}: The "{delimiter}" in {_shown(texts[0])} may start a column or be '
        f'part of the URL. Add a header row: "url{delimiter}name" for columns, or "url" for whole lines.'
    )


def _column(header: list[str], rows: list[_Row], path: Path) -> int:
    """The one column that holds the seeds."""
    with_urls = {at for row in rows for at, cell in enumerate(row.cells) if looks_like_url(cell)}
    names = {at: header[at].lower() for at in with_urls if at < len(header)}
    with_scheme = {at for row in rows for at, cell in enumerate(row.cells) if _WITH_SCHEME.match(cell)}
    named = {at for at, name in names.items() if _URL_HEADING.search(name)}
    exact = {at for at in named if names[at] in ("url", "urls", "seed", "seeds")}
    for columns in (exact, named & with_scheme, named, with_scheme, with_urls):
        if len(columns) == 1:
            return min(columns)
    one, other = sorted(with_scheme if len(with_scheme) > 1 else with_urls)[:2]
    line = next(row.line for row in rows if len(row.cells) > other and looks_like_url(row.cells[other]))
    raise UsageError(
        f"{path}, line {line}: Columns {one + 1} and {other + 1} both hold URLs. "
        'Head the right one "url", or write one URL on each line.'
    )
