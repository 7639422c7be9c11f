"""Rewriting a page that is nested too deeply for the parser, with every tag and word kept in order.

BeautifulSoup does it, in linear time, but much more slowly than a page is parsed.
"""

from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.formatter import HTMLFormatter

from clew.parsing.tags import BLOCKS

# Past SOFT_DEPTH the tree is cut back to KEPT_DEPTH at the next block, where the cut splits no word.
# Past HARD_DEPTH it is cut at any tag.
KEPT_DEPTH = 16
SOFT_DEPTH = 32
HARD_DEPTH = 96

# Ends any comment, quote or tag left open, for each of which Python's parser would search to the end.
_TERMINATOR = "<!--'\"'\">-->"


class _ShallowSoup(BeautifulSoup):
    """Many of BeautifulSoup's steps walk the open elements, so a bound on those keeps its time linear."""

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        if len(self.tagStack) > (SOFT_DEPTH if name in BLOCKS else HARD_DEPTH):
            self.endData()
            while len(self.tagStack) > KEPT_DEPTH:
                self.popTag()
        tag = super().handle_starttag(name, *args, **kwargs)
        if tag is not None and tag.can_be_empty_element:
            self.popTag()
            return None  # or the builder would add it to a list that it searches at every end tag
        return tag


def flatten(content: str) -> str:
    """The same page, with what lay too deep moved up, as browsers also do."""
    # Python's parser gives up at a bad character reference or "<![", so both are left for the next parser.
    markup = content.replace("&", "&amp;").replace("<![", "<!-[")
    # The leading comment keeps BeautifulSoup from warning that the page looks like XML.
    soup = _ShallowSoup(
        f"<!---->{markup}{_TERMINATOR}".replace("<?", "<!?"),
        "html.parser",
        multi_valued_attributes=None,
        on_duplicate_attribute="ignore",
    )
    return soup.decode(formatter=HTMLFormatter(entity_substitution=None))
