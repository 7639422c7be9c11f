"""The stand-in for the course's cache server: registration on one port, and pages on another.

The protocol's replies contain a pickle. The server only writes pickles, and never loads one.

Registration closes the connection on a message that is malformed or over 16 kB. Both ports close it after ten seconds
of silence.
"""

import json
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from http.client import responses as status_phrases
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import BaseRequestHandler, StreamRequestHandler, ThreadingTCPServer
from typing import Any, BinaryIO
from urllib.parse import parse_qsl

import cbor2
import requests

from clew.course.cache import Cache, refusal
from clew.course.registration import register
from clew.errors import ClewError
from clew.frontier.policy import MAX_URL_LENGTH
from clew.models import Response
from clew.system.files import writing_to

CLIENT_TIMEOUT_SECONDS = 10
MAX_AGENT_LENGTH = 200  # characters
PICKLE_PROTOCOL = 4  # which every Python that runs the starter code reads


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows it would let two servers share a port
    request_queue_size = 256  # a whole class connects at once, anew for each page

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # ignore a client that disconnects
            super().handle_error(request, client_address)


@contextmanager
def serving(
    cache: Cache, host: str, port: int, cache_port: int, log: Path | None, tell: Callable[[str], None]
) -> Iterator[tuple[int, int]]:
    """Serve in background threads. Yields the registration port and the cache port; 0 picks a free one."""

    class Pages(BaseHTTPRequestHandler):
        timeout = CLIENT_TIMEOUT_SECONDS
        wbufsize = -1  # the headers and the body leave together

        def do_GET(self) -> None:
            arrived = datetime.now(UTC).isoformat(timespec="milliseconds")
            query = dict(parse_qsl(self.path.partition("?")[2]))
            url, agent = query.get("q", ""), query.get("u", "")
            answer = _answer(cache, url, agent)
            url, agent = url[:MAX_URL_LENGTH], agent[:MAX_AGENT_LENGTH]
            line = json.dumps({"time": arrived, "agent": agent, "url": url, "status": answer.status})
            try:
                log_file.write(f"{line}\n".encode())
                log_file.flush()
            except OSError as error:
                tell(f"The log cannot be written ({error.strerror}), and misses a request of {agent}.")
            self.send_response_only(200)  # the client drops the body of any other
            self.send_header("Content-Type", "application/cbor")
            self.send_header("Content-Length", str(len(body := _encoded(url, answer))))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """--log has the requests."""

    class Registration(StreamRequestHandler):
        timeout = CLIENT_TIMEOUT_SECONDS

        def handle(self) -> None:
            here = self.connection.getsockname()[0]  # the address by which this client reaches us
            register(self.rfile, self.wfile, (here, cache_port), lambda name: tell(f"Registered: {name}"))

    with ExitStack() as stack:
        log_file = stack.enter_context(_open_log(log or Path(os.devnull)))
        cache_port = _listen(stack, host, cache_port, Pages, "--cache-port")
        yield _listen(stack, host, port, Registration, "--port"), cache_port


def _listen(stack: ExitStack, host: str, port: int, handler: type[BaseRequestHandler], flag: str) -> int:
    """Serve on a port until `stack` is closed, and return the port."""
    try:
        listener = stack.enter_context(_Listener((host, port), handler))
    except OSError as error:
        raise ClewError(
            f"Cannot listen on {host}:{port} ({error.strerror}): choose another {flag}, "
            "or a --host that is one of this computer's IPv4 addresses."
        ) from None
    threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
    stack.callback(listener.shutdown)
    return listener.server_address[1]


def _answer(cache: Cache, url: str, agent: str) -> Response:
    if not 0 < len(url) <= MAX_URL_LENGTH:
        return refusal(600, f"A request needs a URL of at most {MAX_URL_LENGTH} characters in q.")
    if not 0 < len(agent) <= MAX_AGENT_LENGTH:
        return refusal(600, f"A request needs a user agent of at most {MAX_AGENT_LENGTH} characters in u.")
    try:
        return cache.answer(url)
    except ClewError:  # its message would reveal a local path
        return refusal(602, "The server can no longer read its corpus.")


def _encoded(url: str, answer: Response) -> bytes:
    """The reply to a request for `url`, as the starter code reads it."""
    if answer.failure:
        return cbor2.dumps({"url": url, "status": answer.status, "error": answer.failure.reason})
    page = requests.Response()
    page.url, page.status_code = answer.final_url or answer.url, answer.status
    page.reason = status_phrases.get(answer.status, "")
    page._content = answer.body or b""
    page.headers.update({name.title(): value for name, value in answer.headers if name != "set-cookie"})
    page.encoding = answer.charset or requests.utils.get_encoding_from_headers(page.headers)
    page.headers.setdefault("Content-Type", "text/html")  # two editions of the corpus keep no headers
    page.headers["Content-Length"] = str(len(page.content))
    return cbor2.dumps({"url": page.url, "status": answer.status, "response": pickle.dumps(page, PICKLE_PROTOCOL)})


def _open_log(path: Path) -> BinaryIO:
    """Open a new log, or an earlier one of this server, for appending. Threads may share a buffered binary file."""
    with writing_to(path, "--log"):
        if path.is_file():
            with path.open("rb") as old:
                if old.read(9) not in (b"", b'{"time": '):
                    raise ClewError(f'"{path}" is not a log of this server: give --log another name.')
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
