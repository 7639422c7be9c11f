"""A folder of files, on disk or inside a zip, so that each edition of the corpus is written once for both."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from io import FileIO
from typing import Protocol

from clew.archives.archive import MAX_RECORD_BYTES, BadRecord, too_large
from clew.errors import ClewError


class Shelf(Protocol):
    """Names are relative to the shelf, with "/" between their parts. Only `read` runs in a worker."""

    @property
    def path(self) -> str:
        """Where it is, for messages."""

    def child(self, name: str) -> "Shelf":
        """A folder within this one."""

    def entries(self) -> Iterator[tuple[str, bool]]:
        """Each name, and whether it is a folder's, in no order. Lazy. May raise OSError."""

    def has(self, name: str) -> bool: ...

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        """A file, or unless `whole` only its start. Raises BadRecord, or ClewError if the shelf itself has gone."""

    def check(self) -> None:
        """Raise ClewError if the shelf has gone. Cheap."""


def gone(path: str) -> ClewError:
    return ClewError(
        f"{path} has been moved, changed or disconnected; put it back, or name its new place, and run again."
    )


def is_clutter(name: str) -> bool:
    """Whether a name is one of those that file managers and tools leave about."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Folder:
    path: str
    witness: str | None = None  # an unplugged disk leaves its mount point behind, but not this file in it

    def child(self, name: str) -> "Folder":
        return Folder(os.path.join(self.path, name))

    def entries(self) -> Iterator[tuple[str, bool]]:
        with os.scandir(self.path) as entries:
            for entry in entries:
                try:
                    is_folder = entry.is_dir()
                except OSError:  # a link that leads in a circle, or out of bounds
                    is_folder = False
                yield entry.name, is_folder

    def has(self, name: str) -> bool:
        return os.access(f"{self.path}/{name}", os.F_OK)

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        try:
            with FileIO(f"{self.path}/{name}", opener=_open_at_once) as file:
                if whole and os.fstat(file.fileno()).st_size > limit:
                    raise too_large()
                return file.read(-1 if whole else limit) or b""
        except OSError as error:
            self.check()
            raise BadRecord(f"the record cannot be read: {error.strerror}") from None

    def check(self) -> None:
        if self.witness and self.has(self.witness):
            return
        try:
            if any(not is_clutter(name) for name, _ in self.entries()):
                return
        except OSError:
            pass
        raise gone(self.path)


def _open_at_once(path: str, flags: int) -> int:
    """A named pipe in a record's place would otherwise be waited on for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
