"""The state folder: where its files lie, the lock that allows one writer, and the request to pause."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from clew.errors import ClewError
from clew.files import expanded, write_error

STARTER_PICKLES = ("url_queue.pkl", "url_set.pkl", "fetched.pkl")
PICKLES_NOTICE = (
    '"{}" holds the starter code\'s pickles, which have no analytics in them. '
    "They are neither loaded nor removed, and this crawl starts afresh."
)


class StateFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = expanded(path)
        self.database = self.path / "crawl.sqlite3"
        self.log = self.path / "crawl.log"
        self.pause_request = self.path / "crawl.pause"
        self._lock = self.path / "crawl.lock"

    @property
    def previous(self) -> "StateFolder":
        """Where --restart keeps the crawl before this one. It is a state folder like any other."""
        return StateFolder(self.path / "previous")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the one writer.

        The lock is an open transaction on an empty SQLite file. It holds wherever the crawl's own file can be
        locked, on every system, and it ends with its process however that ends.
        """
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not self._lock.exists():
                self._lock.touch()
            self.log.open("a").close()
        except OSError as error:
            raise write_error(self.path, error, "--state") from error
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
            uri = f"{self._lock.resolve().as_uri()}?mode=ro"
            with closing(sqlite3.connect(uri, uri=True, timeout=0)) as lock:
                lock.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
        return False

    def set_aside(self) -> None:
        """Make this crawl the previous one. Touches no file that is not ours."""
        if not self.database.exists():
            return
        # Folding a killed crawl's journal into its file leaves a single file to move, which is atomic.
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.database, timeout=5)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
        try:
            self.previous.path.mkdir(exist_ok=True)
            companions = ("-wal", "-shm", "-journal")
            for suffix in companions:
                Path(f"{self.previous.database}{suffix}").unlink(missing_ok=True)
            for suffix in ("", *companions):
                with suppress(FileNotFoundError):
                    os.replace(f"{self.database}{suffix}", f"{self.previous.database}{suffix}")
        except OSError as error:
            raise write_error(self.previous.path, error, "--state") from error

    def has_starter_pickles(self) -> bool:
        return any((self.path / name).exists() for name in STARTER_PICKLES)
