"""The frozen Settings of a crawl. They come from flags, keywords or a TOML file, and are saved with the crawl.

Each field is an option of the same name. Its type and metadata define the flag, its validation, and whether it may
change when a crawl resumes.
"""

import difflib
import math
import os
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from functools import partial
from typing import Any, get_args, get_origin

from clew.edition import CACHE_SERVER
from clew.errors import UsageError
from clew.version import VERSION

DEFAULT_STATE = "frontier_state"
_DEFAULT_MAXIMUM = 10**12  # for a numeric option that has no `most`
_PATH_SUFFIX = re.compile(r"\.(zip|w?arc|wacz|t?gz|tar|xz|bz2|zst|7z|rar|json|txt|csv)/*$", re.I)
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_HEADER = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+)\s*:\s*+([\t\x20-\x7e]*)")


def _option(group: str, default: Any, help: str, metavar: str = "", **more: Any) -> Any:
    """Declare an option's field.

    `more` may hold `least` and `most` (the range), `choices`, `fixed` (cannot change on resuming) and `several`
    (comma-separated text, which may also be given as a list). In a FILE, "~" is expanded.
    """
    return field(default=default, metadata={"group": group, "help": help, "metavar": metavar, **more})


_scope, _limits, _report, _live = (partial(_option, group) for group in ("Scope", "Limits", "Report", "Live sites"))


@dataclass(frozen=True)
class Settings:
    source: str = ""  # a URL, or an absolute path

    seed: tuple[str, ...] = _scope((), "Start from this URL.", "URL")
    allow: tuple[str, ...] = _scope(
        (), 'Crawl only these, such as "*.uci.edu". Default: each seed\'s host and subdomains.', "PATTERN", fixed=True
    )
    deny: tuple[str, ...] = _scope((), "Never fetch these.", "PATTERN")
    base_url: str | None = _scope(None, "Read the folder as a built site served at this address.", "URL", fixed=True)
    no_clean_urls: bool = _scope(False, "In a folder, do not serve guide.html at /guide.", fixed=True)
    same_host: bool = _scope(False, "Leave out the seeds' subdomains.", fixed=True)
    traps: str = _scope(
        "all", "Avoid traps by rules and learning, by rules, or not.", choices=("all", "rules", "off"), fixed=True
    )
    keep: tuple[str, ...] = _scope((), "Fetch these even if they look like traps.", "PATTERN")
    fetch: str | None = _scope(None, "Add only this URL to a saved live crawl, past its limits and trap rules.", "URL")

    max_pages: int | None = _limits(None, "Stop at this many pages.", "N", least=1)
    max_depth: int | None = _limits(None, "Go at most this many links from a seed.", "N", least=0, most=100_000)
    max_pages_per_host: int | None = _limits(None, "Take at most this many pages from one host.", "N", least=1)
    workers: int | None = _limits(None, "Parsing processes. Default: the cores, up to 4.", "N", least=1, most=60)
    cluster: str | None = _limits(None, "Use the workers of this Dask scheduler. Never saved.", "ADDRESS")

    output: str = _report("analytics.txt", "Write the report here.", "FILE")
    top: int = _report(50, "List this many of the commonest words.", "N", least=1)
    stopwords: str = _report(
        "auto", 'Comma-separated languages or files of words, "none", or "auto" to choose.', "LIST", several=True
    )
    stem: bool = _report(False, "Count words by their stems.")
    count_all: bool = _report(False, "Count literally: data and duplicate pages, numbers and repeated links too.")
    content: tuple[str, ...] = _report((), "Take main text from these.", "SELECTOR")
    exclude: tuple[str, ...] = _report((), "Leave these out of main text.", "SELECTOR")
    edition: str | None = _report(
        None, "Use this edition's definitions, and for a new crawl its seeds and scope.", choices=(CACHE_SERVER,)
    )

    delay: tuple[str, ...] = _live((), "Seconds between requests to a host, or HOST=S for one. Default: 0.5.", "S")
    per_host: int = _live(1, "Concurrent requests to one host.", "N", least=1, most=256)
    concurrency: int = _live(64, "Concurrent requests in total.", "N", least=1, most=1024)
    order: str | None = _live(
        None, "Crawl order. Default: fast, but bfs for one seed with --max-pages.", choices=("fast", "bfs", "random")
    )
    timeout: float = _live(30.0, "Time limit of a whole request.", "S", least=0.01, most=86_400)
    retries: int = _live(2, "Retries after a temporary failure.", "N", least=0, most=20)
    max_bytes: int = _live(20_000_000, "Give up on a longer body, once decoded.", "N", least=1, most=500_000_000)
    max_redirects: int = _live(10, "Give up on a longer chain of redirects.", "N", least=0, most=100)
    user_agent: str = _live(f"Clew/{VERSION}", "The User-Agent header. Add a way to reach you.", "TEXT")
    header: tuple[str, ...] = _live((), 'Send "Name: value" to the seeds\' origins. The value is never saved.', "TEXT")
    ca_bundle: str | None = _live(None, "Trust the certificates in this file.", "FILE")
    ignore_robots: bool = _live(False, "Disregard robots.txt and nofollow. For your own site only.")
    no_sitemaps: bool = _live(False, "Read no sitemaps, except one given as a seed.", fixed=True)
    assets: bool = _live(False, "Also fetch each page's images, scripts, styles and media.")
    check_site: bool = _live(False, "After the pages, check the site's own files, images, scripts, styles and fonts.")
    check_links: bool = _live(False, "Check the status of every link that is not crawled, on other sites too.")
    no_bodies: bool = _live(False, "Keep each page's text and links, but not its body.")
    max_age: float | None = _live(None, "After --restart, reuse younger pages without a request.", "DAYS", least=0)
    render: str = _live(
        "auto", "Run pages in a browser: JavaScript apps, all, or none.", choices=("auto", "always", "never")
    )
    browser: str | None = _live(None, "Render with this Chromium, Chrome or Edge. Default: the first found.", "FILE")

    @property
    def live(self) -> bool:
        return self.source.startswith(("http://", "https://"))

    @property
    def checks(self) -> bool:
        """Whether the site's own files are checked, which `check_links` includes."""
        return self.check_site or self.check_links

    @property
    def crawl_order(self) -> str:
        if not self.live:
            return "bfs"
        return self.order or ("bfs" if self.max_pages and len(self.seed) == 1 else "fast")

    @property
    def worker_count(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or min(usable or 1, 4)

    @property
    def delays(self) -> dict[str, float]:
        """The delay in seconds by host pattern. The key "" is the default for other hosts."""
        return {"": 0.5} | dict(map(_delay, self.delay))

    @property
    def headers(self) -> tuple[tuple[str, str], ...]:
        return tuple(map(_header, self.header))

    def saved(self) -> dict[str, Any]:
        """The settings to store. Header values are secret, and `cluster` and `fetch` apply to one run only."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return values | {"cluster": None, "fetch": None, "header": [f"{name}:" for name, _ in self.headers]}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> "Settings":
        known = {each.name for each in fields(cls)}
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items() if k in known}
        return cls(**values)


OPTIONS: dict[str, Field[Any]] = {each.name: each for each in fields(Settings) if each.metadata}


def kind_of(name: str) -> Any:
    """An option's type, from its annotation: bool, int, float, str or tuple."""
    hint = OPTIONS[name].type
    return tuple if get_origin(hint) is tuple else next(iter(get_args(hint)), hint)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the type and range of each option, and drop those that are None. Raises UsageError."""
    for name in options.keys() - OPTIONS.keys():
        close = difflib.get_close_matches(name, OPTIONS, 1)
        raise UsageError(f'There is no option "{name}"' + (f'; did you mean "{close[0]}"?' if close else "."))
    values = {name: _checked(name, value) for name, value in options.items() if value is not None}
    if "edition" in values:
        values["count_all"] = True
    for name, parse in (("delay", _delay), ("content", _selector), ("exclude", _selector), ("header", _header)):
        for text in values.get(name, ()):
            parse(text)
    if not re.fullmatch(r"[\x21-\x7e][\x20-\x7e]*", values.get("user_agent", "-")):
        raise UsageError("--user-agent must be one line of plain ASCII.")
    return values


def _checked(name: str, value: Any) -> Any:
    about = OPTIONS[name].metadata
    kind = kind_of(name)
    if kind is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(item, str) or (name == "delay" and type(item) in (int, float)) for item in items):
            texts = tuple(str(item).strip() for item in items)
            # An empty value clears the saved list.
            return () if name in ("deny", "keep", "content", "exclude") and texts == ("",) else texts
    if about.get("several") and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    if kind is str and isinstance(value, os.PathLike):
        value = os.fspath(value)
    if kind is float and type(value) is int and abs(value) < 2**53:
        value = float(value)
    if kind is tuple or type(value) is not kind or value == "":  # a valid list was returned above
        wanted = _KIND_NAMES.get(kind, "text or a list of texts")
        raise UsageError(f"{flag(name)} takes {wanted}" + ("." if name == "header" else f", not {value!r}."))
    if "choices" in about and value not in about["choices"]:
        raise UsageError(f"{flag(name)} takes one of {', '.join(about['choices'])}, not {value!r}.")
    least, most = about.get("least"), about.get("most", _DEFAULT_MAXIMUM)
    if least is not None and not least <= value <= most:
        limits = f"from {least} to {most:,}" if "most" in about or value > most else f"at least {least}"
        raise UsageError(f"{flag(name)} must be {limits}, not {value}.")
    return os.path.expanduser(value) if about["metavar"] == "FILE" else value


def _delay(text: str) -> tuple[str, float]:
    host, _, number = text.rpartition("=")
    try:
        seconds = float(number)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 86_400:
        raise UsageError(f'--delay takes seconds, as in "--delay 1.5" or "--delay example.com=2", not "{text}".')
    return host.strip(), seconds


def _selector(text: str) -> None:
    from turbohtml import parse

    try:
        parse("").select(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--content and --exclude take CSS selectors: {error}.") from None


def _header(text: str) -> tuple[str, str]:
    match = _HEADER.fullmatch(text)
    if not match:  # the text may be a secret, so it is not repeated
        raise UsageError('--header takes one line of ASCII in the form "Name: value".')
    return match[1], match[2]


def is_path(source: str) -> bool:
    """Whether a SOURCE is a path and not a URL. Ambiguous text is a path, so a typo never reaches the network."""
    if os.path.lexists(source):
        return True
    if re.match(r"[A-Za-z][\w+.-]+://", source):
        return False
    head, slash, _ = source.partition("/")
    if "\\" in source or re.match(r"[.~/]|[A-Za-z]:", source) or (slash and os.path.isdir(head)):
        return True
    if _PATH_SUFFIX.search(source):
        return True
    if re.fullmatch(r"localhost:\d+|\[[0-9a-fA-F:]+\](:\d+)?|\d+(\.\d+){3}(:\d+)?", head):
        return False
    # "corpus_v1.2" and "my data.old" have a dot, but no host is named so.
    return not re.fullmatch(r"(\S+@)?((?!_)[\w-])+(\.[\w-]+)*\.([^\W\d_]{2,}|xn--[\w-]+)\.?(:\d+)?([?#].*)?", head)
