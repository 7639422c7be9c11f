"""The process that crawls a job: the ordinary command line, run in the job's folder."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from clew.downloader import guard
from clew.web.access import Access
from clew.web.job import Job
from clew.web.wording import without_commands

OUTPUT = "job.log"  # what the latest run wrote to its terminal

_CHECKOUT = Path(__file__).parents[2]


def launch(job: Job, access: Access) -> subprocess.Popen[bytes]:
    environment, order = {**os.environ, "PYTHONIOENCODING": "utf-8"}, job.order
    if (_CHECKOUT / "main.py").exists():  # the package may not be installed
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_CHECKOUT), os.getenv("PYTHONPATH")]))
    if access.guarded:
        environment[guard.VARIABLE] = guard.setting(access.allowed)
        order = replace(order, render="never")  # it may have been ordered from a server with no token
    if job.stopped:
        order = replace(order, pages=job.counts.pages)
    command = [sys.executable, "-m", "clew", "crawl", "--state=.", "--quiet", "--workers=1"]
    command += [f"--fetch={job.fetch}"] if job.fetch else ["--retry-failed"] * job.retry
    with (job.path / OUTPUT).open("wb") as output:
        # In a session or console of its own, so that Ctrl-C reaches the server alone and the server decides.
        return subprocess.Popen(
            [*command, *order.arguments()],
            cwd=job.path, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            start_new_session=True, creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )  # fmt: skip


def kill(process: subprocess.Popen[bytes] | None) -> None:
    """Kill a crawl and its workers. A crawl that an earlier server started has no `process`, and is left alone."""
    if process and process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        process.wait()


def exit_reason(process: subprocess.Popen[bytes]) -> str:
    """A message for a process that ended without printing an error."""
    if process.returncode < 0:  # by a signal
        return "Its process ended unexpectedly: it was killed, by someone on the server or because memory ran out."
    return f"Its process ended unexpectedly. The job's {OUTPUT} on the server may say why."


def last_error(job: Job) -> str | None:
    """The error that ended a job's latest run. "Another crawl is already running" does not count."""
    with suppress(OSError):
        for line in reversed((job.path / OUTPUT).read_text("utf-8", "replace").splitlines()):
            if line.startswith("Error: ") and not line.startswith("Error: Another crawl is already running"):
                return without_commands(line.removeprefix("Error: "))
    return None
