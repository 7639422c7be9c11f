import pytest
from turbohtml import parse

from clew.parsing.bylines import byline_of
from clew.parsing.structure import hyperlinks_of, outline_of
from tests.parsing.reading import read, response

COMMENT = "<article class=comment><b class=author>Bo</b><time datetime=2022-09-09>9 September</time></article>"


def test_an_outline_has_no_scripts_and_grows_as_its_page_does():
    outline = outline_of(response(f"<script>secret</script><p><a href=/{'a' * 5_000}>x" + "<p>y" * 1_000))
    assert "secret" not in outline
    assert (outline.count("y<"), len(outline) < 30_000) == (1_000, True)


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
        ("<h1>News</h1><p>Updated 1 May 2021<p>4 March 2020", "2020-03-04"),
        (f"<h1>News</h1><p>By Ann, <time datetime=2020-03-04>4 March</time>{COMMENT}", "2020-03-04"),
        (f"<h1>News</h1>{COMMENT}", None),
        ("<p>The fair is on <time datetime=2020-03-04>Wednesday</time>", None),
        ("<meta property=article:modified_time content=2020-03-04><footer>Copyright 2020</footer>", None),
        ("<meta name=date content=2020-13-45><script type=application/ld+json>{datePublished</script>", None),
    ],
)
def test_the_publication_date_is_the_one_that_the_page_states(html, day):
    assert byline_of(parse(html), is_listing=False).published == day


def test_a_listing_does_not_take_an_entrys_date_or_author():
    entry = "<article><h2><a href=/a>A</a></h2><time pubdate datetime=2020-03-04></time><a rel=author>Ann</a></article>"
    assert byline_of(parse("<h1>News</h1>" + entry * 2), is_listing=True) == (None, None)


@pytest.mark.parametrize(
    ("html", "author"),
    [
        ('<script type=application/ld+json>[{"author": [{"name": "Ann"}, {"name": "Bo"}]}]</script>', "Ann, Bo"),
        ('<script type=application/ld+json>[{"author": {"@id": "a"}}, {"@id": "a", "name": "Ann"}]</script>', "Ann"),
        ('<script type=application/ld+json>{"author": {"name": [7]}, "@graph": 3}</script>', None),
        ("<meta name=author content=https://social.example/ann><a rel=author>Ann Lee</a>", "Ann Lee"),
        ("<h1>News</h1><p>By <a href=/ann>Ann Lee</a>", "Ann Lee"),
        (f"<h1>News</h1>{COMMENT}", None),
    ],
)  # fmt: skip
def test_the_author_is_the_one_that_the_page_names(html, author):
    assert byline_of(parse(html), is_listing=False).author == author
