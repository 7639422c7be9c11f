import random

import pytest
from xxhash import xxh3_64_hexdigest

from clew.models import MALFORMED, NEXT_PAGE, NOFOLLOW, LinkKind
from clew.parsing.links import MAX_LINKS
from clew.parsing.resolving import Resolver
from clew.parsing.words import words_of
from clew.urls import resolve
from tests.parsing.reading import URL, read, urls

SITE = "http://site.test"


def found(html, **options):
    return [(url.removeprefix(SITE), kind) for url, kind, _ in read(html, **options).links]


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        ("<A\nHREF = ' /x\n#part '>", LinkKind.ANCHOR),
        ("<map><area href=/x></map>", LinkKind.ANCHOR),
        ("<frameset><frame src=/x></frameset>", LinkKind.FRAME),
        ("<iframe src=/x></iframe>", LinkKind.FRAME),
        ("<meta http-equiv=Refresh content='0; URL = /x'>", LinkKind.REFRESH),
        ("<meta http-equiv=refresh content=\"1.5,url='/x'junk\">", LinkKind.REFRESH),
        ("<meta http-equiv=refresh content='3 /x'>", LinkKind.REFRESH),
        ("<link rel=Next href=/x>", LinkKind.PAGINATION | NEXT_PAGE),
        ("<img src=/x>", LinkKind.IMAGE),
        ("<img src=/placeholder data-src=/x>", LinkKind.IMAGE),
        ("<picture><source srcset='/x 2x'></picture>", LinkKind.IMAGE),
        ("<input type=IMAGE src=/x>", LinkKind.IMAGE),
        ("<video poster=/x></video>", LinkKind.IMAGE),
        ("<link rel='shortcut icon' href=/x>", LinkKind.IMAGE),
        ("<script src=/x></script>", LinkKind.SCRIPT),
        ("<link rel=modulepreload href=/x>", LinkKind.SCRIPT),
        ("<link rel='alternate stylesheet' href=/x>", LinkKind.STYLE),
        ("<audio><source src=/x></audio>", LinkKind.MEDIA),
        ("<object data=/x></object>", LinkKind.MEDIA),
        ("<embed src=/x>", LinkKind.MEDIA),
        ("<link rel=preload as=font href=/x>", LinkKind.MEDIA),
        ("<link rel=alternate href=/x>", LinkKind.OTHER),
    ],
)
def test_each_way_of_referring_has_its_kind(html, kind):
    assert found(html) == [("/x", kind)]


@pytest.mark.parametrize(
    "html",
    [
        "<a name=x>",
        "<img src=''><script src=' '></script>",
        "<link rel=dns-prefetch href=//cdn.test><link rel=preconnect href=//cdn.test>",
        "<meta http-equiv=refresh content=30>",
        "<!-- <a href=/x> --><script>'<a href=/x>'</script><textarea><a href=/x></textarea>",
        "<template><a href=/x></a></template>",
    ],
)
def test_these_are_no_links(html):
    assert found(html) == []


def test_links_come_in_order_once_for_each_url_and_kind():
    page = read("<a href=b></a><img src=b><a href=''></a><a href=b#1></a><a href=#top></a>")
    assert page.links == [(f"{SITE}/dir/b", 0, 2), (f"{SITE}/dir/b", LinkKind.IMAGE, 1), (URL, 0, 2)]


def test_a_malformed_link_is_kept_as_written_beside_a_good_one():
    assert found("<a href='http://[x#y'></a><a href=/ok></a>") == [("http://[x#y", MALFORMED), ("/ok", 0)]


def test_links_that_cannot_be_fetched_are_cut_short():
    long = "x" * 300
    html = f"<a href='MAILTO:a@b.test'></a><a href='javascript:{long}'></a><a href='http://[{long}'></a>"
    assert urls(html) == ["mailto:a@b.test", f"javascript:{long}"[:200], f"http://[{long}"[:200]]


@pytest.mark.parametrize(
    ("srcset", "expected"),
    [
        ("/f(1,2)/a.jpg 1x,/b.jpg 2x", ["/f(1,2)/a.jpg", "/b.jpg"]),
        ("/a,b.jpg, /c.jpg,, /d.jpg 2x (a, b), /e", ["/a,b.jpg", "/c.jpg", "/d.jpg", "/e"]),
    ],
)
def test_a_srcset_is_parted_as_browsers_part_it(srcset, expected):
    assert urls(f"<img srcset='{srcset}'>") == [SITE + path for path in expected]


def test_the_first_base_with_an_href_serves_the_whole_page():
    assert urls("<a href=a></a><base target=x><base href=../b/><base href=/c/>") == [f"{SITE}/b/a"]


@pytest.mark.parametrize("base", ["http://[", "javascript:x", "/" + "x/" * 2000])
def test_an_unusable_base_is_ignored(base):
    assert urls(f"<base href='{base}'><a href=a></a>") == [f"{SITE}/dir/a"]


def test_a_page_says_when_its_base_was_too_long_to_use():
    assert "<base> of over 2,048 characters" in read(f"<base href='/{'x' * 3000}'>").metadata["cut"]
    assert read("<base href='javascript:x'>").metadata == {}


def test_an_anchor_in_an_inline_drawing_is_a_link():
    assert (f"{SITE}/x", LinkKind.ANCHOR, 1) in read("<svg><a xlink:href=/x><text>node</text></a></svg>").links


def test_a_declarative_shadow_root_is_read_and_other_templates_are_not():
    page = read(
        "<p><template shadowrootmode=open><a href=/x>shown</a><template><a href=/y>inert</a></template></template>"
    )
    assert (page.links, words_of(page.text).split()) == ([(f"{SITE}/x", LinkKind.ANCHOR, 1)], [b"shown"])


def test_links_are_relative_to_where_redirects_led():
    assert urls("<a href=a></a>", final_url="HTTP://Other.test/d/#x") == ["http://other.test/d/a"]


def test_inline_images_are_named_by_their_content():
    drawing = "<svg><svg><g></g></svg></svg>"
    page = read(f"<body>{drawing}a{drawing}b<img src='data:image/PNG;base64,AAAA'>")
    assert page.links == [
        (f"data:image/svg+xml;xxh3,{xxh3_64_hexdigest(drawing.encode())}", LinkKind.IMAGE, 2),
        (f"data:image/png;xxh3,{xxh3_64_hexdigest(b'AAAA')}", LinkKind.IMAGE, 1),
    ]


def test_a_link_is_nofollow_only_if_every_occurrence_is():
    html = "<a href=/a rel='ugc NoFollow'></a><a href=/b rel=nofollow></a><a href=/b></a>"
    assert found(html + html) == [("/a", NOFOLLOW), ("/b", 0)]


@pytest.mark.parametrize(
    ("rest", "flag"),
    [
        ("rel=prev>3", NEXT_PAGE),
        (">Next &raquo;", NEXT_PAGE),
        ("><span>&larr;</span> Older posts", NEXT_PAGE),
        ("> » ", NEXT_PAGE),
        (">下一页", NEXT_PAGE),
        ("class='next page-numbers'>3", NEXT_PAGE),
        ("aria-label='Go to next page'>", NEXT_PAGE),
        (">Next steps", 0),
        (">Read more »", 0),
        ("class='preview folder'>3", 0),
    ],
)
def test_links_that_turn_a_page_are_flagged(rest, flag):
    assert found(f"<a href=/x {rest}</a>") == [("/x", flag)]


def test_spellings_hold_absolute_followed_links_that_normalising_changed():
    page = read(
        "<a href='http://site.test/a b#x'></a><a href='/c d'></a><a href='http://site.test?q#x'></a>"
        "<a href='http://site.test'></a><img src='http://site.test/e f'><a href='HTTP://Site.test/g'></a>"
    )
    assert page.spellings == {f"{SITE}/a%20b": f"{SITE}/a b", f"{SITE}/g": "HTTP://Site.test/g"}


def test_routes_are_kept_on_followed_links_when_asked_for():
    html = "<a href=/#/a></a><a href=#!/b></a><a href=/c#/></a><a href=/d#top></a><img src=/e#/f>"
    assert [url for url, _ in found(html, routes=True)] == ["/#/a", "/dir/page?x=1#!/b", "/c", "/d", "/e"]
    assert [url for url, _ in found(html)] == ["/", "/dir/page?x=1", "/c", "/d", "/e"]


def test_links_past_the_cap_are_dropped_and_the_page_says_so():
    page = read("".join(f"<a href=/{n}></a>" for n in range(MAX_LINKS + 1)))
    assert (len(page.links), page.metadata) == (50_000, {"cut": "only the first 50,000 links were kept"})


def test_shared_answers_agree_with_resolving_each_link_in_full():
    chance = random.Random(1)
    bases = [URL, "https://u:p@h.test:8/a/b/", "http://h/", "http://h.test/a?b/c/", "ftp://h.test/a/"]
    pieces = [
        "http://",
        "https://",
        "http:",
        "h.test",
        "H.test",
        "xn--a.b",
        "a.0x1",
        "a--b.c",
        ":80",
        "%2e",
        "..",
    ]
    pieces += "////..aab1??##\\ \t'=&;~-_@é+,"
    for _ in range(30_000):
        base, written = chance.choice(bases), "".join(chance.choices(pieces, k=chance.randrange(7)))
        url, malformed, _ = Resolver(base, "utf-8").target(written)
        assert (None if malformed else url) == resolve(base, written), (base, written)


@pytest.mark.parametrize("port", ["", ":", ":80", ":443", ":0080", ":8080", ":65536"])
@pytest.mark.parametrize(
    "host", ["a.test", "10.0.0.255", "10.0.0.256", "10.0.010.1", "10.1", "1.2.3.4.5", "0x7f.0.0.1"]
)
def test_numeric_hosts_and_ports_resolve_as_the_standard_says(host, port):
    for written in (f"http://{host}{port}/a", f"https://{host}{port}/a"):
        url, malformed, _ = Resolver(URL, "utf-8").target(written)
        assert (None if malformed else url) == resolve(URL, written)


@pytest.mark.parametrize(
    ("html", "leads_on"),
    [
        ('<script>location.href = "/x";</script>', True),
        ("<script>window.location='/x'</script>Redirecting", True),
        ("<script>setTimeout(() => top.location.replace(`/x`), 50)</script>", True),
        ('<script>document.location.assign("\\/x")</script>', True),
        ("<body onload=\"self.location.href='/x'\">", True),
        ('<script>location.href = "/x" + language</script>', False),
        ('<script>if (location.href == "/x") go(); var location = "/x"; shop.location = "/x"</script>', False),
        ('<script>// location = "/x"\n/* location = "/x" */</script>', False),
        (f'<script>location.href = "/x"</script>{"word " * 25}', False),
    ],
)
def test_a_script_redirects_from_a_page_that_says_little(html, leads_on):
    assert found(html) == [("/x", LinkKind.REFRESH)] * leads_on


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ("<select><option value=''>Go to<option value=/a>A<option value=b.html>B</select>", ["/a", "/dir/b.html"]),
        ("<form method=post><input><select name=m onchange=go(this)><option value=/a></select></form>", ["/a"]),
        (
            "<form action='/r?old#f'><input type=hidden name=h value=1><select name=s><option value=''><option>é b"
            "<option value=2><option disabled>3</select><input type=submit></form>",
            ["/r?h=1&s=%C3%A9+b", "/r?h=1&s=2"],
        ),
        ("<base href=/b/><form><select name=s><option>1</select></form>", ["/dir/page?s=1"]),
        ("<form method=POST><select name=s><option>1</select></form>", []),
        ("<form><input name=q><select name=s><option value=/a><option>1</select></form>", []),
        ("<select onchange=sort()><option value=price><option>N/A</select>", []),
    ],
)
def test_drop_down_menus_give_links_when_asked_for(html, paths):
    assert found(html, menus=True) == [(path, LinkKind.MENU) for path in paths]
    assert found(html) == []


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ("<meta property=og:image content=/a.png><meta property=og:image:width content=600>", ["/a.png"]),
        ("<meta name=twitter:image content=/a.png><meta name=twitter:image:alt content=Logo>", ["/a.png"]),
        ("<meta property=og:video:secure_url content=/a.mp4><meta property=og:image content>", ["/a.mp4"]),
        ('<link rel=preload as=image imagesrcset="/a.png 1x, /b.png 2x">', ["/a.png", "/b.png"]),
        ('<meta http-equiv=refresh content="300;"><meta http-equiv=refresh content="5; url=">', []),
    ],
)
def test_the_head_names_previews_and_preloaded_images_but_no_reload(html, paths):
    assert urls(html) == [f"http://site.test{path}" for path in paths]
