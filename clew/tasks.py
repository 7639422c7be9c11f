"""What a worker does with one page: read it, parse it, fingerprint it and pack it. No task touches the state."""

import re
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from clew.errors import ClewError
from clew.model import Failure, Kind, LinkKind, Outcome, Page, Purpose, Rendered, Response
from clew.rendering.detection import look_at, scores
from clew.sources.archive import Archive
from clew.store.codec import compress
from clew.urls import WEB_PREFIXES, normalise, resolve

_CSS_REFERENCE = re.compile(rb"""@import\s*["']([^"'\n]{1,2000})|url\(\s{0,9}["']?([^"'()\s]{1,2000})""")


@dataclass(frozen=True)
class Reader:
    """Turns tasks into outcomes. A task is a record's place and URL, or a fetched Response and its Purpose."""

    archive: Archive | None = None
    keep_bodies: bool = False
    show_bodies: bool = False  # the user's extract_next_links needs them

    def __call__(self, tasks: list[Any]) -> list[Outcome]:
        # Imported here, so that only the workers pay for the parsers.
        from clew.parsing import parse
        from clew.parsing.fingerprint import fingerprints

        outcomes = [self._outcome(first, second, parse) for first, second in tasks]
        texts = [(each, each.page) for each in outcomes if each.page and each.page.kind is not Kind.OTHER]
        sources = [
            (page, each.response.final_url or each.response.url, each.response.body or b"") for each, page in texts
        ]
        for (outcome, page), fingerprint in zip(texts, fingerprints(sources), strict=True):
            outcome.fingerprint, page.text = fingerprint, compress(page.text)
        for outcome in outcomes:
            response = outcome.response
            if self.keep_bodies and outcome.page and response.body is not None:
                outcome.body = compress(response.body)
            if not self.show_bodies:
                if not self.archive:  # the loop may share this response, and want to render it
                    response = outcome.response = copy(response)
                response.body = None
        return outcomes

    def _outcome(self, first: Any, second: Any, parse: Callable[..., Page]) -> Outcome:
        try:
            response, purpose = (self.archive.read(first, second), Purpose.PAGE) if self.archive else (first, second)
            if not response.ok:
                return Outcome(response)
            if purpose == Purpose.SITEMAP:
                return _sitemap(response)
            started = time.perf_counter()
            if purpose != Purpose.PAGE:
                outcome = Outcome(response, _asset(response))
            elif response.rendered:
                outcome = _rendered(response, response.rendered, parse)
            else:
                page = parse(response)
                outcome = Outcome(response, page, look=None if self.archive else look_at(page, response.body or b""))
            outcome.parse_time = time.perf_counter() - started
            return outcome
        except ClewError:
            raise
        except Exception as error:  # one bad page costs one page
            url = second if self.archive else first.url
            return Outcome(Response(url, failure=Failure("crash", f"reading it raised {type(error).__name__}")))


def _rendered(response: Response, before: Rendered, parse: Callable[..., Page]) -> Outcome:
    """Parse what a browser made of a page. Only an app's hash routes are pages."""
    shown = replace(response, final_url=before.base)  # which its links are relative to
    page = parse(shown, routes=True)
    found = before.kept or scores(before, page)
    if not found["app"]:
        page = parse(shown)
    known = {response.url, *(url for url, _, _ in page.links)}
    for written in filter(None, (*before.visited, before.base)):
        url = normalise(written, route=found["app"])
        if url and url.startswith(WEB_PREFIXES) and url not in known:
            known.add(url)
            page.links.append((url, int(LinkKind.REFRESH), 1))
    return Outcome(response, page, notes={"render": found})


def _sitemap(response: Response) -> Outcome:
    from clew.politeness.sitemaps import read_sitemap

    sitemap = read_sitemap(response.body or b"", response.url)
    notes = {"problem": sitemap.problem} if sitemap.problem else None
    return Outcome(response, found=(sitemap.pages, sitemap.sitemaps), notes=notes)


def _asset(response: Response) -> Page:
    """An asset holds no words, but a style sheet names further assets that its page needs."""
    page = Page()
    if response.media_type == "text/css":
        found: dict[str, int] = {}
        for imported, used in _CSS_REFERENCE.findall(response.body or b"")[:10_000]:
            url = resolve(response.url, (imported or used).decode(errors="replace"))
            if url and url.startswith("http"):
                path = url.partition("?")[0].lower()
                is_font = path.endswith((".woff", ".woff2", ".ttf", ".otf", ".eot"))
                found[url] = (
                    LinkKind.STYLE
                    if imported or path.endswith(".css")
                    else LinkKind.MEDIA
                    if is_font
                    else LinkKind.IMAGE
                )
        page.links = [(url, int(kind), 1) for url, kind in found.items()]
    return page
