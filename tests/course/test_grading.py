import csv
import io
import json
import re
from collections import Counter
from datetime import datetime, timedelta
from html import unescape
from urllib.parse import urljoin

import pytest

from clew import edition
from clew.archives.detect import open_archive
from clew.archives.record import course_key, decode
from clew.cli import main
from clew.course.cache import Cache
from clew.course.lists import listed_urls
from clew.course.practice import write_practice
from tests.corpora import HOME, corpus, page, prose, tangle

START = datetime(2026, 1, 31, 14, 53, 41, 178_000)
SMALL = {
    "/": page("/a,b", "/people/é", text="The otter and the otter"),
    "/a,b": page(text=prose(1)),
    "/people/%C3%A9": page(text=prose(2)),
    "/people/x": page(text=prose(3)),
}
ASKED = [HOME, HOME + "a,b", HOME + "people/é", HOME + "#top", "http://elsewhere.example/", HOME + "gone"]
LINES = (
    "{n}. {url}", "- [{url}]({url})", "* `{url}`", "Fetched: {url}", "{url}: {n}", "{url} {n} words", "{url}|200",
    "{url},{n}", "{url} (200)", "('{url}', {n})", '{{"parent": "http://a.example/", "url": "{url}"}}',
    "\x1b[34m{url}\x1b[0m", "(crawler) INFO Fetching URL {url} ... Fetched: {n}, Queue size: 4",
)  # fmt: skip


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course") / "practice"
    return folder, write_practice(folder, 7)


@pytest.fixture
def grade(capfd):
    def run(*arguments, status=0, command="grade"):
        with pytest.raises(SystemExit) as ended:
            main(["course", command, *map(str, arguments)])
        output = capfd.readouterr()
        assert ended.value.code == status, output.err
        run.warnings = output.err
        return output.err if status else output.out

    return run


@pytest.fixture
def small(tmp_path):
    source = corpus(tmp_path, SMALL)
    key = {"seeds": [HOME], "content": [HOME[:-1] + path for path in SMALL], "traps": []}
    source.with_name(source.name + ".key.json").write_text(json.dumps(key))
    return source


def rows(output):
    return {row["agent"]: row for row in map(json.loads, output.splitlines())}


def each(form):
    return "".join(form.format(n=n, url=url) + "\n" for n, url in enumerate(ASKED, 8))


def server_log(agent, urls, gap=0.5):
    times = (START + timedelta(seconds=gap * at) for at in range(len(urls)))
    lines = ({"time": f"{t}+00:00", "agent": agent, "url": u, "status": 200} for t, u in zip(times, urls, strict=True))
    return "".join(json.dumps(line) + "\n" for line in lines)


def worker_log(urls, gap=0.5, hour=0):
    stamps = (str(START + timedelta(hours=hour, seconds=gap * at))[:-3].replace(".", ",") for at in range(len(urls)))
    return "".join(
        f"{stamp} - Worker-0 - INFO - Downloaded {url}, status <{404 if 'gone' in url else 200}>, "
        "using cache ('127.0.0.1', 9001).\n"
        for stamp, url in zip(stamps, urls, strict=True)
    )


def test_a_seed_gives_one_corpus_with_hundreds_of_urls_in_each_trap(practice, tmp_path):
    folder, key = practice
    assert write_practice(tmp_path / "again", 7) == key == json.loads((tmp_path / "again.key.json").read_text())
    assert open_archive(tmp_path / "again").signature == open_archive(folder).signature  # which covers the bodies
    sizes = Counter(key["kinds"][url] for url in key["traps"])
    assert len(sizes) == 17 and min(sizes.values()) >= 190
    urls = [*key["content"], *key["traps"], *key["duplicates"], *key["other"]]
    assert len({*map(course_key, urls)}) == len(urls) == len(list(folder.iterdir())) - 1


def test_the_keys_answers_are_those_of_a_plain_count(practice):
    folder, key = practice
    archive = open_archive(folder)
    records = {url: archive.read(archive.place(course_key(url)), url) for url in key["content"]}
    bodies = {url: it.body.decode(it.header("content-type").partition("=")[2]) for url, it in records.items()}
    markup = re.compile("<style>.*?</script>|<.*?>")
    words = {url: re.findall(r"\w+", markup.sub(" ", body).lower()) for url, body in bodies.items()}
    totals, answers = Counter(word for each in words.values() for word in each), key["answers"]
    assert (answers["unique_pages"], answers["longest_page_words"]) == (len(words), max(map(len, words.values())))
    assert answers["subdomains"] == Counter(url.split("/")[2] for url in words)
    assert answers["top_words"] == {word: totals[word] for word in answers["top_words"]}
    assert len(answers["top_words"]) == 50 and "the" not in answers["top_words"]


def test_practice_pages_are_like_the_real_corpus(practice):
    folder, key = practice
    records = [decode(file.read_bytes()) for file in folder.iterdir() if not file.suffix]
    bodies = [record.content or b"" for record in records]
    assert sum(body.startswith(b"<!DOCTYPE html>") and b"<body>" in body for body in bodies) > 0.99 * len(bodies)
    counts = [sum(record.is_redirected for record in records), sum(not body.isascii() for body in bodies)]
    counts += [sum(mark in body for body in bodies) for mark in (b"<script>", b'href="http:')]
    assert [count / len(records) for count in counts] == pytest.approx([0.21, 0.27, 0.33, 0.35], abs=0.1)
    cache = Cache(open_archive(folder), edition.SCOPE)
    assert {cache.answer(url).status for url in key["other"]} == {200, 403, 500, 601, 604, 608}
    assert {cache.answer(url).status for url in key["content"]} == {200}


@pytest.mark.parametrize("after_redirects", [True, False])
def test_links_reach_all_content_only_if_resolved_against_the_final_url(practice, after_redirects):
    folder, key = practice
    cache, content = Cache(open_archive(folder), edition.SCOPE), {*map(course_key, key["content"])}
    queue, missed = [seed.rstrip("/") for seed in key["seeds"]], set(content)
    for url in queue:  # with no last slash, as in the starter code's frontier
        if course_key(url) in missed:
            missed.remove(course_key(url))
            answer = cache.answer(url)
            base = (answer.final_url or answer.url) if after_redirects else url
            links = re.findall('href="(.*?)"', answer.body.decode("latin-1"))
            queue += (urljoin(base, unescape(link)).rstrip("/") for link in links)
    assert not missed if after_redirects else len(missed) > 50


def test_clew_misses_no_content_and_other_crawlers_get_what_they_deserve(practice, crawl, grade, tmp_path):
    folder, key = practice
    content, traps = key["content"], key["traps"]
    plain = [url for url in content if "?" not in url]
    (tmp_path / "log").write_text(
        server_log("clew", [row["url"] for row in crawl(folder).rows("pages")])
        + server_log("perfect", content)
        + server_log("careless", [*content, *traps, content[0] + "#top", "https://example.com/"])
        + server_log("harsh", plain)
        + server_log("impolite", content[:10], gap=0.1)
    )
    graded = rows(grade(folder, tmp_path / "log", "--format", "jsonl"))
    faults = ("content_missed", "traps_fetched", "repeats", "out_of_scope", "too_soon")
    found = {agent: tuple(row[name] for name in faults) for agent, row in graded.items()}
    assert found.pop("clew")[0] == 0
    assert found == {
        "perfect": (0, 0, 0, 0, 0),
        "careless": (0, len(traps), 1, 1, 0),
        "harsh": (len(content) - len(plain), 0, 0, 0, 0),
        "impolite": (len(content) - 10, 0, 0, 0, 9),
    }
    scores = {agent: row["score"] for agent, row in graded.items()}
    assert scores["perfect"] == 100 > scores["harsh"] > scores["impolite"] and scores["careless"] == 70
    assert graded["perfect"]["top_words"] == key["answers"]["top_words"]
    assert {trap["name"] for trap in graded["careless"]["traps_entered"]} == set(key["kinds"].values())
    assert all("?" in url for section in graded["harsh"]["sections_missed"] for url in section["examples"])


def test_without_a_key_clews_crawl_decides_and_knows_a_trap_beyond_where_it_stopped(grade, tmp_path, threads):
    pages = tangle(1) | {f"/days?day={day}": page(f"/days?day={day + 1}", text="No events.") for day in range(300)}
    (tmp_path / "urls").write_text("".join(f"{HOME}days?day={day}\n" for day in range(290, 300)))
    text = grade(corpus(tmp_path, pages), tmp_path / "urls")
    assert text.startswith("Graded against Clew's own crawl")
    assert re.search(r"Traps entered: 1\n-+\n +10 .*days", text)
    assert "www.ics.uci.edu/people/" in text.partition("Sections missed")[2]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\n".join(ASKED), "utf-8"),
        ("\r\n".join(ASKED), "utf-16"),
        ("\r".join(ASKED), "cp1252"),
        ("url;seen\n" + "".join(f"{url};1\n" for url in ASKED), "utf-8-sig"),
        ("n,URL\n" + "".join(f'1,"{url}"\n' for url in ASKED), "utf-8"),
        (", ".join(ASKED), "utf-8"),
        (json.dumps(ASKED, indent=1), "utf-8"),
        (repr(ASKED), "utf-8"),
        (f"urls = {ASKED!r}", "utf-8"),
        (f"Downloaded URLs:\n{ASKED!r}", "utf-8"),
        (f"# mine\nurls: list[str] = list({ASKED!r})\nprint(urls)\n", "utf-8"),
        ("seen = [  # in order\n" + each("    '{url}',") + "]\n", "utf-8"),
        (f"traps = {[HOME + 'people/x']}\ndownloaded = {tuple(ASKED)}\nskipped = []", "utf-8"),
        (each("'{url}',"), "utf-8"),
        *((each(form), "utf-8") for form in LINES),
        ("".join(ASKED), "utf-8"),
        ("\\n".join(ASKED), "utf-8"),
        ("```csv\nurl,status\n" + each('"{url}",200') + "Total,6\n```\n", "utf-8"),
        (f"Longest: {HOME}\n\nDownloaded URLs\n{each('{url}')}\n# Traps\n{HOME}people/x\n", "utf-8"),
        (json.dumps({"downloaded": ASKED, "traps": [HOME + "people/x"]}), "utf-8"),
        (repr({url: [HOME + "people/x"] for url in ASKED}), "utf-8"),
        (worker_log(ASKED).replace("INFO", "\x1b[1;32mINFO\x1b[0m").replace(", s", "\x1b[m\x1b[K, s"), "utf-8"),
        (worker_log(ASKED).replace(" ", "\xa0"), "utf-8"),
        (json.dumps([*map(json.loads, server_log("a", ASKED).splitlines())], indent=1), "utf-8"),
        (worker_log(ASKED), "utf-8"),
        (worker_log(ASKED).replace("\n", "\r\n"), "utf-16"),
        (worker_log(ASKED).replace(", ", "; ") + "2026-01-31 15:00:00,000 - Worker-0 - INFO - Downloaded ht", "cp1252"),
        (server_log("a", ASKED).replace("\n", "\r\n") + '{"time": "20', "utf-16"),
    ],
    ids=lambda value: value[:12],
)
def test_logs_and_lists_give_one_grade_however_they_were_saved(small, grade, tmp_path, text, encoding):
    (tmp_path / "saved").write_bytes(text.encode(encoding))
    (row,) = rows(grade(small, tmp_path / "saved", "--format", "jsonl")).values()
    assert [row[name] for name in ("requests", "pages", "content_missed", "repeats", "out_of_scope")] == [6, 3, 1, 1, 1]
    assert (row["top_words"]["otter"], row["subdomains"]) == (2, {"www.ics.uci.edu": 3})
    assert row["too_soon"] == (0 if "2026" in text else None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HOME}\nTraps:\n{HOME}a\n", "line 2: This seems to head URLs that were not downloaded"),
        (f"{HOME}\nRefused {HOME}a\n", "line 2: The URL has other text before it"),
        (f"Got {HOME}\nRefused {HOME}a\n", "holds no URL"),
        (f"good = {[HOME]}\nbad = {[HOME + 'a']}", '"good" and "bad" both hold URLs'),
        (json.dumps({"good": [HOME], "bad": [HOME + "a"]}), '"good" and "bad" both hold URLs'),
    ],
)
def test_a_list_that_may_hold_more_than_the_downloads_is_refused(small, grade, tmp_path, text, message):
    (tmp_path / "saved").write_text(text)
    assert message in grade(small, tmp_path / "saved", status=2)


def test_clews_own_report_is_graded_by_its_downloaded_urls(tmp_path):
    report = f"Seeds: {HOME}\nDownloaded URLs (2)\n{HOME}\n{HOME}gone [404]\nTrap URLs (1)\n  {HOME}a/a/a\n"
    said = []
    assert listed_urls(report, tmp_path / "saved", said.append) == [HOME, HOME + "gone"]
    assert "lines 2 to 4" in said[0]


def test_a_url_keeps_its_own_spaces_and_separators(tmp_path):
    urls = [HOME, HOME + "Lecture 1", HOME + "?ids=1,2", HOME + "a;b|c", HOME + "?to=" + HOME, "mailto:a@b.example"]
    assert listed_urls("\n".join(urls), tmp_path / "saved", pytest.fail) == urls


def test_a_folder_stands_for_its_worker_logs_and_a_failed_request_gets_no_page(small, grade, tmp_path):
    for name, text in (
        ("quick", worker_log(ASKED[:3], 0.2)),
        ("unlucky", worker_log([HOME] * 2).replace("200", "601")),
    ):
        (tmp_path / "class" / name / "Logs").mkdir(parents=True)
        (tmp_path / "class" / name / "Logs" / "Worker.log").write_text(text, "utf-8")
    quick, unlucky = rows(grade(small, tmp_path / "class", "--format", "jsonl")).values()
    assert (quick["too_soon"], unlucky["pages"], unlucky["repeats"]) == (2, 0, 0)


def test_an_agents_name_stays_text_and_no_input_is_overwritten(small, grade, tmp_path):
    (log := tmp_path / "log").write_text(server_log("=<b>\x1b[2J", ASKED))
    assert "\x1b" not in grade(small, log)
    assert "<b>" not in (html := grade(small, log, "--format", "html")) and "=&lt;b&gt;" in html
    assert next(csv.DictReader(io.StringIO(grade(small, log, "--format", "csv")[1:])))["agent"].startswith("'=")
    assert "is an input" in grade(small, log, "--output", log, status=2)
    assert "No crawler is named" in grade(small, log, "--agent", "b", status=2)
    log.write_text("Nothing of the kind\n")
    assert "holds no URL" in grade(small, log, status=2)


def test_every_file_in_a_folder_is_graded_or_named_with_the_reason(small, grade, tmp_path):
    reworded = worker_log(ASKED, hour=1).replace("Downloaded", "Got")
    files = {
        "ann/Worker.log.txt": worker_log(ASKED),
        "ann/report.txt": f"Longest: {HOME}",
        "bob/Worker.log": reworded,
        "cat/Worker.log": "",
        "dan/Worker.log": "PK\x03\x04",
        "eve/output": worker_log(ASKED) + reworded * 2,
    }
    for name, text in files.items():
        (path := tmp_path / "class" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    graded = rows(grade(small, tmp_path / "class", "--format", "jsonl"))
    assert list(graded) == [str(tmp_path / "class" / name) for name in ("ann/Worker.log.txt", "eve/output")]
    for said in ("not logs.*report.txt", "bob.Worker.log has no request", "cat.Worker.log has no request"):
        assert re.search(said, grade.warnings)
    assert re.search("dan.Worker.log is a spreadsheet", grade.warnings)
    assert re.search("eve.output: .* reworded lines .* line 7", grade.warnings)


def test_a_folder_with_no_log_holds_lists(small, grade, tmp_path):
    (folder := tmp_path / "lists").mkdir()
    (folder / "ann.txt").write_text("\n".join(ASKED), "utf-8")
    (folder / "bob.txt").write_text("Sorry")
    assert [row["requests"] for row in rows(grade(small, folder, "--format", "jsonl")).values()] == [6]
    assert "bob.txt holds no URL" in grade.warnings


A, B, C = (HOME + name for name in "abc")
STAT = "https://www.stat.uci.edu"
FETCHING = "INFO Fetching URL {} ... Fetched: {}, Queue size: 4\n"


@pytest.mark.parametrize(
    ("text", "requests", "earlier_runs"),
    [
        pytest.param(worker_log([HOME, A, B, C]) + worker_log([HOME, A], hour=1), 2, 1, id="restarted"),
        pytest.param(worker_log([HOME, A, B]) + worker_log([STAT, HOME], hour=1), 2, 1, id="restarted with more seeds"),
        pytest.param(worker_log([HOME, A, B]) + worker_log([STAT, C], hour=1), 5, 0, id="resumed at a seed"),
        pytest.param(worker_log([HOME, A, STAT]) + worker_log([STAT, C], hour=1), 5, 0, id="killed at a seed"),
        pytest.param(worker_log([HOME, A, HOME, B]), 4, 0, id="a repeat"),
        pytest.param(
            worker_log([HOME, A, C]) + worker_log([HOME, A], hour=1) + worker_log([B], hour=2), 3, 1, id="both"
        ),
        pytest.param("".join(map(FETCHING.format, [HOME, A, HOME, A, B], [1, 2, 1, 2, 3])), 3, 1, id="corpus edition"),
    ],
)
def test_the_last_run_is_graded_and_a_resumed_run_is_one(small, grade, tmp_path, text, requests, earlier_runs):
    (log := tmp_path / "log").write_text(text)
    (row,) = rows(grade(small, log, "--format", "jsonl")).values()
    assert (row["requests"], row["earlier_runs"]) == (requests, earlier_runs)
    assert ("Only the last counts" in grade.warnings) == bool(earlier_runs)
    (row,) = rows(grade(small, log, "--format", "jsonl", "--all-runs")).values()
    assert row["requests"] == text.count("\n")


def test_a_rubric_gives_points_to_gradescope(small, grade, tmp_path):
    (log := tmp_path / "log").write_text(worker_log(ASKED), "utf-8")
    rubric = (
        'content_missed = { points = 8, full = 0, zero = "100%" }\r\n[repeats]\r\npoints = 2\r\nfull = 0\r\nzero = 2'
    )
    (tmp_path / "rubric").write_bytes(rubric.encode("utf-16"))
    results = json.loads(grade(small, log, "--rubric", tmp_path / "rubric", "--format", "gradescope"))
    marks = [(test["name"], test["score"], test["max_score"]) for test in results["tests"]]
    assert (results["score"], marks) == (7, [("content_missed", 6, 8), ("repeats", 1, 2)])
    assert "25.0% of 4" in results["tests"][0]["output"] and HOME + "people/x" in results["output"]

    log.write_text("")
    grade(small, log, "--format", "gradescope", "--output", tmp_path / "results.json", status=2)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["score"] == 0 and "has no request" in results["output"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no figure"),
        ("repeats = { points = 5, full = 1%, zero = 2% }", "line 1"),
        ("repeat = { points = 5, full = 0, zero = 1 }", '"repeat" is none of'),
        ("repeats = 5", "must have points, full and zero"),
        ("repeats = { points = nan, full = 0, zero = 1 }", "points must be a number"),
        ("repeats = { points = 5, full = 2, zero = 2 }", "full must be less than zero"),
        ('repeats = { points = 5, full = 2, zero = "9%" }', "both must be counts or both percentages"),
    ],
)
def test_a_faulty_rubric_is_refused_with_the_cause(small, grade, tmp_path, text, message):
    (tmp_path / "rubric").write_text(text)
    assert message in grade(small, tmp_path / "log", "--rubric", tmp_path / "rubric", status=2)


def test_each_student_gets_a_feedback_file_whatever_the_agent_is_named(small, grade, tmp_path):
    (log := tmp_path / "log").write_text(server_log("../Ann", ASKED) + server_log("ann", [HOME + "gone"]))
    grade(small, log, "--feedback", tmp_path / "feedback")
    texts = {file.name: file.read_text("utf-8") for file in (tmp_path / "feedback").iterdir()}
    assert sorted(texts) == ["001-Ann.txt", "002-ann.txt"]
    assert HOME + "people/x" in texts["001-Ann.txt"] and "Score: 0 of 100" in texts["002-ann.txt"]


def test_a_review_names_likely_traps_but_not_articles(grade, tmp_path):
    articles = [HOME, HOME + "news", *(f"{HOME}news?id={n}" for n in range(300))]
    articles += (f"{HOME}wiki/{word}" for word in "abcdefghijkl")
    articles += (f"{HOME}wiki/{word}?page={n}" for word in "abcdefghijkl" for n in range(10))
    articles += (f"{HOME}{2000 + n % 20}/{n % 12 + 1}/post-{n}" for n in range(300))
    traps = [f"{HOME}wiki/{word}?version={n}" for word in "abcdefghijkl" for n in range(10)]
    traps += (f"{HOME}events/{START.date() + timedelta(n)}" for n in range(110))
    (log := tmp_path / "log").write_text(worker_log(articles))
    assert "Likely traps: 0 URLs" in grade(log, command="review")

    log.write_text(worker_log(articles + traps) + worker_log(ASKED[1:], gap=0.1, hour=1), "utf-8")
    text = grade(log, command="review")
    found = text.partition("Likely traps: 230 URLs")[2].partition("The largest")[0]
    assert re.search(r"120 .*/wiki/.*version.*\n.*wiki/a\?version=0", found) and re.search("110 .*calendar", found)
    for line in ("Repeats: 1", "Out of scope: 1", "Too soon: 3", "Errors: 1", "www.ics.uci.edu, 966"):
        assert line in text.splitlines()
