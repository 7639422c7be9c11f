"""A student's code is called once for each thing, and what it keeps is rebuilt after pauses and kills."""

import json
import re
from collections import Counter

import pytest

from clew import rules
from clew.starter import BaseCrawler
from tests.builders import build
from tests.corpora import HOME, corpus, page, prose, tangle
from tests.starter.test_starter import OWN_CRAWLER, OWN_MAIN, STOCK_IS_VALID, Checkout

REMEMBERING = """seen = vars(self).setdefault("seen", set())
        is_new = url not in seen
        seen.add(url)
        return is_new and self.broken_rule(url) is None"""
COUNTING = """
import os, re, signal
from collections import Counter
from urllib.parse import urljoin
from clew.engine import loop

loop.CHECKPOINT_SECONDS = loop.PROGRESS_SECONDS = 0
asked = Counter()

class Crawler:
    def __init__(self, frontier, corpus):
        self.frontier, self.corpus = frontier, corpus

    def start_crawling(self):
        self.urls, in_a_local = [], 0
        while self.frontier.has_next_url():
            data = self.corpus.fetch_url(self.frontier.get_next_url())
            self.urls.append(data["url"])
            in_a_local += 1
            for link in re.findall('href="(.*?)"', data["content"].decode()):
                if self.is_valid(link := urljoin(data["url"], link)) and self.corpus.get_file_name(link):
                    self.frontier.add_url(link)
            if len(self.urls) == int(os.environ.get("PAUSE", 0)):
                signal.raise_signal(signal.SIGINT)
            if len(self.urls) == int(os.environ.get("KILL", 0)):
                os._exit(9)
        print(in_a_local, self.urls, sorted(asked.items()))

    def is_valid(self, url):
        asked[path := url.partition("?")[0]] += 1
        return asked[path] <= 10
"""


def figures(report):
    return re.findall(r"(\d+) valid out link", report), re.findall(r"^Traps: (\d+)", report, re.MULTILINE)


@pytest.mark.parametrize("own_main", [False, True])
def test_an_is_valid_that_remembers_is_not_asked_again_for_the_report(tmp_path, own_main):
    pages = {"/": page("/a", "/b", "/login", text=prose(0)), "/a": page("/b"), "/b": page("/", "/a", "/c", "/d")}
    checkout = Checkout(tmp_path, pages)
    checkout.edit(STOCK_IS_VALID, REMEMBERING)
    if own_main:
        checkout.write("main.py", OWN_MAIN)
    assert checkout.crawl("--quiet").stderr == ""
    assert figures(checkout.report) == (["4"], ["1"])


def test_a_rule_that_counts_sees_each_url_once_in_one_order_whatever_the_pauses(crawl, tmp_path, threads):
    def crawler(calls):
        class Ten(rules.Rule):
            counts = Counter()  # noqa: RUF012 (as a student would)

            def check(self, url):
                calls.append(url.url)
                self.counts[url.segments[0] if url.segments else ""] += 1
                return "too many" if url.segments and self.counts[url.segments[0]] > 10 else None

        class Crawler(BaseCrawler):
            RULES = (*rules.DEFAULT_RULES, Ten())

            def is_valid(self, url):
                return not self.broken_rule(url)

        return Crawler

    source, whole = corpus(tmp_path, tangle(1)), []
    unbroken = crawl(source, crawler=crawler(whole), max_pages=99, state=tmp_path / "unbroken")
    for limit in (3, 9, 20, 99):
        resumed = crawl(source, crawler=crawler(calls := []), max_pages=limit)
    assert "too many" in unbroken.report and resumed.report == unbroken.report
    assert calls == whole and len(whole) == len(set(whole))


def test_a_students_own_crawler_runs_under_our_main_through_a_pause_and_a_kill(tmp_path):
    checkout = Checkout(tmp_path, tangle(1))
    checkout.write("crawler.py", COUNTING)
    printed, report = checkout.crawl("--quiet").stdout, checkout.report
    assert HOME in printed and "start_crawling edited" in report
    assert checkout.run(checkout.source, "--restart", PAUSE="4").returncode == 130
    assert "PARTIAL" in checkout.report
    assert checkout.run(checkout.source, KILL="14").returncode == 9
    resumed = checkout.crawl("--quiet")
    assert (resumed.stdout, checkout.report) == (printed, report)
    assert "Your loop starts again from the seeds" in resumed.stderr
    assert checkout.crawl("--quiet").stdout == ""  # a finished loop is not run again
    checkout.edit("print(in_a_local,", "print('Edited', in_a_local,")
    assert checkout.crawl("--quiet").stdout == f"Edited {printed}"


@pytest.mark.parametrize("loop", ["clew's", "edited", "under an own main"])
def test_edits_to_analytics_py_reach_the_report_and_survive_a_pause(tmp_path, loop):
    checkout = Checkout(tmp_path, {"/": page("/a", text='C++ "x\\y" C++'), "/a": page("/b", text="C++ é"), "/b": "C++"})
    for line in ("self.kinds = {}", "self.kinds[page.kind] =", 'return {"Pages by kind"'):
        checkout.edit(f"# {line}", line, "analytics.py")
    checkout.edit("self.words_of(text)", "text.split()", "analytics.py")
    checkout.edit("self.kinds.get(page.kind, 0) + 1", "self.kinds.get(page.kind, 0) + len(page.words)", "analytics.py")
    if loop != "clew's":
        checkout.edit("has_next_url():", 'has_next_url() and self.frontier.fetched != int(os.getenv("STOP", 9)):')
        checkout.edit("from typing", "import os\nfrom typing")
    if loop == "under an own main":
        checkout.write("main.py", OWN_MAIN)
    checkout.crawl("--max-pages", 1, STOP="1")
    assert checkout.downloaded == ["/"]
    checkout.crawl("--max-pages", 9)
    assert "Pages by kind\n-------------\nprose, 6\n" in checkout.report
    assert re.search(r'1\. C\+\+ +4\n +2\. "x\\y" +1\n', checkout.report)
    checkout.run("--format", "json", file="analytics.py").check_returncode()
    assert json.loads((tmp_path / "analytics.json").read_text())["sections"] == {"Pages by kind": ["prose, 6"]}


def test_a_section_may_be_pairs_as_most_common_gives_them(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.edit("return {}", 'return {"Mine": [("otter", 2), ("heron", 1)]}', "analytics.py")
    checkout.crawl()
    assert "Mine\n----\notter, 2\nheron, 1\n" in checkout.report


def test_a_package_that_the_student_imports_is_theirs_to_install(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.edit("from typing", "import nltkk\nfrom typing")
    assert re.search('"nltkk" is not installed.*If your own code imports it', checkout.run(tmp_path).stderr)


def test_an_edit_that_cannot_take_effect_is_named(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.edit("popleft()", "pop()", "frontier.py")
    checkout.edit("import Any", "import Any  # a comment is no edit")
    assert checkout.crawl("--quiet").stderr.startswith("The edit to get_next_url in frontier.py takes effect only")
    checkout.edit("with Analytics(", "print('mine')\n        with Analytics(")
    assert "begun without its loop, so add --restart" in checkout.crawl().stderr
    checkout.write("crawler.py", OWN_CRAWLER)
    assert "does not obey --max-depth" in checkout.crawl("--restart", "--max-depth", 1).stderr
    assert checkout.downloaded == ["/", "/draft/b", "/a", "/a/b/c"]
    assert "only a course corpus" in checkout.run(build("warc", tmp_path, {HOME: "<p>"}), "--restart").stderr


def test_an_own_tokenizer_loses_stop_words_in_any_case(tmp_path):
    checkout = Checkout(tmp_path, {"/": page(text="The Heron waits. The Heron is THE best of the wading-birds")})
    checkout.edit("self.words_of(text)", "text.split()", "analytics.py")
    checkout.crawl()
    top = re.search(r"^Top 50 words\n.*?\n\n(.*?)\n\n", checkout.report, re.MULTILINE | re.DOTALL)[1]
    assert re.findall(r"[A-Za-z][\w.-]+", re.sub(r"\(.*|pages?", "", top)) == [
        "Heron",
        "best",
        "wading-birds",
        "waits.",
    ]
    assert "own words\n" not in checkout.report
