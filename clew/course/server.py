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
from typing import Any, TextIO
from urllib.parse import parse_qs

import cbor2
import requests

from clew.course.cache import Answer, Cache, Refusal
from clew.course.registration import register
from clew.errors import ClewError
from clew.frontier.policy import MAX_URL_LENGTH
from clew.system.files import write_error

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
    with ExitStack() as stack:
        file, lock = log and stack.enter_context(_appending(log)), threading.Lock()

        class Pages(BaseHTTPRequestHandler):
            timeout = CLIENT_TIMEOUT_SECONDS
            wbufsize = -1  # the headers and the body leave together

            def do_GET(self) -> None:
                arrived = datetime.now(UTC).isoformat(timespec="milliseconds")
                query = parse_qs(self.path.partition("?")[2])
                url, agent = query.get("q", [""])[0], query.get("u", [""])[0]
                answer = _answer(cache, url, agent)
                if file:
                    row = {"time": arrived, "agent": agent[:MAX_AGENT_LENGTH], "url": url[:MAX_URL_LENGTH]}
                    try:
                        with lock:
                            file.write(json.dumps(row | {"status": answer.status}) + "\n")
                    except OSError as error:
                        tell(f"The log cannot be written ({error.strerror}), and misses a request of {row['agent']}.")
                body = _encoded(answer)
                self.send_response_only(200)  # the client drops the body of any other
                self.send_header("Content-Type", "application/cbor")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: Any) -> None:
                """--log has the requests."""

        class Registration(StreamRequestHandler):
            timeout = CLIENT_TIMEOUT_SECONDS

            def handle(self) -> None:
                here = self.connection.getsockname()[0]  # the address by which this client reaches us
                register(self.rfile, self.wfile, (here, cache_port), lambda name: tell(f"Registered: {name}"))

        cache_port = stack.enter_context(_listening(host, cache_port, Pages, "--cache-port"))
        yield stack.enter_context(_listening(host, port, Registration, "--port")), cache_port


@contextmanager
def _listening(host: str, port: int, handler: type[BaseRequestHandler], flag: str) -> Iterator[int]:
    try:
        listener = _Listener((host, port), handler)
    except OSError as error:
        raise ClewError(
            f"Cannot listen on {host}:{port} ({error.strerror}): choose another {flag}, "
            "or a --host that is one of this computer's IPv4 addresses."
        ) from None
    with listener:
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()


def _answer(cache: Cache, url: str, agent: str) -> Answer:
    if not (0 < len(url) <= MAX_URL_LENGTH and 0 < len(agent) <= MAX_AGENT_LENGTH):
        wanted = (
            f"a URL of at most {MAX_URL_LENGTH} characters in q, and a user agent of at most {MAX_AGENT_LENGTH} in u"
        )
        return Answer(url[:MAX_URL_LENGTH], Refusal.MALFORMED.value, error=f"A request needs {wanted}.")
    try:
        return cache.answer(url)
    except ClewError:  # its message would reveal a local path
        return Answer(url, Refusal.SERVER_FAILED.value, error="The server can no longer read its corpus.")


def _encoded(answer: Answer) -> bytes:
    fields = {"url": answer.url, "status": answer.status}
    if not answer.response:
        return cbor2.dumps(fields | {"error": answer.error})
    stored, response = answer.response, requests.Response()
    response.url, response.status_code = answer.url, stored.status
    response.reason = status_phrases.get(stored.status, "")
    response._content = stored.body or b""
    response.headers.update({name.title(): value for name, value in stored.headers if name != "set-cookie"})
    response.encoding = stored.charset or requests.utils.get_encoding_from_headers(response.headers)
    response.headers.setdefault("Content-Type", "text/html")  # two editions of the corpus keep no headers
    response.headers["Content-Length"] = str(len(response.content))
    return cbor2.dumps(fields | {"response": pickle.dumps(response, PICKLE_PROTOCOL)})


def _appending(path: Path) -> TextIO:
    try:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as old:
                if not old.read(9) == b'{"time": ':
                    raise ClewError(f'"{path}" is not a log of this server: give --log another name.')
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a", encoding="utf-8", buffering=1)
    except OSError as error:
        raise write_error(path, error, "--log") from error
