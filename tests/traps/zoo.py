"""A generated site: real articles planted among endless traps, beside look-alikes that must be crawled whole.

Each exhibit lives under its own first path segment. It is a function from the rest of the path and the query to a
page, and it lists the pages that a crawl must not miss.
"""

import calendar
import itertools
import random
import string
from dataclasses import dataclass, field
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.server import Reply

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
WORDS = ["".join(random.Random(n).choices(_SYLLABLES, k=2 + n % 3)) for n in range(4000)]


def prose(seed, words=120):
    chosen = random.Random(str(seed)).choices(WORDS, k=words)
    return " ".join(" ".join(chosen[at : at + 12]).capitalize() + "." for at in range(0, words, 12))


def name(seed):
    return " ".join(random.Random(f"name {seed}").choices(WORDS, k=3)).title()


def link(url, text=None):
    return f'<li><a href="{url}">{text or name(url)}</a></li>'


_MENU = "".join(link("/", text) for text in ("Home", "About us", "Contact"))
_FOOTER = f"<footer><p>{prose('footer', 150)}</p></footer>"


def layout(title, body, links=(), head=""):
    """Every page shares a heavy template, with a clock in it."""
    clock = f"<p>Generated in {random.random():.5f} seconds</p>"
    return (
        f"<title>{title}</title>{head}<ul>{_MENU}</ul><h1>{title}</h1>{body}<ul>{''.join(links)}</ul>{_FOOTER}{clock}"
    )


def article(key, links=(), words=120):
    return layout(name(key), f"<p>{prose(key, words)}</p>", links)


@dataclass
class Exhibit:
    serve: object
    entrance: str = ""
    planted: list = field(default_factory=list)  # what follows the exhibit's own segment
    endless: bool = True


def month_after(year, month, step):
    year, month = divmod(year * 12 + month - 1 + step, 12)
    return year, month + 1


def path_calendar(rest, query):
    year, month, *day = map(int, rest.split("/"))
    if day:
        today = date(year, month, day[0])
        days = [link(f"/calendar/{today + timedelta(step):%Y/%m/%d}", "another day") for step in (-1, 1)]
        return layout(f"{today:%A %d %B %Y}", "<p>Nothing is planned for this day.</p>", days)
    months = [link("/calendar/{}/{:02}".format(*month_after(year, month, step)), "month") for step in (-1, 1)]
    days = [link(f"/calendar/{year}/{month:02}/{day:02}", str(day)) for day in range(1, 29)]
    return layout(f"{calendar.month_name[month]} {year}", "<p>There are no events this month.</p>", months + days)


def query_calendar(rest, query):
    year, month = int(query.get("y", 2024)), int(query.get("m", 5))
    steps = [link("/diary/?y={}&m={}".format(*month_after(year, month, step)), "go") for step in (-12, -1, 1, 12)]
    return layout(f"Diary for {calendar.month_name[month]} {year}", "<p>The diary is empty.</p>", steps)


FACETS = {
    "colour": ["red", "green", "blue", "black"],
    "size": ["s", "m", "l"],
    "maker": ["1", "2", "3", "4", "5"],
    "sort": ["price", "name", "age"],
    "stock": ["yes", "no"],
}


def shop(rest, query):
    if rest:
        return article(f"shop {rest}")
    chooser = random.Random(str(sorted(query.items())))
    goods = chooser.sample(range(30), 30 if not query else 10)
    shelf = "".join(f"<p>{prose(f'shop item/{n}', 12)}</p>{link(f'/shop/item/{n}')}" for n in goods)
    facets = [link(f"/shop/?{urlencode(query | {key: value})}", value) for key in FACETS for value in FACETS[key]]
    return layout("Shop", f"<p>Showing {', '.join(query.values()) or 'everything'}</p>{shelf}", facets)


def with_tokens(section, url_of):
    def serve(rest, query):
        number = int(rest.rpartition("/")[2] or 0)
        onward = [0, 2 * number + 1, 2 * number + 2, number // 2]
        return article(f"{section} {number}", [link(url_of(n), name(n)) for n in onward if n < 40])

    return serve


def token(alphabet, length):
    return "".join(random.choices(alphabet, k=length))


def growing_path(rest, query):
    return layout("Docs", f"<p>{prose('docs')}</p>", [link("guide/", "Guide"), link("more/", "More")])


def growing_fresh_path(rest, query):
    depth = rest.count("/")
    return layout("Files", "<p>This folder is empty.</p>", [link(f"{side}{depth}/", side) for side in "abc"])


def growing_query(rest, query):
    onward = [link(f"/form/?{urlencode(query | {f'f{len(query)}': side})}", "go on") for side in "ab"]
    onward.append(link(f"/form/?trail={query.get('trail', '')}x", "back"))
    return layout("Form", "<p>Please choose how to go on.</p>", onward)


def revision_text(page, revision):
    """Each revision rewrote one of ten paragraphs."""
    return [prose(f"wiki {page} {at} {(revision + at) // 10}", 24) for at in range(10)]


def wiki(url_of, parse):
    def serve(rest, query):
        if not rest:
            return layout("Wiki", f"<p>{prose(url_of(0))}</p>", [link(url_of(n)) for n in range(25)])
        page, view, revision = parse(rest, query)
        key, title = url_of(page), name(url_of(page))
        if view == "history":
            views = [link(url_of(page, view, n), f"{view} {n}") for n in range(40) for view in ("rev", "diff")]
            return layout(f"History of {title}", "<p>All the changes to this page.</p>", views)
        text = revision_text(key, 40 if revision is None else revision)
        links = [link(url_of(page, "history"), "History")]
        if view == "diff":
            text = [line for line in text if line not in revision_text(key, revision - 1)]
        if view:
            links += [link(url_of(page, view, revision + step), "step") for step in (-1, 1)]
        return layout(title, "".join(f"<p>{line}</p>" for line in text), links)

    return serve


def query_wiki_url(page, view=None, revision=None):
    query = {None: "", "history": "?action=history", "rev": f"?v={revision}", "diff": f"?action=diff&v={revision}"}
    return f"/wiki/{WORDS[page]}{query[view]}"


def query_wiki_parse(rest, query):
    revision = int(query["v"]) if "v" in query else None
    return WORDS.index(rest), query.get("action") or ("rev" if query else None), revision


def path_wiki_url(page, view=None, revision=None):
    return "/".join(str(part) for part in ("/notes", WORDS[page], view, revision) if part is not None)


def path_wiki_parse(rest, query):
    page, view, revision = [*rest.split("/"), None, None][:3]
    return WORDS.index(page), view, revision and int(revision)


def paginated(section, url_of, posts, each=5):
    """A listing that shows nothing but links, and goes on after its posts run out."""

    def serve(rest, query):
        if rest.startswith("post/"):
            return article(f"{section} {rest}")
        number = int(query.get("page") or rest.rpartition("/")[2] or 1)
        listed = [link(f"/{section}/post/{n}", f"Post {n}") for n in range((number - 1) * each, number * each)]
        return layout(
            f"Page {number}", "", [*listed[: max(posts - (number - 1) * each, 0)], link(url_of(number + 1), "Next")]
        )

    return serve


def catch_all(rest, query):
    chooser = random.Random(rest)
    guesses = [link("/lost/" + "/".join(chooser.sample(WORDS, chooser.randint(1, 3)))) for _ in range(5)]
    return layout("Our site", f"<p>We looked for {rest} and had no luck at all. Try one of these.</p>", guesses)


def search(rest, query):
    term = query.get("q", "")
    chooser = random.Random(term)
    hits = "".join(f"<p>{prose(f'shop item/{n}', 12)}</p>" for n in chooser.sample(range(30), 3))
    related = [link(f"/search/?q={word}", word) for word in chooser.sample(WORDS, 6)]
    return layout(f"Results for {term}", f"<p>You searched for {term} on this site.</p>{hits}", related)


def redirects(rest, query):
    return Reply("", 302, {"Location": f"/hop/{int(rest or 0) + 1}"})


def short_articles(rest, query):
    if "id" in query:
        return layout("News", f"<p>{prose(f'news {query}', 20)}</p>")
    return layout("News", "", [link(f"/news/?id={n}", f"Item {n}") for n in range(2000)])


EVENT_MONTHS = [0, 1, 2, 3, 6, 7, 8, 14, 15, 22, 23, 24, 30, 35]  # after January 2020; the gaps are long


def real_calendar(rest, query):
    if rest.startswith("event/"):
        return article(f"events {rest}")
    year, month = map(int, rest.split("/"))
    number = (year - 2020) * 12 + month - 1
    links = [
        link("/events/{}/{}".format(*month_after(year, month, step)), "month")
        for step in (-1, 1)
        if 0 <= number + step < 36
    ]
    if number in EVENT_MONTHS:
        links.append(link(f"/events/event/{number}"))
    return layout(f"{calendar.month_name[month]} {year}", "", links)


def full_text_blog(rest, query):
    """Its listing shows each post's whole text before the post's own page does."""
    if "p" in query:
        return article(f"blog {query['p']}")
    posts = "".join(f"<p>{prose(f'blog {n}')}</p>{link(f'/blog/?p={n}', name(f'blog {n}'))}" for n in range(80))
    return layout("Blog", posts)


def recent_changes(rest, query):
    """Its diffs, with each article's whole text, are fetched before the articles."""
    if not query:
        return layout("Changes", "", [link(f"/changes/?id={WORDS[n]}&do=diff", "diff") for n in range(60)])
    return article(f"changes {query['id']}", [link(f"/changes/?id={query['id']}", "view")])


def slides(rest, query):
    number = int(rest.removeprefix("s").removesuffix(".html"))
    onward = [link(f"s{number + 1}.html", "Next")] if number < 120 else []
    return layout(f"Slide {number}", f'<img src="s{number}.png">', onward)


GOODS = [" ".join(words) for words in itertools.product(WORDS[:6], WORDS[6:12], WORDS[12:22])]


def catalogue(rest, query):
    kind, _, number = rest.partition("/")
    if kind == "item" and int(number) >= len(GOODS):
        return None
    if kind == "item":
        return layout(
            f"Item {number}", f"<p>{GOODS[int(number)] if int(number) % 2 else ''}</p><p>${int(number) * 7 % 90}.99</p>"
        )
    first = (int(number) - 1) * 6
    onward = [link(f"/catalogue/page/{int(number) + 1}", "Next")] if first + 6 < len(GOODS) else []
    return layout(
        "Catalogue", "", [*(link(f"/catalogue/item/{n}", f"Item {n}") for n in range(first, first + 6)), *onward]
    )


def path_facets(rest, query):
    """Known blurbs, shuffled anew for every combination."""
    chosen = [part for part in rest.split("/") if part]
    shelf = "".join(f"<p>{prose(f'shop item/{n}', 12)}</p>" for n in random.Random(rest).sample(range(30), 10))
    unused = [key for key in FACETS if not any(part.startswith(key) for part in chosen)]
    onward = [link("/".join(["/store", *chosen, f"{key}-{value}"]), value) for key in unused for value in FACETS[key]]
    return layout(" ".join(["Store", *chosen]), shelf, onward)


def named_months(rest, query):
    month, year = rest.split("-")
    number = [each.lower() for each in calendar.month_name].index(month)
    steps = [month_after(int(year), number, step) for step in (-1, 1)]
    return layout(rest, "<p>No talks.</p>", [link(f"{calendar.month_name[m].lower()}-{y}", "go") for y, m in steps])


def late_archive(rest, query):
    """Its entrance links to the posts of its first 30 pages, so those pages lead to nothing new."""
    if rest.startswith("post/"):
        return article(f"late {rest}")
    number = int(query.get("pg", 0))
    posts = range(4 * number - 4, 4 * number) if number else range(120)
    onward = [link(f"/late/?pg={number + 1}", "Next")] if number < 40 else []
    return layout("Archive", "", [*(link(f"/late/post/{n}") for n in posts), *onward])


def numbered(form, count, start=0):
    return [form.format(n) for n in range(start, count)]


EXHIBITS = {
    "calendar": Exhibit(path_calendar, "2024/05"),
    "diary": Exhibit(query_calendar),
    "shop": Exhibit(shop, planted=numbered("item/{}", 30)),
    "club": Exhibit(
        with_tokens("club", lambda n: f"/club/{n}?zq={token('0123456789abcdef', 16)}"), planted=numbered("{}", 40, 1)
    ),
    "guild": Exhibit(
        with_tokens("guild", lambda n: f"/guild/{n}?ticket={token(string.ascii_lowercase, 10)}"),
        planted=numbered("{}", 40, 1),
    ),
    "lodge": Exhibit(
        with_tokens("lodge", lambda n: f"/lodge/{token('0123456789abcdef', 32)}/{n}"), planted=numbered("{}", 40, 1)
    ),
    "order": Exhibit(
        with_tokens("order", lambda n: f"/order/{token(string.ascii_lowercase, 8)}/{n}"), planted=numbered("{}", 40, 1)
    ),
    "store": Exhibit(path_facets),
    "talks": Exhibit(named_months, "august-2024"),
    "late": Exhibit(late_archive, planted=numbered("post/{}", 160), endless=False),
    "docs": Exhibit(growing_path),
    "files": Exhibit(growing_fresh_path),
    "form": Exhibit(growing_query),
    "wiki": Exhibit(wiki(query_wiki_url, query_wiki_parse), planted=WORDS[:25]),
    "notes": Exhibit(wiki(path_wiki_url, path_wiki_parse), planted=WORDS[:25]),
    "empty": Exhibit(paginated("empty", "/empty/?page={}".format, 10), planted=numbered("post/{}", 10)),
    "void": Exhibit(paginated("void", "/void/page/{}".format, 0)),
    "lost": Exhibit(catch_all),
    "search": Exhibit(search, "?q=start"),
    "hop": Exhibit(redirects),
    "news": Exhibit(short_articles, planted=numbered("?id={}", 2000), endless=False),
    "events": Exhibit(real_calendar, "2020/1", [f"event/{n}" for n in EVENT_MONTHS], endless=False),
    "archive": Exhibit(
        paginated("archive", "/archive/page/{}".format, 300, 3),
        planted=numbered("post/{}", 300) + numbered("page/{}", 101, 2),
    ),
    "blog": Exhibit(full_text_blog, planted=numbered("?p={}", 80), endless=False),
    "changes": Exhibit(recent_changes, planted=[f"?id={word}" for word in WORDS[:60]], endless=False),
    "slides": Exhibit(slides, "s1.html", numbered("s{}.html", 121, 1), endless=False),
    "catalogue": Exhibit(catalogue, "page/1", numbered("item/{}", len(GOODS)), endless=False),
}


def zoo(names):
    """Routes for a Site that shows these exhibits."""

    def route(handler):
        parts = urlsplit(handler.path)
        section, _, rest = parts.path[1:].partition("/")
        if not section:
            return article("home", [link(f"/{each}/{EXHIBITS[each].entrance}") for each in names])
        return EXHIBITS[section].serve(rest, dict(parse_qsl(parts.query))) if section in names else None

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
