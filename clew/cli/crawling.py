"""The commands that start, watch and stop a crawl or a link check."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from clew import api
from clew.cli.config import read_config
from clew.cli.console import say, warn
from clew.cli.display import Display
from clew.cli.options import Sectioned, given, setting_options, state_option
from clew.errors import ClewError, UsageError
from clew.settings import DEFAULT_STATE, OPTIONS, Settings
from clew.store.folder import StateFolder
from clew.store.outputs import check_not_input
from clew.store.progress import NO_RESTART, Progress, State
from clew.system import interrupts
from clew.system.files import expanded
from clew.system.terminal import quoted

if TYPE_CHECKING:
    from clew.engine.run import Result
    from clew.reports.answers import TrapGroup

MAX_SHOWN_FAMILIES = 3  # in the closing summary

_CHECK_SETTINGS = """
    base_url no_clean_urls seed allow deny same_host traps keep max_pages max_depth workers delay per_host concurrency
    timeout retries max_bytes max_redirects user_agent header ca_bundle ignore_robots no_sitemaps render browser
"""
_ENDINGS = {State.FINISHED: "finished", State.PAUSED: "paused", State.LIMITED: "reached its limit"}
_NEXT_STEP = {
    State.RUNNING: 'Stop it with "pause", or with Ctrl-C where it runs.',
    State.PAUSED: "Run the same command again to resume.",
    State.KILLED: "It was cut short, or met an error that its log names. Run the same command again to resume.",
    State.LIMITED: "It stopped at a limit. Raise that and run again to go on.",
    State.FINISHED: "To crawl afresh, add --restart.",
}


@click.command(cls=Sectioned)
@click.argument("source", required=False)
@click.option("--state", metavar="DIR", help=f"Keep the crawl in this folder. Default: {DEFAULT_STATE}.")
@click.option("--restart", is_flag=True, help="Start afresh, and keep the previous crawl beside the new one.")
@click.option("--retry-failed", is_flag=True, help="Queue the crawl's failures again.")
@click.option("--seeds", metavar="FILE", help="Start from the URLs in this text or CSV file.")
@click.option("--config", metavar="FILE", help="Read options from a TOML file. Flags override it.")
@click.option("--quiet", is_flag=True, default=None, help="Show warnings and errors only.")
@setting_options(*OPTIONS)
@click.pass_obj
def crawl(crawler: type | None, /, config: str | None, **flags: Any) -> int:
    """Crawl SOURCE, or resume its crawl. This is the default command.

    SOURCE is a corpus, an archive or a URL. On resuming, options that you leave out keep their saved values.
    The saved values also apply to --restart with no SOURCE.
    """
    started = time.monotonic()
    with _started(config, flags) as (options, display):
        check_not_input(options.get("output") or Settings.output, config)
        result = api.run(crawler=crawler, on_progress=display.update, **options)
    if not display.quiet:
        _summarise(result, time.monotonic() - started, options["restart"])
    return _exit_status(result.progress.state is not State.PAUSED)


@click.command(cls=Sectioned)
@click.argument("source", required=False)
@click.option("--external", is_flag=True, default=None, help="Check the links to other sites too.")
@click.option("--ignore", metavar="PATTERN", multiple=True, help="Ignore these known faults. Repeatable.")
@click.option("--format", type=click.Choice(["text", "json", "junit", "github"]), default="text", help="Default: text.")
@click.option("--config", metavar="FILE", help="Read options from a TOML file. Flags override it.")
@click.option("--state", metavar="DIR", help=f"The crawl's folder. Default: {DEFAULT_STATE}.")
@click.option("--restart", is_flag=True, help="Start afresh, even if the last check was interrupted.")
@click.option("--quiet", is_flag=True, default=None, help="Show no progress.")
@setting_options(*_CHECK_SETTINGS.split())
def check(format: str, config: str | None, **flags: Any) -> int:
    """Find the broken links and anchors of SOURCE: a live site, or a built one in a folder.

    The exit status is 0 only if the check finished and found no fault.
    """
    from clew.reports.check_formats import FORMATS, summary

    with _started(config, flags, external=bool, ignore=list) as (options, display):
        if "source" not in options:
            raise UsageError("Name the site to check: a URL, or the folder of a built site.")
        found = api.check(on_progress=display.update, **options)
    for line in FORMATS[format](found):
        say(line)
    if format in ("json", "junit"):
        warn(summary(found))
    return _exit_status(found.passed)


@contextmanager
def _started(config: str | None, flags: dict[str, Any], **own: type) -> Iterator[tuple[dict[str, Any], Display]]:
    """Yield the settings file's options, overridden by the flags, and a display for the progress.

    `own` has the types of a command's extra options.
    """
    signal.signal(signal.SIGINT, interrupts.stop_once)
    options = (read_config(expanded(config), **own) if config else {}) | given(flags)
    with Display(options.pop("quiet", False)) as display:
        display.show("Starting")
        yield options, display


def _exit_status(succeeded: bool) -> int:
    return 0 if succeeded else 130 if signal.SIGINT in interrupts.received else 1


def _summarise(result: "Result", seconds: float, restarted: bool) -> None:
    from clew.engine.run import UNDONE
    from clew.reports.answers import plural
    from clew.reports.gaps import NOT_FAILURES

    progress, found = result.progress, result._answers
    if result._undone:
        say(f"Paused before the first page. {UNDONE}")
        return
    if result.idle and progress.state is not State.PAUSED:
        say(f"This crawl had already {_ENDINGS[progress.state]}, so nothing was fetched.")
    else:
        say(f"{_ENDINGS[progress.state].capitalize()} after {seconds:.1f} s.")
    say()
    _print_pages(f"{found.unique_pages:,} on {plural(len(found.subdomains), 'host')}", found.pages_in_traps)
    if best := found.most_out_links:
        say(f"  Most out links  {best.url} ({plural(best.count, 'link')})")
    if best := found.longest_page:
        say(f"  Longest page    {best.url} ({plural(best.count, 'word')})")
    for label, counts in (("Top own words", found.top_own_words), ("Top words", found.top_words)):
        if counts:
            say(f"  {label:<16}{', '.join(top.word for top in counts[:8])}")
    links, settings = result._links, result._settings
    hint = " (--check-links asks for more)" if links.unchecked and settings.live and not settings.check_links else ""
    if failures := result._temporary_failures:
        say(f"  May work later  {failures:,} with a server error or no answer (--retry-failed tries again)")
    say(f"  Broken links    {links.broken:,} {links.coverage}{hint}")
    _print_counts(progress, found.traps)
    for gap in found.gaps:
        if gap.kind in NOT_FAILURES:
            say(f"  Left out        {gap.summary}")
    if forbidden := sum(count for _, rule, count in found.set_aside if rule in ("robots", "nofollow")):
        say(f"  Forbidden       {forbidden:,} by robots.txt or nofollow (on your own site, add --ignore-robots)")
    say()
    say(f"The {'partial ' if progress.state is State.PAUSED else ''}report is in {result.report}")
    if result.idle or progress.state is not State.FINISHED:
        afresh = f" {_NEXT_STEP[State.FINISHED]}" if result.idle and progress.state is State.LIMITED else ""
        say(_next_step(progress.state, restarted) + afresh)


def _next_step(state: State, restarted: bool) -> str:
    resumable = state in (State.PAUSED, State.KILLED, State.LIMITED)
    return _NEXT_STEP[state] + f" {NO_RESTART}" * (restarted and resumable)


def _was_restarted(state: str) -> bool:
    return StateFolder(state).previous.database.exists()


def _print_pages(pages: str, in_traps: int) -> None:
    say(f"  Unique pages    {pages}")
    if in_traps:
        say(f"  Inside traps    {in_traps:,} of those, which add no words")


def _print_counts(progress: Progress, traps: Sequence["TrapGroup"] = ()) -> None:
    say(f"  Traps skipped   {progress.traps:,}")
    for group in [group for group in traps if group.keep][:MAX_SHOWN_FAMILIES]:
        say(f"  {group.skipped:>13,}   {group.family}")
        say(f"  {'':>13}   To fetch them: --keep {quoted(group.keep or '')}")
    if progress.failed:
        say(f'  Failed          {progress.failed:,} ("export skipped" lists them; --retry-failed tries again)')
    if progress.queued:
        say(f"  Still queued    {progress.queued:,}")


@click.command()
@state_option
def status(state: str) -> None:
    """Say whether a crawl is running, paused, killed or finished, and how far it has come."""
    progress = api.status(state)
    with api.opened(state) as (store, settings):
        say(f"{progress.state.capitalize()}: {settings.source}")
        say()
        _print_pages(f"{progress.pages:,}", store.meta.trapped)
    _print_counts(progress)
    if progress.waiting:
        say(f"  Waiting         {progress.waiting}")
    say(f"  Log             {StateFolder(state).log}")
    say()
    say(_next_step(progress.state, _was_restarted(state)))


@click.command()
@state_option
def pause(state: str) -> None:
    """Ask a running crawl to save, write its partial report and stop."""
    asked = api.pause(state)
    progress = api.status(state)
    if not asked:
        say(f"There is nothing to pause: this crawl is {progress.state}.")
    elif progress.state is State.RUNNING:
        raise ClewError(
            "The crawl has been asked to pause but has not yet stopped: wait, or end its process, and it will resume."
        )
    else:
        step = _next_step(progress.state, _was_restarted(state))
        say(f"{progress.state.capitalize()} at {progress.pages:,} pages. {step}")


COMMANDS = [crawl, status, pause, check]
