"""The starter code's Corpus, as a student's own loop uses it."""

import os
from pathlib import Path

import pytest

from clew.archives.record import file_name
from clew.errors import ClewError
from clew.models import Response
from corpus import Corpus
from tests.archives.test_corpus import record
from tests.builders import HTML, build

SEED = "http://www.ics.uci.edu/"
PAGES = {
    SEED: "<p>Home",
    SEED + "a%20b": "<p>Spaced",
    SEED + "dir": Response(SEED + "dir", 200, HTML, b"<p>", final_url=SEED + "dir/"),
    SEED + "paper": Response(SEED + "paper", 200),
}


@pytest.fixture
def folder(tmp_path):
    return build("cbor", tmp_path, PAGES)


def test_a_records_path_is_named_by_the_hash_of_its_key(folder):
    expected = str(folder / "24db475278923194bde6af693d038bb1763d83d9f28a6d55fd5809c7")
    assert Corpus(str(folder)).get_file_name("https://www.ics.uci.edu#top") == expected


def test_a_page_comes_in_the_starters_dict(folder):
    corpus = Corpus(folder)
    assert corpus.fetch_url(SEED) == {
        "url": SEED,
        "content": b"<p>Home",
        "http_code": 200,
        "content_type": "text/html; charset=utf-8",
        "size": os.path.getsize(corpus.get_file_name(SEED)),
        "is_redirected": False,
        "final_url": None,
    }


@pytest.mark.parametrize("url", [SEED + "absent", "http://[YOUR_IP]", "mailto:a@b", "", "\ud800"], ids=ascii)
def test_anything_without_a_record_is_a_404(folder, url):
    assert Corpus(folder).get_file_name(url) is None
    assert Corpus(folder).fetch_url(url) == {
        "url": url,
        "content": None,
        "http_code": 404,
        "content_type": None,
        "size": 0,
        "is_redirected": False,
        "final_url": None,
    }


def test_a_redirect_gives_its_final_url(folder):
    data = Corpus(folder).fetch_url(SEED + "dir")
    assert (data["is_redirected"], data["final_url"]) == (True, SEED + "dir/")


def test_a_record_without_a_body_has_empty_content(folder):
    data = Corpus(folder).fetch_url(SEED + "paper")
    assert (data["http_code"], data["content"], data["content_type"]) == (200, b"", None)


def test_a_link_with_a_raw_space_finds_its_record(folder):
    assert Corpus(folder).fetch_url(SEED + "a b")["content"] == b"<p>Spaced"


def test_a_lower_case_content_type_is_found(folder):
    (folder / file_name("h/x")).write_bytes(record(http_headers={b"content-type": b"text/plain"}))
    assert Corpus(folder).fetch_url("http://h/x")["content_type"] == "text/plain"


def test_a_damaged_record_does_not_raise(folder):
    Path(Corpus(folder).get_file_name(SEED)).write_bytes(b"\xa5")
    data = Corpus(folder).fetch_url(SEED)
    assert (data["http_code"], data["content"]) == (499, b"")


def test_another_edition_is_refused_with_a_remedy(tmp_path):
    with pytest.raises(ClewError, match="clew command"):
        Corpus(build("json", tmp_path, PAGES))
