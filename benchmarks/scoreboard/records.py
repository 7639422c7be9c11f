"""Honest sites of records, generated in variations of what a record holds, its URL, its noise and its linking.

Every page of such a site must be crawled. Its server answers 404 for any other address, unless it is `lenient`.
"""

import hashlib
import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from clew.course.writer import WORDS, Writer

Content = tuple[str, str, list[str]]  # a title, a body and links

link, prose = Writer().link, Writer().prose


def day(n: int) -> date:
    return date(2021, 1, 1) + timedelta(n)


def product(n: int, chance: random.Random) -> tuple[str, str]:
    facts = f"<tr><td>Stock number<td>{100_000 + n}<tr><td>Price<td>${chance.randrange(90)}.{chance.randrange(99)}"
    return f"Hex bolt M{n % 9 + 3} x {n // 9 + 5} mm", f"<p>{prose('sales talk', 150)}</p><table>{facts}</table>"


def readings(n: int, chance: random.Random) -> tuple[str, str]:
    rows = "".join(f"<tr><td>{hour}<td>{chance.uniform(-5, 30):.1f}" for hour in range(12))
    return f"Readings {n}", f"<table><tr><th>Hour<th>Warmth{rows}</table>"


def results(n: int, chance: random.Random) -> tuple[str, str]:
    teams = chance.sample(WORDS[:12], 12)
    score = "<tr><td>{}<td>{} - {}<td>{}".format
    rows = (score(teams[at], chance.randint(0, 5), chance.randint(0, 5), teams[at + 1]) for at in range(0, 12, 2))
    return f"Round {n}", f"<table>{''.join(rows)}</table>"


def reference(n: int, chance: random.Random) -> tuple[str, str]:
    return f"{WORDS[100 + n]}()", f"<pre>{WORDS[100 + n]}(self)</pre><p>Returns the {WORDS[100 + n]} of the object.</p>"


def photograph(n: int, chance: random.Random) -> tuple[str, str]:
    return f"Photograph {n}", f'<img src="/pictures/{chance.getrandbits(40):x}.jpg">'


def rate(n: int, chance: random.Random) -> tuple[str, str]:
    return "Exchange rate", f"<p>One euro bought {chance.uniform(0.8, 1.4):.4f} dollars at the close.</p>"


HOLDINGS = [product, readings, results, reference, photograph, rate]
ADDRESSES: dict[str, Callable[[int], str]] = {
    "number": lambda n: f"item/{n}",
    "slug": lambda n: f"item/{WORDS[100 + n]}-{WORDS[1000 + n]}",
    "query": lambda n: f"show?record={n}",
    "grid": lambda n: f"show?season={2010 + n // 12}&round={n % 12 + 1}",
    "date": lambda n: f"{day(n):%Y/%m/%d}/",
    "date in query": lambda n: f"show?date={day(n)}",
    "hash": lambda n: f"item/{hashlib.md5(b'%d' % n).hexdigest()[:16]}",
    "nested": lambda n: f"{WORDS[n // 10]}/{WORDS[100 + n]}.html",
    "file": lambda n: f"page{n:04}.html",
}
NOISES: dict[str, Callable[[], str]] = {
    "quiet": lambda: "",
    "clock": lambda: f"<p>Served in {random.random():.5f} s to visitor {random.randrange(10**6)}</p>",
    "quotation": lambda: f"<blockquote>{prose(random.random(), 24)}</blockquote>",
}
LINKINGS = ["index", "chain", "pages", "related"]


@dataclass(frozen=True)
class Records:
    holding: Callable[[int, random.Random], tuple[str, str]]
    address: str
    noise: str
    linking: str
    lenient: bool  # an unknown address gets a page that says so, with status 200
    count: int = 120

    def __str__(self) -> str:
        return f"{self.holding.__name__}, by {self.address}, {self.noise}, {self.linking}" + ", lenient" * self.lenient

    def pages(self, root: str) -> dict[str, Content]:
        urls = [root + ADDRESSES[self.address](n) for n in range(self.count)]
        pages = {root: ("Records", "", urls if self.linking == "index" else urls[:1])}
        for n, url in enumerate(urls):
            steps = {"chain": [n + 1], "related": [n + 1, n * 7 + 3, n // 2]}.get(self.linking, [])
            pages[url] = *self.holding(n, random.Random(root + url)), [urls[step % self.count] for step in steps]
        if self.linking == "pages":
            shelves = [root, *(f"{root}?page={n + 1}" for n in range(1, self.count // 10))]
            for n, shelf in enumerate(shelves):
                pages[shelf] = f"Records, page {n + 1}", "", urls[10 * n : 10 * n + 10] + shelves[n + 1 : n + 2]
        return pages

    def route(self, root: str) -> Callable[[str], str | None]:
        pages = self.pages(root)
        missing: Content = "Records", "<p>There is no such record.</p>", []

        def serve(path: str) -> str | None:
            if path not in pages and not self.lenient:
                return None
            title, body, links = pages.get(path, missing)
            frame = f"<footer>{prose('small print', 60)}</footer>{NOISES[self.noise]()}"
            listed = "".join(link(url, "More") for url in links)
            return f"<title>{title}</title><h1>{title}</h1>{body}<ul>{listed}</ul>{frame}"

        return serve


def variations(count: int, seed: int) -> list[Records]:
    """Each holding and address comes up in turn, and the rest is drawn."""
    chance, addresses = random.Random(seed), list(ADDRESSES)
    return [
        Records(
            HOLDINGS[(n + n // len(addresses) + seed) % len(HOLDINGS)],
            addresses[n % len(addresses)],
            chance.choice(list(NOISES)),
            chance.choice(LINKINGS),
            chance.random() < 0.3,
        )
        for n in range(count)
    ]
