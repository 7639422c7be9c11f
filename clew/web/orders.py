"""What a user may ask of a crawl. The form and the API are checked alike, and nothing else reaches a command line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from clew.errors import UsageError
from clew.seeds import seed_url
from clew.settings import OPTIONS
from clew.urls import split

DEFAULT_PAGES = 20
MAX_URL = 2000
MAX_DEPTH = 100
MAX_DELAY = 60
RENDERING: tuple[str, ...] = OPTIONS["render"].metadata["choices"]


class Invalid(UsageError):
    """A request with a message for each field that is wrong."""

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

    @property
    def site(self) -> str:
        return split(self.url).origin.partition("://")[2]

    def shares_site(self, other: "Order") -> bool:
        """Whether the two may fetch from one host. Each takes in its subdomains, and pace is kept by host."""
        one, two = (f".{split(order.url).host.removeprefix('www.').rstrip('.')}" for order in (self, other))
        return one.endswith(two) or two.endswith(one)

    def arguments(self) -> list[str]:
        depth = [] if self.depth is None else [f"--max-depth={self.depth}"]
        return [f"--max-pages={self.pages}", *depth, f"--render={self.render}", f"--delay={self.delay}", "--", self.url]


FIELDS = tuple(each.name for each in fields(Order))


def read_order(given: Mapping[str, Any], max_pages: int, may_render: bool) -> Order:
    """Values may be JSON's own or a form's text. One that is empty takes its default."""
    values = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    values = {name: value for name, value in values.items() if value not in (None, "")}
    problems = {name: f'There is no field "{name}".' for name in values if name not in FIELDS}

    def read(name: str, default: Any, least: int, most: int, whole: bool = True) -> Any:
        try:
            return number(values, name, default, least, most, whole)
        except Invalid as error:
            problems.update(error.problems)

    url = values.get("url")
    if not isinstance(url, str):
        problems["url"] = "Give the URL of the site, such as https://example.com/."
    elif len(url) > MAX_URL:
        problems["url"] = f"The URL is longer than {MAX_URL:,} characters."
    else:
        try:
            url = seed_url(url)
        except UsageError as error:
            problems["url"] = url_problem(error)
    pages = read("pages", min(DEFAULT_PAGES, max_pages), 1, max_pages)
    depth = read("depth", None, 0, MAX_DEPTH)
    delay = read("delay", Order.delay, 0, MAX_DELAY, whole=False)
    render = values.get("render", Order.render)
    if render not in RENDERING:
        problems["render"] = f"Render must be one of {', '.join(RENDERING)}."
    elif render == "always" and not may_render:
        problems["render"] = "This server does not render pages, since it could not check a browser's requests."
    if problems:
        raise Invalid(problems)
    return Order(str(url), pages, depth, render if may_render else "never", delay)


def number(values: Mapping[str, Any], name: str, default: Any, least: int, most: int, whole: bool = True) -> Any:
    """A field of a form, a query or a JSON object, as a number in its range. Raises Invalid."""
    value = values.get(name)
    if value in (None, ""):
        return default
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,15}" if whole else r"[0-9]+|[0-9]*\.[0-9]+", value):
        value = int(value) if whole else float(value)
    if type(value) not in ((int,) if whole else (int, float)) or not least <= value <= most:
        raise Invalid({name: f"{name.capitalize()} must be a {'whole ' * whole}number from {least} to {most:,}."})
    return value


def url_problem(error: UsageError) -> str:
    """What is wrong with a typed URL, for a page that never speaks of seeds."""
    return without_flags(str(error)).replace("a seed", "one").replace("A seed", "One")


def without_flags(message: str) -> str:
    """A message of the command line, less a remedy that cannot be followed from a browser."""
    return re.sub(r"[:.] (?:(?![:.] ).)*(?: --[a-z]|[Rr]un the same command).*", ".", message)
