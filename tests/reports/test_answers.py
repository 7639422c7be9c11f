"""One small site, counted by hand, in every source format and under every report option."""

import pytest

import clew
from tests.builders import FORMATS, build
from tests.server import page

pytestmark = pytest.mark.usefixtures("threads")

HOME = "http://www.ics.uci.edu/"
LONG = "The runners were running in the maze, and the runner runs in a maze of 2019 walls."
PAGES = {
    HOME: page("The maze.", "/long", "/long", "/copy", "/absent", "http://lab.ics.uci.edu/", "/", title="Home"),
    f"{HOME}long": page(LONG, "https://elsewhere.example/", title="Walls"),
    f"{HOME}copy": page(LONG, "https://elsewhere.example/", title="Walls"),
    "http://lab.ics.uci.edu/": page("A café in the maze.", "/wiki?action=edit", title="Lab"),
    f"{HOME}unlinked": page("Nothing leads here."),
}


@pytest.fixture
def crawled(crawl, tmp_path):
    return crawl(build("cbor", tmp_path / "corpus", PAGES))


def top(crawled, **options):
    return {row["word"]: row["count"] for row in clew.summary(crawled.state, **options)["answers"]["top_words"]}


@pytest.mark.parametrize("format", FORMATS)
def test_every_source_gives_the_same_answers(crawl, tmp_path, format):
    crawled = crawl(build(format, tmp_path / "corpus", PAGES))
    summary = clew.summary(crawled.state)
    answers = summary["answers"]
    assert answers["unique_pages"] == 4
    assert answers["kinds"] == {"prose": 3, "duplicate": 1}
    assert answers["subdomains"] == {"lab.ics.uci.edu": 1, "www.ics.uci.edu": 3}
    assert answers["most_out_links"] == {"url": HOME, "count": 4}
    assert answers["longest_page"] == {"url": f"{HOME}long", "count": 18}
    assert [(group["rule"], group["skipped"]) for group in answers["traps"]] == [("action", 1)]
    assert list(top(crawled).items()) == [
        ("maze", 4), ("walls", 2), ("café", 1), ("home", 1), ("lab", 1),
        ("runner", 1), ("runners", 1), ("running", 1), ("runs", 1),
    ]  # fmt: skip
    # The record that the corpus lacks is unchecked, as are the trap and the other site.
    assert summary["figures"]["links"] == {
        "images": 0, "internal": 6, "external": 1, "working": 4, "broken": 0, "unverified": 0, "unchecked": 3,
    }  # fmt: skip
    assert summary["figures"]["average_load_time"] is None
    assert "lab.ics.uci.edu, 1\nwww.ics.uci.edu, 3\n" in crawled.report


def test_count_all_counts_duplicates_numbers_and_repeated_links(crawled):
    words = top(crawled, count_all=True)
    assert (words["maze"], words["walls"], words["2019"]) == (6, 4, 2)
    assert clew.summary(crawled.state, count_all=True)["answers"]["most_out_links"] == {"url": HOME, "count": 6}


def test_stemming_joins_the_forms_of_a_word(crawled):
    assert top(crawled, stem=True) == {"maze": 4, "run": 2, "runner": 2, "wall": 2, "café": 1, "home": 1, "lab": 1}


def test_a_stop_list_may_be_none_or_a_file(crawled, tmp_path):
    assert top(crawled, stopwords="none", top=2) == {"the": 5, "maze": 4}
    (tmp_path / "mine.txt").write_text("The, MAZE\n")
    assert top(crawled, stopwords=tmp_path / "mine.txt", top=2) == {"in": 3, "walls": 2}


def test_top_cuts_the_list_that_export_words_gives_whole(crawled):
    assert top(crawled, top=3) == {"maze": 4, "walls": 2, "café": 1}
    assert {row["word"]: row["count"] for row in crawled.rows("words")} == top(crawled)


def test_the_text_report_is_the_same_again_and_holds_no_path_or_time(crawled, tmp_path):
    assert clew.report(crawled.state, output=tmp_path / "again.txt").read_text("utf-8") == crawled.report
    assert tmp_path.name not in crawled.report
    assert "load time" not in crawled.report.lower()
    order = ["Unique pages: 4", "Top 50 words", "Site figures", "How this crawl", "Downloaded URLs", "Trap URLs"]
    assert sorted(order, key=crawled.report.index) == order


def test_each_format_has_its_own_file_beside_the_report(crawled, tmp_path):
    assert clew.report(crawled.state, format="html") == tmp_path / "analytics.html"
    assert clew.report(crawled.state, format="json") == tmp_path / "analytics.json"
    assert clew.report(crawled.state, output=tmp_path / "named.html").read_text("utf-8").startswith("<!doctype html>")
    assert (tmp_path / "analytics.txt").read_text("utf-8") == crawled.report


@pytest.mark.parametrize("options", [{"format": "pdf"}, {"max_pages": 3}, {"stopwords": "klingon"}])
def test_a_wrong_option_is_refused_and_leaves_the_report_alone(crawled, tmp_path, options):
    with pytest.raises(clew.UsageError):
        clew.report(crawled.state, **options)
    assert (tmp_path / "analytics.txt").read_text("utf-8") == crawled.report
