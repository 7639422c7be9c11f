import os
import re

import pytest

import clew
from clew.store.database import writing
from clew.store.folder import StateFolder
from tests.check.sites import article, paths
from tests.server import Reply, Site


def test_every_kind_of_target_is_checked_from_every_page(check, built):
    embeds = '<img src=a.png><img src=no.png><script src=no.js></script><link rel=stylesheet href="css/s.css?v=2">'
    files = {
        "index.html": article("home", "guide", "guide/#usage", "/guide/index.html?q", "a b.txt", "é.pdf", body=embeds),
        "guide/index.html": article("guide", "../", "../../index.html", "no.html", body="<h2 id=usage>Use</h2>"),
        "orphan.html": article("orphan", "A.PNG", "css/", "a.png/", "guide/#no", "https://elsewhere.test/"),
        "css/s.css": "@import 'more.css'; a { background: url(../a.png) }",
        "css/more.css": "@font-face { src: url(no.woff2) }",
        ".cache/x.html": article("hidden", "unseen.html"),
        **dict.fromkeys(("a.png", "a b.txt", "é.pdf"), ""),
    }
    found = check(built(files))
    assert paths(found.faults) == [
        *("/A.PNG", "/a.png/", "/css/", "/css/no.woff2", "/guide/index.html#no", "/guide/no.html", "/no.js", "/no.png")
    ]
    assert (found.pages, found.unfinished, found.unverified) == (3, [], [])
    assert [(group.kind, group.urls) for group in found.unchecked] == [("other-site", ["https://elsewhere.test/"])]


def test_the_base_url_says_which_links_are_the_folders(check, built):
    links = "/docs/a.html", "http://docs.test/docs/no.html", "/docs", "/blog/", "https://docs.test:81/docs/x", "a"
    found = check(built({"index.html": article("home", *links), "a.html": "a"}), base_url="https://docs.test/docs")
    assert (paths(found.faults), found.unverified) == (["http://docs.test/docs/no.html"], [])
    assert [group.count for group in found.unchecked] == [3]


def test_nothing_outside_is_read_but_through_the_folders_own_symbolic_links(check, built, tmp_path):
    ways_out = ["/..%2Fsecret.html", "/..%5Csecret.html", "/secret.html", f"/{tmp_path.as_posix()}/secret.html"]
    links = "../secret.html", "%2e%2e/secret.html", *ways_out, "shared/b.html#b", "loop/loop/index.html", "dead.html"
    site = built({"index.html": article("home", *links)})
    (tmp_path / "secret.html").write_text(article("secret", "leak.html"))
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/b.html").write_text("<p id=b>b")
    os.symlink(tmp_path / "shared", site / "shared", target_is_directory=True)
    os.symlink(site, site / "loop", target_is_directory=True)
    os.symlink(site / "none", site / "dead.html")
    found = check(site)
    assert (found.pages, paths(found.faults)) == (2, sorted([*ways_out[:3], "/dead.html"]))


def test_other_sites_are_asked_only_with_external(check, built):
    back = Reply("", 301, {"Location": "https://docs.test/no.html"})
    robots = b"User-agent: *\nDisallow: /private"
    with Site({"/ok": article("ok", "/deeper"), "/back": back, "/robots.txt": robots}) as other:
        site = built(
            {"index.html": article("home", *map(other.url, ("/ok#no", "/gone", "/back", "/private")), "no.png")}
        )
        assert (paths(check(site).faults), other.paths) == (["/no.png"], [])
        found = check(site, external=True, base_url="https://docs.test/")
    assert paths(found.faults) == ["/back", "/gone", "/ok#no", "https://docs.test/no.png"]
    assert (sorted(other.paths), found.unfinished) == (["/back", "/gone", "/ok", "/robots.txt"], [])


def test_a_second_check_starts_afresh_and_leaves_a_crawl_to_read(check, built, tmp_path):
    assert check(built({"index.html": article("home", "a.html"), "a.html": "a"})).passed
    assert not check(built({"a.html": article("a", "b.html#x")})).passed
    state = tmp_path / "state"
    assert paths(clew.compare(new=state).newly_broken) == ["/b.html"]
    assert clew.why("http://site.invalid/a.html", state).fate == "downloaded"
    assert clew.summary(state)["broken_links"][0]["texts"] == ["to b.html#x"]
    clew.export_warc(tmp_path / "site.warc", state)


@pytest.mark.parametrize(
    ("changes", "faults", "runs"), [({}, ["/no.html"], "resumes"), ({"no.html": ""}, [], "starts")]
)
def test_a_killed_check_resumes_unless_the_folder_has_changed(check, built, tmp_path, changes, faults, runs):
    with pytest.raises(ZeroDivisionError):
        check(built({"index.html": article("home", "no.html")}), on_progress=lambda _: 1 / 0)
    with writing(StateFolder(tmp_path / "state")) as store:  # however far it had come
        store.meta.state = "running"
        store.commit()
    assert paths(check(built(changes)).faults) == faults
    assert re.findall(r"Clew \S+ (\w+)", (tmp_path / "state/crawl.log").read_text())[-1:] == [runs]


def test_a_check_never_displaces_another_crawl(check, crawl, built, tmp_path):
    site = built({"index.html": "home"})
    crawl(site, base_url="http://a.test/")
    before = (tmp_path / "state/crawl.sqlite3").read_bytes()
    with pytest.raises(clew.UsageError, match="--state"):
        check(site, restart=True)
    assert (tmp_path / "state/crawl.sqlite3").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "words"), [("none", "does not exist"), ("site/a.txt", "not a folder"), ("site", "no HTML")]
)
def test_what_is_no_built_site_is_refused(check, built, tmp_path, name, words):
    built({"a.txt": ""})
    with pytest.raises(clew.ClewError, match=words):
        check(tmp_path / name)


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        ("/old/", ["/old/a.pdf"]),
        ("*.pdf", ["/new/old/b.pdf", "/old/a.pdf"]),
        ("b.pdf", ["/new/old/b.pdf"]),
        ("/index.html#one", ["/index.html#one"]),
        ("*.site.invalid/old", ["/old/a.pdf"]),
    ],
)
def test_ignored_faults_are_set_aside(check, built, pattern, ignored):
    found = check(built({"index.html": article("home", "old/a.pdf", "new/old/b.pdf", "#one", "#two")}), ignore=pattern)
    assert (paths(found.ignored), len(found.faults)) == (ignored, 4 - len(ignored))


def test_malformed_links_are_faults_and_other_schemes_are_not(check, built):
    bad = [
        "c:/a.doc",
        "file:///home/a.doc",
        "hhtps://a.test/",
        "htp://a.test/",
        "http://[x",
        "http://http//a.test",
        "localhost:80/",
        "mailt:a@b",
    ]
    fine = "mailto:a@b.test", "ftp://a.test/", "ssh://a.test", "tel:1", "javascript:x()", "vscode://a", "sftp://a.test"
    found = check(built({"index.html": article("home", *bad, *fine)}))
    assert (paths(found.faults), found.faults[0].pages) == (bad, ["http://site.invalid/index.html"])


def test_a_folder_that_gains_a_page_is_compared_as_the_same_site(check, built, tmp_path):
    check(built({"index.html": article("home")}))
    check(built({"new.html": article("new")}))
    found = clew.compare(new=tmp_path / "state")
    assert (paths(found.added), found.old.seeds) == (["/new.html"], found.new.seeds)


def test_a_page_is_served_without_its_html_unless_the_host_is_said_not_to(check, built):
    site = built(
        {"index.html": article("home", "a#here", "a?q#gone", "b", "b/"), "a.html": "<p id=here>", "b.html": ""}
    )
    found = check(site)
    assert (paths(found.faults), found.unverified) == (["/a.html#gone", "/b/"], [])
    assert ["--no-clean-urls" in each for each in found.cautions] == [True]
    found = check(site, no_clean_urls=True)
    assert (paths(found.faults), found.cautions) == (["/a", "/b", "/b/"], [])


def test_links_go_where_the_redirects_file_sends_them(check, built):
    rules = """\ufeff/old/ /a.html 301 # moved\r
        # /comment /a.html
        /blog/:year/:slug /posts/:slug.html 302
        /v1/* /posts/:splat
        /away https://elsewhere.test/?a=b
        https://other.test/host /a.html
        /german /a.html 302 Language=de
        /store id=:id /a.html
        /alias /a.html 200
        /a.html /no.html
        /forced.html /no.html 301!
        /loop /loop/
        /app/* /a.html 200
        /é /a.html
        /* /404.html 404
    """
    fine = "/old#here", "/blog/2020/one/", "/v1/one", "/away", "/alias#here", "/a.html", "/é"
    bad = "/comment", "/v1/two", "/host", "/german", "/store", "/forced.html", "/loop", "/app/x.png", "/old/#gone"
    files = {"a.html": "<p id=here>", "posts/one.html": "", "forced.html": "", "404.html": "", "_redirects": rules}
    found = check(built({"index.html": article("home", *fine, *bad, "/app/route"), **files}))
    assert (paths(found.faults), paths(found.unverified), found.unfinished) == (sorted(bad), ["/app/route"], [])


def test_the_error_page_has_no_address_of_its_own_but_its_links_count(check, built):
    head = '<link rel=canonical href="/404/"><link rel=alternate hreflang=de href="/de/404/">'
    found = check(built({"index.html": article("home"), "404.html": head + article("lost", "/help")}))
    assert paths(found.faults) == ["/help"]


def test_a_preview_image_is_checked_but_is_no_link_in_a_corpus(check, crawl, built, tmp_path):
    assert paths(check(built({"index.html": "<meta property=og:image content=/card.png>"})).faults) == ["/card.png"]
    clew.export_warc(tmp_path / "site.warc", tmp_path / "state")
    assert crawl(tmp_path / "site.warc", state=tmp_path / "frozen").rows("links") == []
