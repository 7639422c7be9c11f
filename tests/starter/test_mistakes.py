"""A beginner's mistake gets a message with its file and line, and older files run or get their upgrade step."""

import pytest

from tests.builders import build
from tests.corpora import HOME, page
from tests.starter.test_starter import OWN_CRAWLER, OWN_RULE, STOCK_IS_VALID, Checkout, line_of

ENDLESS = """import signal
        while True:
            signal.raise_signal(signal.SIGINT)"""
OLDER = """
import re
from urllib.parse import urljoin
from corpus import Corpus

class Crawler:
    def __init__(self, frontier):
        self.frontier, self.corpus = frontier, Corpus()

    def start_crawling(self):
        while self.frontier.has_next_url():
            data = self.fetch_url(self.frontier.get_next_url())
            for link in re.findall('href="(.*?)"', data["content"].decode()):
                if self.corpus.get_file_name(link := urljoin(data["url"], link)) and self.is_valid(link):
                    self.frontier.add_url(link)

    def fetch_url(self, url):
        with open(self.corpus.get_file_name(url), "rb") as file:
            return {"url": url, "content": file.read()}

    def is_valid(self, url):
        return "login" not in url
"""


def method(text):
    return "def is_valid", f"def {text}\n\n    def is_valid"


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (STOCK_IS_VALID, "self.broken_rule(url)", f"is_valid (crawler.py, line N) returned None for {HOME},"),
        (*method("extract_next_links(self, _):\n        pass"), "links (crawler.py, line N) returned None"),
        (*method("isValid(self, url):\n        return False"), "line N: isValid is never used: it may be a mis"),
        (*method("is_valid(self, url):\n        return False"), "line N: this is_valid is replaced by the one at"),
        ("def crawl(", "def extract_next_links(", "line N: extract_next_links is never used: indent it"),
        ("RULES = (", "Rules = (", "line N: Rules is never used: it may be a misspelling of RULES"),
        ("class Crawler(", OWN_RULE, "the rule Drafts is never used: add Drafts() to RULES"),
    ],
)
def test_code_that_does_nothing_is_named_once(checkout, old, new, message):
    checkout.edit(old, new)
    (warning,) = checkout.crawl("--quiet").stderr.splitlines()
    line = line_of("def is_valid" if old == STOCK_IS_VALID else old)
    assert "crawler.py" in warning and message.replace("line N", f"line {line}") in warning


def test_a_misspelt_count_is_named_but_a_helper_with_a_like_name_is_not(checkout):
    checkout.edit(STOCK_IS_VALID, "return self.is_valid2(url)\n\n    def is_valid2(self, url):\n        return True")
    checkout.edit("def count_page", "def count_pages", "analytics.py")
    (warning,) = checkout.crawl("--quiet").stderr.splitlines()
    assert warning.startswith(f"analytics.py, line {line_of('def count_page', 'analytics.py')}: count_pages is never")


def test_ctrl_c_shows_where_an_endless_loop_is(checkout):
    checkout.edit(STOCK_IS_VALID, ENDLESS)
    result = checkout.run(checkout.source, "--quiet")
    assert (result.returncode, "Traceback" in result.stderr) == (130, False)
    line = line_of(STOCK_IS_VALID) + 2
    assert f"Your code is at crawler.py, line {line}: if it is stuck" in result.stderr
    assert f"stopped at crawler.py, line {line}, for {HOME}" in result.stderr


def test_an_own_loop_is_told_of_a_missing_return_and_cannot_swallow_its_limit(checkout):
    checkout.write("crawler.py", OWN_CRAWLER)
    checkout.edit('return "login" not in url', 'if "login" not in url: return True')
    fetch = "data = self.corpus.fetch_url(self.frontier.get_next_url())"
    checkout.edit(fetch, f"try: {fetch}\n            except: continue")
    assert f"(crawler.py, line 25) returned None for {HOME}login" in checkout.crawl("--max-pages", 2).stderr
    assert checkout.downloaded == ["/", "/a"]


def test_the_files_of_the_first_release_get_the_upgrade_step(checkout):
    checkout.write("analytics.py", "from clew.tally import Tally")
    checkout.write("corpus.py", "from clew.sources.archive import BadRecord")
    assert "If it is from Clew 1.0.0, take the new file" in checkout.crawl().stderr


def test_a_crawler_for_the_older_starter_code_runs(checkout):
    pages = {HOME: page("/a", "/login", "/absent"), f"{HOME}a": page("/"), f"{HOME}login": page()}
    checkout.source = build("raw", checkout.folder / "older", pages)
    checkout.write("crawler.py", OLDER)
    checkout.crawl()
    assert checkout.downloaded == ["/", "/a"]
    assert f"{HOME}login" in checkout.report.partition("Trap URLs")[2]
