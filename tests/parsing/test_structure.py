import random

import pytest
from markdown_it import MarkdownIt

from clew.parsing.layout import BlockKind, blocks_of
from clew.parsing.markdown import markdown_of
from clew.parsing.structure import hyperlinks_of, layout_of, layout_of_outline
from clew.store.outlines import outline_of
from tests.parsing.reading import read, response


def markdown(body, content_type="text/html", keep=None):
    """It must be the same from the body and from the outline that stands in for that."""
    text, layout = read(body, content_type).text, layout_of(response(body, content_type))
    written = markdown_of(text, layout, keep)
    assert markdown_of(text, layout_of_outline(outline_of(text, *layout[:-1]), "utf-8"), keep) == written, body
    return written


def test_each_line_has_its_block():
    body = (
        "<title>T</title><nav><ul><li>menu</ul></nav><div role=main><article><h2>head</h2><p>a<br>b"
        "<table><tr><td>cell</table><pre>if x:\n\n    <b>y</b>  = 1</pre></article></div><footer>end</footer>"
    )
    page, blocks, inside = read(body), blocks_of(layout_of(response(body))), ["main", "div", "article"]
    assert [
        (line, b.kind, b.level, [box.tag for box in b.path][:3], b.code)
        for line, b in zip(page.text.split(b"\n"), blocks, strict=True)
    ] == [
        (b"T", BlockKind.TITLE, 0, ["title"], ""),
        (b"menu", BlockKind.ITEM, 0, ["nav", "ul", "li"], ""),
        (b"head", BlockKind.HEADING, 2, inside, ""),
        (b"a", BlockKind.PARAGRAPH, 0, inside, ""),
        (b"b", BlockKind.PARAGRAPH, 0, inside, ""),
        (b"cell", BlockKind.CELL, 0, inside, ""),
        (b"if x:", BlockKind.CODE, 0, inside, "if x:"),
        (b"y = 1", BlockKind.CODE, 0, inside, "\n    y  = 1"),
        (b"end", BlockKind.PARAGRAPH, 0, ["footer"], ""),
    ]
    assert blocks[3].path == blocks[4].path != blocks[2].path


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>T</title><h2>a<br>b</h2><p>c<br>d<p>e", "# T\n\n## a b\n\nc  \nd\n\ne"),
        ("<ul><li>a<ol start=3><li>b<li>c</ol><li>d<ul><li>e</ul></ul>", "- a\n\n  3. b\n  4. c\n- d\n  - e"),
        ("<blockquote><p>a<p>b</blockquote>c", "> a\n>\n> b\n\nc"),
        ("<li>a<pre>def f():\n\n\treturn ```</pre>", "- a\n\n  ````\n  def f():\n\n  \treturn ```\n  ````"),
        ("<table><tr><th>a<th>b<tr><td><td>c|d<br>e</table>", "| a | b |\n| --- | --- |\n|  | c\\|d<br>e |"),
        (
            "<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>",
            "| a | b |  |\n| --- | --- | --- |\n|  | c | d |",
        ),
        ("<table><tr><td>menu<td><h1>a</h1>b<tr><td>c<td>d</table>", "menu\n\n# a\n\nb\n\nc\n\nd"),
        ("Hi!<a href='/a (1)#x'>there</a>", "Hi\\![there](http://site.test/a%20%281%29#x)"),
        ("<a href='\x01/a\x0eb'>c</a>", "[c](http://site.test/a%0Eb)"),
        ("<a href=/a><h3>b</h3>c</a>", "### [b](http://site.test/a)\n\n[c](http://site.test/a)"),
        ("<a href=/i><img src=i></a><a href='javascript:x()'>a</a> <a href=/b>b</a>", "a [b](http://site.test/b)"),
    ],
)
def test_markdown_keeps_the_structure(html, expected):
    assert markdown(html) == expected


def test_any_lines_can_be_chosen_and_keep_their_own_links():
    html = "<p><a href=/a>a</a><ol><li>b<li><a href=/c>c</a></ol><table><tr><td>d<td>e<tr><td>f<td>g</table>"
    assert markdown(html, keep={2, 5, 6}) == "2. [c](http://site.test/c)\n\n|  |  |\n| --- | --- |\n| f | g |"


def test_a_text_file_is_one_block_of_code():
    assert markdown("def f():\r\n\r\n    return 1\r\n", "text/plain") == "```\ndef f():\n\n    return 1\n```"


def test_text_without_a_layout_is_paragraphs():
    assert markdown_of(b"T\n\x02a\x03 *b*", None) == "T\n\na \\*b\\*"


def test_a_pages_text_stays_text_in_markdown():
    chance, renderer = random.Random(0), MarkdownIt("commonmark").enable(["table", "strikethrough"])
    pieces = [*"\\`*_[]()#>+-=|~!:. a1", "&lt;", "&lt;b>", "&amp;amp;", "<br>", "<p>", "<h2>", "<li>", "1. ", "---"]
    for _ in range(500):
        page = read(body := "<p>" + "".join(chance.choices(pieces, k=chance.randrange(12))))
        again = read(renderer.render(markdown(body)))
        assert again.text.split() == page.text.split()


def test_any_soup_of_tags_has_a_block_for_each_line():
    chance = random.Random(0)
    names = """
        <a~href=x> </a> <p> <pre> </pre> <textarea> </textarea> <table> </table> <tr> <td> <td~colspan=2> <ol~start=9>
        <li> <blockquote> <h1> </h1> <div~role=main> </div> <svg> <title> </title> <br> <caption> <object>
        <template~shadowrootmode=open> </template> &#0; &#2; &#13; &#133; &nbsp; &shy; &emsp; word word ~ \0
    """
    pieces = [name.replace("~", " ") for name in names.split()] + ["\n"]
    for _ in range(2_000):
        body = "<html>" + "".join(chance.choices(pieces, k=chance.randrange(30)))
        page = read(body, kind := chance.choice(["text/html"] * 4 + ["text/plain"]))
        assert len(blocks_of(layout_of(response(body, kind)))) == len(page.text.splitlines()), body
        assert markdown(body, kind).count("word") == page.text.count(b"word"), body


@pytest.mark.parametrize("depth", [0, *range(58, 66)])
def test_no_line_of_a_table_is_lost_however_deep_it_stands(depth):
    table = "<table><caption>a<tr><td>b<td><li>c<tr><td><div>d</div><td><svg><td>e</svg></table>"
    written = markdown(f"{'<div>' * depth}<table><tr><td>{table}</table>")
    assert [letter for letter in written.replace("<br>", "") if letter.isalpha()] == list("abcde")


def test_an_unclosed_link_does_not_swell_the_layout(monkeypatch):
    monkeypatch.setattr("clew.parsing.structure.MAX_HREFS", 4)
    body = "<p><a href=/a>x<p>y<p>z"
    assert (
        markdown_of(read(body).text, layout_of(response(body)))
        == "[x](http://site.test/a)\n\n[y](http://site.test/a)\n\nz"
    )


def test_ids_are_those_that_a_fragment_can_name():
    page = read("<h1 id=a>x</h1><a name='b c' id=d></a><p id=a><input name=no><template><p id=no></template><p id=''>")
    assert sorted(page.ids) == ["a", "b c", "d"]


def test_hyperlinks_have_their_fragment_and_text():
    body = (
        "<a href='/a#x%20y'> one\n<b>two</b></a><a href=/a><div>a</div><div>b</div></a><a href=/a><p>a<p>b</a>"
        "<p><a href='#top'><img src=i alt=Up></a><map><area href=/m alt=Map></map>"
    )
    found = hyperlinks_of(response(body))
    assert read(body).hyperlinks == [(url, fragment, "") for url, fragment, _ in found if fragment]
    assert found[:2] == [("http://site.test/a", "x%20y", "one two"), ("http://site.test/a", "", "a b")]
    assert found[-2:] == [("http://site.test/dir/page?x=1", "top", "Up"), ("http://site.test/m", "", "Map")]


@pytest.mark.parametrize(
    ("html", "day"),
    [
        ("<meta property=article:published_time content=2020-03-04T23:00:00-08:00>", "2020-03-04"),
        ("<meta name=citation_date content=2020/3/4>", "2020-03-04"),
        ('<script type=application/ld+json>{"@graph": [{"datePublished": "2020-03-04"}]}</script>', "2020-03-04"),
        ("<span itemprop=datePublished>2020-03-04</span>", "2020-03-04"),
        ("<time class=published datetime=2020-03-04></time><time datetime=2021-01-01></time>", "2020-03-04"),
        ("<article><header><time datetime=2020-03-04></time></header></article>", "2020-03-04"),
        ("<time pubdate datetime=2020-03-04></time><time pubdate datetime=2020-03-05></time>", None),
        ("<p>The fair is on <time datetime=2020-03-04>Wednesday</time>", None),
        ("<meta name=date content=2020-13-45><script type=application/ld+json>{datePublished</script>", None),
    ],
)
def test_the_publication_date_is_the_one_that_the_page_states(html, day):
    assert read(html).metadata.get("published") == day
