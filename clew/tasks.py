"""What a worker does with one page: read it, parse it, fingerprint it and pack it. No task touches the state."""

import re
import time
from dataclasses import dataclass
from typing import Any

from clew.errors import ClewError
from clew.model import Failure, Kind, LinkKind, Outcome, Page, Purpose, Response
from clew.sources.archive import Archive
from clew.store.codec import compress
from clew.urls import resolve

_CSS_REFERENCE = re.compile(rb"""@import\s*["']([^"'\n]{1,2000})|url\(\s{0,9}["']?([^"'()\s]{1,2000})""")


@dataclass(frozen=True)
class Reader:
    """Turns tasks into outcomes. A task is a record's place and URL, or a fetched Response and its Purpose."""

    archive: Archive | None = None
    keep_bodies: bool = False
    show_bodies: bool = False  # the user's extract_next_links needs them

    def __call__(self, tasks: list[Any]) -> list[Outcome]:
        return [self._outcome(*task) for task in tasks]

    def _outcome(self, first: Any, second: Any) -> Outcome:
        try:
            if self.archive:
                return self._digest(self.archive.read(first, second), Purpose.PAGE)
            return self._digest(first, second)
        except ClewError:
            raise
        except Exception as error:  # one bad page costs one page
            url = second if self.archive else first.url
            return Outcome(Response(url, failure=Failure("crash", f"reading it raised {type(error).__name__}")))

    def _digest(self, response: Response, purpose: int) -> Outcome:
        # Imported here, so that only the workers pay for the parsers.
        from clew.parsing import parse
        from clew.parsing.fingerprint import fingerprint

        outcome, body = Outcome(response), response.body or b""
        if response.ok and purpose == Purpose.SITEMAP:
            from clew.politeness.sitemaps import read_sitemap

            sitemap = read_sitemap(body, response.url)
            outcome.found = sitemap.pages, sitemap.sitemaps
            if sitemap.problem:
                outcome.notes = {"problem": sitemap.problem}
        elif response.ok:
            started = time.perf_counter()
            page = outcome.page = parse(response) if purpose == Purpose.PAGE else _asset(response)
            outcome.parse_time = time.perf_counter() - started
            if page.kind is not Kind.OTHER:
                outcome.fingerprint = fingerprint(page, response.final_url or response.url, body)
            page.text = compress(page.text)
            if self.keep_bodies and response.body is not None:
                outcome.body = compress(body)
        if not self.show_bodies:
            response.body = None
        return outcome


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
