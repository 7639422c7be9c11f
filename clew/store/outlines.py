"""The HTML that stands in for a body that was not kept. It is never exported or revalidated as a body.

Format 2 stored a layout in its place, which is turned into HTML as it is read. In a layout, a letter stands where each
block element opens, ")" where it closes, "n" for a line break, and "#" for the next of its numbers.
"""

import re
from collections.abc import Iterator
from html import escape

import cbor2

from clew.store.codec import decompress

_NAMES = """
    Ttitle ddiv pp ssection qblockquote gfigure Ppre 1h1 2h2 3h3 4h4 5h5 6h6 uul ool lli Ddl idt jdd ttable Ccaption rtr
    ctd hth Nnav Hheader Ffooter Saside Mmain Aarticle fform bbutton eselect Gdialog
"""  # each is a layout's letter, and then its tag
_TAGS = {name[0]: name[1:] for name in _NAMES.split()}


def unpack(stored: bytes, text: bytes) -> bytes:
    """From the `outline` and `text` columns."""
    if (outline := decompress(stored)).startswith(b"<"):
        return outline
    layout = cbor2.loads(outline)
    return ("<pre>" + escape(layout) if isinstance(layout, str) else "".join(_html(decompress(text), *layout))).encode()


def _html(
    text: bytes, letters: bytes, filled: bytes, code: list[str], numbers: list[list[int]], hrefs: list[str], *about: str
) -> Iterator[str]:
    lines = iter(escape(text.decode(errors="replace")).split("\n"))
    blocks_of_code, spans, targets, opened = iter(code), iter(numbers), iter(hrefs), [""]
    yield f'<!doctype html><base href="{escape(about[0])}">'
    for letter, following, has_line in zip(letters.decode(), letters.decode()[1:] + ")", filled, strict=False):
        if letter == ")":
            yield f"</{opened.pop()}>"
        elif letter == "n":
            yield "<br>"
        elif letter != "#":
            opened.append("tbody" if letter == "d" and opened[-1] == "table" else _TAGS[letter])
            names, values = ("start",) if letter == "o" else ("colspan", "rowspan"), following == "#" and next(spans)
            yield f"<{opened[-1]}" + "".join(map(' {}="{}"'.format, names, values or ())) + ">"
            if letter == "P":
                code_lines = iter(re.split("\0.", re.sub("\0[<>]", "", next(blocks_of_code))))
        line = re.sub("\x02", lambda _: f'<a href="{escape(next(targets))}">', next(lines) if has_line else "")
        yield escape(next(code_lines)) if "pre" in opened else line.replace("\x03", "</a>")
