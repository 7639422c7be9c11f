import random

from tests.builders import build
from tests.traps.zoo import layout, link, prose

HOME = "http://www.ics.uci.edu/"


def kinds(crawl, tmp_path, pages, **options):
    """Each page's kind and original, by path, when the home page links to them in order."""
    corpus = {HOME: layout("Home", prose("home"), map(link, pages))} | {
        HOME + path[1:]: html for path, html in pages.items()
    }
    crawled = crawl(build("cbor", tmp_path / "corpus", corpus), **options)
    short = {row["url"]: "/" + row["url"].removeprefix(HOME) for row in crawled.rows("pages")} | {None: None}
    return {short[row["url"]]: (row["kind"], short[row["original"]]) for row in crawled.rows("pages")}, crawled


def test_an_exact_twin_counts_as_a_page_adds_no_words_and_has_its_links_followed(crawl, tmp_path):
    text = "<title>Otters</title><p>Otters float on their backs.</p>"
    corpus = {
        HOME: '<a href="a">one</a> <a href="mirror/a">two</a>',
        HOME + "a": text + '<a href="b"></a>',
        HOME + "mirror/a": text + '<a href="b"></a>',
        HOME + "mirror/b": "<p>Only the mirror leads here.</p>",
    }
    crawled = crawl(build("cbor", tmp_path / "corpus", corpus))
    rows = {row["url"]: row for row in crawled.rows("pages")}
    assert (rows[HOME + "mirror/a"]["kind"], rows[HOME + "mirror/a"]["original"]) == ("duplicate", HOME + "a")
    assert HOME + "mirror/b" in rows
    assert crawled.result.progress.pages == 4
    assert {"word": "otters", "count": 2} in crawled.rows("words")
    assert {"word": "otters", "count": 4} in crawled.rows("words", count_all=True)


def test_a_few_changed_words_or_an_added_sentence_make_a_near_twin(crawl, tmp_path):
    words = prose("story", 600).split()
    edited = [*words[:100], "quite", "other", *words[102:400], "again", *words[401:]]
    found, _ = kinds(crawl, tmp_path, {
        "/first": layout("Story", " ".join(words)),
        "/edited": layout("Story", " ".join(edited)),
        "/longer": layout("Story", " ".join(words) + "<p>This copy was made for printing.</p>"),
    })  # fmt: skip
    assert [found[path] for path in ("/first", "/edited", "/longer")] == [
        ("prose", None), ("duplicate", "/first"), ("duplicate", "/first"),
    ]  # fmt: skip


def test_pages_that_share_a_heavy_template_and_a_title_but_say_different_things_are_not_twins(crawl, tmp_path):
    template = f"<p>{prose('sidebar', 1500)}</p>"
    found, _ = kinds(crawl, tmp_path, {f"/{n}": layout("News", f"{template}<p>{prose(n, 24)}</p>") for n in range(30)})
    assert {kind for kind, _ in found.values()} == {"prose"}


def test_short_entries_under_titles_of_their_own_are_not_twins(crawl, tmp_path):
    template = f"<p>{prose('sidebar', 1500)}</p>"
    found, _ = kinds(crawl, tmp_path, {f"/{n}": layout(f"Item {n}", f"{template}<p>${n}.99</p>") for n in range(10)})
    assert {kind for kind, _ in found.values()} == {"prose"}


def test_listings_that_differ_only_in_their_links_are_not_twins(crawl, tmp_path):
    pages = {f"/{n}": layout("Archive", "", [link(f"/post/{n}-{m}") for m in range(10)]) for n in range(5)}
    assert {kind for kind, _ in kinds(crawl, tmp_path, pages)[0].values()} == {"prose"}


def test_wordless_pages_are_twins_only_if_their_markup_is(crawl, tmp_path):
    found, _ = kinds(crawl, tmp_path, {"/a": '<img src="a.png">', "/b": '<img src="b.png">', "/c": '<img src="a.png">'})
    assert [found[path][1] for path in ("/a", "/b", "/c")] == [None, None, "/a"]


def test_near_twins_are_found_in_scripts_without_spaces(crawl, tmp_path):
    text = "。".join("".join(chr(0x4E00 + (line * 131 + at * at * 7) % 3000) for at in range(30)) for line in range(30))
    found, _ = kinds(
        crawl, tmp_path, {"/a": f"<title>論</title>{text}", "/b": f"<title>論</title>{text[:400]}新{text[401:]}"}
    )
    assert found["/b"] == ("duplicate", "/a")


def test_a_dozen_words_each_in_one_template_under_one_title_are_not_twins(crawl, tmp_path):
    template = f"<p>{prose('sidebar', 400)}</p>"
    found, _ = kinds(crawl, tmp_path, {f"/{n}": layout("News", f"{template}<p>{prose(n, 12)}</p>") for n in range(10)})
    assert {kind for kind, _ in found.values()} == {"prose"}


def test_a_print_copy_is_a_twin_though_its_title_says_so(crawl, tmp_path):
    text = prose("story", 600)
    found, _ = kinds(crawl, tmp_path, {"/a": layout("Otters", text), "/b": layout("Print: Otters", text)})
    assert found["/b"] == ("duplicate", "/a")


def test_a_log_is_data_however_good_its_english(crawl, tmp_path):
    log = "\n".join(f"2024-05-01 10:{n % 60:02}:07 INFO {prose(n, 12)}" for n in range(200))
    assert kinds(crawl, tmp_path, {"/log": layout("Log", f"<pre>{log}</pre>")})[0]["/log"] == ("data", None)


def test_pages_that_differ_in_a_table_of_figures_are_not_duplicates(crawl, tmp_path):
    def table(n):
        return "".join(f"<p>Share {row}: {random.Random(f'{n} {row}').random():.3f}</p>" for row in "abcdef")

    pages = {f"/year/{n}": layout("Statistics", f"<p>{prose('notes', 240)}</p>{table(n)}") for n in range(5)}
    assert {kind for kind, _ in kinds(crawl, tmp_path, pages)[0].values()} == {"prose"}


def test_a_report_of_labelled_measurements_is_data_unless_it_has_sentences(crawl, tmp_path):
    rows = "".join(
        f"<tr><td>Share of sample {name} in the target<td>{n}.{n + 31}%" for n, name in enumerate("abcdefghijkl")
    )
    pages = {
        "/report": f"<title>Run</title><table>{rows}</table>",
        "/paper": f"<p>{prose(1, 24)}</p><table>{rows}</table>",
    }
    found, _ = kinds(crawl, tmp_path, pages)
    assert (found["/report"][0], found["/paper"][0]) == ("data", "prose")


def test_pages_with_one_text_and_different_pictures_are_not_duplicates_but_their_mirrors_are(crawl, tmp_path):
    pages = {
        f"/{folder}/{n}": layout("Comic", f'<img src="strip{n}.png">')
        for folder in ("comic", "mirror")
        for n in range(3)
    }
    pages = {path: html.rpartition("<p>")[0] for path, html in pages.items()}  # without the clock
    found, _ = kinds(crawl, tmp_path, pages)
    assert [found[path][1] for path in pages] == [None, None, None, "/comic/0", "/comic/1", "/comic/2"]
