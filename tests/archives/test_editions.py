import json

import pytest

from clew.archives.detect import open_archive
from clew.errors import ClewError
from tests.builders import build

URL = "http://site.test/caf%C3%A9"


def fetch(path, url=URL):
    archive = open_archive(path)
    return archive.read(archive.place(archive.locate(url)), url)


@pytest.fixture
def page_file(tmp_path):
    return next(build("json", tmp_path, {URL: "<p>"}).glob("*/*.json"))


@pytest.fixture
def bookkeeping(tmp_path):
    return build("raw", tmp_path, {URL: "<p>"}) / "bookkeeping.json"


@pytest.mark.parametrize("format", ["raw", "json"])
def test_a_folders_slash_is_restored_for_its_relative_links(format, tmp_path):
    assert fetch(build(format, tmp_path, {URL + "/": "<p>"})).final_url == URL + "/"


def test_raw_pages_take_the_scheme_of_the_link(tmp_path):
    assert fetch(build("raw", tmp_path, {"http://h/a/": "<p>"}), "https://h/a/").final_url is None


@pytest.mark.parametrize("format", ["raw", "json"])
def test_stored_urls_are_normalised_and_one_without_a_fragment_wins(format, tmp_path):
    pages = {URL + "#b": "<p>Part", "https://Site.test/café": "<p>Whole", "http://h/x#only": "<p>Only"}
    path = build(format, tmp_path, pages)
    assert (fetch(path).body, fetch(path, "http://h/x").body) == (b"<p>Whole", b"<p>Only")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_json_is_read_as_any_editor_saves_it(page_file, bookkeeping, encoding):
    page = {"encoding": "ISO-8859-1", "content": "café", "url": "http://site.test/café"}
    page_file.write_text(json.dumps(page, ensure_ascii=False, indent=2), encoding, newline="\r\n")
    response = fetch(page_file.parents[1])
    assert (response.body, response.charset) == ("café".encode(), "utf-8")
    bookkeeping.write_text('{"0\\\\0": " site.test/café "}', encoding)
    assert fetch(bookkeeping.parent).body == b"<p>"


def test_half_a_surrogate_pair_does_not_fail_the_page(page_file):
    page_file.write_text(json.dumps({"url": URL, "content": "a\ud800b"}))
    assert fetch(page_file.parents[1]).body == b"a?b"


def test_a_json_page_cut_short_is_a_bad_record(page_file):
    page_file.write_bytes(page_file.read_bytes()[:-5])
    assert fetch(page_file.parents[1]).failure.cause == "bad-record"


def test_a_json_file_with_no_url_is_left_out_with_a_warning(page_file):
    (page_file.parent / "0.json").write_text("[" * 100_000)
    assert open_archive(page_file.parents[1]).warnings() == [
        "Files left out because they have no usable URL: 1, such as 'site_test/0.json'."
    ]


@pytest.mark.parametrize("text", ["", "{", "[]", "{}", '{"0/0": null}'])
def test_damaged_bookkeeping_is_named(bookkeeping, text):
    bookkeeping.write_text(text)
    with pytest.raises(ClewError, match=r"bookkeeping\.json .* cannot be used"):
        open_archive(bookkeeping.parent).locate(URL)


def test_bookkeeping_may_lie_beside_the_pages_folder(bookkeeping, tmp_path):
    bookkeeping.rename(tmp_path / bookkeeping.name)
    assert fetch(tmp_path).body == b"<p>"


def test_bookkeeping_cannot_lead_out_of_the_corpus(bookkeeping, tmp_path):
    (tmp_path / "private").write_text("mine")
    names = ["../private", "0/../../private", "..\\private", str(tmp_path / "private"), "0/\0"]
    bookkeeping.write_text(json.dumps(dict.fromkeys(names, URL)))
    assert open_archive(bookkeeping.parent).locate(URL) is None


def test_a_listed_page_whose_file_is_missing_is_a_bad_record(bookkeeping):
    (bookkeeping.parent / "0" / "0").unlink()
    assert fetch(bookkeeping.parent).failure.cause == "bad-record"
