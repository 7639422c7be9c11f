"""robots.txt, by RFC 9309.

Protego matches paths. The group is chosen here, because Protego matches agents by prefix and lets any
line between two User-agent lines split their group.
"""

import math
import re
from typing import Final
from urllib.parse import quote_from_bytes

from protego import Protego

from clew.textfiles import decode, wide_encoding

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


class Robots:
    """What one robots.txt asks of the crawler whose User-Agent header is `agent`."""

    def __init__(self, body: bytes, agent: str) -> None:
        self.sitemaps: list[str] = []
        token = product_token(agent)
        rules: dict[str, list[str]] = {}  # for our token and for "*", if they are named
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
                self.sitemaps.append(decode(value))
            else:
                in_rules = True
                for name in group:
                    rules[name].append(f"{match.lastgroup}: {quote_from_bytes(value, _VISIBLE)}")
        chosen = token if token in rules else "*"
        self.sitemaps = list(dict.fromkeys(filter(None, self.sitemaps)))
        self.delay: float | None = delays.get(chosen)
        self._rules = Protego.parse("\n".join(["user-agent: *", *rules[chosen]])) if rules.get(chosen) else None

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, "*")


def _lines(body: bytes) -> list[bytes]:
    cut = len(body) >= MAX_BYTES
    body = body[:MAX_BYTES]
    if wide_encoding(body):
        body = decode(body).encode()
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
