"""Making crawled text safe for a terminal: it must not move the cursor, clear the screen or reorder a line."""

import re
import shlex

_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with each control character shown as a replacement mark."""
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", text)


def quoted(text: str) -> str:
    """Quote crawled text for pasting into a shell. Single quotes are used if the shell would expand any of it."""
    return shlex.quote(text) if set(text) & set('$`"\\!') else f'"{text}"'
