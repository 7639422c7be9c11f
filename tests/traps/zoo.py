"""The zoo as a live site, with one more exhibit that only a live site can have."""

from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from benchmarks.scoreboard import exhibits
from clew.course.writer import WORDS, Writer
from tests.server import Reply

__all__ = ["EXHIBITS", "WORDS", "article", "layout", "link", "prose", "tally", "zoo"]

_WRITER = Writer()
article, layout, link, prose = _WRITER.article, _WRITER.layout, _WRITER.link, _WRITER.prose


def redirects(writer, rest, query):
    return Reply("", 302, {"Location": f"/hop/{int(rest or 0) + 1}"})


EXHIBITS = exhibits.EXHIBITS | {"hop": exhibits.Exhibit(redirects)}


def zoo(names):
    """Routes for a Site that shows these exhibits."""

    def route(handler):
        parts = urlsplit(handler.path)
        section, _, rest = parts.path[1:].partition("/")
        if not section:
            return article("home", [link(f"/{each}/{EXHIBITS[each].entrance}") for each in names])
        with suppress(KeyError, ValueError):  # an invented URL
            return EXHIBITS[section].serve(_WRITER, rest, dict(parse_qsl(parts.query))) if section in names else None

    return route


def tally(paths, section):
    """The planted pages that these requests missed, and how many requests went on anything else in the exhibit."""
    missing, wasted = set(EXHIBITS[section].planted), 0
    for path in paths:
        if path.startswith(f"/{section}/"):
            rest = path.removeprefix(f"/{section}/")
            if section in ("club", "guild", "lodge", "order"):  # a planted page counts under whichever token
                rest = rest.partition("?")[0].rpartition("/")[2]
            wasted += rest not in missing
            missing.discard(rest)
    return missing, wasted
