import csv
import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

import clew
from clew.models import Response
from clew.reports.exports import EXPORTS, FIELDS
from clew.reports.rows import as_csv
from tests import running
from tests.builders import HTML, build
from tests.server import Reply, Site, page

pytestmark = pytest.mark.usefixtures("threads")

HOME = "http://www.ics.uci.edu/"
HOSTILE = "=cmd|'/c calc'!A1 café \x1b[2J\x9b31m\u202e"
TEXT = (
    "We study machine learning here. Some of machine learning is hard, and the red fox is quick. "
    "Is it red? Fox hunters like machine learning.</p><p>It was red</p><p>Fox and red fox."
)
PAGES = {
    HOME: page(TEXT, "/b", "/absent", title="Home").replace("<head>", '<head><meta name="description" content="Hi">'),
    f"{HOME}b": page("Second <b>page</b>", title=HOSTILE),
}


@pytest.fixture
def crawled(crawl, tmp_path):
    return crawl(build("cbor", tmp_path / "corpus", PAGES))


def command(crawled, *arguments):
    return running.clew(*arguments, "--state", crawled.state, cwd=crawled.state.parent)


def test_every_export_has_exactly_its_listed_fields(crawled):
    assert FIELDS.keys() == EXPORTS.keys()
    for name, header in FIELDS.items():
        assert {tuple(row) for row in crawled.rows(name)} == {tuple(header.split())}, name


def test_documents_hold_what_an_indexer_needs(crawled):
    home, second = crawled.rows("documents")
    assert (home["url"], home["title"], home["depth"], home["metadata"]["description"]) == (HOME, "Home", 0, "Hi")
    assert (second["depth"], second["text"].splitlines()[-1]) == (1, "Second page")


@pytest.mark.parametrize("pending", [0, 10**9])
def test_phrases_span_no_stop_word_sentence_or_block(crawled, monkeypatch, pending):
    monkeypatch.setattr("clew.store.scratch.MAX_PENDING_KEYS", pending)
    assert [(row["phrase"], row["count"]) for row in crawled.rows("phrases")] == [
        ("machine learning", 3),
        ("red fox", 2),
    ]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"), ("+1", "'+1"), ("-1", "'-1"), ("@SUM(A1)", "'@SUM(A1)"), ("  =1", "'  =1"),
        ("\t=1", "\ufffd=1"), ("a;=1", "a;'=1"), ("a\n=1", "a\n'=1"), ('1-2, "é"', '1-2, "é"'),
        (-1, "-1"), (True, "true"), (None, ""), (["é"], '["é"]'),
    ],
)  # fmt: skip
def test_no_text_becomes_a_formula(text, cell):
    written = "".join(as_csv([{"a": text, "b": 1}], ["a", "b"]))
    assert list(csv.reader(io.StringIO(written))) == [["\ufeffa", "b"], [cell, "1"]]


def test_csv_with_no_rows_has_its_header():
    assert "".join(as_csv([], ["word", "count"])) == "\ufeffword,count\r\n"


def test_a_csv_file_is_one_that_excel_reads(crawled, tmp_path):
    assert command(crawled, "export", "pages", "--output", "pages.csv").returncode == 0
    assert (tmp_path / "pages.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,final_url,")
    with open(tmp_path / "pages.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file))[1]["title"].startswith("'=cmd|'/c calc'!A1 café ")


def test_control_codes_do_nothing_in_a_terminal(crawled):
    lines = command(crawled, "export", "documents").stdout
    assert [json.loads(line) for line in lines.splitlines()] == crawled.rows("documents")
    table = command(crawled, "export", "documents", "--format", "csv").stdout
    assert "calc" in lines and "calc" in table
    assert not {"\x1b", "\x9b", "\u202e"} & set(lines + table)


def test_an_export_ends_quietly_on_a_closed_pipe(crawled, tmp_path):
    with running.start("export", "links", "--state", crawled.state, cwd=tmp_path) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_missing_crawl_gives_an_error_and_no_header(tmp_path):
    ended = running.clew("export", "pages", "--format", "csv", cwd=tmp_path)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "There is no crawl" in ended.stderr


def test_a_running_or_killed_crawl_is_read_and_called_partial(tmp_path):
    state, released = tmp_path / "frontier_state", threading.Event()
    with Site({"/": page("Home", "/slow"), "/slow": lambda _: released.wait(running.PATIENCE) and None}) as site:
        process = running.start(site.url(), "--delay", "0", "--workers", "1", cwd=tmp_path)
        try:
            running.wait_for(lambda: "/slow" in site.paths and clew.status(state).pages)
            assert [row["url"] for row in clew.export("pages", state)] == [site.url()]
            assert clew.summary(state)["state"] == "running"
            assert "It is still running." in clew.report(state, output=tmp_path / "a.txt").read_text("utf-8")
        finally:
            process.kill()
            running.finish(process)
            released.set()
    assert "PARTIAL" in clew.report(state, output=tmp_path / "a.html").read_text("utf-8")
    assert "PARTIAL" in running.clew("report", "--output", "-", cwd=tmp_path).stdout
    summary = clew.summary(state)
    assert (summary["state"], summary["complete"], summary["queued"]) == ("killed", False, 1)


@pytest.fixture
def site():
    with Site({}) as site:
        site.routes |= {
            "/robots.txt": Reply(f"Sitemap: {site.url('/map.xml')}", headers={"content-type": "text/plain"}),
            "/map.xml": Reply(
                f"<urlset><url><loc>{site.url('/orphan')}</loc></url></urlset>", headers={"content-type": "text/xml"}
            ),
            "/": page("Welcome home <img src='/a.png'>", "/old", "/docs", "/gone", "/latin", "/paper", title="Home"),
            "/old": Reply("", 301, {"location": "/new"}),
            "/new": page("Newly moved words"),
            "/docs": Reply("", 301, {"location": "/docs/"}),
            "/docs/": page("Documents galore", "guide"),
            "/docs/guide": page("Relative guidance"),
            "/latin": Reply("<p>Crème".encode("latin-1"), headers={"content-type": "text/html; charset=iso-8859-1"}),
            "/paper": Reply(b"%PDF-1.4", headers={"content-type": "application/pdf"}),
            "/orphan": page("Only mapped"),
            "/a.png": Reply(b"\x89PNG\r\n", headers={"content-type": "image/png"}),
        }
        yield site


def outcome(crawled):
    pages = {row["final_url"]: (row["status"], row["words"], row["kind"]) for row in crawled.rows("pages")}
    return pages, clew.summary(crawled.state)["answers"]["subdomains"], crawled.rows("words")


@pytest.mark.parametrize(("what", "name"), [("corpus", "frozen"), ("warc", "frozen.warc"), ("warc", "frozen.warc.gz")])
def test_a_frozen_site_crawls_as_the_live_one_did(crawl, site, tmp_path, what, name):
    live = crawl(site.url(), delay=0, assets=True)
    assert sorted(live.paths) == ["/", "/docs/", "/docs/guide", "/latin", "/new", "/orphan", "/paper"]
    site.stop()
    ended = command(live, "export", what, name)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert outcome(crawl(tmp_path / name, state=tmp_path / "offline")) == outcome(live)


def test_a_warc_holds_redirects_errors_and_assets_and_passes_warcio_check(crawl, site, tmp_path):
    from warcio import ArchiveIterator

    path = tmp_path / "site.warc.gz"
    clew.export_warc(path, crawl(site.url(), delay=0, assets=True).state)
    with open(path, "rb") as file:
        records = {
            record.rec_headers["WARC-Target-URI"]: (record.http_headers.get_statuscode(), record.raw_stream.read())
            for record in ArchiveIterator(file)
            if record.rec_type == "response"
        }
    assert [records[site.url(path)][0] for path in ("/old", "/gone")] == ["301", "404"]
    assert records[site.url("/a.png")] == ("200", b"\x89PNG\r\n")
    checked = subprocess.run([sys.executable, "-m", "warcio.cli", "check", "-v", path], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout.count("digest pass")) == (0, len(records) + 1)


def test_every_warc_record_is_dated_when_it_was_fetched(crawl, site, tmp_path, monkeypatch):
    from warcio import ArchiveIterator

    monkeypatch.setattr("clew.downloader.http.time", SimpleNamespace(time=lambda: 1e9, monotonic=time.monotonic))
    clew.export_warc(tmp_path / "live.warc", crawl(site.url(), delay=0).state)
    clew.export_warc(tmp_path / "again.warc", crawl(tmp_path / "live.warc", state=tmp_path / "offline").state)
    for name in ("live.warc", "again.warc"):
        with open(tmp_path / name, "rb") as file:
            records = [record for record in ArchiveIterator(file) if record.rec_type == "response"]
        dates = {(record.http_headers.get_statuscode(), record.rec_headers["WARC-Date"]) for record in records}
        assert dates == {(status, "2001-09-09T01:46:40Z") for status in ("200", "301", "404")}


DIE_AT_THE_SECOND_FILE = """
import itertools, os, sys, clew

def die(event, details, count=itertools.count()):
    if event == "open" and details[1] == "w" and "frozen" in str(details[0]) and next(count):
        os._exit(9)

sys.addaudithook(die)
getattr(clew, sys.argv[1])(sys.argv[2], sys.argv[3])
"""


@pytest.mark.parametrize("export", ["export_corpus", "export_markdown", "export_dev"])
@pytest.mark.parametrize("place", ["new", "empty", "current"])
def test_a_killed_export_leaves_nothing_that_passes_for_one_or_blocks_the_next(
    crawled, tmp_path, monkeypatch, export, place
):
    def files(folder):
        return sorted(path.relative_to(folder) for path in folder.rglob("*"))

    whole, folder = tmp_path / "whole" / "frozen", tmp_path / "out" / "frozen"
    getattr(clew, export)(whole, crawled.state)
    if place != "new":
        folder.mkdir(parents=True)
    monkeypatch.chdir(folder if place == "current" else tmp_path)
    command = [sys.executable, "-c", DIE_AT_THE_SECOND_FILE, export, folder, crawled.state]
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": str(running.ROOT)}).returncode == 9
    assert list(folder.glob("[!.]*")) == []
    getattr(clew, export)(folder, crawled.state)
    assert files(folder.parent) == files(whole.parent)
    assert os.listdir()  # the shell is not left in a folder that has gone


@pytest.mark.skipif(os.name != "posix", reason="Windows files have no modes")
def test_an_export_keeps_its_empty_folders_mode_and_a_link_to_it(crawled, tmp_path):
    (folder := tmp_path / "private").mkdir(0o700)
    (link := tmp_path / "link").symlink_to(folder)
    assert clew.export_markdown(link, crawled.state) == len(os.listdir(folder)) > 0
    assert (link.is_symlink(), folder.stat().st_mode & 0o777) == (True, 0o700)


def test_urls_that_share_a_corpus_record_are_reported(crawl):
    with Site({"/": page("Home", "/a", "/a/"), "/a": page("One"), "/a/": page("Two")}) as site:
        ended = command(crawl(site.url(), delay=0), "export", "corpus", "frozen")
    assert f"{site.url('/a/')} is left out" in ended.stderr


def test_a_crawl_without_bodies_cannot_be_frozen(crawl, site, tmp_path):
    crawled = crawl(site.url(), delay=0, no_bodies=True)
    for freeze in (clew.export_corpus, clew.export_warc):
        with pytest.raises(clew.ClewError, match="without --no-bodies"):
            freeze(tmp_path / "frozen", crawled.state)
        assert not (tmp_path / "frozen").exists()


@pytest.mark.parametrize("format", ["cbor", "cbor-zip", "json", "warc"])
def test_a_corpus_crawl_is_frozen_by_reading_the_corpus_again(crawl, tmp_path, format):
    followed = Response(f"{HOME}absent", 200, HTML, b"<p>Moved along", 14, final_url=f"{HOME}there")
    first = crawl(build(format, tmp_path / "corpus", PAGES | {followed.url: followed}))
    clew.export_warc(tmp_path / "part.warc", first.state)
    assert outcome(crawl(tmp_path / "part.warc", state=tmp_path / "again")) == outcome(first)
    shutil.rmtree(tmp_path / "corpus")
    with pytest.raises(clew.ClewError, match="no longer holds the corpus"):
        clew.export_corpus(tmp_path / "frozen", first.state)


def test_an_export_never_replaces_the_archive_that_was_crawled(crawl, tmp_path):
    source = build("warc", tmp_path / "corpus", PAGES)
    with pytest.raises(clew.UsageError, match="would change the archive"):
        clew.export_warc(source, crawl(source).state)
