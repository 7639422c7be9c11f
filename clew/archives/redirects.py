"""The _redirects file of a built site, as Netlify, Cloudflare Pages and GitLab Pages read it.

A line is `from to [status]`. Lines with a condition or a query apply only to some visitors, and are ignored.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

_LINE = re.compile(r"\s*+(?:https?://([^/\s]+))?(/\S*+)\s++([^\s=/]*+/\S*+)(?:\s+(\d{3})(!)?)?(?:\s+#.*|\s*)")
_PLACEHOLDER = re.compile(r"(:[A-Za-z]\w*)")


class Redirect(NamedTuple):
    """The rule that applies to one path."""

    to: str
    status: int  # 200 serves the target in place of the path
    catches_all: bool  # a wildcard sends every path to one page


class RedirectsFile:
    def __init__(self, text: str, host: str) -> None:
        lines = filter(None, map(_LINE.fullmatch, text.splitlines()))
        self._rules = [(_pattern(unquote(line[2])), line) for line in lines if line[1] in (None, host)]

    def find(self, path: str, has_file: bool) -> Redirect | None:
        """The first rule that matches, with its placeholders filled in. Only a "!" rule overrides an existing file."""
        path = unquote(path)
        for pattern, line in self._rules:
            if (line[5] or not has_file) and (match := pattern.fullmatch(path)):
                values = dict(zip([*_PLACEHOLDER.findall(line[2]), ":splat"], match.groups(), strict=False))
                to = "".join(values.get(part, part) for part in _PLACEHOLDER.split(line[3]))
                return Redirect(to, int(line[4] or 301), "*" in line[2] and to == line[3])
        return None


def _pattern(written: str) -> re.Pattern[str]:
    """A slash at the end makes no difference."""
    pattern = _PLACEHOLDER.sub("([^/]+)", re.escape(written.rstrip("/")))
    return re.compile(pattern.replace(r"/\*", r"(?:/|$)\*").replace(r"\*", "(.*)", 1) + "/?")
