"""A backup of a crawl, taken before a step such as an extension, and restored if the step is cancelled."""

import shutil
from contextlib import suppress

from clew.errors import ClewError
from clew.settings import Settings
from clew.store.database import copy_crawl
from clew.store.folder import StateFolder


def _copy_of(folder: StateFolder) -> StateFolder:
    return StateFolder(folder.path / "undo")


def save(folder: StateFolder) -> None:
    """The crawl must not be running."""
    discard(folder)
    copy = _copy_of(folder)
    try:
        copy.path.mkdir(mode=0o700)
        copy_crawl(folder, copy)
        with suppress(FileNotFoundError):
            shutil.copy(folder.path / Settings.output, copy.path)
    except (OSError, ClewError) as error:
        discard(folder)
        raise ClewError("The crawl was not changed: the server could not copy it. Its disk may be full.") from error


def is_saved(folder: StateFolder) -> bool:
    return _copy_of(folder).database.exists()


def restore(folder: StateFolder) -> None:
    copy = _copy_of(folder)
    with suppress(FileNotFoundError):
        (copy.path / Settings.output).replace(folder.path / Settings.output)
    copy.move_to(folder)
    discard(folder)


def discard(folder: StateFolder) -> None:
    shutil.rmtree(_copy_of(folder).path, ignore_errors=True)
