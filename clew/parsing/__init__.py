"""Response -> Page. Pure functions: the same response always gives the same page, and no body raises."""

from clew.parsing.page import parse
from clew.parsing.sniffing import is_readable

__all__ = ["is_readable", "parse"]
