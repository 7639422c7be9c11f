"""robots.txt, by RFC 9309.

Protego, the usual library, matches agents by prefix, counts a rule's "?" as three octets and takes "%3F" for "?".
"""

import math
import re
from typing import Final, NamedTuple
from urllib.parse import quote_from_bytes

from clew.system.textfiles import decode

MAX_BYTES: Final = 512_000  # the 500 KiB that the RFC asks a crawler to read

# Common misspellings and a missing colon are forgiven, as the large search engines forgive them.
_LINE: Final = re.compile(
    rb"""\s*(?: (?P<agent>user[-\ _]?agent) | (?P<allow>allow) | (?P<disallow>diss?all?ow|diasllow|disallaw)
              | (?P<delay>crawl[-\ _]?delay) | (?P<sitemap>site-?maps?)
         )(?:\s*:|\s)""",
    re.I | re.X,
)
_BYTE_ORDER_MARK: Final = re.compile(rb"\xef(\xbb\xbf?)?")  # whole, or as far as it survived an editor
_TOKEN: Final = re.compile(r"[\w-]+(?:\.[a-z_][\w-]*)*", re.A)
_COMPATIBLE: Final = re.compile(r"compatible;\s*")
_VISIBLE: Final = bytes(range(0x21, 0x7F))
_ESCAPE: Final = re.compile(rb"%([0-9A-Fa-f]{2})")
_DELIMITERS: Final = b"/?#&;%"  # escaped, these mean something else
_TARGET: Final = re.compile(r"(?:[^:/?#]+://[^/?#]*)?([^#]*)")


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
        self.sitemaps: list[str] = []
        token = product_token(agent)
        rules: dict[str, list[_Rule]] = {}  # for our token and for "*", if they are named
        delays: dict[str, float] = {}
        group: set[str] = set()
        undelayed: set[str] = set()
        in_rules = False
        for line in _lines(body):
            match = _LINE.match(line)
            if not match:
                continue
            value = line[match.end() :].partition(b"#")[0].strip()
            if match.lastgroup == "agent":
                if in_rules:
                    group, undelayed, in_rules = set(), set(), False
                name = _group_name(value)
                if name in (token, "*"):
                    group.add(name)
                    undelayed.add(name)
                    rules.setdefault(name, [])
            elif match.lastgroup == "delay":
                # It does not end the group's list of agents, but it is meant only for those above it.
                if (seconds := _seconds(value)) is not None:
                    delays |= {name: max(seconds, delays.get(name, 0.0)) for name in undelayed}
                    undelayed = set()
            elif match.lastgroup == "sitemap":
                self.sitemaps.append(decode(value)[0])
            else:
                in_rules = True
                for name in group if value else ():
                    rules[name].append(_Rule.read(value, match.lastgroup == "allow"))
        chosen = token if token in rules else "*"
        self.sitemaps = list(dict.fromkeys(filter(None, self.sitemaps)))
        self.delay: float | None = delays.get(chosen)
        self._rules = sorted(rules.get(chosen, ()), reverse=True)
        self._starts = tuple({rule.parts[0] for rule in self._rules})

    def allows(self, url: str) -> bool:
        if not self._rules:
            return True
        written = _TARGET.sub(r"\1", url.partition("#")[0], 1).encode("utf-8", "surrogateescape")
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


def _lines(body: bytes) -> list[bytes]:
    cut = len(body) >= MAX_BYTES
    body = body[:MAX_BYTES]
    if b"\0" in body[:4]:  # rules in UTF-16 are obeyed too, with or without its mark
        body = decode(body, "utf-16le" if body[0] else "utf-16be")[0].encode()
    if mark := _BYTE_ORDER_MARK.match(body):
        body = body[mark.end() :]
    lines = body.splitlines()
    # Half a rule would match more than the whole of it.
    return lines[:-1] if cut and not body.endswith((b"\n", b"\r")) else lines


def product_token(agent: str) -> str:
    """The crawler's own name, which follows "compatible;" in a header that opens like a browser's."""
    agent = agent.strip().lower()
    if agent.startswith("mozilla/") and (compatible := _COMPATIBLE.search(agent)):
        agent = agent[compatible.end() :]
    token = _TOKEN.match(agent)
    return token[0] if token else "*"


def _group_name(value: bytes) -> str:
    if value.split()[:1] == [b"*"]:
        return "*"
    token = _TOKEN.match(value.decode("latin-1").lower())
    return token[0] if token else ""


def _seconds(value: bytes) -> float | None:
    try:
        seconds = float(value)
    except ValueError:
        return None
    return seconds if math.isfinite(seconds) and seconds >= 0 else None
