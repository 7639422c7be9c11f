"""Extracting the URLs from a list that a student hands in.

Surrounding text is dropped; an ambiguous list is refused.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from clew.errors import UsageError
from clew.seeds import looks_like_url, url_cells

_WEB = re.compile(r"https?://", re.I)
_ANY_URL = re.compile(r"[a-z][a-z0-9+.-]*:\S|/\S", re.I)  # a careless crawler asks for mailto: and relative links too
_QUOTED = re.compile(r"""(["'])(\w+:.*?)\1""")
_NAMED = re.compile(r"""^([^\n/"'#]{1,100}?)[=:]\s*+(?:set\(|list\()?(?=[\[{(](?:[\[{(\s]|#.*+)*+b?["'\]])""", re.M)
_BETWEEN_URLS = re.compile(r"""["']?(?<![\s,;|])(?<!\\[rn])(?:[\s,;|]|\\[rn])++["']?(?=https?://)""")
_RUN_ON = re.compile(r"(?<=[\w/])(?=https?://)")  # written with no line ends
_MARKDOWN_LINK = re.compile(r"\[[^\[\]\n]*\]\((https?://\S*)\)")
_LABEL = re.compile(r"""[^,;|\t/"]*? (?=\W?https?://)""")
_NOTE = re.compile(r"(:\s|\s\s|\s(->|→)\s).*|\s(\([^()]*\)|\[\d+\])$")
_DOWNLOADS = re.compile(r"downloaded urls|urls downloaded", re.I)
_REFUSALS = re.compile(r"\b(traps?|invalid|skipped)\b", re.I)


def listed_urls(text: str, path: Path, warn: Callable[[str], None]) -> list[str]:
    """The URLs in a list, a table, one long line, a report, or a printed Python or JSON value."""
    whole = text.strip()
    if urls := _printed(whole, path):
        return urls
    if "\n" not in whole:
        text = (_BETWEEN_URLS if _BETWEEN_URLS.search(whole) else _RUN_ON).sub("\n", whole.strip("\"',;"))
    lines = _without_labels(_downloads(_MARKDOWN_LINK.sub(r"\1", text).split("\n"), path, warn))
    for number, cell in url_cells("\n".join(lines), path, "log"):
        if looks_like_url(cell) or _ANY_URL.match(cell):
            urls.append(cell)
        elif _WEB.search(cell):
            raise UsageError(f"{path}, line {number}: The URL has other text before it. Write one URL on each line.")
    return [url if ":" in url.partition("/")[0] else f"http://{url}" for url in _without_notes(urls)]


def _printed(text: str, path: Path) -> list[str]:
    """The URLs in Python or JSON values: one value, one on each line, or named values."""
    if not text.startswith(("[", "{", "(", "b'", "'")):
        return _named(text, path)
    for parts in ([text], text.split("\n")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                with warnings.catch_warnings(action="ignore"):
                    values = [parse(part.strip()) for part in parts if part.strip()]
                return _urls_in(values, path)
    return [url for _, url in _QUOTED.findall(text)] if text[0] + text[-1] in ("[]", "{}") else []


def _named(text: str, path: Path) -> list[str]:
    """The URLs in named values such as `urls = [...]`. Empty if any URL is outside such a value."""
    outside, *parts = _NAMED.split(text)
    lists = {}
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        end = value.rfind({"[": "]", "{": "}", "(": ")"}[value[0]]) + 1
        lists[name.strip()] = _printed(value[:end], path) if end else []
        outside += value[end:]
    return [] if _WEB.search(outside) else _urls_in(lists, path)


def _urls_in(value: Any, path: Path) -> list[str]:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return [value] if re.match(r"[a-z]+:\S", value, re.I) else []
    if isinstance(value, list | tuple | set):
        items = sorted(value, key=str) if isinstance(value, set) else value
        return [url for item in items for url in _urls_in(item, path)]
    if not isinstance(value, dict):
        return []
    if keys := _urls_in(list(value), path):
        return keys
    fields = {str(name): urls for name, item in value.items() if (urls := _urls_in(item, path))}
    names = [name for name in fields if re.match("urls?$|downloaded", name, re.I)] or list(fields)
    if len(names) > 1:
        raise UsageError(f'{path}: "{names[0]}" and "{names[1]}" both hold URLs. Name the one to be graded "url".')
    return fields[names[0]] if names else []


def _downloads(lines: list[str], path: Path, warn: Callable[[str], None]) -> list[str]:
    """Blank out all but the downloaded URLs of a report, which also lists the traps that were skipped."""
    start, heading = 0, ""
    lists = {}  # each list's heading and its end, by the place of the heading
    for at, line in enumerate(lines):
        if _holds_url(line):
            lists[start] = heading, at + 1
        elif _DOWNLOADS.search(line) or _REFUSALS.search(line) or (line.strip() and start in lists):
            start, heading = at, line
    refusals = [start for start in lists if _REFUSALS.search(lists[start][0])]
    downloads = [start for start in lists if _DOWNLOADS.search(lists[start][0]) and start not in refusals]
    if len(lists) > 1 and len(downloads) == 1:
        start, end = downloads[0], lists[downloads[0]][1]
        warn(f"{path}: only the downloaded URLs are graded, in lines {start + 1} to {end}.")
        return [""] * start + lines[start:end]
    if len(lists) > 1 and refusals:
        raise UsageError(
            f"{path}, line {refusals[0] + 1}: This seems to head URLs that were not downloaded. "
            'Remove them, or head the list to be graded "Downloaded URLs".'
        )
    return lines


def _holds_url(line: str) -> bool:
    line = line.strip()
    return not line.startswith("#") and bool(_WEB.search(line) or looks_like_url(line) or _ANY_URL.match(line))


def _without_labels(lines: list[str]) -> list[str]:
    """Strip a prefix such as a number, a bullet or "Fetched:", if every URL has the same kind of prefix."""
    labels = {at: _LABEL.match(line) for at, line in enumerate(lines) if _WEB.search(line) and _holds_url(line)}
    if len({label and re.sub(r"[\d\s]", "", label[0]) for label in labels.values()}) > 1:
        return lines
    return [line[label.end() :] if (label := labels.get(at)) else line for at, line in enumerate(lines)]


def _without_notes(urls: list[str]) -> list[str]:
    """Strip a trailing count or status. A space or comma starts one only if every URL has it, as a seed never does."""
    urls = [_NOTE.sub("", url) for url in urls]
    if len(set(urls)) < 2:
        return urls
    if all(" " in url for url in urls):
        urls = [url.partition(" ")[0] for url in urls]
    for separator in "|;,":
        fields = min(url.count(separator) for url in urls)
        urls = [url.rsplit(separator, fields)[0] for url in urls]
    return urls
