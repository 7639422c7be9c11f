"""The steps from a response to a page, in order.

Each step is taken for a group of pages before the next is. Its code then stays in the processor's caches, which saves a
fifth of the time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter

from clew.mediatypes import content_type_of
from clew.models import AGENT, Kind, Page, Response
from clew.parsing.encoding import choose_encoding, to_utf8
from clew.parsing.head import read_headers, read_metadata
from clew.parsing.html import MAX_FLATTENED_TAGS, Element, Tree, tree_of
from clew.parsing.links import MAX_LINKS, LinkReader
from clew.parsing.prose import is_data
from clew.parsing.resolving import MAX_BASE, Resolver, base_of
from clew.parsing.sniffing import Format, format_of
from clew.parsing.spacing import collapse_lines, collapse_marked
from clew.parsing.text import heading_of, marked_text, take_title, xml_text
from clew.parsing.words import count_words, words_of

MAX_TITLE = 1_000  # characters, of a heading too


@dataclass(slots=True)
class _Draft:
    response: Response
    routes: bool
    agent: str
    page: Page = field(default_factory=Page)
    seconds: float = 0.0
    content: bytes | None = None  # the body in UTF-8, if it is text
    tree: Tree | None = None
    placeholders: Sequence[Element] = ()
    title: str = ""  # uncut


def parse(response: Response, *, routes: bool = False, agent: str = AGENT) -> Page:
    """Read a response's text, words and links.

    With `routes`, links to pages keep a fragment that starts "#/" or "#!/", as rendered apps need.
    `agent` is the crawler's product token, in lower case: robots directives addressed to it apply.
    """
    return parse_all([response], routes, agent)[0][0]


def parse_all(responses: Sequence[Response], routes: bool = False, agent: str = AGENT) -> list[tuple[Page, float]]:
    """Each page with the seconds that it took. All their trees are in memory at once."""
    drafts = [_Draft(response, routes, agent) for response in responses]
    _take(_decode, drafts)
    _take(_build, [draft for draft in drafts if draft.page.is_html])
    built = [draft for draft in drafts if draft.tree]
    for step in (_find_links, _read_head, _mark_text):
        _take(step, built)
    for draft, text in zip(built, collapse_marked([draft.page.text for draft in built]), strict=True):
        draft.page.text = b"\n".join(filter(None, (draft.title.encode(), text)))
    for step in (_read_words, _classify):
        _take(step, drafts)
    for draft in drafts:
        if draft.response.partial:
            _note_cut(draft.page, "only the start of it could be read from the archive")
    return [(draft.page, draft.seconds) for draft in drafts]


def _take(step: Callable[[_Draft], None], drafts: list[_Draft]) -> None:
    for draft in drafts:
        started = perf_counter()
        step(draft)
        draft.seconds += perf_counter() - started


def _decode(draft: _Draft) -> None:
    response, page = draft.response, draft.page
    body, (media_type, charset) = response.body or b"", content_type_of(response.headers)
    form = format_of(body, media_type, response.charset or charset)
    page.is_html = form is Format.HTML
    if form is not Format.BINARY:
        page.encoding = choose_encoding(body, charset, response.charset, form)
        draft.content = to_utf8(body, page.encoding)
        if not page.is_html:
            page.text = xml_text(draft.content) if form is Format.XML else collapse_lines(draft.content)


def _build(draft: _Draft) -> None:
    draft.tree = tree_of(draft.content or b"")


def _find_links(draft: _Draft) -> None:
    page, tree = draft.page, draft.tree
    assert tree
    base, too_long = base_of(tree, draft.response.final_url or draft.response.url)
    if too_long:
        _note_cut(page, f"its <base> of over {MAX_BASE:,} characters was ignored, so relative links may be wrong")
    reader = LinkReader(Resolver(base, page.encoding or "utf-8"), draft.routes)
    reader.read(tree)
    page.links, page.spellings, page.canonical = reader.links(), reader.spellings, reader.canonical
    draft.placeholders = reader.placeholders
    if reader.cut:
        _note_cut(page, f"only the first {MAX_LINKS:,} links were kept")


def _read_head(draft: _Draft) -> None:
    page, tree = draft.page, draft.tree
    assert tree
    page.nodes = tree.size
    read_metadata(page, tree, draft.agent)
    if tree.cut:
        _note_cut(page, f"it is nested too deeply, and only its first {MAX_FLATTENED_TAGS:,} tags were read")
    draft.title = take_title(tree)
    page.title = draft.title[:MAX_TITLE].rstrip()
    if len(draft.title) > MAX_TITLE:
        _note_cut(page, f"its title was cut to {MAX_TITLE:,} characters")
    page.heading = heading_of(tree)[:MAX_TITLE].rstrip()


def _note_cut(page: Page, what: str) -> None:
    page.metadata["cut"] = "; ".join(filter(None, (page.metadata.get("cut"), what)))


def _mark_text(draft: _Draft) -> None:
    assert draft.tree
    draft.page.text = marked_text(draft.tree, draft.placeholders)
    draft.placeholders, draft.tree = (), None


def _read_words(draft: _Draft) -> None:
    draft.page.words = words_of(draft.page.text)
    draft.page.word_count = count_words(draft.page.words)


def _classify(draft: _Draft) -> None:
    if draft.content is not None:
        draft.page.kind = Kind.DATA if is_data(draft.page, draft.content) else Kind.PROSE
    read_headers(draft.page, draft.response.headers, draft.response.final_url or draft.response.url, draft.agent)
