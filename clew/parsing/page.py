"""The steps from a response to a page, in order.

Each step is taken for a group of pages before the next is. Its code then stays in the processor's caches, which saves a
fifth of the time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter

from clew.mediatypes import content_type_of
from clew.models import AGENT, Kind, LinkKind, Page, Response
from clew.parsing.encoding import declared_encoding
from clew.parsing.head import read_headers, read_metadata
from clew.parsing.html import MAX_FLATTENED_TAGS, Tree, ids_of, tree_of
from clew.parsing.links import MAX_LINKS, LinkReader
from clew.parsing.navigation import MAX_REDIRECT_WORDS
from clew.parsing.prose import is_data
from clew.parsing.resolving import MAX_BASE, Resolver, base_of
from clew.parsing.sniffing import Format, format_of, is_feed_or_json
from clew.parsing.spacing import collapse_lines, one_line
from clew.parsing.text import MARK, marked_text, text_of, xml_text
from clew.parsing.words import count_words, words_of
from clew.system.textfiles import decode

MAX_TITLE = 1_000  # characters, of a heading too


@dataclass(slots=True)
class _Draft:
    """A page on its way through the steps."""

    response: Response
    routes: bool
    agent: str
    menus: bool = False
    previews: bool = True
    page: Page = field(default_factory=Page)
    seconds: float = 0.0
    tree: Tree | None = None
    links: LinkReader | None = None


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
    drafts = [_Draft(response, routes, agent, menus, previews) for response in responses]
    _take(_decode, drafts)
    built = [draft for draft in drafts if draft.tree]
    for step in (_read_head, _find_links, _read_text):
        _take(step, built)
    _take(_count_words, drafts)
    _take(_keep_links, built)
    _take(_classify, drafts)
    for draft in drafts:
        if draft.response.partial:
            _note_cut(draft.page, "only the start of it could be read from the archive")
    return [(draft.page, draft.seconds) for draft in drafts]


def parse_pdf(response: Response, agent: str = AGENT) -> Page:
    """Read a PDF's title and text, which `parse` does not. One that gives no text is of the kind OTHER."""
    from clew.parsing.pdf import read_pdf

    draft, pdf = _Draft(response, False, agent), read_pdf(response.body or b"")
    page = draft.page
    if text := collapse_lines(pdf.text.encode(errors="replace")):
        page.title, page.encoding = one_line(pdf.title.encode(errors="replace").decode())[:MAX_TITLE].rstrip(), "utf-8"
        page.text = b"\n".join(filter(None, (page.title.encode(), text)))
    if pdf.problem:
        _note_cut(page, pdf.problem)
    _count_words(draft)
    _classify(draft)
    return page


def read_drawing(response: Response) -> Page:
    """An SVG file's links, which are read as if a page held it inline."""
    tree = tree_of(response.body or b"", None, is_xhtml=True)
    reader = LinkReader(Resolver(response.url, tree.encoding), False)
    reader.read(tree)
    links = [link for link in reader.links() if not link[0].startswith("data:")]
    return Page(links=links, hyperlinks=list(reader.fragments))


def _take(step: Callable[[_Draft], None], drafts: list[_Draft]) -> None:
    for draft in drafts:
        started = perf_counter()
        step(draft)
        draft.seconds += perf_counter() - started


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


def _decode(draft: _Draft) -> None:
    page = draft.page
    form, content, page.encoding = content_of(draft.response)
    if isinstance(content, Tree):
        page.is_html, draft.tree = True, content
    else:
        page.text = xml_text(content) if form is Format.XML else collapse_lines(content.encode(errors="replace"))


def _read_head(draft: _Draft) -> None:
    page, tree = draft.page, draft.tree
    assert tree
    page.nodes, page.ids = tree.size, ids_of(tree)
    read_metadata(page, tree, draft.agent)
    if tree.cut:
        _note_cut(page, f"it is nested too deeply, and only its first {MAX_FLATTENED_TAGS:,} tags were read")


def _find_links(draft: _Draft) -> None:
    tree, url = draft.tree, draft.response.final_url or draft.response.url
    assert tree
    base, too_long = base_of(tree, url)
    if too_long:
        _note_cut(draft.page, f"its <base> of over {MAX_BASE:,} characters was ignored, so relative links may be wrong")
    draft.links = LinkReader(Resolver(base, tree.encoding), draft.routes)
    draft.links.read(tree)
    if draft.previews:
        draft.links.read_previews(tree)
    if draft.menus:
        draft.links.read_menus(tree, url)


def _read_text(draft: _Draft) -> None:
    assert draft.tree
    page, (title, heading, marked) = draft.page, marked_text(draft.tree)
    page.text = text_of(title + MARK + marked)
    page.title, page.heading = title[:MAX_TITLE].rstrip(), heading[:MAX_TITLE].rstrip()
    if len(title) > MAX_TITLE:
        _note_cut(page, f"its title was cut to {MAX_TITLE:,} characters")


def _keep_links(draft: _Draft) -> None:
    page, reader = draft.page, draft.links
    assert draft.tree and reader
    if page.word_count < MAX_REDIRECT_WORDS:
        reader.read_script_redirects(draft.tree)
    page.links, page.spellings, page.canonical = reader.links(), reader.spellings, reader.canonical
    page.hyperlinks = list(reader.fragments)
    headings = len(draft.tree.by_tag["h1"])
    page.markup = " ".join(sorted(reader.markup) + ["several-h1" if headings else "missing-h1"] * (headings != 1))
    if draft.response.url.endswith("/404.html"):  # it is served at other addresses, and has none of its own
        own = page.canonical, LinkKind.OTHER
        page.links = [link for link in page.links if link[:2] != own and link[1] != LinkKind.TRANSLATION]
    if reader.cut:
        _note_cut(page, f"only the first {MAX_LINKS:,} links were kept")
    draft.tree = draft.links = None  # this is the last step that needs the tree


def _note_cut(page: Page, what: str) -> None:
    page.metadata["cut"] = "; ".join(filter(None, (page.metadata.get("cut"), what)))


def _count_words(draft: _Draft) -> None:
    draft.page.word_count = count_words(words_of(draft.page.text))


def _classify(draft: _Draft) -> None:
    page, body = draft.page, draft.response.body or b""
    if page.encoding:
        is_for_programs = not page.is_html and is_feed_or_json(body, draft.response.media_type)
        page.kind = Kind.DATA if is_for_programs or is_data(page, body) else Kind.PROSE
    read_headers(draft.page, draft.response.headers, draft.response.final_url or draft.response.url, draft.agent)
