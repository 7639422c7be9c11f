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
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote_plus

from clew.browser.detection import MIN_DOUBTFUL_SCORE
from clew.engine.pipeline import Pipeline
from clew.engine.web import Web
from clew.frontier.policy import Policy
from clew.models import KIND_MASK, LOOKALIKE, SOFT_404, Fate, LinkKind, Outcome, Purpose, Verdict
from clew.parsing.challenges import says_not_found
from clew.rules import Asset
from clew.store import checks, urls
from clew.store.checks import Answer
from clew.store.codec import plain_text
from clew.store.database import Store
from clew.urls import Address, split

INVENTED_WORDS = ("qzxvwkjy", "jkwqzyvx")  # two, so that whatever differs between their answers shows as noise
MIN_ARTICLE_PHRASES = 200  # new phrases. A page with so many is no error page
MAX_PLACES_PER_SITE = 40  # of one site, the shallowest first
MAX_HOPS = 5

_WORD = re.compile(r"[a-z0-9]+|\w")
_FIGURE = re.compile(r"[\w-]*\d[\w-]*")
# The names of a folder's front page, which a server may also give for any missing URL.
_FRONT_PAGE = re.compile(r"(?:index|default|home|main|start|404)(?:\.\w+)*|[a-z]{2}(?:[-_][a-z]{2})?", re.I)
_SHOWN = (LinkKind.IMAGE, LinkKind.FRAME, LinkKind.MEDIA)


class Place(NamedTuple):
    """A group of URLs that a server probably handles alike, as a pattern with "{}" where they differ."""

    pattern: str
    purpose: int

    @property
    def is_query(self) -> bool:
        return "?" in self.pattern

    def urls(self) -> list[str]:
        """The two invented addresses, and for a query, the address without it."""
        return [self.pattern.replace("{}", word) for word in INVENTED_WORDS] + [
            self.pattern.partition("?")[0]
        ] * self.is_query


class Probe(NamedTuple):
    """An address that gave an HTML page, after any redirects."""

    urls: list[str]
    moved: int | None  # the status of the first redirect that led to another name
    end: Outcome


@dataclass
class _Findings:
    """A group of answers: those that may be soft 404s, and the probes that will tell."""

    suspects: list[Answer] = field(default_factory=list)
    has_pages: bool = False  # that are too long to be error pages
    probes: list[Probe] = field(default_factory=list)


async def find_soft_404s(pipeline: Pipeline, web: Web) -> None:
    """Does nothing unless links are checked, and the crawl has come further since the last search."""
    settings, progress = pipeline.settings, [pipeline.frontier.counts[fate] for fate in Fate]
    if settings.live and settings.checks and pipeline.store.meta.probed != progress:
        await _Search(pipeline.store, pipeline.policy, web).run()
        pipeline.store.meta.probed = progress


class _Search:
    def __init__(self, store: Store, policy: Policy, web: Web) -> None:
        self._store, self._policy, self._web = store, policy, web
        found = dict[Place, _Findings]()
        for answer in checks.answers(store):
            is_short = answer.new_phrases < MIN_ARTICLE_PHRASES
            is_suspect = _renames(answer.url, answer.location) if answer.location else is_short
            for place in _places_of(answer) if policy.scope.match_site(split(answer.url)) else ():
                findings = found.setdefault(place, _Findings())
                findings.suspects += [answer] * is_suspect
                findings.has_pages |= not (is_suspect or answer.location)
        by_site: dict[str, list[Place]] = {}
        for place in sorted(found, key=lambda each: (each.is_query, each.pattern.count("/"))):
            if found[place].suspects and self._may_ask(place.urls()[0]):
                by_site.setdefault(split(place.pattern).origin, []).append(place)
        self._places = {place: found[place] for places in by_site.values() for place in places[:MAX_PLACES_PER_SITE]}

    async def run(self) -> None:
        await asyncio.gather(*map(self._probe, self._places))
        roots = {_root_of(place): _Findings() for place, findings in self._places.items() if findings.probes}
        unasked = [root for root in roots if root not in self._places and self._may_ask(root.urls()[0])]
        self._places = roots | self._places
        await asyncio.gather(*map(self._probe, unasked))
        self._conclude()

    async def _probe(self, place: Place) -> None:
        """Request a place's invented URLs, and stop at the first that gives no page."""
        for url in place.urls():
            urls, moved = [url], None
            outcome = await self._web.probe(url, place.purpose, "html")
            while (location := outcome.response.location) and len(urls) <= MAX_HOPS and self._may_ask(location):
                if moved is None and _renames(urls[-1], location):
                    moved = outcome.response.status
                urls.append(location)
                outcome = await self._web.probe(location, place.purpose, "html")
            if not (outcome.response.ok and outcome.page and outcome.page.is_html):
                return
            self._places[place].probes.append(Probe(urls, moved, outcome))

    def _may_ask(self, url: str) -> bool:
        address = split(url)
        verdict = self._policy.verdict(address, inside=True)
        return self._policy.scope.match_site(address) and (verdict is None or verdict.rule == Asset.name)

    def _conclude(self) -> None:
        for place, findings in self._places.items():
            if not (page := self._error_page(place)):
                continue
            dead = [each for each in findings.suspects if self._was_treated_as(page, each)]
            # Some servers ignore the end of an address, as in /articles/otters/any-words.
            names_matter = findings.has_pages or len(dead) < len(findings.suspects) or page.moved
            general = self._error_page(_root_of(place))
            is_sure = names_matter or page.says_not_found or (general and general.is_like(page.text, page.urls))
            for answer in dead:
                is_app = page.is_app and not Asset().check(split(answer.url))
                if is_sure and not (is_app or page.asks_to_sign_in):
                    verdict = Verdict(SOFT_404, "the server gives the same page for an address that does not exist")
                else:
                    verdict = Verdict(LOOKALIKE, "the server gives the same page for any address like it")
                checks.note(self._store, answer.id, verdict)

    def _error_page(self, place: Place) -> "ErrorPage | None":
        probes = self._places[place].probes if place in self._places else []
        if len(probes) < len(place.urls()):
            return None
        page = ErrorPage(probes[0], probes[1])
        if place.is_query and not page.says_not_found:
            # An unknown value may only give the default view, or a search or a filter that finds nothing.
            bare = probes[2].end.page
            if (bare and bare.title == page.title) or INVENTED_WORDS[0] in page.text.lower():
                return None
        return page

    def _was_treated_as(self, page: "ErrorPage", answer: Answer) -> bool:
        if (answer.status if answer.location else None) != page.moved or page.is_named_by(answer.url):
            return False
        end = urls.get(self._store, answer.id)
        for _ in range(MAX_HOPS):
            end = urls.get(self._store, end.target) if end.fate == Fate.REDIRECTED and end.target else end
        if page.moved and end.url == page.urls[-1] and end.url in page.other_urls:
            return True
        shown = {_file_name(urls.get(self._store, id).url) for id in checks.linked_from(self._store, end.id, *_SHOWN)}
        text = plain_text(checks.text(self._store, end.id))
        return page.shows(shown) and page.is_like(text, [answer.url, end.url])


class ErrorPage:
    """What a server gave for two invented addresses."""

    def __init__(self, first: Probe, second: Probe) -> None:
        assert first.end.page and second.end.page
        page, fingerprint = first.end.page, first.end.fingerprint
        self.urls, self.other_urls, self.moved = first.urls, second.urls, first.moved
        self.title, self._canonical = page.title, page.canonical
        self.text, self._other_text = plain_text(first.end.text), plain_text(second.end.text)
        self.says_not_found = says_not_found(page)
        self.asks_to_sign_in = bool(fingerprint and fingerprint.has_password_field and not self.says_not_found)
        self.is_app = bool(first.end.look and first.end.look.score >= MIN_DOUBTFUL_SCORE)
        self._headings = set(_words(f"{page.title} {page.heading}")) if not self.says_not_found else set()
        self._shown, self._other_shown = (
            {_file_name(url) for url, code, _ in each.links if code & KIND_MASK in _SHOWN}
            for each in (page, second.end.page)
        )

    def is_named_by(self, url: str) -> bool:
        """Whether this page really belongs to a URL, although the server also gives it for unknown ones."""
        address = split(url)
        name = set(_words(posixpath.splitext(_last_name(address))[0]))
        return url == self._canonical or (bool(name) and not address.query and name <= self._headings)

    def shows(self, files: set[str]) -> bool:
        """Whether a page with these pictures and frames has none of its own."""
        changing = {name for name in self._shown - self._other_shown if INVENTED_WORDS[0] not in name}
        return len(files - self._shown) <= len(changing)

    def is_like(self, text: str, its_urls: list[str]) -> bool:
        """Whether a page has this text, apart from its own URL, numbers, and as many lines as vary between probes."""
        echoes = {word for url in (*its_urls, self.urls[0], self.other_urls[0]) for word in _words(split(url).target)}
        theirs, first, second = (_lines(each, echoes) for each in (text, self.text, self._other_text))
        stable, noise = {*first} & {*second}, len({*first} ^ {*second})
        lacking, surplus = stable - {*theirs}, {*theirs} - stable
        return (
            theirs[:1] == first[:1] == second[:1] and len(lacking) <= noise // 4 and len(surplus) <= noise < len(stable)
        )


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
    return [_FIGURE.sub("0", line) for line in lines if line]
