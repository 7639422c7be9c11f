"""What --restart does to the state folder.

The old crawl waits in `replaced/` while the new one has no page. Then it either becomes the previous crawl or goes
back to its place. Each step is one rename, and `settle` works from the files alone, so a kill at any moment is safe.
"""

from contextlib import suppress
from typing import NamedTuple

from clew.errors import ClewError
from clew.store.database import NoCrawl, reading
from clew.store.folder import StateFolder


class _Saved(NamedTuple):
    """What decides which of two crawls is kept."""

    pages: int = 0
    signature: str = ""
    interrupted: bool = False

    def falls_short_of(self, other: "_Saved") -> bool:
        return self.interrupted and self.signature == other.signature and self.pages < other.pages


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
    elif (attempt := _saved(replaced)) and (older := _saved(folder.archived)) and attempt.falls_short_of(older):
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
    saved = _saved(folder)
    return saved is not None and not saved.pages


def _saved(folder: StateFolder) -> _Saved | None:
    """None for a file that cannot be read, and may hold anything."""
    try:
        with reading(folder) as store:
            return _Saved(store.meta.pages, store.meta.signature, store.meta.state in ("running", "paused"))
    except NoCrawl:
        return _Saved()
    except ClewError:
        return None
