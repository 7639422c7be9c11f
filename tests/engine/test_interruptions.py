"""Real processes, stopped in every way, which must all end with the report of a crawl that nothing disturbed."""

import os
import random
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import clew as library
from tests.corpora import HOME, chain, corpus, page, tangle
from tests.running import clew, finish, start, wait_for

FAULTY = Path(__file__).parents[1] / "faulty_main.py"

pytestmark = pytest.mark.usefixtures("threads")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


class Scene:
    def __init__(self, folder, pages):
        self.folder, self.state, self.source = folder, folder / "frontier_state", corpus(folder, pages)
        self.started = []

    @property
    def report(self):
        return (self.folder / "analytics.txt").read_bytes()

    def start(self, fault, workers=1, **popen):
        options = {"cwd": self.folder, "env": {"FAULT": fault}, "main": FAULTY, "start_new_session": True}
        self.started.append(start(self.source, "--workers", workers, **options, **popen))
        return self.started[-1]

    def stall(self, **options):
        """Start a crawl of a chain, and wait until it has saved three pages and is held up by the fourth."""
        process = self.start("stall /3", **options)
        wait_for((self.folder / "stalled").exists)
        wait_for(lambda: library.status(self.state).pages == 3)
        return process

    def release(self):
        (self.folder / "go").touch()

    def say(self, command):
        return clew(command, cwd=self.folder).stdout

    def undisturbed(self):
        output = self.folder / "undisturbed.txt"
        return library.run(self.source, state=self.folder / "undisturbed", output=output).report.read_bytes()

    def assert_resumes(self):
        library.run(self.source, state=self.state, output=self.folder / "analytics.txt")
        assert self.report == self.undisturbed()


@pytest.fixture
def scene(request, tmp_path):
    scene = Scene(tmp_path, getattr(request, "param", None) or chain(6))
    yield scene
    for process in scene.started:
        with process:
            process.kill()


def is_over(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def the_error(result):
    """The one line of a clean failure."""
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    return result.stderr.splitlines()[-1]


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 1), ("SIGHUP", 1)])
def test_a_signal_saves_writes_a_partial_report_and_says_how_to_resume(scene, name, status):
    process = scene.stall(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    os.killpg(process.pid, getattr(signal, name))  # as a terminal does, to the workers too
    result = finish(process)
    assert (result.returncode, "Traceback" in result.stderr) == (status, False), result.stderr
    assert "Run the same command again to resume." in result.stdout
    assert b"PARTIAL" in scene.report
    assert b"Unique pages: 3" in scene.report
    assert library.status(scene.state).state == "paused"
    scene.assert_resumes()


@posix
def test_under_nohup_a_dropped_terminal_is_ignored(scene):
    process = scene.stall(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    os.killpg(process.pid, signal.SIGHUP)
    assert scene.say("status").startswith("Running")
    scene.release()
    assert finish(process).returncode == 0
    assert scene.report == scene.undisturbed()


@posix
def test_a_second_ctrl_c_stops_at_once_and_the_crawl_still_resumes(scene):
    process = scene.start("stuck 3")
    wait_for((scene.folder / "stalled").exists)
    # Two signals sent close together may arrive as one, so they are sent until the process answers.
    os.set_blocking(process.stderr.fileno(), False)
    heard = bytearray()

    def press():
        process.send_signal(signal.SIGINT)
        with suppress(BlockingIOError):
            heard.extend(os.read(process.stderr.fileno(), 10_000))
        return b"Stopped. Whatever was saved is intact" in heard or process.poll() is not None

    wait_for(press)
    os.set_blocking(process.stderr.fileno(), True)
    result = finish(process)
    assert "Stopped. Whatever was saved is intact" in heard.decode() + result.stderr
    assert "Traceback" not in heard.decode() + result.stderr
    assert result.returncode == 130
    scene.assert_resumes()


def test_a_running_crawl_refuses_a_second_and_obeys_pause(scene):
    process = scene.stall()
    assert scene.say("status").startswith(f"Running: {scene.source}")
    assert "already running" in the_error(clew(scene.source, "--restart", cwd=scene.folder))
    assert scene.say("pause").startswith("Paused at 3 pages.")
    assert b"PARTIAL" in scene.report
    assert finish(process).stdout.startswith("Paused")
    assert scene.say("status").startswith("Paused")
    assert "nothing to pause" in scene.say("pause")
    scene.assert_resumes()
    assert scene.say("status").startswith("Finished")


def test_no_worker_outlives_a_killed_crawl(scene):
    process = scene.stall(workers=2)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    process.kill()
    wait_for(lambda: all(map(is_over, children)))
    assert "Warning" not in finish(process).stderr
    assert scene.say("status").startswith("Killed")
    assert library.status(scene.state).pages == 3
    scene.assert_resumes()


@pytest.mark.parametrize("scene", [tangle(1)], indirect=True, ids=["tangle"])
def test_kills_between_and_within_checkpoints_change_no_byte(scene):
    chance = random.Random(0)
    faults = ["kill-saving 1", *(f"{kind} {chance.randint(5, 15)}" for kind in ("kill-saving", "kill") * 2)]
    for fault in faults:
        result = finish(scene.start(fault, workers=chance.randint(1, 2)))
        assert (result.returncode != 0, result.stdout) == (True, "")
    assert library.status(scene.state).pages > 0
    scene.assert_resumes()


@pytest.mark.parametrize("scene", [tangle(2, size=300)], indirect=True, ids=["tangle"])
def test_the_number_of_workers_changes_no_byte(scene):
    expected = scene.undisturbed()
    assert b"learned" in expected
    for workers in (1, 2, 5):
        clew(scene.source, "--restart", "--workers", workers, cwd=scene.folder).check_returncode()
        assert scene.report == expected


def test_a_killed_worker_costs_nothing(scene):
    process = scene.stall()
    worker = psutil.Process(int((scene.folder / "stalled").read_text()))
    worker.kill()
    wait_for(lambda: is_over(worker))
    scene.release()
    assert finish(process).returncode == 0
    assert scene.report == scene.undisturbed()


@pytest.mark.parametrize("scene", [{"/": page("/a", "/b", "/c"), "/a": "a", "/b": "b", "/c": "c"}], indirect=True)
@pytest.mark.parametrize(("fault", "reason"), [("crash", "crashed a worker"), ("hang", "took more than 3 s")])
def test_a_page_that_crashes_or_hangs_its_worker_fails_alone(scene, fault, reason):
    assert finish(scene.start(f"{fault} /b")).returncode == 0
    assert [row["url"] for row in library.export("pages", scene.state)] == [HOME, HOME + "a", HOME + "c"]
    [failed] = library.export("skipped", scene.state)
    assert (failed["url"], failed["rule"], failed["reason"]) == (HOME + "b", "crash", f"reading it {reason}")


def test_a_corpus_that_vanishes_fails_no_page_and_resumes_from_its_new_place(scene):
    process = scene.stall()
    scene.source = scene.source.rename(scene.folder / "moved")
    scene.release()
    assert "put it back, or name its new place" in the_error(finish(process))
    assert library.status(scene.state).state == "paused"
    scene.assert_resumes()


@posix
def test_a_full_disk_in_mid_checkpoint_loses_nothing_that_was_saved(scene):
    assert "is full or failing" in the_error(finish(scene.start("full 4")))
    scene.assert_resumes()
