"""A student's code is run again over what is stored, so pauses, kills and harmless edits leave the answers right."""

import gzip
import re
import sqlite3
from contextlib import closing

import pytest

import clew
from clew.starter import BaseCrawler
from clew.store import asked
from clew.store.database import reading
from clew.store.folder import StateFolder
from tests.corpora import HOME, page, prose
from tests.running import ROOT
from tests.server import Site
from tests.server import page as live_page
from tests.starter.test_starter import OWN_RULE, STOCK_IS_VALID, Checkout, line_of

CHAIN = {f"/{n or ''}": page(f"/{n + 1}", "/draft", text=prose(n)) for n in range(6)}
EVERYWHERE = """
import dataclasses, helper
from collections import Counter, defaultdict
from clew.starter import BaseAnalytics

@dataclasses.dataclass(slots=True)
class Slots:
    n: int = 0

class Frequencies(Counter):
    pass

class Analytics(BaseAnalytics):
    def __init__(self, crawler):
        super().__init__(crawler)
        self.crawler, self.slots, self.own, self.inner = crawler, Slots(), Frequencies(), Counter()
        self.tables, self.spellings = {"inner": self.inner}, set()

    def count_page(self, page):
        helper.COUNTS[0] += 1
        self.slots.n += 1
        self.own[0] += 1
        self.inner[0] += 1
        self.tables.setdefault("late", defaultdict(lambda: 0))[0] += len(page.links)
        self.spellings.add(helper.spell("The"))

    def sections(self):
        counts = helper.COUNTS[0], self.slots.n, self.own[0], self.tables["inner"][0], self.tables["late"][0]
        return {"Mine": [counts, *self.spellings, len(self.crawler.sizes)]}
"""
HELPER = "import collections\nCOUNTS = collections.Counter()\nspell = str.{}\n".format
MEASURING = """sizes = []

    def extract_next_links(self, url_data):
        import os, clew.engine.loop
        clew.engine.loop.CHECKPOINT_SECONDS = 0
        self.sizes.append(len(url_data["content"]))
        if "KILL" in os.environ and len(self.sizes) == 4:
            os._exit(9)
        return list(set(super().extract_next_links(url_data)))

    def is_valid"""


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path, CHAIN)


def count_pages(checkout):
    for line in ("self.kinds = {}", "self.kinds[page.kind] =", 'return {"Pages by kind"'):
        checkout.edit(f"# {line}", line, "analytics.py")


def test_counts_are_right_wherever_they_are_kept_after_a_pause_a_kill_and_an_edit(checkout):
    checkout.write("analytics.py", EVERYWHERE)
    checkout.write("helper.py", HELPER("lower"))
    checkout.edit("def is_valid", MEASURING)
    checkout.crawl("--max-pages", 2)
    assert "Mine\n----\n2, 2, 2, 2, 4\nthe\n2\n" in checkout.report
    assert checkout.run(checkout.source, "--max-pages", 9, KILL="1").returncode == 9
    assert [*clew.summary(checkout.folder / "frontier_state")["sections"]] == ["Your own counts"]
    checkout.run("report").check_returncode()
    assert "Mine\n----\n3, 3, 3, 3, 6\nthe\n3\n" in checkout.report
    checkout.write("helper.py", HELPER("upper"))
    checkout.crawl()
    assert "Mine\n----\n6, 6, 6, 6, 12\nTHE\n6\n" in checkout.report


def test_an_edit_to_analytics_py_and_its_removal_need_no_new_crawl(checkout):
    checkout.crawl()
    stock = checkout.report
    count_pages(checkout)
    checkout.edit("self.words_of(text)", "['otter']", "analytics.py")
    checkout.run(file="analytics.py").check_returncode()
    assert "prose, 6\n" in checkout.report and re.search(r"1\. otter +6\n", checkout.report)
    checkout.edit("{count}", "{cuont}", "analytics.py")
    assert re.search(r"sections raised NameError.* at analytics.py, line \d", checkout.run(checkout.source).stderr)
    checkout.write("analytics.py", (ROOT / "analytics.py").read_text("utf-8"))
    assert "nothing was fetched" in checkout.crawl().stdout
    assert checkout.report == stock


def test_a_print_can_go_and_a_rule_can_be_reworded_but_not_made_stricter(checkout):
    checkout.edit(STOCK_IS_VALID, f"print(url); {STOCK_IS_VALID}")
    checkout.edit("class Crawler(", OWN_RULE)
    checkout.edit("rules.CmsApi(),", "rules.CmsApi(), Drafts(),")
    checkout.crawl("--max-pages", 2)
    checkout.edit("print(url); ", "")
    checkout.edit("it is a draft", "unfinished")
    checkout.crawl("--max-pages", 4)
    checkout.edit('"draft" in url.segments', "url.segments")
    refused = checkout.run(checkout.source, "--max-pages", 9)
    assert (refused.returncode, f"Drafts now gives another answer for {HOME}1," in refused.stderr) == (1, True)
    assert clew.status(checkout.folder / "frontier_state").pages == 4


def test_a_file_that_would_get_its_lines_twice_is_named(checkout):
    checkout.edit(STOCK_IS_VALID, f'open("seen.txt", "a").write(url); {STOCK_IS_VALID}')
    assert "appends" not in checkout.crawl("--max-pages", 2).stderr
    assert f"line {line_of(STOCK_IS_VALID)}: this appends to a file" in checkout.crawl("--max-pages", 4).stderr


@pytest.mark.parametrize("no_bodies", [False, True])
def test_a_live_crawl_repeats_its_calls_without_a_request_or_says_that_it_cannot(crawl, threads, caplog, no_bodies):
    class Crawler(BaseCrawler):
        def extract_next_links(self, url_data):
            bodies.append(url_data["content"])
            return super().extract_next_links(url_data)

    with Site({"/": live_page("Home", "/a"), "/a": live_page("Otters")}) as site:
        for limit in (1, 2):
            bodies = []
            crawl(site.url(), crawler=Crawler, delay=0, max_pages=limit, no_bodies=no_bodies)
    assert [b"Home" in body for body in bodies] == ([False] if no_bodies else [True, False])
    assert ("could not be repeated" in caplog.text) == no_bodies


def test_the_answers_of_format_2_are_repeated_in_the_order_of_their_urls(tmp_path):
    saved = tmp_path / "crawl.sqlite3"
    saved.write_bytes(gzip.decompress((ROOT / "tests/released/format-2.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(saved)) as connection, connection:
        urls = [url for (url,) in connection.execute("SELECT url FROM urls ORDER BY id LIMIT 9")]
        for code, answer in (("is_valid", "true"), ("Drafts 15 check", "null")):
            connection.executemany("INSERT INTO asked VALUES (?, ?, ?)", [(url, code, answer) for url in urls])
    with reading(StateFolder(tmp_path)) as store:
        calls = [(call.given, call.code, call.is_in_order) for call in asked.calls(store)]
    assert calls == [(url, code, False) for url in urls for code in ("15 check", "is_valid")]
