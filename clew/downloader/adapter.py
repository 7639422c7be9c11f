"""The transport adapter of requests, with what a crawler needs besides.

requests and urllib3 write each request, parse its answer, pool the connections and speak to proxies. Added here:
our sockets, URLs sent as written, tolerance of malformed answers, and a limit on the connections of all hosts together.
"""

import http.client
import io
import re
import socket
import ssl
import sys
from collections.abc import Iterator
from functools import lru_cache
from time import monotonic
from types import SimpleNamespace
from typing import Any, Final, cast
from weakref import WeakSet

from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from clew.downloader import guard, sockets
from clew.downloader.sockets import FetchError, exchange
from clew.urls import WEB_PREFIXES, normalise

MAX_HEAD_BYTES: Final = 256_000  # of a response's headers, with those of any 1xx before it
IDLE_SECONDS: Final = 30.0
MAX_PER_HOST: Final = 64  # connections kept alive
MAX_CONNECTIONS = 512  # at which those that are idle are closed
if sys.platform != "win32":
    import resource

    _open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if _open_files > 0:
        MAX_CONNECTIONS = min(MAX_CONNECTIONS, _open_files * 3 // 8)  # the rest are for requests in flight, and files

_STATUS_LINE: Final = re.compile(rb"HTTP/1\.\d +([1-9]\d\d)(?:\s|$)")
_HEADER_LINE: Final = re.compile(rb"([!-9;-~]+)[ \t]*(:.*)|([ \t].*)")
_LONGEST_LINE: Final = 65_000  # that http.client takes


class _Answer(http.client.HTTPResponse):
    """A response whose head is tidied before http.client parses it.

    By itself, http.client mistakes 103 Early Hints for the answer, and accepts truncated headers. It also
    drops every header after a malformed line, refuses more than 100 lines, and knows "chunked" only when that is the
    one transfer coding.
    """

    def begin(self) -> None:
        lines = _lines(stream := self.fp)
        status = _final_status(lines)
        found = filter(None, map(_HEADER_LINE.match, iter(lines.__next__, b"")))
        head = b"".join([b"%b%b%b\r\n" % match.groups(b"") for match in found])
        pieces = iter([status, *(head[at : at + _LONGEST_LINE] for at in range(0, len(head), _LONGEST_LINE))])
        self.fp = cast(Any, SimpleNamespace(readline=lambda _: next(pieces, b"")))
        try:
            super().begin()
        finally:
            self.fp = stream
        last_coding = ",".join(self.headers.get_all("transfer-encoding", [])).rpartition(",")[2]
        if last_coding.strip().lower() == "chunked" and self.status not in (204, 304):
            self.chunked, self.chunk_left, self.length = True, None, None


def _lines(stream: io.BufferedReader) -> Iterator[bytes]:
    room = MAX_HEAD_BYTES
    while True:
        line = stream.readline(room)
        room -= len(line)
        if room <= 0:
            raise FetchError("protocol", f"the headers are longer than {MAX_HEAD_BYTES:,} bytes")
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        yield line.replace(b"\r", b" ").rstrip()


def _final_status(lines: Iterator[bytes]) -> bytes:
    while True:
        line = next(filter(None, lines))  # some servers end a body with a spare line break
        if not (match := _STATUS_LINE.match(line)):
            raise FetchError("protocol", "the server's answer is not HTTP")
        if int(match[1]) >= 200:
            exchange.status = int(match[1])
            return match[0]
        while next(lines):
            pass


class _Connection(HTTPConnection):
    """A connection that obeys the limits in `exchange`, and records its progress there."""

    response_class = _Answer
    last_used = 0.0
    _private = False

    def _new_conn(self) -> socket.socket:
        """urllib3's hook for another kind of socket. A proxy's address says nothing of the server's."""
        exchange.reused = False
        sock = sockets.dial(self._dns_host.strip("[]"), self.port, exchange.public_only and not self.proxy)
        self._private = not (self.proxy or guard.permits(sock.getpeername()[0]))
        if len(_open) >= MAX_CONNECTIONS:
            close_idle()
        _open.add(self)
        return sock

    @property
    def is_connected(self) -> bool:
        """Whether the pool may use it again."""
        is_fit = monotonic() - self.last_used < IDLE_SECONDS and not (self._private and exchange.public_only)
        exchange.reused = is_fit and super().is_connected
        return exchange.reused

    def putrequest(self, method: str, url: str, skip_host: bool = False, skip_accept_encoding: bool = False) -> None:
        """Send the URL as written. urllib3 has re-quoted `url`, which can change the page that it names."""
        written = exchange.origin + exchange.target if self.proxy_is_forwarding else exchange.target
        super().putrequest(method, written, skip_host, skip_accept_encoding)

    def getresponse(self) -> Any:
        self.last_used = exchange.sent_at = monotonic()
        exchange.private = self._private
        return super().getresponse()

    def close(self) -> None:
        _open.discard(self)
        super().close()


class _TlsConnection(_Connection, HTTPSConnection):
    """The same, for TLS."""


class Adapter(HTTPAdapter):
    """Sends requests to one origin. Its proxy, TLS context and connection pool are chosen only once."""

    def __init__(self, origin: str, proxy: str, ca_bundle: str | None) -> None:
        super().__init__(pool_maxsize=MAX_PER_HOST)
        self.origin, self.proxy = origin, proxy  # "" for no proxy
        needs_tls = origin.startswith("https") or proxy.startswith("https")
        self._tls = sockets.tls_context(ca_bundle) if needs_tls else None
        self.renew_pool()

    def renew_pool(self) -> None:
        """Start with no connections. urllib3 closes the old pool's once no request is using it."""
        self.close()
        manager = self.proxy_manager_for(self.proxy, proxy_ssl_context=self._tls) if self.proxy else self.poolmanager
        pool = manager.connection_from_url(self.origin, {"ssl_context": self._tls, "cert_reqs": ssl.CERT_REQUIRED})
        pool.ConnectionCls = _TlsConnection if pool.scheme == "https" else _Connection
        self._pool = pool

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        return self._pool

    def request_url(self, request: Any, proxies: Any) -> str:
        """urllib3 reads this only to decide whether to tunnel through a proxy. See `_Connection.putrequest`."""
        return request.url if self.proxy else "/"

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The context holds the authorities already."""

    def build_response(self, req: Any, resp: Any) -> Any:
        """urllib3's response as it is. That of requests adds a cookie jar, and we have our own."""
        return resp


_shared_adapter = lru_cache(MAX_CONNECTIONS)(Adapter)
_open: WeakSet[_Connection] = WeakSet()


@lru_cache(MAX_CONNECTIONS)
def adapter_for(origin: str, ca_bundle: str | None) -> Adapter:
    if not (chosen := guard.proxy_for(origin)):
        return Adapter(origin, "", ca_bundle)
    proxy = normalise(chosen if "://" in chosen else f"http://{chosen}")
    if proxy is None or not proxy.startswith(WEB_PREFIXES):
        raise FetchError("proxy", "the proxy set in the environment is not an http:// or https:// URL")
    # An https origin needs a tunnel of its own. All http origins share the connections to the proxy.
    return _shared_adapter(origin if origin.startswith("https") else "http://any.invalid", proxy, ca_bundle)


def close_idle() -> None:
    """urllib3 closes a pool's connections once no request is using the pool."""
    _open.clear()
    adapter_for.cache_clear()
    _shared_adapter.cache_clear()
