import ctypes
import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.corpora import chain, corpus, page
from tests.running import ROOT, clew, finish, start
from tests.server import Site

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and permissions")


@pytest.fixture
def source(tmp_path):
    return corpus(tmp_path, chain(3))


def test_the_bare_command_crawls_and_then_says_that_nothing_is_left(source, tmp_path):
    first, again = clew(source, cwd=tmp_path), clew(source, cwd=tmp_path)
    assert (first.returncode, again.returncode) == (0, 0)
    assert "Unique pages    3 on 1 host\n" in first.stdout
    assert "The report is in analytics.txt" in first.stdout
    assert "Unique pages: 3" in (tmp_path / "analytics.txt").read_text("utf-8")
    assert "nothing was fetched" in again.stdout
    assert "--restart" in again.stdout


def test_the_advice_on_going_on_warns_against_repeating_restart(source, tmp_path):
    assert "--restart" not in clew(source, "--max-pages", 1, cwd=tmp_path).stdout
    assert "Leave out --restart" in clew("crawl", "--restart", cwd=tmp_path).stdout
    assert "Leave out --restart" in clew("status", cwd=tmp_path).stdout


@pytest.mark.parametrize("state", [["--state", "here"], ["--state=here"]])
def test_the_state_may_come_before_the_command(source, tmp_path, state):
    clew(*state, source, cwd=tmp_path)
    assert clew(*state, "status", cwd=tmp_path).stdout.startswith("Finished")


def test_the_name_of_a_crawls_report_chooses_its_format(source, tmp_path):
    clew(source, "--output", "out.json", cwd=tmp_path)
    written = json.loads((tmp_path / "out.json").read_text("utf-8"))
    clew("report", cwd=tmp_path)
    clew("report", "--format", "text", cwd=tmp_path)
    assert json.loads((tmp_path / "out.json").read_text("utf-8")) == written
    assert "Unique pages: 3" in (tmp_path / "out.txt").read_text("utf-8")


def test_flags_overrule_a_settings_file_whose_paths_start_from_its_folder(source, tmp_path):
    (tmp_path / "crawl.toml").write_text(f'source = "{source.name}"\noutput = "out.txt"\nmax-pages = 1\nquiet = true')
    (elsewhere := tmp_path / "elsewhere").mkdir()
    result = clew("--config", "../crawl.toml", "--max-pages", 2, cwd=elsewhere)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert "Unique pages: 2" in (tmp_path / "out.txt").read_text("utf-8")
    assert clew("status", cwd=elsewhere).stdout.startswith("Limited")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent"], 1, "does not exist"),
        (["status"], 1, "There is no crawl"),
        (["crawl"], 2, "give a corpus folder"),
        (["staus"], 2, 'did you mean "status"'),
        ([".", "--max-pages", "0"], 2, "at least 1"),
        (["--config", "restart.toml"], 2, "give it on the command line"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(tmp_path, arguments, status, message):
    (tmp_path / "restart.toml").write_text("restart = true")
    result = clew(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", result.stderr)
    assert os.listdir(tmp_path) == ["restart.toml"]


def heed_permissions():
    """Root gives up the two capabilities that let it ignore them."""
    if os.geteuid() == 0:
        drop_from_bounding_set, dac_override, dac_read_search = 24, 1, 2
        for capability in (dac_override, dac_read_search):
            assert ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0) == 0


@posix
def test_a_read_only_folder_is_refused_for_writing_but_can_be_read(source, tmp_path, crawl, threads):
    def run(*arguments):
        return clew(*arguments, cwd=locked, preexec_fn=heed_permissions)

    locked = tmp_path / "locked"
    crawl(source, state=locked / "old")
    for path in [*locked.rglob("*"), locked]:
        path.chmod(0o555)
    for arguments, remedy in [
        (["--output", tmp_path / "out.txt"], "--state"),
        (["--output", tmp_path / "out.txt", "--state", "old"], "--state"),
        (["--state", tmp_path / "new"], "--output"),
    ]:
        result = run(source, *arguments)
        assert result.returncode == 1
        assert re.fullmatch(f"Error: Cannot write .*permission denied.*{remedy}.\n", result.stderr)
    assert not (tmp_path / "new").exists()
    assert run("status", "--state", "old").stdout.startswith("Finished")


def test_a_console_that_lacks_a_letter_never_raises(tmp_path):
    source = corpus(tmp_path / "語", {"/": page(title="🧶", text="λόγος λόγος café")})
    result = clew(source, cwd=tmp_path, env={"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    assert result.returncode == 0
    assert "?????, café" in result.stdout
    assert "λόγοσ" in (tmp_path / "analytics.txt").read_text("utf-8")


@posix
def test_a_terminal_gets_one_moving_line_and_its_cursor_back(source, tmp_path):
    ours, theirs = os.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "100", "TTY_INTERACTIVE": "", "TTY_COMPATIBLE": ""}
    process = start(source, cwd=tmp_path, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # which is how Linux says that the other end has closed
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert finish(process).returncode == 0
    assert re.search(rb"3 pages  [\d.,]+/s  0 queued  0 traps skipped", shown)
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_a_pipe_gets_plain_lines(source, tmp_path):
    process = start(
        source, cwd=tmp_path, env={"FAULT": "stall /2"}, main=ROOT / "tests" / "faulty_main.py"
    )  # fmt: skip
    line = process.stderr.readline()
    (tmp_path / "go").touch()
    assert finish(process).returncode == 0
    assert re.fullmatch(r"[0-2] pages  [\d.]+/s  1 queued  0 traps skipped\n", line)


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_import_nothing_heavy(source, tmp_path, crawl, threads, command):
    crawl(source, state=tmp_path / "frontier_state")
    arguments = [sys.executable, "-X", "importtime", ROOT / "main.py", command]
    log = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    heavy = {"crawler", "jinja2", "lxml", "multiprocessing", "nltk", "numpy", "psutil", "requests", "rich", "upa_url"}
    assert "click" in imported
    assert not imported & heavy


def test_a_crawl_of_a_corpus_never_imports_the_http_client(source, tmp_path):
    done = clew(source, "--workers=1", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "clew.browser.finding" in imported
    assert "requests" not in imported


@pytest.mark.parametrize(
    ("flags", "shown"),
    [(["--check-links"], "2 of 3 checked"), ([], "1 of 2 checked; 1 not checked (--check-links asks for more)")],
)
def test_the_summary_says_how_many_links_its_count_of_broken_ones_covers(tmp_path, flags, shown):
    with Site({"/": '<a href="/gone">gone</a> <img src="/gone.png"> <a href="/">here</a>'}) as site:
        result = clew(site.url(), "--delay", 0, *flags, cwd=tmp_path)
    assert re.findall(r"Broken links +(.*)", result.stdout) == [shown]
