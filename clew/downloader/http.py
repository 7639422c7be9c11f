"""One hop of a live fetch, by requests. Redirects, cookies, retries and pacing are the caller's."""

import re
import ssl
import threading
import time
from contextlib import closing
from http.client import HTTPException
from typing import Final, cast
from urllib.parse import quote_from_bytes

import requests
import urllib3

from clew.downloader import adapter, body
from clew.downloader.redaction import raw_bytes, redacted, restored
from clew.downloader.sockets import FetchError, exchange, tls_context
from clew.models import REDIRECTS, Failure, Request, Response
from clew.system.codings import DECODING_ERRORS
from clew.urls import resolve, split

STALE: Final = Failure("protocol", "the server hung up on a connection that it had kept alive")

_ACCEPT_TEXT: Final = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_URL: Final = re.compile(r"(https?://)(?:[^/?#]*@)?([!$-.0-;=A-~]+)(?=[/?#]|$)([^#]*)")
_VISIBLE: Final = bytes(range(0x21, 0x7F))
_TUNNEL_REFUSED: Final = re.compile(r"Tunnel connection failed: (\d+)")
_MAX_CONTENT_LENGTH: Final = 10**18  # bytes; a server that announces more is not believed

_starting = threading.Lock()  # so that threads which start together share one adapter


def fetch(request: Request) -> Response:
    """Fetch one URL. Safe in any thread, and never raises: what went wrong is the response's `failure`.

    The failure is STALE if the server had closed a kept-alive connection. The caller may then send the request again.
    """
    response = Response(request.url, fetched_at=time.time())
    start = time.monotonic()
    exchange.begin(start + request.timeout, request.public_only)
    proxy = ""
    try:
        prepared = _prepare(restored(request))
        with _starting:
            transport = adapter.adapter_for(exchange.origin, request.ca_bundle)
        proxy = transport.proxy
        # Not through a Session, which would read a redirect's body whole and add passwords from .netrc.
        with closing(cast(urllib3.HTTPResponse, transport.send(prepared, stream=True))) as answer:
            _read(answer, request, response, proxy)
    except Exception as error:
        response.failure = _failure(error, request, proxy)
    if response.failure is STALE:
        transport.renew_pool()  # the server has probably closed its other idle connections too
    elif exchange.sent_at:
        response.status, response.private = exchange.status, exchange.private
    response.load_time = time.monotonic() - start
    # With no answer we cannot know when the request was sent, so assume the latest time, which is the politest.
    response.sent_after = exchange.sent_at - start if response.status and exchange.sent_at else response.load_time
    return redacted(response, request.secrets)


def close() -> None:
    """Drop the idle connections, and forget what the environment said about proxies and certificates."""
    adapter.close_idle()
    tls_context.cache_clear()


def _prepare(request: Request) -> requests.PreparedRequest:
    if not (parts := _URL.match(request.url)):
        raise FetchError("protocol", "only http and https URLs can be fetched")
    scheme, authority, target = parts.groups()
    exchange.origin = scheme + authority
    # A normalised URL is left exactly as it is; any other must not break the request line.
    exchange.target = quote_from_bytes(raw_bytes(target if target.startswith("/") else f"/{target}"), _VISIBLE)
    given = {name.title(): raw_bytes(value.strip(" \t")) for name, value in request.headers}
    accept = "*/*" if request.body == "any" else _ACCEPT_TEXT
    prepared = requests.PreparedRequest()
    prepared.method, prepared.url, prepared.body = request.method, f"{exchange.origin}/", request.payload
    prepared.prepare_headers({"Host": authority, "Accept": accept, "Accept-Encoding": "gzip, deflate, br", **given})
    prepared.prepare_content_length(request.payload)
    return prepared


def _read(answer: urllib3.HTTPResponse, request: Request, response: Response, proxy: str) -> None:
    if answer.status == 408 and exchange.reused:
        response.failure = STALE
        return
    response.headers = tuple([_header(name.lower(), value) for name, value in answer.headers.iteritems()])
    response.size = length if (length := answer.length_remaining or 0) < _MAX_CONTENT_LENGTH else 0
    if answer.status < 300 and body.is_wanted(request, response.media_type):
        response.body = body.read_body(request, response, answer)
        if response.body is not None:
            response.size = len(response.body)
    elif answer.status >= 300 or answer.length_remaining == 0:
        body.drain(answer)
    if answer.status in REDIRECTS:
        response.location = _location(request.url, answer)
    elif answer.status == 407 and proxy and not request.url.startswith("https"):
        raise FetchError("proxy", "the proxy wants a user name and password that it accepts")


def _location(url: str, answer: urllib3.HTTPResponse) -> str:
    written = next(filter(None, answer.headers.getlist("location")), None)
    if written is None:
        raise FetchError("bad-redirect", "the redirect names no target")
    # Browsers escape the bytes as they came, and guess at no encoding.
    target = resolve(url, quote_from_bytes(written.encode("latin-1"), _VISIBLE + b"\t"))
    if target is None:
        raise FetchError("bad-redirect", "the redirect's target is not a URL")
    return target


def _failure(error: BaseException, request: Request, proxy: str) -> Failure:
    first = _unwrapped(error)
    cause, reason = _explain(first, request)
    if exchange.reused and not exchange.status and isinstance(first, ConnectionError | ssl.SSLError | FetchError):
        return STALE
    at_the_proxy = cause in ("dns", "connect") or isinstance(error, requests.exceptions.ProxyError)
    if proxy and at_the_proxy and not exchange.sent_at:
        return Failure("proxy", f"the proxy at {split(proxy).origin} failed: {reason}")
    return Failure(cause, reason)


def _unwrapped(error: BaseException) -> BaseException:
    """The error inside those that requests and urllib3 have put round it."""
    if not isinstance(error, requests.RequestException | urllib3.exceptions.HTTPError):
        return error
    inner = next((each for each in (*error.args, error.__cause__) if isinstance(each, BaseException)), None)
    return error if inner is None else _unwrapped(inner)


def _explain(error: BaseException, request: Request) -> tuple[str, str]:
    """An error's cause, and a reason that quotes nothing sent or received."""
    match error:
        case FetchError():
            return error.args[0], error.args[1]
        case TimeoutError():
            return "timeout", f"no complete answer came within {request.timeout:g} s"
        case ssl.SSLCertVerificationError():
            return "tls", f"the certificate is not trusted ({error.verify_message.rstrip('.')})"
        case ssl.SSLError():
            return "tls", f"TLS failed ({(error.reason or 'cut short').lower().replace('_', ' ')})"
        case ConnectionError():
            return "protocol", "the server hung up before its answer was complete"
        case EOFError():
            return "protocol", "the compressed body is cut short"
        case _ if isinstance(error, DECODING_ERRORS):
            return "protocol", "the compressed body is damaged"
        case HTTPException():
            return "protocol", "the body was cut short or wrongly framed"
        case urllib3.exceptions.InvalidHeader():
            return "protocol", "the server announced two different lengths"
        case ValueError():
            return "protocol", "the request holds a character that HTTP forbids"
        case OSError() if refusal := _TUNNEL_REFUSED.match(str(error)):
            return "proxy", f"it answered {refusal[1]} when asked for a tunnel"
        case OSError():
            return "protocol", f"the connection broke ({(error.strerror or 'unknown error').lower()})"
    return "protocol", f"the request failed unexpectedly ({type(error).__name__})"


def _header(name: str, value: str) -> tuple[str, str]:
    """http.client reads a header as Latin-1, but most that are not ASCII are UTF-8.

    A cookie must go back byte for byte, so in Set-Cookie the other bytes become surrogates, which `raw_bytes` undoes.
    """
    try:
        return name, value.encode("latin-1").decode(errors="surrogateescape" if name == "set-cookie" else "strict")
    except UnicodeError:
        return name, value
