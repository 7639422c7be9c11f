import base64
import json

import pytest

from clew.parsing.robots import MAX_BYTES, Robots


def allowed(text, *paths, agent="clew/1.0"):
    robots = Robots(text if isinstance(text, bytes) else text.encode(), agent)
    return [path for path in paths if robots.allows("http://site.test" + path)]


def test_the_standard_cases_pass(conformance):
    lines = (conformance / "robots" / "google-spec.jsonl").read_text("utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["type"] == "STANDARD"]
    wrong = [
        case["id"]
        for case in cases
        if Robots(base64.b64decode(case["robots_b64"]), case["agent"]).allows(case["url"])
        != (case["expected"] == "ALLOWED")
    ]
    assert len(cases) > 100
    # The suite is older than the RFC, which has both sides of a match percent-encoded alike.
    assert [name.split(":")[0] for name in wrong] == ["correctness/non-ascii-paths"] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_is_read(encoding, end):
    text = f"User-agent: *{end}Disallow: /café # closed{end}"
    assert allowed(text.encode(encoding), "/caf%C3%A9", "/cafe") == ["/cafe"]


def test_bytes_that_are_not_utf8_match_their_own_escapes():
    assert allowed(b"User-agent: *\nDisallow: /caf\xe9", "/caf%E9", "/cafe") == ["/cafe"]


@pytest.mark.parametrize(
    ("group", "agent", "applies"),
    [
        ("my", "mybot/1.0", False),
        ("mybot-news", "mybot/1.0", False),
        ("MyBot/2.0", "mybot/1.0 (+https://site.test/)", True),
        ("foo", "Mozilla/5.0 (compatible; Foo/1)", True),
        ("mozilla", "Mozilla/5.0 (compatible; Foo/1)", False),
        ("mj12bot", "MJ12bot/1", True),
    ],
)
def test_a_group_must_name_the_whole_product_token(group, agent, applies):
    assert allowed(f"User-agent: {group}\nDisallow: /", "/a", agent=agent) == ([] if applies else ["/a"])


def test_our_groups_are_merged_and_replace_the_general_one():
    text = "User-agent: clew\nDisallow: /a\nUser-agent: *\nDisallow: /\nUser-agent: CLEW\nDisallow: /b"
    assert allowed(text, "/a", "/b", "/c") == ["/c"]
    assert allowed("User-agent: *\nDisallow: /\nUser-agent: clew\nDisallow:", "/a") == ["/a"]


def test_the_longest_match_wins():
    text = "User-agent: *\nDisallow: /a\nAllow: /a/open\nDisallow: /*.pdf$"
    assert allowed(text, "/a/x", "/a/open", "/b.pdf", "/b.pdf?x") == ["/a/open", "/b.pdf?x"]


def test_a_crawl_delay_does_not_split_a_group_and_is_for_the_agents_above_it():
    body = b"User-agent: a\nCrawl-delay: 5\nUser-agent: b\nCrawl-delay: 9\nUser-agent: c\nDisallow: /"
    assert [Robots(body, agent).delay for agent in "abcd"] == [5, 9, None, None]
    assert [allowed(body, "/x", agent=agent) for agent in "abcd"] == [[], [], [], ["/x"]]


@pytest.mark.parametrize(
    ("value", "delay"), [("0.5", 0.5), ("86400", 86400), ("-1", None), ("nan", None), ("soon", None)]
)
def test_a_crawl_delay_is_a_number_of_seconds(value, delay):
    assert Robots(f"User-agent: *\nCrawl-delay: {value}".encode(), "clew").delay == delay


def test_sitemaps_belong_to_no_group():
    body = b"Sitemap: /a.xml\nUser-agent: other\nsitemap : http://site.test/B.xml # new\nSitemap: /a.xml"
    assert Robots(body, "clew").sitemaps == ["/a.xml", "http://site.test/B.xml"]


def test_a_rule_cut_by_the_size_limit_is_dropped():
    text = "User-agent: *\nDisallow: /a\n#".ljust(MAX_BYTES - len("\nDisallow: /")) + "\nDisallow: /private"
    assert allowed(text, "/a", "/b") == allowed(text[:MAX_BYTES], "/a", "/b") == ["/b"]


@pytest.mark.parametrize("body", [b"", b"<html>Not found</html>", bytes(range(256)), b"Disallow: /"])
def test_what_is_no_robots_file_allows_everything(body):
    assert allowed(body, "/a") == ["/a"]


@pytest.mark.parametrize(
    ("rules", "path", "is_allowed"),
    [
        ("Disallow: /private/|Allow: /*?page=", "/private/list?page=2", False),
        ("Disallow: /shop/cart|Allow: /*?a&b:c", "/shop/cart?a&b:c", False),
        ("Disallow: /*?x=|Allow: /shop/", "/shop/a?x=1", True),
        ("Disallow: /%61%62|Allow: /ab", "/ab", True),
        ("Disallow: /*?", "/what%3F", True),
        ("Disallow: /*?", "/what?", False),
        ("Disallow: /what%3f", "/what%3F", False),
        ("Disallow: /what%3F", "/what?", True),
        ("Disallow: /a/b", "/a%2Fb", True),
        ("Disallow: /*&sort", "/?q=x%26sort", True),
        ("Disallow: /~me", "/%7eme", False),
        ("Disallow: /go?to=https://a.test", "/go?to=https%3A%2F%2Fa.test", False),
        ("Disallow: /go?to=https%3A%2F%2Fa.test", "/go?to=https://a.test", False),
        ("Disallow: /*%2F", "/go?to=a%2Fb", False),
        ("Disallow: /a%2A", "/a*", False),
        ("Disallow: /a%2A", "/ab", True),
        ("Disallow: /a%24", "/a$b", False),
        ("Disallow: /a$", "/a$b", True),
        ("Disallow: /a*a$", "/a", True),
        ("Disallow: /a*a$", "/abab/a", False),
        ("Disallow: /|Allow: /index.html", "/", False),
        ("Disallow: /", "/robots.txt", True),
    ],
)
def test_rules_are_measured_and_matched_by_what_their_escapes_mean(rules, path, is_allowed):
    assert bool(allowed("User-agent: *\n" + rules.replace("|", "\n"), path)) is is_allowed
