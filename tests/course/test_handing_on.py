import json

import pytest

import clew
from clew.models import Response
from tests.builders import HTML, build
from tests.corpora import HOME, corpus, page, redirected
from tests.server import Site

pytestmark = pytest.mark.usefixtures("threads")

STAT = "https://www.stat.uci.edu/"
PAGES = {
    "/": page("/a#one", "/a#two", "/copy", "http://other.example/", text="The C otter"),
    "/a": page(text="C 7 7 7 7 and the seal"),
    "/copy": page(text="C 7 7 7 7 and the seal"),
    STAT: page(text="otter"),
    "http://other.example/": page(text="otter"),
}


def test_the_cache_server_edition_has_its_own_seeds_scope_and_literal_answers(crawl, tmp_path):
    crawled = crawl(corpus(tmp_path, PAGES), edition="cache-server")
    answers = clew.summary(crawled.state)["answers"]
    assert answers["subdomains"] == {"www.ics.uci.edu": 3, "www.stat.uci.edu": 1}
    assert [(row["word"], row["count"]) for row in answers["top_words"]] == [
        ("7", 8),
        ("c", 3),
        ("otter", 2),
        ("seal", 2),
    ]
    assert "leaves out" not in crawled.report


def test_a_report_for_that_edition_says_which_of_its_domains_were_not_crawled(crawl, tmp_path):
    state = crawl(corpus(tmp_path, PAGES), allow=["*.ics.uci.edu", "other.example"]).state
    summary = clew.summary(state, edition="cache-server")
    assert summary["answers"]["subdomains"] == {"www.ics.uci.edu": 3}
    assert "leaves out cs.uci.edu, informatics.uci.edu, stat.uci.edu" in summary["caveats"][0]


def dev_pages(folder):
    return {json.loads(file.read_bytes())["url"]: json.loads(file.read_bytes()) for file in folder.glob("*/*.json")}


def test_a_dev_folder_holds_each_page_once_as_decoded_text_and_can_be_crawled(crawl, tmp_path):
    pages = {
        HOME: page("/old", "/new", "/latin", "/error"),
        HOME + "old": redirected("/old", "/new", "<p>Moved"),
        HOME + "new": "<p>Moved",
        HOME + "latin": Response(HOME + "latin", 200, (("content-type", "text/html; charset=latin-1"),), b"<p>Caf\xe9"),
        HOME + "error": Response(HOME + "error", 500, HTML, b"<p>Oops"),
    }
    state = crawl(build("cbor", tmp_path, pages)).state
    clew.export_dev(tmp_path / "DEV", state)
    written = dev_pages(tmp_path / "DEV")
    assert [folder.name for folder in (tmp_path / "DEV").iterdir()] == ["www_ics_uci_edu"]
    assert set(written) == {HOME, HOME + "new", HOME + "latin"}
    assert written[HOME + "latin"] == {"url": HOME + "latin", "content": "<p>Café", "encoding": "windows-1252"}
    assert crawl(tmp_path / "DEV", state=tmp_path / "again").paths == ["/", "/new", "/latin"]
    with pytest.raises(clew.ClewError, match="not an empty folder"):
        clew.export_dev(tmp_path / "DEV", state)


def test_a_live_crawl_is_handed_on_too(crawl, tmp_path):
    with Site({"/": "<p>Home"}) as site:
        clew.export_dev(tmp_path / "DEV", crawl(site.url(), delay=0).state)
    assert dev_pages(tmp_path / "DEV")[site.url()]["content"] == "<p>Home"
