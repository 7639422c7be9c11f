"""An Order is what a user asks a job to crawl. The form and the API share this validation.

Only a validated Order reaches a command line.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from clew.errors import UsageError
from clew.scope import Patterns
from clew.seeds import seed_url
from clew.settings import OPTIONS
from clew.urls import split
from clew.web.wording import reworded

DEFAULT_PAGES = 20
MAX_URL_LENGTH = 2000
MAX_DEPTH = 100
MAX_DELAY = 60
MAX_KEEP_LENGTH = 20_000  # characters of all patterns together; a command line on Windows holds 32,767
RENDERING: tuple[str, ...] = OPTIONS["render"].metadata["choices"]

_WHOLE = re.compile(r"\d{1,15}|[1-9]\d{0,2}([,.'’ \u00a0\u202f])\d{3}(?:\1\d{3}){0,3}")
_DECIMAL = re.compile(r"(?:\d{1,15}|\d{0,15}[.,]\d{1,30})(?:[eE][+-]?\d{1,3})?")


class Invalid(UsageError):
    """A validation error, with a message for each wrong field."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = problems


@dataclass(frozen=True)
class Order:
    url: str  # normalised, so it starts with http:// or https://
    pages: int | None
    depth: int | None = None
    render: str = "auto"
    delay: float = 0.5
    check_links: bool = False  # the site's own files, after its pages
    check_external: bool = False  # links to other sites too
    keep: tuple[str, ...] = ()  # patterns to fetch though they look like traps

    @property
    def site(self) -> str:
        return split(self.url).origin.partition("://")[2]

    def shares_site(self, other: "Order") -> bool:
        """Whether two orders may fetch from the same host. Each order's scope includes its subdomains."""
        one, two = (f".{split(order.url).host.removeprefix('www.').rstrip('.')}" for order in (self, other))
        return one.endswith(two) or two.endswith(one)

    def satisfies(self, wanted: "Order") -> bool:
        """Whether this order equals `wanted`, apart from extra checks and `keep` patterns, which can be added later."""
        checks_enough = self.check_links >= wanted.check_links and self.check_external >= wanted.check_external
        return checks_enough and wanted == replace(self, keep=wanted.keep, **{c: getattr(wanted, c) for c in CHECKS})

    def arguments(self) -> list[str]:
        return [
            f"--max-pages={self.pages}",
            *[f"--max-depth={self.depth}"] * (self.depth is not None),
            f"--render={self.render}",
            f"--delay={self.delay}",
            *["--check-site"] * self.check_links,
            *["--check-links"] * self.check_external,
            *(f"--keep={pattern}" for pattern in self.keep),
            "--",
            self.url,
        ]


FIELDS = tuple(each.name for each in fields(Order))
CHECKS = ("check_links", "check_external")
EXTENSIBLE = ("pages", "depth", *CHECKS, "keep")


def read_order(given: Mapping[str, Any], max_pages: int, may_render: bool) -> Order:
    """Validate a form or a JSON object as an Order. Empty values take their defaults. Raises Invalid."""
    values = _filled(given)
    problems = {name: f'There is no field "{name}".' for name in values if name not in FIELDS}

    def read(name: str, reader: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return reader(values, name, *arguments)
        except UsageError as error:
            problems[name] = reworded(str(error))

    order = Order(
        read("url", _url),
        read("pages", number, min(DEFAULT_PAGES, max_pages), 1, max_pages),
        read("depth", number, None, 0, MAX_DEPTH),
        read("render", _rendering, may_render),
        read("delay", number, Order.delay, 0, MAX_DELAY, False),
        read("check_links", _switch),
        read("check_external", _switch),
        read("keep", _patterns),
    )
    if problems:
        raise Invalid(problems)
    return replace(order, check_links=order.check_links or order.check_external)


def extended(order: Order, given: Mapping[str, Any], max_pages: int, least_pages: int | None) -> Order:
    """An order with higher limits, more checks or more `keep` patterns. Nothing can be lowered or removed."""
    values = _filled(given)
    if wrong := [name for name in values if name not in EXTENSIBLE]:
        raise Invalid({name: f"Only these can be changed: {', '.join(EXTENSIBLE)}." for name in wrong})
    if not values:
        raise UsageError(f"Give one of {', '.join(EXTENSIBLE)}.")
    values["keep"] = [*order.keep, *_patterns(values, "keep")]
    new = read_order(asdict(order) | values, max_pages if "pages" in values else order.pages or max_pages, True)
    problems = {}
    for name in ("pages", "depth", *CHECKS):
        before, after = least_pages if name == "pages" else getattr(order, name), getattr(new, name)
        if after != before and (before is None or after < before):
            least = "no limit" if before is None else "true" if before is True else f"{before:,} or more"
            problems[name] = f"{name.capitalize()} cannot be lowered: it must be {least}."
    if problems:
        raise Invalid(problems)
    return new


def _filled(given: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    return {name: value for name, value in values.items() if value not in (None, "")}


def number(values: Mapping[str, Any], name: str, default: Any, least: int, most: int, whole: bool = True) -> Any:
    """A field of a form, a query or a JSON object, as a number in its range. Raises Invalid.

    Any locale's format is accepted. A comma or a point is a thousands separator in a whole number, and a decimal mark
    otherwise.
    """
    value = values.get(name)
    if value in (None, ""):
        return default
    if isinstance(value, str) and (_WHOLE if whole else _DECIMAL).fullmatch(value):
        value = int(re.sub(r"\D", "", value)) if whole else float(value.replace(",", "."))
    if type(value) not in ((int,) if whole else (int, float)) or not least <= value <= most:
        raise Invalid({name: f"{name.capitalize()} must be a {'whole ' * whole}number from {least} to {most:,}."})
    return value


def _url(values: Mapping[str, Any], name: str) -> str:
    url = values.get(name)
    if not isinstance(url, str):
        raise UsageError("Give the URL of the site, such as https://example.com/.")
    if len(url) > MAX_URL_LENGTH:
        raise UsageError(f"The URL is longer than {MAX_URL_LENGTH:,} characters.")
    return seed_url(url)


def _rendering(values: Mapping[str, Any], name: str, may_render: bool) -> str:
    render = values.get(name, Order.render)
    if render not in RENDERING:
        raise UsageError(f"Render must be one of {', '.join(RENDERING)}.")
    if render == "always" and not may_render:
        raise UsageError("This server does not render pages, since it could not check a browser's requests.")
    return str(render) if may_render else "never"


def _switch(values: Mapping[str, Any], name: str) -> bool:
    if not isinstance(value := values.get(name, False), bool):
        raise UsageError(f"{name} must be true or false.")
    return value


def _patterns(values: Mapping[str, Any], name: str) -> tuple[str, ...]:
    patterns = values.get(name, ())
    if not isinstance(patterns, list | tuple) or not all(isinstance(p, str) and p.isprintable() for p in patterns):
        raise Invalid({name: 'Keep must be a list of patterns, such as ["example.com/calendar/"].'})
    if sum(len(pattern) + len(' "--keep="') for pattern in patterns) > MAX_KEEP_LENGTH:
        raise Invalid({name: f"The patterns to keep are longer than {MAX_KEEP_LENGTH:,} characters together."})
    try:
        Patterns(patterns)
    except UsageError as error:
        raise Invalid({name: str(error).replace(", and repeat the flag for more", "")}) from None
    return tuple(dict.fromkeys(patterns))
