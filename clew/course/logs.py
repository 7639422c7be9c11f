"""What each crawler asked for, from the server's log, the starter code's Worker.log, or a list of URLs."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from sys import intern
from typing import NamedTuple

from clew.course.lists import listed_urls
from clew.errors import UsageError
from clew.system.textfiles import read_text

MAX_BYTES = 2_000_000_000  # one log may hold a whole class

# A spreadsheet parts a line at its commas, and may save it with other separators.
_DOWNLOADED = re.compile(r'^(?>.*?\bDownloaded )(.+?)"?[,;\t]"? ?status <(\d+)>', re.MULTILINE)
_TIME = re.compile(r'(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)"?[,.;\t]"?(\d{3})')
_WORKER = re.compile(r" - (?:DEBUG|INFO|WARNING|ERROR) - ")
_SERVER = re.compile(r'"agent"\s*:')
_FETCHING = re.compile(r"(?m)^(?>.*?\bFetching URL )(.+) \.\.\. Fetched: ")  # the corpus edition's starter code


class Fetch(NamedTuple):
    url: str
    time: float | None = None  # seconds
    status: int | None = None


def log_files(paths: Iterable[Path]) -> list[Path]:
    """Each file once. A folder stands for every Worker.log below it."""
    return list({file.resolve(): file for path in paths for file in _files(path)}.values())


def read_logs(files: Iterable[Path], warn: Callable[[str], None]) -> dict[str, list[Fetch]]:
    """Each crawler's requests, under its user agent if the log has one, and else under the file's path."""
    crawlers: dict[str, list[Fetch]] = {}
    for path in files:
        text, damaged = read_text(path, "log", MAX_BYTES).replace("\xa0", " "), list[int]()
        if _SERVER.search(text, 0, 100_000):
            for agent, fetch in _server_log(text, damaged):
                crawlers.setdefault(agent, []).append(fetch)
        elif urls := _FETCHING.findall(text):
            crawlers[str(path)] = [Fetch(url) for url in urls]
        elif _WORKER.search(text) or _DOWNLOADED.search(text):
            crawlers[str(path)] = list(_worker_log(text, damaged))
        else:
            crawlers[str(path)] = [Fetch(_encodable(url)) for url in listed_urls(text, path, warn)]
        if damaged:
            warn(f"{path}: damaged lines are left out: {len(damaged):,}, the first being line {damaged[0]}.")
    return crawlers


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := sorted(path.rglob("Worker.log")):
        return found
    raise UsageError(f"The folder {path} holds no Worker.log. Name the logs themselves.")


def _encodable(text: str) -> str:
    """An escape of JSON or Python can spell half a surrogate pair."""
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
    for number, line in enumerate(text.split("\n"), 1):
        if found := _DOWNLOADED.search(line):
            try:
                stamp = _TIME.search(line, 0, found.start(1))
                time = datetime.fromisoformat(f"{stamp[1]}.{stamp[2]}").replace(tzinfo=UTC) if stamp else None
                yield Fetch(intern(found[1]), time.timestamp() if time else None, int(found[2]))
            except ValueError:
                damaged.append(number)
        elif "Downloaded " in line:
            damaged.append(number)
