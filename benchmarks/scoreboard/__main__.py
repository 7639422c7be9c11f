"""Print the real pages that the trap judge loses, and the requests that it wastes."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import clew
from benchmarks.applications import APPLICATIONS
from benchmarks.scoreboard import simulator
from benchmarks.scoreboard.ablations import ABLATIONS
from benchmarks.scoreboard.sites import generated
from clew.archives.detect import open_archive
from clew.models import Outcome, Response
from clew.traps import tuning


def applications(folder: Path, unseen: bool, stack: ExitStack) -> Iterator[simulator.Site]:
    for name, application in APPLICATIONS.items():
        if unseen or not application.unseen:
            site = stack.enter_context(application.open(folder))
            yield simulator.Site(f"app: {name}", site.seed, site.answer, site.real_pages)
            yield simulator.Site(
                f"app: {name}, ignoring robots", site.seed, site.answer, site.real_pages, {"ignore_robots": True}
            )


def score_corpus(corpus: str, scorer: str, parsed: simulator.ParsedPages) -> str:
    archive = open_archive(Path(corpus), None)

    def read(url: str, purpose: int) -> Outcome:
        key = archive.locate(url)
        return parsed.outcome(archive.read(archive.place(key), url) if key else Response(url), purpose)

    with simulator.new_crawl(corpus, {"allow": "*.uci.edu"}) as pipeline:
        simulator.run(pipeline, read)
        rows = "\n".join(map(json.dumps, clew.export("pages", pipeline.store.folder.path)))
        pages = pipeline.pages
    return (
        subprocess.run([sys.executable, scorer], input=rows, text=True, stdout=subprocess.PIPE, check=True).stdout
        + f"{pages} pages"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scoreboard", description=__doc__)
    parser.add_argument("names", nargs="*", help="score only the sites whose names hold one of these")
    parser.add_argument("--cache", type=Path, help="a folder for the real applications and for parsed pages")
    parser.add_argument("--unseen", action="store_true", help="also the applications that were held out")
    parser.add_argument("--corpus", nargs=2, metavar=("FOLDER", "SCORER"), help="the labelled corpus and its scorer")
    parser.add_argument("--seed", type=int, default=0, help="for the choice of samples")
    parser.add_argument("--without", choices=ABLATIONS, help="take one mechanism out of the judge")
    options = parser.parse_args()
    tuning.SAMPLE_SEED = options.seed
    parsed = simulator.ParsedPages(options.cache)
    lost = wasted = 0
    with ExitStack() as stack:
        if options.without:
            stack.enter_context(ABLATIONS[options.without])
        sites = [*generated(), *(applications(options.cache, options.unseen, stack) if options.cache else ())]
        for site in sites:
            if not options.names or any(name in site.name for name in options.names):
                score = simulator.score(site, parsed)
                lost, wasted = lost + len(score.lost), wasted + score.wasted
                remarks = ["never ends"] * (not score.ended) + score.lost[:2]
                figures = f"{len(score.lost):5} lost {score.wasted:6} wasted {score.requests.total():6} requests"
                print(figures, "", site.name, *remarks, flush=True)
    print(f"{lost:5} lost {wasted:6} wasted in all")
    if options.corpus:
        print(score_corpus(options.corpus[0], options.corpus[1], parsed))


if __name__ == "__main__":
    main()
