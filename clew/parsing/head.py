"""What a page says about itself, in meta tags and in response headers."""

import re

from clew.model import Page
from clew.parsing.html import Tree
from clew.parsing.text import one_line
from clew.urls import WEB_PREFIXES, resolve

AGENT = "clew"  # robots directives addressed to this name are ours
MAX_METADATA = 1_000  # characters of each value

_KEPT = frozenset({"description", "keywords", "author"})
_VALUED_DIRECTIVES = frozenset({"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"})
_ADDRESSEE = re.compile(r"\s*+([a-z][\w-]*+)\s*+:")
_HEADER_LINK = re.compile(r'<([^<>]*+)>((?:[^<,"]++|"[^"]*+")*+)')
_RELATION = re.compile(r';\s*+rel\s*+=\s*+(?:"([^"]*+)"|([^\s;]++))', re.IGNORECASE)


def read_metadata(page: Page, tree: Tree) -> None:
    """Fill in metadata, noindex and nofollow from the meta tags."""
    language = tree.roots[0].get("lang") or tree.roots[0].get("xml:lang")
    for meta in tree.landmarks["meta"]:
        name = meta.get("name", "").strip().lower()
        if name in _KEPT:
            _keep(page, name, meta.get("content"))
        elif name in ("robots", AGENT):
            _obey(page, meta.get("content", ""))
        elif not language and meta.get("http-equiv", "").lower() == "content-language":
            language = meta.get("content")
    _keep(page, "language", language)


def read_headers(page: Page, headers: tuple[tuple[str, str], ...], url: str) -> None:
    """Add what X-Robots-Tag says, and the canonical URL of a Link header if the page named none."""
    for name, value in headers:
        if name == "x-robots-tag":
            _read_robots_header(page, value)
        elif name == "link" and page.canonical is None:
            page.canonical = _canonical_in(value, url)


def _keep(page: Page, name: str, value: str | None) -> None:
    if value := one_line(value or "")[:MAX_METADATA]:
        page.metadata.setdefault(name, value)


def _obey(page: Page, content: str) -> None:
    directives = re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower()))  # "max-image-preview: none" is one
    page.noindex |= "noindex" in directives or "none" in directives
    page.nofollow |= "nofollow" in directives or "none" in directives


def _read_robots_header(page: Page, value: str) -> None:
    """In "noindex, otherbot: nofollow, noarchive" a name and a colon address all that follows."""
    ours = True
    for directive in value.lower().split(","):
        if (addressee := _ADDRESSEE.match(directive)) and addressee[1] not in _VALUED_DIRECTIVES:
            ours, directive = addressee[1] in (AGENT, "robots"), directive[addressee.end() :]
        if ours:
            _obey(page, directive)


def _canonical_in(header: str, url: str) -> str | None:
    for reference, parameters in _HEADER_LINK.findall(header):
        relation = _RELATION.search(parameters)
        if relation and "canonical" in (relation[1] or relation[2] or "").lower().split():
            target = resolve(url, reference)
            if target and target.startswith(WEB_PREFIXES):
                return target
    return None
