"""Where a page leads without a link: by a script that redirects, or by a drop-down menu. No script is run."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

from turbohtml import Document, Element

from clew.parsing.encoding import codec_of

MAX_REDIRECT_WORDS = 25  # on a page with this many words, a script that sets the location is not a redirect
MAX_FORM_CHARACTERS = 4_000  # characters of a form's action and hidden fields, which each of its choices repeats

_REDIRECT = re.compile(
    r"""(?:(?<![\w$.])(?<!var\s)(?<!let\s)(?<!const\s)|\b(?:window|document|self|top|parent)\.)location
    (?:(?:\.href|\.pathname)?\s*+=|\.(?:replace|assign)\s*+\()\s*+
    (["'`])((?:[^"'`\\$\n]|\\/)++)\1(?!\s*+[+.])  # a whole URL, with nothing added to it
    """,
    re.VERBOSE,
)
_COMMENT = re.compile(r"(?m)^[ \t]*+//.*+|/\*(?s:.*?)(?:\*/|\Z)")
_URL = re.compile(r"https?://|\.{0,2}/|\?\w|[^\s?#]++(?<=/)$|[^\s?#]+\.(?:s?html?|php|aspx?|jsp|cfm|cgi)(?:[?#]|$)")
_FIELDS = "select, textarea, input:not([type=submit i], [type=image i], [type=button i], [type=reset i])"


def script_redirects(document: Document) -> Iterator[str]:
    """The URLs, as written, that inline scripts send the browser to."""
    for element in document.select("script:not([src]), body[onload]"):
        code = _COMMENT.sub("", element.attr("onload") or element.text)
        yield from (match[2].replace("\\/", "/") for match in _REDIRECT.finditer(code))


def menu_choices(document: Document, url: str, encoding: str) -> Iterator[tuple[str, str]]:
    """The URL and the label of each choice in a jump menu, or in a GET form whose only input is one drop-down list."""
    forms = {form: form.select(_FIELDS) for form in document.iter_elements("form")}
    alone = {shown[0]: form for form, fields in forms.items() if len(shown := [*filter(_is_shown, fields)]) == 1}
    for menu in document.iter_elements("select"):
        form = alone.get(menu)
        is_jump_menu = form or menu.attr("onchange") or not menu.attr("name")
        is_get_form = form and menu.attr("name") and _can_submit(form, forms[form])
        for option in menu.select("option:not([disabled])"):
            value = option.attr("value")
            if is_jump_menu and value and _URL.match(value):
                yield value, option.text
            elif form and is_get_form and value != "":
                chosen = value or " ".join(option.text.split())
                action = (form.attr("action") or url).partition("#")[0].partition("?")[0] or url.partition("?")[0]
                yield f"{action}?{_query(forms[form], chosen, encoding)}", option.text


def _is_shown(field: Element) -> bool:
    return (field.attr("type") or "").lower() != "hidden"


def _can_submit(form: Element, fields: list[Element]) -> bool:
    size = len(form.attr("action") or "") + sum(len(f"{each.attr('name')}={each.attr('value')}") for each in fields)
    return (form.attr("method") or "get").lower() == "get" and size <= MAX_FORM_CHARACTERS


def _query(fields: list[Element], chosen: str, encoding: str) -> str:
    """What a browser sends: the hidden fields and the choice, in the page's encoding."""
    pairs = [
        (name, chosen if field.tag == "select" else field.attr("value") or "")
        for field in fields
        if (name := field.attr("name"))
    ]
    codec = "utf-8" if encoding.startswith(("utf-16", "replacement")) else codec_of(encoding).name
    return urlencode(pairs, safe="*", encoding=codec, errors="xmlcharrefreplace")
