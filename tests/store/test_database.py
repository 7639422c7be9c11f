import random
import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

import clew
from clew.store.database import writing
from clew.store.folder import StateFolder, sqlite_uri
from tests.corpora import chain, corpus

pytestmark = pytest.mark.usefixtures("threads")


def execute(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


def truncate(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


def overwrite(file):
    file.write_text("These are my notes. " * 100)


def replace_with_another_database(file):
    file.unlink()
    execute(file, "CREATE TABLE recipes (name); PRAGMA user_version = 99")


def make_newer(file):
    execute(file, "PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (truncate, "is damaged"),
        (overwrite, "is damaged"),
        (replace_with_another_database, "it is not a crawl"),
        (make_newer, "newer version"),
    ],
)
def test_an_unusable_state_is_refused_untouched_and_restart_keeps_it(tmp_path, crawl, spoil, message):
    source = corpus(tmp_path, chain(3))
    folder = StateFolder(crawl(source, max_pages=1).state)
    spoil(folder.database)
    spoilt = folder.database.read_bytes()
    for attempt in (lambda: crawl(source), crawl, lambda: clew.status(folder.path)):
        with pytest.raises(clew.ClewError, match=f"{message}.*--restart"):
            attempt()
    assert folder.database.read_bytes() == spoilt
    assert crawl(source, restart=True).paths == ["/", "/1", "/2"]
    assert folder.previous.database.read_bytes() == spoilt


def mount(monkeypatch, folder, kind):
    mounts = [(folder.anchor, "ext4"), (str(folder.resolve()), kind), (f"{folder}-other", "nfs")]
    partitions = [SimpleNamespace(mountpoint=point, fstype=fstype, opts="rw") for point, fstype in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: partitions)


@pytest.mark.parametrize(
    ("kind", "mode"), [("ext4", "wal"), ("nfs4", "truncate"), ("cifs", "truncate"), ("fuse.sshfs", "truncate")]
)
def test_a_network_folder_gets_no_write_ahead_log(tmp_path, monkeypatch, kind, mode):
    mount(monkeypatch, tmp_path, kind)
    with writing(StateFolder(tmp_path)) as store:
        assert store.one("PRAGMA journal_mode") == mode


def test_a_crawl_on_a_network_folder_can_be_watched_and_resumed(tmp_path, monkeypatch, crawl):
    mount(monkeypatch, tmp_path, "nfs")
    monkeypatch.setattr("clew.engine.loop.PROGRESS_SECONDS", 0)
    source, seen = corpus(tmp_path, chain(4)), []
    crawl(source, max_pages=2, on_progress=lambda _: seen.append(clew.status(tmp_path / "state").state))
    assert (seen[0], seen[-1]) == ("running", "limited")
    assert crawl(source, max_pages=9).paths == ["/", "/1", "/2", "/3"]


def test_a_statement_sees_the_deferred_writes_and_only_a_commit_keeps_them(tmp_path):
    with writing(StateFolder(tmp_path)) as store:
        for key in range(300):
            store.defer(key - 1, "UPDATE marks SET value = value + 1 WHERE hash = ?", (key - 1,))
            store.defer(key, "INSERT INTO marks VALUES (?, 1)", (key,))
        rows = store.execute("SELECT hash, value FROM marks WHERE hash >= 100").fetchall()
        assert rows == [(key, 1 + (key < 299)) for key in range(100, 300)]
        store.defer(1000, "INSERT INTO marks VALUES (?, 1)", (1000,))
        store.commit()
        store.defer(1001, "INSERT INTO marks VALUES (?, 1)", (1001,))
    with writing(StateFolder(tmp_path)) as store:
        assert store.one("SELECT max(hash) FROM marks") == 1000


def test_deferred_writes_give_what_they_would_have_given_at_once(tmp_path):
    statements = (
        "DELETE FROM marks WHERE hash = ?",
        "INSERT OR IGNORE INTO marks VALUES (?, 1)",
        "UPDATE marks SET value = value + 1 WHERE hash = ?",
        "UPDATE marks SET value = value * 3 WHERE hash = ?",
    )
    chance = random.Random(1)
    writes = [(chance.randrange(200), chance.choice(statements)) for _ in range(2000)]
    with writing(StateFolder(tmp_path)) as store:
        for key, statement in writes:
            store.execute(statement, (key,))
        at_once = store.execute("SELECT * FROM marks").fetchall()
        store.execute("DELETE FROM marks")
        for key, statement in writes:
            store.defer(key, statement, (key,))
        assert store.execute("SELECT * FROM marks").fetchall() == at_once != []


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\my share\crawl"), "file:////server/my%20share/crawl"),
        (PureWindowsPath(r"C:\100%\crawl"), "file:///C:/100%25/crawl"),
        (PurePosixPath("/a?b#c/crawl"), "file:///a%3Fb%23c/crawl"),
    ],
)
def test_a_files_uri_names_no_host_and_holds_any_character(path, uri):
    assert sqlite_uri(path, "ro") == f"{uri}?mode=ro"


def test_a_question_about_one_url_waits_for_the_writes_about_it_alone(tmp_path):
    with writing(StateFolder(tmp_path)) as store:
        store.defer(1, "INSERT INTO marks VALUES (?, 7)", (1,))
        assert store.row("SELECT value FROM marks WHERE hash = ?", 2) is None
        assert store.connection.total_changes == 0
        assert store.row("SELECT value FROM marks WHERE hash = ?", 1) == (7,)


def commit_rows(store, count):
    store.connection.executemany("INSERT INTO mark_log VALUES (?)", [(b"x" * 200,)] * count)
    store.commit()


def test_the_write_ahead_log_stays_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr("clew.store.database.MAX_WAL_BYTES", 4_000_000)
    folder = StateFolder(tmp_path / "state")
    with folder.locked(), writing(folder) as store:
        for _ in range(20):
            commit_rows(store, 5000)
        assert folder.database.with_name("crawl.sqlite3-wal").stat().st_size < 5_500_000
        store.execute("DELETE FROM mark_log WHERE rowid > 5000")
        store.commit()
    assert [path.name for path in folder.path.glob("crawl.sqlite3*")] == ["crawl.sqlite3"]
    with closing(sqlite3.connect(folder.database)) as connection:
        assert connection.execute("SELECT count(*) FROM mark_log").fetchone() == (5000,)
