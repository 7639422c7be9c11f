import hashlib
import os
from urllib.parse import urlparse

import cbor2
import pytest

from clew.archives.corpus import write_corpus
from clew.archives.detect import open_archive
from clew.archives.directory import MAX_RECORD_BYTES, BadRecord
from clew.archives.record import course_key, decode, file_name
from clew.errors import ClewError
from clew.models import Failure, Response
from clew.urls import normalise
from tests.builders import HTML

URL = "http://site.test/a"


def course_name(url):
    """The course's rule, in the slow and obvious way."""
    parts = urlparse(url)
    key = parts.netloc + parts.path.removesuffix("/") + (f"?{parts.query}" if parts.query else "")
    return hashlib.sha224(key.encode()).hexdigest()


def wrap(value):
    if value is None:
        return {b"type": 5}
    if isinstance(value, dict):
        return {b"type": 11, b"value": [{b"k": wrap(k), b"v": wrap(v)} for k, v in value.items()]}
    if isinstance(value, list):
        return {b"type": 10, b"value": [wrap(item) for item in value]}
    return {b"type": {int: 1, float: 2, bytes: 3, str: 3, bool: 4}[type(value)], b"value": value}


def record(**fields):
    return cbor2.dumps({name.encode(): wrap(value) for name, value in ({"http_code": 200} | fields).items()})


def fetch(folder, url=URL):
    archive = open_archive(folder)
    return archive.read(archive.place(archive.locate(url)), url)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / course_name(URL)).write_bytes(data)
        return fetch(tmp_path)

    return read


def test_the_seed_has_the_name_that_the_course_gives_it():
    name = file_name(course_key("http://www.ics.uci.edu/"))
    assert name == "24db475278923194bde6af693d038bb1763d83d9f28a6d55fd5809c7"


@pytest.mark.parametrize("start", ["http://h", "https://u;x:p@h:81", "//h"])
@pytest.mark.parametrize(
    "rest", ["", "/", "//", "/a/", "/a;s=1", "/a/;s", "/a;s/b", "/a;s/", "?q", "/a?", "/a/?x=/;y/", "/a#b?c"]
)
def test_the_key_agrees_with_urlparse(start, rest):
    assert file_name(course_key(start + rest)) == course_name(start + rest)


@pytest.mark.parametrize(
    ("stored", "linked"),
    [
        ("/a b", "/a%20b"),
        ("/café", "/caf%C3%A9"),
        ("/a%20é", "/a%20%C3%A9"),
        ('/é {x}?q="it\'s"', '/é {x}?q="it\'s"'),
        ("/%7Eann", "/~ann"),
        ("/%7eann/a b", "/~ann/a%20b"),
        ("/~ann", "/%7Eann"),
    ],
)
def test_a_record_stored_under_a_raw_spelling_is_found(tmp_path, stored, linked):
    (tmp_path / course_name("http://h" + stored)).write_bytes(record())
    assert open_archive(tmp_path).locate(normalise("http://h" + linked)) == "h" + stored


def test_the_normalised_spelling_comes_first_and_then_the_pages_own(tmp_path):
    for url in ("http://H/x/../a", "http://h/b%20c", "http://h/b c"):
        (tmp_path / course_name(url)).write_bytes(record())
    archive = open_archive(tmp_path)
    assert archive.locate("http://h/a") is None
    assert archive.locate("http://h/a", "http://H/x/../a") == "H/x/../a"
    assert archive.locate("http://h/b%20c", "http://h/b c") == "h/b%20c"


def test_headers_are_lower_cased_and_stale_ones_dropped(read):
    headers = {b"Content-type": b"text/html", "Content-Encoding": "gzip", b"Content-Length": 3}
    response = read(record(raw_content=b"caf\xe9", http_headers=headers | {b"Vary": [b"a", "b"], b"X": b"\xe9"}))
    assert response.headers == (("content-type", "text/html"), ("vary", "a, b"), ("x", "é"))
    assert (response.body, response.size, response.charset) == (b"caf\xe9", 4, None)


def test_a_text_body_is_given_as_utf8_and_says_so(read):
    response = read(record(raw_content="café"))
    assert (response.body, response.charset) == ("café".encode(), "utf-8")


@pytest.mark.parametrize("fields", [{}, {"raw_content": None, "http_headers": None}, {"http_code": 200.0}])
def test_a_success_may_have_no_body(read, fields):
    assert read(record(error_reason="Mime does not match", **fields)) == Response(URL, 200)


def test_499_is_a_failure_to_connect_and_400_a_status(read):
    response = read(record(http_code=499))
    assert (response.status, response.failure.cause) == (0, "connect")
    assert read(record(http_code=400)) == Response(URL, 400)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (None, None),
        ("HTTP://Site.test:80/a#top", None),
        (URL + "/", URL + "/"),
        (b"https://login.test/?to=a b", "https://login.test/?to=a%20b"),
    ],
)
def test_the_final_url_is_normalised_and_given_only_when_it_differs(read, stored, expected):
    assert read(record(is_redirected=True, final_url=stored)).final_url == expected


def test_a_final_url_that_is_no_url_is_a_bad_redirect(read):
    assert read(record(final_url="http://[x")).failure.cause == "bad-redirect"


@pytest.mark.parametrize(
    "data",
    [
        b"",
        record(raw_content=b"x" * 50)[:-9],
        b"<html>",
        cbor2.dumps([1]),
        cbor2.dumps({b"http_code": 200}),
        record(http_code=float("inf")),
        record(raw_content=7),
        record(http_headers="text"),
        b"\x81" * 100_000,
        b"\x5b" + b"\x7f" * 8,
    ],
    ids=range(10),
)
def test_a_truncated_or_foreign_file_is_a_bad_record(read, data):
    response = read(data)
    assert (response.status, response.failure.cause) == (0, "bad-record")


def test_an_oversized_file_is_too_large(tmp_path):
    with open(tmp_path / course_name(URL), "wb") as file:
        file.truncate(MAX_RECORD_BYTES + 1)
    assert fetch(tmp_path).failure.cause == "too-large"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_a_records_place_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / course_name(URL))
    assert fetch(tmp_path).failure.cause == "bad-record"


def test_an_emptied_mount_point_is_a_vanished_corpus(tmp_path):
    (tmp_path / course_name(URL)).write_bytes(record())
    archive = open_archive(tmp_path)
    (tmp_path / course_name(URL)).rename(tmp_path / ".DS_Store")
    with pytest.raises(ClewError, match="disconnected"):
        archive.locate(URL)


def test_strays_and_damage_leave_the_signature_alone(tmp_path):
    (tmp_path / course_name(URL)).write_bytes(record())
    before = open_archive(tmp_path).signature
    for name in (".DS_Store", "notes.txt", "z" * 56, "._" + course_name(URL), course_name(URL)):
        (tmp_path / name).write_bytes(b"?")
    assert open_archive(tmp_path).signature == before


def test_two_exports_of_one_site_have_different_signatures(tmp_path):
    for text in ("old", "new"):
        write_corpus(tmp_path / text, [Response(URL, 200, HTML, text.encode())], [URL])
    assert open_archive(tmp_path / "old").signature != open_archive(tmp_path / "new").signature


@pytest.mark.parametrize("text", ["{", "[]", '{"seeds": "http://h/"}', '{"scope": [1]}'])
def test_a_damaged_manifest_is_named(tmp_path, text):
    write_corpus(tmp_path, [Response(URL, 200)], [URL])
    (tmp_path / "clew-corpus.json").write_text(text)
    with pytest.raises(ClewError, match=r"clew-corpus\.json .* is damaged"):
        open_archive(tmp_path).seeds()


def test_written_records_have_the_courses_name_and_shape(tmp_path):
    assert write_corpus(tmp_path, [Response(URL, 200, HTML, b"<p>", final_url=URL + "/")], [URL]) == []
    assert cbor2.loads((tmp_path / course_name(URL)).read_bytes()) == cbor2.loads(
        record(
            http_headers={b"Content-Type": b"text/html; charset=utf-8"},
            raw_content=b"<p>",
            is_redirected=True,
            final_url=URL + "/",
            download_complete=True,
            url=URL,
        )
    )


def test_a_failed_fetch_is_written_as_499(tmp_path):
    write_corpus(tmp_path, [Response(URL, failure=Failure("dns", "no such host"))], [URL])
    assert fetch(tmp_path).failure.cause == "connect"


def test_urls_that_share_a_key_are_reported_and_the_first_is_kept(tmp_path):
    urls = [URL, URL + "/", "https://site.test/a"]
    collisions = write_corpus(tmp_path, (Response(url, 200, HTML, url.encode()) for url in urls), [URL])
    assert collisions == [(URL, urls[1]), (URL, urls[2])]
    assert fetch(tmp_path).body == URL.encode()


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "redirect",
    [Response(URL, 301, location=URL + "/"), Response(URL, 200, HTML, b"<p>", final_url=URL + "/")],
)
def test_an_added_slash_is_no_collision(tmp_path, redirect, order):
    assert write_corpus(tmp_path, [redirect, Response(URL + "/", 200, HTML, b"<p>")][::order], [URL]) == []
    assert fetch(tmp_path) == Response(URL, 200, HTML, b"<p>", 3, final_url=URL + "/")


def test_a_chain_of_redirects_within_one_key_is_no_collision(tmp_path):
    secure = "https://site.test/a"
    chain = [Response(URL, 301, location=secure), Response(secure, 301, location=secure + "/")]
    assert write_corpus(tmp_path, [*chain, Response(secure + "/", 200, HTML, b"<p>")], [URL]) == []
    assert fetch(tmp_path) == Response(URL, 200, HTML, b"<p>", 3, final_url=secure + "/")


def test_a_folder_that_holds_anything_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(ClewError, match="not an empty folder"):
        write_corpus(tmp_path, [Response(URL, 200)], [URL])
    assert os.listdir(tmp_path) == ["thesis.tex"]


def test_a_record_that_multiplies_a_value_by_referring_to_it_is_refused():
    value = [b"a"]
    for _ in range(60):
        value = [value, value]
    header = {b"k": {b"value": b"Server"}, b"v": {b"value": {b"": value}}}
    fields = {b"http_code": {b"value": 200}, b"http_headers": {b"value": [header]}}
    with pytest.raises(BadRecord, match="not a corpus record"):
        decode(cbor2.dumps(fields, value_sharing=True))
