"""What each crawler asked for, from the server's log, the starter code's Worker.log, or a list of URLs."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path
from sys import intern
from textwrap import shorten
from typing import NamedTuple

from clew.course.lists import listed_urls
from clew.errors import UsageError
from clew.system.textfiles import read_text

MAX_BYTES = 2_000_000_000  # one log may hold a whole class
MAX_TRAILING_LINES = 10  # more lines with URLs after the last request suggest a later run, logged in another format

# A spreadsheet splits a line at its commas, and may save it with other separators.
_DOWNLOADED = re.compile(r'^(?>.*?\bDownloaded )(.+?)"?[,;\t]"? ?status <(\d+)>', re.MULTILINE)
_TIME = re.compile(r'(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)"?[,.;\t]"?(\d{3})')
_WORKER = re.compile(r" - (?:DEBUG|INFO|WARNING|ERROR) - ")
_SERVER = re.compile(r'"agent"\s*:')
_FETCHING = re.compile(r"(?m)^(?>.*?\bFetching URL )(.+) \.\.\. Fetched: (\d+)")  # the corpus edition's starter code


class Fetch(NamedTuple):
    url: str
    time: float | None = None  # seconds
    status: int | None = None
    agent: str | None = None
    is_first: bool = False  # the log itself says that a run starts here

    @property
    def may_be_retried(self) -> bool:
        return self.status in (601, 602) or 500 <= (self.status or 0) < 600


def files_of(path: Path) -> list[Path]:
    """The path itself, or for a folder every file below it that is not hidden."""
    if not path.is_dir():
        return [path]
    shown = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    return sorted(file for file in shown if not file.is_dir())


def read_logs(paths: Iterable[Path], warn: Callable[[str], None]) -> dict[str, list[Fetch]]:
    """Each crawler's requests, under its user agent if the log has one, and else under the file's path.

    Each file is read once, and a warning names any that is skipped. Raises UsageError if none can be read.
    """
    files = {file.resolve(): file for path in paths for file in _logs_of(path, warn)}
    crawlers, problems = defaultdict(list), []
    for file in files.values():
        try:
            if not (fetches := _requests(file, warn)):
                raise UsageError(f'{file} has no request. The starter code logs "Downloaded URL, status <200>".')
            for fetch in fetches:
                crawlers[fetch.agent or str(file)].append(fetch)
        except UsageError as error:
            problems.append(str(error))
    if not crawlers:
        raise UsageError(" ".join(problems) or "The folder holds no file.")
    for problem in problems:
        warn(f"Left out: {problem}")
    for fetches in crawlers.values():
        if fetches[0].agent:  # it may be in several of the server's logs
            fetches.sort(key=lambda fetch: fetch.time or 0)
    return crawlers


def _logs_of(path: Path, warn: Callable[[str], None]) -> list[Path]:
    """The files to read for a path. Beside its logs, a folder may hold code and reports, whose URLs are no requests."""
    files = files_of(path)
    logs = [file for file in files if file == path or _is_log(file)] or files
    for folder, others in groupby(sorted({*files} - {*logs}), lambda file: file.parent):
        names = shorten(", ".join(file.name for file in others), 500, placeholder=" and more")
        warn(f"Left out of {folder}, as they are not logs (name a list of URLs by itself): {names}")
    return logs


def _text(path: Path) -> str:
    return read_text(path, "log", MAX_BYTES).replace("\xa0", " ")


def _is_log(path: Path) -> bool:
    """Whether a file is a log, by its first lines or its name. By its name, an unreadable log gets reported."""
    try:
        return ".log" in path.name.lower() or bool(_line_parser(_text(path)[:100_000]))
    except UsageError:
        return False


def _requests(path: Path, warn: Callable[[str], None]) -> list[Fetch]:
    text = _text(path)
    if not (parse_line := _line_parser(text)):
        return [Fetch(_encodable(url)) for url in listed_urls(text, path, warn)] if text.strip() else []
    if text.lstrip().startswith("["):  # JSON lines may have been saved again as one array
        with suppress(ValueError, RecursionError):
            text = "\n".join(map(json.dumps, json.loads(text)))
    fetches, damaged = [], []
    trailing: list[int] = []  # the lines with URLs since the last request
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and (fetch := parse_line(line)):
                fetches.append(fetch)
                trailing = []
            elif "://" in line:
                trailing.append(number)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            damaged.append(number)
    if len(trailing) > MAX_TRAILING_LINES:
        damaged += trailing
    if fetches and damaged:
        warn(f"{path}: damaged or reworded lines are left out: {len(damaged):,}, from line {damaged[0]} on.")
    return fetches


def _line_parser(text: str) -> Callable[[str], Fetch | None] | None:
    """The function that parses this log's lines, or None if the text is no log.

    That function returns None for a line about something else, and raises an exception for a damaged request.
    """
    if _SERVER.search(text, 0, 100_000):
        return _server_line
    if _FETCHING.search(text):
        return _corpus_edition_line
    return _worker_line if _WORKER.search(text) or _DOWNLOADED.search(text) else None


def _server_line(line: str) -> Fetch:
    row = json.loads(line)
    time = datetime.fromisoformat(row["time"]).timestamp()
    agent = " ".join(row["agent"].split()) or "(no agent)"
    return Fetch(_encodable(row["url"]), time, int(row["status"]), _encodable(agent))


def _corpus_edition_line(line: str) -> Fetch | None:
    found = _FETCHING.search(line)
    return Fetch(found[1], is_first=found[2] == "1") if found else None


def _worker_line(line: str) -> Fetch | None:
    if "Downloaded " not in line:
        return None
    if not (found := _DOWNLOADED.search(line)):
        raise ValueError("the line was cut short or reworded")
    stamp = _TIME.search(line, 0, found.start(1))
    time = datetime.fromisoformat(f"{stamp[1]}.{stamp[2]}Z").timestamp() if stamp else None
    return Fetch(intern(found[1]), time, int(found[2]))


def _encodable(text: str) -> str:
    """Replace lone surrogates, which a JSON or Python escape can produce. Equal texts share their memory."""
    return intern(text.encode(errors="replace").decode())
