"""Whether a corpus gives one report for 1, 2 and 5 workers, and after 50 kills at random moments.

python -m benchmarks.kills CORPUS
"""

import hashlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.measuring import MAIN, timed

KILLS = 50


def measure(corpus: Path) -> dict[str, float]:
    reports, kills, orphans = set(), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        seconds = []
        for workers in "125":
            seconds.append(timed([*MAIN, corpus, "--quiet", "--workers", workers, "--restart"], folder).seconds)
            reports.add(hashlib.sha256(Path(folder, "analytics.txt").read_bytes()).digest())
        Path(folder, "analytics.txt").unlink()

        command = [*MAIN, str(corpus), "--quiet", "--state", "killed"]
        while kills < KILLS:
            with psutil.Popen([*command, "--workers", random.choice("125")], cwd=folder) as process:
                # Some die while starting, and together they last for most of the crawl.
                time.sleep(random.uniform(0.1, 3 + 2 * min(seconds) / KILLS))
                if process.poll() is not None:
                    break
                children = process.children(recursive=True)
                process.kill()
            kills += 1
            orphans += _outlasting(children)
        subprocess.run(command, cwd=folder, check=True)
        reports.add(hashlib.sha256(Path(folder, "analytics.txt").read_bytes()).digest())
    return {"distinct reports": len(reports), "kills": kills, "workers that outlived their parent": orphans}


def _outlasting(processes: list[psutil.Process]) -> int:
    deadline = time.monotonic() + 10
    while (alive := sum(map(_is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for name, figure in measure(Path(sys.argv[1]).resolve()).items():
        print(f"{name}: {figure:g}")
