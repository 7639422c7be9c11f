"""Connections for live fetches: proxies, TLS and keep-alive.

requests' adapter is given a Route where it would use a pool of urllib3's. Those pools re-quote every URL,
time each wait and not the request, and bound connections for each host but not in all.
"""

import ipaddress
import os
import socket
import ssl
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from time import monotonic
from typing import Any, Final, cast

from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import create_urllib3_context, wait_for_read
from urllib3.util.ssltransport import SSLTransport

from clew.downloader import guard
from clew.downloader.wire import Answer, Connection, FetchError
from clew.urls import WEB_PREFIXES, Address, normalise, split

IDLE_SECONDS: Final = 30.0
MAX_IDLE = 512
if sys.platform != "win32":
    import resource

    _open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if _open_files > 0:
        MAX_IDLE = min(MAX_IDLE, _open_files * 3 // 8)  # the rest are for requests in flight, and files


class StaleError(Exception):
    """A kept-alive connection was given up by the server, which may or may not have seen the request."""


class ProxyError(Exception):
    """The proxy at the given origin failed, by the error that caused this one."""


class _Idle:
    """The connections kept alive, of all hosts. The longest idle is the first to go."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_age: dict[Connection, None] = {}

    def take(self, route: "Route") -> Connection | None:
        while True:
            with self._lock:
                if not route.idle:
                    return None
                connection = route.idle.pop()
                del self._by_age[connection]
            # Anything to read between requests is a hang-up, or bytes that would pass for the next answer.
            if monotonic() - connection.idle_since < IDLE_SECONDS and not wait_for_read(connection.sock, 0):
                return connection
            connection.close()

    def drop(self, route: "Route") -> None:
        while connection := self.take(route):
            connection.close()

    def put(self, connection: Connection) -> None:
        with self._lock:
            connection.idle_since = monotonic()
            connection.route.idle.append(connection)
            self._by_age[connection] = None
        self.trim(MAX_IDLE)

    def trim(self, most: int) -> None:
        expired = monotonic() - IDLE_SECONDS
        dropped = []
        with self._lock:
            while self._by_age:
                oldest = next(iter(self._by_age))
                if len(self._by_age) <= most and oldest.idle_since > expired:
                    break
                del self._by_age[oldest]
                oldest.route.idle.remove(oldest)
                dropped.append(oldest)
        for connection in dropped:
            connection.close()


class Route:
    """The way to one origin, direct or by a proxy."""

    def __init__(self, origin: str, ca_bundle: str | None) -> None:
        self.address = split(origin)
        self.authority = origin.partition("://")[2]
        self.ca_bundle = ca_bundle
        self.proxy = _proxy_for(origin)
        self.forwarded = self.proxy is not None and self.address.scheme == "http"
        self.idle: list[Connection] = []
        credentials = HTTPAdapter().proxy_headers(self.proxy.url) if self.proxy else {}
        self._credentials = "".join(f"{name}: {value}\r\n" for name, value in credentials.items())

    def urlopen(self, *, method: str, url: str, body: Any, headers: dict[str, str], timeout: Any, **_: Any) -> Answer:
        """Send a request and read as far as the status. The caller releases the answer."""
        deadline = monotonic() + timeout.read_timeout
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        if self.forwarded:
            url, lines = self.address.url + url, lines + self._credentials
        message = f"{method} {url} HTTP/1.1\r\n{lines}\r\n".encode("utf-8", "surrogateescape") + (body or b"")
        if connection := _idle.take(self):
            connection.allow(deadline)
            # The server may have given the connection up just as the request left.
            with suppress(ConnectionError, ssl.SSLError, FetchError):
                answer = _ask(connection, message)
                if answer.status != 408:
                    return answer
                release(answer, reusable=False)
            _idle.drop(self)
            raise StaleError
        return _ask(self._open(deadline), message)

    def _open(self, deadline: float) -> Connection:
        if self.proxy is None:
            return self._secure(self._dial(self.address, deadline), self.address, deadline)
        try:
            connection = self._secure(self._dial(self.proxy, deadline), self.proxy, deadline)
            if self.forwarded:
                return connection
            target = f"{self.address.host}:{self.address.port or 443}"
            message = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{self._credentials}\r\n"
            with _ask(connection, message.encode()) as answer:
                try:
                    answer.read_fields()
                    if answer.status >= 300:
                        raise FetchError("proxy", f"it answered {answer.status} when asked for a tunnel")
                except BaseException:
                    connection.close()
                    raise
        except (OSError, FetchError) as error:
            raise ProxyError(self.proxy.origin) from error
        return self._secure(connection, self.address, deadline)

    def _dial(self, address: Address, deadline: float) -> Connection:
        port = int(address.port or (443 if address.scheme == "https" else 80))
        candidates = _look_up(address.host.strip("[]"), port, deadline)
        reason = None
        for number, (family, target) in enumerate(candidates, 1):
            # An address that stays silent must leave time for the next.
            seconds = (deadline - monotonic()) / (1 if number == len(candidates) else 2)
            try:
                return Connection(connect(family, target, max(seconds, 0.001)), self, deadline)
            except guard.Forbidden:
                continue
            except TimeoutError:
                reason = "no connection was made in time"
            except ConnectionRefusedError:
                reason = "the connection was refused"
            except OSError as error:
                reason = f"no connection could be made ({(error.strerror or 'unknown error').lower()})"
        raise FetchError("connect", reason) if reason else FetchError(*guard.REFUSAL)

    def _secure(self, connection: Connection, address: Address, deadline: float) -> Connection:
        if address.scheme != "https":
            return connection
        name = address.host.strip("[]").rstrip(".")
        try:
            with _context_lock:
                context = _context(self.ca_bundle)
            if isinstance(connection.sock, ssl.SSLSocket):
                inner = SSLTransport(cast(socket.socket, connection), context, name)
                return Connection(inner, self, deadline, under=connection)
            connection.arm()
            return Connection(context.wrap_socket(connection.sock, server_hostname=name), self, deadline)
        except BaseException as error:
            connection.close()
            if isinstance(error, ConnectionError):
                raise FetchError("tls", "the server hung up during the TLS handshake") from None
            raise


def connect(family: int, target: tuple[Any, ...], seconds: float) -> socket.socket:
    """Connect to one numeric address. No socket is connected anywhere else."""
    guard.check(target[0])
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(seconds)
        sock.connect(target)
    except BaseException:
        sock.close()
        raise
    return sock


def release(answer: Answer, *, reusable: bool) -> None:
    """Keep the connection for another request if this answer was read to its end, else close it."""
    if reusable and not answer.will_close and (answer.length == 0 or answer.isclosed()):
        _idle.put(answer.connection)
    else:
        answer.connection.close()
    answer.close()


def _ask(connection: Connection, message: bytes) -> Answer:
    try:
        connection.sendall(message)
        answer = Answer(connection)
        answer.read_status()
    except BaseException:
        connection.close()
        raise
    return answer


def _look_up(host: str, port: int, deadline: float) -> list[tuple[int, tuple[Any, ...]]]:
    with suppress(ValueError):
        family = socket.AF_INET if ipaddress.ip_address(host).version == 4 else socket.AF_INET6
        return [(family, (host, port))]
    found: Future[list[Any]] = Future()

    def ask() -> None:
        try:
            found.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except Exception as error:
            found.set_exception(error)

    # The resolver takes no timeout and cannot be interrupted, so it gets a thread that can be left behind.
    threading.Thread(target=ask, name="clew-dns", daemon=True).start()
    try:
        return [(entry[0], entry[4]) for entry in found.result(deadline - monotonic())]
    except TimeoutError:
        raise FetchError("dns", f"looking up {host} took too long") from None
    except (OSError, ValueError):
        raise FetchError("dns", f"no address was found for {host}") from None


def _proxy_for(origin: str) -> Address | None:
    if not (chosen := guard.proxy_for(origin)):
        return None
    url = normalise(chosen if "://" in chosen else f"http://{chosen}")
    if url is None or not url.startswith(WEB_PREFIXES):
        raise FetchError("proxy", "the proxy set in the environment is not an http:// or https:// URL")
    return split(url)


@lru_cache(maxsize=8)
def _context(ca_bundle: str | None) -> ssl.SSLContext:
    context = create_urllib3_context()
    context.set_alpn_protocols(["http/1.1"])
    try:
        context.load_verify_locations(*_authorities(ca_bundle))
    except OSError:
        raise FetchError("tls", "the CA bundle is missing or holds no PEM certificate") from None
    return context


def _authorities(ca_bundle: str | None) -> tuple[str | None, str | None]:
    """A file of certificates and a list of folders. OpenSSL splits the list itself."""
    if named := ca_bundle or os.getenv("REQUESTS_CA_BUNDLE") or os.getenv("CURL_CA_BUNDLE"):
        return (None, named) if os.path.isdir(named) else (named, None)
    file, folders = os.getenv("SSL_CERT_FILE") or None, os.getenv("SSL_CERT_DIR") or None
    return (file, folders) if file or folders else (DEFAULT_CA_BUNDLE_PATH, None)


def close() -> None:
    """Drop the idle connections, and forget what the environment said about proxies and certificates."""
    _idle.trim(0)
    route_to.cache_clear()
    _context.cache_clear()


route_to = lru_cache(maxsize=4096)(Route)
_idle = _Idle()
_context_lock = threading.Lock()
