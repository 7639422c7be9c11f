"""The main jobs, run as a user runs them on Windows. Not part of the suite: name this file, or run scripts/wine.py."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import cbor2
import pytest
import requests

from tests.running import ROOT, clew, finish, start, wait_for
from tests.server import Site, page

OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW}
CTRL_C = """
import ctypes, sys
system = ctypes.windll.kernel32
system.FreeConsole()
assert system.AttachConsole(int(input())) and system.SetConsoleCtrlHandler(None, True)
assert system.GenerateConsoleCtrlEvent(0, 0)
"""
PAGES = 260  # enough for the requests to move to a process of their own


def succeeds(*args, cwd, **options):
    done = clew(*args, cwd=cwd, **options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.fixture
def ctrl_c():
    """Sends it to every process on a process's console, as the keyboard does."""
    with subprocess.Popen([sys.executable, "-c", CTRL_C], stdin=subprocess.PIPE, text=True) as sender:

        def send(process):
            sender.communicate(f"{process.pid}\n")
            assert sender.returncode == 0

        yield send
        sender.kill()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the example corpus and a finished crawl of it."""
    (folder := tmp_path_factory.mktemp("home") / "Zoë's 课程 #1").mkdir()
    subprocess.run([sys.executable, ROOT / "examples/build_corpus.py", folder / "corpus"], check=True)
    succeeds("corpus", "--workers", 2, cwd=folder)
    return folder


@pytest.fixture
def site():
    def words(number):
        return " ".join("".join(chr(97 + int(digit)) for digit in f"{number}{at:03}") for at in range(60))

    routes = {f"/{words(n)[:6].strip()}": page(words(n)) for n in range(100, 100 + PAGES)}
    with Site(routes | {"/": page("The home page", *routes)}) as site:
        yield site


def live(site):
    return f"http://127.0.0.1:{site.port}/", "--delay", 0, "--render", "never", "--workers", 1, "--traps", "off"


def fetched(folder):
    return sum(json.loads(line)["status"] == 200 for line in succeeds("export", "pages", cwd=folder).splitlines())


def test_a_corpus_is_crawled_searched_and_explained(home):
    assert "/calendar/" in (home / "analytics.txt").read_text("utf-8")
    assert "larkfield.example" in succeeds("search", "research", cwd=home)
    assert "seed" in succeeds("why", "http://www.larkfield.example/", cwd=home)
    succeeds("report", "--format", "html", "--output", "report.html", cwd=home)
    assert "larkfield.example" in (home / "report.html").read_text("utf-8")


def test_a_crawl_is_exported_and_its_archive_crawled_again_and_compared(home):
    succeeds("export", "markdown", "pages", cwd=home)
    assert list((home / "pages").rglob("*.md"))
    succeeds("export", "warc", "frozen.warc.gz", cwd=home)
    for restart in ([], ["--restart"]):
        succeeds("frozen.warc.gz", "--state", "again", "--output", "again.txt", "--workers", 1, *restart, cwd=home)
    assert "larkfield.example" in (home / "again.txt").read_text("utf-8")
    assert succeeds("compare", "--state", "again", cwd=home)


def test_a_built_site_is_checked(tmp_path):
    (tmp_path / "site/docs").mkdir(parents=True)
    (tmp_path / "site/docs/index.html").write_text('<h1 id="top">Docs</h1><a href="../">Home</a>')
    links = "docs/#top", "docs/#nowhere", "gone.html", "DOCS/index.html", "nul", "a%3Fb%3A.html"
    (tmp_path / "site/index.html").write_text(page("Home", *links))
    done = clew("check", "site", "--workers", 1, cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1][:8]) == (1, "5 faults"), done.stdout + done.stderr


def test_ctrl_c_pauses_a_live_crawl_and_a_kill_loses_nothing(site, tmp_path, ctrl_c):
    process = start(*live(site), "--delay", 0.1, cwd=tmp_path, **OWN_CONSOLE)
    wait_for(lambda: len(site.arrivals) > 10)
    ctrl_c(process)
    done = finish(process)
    assert done.returncode == 130 and "Traceback" not in done.stderr, done.stderr
    process, before = start("crawl", cwd=tmp_path), len(site.arrivals)
    wait_for(lambda: len(site.arrivals) > before + 10)
    process.kill()
    assert "Traceback" not in finish(process).stderr  # which also waits for its workers, as they hold the pipe
    succeeds(*live(site), cwd=tmp_path)
    assert fetched(tmp_path) == PAGES + 1


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_workers_that_are_starting_say_nothing_when_the_crawl_is_stopped(home, tmp_path, ctrl_c, how):
    (tmp_path / "main.py").write_text(
        "import pathlib, time\n"
        "if __name__ == '__main__':\n"
        "    from clew.cli import main; main()\n"
        "pathlib.Path('starting').touch()\n"
        "while not pathlib.Path('go').exists(): time.sleep(0.01)\n"
    )
    process = start(home / "corpus", "--workers", 1, cwd=tmp_path, main=tmp_path / "main.py", **OWN_CONSOLE)
    wait_for((tmp_path / "starting").exists)
    process.kill() if how == "kill" else ctrl_c(process)
    (tmp_path / "go").touch()
    done = finish(process)
    assert done.returncode == (1 if how == "kill" else 130) and "Traceback" not in done.stderr, done.stderr


def test_a_crawl_on_a_network_drive_is_locked_paused_and_read(site, tmp_path):
    if not (share := os.getenv("CLEW_TEST_SHARE")):
        pytest.skip(r"set CLEW_TEST_SHARE to a \\server\share that may be written to")
    with tempfile.TemporaryDirectory(dir=f"{share}\\") as folder:
        state = "--state", Path(folder, "my state")
        process = start(*live(site), "--delay", 1, *state, cwd=tmp_path)
        try:
            wait_for(lambda: len(site.arrivals) > 3)
            assert "running" in succeeds("status", *state, cwd=tmp_path).lower()
            succeeds("pause", *state, cwd=tmp_path)
            process.wait(60)
        finally:
            process.kill()
        assert "Traceback" not in finish(process).stderr
        assert "paused" in succeeds("status", *state, cwd=tmp_path).lower()
        assert "127.0.0.1" in succeeds("export", "pages", *state, cwd=tmp_path)


@pytest.mark.parametrize("command", ["export links", "crawl --help"])
def test_a_closed_pipe_is_no_error(home, command):
    with start(*command.split(), cwd=home) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.parametrize("command", ["export pages --output held.csv", "export warc held.warc"])
def test_a_file_that_is_held_open_is_kept_and_the_error_says_to_close_it(home, command):
    (held := home / command.split()[-1]).write_text("")
    with held.open():
        done = clew(*command.split(), cwd=home)
    assert done.returncode == 1 and "close it" in done.stderr, done.stderr
    assert not held.read_text() and not list(home.glob(".*.draft"))


def test_the_web_app_runs_a_crawl_and_stops_on_ctrl_c(site, tmp_path, ctrl_c):
    process = start("serve", "--port", 0, cwd=tmp_path, **OWN_CONSOLE)
    try:
        api = re.search(r"http://\S+", process.stdout.readline())[0] + "api/jobs"
        job = requests.post(f"{api}?wait=60", json={"url": live(site)[0], "pages": 3}, timeout=90).json()
        assert "127.0.0.1" in requests.get(f"{api}/{job['id']}/pages", timeout=60).text, job
        assert requests.delete(f"{api}/{job['id']}", timeout=60).status_code == 204
        ctrl_c(process)
        process.wait(60)
    finally:
        process.kill()
    done = finish(process)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_corpus_is_served_to_a_class_and_the_log_is_graded(home, ctrl_c):
    scope = "--allow", "*.larkfield.example"
    process = start("course", "serve", "corpus", "--port", 0, "--log", "class.log", *scope, cwd=home, **OWN_CONSOLE)
    try:
        port = re.search(r"pages on port (\d+)", process.stdout.readline())[1]
        asked = {"q": "http://www.larkfield.example/", "u": "team one"}
        assert cbor2.loads(requests.get(f"http://127.0.0.1:{port}/", asked, timeout=60).content)["status"] == 200
        ctrl_c(process)
        assert process.wait(60) == 0
    finally:
        process.kill()
    assert "Traceback" not in finish(process).stderr
    assert "team one" in succeeds("course", "grade", "corpus", "class.log", *scope, cwd=home)
