"""The element ids that a script might supply, judged from its source. No script is run.

A fragment that matches one of these names may work in a browser, although no element of the HTML has it.
"""

import re

ANY = "*"  # at the end of a name, it stands for any further characters
HEADINGS = "<headings>"  # the script gives headings ids made from their text
FILES = "<files>"  # the page loads scripts from files

MAX_SHORT_SCRIPT_BYTES = 20_000  # any string of a short script may be an id, but a library holds every common word
MAX_NAMES = 5_000

_SCRIPT = re.compile(rb"<(?:script|SCRIPT|Script)\b([^<>]{0,2000})>((?:[^<]++|<(?!/(?i:script)))*+)")  # to its end tag
_NAME = r"([^\W\d][\w.:-]{0,99}+|\d[\w.:-]{0,99}+)"
_JOINED = r"""(\$\{|\\?["'`]\s{0,9}\+)?"""  # more is added to it, as in "row-" + n
_SETS_ID = r"""(?:\b(?:id|name)\\?["']?\s{0,9}[=:,]\s{0,9}\\?["'`]|\bid=(?=\w))"""
_AS_ID = re.compile(rf"{_SETS_ID}{_NAME}{_JOINED}")
_AS_HASH = re.compile(rf"""\bhash\b[^;\n"'`]{{0,30}}["'`]#?{_NAME}{_JOINED}""")
_AS_STRING = re.compile(rf"""["'`]#?{_NAME}(?=["'`\\$]){_JOINED}""")
_HANDLES_IDS = re.compile(r"""\.id\s{0,9}=(?!=)|["']id["']\s{0,9},|\bid=\\?["']?(?:\$\{|["']\s{0,9}\+)|\bhash""")
_SELECTS_HEADINGS = re.compile(r"""["'`][^"'`<>\n]{0,60}\b[hH](?:[1-6]\b|\[1-)|:header\b""")
_HEADING_LIBRARY = re.compile(rb"anchor|\btoc(?:bot|ify)?\b", re.I)


def names_in_page(html: bytes) -> list[str]:
    """What a page's inline scripts might supply."""
    names: set[str] = set()
    for attributes, code in _SCRIPT.findall(html):
        if not code.strip() and b"src" in attributes.lower():
            names |= {FILES, HEADINGS} if _HEADING_LIBRARY.search(attributes.rpartition(b"/")[2]) else {FILES}
        elif b"ld+json" not in attributes:  # which describes the page to search engines
            names.update(names_in_script(code.strip()))
    return sorted(names)[:MAX_NAMES]


def names_in_script(script: bytes) -> tuple[str, ...]:
    if b"id" not in script and b"hash" not in script and b"name=" not in script:
        return ()
    code = script.decode(errors="replace")
    found = _AS_ID.findall(code) + (_AS_HASH.findall(code) if "hash" in code else [])
    names = set()
    if _HANDLES_IDS.search(code):
        found += _AS_STRING.findall(code) if len(script) <= MAX_SHORT_SCRIPT_BYTES else []
        names |= {HEADINGS} if _SELECTS_HEADINGS.search(code) else set()
    names |= {name + ANY * bool(joined) for name, joined in found}
    return tuple(sorted(names)[:MAX_NAMES])
