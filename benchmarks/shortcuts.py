"""A corpus crawl without each of its shortcuts in turn, beside the crawl as it is. Needs Linux and two cores.

    python -m benchmarks.shortcuts CORPUS [SHORTCUT ...]

The two run at once, on a core each, so that a change in the machine's speed falls on both. "nothing" shows the noise.
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import clew
from benchmarks.measuring import timed
from clew.store.counting import Counts, counted

WITHOUT = "CLEW_BENCHMARK_WITHOUT"  # set for the processes that are measured


def _counted_plainly(pages: list[bytes]) -> tuple[Counts, str]:
    counts = Counter(b" ".join(pages).split())
    return counted(b"")._replace(long=counts), json.dumps({word.decode(): n for word, n in counts.items()})


SHORTCUTS: dict[str, Callable[[], Any]] = {
    "nothing": lambda: patch.dict({}),
    "scouting": lambda: patch("clew.frontier.admission.brief", lambda *_: None),
    "prefetching links": lambda: patch("clew.frontier.admission.Admission.prefetch", lambda *_: None),
    "prefetching marks": lambda: patch("clew.traps.judge.Judge.prefetch", lambda *_: None),
    "seen URLs": lambda: patch("clew.frontier.admission.CACHED_LENGTH", 0),
    "counting by sorting": lambda: patch("clew.store.words._count", _counted_plainly),
    "the copier": lambda: patch("clew.store.copier.Copier.start", lambda *_: None),
}


def measure(corpus: Path, shortcut: str) -> dict[str, float]:
    """Each figure without the shortcut, over the same with it."""
    with ThreadPoolExecutor(2) as threads:
        without, usual = threads.map(_run, [corpus] * 2, [shortcut, "nothing"], sorted(os.sched_getaffinity(0)))
    if without.pop("report") != usual.pop("report"):
        raise RuntimeError(f"the report is not the same without {shortcut}")
    return {name: without[name] / usual[name] for name in usual}


def _run(corpus: Path, shortcut: str, core: int) -> dict[str, Any]:
    variables = [f"{WITHOUT}={shortcut}", f"PYTHONPATH={Path(__file__).parents[1]}"]
    command = ["env", *variables, "taskset", "-c", str(core), sys.executable, "-m", "benchmarks.shortcuts", str(corpus)]
    with tempfile.TemporaryDirectory() as folder:
        run = timed(command, folder)
        report = Path(folder, "analytics.txt").read_text("utf-8")
    return {"time": run.seconds, "all processes": run.cpu_seconds, "main thread": float(run.stdout), "report": report}


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if WITHOUT in os.environ:
        with SHORTCUTS[os.environ[WITHOUT]]():
            clew.run(sys.argv[1], workers=2)
        print(time.thread_time())
    else:
        for chosen in sys.argv[2:] or SHORTCUTS:
            ratios = measure(Path(sys.argv[1]).resolve(), chosen)
            print(f"Without {chosen}:", ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()), flush=True)
