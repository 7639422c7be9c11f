"""Fossil: a repository of 40 commits and 24 files, whose links are shown to crawlers."""

import sqlite3
from contextlib import AbstractContextManager, closing
from pathlib import Path

from benchmarks.applications.content import Writer
from benchmarks.applications.history import history
from benchmarks.applications.processes import run, server
from benchmarks.applications.site import Application, RealPages

REPOSITORY = "project.fossil"
SETTINGS = {"project-name": "Handbook", "index-page": "/timeline", "auto-hyperlink": "0", "backoffice-disable": "1"}
COMMIT_VIEWS = ("info/{}", "info?name={}", "ci/{}", "vinfo/{}", "vinfo/{}?diff=1", "vinfo/{}?diff=2", "vinfo/{}?w")
FILE_VIEWS = ("file?name={name}&ci={ci}", "file?ci={ci}&name={name}", "doc/{ci}/{name}")
HASH_LENGTHS = (16, 10, 20, 64)  # links shorten a hash to any of these


def install(home: Path) -> RealPages:
    stream, names = history(Writer("fossil"), commits=40, files=24)
    run(["fossil", "import", "--git", "--admin-user", "admin", REPOSITORY], home, stream, FOSSIL_HOME=str(home))
    with closing(sqlite3.connect(home / REPOSITORY)) as database, database:
        database.executemany("REPLACE INTO config (name, value, mtime) VALUES (?, ?, 0)", SETTINGS.items())
        database.execute("UPDATE user SET cap = cap || 'h' WHERE login = 'nobody'")
        select = "SELECT uuid FROM event JOIN blob ON rid = objid WHERE type = 'ci' ORDER BY mtime"
        commits = [commit for (commit,) in database.execute(select)]
        select = """SELECT name, blob.uuid, version.uuid FROM mlink JOIN filename USING (fnid)
            JOIN blob ON blob.rid = fid JOIN blob AS version ON version.rid = mid JOIN event ON objid = mid
            ORDER BY mtime"""
        latest = {name: (artifact, commit) for name, artifact, commit in database.execute(select)}

    pages = [_by_hash(COMMIT_VIEWS, commit) for commit in commits]
    for name in names:
        artifact, changed = latest[name]
        # The file is the same in every commit since its last change.
        since = [commit[:length] for commit in commits[commits.index(changed) :] for length in HASH_LENGTHS]
        paths = [view.format(name=name, ci=version) for view in FILE_VIEWS for version in ["tip", "trunk", *since]]
        paths += [f"file?name={name}", f"file/{name}", *_by_hash(("artifact/{}", "info/{}"), artifact)]
        pages.append(paths)
    return pages


def _by_hash(views: tuple[str, ...], full: str) -> list[str]:
    return [view.format(full[:length]) for view in views for length in HASH_LENGTHS]


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    options = ["--localhost", "--port", str(port), "--nojail", "--baseurl", "http://fossil.example"]
    return server(["fossil", "server", *options, REPOSITORY], home, port, FOSSIL_HOME=str(home))


APPLICATION = Application("fossil", install, serve, debian=("fossil",))
