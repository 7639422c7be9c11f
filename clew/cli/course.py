"""The commands for a class: a local cache server, practice corpora, and grading."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clew import edition
from clew.cli.console import emit, say, warn
from clew.errors import UsageError
from clew.system.files import check_writable, expanded

if TYPE_CHECKING:
    from clew.course.cache import Cache

_FORMATS = ("text", "csv", "jsonl", "html")
_PORT = click.IntRange(0, 65535)

_allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="PATTERN",
    help=f"The scope. Repeatable. Default: {', '.join(edition.DOMAINS)}, with their subdomains.",
)


@click.group()
def course() -> None:
    """Serve a corpus as the course's cache does, make practice corpora, and grade crawlers."""


@course.command()
@click.argument("corpus")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Default: 127.0.0.1.")
@click.option("--port", type=_PORT, default=9000, metavar="N", help="For registration. Default: 9000.")
@click.option("--cache-port", type=_PORT, metavar="N", help="For pages. Default: the one after --port.")
@click.option("--log", metavar="FILE", help="Add each request to this file, for grading.")
@_allow_option
def serve(corpus: str, host: str, port: int, cache_port: int | None, log: str | None, allow: tuple[str, ...]) -> None:
    """Stand in for the course's cache server, with the pages of CORPUS. Nothing is ever fetched."""
    from clew.course.server import serving

    cache = _cache(corpus, allow)
    if log:
        _check_apart(expanded(log), "--log", corpus)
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
@click.argument("logs", nargs=-1, required=True, metavar="LOG...")
@click.option("--agent", metavar="NAME", help="Grade this crawler alone, in detail.")
@click.option(
    "--delay",
    type=click.FloatRange(0, 86_400),
    default=edition.POLITENESS,
    metavar="S",
    help=f"The politeness delay. Default: {edition.POLITENESS}.",
)
@click.option("--stopwords", default="english", metavar="LIST", help='A language, a file of words, or "none".')
@_allow_option
@click.option("--format", type=click.Choice(_FORMATS), help="Default: by the suffix of --output, or else text.")
@click.option("--output", metavar="FILE", help="Write here instead of to standard output.")
def grade(
    corpus: str,
    logs: tuple[str, ...],
    agent: str | None,
    delay: float,
    stopwords: str,
    allow: tuple[str, ...],
    format: str | None,
    output: str | None,
) -> None:
    """Grade crawls of CORPUS, with one row for each crawler.

    A LOG is the server's log, a Worker.log, a folder with such files below it, or a list of URLs.
    """
    from clew.course.answers import WordCounts
    from clew.course.grades import rendered
    from clew.course.grading import Grader
    from clew.course.logs import log_files, read_logs
    from clew.course.practice import key_path
    from clew.course.truth import truth_of
    from clew.text.languages import stop_list

    cache, files = _cache(corpus, allow), log_files(map(expanded, logs))
    if output and output != "-":
        check_writable(expanded(output))
        _check_apart(expanded(output), "--output", corpus, key_path(expanded(corpus)), stopwords, *files)
    stop_words = stop_list(stopwords).words
    crawlers = read_logs(files, lambda problem: warn(f"Warning: {problem}"))
    names = [name for name in sorted(crawlers) if agent in (None, name)]
    if not names:
        raise UsageError(f'No crawler is named "{agent}". These logs have: {"; ".join(sorted(crawlers)[:20])}.')
    with truth_of(expanded(corpus), cache, warn) as truth:
        grader = Grader(cache, truth, WordCounts(cache.archive, stop_words, truth.text_of), delay)
        rows = [grader.grade(name, crawlers[name]) for name in names]
    suffix = Path(output or "").suffix.lower()[1:]
    emit(rendered(rows, format or {"htm": "html", "json": "jsonl"}.get(suffix, suffix)), output)


def _cache(corpus: str, allow: tuple[str, ...]) -> "Cache":
    from clew.archives.detect import open_archive
    from clew.course.cache import Cache

    archive = open_archive(expanded(corpus))
    for warning in archive.warnings():
        warn(f"Warning: {warning}")
    return Cache(archive, allow or edition.SCOPE)


def _check_apart(output: Path, flag: str, *inputs: str | Path) -> None:
    for each in inputs:
        if os.path.exists(path := expanded(each)) and output.resolve().is_relative_to(path.resolve()):
            raise UsageError(f'{flag} would change "{each}", which is an input: name another file.')
