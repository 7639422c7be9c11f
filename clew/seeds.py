"""Parsing a seed URL that a user typed, and reading seeds from a text or CSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clew.errors import UsageError
from clew.system.textfiles import read_text
from clew.urls import normalise, split

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))  # they come along with pasted text
_ENCLOSERS = (('"', '"'), ("'", "'"), ("“", "”"), ("‘", "’"), ("«", "»"), ("`", "`"), ("<", ">"))  # outermost first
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

Rows = dict[int, list[str]]  # the cells of each row that has any, by the number of its first line


def seed_url(text: str) -> str:
    """Normalise a seed that a user typed. An app's hash route is kept. Raises UsageError."""
    text = _unwrap(text)
    shown = _shown(text)
    if _PASSWORD.match(text) and "://" not in text and not text.lower().startswith("mailto:"):
        text = f"http://{text}"
    if scheme := _SCHEME.match(text):
        if scheme[1].lower() not in ("http", "https"):
            raise UsageError(f"{shown} is not a web address. A URL to crawl starts with http:// or https://.")
        url = normalise(text, route=True)
    else:
        text = text.removeprefix("//")
        url = normalise(f"http://{text}", route=True) if _WITHOUT_SCHEME.match(text) else None
    if url is None or not _HOST.fullmatch(split(url).host):
        raise UsageError(f"{shown} is not a URL. Write a URL like https://example.com/.")
    if "@" in url.split("/")[2]:
        raise UsageError(
            f"The URL for {split(url).host} holds a user name or password, which would be saved and shown. "
            'Leave that out, and send it with --header "Authorization: Basic ...".'
        )
    if _SECOND_URL.search(text):
        raise UsageError(f"{shown} holds more than one URL. Give one at a time.")
    return url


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
    lines = ["" if _is_comment(line) else line for line in text.split("\n")]
    rows = _rows(lines, path)
    header, body = _header_and_body(rows)
    if not body:
        hint = f" Line {max(rows)} reads {_shown(lines[max(rows) - 1])}." if rows else ""
        raise UsageError(f"The {what} {path} holds no URL.{hint} Write one URL on each line.")
    column = _column(header, body, path)
    for line, cells in body.items():
        if column < len(cells) and cells[column]:
            yield line, cells[column]
        elif any(map(_WITH_SCHEME.match, cells)):
            raise UsageError(f"{path}, line {line}: The URL is not in column {column + 1}, as the others are.")


def _unwrap(text: str) -> str:
    """Strip whitespace, invisible characters and enclosing quotes or brackets."""
    text = text.translate(_INVISIBLE).strip()
    for opening, closing in _ENCLOSERS:
        if text.startswith(opening) and text.endswith(closing):
            text = text.lstrip(opening).rstrip(closing).strip()
    return text


def _shown(text: str) -> str:
    """Quote text for an error message, shortened and with any password hidden."""
    text = _PASSWORD.sub("...@", text[:2000].strip())
    return f'"{text}"' if len(text) <= 100 else f'"{text[:97]}..."'


def looks_like_url(cell: str) -> bool:
    """True for mistyped URLs too, so that they are reported instead of being skipped as headings."""
    return bool(_WITH_SCHEME.match(cell) or _WITHOUT_SCHEME.match(_unwrap(cell)))


def _header_and_body(rows: Rows) -> tuple[list[str], Rows]:
    """The body starts at the first row with a URL. The header is the row above it, and may be repeated in the body."""
    header: list[str] = []
    for first, cells in rows.items():
        if any(map(looks_like_url, cells)):
            return header, {line: cells for line, cells in rows.items() if line >= first and cells != header}
        header = cells
    return [], {}


def _rows(lines: list[str], path: Path) -> Rows:
    """Split the lines at the commonest delimiter that makes a table. A plain list has one cell in each row."""
    if declared := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0], re.I):
        return _table(["", *lines[1:]], declared[1], path)
    for delimiter, _ in Counter(each for each in _DELIMITERS for line in lines if each in line).most_common():
        if _is_table(rows := _table(lines, delimiter, path), lines, delimiter, path):
            return rows
    cells = (_unwrap(_COMMENT.sub("", line)) for line in lines)
    return {number: [cell] for number, cell in enumerate(cells, 1) if cell}


def _is_comment(line: str) -> bool:
    # A table's first column is often headed "#".
    return line.lstrip(' \t"').startswith("#") and not re.match(r'"?#"?[,;\t]"?[^\s:]*([,;\t]|$)', line)


def _table(lines: list[str], delimiter: str, path: Path) -> Rows:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, number = {}, 1
    try:
        for record in reader:
            cells = [_unwrap(cell) for cell in record]
            if any(re.search("https?://", line) for cell in record for line in cell.split("\n")[1:-1]):
                raise csv.Error
            if any(cells):
                rows[number] = cells
            number = reader.line_num + 1
    except csv.Error:
        raise UsageError(f"{path}, line {number}: A quotation mark is left open, or the line is too long.") from None
    return rows


def _is_table(rows: Rows, lines: list[str], delimiter: str, path: Path) -> bool:
    """Whether the delimiter separates columns, and is not just a character in some URLs."""
    header, body = _header_and_body(rows)
    data = {line: cells for line, cells in body.items() if any(map(looks_like_url, cells))}
    texts = (_COMMENT.sub("", lines[line - 1]).strip() for line, cells in data.items() if len(cells) > 1)
    divided = [text for text in texts if delimiter in text]
    if not divided or (len(header) == 1 and _URL_HEADING.fullmatch(header[0].lower())):
        return False
    if delimiter == "\t" or len(header) == len(data[min(data)]) > 1:
        return True
    # Where the character cannot be part of a URL, it must be a delimiter.
    outside = re.compile(rf"(\w+://)?[^/?]*[{delimiter}]|.*([{delimiter}](\s|\"|https?://)|[\s\"][{delimiter}])")
    if len(divided) * 2 > len(data) and any(map(outside.match, divided)):
        return True
    if path.suffix.lower() != ".csv" or len(divided) < len(data):
        return False
    if all(not any(cells[1:]) or cells[0].endswith("/") for cells in data.values()):
        return True
    raise UsageError(
        f'{path}, line {min(data)}: The "{delimiter}" in {_shown(divided[0])} may start a column or be '
        f'part of the URL. Add a header row: "url{delimiter}name" for columns, or "url" for whole lines.'
    )


def _column(header: list[str], body: Rows, path: Path) -> int:
    """The one column that holds the seeds."""
    with_urls = {at for cells in body.values() for at, cell in enumerate(cells) if looks_like_url(cell)}
    with_scheme = {at for cells in body.values() for at, cell in enumerate(cells) if _WITH_SCHEME.match(cell)}
    named = {at for at, name in enumerate(header) if at in with_urls and _URL_HEADING.search(name.lower())}
    exact = {at for at in named if header[at].lower() in ("url", "urls", "seed", "seeds")}
    for columns in (exact, named & with_scheme, named, with_scheme, with_urls):
        if len(columns) == 1:
            return min(columns)
    one, other = sorted(with_scheme if len(with_scheme) > 1 else with_urls)[:2]
    line = next(line for line, cells in body.items() if len(cells) > other and looks_like_url(cells[other]))
    raise UsageError(
        f"{path}, line {line}: Columns {one + 1} and {other + 1} both hold URLs. "
        'Head the right one "url", or write one URL on each line.'
    )
