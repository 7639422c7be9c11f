import random
import re


def article(name, *links, body=""):
    """A page with wording of its own, inside a site's template."""
    chosen = random.Random(name)
    words = " ".join("".join(chosen.choices("bdfgklmnprstaeiou", k=6)) for _ in range(60))
    return framed(words[:20], f"<p>{words}</p>" + "".join(f'<a href="{link}">to {link}</a> ' for link in links) + body)


def framed(title, body):
    return f"<meta charset=utf-8><title>{title}</title><a href=/>Start</a><h1>{title}</h1>{body}<p>Impressum"


def paths(links):
    return sorted(re.sub(r"^https?://(site\.invalid|127[\d.:]+)", "", link.url) for link in links)
