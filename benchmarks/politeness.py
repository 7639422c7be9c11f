"""How much of the rate that politeness allows a crawl of many slow hosts reaches, by the hosts' own records.

python -m benchmarks.politeness [--hosts N] [--pages N]
"""

import argparse
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

import clew
from benchmarks.measuring import MAIN, timed

DELAY = 0.5  # the default
LATENCY = 0.2
VOCABULARY = 5000  # a checkpoint holds up the loop for longer, the more distinct words a second brings


def _serve(stack: ExitStack, address: str, pages: int, arrivals: list[float]) -> str:
    """Start a host whose pages all link to one another, and return its home page."""
    paths = ["/", *(f"/p{number}" for number in range(1, pages))]
    links = "".join(f'<a href="{path}">page</a> ' for path in paths)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            arrivals.append(time.monotonic())
            time.sleep(LATENCY)
            words = " ".join(f"w{hash((address, self.path, number)) % VOCABULARY}" for number in range(200))
            status, body = ("200 OK", f"<p>{words}</p>{links}") if self.path in paths else ("404 Not Found", "")
            head = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write((head + body).encode())

    server = ThreadingHTTPServer((address, 0), Handler)

    def accept() -> None:
        with suppress(OSError):
            while True:
                server.process_request(*server.get_request())

    stack.callback(server.server_close)
    threading.Thread(target=accept, daemon=True).start()
    return f"http://{address}:{server.server_address[1]}/"


def measure(hosts: int = 50, pages: int = 40) -> dict[str, float]:
    """The rate counts every request, from the first to arrive anywhere to the last."""
    records: list[list[float]] = [[] for _ in range(hosts)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        seeds = [_serve(stack, f"127.0.0.{number}", pages, record) for number, record in enumerate(records, 1)]
        (folder / "seeds.txt").write_text("\n".join(seeds), "utf-8")
        run = timed([*MAIN, "--seeds", "seeds.txt", "--workers", "2", "--quiet"], folder)
        if (crawled := clew.status(folder / "frontier_state").pages) != hosts * pages:
            raise RuntimeError(f"the crawl found {crawled} of {hosts * pages} pages")
    gaps = [later - earlier for record in records for earlier, later in pairwise(record)]
    rate = len(gaps) / (max(map(max, records)) - min(map(min, records)))
    return {
        "requests_a_second": rate,
        "share_of_allowed_rate": rate / (hosts / DELAY),
        "smallest_gap": min(gaps),
        "other_requests_a_host": sum(map(len, records)) / hosts - pages,  # robots.txt, the sitemap and experiments
        "cpu_seconds": run.cpu_seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=50)
    parser.add_argument("--pages", type=int, default=40, help="on each host")
    options = parser.parse_args()
    found = measure(options.hosts, options.pages)
    print(f"{found['requests_a_second']:.1f} requests a second, {found['share_of_allowed_rate']:.1%} of those allowed")
    print(f"smallest gap {found['smallest_gap']:.3f} s, {found['smallest_gap'] / DELAY:.3f} times the delay")
    print(f"{found['other_requests_a_host']:.1f} requests a host besides its pages")


if __name__ == "__main__":
    main()
