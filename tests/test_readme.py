"""The README's commands, run as they are written, with a site on loopback for example.com."""

import re
import runpy
import shlex

from tests.conftest import ROOT
from tests.corpora import prose
from tests.running import clew
from tests.server import Reply, Site, page
from tests.web.serving import Server

README = (ROOT / "README.md").read_text("utf-8")


def test_ci_runs_the_readmes_scripts():
    """They make environments of their own, which is too slow for a test."""
    scripts = re.findall(r"^python (\S+)", README, re.MULTILINE)
    assert scripts
    assert [script for script in scripts if f"python3 {script}" not in (ROOT / ".ci" / "run").read_text("utf-8")] == []


def test_the_readmes_main_py_crawls_the_example_corpus(tmp_path, monkeypatch):
    [line] = re.findall(r"`\.venv/bin/python main\.py (.+?)`", README)
    monkeypatch.setattr("sys.argv", ["build_corpus.py", str(tmp_path / "path/to/corpus")])
    runpy.run_path(str(ROOT / "examples" / "build_corpus.py"), run_name="__main__")
    result = clew(*shlex.split(line), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "physics.larkfield.example" in (tmp_path / "analytics.txt").read_text("utf-8")


def test_the_readmes_clew_commands_do_what_it_says(tmp_path):
    routes = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /calendar/"),
        "/": page(prose(0), "/calendar/2031/03", title="Front page"),
    }
    program = tmp_path / "installed.py"  # as pip writes it
    program.write_text("from clew.cli import main\nif __name__ == '__main__':\n    main()\n")
    said = ""
    with Site(routes) as site:
        for line in re.findall(r"^clew (.+)", README, re.MULTILINE):
            arguments = shlex.split(line.replace("https://example.com", site.origin), comments=True)
            assert all(each.startswith(site.origin) for each in arguments if "://" in each), line
            if arguments[0] == "serve":
                with Server(tmp_path, *arguments[1:]) as server:
                    said += server.ask("GET", "/").text
            else:
                result = clew(*arguments, cwd=tmp_path, main=program)
                assert result.returncode == 0, (line, result.stderr)
                said += result.stdout
    assert site.paths == ["/robots.txt", "/", "/sitemap.xml"]
    assert said.count("Unique pages    1 on 1 host") == 2, "the site, and then its frozen copy"
    for sign in ("robots.txt", "analytics.html", "<form"):
        assert sign in said
    assert "Front page" in (tmp_path / "analytics.html").read_text("utf-8")
