import pytest

from clew.models import LinkKind, Response
from clew.parsing.css import read_style_sheet, references
from clew.parsing.page import parse


def links(html):
    found = parse(Response("http://a.test/p/", 200, (("content-type", "text/html"),), html.encode())).links
    return [url.removeprefix("http://a.test") for url, _, _ in found if not url.startswith("data:")]


@pytest.mark.parametrize(
    ("css", "urls"),
    [
        ("a { background: URL( a.png ), url('b c.png') } /* url(old.png) */", ["a.png", "b c.png"]),
        (r"a::after { content: 'url(no.png)'; cursor: url(a\(1\).cur), auto }", ["a(1).cur"]),
        ("@import 'a.css' print; @import url(b.css); a { color: red }", ["a.css", "b.css"]),
        ("@media print { @supports (mask: url(no.png)) { a:hover { mask: url(a.svg) } } }", ["a.svg"]),
        ("a { background: image-set('a.png' 1x, 'b.avif' type('image/avif')) }", ["a.png", "b.avif"]),
        ("@namespace svg url(http://www.w3.org/2000/svg); a { fill: url(#x); b: url(); c: url(data:,x) }", []),
        ("a { --near: url(no.png); --far: url(/a.png); b: var(--near, url(b.png)) }", ["/a.png", "b.png"]),
        ("a { behavior: url(old.htc); background: url(a.png) }", ["a.png"]),
        ("a { b: url(data:image/png;base64,AA+/==), url('data:font/woff;base64,AA') url(a.png) }", ["a.png"]),
        ("a { b: url(a.png) }" + " " * 30_000 + "c { d: url(e.png) }", ["a.png", "e.png"]),
        ("a{" * 5000 + "b: url(a.png)", ["a.png"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_css_loads_these(css, urls):
    assert [url for url, _ in references(css)] == urls


def test_an_endless_number_hides_no_url():
    assert references(f"a {{ width: {'9' * 5000}px; background: url(b.png) }}") == (("b.png", LinkKind.IMAGE),)


def test_a_sheet_is_decoded_by_its_own_rule_and_tells_the_kinds_apart():
    body = '@charset "windows-1251"; @import "b.css"; @font-face { src: url(f.eot?#iefix) } a { b: url(я.png) }'
    assert read_style_sheet(Response("http://a.test/s/a.css", 200, body=body.encode("cp1251"))).links == [
        ("http://a.test/s/b.css", LinkKind.STYLE, 1),
        ("http://a.test/s/f.eot?", LinkKind.MEDIA, 1),
        ("http://a.test/s/%D1%8F.png", LinkKind.IMAGE, 1),
    ]


def test_style_elements_and_attributes_name_images():
    html = "<style type=TEXT/CSS>h1 { background: url(/1.png) }</style>"
    html += '<p style="background: URL(&quot;2.png&quot;)">url(no.png)'
    assert links(html) == ["/1.png", "/p/2.png"]


def test_lazily_loaded_images_are_found_and_switches_and_colours_are_not():
    html = (
        '<img src="data:," data-original="/1.jpg"><img src="data:," data-lazy-src="/2.jpg" data-srcset="/3.jpg 2x">'
        '<img src="/4.jpg" data-lazy="true"><div data-bg="/5.jpg"></div><div data-bg="url(/6.jpg)"></div>'
        '<div data-background="#fff"></div><div data-bg="dark"></div>'
    )
    assert links(html) == [f"/{number}.jpg" for number in range(1, 7)]


def test_a_drawing_names_its_sprite_sheet():
    assert links('<svg><use href="/icons.svg#x"/><use xlink:href="#own"/></svg>') == ["/icons.svg"]
