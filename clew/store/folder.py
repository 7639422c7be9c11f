"""The state folder: where its files lie, the lock that allows one writer, and the request to pause."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from clew.errors import ClewError
from clew.system.files import expanded, writing_to

STARTER_PICKLES = ("url_queue.pkl", "url_set.pkl", "fetched.pkl")
PICKLES_NOTICE = (
    '"{}" holds the starter code\'s pickles, which have no analytics in them. '
    "They are neither loaded nor removed, and this crawl starts afresh."
)

_JOURNALS = ("-wal", "-shm", "-journal")
_SEARCH = "-search"
_FILES = ("crawl.log", "crawl.lock", "crawl.pause", "crawl.reports", "frontier.json", "job.json", "job.log")
_FOLDERS = ("previous", "replaced", "own-loop")  # each a state folder itself


def sqlite_uri(absolute: PurePath, mode: str) -> str:
    """SQLite takes no host in a URI, so a Windows share must stand in the path: file:////server/share/..."""
    path = absolute.as_posix()
    return f"file://{'' if path.startswith('/') else '/'}{quote(os.fsencode(path), safe='/:')}?mode={mode}"


class StateFolder:
    """The paths of one crawl's files."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = expanded(path)
        self.database = self.path / "crawl.sqlite3"
        self.search_index = self.path / f"{self.database.name}{_SEARCH}"
        self.log = self.path / "crawl.log"
        self.pause_request = self.path / "crawl.pause"
        self.reports = self.path / "crawl.reports"  # digests of the reports written from here
        self._lock = self.path / "crawl.lock"

    @property
    def previous(self) -> "StateFolder":
        """The crawl before this one, wherever --restart has put it so far."""
        return self.replaced if self.replaced.database.exists() else self.archived

    @property
    def archived(self) -> "StateFolder":
        """Where --restart keeps the crawl before this one. It is a state folder like any other."""
        return StateFolder(self.path / "previous")

    @property
    def replaced(self) -> "StateFolder":
        """Where that crawl waits until the new one has a page."""
        return StateFolder(self.path / "replaced")

    def reserves(self, real: Path) -> bool:
        """Whether a file at this resolved path would damage this state folder, which may not exist yet, or another."""
        own = Path(os.path.realpath(self.path))

        def is_state(path: Path) -> bool:
            if path == own or any(os.path.exists(path / name) for name in (self.database.name, self._lock.name)):
                return True
            return path.name.lower() in _FOLDERS and is_state(path.parent)

        def is_state_file(path: Path) -> bool:
            name = path.name.lower()  # many file systems ignore case
            return (name in _FILES or name.startswith(self.database.name)) and is_state(path.parent)

        if not os.path.isdir(real) and (own.is_relative_to(real) or is_state(real)):
            return True
        return any(map(is_state_file, (real, *real.parents)))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock that allows only one writer.

        The lock is an open transaction on an empty SQLite file. It holds wherever the crawl's own file can be
        locked, on every system, and it ends with its process however that ends.
        """
        with writing_to(self.path, "--state"):
            self.path.mkdir(parents=True, exist_ok=True)
            if not self._lock.exists():
                self._lock.touch()
            self.log.open("a").close()
        # The short wait outlasts a `status` that is testing the lock.
        with closing(sqlite3.connect(self._lock, timeout=0.3, isolation_level=None)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                    raise ClewError(
                        f'Another crawl is already running in "{self.path}": '
                        'stop it with "pause", or give this one its own folder with --state.'
                    ) from None
                raise ClewError(f'Cannot lock "{self._lock}" ({error}): choose another folder with --state.') from error
            self._forget_pause()
            try:
                yield
            finally:
                self._forget_pause()

    def _forget_pause(self) -> None:
        with suppress(OSError):  # Windows refuses while another process is touching the file
            self.pause_request.unlink()

    def is_locked(self) -> bool:
        try:
            with closing(sqlite3.connect(sqlite_uri(self._lock.resolve(), "ro"), uri=True, timeout=0)) as lock:
                lock.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
        return False

    def move_to(self, other: "StateFolder") -> None:
        """Put this crawl in the place of another folder's. Touches no file that is not ours."""
        # Folding a killed crawl's journal into its file leaves a single file to move, which is atomic.
        if any(os.path.exists(f"{self.database}{suffix}") for suffix in _JOURNALS):
            with suppress(sqlite3.Error), closing(sqlite3.connect(self.database, timeout=5)) as connection:
                connection.execute("PRAGMA journal_mode = DELETE")
        other._remove((*_JOURNALS, _SEARCH))
        self._remove((_SEARCH,))
        with writing_to(other.path, "--state"):
            other.path.mkdir(exist_ok=True)
            for suffix in ("", *_JOURNALS):
                with suppress(FileNotFoundError):
                    os.replace(f"{self.database}{suffix}", f"{other.database}{suffix}")

    def discard(self) -> None:
        self._remove((*_JOURNALS, _SEARCH, ""))

    def _remove(self, suffixes: tuple[str, ...]) -> None:
        with writing_to(self.path, "--state"):
            for suffix in suffixes:
                Path(f"{self.database}{suffix}").unlink(missing_ok=True)

    def make_private(self) -> None:
        """Let only its owner read the crawl. SQLite gives the side files that it makes later the same mode."""
        for suffix in ("", *_JOURNALS):
            with suppress(FileNotFoundError):
                os.chmod(f"{self.database.resolve()}{suffix}", 0o600)

    def has_starter_pickles(self) -> bool:
        return any((self.path / name).exists() for name in STARTER_PICKLES)
