"""The exhibits that the scoreboard and the tests crawl: most of the zoo's, a larger news site, and eight more."""

import itertools
import string
from collections.abc import Callable

from clew.course import zoo
from clew.course.writer import WORDS, Writer
from clew.course.zoo import Exhibit, Query, Serve, numbered, paginated


def with_tokens(section: str, url_of: Callable[[Writer, int], str]) -> Serve:
    def serve(w: Writer, rest: str, query: Query) -> str:
        number = int(rest.rpartition("/")[2] or 0)
        onward = [0, 2 * number + 1, 2 * number + 2, number // 2]
        return w.article(f"{section} {number}", [w.link(url_of(w, n), w.name(n)) for n in onward if n < 40])

    return serve


def recent_changes(w: Writer, rest: str, query: Query) -> str:
    """Its diffs, with each article's whole text, are fetched before the articles."""
    if not query:
        return w.layout("Changes", "", [w.link(f"/changes/?id={WORDS[n]}&do=diff", "diff") for n in range(60)])
    return w.article(f"changes {query['id']}", [w.link(f"/changes/?id={query['id']}", "view")])


GOODS = [" ".join(words) for words in itertools.product(WORDS[:6], WORDS[6:12], WORDS[12:22])]


def catalogue(w: Writer, rest: str, query: Query) -> str | None:
    kind, _, number = rest.partition("/")
    if kind == "item" and int(number) >= len(GOODS):
        return None
    if kind == "item":
        return w.layout(
            f"Item {number}", f"<p>{GOODS[int(number)] if int(number) % 2 else ''}</p><p>${int(number) * 7 % 90}.99</p>"
        )
    first = (int(number) - 1) * 6
    onward = [w.link(f"/catalogue/page/{int(number) + 1}", "Next")] if first + 6 < len(GOODS) else []
    return w.layout(
        "Catalogue", "", [*(w.link(f"/catalogue/item/{n}", f"Item {n}") for n in range(first, first + 6)), *onward]
    )


_EXTRA = {
    "club": Exhibit(
        with_tokens("club", lambda w, n: f"/club/{n}?zq={w.token('0123456789abcdef', 16)}"),
        planted=numbered("{}", 40, 1),
    ),
    "guild": Exhibit(
        with_tokens("guild", lambda w, n: f"/guild/{n}?ticket={w.token(string.ascii_lowercase, 10)}"),
        planted=numbered("{}", 40, 1),
    ),
    "lodge": Exhibit(
        with_tokens("lodge", lambda w, n: f"/lodge/{w.token('0123456789abcdef', 32)}/{n}"),
        planted=numbered("{}", 40, 1),
    ),
    "order": Exhibit(
        with_tokens("order", lambda w, n: f"/order/{w.token(string.ascii_lowercase, 8)}/{n}"),
        planted=numbered("{}", 40, 1),
    ),
    "news": Exhibit(zoo.short_articles, planted=numbered("?id={}", 2000)),
    "void": Exhibit(paginated("void", "/void/page/{}", 0)),
    "archive": Exhibit(
        paginated("archive", "/archive/page/{}", 300, 3),
        planted=numbered("post/{}", 300) + numbered("page/{}", 101, 2),
    ),
    "changes": Exhibit(recent_changes, planted=[f"?id={word}" for word in WORDS[:60]]),
    "catalogue": Exhibit(catalogue, "page/1", numbered("item/{}", len(GOODS))),
}
# The exhibits to crawl, in the order of a crawl of the whole zoo.
_ORDER = """
    calendar diary shop club guild lodge order store talks late docs files form wiki notes empty void lost search news
    events archive blog changes slides catalogue
"""
_ALL = zoo.EXHIBITS | _EXTRA
EXHIBITS = {name: _ALL[name] for name in _ORDER.split()}
