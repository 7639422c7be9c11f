import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from clew.models import Kind
from clew.parsing.html import MAX_DEPTH
from clew.parsing.page import MAX_TITLE
from clew.parsing.words import words_of
from tests.parsing.reading import read, urls, words


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<p>one\n  two</p>\n\n<p> </p><p>&nbsp;</p><div>three<br>four</br>five</div>",
            "one two\nthree\nfour\nfive",
        ),
        ("<p>un<b>break</b><my-tag>a</my-tag><!-- c -->ble hy&shy;phen", "unbreakable hyphen"),
        ("<table><tr><th>a<td>b</table><ul><li>c<li>d</ul>", "a\nb\nc\nd"),
        ("<select><option>a<option>b</select><button>c</button><button>d</button>", "a\nb\nc\nd"),
        ("a\nb<pre>c  d\n\n<b>e\nf</b><pre>g</pre>h\ni</pre>j\nk", "a b\nc d\ne\nf\ng\nh\ni\nj k"),
        ("<p title=no>a<script>no</script><style>no</style><template><p>no</template>b", "ab"),
        ("a<iframe><p>no</p></iframe>b<noscript> c</noscript>", "a\nb c"),
        ("<p>body</p><title> The\n title </title>", "The title\nbody"),
        ("<p>a</p></body></html>after", "a\nafter"),
        ("see<a href=x> this <b>one</b> </a>now", "see \x02this one\x03 now"),
        ("<p><a href=x><img src=i></a></p><p>a <a href=x> </a> b <a name=n>c</a>", "a b c"),
        ("<a href=x><div>a</div><div>b</div></a>c", "\x02a\nb\x03\nc"),
        ("<a href=x>a<b><a href=y>b</a></b></a>", "\x02a\x03\x02b\x03"),
        ("<a href=x>a<object><a href=y>b</a></object></a>", "\x02ab\x03"),
        ("<ruby>山<rp>(<rt>やま<rp>)</ruby>に<ruby><rb>登<rtc><rt>のぼ</rtc></ruby>る", "山に登る"),
        ("<p>a\x02b&#3;c\x1b", "abc"),
        ("<h1>a\x05b</h1><pre>c\x04\nd</pre>e\nf", "ab\nc\nd\ne f"),
        ("<svg><a xlink:href=x><text>a</text></a></svg>", "\x02a\x03"),
    ],
)
def test_text_is_one_block_a_line(html, text):
    assert read(html).text.decode() == text


def test_the_title_counts_among_the_words():
    page = read("<title>Café 🎉</title><p>Open <a href=x>to</a>day")
    assert (page.title, words_of(page.text).decode().split(), page.word_count) == (
        "Café 🎉",
        ["café", "open", "today"],
        3,
    )


def test_a_drawings_title_is_not_the_pages():
    assert read("<body><svg><title>icon</title></svg>").title == ""
    assert read("<body><svg><title>icon</title></svg><title>Real</title><title>No</title>").title == "Real"


def test_a_long_title_is_cut_but_its_words_all_count():
    page = read(f"<title>{'word ' * 1000}</title>")
    assert (len(page.title), page.word_count) == (MAX_TITLE - 1, 1000)


def test_the_heading_is_the_first_h1():
    assert read("<h1> Big<br><i>new</i>s<script>x</script></h1>tail<h1>Other</h1>").heading == "Big news"


def test_nodes_counts_elements():
    assert read("<html><head></head><body><p>a<!-- c --><b>b</b></p></body></html>").nodes == 5


@pytest.mark.parametrize("body", [None, b"", b" ", b"<!-- only -->", b'<?xml version="1.0"?>', b"<meta"])
def test_next_to_nothing_is_a_page_with_no_words(body):
    page = read(body)
    assert (page.kind, page.is_html, page.text, page.word_count, page.links) == (Kind.PROSE, True, b"", 0, [])


@pytest.mark.parametrize(
    "before",
    [
        "<div>" * 2_000,
        "<div>" * 3_000,
        "<font>" * 3_000,
        "</x>" * 200 + "<div>" * 3_000,
        "<div><b></b> <br></x>" * 3_000,
        "<div>" * 3_000 + "<![if x]>&#;&#x;<?php ?>",
        "<html><body></body></html>",
        "<p>" + " " * 11_000_000,
    ],
    ids=range(8),
)
def test_what_follows_a_limit_of_the_parser_is_found(before):
    page = read(f"<title>T</title>{before}<p>caf&eacute; <a href='/end?a&amp;b'>the <i>e</i>nd</a>")
    assert page.links == [("http://site.test/end?a&b", 0, 1)]
    assert page.text.decode().endswith("\ncafé \x02the end\x03")
    assert page.title == "T"


@pytest.mark.parametrize("depth", [MAX_DEPTH - 3, 2_040])
def test_a_deep_page_is_read_on_a_small_stack(depth):
    usual = threading.stack_size(1 << 20)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(words, "<div>" * depth + "word").result() == ["word"]
    finally:
        threading.stack_size(usual)


@pytest.mark.parametrize("unclosed", ["<!--", "<a ", "<a b='>' ", "<script>"])
def test_a_deep_page_that_ends_in_the_middle_of_something_is_read(unclosed):
    body = "<div>" * 3_000 + "<a href=/a>word</a>" + unclosed * 2_000
    assert (urls(body), words(body)) == (["http://site.test/a"], ["word"])


def test_any_soup_of_tags_gives_well_formed_text():
    chance = random.Random(1)
    names = b"""
        <a~href=x> <a~href="http://[> <a> </a> <p> </p> <pre> </pre> <b> </b> <title> </title> <svg> </svg>
        <h1> </html> <template> </template> <br> <!-- --> <base~href=//> <img~srcset=",(~a"> <td> <![CDATA[
        &#0; &#2; &#13; &#xD800; &#xFFFE; &#xFDD1; &#xFDD2; &#xFDD3; &nbsp; &shy;
        word W ' ~ ~ \xff \xc3\xa9 \x02 \x00 < "
    """
    pieces = [name.replace(b"~", b" ") for name in names.split()] + [b"\n"]
    for _ in range(3_000):
        body = b"<html>" + b"".join(chance.choices(pieces, k=chance.randrange(30)))
        page = read(body, chance.choice(["text/html; charset=utf-8"] * 4 + ["text/plain", "text/xml", None]))
        text = page.text.decode()
        assert not re.search(r"\s\s|^\s|\s$|\x02[\s\x03]|\s\x03|[\x00\x01\x04-\x09\x0b-\x1f]", text), body
        assert re.fullmatch("(\x02\x03)*", re.sub("[^\x02\x03]", "", text)), body
        assert page.word_count == len(words_of(page.text).split())


@pytest.mark.parametrize(("depth", "kept"), [(MAX_DEPTH + 87, b"first\nlast"), (MAX_DEPTH + 88, b"first")])
def test_a_page_that_must_be_flattened_is_cut_at_a_limit_and_says_so(monkeypatch, depth, kept):
    monkeypatch.setattr("clew.parsing.html.MAX_FLATTENED_TAGS", MAX_DEPTH + 88)
    page = read("<p>first" + "<div>" * depth + "last")
    assert (page.text, "cut" in page.metadata) == (kept, kept == b"first")
