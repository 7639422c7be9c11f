"""Markdown, link text and anchors are the same from a body, with --no-bodies, and from a crawl in format 2."""

import pytest

import clew
from clew.errors import ClewError
from tests.server import Reply, Site
from tests.store.test_migrations import HOME, unpacked

GUIDE = """<title>Guide &amp; more</title><base href=/docs/><div role=main><h1 id=top-part>Café guide</h1>
<p>Read <a href=notes.txt>the <b>notes</b></a>, <a href=/guide#gone>a lost part</a> or <a href=/dead>a dead page</a>.
<ol start=3><li>Grind<ul><li>finely &lt; 1 mm</ul><li><a href="/#made"><h2>Pour</h2>slowly</a></ol>
<table><tr><th colspan=2>Cups<tr><td>small<td>large</table><pre>if hot:\n\n    <a href=/#here>wait</a>()</pre></div>"""
SITE = {
    "/": "<p id=here><a href=/guide><img alt=Guide></a><script>box.id = 'made'</script>",
    "/guide": Reply(GUIDE.encode("cp1252"), headers={"content-type": "text/html; charset=latin1"}),
    "/docs/notes.txt": Reply("a < b\r\n\r\n  c", headers={"content-type": "text/plain"}),
}
MARKDOWN = f"""# Café guide

Read [the notes]({HOME}/docs/notes.txt), [a lost part]({HOME}/guide#gone) or [a dead page]({HOME}/dead).

3. Grind
   - finely < 1 mm
4. ## [Pour]({HOME}/#made)
   slowly

<table><tbody><tr><th colspan="2">Cups</th></tr><tr><td>small</td><td>large</td></tr></tbody></table>

```
if hot:

    wait()
```"""


@pytest.fixture(params=["bodies", "no bodies", "format 2"])
def state(request, crawl, threads, tmp_path, monkeypatch):
    if request.param == "format 2":  # a crawl of SITE with --no-bodies
        return unpacked("layouts/format-2.sqlite3.gz", tmp_path / "state").path
    with Site({HOME + path: value for path, value in SITE.items()}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        return crawl(HOME, delay=0, no_bodies=request.param == "no bodies").state


def test_a_saved_crawl_gives_its_markdown_links_and_anchors(state):
    markdown = {row["url"].removeprefix(HOME): row["markdown"] for row in clew.export("documents", state)}
    # Format 2 stored no emphasis, both spans of a cell, and only where a link's text starts and ends.
    guide = markdown["/guide"].replace("**", "").replace(' rowspan="1"', "")
    guide = guide.replace(f"[slowly]({HOME}/#made)", "slowly")
    assert (guide, markdown["/docs/notes.txt"]) == (MARKDOWN, "```\na < b\n\n  c\n```")
    links = [(row["target"].removeprefix(HOME), row["fragment"], row["text"]) for row in clew.export("links", state)]
    assert links == [
        ("/guide", "", "Guide"),
        ("/docs/notes.txt", "", "the notes"),
        ("/guide", "gone", "a lost part"),
        ("/dead", "", "a dead page"),
        ("/", "made", "Pour slowly"),
        ("/", "here", "wait"),
    ]
    summary = clew.summary(state)
    assert [
        [(link["url"].removeprefix(HOME), link["texts"]) for link in summary[name]]
        for name in ("broken_links", "broken_anchors", "unverified_anchors")
    ] == [[("/dead", ["a dead page"])], [("/guide#gone", ["a lost part"])], [("/#made", ["Pour slowly"])]]


@pytest.mark.parametrize("state", ["no bodies", "format 2"], indirect=True)
def test_an_outline_is_not_exported_as_the_sites_own_body(state, tmp_path):
    with pytest.raises(ClewError, match="did not keep its pages' bodies"):
        clew.export_corpus(tmp_path / "corpus", state)
