import pytest

from tests.parsing.reading import read


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("ROBOTS", "NoIndex, follow", (True, False)),
        ("clew", "nofollow", (False, True)),
        ("robots", "none", (True, True)),
        ("robots", "max-image-preview: none", (False, False)),
        ("otherbot", "none", (False, False)),
    ],
)
def test_robots_meta_tags_for_us_are_read(name, content, expected):
    page = read(f"<meta name={name} content='{content}'>")
    assert (page.noindex, page.nofollow) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["noindex", "nofollow"], (True, True)),
        (["otherbot: noindex, nofollow"], (False, False)),
        (["otherbot: noindex, Clew: nofollow"], (False, True)),
        (["unavailable_after: 1 Jan 2030 10:00:00 GMT, noindex"], (True, False)),
    ],
)
def test_robots_headers_for_us_are_read_on_any_type(values, expected):
    page = read(b"%PDF-1.4", "application/pdf", headers=[("x-robots-tag", value) for value in values])
    assert (page.noindex, page.nofollow) == expected


def test_the_canonical_url_comes_from_the_page_or_else_a_link_header():
    headers = [("link", '</s,1>; rel=preload; title="a, <b>", </from-header>; rel="Canonical"')]
    assert read("<p>", headers=headers).canonical == "http://site.test/from-header"
    assert read("<link rel=canonical href=a#b>", headers=headers).canonical == "http://site.test/dir/a"
    assert read("<link rel=canonical href='http://['>").canonical is None


def test_metadata_holds_the_first_of_each_value():
    page = read(
        "<html lang=fr><meta name=Description content=' Un\n mot '><meta name=description content=deux>"
        "<meta name=author content=Zoé><meta name=keywords content=''><meta name=generator content=x>"
    )
    assert page.metadata == {"description": "Un mot", "author": "Zoé", "language": "fr"}
