"""A practice corpus with its answer key: the zoo's exhibits, cut to a finite size, among ordinary pages.

Invariant: every content page can be reached from the seeds through content pages alone.
"""

import html
import json
import random
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, starmap
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from clew import edition
from clew.archives.corpus import write_corpus
from clew.archives.detect import open_archive
from clew.archives.record import course_key
from clew.course.answers import WordCounts
from clew.course.dressing import dressed
from clew.course.writer import WORDS, Writer
from clew.course.zoo import EXHIBITS, Exhibit, Query, numbered
from clew.errors import ClewError
from clew.models import Response
from clew.system.files import write_text
from clew.text.languages import stop_list

KEY_FORMAT = 1
TRAP_SIZE = 200, 260  # URLs

_ENGLISH = Path(__file__).with_name("words.txt")
_STOP_WORDS = ["the", "of", "and", "to", "in", "is", "for", "that", "with", "on"]
_LINK = re.compile(r'<li><a href="([^"]*)">([^<]*)</a></li>')
_HEX = "0123456789abcdef"


def _tagged(section: str, tag: str, length: int) -> Exhibit:
    """An exhibit whose entrance has plain links to articles. Links between articles get a new `tag` value each time."""

    def serve(w: Writer, rest: str, query: Query) -> str:
        if not rest:
            return w.article(section, [w.link(f"/{section}/{n}") for n in range(30)])
        others = w.chance(section + rest).sample(range(30), 4)
        links = [w.link(f"/{section}/{n}?{tag}={w.token(_HEX, length)}", w.name(n)) for n in others]
        return w.article(f"{section} {rest}", links)

    return Exhibit(serve, planted=numbered("{}", 30))


def _parked(w: Writer, rest: str, query: Query) -> str:
    """A parked-domain page. `_Site._exhibit` puts each one on its own host."""
    number = int(rest or 1)
    onward = [w.link(f"/hosts/{2 * number + side}", "Another site") for side in (0, 1)]
    return w.layout(f"Welcome to n{number}", "<p>This site is under construction.</p>", onward)


_EXHIBITS = EXHIBITS | {
    "session": _tagged("session", "PHPSESSID", 26),
    "tracking": _tagged("tracking", "utm_campaign", 6),
    "token": _tagged("token", "zq", 16),
    "hosts": Exhibit(_parked),
    "news": replace(EXHIBITS["news"], entrance="?latest=200", planted=numbered("?id={}", 200)),
}
_TRAPS = {
    "calendar": "calendar in the path",
    "diary": "calendar in the query",
    "talks": "calendar of named months",
    "shop": "filters in the query",
    "store": "filters in the path",
    "session": "session ID",
    "tracking": "tracking parameter",
    "token": "token in the query",
    "docs": "repeating path",
    "files": "growing path",
    "form": "growing query",
    "wiki": "revisions in the query",
    "notes": "revisions in the path",
    "empty": "endless pagination",
    "lost": "soft 404",
    "search": "search results",
    "hosts": "endless subdomains",
}
_LOOK_ALIKES = ("news", "events", "late", "blog", "slides")


def key_path(corpus: Path) -> Path:
    whole = corpus.absolute() if corpus.name not in ("", "..") else corpus.resolve()
    return whole.with_name(f"{whole.name}.key.json")


def write_practice(folder: Path, seed: int) -> dict[str, Any]:
    """Write the corpus and, beside it, its key, which is also returned."""
    if key_path(folder).exists() and not folder.exists():
        raise ClewError(f'"{key_path(folder)}" is the key of another corpus: remove it, or name another folder.')
    site = _Site(seed)
    write_corpus(folder, site.responses(), edition.SEEDS, edition.SCOPE)
    counts = WordCounts(open_archive(folder), stop_list("english").words)
    key = {
        "format": KEY_FORMAT,
        "seed": seed,
        "seeds": list(edition.SEEDS),
        "content": site.content,
        "traps": list(site.kinds),
        "kinds": site.kinds,
        "duplicates": site.duplicates,
        "other": site.other,
        "answers": counts.answers({url: course_key(url) for url in site.content}),
    }
    write_text(key_path(folder), [json.dumps(key, indent=1), "\n"])
    return key


class _Site:
    """All the pages, and what each is. The seed chooses the text, the hosts, the folders and the traps' sizes."""

    def __init__(self, seed: int) -> None:
        self.content: list[str] = []
        self.kinds: dict[str, str] = {}  # of each trap URL
        self.duplicates: dict[str, str] = {}  # the original of each
        self.other: list[str] = []  # neither required nor held against a crawler
        self._pages: dict[str, str] = {}
        self._records: list[Response] = []  # all that is not a plain page
        vocabulary = _ENGLISH.read_text("utf-8").split() + _STOP_WORDS * 60
        self._writer = cache(lambda home: Writer(f"{seed} {home}", vocabulary))  # each host has its own template
        self._chance = random.Random(str(seed))
        self._names = iter(self._chance.sample(sorted(set(WORDS)), 2000))

        below = {top: [top.replace("www", next(self._names)) for _ in range(2)] for top in edition.SEEDS}
        onward = {top: [*edition.SEEDS, *homes] for top, homes in below.items()}
        onward |= {home: [top] for top, homes in below.items() for home in homes}
        homes = list(onward)
        for home in homes:
            onward[home] += self._articles(home) + self._obstacles(home)
        for section in (*_TRAPS, *_LOOK_ALIKES):
            home = self._chance.choice(homes)
            onward[home].append(self._exhibit(section, home))
        for url, home in self._oddities(homes):
            onward[home].append(url)
        for home, links in onward.items():
            self._chance.shuffle(links)
            self._add_article(home, links)

    def responses(self) -> list[Response]:
        return [*starmap(dressed, self._pages.items()), *self._records]

    def _add_article(self, url: str, links: Iterable[str] = (), words: int = 0) -> None:
        w = self._writer(urljoin(url, "/"))
        self._pages[url] = w.article(url, map(w.link, links), words or self._chance.randrange(120, 600))
        self.content.append(url)

    def _articles(self, folder: str, levels: int = 3) -> list[str]:
        """Write a tree of ordinary pages below a folder.

        Returns relative, root-relative or absolute links to its top.
        """
        chance, links = self._chance, []
        for name in islice(self._names, chance.randint(2, 4)):
            url = folder + (relative := f"{name}/" if levels > 1 else f"{name}.html")
            odd = ["../#top", "mailto:office@example.com", "https://www.example.com/", "report.pdf", "gone.html"]
            self._add_article(url, [*(self._articles(url, levels - 1) if levels > 1 else ()), chance.choice(odd)])
            links.append(chance.choice([relative, urlsplit(url).path, url]))
        return links

    def _oddities(self, homes: list[str]) -> Iterator[tuple[str, str]]:
        """Huge pages, empty ones and duplicates, each with the home page that is to link to it."""
        w, chance, articles = self._writer(homes[0]), self._chance, self.content[:10]
        table = "".join(f"{n} {chance.random():.6f} {chance.random():.6f}\n" for n in range(100_000))
        for page in (w.layout("Measurements", f"<pre>{table}</pre>"), "", "", " \n", "<html><body></body></html>"):
            home = chance.choice(homes)
            self.other.append(url := f"{home}{next(self._names)}.html")
            self._pages[url] = page
            yield url, home
        home = chance.choice(homes)
        self._add_article(url := f"{home}{next(self._names)}.html", words=chance.randrange(20_000, 30_000))
        yield url, home
        for original in articles:
            if original.endswith("/"):
                self._pages[url := f"{original}index.html"] = self._pages[original]
            else:
                self._pages[url := f"{original}?print=1"] = self._pages[original] + "<p>Printer-friendly version</p>"
            self.duplicates[url] = original
            yield url, homes[0]

    def _obstacles(self, home: str) -> list[str]:
        """Write a host's robots.txt, errors and redirects, and give the URLs that its home page is to link to."""
        private, denied, broken, silent, login, old = (f"{home}{next(self._names)}" for _ in range(6))
        rules = f"User-agent: *\nDisallow: {urlsplit(private).path}/\n"
        moved = next(url for url in self.content if url.startswith(home) and url.endswith("/"))
        records = [
            Response(f"{home}robots.txt", 200, (("content-type", "text/plain"),), rules.encode()),
            dressed(f"{private}/staff.html", self._writer(home).article(private)),
            replace(dressed(denied, "<title>403 Forbidden</title><h1>Forbidden</h1>"), status=403),
            replace(dressed(broken, "<title>500 Internal Server Error</title><h1>Server Error</h1>"), status=500),
            Response(silent),
            replace(dressed(login, "<title>Sign in</title><h1>Sign in</h1>"), final_url="https://login.uci.edu/"),
        ]
        self.other += (record.url for record in records)
        self.duplicates[old] = moved
        records.append(replace(dressed(moved, self._pages[moved]), url=old))
        self._records += records
        return [record.url for record in records[1:]]

    def _exhibit(self, section: str, home: str) -> str:
        """Add an exhibit under a random folder name, and return the URL of its entrance."""
        exhibit, name = _EXHIBITS[section], next(self._names)
        w = self._writer(home)
        pages, content = self._cut(w, section, exhibit)

        def url_of(rest: str) -> str:
            if section == "hosts" and rest:
                return f"https://n{rest}.{name}.{home.removeprefix('https://').removeprefix('www.')}"
            return f"{home}{name}/{rest}"

        for rest, page in pages.items():

            def relink(link: re.Match[str], rest: str = rest) -> str:
                target = _target(section, rest, link[1])
                if target is None:
                    return w.link(home, link[2])
                return w.link(html.escape(url_of(target)), link[2]) if target in pages else ""

            self._pages[url := url_of(rest)] = _LINK.sub(relink, page)
            if rest in content:
                self.content.append(url)
            elif exhibit.endless:
                self.kinds[url] = _TRAPS[section]
            else:
                self.other.append(url)
        return url_of(exhibit.entrance)

    def _cut(self, w: Writer, section: str, exhibit: Exhibit) -> tuple[dict[str, str], set[str]]:
        """Generate a bounded part of an exhibit, breadth first.

        Returns its pages, and those that are content: the entrance, the planted pages, and the pages on the way to
        them.
        """
        planted, room = set(exhibit.planted), self._chance.randint(*TRAP_SIZE)
        parents: dict[str, str] = {exhibit.entrance: exhibit.entrance}
        pages, queue = {}, deque(parents)
        while queue:
            rest = queue.popleft()
            path, _, query = rest.partition("?")
            pages[rest] = exhibit.serve(w, path, dict(parse_qsl(query))) or ""
            for href, _ in _LINK.findall(pages[rest]):
                target = _target(section, rest, href)
                if target is not None and target not in parents and (room > 0 or target in planted):
                    room -= exhibit.endless and target not in planted
                    parents[target] = rest
                    queue.append(target)
        content = {exhibit.entrance}
        for rest in planted:
            while rest not in content:
                content.add(rest)
                rest = parents[rest]
        return pages, content


def _target(section: str, rest: str, href: str) -> str | None:
    """Where a link leads within its exhibit; None for the template's links to the home page."""
    path = href if href.startswith("/") else urljoin(f"/{section}/{rest}", href)
    return None if path == "/" else path.removeprefix(f"/{section}/")
