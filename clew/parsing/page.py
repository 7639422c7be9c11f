"""The steps from a response to a page, in order."""

from clew.model import Kind, Page, Response
from clew.parsing.encoding import choose_encoding, to_utf8
from clew.parsing.head import read_headers, read_metadata
from clew.parsing.html import tree_of
from clew.parsing.links import MAX_LINKS, LinkReader
from clew.parsing.prose import is_data
from clew.parsing.resolving import Resolver, base_of
from clew.parsing.sniffing import Format, format_of
from clew.parsing.text import heading_of, html_text, plain_text, take_title, xml_text
from clew.parsing.words import count_words, words_of

MAX_TITLE = 1_000  # characters, of a heading too


def parse(response: Response, *, routes: bool = False) -> Page:
    """Read a response's text, words and links.

    With `routes`, links to pages keep a fragment that starts "#/" or "#!/", as rendered apps need.
    """
    body = response.body or b""
    url = response.final_url or response.url
    form = format_of(body, response.media_type, response.charset or response.header("content-type"))
    page = Page(is_html=form is Format.HTML)
    if form is not Format.BINARY:
        page.encoding = choose_encoding(body, response.header("content-type"), response.charset, form)
        content = to_utf8(body, page.encoding)
        if form is Format.HTML:
            _read_html(page, content, url, routes)
        else:
            page.text = xml_text(content) if form is Format.XML else plain_text(content)
        page.words = words_of(page.text)
        page.word_count = count_words(page.words)
        page.kind = Kind.DATA if is_data(page, content) else Kind.PROSE
    read_headers(page, response.headers, url)
    return page


def _read_html(page: Page, content: bytes, url: str, routes: bool) -> None:
    tree = tree_of(content)
    if tree is None:
        return
    page.nodes = tree.size
    reader = LinkReader(Resolver(base_of(tree, url), page.encoding or "utf-8"), routes)
    reader.read(tree)
    page.links, page.spellings, page.canonical = reader.links(), reader.spellings, reader.canonical
    read_metadata(page, tree)
    if reader.cut:
        page.metadata["cut"] = f"only the first {MAX_LINKS:,} links were kept"
    title = take_title(tree)
    page.title = title[:MAX_TITLE].rstrip()
    page.heading = heading_of(tree)[:MAX_TITLE].rstrip()
    page.text = html_text(tree, title, reader.placeholders)
