"""Whether time a page and memory stay level as a crawl grows, and how fast the loop alone can go.

    python -m benchmarks.scale growth [--small 50000] [--large 500000] [--corpora FOLDER]
    python -m benchmarks.scale frontier [--urls 10000000]
    python -m benchmarks.scale ceiling CORPUS [--pages N]

Nothing here touches the network. At full size the first two need about 5 GB each, under --folder if that is given.

`growth` times the whole command on generated corpora, the small one before and after the large. `frontier` queues URLs
on 5,000 hosts in no order, with a checkpoint every 20,000; it needs Linux, which counts the bytes that it writes.
`ceiling` replays a corpus's parsed pages through the loop alone.
"""

import argparse
import json
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from typing import Any
from unittest.mock import patch

import psutil

import clew
from benchmarks.generating import generate
from benchmarks.measuring import MAIN, Run, timed
from clew.archives.corpus import MANIFEST
from clew.engine import loop as crawler
from clew.engine import plan
from clew.engine import run as session
from clew.engine.pipeline import Pipeline
from clew.frontier.policy import Hooks
from clew.models import Entry, Failure, LinkKind, Outcome, Page, Response
from clew.store.database import reading, writing
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.workers.pool import Workers

ROOT = Path(__file__).parents[1]
SEED = "http://frontier.invalid/"  # no request is ever made for it
NEW_LINKS = 100  # on each page that fills the frontier
URLS_A_HOST = 2_000
URLS_A_CHECKPOINT = 20_000  # fixed, so that early and late checkpoints have as much to save
REPLAYS = 5  # as one is short enough to fall within a machine's slow or quick spell


def growth(
    small: int = 50_000, large: int = 500_000, folder: Path | None = None, corpora: Path | None = None
) -> dict[str, float]:
    """Two generated corpora, each crawled by the whole command, report included.

    The small one is crawled before and after the large one, and its figures averaged, as a machine's speed may drift.
    """
    before, big, after = (_crawl_generated(pages, folder, corpora) for pages in (small, large, small))
    found = {f"small_{key}": (before[key] + after[key]) / 2 for key in before}
    found |= {f"large_{key}": value for key, value in big.items()}
    return found | {"times_as_long_a_page": found["large_ms_a_page"] / found["small_ms_a_page"]}


def _crawl_generated(pages: int, folder: Path | None, corpora: Path | None) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        corpus = Path(corpora or scratch, f"generated-{pages}").resolve()
        if not (corpus / MANIFEST).exists():  # which is written last
            generate(corpus, pages)
        run = timed([*MAIN, corpus, "--state", "state", "--workers", "2", "--quiet"], scratch)
        state = StateFolder(Path(scratch, "state"))
        if (crawled := clew.status(state.path).pages) != pages:
            raise RuntimeError(f"the crawl found {crawled} of {pages} pages")
        with reading(state) as store:
            urls = store.one("SELECT max(id) FROM urls")
        return {
            "pages": pages,
            "urls": urls,
            "seconds": run.seconds,
            "ms_a_page": 1000 * run.seconds / pages,
            "cpu_ms_a_page": 1000 * run.cpu_seconds / pages,
            "peak_mb": run.peak_mb,
            "state_bytes_a_page": state.database.stat().st_size / pages,
        }


def frontier(urls: int = 10_000_000, folder: Path | None = None) -> dict[str, float]:
    """Each step has a process of its own, so its memory is its own and its time includes starting Python."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        state = StateFolder(Path(scratch, "state").resolve())
        filling = _apart("fill", str(state.path), urls)
        resuming = _apart("resume", str(state.path))
        reporting = timed([*MAIN, "report", "--state", "state", "--output", "analytics.txt"], scratch)
        rounds, queued = json.loads(filling.stdout), clew.status(state.path).queued
        tenth = max(len(rounds) // 10, 1)
        tenths = {"first": rounds[:tenth], "second": rounds[tenth : 2 * tenth], "last": rounds[-tenth:]}
        return {
            "queued": queued,
            "urls_a_second": queued / filling.seconds,
            "peak_mb": filling.peak_mb,
            **{
                f"{which}_{name}": figure
                for which, some in tenths.items()
                for name, figure in _cost_of(some, queued / len(rounds)).items()
            },
            "slowest_checkpoint_ms": 1000 * max(checkpoint for _, checkpoint, _ in rounds),
            "resume_seconds": resuming.seconds,
            "resume_peak_mb": resuming.peak_mb,
            "report_seconds": reporting.seconds,
            "report_peak_mb": reporting.peak_mb,
            "state_bytes_a_url": state.database.stat().st_size / queued,
        }


def _cost_of(rounds: list[list[float]], urls_a_round: float) -> dict[str, float]:
    """The share and the bytes are the figures that a machine's drift leaves be."""
    seconds, checkpoints, written = zip(*rounds, strict=True)
    return {
        "checkpoints_ms": 1000 * median(checkpoints),
        "checkpoints_mean_ms": 1000 * mean(checkpoints),  # with those that empty SQLite's log
        "checkpoints_percent": 100 * sum(checkpoints) / sum(seconds),
        "written_mb_a_round": mean(written) / 1e6,
        "us_a_url": 1e6 * mean(seconds) / urls_a_round,
    }


def _apart(step: str, *arguments: object) -> Run:
    return timed([sys.executable, "-c", f"from benchmarks.scale import {step}; {step}(*{arguments!r})"], ROOT)


def fill(state: str, urls: int) -> None:
    """Apply pages full of new links until so many URLs are queued.

    It prints the seconds of each round and of the checkpoint that ends it, and the bytes that Linux saw it write. It
    ends as a kill would, which leaves the most for a resume to do.
    """
    hosts, made, rounds, process = max(urls // URLS_A_HOST, 1), 0, [], psutil.Process()
    with _pipeline(state) as pipeline:
        while pipeline.frontier.counts["queued"] < urls:
            begun, written = time.perf_counter(), process.io_counters().write_chars
            for _ in range(min(URLS_A_CHECKPOINT, urls // 20) // NEW_LINKS or 1):
                entry = _take(pipeline)
                links = [(_link(entry, made + at, hosts), int(LinkKind.ANCHOR), 1) for at in range(NEW_LINKS)]
                outcome = Outcome(Response(entry.url, 200), Page(links=links))
                pipeline.process(entry, outcome)
                made += NEW_LINKS
            entry = _take(pipeline)  # every real crawl has failures, and a resume looks through them
            pipeline.process(entry, Outcome(Response(entry.url, failure=Failure("timeout", "it took too long"))))
            started = time.perf_counter()
            pipeline.checkpoint(State.RUNNING)
            ended = time.perf_counter()
            rounds.append((ended - begun, ended - started, process.io_counters().write_chars - written))
    print(json.dumps(rounds))


def _link(entry: Entry, number: int, hosts: int) -> str:
    """Most links stay on their host. Their paths are in no order, which is the hard case for an index."""
    scrambled = number * 2_654_435_761 % 2**32
    host = f"site{scrambled % hosts}.frontier.invalid" if number % 10 == 0 else entry.host
    return f"http://{host}/section-{scrambled % 97}/an-article-about-{scrambled}.html"


def resume(state: str) -> None:
    """All that a resumed crawl does before its first request."""
    with _pipeline(state) as pipeline:
        _take(pipeline)


@contextmanager
def _pipeline(state: str) -> Iterator[Pipeline]:
    folder, custom = StateFolder(state), Hooks()
    with folder.locked(), writing(folder) as store:
        planned = plan.resumed(store, SEED, None, {}, custom)
        yield session.begin(store, planned, custom)


def _take(pipeline: Pipeline) -> Entry:
    """The next entry, from each host in turn."""
    ready = pipeline.frontier.ready
    while True:
        ready.move_to_end(host := next(iter(ready)))
        if entry := pipeline.frontier.claim(host):
            return entry


class _Recording(Executor):
    """Answers at once with a pickled batch, which the loop must unpickle as it does a worker's."""

    def __init__(self) -> None:
        self.pickles: dict[tuple[str, ...], bytes] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        (tasks,) = args
        batch = tuple(url for _, url in tasks)
        if batch not in self.pickles:
            self.pickles[batch] = pickle.dumps(fn(tasks))
        future: Future[Any] = Future()
        future.set_result(pickle.loads(self.pickles[batch]))
        return future


def ceiling(corpus: Path, pages: int | None = None, folder: Path | None = None) -> dict[str, float]:
    """Crawl a corpus once to record its outcomes, and then with workers that take no time. The report is not timed."""
    recording, seconds, cpu_seconds, own_seconds, reports = _Recording(), [], [], [], set()

    def timed_crawl(*args: Any, **kwargs: Any) -> None:
        started, cpu, own = time.perf_counter(), time.process_time(), time.thread_time()
        crawler.crawl(*args, **kwargs)
        cpu_seconds.append(time.process_time() - cpu)
        own_seconds.append(time.thread_time() - own)
        seconds.append(time.perf_counter() - started)

    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        patch.object(Workers, "start", lambda _: recording),
        patch.object(session, "crawl", timed_crawl),
    ):
        for turn in range(1 + REPLAYS):
            state = StateFolder(Path(scratch, str(turn)))
            result = clew.run(corpus, state=state.path, output=f"{state.path}.txt", workers=2, max_pages=pages)
            reports.add(result.report.read_bytes())
            if result.progress.state is State.PAUSED:
                raise RuntimeError("the crawl was interrupted")
        if len(reports) > 1:
            raise RuntimeError("a replay gave another report")
        crawled, replay_cpu = result.progress.pages, median(cpu_seconds[1:])
        return {
            "pages": crawled,
            "pages_a_second": crawled / median(seconds[1:]),
            "slowest_pages_a_second": crawled / max(seconds[1:]),
            "quickest_pages_a_second": crawled / min(seconds[1:]),
            "pages_a_cpu_second": crawled / replay_cpu,
            "other_threads_percent": 100 * (1 - sum(own_seconds[1:]) / sum(cpu_seconds[1:])),
            "pickled_bytes_a_page": sum(map(len, recording.pickles.values())) / sum(map(len, recording.pickles)),
            "state_bytes_a_page": state.database.stat().st_size / crawled,
            "reading_cpu_ms_a_page": 1000 * (cpu_seconds[0] - replay_cpu) / crawled,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parts = {}
    measures: list[Callable[..., dict[str, float]]] = [growth, frontier, ceiling]
    for measure in measures:
        part = parts[measure] = commands.add_parser(measure.__name__, argument_default=argparse.SUPPRESS)
        part.add_argument("--folder", type=Path, help="where to put the temporary files")
        part.set_defaults(measure=measure)
    parts[growth].add_argument("--small", type=int)
    parts[growth].add_argument("--large", type=int)
    parts[growth].add_argument("--corpora", type=Path, help="where to keep the generated corpora for another run")
    parts[frontier].add_argument("--urls", type=int)
    parts[ceiling].add_argument("corpus", type=Path)
    parts[ceiling].add_argument("--pages", type=int, help="stop here, for a short run")
    options = vars(parser.parse_args())
    for name, value in options.pop("measure")(**options).items():
        print(f"{name:28}{value:16,.2f}")


if __name__ == "__main__":
    main()
