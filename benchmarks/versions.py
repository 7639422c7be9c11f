"""One command in this checkout and in another, by turns: time a page, processor time and memory.

    python -m benchmarks.versions CHECKOUT SOURCE [OPTION ...]

`git worktree add CHECKOUT COMMIT` makes the other. A corpus's path must be absolute.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import clew
from benchmarks.measuring import MAIN, timed

TURNS = 2


def measure(checkout: Path, arguments: list[str]) -> dict[str, float]:
    mains = {"other": [sys.executable, str(checkout / "main.py")], "this": MAIN}
    turns = [{name: _crawl(main, arguments) for name, main in mains.items()} for _ in range(TURNS)]
    figures = {f"{name}: {key}": median(turn[name][key] for turn in turns) for name in mains for key in turns[0][name]}
    return figures | {"this / other, time a page": figures["this: ms a page"] / figures["other: ms a page"]}


def _crawl(main: list[str], arguments: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        run = timed([*main, *arguments, "--workers", "2", "--quiet"], folder)
        pages = clew.status(Path(folder, "frontier_state")).pages
    return {"pages": pages, "ms a page": 1000 * run.seconds / pages, "CPU s": run.cpu_seconds, "peak MB": run.peak_mb}


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for label, figure in measure(Path(sys.argv[1]).resolve(), sys.argv[2:]).items():
        print(f"{label}: {figure:,.2f}")
