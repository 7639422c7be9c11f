"""The command that checks a site's links, for its owner or its CI."""

import signal
from typing import TYPE_CHECKING, Any

import click

from clew import api
from clew.cli.console import say
from clew.cli.options import Sectioned, setting_options, state_option

if TYPE_CHECKING:
    from clew.reports.check import Check
    from clew.reports.health import BadLink

_SETTINGS = """
    base_url seed allow deny same_host traps keep max_pages max_depth workers delay per_host concurrency timeout retries
    max_bytes max_redirects user_agent header ca_bundle ignore_robots no_sitemaps render browser
"""


@click.command(cls=Sectioned)
@click.argument("source")
@click.option("--external", is_flag=True, help="Check the links to other sites too.")
@click.option("--ignore", metavar="PATTERN", multiple=True, help="Set these known faults aside. Repeatable.")
@state_option
@click.option("--restart", is_flag=True, help="Start afresh, even if the last check was interrupted.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
@setting_options(*_SETTINGS.split())
def check(source: str, quiet: bool, **options: Any) -> int:
    """Find the broken links and anchors of a live site, or of a built one in a folder.

    The exit status is 0 only if the check finished and found no fault.
    """
    from clew.cli.display import Display
    from clew.system import interrupts

    signal.signal(signal.SIGINT, interrupts.stop_once)
    with Display(quiet) as display:
        found = api.check(source, on_progress=display.update, **options)
    _show(found)
    return 0 if found.passed else 130 if signal.SIGINT in interrupts.received else 1


def _show(found: "Check") -> None:
    for title, links in (("Unverified, which is no fault", found.unverified), ("Faults", found.faults)):
        if links:
            say(f"{title}:")
            for link in links:
                _show_link(link)
            say()
    notes = [group.summary for group in found.unchecked]
    if found.unchecked_anchors:
        notes.append(
            f"{_count(found.unchecked_anchors, 'anchor')} not checked, in files or in pages that were not read."
        )
    for line in (*notes, *found.cautions, *(f"The check is not complete. {each}" for each in found.unfinished)):
        say(_local(line))
    rest = ((len(found.ignored), "ignored"), (len(found.unverified), "unverified"))
    say(
        f"{_count(len(found.faults), 'fault')} in {found.checked:,} links and anchors on {_count(found.pages, 'page')}"
        + "".join(f"; {count:,} {what}" for count, what in rest if count)
        + "."
    )


def _show_link(link: "BadLink") -> None:
    from clew.reports.text import bad_link_lines

    for line in bad_link_lines(link):
        say(f"  {_local(line)}")


def _local(text: str) -> str:
    """A folder that was given no address has its URLs shown as paths."""
    from clew.engine.check import NO_ADDRESS

    return text.replace(NO_ADDRESS, "/")


def _count(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'s' * (number != 1)}"
