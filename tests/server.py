"""A site on loopback, declared in a line or two, that records every request.

    with Site({"/": page("Home", "/a"), "/a": Reply("Gone", 410)}) as site:
        ...
        assert site.paths == ["/", "/a"]

A route's value is a str (HTML), bytes (sent with no Content-Type), a Reply, None (404), or a function of
the request handler. That returns one of these, or writes to `handler.wfile` itself and returns RAW, after
which the connection is closed.
"""

import contextlib
import socket
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler

RAW = object()


@dataclass
class Reply:
    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)  # a list repeats a header, and None leaves a default one out


@dataclass
class Arrival:
    time: float  # monotonic, as is `finished`
    path: str
    headers: Message  # looked up in any case
    host: str  # the Host header without its port
    connection: int  # counted from 1
    finished: float | None = None  # when the answer was ready to send, or a raw one had been written


def page(text, *links, title=None):
    head = "" if title is None else f"<title>{title}</title>"
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    return f"<!doctype html><html><head>{head}</head><body><p>{text}</p>{anchors}</body></html>"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection, site, number):
        self.number = number
        super().__init__(connection, connection.getpeername(), site)

    def parse_request(self):
        parsed = super().parse_request()
        if parsed:
            self.path = self.requestline.split()[1]  # the base class folds leading slashes
        return parsed

    def do_GET(self):
        site = self.server
        host = self.headers.get("Host", "")
        host = host if host.endswith("]") else host.rsplit(":", 1)[0]
        arrival = Arrival(time.monotonic(), self.path, self.headers, host, self.number)
        site.arrivals.append(arrival)
        try:
            value = site.routes(self) if callable(site.routes) else site.routes.get(self.path)
            while callable(value):
                value = value(self)
        finally:
            # Stamped before the answer leaves, so that no request prompted by it can seem to overlap.
            arrival.finished = time.monotonic()
        if value is RAW:
            self.close_connection = True
        elif value is None:
            self.answer(Reply("Not found", 404))
        else:
            self.answer(value if isinstance(value, Reply) else Reply(value))

    do_HEAD = do_CONNECT = do_GET

    def answer(self, reply):
        body, headers = reply.body, {}
        if isinstance(body, str):
            body, headers = body.encode(), {"content-type": "text/html; charset=utf-8"}
        headers["content-length"] = len(body)
        headers |= {name.lower(): value for name, value in reply.headers.items()}
        lines = [f"HTTP/1.1 {reply.status} {self.responses.get(reply.status, ['Unknown'])[0]}"]
        for name, values in headers.items():
            values = values if isinstance(values, list) else [values]
            lines += [f"{name.title()}: {value}" for value in values if value is not None]
        if self.command == "HEAD" or reply.status in (204, 304):
            body = b""
        self.wfile.write("\r\n".join([*lines, "", ""]).encode("latin-1") + body)
        if headers["content-length"] is None or headers.get("connection") == "close":
            self.close_connection = True

    def pause(self, seconds):
        """Sleep in a route, but no longer than the site runs."""
        if self.server.stopped.wait(seconds):
            raise ConnectionAbortedError

    def log_message(self, *args):
        pass


class Site:
    """`routes` maps a path with its query to a value, or is a function; `tls` is a server's SSLContext."""

    def __init__(self, routes, host="127.0.0.1", port=0, tls=None):
        self.routes, self.host, self.port, self.tls = routes, host, port, tls
        self.arrivals = []
        self.open = set()  # connections
        self.stopped = threading.Event()
        self.stopped.set()

    @property
    def origin(self):
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"

    @property
    def paths(self):
        return [arrival.path for arrival in self.arrivals]

    def url(self, path="/"):
        return self.origin + path

    def start(self):
        if self.stopped.is_set():
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            self._listener = socket.create_server((self.host, self.port), family=family, backlog=512)
            self.port = self._listener.getsockname()[1]
            self.stopped = threading.Event()
            self._thread = threading.Thread(target=self._accept, daemon=True)
            self._thread.start()
        return self

    def stop(self):
        """Refuse new connections and cut the open ones."""
        if self.stopped.is_set():
            return
        self.stopped.set()
        with contextlib.suppress(OSError):
            socket.create_connection((self.host, self.port)).close()  # wakes accept() on every system
        self._thread.join()
        self._listener.close()
        for connection in list(self.open):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def _accept(self):
        number = max((arrival.connection for arrival in self.arrivals), default=0)
        while not self.stopped.is_set():
            with contextlib.suppress(OSError):
                connection, _ = self._listener.accept()
                if self.stopped.is_set():
                    connection.close()
                    return
                if self.tls:
                    connection = self.tls.wrap_socket(connection, True, do_handshake_on_connect=False)
                self.open.add(connection)
                number += 1
                threading.Thread(target=self._serve, args=(connection, number), daemon=True).start()

    def _serve(self, connection, number):
        # A client that hangs up is no error here; any other exception in a route fails the test.
        try:
            with contextlib.suppress(OSError), connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                Handler(connection, self, number)
        finally:
            self.open.discard(connection)
