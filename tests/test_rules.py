import pytest

from clew.frontier.policy import Hooks, Policy
from clew.settings import Settings
from clew.urls import normalise, resolve, split

SITE = "http://example.com"
TOKEN = "9f86d081884c7d659a2feaa0c55ad015"


def verdict(url, **options):
    policy = Policy(Settings(**options), ["*.example.com"], Hooks())
    return policy.verdict(split(resolve(SITE, url)))


@pytest.mark.parametrize(
    "url",
    [
        "/community/news/view_news?id=1473",
        "/?p=123",
        "/2019/09/a-post/",
        "/wiki/public/wiki/page",
        "/news/" + "a-long-slug" * 20,
        "/wiki/" + "語" * 100,
        "/2011/11/11/11/",
        "/talks?session=3&sessionid=12&sid=1473",
        "/?s=quicksort2019lecture",
        "/search?tag=a&tag=b",
        "/editing/login-security-explained",
        "/share/doc/",
        "/doku.php?id=start&do=show",
        "/v1.2/",
        "/files/?C=12",
        "/grades?C=A",
        "/pdf",
        "/notes.txt",
        "/view?file=a.pdf",
        "/blog/what-is-wp-json-for",
        "https://deep.sub.example.com:8443/",
    ],
)
def test_real_pages_pass(url):
    assert verdict(url) is None


@pytest.mark.parametrize(
    ("url", "rule", "trap"),
    [
        ("mailto:office@example.com", "scheme", False),
        ("javascript:void(0)", "scheme", False),
        ("ftp://example.com/", "scheme", False),
        ("http://./", "missing-host", False),
        ("http://notexample.com/", "scope", False),
        ("http://example.com.other.example/", "scope", False),
        ("http://example.com@other.example/", "scope", False),
        ("/Paper.PDF", "asset", False),
        ("/a.tar.gz?version=2", "asset", False),
        ("/a/b/a/b/", "repeated-runs", True),
        ("/x/a/b/c/a/b/c/y", "repeated-runs", True),
        ("/a/x/a/y/a/", "repeated-segments", True),
        ("/?a=1&a=2&a=3", "repeated-parameters", True),
        ("/?a=1&a=1", "repeated-parameters", True),
        ("/post?replytocom=5", "action", True),
        ("/post?share=twitter", "action", True),
        ("/doku.php?id=start&do=login", "action", True),
        ("/wiki?page=a;action=edit", "action", True),
        ("/wp-login.php?redirect_to=/", "action", True),
        ("/files/?C=N;O=D", "action", True),
        ("/files/?C=M&O=A", "action", True),
        ("/files/?N=D", "action", True),
        ("/node/12/edit", "action", True),
        ("/wp-json/wp/v2/posts", "cms-api", True),
        ("/xmlrpc.php?rsd", "cms-api", True),
    ],
)
def test_each_rule_names_what_it_catches(url, rule, trap):
    assert (verdict(url).rule, verdict(url).trap) == (rule, trap)


@pytest.mark.parametrize(
    ("rule", "limit", "url_of"),
    [
        ("length", 512, lambda n: f"{SITE}/".ljust(n, "a")),
        ("path-depth", 15, lambda n: "".join(f"/s{at}" for at in range(n)) + "/"),
        ("parameter-count", 8, lambda n: "/?" + "&".join(f"p{at}=1" for at in range(n))),
        ("query-length", 256, lambda n: "/?" + "q" * n),
    ],
)
def test_a_limit_is_the_most_that_passes(rule, limit, url_of):
    assert verdict(url_of(limit)) is None
    assert verdict(url_of(limit + 1)).rule == rule


@pytest.mark.parametrize(
    ("url", "rule", "clean"),
    [
        (f"/a?PHPSESSID={TOKEN}", "session-id", "/a"),
        (f"/a?id=1&sid={TOKEN}&page=2", "session-id", "/a?id=1&page=2"),
        (f"/a;jsessionid={TOKEN}?id=1", "session-id", "/a?id=1"),
        (f"/(S({TOKEN}))/a.aspx", "session-id", "/a.aspx"),
        ("/a?utm_source=x&utm_medium=y", "tracking", "/a"),
        ("/a?fbclid=x&b=%20&a", "tracking", "/a?b=%20&a"),
    ],
)
def test_a_dispensable_part_is_cleaned_away(url, rule, clean):
    assert (verdict(url).rule, verdict(url).instead) == (rule, normalise(SITE + clean))


def test_traps_off_keeps_only_the_rules_that_are_not_about_traps():
    assert verdict("/a/b/a/b/?share=x", traps="off") is None
    assert verdict("/a.pdf", traps="off").rule == "asset"
    assert verdict("/" + "a" * 9000, traps="off").rule == "length"


def test_keep_overrules_a_rule_but_neither_deny_nor_the_scope():
    assert verdict("/login", keep=("/login",)) is None
    assert verdict("/login", keep=("/login",), deny=("/log",)).rule == "deny"
    assert verdict("http://other.example/login", keep=("/login",)).rule == "scope"
