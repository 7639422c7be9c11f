"""Response -> Page. Pure functions: the same response always gives the same page, and no body raises.

`page.parse` reads a response. `layout.blocks_of` and `markdown.markdown_of` read what a crawl stored of a page.
`robots`, `sitemaps` and `words` are used on their own.
"""

from clew.parsing.page import parse
from clew.parsing.sniffing import is_readable

__all__ = ["is_readable", "parse"]
