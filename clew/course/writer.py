"""Made-up text and pages. One salt and one key always give the same words."""

import random
from collections.abc import Iterable, Sequence

from clew.models import Response

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
WORDS = ["".join(random.Random(n).choices(_SYLLABLES, k=2 + n % 3)) for n in range(4000)]

# Shares of the real corpus's records.
WITH_SCRIPTS = 0.33
BEYOND_ASCII = 0.27
WITH_HTTP_LINKS = 0.35

_SCRIPTS = (
    "<style>body { font-family: serif; margin: 2em } footer { color: gray }</style>"
    '<script>var tracker = window.tracker || []; tracker.push(["pageview", document.title]);</script>'
)
_EDITORS = ("Zoë Müller", "José Peña", "François Lefèvre", "Søren Ågård")


class Writer:
    """Writes the pages of one generated site."""

    def __init__(self, salt: str = "", vocabulary: Sequence[str] = WORDS) -> None:
        self._salt = salt
        self._vocabulary = vocabulary
        self._noise = random.Random(salt)
        self._menu = "".join(self.link("/", text) for text in ("Home", "About us", "Contact"))
        self._footer = f"<footer><p>{self.prose('footer', 150)}</p></footer>"

    def chance(self, key: object) -> random.Random:
        return random.Random(f"{self._salt}{key}")

    def prose(self, key: object, words: int = 120) -> str:
        chosen = self.chance(key).choices(self._vocabulary, k=words)
        return " ".join(" ".join(chosen[at : at + 12]).capitalize() + "." for at in range(0, words, 12))

    def name(self, key: object) -> str:
        return " ".join(self.chance(f"name {key}").choices(self._vocabulary, k=3)).title()

    def token(self, alphabet: str, length: int) -> str:
        """A new one each time."""
        return "".join(self._noise.choices(alphabet, k=length))

    def link(self, url: str, text: str | None = None) -> str:
        return f'<li><a href="{url}">{text or self.name(url)}</a></li>'

    def layout(self, title: str, body: str, links: Iterable[str] = (), head: str = "") -> str:
        """Every page shares a heavy template, with a clock in it."""
        clock = f"<p>Generated in {self._noise.random():.5f} seconds</p>"
        top = f"<title>{title}</title>{head}<ul>{self._menu}</ul><h1>{title}</h1>"
        return f"{top}{body}<ul>{''.join(links)}</ul>{self._footer}{clock}"

    def article(self, key: object, links: Iterable[str] = (), words: int = 120) -> str:
        return self.layout(self.name(key), f"<p>{self.prose(key, words)}</p>", links)


def dressed(url: str, page: str) -> Response:
    """Make a `Writer.layout` page a whole document with the real corpus's quirks, such as scripts and http links.

    Pages with the same title get the same quirks. The URL of a folder is stored as a redirect that adds the last slash.
    """
    title, end, body = page.partition("</title>")
    chance, charset = random.Random(title), "utf-8"
    if end:
        scripts = _SCRIPTS if chance.random() < WITH_SCRIPTS else ""
        if chance.random() < BEYOND_ASCII:
            body += f"<p>© Edited by {chance.choice(_EDITORS)} — thank you</p>"
            charset = chance.choice(["utf-8"] * 9 + ["windows-1252"])
        if chance.random() < WITH_HTTP_LINKS:
            body = body.replace('href="https:', 'href="http:') + '<p><a href="http://www.uci.edu/">University</a></p>'
        head = f'<head><meta charset="{charset}">{title}{end}{scripts}</head>'
        page = f'<!DOCTYPE html>\n<html lang="en">\n{head}\n<body>\n{body}\n</body>\n</html>\n'
    headers = (("content-type", f"text/html; charset={charset}"),)
    final_url = url if url.endswith("/") else None
    return Response(url.removesuffix("/"), 200, headers, page.encode(charset), final_url=final_url)
