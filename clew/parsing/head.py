"""What a page says about itself, in meta tags and in response headers."""

import re
from collections.abc import Iterator

from clew.models import KIND_MASK, Link, LinkKind, Page
from clew.parsing.flags import flags_of_rel
from clew.parsing.html import Tree, attribute
from clew.parsing.links import kind_of, refresh_target
from clew.parsing.spacing import one_line
from clew.urls import resolve_web

MAX_METADATA = 1_000  # characters of each value

_KEPT = frozenset({"description", "keywords", "author"})
_VALUED_DIRECTIVES = frozenset({"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"})
_ADDRESSEE = re.compile(r"\s*+([\w.-]++)\s*+:")
_HEADER_LINK = re.compile(r'<([^<>]*+)>((?:[^<,"]++|"[^"]*+")*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^\s;]++))')


def read_metadata(page: Page, tree: Tree, agent: str) -> None:
    """Fill in metadata, noindex and nofollow from the meta tags."""
    root = tree.document.root
    language = root.attr("lang") or root.attr("xml:lang") if root else None
    for meta in tree.by_tag["meta"]:
        name = attribute(meta, "name").strip().lower()
        if name in _KEPT:
            _keep(page, name, meta.attr("content"))
        elif name in ("robots", agent):
            _obey(page, attribute(meta, "content"))
        elif not language and attribute(meta, "http-equiv").lower() == "content-language":
            language = meta.attr("content")
    _keep(page, "language", language)


def read_headers(page: Page, headers: tuple[tuple[str, str], ...], url: str, agent: str) -> None:
    """Add what X-Robots-Tag says, the pages that Refresh and Link lead to, and a canonical URL if there is none yet."""
    links: list[Link] = []
    for name, value in headers:
        if name == "x-robots-tag":
            _read_robots_header(page, value, agent)
        elif name == "refresh" and (written := refresh_target(value)) and (target := resolve_web(url, written)):
            links.append((target, int(LinkKind.REFRESH), 1))
        elif name == "link":
            links += _read_link_header(page, value, url)
    if links:
        known = {(target, code & KIND_MASK) for target, code, _ in page.links}
        new = {(link[0], link[1] & KIND_MASK): link for link in links}
        page.links += [link for key, link in new.items() if key not in known]


def _keep(page: Page, name: str, value: str | None) -> None:
    if value := one_line(value or "")[:MAX_METADATA]:
        page.metadata.setdefault(name, value)


def _obey(page: Page, content: str) -> None:
    directives = re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower()))  # "max-image-preview: none" is one
    page.noindex |= "noindex" in directives or "none" in directives
    page.nofollow |= "nofollow" in directives or "none" in directives


def _read_robots_header(page: Page, value: str, agent: str) -> None:
    """In "noindex, otherbot: nofollow, noarchive" a name and a colon address all that follows."""
    ours = True
    for directive in value.lower().split(","):
        if (addressee := _ADDRESSEE.match(directive)) and addressee[1] not in _VALUED_DIRECTIVES:
            ours, directive = addressee[1] in (agent, "robots"), directive[addressee.end() :]
        if ours:
            _obey(page, directive)


def _read_link_header(page: Page, header: str, url: str) -> Iterator[Link]:
    """The next pages and translations that it names. Of a repeated parameter, the first counts."""
    for reference, written in _HEADER_LINK.findall(header):
        if target := resolve_web(url, reference):
            parameters = {name: quoted or bare for name, quoted, bare in reversed(_PARAMETER.findall(written.lower()))}
            relations = parameters.get("rel", "")
            if page.canonical is None and "canonical" in relations.split():
                page.canonical = target
            kind = kind_of(relations, parameters.get("hreflang"), parameters.get("type"))
            if kind in (LinkKind.PAGINATION, LinkKind.TRANSLATION):
                yield target, int(kind) | flags_of_rel(relations), 1
