"""The commands for a class: a local cache server, practice corpora, and grading."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clew import edition
from clew.cli.console import emit, say, warn
from clew.cli.options import PORT
from clew.errors import UsageError
from clew.system.files import check_writable, expanded

if TYPE_CHECKING:
    from clew.course.cache import Cache
    from clew.course.logs import Fetch

_FORMATS = ("text", "csv", "jsonl", "html", "gradescope")

_allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="PATTERN",
    help=f"The scope. Repeatable. Default: {', '.join(edition.DOMAINS)}, with their subdomains.",
)
_logs_argument = click.argument("logs", nargs=-1, required=True, metavar="LOG...")
_agent_option = click.option("--agent", metavar="NAME", help="Consider only this crawler.")
_all_runs_option = click.option("--all-runs", is_flag=True, help="Count all runs in a log. Default: only the last.")
_delay_option = click.option(
    "--delay",
    type=click.FloatRange(0, 86_400),
    default=edition.POLITENESS,
    metavar="S",
    help=f"The politeness delay. Default: {edition.POLITENESS}.",
)


@click.group()
def course() -> None:
    """Serve a corpus as the course's cache does, make practice corpora, and grade or review crawls."""


@course.command()
@click.argument("corpus")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Default: 127.0.0.1.")
@click.option("--port", type=PORT, default=9000, metavar="N", help="For registration. Default: 9000.")
@click.option("--cache-port", type=PORT, metavar="N", help="For pages. Default: the one after --port.")
@click.option("--log", metavar="FILE", help="Add each request to this file, for grading.")
@_allow_option
def serve(corpus: str, host: str, port: int, cache_port: int | None, log: str | None, allow: tuple[str, ...]) -> None:
    """Stand in for the course's cache server, with the pages of CORPUS. Nothing is ever fetched."""
    from clew.course.server import serving

    cache = _cache(corpus, allow)
    if log:
        _check_not_an_input(expanded(log), "--log", corpus)
    if not any(cache.answer(seed).status == 200 for seed in edition.SEEDS):
        warn("Warning: none of the course's seeds can be served from this corpus. Set SEEDURL, and perhaps --allow.")
    if cache_port is None:
        cache_port = port + 1 if 0 < port < 65535 else 0
    with serving(cache, host, port, cache_port, expanded(log) if log else None, say) as (port, cache_port):
        shown = "<this computer's address>" if host == "0.0.0.0" else host
        say(f"Serving {corpus}, with registration on port {port} and pages on port {cache_port}. In config.ini, set:")
        for line in ("", f"  HOST = {shown}", f"  PORT = {port}", ""):
            say(line)
        say("On macOS, on Windows and from Python 3.14 on, the starter code cannot register. In launch.py, write")
        say(f'config.cache_server = ("{shown}", {cache_port}) in place of the line that calls get_cache_server.')
        say("Stop with Ctrl-C.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)


@course.command()
@click.argument("folder", metavar="DIR")
@click.option("--seed", type=int, default=1, metavar="N", help="The same number gives the same corpus. Default: 1.")
def practice(folder: str, seed: int) -> None:
    """Write a corpus with planted traps to DIR, and its answer key to DIR.key.json."""
    from clew.course.practice import key_path, write_practice

    key = write_practice(expanded(folder), seed)
    kinds = len(set(key["kinds"].values()))
    say(f"{folder} has {len(key['content']):,} pages of content, and {len(key['traps']):,} URLs in {kinds} traps.")
    say(f"The key is in {key_path(expanded(folder))}")


@course.command()
@click.argument("corpus")
@_logs_argument
@_agent_option
@_all_runs_option
@_delay_option
@click.option("--stopwords", default="english", metavar="LIST", help='A language, a file of words, or "none".')
@_allow_option
@click.option("--rubric", metavar="FILE", help="Turn the figures into points by this TOML file, not the default one.")
@click.option("--feedback", metavar="DIR", help="Also write a text file for each crawler to this new folder.")
@click.option("--format", type=click.Choice(_FORMATS), help="Default: by the suffix of --output, or else text.")
@click.option("--output", metavar="FILE", help="Write here instead of to standard output.")
def grade(
    corpus: str,
    logs: tuple[str, ...],
    agent: str | None,
    all_runs: bool,
    delay: float,
    stopwords: str,
    allow: tuple[str, ...],
    rubric: str | None,
    feedback: str | None,
    format: str | None,
    output: str | None,
) -> None:
    """Grade crawls of CORPUS, with one row for each crawler.

    A LOG is the server's log, a Worker.log, a list of URLs, or a folder with such files below it.
    """
    from clew.course import answers, grades, grading, truth
    from clew.course.logs import files_of
    from clew.course.practice import key_path
    from clew.course.rubric import DEFAULT, read_rubric
    from clew.text.languages import stop_list

    cache, rubric_path = _cache(corpus, allow), expanded(rubric or DEFAULT)
    if output and output != "-":
        check_writable(expanded(output))
        files = (file for log in logs for file in files_of(expanded(log)))
        _check_not_an_input(
            expanded(output), "--output", corpus, key_path(expanded(corpus)), stopwords, rubric_path, *files
        )
    stop_words, criteria = stop_list(stopwords).words, read_rubric(rubric_path)
    try:
        crawlers = _crawlers(logs, agent, all_runs)
        if format == "gradescope" and len(crawlers) > 1:
            raise UsageError(f"Gradescope takes one crawler, and these logs have {len(crawlers)}: give --agent.")
    except UsageError as error:
        if format == "gradescope":  # with no results, the student would see only that the autograder failed
            emit(grades.for_gradescope(f"Nothing was graded. {error}"), output)
        raise
    with truth.truth_of(expanded(corpus), cache, warn) as known:
        words = answers.WordCounts(cache.archive, stop_words, known.text_of)
        grader = grading.Grader(cache, known, words, delay, criteria)
        rows = [grader.grade(name, *run) for name, run in crawlers.items()]
    suffix = Path(output or "").suffix.lower()[1:]
    emit(grades.rendered(rows, format or {"htm": "html", "json": "jsonl"}.get(suffix, suffix)), output)
    if feedback:
        grades.write_feedback(expanded(feedback), rows)


@course.command()
@_logs_argument
@_agent_option
@_all_runs_option
@_delay_option
@_allow_option
def review(logs: tuple[str, ...], agent: str | None, all_runs: bool, delay: float, allow: tuple[str, ...]) -> None:
    """Show a crawl's likely traps, repeats, errors and subdomains from its log. Nothing is ever fetched."""
    from clew.course.review import review
    from clew.scope import Patterns

    for name, (fetches, _) in _crawlers(logs, agent, all_runs).items():
        for line in review(name, fetches, Patterns(allow or edition.SCOPE), delay):
            say(line)


def _crawlers(logs: Sequence[str], agent: str | None, all_runs: bool) -> "dict[str, tuple[Sequence[Fetch], int]]":
    """Each chosen crawler's requests, with the number of earlier runs that are left out."""
    from clew.course.conduct import runs_of
    from clew.course.logs import read_logs

    crawlers, chosen = read_logs(map(expanded, logs), lambda problem: warn(f"Warning: {problem}")), {}
    if agent and agent not in crawlers:
        raise UsageError(f'No crawler is named "{agent}". These logs have: {"; ".join(sorted(crawlers)[:20])}.')
    for name in [agent] if agent else sorted(crawlers):
        *earlier, last = [crawlers[name]] if all_runs else runs_of(crawlers[name])
        chosen[name] = last, len(earlier)
        if earlier:
            warn(f"{name} has {len(earlier) + 1} runs. Only the last counts, unless you give --all-runs.")
    return chosen


def _cache(corpus: str, allow: tuple[str, ...]) -> "Cache":
    from clew.archives.detect import open_archive
    from clew.course.cache import Cache

    archive = open_archive(expanded(corpus))
    for warning in archive.warnings():
        warn(f"Warning: {warning}")
    return Cache(archive, allow or edition.SCOPE)


def _check_not_an_input(output: Path, flag: str, *inputs: str | Path) -> None:
    for each in inputs:
        if os.path.exists(path := expanded(each)) and output.resolve().is_relative_to(path.resolve()):
            raise UsageError(f'{flag} would change "{each}", which is an input: name another file.')
