"""What a site's owner should know of how search engines see it. Only facts, and only from what is stored."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from clew.archives.built import NO_ADDRESS
from clew.models import LinkKind
from clew.parsing.navigation import MAX_REDIRECT_WORDS
from clew.parsing.robots import Robots
from clew.reports.health import Health
from clew.reports.links import Graph
from clew.settings import Settings
from clew.store import checks, robots
from clew.store.figures import unrendered_hosts
from clew.store.keys import Keys
from clew.store.progress import State
from clew.urls import split

TOP_PAGES = 10

KINDS = {  # what each is, and why it matters
    "noindex": "Pages that say noindex: search engines leave them out.",
    "canonical-elsewhere": "Pages whose canonical link names another page: search engines show that one instead.",
    "canonical-broken": "Pages whose canonical link is broken: they may drop out of search results.",
    "canonical-redirected": "Pages whose canonical link redirects: search engines may disregard it.",
    "hreflang-one-way": "Pages with an hreflang link that is not returned: search engines disregard such links.",
    "orphan": "Pages in a sitemap that no page links to: visitors cannot browse to them.",
    "sitemap-forbidden": "URLs in a sitemap that robots.txt forbids: search engines cannot read them.",
    "sitemap-broken": "URLs in a sitemap that are broken: search engines are sent to an error.",
    "sitemap-redirected": "URLs in a sitemap that redirect: search engines want the final URL.",
    "sitemap-noindex": "Pages in a sitemap that say noindex: the two contradict each other.",
    "missing-description": "Pages with no description: search results show an excerpt instead.",
    "repeated-description": "Pages that share a description: their search results look alike.",
    "missing-h1": "Pages with no h1: screen readers and search engines find no main heading.",
    "several-h1": "Pages with several h1 headings: it is unclear which is the main one.",
    "missing-alt": "Pages with an image that has no alt attribute: screen readers read out its file name.",
    "redirected-link": "Linked URLs of the site that redirect: each click costs another request.",
}
_OPTIONAL_ENDING = re.compile(r"(?:/index)?\.html?$|/$")


class Audit:
    """Gathers facts in one pass over the unique HTML pages. Each fact is an array, indexed by the ids of all URLs."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._settings, size = graph, settings, len(graph.health)
        self._keys = Keys(graph.store)
        self._robots = cache(lambda origin: Robots(robots.body(graph.store, origin) or b"", settings.user_agent))
        self._is: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(size, np.bool_))
        self._main = np.arange(size)  # a page's main address, as "/" is for "/index.html"
        self._canonical, self._refresh, self._description = np.zeros((3, size), np.int64)  # two ids and a hash
        self._is["redirect"][checks.redirected(graph.store)] = True
        for sources, targets in graph.edges(LinkKind.REFRESH):
            self._refresh[sources] = targets
        for id, url, original, words, metadata in checks.audited_pages(graph.store):
            for fact in self._facts(id, url, original, words, json.loads(metadata)):
                self._is[fact][id] = True
        self.indexable = self._is["indexable"]

    def addresses(self) -> Iterator[str]:
        """Of the indexable pages, as each gives its own if that works. A folder's index is at the folder's."""
        for id, url, _, _, metadata in checks.audited_pages(self._graph.store):
            if self.indexable[id]:
                works = (
                    self._graph.health[main := self._canonical[id]] != Health.BROKEN and not self._is["redirect"][main]
                )
                own = re.sub(r"/index\.html?$", "/", url) if self._settings.base_url else url
                yield json.loads(metadata).get("canonical", own) if works else own

    def urls(self, kind: str) -> Iterator[str]:
        return (url for finding in self.findings() if finding["kind"] == kind for url in finding["urls"])

    def findings(self, most: int | None = None) -> list[dict[str, Any]]:
        """Each kind that was found, as the JSON report has it, with up to `most` of its URLs."""
        graph, facts, listed = self._graph, self._is, self._is["listed"]
        for id, url in checks.listed(graph.store):
            listed[id], facts["sitemap-forbidden"][id] = True, self._is_forbidden(url)
        broken = graph.health == Health.BROKEN
        redirects = facts["redirect"] & ~broken
        _, which, sharing = np.unique(self._description, return_inverse=True, return_counts=True)
        found = facts | {
            "canonical-broken": broken[self._canonical],
            "canonical-redirected": redirects[self._canonical],
            "hreflang-one-way": self._one_way(),
            "orphan": listed & (facts["content"] & ~self._linked())[self._main],
            "sitemap-broken": listed & broken,
            "sitemap-redirected": listed & redirects,
            "sitemap-noindex": listed & facts["noindex"],
            "repeated-description": (self._description != 0) & (sharing[which] > 1),
            "redirected-link": graph.anchored & redirects & (graph.targets.side == 1),
        }
        return [
            {"kind": kind, "summary": summary, "count": len(ids), "urls": [*map(graph.url, ids[:most])]}
            for kind, summary in KINDS.items()
            if (ids := np.flatnonzero(found[kind]).tolist())
        ]

    def _facts(self, id: int, url: str, original: int | None, words: int, said: dict[str, Any]) -> Iterator[str]:
        graph, canonical, markup = self._graph, said.get("canonical"), said.get("markup", "").split()
        if self._refresh[id] and (words < MAX_REDIRECT_WORDS or "refresh" in markup):
            yield "redirect"
            return
        main = self._find(canonical) if canonical and canonical != url else 0
        is_elsewhere = canonical and not _is_same(url, canonical)
        if original and not canonical and _is_same(url, graph.url(original)):
            main = original
        gives_way = main != id and graph.is_page[main] and not self._refresh[main]
        if gives_way and not is_elsewhere:
            self._main[id] = main
        elif graph.health[id] != Health.BROKEN and not url.endswith("/404.html"):
            self._canonical[id] = main
            facts = {"canonical-elsewhere": is_elsewhere, "noindex": said.get("noindex")}
            facts["indexable"] = not (any(facts.values()) or self._is_forbidden(url))
            yield from ("content", *filter(facts.get, facts), *{"missing-alt"}.intersection(markup))
            if not (facts["noindex"] or gives_way):  # how it looks in search results matters
                self._description[id] = hash(said.get("description", 0))
                yield from markup if "description" in said else (*markup, "missing-description")

    def _linked(self) -> NDArray[np.bool_]:
        """The pages that a visitor starts from or can browse to. Any may be, unless every page was read."""
        graph, store, main, base_url = self._graph, self._graph.store, self._main, self._settings.base_url
        is_whole = store.meta.state == State.FINISHED and not (checks.unread(store) or unrendered_hosts(store))
        linked, starts = np.full(len(main), not is_whole), [base_url] if base_url else self._settings.seed
        linked[graph.targets.ends[[*map(self._find, starts)]]] = True
        for sources, targets in graph.edges(LinkKind.ANCHOR, LinkKind.FRAME, LinkKind.PAGINATION, LinkKind.MENU):
            linked[targets[~self._is["redirect"][sources] & (main[sources] != main[targets])]] = True
        linked[self._refresh[linked]] = True
        linked[main[linked]] = True
        return linked

    def _one_way(self) -> NDArray[np.bool_]:
        batches = (self._main[np.transpose(batch)].tolist() for batch in self._graph.edges(LinkKind.TRANSLATION))
        pairs = {(source, target) for batch in batches for source, target in batch}
        unanswered = [a for a, b in pairs if self._is["content"][b] and (b, a) not in pairs]
        return self.indexable & np.isin(self._main, unanswered)

    def _find(self, url: str) -> int:
        """A URL's id, or 0. In a built folder, the URL is also tried with index.html or .html added."""
        endings = ("", "index.html", "/index.html", ".html") if self._settings.base_url else ("",)
        return next(filter(None, (self._keys.find(url + ending) for ending in endings)), 0)

    def _is_forbidden(self, url: str) -> bool:
        return not self._robots(split(url).origin).allows(url)


def _is_same(url: str, other: str) -> bool:
    """Whether two URLs differ only by an ending that hosts add. A folder with no address may be at any."""
    plain, other = (_OPTIONAL_ENDING.sub("", unquote(each)) for each in (url, other))
    return other.endswith(plain[len(NO_ADDRESS) - 1 :]) if url.startswith(NO_ADDRESS) else plain == other


def audit(graph: Graph, settings: Settings, most: int | None = None) -> dict[str, list[dict[str, Any]]]:
    """The report's `audit` and `top_pages`. A corpus has neither."""
    if not (settings.live or settings.base_url):
        return {"audit": [], "top_pages": []}
    in_links, rank = graph.ranks()
    best = np.argsort(-rank.round(9), kind="stable")[: min(TOP_PAGES, graph.is_page.sum())].tolist()
    top = [{"url": graph.url(id), "pagerank": float(rank[id]), "in_links": int(in_links[id])} for id in best]
    return {"audit": Audit(graph, settings).findings(most), "top_pages": top}
