"""Response -> Page. Pure functions: the same response always gives the same page, and no body raises.

`page.parse` reads a response. `structure`, `cleaning` and `bylines` read a stored page more closely, on demand.
`robots`, `sitemaps` and `words` are used on their own.
"""

from clew.parsing.page import parse
from clew.parsing.sniffing import is_readable

__all__ = ["is_readable", "parse"]
