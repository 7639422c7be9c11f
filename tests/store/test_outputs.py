"""No report or export destroys a crawl, its input, or another crawl's report."""

import shutil
from pathlib import Path

import pytest

import clew
from clew.cli import main
from tests.corpora import chain, corpus

pytestmark = pytest.mark.usefixtures("threads")


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)  # the command line runs in this process
    return corpus(tmp_path / "corpus", chain(3))


def command(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


def files(folder):
    """Opening a crawl to write changes its file's bytes, so that stands for what it holds."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name not in ("crawl.log", "link")]
    return {path: clew.summary(path.parent) if path.name == "crawl.sqlite3" else path.read_bytes() for path in paths}


def test_no_command_writes_over_a_state_folders_files_or_the_corpus(crawl, source, tmp_path, capsys):
    crawl(source, state="other")
    crawl(source, state="frontier_state")
    crawl(source, state="frontier_state", restart=True)
    Path("link").symlink_to("frontier_state/crawl.sqlite3")
    names = ("crawl.sqlite3", "CRAWL.sqlite3-wal", "crawl.lock", "crawl.log", "crawl.pause/x", "previous/crawl.sqlite3")
    record = next(path for path in source.iterdir() if not path.suffix)
    targets = [*(f"frontier_state/{name}" for name in (*names, "replaced")), "other/crawl.sqlite3", "link", record]
    before = files(tmp_path)
    for target in targets:
        for arguments in (
            "crawl",
            "crawl --restart",
            "report",
            "export pages",
            "export warc",
            "export corpus",
            "compare",
        ):
            assert command(*arguments.split(), "--output", target) == 2, (arguments, target)
            assert "another file" in capsys.readouterr().err
    assert files(tmp_path) == before
    assert command("export", "pages", "--output", "frontier_state/pages.jsonl") == 0


@pytest.mark.parametrize("output", ["new", "new/state", "new/state/crawl.sqlite3", "new/state/previous"])
def test_a_state_folder_is_protected_before_it_exists(crawl, source, output):
    with pytest.raises(clew.UsageError, match="own state"):
        crawl(source, state="new/state", output=output)
    assert not Path("new").exists()


def test_a_crawl_does_not_write_over_the_files_that_it_reads(source, tmp_path):
    archive = shutil.make_archive("zipped", "zip", source)
    Path("seeds.txt").write_text("http://www.ics.uci.edu/")
    Path("stop.txt").write_text("the")
    Path("crawl.toml").write_text("top = 3")
    before = files(tmp_path)
    for target in (archive, "seeds.txt", "stop.txt", "crawl.toml"):
        inputs = "--seeds", "seeds.txt", "--stopwords", "stop.txt", "--config", "crawl.toml"
        assert command(archive, *inputs, "--output", target) == 2
    assert files(tmp_path) == before


def test_reports_and_exports_can_be_written_again_inside_the_source(crawl, source):
    for _ in range(2):
        crawl(source, output=source / "report.json")
        assert command("export", "pages", "--state", "state", "--output", source / "pages.jsonl") == 0


def test_another_crawls_report_is_kept_beside_the_new_one_and_its_own_is_replaced(crawl, source, tmp_path, caplog):
    def reports():
        return {path.name: path.read_text("utf-8") for path in tmp_path.glob("analytics*.txt")}

    crawl(source, max_pages=1)
    clew.report("state", top=3)
    first = crawl(source, max_pages=2).report
    assert reports() == {"analytics.txt": first}
    second = crawl(source, state="second").report
    assert reports() == {"analytics.txt": second, "analytics.1.txt": first}
    assert "analytics.1.txt" in caplog.text
    for state in ("state", "second", "state"):
        clew.report(state)
    assert reports() == {"analytics.txt": first, "analytics.1.txt": first, "analytics.2.txt": second}


def test_a_report_that_the_user_has_edited_is_kept(crawl, source):
    notes = crawl(source).report + "My own notes.\n"
    Path("analytics.txt").write_text(notes, "utf-8")
    crawl()
    assert Path("analytics.1.txt").read_text("utf-8") == notes
