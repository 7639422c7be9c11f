import gzip
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

import psutil
import pytest

import clew
from clew.models import Response
from clew.parsing.words import words_of
from clew.text.languages import language_of
from clew.workers.processes import ProcessPool
from tests.conftest import ROOT
from tests.corpora import HOME, prose
from tests.text.sites import blog

GERMAN = "Die Brücke und der Fluss sind von der Stadt nicht zu sehen. "
ENGLISH = "The bridge and the river can not be seen from the town, where dogs die. "
JAPANESE = "新しいパッケージを探して、そのパッケージの説明を読みます。"


def linked(pages):
    return {"/": "".join(f'<a href="{path}"></a>' for path in pages), **pages}


def listed(crawled, name="top_own_words", **options):
    return {row["word"]: row for row in clew.summary(crawled.state, **options)["answers"][name]}


def test_the_template_is_in_the_top_words_and_not_in_the_own_words(crawl_of):
    crawled = crawl_of(blog(lambda n: f"<p>Otters, {n + 10} otters.</p>"))
    assert listed(crawled, "top_words")["cookies"] == {"word": "cookies", "count": 27, "pages": 9, "source": None}
    assert not {"cookies", "september"} & listed(crawled).keys()
    assert "Top 50 own words" in crawled.report
    assert ["1.", "otters", "16", "on", "8", "pages"] in map(str.split, crawled.report.splitlines())


@pytest.mark.parametrize("stem", [False, True])
def test_own_words_are_a_plain_count_of_the_main_text_however_small_a_batch_is(crawl_of, monkeypatch, stem):
    monkeypatch.setattr("clew.reports.top_words.BATCH_WORDS", 300)
    chance = random.Random(1)
    words = ["wren", "wrens", "kingfisher", "kingfishers", "überraschungsvogel", "überraschungsvögel", "the"]
    crawled = crawl_of(blog(lambda n: f"<p>{' '.join(chance.choices(words, k=9))}</p>"))
    fold = {"wrens": "wren", "kingfisher": "kingfish", "kingfishers": "kingfish"}.get if stem else {}.get
    pages = [
        [fold(word, word) for word in words_of(row["main_text"].encode()).decode().split() if len(word) > 1]
        for row in crawled.rows("documents")
    ]
    counts = Counter(word for page in pages for word in page)
    expected = sorted(counts, key=lambda word: (-counts[word], word))[:8]
    assert [
        (word, row["count"], row["pages"]) for word, row in listed(crawled, top=8, stopwords="none", stem=stem).items()
    ] == [(word, counts[word], sum(word in page for page in pages)) for word in expected]


def test_a_word_that_leads_in_no_batch_can_lead_in_all(crawl_of, monkeypatch):
    monkeypatch.setattr("clew.reports.top_words.BATCH_WORDS", 0)
    crawled = crawl_of(linked({f"/{n}": f"<p>{f'bird{n} ' * 5} otter" for n in range(6)}))
    assert listed(crawled, top=1) == {"otter": {"word": "otter", "count": 6, "pages": 6, "source": None}}


@pytest.mark.parametrize("killed", [False, True])
def test_workers_give_the_report_that_one_process_does(crawl_of, monkeypatch, tmp_path, killed):
    crawled, pools = crawl_of(blog(), workers=2), []

    def started(*arguments):
        pools.append(pool := ProcessPool(*arguments))
        if killed:
            psutil.Process(pool.pids[0]).kill()
        return pool

    monkeypatch.setattr("clew.reports.top_words.ProcessPool", started)
    clew.report(crawled.state, output=tmp_path / "small.txt", parallel=True)
    monkeypatch.setattr("clew.reports.top_words.BATCH_WORDS", 0)
    monkeypatch.setattr("clew.reports.top_words.MIN_PARALLEL_PAGES", 3)
    clew.report(crawled.state, output=tmp_path / "unguarded.txt")
    assert not pools
    assert clew.report(crawled.state, output=tmp_path / "large.txt", parallel=True).read_text("utf-8") == crawled.report
    assert len(pools) == 1


def test_a_page_adds_words_by_the_kind_that_it_has_now(crawl_of):
    crawled = crawl_of(linked({"/a": "<p>Otters swim.", "/b": "<p>Herons wade."}))
    with closing(sqlite3.connect(crawled.state / "crawl.sqlite3")) as connection, connection:
        connection.execute("UPDATE pages SET content = 'data' WHERE url LIKE '%/b'")
    assert listed(crawled, "top_words").keys() == {row["word"] for row in crawled.rows("words")} == {"otters", "swim"}


def test_the_totals_of_a_tokenizer_outlive_format_2(tmp_path):
    saved = tmp_path / "crawl.sqlite3"
    saved.write_bytes(gzip.decompress((ROOT / "tests/released/format-2.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(saved)) as connection:
        connection.executescript("""
            INSERT INTO meta VALUES ('own_tokenizer', 'true');
            DELETE FROM words;
            INSERT INTO words VALUES ('Otter', 2, 1), ('C++', 0, 7);
            INSERT INTO word_log VALUES (1, '{"Otter": 1, "a\\"b": 2, "Otter": 1}');
        """)
    assert [tuple(row.values()) for row in clew.export("words", tmp_path)] == [("Otter", 4), ('a"b', 2)]
    assert clew.summary(tmp_path, count_all=True, top=2)["answers"]["top_words"] == [
        {"word": "C++", "count": 7},
        {"word": "Otter", "count": 5},
    ]


def test_a_word_names_the_folder_that_gives_most_of_it(crawl_of):
    pages = {f"/news/{n}": f"<p>{prose(n)} Lunch. {'They married.' * (n == 0)}</p>" for n in range(6)}
    pages |= {f"/~dan/tree/{n}/": f"<p>{prose(n + 10)} Lunch. {'They married. ' * 3}</p>" for n in range(3)}
    crawled = crawl_of(linked(pages))
    for name in ("top_words", "top_own_words"):
        words = listed(crawled, name)
        assert (words["married"]["pages"], words["lunch"]["source"]) == (4, None)
        assert words["married"]["source"] == {"folder": "www.ics.uci.edu/~dan/tree/", "share": 0.9}
    assert "on 4 pages, 90% from www.ics.uci.edu/~dan/tree/" in crawled.report


def test_pages_marked_noindex_add_no_own_words_unless_the_whole_site_is(crawl_of):
    noindex = '<meta name="robots" content="noindex">'
    pages = linked({"/a": "<p>Otters swim.</p>", "/history": f"{noindex}<p>Revision by admin.</p>"})
    assert listed(crawl_of(pages, "public")).keys() == {"otters", "swim"}
    assert "revision" in listed(crawl_of(pages | {"/": noindex + pages["/"]}, "staging"))


def test_each_page_loses_its_own_languages_stop_words_unless_lists_are_given(crawl_of):
    crawled = crawl_of(linked({"/de": f"<p>{GERMAN * 5}", "/en": f"<p>{ENGLISH * 3}", "/ja": f"<p>{JAPANESE * 4}"}))
    own = listed(crawled)
    assert [own[word]["count"] for word in ("brücke", "bridge", "die", "パッケージ")] == [5, 3, 3, 8]
    assert not {"der", "und", "the", "その", "ます"} & own.keys()
    assert "der" in listed(crawled, "top_words")
    assert listed(crawled, stopwords="english")["die"]["count"] == 8
    for several in ("english,german,ja", ["en", "de", "ja"]):
        assert not {"die", "the", "その"} & listed(crawled, stopwords=several).keys()
    with pytest.raises(clew.UsageError, match='"klingon" is neither'):
        listed(crawled, stopwords="english,klingon")


def test_a_file_among_several_stop_lists_is_used_and_never_overwritten(crawl_of, tmp_path):
    (mine := tmp_path / "mine.txt").write_text("bridge")
    crawled = crawl_of({"/": f"<p>{ENGLISH}"}, stopwords=f"english,{mine}")
    assert {"bridge", "river", "the"} & listed(crawled).keys() == {"river"}
    with pytest.raises(clew.UsageError, match="a file that the crawl reads"):
        clew.report(crawled.state, output=mine)


@pytest.mark.parametrize(
    ("text", "declared", "expected"),
    [
        (GERMAN, "en-US", "de"),
        (ENGLISH, "de", "en"),
        ("Het is niet zo dat de brug over de rivier ook voor fietsers is.", None, "nl"),
        ("Nie wiem, czy ten most jest już otwarty dla wszystkich, ale bardzo się cieszę.", None, "pl"),
        ("Старый мост стоит над тихой рекой, и его видно из города.", "en", "ru"),
        ("我们在北京大学学习计算机科学", None, "zh"),
        (JAPANESE, None, "ja"),
        (f"sudo apt-get install the-package and its friends; apt-cache search name {JAPANESE}", None, "ja"),
        ("Giovanni Müller, Pierre Kowalski, José Lindqvist", None, None),
        ("Giovanni Müller, Pierre Kowalski, José Lindqvist", "pt-BR", "pt"),
        ("", "<b>", None),
    ],
)
def test_a_clear_text_overrules_the_declared_language(text, declared, expected):
    assert language_of(text.encode(), declared) == expected


def test_feeds_and_json_are_not_prose(crawl_of):
    bodies = {
        "/feed": ("text/xml", f"<?xml version='1.0'?><rss><item>{prose(1)}</item></rss>"),
        "/row": ("application/json", json.dumps({"text": prose(2)})),
        "/rows": ("text/plain", json.dumps([{"text": prose(3)}])),
        "/notes": ("text/plain", f"[1] {prose(4)}"),
    }
    pages = {
        path: Response(HOME + path[1:], 200, (("content-type", kind),), body.encode())
        for path, (kind, body) in bodies.items()
    }
    assert [row["kind"] for row in crawl_of(linked(pages)).rows("documents")][1:] == ["data", "data", "data", "prose"]


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("fr", "C'est la rivière qu'il a vue d'un pont, aujourd'hui.", {"rivière", "vue", "pont", "aujourd'hui"}),
        ("el", "Η Αθήνα είναι για τους επισκέπτες.", {"αθήνα", "επισκέπτες".casefold()}),
        ("tr", "Ankara bir şehir ve çok büyük.", {"ankara", "şehir", "büyük"}),
    ],
)
def test_a_languages_commonest_words_and_their_contractions_are_no_own_words(crawl_of, language, text, words):
    assert listed(crawl_of({"/": f"<html lang={language}><p>{text}"})).keys() == words
