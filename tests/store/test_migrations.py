"""Crawls that a release saved open whole. tests/test_promises.py resumes the one of a corpus."""

import gzip
import hashlib
import itertools
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from warcio import ArchiveIterator

import clew
from clew.store.database import writing
from clew.store.folder import StateFolder
from tests.conftest import ROOT
from tests.server import Reply, Site, page

RELEASED = ROOT / "tests" / "released"
CHECKSUMS = {
    "format-1.sqlite3.gz": "b64063e62857d332937371118fc94492450a42e2ba4522f8d71d49ac928727fd",
    "format-2.sqlite3.gz": "5fda55acf81b899aa56de45232f8e1603a1278b65a8b481b29b2fd5d1ce89db4",
    "format-3.sqlite3.gz": "78470e074e0ecc4746a7048fe407c41281b39eb6d6ac64f24aed7ff32893f391",
    "live/format-1.sqlite3.gz": "61eeed9f02bb14b4a45c7de2faa2b3c669d42974dce4e85edfa8b337c556d4ce",
    "layouts/format-2.sqlite3.gz": "52bcaac4ab1fb39e017029d5aaac25e36b13be1cb9da134d3ac51c101527795c",
}
HOME = "http://site.test"  # the test's server stands in as a proxy, so that no port is saved with the crawl
LIVE = {
    "/robots.txt": Reply(f"User-agent: *\nDisallow: /private\nSitemap: {HOME}/map.xml", headers={"content-type": None}),
    "/map.xml": f"<urlset><url><loc>{HOME}/orphan</loc></url></urlset>",
    "/": page("home", "/old", "/private", "/2", "/3") + '<img src="/logo.png">',
    "/old": Reply("", 301, {"location": "/1"}),
    **{f"/{number}": page(f"page {'x' * number}", f"/{number + 3}") for number in range(1, 7)},
    **{f"/{number}": page(f"leaf {'x' * number}") for number in range(7, 10)},
    "/orphan": page("orphan", "/child"),
    "/child": page("child"),
    "/logo.png": Reply(b"\x89PNG", headers={"content-type": "image/png"}),
}
DIE_AT_A_STATEMENT = """
import itertools, os, sqlite3, sys
from clew.store import database, folder

def migrate(connection, real=database.migrate, count=itertools.count()):
    connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
    connection.set_trace_callback(lambda _: next(count) == int(sys.argv[2]) and os._exit(9))
    real(connection)
    connection.set_trace_callback(None)

database.migrate = migrate
with database.writing(folder.StateFolder(sys.argv[1])):
    pass
"""


def unpacked(name, path):
    folder = StateFolder(path)
    path.mkdir()
    folder.database.write_bytes(gzip.decompress((RELEASED / name).read_bytes()))
    return folder


def everything(folder):
    with closing(sqlite3.connect(folder.database)) as connection:
        return connection.execute("PRAGMA user_version").fetchone(), [*connection.iterdump()]


def layout(folder):
    with writing(folder) as store:
        columns = 'SELECT m.name, c.name, c.type, "notnull", pk FROM sqlite_master m, pragma_table_xinfo(m.name) c'
        names = "SELECT type, name FROM sqlite_master WHERE name NOT LIKE 'queue_by_%'"  # each run makes its own index
        return {*store.execute(columns), *store.execute(names)}


@pytest.mark.parametrize("name", CHECKSUMS)
def test_what_the_release_saved_is_never_made_again(name):
    assert hashlib.sha256((RELEASED / name).read_bytes()).hexdigest() == CHECKSUMS[name]


@pytest.mark.parametrize("name", CHECKSUMS)
def test_a_migrated_crawl_has_the_tables_of_a_new_one(tmp_path, name):
    assert layout(unpacked(name, tmp_path / "old")) == layout(StateFolder(tmp_path))


@pytest.mark.parametrize("saved", ["format-1.sqlite3.gz", "format-2.sqlite3.gz"])
def test_a_kill_in_mid_migration_loses_nothing(tmp_path, saved):
    whole, killed = (unpacked(saved, tmp_path / name) for name in ("whole", "killed"))
    before = everything(whole)
    with writing(whole):
        pass
    for statement in itertools.count(2, 4):
        command = [sys.executable, "-c", DIE_AT_A_STATEMENT, killed.path, str(statement)]
        if (status := subprocess.run(command, cwd=ROOT, check=False).returncode) != 9:
            break
        if (now := everything(killed))[0] == before[0]:
            assert now == before
        else:  # an earlier step was whole
            before = now
    assert (status, statement > 16) == (0, True)
    assert everything(killed) == everything(whole) != before


def test_a_live_crawl_that_the_release_paused_is_read_and_resumed(tmp_path, monkeypatch, crawl):
    """It was a crawl of LIVE with --assets, paused after four pages."""
    state = unpacked("live/format-1.sqlite3.gz", tmp_path / "state").path
    assert (clew.status(state).state, clew.status(state).pages) == ("paused", 4)
    saved = {row["url"].removeprefix(HOME): row["text"] for row in clew.export("documents", state)}
    assert saved == {"/": "home", "/1": "page x", "/2": "page xx", "/3": "page xxx"}

    with Site({HOME + path: value for path, value in LIVE.items()}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        resumed = crawl(delay=0)
    asked = [url.removeprefix(HOME) for url in proxy.paths if "robots" not in url]
    assert sorted(asked[:6]) == ["/4", "/5", "/6", "/7", "/8", "/9"]
    assert [*dict.fromkeys(path for path in asked[6:] if path in LIVE)] == [
        "/map.xml",
        "/orphan",
        "/child",
        "/logo.png",
    ]
    assert resumed.result.progress.state == "finished"
    assert clew.summary(state)["figures"]["depths"] == {"0": 1, "1": 3, "2": 3, "3": 3, "sitemap": 2}


def test_a_redirect_that_a_release_saved_is_dated_by_its_target(tmp_path):
    clew.export_warc(tmp_path / "a.warc", unpacked("live/format-1.sqlite3.gz", tmp_path / "state").path)
    with open(tmp_path / "a.warc", "rb") as file:
        dates = {each.rec_headers["WARC-Target-URI"]: each.rec_headers["WARC-Date"] for each in ArchiveIterator(file)}
    assert dates[f"{HOME}/old"] == dates[f"{HOME}/1"] != dates[None]
