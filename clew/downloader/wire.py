"""One connection and the answer on it: a deadline over every wait, and the head of a response."""

import http.client
import io
import re
import socket
from time import monotonic
from typing import Any, Final, cast

MAX_HEAD_BYTES: Final = 256_000  # of a response's headers, with those of any 1xx before it

_SLACK: Final = 0.05  # how late a deadline may strike; it spares a system call before most reads
_STATUS_LINE: Final = re.compile(rb"HTTP/1\.(\d) +([1-9]\d\d)(?:\s|$)")


class FetchError(Exception):
    """A failure whose cause is known. Its two arguments are those of a Failure."""


class Connection:
    """A socket on which no wait outlasts the deadline."""

    def __init__(self, sock: Any, route: Any, deadline: float, under: "Connection | None" = None) -> None:
        self.sock = sock
        self.route = route  # the Route that made it
        self.under = under  # the connection to an HTTPS proxy, when TLS runs inside it
        self.idle_since = 0.0
        self._deadline, self._timeout = deadline, -1.0

    def allow(self, deadline: float) -> None:
        self._deadline = deadline
        if self.under:
            self.under.allow(deadline)

    def arm(self) -> None:
        left = self._deadline - monotonic()
        if left <= 0:
            raise TimeoutError
        if not left <= self._timeout <= left + _SLACK:
            self._timeout = left + _SLACK / 2
            self.settimeout(self._timeout)

    def settimeout(self, seconds: float) -> None:
        if not self.under:
            self.sock.settimeout(seconds)

    def sendall(self, data: bytes) -> None:
        self.arm()
        self.sock.sendall(data)

    def recv(self, size: int) -> bytes:
        self.arm()
        return cast(bytes, self.sock.recv(size))

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self), 65536)

    def fileno(self) -> int:
        return cast(int, self.sock.fileno())

    def close(self) -> None:
        self.sock.close()


class _Reader(io.RawIOBase):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.arm()
        return cast(int, self._connection.sock.recv_into(buffer, len(buffer)))


class Answer(http.client.HTTPResponse):
    """A response whose body http.client frames.

    The head is read here: the library's way, through the email parser, costs more than all the rest of a
    request, stops at the first odd line, and takes 103 Early Hints for the final answer.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__(cast(socket.socket, connection))
        self.connection = connection
        self.fields: list[tuple[bytes, bytes]] = []  # names in lower case
        self.sent_at = monotonic()
        self._room = MAX_HEAD_BYTES

    def read_status(self) -> None:
        """Read up to the end of the final status line."""
        while True:
            line = self._line()
            if not line:  # some servers end a body with a spare line break
                continue
            match = _STATUS_LINE.match(line)
            if not match:
                raise FetchError("protocol", "the server's answer is not HTTP")
            if int(match[2]) >= 200:
                self.version, self.status = 10 + int(match[1]), int(match[2])
                return
            while self._line():
                pass

    def read_fields(self) -> None:
        """Read the headers, and learn from them where the body ends."""
        fields = self.fields
        while line := self._line():
            name, colon, value = line.partition(b":")
            if line[0] in b" \t" and fields:
                fields[-1] = (fields[-1][0], fields[-1][1] + b" " + line.strip())
            elif colon:
                fields.append((name.strip().lower(), value.strip()))
        last = dict(fields)
        wish = last.get(b"connection", b"").lower()
        self.will_close = b"close" in wish or (self.version == 10 and b"keep-alive" not in wish)
        self.chunked, self.chunk_left, self.length = False, None, None
        if self.status in (204, 304):
            self.length = 0
        elif last.get(b"transfer-encoding", b"").lower().endswith(b"chunked"):
            self.chunked = True
        else:
            values = b",".join([value for name, value in fields if name == b"content-length"])
            lengths = {value.strip() for value in values.split(b",")}
            if len(lengths) > 1:
                raise FetchError("protocol", "the server announced two different lengths")
            length = lengths.pop()
            if length.isdigit() and len(length) < 19:
                self.length = int(length)
            else:
                self.will_close = True

    def _line(self) -> bytes:
        line = self.fp.readline(self._room)
        self._room -= len(line)
        if self._room <= 0:
            raise FetchError("protocol", f"the headers are longer than {MAX_HEAD_BYTES:,} bytes")
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return line.rstrip(b"\r\n")
