"""Rendered pages a second against a bare Playwright loop, and what `--render auto` costs a static site.

    python -m benchmarks.rendering [--routes N] [--site SITE [--pages N]]

The app is generated: each route fetches its text and its links. SITE is the folder that benchmarks.live serves.
"""

import argparse
import json
import random
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import clew
from benchmarks.live import HOME, _nginx
from benchmarks.measuring import MAIN, timed
from clew.browser.finding import find_browser
from clew.store.database import reading
from clew.store.folder import StateFolder

LINKS = 4
SHELL = '<!doctype html><title>App</title><div id="app"></div><script src="/app.js"></script>'
SCRIPT = """fetch("/api" + location.pathname).then((answer) => answer.json()).then(({ text, links }) => {
  const menu = links.map((link) => `<a href="${link}">more</a>`).join(" ");
  document.getElementById("app").innerHTML = `<main><p>${text}</p>${menu}</main>`;
});"""
# It is told the routes and what to wait for, and parses and saves nothing.
BARE_LOOP = """
import sys
from playwright.sync_api import sync_playwright
program, origin, routes = sys.argv[1:]
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"]).new_page()
    for route in range(int(routes)):
        page.goto(f"{origin}/r/{route}")
        page.wait_for_selector("main", state="attached")
        assert "more" in page.content() or route
"""
OPTIONS = ["--state", "state", "--delay", "0", "--per-host", "16", "--workers", "2", "--quiet"]


@contextmanager
def _app(routes: int) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            kind, body = ("text/javascript", SCRIPT) if self.path == "/app.js" else ("text/html", SHELL)
            if self.path.startswith("/api/r/"):
                route = int(self.path.rpartition("/")[2])
                letters = random.Random(route)
                text = " ".join("".join(letters.choices("aeilnorst", k=6)) for _ in range(200))
                links = [f"/r/{to}" for to in range(LINKS * route + 1, min(LINKS * (route + 1) + 1, routes))]
                kind, body = "application/json", json.dumps({"text": text, "links": links})
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _rendered(state: Path) -> int:
    """The pages that went to a browser, whether or not they proved to be apps."""
    with reading(StateFolder(state)) as store:
        query = "SELECT count(*) FROM contents WHERE notes LIKE '%\"dynamic\"%' OR notes LIKE '%\"problem\"%'"
        return int(store.one(query) + store.one("SELECT count(*) FROM urls WHERE rule = 'render'"))


def measure(routes: int = 300, site: Path | None = None, pages: int | None = None) -> dict[str, float]:
    """All are timed as whole commands, the start of the browser included."""
    found = _measure_app(routes) if routes else {}
    return found | _measure_static(site, pages) if site else found


def _measure_app(routes: int) -> dict[str, float]:
    with _app(routes) as origin, tempfile.TemporaryDirectory() as folder:
        bare = timed([sys.executable, "-c", BARE_LOOP, find_browser(None), origin, str(routes)], folder)
        ours = timed([*MAIN, f"{origin}/r/0", *OPTIONS], folder)
        whole = sum(row["words"] > 200 for row in clew.export("pages", Path(folder, "state")))
    if whole != routes:
        raise RuntimeError(f"only {whole} of {routes} routes were rendered whole")
    return {
        "rendered_a_second": routes / ours.seconds,
        "bare_a_second": routes / bare.seconds,
        "times_bare": ours.seconds / bare.seconds,
        "cpu_seconds": ours.cpu_seconds,
        "bare_cpu_seconds": bare.cpu_seconds,
    }


def _measure_static(site: Path, pages: int | None) -> dict[str, float]:
    command = [*MAIN, f"http://{HOME[0]}:{HOME[1]}/", "--allow", "127.0.0.*", *OPTIONS]
    if pages:
        command += ["--max-pages", str(pages), "--order", "fast"]
    found: dict[str, float] = {}
    with _nginx(site):
        for choice in ("auto", "never"):  # so that a cold disk cache counts against auto
            with tempfile.TemporaryDirectory() as folder:
                found[f"{choice}_seconds"] = timed([*command, "--render", choice], folder).seconds
                found[f"{choice}_pages"] = clew.status(Path(folder, "state")).pages
                found.setdefault("auto_rendered", _rendered(Path(folder, "state")))
    return found | {
        "auto_rendered_percent": 100 * found["auto_rendered"] / found["auto_pages"],
        "auto_times_never": found["auto_seconds"] / found["never_seconds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--routes", type=int, default=300, help="of the app; 0 leaves it out")
    parser.add_argument("--site", type=Path)
    parser.add_argument("--pages", type=int, help="stop the static crawls here, for a short run")
    options = parser.parse_args()
    for name, value in measure(options.routes, options.site, options.pages).items():
        print(f"{name.replace('_', ' '):24}{value:10,.2f}")


if __name__ == "__main__":
    main()
