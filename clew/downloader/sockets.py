"""Sockets for live requests: each goes only to an address that is allowed, and no wait outlasts the deadline.

requests applies its timeout to each read, not to the whole request, and connects to any address that a name resolves
to. It has no option for either, so the sockets read the deadline and the address rule from `exchange`.
"""

import ipaddress
import os
import socket
import ssl
import threading
from contextlib import suppress
from functools import lru_cache
from time import monotonic
from typing import Any, Final

from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import create_urllib3_context

from clew.downloader import guard
from clew.system.threads import Threads

_DEADLINE_SLACK: Final = 0.05  # seconds that a deadline may be late, which saves a system call before most reads


class FetchError(Exception):
    """A failure whose cause is known. Its two arguments are those of a Failure."""


class Exchange(threading.local):
    """The request that this thread is making: its limits and its progress."""

    def begin(self, deadline: float, public_only: bool) -> None:
        self.origin = ""
        self.target = ""  # the path and query, as they are to be sent
        self.deadline = deadline  # on the monotonic clock
        self.public_only = public_only
        self.reused = False  # it went over a connection that had been kept alive
        self.private = False  # the server's address is not a public one
        self.sent_at: float | None = None
        self.status = 0


exchange = Exchange()


class _Socket(socket.socket):
    """A socket whose timeout is the time that the exchange has left."""

    def settimeout(self, value: float | None) -> None:
        """urllib3's own timeout is for one wait, and is not needed."""

    def arm(self) -> None:
        left = exchange.deadline - monotonic()
        if left <= 0:
            raise TimeoutError
        if not left <= (self.gettimeout() or 0) <= left + _DEADLINE_SLACK:
            super().settimeout(left + _DEADLINE_SLACK / 2)

    def sendall(self, *args: Any) -> None:
        self.arm()
        super().sendall(*args)

    def recv(self, *args: Any) -> bytes:
        self.arm()
        return super().recv(*args)

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        self.arm()
        return super().recv_into(*args, **kwargs)


class _TlsSocket(_Socket, ssl.SSLSocket):
    """The same, for TLS."""

    def do_handshake(self, block: bool = False) -> None:
        self.arm()
        try:
            super().do_handshake(block)
        except ConnectionError:
            raise FetchError("tls", "the server hung up during the TLS handshake") from None


def dial(host: str, port: int, public_only: bool) -> socket.socket:
    """Connect to the first of a host's addresses that is allowed and answers. Raises FetchError."""
    allowed = [(family, target) for family, target in _look_up(host, port) if guard.allows(target[0])]
    candidates = [(family, target) for family, target in allowed if not public_only or guard.permits(target[0])]
    failure = guard.NOT_PUBLIC if allowed else guard.REFUSAL
    for number, (family, target) in enumerate(candidates, 1):
        # An address that does not answer must leave time for the next.
        seconds = (exchange.deadline - monotonic()) / (1 if number == len(candidates) else 2)
        try:
            return connect(family, target, max(seconds, 0.001))
        except TimeoutError:
            failure = "connect", "no connection was made in time"
        except ConnectionRefusedError:
            failure = "connect", "the connection was refused"
        except OSError as error:
            failure = "connect", f"no connection could be made ({(error.strerror or 'unknown error').lower()})"
    raise FetchError(*failure)


def connect(family: int, target: tuple[Any, ...], seconds: float) -> socket.socket:
    """Connect to one numeric address."""
    sock = _Socket(family, socket.SOCK_STREAM)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        socket.socket.settimeout(sock, seconds)
        sock.connect(target)
    except BaseException:
        sock.close()
        raise
    return sock


def _look_up(host: str, port: int) -> list[tuple[int, tuple[Any, ...]]]:
    with suppress(ValueError):
        family = socket.AF_INET if ipaddress.ip_address(host).version == 4 else socket.AF_INET6
        return [(family, (host, port))]
    # The resolver takes no timeout and cannot be interrupted, so it gets a thread that can be left behind.
    with Threads() as threads:
        found = threads.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    try:
        return [(entry[0], entry[4]) for entry in found.result(exchange.deadline - monotonic())]
    except TimeoutError:
        raise FetchError("dns", f"looking up {host} took too long") from None
    except (OSError, ValueError):
        raise FetchError("dns", f"no address was found for {host}") from None


@lru_cache(maxsize=8)
def tls_context(ca_bundle: str | None) -> ssl.SSLContext:
    """Shared by all connections. Given a path, requests would load the certificates again for each."""
    context = create_urllib3_context()
    context.sslsocket_class = _TlsSocket
    try:
        context.load_verify_locations(*_authorities(ca_bundle))
    except OSError:
        raise FetchError("tls", "the CA bundle is missing or holds no PEM certificate") from None
    return context


def _authorities(ca_bundle: str | None) -> tuple[str | None, str | None]:
    """The file and the folders of trusted certificates. The folders are one string, as in SSL_CERT_DIR."""
    if named := ca_bundle or os.getenv("REQUESTS_CA_BUNDLE") or os.getenv("CURL_CA_BUNDLE"):
        return (None, named) if os.path.isdir(named) else (named, None)
    file, folders = os.getenv("SSL_CERT_FILE") or None, os.getenv("SSL_CERT_DIR") or None
    return (file, folders) if file or folders else (DEFAULT_CA_BUNDLE_PATH, None)
