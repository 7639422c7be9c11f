"""One record of the course's CBOR corpus: its key, its file's name, and its fields."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from clew.archives.archive import BadRecord

is_record_name = re.compile("[0-9a-f]{56}").fullmatch

# What a browser escapes and a page's author may not have: bytes beyond ASCII, and space " ' < > ^ ` { | }.
_BEYOND_ASCII = re.compile(r"(?:%[89A-F][0-9A-F])+")
_PUNCTUATION = re.compile(r"%(?:2[027]|3[CE]|5E|60|7[BCD])")
_INT, _TEXT, _BOOL, _NULL, _PAIRS = 1, 3, 4, 5, 11


def course_key(url: str) -> str:
    """The text whose hash names a URL's record: the URL without scheme, ;params, trailing slash or fragment."""
    rest, _, query = url.partition("#")[0].partition("?")
    rest = rest.partition("://")[2] or rest.removeprefix("//")
    if ";" in rest and "/" in rest:
        folder, _, last = rest.rpartition("/")
        rest = f"{folder}/{last.partition(';')[0]}"
    rest = rest.removesuffix("/")
    return f"{rest}?{query}" if query else rest


def key_digest(key: str) -> bytes:
    return hashlib.sha224(key.encode("utf-8", "surrogatepass")).digest()


def file_name(key: str) -> str:
    return key_digest(key).hex()


def other_spellings(key: str, spelling: str | None) -> Iterator[str]:
    """The keys under which a writer that did not normalise may have stored a page, likeliest first."""
    if spelling:
        yield course_key(spelling)
    forms = [key]
    if "%" in key:
        spaced = key.replace("%20", " ")
        plain = _PUNCTUATION.sub(_unescape, key)
        forms += [spaced, plain, *(_BEYOND_ASCII.sub(_unescape, form) for form in (key, spaced, plain))]
    if "~" in key or "%7" in key:
        tilded = [form.replace("%7E", "~").replace("%7e", "~") for form in forms]
        forms += [form.replace("~", tilde) for tilde in ("~", "%7E", "%7e") for form in tilded]
    yield from list(dict.fromkeys(forms))[1:]


def _unescape(match: re.Match[str]) -> str:
    try:
        return unquote(match[0], errors="strict")
    except UnicodeDecodeError:
        return match[0]


@dataclass(slots=True)
class Record:
    code: int
    headers: list[tuple[str, str]]  # names as the server cased them
    content: bytes | str | None = None
    is_redirected: bool = False
    final_url: str | None = None
    error_reason: str | None = None
    url: str | None = None  # only our own exports store it, to name both sides of a collision

    def header(self, name: str) -> str | None:
        """The last value of a header, named in lower case."""
        return next((value for key, value in reversed(self.headers) if key.lower() == name), None)


def _refuse(*_: object) -> None:
    raise ValueError


# CBOR's references to earlier values. No corpus uses them, and they let a small file expand to a huge record.
_REFERENCES = {25: _refuse, 29: _refuse}


def decode(data: bytes) -> Record:
    """Raises BadRecord."""
    import cbor2

    try:
        fields = cbor2.loads(data, str_errors="replace", semantic_decoders=_REFERENCES)
    except cbor2.CBORDecodeEOF:
        raise BadRecord("the record is cut short" if data else "the record is empty") from None
    except Exception:  # CBOR's tags run other decoders, for dates and patterns, with errors of their own
        raise BadRecord("the file is not a corpus record") from None
    try:
        code, content = int(_value(fields, b"http_code")), _value(fields, b"raw_content")
        if not 0 <= code <= 999 or not isinstance(content, bytes | str | None):
            raise ValueError
        pairs = [(_value(pair, b"k"), _value(pair, b"v")) for pair in _value(fields, b"http_headers") or ()]
        return Record(
            code,
            [(_header_text(name), _header_text(value)) for name, value in pairs if value is not None],
            content,
            bool(_value(fields, b"is_redirected")),
            _text(_value(fields, b"final_url")),
            _text(_value(fields, b"error_reason")),
            _text(_value(fields, b"url")),
        )
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise BadRecord("the file is not a corpus record") from None


def _value(fields: Any, name: bytes) -> Any:
    wrapped = fields.get(name)
    return None if wrapped is None else wrapped.get(b"value")


def _text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace") or None
    return value if isinstance(value, str) and value else None


def _header_text(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.decode("latin-1")
    if isinstance(value, list | tuple):  # a header that was sent more than once
        return ", ".join(_text(item.get(b"value")) or "" for item in value)
    return str(value)


def encode(record: Record) -> bytes:
    import cbor2

    # The starter code compares header names with bytes.
    headers = [
        {b"k": _wrap(name.encode("utf-8", "replace")), b"v": _wrap(value.encode("utf-8", "replace"))}
        for name, value in record.headers
    ]
    fields = {
        b"http_code": _wrap(record.code),
        b"http_headers": {b"type": _PAIRS, b"value": headers},
        b"is_redirected": _wrap(record.is_redirected),
        b"final_url": _wrap(record.final_url),
        b"download_complete": _wrap(record.error_reason is None),
    }
    optional = {b"error_reason": record.error_reason, b"url": record.url, b"raw_content": record.content}
    return cbor2.dumps(fields | {name: _wrap(value) for name, value in optional.items() if value is not None})


def _wrap(value: int | bytes | str | None) -> dict[bytes, object]:
    if value is None:
        return {b"type": _NULL}
    kind = _BOOL if isinstance(value, bool) else _INT if isinstance(value, int) else _TEXT
    return {b"type": kind, b"value": value}
