"""Rewriting a page's tree so that its text says what a reader sees: in formulas, code, tabs and tables."""

import re
from itertools import islice

from turbohtml import Document, Element, Text

from clew.parsing.html import attribute
from clew.parsing.tags import HIDDEN, PREFORMATTED

MAX_CELL_BLOCKS = 10  # paragraphs and line breaks. A table with a longer cell lays out the page

_UNSEEN = ", ".join(HIDDEN) + ", head, title, iframe, svg:not(:has(text)), desc, [class^=MathJax]:not(mjx-container)"
_CODE_CONTROLS = "pre button, button:has(+ pre, + * + pre), span.lang:has(+ pre)"
_STRUCK = "s, strike, span:is(.line-through, [style*=line-through])"
_GUTTER = ":is([class*=lineno i], [class*=linenum i], [class*=line-num], [class*=gutter], .ln, .lnt, .select-none)"
_LINE_NUMBERS = f"td:has(+ td pre), :is(pre *, pre + *, td:has(+ td code)){_GUTTER}"
_SET_APART = "a + a, del + *, * + del, .flex > *, .block"  # by style sheets, with no space between
_FUSED = re.compile(r"[a-z\d][A-Z][a-z]")  # as where "2021" meets "By"
_PERMALINK = re.compile(r"\s*+[¶§#🔗⚓\u200b\ue000-\uf8ff][\s\ufe0e\ufe0f]*+")
_TEX = {
    "msup": "{%s}^{%s}", "msub": "{%s}_{%s}", "msubsup": "{%s}_{%s}^{%s}", "munderover": "{%s}_{%s}^{%s}",
    "mfrac": r"\frac{%s}{%s}", "msqrt": r"\sqrt{%s}", "mroot": "{%s}^{1/%s}",
}  # fmt: skip


def clean(document: Document) -> None:
    """Afterwards a formula is a `math` element that holds only TeX, and every `table` holds data."""
    for shadow_root in reversed(document.select("template")):  # any other template is empty by now
        shadow_root.replace_with(*(node for content in shadow_root for node in content))
    _write_formulas(document)
    document.remove(f"{_UNSEEN}, {_CODE_CONTROLS}")
    for selector, tag in ((", ".join(PREFORMATTED - {"textarea"}), "pre"), (_STRUCK, "del")):
        for element in document.select(selector):
            element.tag = tag
    for link in document.select('a[href*="#"]:not(pre *, td > *)'):
        if _PERMALINK.fullmatch(link.text):
            link.extract()
    for element in document.select(_LINE_NUMBERS):
        numbers = element.text.split()
        counts = numbers == [str(n + 1) for n in range(len(numbers))]
        if "".join(numbers).isdecimal() and (counts or element.matches(_GUTTER)):
            element.extract()
    for element in document.select(f":is({_SET_APART}, span + span):not(pre *, code *)"):
        previous = element.previous_sibling
        edge = previous.text[-1:] + element.text[:2] if isinstance(previous, Element) else ""
        if edge and (element.matches(_SET_APART) or _FUSED.match(edge)):
            element.insert_before(Text(" "))
    _label_tabs(document)
    for table in document.select("table"):
        _settle_table(table)


def _write_formulas(document: Document) -> None:
    """KaTeX, MathJax and MediaWiki write each formula up to three times: as TeX, as MathML and as it is drawn."""
    for source in document.select('math:not(math *), script[type^="math/tex"], :is(.math, .arithmatex):not(:has(*))'):
        annotation = source.select_one('annotation[encoding*="tex" i]')
        tex = annotation.text if annotation else source.attr("alttext") or _tex_of(source)
        if source.tag in ("math", "script") or tex.startswith(("\\(", "\\[")):
            is_block = source.attr("display") == "block" or "display" in attribute(source, "type") or tex[:2] == "\\["
            tex, sign = " ".join(re.sub(r"^\\[(\[]|\\[)\]]$", "", tex).split()), "$" * (1 + is_block)
            whole = source.closest(".katex, mjx-container, .mwe-math-element") or source
            if whole.parent:
                whole.replace_with(Element("math", children=[Text(tex and sign + tex + sign)]))


def _tex_of(element: Element) -> str:
    parts = [_tex_of(child) for child in element if isinstance(child, Element) and "annotation" not in child.tag]
    if form := _TEX.get(element.tag):
        return form % (tuple(parts) if form.count("%s") == len(parts) else ("".join(parts), "", "")[: form.count("%s")])
    return " ".join(parts) or element.text.strip()


def _label_tabs(document: Document) -> None:
    """Move each tab's label from the row of labels to the top of its panel."""
    for panels in document.select(":is(.tabbed-labels, .tabs, [role=tablist]) + *"):
        row = next(node for node in panels.previous_siblings if isinstance(node, Element))
        labels, children = row.select("label, [role=tab]"), panels.select(":scope > *")
        if panels.attr("role") == "tabpanel" and (later := len(labels) - 1) >= 0:
            children = [panels, *islice((node for node in panels.next_siblings if isinstance(node, Element)), later)]
        if len(labels) == len(children):
            for label, panel in zip(labels, children, strict=True):
                panel.insert_before(Element("p", children=[Text(label.extract().text)]))


def _settle_table(table: Element) -> None:
    """Put a table of data in the order in which it is shown. Turn one that only lays out the page into plain blocks."""
    for footer in table.select(":scope > tfoot"):
        table.append(footer)
    for header in table.select(":scope > thead")[:1]:
        table.insert(0, header)
    cells = table.select(":scope > * > tr > *")
    is_grid = table.select_one("tr > * + *") and table.select_one("tr + tr, thead + *, * + tfoot")
    is_long = any(len(cell.select("p, br, li")) > MAX_CELL_BLOCKS for cell in cells)
    if not is_grid or is_long or table.select_one("table, pre, blockquote, td :is(h1, h2, h3, h4, h5, h6)"):
        for part in (*cells, *table.select(":scope > *, :scope > * > tr"), table):
            part.tag = "div"
