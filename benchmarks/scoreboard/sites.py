"""Generated sites: the zoo's traps, sites of records, and cases that have misled a judge."""

import calendar
import hashlib
import random
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlsplit

from benchmarks.scoreboard.exhibits import EXHIBITS
from benchmarks.scoreboard.records import variations
from benchmarks.scoreboard.simulator import Answer, Site
from clew.course.writer import WORDS, Writer
from clew.course.zoo import month_after

ORIGIN = "http://site.example"
TOKEN_EXHIBITS = ("club", "guild", "lodge", "order")

Pages = dict[str, str]  # HTML by path
Serve = Callable[[str], str | None]
Case = tuple[Pages, Serve | None]  # the real pages, and what the server gives for any other path

_writer = Writer()
article, layout, link, name, prose = _writer.article, _writer.layout, _writer.link, _writer.name, _writer.prose
CASES: dict[str, Callable[[], Case]] = {}


def generated() -> Iterator[Site]:
    yield from map(zoo, EXHIBITS)
    yield zoo(*EXHIBITS)
    yield from record_sites()
    yield from map(case_site, CASES)


def record_sites() -> list[Site]:
    return [site_of(f"records: {each}", each.route("/"), each.pages("/")) for each in variations(27, seed=0)]


def site_of(title: str, serve: Serve, real: Iterable[str], page_of: Callable[[str], str] = str) -> Site:
    def answer(url: str, _: int) -> Answer:
        html = None if url.endswith("/robots.txt") else serve(url.removeprefix(ORIGIN))
        return 404 if html is None else 200, (("content-type", "text/html; charset=utf-8"),), (html or "").encode()

    return Site(title, f"{ORIGIN}/", answer, {path: {page_of(ORIGIN + path)} for path in real}, page_of=page_of)


def zoo(*sections: str) -> Site:
    writer = Writer()

    def serve(path: str) -> str | None:
        parts = urlsplit(path)
        section, _, rest = parts.path[1:].partition("/")
        if not section:
            return writer.article("home", [writer.link(f"/{each}/{EXHIBITS[each].entrance}") for each in sections])
        try:
            return EXHIBITS[section].serve(writer, rest, dict(parse_qsl(parts.query)))
        except (KeyError, ValueError):
            return None

    def without_token(url: str) -> str:
        segments = urlsplit(url).path.split("/")
        return f"{segments[1]} {segments[-1]}" if segments[1] in TOKEN_EXHIBITS else url

    planted = [f"/{section}/{rest}" for section in sections for rest in EXHIBITS[section].planted]
    return site_of(f"zoo: {'all' if sections[1:] else sections[0]}", serve, ["/", *planted], without_token)


def case_site(title: str) -> Site:
    pages, serve = CASES[title]()
    return site_of(title.replace("_", " "), lambda path: pages.get(path) or (serve(path) if serve else None), pages)


def case(function: Callable[[], Case]) -> Callable[[], Case]:
    CASES[function.__name__] = function
    return function


def home(*paths: str) -> Pages:
    return {"/": article("home", map(link, paths))}


@case
def slideshow() -> Case:
    pages = {"/album": article("album", [link("/album?photo=1")])}
    for n in range(1, 140):
        pages[f"/album?photo={n}"] = article("album", [link(f"/album?photo={n % 139 + 1}")]) + f'<img src="/{n}.jpg">'
    return home("/album") | pages, None


@case
def variants_of_products() -> Case:
    pages = home(*(f"/{word}" for word in WORDS[:20]))
    for n, word in enumerate(WORDS[:20]):
        sizes = {f"/{word}?variant={4100 + 7 * n + k}": size for k, size in enumerate(["S", "M", "L", "XL", "XXL"])}
        pages[f"/{word}"] = article(word, map(link, sizes))
        for url, size in sizes.items():
            price = random.Random(url).randrange(100, 9999)
            pages[url] = layout(f"{name(word)} in {size}", f"<p>{prose(word)}</p><p>It costs {price} cents.</p>")
    return pages, None


@case
def threads_that_repeat_their_opening_post() -> Case:
    pages = home(*(f"/topic?f=2&t={n}" for n in range(60)))
    for n in range(60):
        url, opening = f"/topic?f=2&t={n}", f"<p>{prose(n, 200)}</p>"
        pages[url] = layout(name(n), opening, [link(f"{url}&start=10", "2")])
        pages[f"{url}&start=10"] = layout(name(n), f"{opening}<p>{prose([n], 24)}</p>")
    return pages, None


@case
def adverts_kept_from_search_engines() -> Case:
    noindex = '<meta name="robots" content="noindex">'
    pages = {f"/jobs/cook-in-{town}": layout(f"Cook in {town}", prose("cook"), head=noindex) for town in WORDS[:90]}
    return home(*pages) | pages, None


@case
def vacancies_among_withdrawn_ones() -> Case:
    pages = home(*(f"/vacancy/{n}" for n in range(200))) | {f"/vacancy/{n}": article(n) for n in range(140, 200)}
    return pages, lambda _: layout("Closed", "<p>This vacancy has expired.</p>")


@case
def articles_titled_404() -> Case:
    pages = {f"/news/{word}": layout(f"404 reasons to like {word}", prose(word)) for word in WORDS[:60]}
    return home(*pages) | pages, None


@case
def thin_products_that_only_link_to_each_other() -> Case:
    def product(n: int) -> str:
        return layout(
            name(n), f"<p>{prose('sales talk')}</p>", [link(path(k)) for k in (2 * n + 1, 2 * n + 2) if k < 900]
        )

    def path(n: int) -> str:
        return f"/product/{name(n).lower().replace(' ', '-')}"

    return home(path(0)) | {path(n): product(n) for n in range(900)}, None


@case
def comparisons_of_any_products() -> Case:
    def serve(path: str) -> str:
        chosen = [*map(int, re.findall(r"\d+", path))]
        rows = "".join(f"<tr><td>{name(n)}<td>{random.Random(n).randrange(999)}" for n in chosen)
        return layout("Compare", f"<table>{rows}</table>", [link(f"{path},{n}") for n in range(12) if n not in chosen])

    return home("/compare?ids=3"), serve


@case
def month_grids_with_a_weekly_event() -> Case:
    def serve(path: str) -> str:
        year, month = map(int, path.split("/")[2:])
        weeks = calendar.monthcalendar(year, month)
        rows = "".join("<tr>" + "".join(f"<td>{day or ''}" for day in week) + " Choir at 19:00" for week in weeks)
        steps = [link("/month/{}/{}".format(*month_after(year, month, step)), "go") for step in (-1, 1)]
        return layout(f"{calendar.month_name[month]} {year}", f"<table>{rows}</table>", steps)

    return home("/month/2024/5"), serve


def _days(events: dict[int, str], extra: Callable[[], str] = str) -> Serve:
    """An endless calendar whose URLs count days, so that they do not hold the date that the page shows."""

    def serve(path: str) -> str | None:
        if not (match := re.fullmatch(r"/day/(-?\d+)", path)):
            return None
        day = int(match[1])
        listed = link(events[day]) if day in events else "<p>Nothing is planned.</p>"
        title = f"Events on {date(1970, 1, 1) + timedelta(day):%A %d %B %Y}"
        return layout(title, listed + extra(), [link(f"/day/{day + step}", "go") for step in (-1, 1)])

    return serve


@case
def calendar_with_a_random_quotation() -> Case:
    chance = random.Random(0)
    return home("/day/20000"), _days({}, lambda: f"<p>{prose(chance.random(), 12 * chance.randint(1, 4))}</p>")


@case
def calendar_with_a_random_article() -> Case:
    chance = random.Random(0)
    return home("/day/20000"), _days({}, lambda: f"<aside>{prose(chance.random(), 180)}</aside>")


@case
def calendar_with_a_random_picture() -> Case:
    chance = random.Random(0)
    return home("/day/20000"), _days({}, lambda: f'<img src="/banner/{chance.getrandbits(40)}.png">')


@case
def events_after_seven_empty_weeks() -> Case:
    events = {20050 + n: f"/event/{WORDS[n]}" for n in range(10)}
    return home("/day/20000") | {path: article(path) for path in events.values()}, _days(events)


@case
def busy_days_amid_endless_empty_ones() -> Case:
    def day(n: int) -> str:
        return article(n, [link(f"/day/{n + step}", "go") for step in (-1, 1)])

    return home("/day/20000") | {f"/day/{n}": day(n) for n in range(19850, 20150)}, _days({})


@case
def one_challenge_under_many_addresses() -> Case:
    chance = random.Random(0)
    files = {f"/file/{n}": article(n, [link(f"/blame?name={n}&at={word}") for word in WORDS[:20]]) for n in range(40)}

    def challenge(_: str) -> str:
        drawing = "\n".join("".join(chance.choices("  |/#8X", k=40)) for _ in range(5))
        return layout("Are you a person?", f"<pre>{drawing}</pre>")

    return home(*files) | files, challenge


@case
def files_at_every_commit() -> Case:
    commits = [hashlib.sha1(b"%d" % n).hexdigest() for n in range(40)]
    pages = home(*(f"/commit/{commit}" for commit in commits))
    pages |= {f"/commit/{commit}": article(commit, [link(f"/tree/{commit}")], 24) for commit in commits}

    def serve(path: str) -> str | None:
        _, view, commit, *file = [*path.split("/"), ""]
        if commit not in commits:
            return None
        if view == "tree":
            return layout(f"Files at {commit[:7]}", "", [link(f"/file/{commit}/{word}", word) for word in WORDS[:30]])
        return layout(f"{file[0]} at {commit[:7]}", prose(file[0], 240))

    return pages, serve


@case
def revisions_in_a_folder_of_their_own() -> Case:
    pages = home(*(f"/wiki/{word}" for word in WORDS[:40]))
    pages |= {f"/wiki/{word}": article(word, [link(f"/changes/{word}", "History")], 204) for word in WORDS[:40]}

    def serve(path: str) -> str | None:
        _, view, word, *number = [*path.split("/"), ""]
        if view == "changes" and word in WORDS[:40]:
            return layout(f"History of {word}", "", [link(f"/version/{word}/{n}", f"Version {n}") for n in range(15)])
        if view == "version" and number[0] in map(str, range(15)):
            return layout(f"An old version of {word}", f"<p>{prose(word, 168)}</p><p>{prose(path, 12)}</p>")
        return None

    return pages, serve


@case
def products_that_repeat_the_introduction_of_their_category() -> Case:
    pages = home("/list/0")
    pages |= {
        f"/list/{n}": layout(
            f"List {n}",
            "",
            [link(f"/boots/{10 * n + k}") for k in range(10)] + [link(f"/list/{n + 1}", "Next")] * (n < 14),
        )
        for n in range(15)
    }
    pages |= {f"/boots/{n}": layout(name(n), f"<p>{prose('boots')}</p><p>Size {n + 500}</p>") for n in range(150)}
    return pages | home("/boots", "/list/0") | {"/boots": article("boots")}, None


@case
def records_whose_query_repeats_the_introduction_of_their_page() -> Case:
    def record(n: int) -> str:
        return layout(
            name(n),
            f"<p>{prose('stations')}</p><p>Height {n + 500}</p>",
            [link(f"/station?id={n + 1}", "Next")] * (n < 149),
        )

    return home("/station") | {"/station": article("stations", [link("/station?id=0")])} | {
        f"/station?id={n}": record(n) for n in range(150)
    }, None


@case
def commits_among_their_views() -> Case:
    """The views of the first commits spend their section's credit before the older commits are found."""

    def commit(n: int) -> str:
        return article(("commit", n), [link(f"/code/{word}?n={n}") for word in WORDS[:10]])

    def view(path: str) -> str | None:
        return commit(int(found[1])) if (found := re.fullmatch(r"/code/\w+\?n=(\d\d?)", path)) else None

    pages = {f"/code/commit?n={n}": commit(n) for n in range(60)}
    log = {f"/log/{n}": article(("log", n), [link(f"/log/{n + 1}")]) for n in range(3)}
    log["/log/3"] = article("log", [link(f"/code/{word}?n={n}") for n in range(20, 60) for word in ("commit", "diff")])
    return home(*list(pages)[:20], "/log/0") | pages | log, view


@case
def thirty_years_of_months_with_two_events_a_year() -> Case:
    def month(n: int) -> str:
        event = [link(f"/event/{n}", name(n))] * (n % 6 == 0)
        return layout(f"Month {n}", "", [*event, link(f"/month/{n + 1}", "Next")])

    def serve(path: str) -> str | None:
        return month(int(found[1])) if (found := re.fullmatch(r"/month/(\d+)", path)) else None

    events = {f"/event/{n}": article(("event", n)) for n in range(0, 360, 6)}
    return home("/month/0") | events | {f"/month/{n}": month(n) for n in range(355)}, serve


@case
def chain_of_records_with_no_new_phrase() -> Case:
    def record(n: int) -> str:
        rows = "".join(f"<p>{WORDS[k]} {'yes' if n >> k & 1 else 'no'}</p>" for k in range(8))
        return layout(f"Sample {n}", rows, [link(f"/sample/{n + 1}", "Next")] * (n < 249))

    return home("/sample/0") | {f"/sample/{n}": record(n) for n in range(250)}, None
