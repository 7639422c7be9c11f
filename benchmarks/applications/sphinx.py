"""Python's manual as Sphinx built it, served as static files."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.applications.content import MANUAL
from benchmarks.applications.processes import server
from benchmarks.applications.site import Application, RealPages


def install(home: Path) -> RealPages:
    """Every page that was written by hand is real. The generated indexes and the search form are not."""
    sources = sorted((MANUAL / "_sources").rglob("*.rst.txt"))
    paths = [str(source.relative_to(MANUAL / "_sources")).removesuffix(".rst.txt") + ".html" for source in sources]
    linked = [path for path in paths if (MANUAL / path).exists() and not _is_orphan(path)]
    return [[path] for path in linked]


def _is_orphan(path: str) -> bool:
    return ":orphan:" in (MANUAL / "_sources" / path).with_suffix(".rst.txt").read_text(encoding="utf-8")


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    return server([sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", MANUAL, str(port)], home, port)


APPLICATION = Application("sphinx", install, serve, debian=("python3.11-doc",))
