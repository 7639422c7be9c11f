import random

import pytest

from clew.models import Kind
from clew.parsing.sniffing import is_readable
from tests.parsing.reading import read, urls, words

BINARIES = {
    "pdf": b"%PDF-1.4\n1 0 obj << /Type /Catalog >> endobj",
    "postscript": b"%!PS-Adobe-3.0\n/Times findfont",
    "zip": b"PK\x03\x04 words inside",
    "png": b"\x89PNG\r\n\x1a\n",
    "jpeg": b"\xff\xd8\xff\xe0 JFIF",
    "gif": b"GIF89a words",
    "nuls": b"some words\0\0\0more words",
    "noise": random.Random(1).randbytes(3000).replace(b"\0", b"a"),
}


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", "application/xml", None])
@pytest.mark.parametrize("name", BINARIES)
def test_binary_is_other_whatever_its_content_type(name, content_type):
    page = read(BINARIES[name], content_type)
    assert (page.kind, page.is_html, page.word_count, page.text, page.links) == (
        Kind.OTHER,
        False,
        0,
        b"",
        [],
    )


def test_a_type_that_is_not_text_is_other():
    assert read("<svg><text>hello</text></svg>", "image/svg+xml").kind is Kind.OTHER


def test_a_stray_nul_does_not_make_html_binary():
    assert words(b"<html><p>wo\0rd") == ["word"]
    assert urls(b"Notice: bad key \0 in menu.php<html><a href=/a>a</a>") == ["http://site.test/a"]
    assert read(b"index.html" + bytes(500) + b"<html><a href=/a>a</a>").kind is Kind.OTHER  # as a tar file opens


@pytest.mark.parametrize("content_type", [None, "application/octet-stream"])
def test_without_a_usable_type_the_body_decides(content_type):
    assert urls("\n<!-- hi --><A HREF=/a>a</A>", content_type) == ["http://site.test/a"]
    assert urls("<section><a class=b href=/a>a</a>", content_type) == ["http://site.test/a"]
    assert words("<?xml version='1.0'?><feed>one</feed>", content_type) == ["one"]
    assert words("if a <b then", content_type) == ["if", "a", "b", "then"]


def test_plain_text_has_words_and_no_links():
    page = read("<a href=/a>one</a>\r\n\r\n  two \t three\x02 ", "text/plain")
    assert (page.is_html, page.links, page.text) == (False, [], b"<a href=/a>one</a>\ntwo three")


def test_xml_has_the_words_between_its_tags_and_no_links():
    body = "<rss><!-- no --><t>A &amp; B</t><a href='/a'><![CDATA[<p>one</p>]]></a><d>&lt;b&gt;two</d></rss>"
    page = read(body, "application/rss+xml")
    assert (page.is_html, page.links, page.text) == (False, [], b"A & B\none\ntwo")


@pytest.mark.parametrize("content_type", ["application/xhtml+xml", "application/xml"])
def test_xhtml_is_html(content_type):
    body = '<?xml version="1.0"?><html xmlns="x"><head><script src="/s"/></head><a href="/a">a</a></html>'
    assert urls(body, content_type) == ["http://site.test/s", "http://site.test/a"]


def test_only_types_that_may_hold_words_are_readable():
    assert all(map(is_readable, ["", "text/html", "text/csv", "application/json", "application/atom+xml"]))
    assert not any(map(is_readable, ["image/png", "image/svg+xml", "application/pdf", "video/mp4"]))
