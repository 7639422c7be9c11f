"""The steps from a response to a page, in order.

Each step is taken for a group of pages before the next is. Its code then stays in the processor's caches, which saves a
fifth of the time.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from time import perf_counter

from clew.mediatypes import content_type_of
from clew.models import AGENT, Kind, LinkKind, Page, Response
from clew.parsing.encoding import declared_encoding
from clew.parsing.head import read_headers, read_metadata
from clew.parsing.html import MAX_FLATTENED_TAGS, Tree, ids_of, tree_of
from clew.parsing.links import MAX_LINKS, LinkReader
from clew.parsing.navigation import MAX_REDIRECT_WORDS, script_redirects
from clew.parsing.prose import is_data
from clew.parsing.resolving import MAX_BASE, Resolver, base_of
from clew.parsing.sniffing import Format, format_of, is_feed_or_json
from clew.parsing.spacing import collapse_lines, one_line
from clew.parsing.text import MARK, marked_text, text_of, xml_text
from clew.parsing.words import count_words, words_of
from clew.system.textfiles import decode

MAX_TITLE = 1_000  # characters, of a heading too


def parse(response: Response, *, routes: bool = False, agent: str = AGENT, menus: bool = False) -> Page:
    """Read a response's text, words and links.

    With `routes`, links to pages keep a fragment that starts "#/" or "#!/", as rendered apps need.
    `agent` is the crawler's product token, in lower case: robots directives addressed to it apply.
    With `menus`, the choices of drop-down menus are links too.
    """
    return parse_all([response], routes, agent, menus)[0][0]


def parse_all(
    responses: Sequence[Response], routes: bool = False, agent: str = AGENT, menus: bool = False, previews: bool = True
) -> list[tuple[Page, float]]:
    """Each page with the seconds that it took. All their trees are in memory at once.

    `previews` such as og:image are links only for a site that can be checked, which a corpus cannot.
    """
    pages, seconds = [Page() for _ in responses], [0.0] * len(responses)
    readings = (_read(page, each, routes, agent, menus, previews) for page, each in zip(pages, responses, strict=True))
    turns = deque(enumerate(readings))
    while turns:
        number, reading = turns.popleft()
        started = perf_counter()
        if next(reading, None):
            turns.append((number, reading))
        seconds[number] += perf_counter() - started
    return list(zip(pages, seconds, strict=True))


def parse_pdf(response: Response, agent: str = AGENT) -> Page:
    """Read a PDF's title and text, which `parse` does not. One that gives no text is of the kind OTHER."""
    from clew.parsing.pdf import read_pdf

    page = Page()
    title, content, problem = read_pdf(response.body or b"")
    if text := collapse_lines(content.encode(errors="replace")):
        page.title, page.encoding = one_line(title.encode(errors="replace").decode())[:MAX_TITLE].rstrip(), "utf-8"
        page.text = b"\n".join(filter(None, (page.title.encode(), text)))
        page.word_count = count_words(words_of(page.text))
    if problem:
        _note_cut(page, problem)
    _classify(page, response, agent)
    return page


def read_drawing(response: Response) -> Page:
    """An SVG file's links, which are read as if a page held it inline."""
    tree = tree_of(response.body or b"", None, is_xhtml=True)
    reader = LinkReader(Resolver(response.url, tree.encoding), False)
    reader.read(tree)
    links = [link for link in reader.links.values() if not link[0].startswith("data:")]
    return Page(links=links, hyperlinks=list(reader.fragments))


def content_of(response: Response) -> tuple[Format, Tree | str, str | None]:
    """A body's format, its tree if it is HTML or else its decoded text, and its encoding."""
    body, (media_type, charset) = response.body or b"", content_type_of(response.headers)
    form = format_of(body, media_type, response.charset or charset)
    if form is Format.BINARY:
        return form, "", None
    is_xml = form is Format.XML or media_type.endswith("xml")
    declared = declared_encoding(body, response.charset, charset, is_xml=is_xml)
    if form is not Format.HTML:
        return form, *decode(body, declared)
    tree = tree_of(body, declared, is_xhtml=is_xml)
    return form, tree, tree.encoding


def html_of(response: Response) -> tuple[Tree, str]:
    """A page's tree, which is empty unless it is HTML, and the base of its links."""
    content = content_of(response)[1]
    tree = content if isinstance(content, Tree) else tree_of(b"", None)
    return tree, base_of(tree, response.final_url or response.url)[0]


def _read(page: Page, response: Response, routes: bool, agent: str, menus: bool, previews: bool) -> Iterator[str]:
    """Fill in the page. Each `yield` names the step just taken, and lets the group's other pages take it too."""
    form, content, page.encoding = content_of(response)
    yield "decode"
    if isinstance(content, Tree):
        yield from _read_html(page, content, response, routes, agent, menus, previews)
    else:
        page.text = xml_text(content) if form is Format.XML else collapse_lines(content.encode(errors="replace"))
        page.word_count = count_words(words_of(page.text))
    _classify(page, response, agent)
    if response.partial:
        _note_cut(page, "only the start of it could be read from the archive")


def _read_html(
    page: Page, tree: Tree, response: Response, routes: bool, agent: str, menus: bool, previews: bool
) -> Iterator[str]:
    page.is_html, page.nodes, page.ids = True, tree.size, ids_of(tree)
    read_metadata(page, tree, agent)
    if tree.cut:
        _note_cut(page, f"it is nested too deeply, and only its first {MAX_FLATTENED_TAGS:,} tags were read")
    yield "head"

    url = response.final_url or response.url
    base, is_too_long = base_of(tree, url)
    if is_too_long:
        _note_cut(page, f"its <base> of over {MAX_BASE:,} characters was ignored, so relative links may be wrong")
    reader = LinkReader(Resolver(base, tree.encoding), routes)
    reader.read(tree, previews, menus_of=url if menus else None)
    yield "links"

    title, heading, marked = marked_text(tree)
    page.text = text_of(title + MARK + marked)
    page.title, page.heading = title[:MAX_TITLE].rstrip(), heading[:MAX_TITLE].rstrip()
    if len(title) > MAX_TITLE:
        _note_cut(page, f"its title was cut to {MAX_TITLE:,} characters")
    yield "text"

    page.word_count = count_words(words_of(page.text))
    yield "words"

    for written in script_redirects(tree.document) if page.word_count < MAX_REDIRECT_WORDS else ():
        reader.add(written, LinkKind.REFRESH)
    page.links, page.hyperlinks = list(reader.links.values()), list(reader.fragments)
    page.spellings, page.canonical = reader.spellings, reader.canonical
    headings = len(tree.by_tag["h1"])
    page.markup = " ".join(sorted(reader.markup) + ["several-h1" if headings else "missing-h1"] * (headings != 1))
    if response.url.endswith("/404.html"):  # it is served at other addresses, and has none of its own
        own = page.canonical, LinkKind.OTHER
        page.links = [link for link in page.links if link[:2] != own and link[1] != LinkKind.TRANSLATION]
    if reader.cut:
        _note_cut(page, f"only the first {MAX_LINKS:,} links were kept")
    yield "last links"


def _classify(page: Page, response: Response, agent: str) -> None:
    body = response.body or b""
    if page.encoding:
        is_for_programs = not page.is_html and is_feed_or_json(body, response.media_type)
        page.kind = Kind.DATA if is_for_programs or is_data(page, body) else Kind.PROSE
    read_headers(page, response.headers, response.final_url or response.url, agent)


def _note_cut(page: Page, what: str) -> None:
    page.metadata["cut"] = "; ".join(filter(None, (page.metadata.get("cut"), what)))
