"""Corpora declared in a line or two, which start from the course's seed."""

import random

from clew.models import Response
from tests.builders import HTML, build

HOME = "http://www.ics.uci.edu/"


def page(*links, text="", title=""):
    """The links have no text, so the page's words are those of `title` and `text`."""
    return f"<title>{title}</title><p>{text}</p>" + "".join(f'<a href="{link}"></a>' for link in links)


def absolute(url):
    return HOME + url[1:] if url.startswith("/") else url


def redirected(url, final_url, html):
    return Response(absolute(url), 200, HTML, html.encode(), final_url=absolute(final_url))


def corpus(folder, pages):
    """`pages` maps a path or URL to HTML or a Response."""
    return build("cbor", folder, {absolute(url): content for url, content in pages.items()})


def prose(seed):
    """Sentences that no other seed gives."""
    choose = random.Random(seed).choice
    words = ("".join(choose("bdfgklmnprst") + choose("aeiou") for _ in range(3)) for _ in range(60))
    return " ".join(f"The {a} of a {b} is in the {c}." for a, b, c in zip(words, words, words, strict=True))


def chain(length):
    """/ leads to /1, that to /2 and so on, so only one page is ever being read."""
    return {f"/{at or ''}": page(f"/{at + 1}", text=prose(at)) for at in range(length)}


def tangle(seed, size=60):
    """A random site with all that makes a crawl's order matter: duplicates, redirects, gaps and an empty calendar."""
    chance = random.Random(seed)
    paths = ["/", *(f"/{chance.choice(['people', 'news', 'wiki'])}/{at}" for at in range(1, size))]
    odd = ["/missing", "/login", "/a.pdf", "/days?day=0", "/days?day=40", "http://elsewhere.example/"]
    pages = {}
    for path in paths:
        links = chance.sample(paths, 5 if path == "/" else 3) + chance.sample(odd, 1)
        html = page(*links, f"{chance.choice(paths)}?utm_source=x", text=prose(chance.randrange(size)))
        is_moved = path != "/" and chance.random() < 0.1
        pages[path] = redirected(path, chance.choice(paths), html) if is_moved else html
    for day in range(120):
        pages[f"/days?day={day}"] = page(f"/days?day={day + 1}", f"/days?day={day + 2}", text=f"No events on {day}.")
    return pages
