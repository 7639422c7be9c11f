"""The file and line of each broken link, and the groups of links that come from one mistake in a template."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

from clew.archives.built import BuiltSite
from clew.models import Response
from clew.parsing.css import references
from clew.parsing.html import tree_of
from clew.parsing.links import refresh_target, srcset_urls
from clew.parsing.resolving import Resolver, base_of, fragment_of
from clew.reports.health import BadLink
from clew.urls import split

MIN_ALIKE = 5  # faults that make a group. Fewer may well have been written by hand

_HOLDS_URLS = re.compile(r".*(?:href|src|srcset)|data.*|content|poster|style|background")  # attributes


@dataclass(frozen=True)
class Fault(BadLink):
    """A broken link or anchor. In a folder, `file` and `line` say where the first of its pages has it."""

    file: str | None = None
    line: int | None = None
    group: str | None = None  # its URL with "*" for its page's own name, if many pages have such a fault


def located(links: list[BadLink], site: BuiltSite | None) -> list[Fault]:
    patterns = [(_pattern(link), link.reason) for link in links]
    sizes, places = Counter(patterns), dict(_places(links, site)) if site else {}
    return [
        Fault(**vars(link), **places.get(link.url, {}), group=pattern[0] if sizes[pattern] >= MIN_ALIKE else None)
        for link, pattern in zip(links, patterns, strict=True)
    ]


def relative(path: str, folder: str) -> str:
    """From a folder, if the path lies within it."""
    whole = Path(path).absolute()
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()


def _pattern(link: BadLink) -> str:
    """The URL, with "*" for the longest end of its page's path that it repeats."""
    segments = os.path.splitext(split(link.pages[0]).path)[0].split("/")
    ends = ("/".join(path[at:]).strip("/") for path in (segments, segments[:-1]) for at in range(len(path)))
    name = max((end for end in ends if f"/{end}" in link.url), key=len, default="")
    return "/*".join(link.url.rsplit(f"/{name}", 1)) if name and link.page_count == 1 else link.url


def _places(links: list[BadLink], site: BuiltSite) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each link's URL with its file and line. A file is read once, and only as far as its last fault."""
    locate = cache(site.locate)
    for page, held in groupby(sorted(links, key=lambda link: link.pages[0]), lambda link: link.pages[0]):
        if isinstance(name := site.place(page), str):
            file = relative(site.path(name), os.getcwd())
            wanted = {(locate(link.url.partition("#")[0]), fragment_of(link.url)): link.url for link in held}
            for target, fragment, line in takewhile(lambda _: wanted, _targets(site.read(name, page))):  # noqa: B023
                key = locate(target.partition("#")[0])
                if url := wanted.pop((key, fragment), None) or wanted.pop((key, ""), None):
                    yield url, {"file": file, "line": line}
            yield from ((url, {"file": file}) for url in wanted.values())


def _targets(response: Response) -> Iterator[tuple[str, str, int]]:
    """A crawl keeps no line numbers, so the file is parsed again."""
    body = response.body or b""
    tree = tree_of(b"<style>" + body if response.media_type == "text/css" else body, None, positions=True)
    resolver = Resolver(base_of(tree, response.url)[0], tree.encoding)
    for element in tree.document.select("*"):
        line, css = element.source_line or 1, element.text if element.tag == "style" else ""
        found = [(url, line + css.count("\n", 0, max(css.find(url), 0))) for url, _ in references(css)]
        for value in filter(None, map(element.attr, filter(_HOLDS_URLS.fullmatch, element.attrs))):
            inside = *srcset_urls(value), refresh_target(value), *dict(references(value))
            found += [(url, line) for url in (value, *inside) if url]
        yield from ((resolver.target(written)[0], fragment_of(written), line) for written, line in found)
