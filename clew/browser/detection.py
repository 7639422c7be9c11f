"""Scoring how much a page looks like an app: first by its HTML, and in doubt by what a browser changes.

A page with 200 words or more, or with no script, is static. Any other gets a static score, up to 1:

    0.4   an empty mount point, such as #app, #root or <app-root>
    0.3   under 25 words and at most 3 links, with a script
    0.2   marks of React, Vue, Angular, Svelte, Ember or Backbone; these count only beside another sign
    0.2   client-side routing
    0.1   a <noscript> that asks for JavaScript

Under 0.3 the page is static, and from 0.7 it is an app, whatever its host's verdict. In between it is rendered, and
what changed is scored, up to 1: 0.8 for doubling the text, 0.4 for doubling the links and 0.2 for a data request.
It is an app if 0.4 of the static score and 0.6 of this one make 0.6. `clew.engine.apps` keeps each host's verdict for
each set of signs, so that similar pages need no trial.
"""

import re
from itertools import islice
from typing import Any

from clew.models import KIND_MASK, LinkKind, Look, Page, Rendered, Response
from clew.parsing.scripts import ANY, names_in_page

DOUBTFUL = 0.3  # below this static score a page is static
CERTAIN = 0.7  # from this one it is an app; between the two, a browser decides
STATIC_SHARE = 0.4  # of the mixed score
APP = 0.6  # the mixed score of an app

REAL_TEXT = 200  # words. Such a page was written out by its server, whatever it was built with
LITTLE_TEXT = 25  # words
FEW_LINKS = 3
MUCH_SCRIPT = 100  # bytes of inline script; a script in a file of its own may be of any size
PLACEHOLDER = 60  # bytes of text, such as "Loading", in a mount point that is still empty
MAX_READ = 2_000_000  # bytes

_MOUNT, _BARE, _FRAMEWORK, _ROUTING, _PLEA = _SIGNS = (
    "an empty mount point",
    "little text under much script",
    "a framework's marks",
    "client-side routing",
    "a plea for JavaScript",
)
_WEIGHTS = dict(zip(_SIGNS, (0.4, 0.3, 0.2, 0.2, 0.1), strict=True))

# These see lower-case HTML. Marks are sought in tags and scripts only, so prose about a framework shows none.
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
_PLEADING = re.compile(
    rb"<noscript[^<>]{0,99}>.{0,400}?(?:enable|requires?|turn on|without)[^<>]{0,20}javascript", re.S
)


def look_at(page: Page, body: bytes) -> Look | None:
    """Score static HTML. None when it shows no sign, which for most pages takes one comparison."""
    if page.word_count >= REAL_TEXT or not page.is_html:
        return None
    html = body[:MAX_READ].lower()
    if b"<script" not in html:
        return None
    markup, sources, code = _apart(html)
    if not (sources or code):
        return None
    shown = {
        _MOUNT: any(_is_empty(markup, tag) for tag in islice(_MOUNT_TAG.finditer(markup), 5)),
        _BARE: page.word_count < LITTLE_TEXT and (sources or len(code) >= MUCH_SCRIPT) and not _leads_on(page),
        _ROUTING: _holds(sources + code, _ROUTED_CODE) or _ROUTED_TAG.search(markup),
        _PLEA: _PLEADING.search(markup),
    }
    if not any(shown.values()):  # a framework's marks alone decide nothing, and are the slowest to seek
        return None
    shown[_FRAMEWORK] = _MARKED_SOURCE.search(sources) or _holds(code, _MARKED_CODE) or _MARKED_TAG.search(markup)
    signs = tuple(sign for sign in _SIGNS if shown[sign])
    return Look(min(round(sum(_WEIGHTS[sign] for sign in signs), 2), 1.0), signs)


def scripted_ids(page: Page, response: Response) -> list[str]:
    """The ids that a page's own scripts might supply. An unrendered app, or a cut page, may have any."""
    body = response.body or b""
    look = None if response.rendered else look_at(page, body)
    return [ANY] if "cut" in page.metadata or (look and look.score >= DOUBTFUL) else names_in_page(body)


def _apart(html: bytes) -> tuple[bytes, bytes, bytes]:
    """The markup without comments and scripts' contents, the tags of scripts in files, and the inline code."""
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
            return text + len(markup[at:].strip()) <= PLACEHOLDER
        at, text = step.end(), text + len(step[1].strip())
        if step[3] == b"noscript" and not step[2]:
            at = max(markup.find(b"</noscript", at), at)
        elif step[3] == name:
            depth += -1 if step[2] else 1
        if text > PLACEHOLDER or not depth:
            return text <= PLACEHOLDER
    return False


def _holds(text: bytes, marks: bytes) -> bool:
    """Seeking each of a few strings is many times as quick as one pattern of alternatives."""
    return any(mark in text for mark in marks.split())


def _leads_on(page: Page) -> bool:
    """A frameset, or a picture under a menu, is short too, but it is all there."""
    kinds = [flags & KIND_MASK for _, flags, _ in page.links]
    return LinkKind.FRAME in kinds or count_links(page) > FEW_LINKS


def count_links(page: Page) -> int:
    return sum(flags & KIND_MASK <= LinkKind.PAGINATION for _, flags, _ in page.links)


def dynamic_score(before: Rendered, after: Page) -> float:
    """How much of a page its scripts made. Text alone can prove an app; links and data requests only help."""
    words, links = after.word_count - before.words, count_links(after) - before.links
    text = min(words / max(before.words, 10), 1.0)
    ways = min(links / max(before.links, 2), 1.0)
    return round(min(0.8 * max(text, 0) + 0.4 * max(ways, 0) + 0.2 * bool(before.data_requests), 1.0), 2)


def static_scores(look: Look) -> dict[str, Any]:
    """The notes kept with a page that was not rendered."""
    return {"static": look.score, "signs": list(look.signs)}


def scores(before: Rendered, after: Page) -> dict[str, Any]:
    """The notes kept with a page that was."""
    dynamic = dynamic_score(before, after)
    mixed = round(STATIC_SHARE * before.look.score + (1 - STATIC_SHARE) * dynamic, 2)
    app = before.app or before.look.score >= CERTAIN or mixed >= APP
    notes = static_scores(before.look) | {"dynamic": dynamic, "score": mixed, "app": app, "rendered": True}
    return notes | {"problem": before.problem} if before.problem else notes
