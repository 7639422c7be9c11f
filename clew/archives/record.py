"""One record of the course's CBOR corpus: its key, its file's name, and its fields."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from clew.archives.archive import stored_headers
from clew.archives.directory import BadRecord
from clew.models import Response

NO_CONNECTION = 499  # the corpus's status code when the server did not answer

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
    """A record's fields as they were stored, which is how the starter code shows them."""

    code: int
    headers: list[tuple[str, str]]  # names as the server cased them
    content: bytes | str | None = None
    is_redirected: bool = False
    final_url: str | None = None
    url: str | None = None  # only our own exports store it, to name both sides of a collision

    def header(self, name: str) -> str | None:
        """The last value of a header, named in lower case."""
        return next((value for key, value in reversed(self.headers) if key.lower() == name), None)


def _refuse(*_: object) -> None:
    raise ValueError


# CBOR's references to earlier values. No corpus uses them, and they let a small file expand to a huge record.
_REFERENCES = {25: _refuse, 29: _refuse}


def decode(data: bytes) -> Record:
    """Read one record of a CBOR corpus. Raises BadRecord if it is damaged."""
    import cbor2

    try:
        wrapped = cbor2.loads(data, str_errors="replace", semantic_decoders=_REFERENCES)
        fields: Any = {name: each.get(b"value") for name, each in wrapped.items() if isinstance(each, dict)}
        code, content = int(fields[b"http_code"]), fields.get(b"raw_content")
        if not 0 <= code <= 999 or not (content is None or isinstance(content, (bytes, str))):
            raise ValueError
        headers = []
        for pair in fields.get(b"http_headers") or ():
            if (value := pair[b"v"].get(b"value")) is not None:
                headers.append((_header_text(pair[b"k"][b"value"]), _header_text(value)))
    except cbor2.CBORDecodeEOF:
        raise BadRecord("the record is cut short" if data else "the record is empty") from None
    except Exception:  # a field may have any type, and CBOR's tags run other decoders with errors of their own
        raise BadRecord("the file is not a corpus record") from None
    is_redirected = bool(fields.get(b"is_redirected"))
    return Record(code, headers, content, is_redirected, _text(fields.get(b"final_url")), _text(fields.get(b"url")))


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
    if isinstance(value, (list, tuple)):  # a header that was sent more than once
        return ", ".join(_text(item.get(b"value")) or "" for item in value)
    return str(value)


def encode(response: Response) -> bytes:
    import cbor2

    # The starter code compares header names with bytes.
    headers = [
        {b"k": _wrap(name.encode("utf-8", "replace")), b"v": _wrap(value.encode("utf-8", "replace"))}
        for name, value in stored_headers(response)
    ]
    fields = {
        b"http_code": _wrap(response.status or NO_CONNECTION),
        b"http_headers": {b"type": _PAIRS, b"value": headers},
        b"is_redirected": _wrap(response.final_url is not None),
        b"final_url": _wrap(response.final_url),
        b"download_complete": _wrap(response.failure is None),
    }
    if response.failure:
        fields[b"error_reason"] = _wrap(response.failure.reason)
    fields[b"url"] = _wrap(response.url)
    if (body := response.body) is not None:
        fields[b"raw_content"] = _wrap(body.decode(response.charset, "replace") if response.charset else body)
    return cbor2.dumps(fields)


def _wrap(value: int | bytes | str | None) -> dict[bytes, object]:
    if value is None:
        return {b"type": _NULL}
    kind = _BOOL if isinstance(value, bool) else _INT if isinstance(value, int) else _TEXT
    return {b"type": kind, b"value": value}
