import json

import pytest

import clew
from clew.text.terms import phrases_of, snippet_of
from tests import running
from tests.corpora import HOME, prose
from tests.text.sites import blog, only

EXTRAS = {
    1: "A recipe for orange Marmalade, from a café in Łódź.",
    2: "Marmalade, marmalade and more marmalade: orange, and a recipe.",
    3: "新しいパッケージの説明を読みます。 Η οδός. हिन्दी भाषा",
    4: "NOT what you would say, or NEAR it: x_y and C++.",
}


def site():
    return blog(lambda n: f"<p>{EXTRAS[n]}</p>" if n in EXTRAS else "")


def found(state, query, **options):
    return [row["url"].removeprefix(f"{HOME}post/") for row in clew.search(query, state, **options)]


def test_queries_find_own_text_in_order_of_rank(crawl_of):
    state = crawl_of(site()).state
    expected = {
        "marmalade": ["2", "1"], "cookies": [], "recipe ORANGE cafe": ["1"], '"orange marmalade"': ["1"],
        "“marmalade orange”": ["2"], "lodz": ["1"], "cafe\u0301": ["1"], "marmalade otters": [], "パッケージ": ["3"],
        "説明 パッケージを": ["3"], '"明説"': [], '"パッケージを"': [], "ΟΔΟΣ": ["3"],
        "हिन्दी": ["3"], "हन्द": [], '"post 5"': ["5"],
    }  # fmt: skip
    assert {query: found(state, query) for query in expected} == expected
    assert found(state, "marmalade", limit=1) == ["2"]


def test_no_query_is_syntax(crawl_of):
    state = crawl_of(site()).state
    for query in (
        "NOT",
        "OR NEAR(",
        'say "NOT',
        "-what",
        "say*",
        "^say",
        "x_y",
        "C++",
        "say\0",
        "say \ud800",
        "{say}:",
    ):
        assert found(state, query) == ["4"], query
    for query in ("", '"', '""', "*", "'; DROP TABLE texts; --", "title:say", " ".join(map(str, range(5000)))):
        assert found(state, query) == [], query


def test_a_snippet_shows_and_marks_the_match():
    text = f"Cafe\n{prose(1)} We met at the Café Noir at noon. {prose(2)}"
    pieces = snippet_of(text, phrases_of('"cafe noir" noon'))
    snippet = "".join(text for text, _ in pieces)
    assert [text for text, is_match in pieces if is_match] == ["Café Noir", "noon"]
    assert snippet[0] == snippet[-1] == "…"
    assert len(snippet) <= 202


def test_the_index_is_built_once_and_again_when_stale_or_damaged(crawl_of, crawl):
    state, calls = crawl_of(site(), max_pages=3).state, []
    index = state / "crawl.sqlite3-search"
    assert not index.exists()
    for _ in range(2):
        assert found(state, "marmalade", on_progress=lambda *counts: calls.append(counts)) == ["1"]
    assert calls == [(1, 3), (2, 3), (3, 3)]
    crawl(max_pages=100)
    assert found(state, "marmalade") == ["2", "1"]
    index.write_bytes(b"junk" * 1000)
    assert found(state, "marmalade") == ["2", "1"]
    crawl(restart=True)
    assert not index.exists()


def test_the_command_prints_rows_and_keeps_page_text_harmless(crawl_of, tmp_path):
    state = crawl_of(blog(only(3, "<p>Marmalade \u202e is -5 degrees.</p>"))).state
    rows = running.clew("search", "marmalade", "-5", "--state", state, "--format", "jsonl", cwd=tmp_path)
    row = json.loads(rows.stdout)
    assert (row["url"], row["title"]) == (f"{HOME}post/3", "Post 3 - Marsh Diary")
    assert row["snippet"] == "Marmalade \u202e is -5 degrees."
    assert "Marmalade \ufffd is" in running.clew("search", "marmalade", "--state", state, cwd=tmp_path).stdout
    with pytest.raises(clew.UsageError, match="--limit"):
        clew.search("marmalade", state, limit=0)


def test_a_korean_word_is_found_with_its_particle(crawl_of):
    state = crawl_of(blog(only(3, "<p>오늘 도서관에서 책을 읽었습니다.</p>"))).state
    assert [found(state, query) for query in ("도서관", "책", "관도서")] == [["3"], ["3"], []]


def test_the_signs_of_a_name_count(crawl_of):
    texts = {1: "C++17 in Notepad++", 2: "Café games in C# and ASP.NET", 3: "Vitamin C, a fishing net, and a+b"}
    state = crawl_of(blog(lambda n: f"<p>{texts.get(n, '')}</p>")).state
    expected = {
        "C++": ["1"], "c#": ["2"], "C♯": ["2"], "C": ["3"], "notepad": ["1"], "notepad++": ["1"], ".NET": ["2"],
        "a+b": ["3"], '"in C#"': ["2"],
    }  # fmt: skip
    assert {query: found(state, query) for query in expected} == expected
    pieces = snippet_of("C, C# and C++ in Notepad++", phrases_of("c++ notepad++"))
    assert [text for text, is_match in pieces if is_match] == ["C++", "Notepad++"]


def test_a_phrase_stays_in_one_block_but_runs_over_the_lines_of_a_text_file(crawl_of):
    pages = blog(only(1, '<ul><li>sea salt<li>marsh samphire</ul><p>See <a href="/post/notes.txt">my notes</a>.</p>'))
    state = crawl_of(pages | {"/post/notes.txt": "We walked over the salt\nmarsh at noon."}).state
    assert (found(state, '"salt marsh"'), found(state, "salt marsh samphire")) == (["notes.txt"], ["1"])
    assert snippet_of("sea salt\nmarsh samphire", phrases_of('"salt marsh"')) == [("sea salt marsh samphire", False)]
