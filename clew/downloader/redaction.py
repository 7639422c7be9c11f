"""Keeping the secrets among the user's --header values out of all that is stored.

A site may echo a secret in a header, a redirect, a link or its text. So each answer is redacted as it arrives, before
anything reads it. A request to the seeds' origins gets the secrets back, so that such a link still works.
"""

import html
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from hashlib import pbkdf2_hmac
from typing import Final
from urllib.parse import quote, unquote

from clew.models import Request, Response, Secrets

SHORTEST_SECRET: Final = 8  # characters; shorter text turns up inside other text by chance

_CREDENTIAL_NAME: Final = re.compile(r"auth|credential|key|pass|secret|session|signature|token", re.IGNORECASE)
_DESCRIPTIVE_NAME: Final = re.compile(r"accept.*|content-type|from|host|origin|referer|user-agent", re.IGNORECASE)
_TOKEN_LIKE: Final = re.compile(r"(?=.*\d).*[A-Za-z].*|\d{10,}|.{16,}")
_ADDRESS: Final = re.compile(r"https?://.*|(?:[a-z\d-]+\.)+[a-z]+(?::\d+)?")
_PARAMETER: Final = re.compile(r"""(?:([^\s;,="]+)=(?=[^\s;,=]))?"?([^\s;,"]+)""")  # name="value", or a bare word


@lru_cache(maxsize=8)
def secrets_of(headers: tuple[tuple[str, str], ...], seeds: tuple[str, ...]) -> Secrets | None:
    """What to redact for a crawl. A value that is part of a seed's URL is no secret."""
    placeholders: dict[str, str] = {}
    for secret in dict.fromkeys(secret for name, value in headers for secret in _secrets_in(name, value)):
        if len(secret) >= SHORTEST_SECRET and not any(secret in seed for seed in seeds):
            # A slow, short hash is the same in every run, and no page can guess it to have the secret put in a URL.
            tag = "redacted" + pbkdf2_hmac("sha256", raw_bytes(secret), b"clew", 50_000, dklen=4).hex()
            for spelling in (secret, html.escape(secret), secret.replace("/", r"\/")):
                placeholders.setdefault(spelling, f"{tag}a")
            for safe in ("", "/"):
                escaped = quote(raw_bytes(secret), safe)
                for spelling in (escaped, re.sub("%..", lambda match: match[0].lower(), escaped)):
                    placeholders.setdefault(spelling, f"{tag}b")
    credentials = tuple((name.lower(), value) for name, value in headers if _CREDENTIAL_NAME.search(name))
    return Secrets(tuple(placeholders.items()), credentials) if placeholders or credentials else None


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """A credential's value, and whatever looks like a token. Redacting "production" or "english" would damage pages."""
    parameters = [] if _DESCRIPTIVE_NAME.fullmatch(name) else _PARAMETER.findall(value)
    if _CREDENTIAL_NAME.search(name):
        yield value.split(" ", 1)[-1] if name.lower().endswith("authorization") else value  # without its scheme
    if value.lower().startswith("basic "):
        with suppress(ValueError):
            parameters.append(("password", b64decode(value.partition(" ")[2]).decode().partition(":")[2]))
    for key, word in parameters:
        if _CREDENTIAL_NAME.search(key) or (_TOKEN_LIKE.fullmatch(word) and not _ADDRESS.fullmatch(word)):
            yield from (word, unquote(word))


def redacted(response: Response, secrets: Secrets | None) -> Response:
    """The response with placeholders for secrets. Set-Cookie is left for the jar, which saves no cookie with one."""
    if not secrets:
        return response
    headers = tuple(
        (name, value if name == "set-cookie" else _replaced(value, secrets.placeholders))
        for name, value in response.headers
        if (name, value) not in secrets.credentials
    )
    location = response.location and _replaced(response.location, secrets.placeholders)
    body = response.body and _replaced_bytes(response.body, secrets.placeholders)
    return replace(response, headers=headers, location=location, body=body, size=len(body) if body else response.size)


def restored(request: Request) -> Request:
    """The request with its secrets in the place of their placeholders."""
    if not request.secrets:
        return request
    pairs = tuple((placeholder, spelling) for spelling, placeholder in reversed(request.secrets.placeholders))
    path_start = request.url.find("/", len("https://"))  # the host must stay the one that was trusted
    return replace(
        request,
        url=request.url[:path_start] + _replaced(request.url[path_start:], pairs),
        headers=tuple((name, _replaced(value, pairs)) for name, value in request.headers),
        payload=request.payload and _replaced_bytes(request.payload, pairs),
    )


def _replaced(text: str, pairs: tuple[tuple[str, str], ...]) -> str:
    return _replaced_bytes(raw_bytes(text), pairs).decode(errors="surrogateescape")


def _replaced_bytes(data: bytes, pairs: tuple[tuple[str, str], ...]) -> bytes:
    """The longest first, since one secret may hold another. Of two pairs for one text, the last counts."""
    for old, new in sorted(dict(pairs).items(), key=lambda pair: -len(pair[0])):
        data = data.replace(raw_bytes(old), raw_bytes(new))
    return data


def raw_bytes(text: str) -> bytes:
    """UTF-8, except that bytes which could not be decoded go back as they came."""
    return text.encode(errors="surrogateescape")
