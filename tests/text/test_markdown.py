"""The text and the Markdown of a whole page."""

import random

import pytest
from markdown_it import MarkdownIt
from turbohtml import parse

from clew.settings import Settings
from clew.store.texts import StoredText
from clew.text.pages import PageText
from tests.parsing.reading import URL, read, response

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MATHML = "<math><semantics><mi>x</mi><annotation encoding=application/x-tex>x+1</annotation></semantics></math>"


def whole(body, content_type="text/html"):
    stored = StoredText(0, 0, URL, "prose", content_type == "text/html", "", 0, None, None, None, None, b"")
    return PageText(stored, response(body, content_type), Settings(content=("body",)), lambda folders: {})


@pytest.mark.parametrize(
    ("html", "text", "markdown"),
    [
        ("10<sup>3</sup> x<sup>n+1</sup>", "10^3 x^(n+1)", "10<sup>3</sup> x<sup>n+1</sup>"),
        ("1<sup>st</sup> 11<sub>2</sub>", "1st 11_2", "1<sup>st</sup> 11<sub>2</sub>"),
        ("H<sub>2</sub>O", "H2O", "H<sub>2</sub>O"),
        ("<del>80</del><ins>70</ins>", "~~80~~ 70", "~~80~~ 70"),
        ("<span style='text-decoration: line-through'>80</span> 70", "~~80~~ 70", "~~80~~ 70"),
        ("<s><p>a<p>b</s>", "~~a~~\n~~b~~", "~~a~~\n\n~~b~~"),
        (f"<span class=katex><span>{MATHML}</span><span aria-hidden=true>x+1</span></span>", "$x+1$", "$x+1$"),
        ("<span class=mwe-math-element><math alttext=a_1></math><img src=a alt=a_1></span>", "$a_1$", "$a_1$"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", r"$\frac{1}{2}$", r"$\frac{1}{2}$"),
        (r"<div class=math>\[a_1\]</div>", "$$a_1$$", "$$a_1$$"),
        ("a <script type=math/tex>b^2</script>", "a $b^2$", "a $b^2$"),
        ("<b class=MathJax>b<math><mi>b</mi></math></b><script type=math/tex>b</script>", "$b$", "$b$"),
        ("<table><tr><td class=port>80<td><pre>f()</pre></table>", "80\nf()", "80\n\n```\nf()\n```"),
        ("<p role=tablist><b role=tab>a</b><b role=tab>b</b><p role=tabpanel>1<p role=tabpanel>2<p>c",
         "a\n1\nb\n2\nc", "a\n\n1\n\nb\n\n2\n\nc"),
        ("<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>7</pre>", "a\n7", "```\na\n7\n```"),
        ("<pre><span class=line>1</span>\n<span class=line>2</span></pre>", "1\n2", "```\n1\n2\n```"),
        ("<div class=language-c><table><tr><td><pre>1</pre><td><pre>f()</pre></table></div>", "f()", "```c\nf()\n```"),
        ("<div class=language-c><button>Copy</button><span class=lang>c</span><pre>f()</pre>", "f()", "```c\nf()\n```"),
        ("<h2>A<a href=#a>¶</a></h2><h2>B <a href=#b>&ZeroWidthSpace;</a></h2>", "A\nB", "## A\n\n## B"),
        ("<div class=tabs><label>a</label><label>b</label></div><div><p>1<p>2</div>", "a\n1\nb\n2", "a\n\n1\n\nb\n\n2"),
        ("<span>May 2021</span><span>By Ann</span>", "May 2021 By Ann", "May 2021 By Ann"),
        ("<table><tfoot><tr><td>e<td>f<tbody><tr><td>c<td>d<thead><tr><th>a<th>b</table>", "\n".join("abcdef"),
         "| a | b |\n| --- | --- |\n| c | d |\n| e | f |"),
    ],
)  # fmt: skip
def test_text_and_markdown_say_what_the_page_shows(html, text, markdown):
    page = whole(html)
    assert (page.main_text.decode(), page.markdown) == (text, markdown)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<title>T</title><h2>a<br>b</h2><p>c<br>d<p>e", "## a b\n\nc  \nd\n\ne"),
        ("<code>f()</code> <b>a</b> <i>b</i> <img src=/h alt=Heron>", "`f()` **a** *b* ![Heron](http://site.test/h)"),
        ("<ul><li>a<ol start=3><li>b<li>c</ol><li>d<ul><li>e</ul></ul>", "- a\n\n  3. b\n  4. c\n- d\n  - e"),
        ("<blockquote><p>a<p>b</blockquote>c", "> a\n>\n> b\n\nc"),
        ("<pre><code class=language-py>def f():\n\n\treturn ```", "````py\ndef f():\n\n\treturn ```\n````"),
        ("<table><tr><th>a<th>b<tr><td><td>c|d<br>e</table>", "| a | b |\n| --- | --- |\n|  | c\\|d<br>e |"),
        ("<table><tr><td rowspan=2 onclick=f()>a<td>b<tr><td>c</table>",
         '<table><tbody><tr><td rowspan="2">a</td><td>b</td></tr><tr><td>c</td></tr></tbody></table>'),
        ("<table><tr><td>menu<td><h1>a</h1>b<tr><td>c<td>d</table>", "menu\n\n# a\n\nb\n\nc\n\nd"),
        ("Hi!<a href='/a (1)#x'>there</a>", "Hi\\![there](http://site.test/a%20%281%29#x)"),
        ("<a href='\x01/a\x0eb'>c</a>", "[c](http://site.test/a%0Eb)"),
        ("<a href=/a><h3>b</h3>c</a>", "### [b](http://site.test/a)\n\nc"),
        ("<img src=data:,x><a href='javascript:x()'>a</a> <a href=/b>b</a>", "a [b](http://site.test/b)"),
    ],
)  # fmt: skip
def test_markdown_keeps_the_structure(html, expected):
    assert whole(html).markdown == expected


def test_a_text_file_is_one_block_of_code():
    assert whole("def f():\r\n\r\n    return 1\r\n", "text/plain").markdown == "```\ndef f():\n\n    return 1\n```"


def test_a_pages_text_stays_text_in_markdown():
    chance = random.Random(0)
    pieces = [*"\\`*_[]()#>+-=|~!:. a1", "&lt;", "&lt;b>", "&amp;amp;", "<br>", "<p>", "<h2>", "<li>", "1. ", "---"]
    for _ in range(500):
        page = read(body := "<p>" + "".join(chance.choices(pieces, k=chance.randrange(12))))
        assert read(RENDERER.render(whole(body).markdown)).text.split() == page.text.split(), body


@pytest.mark.parametrize("around", ["{}", "<table><tr><td colspan=2>{}<tr><td>a<td>b</table>", "<sup>{}</sup>"])
@pytest.mark.parametrize(
    "html",
    [
        "<math alttext='<script>f()</script> [a](mailto:x)'></math>",
        "<!--\n\n<script>f()</script>--><object data=x>a</object>",
        "a\n\n&lt;script>f()&lt;/script>\n\n[a](mailto:x)",
        "<code>`&lt;script></code><pre class='language-<script>'>a</pre>",
    ],
)
def test_a_page_cannot_put_its_own_tags_or_links_in_markdown(around, html):
    assert not parse(RENDERER.render(whole(around.format(html)).markdown)).select("script, object, a")


def test_any_soup_of_tags_keeps_every_word():
    chance = random.Random(0)
    names = """
        <a~href=x> </a> <p> <pre> </pre> <textarea> </textarea> <table> </table> <tr> <td> <td~colspan=2> <ol~start=9>
        <li> <blockquote> <h1> </h1> <div~role=main> </div> <br> <caption> <object> <del> <sup> <img~src=x> <label>
        <template~shadowrootmode=open> </template> &#0; &#2; &#13; &#133; &nbsp; &shy; &emsp; word word ~ \0
    """
    pieces = [name.replace("~", " ") for name in names.split()] + ["\n"]
    for _ in range(1_000):
        page = whole(body := "<body>" + "".join(chance.choices(pieces, k=chance.randrange(30))))
        assert page.main_text.count(b"word") == page.markdown.count("word") == read(body).text.count(b"word"), body


@pytest.mark.parametrize(
    "html",
    [
        f"<a href=/{'a' * 8_000}>" + "word<br>" * 2_000,
        f"<p><a href=/{'a' * 8_000}>" + "word<p>" * 2_000,
        "<table><tr>" + "<td>word" * 1_000 + "<tr><td>word" * 1_000,
        "<ul><li>" * 150 + "word<br>" * 2_000,
    ],
    ids=["long link", "unclosed link", "ragged table", "deep list"],
)
def test_markdown_grows_as_its_page_does(html):
    markdown = whole(html).markdown
    assert (markdown.count("word"), len(markdown) < 20 * len(html)) == (2_000, True)
