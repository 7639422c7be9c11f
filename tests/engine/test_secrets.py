"""A secret given with --header is stored nowhere, however the site echoes it."""

import html
import json
from base64 import b64encode
from urllib.parse import parse_qs, quote, urlsplit

import pytest

import clew
from clew.reports.exports import EXPORTS
from tests.engine.sites import QUICK, moved
from tests.server import Reply, Site, page

MARK = "k7heron4711"  # which every spelling of the secret holds
SECRET = f"{MARK}/a+b&c="


def everything_kept(crawled, tmp_path):
    """The bytes of every file that the crawl and its exports leave, and of the exports' rows."""
    for export in (clew.export_corpus, clew.export_dev, clew.export_markdown, clew.export_warc):
        export(tmp_path / export.__name__, crawled.state)
    rows = json.dumps([crawled.rows(what) for what in EXPORTS]).encode()
    return rows + b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def echoing(handler):
    escaped, (_, _, path, query, _) = quote(SECRET, safe=""), urlsplit(handler.path)
    if path == "/robots.txt":
        return f"# for {SECRET}"
    if path == "/":
        text = f"Token {html.escape(SECRET)} <script>token = {json.dumps(SECRET).replace('/', chr(92) + '/')}</script>"
        headers = {"x-seen": f"as {SECRET}", "etag": f'"{SECRET}"', "set-cookie": f"copy={escaped}"}
        body = page(text, f"/linked?k={escaped}", "/old", "/refused", title=SECRET)
        return Reply(body, 304 if handler.headers["If-None-Match"] == headers["etag"] else 200, headers)
    if path == "/old":
        return moved(f"/moved?k={escaped}")
    return page(f"Welcome to {path}") if parse_qs(query) == {"k": [SECRET]} else Reply("", 403, {"x-why": SECRET})


@pytest.mark.parametrize(
    "header",
    [
        f"Access-Token: {SECRET}",
        f"X-Preview: {SECRET}",
        f"Authorization: Bearer {SECRET}",
        f"Authorization: Basic {b64encode(f'ann:{SECRET}'.encode()).decode()}",
        f"Cookie: theme=dark; id={quote(SECRET, safe='')}",
    ],
)
def test_an_echoed_secret_is_not_kept_and_the_links_that_hold_it_still_work(crawl, tmp_path, header):
    with Site(echoing) as site:
        crawl(site.url(), header=[header], max_pages=1, **QUICK)
        crawled = crawl(header=[header], max_pages=9)
    assert [path.partition("?")[0] for path in crawled.paths] == ["/", "/linked", "/moved"]
    assert MARK.encode() not in everything_kept(crawled, tmp_path)


def test_a_validator_that_holds_a_secret_goes_back_whole(crawl):
    with Site(echoing) as site:
        for restart in (False, True):
            crawl(site.url(), header=[f"X-Token: {SECRET}"], restart=restart, retries=0, **QUICK)
    assert [each.headers["If-None-Match"] for each in site.arrivals if each.path == "/"] == [None, f'"{SECRET}"']


def test_a_short_credential_that_is_echoed_under_its_name_is_dropped(crawl):
    with Site({"/": Reply("Room 4711", headers={"x-passcode": "4711"})}) as site:
        crawled = crawl(site.url(), header=["X-Passcode: 4711"], **QUICK)
    assert "x-passcode" not in crawled.rows("pages")[0]["headers"]
    assert crawled.rows("documents")[0]["text"] == "Room 4711"


def test_another_origin_is_not_sent_a_secret_in_a_url(crawl):
    with Site({}, "127.0.0.2") as other, Site({"/": page("Home", other.url(f"/?k={MARK}"))}) as site:
        crawl(site.url(), header=[f"X-Token: {MARK}"], check_links=True, **QUICK)
    assert [MARK in path for path in other.paths if "?k=" in path] == [False, False]


def test_values_that_are_no_secrets_stay_in_pages(crawl):
    text = "production english 2024-06-01 www.site2.test tenant2024 Crawler/1.0"
    headers = ["X-Env: production", "Cookie: lang=english", "X-Version: 2024-06-01", "X-Forwarded-Host: www.site2.test"]
    with Site({"/tenant2024/": page(text)}) as site:
        headers += ["X-Tenant: tenant2024", "User-Agent: Crawler/1.0"]
        assert crawl(site.url("/tenant2024/"), header=headers, **QUICK).rows("documents")[0]["text"] == text
