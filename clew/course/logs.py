"""What each crawler asked for, from the server's log, the starter code's Worker.log, or a list of URLs."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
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
    crawlers: dict[str, list[Fetch]] = {}
    problems, done = list[str](), set[Path]()
    for path in paths:
        files = [file for file in files_of(path) if file.resolve() not in done]
        done.update(file.resolve() for file in files)
        # A folder may also hold programs and reports, whose URLs are not requests.
        logs = [*filter(_is_log, files)] if path.is_dir() else []
        others = sorted((file.parent, file.name) for file in {*files} - {*(logs or files)})
        for folder, group in groupby(others, lambda other: other[0]):
            names = shorten(", ".join(name for _, name in group), 500, placeholder=" and more")
            warn(f"Left out of {folder}, as they are not logs (name a list of URLs by itself): {names}")
        for file in logs or files:
            try:
                for agent, fetches in _requests(file, warn).items():
                    if agent in crawlers:  # in several of the server's logs
                        fetches = sorted(crawlers[agent] + fetches, key=lambda fetch: fetch.time or 0)
                    crawlers[agent] = fetches
            except UsageError as error:
                problems.append(str(error))
    if not crawlers:
        raise UsageError(" ".join(problems) or "The folder holds no file.")
    for problem in problems:
        warn(f"Left out: {problem}")
    return crawlers


def _text(path: Path) -> str:
    return read_text(path, "log", MAX_BYTES).replace("\xa0", " ")


def _is_log(path: Path) -> bool:
    """Whether a file is a log, by its name or its first lines.

    The name counts so that an unreadable log is reported.
    """
    if ".log" in path.name.lower():
        return True
    with suppress(UsageError):
        start = _text(path)[:100_000]
        return any(pattern.search(start) for pattern in (_SERVER, _WORKER, _DOWNLOADED, _FETCHING))
    return False


def _requests(path: Path, warn: Callable[[str], None]) -> dict[str, list[Fetch]]:
    crawlers: dict[str, list[Fetch]] = {}
    text, damaged = _text(path), list[int]()
    if _SERVER.search(text, 0, 100_000):
        for agent, fetch in _server_log(text, damaged):
            crawlers.setdefault(agent, []).append(fetch)
    elif lines := _FETCHING.findall(text):
        crawlers[str(path)] = [Fetch(url, is_first=count == "1") for url, count in lines]
    elif _WORKER.search(text) or _DOWNLOADED.search(text):
        crawlers[str(path)] = list(_worker_log(text, damaged))
    elif text.strip():
        crawlers[str(path)] = [Fetch(_encodable(url)) for url in listed_urls(text, path, warn)]
    if not any(crawlers.values()):
        raise UsageError(f'{path} has no request. The starter code logs each as "Downloaded URL, status <200>".')
    if damaged:
        warn(f"{path}: damaged or reworded lines are left out: {len(damaged):,}, from line {damaged[0]} on.")
    return crawlers


def _encodable(text: str) -> str:
    """Replace lone surrogates, which a JSON or Python escape can produce."""
    return text.encode(errors="replace").decode()


def _server_log(text: str, damaged: list[int]) -> Iterator[tuple[str, Fetch]]:
    if text.lstrip().startswith("["):  # saved again as one array
        with suppress(ValueError, RecursionError):
            text = "\n".join(map(json.dumps, json.loads(text)))
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
                time = datetime.fromisoformat(row["time"]).timestamp()
                agent = " ".join(row["agent"].split()) or "(no agent)"
                yield _encodable(agent), Fetch(intern(_encodable(row["url"])), time, int(row["status"]))
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                damaged.append(number)


def _worker_log(text: str, damaged: list[int]) -> Iterator[Fetch]:
    unread: list[int] = []  # the lines with URLs since the last request
    for number, line in enumerate(text.split("\n"), 1):
        if found := _DOWNLOADED.search(line):
            try:
                stamp = _TIME.search(line, 0, found.start(1))
                time = datetime.fromisoformat(f"{stamp[1]}.{stamp[2]}").replace(tzinfo=UTC) if stamp else None
                yield Fetch(intern(found[1]), time.timestamp() if time else None, int(found[2]))
            except ValueError:
                damaged.append(number)
            unread = []
        elif "Downloaded " in line:
            damaged.append(number)
        elif "://" in line:
            unread.append(number)
    if len(unread) > MAX_TRAILING_LINES:
        damaged += unread
