"""Response -> Page. Pure functions: the same response always gives the same page, and no body raises.

`page.parse` reads a response. `structure`, `cleaning` and `bylines` read a stored page more closely, on demand.
`robots`, `sitemaps` and `words` are used on their own.
"""

from clew.parsing.page import parse

__all__ = ["parse"]
