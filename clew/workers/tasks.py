"""What a worker does with one page: read it, parse it, fingerprint it and pack it. No task touches the state."""

import time
from copy import copy
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.browser.detection import look_at, scores, scripted_ids
from clew.errors import ClewError
from clew.models import AGENT, Failure, Kind, LinkKind, Outcome, Page, Purpose, Rendered, Response
from clew.parsing.css import read_style_sheet
from clew.parsing.page import parse, parse_all, parse_pdf, read_drawing
from clew.parsing.scripts import names_in_script
from clew.parsing.sitemaps import read_sitemap
from clew.parsing.sniffing import is_pdf
from clew.parsing.structure import hyperlinks_of, outline_of
from clew.scope import Patterns
from clew.store.anchors import pack_labels, pack_names
from clew.store.codec import compress, pack_facts
from clew.system.batches import batches
from clew.traps.fingerprint import fingerprints
from clew.urls import WEB_PREFIXES, normalise, split

GROUP_BYTES = 400_000  # of bodies, whose trees are in memory together


@dataclass(frozen=True)
class Reader:
    """Turns tasks into outcomes. A task is a record's place and URL, or a fetched Response and its Purpose."""

    archive: Archive | None = None
    keep_bodies: bool = True
    show_bodies: bool = False  # the user's extract_next_links needs them
    agent: str = AGENT  # the product token that robots directives are addressed to
    keep: tuple[str, ...] = ()  # the patterns of --keep. A PDF is read only if it matches one

    def __call__(self, tasks: list[Any]) -> list[Outcome]:
        groups = batches(starmap(self._read, tasks), lambda read: len(read[0].body or b""), GROUP_BYTES)
        return [outcome for group in groups for outcome in self._outcomes(group)]

    def _read(self, first: Any, second: Any) -> tuple[Response, int]:
        if not self.archive:
            return first, second
        try:
            response = self.archive.read(first, second)
        except ClewError:
            raise
        except Exception as error:
            return _crashed(second, error), Purpose.PAGE
        if not isinstance(self.archive, BuiltSite):
            return response, Purpose.PAGE
        return response, Purpose.SITEMAP if response.media_type == "application/xml" else Purpose.CHECK

    def _outcomes(self, group: list[tuple[Response, int]]) -> list[Outcome]:
        try:
            outcomes = self._parsed(group)
            for outcome, (_, purpose) in zip(outcomes, group, strict=True):
                if outcome.page:
                    self._keep(outcome, outcome.page, purpose)
            return self._packed(outcomes)
        except Exception as error:  # one bad page costs one page
            if len(group) == 1:
                return [Outcome(_crashed(group[0][0].url, error))]
        return [self._outcomes([each])[0] for each in group]

    def _parsed(self, group: list[tuple[Response, int]]) -> list[Outcome]:
        outcomes = [self._special(response, purpose) or Outcome(response) for response, purpose in group]
        plain = [each for each in outcomes if each.response.ok and not (each.page or each.found)]
        is_site = not self.archive or isinstance(self.archive, BuiltSite)
        pages = parse_all([each.response for each in plain], agent=self.agent, menus=not self.archive, previews=is_site)
        for outcome, (page, seconds) in zip(plain, pages, strict=True):
            outcome.page, outcome.parse_time = page, seconds
            if not self.archive:
                outcome.look = look_at(page, outcome.response.body or b"")
        return outcomes

    def _special(self, response: Response, purpose: int) -> Outcome | None:
        """The outcome of anything but a plain page. Plain pages are parsed together, which is quicker."""
        started, is_page = time.perf_counter(), purpose == Purpose.PAGE
        if not response.ok:
            return None
        if purpose == Purpose.SITEMAP:
            return _sitemap(response)
        if is_page and self.keep and is_pdf(response.body or b"") and Patterns(self.keep).match(split(response.url)):
            outcome = Outcome(response, parse_pdf(response, self.agent))
        elif is_page and response.rendered:
            outcome = _rendered(response, response.rendered, self.agent)
        elif is_page or (purpose == Purpose.CHECK and "html" in response.media_type):
            return None
        else:
            outcome = Outcome(response, _asset(response))
        outcome.parse_time = time.perf_counter() - started
        return outcome

    def _keep(self, outcome: Outcome, page: Page, purpose: int) -> None:
        """Compress the body for the store. If it is not stored, or was rendered, keep an outline and link text too."""
        response, body = outcome.response, outcome.response.body
        if self.keep_bodies and body is not None and (page.encoding or not self.archive):
            outcome.body = compress(body)
        is_lost = not self.keep_bodies or bool(response.rendered)
        if is_lost and page.encoding and (outline := outline_of(_as_shown(response))):
            outcome.outline = compress(outline.encode(errors="replace"))
        if page.is_html:
            # The user's code may change a page's links, and a document that is only checked has no stored body.
            with_text = is_lost or self.show_bodies
            scripted = scripted_ids(page, response) if with_text or purpose != Purpose.PAGE else None
            if with_text:
                is_app = bool(outcome.notes and outcome.notes["render"]["app"])
                page.hyperlinks = hyperlinks_of(_as_shown(response), routes=is_app)
            outcome.anchors = pack_names(page.ids, scripted), *pack_labels(page.links, page.hyperlinks, with_text)
            page.ids, page.hyperlinks = [], page.hyperlinks if self.show_bodies else []
        elif page.hyperlinks:  # of an SVG image
            outcome.anchors = pack_names([], [], is_html=False), *pack_labels(page.links, page.hyperlinks, True)
        elif response.media_type.endswith("javascript"):
            outcome.anchors = pack_names([], names_in_script(body or b""), is_html=False), b"", b""

    def _packed(self, outcomes: list[Outcome]) -> list[Outcome]:
        with_text = [(each, each.page) for each in outcomes if each.page and each.page.kind is not Kind.OTHER]
        found = fingerprints([(page, outcome.response) for outcome, page in with_text])
        for (outcome, page), fingerprint in zip(with_text, found, strict=True):
            outcome.fingerprint, outcome.text, page.text = fingerprint, compress(page.text), b""
        for outcome in outcomes:
            outcome.facts = pack_facts(outcome.response, outcome.page or Page())
        for outcome in outcomes if not self.show_bodies else ():
            if self.archive:
                outcome.response.headers = ()
            else:  # the loop may share this response, and want to render it
                outcome.response = copy(outcome.response)
            outcome.response.body = None
        return outcomes


def _crashed(url: str, error: Exception) -> Response:
    return Response(url, failure=Failure("crash", f"reading it raised {type(error).__name__}"))


def _as_shown(response: Response) -> Response:
    """A rendered page's links are relative to where its scripts left the address bar."""
    return replace(response, final_url=response.rendered.base) if response.rendered else response


def _rendered(response: Response, before: Rendered, agent: str) -> Outcome:
    """Parse what a browser made of a page. Only an app's hash routes are pages."""
    shown = _as_shown(response)
    page = parse(shown, routes=True, agent=agent, menus=True)
    found = before.kept or scores(before, page)
    if not found["app"]:
        page = parse(shown, agent=agent, menus=True)
    known = {response.url, *(url for url, _, _ in page.links)}
    for written in filter(None, (*before.visited, before.base)):
        url = normalise(written, route=found["app"])
        if url and url.startswith(WEB_PREFIXES) and url not in known:
            known.add(url)
            page.links.append((url, int(LinkKind.REFRESH), 1))
    return Outcome(response, page, notes={"render": found})


def _sitemap(response: Response) -> Outcome:
    sitemap = read_sitemap(response.body or b"", response.url)
    notes = {"problem": sitemap.problem} if sitemap.problem else None
    return Outcome(response, found=(sitemap.pages, sitemap.sitemaps), notes=notes)


def _asset(response: Response) -> Page:
    if response.media_type == "image/svg+xml":
        return read_drawing(response)
    return read_style_sheet(response) if response.media_type == "text/css" else Page()
