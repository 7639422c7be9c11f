"""The course's interface: a student's own files on ours, and a student's edits to ours."""

import pickle
import shutil

import pytest

from tests.corpora import HOME, corpus, page, prose
from tests.running import ROOT, clew

OWN_MAIN = """
import atexit, sys
from corpus import Corpus
from crawler import Crawler
from frontier import Frontier

if __name__ == "__main__":
    frontier = Frontier()
    frontier.load_frontier()
    atexit.register(frontier.save_frontier)
    Crawler(frontier, Corpus(sys.argv[1])).start_crawling()
"""
OWN_CRAWLER = """
import os, re
from urllib.parse import urljoin

class Crawler:
    def __init__(self, frontier, corpus):
        self.frontier, self.corpus = frontier, corpus

    def start_crawling(self):
        while self.frontier.has_next_url() and self.frontier.fetched < int(os.environ.get("STOP", 99)):
            data = self.corpus.fetch_url(self.frontier.get_next_url())
            print(self.frontier.fetched, len(self.frontier), data["url"], data["http_code"])
            for link in self.extract_next_links(data):
                if self.is_valid(link) and self.corpus.get_file_name(link) is not None:
                    self.frontier.add_url(link)
            self.count(data)

    def count(self, data):
        pass

    def extract_next_links(self, url_data):
        return [urljoin(url_data["url"], link) for link in re.findall('href="(.*?)"', url_data["content"].decode())]

    def is_valid(self, url):
        return "login" not in url
"""
WITH_ANALYTICS = """
class Crawler(Crawler):
    def start_crawling(self):
        from analytics import Analytics
        with Analytics(self) as analytics:
            self.count = analytics.add_page
            super().start_crawling()
"""
OWN_RULE = """
class Drafts(rules.Rule):
    name = "draft"

    def check(self, url):
        return "it is a draft" if "draft" in url.segments else None


class Crawler("""
STOCK_IS_VALID = "return self.broken_rule(url) is None"
LINKS = {"/": ["/a", "/draft/b", "/login", "/absent"], "/a": ["/a/b/c"], "/draft/b": [], "/login": [], "/a/b/c": []}


def line_of(text, file="crawler.py"):
    return (ROOT / file).read_text("utf-8").partition(text)[0].count("\n") + 1


class Checkout:
    def __init__(self, folder, pages=None):
        self.folder = folder
        site = {path: page(*links, text=prose(path)) for path, links in LINKS.items()}
        self.source = corpus(folder, pages or site | {"/login": "<p>Sign in</p><form><input type=password></form>"})
        for name in ("main", "crawler", "frontier", "corpus", "analytics"):
            shutil.copy(ROOT / f"{name}.py", folder)

    def write(self, name, text):
        (self.folder / name).write_text(text, "utf-8")

    def edit(self, old, new, file="crawler.py"):
        text = (self.folder / file).read_text("utf-8")
        assert text.count(old) == 1
        self.write(file, text.replace(old, new))

    def run(self, *arguments, file="main.py", **env):
        # A cached crawler.py could hide an edit made within the same second.
        return clew(*arguments, cwd=self.folder, main=self.folder / file, env=env | {"PYTHONDONTWRITEBYTECODE": "1"})

    def crawl(self, *arguments, **env):
        result = self.run(self.source, *arguments, **env)
        assert result.returncode == 0, result.stderr
        return result

    @property
    def report(self):
        return (self.folder / "analytics.txt").read_text("utf-8")

    @property
    def downloaded(self):
        listed = self.report.partition("Downloaded URLs")[2].partition("Trap URLs")[0]
        return [line.removeprefix(HOME[:-1]) for line in listed.splitlines() if line.startswith(HOME)]


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_a_students_own_files_run_unchanged_and_resume(checkout):
    checkout.write("main.py", OWN_MAIN)
    checkout.write("crawler.py", OWN_CRAWLER)
    assert checkout.crawl(STOP="2").stdout.splitlines() == [f"1 0 {HOME} 200", f"2 1 {HOME}a 200"]
    assert checkout.crawl().stdout.splitlines() == [f"3 1 {HOME}draft/b 200", f"4 0 {HOME}a/b/c 200"]


def test_the_totals_of_an_own_loop_survive_a_pause(checkout):
    checkout.write("main.py", OWN_MAIN)
    checkout.write("crawler.py", OWN_CRAWLER + WITH_ANALYTICS)
    checkout.crawl(STOP="2")
    assert ("PARTIAL" in checkout.report, checkout.downloaded) == (True, ["/", "/a"])
    checkout.crawl()
    resumed = checkout.report
    assert ("PARTIAL" in resumed, checkout.downloaded) == (False, ["/", "/a", "/draft/b", "/a/b/c"])
    shutil.rmtree(checkout.folder / "frontier_state")
    checkout.crawl()
    assert checkout.report == resumed
    checkout.run("--top", "3", file="analytics.py").check_returncode()
    assert "Top 3 words" in checkout.report


def test_our_crawler_under_an_own_main_keeps_the_page_that_ctrl_c_interrupts(checkout):
    interrupt = 'import os\n        if "STOP" in os.environ and url.endswith("/c"): raise KeyboardInterrupt\n        '
    checkout.write("main.py", OWN_MAIN)
    checkout.edit(STOCK_IS_VALID, interrupt + STOCK_IS_VALID)
    assert checkout.run(checkout.source, STOP="1").returncode != 0
    assert checkout.downloaded == ["/"]
    checkout.crawl()
    assert checkout.downloaded == ["/", "/a", "/draft/b", "/a/b/c"]
    checkout.edit('"/c"', '"/d"')
    assert "changed in mid-crawl" in checkout.crawl().stderr and "changed in mid-crawl" in checkout.report
    checkout.edit("rules.Action(),", "")
    assert 'delete "frontier_state" to start afresh' in checkout.run(checkout.source).stderr


def test_the_starters_pickles_are_neither_loaded_nor_removed(checkout):
    (checkout.folder / "frontier_state").mkdir()
    queue = checkout.folder / "frontier_state" / "url_queue.pkl"
    queue.write_bytes(saved := pickle.dumps([HOME + "login"]))
    assert "neither loaded nor removed" in checkout.crawl().stderr
    assert checkout.downloaded == ["/", "/a", "/draft/b", "/a/b/c"]
    assert "Rules:      the defaults" in checkout.report
    checkout.write("main.py", OWN_MAIN)
    checkout.write("crawler.py", OWN_CRAWLER)
    assert checkout.crawl(STOP="1").stdout.endswith(f"starts afresh.\n1 0 {HOME} 200\n")
    assert queue.read_bytes() == saved


@pytest.mark.parametrize(
    ("edits", "downloaded", "told"),
    [
        ({"rules.Action(),": ""}, "/ /a /draft/b /login /a/b/c", "action removed"),
        ({"limit=15": "limit=2"}, "/ /a /draft/b", "path-depth limit 2 (not 15)"),
        ({STOCK_IS_VALID: STOCK_IS_VALID + ' and "draft" not in url'}, "/ /a /a/b/c", "custom (1)"),
        ({STOCK_IS_VALID: "return True"}, "/ /a /draft/b /login /a/b/c", "is_valid edited"),
        (
            {"class Crawler(": OWN_RULE, "rules.CmsApi(),": "rules.CmsApi(), Drafts(),"},
            "/ /a /a/b/c",
            "draft (1): it is a draft",
        ),
        (
            {"def is_valid": "def extract_next_links(self, url_data):\n        return ['/a/b/c']\n\n    def is_valid"},
            "/ /a/b/c",
            "extract_next_links edited",
        ),
    ],
)
def test_an_edit_to_crawler_py_changes_the_report(checkout, edits, downloaded, told):
    for old, new in edits.items():
        checkout.edit(old, new)
    checkout.crawl()
    assert checkout.downloaded == downloaded.split()
    assert told in checkout.report


def test_an_edit_in_mid_crawl_is_refused_only_if_it_changes_an_answer(checkout):
    checkout.edit(STOCK_IS_VALID, 'return "draft" not in url')
    checkout.crawl("--max-pages", 1)
    checkout.edit("not in url", "not in url.lower()")
    checkout.crawl()
    checkout.edit('"draft"', '"login"')
    assert f"is_valid now gives another answer for {HOME}draft/b" in checkout.run(checkout.source).stderr
    checkout.edit("import Any", "import")
    assert checkout.run("status").stdout.startswith("Limited")
    (checkout.folder / "analytics.txt").unlink()
    checkout.run(file="analytics.py").check_returncode()
    assert checkout.downloaded == ["/"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            STOCK_IS_VALID,
            "return 1 / 0",
            f"Error('division by zero') at crawler.py, line {line_of(STOCK_IS_VALID)} for",
        ),
        ("rules.Action()", "rules.Action", "write each with its brackets"),
        ("limit=512", 'limit="512"', "Length raised TypeError"),
        ("Crawler(BaseCrawler)", "Crawler(int)", "__init__ raised TypeError"),
        ("import Any", "import", f"at crawler.py, line {line_of('import Any')}"),
        ("def is_valid", "def extract_next_links(self, _):\n        return '/a'\n\n    def is_valid", "one string"),
    ],
)
def test_a_mistake_in_crawler_py_is_named_without_a_traceback(checkout, old, new, message):
    checkout.edit(old, new)
    result = checkout.run(checkout.source, "--quiet")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert message in result.stderr.splitlines()[-1]
