"""A practice corpus with its answer key: the zoo's exhibits, cut to a finite size, among ordinary pages.

Invariant: every content page can be reached from the seeds through content pages alone.
"""

import html
import json
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice, starmap
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from clew import edition
from clew.archives.corpus import write_corpus
from clew.archives.detect import open_archive
from clew.archives.record import course_key
from clew.course.answers import WordCounts
from clew.course.writer import WORDS, Writer, dressed
from clew.course.zoo import EXHIBITS
from clew.errors import ClewError
from clew.models import Response
from clew.system.files import write_text
from clew.text.languages import stop_list

KEY_FORMAT = 1
TRAP_SIZE = 200, 260  # URLs

_ENGLISH = Path(__file__).with_name("words.txt")
_STOP_WORDS = ["the", "of", "and", "to", "in", "is", "for", "that", "with", "on"]
_LINK = re.compile(r'<li><a href="([^"]*)">([^<]*)</a></li>')


def key_path(corpus: Path) -> Path:
    whole = corpus.absolute() if corpus.name not in ("", "..") else corpus.resolve()
    return whole.with_name(f"{whole.name}.key.json")


def write_practice(folder: Path, seed: int) -> dict[str, Any]:
    """Write the corpus and, beside it, its key, which is also returned."""
    if key_path(folder).exists() and not folder.exists():
        raise ClewError(f'"{key_path(folder)}" is the key of another corpus: remove it, or name another folder.')
    site = _Site(seed)
    write_corpus(folder, site.responses(), edition.SEEDS, edition.SCOPE)
    records = {url: course_key(url) for url in site.content}
    answers = WordCounts(open_archive(folder), stop_list("english").words, lambda key: b"").answers(records)
    key = {
        "format": KEY_FORMAT,
        "seed": seed,
        "seeds": list(edition.SEEDS),
        "content": site.content,
        "traps": list(site.kinds),
        "kinds": site.kinds,
        "duplicates": site.duplicates,
        "other": site.other,
        "answers": {"unique_pages": len(records), **answers},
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
        for section in EXHIBITS:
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
        """Add a finite part of an exhibit under a random folder name, and return the URL of its entrance.

        Pages are generated breadth first. Once a trap is full, links to further trap pages are removed.
        The content is the entrance, the planted pages, and the pages on the way to them.
        """
        exhibit, name, w = EXHIBITS[section], next(self._names), self._writer(home)
        room = self._chance.randint(*TRAP_SIZE)
        queue, routes = [exhibit.entrance], {exhibit.entrance: [exhibit.entrance]}

        def url_of(rest: str) -> str:
            if section == "hosts" and rest:
                return f"https://n{rest}.{name}.{home.removeprefix('https://').removeprefix('www.')}"
            return f"{home}{name}/{rest}"

        def follow(rest: str, link: re.Match[str]) -> str:
            """Queue a link's target if there is room, and return the link as the corpus is to have it."""
            nonlocal room
            if link[1] == "/":
                return w.link(home, link[2])
            path = link[1] if link[1].startswith("/") else urljoin(f"/{section}/{rest}", link[1])
            target = path.removeprefix(f"/{section}/")
            if target not in routes and (room > 0 or target in exhibit.planted):
                room -= bool(exhibit.trap) and target not in exhibit.planted
                routes[target] = [*routes[rest], target]
                queue.append(target)
            return w.link(html.escape(url_of(target)), link[2]) if target in routes else ""

        for rest in queue:
            path, _, query = rest.partition("?")
            page = exhibit.serve(w, path, dict(parse_qsl(query))) or ""
            self._pages[url_of(rest)] = _LINK.sub(partial(follow, rest), page)
        content = {exhibit.entrance}.union(*(routes[rest] for rest in exhibit.planted))
        for rest in queue:
            if rest in content:
                self.content.append(url_of(rest))
            elif exhibit.trap:
                self.kinds[url_of(rest)] = exhibit.trap
            else:
                self.other.append(url_of(rest))
        return url_of(exhibit.entrance)
