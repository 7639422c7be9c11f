"""Adds the quirks of the real ICS corpus to a generated page: scripts, non-ASCII text, http links and redirects."""

import random

from clew.models import Response

# Shares of the real corpus's records.
WITH_SCRIPTS = 0.33
BEYOND_ASCII = 0.27
WITH_HTTP_LINKS = 0.35

_SCRIPTS = (
    "<style>body { font-family: serif; margin: 2em } footer { color: gray }</style>"
    '<script>var tracker = window.tracker || []; tracker.push(["pageview", document.title]);</script>'
)
_EDITORS = ("Zoë Müller", "José Peña", "François Lefèvre", "Søren Ågård")


def dressed(url: str, page: str) -> Response:
    """Wrap the output of `Writer.layout` in a whole HTML document. Pages with the same title get the same quirks.

    As in the real corpus, the URL of a folder is stored as a redirect that adds the last slash.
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
