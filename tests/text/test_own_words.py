import json
import random
from collections import Counter

import pytest

import clew
from clew.models import Response
from clew.parsing.words import words_of
from clew.text.languages import language_of
from clew.text.matching import Matcher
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
def test_own_words_are_a_plain_count_of_the_main_text_however_few_a_pass_takes(crawl_of, monkeypatch, stem):
    monkeypatch.setattr("clew.reports.top_words.CANDIDATES", (3, 7))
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


def test_the_matcher_agrees_with_a_plain_search():
    chance = random.Random(2)
    words = sorted({"a" * chance.randrange(20) + "".join(chance.choices("abé", k=3)) for _ in range(600)})
    wanted, texts = words[::3], [chance.choices(words, k=n % 5 * 100) for n in range(12)]
    found = Matcher(wanted).find(["  ".join(text).encode() for text in texts])
    assert [(text, wanted[word]) for text, word in zip(*found, strict=True)] == [
        (at, word) for at, text in enumerate(texts) for word in text if word in wanted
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
