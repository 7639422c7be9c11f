"""Where a report or an export may go: never over a crawl's files or its input, nor over another crawl's only report."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from clew.errors import ClewError, UsageError
from clew.settings import Settings
from clew.store.folder import StateFolder
from clew.system.files import draft_of, expanded, write_text, writing_to

log = logging.getLogger("clew")

MAX_REPORT_DIGESTS = 50  # reports of one state folder
_NEVER_RECORDS = (".txt", ".csv", ".jsonl", ".html", ".htm")
_OUR_JSON = b'{\n  "format": "clew-'


def check_output(path: Path, folder: StateFolder, settings: Settings) -> None:
    """Refuse a path that belongs to any state folder, or that this crawl reads."""
    real = Path(os.path.realpath(path))
    if folder.reserves(real):
        raise UsageError(f'"{path}" is where a crawl keeps its own state: write to another file.')
    if not settings.live and _is_part_of(real, Path(os.path.realpath(settings.source))):
        raise UsageError(f'"{path}" would change the archive that was crawled: name another file.')
    stop_lists = filter(os.path.isabs, (settings.stopwords, *settings.stopwords.split(",")))
    check_not_input(path, *stop_lists, settings.ca_bundle)


def check_not_input(path: str | os.PathLike[str], *inputs: str | os.PathLike[str] | None) -> None:
    for each in filter(None, inputs):
        if os.path.isfile(expanded(each)) and _is_same(expanded(path), expanded(each)):
            raise UsageError(f'"{path}" is a file that the crawl reads: write to another file.')


def save_report(path: Path, chunks: Iterable[str], folder: StateFolder, keep_other: bool = True) -> Path:
    """Write a report, and return where it went. A file there that this state folder did not write is kept beside it."""
    try:
        ours = folder.reports.read_text("ascii", "replace").split()
    except OSError:
        ours = []
    old = _digest(path)
    kept = _copy_aside(path, old) if keep_other and old and old not in ours else None
    written = write_text(path, chunks, beside=True)
    new = _digest(written)
    if kept and (new == old or written != path):
        kept.unlink()
    elif kept:
        log.warning('"%s" held a report that this crawl did not write. That is now in "%s".', path, kept)
    if new:
        with suppress(ClewError):  # a crawl in a read-only folder can still be reported on
            write_text(folder.reports, (f"{each}\n" for each in [*ours, new][-MAX_REPORT_DIGESTS:]))
    return written


def _copy_aside(path: Path, digest: str) -> Path | None:
    """Copy a file to the first free `name.N.suffix`. None if one of those is a copy already."""
    for number in count(1):
        other = path.with_name(f"{path.stem}.{number}{path.suffix}")
        if not os.path.lexists(other):
            break
        if _digest(other) == digest:
            return None
    with writing_to(other), draft_of(other) as draft:
        shutil.copy2(path, draft)
        os.replace(draft, other)
    return other


def _digest(path: Path) -> str | None:
    """None where there is nothing to lose, or nothing that can be read."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_part_of(path: Path, source: Path) -> bool:
    """A source may be a folder above the corpus, where the user also keeps reports and exports."""
    if _is_same(path, source):
        return True
    if not (path.is_relative_to(source) and path.is_file()) or path.suffix.lower() in _NEVER_RECORDS:
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_OUR_JSON)) != _OUR_JSON
    return True


def _is_same(one: Path, other: Path) -> bool:
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)
