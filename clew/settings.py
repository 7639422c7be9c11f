"""One frozen Settings, from flags, keywords or a TOML file, saved with the crawl.

Each field is an option of the same name. Its metadata is all that the command line, the settings file
and the check on resuming need to know about it.
"""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from clew.edition import CACHE_SERVER
from clew.errors import UsageError
from clew.version import VERSION

DEFAULT_STATE = "frontier_state"
_HUGE = 10**12  # the most for a number that has no bound of its own
_PATH_SUFFIX = re.compile(r"\.(zip|w?arc|wacz|t?gz|tar|xz|bz2|zst|7z|rar|json|txt|csv)/*$", re.I)
_HEADER = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+)\s*:\s*([\t\x20-\x7e]*)")


def _option(default: Any, kind: type, group: str, help: str, metavar: str = "", **more: Any) -> Any:
    """`more` may hold `least`, `most`, `choices`, `path` to expand "~", and `fixed` if resuming cannot change it.

    `several` marks text that is a list parted by commas, and may also be given as a list.
    """
    return field(default=default, metadata={"kind": kind, "group": group, "help": help, "metavar": metavar, **more})


@dataclass(frozen=True)
class Settings:
    source: str = ""  # a URL, or an absolute path

    seed: tuple[str, ...] = _option((), tuple, "Scope", "Start from this URL. Repeatable.", "URL")
    allow: tuple[str, ...] = _option(
        (),
        tuple,
        "Scope",
        'Crawl these, such as "*.uci.edu" or "example.com/docs". Repeatable. '
        "Default: the seeds' hosts and their subdomains.",
        "PATTERN",
        fixed=True,
    )
    deny: tuple[str, ...] = _option((), tuple, "Scope", "Never fetch these. Repeatable.", "PATTERN")
    base_url: str | None = _option(
        None, str, "Scope", "Read the folder as a built static site that is served at this address.", "URL", fixed=True
    )
    no_clean_urls: bool = _option(False, bool, "Scope", "In a folder, do not take /guide for guide.html.", fixed=True)
    same_host: bool = _option(False, bool, "Scope", "Leave out the seeds' subdomains.", fixed=True)
    traps: str = _option(
        "all",
        str,
        "Scope",
        "Avoid traps by URL rules and learning, by rules alone, or not at all.",
        choices=("all", "rules", "off"),
        fixed=True,
    )
    keep: tuple[str, ...] = _option(
        (), tuple, "Scope", "Fetch these even if they look like traps. Repeatable.", "PATTERN"
    )
    fetch: str | None = _option(
        None, str, "Scope", "Add only this URL to a saved live crawl, past its limits and trap rules.", "URL"
    )

    max_pages: int | None = _option(None, int, "Limits", "Stop at this many pages.", "N", least=1)
    max_depth: int | None = _option(
        None, int, "Limits", "Go at most this many links from a seed.", "N", least=0, most=100_000
    )
    max_pages_per_host: int | None = _option(
        None, int, "Limits", "Take at most this many pages from one host.", "N", least=1
    )
    workers: int | None = _option(
        None,
        int,
        "Limits",
        "Processes that read and parse. Default: the cores, up to 4.",
        "N",
        least=1,
        most=60,
    )
    cluster: str | None = _option(
        None, str, "Limits", "Read, fetch and parse on the workers of this Dask scheduler. Never saved.", "ADDRESS"
    )

    output: str = _option("analytics.txt", str, "Report", "Write the report here.", "FILE", path=True)
    top: int = _option(50, int, "Report", "List this many of the commonest words.", "N", least=1)
    stopwords: str = _option(
        "auto",
        str,
        "Report",
        'Languages or files of words, parted by commas, or "none". "auto" is English, but each page\'s language '
        "for its own words. Repeatable.",
        "LIST",
        several=True,
    )
    stem: bool = _option(False, bool, "Report", "Count words by their stems.")
    count_all: bool = _option(
        False,
        bool,
        "Report",
        "Give literal figures: count data and duplicate pages, numbers and repeated links.",
    )
    content: tuple[str, ...] = _option((), tuple, "Report", "Take main text from these. Repeatable.", "SELECTOR")
    exclude: tuple[str, ...] = _option((), tuple, "Report", "Leave these out of main text. Repeatable.", "SELECTOR")
    edition: str | None = _option(
        None,
        str,
        "Report",
        "Answer by this edition's literal definitions. A new crawl of a corpus also takes its seeds and scope.",
        choices=(CACHE_SERVER,),
    )

    delay: tuple[str, ...] = _option(
        (),
        tuple,
        "Live sites",
        "Seconds between requests to a host, or HOST=S for one host. Repeatable. Default: 0.5.",
        "S",
    )
    per_host: int = _option(1, int, "Live sites", "Requests at a time to one host.", "N", least=1, most=256)
    concurrency: int = _option(64, int, "Live sites", "Requests at a time in all.", "N", least=1, most=1024)
    order: str | None = _option(
        None,
        str,
        "Live sites",
        "Take answers as they come, in exact breadth-first order, or sample at random. "
        "Default: fast, but bfs for one seed with --max-pages.",
        choices=("fast", "bfs", "random"),
    )
    timeout: float = _option(30.0, float, "Live sites", "Seconds for a whole request.", "S", least=0.01, most=86_400)
    retries: int = _option(2, int, "Live sites", "Further tries after a failure that may pass.", "N", least=0, most=20)
    max_bytes: int = _option(
        20_000_000,
        int,
        "Live sites",
        "Give up on a body longer than this, once decoded.",
        "N",
        least=1,
        most=500_000_000,
    )
    max_redirects: int = _option(
        10, int, "Live sites", "Give up on a longer chain of redirects.", "N", least=0, most=100
    )
    user_agent: str = _option(
        f"Clew/{VERSION}", str, "Live sites", "Say who is crawling; add a way to reach you.", "TEXT"
    )
    header: tuple[str, ...] = _option(
        (),
        tuple,
        "Live sites",
        'Send "Name: value" to the seeds\' origins. The value is never saved. Repeatable.',
        "TEXT",
    )
    ca_bundle: str | None = _option(None, str, "Live sites", "Trust the certificates in this file.", "FILE", path=True)
    ignore_robots: bool = _option(
        False, bool, "Live sites", "Disregard robots.txt and nofollow. For your own site only."
    )
    no_sitemaps: bool = _option(False, bool, "Live sites", "Read no sitemaps, except one given as a seed.", fixed=True)
    assets: bool = _option(False, bool, "Live sites", "Also fetch each page's images, scripts, styles and media.")
    check_site: bool = _option(
        False,
        bool,
        "Live sites",
        "After the pages, check the site's own files, images, scripts, styles and fonts. Asks no other site.",
    )
    check_links: bool = _option(
        False, bool, "Live sites", "Ask once for the status of every link not otherwise fetched, on other sites too."
    )
    no_bodies: bool = _option(False, bool, "Live sites", "Keep each page's text and links, but not its body.")
    max_age: float | None = _option(
        None,
        float,
        "Live sites",
        "After --restart, reuse pages younger than this without asking.",
        "DAYS",
        least=0,
    )
    render: str = _option(
        "auto",
        str,
        "Live sites",
        "Run pages in a browser: those that look like JavaScript apps, all, or none.",
        choices=("auto", "always", "never"),
    )
    browser: str | None = _option(
        None,
        str,
        "Live sites",
        "Render with this Chromium, Chrome or Edge. Default: the first found.",
        "FILE",
        path=True,
    )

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
        """Seconds by host pattern; "" is every other host."""
        return {"": 0.5} | dict(map(_delay, self.delay))

    @property
    def headers(self) -> tuple[tuple[str, str], ...]:
        return tuple(map(_header, self.header))

    def saved(self) -> dict[str, Any]:
        """What the state keeps. Of each header, that is the name alone; `cluster` and `fetch` serve one run."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return values | {"cluster": None, "fetch": None, "header": [f"{name}:" for name, _ in self.headers]}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> "Settings":
        known = {each.name for each in fields(cls)}
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items() if k in known}
        return cls(**values)


OPTIONS: dict[str, Field[Any]] = {each.name: each for each in fields(Settings) if each.metadata}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, each of the right type and within its range."""
    for name in options.keys() - OPTIONS.keys():
        import difflib

        close = difflib.get_close_matches(name, OPTIONS, 1)
        raise UsageError(f'There is no option "{name}"' + (f'; did you mean "{close[0]}"?' if close else "."))
    values = {name: _checked(name, value) for name, value in options.items() if value is not None}
    if "edition" in values:
        values["count_all"] = True
    for text in values.get("delay", ()):
        _delay(text)
    for text in values.get("content", ()) + values.get("exclude", ()):
        _selector(text)
    for text in values.get("header", ()):
        _header(text)
    if not re.fullmatch(r"[\x21-\x7e][\x20-\x7e]*", values.get("user_agent", "-")):
        raise UsageError("--user-agent must be one line of plain ASCII.")
    return values


def _checked(name: str, value: Any) -> Any:
    about = OPTIONS[name].metadata
    kind = about["kind"]
    if kind is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(item, str) or (name == "delay" and type(item) in (int, float)) for item in items):
            texts = tuple(str(item).strip() for item in items)
            # An empty value lifts the saved ones.
            return () if name in ("deny", "keep", "content", "exclude") and texts == ("",) else texts
    if about.get("several") and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    if kind is str and isinstance(value, os.PathLike):
        value = os.fspath(value)
    if kind is float and type(value) is int and abs(value) < 2**53:
        value = float(value)
    if kind is tuple or type(value) is not kind or value == "":  # every good list has returned by now
        wanted = {
            int: "a whole number",
            float: "a number",
            bool: "true or false",
            str: "text",
            tuple: "text or a list of texts",
        }[kind]
        raise UsageError(f"{flag(name)} takes {wanted}" + ("." if name == "header" else f", not {value!r}."))
    if "choices" in about and value not in about["choices"]:
        raise UsageError(f"{flag(name)} takes one of {', '.join(about['choices'])}, not {value!r}.")
    least, most = about.get("least"), about.get("most", _HUGE)
    if least is not None and not least <= value <= most:
        limits = f"from {least} to {most:,}" if "most" in about or value > most else f"at least {least}"
        raise UsageError(f"{flag(name)} must be {limits}, not {value}.")
    return os.path.expanduser(value) if about.get("path") else value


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
    except ValueError as error:
        raise UsageError(f"--content and --exclude take CSS selectors: {error}.") from None


def _header(text: str) -> tuple[str, str]:
    match = _HEADER.fullmatch(text)
    if not match:  # the text may be a secret, so it is not repeated
        raise UsageError('--header takes one line of ASCII in the form "Name: value".')
    return match[1], match[2]


def is_path(source: str) -> bool:
    """Whether a SOURCE names something on disk. In doubt it does, so a mistyped path never reaches the network."""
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
