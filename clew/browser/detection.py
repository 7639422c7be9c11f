"""Scoring how much a page looks like a JavaScript app: by its HTML, and if that is unclear by rendering it.

A page with 200 words or more, or with no script, is static. Any other gets a static score, up to 1:

    0.4   an empty mount point, such as #app, #root or <app-root>
    0.3   under 25 words and at most 3 links, with a script
    0.2   marks of React, Vue, Angular, Svelte, Ember or Backbone; these count only beside another sign
    0.2   client-side routing
    0.1   a <noscript> that asks for JavaScript

Under 0.3 the page is static, and from 0.7 it is an app. In between, the page is rendered and gets a dynamic score, up
to 1: 0.8 for doubling the text, 0.4 for doubling the links and 0.2 for a data request. The page is an app if
0.4 * static + 0.6 * dynamic >= 0.6. `clew.engine.apps` remembers the result for each host and set of signs, so that
similar pages need not be rendered to find out.
"""

import re
from itertools import islice
from typing import Any

from clew.models import KIND_MASK, LinkKind, Look, Page, Rendered, Response
from clew.parsing.scripts import ANY, names_in_page

MIN_DOUBTFUL_SCORE = 0.3  # below this static score a page is static
MIN_CERTAIN_SCORE = 0.7  # from this one it is an app; between the two, a browser decides
STATIC_SHARE = 0.4  # of the mixed score
MIN_APP_SCORE = 0.6  # the mixed score of an app

MIN_STATIC_WORDS = 200  # a page with this many was rendered by its server
LITTLE_TEXT_WORDS = 25
MAX_BARE_LINKS = 3
MIN_INLINE_SCRIPT_BYTES = 100  # a script file counts whatever its size
MAX_PLACEHOLDER_BYTES = 60  # of text, such as "Loading", in a mount point that still counts as empty
MAX_BYTES_READ = 2_000_000

_MOUNT, _BARE, _FRAMEWORK, _ROUTING, _NOSCRIPT = _SIGNS = (
    "an empty mount point",
    "little text under much script",
    "a framework's marks",
    "client-side routing",
    "a plea for JavaScript",
)
_WEIGHTS = dict(zip(_SIGNS, (0.4, 0.3, 0.2, 0.2, 0.1), strict=True))

# These match lower-case HTML, and only in tags and scripts, so that an article about a framework does not match.
_OPENING = re.compile(rb"<(?:!--|script\b([^<>]{0,2000})>)")
_INERT = re.compile(rb"""type\s{0,9}=\s{0,9}["']?(?:application/(?:ld\+)?json|text/(?!javascript|babel))""")
_TEXT_AND_TAG = re.compile(rb"([^<]*+)<(/?)([a-z][\w-]*+)[^<>]*+>")
_MOUNT_TAG = re.compile(
    rb"<(?:(?:div|main|section|body)\b[^<>]{0,300}?\s(?:id=[\"']?(?:app|root|__next|__nuxt|___gatsby|svelte|q-app"
    rb"|(?:react|vue|ember)-?(?:app|root)|app-?(?:root|mount|container))|(?:data-)?(?:ng|ui)-view)(?=[\"'\s>=])"
    rb"|(?:app-root|router-view|router-outlet|ng-view|ui-view)\b)[^<>]{0,300}+>"
)
_MARKED_TAG = re.compile(
    rb"<[a-z][^<>]{0,300}?\s(?:data-reactroot|(?:data-)?ng-(?:app|version|controller)|v-(?:cloak|for|if)|data-v-app"
    rb"|data-sveltekit|name=\"[\w-]{1,60}/config/environment)|<app-root|<script[^<>]{0,300}text/x-handlebars"
)
_MARKED_SOURCE = re.compile(
    rb"\b(?:react|preact|vue|angular|svelte|ember|backbone)\b|/_(?:next|nuxt|app)/|/static/js/main\.|polyfills[.-]"
)
_MARKED_CODE = b"reactdom. createroot( createapp( vue({ angular.module( __sveltekit ember.application backbone."
_ROUTED_TAG = re.compile(rb"""href=["']?[^\s"'<>#]{0,200}+#!?/\w|<router-(?:link|view|outlet)|\s(?:ng|ui)-view\b""")
_ROUTED_CODE = b"pushstate( hashchange popstate router"
_ASKS_FOR_JAVASCRIPT = re.compile(
    rb"<noscript[^<>]{0,99}>.{0,400}?(?:enable|requires?|turn on|without)[^<>]{0,20}javascript", re.S
)


def look_at(page: Page, body: bytes) -> Look | None:
    """Score a page's unrendered HTML. Returns None if it has no sign of being an app."""
    if page.word_count >= MIN_STATIC_WORDS or not page.is_html:
        return None
    html = body[:MAX_BYTES_READ].lower()
    if b"<script" not in html:
        return None
    markup, sources, code = _split_scripts(html)
    if not (sources or code):
        return None
    shown = {
        _MOUNT: any(_is_empty(markup, tag) for tag in islice(_MOUNT_TAG.finditer(markup), 5)),
        _BARE: page.word_count < LITTLE_TEXT_WORDS
        and (sources or len(code) >= MIN_INLINE_SCRIPT_BYTES)
        and not _has_navigation(page),
        _ROUTING: _contains_any(sources + code, _ROUTED_CODE) or _ROUTED_TAG.search(markup),
        _NOSCRIPT: _ASKS_FOR_JAVASCRIPT.search(markup),
    }
    if not any(shown.values()):  # a framework's marks alone decide nothing, and are the slowest to seek
        return None
    shown[_FRAMEWORK] = (
        _MARKED_SOURCE.search(sources) or _contains_any(code, _MARKED_CODE) or _MARKED_TAG.search(markup)
    )
    signs = tuple(sign for sign in _SIGNS if shown[sign])
    return Look(min(round(sum(_WEIGHTS[sign] for sign in signs), 2), 1.0), signs)


def scripted_ids(page: Page, response: Response) -> list[str]:
    """The element ids that a page's scripts might create. An unrendered app or a truncated page may have any id."""
    body = response.body or b""
    look = None if response.rendered else look_at(page, body)
    return [ANY] if "cut" in page.metadata or (look and look.score >= MIN_DOUBTFUL_SCORE) else names_in_page(body)


def _split_scripts(html: bytes) -> tuple[bytes, bytes, bytes]:
    """Split HTML into markup without comments and scripts, the attributes of external scripts, and inline code."""
    markup, sources, code = [], [], []
    at = 0
    while opening := _OPENING.search(html, at):
        attributes = opening[1]
        closer = b"-->" if attributes is None else b"</script"
        end = html.find(closer, opening.end())
        end = len(html) if end < 0 else end
        markup.append(html[at : opening.start() if attributes is None else opening.end()])
        if attributes is not None and not _INERT.search(attributes):
            if b"src" in attributes:
                sources.append(attributes)
            else:
                code.append(html[opening.end() : end])
        at = end + len(closer) if attributes is None else end
    return b"".join([*markup, html[at:]]), b" ".join(sources), b"".join(code)


def _is_empty(markup: bytes, mount: re.Match[bytes]) -> bool:
    """Whether an element holds no more than a spinner."""
    name, depth, text, at = mount[0][1:-1].split()[0], 1, 0, mount.end()
    for _ in range(40):
        if not (step := _TEXT_AND_TAG.match(markup, at)):
            return text + len(markup[at:].strip()) <= MAX_PLACEHOLDER_BYTES
        at, text = step.end(), text + len(step[1].strip())
        if step[3] == b"noscript" and not step[2]:
            at = max(markup.find(b"</noscript", at), at)
        elif step[3] == name:
            depth += -1 if step[2] else 1
        if text > MAX_PLACEHOLDER_BYTES or not depth:
            return text <= MAX_PLACEHOLDER_BYTES
    return False


def _contains_any(text: bytes, marks: bytes) -> bool:
    """Whether any of the space-separated marks occurs. Much faster than a regular expression of alternatives."""
    return any(mark in text for mark in marks.split())


def _has_navigation(page: Page) -> bool:
    """Whether a page has frames or several links. Such a page can be complete with little text."""
    kinds = [flags & KIND_MASK for _, flags, _ in page.links]
    return LinkKind.FRAME in kinds or count_links(page) > MAX_BARE_LINKS


def count_links(page: Page) -> int:
    return sum(flags & KIND_MASK <= LinkKind.PAGINATION for _, flags, _ in page.links)


def dynamic_score(before: Rendered, after: Page) -> float:
    """How much of a page its scripts made. Text alone can prove an app; links and data requests only help."""
    words, links = after.word_count - before.words, count_links(after) - before.links
    text = min(words / max(before.words, 10), 1.0)
    ways = min(links / max(before.links, 2), 1.0)
    return round(min(0.8 * max(text, 0) + 0.4 * max(ways, 0) + 0.2 * bool(before.data_requests), 1.0), 2)


def static_scores(look: Look) -> dict[str, Any]:
    """The scores to store for a page that was not rendered."""
    return {"static": look.score, "signs": list(look.signs)}


def scores(before: Rendered, after: Page) -> dict[str, Any]:
    """The scores to store for a rendered page."""
    dynamic = dynamic_score(before, after)
    mixed = round(STATIC_SHARE * before.look.score + (1 - STATIC_SHARE) * dynamic, 2)
    app = before.app or before.look.score >= MIN_CERTAIN_SCORE or mixed >= MIN_APP_SCORE
    notes = static_scores(before.look) | {"dynamic": dynamic, "score": mixed, "app": app, "rendered": True}
    return notes | {"problem": before.problem} if before.problem else notes
