"""Finding dead pages that answer 200, in any language, once a link check has nothing else to fetch.

We request an invented URL next to the real ones. Most servers answer 404, so they have no soft 404s there. Otherwise,
a link that got the same answer as the invented URL is dead too.

One URL is invented for each folder and file extension that has a short page, a duplicate or a redirect to another name.
If it gives a page, a second one shows which lines vary. A link is broken if it got the same redirect and the same page,
apart from its own URL and any numbers. It is only unverified if that page asks for a password or is an app's empty
shell, or if every URL in that one folder gives it.
"""

import asyncio
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote_plus

from clew.browser.detection import MIN_DOUBTFUL_SCORE
from clew.engine.pipeline import Pipeline
from clew.engine.web import Web
from clew.models import KIND_MASK, LOOKALIKE, SOFT_404, Fate, LinkKind, Outcome, Page, Purpose, Verdict
from clew.parsing.challenges import says_not_found
from clew.rules import Asset
from clew.store import checks, urls
from clew.store.checks import Answer
from clew.store.codec import plain_text
from clew.urls import Address, split

INVENTED_WORDS = ("qzxvwkjy", "jkwqzyvx")  # two, so that whatever differs between their answers shows as noise
MIN_ARTICLE_PHRASES = 200  # new phrases. A page with so many is no error page
MAX_PLACES_PER_SITE = 40  # the shallowest first
MAX_HOPS = 5

_WORD = re.compile(r"[a-z0-9]+|\w")
_WORD_WITH_DIGIT = re.compile(r"[\w-]*\d[\w-]*")
# The names of a folder's front page, which a server may also give for any missing URL.
_FRONT_PAGE = re.compile(r"(?:index|default|home|main|start|404)(?:\.\w+)*|[a-z]{2}(?:[-_][a-z]{2})?", re.I)
_EMBEDDED = (LinkKind.IMAGE, LinkKind.FRAME, LinkKind.MEDIA)
_DEAD = Verdict(SOFT_404, "the server gives the same page for an address that does not exist")
_UNVERIFIED = Verdict(LOOKALIKE, "the server gives the same page for any address like it")


class Place(NamedTuple):
    """A group of URLs that a server probably handles alike, as a pattern with "{}" where they differ."""

    pattern: str
    purpose: int

    @property
    def is_query(self) -> bool:
        return "?" in self.pattern

    def urls(self) -> list[str]:
        """The two invented URLs, and for a query, the URL without it."""
        invented = [self.pattern.replace("{}", word) for word in INVENTED_WORDS]
        return [*invented, self.pattern.partition("?")[0]] if self.is_query else invented


class Probe:
    """The HTML page that a URL gave, after any redirects."""

    def __init__(self, urls: list[str], moved: int | None, outcome: Outcome, page: Page) -> None:
        self.urls, self.outcome, self.page = urls, outcome, page
        self.moved = moved  # the status of the first redirect that led to another name
        self.text = plain_text(outcome.text)
        self.embedded = {_file_name(url) for url, code, _ in page.links if code & KIND_MASK in _EMBEDDED}


async def find_soft_404s(pipeline: Pipeline, web: Web) -> None:
    """Does nothing unless links are checked, and the crawl has come further since the last search."""
    settings, progress = pipeline.settings, [pipeline.frontier.counts[fate] for fate in Fate]
    if settings.live and settings.checks and pipeline.store.meta.probed != progress:
        await _Search(pipeline, web).run()
        pipeline.store.meta.probed = progress


class _Search:
    def __init__(self, pipeline: Pipeline, web: Web) -> None:
        self._store, self._policy, self._web = pipeline.store, pipeline.policy, web
        self._suspects: defaultdict[Place, list[Answer]] = defaultdict(list)
        self._with_articles: set[Place] = set()  # places that have a page too long to be an error page
        for answer in checks.answers(self._store):
            is_short = answer.new_phrases < MIN_ARTICLE_PHRASES
            is_suspect = _renames(answer.url, answer.location) if answer.location else is_short
            for place in _places_of(answer) if self._policy.scope.match_site(split(answer.url)) else ():
                if is_suspect:
                    self._suspects[place].append(answer)
                elif not answer.location:
                    self._with_articles.add(place)

    async def run(self) -> None:
        by_site: defaultdict[str, list[Place]] = defaultdict(list)
        for place in sorted(self._suspects, key=lambda each: (each.is_query, each.pattern.count("/"))):
            if self._may_ask(place.urls()[0]):
                by_site[split(place.pattern).origin].append(place)
        places = [place for of_site in by_site.values() for place in of_site[:MAX_PLACES_PER_SITE]]
        pages = await self._error_pages(places)
        roots = dict.fromkeys(map(_root_of, pages))
        unasked = [root for root in roots if root not in places and self._may_ask(root.urls()[0])]
        at_roots = pages | await self._error_pages(unasked)
        for place, page in pages.items():
            self._conclude(place, page, at_roots.get(_root_of(place)))

    async def _error_pages(self, places: list[Place]) -> dict[Place, "ErrorPage"]:
        pages = await asyncio.gather(*map(self._error_page, places))
        return {place: page for place, page in zip(places, pages, strict=True) if page}

    async def _error_page(self, place: Place) -> "ErrorPage | None":
        probes = []
        for url in place.urls():
            if not (probe := await self._probe(url, place.purpose)):
                return None
            probes.append(probe)
        first = probes[0]
        # An unknown value in a query may only give the default view, or a search or a filter that finds nothing.
        is_echoed = INVENTED_WORDS[0] in first.text.lower()
        is_view = place.is_query and (is_echoed or probes[2].page.title == first.page.title)
        return None if is_view and not says_not_found(first.page) else ErrorPage(first, probes[1])

    async def _probe(self, url: str, purpose: int) -> Probe | None:
        urls, moved = [url], None
        outcome = await self._web.probe(url, purpose, "html")
        while (location := outcome.response.location) and len(urls) <= MAX_HOPS and self._may_ask(location):
            if moved is None and _renames(urls[-1], location):
                moved = outcome.response.status
            urls.append(location)
            outcome = await self._web.probe(location, purpose, "html")
        page = outcome.page
        return Probe(urls, moved, outcome, page) if outcome.response.ok and page and page.is_html else None

    def _may_ask(self, url: str) -> bool:
        address = split(url)
        verdict = self._policy.verdict(address, inside=True)
        return self._policy.scope.match_site(address) and (verdict is None or verdict.rule == Asset.name)

    def _conclude(self, place: Place, page: "ErrorPage", at_root: "ErrorPage | None") -> None:
        probe, suspects = page.first, self._suspects[place]
        dead = [each for each in suspects if self._was_treated_as(page, each)]
        # Some servers ignore the end of an address, as in /articles/otters/any-words.
        names_matter = place in self._with_articles or len(dead) < len(suspects) or probe.moved
        is_sure = names_matter or page.says_not_found or (at_root and at_root.is_like(probe.text, probe.urls))
        fingerprint, look = probe.outcome.fingerprint, probe.outcome.look
        asks_to_sign_in = fingerprint and fingerprint.has_password_field and not page.says_not_found
        for answer in dead:
            is_app = look and look.score >= MIN_DOUBTFUL_SCORE and not Asset().check(split(answer.url))
            checks.note(self._store, answer.id, _DEAD if is_sure and not (is_app or asks_to_sign_in) else _UNVERIFIED)

    def _was_treated_as(self, page: "ErrorPage", answer: Answer) -> bool:
        if (answer.status if answer.location else None) != page.first.moved or page.is_named_by(answer.url):
            return False
        end = urls.get(self._store, answer.id)
        for _ in range(MAX_HOPS):
            end = urls.get(self._store, end.target) if end.fate == Fate.REDIRECTED and end.target else end
        if page.first.moved and end.url == page.first.urls[-1] and end.url in page.second.urls:
            return True
        ids = checks.linked_from(self._store, end.id, *_EMBEDDED)
        files = {_file_name(urls.get(self._store, id).url) for id in ids}
        return page.embeds(files) and page.is_like(plain_text(checks.text(self._store, end.id)), [answer.url, end.url])


class ErrorPage:
    """What a server gave for two invented URLs."""

    def __init__(self, first: Probe, second: Probe) -> None:
        self.first, self.second = first, second
        self.says_not_found = says_not_found(first.page)

    def is_named_by(self, url: str) -> bool:
        """Whether this page really belongs to a URL, although the server also gives it for unknown ones."""
        address, page = split(url), self.first.page
        name = set(_words(posixpath.splitext(_last_name(address))[0]))
        is_in_headings = bool(name) and name <= set(_words(f"{page.title} {page.heading}"))
        return url == page.canonical or (is_in_headings and not address.query and not self.says_not_found)

    def embeds(self, files: set[str]) -> bool:
        """Whether a page with these pictures and frames has none of its own."""
        changing = {name for name in self.first.embedded - self.second.embedded if INVENTED_WORDS[0] not in name}
        return len(files - self.first.embedded) <= len(changing)

    def is_like(self, text: str, its_urls: list[str]) -> bool:
        """Whether a page has this text, apart from its own URL, numbers, and as many lines as vary between probes."""
        asked = (*its_urls, self.first.urls[0], self.second.urls[0])
        echoes = {word for url in asked for word in _words(split(url).target)}
        theirs, first, second = (_lines(each, echoes) for each in (text, self.first.text, self.second.text))
        stable, noise = {*first} & {*second}, len({*first} ^ {*second})
        lacking, surplus = stable - {*theirs}, {*theirs} - stable
        has_same_title = theirs[:1] == first[:1] == second[:1]
        return has_same_title and len(lacking) <= noise // 4 and len(surplus) <= noise < len(stable)


def _places_of(answer: Answer) -> Iterator[Place]:
    address = split(answer.url)
    purpose = Purpose.CHECK if Asset().check(address) else Purpose.PAGE  # a file's answer was never rendered
    if "#" in answer.url:
        return
    *folders, last = address.segments or [""]
    ending = "/" if address.path.endswith("/") else posixpath.splitext(last)[1]
    if folders and re.fullmatch(r"index\.\w+", last):
        ending, last = f"/{last}", folders.pop()
    if last and not _FRONT_PAGE.fullmatch(last):
        parts = ["{}" if re.search(r"\d", folder) else folder for folder in folders]
        ending = ending if re.fullmatch(r"[\w/]*\.[a-zA-Z]\w{0,4}|/", ending) else ""
        yield Place("/".join([address.origin, *parts, "{}" + ending]), purpose)
    if address.query and all(value for _, value in address.parameters):
        query = "&".join(f"{name}={{}}" for name, _ in address.parameters)
        yield Place(f"{address.origin}{address.path}?{query}", purpose)


def _root_of(place: Place) -> Place:
    """The place at the top of the site with the same ending, or a query's place itself."""
    ending = place.pattern.rpartition("{}")[2]
    return place if place.is_query else Place(f"{split(place.pattern).origin}/{{}}{ending}", place.purpose)


def _renames(url: str, location: str) -> bool:
    """Whether a redirect does more than tidy an address, or move it to another folder or host."""
    return _last_name(split(url)).lower() != _last_name(split(location)).lower()


def _last_name(address: Address) -> str:
    return "".join([name for name in address.segments if not name.startswith("index.")][-1:])


def _file_name(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[2]


def _words(text: str) -> list[str]:
    return _WORD.findall(unquote_plus(text).casefold())


def _lines(text: str, echoes: set[str]) -> list[str]:
    lines = (" ".join(word for word in _words(line) if word not in echoes) for line in text.split("\n"))
    return [_WORD_WITH_DIGIT.sub("0", line) for line in lines if line]
