"""robots.txt, by RFC 9309.

Protego, the usual library, matches agents by prefix, counts a rule's "?" as three octets and takes "%3F" for "?".
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from clew.system.textfiles import decode

MAX_BYTES = 512_000  # the 500 KiB that the RFC asks a crawler to read

# Common misspellings and a missing colon are forgiven, as the large search engines forgive them.
_LINE = re.compile(
    rb"""\s*(?: (?P<agent>user[-\ _]?agent) | (?P<allow>allow) | (?P<disallow>diss?all?ow|diasllow|disallaw)
              | (?P<delay>crawl[-\ _]?delay) | (?P<sitemap>site-?maps?)
         )(?:\s*:|\s)""",
    re.I | re.X,
)
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(\xbb\xbf?)?")  # whole, or as far as it survived an editor
_TOKEN = re.compile(r"[\w-]+(?:\.[a-z_][\w-]*)*", re.A)
_LIKE_A_BROWSER = re.compile(r"\Amozilla/.*?compatible;\s*")
_SECONDS = re.compile(rb"\+?(\d{1,100}(\.\d*)?|\.\d+)([eE]-?\d)?")
_VISIBLE = bytes(range(0x21, 0x7F))
_ESCAPE = re.compile(rb"%([0-9A-Fa-f]{2})")
_DELIMITERS = b"/?#&;%"  # escaped, these mean something else
_ORIGIN = re.compile(r"\A[^:/?#]+://[^/?#]*")


class _Rule(NamedTuple):
    """Of the rules that match a URL, the one that sorts highest decides: the longest, and then one that allows."""

    octets: int
    allows: bool
    parts: list[bytes]  # the text between its wildcards
    anchored: bool

    @classmethod
    def read(cls, pattern: bytes, allows: bool) -> "_Rule":
        path, mark, query = pattern.removesuffix(b"$").partition(b"?")
        parts = [_canonical(part) for part in (path + mark + _unescape_query(query)).split(b"*")]
        anchored = pattern.endswith(b"$")
        return cls(len(quote_from_bytes(b"*".join(parts), _VISIBLE)) + anchored, allows, parts, anchored)

    def matches(self, target: bytes) -> bool:
        if not target.startswith(self.parts[0]):
            return False
        end = len(self.parts[0])
        for part in self.parts[1:]:
            if (found := target.find(part, end)) < 0:
                return False
            end = found + len(part)
        return not self.anchored or (target.endswith(self.parts[-1]) if self.parts[1:] else end == len(target))


class Robots:
    """What one robots.txt asks of the crawler whose User-Agent header is `agent`."""

    def __init__(self, body: bytes, agent: str) -> None:
        lines, name = list(_directives(body)), product_token(agent)
        if name not in (_group_name(value) for kind, value in lines if kind == "agent"):
            name = "*"
        rules, delays = [], []
        is_ours = awaits_delay = has_rules = False  # of the group being read
        for kind, value in lines:
            if kind == "agent":
                if has_rules:
                    is_ours = awaits_delay = has_rules = False
                if _group_name(value) == name:
                    is_ours = awaits_delay = True
            elif kind == "delay" and awaits_delay and _SECONDS.fullmatch(value):
                # A delay does not end the group's list of agents, but it is meant only for those above it.
                delays.append(float(value))
                awaits_delay = False
            elif kind in ("allow", "disallow"):
                has_rules = True
                if is_ours and value:
                    rules.append(_Rule.read(value, kind == "allow"))
        sitemaps = (decode(value)[0] for kind, value in lines if kind == "sitemap" and value)
        self.sitemaps, self.delay = list(dict.fromkeys(sitemaps)), max(delays, default=None)
        self._rules = sorted(rules, reverse=True)
        self._starts = tuple({rule.parts[0] for rule in self._rules})

    def allows(self, url: str) -> bool:
        if not self._rules:
            return True
        written = _ORIGIN.sub("", url.partition("#")[0]).encode("utf-8", "surrogateescape")
        path, mark, query = written.partition(b"?")
        # After a wildcard, a rule may spell a query's "/" either way.
        targets = {_canonical((path or b"/") + mark + form) for form in (query, _unescape_query(query))}
        if b"/robots.txt" in targets or not any(target.startswith(self._starts) for target in targets):
            return True
        return next((rule.allows for rule in self._rules for target in targets if rule.matches(target)), True)


def _canonical(text: bytes) -> bytes:
    """One spelling for all that mean the same: only delimiters stay escaped."""

    def unescape(escape: re.Match[bytes]) -> bytes:
        octet = bytes.fromhex(escape[1].decode())
        return escape[0].upper() if octet in _DELIMITERS else octet

    return _ESCAPE.sub(unescape, text)


def _unescape_query(query: bytes) -> bytes:
    """Inside a query, "/" and "?" delimit nothing."""
    return re.sub(rb"%3[Ff]", b"?", re.sub(rb"%2[Ff]", b"/", query))


def _directives(body: bytes) -> Iterator[tuple[str | None, bytes]]:
    """The kind and the value of each line that has a known kind."""
    cut = len(body) >= MAX_BYTES
    body = body[:MAX_BYTES]
    if b"\0" in body[:4]:  # rules in UTF-16 are obeyed too, with or without its mark
        body = decode(body, "utf-16le" if body[0] else "utf-16be")[0].encode()
    lines = _BYTE_ORDER_MARK.sub(b"", body).splitlines()
    # Half a rule would match more than the whole of it.
    for line in lines[:-1] if cut and not body.endswith((b"\n", b"\r")) else lines:
        if match := _LINE.match(line):
            yield match.lastgroup, line[match.end() :].partition(b"#")[0].strip()


def product_token(agent: str) -> str:
    """The crawler's own name, which follows "compatible;" in a header that opens like a browser's."""
    token = _TOKEN.match(_LIKE_A_BROWSER.sub("", agent.strip().lower()))
    return token[0] if token else "*"


def _group_name(value: bytes) -> str:
    token = re.match(rf"{_TOKEN.pattern}|\*(?!\S)", value.decode("latin-1").lower(), re.ASCII)
    return token[0] if token else ""
