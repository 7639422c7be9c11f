import json
from dataclasses import fields
from xml.etree import ElementTree

from clew.reports.check_formats import FORMATS
from tests.check.sites import article
from tests.running import clew as run


def test_each_fault_in_a_folder_has_its_file_and_line(check, built, tmp_path, monkeypatch):
    page = """<base href="/sub/"><!-- <a href="a.pdf"> -->a.pdf
        <a href="/guide#here">fine</a> <p title=a.pdf>
        <a href="/guide#gone">dead anchor</a>
        <a href="a.pdf?x=1&amp;y=2#page=2">file</a>
        <img srcset="/s.css 1x, b%20c.png 2x">
        <style>
            p { background: url(d.png) }
        </style><link rel=stylesheet href="/s.css?v=1">
        <a href="htp://a.test/#x">mistyped</a> <a href="http://[x#y">no URL</a>
    """
    monkeypatch.chdir(tmp_path)
    found = check(built({"index.html": page, "guide.html": "<p id=here>", "s.css": "\n@import 'e.css';"}))
    assert {fault.url.removeprefix("http://site.invalid"): (fault.file, fault.line) for fault in found.faults} == {
        "/guide.html#gone": ("site/index.html", 3),
        "/sub/a.pdf?x=1&y=2": ("site/index.html", 4),
        "/sub/b%20c.png": ("site/index.html", 5),
        "/sub/d.png": ("site/index.html", 7),
        "htp://a.test/": ("site/index.html", 9),
        "http://[x#y": ("site/index.html", 9),
        "/e.css": ("site/s.css", 2),
    }


def test_a_mistake_of_a_template_is_one_finding(check, built):
    names = [f"{folder}/{number}.html" for folder in "ab" for number in range(3)]
    pages = {name: f'<link rel=canonical href="file:///out/{name}"><a href=#main>Skip</a>' for name in names}
    found = check(built(pages | {"c.html": "<a href=#own>a</a>", "d.html": "<a href=#own>a</a>"}))
    assert {fault.group for fault in found.faults} == {"file:///out/*.html", "http://site.invalid/*.html#main", None}
    assert len(found.faults) == 14
    assert "\n".join(FORMATS["text"](found)).count("and 5 more like it") == 2
    assert sum(line.startswith("::error ") for line in FORMATS["github"](found)) == 4
    assert len(ElementTree.fromstring("\n".join(FORMATS["junit"](found))).findall(".//failure")) == 4


def test_a_sites_text_stays_text_and_an_annotation_names_its_file_from_the_workspace(
    check, built, tmp_path, monkeypatch
):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    found = check(built({"a,b.html": '<meta charset=utf-8>\n<a href="no">100% &lt;b> ]]> \uffff é\n::stop::</a>'}))
    error, _ = FORMATS["github"](found)
    assert error.startswith(
        "::error file=site/a%2Cb.html,line=2,title=Broken link::/no (the folder has no such file)%0A"
    )
    assert "100%25 <b>" in error
    assert '"100% <b> ]]> \ufffd é ::stop::"' in ElementTree.fromstring("\n".join(FORMATS["junit"](found)))[1][0].text


def test_an_incomplete_check_fails_in_every_format(check, built):
    found = check(built({"index.html": article("home"), "a.html": article("a")}), max_pages=1)
    suite = ElementTree.fromstring("\n".join(FORMATS["junit"](found)))
    assert (suite.get("errors"), "limit" in suite.find(".//error").get("message")) == ("1", True)
    assert next(FORMATS["github"](found)).startswith("::error title=Incomplete check::")
    printed = json.loads("\n".join(FORMATS["json"](found)))
    assert (printed.pop("passed"), list(printed)) == (False, [each.name for each in fields(found)])


def test_the_command_takes_its_options_from_a_file_and_flags_overrule_it(built, tmp_path):
    built({"index.html": article("home", "a.pdf", "b.pdf")})
    (tmp_path / "clew.toml").write_text('source = "site"\nignore = ["a.pdf"]\nexternal = false\nworkers = 1')
    for flags, fault in (((), "b.pdf"), (("--ignore", "b.pdf"), "a.pdf")):
        done = run("check", "--config", "clew.toml", "--format", "json", *flags, cwd=tmp_path)
        assert [each["url"] for each in json.loads(done.stdout)["faults"]] == [f"http://site.invalid/{fault}"]
        assert (done.returncode, done.stderr.splitlines()[-1][:8]) == (1, "1 fault ")
