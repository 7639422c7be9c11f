"""Real pages whose URLs look like views, and traps whose pages look like records."""

import calendar
import random
from urllib.parse import urlsplit

import pytest

from clew.course.writer import Writer
from clew.course.zoo import month_after
from tests.server import Site
from tests.traps.zoo import WORDS, article, layout, link, prose

pytestmark = pytest.mark.usefixtures("threads")

name = Writer().name


def slideshow():
    pages = {"/album": article("album", [link("/album?photo=1")])}
    for n in range(1, 40):
        pages[f"/album?photo={n}"] = (
            article("album", [link(f"/album?photo={n % 39 + 1}", "Next")]) + f'<img src="/{n + 70}.jpg">'
        )
    return pages


def variants():
    pages = {}
    for n, word in enumerate(WORDS[:8]):
        links = {f"/{word}?variant={4100 + 7 * n + k}": size for k, size in enumerate(["S", "M", "L", "XL", "XXL"])}
        pages[f"/{word}"] = article(word, map(link, links))
        for url, size in links.items():
            price = random.Random(url).randrange(100, 9999)
            pages[url] = layout(f"{name(word)} in {size}", f"<p>{prose(word)}</p><p>It costs {price} cents.</p>")
    return pages


def threads_that_repeat_their_opening_post():
    pages = {}
    for n in range(30):
        url, opening = f"/topic?f=2&t={n}", f"<p>{prose(n, 200)}</p>"
        pages[url] = layout(name(n), opening, [link(f"{url}&start=10", "2")])
        pages[f"{url}&start=10"] = layout(name(n), f"{opening}<p>{prose([n], 24)}</p>")
    return pages


def adverts_kept_from_search_engines():
    noindex = '<meta name="robots" content="noindex">'
    return {f"/jobs/cook-in-{town}": layout(f"Cook in {town}", prose("cook"), head=noindex) for town in WORDS[:40]}


@pytest.mark.parametrize(
    "make", [slideshow, variants, threads_that_repeat_their_opening_post, adverts_kept_from_search_engines]
)
def test_every_page_is_crawled_of(crawl, make):
    pages = make()
    entrances = [url for url in pages if "?" not in url or url.endswith(tuple(f"t={n}" for n in range(30)))]
    with Site(pages | {"/": article("home", [link(url) for url in entrances if "start" not in url])}) as site:
        assert set(pages) <= set(crawl(site.url(), delay=0).paths)


def test_live_records_are_found_among_many_withdrawn_ones(crawl):
    live = {f"/vacancy/{n}": article(n) for n in range(140, 200)}
    pages = live | {"/": article("home", [link(f"/vacancy/{n}") for n in range(200)])}
    withdrawn = layout("Closed", "<p>This vacancy has expired.</p>")
    with Site(lambda handler: pages.get(handler.path, withdrawn if "vacancy" in handler.path else None)) as site:
        assert set(live) <= set(crawl(site.url(), delay=0).paths)


def comparisons(path):
    chosen = [int(each) for each in urlsplit(path).query.removeprefix("ids=").split(",")]
    rows = "".join(f"<tr><td>{name(n)}<td>{random.Random(n).randrange(999)}" for n in chosen)
    more = [link(f"{path},{n}", name(n)) for n in range(12) if n not in chosen]
    return layout("Compare", f"<table>{rows}</table>", more)


def month_grids(path):
    year, month = map(int, path.split("/")[2:])
    weeks = calendar.monthcalendar(year, month)
    rows = "".join("<tr>" + "".join(f"<td>{day or ''}" for day in week) + " Choir at 19:00" for week in weeks)
    steps = [link("/trap/{}/{}".format(*month_after(year, month, step)), "go") for step in (-1, 1)]
    return layout(f"{calendar.month_name[month]} {year}", f"<table>{rows}</table>", steps)


@pytest.mark.parametrize(("serve", "entrance"), [(comparisons, "/trap?ids=3"), (month_grids, "/trap/2024/5")])
def test_figures_that_are_only_rearranged_keep_no_trap_open(crawl, serve, entrance):
    home = {"/": article("home", [link(entrance)])}
    with Site(lambda handler: serve(handler.path) if "trap" in handler.path else home.get(handler.path)) as site:
        crawl(site.url(), delay=0, max_pages=200)
    assert sum("trap" in path for path in site.paths) <= 100


def test_pages_that_differ_in_a_table_of_figures_are_not_duplicates(crawl):
    def table(n):
        return "".join(f"<p>Share {row}: {random.Random(f'{n} {row}').random():.3f}</p>" for row in WORDS[:6])

    pages = {f"/year/{n}": layout("Statistics", f"<p>{prose('notes', 240)}</p>{table(n)}") for n in range(5)}
    with Site(pages | {"/": article("home", map(link, pages))}) as site:
        assert "duplicate" not in {row["kind"] for row in crawl(site.url(), delay=0).rows("pages")}
