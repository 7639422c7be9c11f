"""Small sites whose pages share a template."""

from tests.corpora import HOME, corpus, prose

NAMES = [f"{first}{second}" for first in ("Bo", "Ka", "Mi", "Su", "Te") for second in ("lan", "ris", "mok", "dev")]
COLOURS = ("red", "green", "blue")


def framed(title, body, head=""):
    menu = '<div class="menu"><a href="/">Home</a> <a href="/about">About</a></div>'
    head = f"<meta charset=utf-8><title>{title} | Shop</title>{head}"
    return f"{head}{menu}<h1>{title}</h1>{body}<div><p>{prose('footer')}</p></div>"


def site(folder, pages):
    links = "".join(f'<a href="{path}">{path}</a> ' for path in pages)
    return corpus(folder, {"/": f"<title>Home</title><h2>Welcome</h2><center>{prose('home')}</center>{links}", **pages})


def products(body, head=lambda n: ""):
    """`body(n)` goes between the heading and the description of the nth product."""
    return {
        f"/product/{name}": framed(name, f'{body(n)}<div class="about">{prose(name)}</div>', head(n))
        for n, name in enumerate(NAMES)
    }


def column(rows, name):
    by_url = {row["url"]: row for row in rows if row["table"] in ("product", "records")}
    return [by_url[f"{HOME}product/{each}"][name] for each in NAMES]


def weight(n):
    return f"{n + 1} g" if n % 3 else None


def shop():
    def body(n):
        row = f"<tr><th>Weight<td>{weight(n)}" if weight(n) else ""
        table = f"<table><tr><th>Colour<td>{COLOURS[n % 3]}{row}<tr><th>Stock number<td>00{n}</table>"
        return f'<p class="price">£{n}.50</p><img class="photo" src="../img/{n}.jpg">{table}'

    return products(body)
