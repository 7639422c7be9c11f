"""The zoo: real articles planted among endless traps, beside look-alikes that must be crawled whole.

Each exhibit lives under its own first path segment. It is a function from the rest of the path and the query to a
page, and it lists the pages that a crawl must not miss. Practice corpora are cut from it, and the tests crawl it live.
"""

import calendar
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeAlias
from urllib.parse import urlencode

from clew.course.writer import WORDS, Writer

Query: TypeAlias = dict[str, str]
Serve: TypeAlias = Callable[[Writer, str, Query], str | None]
WikiView: TypeAlias = tuple[int, str, int]  # the page, the kind of view or "", and the revision

LATEST_REVISION = 40  # each wiki page's revision


@dataclass(frozen=True)
class Exhibit:
    serve: Serve
    entrance: str = ""
    planted: Sequence[str] = ()  # what follows the exhibit's own segment
    endless: bool = True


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


def wiki(url_of: Callable[..., str], parse: Callable[[str, Query], WikiView]) -> Serve:
    def serve(w: Writer, rest: str, query: Query) -> str:
        if not rest:
            return w.layout("Wiki", f"<p>{w.prose(url_of(0))}</p>", [w.link(url_of(n)) for n in range(25)])
        page, view, revision = parse(rest, query)
        key, title = url_of(page), w.name(url_of(page))
        if view == "history":
            views = [
                w.link(url_of(page, view, n), f"{view} {n}") for n in range(LATEST_REVISION) for view in ("rev", "diff")
            ]
            return w.layout(f"History of {title}", "<p>All the changes to this page.</p>", views)
        text = revision_text(w, key, revision)
        links = [w.link(url_of(page, "history"), "History")]
        if view == "diff":
            text = [line for line in text if line not in revision_text(w, key, revision - 1)]
        if view:
            links += [w.link(url_of(page, view, revision + step), "step") for step in (-1, 1)]
        return w.layout(title, "".join(f"<p>{line}</p>" for line in text), links)

    return serve


def query_wiki_url(page: int, view: str | None = None, revision: int | None = None) -> str:
    query = {None: "", "history": "?action=history", "rev": f"?v={revision}", "diff": f"?action=diff&v={revision}"}
    return f"/wiki/{WORDS[page]}{query[view]}"


def query_wiki_parse(rest: str, query: Query) -> WikiView:
    revision = int(query.get("v", LATEST_REVISION))
    return WORDS.index(rest), query.get("action") or ("rev" if query else ""), revision


def path_wiki_url(page: int, view: str | None = None, revision: int | None = None) -> str:
    return "/".join(str(part) for part in ("/notes", WORDS[page], view, revision) if part is not None)


def path_wiki_parse(rest: str, query: Query) -> WikiView:
    page, view, revision = [*rest.split("/"), "", ""][:3]
    return WORDS.index(page), view, int(revision or LATEST_REVISION)


def paginated(section: str, url_of: Callable[[int], str], posts: int, each: int = 5) -> Serve:
    """A listing that shows nothing but links, and goes on after its posts run out."""

    def serve(w: Writer, rest: str, query: Query) -> str:
        if rest.startswith("post/"):
            return w.article(f"{section} {rest}")
        number = int(query.get("page") or rest.rpartition("/")[2] or 1)
        listed = [w.link(f"/{section}/post/{n}", f"Post {n}") for n in range((number - 1) * each, number * each)]
        return w.layout(
            f"Page {number}", "", [*listed[: max(posts - (number - 1) * each, 0)], w.link(url_of(number + 1), "Next")]
        )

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
    links = [
        w.link("/events/{}/{}".format(*month_after(year, month, step)), "month")
        for step in (-1, 1)
        if 0 <= number + step < 36
    ]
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


def numbered(form: str, count: int, start: int = 0) -> list[str]:
    return [form.format(n) for n in range(start, count)]


EXHIBITS = {
    "calendar": Exhibit(path_calendar, "2024/05"),
    "diary": Exhibit(query_calendar),
    "shop": Exhibit(shop, planted=numbered("item/{}", 30)),
    "store": Exhibit(path_facets),
    "talks": Exhibit(named_months, "august-2024"),
    "late": Exhibit(late_archive, planted=numbered("post/{}", 160), endless=False),
    "docs": Exhibit(growing_path),
    "files": Exhibit(growing_fresh_path),
    "form": Exhibit(growing_query),
    "wiki": Exhibit(wiki(query_wiki_url, query_wiki_parse), planted=WORDS[:25]),
    "notes": Exhibit(wiki(path_wiki_url, path_wiki_parse), planted=WORDS[:25]),
    "empty": Exhibit(paginated("empty", "/empty/?page={}".format, 10), planted=numbered("post/{}", 10)),
    "lost": Exhibit(catch_all),
    "search": Exhibit(search, "?q=start"),
    "news": Exhibit(short_articles, planted=numbered("?id={}", 2000), endless=False),
    "events": Exhibit(real_calendar, "2020/1", [f"event/{n}" for n in EVENT_MONTHS], endless=False),
    "blog": Exhibit(full_text_blog, planted=numbered("?p={}", 80), endless=False),
    "slides": Exhibit(slides, "s1.html", numbered("s{}.html", 121, 1), endless=False),
}
