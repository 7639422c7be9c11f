"""Writing to a terminal that may lack Unicode support, or may have been closed."""

import errno
import io
import os
import stat
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from clew.system.files import expanded, write_text
from clew.system.terminal import printable


class _WindowsPipe(io.FileIO):
    """Raises BrokenPipeError for a closed pipe, which Windows reports as "invalid argument"."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def prepare() -> None:
    """An emoji in a title must not stop a crawl on a console that cannot show it."""
    if os.name == "nt" and sys.stdout is sys.__stdout__ and sys.stdout and stat.S_ISFIFO(os.fstat(1).st_mode):
        sys.stdout.flush()
        pipe = io.BufferedWriter(_WindowsPipe(1, "w", closefd=False))
        sys.stdout = io.TextIOWrapper(pipe, sys.stdout.encoding, line_buffering=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def say(line: str = "") -> None:
    _write(sys.stdout, line)


def warn(line: str) -> None:
    _write(sys.stderr, line)


def emit(chunks: Iterable[str], output: str | None) -> None:
    if output and output != "-":
        write_text(expanded(output), chunks)
    else:
        sys.stdout.buffer.writelines(chunk.encode(errors="replace") for chunk in chunks)
        sys.stdout.buffer.flush()


def _write(stream: TextIO, line: str) -> None:
    try:
        print(printable(line), file=stream, flush=True)
    except OSError:  # the terminal was closed, and the crawl still has saving to do
        discard(stream)


def discard(stream: TextIO) -> None:
    """Redirect a stream to the null device, so that Python's flush at exit does not fail too."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
