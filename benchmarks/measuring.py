"""Running a command as a user would, and watching all its processes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MAIN = [sys.executable, str(Path(__file__).parents[1] / "main.py")]
SAMPLE_SECONDS = 0.25


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # the most that was resident at one time, summed over the processes, shared pages in each
    stdout: str


def timed(command: Sequence[str | Path], cwd: str | Path) -> Run:
    cpu: dict[int, float] = {}
    peak = 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as stdout:
        started = time.perf_counter()
        with psutil.Popen([str(part) for part in command], cwd=cwd, stdout=stdout) as top:
            while True:
                resident = 0
                with suppress(psutil.Error):
                    for process in (top, *top.children(recursive=True)):
                        resident += process.memory_info().rss
                        cpu[process.pid] = sum(process.cpu_times()[:2])
                peak = max(peak, resident)
                with suppress(psutil.TimeoutExpired):
                    code = top.wait(SAMPLE_SECONDS)
                    break
        seconds = time.perf_counter() - started
        if code:
            raise subprocess.CalledProcessError(code, list(command))
        stdout.seek(0)
        return Run(seconds, sum(cpu.values()), peak / 1e6, stdout.read())
