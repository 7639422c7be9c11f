"""Check links and word counts against an independent reading, on a seeded sample of a course corpus.

    python benchmarks/oracle.py CORPUS [INDEX_TSV] [--pages N] [--parser html5lib|html.parser]

The other reading shares no code with Clew's: BeautifulSoup, `urljoin` and a loop over characters. Records do
not hold their own URLs, so those come from INDEX_TSV (file name, tab, URL), or else one fixed base serves.

Links differ where `urljoin` departs from browsers: it finds no host in http:///host/a, or in http:host/a on an https
page, and it drops one of the slashes of a relative path such as http//host/a.
"""

import argparse
import random
import re
import sys
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import cbor2
from bs4 import BeautifulSoup
from bs4.element import NavigableString, PageElement, Tag

sys.path.insert(0, str(Path(__file__).parents[1]))

from clew.models import KIND_MASK, LAST_OUT_LINK, MALFORMED, Page, Response
from clew.parsing import parse
from clew.parsing.words import words_of
from clew.system.textfiles import decode

SEED = 1
FIXED_BASE = "http://example.org/folder/page"
NOT_TWO_SLASHES = re.compile(r"^\s*(https?:)(?!//[^/])/*", re.IGNORECASE)
SILENT = {"script", "style", "template", "iframe", "noframes", "noembed", "rp", "rt", "rtc"}
PARTING_NAMES = """
    address article aside blockquote br button caption center dd desc details dialog dir div dl dt fieldset
    figcaption figure footer form frame h1 h2 h3 h4 h5 h6 header hgroup hr iframe input legend li listing main
    menu nav ol optgroup option p plaintext pre search section select summary svg table td text textarea
    th title tr ul xmp
"""
PARTING = set(PARTING_NAMES.split())


def sample(corpus: Path, urls: dict[str, str]) -> Iterator[Response]:
    """The corpus's HTML records, in an order that the seed fixes."""
    names = sorted(path.name for path in corpus.iterdir())
    random.Random(SEED).shuffle(names)
    for name in names:
        record = cbor2.loads((corpus / name).read_bytes())
        body = record.get(b"raw_content", {}).get(b"value")
        pairs = record.get(b"http_headers", {}).get(b"value", [])
        headers = tuple((as_text(p[b"k"][b"value"]).lower(), as_text(p[b"v"][b"value"])) for p in pairs)
        response = Response(urls.get(name, FIXED_BASE), 200, headers, body)
        if isinstance(body, bytes) and response.media_type == "text/html":
            yield response


def as_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def comparable(url: str) -> str | None:
    """An http(s) URL less the spelling that `urljoin` leaves as it is. None for any other link."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    port = "" if parts.port in (None, {"http": 80, "https": 443}[parts.scheme]) else f":{parts.port}"
    return unquote(f"{parts.scheme}://{parts.hostname}{port}{parts.path or '/'}?{parts.query}").rstrip("?")


def their_links(soup: BeautifulSoup, url: str) -> dict[str, str]:
    """Each out link's target, with how it was written."""
    base = soup.select_one("base[href]")
    url = urljoin(url, str(base["href"]).strip()) if base else url
    links = {}
    for tag in soup.select("a[href], area[href], frame[src], iframe[src]"):
        written = str(tag["src" if "frame" in tag.name else "href"]).strip()
        try:
            target = comparable(urljoin(url, written))
        except ValueError:
            continue
        if target and (written or "frame" not in tag.name) and not tag.find_parent("template"):
            links[target] = written
    return links


def our_links(page: Page) -> set[str]:
    out = (url for url, kind, _ in page.links if kind & KIND_MASK <= LAST_OUT_LINK and not kind & MALFORMED)
    return {target for url in out if url.startswith("http") and (target := comparable(url))}


def their_text(soup: BeautifulSoup) -> str:
    pieces = []
    waiting: list[PageElement | None] = [soup]  # None stands for the end of a block
    while waiting:
        node = waiting.pop()
        if node is None:
            pieces.append(" ")
        elif isinstance(node, Tag):
            if node.name in PARTING:
                pieces.append(" ")
                waiting.append(None)
            if node.name not in SILENT:
                waiting.extend(reversed(node.contents))
        elif isinstance(node, NavigableString) and not node.PREFIX:  # comments and doctypes have a prefix
            pieces.append(str(node))
    return "".join(pieces)


def their_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text.replace("’", "'").replace("\xad", ""))
    kept = [" "]
    for character, following in zip(text, text[1:] + " ", strict=False):
        mark = unicodedata.category(character)[0] == "M" and kept[-1] != " "
        inner = character == "'" and kept[-1].isalpha() and following.isalpha()
        kept.append(character if character.isalpha() or character.isdecimal() or mark or inner else " ")
    return unicodedata.normalize("NFC", "".join(kept).casefold()).split()


def link_differences(ours: set[str], theirs: dict[str, str], soup: BeautifulSoup) -> Iterator[tuple[str, str]]:
    extra = ours - theirs.keys()
    for target in sorted(theirs.keys() - ours):
        written = theirs[target]
        twin = next((url for url in sorted(extra) if squashed(url) == squashed(target)), None)
        if twin is None:
            yield "link: only theirs", written
        else:
            extra.remove(twin)
            yield "link: backslash" if "\\" in written else "link: doubled slash", written
    for target in sorted(extra):
        odd = (str(tag["href"]) for tag in soup.find_all("a", href=NOT_TWO_SLASHES))
        cause = next((href for href in odd if comparable(NOT_TWO_SLASHES.sub(r"\1//", href)) == target), None)
        yield ("link: not two slashes after the scheme", cause) if cause else ("link: only ours", target)


def squashed(url: str) -> list[str]:
    return [part for part in url.replace("\\", "/").split("/") if part]


def word_difference(ours: list[str], theirs: list[str]) -> tuple[str, str] | None:
    extra, missing = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    if not extra and not missing:
        return None
    same_letters = sorted("".join(extra.elements())) == sorted("".join(missing.elements()))
    kind = "words: parted differently" if same_letters else "words: other text"
    return kind, f"ours {list(extra)[:4]}, theirs {list(missing)[:4]}"


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("corpus", type=Path)
    options.add_argument("index", type=Path, nargs="?")
    options.add_argument("--pages", type=int, default=1_000)
    options.add_argument("--parser", choices=["html5lib", "html.parser"], default="html5lib")
    arguments = options.parse_args()
    rows = arguments.index.read_text(encoding="utf-8").splitlines() if arguments.index else []
    urls = {cells[0]: cells[1] for row in rows if len(cells := row.split("\t")) > 1}
    warnings.simplefilter("ignore")  # BeautifulSoup remarks on pages that look like XML or a file name

    totals: Counter[str] = Counter()
    differences = defaultdict(list)
    for _, response in zip(range(arguments.pages), sample(arguments.corpus, urls), strict=False):
        page = parse(response)
        markup = decode(response.body or b"", page.encoding)[0]
        soup = BeautifulSoup(markup, arguments.parser)
        links, words = their_links(soup, response.url), their_words(their_text(soup))
        found = list(link_differences(our_links(page), links, soup))
        totals.update({"pages": 1, "pages with the same links": int(not found)})
        totals.update({"pages with the same word count": int(page.word_count == len(words))})
        totals.update({"links, ours": len(our_links(page)), "links, theirs": len(links)})
        totals.update({"words, ours": page.word_count, "words, theirs": len(words)})
        if difference := word_difference(words_of(page.text).decode().split(), words):
            found.append(difference)
        for kind, example in found:
            differences[kind].append((response.url, example))

    for name, count in totals.items():
        print(f"{name:32}{count:10,}")
    for kind, cases in sorted(differences.items()):
        pages = dict(cases)
        print(f"\n{kind}: {len(cases)} on {len(pages)} pages")
        for url, example in list(pages.items())[:10]:
            print(f"  {url!a}\n      {example!a}")


if __name__ == "__main__":
    main()
