"""An Order is what a user asks a job to crawl. The form and the API share this validation.

Only a validated Order reaches a command line.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from werkzeug.datastructures import MultiDict

from clew.errors import UsageError
from clew.scope import Patterns
from clew.seeds import seed_url
from clew.settings import OPTIONS, Settings
from clew.urls import split
from clew.web.wording import without_commands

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

    @classmethod
    def of(cls, settings: Settings) -> "Order":
        """The order that describes a crawl from the command line."""
        order = cls(settings.seed[0], settings.max_pages, settings.max_depth, settings.render, settings.delays[""])
        return replace(order, check_links=settings.checks, check_external=settings.check_links, keep=settings.keep)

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

    def form_text(self, guarded: bool) -> dict[str, str]:
        """The text that fills the start form with this order, for a share link.

        Defaults are left out, except for `pages`, which differs by server, and `check_links`, which the form ticks.
        """
        usual = asdict(Order("", None, render="never" if guarded else Order.render)) | {"check_links": None}
        given = {name: value for name in _IN_FORM if (value := getattr(self, name)) != usual[name]}
        return {name: str(value).lower() if name in CHECKS else str(value) for name, value in given.items()}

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
_IN_FORM = tuple(name for name in FIELDS if name != "keep")


def typed(form: "MultiDict[str, str]") -> dict[str, str]:
    """The text of each field of a form. A box that is not ticked sends nothing, so a hidden "false" comes before it."""
    return {name: (form.getlist(name) or [""])[-1] for name in _IN_FORM}


def form_values(text: Mapping[str, str]) -> dict[str, Any]:
    """A form's text, with its boxes as the booleans that JSON would give."""
    switches = {"true": True, "false": False}
    return {name: switches.get(value, value) if name in CHECKS else value for name, value in text.items()}


def read_order(given: Mapping[str, Any], max_pages: int, may_render: bool) -> Order:
    """Validate a form or a JSON object as an Order. Empty values take their defaults. Raises Invalid."""
    defaults = {"url": None, "pages": min(DEFAULT_PAGES, max_pages)}
    order = Order(**_read(defaults | _filled(given), FIELDS, max_pages))
    if order.render == "always" and not may_render:
        raise Invalid({"render": "This server does not render pages, since it could not check a browser's requests."})
    return order if may_render else replace(order, render="never")


def extended(order: Order, given: Mapping[str, Any], max_pages: int, least_pages: int | None) -> Order:
    """An order with higher limits, more checks or more `keep` patterns. Nothing can be lowered or removed."""
    changes = _read(_filled(given), EXTENSIBLE, max_pages)
    if not changes:
        raise UsageError(f"Give one of {', '.join(EXTENSIBLE)}.")
    changes["keep"] = _patterns([*order.keep, *changes.get("keep", ())])
    for name in changes.keys() - {"keep"}:
        least = least_pages if name == "pages" else getattr(order, name)
        if least is None or changes[name] < least:
            wanted = "no limit" if least is None else "true" if least is True else f"{least:,} or more"
            raise Invalid({name: f"{name.capitalize()} cannot be lowered: it must be {wanted}."})
    return replace(order, **changes)


def _filled(given: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    return {name: value for name, value in values.items() if value not in (None, "")}


def _read(given: Mapping[str, Any], allowed: Collection[str], max_pages: int) -> dict[str, Any]:
    """Validate each field, and report all that are wrong at once."""
    values, problems = {}, {}
    for name in given:
        try:
            if name not in allowed:
                raise UsageError(f'"{name}" cannot be given here. The fields are {", ".join(allowed)}.')
            values[name] = _field(given, name, max_pages)
        except UsageError as error:
            problems[name] = without_commands(str(error)) or str(error)  # what was typed may look like a flag
    if problems:
        raise Invalid(problems)
    return values | {"check_links": True} if values.get("check_external") else values


def _field(given: Mapping[str, Any], name: str, max_pages: int) -> Any:
    match name, given[name]:
        case "url", str(url) if len(url) <= MAX_URL_LENGTH:
            return seed_url(url)
        case "url", str():
            raise UsageError(f"The URL is longer than {MAX_URL_LENGTH:,} characters.")
        case "url", _:
            raise UsageError("Give the URL of the site, such as https://example.com/.")
        case "pages", _:
            return number(given, name, None, 1, max_pages)
        case "depth", _:
            return number(given, name, None, 0, MAX_DEPTH)
        case "delay", _:
            return number(given, name, None, 0, MAX_DELAY, whole=False)
        case "keep", patterns:
            return _patterns(patterns)
        case "render", render if render not in RENDERING:
            raise UsageError(f"Render must be one of {', '.join(RENDERING)}.")
        case "check_links" | "check_external", switch if not isinstance(switch, bool):
            raise UsageError(f"{name} must be true or false.")
    return given[name]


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


def _patterns(patterns: object) -> tuple[str, ...]:
    if not isinstance(patterns, list | tuple) or not all(isinstance(p, str) and p.isprintable() for p in patterns):
        raise UsageError('Keep must be a list of patterns, such as ["example.com/calendar/"].')
    if sum(len(pattern) + len(' "--keep="') for pattern in patterns) > MAX_KEEP_LENGTH:
        raise Invalid({"keep": f"The patterns to keep are longer than {MAX_KEEP_LENGTH:,} characters together."})
    return tuple(dict.fromkeys(Patterns(patterns).patterns))
