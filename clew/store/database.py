"""Opening a crawl's SQLite file, to write or to read, with its errors put into plain words."""

import os
import shutil
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from clew.errors import ClewError
from clew.store.folder import StateFolder, sqlite_uri
from clew.store.meta import Meta
from clew.store.migrations import migrate
from clew.store.schema import APPLICATION_ID, FORMAT, SCHEMA

OLDEST_SQLITE = (3, 35)
PAGE_BYTES = 8192  # larger pages take fewer system calls, but more bytes for each key added to a large index
CACHE_KILOBYTES = 16_000, 200_000
MAX_WAL_BYTES = 120_000_000  # written ahead before they are copied into the file

# A write-ahead log needs memory shared between processes, which these cannot give.
_NETWORK_FILE_SYSTEMS = (
    "nfs", "cifs", "smb", "afs", "afp", "fuse", "9p", "lustre", "gpfs", "beegfs", "ceph", "webdav", "vboxsf",
    "virtiofs", "drvfs", "macfuse", "osxfuse", "panfs",
)  # fmt: skip
_AFRESH = "give the source with --restart, which sets it aside and starts afresh"


class Store:
    """A connection to one crawl. Its tables are described in schema.py.

    SQLite is several times as fast at batches as at single rows. So the loop defers its commonest writes, and they are
    flushed before any statement that could see them. The methods that take SQL are for this package.
    """

    def __init__(self, connection: sqlite3.Connection, folder: StateFolder) -> None:
        self.connection = connection
        self.folder = folder
        self.meta = Meta(connection)
        self._batches: list[tuple[str, list[Sequence[Any]]]] = []  # deferred: each is a statement and its rows
        self._by_statement: dict[str, int] = {}  # the last batch of each
        self._by_url: dict[int, int] = {}  # the last batch that is about each

    def execute(self, query: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        self.catch_up()
        return self.connection.execute(query, values)

    def defer(self, id: int, statement: str, row: Sequence[Any]) -> None:
        """Queue a write about one URL. The writes about each URL keep their order."""
        at = self._by_statement.get(statement, -1)
        if at < self._by_url.get(id, 0):
            at = self._by_statement[statement] = len(self._batches)
            self._batches.append((statement, []))
        self._batches[at][1].append(row)
        self._by_url[id] = at

    def row(self, query: str, id: int | None) -> Any:
        """The first row, or None, of a query about one URL alone. It need not wait for the writes about others."""
        if id in self._by_url:
            self.catch_up()
        return self.connection.execute(query, (id,)).fetchone()

    def catch_up(self) -> None:
        """Make every deferred write."""
        if self._batches:
            batches, self._batches, self._by_statement, self._by_url = self._batches, [], {}, {}
            for statement, rows in batches:
                self.connection.executemany(statement, rows)

    def one(self, query: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, values).fetchone()
        return row and row[0]

    def fit_cache(self, urls: int) -> None:
        """Keep more of the file in memory as the crawl grows, within bounds."""
        least, most = CACHE_KILOBYTES
        self.connection.execute(f"PRAGMA cache_size = -{min(max(urls // 80_000 * 10_000, least), most)}")

    def commit(self) -> None:
        """End the writer's transaction and begin the next, so that nothing is ever written outside one."""
        self.execute("COMMIT")
        self.execute("BEGIN")


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise ClewError(
            f"Clew needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python uses "
            f"{sqlite3.sqlite_version}: use a Python that brings its own, such as one from python.org, uv or conda, "
            "or upgrade the system's SQLite."
        )


@contextmanager
def writing(folder: StateFolder) -> Iterator[Store]:
    """Open or make the crawl in a folder that the caller has locked. Whatever is not committed is undone."""
    check_sqlite()
    # Without a write-ahead log a commit waits for readers, hence the long timeout.
    with (
        _translated(folder),
        closing(
            sqlite3.connect(folder.database, isolation_level=None, timeout=3600, check_same_thread=False)
        ) as connection,
    ):
        store = Store(connection, folder)
        is_new = _is_blank(store)
        connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")  # of a new file
        connection.execute(f"PRAGMA journal_mode = {'TRUNCATE' if on_network(folder.path) else 'WAL'}")
        in_wal = store.one("PRAGMA journal_mode") == "wal"
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if in_wal else 'FULL'}")
        connection.execute("PRAGMA secure_delete = FAST")  # some builds would overwrite each log that is folded in
        store.fit_cache(0)
        connection.execute(f"PRAGMA wal_autocheckpoint = {MAX_WAL_BYTES // store.one('PRAGMA page_size')}")
        if is_new:
            connection.executescript(SCHEMA)
        migrate(connection)
        connection.execute("BEGIN")
        try:
            yield store
        finally:
            # At rest the crawl is one file, which can be copied anywhere and read from a read-only folder.
            with suppress(sqlite3.Error):
                connection.rollback()
                connection.execute("PRAGMA busy_timeout = 0")
                connection.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def reading(folder: StateFolder, mapped: bool = False) -> Iterator[Store]:
    """One consistent, read-only view of a crawl, which may be running.

    Scans of a `mapped` file are three times as fast, but the pages that they touch count as the process's memory.
    """
    check_sqlite()
    if not folder.database.is_file():
        raise _no_crawl(folder)
    # Not mode=ro: after a kill, the first to open the file must be able to roll its journal back.
    uri = sqlite_uri(folder.database.resolve(), "rw")
    with _translated(folder), ExitStack() as stack:
        connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=60)))
        if _is_blank(Store(connection, folder)):
            raise _no_crawl(folder)
        if connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
            # Only the writer may change the file, so a reader migrates a temporary copy.
            saved, connection = connection, stack.enter_context(closing(sqlite3.connect("", isolation_level=None)))
            saved.backup(connection)
            saved.close()
            migrate(connection)
        connection.execute("PRAGMA query_only = ON")
        if mapped:
            connection.execute("PRAGMA mmap_size = 268435456")
        connection.execute("BEGIN")
        store = Store(connection, folder)
        if not store.meta.settings:
            raise _no_crawl(folder)
        yield store


def copy_crawl(folder: StateFolder, copy: StateFolder) -> None:
    with (
        _translated(copy),
        closing(sqlite3.connect(folder.database)) as source,
        closing(sqlite3.connect(copy.database)) as target,
    ):
        source.backup(target)
    shutil.copymode(folder.database, copy.database)  # it may hold cookies


def in_memory() -> Store:
    """An empty crawl that is never saved."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.executescript(SCHEMA)
    weakref.finalize(store := Store(connection, StateFolder("")), connection.close)
    return store


class NoCrawl(ClewError):
    """The folder holds no crawl yet."""


def _no_crawl(folder: StateFolder) -> NoCrawl:
    return NoCrawl(f'There is no crawl in "{folder.path}": start one, or name its folder with --state.')


def _is_blank(store: Store) -> bool:
    """Whether the file has no tables yet. Raises if it is not a crawl, or is in a newer format."""
    owner, version = store.one("PRAGMA application_id"), store.one("PRAGMA user_version")
    if owner == 0 and not store.one("SELECT count(*) FROM sqlite_master"):
        return True
    if owner != APPLICATION_ID or version < 1:
        raise _damaged(store.folder, "it is not a crawl")
    if version > FORMAT:
        raise ClewError(
            f'The crawl in "{store.folder.path}" was saved by a newer version of Clew (format {version}; this one '
            f"reads {FORMAT}): upgrade, or {_AFRESH}."
        )
    return False


def _damaged(folder: StateFolder, detail: object) -> ClewError:
    return ClewError(f'The state file "{folder.database}" is damaged ({detail}): restore a copy, or {_AFRESH}.')


@contextmanager
def _translated(folder: StateFolder) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error):
            raise _damaged(folder, error) from error
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise ClewError(
                f'The disk that holds "{folder.path}" is full or failing ({error}): '
                "free some space and run the same command, without --restart, to go on from the last checkpoint."
            ) from error
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            raise ClewError(
                f'Cannot write to "{folder.path}" ({error}): make it writable, or choose another folder with --state.'
            ) from error
        if code == sqlite3.SQLITE_BUSY:
            raise ClewError(f'Another program holds "{folder.database}": close it and run again.') from error
        raise


def on_network(path: Path) -> bool:
    import psutil

    real = path.resolve()
    if os.name == "nt" and str(real).startswith("\\\\"):
        return True
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    if not mounts:
        return False
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))  # the latest mount hides the others
    return mount.fstype.lower().startswith(_NETWORK_FILE_SYSTEMS) or "remote" in mount.opts.split(",")
