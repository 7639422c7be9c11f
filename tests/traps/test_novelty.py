import numpy as np
import pytest

from clew.models import Page, Response
from clew.parsing import parse
from clew.parsing.fingerprint import fingerprints
from clew.store.database import writing
from clew.store.folder import StateFolder
from clew.traps import novelty, shapes
from clew.traps.novelty import Novelty
from tests.traps.zoo import WORDS, article


def phrases(html, url="http://example.test/"):
    body = html.encode()
    page = parse(Response(url, 200, (("content-type", "text/html"),), body))
    return set(np.frombuffer(fingerprints([(page, url, body)])[0].phrases, "<u4").tolist())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("<p>Events on Monday 3 March 2031</p>", "<p>Events on Friday 14 June 1999</p>"),
        ("<li>red mug</li><li>tall blue vase</li>", "<li>tall blue vase</li><li>red mug</li>"),
        ("<p>Some words here</p><a href=/a>one link</a>", "<p>Some words here</p><a href=/b>quite another</a>"),
        ("<p>Some Words, here!</p>", "<p>some words here</p>"),
    ],
    ids=["dates and numbers", "order of blocks", "text of links", "case and punctuation"],
)
def test_phrases_do_not_depend_on(first, second):
    assert phrases(first) == phrases(second) != set()


def test_words_that_echo_the_url_make_no_new_phrases():
    said = "<title>Results for {0}</title><p>You looked for {0} on this site today</p>".format
    assert phrases(said("otters"), "http://x.test/?q=otters") == phrases(said("newts"), "http://x.test/?q=newts")
    assert phrases(said("otters")) != phrases(said("newts"))


def test_a_fingerprint_does_not_depend_on_the_rest_of_its_batch():
    bodies = [b"", b"<p>otters", "<p>日本語の文章です".encode(), *(article(n).encode() for n in range(40))]
    urls = [f"http://x.test/{WORDS[n]}/otters" for n in range(len(bodies))]
    headers = (("content-type", "text/html"),)
    pages = [(parse(Response(url, 200, headers, body)), url, body) for url, body in zip(urls, bodies, strict=True)]
    assert fingerprints(pages) == [fingerprints([page])[0] for page in pages]


def test_a_million_different_phrases_spread_over_the_whole_table():
    generator = np.random.default_rng(0)
    letters = generator.integers(ord("a"), ord("z") + 1, (125, 8000, 6), np.uint8)
    letters[:, :, -1] = ord(" ")
    pages = [(Page(text=text.tobytes(), word_count=8000), "http://x.test/", b"") for text in letters]
    bits = np.frombuffer(b"".join(each.phrases for each in fingerprints(pages)), "<u4") % novelty.BITS
    assert len(np.unique(bits)) > 995_000  # chance alone makes 1,900 of them share a bit


def test_one_changed_word_makes_four_new_phrases():
    said = "<p>a b c d e f {} h i j k l m</p>".format
    assert len(phrases(said("g")) - phrases(said("z"))) == 4


@pytest.mark.parametrize("log_limit", [novelty.LOG_LIMIT, 3000], ids=["from the log", "from the saved table"])
def test_the_table_agrees_with_a_set_across_checkpoints(tmp_path, monkeypatch, log_limit):
    monkeypatch.setattr(novelty, "LOG_LIMIT", log_limit)
    generator, seen = np.random.default_rng(1), set()
    for _ in range(4):
        with writing(StateFolder(tmp_path)) as store:
            table = Novelty(store)
            pages = [np.unique(generator.integers(0, 20_000, 400)).astype("<u4") for _ in range(7)]
            for page in pages:
                assert table.add(page.tobytes()) == len(set(page.tolist()) - seen)
                seen.update(page.tolist())
            table.flush()
            store.commit()


def test_a_full_table_forgets_and_so_errs_toward_new(tmp_path, monkeypatch):
    monkeypatch.setattr(novelty, "FULL", 10)
    first, second = np.arange(6, dtype="<u4").tobytes(), np.arange(6, 12, dtype="<u4").tobytes()
    with writing(StateFolder(tmp_path)) as store:
        table = Novelty(store)
        assert [table.add(each) for each in (first, first, second, first)] == [6, 0, 6, 6]


@pytest.mark.parametrize(
    "text",
    ["8235628ca347a3b5", "1577836800", "k3j9x2m8q1zp", "aB3xK9QmZp2LwT7v", "123e4567-e89b-12d3-a456-426614174000"],
)
def test_tokens_are_recognised(text):
    assert shapes.is_token(text)


@pytest.mark.parametrize(
    "text", ["cs122b-2018-spring", "results_vs_AverageAI_w8_h8_g1", "20190301", "AnnualReport2019", "facebook"]
)
def test_names_are_not_tokens(text):
    assert not shapes.is_token(text)
