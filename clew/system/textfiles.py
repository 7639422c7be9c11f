"""Reading a user's text file, however their editor or spreadsheet saved it."""

import re
from itertools import islice
from pathlib import Path

from clew.errors import UsageError

MAX_BYTES = 64_000_000

_SIGNATURES = (
    (b"PK\x03\x04", "a spreadsheet, a word processor's document or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel or Word document"),
    (b"{\\rtf", "a rich text (RTF) document"),
    (b"%PDF-", "a PDF document"),
    (b"\x1f\x8b", "compressed with gzip"),
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # in what was saved from a terminal
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


def read_text(path: Path, what: str, max_bytes: int | None = None) -> str:
    """The file's text with LF line ends. `what` names the file in messages, as in "seeds file"."""
    name = f"The {what.removeprefix('the ')} {path}"
    max_bytes = max_bytes or MAX_BYTES
    try:
        with path.open("rb") as file:
            data = b"".join(islice(iter(lambda: file.read(1_000_000), b""), max_bytes // 1_000_000 + 1))
    except FileNotFoundError:
        raise UsageError(f"{name} does not exist. Check the path.") from None
    except OSError as error:
        if path.is_dir():
            raise UsageError(f"{name} is a folder. Give the path of a text file.") from None
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise UsageError(f"{name} is larger than {max_bytes // 1_000_000} MB. Check that it is the right file.")
    for signature, kind in _SIGNATURES:
        if data.startswith(signature):
            raise UsageError(f"{name} is {kind}. Save it as plain text.")
    # DOS tools end a file with Ctrl-Z, and concatenated files keep their byte order marks.
    text = _COLOUR.sub("", decode(data)[0]).rstrip("\x1a").replace("\ufeff", "")
    if _CONTROL.search(text):
        raise UsageError(f"{name} is not text. Save it as plain text, in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, what: str) -> list[str]:
    """The file's lines, stripped, without blank ones and those that start with "#"."""
    lines = (line.strip() for line in read_text(path, what).split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def decode(data: bytes, declared: str | None = None) -> tuple[str, str]:
    """Bytes as text, as a browser reads them, and the name of their encoding. Invalid bytes become U+FFFD.

    A byte order mark decides, then `declared`, which is a name from the WHATWG Encoding Standard, then detection.
    """
    from turbohtml.detect import detect  # imported here, so that commands which read no file start sooner

    match = detect(data[:3] if declared else data)
    name = (match.encoding if match.bom else declared or match.encoding) or "utf-8"
    name = name.lower().removesuffix("-sig")
    return data.decode(f"whatwg-{name}").removeprefix("\ufeff"), name
