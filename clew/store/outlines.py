"""The simple HTML that stands in for a body that was not kept: a page's text, in its blocks and links.

It is well-formed XML, so it can be read back as the very same tree. It is never exported or revalidated as a body.
Format 2 stored a layout in its place, which is turned into an outline as it is read.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import cbor2

from clew.store.codec import decompress

MAX_DEPTH = 200  # deeper elements only end a line

_NAMES = """
    Ttitle ddiv pp ssection qblockquote gfigure Ppre 1h1 2h2 3h3 4h4 5h5 6h6 uul ool lli Ddl idt jdd ttable Ccaption rtr
    ctd hth Nnav Hheader Ffooter Saside Mmain Aarticle fform bbutton eselect Gdialog
"""  # each is a layout's letter, and then its tag
_TAGS = {name[0]: name[1:] for name in _NAMES.split()}
_VISIBLE = re.compile("[^\x00-\x20\x7f\xa0\xad]")
_PADDING = "".join(map(chr, range(0x21)))  # which browsers strip from a URL
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def unpack(stored: bytes, text: bytes) -> str:
    """From the `outline` and `text` columns."""
    if (outline := decompress(stored)).startswith(b"<"):
        return outline.decode()
    layout = cbor2.loads(outline)
    if isinstance(layout, str):  # a text file
        return "<pre>" + _escaped(re.sub("\r\n|[\r\v\f]", "\n", layout)) + "</pre>"
    letters, filled, code, numbers, hrefs, base, _ = layout
    code = [re.sub("\0[<>]", "", each) for each in code]  # its marks of links
    return outline_of(decompress(text), letters, filled, code, numbers, hrefs, base)


def outline_of(
    text: bytes,
    letters: bytes,
    filled: bytes,
    code: Sequence[str],
    numbers: Sequence[Sequence[int]],
    hrefs: Sequence[str],
    base: str,
) -> str:
    """For a page's text and the parts of its layout, as `clew.parsing.layout.Layout` describes them."""
    lines, blocks_of_code, spans = iter(text.decode(errors="replace").split("\n")), iter(code), iter(numbers)
    code_lines: Iterator[str] = iter(())
    writer = _Writer(iter(hrefs))
    for letter, has_line in zip(letters.decode(), filled, strict=True):
        if letter == ")":
            writer.close()
        elif letter == "n":
            writer.pieces.append("\n" if writer.in_code else "<br/>")
        elif letter == "#":
            writer.number(next(spans))
        else:
            writer.open(_TAGS[letter])
            code_lines = iter(re.split("\0.", next(blocks_of_code))) if letter == "P" else code_lines
        line = next(lines) if has_line else ""
        writer.write(_as_written(line, next(code_lines)) if writer.in_code else line)
    return f"<html><base href={_quoted(base)}/>{''.join(writer.pieces)}</html>"


def _as_written(line: str, code: str) -> str:
    """A line of code with its own white space, and with the link marks that the text has for it."""
    code, pieces, at = re.sub("[\x02\x03]", "", code), list[str](), 0
    ends = (match.end() for match in _VISIBLE.finditer(code))
    parts = re.split("([\x02\x03])", line)
    for text, mark in zip(parts[:-1:2], parts[1::2], strict=True):
        end = max(islice(ends, len(_VISIBLE.findall(text))), default=at)
        pieces += code[at:end], mark
        at = end
    return "".join(pieces) + code[at:]


class _Writer:
    """A link's marks touch its text, so its tags are moved out until they enclose whole elements."""

    def __init__(self, hrefs: Iterator[str]) -> None:
        self.pieces: list[str] = []
        self._hrefs = hrefs
        self._open: list[tuple[str, int]] = []  # each open element's tag, and the number of its piece
        self._link: tuple[int, int] | None = None  # the open link's depth, and the number of its piece
        self._link_has_ended = False

    @property
    def in_code(self) -> bool:
        return any(tag == "pre" for tag, _ in self._open)

    def open(self, tag: str) -> None:
        if tag == "div" and self._open and self._open[-1][0] == "table":
            tag = "tbody"
        self._open.append((tag if len(self._open) < MAX_DEPTH or tag == "pre" else "", len(self.pieces)))
        self.pieces += "", f"<{tag}>" if self._open[-1][0] else "<br/>"  # the first is a place for a link's tag

    def number(self, numbers: Sequence[int]) -> None:
        tag, at = self._open[-1]
        names = ("start",) if tag == "ol" else ("colspan", "rowspan")
        if tag:
            self.pieces[at + 1] = f"<{tag}" + "".join(map(' {}="{}"'.format, names, numbers)) + ">"

    def close(self) -> None:
        tag, at = self._open.pop()
        self.pieces.append(f"</{tag}>" if tag else "<br/>")
        if self._link and self._link[0] > len(self._open):
            self.pieces[at], self.pieces[self._link[1]] = self.pieces[self._link[1]], ""
            self._link = len(self._open), at
        self._end_link()

    def write(self, line: str) -> None:
        for part in re.split("([\x02\x03])", line):
            if part == "\x02":
                self._link, self._link_has_ended = (len(self._open), len(self.pieces)), False
                self.pieces.append(f"<a href={_quoted(next(self._hrefs))}>")
            elif part == "\x03":
                self._link_has_ended = True
                self._end_link()
            else:
                self.pieces.append(_escaped(part))

    def _end_link(self) -> None:
        if self._link and self._link_has_ended and self._link[0] == len(self._open):
            self.pieces.append("</a>")
            self._link = None


def _escaped(text: str) -> str:
    return escape(_NOT_XML.sub(lambda match: "\ufffd" * (match[0] > " "), text))


def _quoted(url: str) -> str:
    return quoteattr(_NOT_XML.sub(lambda match: quote(match[0]), url.strip(_PADDING).replace("\r", "")))
