"""The zoo: real articles planted among endless traps, beside look-alikes that must be crawled whole.

Each exhibit lives under its own first path segment. It is a function from the rest of the path and the query to a
page, and it lists the pages that a crawl must not miss. Practice corpora hold finite parts of it, and tests crawl it.
"""

import calendar
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from itertools import product
from typing import NamedTuple, TypeAlias
from urllib.parse import urlencode

from clew.course.writer import WORDS, Writer

Query: TypeAlias = dict[str, str]
Serve: TypeAlias = Callable[[Writer, str, Query], str | None]

LATEST_REVISION = 40  # each wiki page's revision


class Exhibit(NamedTuple):
    serve: Serve
    entrance: str = ""
    planted: Sequence[str] = ()  # what follows the exhibit's own segment
    trap: str | None = None  # the kind of trap, as a practice key names it


def month_after(year: int, month: int, step: int) -> tuple[int, int]:
    year, month = divmod(year * 12 + month - 1 + step, 12)
    return year, month + 1


def path_calendar(w: Writer, rest: str, query: Query) -> str:
    year, month, *day = map(int, rest.split("/"))
    if day:
        today = date(year, month, day[0])
        days = [w.link(f"/calendar/{today + timedelta(step):%Y/%m/%d}", "another day") for step in (-1, 1)]
        return w.layout(f"{today:%A %d %B %Y}", "<p>Nothing is planned for this day.</p>", days)
    months = [w.link("/calendar/{}/{:02}".format(*month_after(year, month, step)), "month") for step in (-1, 1)]
    days = [w.link(f"/calendar/{year}/{month:02}/{day:02}", str(day)) for day in range(1, 29)]
    return w.layout(f"{calendar.month_name[month]} {year}", "<p>There are no events this month.</p>", months + days)


def query_calendar(w: Writer, rest: str, query: Query) -> str:
    year, month = int(query.get("y", 2024)), int(query.get("m", 5))
    steps = [w.link("/diary/?y={}&m={}".format(*month_after(year, month, step)), "go") for step in (-12, -1, 1, 12)]
    return w.layout(f"Diary for {calendar.month_name[month]} {year}", "<p>The diary is empty.</p>", steps)


FACETS = {
    "colour": ["red", "green", "blue", "black"],
    "size": ["s", "m", "l"],
    "maker": ["1", "2", "3", "4", "5"],
    "sort": ["price", "name", "age"],
    "stock": ["yes", "no"],
}


def shop(w: Writer, rest: str, query: Query) -> str:
    if rest:
        return w.article(f"shop {rest}")
    chooser = w.chance(str(sorted(query.items())))
    goods = chooser.sample(range(30), 30 if not query else 10)
    shelf = "".join(f"<p>{w.prose(f'shop item/{n}', 12)}</p>{w.link(f'/shop/item/{n}')}" for n in goods)
    facets = [w.link(f"/shop/?{urlencode(query | {key: value})}", value) for key in FACETS for value in FACETS[key]]
    return w.layout("Shop", f"<p>Showing {', '.join(query.values()) or 'everything'}</p>{shelf}", facets)


def growing_path(w: Writer, rest: str, query: Query) -> str:
    return w.layout("Docs", f"<p>{w.prose('docs')}</p>", [w.link("guide/", "Guide"), w.link("more/", "More")])


def growing_fresh_path(w: Writer, rest: str, query: Query) -> str:
    depth = rest.count("/")
    return w.layout("Files", "<p>This folder is empty.</p>", [w.link(f"{side}{depth}/", side) for side in "abc"])


def growing_query(w: Writer, rest: str, query: Query) -> str:
    onward = [w.link(f"/form/?{urlencode(query | {f'f{len(query)}': side})}", "go on") for side in "ab"]
    onward.append(w.link(f"/form/?trail={query.get('trail', '')}x", "back"))
    return w.layout("Form", "<p>Please choose how to go on.</p>", onward)


def revision_text(w: Writer, page: str, revision: int) -> list[str]:
    """Each revision rewrote one of ten paragraphs."""
    return [w.prose(f"wiki {page} {at} {(revision + at) // 10}", 24) for at in range(10)]


def wiki(folder: str, **endings: str) -> Serve:
    """A wiki. `endings` gives what a page's URL gains for its history, an old revision (rev) and a diff."""

    def url_of(page: str, view: str = "", revision: int = 0) -> str:
        return folder + page + endings.get(view, "").format(revision)

    def serve(w: Writer, rest: str, query: Query) -> str | None:
        if not rest:
            return w.layout("Wiki", f"<p>{w.prose(url_of(WORDS[0]))}</p>", map(w.link, map(url_of, WORDS[:25])))
        page, view, number = [*rest.split("/"), "", ""][:3]
        view = view or query.get("action") or ("rev" if query else "")
        if page not in WORDS or query.get("action", "rev") not in endings:
            return None
        revision, title = int(number or query.get("v") or LATEST_REVISION), w.name(url_of(page))
        if view == "history":
            views = product(range(LATEST_REVISION), ("rev", "diff"))
            links = [w.link(url_of(page, view, n), f"{view} {n}") for n, view in views]
            return w.layout(f"History of {title}", "<p>All the changes to this page.</p>", links)
        text = revision_text(w, url_of(page), revision)
        links = [w.link(url_of(page, "history"), "History")]
        if view == "diff":
            text = [line for line in text if line not in revision_text(w, url_of(page), revision - 1)]
        if view:
            links += [w.link(url_of(page, view, revision + step), "step") for step in (-1, 1)]
        return w.layout(title, "".join(f"<p>{line}</p>" for line in text), links)

    return serve


query_wiki = wiki("/wiki/", history="?action=history", rev="?v={}", diff="?action=diff&v={}")
path_wiki = wiki("/notes/", history="/history", rev="/rev/{}", diff="/diff/{}")


def paginated(section: str, url_form: str, posts: int, each: int = 5) -> Serve:
    """A listing that shows nothing but links, and goes on after its posts run out."""

    def serve(w: Writer, rest: str, query: Query) -> str:
        if rest.startswith("post/"):
            return w.article(f"{section} {rest}")
        number = int(query.get("page") or rest.rpartition("/")[2] or 1)
        listed = range((number - 1) * each, min(number * each, posts))
        links = [w.link(f"/{section}/post/{n}", f"Post {n}") for n in listed]
        return w.layout(f"Page {number}", "", [*links, w.link(url_form.format(number + 1), "Next")])

    return serve


def catch_all(w: Writer, rest: str, query: Query) -> str:
    chooser = w.chance(rest)
    guesses = [w.link("/lost/" + "/".join(chooser.sample(WORDS, chooser.randint(1, 3)))) for _ in range(5)]
    return w.layout("Our site", f"<p>We looked for {rest} and had no luck at all. Try one of these.</p>", guesses)


def search(w: Writer, rest: str, query: Query) -> str:
    term = query.get("q", "")
    chooser = w.chance(term)
    hits = "".join(f"<p>{w.prose(f'shop item/{n}', 12)}</p>" for n in chooser.sample(range(30), 3))
    related = [w.link(f"/search/?q={word}", word) for word in chooser.sample(WORDS, 6)]
    return w.layout(f"Results for {term}", f"<p>You searched for {term} on this site.</p>{hits}", related)


def short_articles(w: Writer, rest: str, query: Query) -> str:
    if "id" in query:
        return w.layout("News", f"<p>{w.prose(f'news {query}', 20)}</p>")
    return w.layout("News", "", [w.link(f"/news/?id={n}", f"Item {n}") for n in range(int(query.get("latest", 2000)))])


EVENT_MONTHS = [0, 1, 2, 3, 6, 7, 8, 14, 15, 22, 23, 24, 30, 35]  # after January 2020; the gaps are long


def real_calendar(w: Writer, rest: str, query: Query) -> str:
    if rest.startswith("event/"):
        return w.article(f"events {rest}")
    year, month = map(int, rest.split("/"))
    number = (year - 2020) * 12 + month - 1
    neighbours = [month_after(year, month, step) for step in (-1, 1) if 0 <= number + step < 36]
    links = [w.link("/events/{}/{}".format(*neighbour), "month") for neighbour in neighbours]
    if number in EVENT_MONTHS:
        links.append(w.link(f"/events/event/{number}"))
    return w.layout(f"{calendar.month_name[month]} {year}", "", links)


def full_text_blog(w: Writer, rest: str, query: Query) -> str:
    """Its listing shows each post's whole text before the post's own page does."""
    if "p" in query:
        return w.article(f"blog {query['p']}")
    posts = "".join(f"<p>{w.prose(f'blog {n}')}</p>{w.link(f'/blog/?p={n}', w.name(f'blog {n}'))}" for n in range(80))
    return w.layout("Blog", posts)


def slides(w: Writer, rest: str, query: Query) -> str:
    number = int(rest.removeprefix("s").removesuffix(".html"))
    onward = [w.link(f"s{number + 1}.html", "Next")] if number < 120 else []
    return w.layout(f"Slide {number}", f'<img src="s{number}.png">', onward)


def path_facets(w: Writer, rest: str, query: Query) -> str:
    """Known blurbs, shuffled anew for every combination."""
    chosen = [part for part in rest.split("/") if part]
    shelf = "".join(f"<p>{w.prose(f'shop item/{n}', 12)}</p>" for n in w.chance(rest).sample(range(30), 10))
    unused = [key for key in FACETS if not any(part.startswith(key) for part in chosen)]
    onward = [w.link("/".join(["/store", *chosen, f"{key}-{value}"]), value) for key in unused for value in FACETS[key]]
    return w.layout(" ".join(["Store", *chosen]), shelf, onward)


def named_months(w: Writer, rest: str, query: Query) -> str:
    month, year = rest.split("-")
    number = [each.lower() for each in calendar.month_name].index(month)
    steps = [month_after(int(year), number, step) for step in (-1, 1)]
    return w.layout(rest, "<p>No talks.</p>", [w.link(f"{calendar.month_name[m].lower()}-{y}", "go") for y, m in steps])


def late_archive(w: Writer, rest: str, query: Query) -> str:
    """Its entrance links to the posts of its first 30 pages, so those pages lead to nothing new."""
    if rest.startswith("post/"):
        return w.article(f"late {rest}")
    number = int(query.get("pg", 0))
    posts = range(4 * number - 4, 4 * number) if number else range(120)
    onward = [w.link(f"/late/?pg={number + 1}", "Next")] if number < 40 else []
    return w.layout("Archive", "", [*(w.link(f"/late/post/{n}") for n in posts), *onward])


def tagged(section: str, parameter: str, length: int) -> Serve:
    """Thirty articles. The entrance has plain links to them, but their own links get a new value each time."""

    def serve(w: Writer, rest: str, query: Query) -> str:
        if not rest:
            return w.article(section, [w.link(f"/{section}/{n}") for n in range(30)])
        others = w.chance(section + rest).sample(range(30), 4)
        links = [w.link(f"/{section}/{n}?{parameter}={w.token('0123456789abcdef', length)}", w.name(n)) for n in others]
        return w.article(f"{section} {rest}", links)

    return serve


def parked_domain(w: Writer, rest: str, query: Query) -> str:
    """A practice corpus puts each of these pages on a host of its own."""
    number = int(rest or 1)
    onward = [w.link(f"/hosts/{2 * number + side}", "Another site") for side in (0, 1)]
    return w.layout(f"Welcome to n{number}", "<p>This site is under construction.</p>", onward)


def numbered(form: str, count: int, start: int = 0) -> list[str]:
    return [form.format(n) for n in range(start, count)]


EXHIBITS = {
    "calendar": Exhibit(path_calendar, "2024/05", trap="calendar in the path"),
    "diary": Exhibit(query_calendar, trap="calendar in the query"),
    "talks": Exhibit(named_months, "august-2024", trap="calendar of named months"),
    "shop": Exhibit(shop, planted=numbered("item/{}", 30), trap="filters in the query"),
    "store": Exhibit(path_facets, trap="filters in the path"),
    "session": Exhibit(tagged("session", "PHPSESSID", 26), planted=numbered("{}", 30), trap="session ID"),
    "tracking": Exhibit(tagged("tracking", "utm_campaign", 6), planted=numbered("{}", 30), trap="tracking parameter"),
    "token": Exhibit(tagged("token", "zq", 16), planted=numbered("{}", 30), trap="token in the query"),
    "docs": Exhibit(growing_path, trap="repeating path"),
    "files": Exhibit(growing_fresh_path, trap="growing path"),
    "form": Exhibit(growing_query, trap="growing query"),
    "wiki": Exhibit(query_wiki, planted=WORDS[:25], trap="revisions in the query"),
    "notes": Exhibit(path_wiki, planted=WORDS[:25], trap="revisions in the path"),
    "empty": Exhibit(paginated("empty", "/empty/?page={}", 10), "", numbered("post/{}", 10), "endless pagination"),
    "lost": Exhibit(catch_all, trap="soft 404"),
    "search": Exhibit(search, "?q=start", trap="search results"),
    "hosts": Exhibit(parked_domain, trap="endless subdomains"),
    "news": Exhibit(short_articles, "?latest=200", numbered("?id={}", 200)),
    "events": Exhibit(real_calendar, "2020/1", [f"event/{n}" for n in EVENT_MONTHS]),
    "late": Exhibit(late_archive, planted=numbered("post/{}", 160)),
    "blog": Exhibit(full_text_blog, planted=numbered("?p={}", 80)),
    "slides": Exhibit(slides, "s1.html", numbered("s{}.html", 121, 1)),
}
