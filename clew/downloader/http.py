"""One hop of a live fetch. Redirects, cookies, retries and pacing are the caller's."""

import atexit
import re
import ssl
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException
from typing import Any, Final, cast
from urllib.parse import quote_from_bytes

import brotli
from requests import PreparedRequest
from requests.adapters import HTTPAdapter

from clew.archives.codings import MAX_CODINGS
from clew.downloader.connections import ProxyError, Route, StaleError, close, release, route_to
from clew.downloader.wire import Answer, FetchError
from clew.models import REDIRECTS, Failure, Request, Response
from clew.parsing.sniffing import SNIFFED_BYTES, Format, format_of, is_readable
from clew.urls import resolve

__all__ = ["STALE", "close", "fetch"]

# An unwanted body is read, to keep its connection, only while that is cheaper than a new one.
DRAIN_BYTES: Final = 65_536
DRAIN_SECONDS: Final = 0.25

STALE: Final = Failure("protocol", "the server hung up on a connection that it had kept alive")

_PIECE: Final = 262_144  # the most that is read or inflated at a time
_ACCEPT_TEXT: Final = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_URL: Final = re.compile(r"(https?://)(?:[^/?#]*@)?([!$-.0-;=A-~]+)(?=[/?#]|$)([^#]*)")
_VISIBLE: Final = bytes(range(0x21, 0x7F))
_NAME: Final = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_LINE_BREAK: Final = re.compile(r"[\r\n\0]")

atexit.register(close)


class _Prepared(PreparedRequest):
    """A request made by hand, since preparing one re-quotes its URL."""

    def __init__(self, route: Route, target: str, headers: dict[str, str], request: Request) -> None:
        self.method, self.url, self.body = request.method, target, request.payload
        self.headers = cast(Any, headers)
        self.route = route


class _Adapter(HTTPAdapter):
    """requests' adapter, less the work that a Route does once for a whole origin."""

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return request.route

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """A Route always verifies."""

    def request_url(self, request: Any, proxies: Any) -> Any:
        return request.url

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp


_ADAPTER: Final = _Adapter()


def fetch(request: Request, resend: bool = True) -> Response:
    """Fetch one URL. Safe in any thread, and never raises: what went wrong is the response's `failure`.

    A request that meets a stale connection is sent again at once. A caller that keeps a pace turns `resend` off,
    and gets the failure STALE.
    """
    response = Response(request.url, fetched_at=time.time())
    start = time.monotonic()
    answer = None
    try:
        answer = _send(_prepare(request), start + request.timeout, resend)
        response.status = answer.status
        response.sent_after = answer.sent_at - start
        try:
            answer.read_fields()
        finally:
            response.headers = tuple([(_text(name), _text(value)) for name, value in answer.fields])
        response.size = answer.length or 0
        if answer.status >= 300:
            _drain(answer, start + request.timeout)
            if answer.status in REDIRECTS:
                response.location = _location(request.url, answer)
            elif answer.status == 407 and answer.connection.route.forwarded:
                raise FetchError("proxy", "the proxy wants a user name and password that it accepts")
        elif _is_wanted(request, response.media_type):
            response.body = _read_body(request, response, answer, start + request.timeout)
            if response.body is not None:
                response.size = len(response.body)
    except Exception as error:
        response.failure = _failure(error, request)
    finally:
        if answer is not None:
            release(answer, reusable=response.failure is None)
    response.load_time = time.monotonic() - start
    if answer is None:
        # When the request left is unknown, and the latest moment is the polite one to assume.
        response.sent_after = response.load_time
    return response


def _is_wanted(request: Request, media_type: str) -> bool:
    if request.body == "html":
        return media_type in ("text/html", "application/xhtml+xml")
    return request.body == "any" or (request.body == "text" and is_readable(media_type))


def _send(prepared: _Prepared, deadline: float, resend: bool) -> Answer:
    while (left := deadline - time.monotonic()) > 0:
        try:
            return cast(Answer, _ADAPTER.send(prepared, stream=True, timeout=left))
        except StaleError:
            if not resend:
                raise
    raise TimeoutError


def _prepare(request: Request) -> _Prepared:
    parts = _URL.match(request.url)
    if not parts:
        raise FetchError("protocol", "only http and https URLs can be fetched")
    scheme, authority, target = parts.groups()
    if not target.startswith("/"):
        target = f"/{target}"
    headers = {
        "Host": authority,
        "Accept": _ACCEPT_TEXT if request.body in ("text", "html") else "*/*",
        "Accept-Encoding": "gzip, deflate, br",
    }
    given: set[str] = set()
    for name, value in request.headers:
        if not _NAME.fullmatch(name) or _LINE_BREAK.search(value):
            raise FetchError("protocol", "a header of the request holds a character that HTTP forbids")
        name = name.title()
        if name in given:
            value = f"{headers[name]}{'; ' if name == 'Cookie' else ', '}{value}"
        headers[name] = value
        given.add(name)
    if not _NAME.fullmatch(request.method):
        raise FetchError("protocol", "the request's method holds a character that HTTP forbids")
    if request.payload is not None or request.method == "POST":
        headers["Content-Length"] = str(len(request.payload or b""))
    # A normalised URL is left exactly as it is; any other must not break the request line.
    target = quote_from_bytes(target.encode("utf-8", "surrogateescape"), _VISIBLE)
    return _Prepared(route_to(scheme + authority, request.ca_bundle), target, headers, request)


def _failure(error: BaseException, request: Request) -> Failure:
    if error.args and isinstance(error.args[0], OSError):  # wrapped by requests
        error = error.args[0]
    if isinstance(error, StaleError):
        return STALE
    if isinstance(error, TimeoutError):
        return Failure("timeout", f"no complete answer came within {request.timeout:g} s")
    return Failure(*_explain(error))


def _explain(error: BaseException) -> tuple[str, str]:
    """An error's cause, and a reason that quotes nothing sent or received."""
    match error:
        case FetchError():
            return error.args[0], error.args[1]
        case ProxyError(__cause__=BaseException() as cause):
            return "proxy", f"the proxy at {error} failed: {_explain(cause)[1]}"
        case TimeoutError():
            return "timeout", "the answer did not come in time"
        case ssl.SSLCertVerificationError():
            return "tls", f"the certificate is not trusted ({error.verify_message.rstrip('.')})"
        case ssl.SSLError():
            return "tls", f"TLS failed ({(error.reason or 'cut short').lower().replace('_', ' ')})"
        case ConnectionError():
            return "protocol", "the server hung up before its answer was complete"
        case HTTPException():
            return "protocol", "the body was cut short or wrongly framed"
        case OSError():
            return "protocol", f"the connection broke ({(error.strerror or 'unknown error').lower()})"
    return "protocol", f"the request failed unexpectedly ({type(error).__name__})"


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _location(url: str, answer: Answer) -> str:
    written = next((value for name, value in answer.fields if name == b"location" and value), None)
    if written is None:
        raise FetchError("bad-redirect", "the redirect names no target")
    # Browsers escape the bytes as they came, and guess at no encoding.
    target = resolve(url, quote_from_bytes(written, _VISIBLE + b"\t"))
    if target is None:
        raise FetchError("bad-redirect", "the redirect's target is not a URL")
    return target


def _drain(answer: Answer, deadline: float) -> None:
    if answer.will_close or (answer.length or 0) > DRAIN_BYTES:
        return
    answer.connection.allow(min(deadline, time.monotonic() + DRAIN_SECONDS))
    answer.will_close = True
    room = DRAIN_BYTES
    with suppress(Exception):  # the status is the answer, whatever becomes of the body
        for piece in _received(answer):
            room -= len(piece)
            if room < 0:
                return
        answer.will_close = False


def _read_body(request: Request, response: Response, answer: Answer, deadline: float) -> bytes | None:
    """The decoded body, or None if only text is wanted and its first bytes show that it is none."""
    declared = ",".join([value for name, value in response.headers if name == "content-encoding"])
    codings = [coding.strip() for coding in declared.lower().split(",")]
    if len(codings) > MAX_CODINGS or "zstd" in codings or "compress" in codings:
        raise FetchError("protocol", "the body is compressed in a way that was not asked for")
    pieces = plain = _received(answer)
    # Like a browser, pass over other labels: servers put "none" and "utf-8" here.
    for coding in reversed(codings):
        if coding in ("gzip", "x-gzip", "deflate"):
            pieces = _inflated(pieces, deadline, gzip=coding != "deflate")
        elif coding == "br":
            pieces = _unbrotlied(pieces, deadline)
    announced_too_large = pieces is plain and response.size > request.max_bytes and not request.truncate
    sniffing = request.body == "text"
    body: list[bytes] = []
    size = 0
    try:
        for piece in pieces if sniffing or not announced_too_large else ():
            body.append(piece)
            size += len(piece)
            # A short body that has all arrived costs nothing more to keep.
            if (
                sniffing
                and size >= SNIFFED_BYTES
                and (answer.length != 0 or size > min(request.max_bytes, DRAIN_BYTES))
            ):
                sniffing = False
                if format_of(b"".join(body), response.media_type, response.header("content-type")) is Format.BINARY:
                    return None
            if size > request.max_bytes or (announced_too_large and not sniffing):
                break
    except (zlib.error, brotli.error):
        raise FetchError("protocol", "the compressed body is damaged") from None
    if announced_too_large or (size > request.max_bytes and not request.truncate):
        raise FetchError("too-large", f"the body is larger than {request.max_bytes:,} bytes")
    return b"".join(body)[: request.max_bytes]


def _received(answer: Answer) -> Iterator[bytes]:
    while answer.length != 0:
        piece = answer.read1(_PIECE)
        if not piece:
            if answer.length:
                raise FetchError("protocol", "the body is shorter than its announced length")
            return
        yield piece


def _inflated(pieces: Iterator[bytes], deadline: float, *, gzip: bool) -> Iterator[bytes]:
    stream = None
    data = b""
    for piece in pieces:
        data += piece
        while data:
            if stream is None or stream.eof:
                if len(data) < 2:
                    break
                is_gzip = data.startswith(b"\x1f\x8b")
                if stream is not None and not (gzip and is_gzip):
                    # Browsers ignore what follows the end, unless it is a further gzip member.
                    for _ in pieces:
                        pass
                    return
                # Servers send "deflate" both with zlib's header, as they should, and without.
                is_zlib = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
                has_header = gzip or is_gzip or is_zlib
                stream = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
            while True:
                _check(deadline)
                inflated = stream.decompress(data, _PIECE)
                yield inflated
                data = stream.unused_data if stream.eof else stream.unconsumed_tail
                if stream.eof or len(inflated) < _PIECE:
                    break
    if data if stream is None else not stream.eof:
        raise FetchError("protocol", "the compressed body is cut short")


def _unbrotlied(pieces: Iterator[bytes], deadline: float) -> Iterator[bytes]:
    stream = brotli.Decompressor()
    begun = False
    for piece in pieces:
        begun = begun or bool(piece)
        while not stream.is_finished():
            _check(deadline)
            inflated = stream.process(piece, output_buffer_limit=_PIECE)
            yield inflated
            piece = b""
            if not inflated and stream.can_accept_more_data():
                break
    if begun and not stream.is_finished():
        raise FetchError("protocol", "the compressed body is cut short")


def _check(deadline: float) -> None:
    """Codings inside one another can work for long without a read, and without output."""
    if time.monotonic() > deadline:
        raise TimeoutError
