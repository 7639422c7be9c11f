"""An HTTP proxy over a site's cached answers, so that any crawler can crawl its made-up host."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.applications.processes import ApplicationError
from benchmarks.applications.site import Site


@dataclass
class Proxy:
    url: str = ""  # for the variable http_proxy
    requests: Counter[str] = field(default_factory=Counter)  # by URL


@contextmanager
def proxy(site: Site) -> Iterator[Proxy]:
    """Serve a site on a loopback port. Requests for any other host are refused, and not counted."""
    state = Proxy()
    failures: list[ApplicationError] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            try:
                with suppress(ConnectionError):  # a crawler may hang up on an answer that it does not want
                    super().handle()
            except ApplicationError as error:
                failures.append(error)

        def do_GET(self) -> None:
            if not self.path.startswith(site.seed):
                self.send_error(403)
                return
            state.requests[self.path] += 1
            status, headers, body = site.answer(self.path, state.requests[self.path] - 1)
            self.send_response_only(status)
            for name, value in (*headers, ("content-length", str(len(body)))):
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        try:
            yield state
        finally:
            server.shutdown()
    if failures:
        raise failures[0]
