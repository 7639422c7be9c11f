"""Reading a user's text file, however their editor or spreadsheet saved it."""

import codecs
import re
from pathlib import Path

from clew.errors import UsageError

MAX_BYTES = 64_000_000

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SIGNATURES = (
    (b"PK\x03\x04", "a spreadsheet, a word processor's document or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel or Word document"),
    (b"{\\rtf", "a rich text (RTF) document"),
    (b"%PDF-", "a PDF document"),
    (b"\x1f\x8b", "compressed with gzip"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


def read_text(path: Path, what: str) -> str:
    """The file's text with LF line ends. `what` names the file in messages, as in "seeds file"."""
    name = f"The {what.removeprefix('the ')} {path}"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise UsageError(f"{name} does not exist. Check the path.") from None
    except OSError as error:
        if path.is_dir():
            raise UsageError(f"{name} is a folder. Give the path of a text file.") from None
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES // 1_000_000} MB. Check that it is the right file.")
    for signature, kind in _SIGNATURES:
        if data.startswith(signature):
            raise UsageError(f"{name} is {kind}. Save it as plain text.")
    # DOS tools end a file with Ctrl-Z, and files joined together keep their marks.
    text = decode(data).rstrip("\x1a").replace("\ufeff", "")
    if _CONTROL.search(text):
        raise UsageError(f"{name} is not text. Save it as plain text, in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, what: str) -> list[str]:
    """The file's lines, stripped, without blank ones and those that start with "#"."""
    lines = (line.strip() for line in read_text(path, what).split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def decode(data: bytes) -> str:
    """Text that declares no encoding: UTF-16 or UTF-32 if it looks so, UTF-8 if valid, else windows-1252."""
    if encoding := wide_encoding(data):
        return data.decode(encoding, "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode()
    except UnicodeDecodeError:
        # Line by line, since a file that two programs have written to can hold both.
        return "".join(map(_decode_line, data.splitlines(keepends=True)))


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that fits, told by a byte order mark or by where the zero bytes fall."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    if b"\0" not in head:
        return None
    zeros = [head[at::4].count(0) * 2 > len(head[at::4]) for at in range(4)]
    match zeros:
        case [False, _, True, True]:
            return "utf-32-le"
        case [True, True, _, False]:
            return "utf-32-be"
        case [False, True, False, True]:
            return "utf-16-le"
        case [True, False, True, False]:
            return "utf-16-be"
    return None


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")
