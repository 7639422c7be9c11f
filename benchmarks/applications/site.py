"""A real application as a crawler sees it: a seed, the pages that it should find, and cached answers."""

import fcntl
import http.client
import json
import shutil
import socket
import sqlite3
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.applications.processes import ApplicationError, require_debian, run

Answer = tuple[int, tuple[tuple[str, str], ...], bytes]
RealPages = list[list[str]]  # for each page, the paths that show it, with the usual one first
DROPPED_HEADERS = {"connection", "keep-alive", "transfer-encoding", "content-length", "set-cookie", "host"}
TIMEOUT = 120


@dataclass(frozen=True)
class Application:
    """How to set up and serve one application. Delete its folder after changing either, since answers are cached."""

    name: str
    install: Callable[[Path], RealPages]  # fills the application's folder
    serve: Callable[[Path, int], AbstractContextManager[object]]  # serves that folder on a loopback port
    debian: tuple[str, ...] = ()
    pypi: tuple[str, ...] = ()  # installed in the folder's "venv"
    unseen: bool = False  # held out: nothing may be tuned on it

    @contextmanager
    def open(self, folder: Path) -> Iterator["Site"]:
        """Install the application under `folder` if it is not there. It runs only once an answer is not cached."""
        home = folder.resolve() / self.name
        home.parent.mkdir(parents=True, exist_ok=True)
        with home.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (home / "real_pages.json").exists():
                self._install(home)
        with ExitStack() as cleanup:
            yield Site(self, home, cleanup)

    def _install(self, home: Path) -> None:
        require_debian(self.name, ("python3.11-doc", *self.debian))
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        if self.pypi:
            run([sys.executable, "-m", "venv", "venv"], home)
            run([home / "venv/bin/pip", "install", *self.pypi], home)
        pages = self.install(home)
        with closing(sqlite3.connect(home / "answers.sqlite")) as cache:
            cache.execute("PRAGMA journal_mode = WAL")
            cache.execute("CREATE TABLE answers (url, nth, status, headers, body, UNIQUE (url, nth))")
        (home / "real_pages.json").write_text(json.dumps(pages))


class Site:
    """An installed application under a made-up host name, which is never resolved."""

    def __init__(self, application: Application, home: Path, cleanup: ExitStack) -> None:
        self.host = f"{application.name}.example"
        self.seed = f"http://{self.host}/"
        pages = [[self.seed + path for path in paths] for paths in json.loads((home / "real_pages.json").read_text())]
        self.real_pages: dict[str, frozenset[str]] = {urls[0]: frozenset(urls) for urls in pages}
        self._application, self._home, self._cleanup = application, home, cleanup
        self._port: int | None = None
        self._lock = threading.Lock()
        self._cache = sqlite3.connect(home / "answers.sqlite", TIMEOUT, isolation_level=None, check_same_thread=False)
        cleanup.callback(self._cache.close)
        self._cache.execute("PRAGMA synchronous = NORMAL")

    def answer(self, url: str, nth: int = 0) -> Answer:
        """The status, headers and body of one GET, without cookies or following redirects.

        Any `nth` above 0 gives a second request for the URL, cached separately, so that what changes by itself shows.
        """
        if not url.startswith(self.seed):
            raise ValueError(f"{url} is not under {self.seed}")
        key = (url, min(nth, 1))
        select = "SELECT status, headers, body FROM answers WHERE url = ? AND nth = ?"
        with self._lock:
            while not (row := self._cache.execute(select, key).fetchone()):
                # If another process stores its answer first, both go on with that one.
                self._cache.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?)", (*key, *self._request(url)))
        status, headers, body = row
        return status, tuple((name, value) for name, value in json.loads(headers)), zlib.decompress(body)

    def _request(self, url: str) -> tuple[int, str, bytes]:
        """Ask the application, and give its answer as the cache stores it."""
        self._port = self._port or self._start()
        target = url.removeprefix(f"http://{self.host}")
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, TIMEOUT)) as connection:
            try:
                connection.request("GET", target, headers={"Host": self.host, "User-Agent": "Clew", "Accept": "*/*"})
                response = connection.getresponse()
                body = response.read()
            except (OSError, http.client.HTTPException) as error:
                raise ApplicationError(f"No answer for {url}: {error!r}. See the logs in {self._home}.") from error
        headers = [(name.lower(), value) for name, value in response.getheaders()]
        kept = [header for header in headers if header[0] not in DROPPED_HEADERS]
        return response.status, json.dumps(kept), zlib.compress(body)

    def _start(self) -> int:
        require_debian(self._application.name, self._application.debian)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port: int = free.getsockname()[1]
        self._cleanup.enter_context(self._application.serve(self._home, port))
        return port
