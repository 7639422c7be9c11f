"""Python's manual as Sphinx built it, served as static files."""

import re
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.applications.content import MANUAL
from benchmarks.applications.processes import server
from benchmarks.applications.site import Application, RealPages


def install(home: Path) -> RealPages:
    """The real pages are those in the table of contents, which leaves out the generated indexes."""
    paths = re.findall(r'class="reference internal" href="([^"#]+)"', (MANUAL / "contents.html").read_text("utf-8"))
    return [[path] for path in dict.fromkeys(paths) if (MANUAL / path).exists()]


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    return server([sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", MANUAL, str(port)], home, port)


APPLICATION = Application("sphinx", install, serve, debian=("python3.11-doc",))
