import gzip
import re
import sqlite3
from contextlib import closing

import pytest

import clew
from clew.parsing.cleaning import clean
from clew.reports.exports import file_name
from tests.conftest import ROOT
from tests.corpora import HOME, prose
from tests.text.sites import BANNER, POSTS, blog, documents, framed, only

PICTURE = "<figure><img src=/heron.jpg alt=Heron></figure>"


def main_lines(crawled, path):
    return documents(crawled)[path]["main_text"].split("\n")


def test_the_template_is_left_out_of_the_main_text_and_stays_in_the_text(crawl_of):
    post = documents(crawl_of(blog()))["/post/3"]
    assert post["main_text"] == f"Post 3\n{prose(3)}"
    assert "cookies" in post["text"]
    assert (post["language"], post["published"], post["listing"]) == ("en", None, False)


def test_headings_labels_and_code_that_every_article_has_are_the_articles(crawl_of):
    body = "<h2>Usage</h2><pre>import birds</pre><table><tr><th>Count<td>{}</table><p>{}</p>".format
    crawled = crawl_of(blog(lambda n: body(n + 40, prose(n + 100))))
    assert main_lines(crawled, "/post/3")[2:] == ["Usage", "import birds", "Count", "43", prose(103)]


def test_a_table_keeps_the_header_that_every_table_has(crawl_of):
    head = "<thead><tr><th>Common name of the bird<th>Number seen during the whole week</thead>"
    crawled = crawl_of(blog(lambda n: f"<table>{head}<tr><td>Wren {n}<td>{n}</table>"))
    assert "| Common name of the bird | Number seen" in documents(crawled)["/post/3"]["markdown"]


def test_an_index_keeps_the_links_that_the_menu_has_too(crawl_of):
    links = "".join(f'<p><a href="/post/{n}">September archive {n}</a>' for n in POSTS)
    crawled = crawl_of(blog() | {"/": framed("Index", f"<main><h1>Index</h1>{links}</main>")})
    assert main_lines(crawled, "/") == ["Index", *(f"September archive {n}" for n in POSTS)]


def test_a_bar_of_repeated_links_takes_its_titles_with_it(crawl_of):
    bar = '<table><tr><td><a href="/">Prev</a><td><a href="/">Up</a><tr><td>Chapter {}</table>'.format
    assert main_lines(crawl_of(blog(bar)), "/post/3") == ["Post 3", prose(3)]


def test_a_post_that_most_of_a_small_site_shows_whole_is_still_its_own(crawl_of):
    paths = ["/", *(f"/tag-{n}" for n in range(5))]
    links = "".join(f'<a href="{path}"></a>' for path in paths)
    entry = f'<h2><a href="/otters">Otters</a></h2><p>{prose("otters")}</p>'
    pages = {path: framed(path, f"<h1>{path}</h1><p>{prose(path)}</p>{entry}{links}") for path in paths}
    pages["/otters"] = framed("Otters", f"<h1>Otters</h1><p>{prose('otters')}</p><p>{prose('comment')}</p>")
    assert main_lines(crawl_of(pages), "/otters") == ["Otters", prose("otters"), prose("comment")]


def test_each_section_of_a_host_has_its_own_template(crawl_of):
    paths = [f"/~{user}/{n}" for user in "abcdef" for n in range(6)]
    pages = {path: f"<p>{prose(path)}</p><p>Page kept by {path[2] * 5}, who likes mail.</p>" for path in paths}
    crawled = crawl_of({"/": "".join(f'<a href="{path}"></a>' for path in paths), **pages})
    assert {path: row["main_text"] for path, row in documents(crawled).items() if path != "/"} == {
        path: prose(path) for path in paths
    }


def test_patterns_of_links_and_the_sites_name_are_template_too(crawl_of):
    def post(n):
        return framed(
            f"Post {n}",
            f'<h1>Post {n}</h1><p>From Marsh Diary</p><p>{prose(n)}</p><h2>Nest {n}[<a href="?e=1">edit</a>]</h2>'
            f'<p>See <a href="/post/0">egg {n}</a>. {prose(n + 50)}</p><h2>Egg {n}[<a href="?e=2">edit</a>]</h2>'
            f'<p>Posted on May {n + 1}, 2020 by <a href="/">author {n}</a></p><a href="/">Next: story {n}</a>',
        )

    page = documents(crawl_of({"/": post(20), **{f"/post/{n}": post(n) for n in POSTS}}))["/post/3"]
    assert page["main_text"].split("\n") == ["Post 3", prose(3), "Nest 3", f"See egg 3. {prose(53)}", "Egg 3"]
    assert f"## Nest 3\n\nSee [egg 3]({HOME}post/0). " in page["markdown"]


@pytest.mark.parametrize(
    "html",
    [
        "<header><a href=/a>Shop</a></header><nav>Menu</nav><main>{}</main><aside><h3>Ads</h3></aside><footer>Legal",
        "<div role=navigation>Menu</div><div>{}<button>Share</button></div><div role=dialog>We use cookies</div>",
        "<ul><li><a href=/a>Shop</a><li><a href=/b>About</a></ul>{}",
        "<table><tr><td><a href=/a>Our shop</a><br><a href=/b>About the owners</a><td>{}</table>",
        "<header>{}",
        "<form><nav>Menu</nav>{}</form>",
    ],
)
def test_a_lone_page_is_judged_by_its_structure(crawl_of, html):
    crawled = crawl_of({"/": "<title>T</title>" + html.format(f"<h1>Herons</h1><p>{prose(1)}</p>")})
    assert main_lines(crawled, "/") == ["Herons", prose(1)]


@pytest.mark.parametrize("last", ["y", "<a href=/other>y</a>"])
@pytest.mark.parametrize("heading", [[], ["Usage"]])
def test_a_lone_page_keeps_a_short_last_paragraph(crawl_of, heading, last):
    article = f"<h1>Herons</h1><p>{prose(1)}</p>{''.join(f'<h2>{each}</h2>' for each in heading)}<p>{last}</p>"
    crawled = crawl_of({"/": f"<main><div>{article}</div></main><footer><a href=/next>Next page</a></footer>"})
    assert main_lines(crawled, "/") == ["Herons", prose(1), *heading, "y"]


def test_markdown_keeps_headings_tables_and_the_indentation_of_code(crawl_of):
    extra = "<h2>Counts</h2><pre>def f(x):\n    return 1</pre><table><tr><th>Bird<th>Seen<tr><td>Wren<td>7</table>"
    markdown = documents(crawl_of(blog(only(3, extra))))["/post/3"]["markdown"]
    assert markdown == (
        f"# Post 3\n\n{prose(3)}\n\n## Counts\n\n```\ndef f(x):\n    return 1\n```\n\n"
        "| Bird | Seen |\n| --- | --- |\n| Wren | 7 |"
    )


def test_a_listing_is_told_from_an_article_whose_headings_are_links_to_itself(crawl_of):
    entry = '<h2><a href="{}">Entry {}</a></h2><p>{}</p>'.format
    bodies = {
        1: "".join(entry(f"/post/{n}", n, prose(n + 20)) for n in range(4)),
        2: "".join(entry(f"#part-{n}", n, prose(n + 30)) for n in range(4)),
        3: "".join(f'<p><a href="/{n}">{prose(n + 40)}</a>' for n in range(5)),
    }
    rows = documents(crawl_of(blog(lambda n: bodies.get(n, ""))))
    assert {path for path, row in rows.items() if row["listing"]} == {"/post/1", "/post/3"}


def test_the_hash_follows_the_main_text_alone(crawl_of):
    old, new = documents(crawl_of(blog(), "a")), documents(crawl_of(blog(only(3, "<p>More."), sidebar="New"), "b"))
    assert [path for path in old if old[path]["hash"] != new[path]["hash"]] == ["/post/3"]


def test_the_result_does_not_depend_on_pauses(crawl_of, crawl):
    whole = documents(crawl_of(blog(), "whole"))
    crawl_of(blog(), max_pages=2)
    assert documents(crawl(max_pages=100)) == whole


def test_pages_stored_without_structure_give_what_their_lines_allow(crawl_of, tmp_path):
    crawled = crawl_of(blog())
    with closing(sqlite3.connect(crawled.state / "crawl.sqlite3")) as connection, connection:
        connection.execute("UPDATE contents SET body = NULL")
    post = documents(crawled)["/post/3"]
    assert (post["main_text"], post["markdown"], post["listing"]) == (f"Post 3\n{prose(3)}", None, None)

    released = tmp_path / "released"
    released.mkdir()
    (released / "crawl.sqlite3").write_bytes(
        gzip.decompress((ROOT / "tests/released/format-1.sqlite3.gz").read_bytes())
    )
    first = next(iter(list(clew.export("documents", released))))
    assert first["main_text"] == first["text"]
    assert clew.search(f'"{first["text"][:300].rpartition(" ")[0]}"', released)[0]["url"] == first["url"]
    answers = clew.summary(released)["answers"]
    assert answers["top_own_words"][0]["pages"] > 0
    assert clew.export_markdown(tmp_path / "pages", released) == 30


def test_markdown_files_have_front_matter_and_replace_nothing(crawl_of, tmp_path):
    state, folder = crawl_of(blog()).state, tmp_path / "pages"
    assert clew.export_markdown(folder, state) == len(list(folder.iterdir())) == 9
    assert (folder / file_name(f"{HOME}post/3")).read_text("utf-8") == (
        f'---\nurl: "{HOME}post/3"\ntitle: "Post 3 - Marsh Diary"\nlanguage: "en"\n---\n\n# Post 3\n\n{prose(3)}\n'
    )
    with pytest.raises(clew.ClewError, match="not an empty folder"):
        clew.export_markdown(folder, state)


def test_file_names_are_safe_short_and_distinct():
    paths = ["", "A", "a", "a/", "..%2F..%2Fetc", "con.txt", "a%00b?c=<d>", "%E8%AA%9E" * 500, "x" * 900, "x" * 901]
    names = [file_name(f"http://con.example/{path}") for path in paths]
    assert len({name.casefold() for name in names}) == len(paths)
    assert all(re.fullmatch(r"\w[\w-]+\.md", name) and len(name.encode()) <= 120 for name in names)


@pytest.mark.parametrize(
    ("html", "short"),
    [
        ("<section><h1>Hero {n}</h1><p>Motto {n}</section><section>{text}</section><section>Price {n}</section>",
         ["Hero 3", "Motto 3", "Price 3"]),
        ("<header><h1>Headline {n}</h1><p>Summary {n}</header><main>{text}</main>", ["Headline 3", "Summary 3"]),
        ("<h2>Topic {n}</h2><div><nav>Reply</nav>{text}</div>", ["Topic 3"]),
        ("<main>{text}<blockquote>Saying {n}<footer>Sage {n}</footer></blockquote></main>", ["Saying 3", "Sage 3"]),
        ("<main><h1>Essay {n}<a href=#essay>¶</a></h1>{text}</main>", ["Essay 3"]),
        ("<main><article>{text}</article><div><h2>Related</h2>"
         + "<h3><a href=/post/1>Otters return to river number {n}</a></h3><p>Blurb {n}" * 2 + "</div></main>", []),
        ("<main><article>{text}</article><div><h2>Replies</h2>"
         + "<h3><a href=/post/1>Reader {n}</a></h3><p>Thanks {n}" * 2 + "</div></main>",
         ["Replies", *["Reader 3", "Thanks 3"] * 2]),
        ("<main>{text}<table><tr><td><pre>1\n2</pre><td><pre>f({n})\ng({n})</pre></table></main>", ["f(3)", "g(3)"]),
    ],
)  # fmt: skip
def test_what_stands_around_an_article_is_kept_only_if_it_is_the_articles(crawl_of, html, short):
    menu = "".join(f'<li><a href="/post/{n}">September archive {n}</a>' for n in POSTS)
    pages = {f"/post/{n}": f"<ul>{menu}</ul>{html.format(n=n, text=prose(n))}<div>{BANNER}</div>" for n in POSTS}
    lines = main_lines(crawl_of({"/": menu, **pages}), "/post/3")
    lines.remove(prose(3))
    assert lines == short


def test_a_table_with_a_caption_is_a_table_after_any_amount_of_text(crawl_of):
    table = "<table><caption>Counts</caption><tr><th>Bird<th>Seen<tr><td>Wren<td>7</table>"
    markdown = documents(crawl_of({"/": "<p>A line.</p>" * 20 + table}))["/"]["markdown"]
    assert markdown.endswith("Counts\n\n| Bird | Seen |\n| --- | --- |\n| Wren | 7 |")


def test_a_table_a_list_of_steps_and_code_keep_the_parts_that_every_page_has(crawl_of):
    shared = prose("shared")
    parts = (
        "<table><tr><td>name {0}<td>str<tr><td>timeout<td>{1}</table><ol><li>Open file {0}<li>{1}</ol>"
        "<pre><div>run({0})</div><div># {1}</div></pre>"
    )
    page = documents(crawl_of(blog(lambda n: parts.format(n, shared))))["/post/3"]
    assert (page["main_text"].count(shared), page["markdown"].count(shared)) == (3, 3)


def test_a_pages_own_words_are_kept_in_a_header_or_an_aside(crawl_of):
    pages = blog(lambda n: f"<aside><h2>Buy</h2><p>Price: £{n}.50</aside>")
    pages["/"] = "<header><p>Closed on Monday</header>" + pages["/"] + "<aside><h2>Visit</h2><p>Call 7946 0000</aside>"
    crawled = crawl_of(pages)
    assert "Price: £3.50" in main_lines(crawled, "/post/3")
    assert {"Closed on Monday", "Call 7946 0000"} <= set(main_lines(crawled, "/"))


def test_other_products_are_left_out_of_a_product_but_not_of_a_listing(crawl_of):
    def cards(numbers):
        return "".join(f'<li><h3><a href="/post/{n % 8}">Tea {n % 8}</a></h3><p>£{n % 8}.99' for n in numbers)

    pages = blog(lambda n: f"<p>£{n}.99<h2>Recently viewed</h2><ul>{cards([n + 1, n + 3])}</ul>")
    rows = documents(crawl_of(pages | {"/": framed("Shop", f"<h1>Shop</h1><ul>{cards(POSTS)}</ul>")}))
    assert rows["/post/3"]["main_text"].split("\n") == ["Post 3", prose(3), "£3.99"]
    assert rows["/"]["main_text"].count("£") == len(POSTS)


def test_an_image_goes_with_the_text_around_it(crawl_of):
    pages = {path: "<div><img src=/logo.png alt=Logo></div>" + html for path, html in blog(only(3, PICTURE)).items()}
    assert re.findall(r"!\[(\w+)", documents(crawl_of(pages))["/post/3"]["markdown"]) == ["Heron"]


def test_selectors_correct_the_main_text_of_a_saved_crawl(crawl_of, crawl, tmp_path):
    state = crawl_of(blog(only(3, "<div class=story><p>Nests<b class=ad> Buy now</b></div>"))).state
    rows = list(clew.export("documents", state, content=".story", exclude=".ad"))
    texts = {row["title"][:6]: (row["main_text"], row["markdown"]) for row in rows}
    assert (texts["Post 3"], texts["Post 2"][0]) == (("Nests", "Nests"), f"Post 2\n{prose(2)}")
    clew.export_markdown(tmp_path / "pages", state, content=".story")
    assert (tmp_path / "pages" / file_name(f"{HOME}post/3")).read_text("utf-8").endswith("-\n\nNests **Buy now**\n")
    with pytest.raises(clew.ClewError, match="--exclude take CSS selectors"):
        list(clew.export("documents", state, exclude="p["))

    assert len(clew.search("buy", state)) == 1
    crawl(exclude=".ad")  # which saves it
    assert clew.search("buy", state) == []
    crawl(exclude="")
    assert len(clew.search("buy", state)) == 1


@pytest.mark.parametrize("no_bodies", [False, True])
def test_front_matter_has_the_byline_and_no_control_characters(crawl_of, tmp_path, no_bodies):
    head = '<title>A\u2028b\ufffe</title><meta name=author content="Ann\x85 Lee"><meta name=date content=2020-03-04>'
    state = crawl_of({"/": f"{head}<p>One\x1b[0m\x9b two\x07"}, no_bodies=no_bodies).state
    clew.export_markdown(tmp_path / "pages", state)
    written = (tmp_path / "pages" / file_name(HOME)).read_text("utf-8")
    assert written.endswith('published: "2020-03-04"\nauthor: "Ann Lee"\n---\n\nOne\\[0m two\n')
    assert written.replace("\n", "").isprintable()


def test_a_page_that_cannot_be_read_again_keeps_its_stored_text(crawl_of, monkeypatch):
    def failing(document):
        if "Unreadable" in document.text:
            raise RecursionError
        clean(document)

    crawled = crawl_of(blog(only(3, "<p>Unreadable")))
    monkeypatch.setattr("clew.text.pages.clean", failing)
    rows = documents(crawled)
    assert (rows["/post/3"]["markdown"], rows["/post/2"]["markdown"]) == (None, f"# Post 2\n\n{prose(2)}")
    assert f"{prose(3)}\nUnreadable" in rows["/post/3"]["main_text"]


def test_a_date_that_an_older_crawl_stored_is_kept_where_there_is_no_body(crawl_of):
    crawled = crawl_of(blog())
    with closing(sqlite3.connect(crawled.state / "crawl.sqlite3")) as connection, connection:
        connection.execute("UPDATE contents SET metadata = json_set(metadata, '$.published', '2019-01-02')")
        connection.execute("UPDATE contents SET body = NULL WHERE seq = (SELECT min(seq) FROM contents)")
    assert [row["published"] for row in documents(crawled).values()][:2] == ["2019-01-02", None]
