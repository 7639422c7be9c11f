"""Whether kills at random moments change a result: a corpus's report, or the pages of a site that needs cookies.

python -m benchmarks.kills [CORPUS]
"""

import hashlib
import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

import clew
from benchmarks.measuring import MAIN

CORPUS_KILLS, LIVE_KILLS = 200, 50
MEAN_LIFE = 2.5  # seconds. Some runs die while starting, and a few last long enough to write a report
SECTIONS, SECTION_PAGES = 30, 50


def measure_corpus(corpus: Path) -> dict[str, float]:
    """Unbroken crawls with 1, 2 and 5 workers, and then killed ones, whose number of workers keeps changing."""
    command, reports, killer = [*MAIN, str(corpus), "--quiet"], [], _Killer(CORPUS_KILLS)
    for workers in "125":
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*command, "--workers", workers], cwd=folder, check=True)
            reports.append(hashlib.sha256(Path(folder, "analytics.txt").read_bytes()).digest())
    reports += [hashlib.sha256((each / "analytics.txt").read_bytes()).digest() for each in killer.crawls(command)]
    return {"crawls": len(reports), "distinct reports": len(set(reports)), **killer.figures()}


def measure_live() -> dict[str, float]:
    killer = _Killer(LIVE_KILLS)
    with _members_site() as (origin, refused):
        wanted = {f"{origin}/{path}" for path in _links()}
        command = [*MAIN, origin, "--quiet", "--delay", "0.02", "--render", "never"]
        found = [
            {row["url"] for row in clew.export("pages", each / "frontier_state")} for each in killer.crawls(command)
        ]
    return {
        "crawls": len(found),
        "pages of the site": len(wanted),
        "pages lost or added": sum(len(each ^ wanted) for each in found),
        "requests without their cookies": len(refused),
        **killer.figures(),
    }


class _Killer:
    """Runs crawls to their end, one after another, until it has killed so many runs."""

    def __init__(self, kills: int) -> None:
        self._wanted = kills
        self._kills = self._orphans = 0

    def crawls(self, command: list[str]) -> Iterator[Path]:
        while self._kills < self._wanted:
            with tempfile.TemporaryDirectory() as folder:
                while not self._survives([*command, "--workers", random.choice("125")], folder):
                    self._kills += 1
                yield Path(folder)

    def figures(self) -> dict[str, float]:
        return {"kills": self._kills, "workers that outlived their parent": self._orphans}

    def _survives(self, command: list[str], folder: str) -> bool:
        with psutil.Popen(command, cwd=folder) as process:
            with suppress(psutil.TimeoutExpired):
                if code := process.wait(random.expovariate(1 / MEAN_LIFE) if self._kills < self._wanted else None):
                    raise subprocess.CalledProcessError(code, command)
                return True
            children = process.children(recursive=True)
            process.kill()
        self._orphans += _outlasting(children)
        return False


def _links() -> dict[str, list[str]]:
    sections = {f"s{at}/": [f"s{at}/p{page}" for page in range(SECTION_PAGES)] for at in range(SECTIONS)}
    return {"": list(sections), **sections, **{page: [] for page in itertools.chain(*sections.values())}}


@contextmanager
def _members_site() -> Iterator[tuple[str, list[str]]]:
    """Only the home page sets the cookie that all others need, and only a section's index that of its pages."""
    links, refused = _links(), list[str]()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = self.path[1:]
            section, _, page = path.partition("/")
            needed = {*["member=yes"] * bool(path), *[f"{section}=yes"] * bool(page)}
            status = (
                404 if path not in links else 200 if needed <= {*self.headers.get("Cookie", "").split("; ")} else 403
            )
            if status == 403:
                refused.append(path)
            words = random.Random(path).choices(["".join(each) for each in itertools.permutations("aeiklm")], k=80)
            anchors = "".join(f'<a href="/{link}">more</a>' for link in links.get(path, ()))
            cookie = "" if page or status != 200 else f"Set-Cookie: {section or 'member'}=yes; Path=/\r\n"
            body = f"<p>{' '.join(words)}.</p>{anchors}" if status == 200 else "No."
            head = f"HTTP/1.0 {status} \r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n{cookie}\r\n"
            with suppress(OSError):
                self.wfile.write((head + body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", refused
        finally:
            server.shutdown()


def _outlasting(processes: list[psutil.Process]) -> int:
    deadline = time.monotonic() + 10
    while (alive := sum(map(_is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    for name, figure in (measure_corpus(Path(sys.argv[1]).resolve()) if sys.argv[1:] else measure_live()).items():
        print(f"{name}: {figure:g}")
