"""What each HTML element means for a page's text. Any tag that is not named here is inline, and parts no words."""

# Browsers show no text from the first four. The rest hold ruby readings, which would break up the sentence below them.
HIDDEN = frozenset({"script", "style", "noembed", "noframes", "rp", "rt", "rtc"})
PREFORMATTED = frozenset({"pre", "listing", "plaintext", "textarea", "xmp"})
BREAKS = frozenset({"br", "hr", "input", "frame", "iframe"})  # these end a line, and show no text

# In marked text and in a layout, a letter stands where each block element opens.
LETTERS = {
    "title": "T", "div": "d", "p": "p", "section": "s", "blockquote": "q", "figure": "g", "pre": "P",
    "h1": "1", "h2": "2", "h3": "3", "h4": "4", "h5": "5", "h6": "6",
    "ul": "u", "ol": "o", "li": "l", "dl": "D", "dt": "i", "dd": "j",
    "table": "t", "caption": "C", "tr": "r", "td": "c", "th": "h",
    "nav": "N", "header": "H", "footer": "F", "aside": "S", "main": "M", "article": "A",
    "form": "f", "button": "b", "select": "e", "dialog": "G",
}  # fmt: skip
END = ")"  # of the innermost open element
BREAK = "n"  # a line ends, as at <br>
NUMBERS = "#"  # the next of `Layout.numbers` belongs to the element that has just opened

_AS_DIV = """
    address center desc details fieldset figcaption frameset hgroup legend optgroup option search summary svg tbody
    text tfoot thead title
"""  # the page's own title is taken out first
BLOCKS = LETTERS | dict.fromkeys((*_AS_DIV.split(), *PREFORMATTED), "d") | dict.fromkeys(("dir", "menu"), "u")

ROLES = {  # ARIA roles, and the elements that they stand for
    "navigation": "nav",
    "menu": "nav",
    "menubar": "nav",
    "banner": "header",
    "contentinfo": "footer",
    "complementary": "aside",
    "main": "main",
    "article": "article",
    "search": "form",
    "dialog": "dialog",
    "alertdialog": "dialog",
}
