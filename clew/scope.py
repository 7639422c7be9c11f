"""Host globs with an optional port and path prefix, as --allow, --deny and --keep take them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from clew.errors import UsageError
from clew.rules.names import ASSET_EXTENSIONS
from clew.urls import Address, normalise, split

_PATTERN = re.compile(r"(?:(?:https?|\*)://)?(\[[0-9a-f:.]+\]|[\w.*-]*)(?::(\d{1,5}|\*))?([/?].*)?", re.I)
_FRAGMENT = re.compile(r"#(?!!?/.).*")  # but not the hash route of an app
_DEFAULT_PORTS = {"http": "80", "https": "443"}
# Two-letter extensions are listed one by one, because most are also country domains.
_FILE_TYPES = {each for each in ASSET_EXTENSIONS.split() if len(each) > 2}
_FILE_TYPES |= {"js", "gz", "xz", "7z", "htm", "html", "php", "asp", "aspx", "jsp", "cgi", "txt", "xml", "json", "rss"}


class Patterns:
    """Matches a URL when any one pattern does.

    `*.uci.edu` is uci.edu and all below it, on any port. `example.com:8000/docs` is one port and a path
    prefix. `/private` is that prefix on any host, and `*print=*`, with a star at each end, is any URL that
    holds the text between them. `*.pdf` is a type of file. `*.zip` is both that and a domain.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)
        # Plain hosts and domains go in a dict, so that ten thousand seeds cost no more than one.
        self._by_host: dict[str, list[tuple[str, str]]] = {}
        self._globs: list[tuple[str, str, str]] = []
        self._anywhere: list[str] = []
        self._endings = tuple(filter(None, map(file_ending, self.patterns)))
        for pattern in self.patterns:
            if len(pattern) > 2 and pattern[0] == pattern[-1] == "*" and pattern[1] != ".":
                self._anywhere.append(pattern)
                continue
            host, port, path = _parse(pattern)
            if "*" in host.removeprefix("*."):
                self._globs += [(host, port, path), (host.removeprefix("*."), port, path)]
            else:
                self._by_host.setdefault(host, []).append((port, path))
        self._for_host = lru_cache(4096)(self._candidates)  # saves 2% of a crawl

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def match(self, address: Address) -> bool:
        for port, path in self._for_host(address.host):
            if port and port != (address.port or _DEFAULT_PORTS.get(address.scheme)):
                continue
            if not path or _glob(path + "*", address.target) or path == address.path + "/":
                return True
        if self._endings and address.path.lower().endswith(self._endings):
            return True
        return bool(self._anywhere) and any(_glob(pattern, address.url) for pattern in self._anywhere)

    def match_site(self, address: Address) -> bool:
        """Whether any pattern matches this host and port, ignoring the path."""
        own = address.port or _DEFAULT_PORTS.get(address.scheme)
        return any(port in ("", own) for port, _ in self._for_host(address.host)) or self.match(address)

    def match_host(self, host: str) -> bool:
        """Whether any pattern matches this host, ignoring the port and the path."""
        return bool(self._for_host(host))

    def _candidates(self, host: str) -> list[tuple[str, str]]:
        host = host.removesuffix(".")
        labels = host.split(".")
        names = [host, *("*." + ".".join(labels[start:]) for start in range(len(labels)))]
        found = [each for name in names for each in self._by_host.get(name, ())]
        return found + [(port, path) for glob, port, path in self._globs if _glob(glob, host)]


def file_ending(pattern: str) -> str | None:
    """The file extension in a pattern such as `*.pdf`, `*.pdf*` or `*.tar.gz`. None for other patterns."""
    match = re.fullmatch(r"\*((?:\.\w+)+)\*?", pattern.strip().strip("'\"").lower())
    return match[1] if match and match[1].rpartition(".")[2] in _FILE_TYPES else None


def _parse(pattern: str) -> tuple[str, str, str]:
    match = _PATTERN.fullmatch(_FRAGMENT.sub("", pattern.strip().strip("'\"")))
    if not match or not (match[1] or match[3]):
        raise UsageError(
            f'"{pattern}" is not a pattern: write one host with an optional path, '
            'such as "*.uci.edu" or "example.com/docs". Give each pattern on its own.'
        )
    host = match[1].lower().removesuffix(".") or "*"
    if host.startswith("."):
        host = "*" + host
    if not host.isascii():
        host = split(normalise(f"http://{host}/") or "").host or host
    path = split(normalise(f"http://host{match[3]}", route=True) or "").target if match[3] else ""
    return host, (match[2] or "").strip("*"), "" if path == "/" else path


def _glob(pattern: str, text: str) -> bool:
    """Match a pattern in which only `*` is a wildcard, because "?" and "[" are ordinary characters in URLs."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


def is_numeric(host: str) -> bool:
    """Whether a normalised host is an IP address."""
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def scope_of(seed: str, same_host: bool) -> str:
    """The pattern that a seed puts in scope when --allow is not given."""
    address = split(seed)
    host = address.host
    if not (same_host or is_numeric(host)):
        bare = host.removeprefix("www.")
        host = "*." + (bare if "." in bare.rstrip(".") or bare == "localhost" else host)
    return f"{host}:{address.port}" if address.port else host
