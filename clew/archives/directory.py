"""One interface for a folder on disk and a folder inside a zip, so that every corpus edition can read both."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from io import FileIO
from typing import Protocol

from clew.archives.archive import MAX_RECORD_BYTES, BadRecord, too_large
from clew.errors import ClewError


class Directory(Protocol):
    """Names are relative to the directory, with "/" between their parts. Only `read` runs in a worker."""

    @property
    def path(self) -> str:
        """Where it is, for messages."""

    def child(self, name: str) -> "Directory":
        """A folder within this one."""

    def entries(self) -> Iterator[tuple[str, bool]]:
        """Yield (name, is_folder) lazily, in no particular order. May raise OSError."""

    def has(self, name: str) -> bool: ...

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        """A file's contents, or its first `limit` bytes if not `whole`.

        Raises BadRecord, or ClewError if the directory itself has gone.
        """

    def check(self) -> None:
        """Raise ClewError if the directory has gone. Cheap."""


def gone(path: str) -> ClewError:
    return ClewError(
        f"{path} has been moved, changed or disconnected; put it back, or name its new place, and run again."
    )


def is_clutter(name: str) -> bool:
    """Whether a name is a hidden or system file, such as .DS_Store or Thumbs.db."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Folder:
    path: str
    sentinel: str | None = None  # a file known to be inside; an unplugged disk leaves only its empty mount point

    def child(self, name: str) -> "Folder":
        return Folder(os.path.join(self.path, name))

    def entries(self) -> Iterator[tuple[str, bool]]:
        with os.scandir(self.path) as entries:
            for entry in entries:
                try:
                    is_folder = entry.is_dir()
                except OSError:  # a symbolic link that loops, or whose target is not accessible
                    is_folder = False
                yield entry.name, is_folder

    def has(self, name: str) -> bool:
        return os.access(f"{self.path}/{name}", os.F_OK)

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        try:
            with FileIO(f"{self.path}/{name}", opener=_open_nonblocking) as file:
                if whole and os.fstat(file.fileno()).st_size > limit:
                    raise too_large()
                return file.read(-1 if whole else limit) or b""
        except OSError as error:
            self.check()
            raise BadRecord(f"the record cannot be read: {error.strerror}") from None

    def check(self) -> None:
        if self.sentinel and self.has(self.sentinel):
            return
        try:
            if any(not is_clutter(name) for name, _ in self.entries()):
                return
        except OSError:
            pass
        raise gone(self.path)


def _open_nonblocking(path: str, flags: int) -> int:
    """Open without blocking, which a named pipe in a record's place would otherwise do for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
