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
from typing import Any

import turbohtml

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
MAX_PLACEHOLDER_LENGTH = 60  # of text, such as "Loading", in a mount point that still counts as empty
MAX_PLACEHOLDER_ELEMENTS = 20
MAX_BYTES_READ = 2_000_000

# Signs are sought only in tags and scripts, so that an article about a framework shows none. All are in lower case.
_DATA_TYPE = re.compile(r"application/(ld\+)?json|text/(?!javascript|babel)")
_VIEWS = "router-view, router-outlet, [ng-view], [ui-view]"
_MOUNT_POINTS = f"{_VIEWS}, app-root, ng-view, ui-view, [data-ng-view], [data-ui-view]"
_MOUNT_ID = re.compile(
    r"app|root|__next|__nuxt|___gatsby|svelte|q-app|(react|vue|ember)-?(app|root)|app-?(root|mount|container)"
)
_FRAMEWORK_TAGS = (
    "app-root, [data-reactroot], [ng-app], [data-ng-app], [ng-version], [ng-controller], [data-ng-controller], "
    "[v-cloak], [v-for], [v-if], [data-v-app], [data-sveltekit-preload-data], [data-sveltekit-preload-code], "
    "meta[name$='/config/environment'], script[type^='text/x-handlebars']"
)
_FRAMEWORK_FILE = re.compile(
    r"\b(react|preact|vue|angular|svelte|ember|backbone)\b|/_(next|nuxt|app)/|/static/js/main\.|polyfills[.-]"
)
_FRAMEWORK_CODE = re.compile(
    r"reactdom\.|create(root|app)\(|vue\(\{|angular\.module\(|__sveltekit|ember\.application|backbone\."
)
_ROUTER_CODE = ("pushstate(", "hashchange", "popstate", "router")
_ROUTE = re.compile(r"[^#]*#!?/\w")
_ASKS_FOR_JAVASCRIPT = re.compile(r"(enable|requires?|turn on|without).{0,20}javascript", re.S)


def look_at(page: Page, body: bytes) -> Look | None:
    """Score a page's unrendered HTML. Returns None if it has no sign of being an app."""
    if page.word_count >= MIN_STATIC_WORDS or not page.is_html:
        return None
    if b"<script" not in (html := body[:MAX_BYTES_READ].lower()):
        return None
    document = turbohtml.parse(html.decode("latin-1"), positions=False)
    scripts = [each for each in document.select("script") if not _DATA_TYPE.match(each.attr("type") or "")]
    files = " ".join(source for each in scripts if (source := each.attr("src")))
    code = "".join(each.text for each in scripts if not each.attr("src"))
    if not (files or code):
        return None

    signs = {}
    if _has_empty_mount_point(document):
        signs["an empty mount point"] = 0.4
    has_much_script = files or len(code) >= MIN_INLINE_SCRIPT_BYTES
    if page.word_count < LITTLE_TEXT_WORDS and has_much_script and not _has_navigation(page):
        signs["little text under much script"] = 0.3
    is_routed = any(word in files or word in code for word in _ROUTER_CODE) or _has_routes(document)
    asks = any(_ASKS_FOR_JAVASCRIPT.search(each.text) for each in document.select("noscript"))
    if not (signs or is_routed or asks):
        return None
    if _FRAMEWORK_FILE.search(files) or _FRAMEWORK_CODE.search(code) or document.select_one(_FRAMEWORK_TAGS):
        signs["a framework's marks"] = 0.2
    if is_routed:
        signs["client-side routing"] = 0.2
    if asks:
        signs["a plea for JavaScript"] = 0.1
    return Look(min(round(sum(signs.values()), 2), 1.0), tuple(signs))


def scripted_ids(page: Page, response: Response) -> list[str]:
    """The element ids that a page's scripts might create. An unrendered app or a truncated page may have any id."""
    body = response.body or b""
    look = None if response.rendered else look_at(page, body)
    return [ANY] if "cut" in page.metadata or (look and look.score >= MIN_DOUBTFUL_SCORE) else names_in_page(body)


def _has_empty_mount_point(document: turbohtml.Document) -> bool:
    """Whether an element that an app would fill holds no more than a spinner."""
    boxes = document.select("div[id], main[id], section[id], body[id]")
    mounts = [box for box in boxes if _MOUNT_ID.fullmatch(box.attr("id") or "")] + document.select(_MOUNT_POINTS)
    for mount in mounts[:5]:
        hidden = sum(len("".join(each.text.split())) for each in mount.select("script, noscript"))
        length = len("".join(mount.text.split())) - hidden
        if length <= MAX_PLACEHOLDER_LENGTH and len(mount.select("*")) <= MAX_PLACEHOLDER_ELEMENTS:
            return True
    return False


def _has_routes(document: turbohtml.Document) -> bool:
    links = document.select("[href*='#/'], [href*='#!/']")
    links_to_route = any(_ROUTE.match(link.attr("href") or "") for link in links)
    return links_to_route or bool(document.select(f"{_VIEWS}, router-link"))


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
