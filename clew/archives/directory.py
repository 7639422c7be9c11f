"""Reading an archive's files. A file that cannot be used costs one page, but a folder that has gone stops the crawl."""

import os
from collections.abc import Iterator

from clew.errors import ClewError
from clew.models import Failure

MAX_RECORD_BYTES = 50_000_000  # after any decompression
# Without O_NONBLOCK, opening a named pipe in a record's place would wait for ever.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class BadRecord(Exception):
    """One record cannot be used. The reason goes into reports, so it names no local path."""

    def __init__(self, reason: str, cause: str = "bad-record") -> None:
        super().__init__(reason)
        self.failure = Failure(cause, reason)


def too_large() -> BadRecord:
    return BadRecord(f"the record is larger than {MAX_RECORD_BYTES // 1_000_000} MB", "too-large")


def gone(path: str) -> ClewError:
    return ClewError(
        f"{path} has been moved, changed or disconnected; put it back, or name its new place, and run again."
    )


def is_clutter(name: str) -> bool:
    """Whether a name is a hidden or system file, such as .DS_Store or Thumbs.db."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


class Folder:
    """A folder on disk. Names are relative to it, with "/" between their parts. See also `zipped.ZipFolder`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._known_name = ""  # testing for one file is much quicker than listing a large folder

    def child(self, name: str) -> "Folder":
        return Folder(os.path.join(self.path, name))

    def entries(self) -> Iterator[tuple[str, bool]]:
        """Yield (name, is_folder) lazily, in no particular order. May raise OSError."""
        with os.scandir(self.path) as entries:
            for entry in entries:  # DirEntry.is_dir is quick, but raises for a symbolic link that loops
                yield entry.name, os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()

    def has(self, name: str) -> bool:
        return os.access(f"{self.path}/{name}", os.F_OK)

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        """A file's contents, or its first `limit` bytes if not `whole`.

        Raises BadRecord, or ClewError if the folder itself has gone.
        """
        try:
            file = os.open(f"{self.path}/{name}", _OPEN_FLAGS)  # a third quicker than a file object
            try:
                size, data = os.fstat(file).st_size, b""
                if whole and size > limit:
                    raise too_large()
                while (missing := min(size, limit) - len(data)) and (piece := os.read(file, missing)):
                    data += piece
                return data
            finally:
                os.close(file)
        except OSError as error:
            self.check()
            raise BadRecord(f"the record cannot be read: {error.strerror}") from None

    def check(self) -> None:
        """Raise ClewError if the folder has gone, or is empty like the mount point of an unplugged disk."""
        try:
            if not (self._known_name and self.has(self._known_name)):
                self._known_name = next(name for name, _ in self.entries() if not is_clutter(name))
        except (OSError, StopIteration):
            raise gone(self.path) from None
