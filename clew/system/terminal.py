"""Crawled text is hostile: nothing in it may move a cursor, clear a screen or reorder a line."""

import shlex

_UNSAFE = [
    *range(32),
    *range(127, 160),
    0x2028,
    0x2029,
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
    *range(0xD800, 0xE000),
]
_REPLACEMENTS = dict.fromkeys(_UNSAFE, "\ufffd")


def printable(text: str) -> str:
    """One line, with each control character shown as a replacement mark."""
    return text if text.isprintable() else text.translate(_REPLACEMENTS)


def quoted(text: str) -> str:
    """A site chose this text, and the user may paste it into a shell, which expands some of it in double quotes."""
    return shlex.quote(text) if set(text) & set('$`"\\!') else f'"{text}"'
