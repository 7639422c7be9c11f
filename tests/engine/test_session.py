"""Crawls of small corpora, in this process: the answers, the limits, and what may change on resuming."""

import re
import shutil
from pathlib import Path

import pytest

import clew
from clew.archives.record import course_key, file_name
from clew.models import Response
from tests.builders import HTML
from tests.corpora import HOME, chain, corpus, page, prose, redirected

pytestmark = pytest.mark.usefixtures("threads")

LAB = "http://lab.ics.uci.edu/"


def section(report, title):
    """The lines under a heading, without its note and with single spaces."""
    text = re.search(rf"\n{re.escape(title)}\n-+\n.*?\n\n(.*?)(\n\n\n|\Z)", report, re.S)[1]
    return [" ".join(line.split()) for line in text.splitlines() if line]


def skipped(crawled):
    return {row["url"].removeprefix(HOME[:-1]): row["rule"] for row in crawled.rows("skipped")}


def record(folder, path):
    return folder / file_name(course_key(HOME[:-1] + path))


@pytest.fixture
def five(tmp_path):
    return corpus(tmp_path, chain(5))


def test_every_answer_of_the_report(tmp_path, crawl):
    essay = page(title="Otters", text="The otter's den is by the river, and an otter swims in the river in 2019. " * 3)
    home = page(
        *("/essay", "/essay#end", "https://www.ics.uci.edu/essay/", "/", "/copy", "/table", "/gone", "/nowhere", LAB),
        *("/login", "/a.pdf", "http://elsewhere.example/", "mailto:a@b.example"),
        title="Home",
        text="A heron and a river.<script>hidden words</script>",
    )
    numbers = " ".join(map(str, range(1000, 1400))).encode()
    pages = {
        "/": home,
        "/essay": essay,
        "/copy": essay,
        "/table": Response(HOME + "table", 200, (("content-type", "text/plain"),), numbers),
        "/gone": Response(HOME + "gone", 400, HTML, b"<p>error error error</p>"),
        LAB: page("/blob", title="Lab", text="Heron X"),
        LAB + "blob": Response(LAB + "blob", 200, HTML, b"%PDF-1.4 river river"),
        "/unlinked": page(text="never seen"),
    }
    report = crawl(corpus(tmp_path, pages), top=5).report
    assert section(report, "Unique pages: 6") == ["3 prose, 1 data, 1 duplicate, 1 other"]
    assert section(report, "Subdomains: 2") == ["lab.ics.uci.edu, 2", "www.ics.uci.edu, 4"]
    most, of_any_kind = section(report, "Most out links")
    assert most == f"{HOME} (6 valid out links)"
    assert of_any_kind.endswith(f": {HOME} (10 links)")
    assert section(report, "Longest page") == [f"{HOME}essay (49 words)", f"Of any kind: {HOME}table (400 words)"]
    assert section(report, "Top 5 words") == [
        "1. river 7 on 2 pages",
        *(f"{at}. {word} 3 on 1 page" for at, word in enumerate(["den", "otter", "otter's", "swims"], 2)),
    ]
    downloads = [HOME, f"{HOME}essay", f"{HOME}copy", f"{HOME}table", f"{HOME}gone [400]", LAB, f"{LAB}blob"]
    assert section(report, "Downloaded URLs (7)") == downloads
    assert section(report, "Traps: 1")[0] == "1 action"
    assert report.endswith(f"\n  {HOME}login\n")
    assert str(tmp_path) not in report
    assert b"\r" not in (tmp_path / "analytics.txt").read_bytes()


def test_a_link_with_no_record_or_no_meaning_is_noted_and_is_no_download(tmp_path, crawl):
    crawled = crawl(corpus(tmp_path, {"/": page("/absent", "http://[YOUR_IP]", "/a"), "/a": page()}))
    assert crawled.paths == ["/", "/a"]
    assert skipped(crawled) == {"/absent": "not-in-corpus", "http://[YOUR_IP]": "malformed"}


def test_the_clean_form_of_a_url_is_queued_in_its_place(tmp_path, crawl):
    dirty = "/a?id=1&utm_source=x&PHPSESSID=abc"
    crawled = crawl(corpus(tmp_path, {"/": page(dirty), "/a?id=1": page(), dirty: page()}))
    assert crawled.paths == ["/", "/a?id=1"]
    assert skipped(crawled) == {dirty: "session-id", "/a?id=1&utm_source=x": "tracking"}


def test_a_redirect_counts_once_under_its_final_url_and_adds_nothing_outside_the_scope(tmp_path, crawl):
    pages = {
        "/": page("/old", "/older", "/new", "/folder", "/away"),
        "/old": redirected("/old", "/new", page(text="moved")),
        "/older": redirected("/older", "/new", page(text="moved")),
        "/new": page(text="moved"),
        "/folder": redirected("/folder", "/folder/", page("inside")),
        "/folder/inside": page(),
        "/away": redirected("/away", "http://login.example/", page(HOME + "secret", text="password")),
        "/secret": page(),
    }
    crawled = crawl(corpus(tmp_path, pages))
    assert crawled.paths == ["/", "/new", "/folder/", "/folder/inside"]
    assert crawled.rows("words") == [{"word": "moved", "count": 1}]


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda _: b"", lambda _: b"<html>", lambda _: b"\x01"])
def test_a_bad_record_fails_alone_and_can_be_tried_again(tmp_path, crawl, damage):
    source = corpus(tmp_path, {"/": page("/bad", "/good"), "/bad": page(), "/good": page()})
    (source / "notes.txt").write_text("a foreign file")
    whole = record(source, "/bad").read_bytes()
    record(source, "/bad").write_bytes(damage(whole))
    crawled = crawl(source)
    assert (crawled.paths, skipped(crawled)) == (["/", "/good"], {"/bad": "bad-record"})
    record(source, "/bad").write_bytes(whole)
    assert crawl(source, retry_failed=True).paths == ["/", "/good", "/bad"]


def test_a_damaged_seed_is_an_error_until_it_is_restored(five, crawl):
    whole = record(five, "/").read_bytes()
    record(five, "/").write_bytes(whole[:9])
    with pytest.raises(clew.ClewError, match=r"first page could not be fetched.*--retry-failed"):
        crawl(five)
    record(five, "/").write_bytes(whole)
    assert crawl(five, retry_failed=True).result.progress.pages == 5


@pytest.mark.parametrize(("limit", "low"), [("max_pages", 2), ("max_depth", 1), ("max_pages_per_host", 2)])
def test_raising_a_limit_goes_on_from_where_it_stopped(five, crawl, tmp_path, limit, low):
    first = crawl(five, **{limit: low})
    assert (first.paths, first.result.progress.state, first.result.progress.queued) == (["/", "/1"], "limited", 1)
    assert crawl(five).result.idle
    raised = crawl(five, **{limit: 9})
    assert raised.result.progress.state == "finished"
    assert raised.report == crawl(five, state=tmp_path / "other", **{limit: 9}).report


def test_a_finished_crawl_fetches_nothing_and_rewrites_its_report(five, crawl):
    first = crawl(five)
    first.result.report.unlink()
    again = crawl()
    assert (first.result.idle, again.result.idle, again.report) == (False, True, first.report)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"traps": "off"}, '--traps "all", not --traps "off"'),
        ({"allow": "*.uci.edu"}, 'without --allow "*.uci.edu"'),
        ({"same_host": True}, "without --same-host"),
    ],
)
def test_a_change_of_scope_or_traps_is_refused_by_name(five, crawl, change, named):
    crawl(five, max_pages=2)
    with pytest.raises(clew.ClewError, match=f"{re.escape(named)}.*--restart"):
        crawl(five, max_pages=9, **change)
    assert crawl(five).paths == ["/", "/1"]


def test_a_moved_corpus_resumes_and_another_is_refused(five, crawl, tmp_path):
    crawl(five, max_pages=2)
    moved = Path(shutil.move(five, tmp_path / "moved"))
    with pytest.raises(clew.ClewError, match=r"not of .*--restart"):
        crawl(corpus(tmp_path / "another", chain(6)))
    assert crawl(moved, max_pages=3).paths == ["/", "/1", "/2"]
    assert crawl(max_pages=4).paths == ["/", "/1", "/2", "/3"]


def test_deny_can_be_lifted_and_seeds_added_on_resuming(tmp_path, crawl):
    source = corpus(tmp_path, chain(3) | {"/island": page(text=prose("island"))})
    assert crawl(source, deny="/1").paths == ["/"]
    assert crawl(source).paths == ["/"]
    assert crawl(source, deny="").paths == ["/", "/1", "/2"]
    assert crawl(source, seed=HOME + "island").paths == ["/", "/1", "/2", "/island"]


def test_a_pattern_that_was_surely_meant_for_pages_earns_a_warning(five, crawl, caplog):
    crawl(five, deny=["*.php", "*.draft", "calendar", "*.example.com", "/private"])
    assert re.findall(r'write "(.*)"', caplog.text) == ["*draft*", "*calendar*"]


def test_restart_keeps_the_previous_crawl_and_every_file_that_is_not_ours(five, crawl, caplog):
    state = crawl(five, max_pages=1).state
    theirs = [state / "notes.txt", state / "url_queue.pkl", state / "previous" / "notes.txt"]
    (state / "previous").mkdir()
    for file in theirs:
        file.write_text("mine")
    crawl(five, restart=True, max_pages=2)
    assert len(crawl(five, restart=True).paths) == 5
    assert clew.status(state / "previous").pages == 2
    assert [file.read_text() for file in theirs] == ["mine"] * 3
    assert "pickles" in caplog.text


def test_a_corpus_one_level_down_is_found(five, crawl):
    assert len(crawl(five.parent).paths) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "./absent"}, "does not exist"),
        ({"source": "empty"}, "is empty"),
        ({"seed": HOME + "absent"}, "has no record in this corpus.*--seed"),
        ({"allow": "example.com"}, "outside the scope.*--allow"),
        ({"deny": "*.uci.edu"}, "matches --deny"),
        ({"stopwords": "klingon"}, "neither a file nor a language"),
        ({"output": "empty"}, "is a folder"),
        ({"output": "file/analytics.txt"}, "Cannot write.*--output"),
        ({"state": "file"}, "Cannot write.*--state"),
        ({"check_links": True}, "needs a live site"),
    ],
)
def test_a_mistake_is_refused_before_restart_touches_anything(five, crawl, tmp_path, monkeypatch, options, message):
    state = crawl(five).state
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("file").touch()
    with pytest.raises(clew.ClewError, match=message):
        crawl(**{"source": five, "restart": True, **options})
    assert clew.status(state).pages == 5
    assert not (state / "previous").exists()


def test_the_log_has_a_time_on_every_line(five, crawl):
    crawl(five, max_pages=2)
    lines = (crawl(five, max_pages=9).state / "crawl.log").read_text("utf-8").splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", line) for line in lines)
    assert re.findall("starts|resumes|limited|finished", "".join(line.partition(str(five))[0] for line in lines)) == [
        *("starts", "limited", "resumes", "finished")
    ]
