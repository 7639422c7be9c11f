import gzip
import os
import subprocess
import sys
import zlib

import brotli
import pytest
import zstandard
from warcio.archiveiterator import ArchiveIterator

from clew.archives import codings, warcfile
from clew.archives.detect import open_archive
from clew.archives.warc import write_warc
from clew.errors import ClewError
from clew.models import Failure, Response
from tests.builders import HTML

URL = "http://site.test/"
TEXT = b"<p>Some words. " * 20
CODERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


def http(body=TEXT, *headers, status="200 OK"):
    return "\r\n".join([f"HTTP/1.1 {status}", "Content-Type: text/html", *headers, "", ""]).encode() + body


def record(block, *fields, url=URL, kind="response"):
    lines = ["WARC/1.0", f"WARC-Type: {kind}", f"WARC-Target-URI: {url}", f"Content-Length: {len(block)}"]
    return "\r\n".join([*lines, *fields, "", ""]).encode() + block + b"\r\n\r\n"


def fetch(archive, url=URL):
    return archive.read(archive.place(archive.locate(url)), url)


@pytest.fixture
def warc(tmp_path):
    def warc(*records):
        (tmp_path / "a.warc").write_bytes(b"".join(records))
        return open_archive(tmp_path / "a.warc")

    return warc


@pytest.mark.parametrize(
    ("name", "seed", "size"),
    [
        ("jwarc/cc.warc.gz", "http://commoncrawl.org/", 20289),
        ("warcio/example-iana.org-chunked.warc", "http://www.iana.org/", 7223),
        ("warcio/example-resource.warc.gz", "http://example.com/", 1303),
        ("warcio/example-wget-bad-target-uri.warc.gz", "http://example.com/", 1270),
        ("warcio/example.arc", "http://example.com/", 1270),
        ("warcio/example.arc.gz", "http://example.com/", 1270),
        ("warcio/example.warc", "http://example.com/", 1270),
        ("warcio/example.warc.gz", "http://example.com/", 1270),
    ],
)
def test_other_tools_archives_read_as_warcio_reads_them(conformance, name, seed, size):
    archive = open_archive(conformance / "warc" / name)
    seeds, sentence = archive.seeds()
    assert (seeds, archive.warnings()) == ([seed], [])
    assert f"first HTML page, {seed}" in sentence
    with open(conformance / "warc" / name, "rb") as file:
        pages = (one for one in ArchiveIterator(file) if one.rec_type in ("response", "resource"))
        expected = next(pages).content_stream().read()
    response = fetch(archive, seed)
    assert (response.status, response.media_type, response.size) == (200, "text/html", size)
    assert response.body == expected


def test_a_space_in_an_arc_url_is_escaped(conformance):
    archive = open_archive(conformance / "warc/warcio/example-space-in-url.arc")
    (seed,), _ = archive.seeds()
    assert "EmailTitle=Examples%20From%20The%20Live%20Web" in seed
    assert fetch(archive, seed).body.rstrip().endswith(b"</html>")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("jwarc/gzip_extra_sl.warc.gz", "no readable http"),
        ("warcio/example-space-in-target-uri.warc.gz", "no readable http"),
        ("warcio/post-test.warc.gz", "no HTML page to start from"),
    ],
)
def test_an_archive_with_nowhere_to_start_says_so(conformance, name, message):
    with pytest.raises(ClewError, match=message):
        open_archive(conformance / "warc" / name).seeds()


def test_a_folder_of_mixed_archives_is_one_source(conformance):
    archive = open_archive(conformance / "warc/warcio")
    assert fetch(archive, "http://www.iana.org/").size == 7223
    assert fetch(archive, "http://httpbin.org/post?foo=bar").media_type == "application/json"


def test_a_redirect_is_a_hop_for_the_loop(warc):
    archive = warc(record(http(b"", "Location: ../b c#top", status="302 Found"), url=URL + "x/a"))
    assert fetch(archive, URL + "x/a").location == URL + "b%20c"


def test_a_redirect_to_no_url_fails(warc):
    archive = warc(record(http(b"", "Location: http://[x", status="301 Moved")))
    assert fetch(archive).failure.cause == "bad-redirect"


def test_the_first_successful_get_is_chosen(warc):
    archive = warc(
        record(http(b"busy", status="503 Busy")),
        record(http(b"posted"), "WARC-Record-ID: <a>"),
        record(b"POST / HTTP/1.1\r\n\r\n", "WARC-Concurrent-To: <a>", kind="request"),
        record(b"HEAD / HTTP/1.1\r\n\r\n", "WARC-Record-ID: <b>", kind="request"),
        record(http(b""), "WARC-Record-ID: <c>", "WARC-Concurrent-To: <b>"),
        record(http(b"first")),
        record(http(b"second")),
    )
    assert fetch(archive).body == b"first"


@pytest.mark.parametrize("block", [http(b""), b"", http(b"", status="304 Not Modified")], ids=range(3))
@pytest.mark.parametrize(
    "field", ["WARC-Payload-Digest: sha1:A", "WARC-Refers-To: <a>", f"WARC-Refers-To-Target-URI: {URL}first"]
)
def test_a_revisit_has_its_originals_body(warc, block, field):
    coded = http(gzip.compress(TEXT), "Content-Encoding: gzip")
    original = record(coded, "WARC-Payload-Digest: sha1:A", "WARC-Record-ID: <a>", url=URL + "first")
    response = fetch(warc(record(block, field, kind="revisit"), original))
    assert (response.url, response.status, response.body) == (URL, 200, TEXT)


def test_a_revisit_without_its_original_is_a_bad_record(warc):
    archive = warc(record(http(b""), "WARC-Payload-Digest: sha1:A", kind="revisit"))
    assert fetch(archive).failure.cause == "bad-record"


@pytest.mark.parametrize("coding", CODERS)
def test_chunks_and_codings_are_undone(warc, coding):
    coded = CODERS[coding](TEXT)
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (coded[:9], coded[9:], b""))
    response = fetch(warc(record(http(chunks, "Transfer-Encoding: Chunked", f"Content-Encoding: {coding}"))))
    assert (response.body, response.headers) == (TEXT, (("content-type", "text/html"),))


@pytest.mark.parametrize("coding", CODERS)
def test_a_body_stored_decoded_under_stale_headers_is_read(warc, coding):
    block = http(TEXT, "Transfer-Encoding: chunked", f"Content-Encoding: {coding}")
    assert fetch(warc(record(block))).body == TEXT


@pytest.mark.parametrize("coding", CODERS)
def test_a_coded_body_cut_short_is_a_bad_record(warc, coding):
    block = http(CODERS[coding](TEXT)[:-5], f"Content-Encoding: {coding}")
    assert fetch(warc(record(block))).failure.cause == "bad-record"


@pytest.mark.parametrize("coding", [*CODERS, "identity"])
def test_a_body_is_inflated_no_further_than_the_limit(warc, coding, monkeypatch):
    monkeypatch.setattr(codings, "MAX_RECORD_BYTES", 10_000)
    monkeypatch.setattr(warcfile, "MAX_RECORD_BYTES", 10_000)
    block = http(CODERS.get(coding, bytes)(bytes(1_000_000)), f"Content-Encoding: {coding}")
    assert fetch(warc(record(block))).failure.cause == "too-large"


def test_a_body_of_several_gzip_members_is_read_whole_and_within_the_limit(warc, monkeypatch):
    def read(coded):
        return fetch(warc(record(http(coded, "Content-Encoding: gzip"))))

    noise = os.urandom(9000)
    members = b"".join(map(gzip.compress, (TEXT, noise, b"", TEXT)))
    assert read(members).body == read(members + b"\0\n").body == TEXT + noise + TEXT
    assert read(members[:-5]).failure.cause == "bad-record"
    monkeypatch.setattr(codings, "MAX_RECORD_BYTES", 10_000)
    assert read(members * 2).failure.cause == "too-large"


def test_a_file_gzipped_whole_is_to_be_unpacked(warc):
    with pytest.raises(ClewError, match="gunzip"):
        warc(gzip.compress(record(http()) + record(http(), url=URL + "b"))).seeds()


@pytest.mark.parametrize("coder", [bytes, gzip.compress])
def test_damage_costs_only_the_records_that_it_touches(warc, coder):
    a, b, c, d = (coder(record(http(os.urandom(500)), url=URL + name)) for name in "abcd")
    archive = warc(a, bytes(40) + b[40:], c, d[:-100])
    assert [fetch(archive, URL + name).size for name in "ac"] == [500, 500]
    assert archive.locate(URL + "b") is None
    assert fetch(archive, URL + "d").failure == Failure("bad-record", "the record is cut short")
    assert "a.warc is damaged or cut short" in archive.warnings()[0]


@pytest.mark.parametrize("name", ["site.warc", "site.warc.gz"])
def test_an_export_passes_warcio_check(tmp_path, name):
    odd = (*HTML, ("x-name", "é\r\nSet-Cookie: a=b"), ("bad name é", "x"), ("set-cookie", "secret"))
    responses = [
        Response(URL, 200, odd, TEXT, fetched_at=86_400),
        Response(URL + "old", 301, location=URL),
        Response(URL + "dir", 200, HTML, b"", final_url=URL + "dir/"),
        Response(URL + "big", 200, HTML, None, 12345),
        Response(URL + "text", 200, (("content-type", "text/html; charset=koi8-r"),), TEXT, charset="utf-8"),
        Response(URL + "down", failure=Failure("connect", "refused")),
    ]
    write_warc(tmp_path / name, iter(responses), [URL])
    check = [sys.executable, "-c", "from warcio.cli import main; main()", "check", "-v", tmp_path / name]
    assert subprocess.check_output(check, text=True).count("digest pass") == 7
    data = (tmp_path / name).read_bytes()
    data = gzip.decompress(data) if name.endswith(".gz") else data
    assert b"WARC-Date: 1970-01-02T00:00:00Z" in data
    assert b"secret" not in data and b"\nSet-Cookie" not in data
    archive = open_archive(tmp_path / name)
    assert fetch(archive, URL + "dir").location == URL + "dir/"
    assert (fetch(archive, URL + "dir/").body, fetch(archive, URL + "big").size) == (b"", 12345)
    assert fetch(archive, URL + "text").headers == HTML
    assert archive.locate(URL + "down") is None


def test_an_interrupted_export_leaves_the_old_file_alone(tmp_path):
    def responses():
        yield Response(URL, 200, HTML, TEXT)
        raise KeyboardInterrupt

    (tmp_path / "site.warc").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_warc(tmp_path / "site.warc", responses(), [URL])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_export_clears_what_a_killed_one_left(tmp_path):
    (tmp_path / f".site.warc.{2**22 + 1}.draft").write_text("half")
    write_warc(tmp_path / "site.warc", [], [URL])
    assert [file.name for file in tmp_path.iterdir()] == ["site.warc"]


def test_an_export_to_a_missing_folder_says_so(tmp_path):
    with pytest.raises(ClewError, match="Cannot write"):
        write_warc(tmp_path / "typo" / "site.warc", [], [URL])


@pytest.mark.parametrize("value", ["café", 'attachment; filename="東京.pdf"', "100%25"])
def test_a_header_value_is_written_as_it_came(tmp_path, value):
    write_warc(tmp_path / "a.warc", [Response(URL, 200, (("x-note", value),), TEXT)], [URL])
    assert f"X-Note: {value}\r\n".encode() in (tmp_path / "a.warc").read_bytes()
    response = fetch(open_archive(tmp_path / "a.warc"))
    assert (response.header("x-note"), response.body) == (value, TEXT)


@pytest.mark.parametrize("field", ["WARC-Truncated: length", "WARC-Segment-Number: 1"])
def test_the_report_names_a_page_that_the_archive_holds_in_part(crawl, tmp_path, field):
    (tmp_path / "a.warc").write_bytes(record(http(), field))
    assert "only the start of it could be read" in crawl(str(tmp_path / "a.warc")).report


@pytest.mark.parametrize("lines", [["gzip, chunked"], ["gzip", "chunked"]])
def test_every_transfer_coding_is_undone(warc, lines):
    body = gzip.compress(TEXT)
    framed = http(b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body), *(f"Transfer-Encoding: {line}" for line in lines))
    assert fetch(warc(record(framed))).body == TEXT


@pytest.mark.parametrize(
    ("date", "seconds"), [("2001-09-09T01:46:40Z", 1e9), ("2001-09-09T01:46:40.5Z", 1e9 + 0.5), ("soon", None)]
)
def test_a_response_has_its_records_date(warc, date, seconds):
    response = fetch(warc(record(http(), f"WARC-Date: {date}")))
    assert (response.body, response.fetched_at) == (TEXT, seconds)
