"""What --restart does to the state folder.

The old crawl waits in `replaced/` while the new one has no page. Then it either becomes the previous crawl or goes
back to its place. Each step is one rename, and `settle` works from the files alone, so a kill at any moment is safe.
"""

from contextlib import suppress

from clew.errors import ClewError
from clew.store.database import NoCrawl, reading
from clew.store.folder import StateFolder


def set_aside(folder: StateFolder) -> bool:
    """Make room for a new crawl in a locked folder. False if it held no crawl worth keeping."""
    if _is_empty(folder):
        folder.discard()
        return False
    folder.move_to(folder.replaced)
    return True


def settle(folder: StateFolder, has_page: bool = False) -> None:
    """Confirm or undo a restart, in a locked folder. The new crawl must be closed, unless it `has_page`.

    The replaced crawl becomes the previous one, but an interrupted attempt does not displace a fuller crawl of the
    same source.
    """
    replaced = folder.replaced
    if not replaced.database.exists():
        return
    if not has_page and _is_empty(folder):
        replaced.move_to(folder)
    elif _falls_short(replaced, folder.archived):
        replaced.discard()
    else:
        replaced.move_to(folder.archived)
    with suppress(OSError):
        replaced.path.rmdir()


def recover(folder: StateFolder) -> None:
    """Confirm or undo a restart that was killed, before the folder is read."""
    if folder.replaced.database.exists() and not folder.is_locked():
        with suppress(ClewError), folder.locked():  # a crawl that takes the lock first does this itself
            settle(folder)


def _is_empty(folder: StateFolder) -> bool:
    """False for a file that cannot be read, since it may hold anything."""
    try:
        with reading(folder) as store:
            return not store.meta.pages
    except ClewError as error:
        return isinstance(error, NoCrawl)


def _falls_short(attempt: StateFolder, earlier: StateFolder) -> bool:
    """Whether a crawl was interrupted with fewer pages than an earlier crawl of the same source."""
    with suppress(ClewError), reading(attempt) as new, reading(earlier) as old:
        is_interrupted = new.meta.state in ("running", "paused")
        return is_interrupted and new.meta.signature == old.meta.signature and new.meta.pages < old.meta.pages
    return False
