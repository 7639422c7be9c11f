"""A corpus crawl against the time that merely parsing it takes; comparing two; and resuming a killed one.

python -m benchmarks.corpus CORPUS PARSE_FLOOR [OTHER_EDITION ...]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import clew
from benchmarks.measuring import MAIN, timed


def measure(corpus: Path, parse_floor: Path, editions: list[Path]) -> dict[str, float]:
    for path in corpus.iterdir():  # so that neither side waits for the disk
        path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        before = float(timed([sys.executable, parse_floor, corpus], folder).stdout)
        crawl = timed([*MAIN, corpus, "--workers", "2", "--quiet"], folder)
        after = float(timed([sys.executable, parse_floor, corpus], folder).stdout)
        floor = (before + after) / 2  # as a machine's speed may drift
        pages = clew.status(Path(folder, "frontier_state")).pages
        figures = {
            "floor before, s": before,
            "floor after, s": after,
            "crawl, s": crawl.seconds,
            "crawl / floor": crawl.seconds / floor,
            "crawl, CPU s": crawl.cpu_seconds,
            "pages": pages,
            "peak MB": crawl.peak_mb,
        }
        report = _answers(Path(folder, "analytics.txt"))
        for edition in editions:
            options = ["--state", edition.name, "--output", "other.txt", "--workers", "2", "--quiet"]
            figures[f"{edition.name} / folder"] = timed([*MAIN, edition, *options], folder).seconds / crawl.seconds
            figures[f"{edition.name}, lines that differ"] = len(report ^ _answers(Path(folder, "other.txt")))
        shutil.copytree(Path(folder, "frontier_state"), Path(folder, "earlier"))
        figures["compare, s"] = timed([*MAIN, "compare", "earlier", "frontier_state"], folder).seconds
        figures["resume, s"] = _resume_seconds(corpus, Path(folder, "killed"), pages // 2)
    return figures


def _answers(report: Path) -> set[str]:
    return {line for line in report.read_text("utf-8").splitlines() if not line.startswith("Source:")}


def _resume_seconds(corpus: Path, state: Path, pages: int) -> float:
    """From typing the command, after a kill halfway, until it has applied its first new page."""
    command = [*MAIN, str(corpus), "--workers", "2", "--quiet", "--state", str(state), "--output", f"{state}.txt"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and _pages(state) < pages:
            time.sleep(0.5)
        process.kill()
    # With a limit of one more page, the log's last line is written the moment that the page is in.
    log, limit = state / "crawl.log", _pages(state) + 1
    started = time.perf_counter()
    with subprocess.Popen([*command, "--max-pages", str(limit)]) as process:
        while process.poll() is None and f"limited: {limit} pages" not in log.read_text("utf-8"):
            time.sleep(0.01)
        return time.perf_counter() - started


def _pages(state: Path) -> int:
    with suppress(clew.ClewError):
        return clew.status(state).pages
    return 0


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    corpus_folder, yardstick, *others = (Path(argument).resolve() for argument in sys.argv[1:])
    for name, figure in measure(corpus_folder, yardstick, others).items():
        print(f"{name}: {figure:.2f}")
