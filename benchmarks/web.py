"""How quickly `clew serve` answers: every view of a saved crawl, and many clients polling a running job.

python benchmarks/web.py STATE [--clients 20] [--seconds 10]
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

MAIN = Path(__file__).parents[1] / "main.py"
REPEATS = 5
POLL_SECONDS = 0.7  # as a page's own script polls


class _Endless(BaseHTTPRequestHandler):
    """A site in which every page has new words and leads to two more."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        number = int(re.sub(r"\D", "", self.path) or 1)
        choose = random.Random(number).choices
        words = " ".join("".join(choose("aeioulmnrst", k=6)) for _ in range(200))
        body = f'<title>{number}</title><p>{words}</p><a href="/p{2 * number}"></a><a href="/p{2 * number + 1}"></a>'
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


@contextmanager
def _serving(state: Path) -> Iterator[int]:
    """A fresh server's port."""
    with tempfile.TemporaryDirectory() as jobs:
        command = [sys.executable, str(MAIN), "serve", "--port=0", f"--jobs={jobs}", f"--state={state}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield int(re.findall(r":(\d+)/", server.stdout.readline())[0])
            finally:
                server.terminate()


def _ask(port: int, path: str, order: dict[str, Any] | None = None) -> tuple[float, str]:
    """The milliseconds to the whole of an answer, and its text."""
    started = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        body = json.dumps(order) if order else None
        connection.request("POST" if order else "GET", path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= 300:
        raise OSError(f"{path} answered {response.status}")
    return (time.perf_counter() - started) * 1000, text


def _views(port: int) -> dict[str, str]:
    job = json.loads(_ask(port, "/api/jobs")[1])["jobs"][0]
    at, last = f"/jobs/{job['id']}", max(job["progress"]["pages"] - 50, 0)
    deep = json.loads(_ask(port, f"/api{at}/pages?offset={last}")[1])["pages"][0]["id"]
    return {
        "home": "/",
        "shared_link": "/?" + urlencode({"url": job["url"]}),
        "overview": f"{at}/",
        "pages": f"{at}/pages",
        "search": f"{at}/pages?q=research+student",
        "last_page_by_url": f"{at}/pages?sort=url&offset={last}",
        "pages_by_depth": f"{at}/pages?sort=-depth&offset={last // 2}",
        "traps": f"{at}/traps",
        "findings": f"{at}/findings",
        "why_seed": f"{at}/why?" + urlencode({"url": job["url"]}),
        "why_deep_page": f"{at}/why?id={deep}",
        "why_unseen": f"{at}/why?" + urlencode({"url": job["url"] + "never/seen"}),
        "compare": f"{at}/compare",
        "downloads": f"{at}/downloads",
        "api_job": f"/api{at}",
    }


def _time_views(state: Path) -> dict[str, float]:
    """First requests come as the server starts, while it is summing the crawl up, and may get a placeholder."""
    with _serving(state) as port:
        started = time.perf_counter()
        views = _views(port)
        found = {f"{name}_first_ms": _ask(port, path)[0] for name, path in views.items()}
        for name, key in (("overview", "figures_ready_s"), ("compare", "comparison_ready_s")):
            while 'name="live"' in _ask(port, views[name])[1]:
                time.sleep(0.1)
            found[key] = time.perf_counter() - started
        found |= {f"{name}_ms": max(_ask(port, path)[0] for _ in range(REPEATS)) for name, path in views.items()}
    return found | {"slowest_view_ms": max(value for name, value in found.items() if name.endswith("_ms"))}


def _time_polling(state: Path, clients: int, seconds: float) -> dict[str, float]:
    times: list[float] = []
    errors: list[Exception] = []
    with ThreadingHTTPServer(("127.0.0.1", 0), _Endless) as site, _serving(state) as port:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        _ask(port, _views(port)["api_job"] + "?wait=120")
        order = {"url": f"http://127.0.0.1:{site.server_port}/", "pages": 10_000, "delay": 0.02, "render": "never"}
        at = "/jobs/" + json.loads(_ask(port, "/api/jobs", order)[1])["id"]
        deadline = time.monotonic() + seconds

        def poll(client: int) -> None:
            time.sleep(POLL_SECONDS * client / clients)
            while time.monotonic() < deadline:
                try:
                    times.append(_ask(port, (f"{at}/", f"/api{at}", f"{at}/pages")[client % 3])[0])
                except (OSError, http.client.HTTPException) as error:
                    errors.append(error)
                time.sleep(POLL_SECONDS)

        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(poll, range(clients)))
        job = json.loads(_ask(port, f"/api{at}")[1])
        site.shutdown()
    if job["state"] != "running":
        raise RuntimeError(f"The job that was polled is {job['state']}: {job['reason']}")
    times.sort()
    return {
        "polls": len(times) + len(errors),
        "poll_errors": len(errors),
        "poll_median_ms": times[len(times) // 2],
        "poll_slowest_ms": times[-1],
        "pages_crawled_meanwhile": job["progress"]["pages"],
    }


def measure(state: Path, clients: int = 20, seconds: float = 10.0) -> dict[str, float]:
    """`state` holds a crawl that is not running. With a `previous` in it, the comparison is a real one."""
    return _time_views(state) | _time_polling(state, clients, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", type=Path)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=10.0)
    for name, value in measure(**vars(parser.parse_args())).items():
        print(f"{name:<28}{value:>10,.1f}")


if __name__ == "__main__":
    main()
