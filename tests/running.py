"""Running the program as a user does: `python main.py ...` in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PATIENCE = 120  # seconds; only a broken test waits this long, so it can be generous to a loaded machine


def start(*args, cwd, env=None, main=ROOT / "main.py", **popen):
    """Start main.py with its output piped as text. `env` adds to the environment."""
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8", **(env or {})}
    return subprocess.Popen([sys.executable, main, *map(str, args)], cwd=cwd, env=environment, **defaults | popen)


def finish(process):
    """Wait for a started process, and give its status and output."""
    with process:
        try:
            output = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def clew(*args, cwd, env=None, **options):
    """Run main.py to its end."""
    return finish(start(*args, cwd=cwd, env=env, **options))


def wait_for(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "what the test waited for never happened"
        time.sleep(0.01)
    return value
