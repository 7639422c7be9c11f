"""A blog whose pages share a template, in markup with no landmarks, so that only repetition tells them apart."""

from tests.corpora import HOME, prose

BANNER = "This site stores cookies. Some cookies are needed, and other cookies count visits."
POSTS = range(8)


def framed(title, content, sidebar="Latest: an old post about herons"):
    menu = "".join(f'<li><a href="/post/{n}">September archive {n}</a>' for n in POSTS)
    return (
        f"<title>{title} - Marsh Diary</title><div><ul>{menu}</ul></div><div>{content}</div>"
        f"<div><p>{sidebar}</p></div><div><p>{BANNER}</p></div>"
    )


def blog(body=lambda n: "", **frame):
    """`body(n)` is what post n has after its first paragraph."""
    posts = {f"/post/{n}": framed(f"Post {n}", f"<h1>Post {n}</h1><p>{prose(n)}</p>{body(n)}", **frame) for n in POSTS}
    return {"/": framed("Home", f"<h1>Home</h1><p>{prose('home')}</p>", **frame), **posts}


def only(number, html):
    return lambda n: html if n == number else ""


def documents(crawled):
    return {"/" + row["url"].removeprefix(HOME): row for row in crawled.rows("documents")}
