"""The command that checks a site's links, for its owner or its CI."""

import signal
from typing import Any

import click

from clew import api
from clew.cli.console import say, warn
from clew.cli.options import Sectioned, setting_options
from clew.errors import UsageError
from clew.settings import DEFAULT_STATE

_SETTINGS = """
    base_url no_clean_urls seed allow deny same_host traps keep max_pages max_depth workers delay per_host concurrency
    timeout retries max_bytes max_redirects user_agent header ca_bundle ignore_robots no_sitemaps render browser
"""


@click.command(cls=Sectioned)
@click.argument("source", required=False)
@click.option("--external", is_flag=True, default=None, help="Check the links to other sites too.")
@click.option("--ignore", metavar="PATTERN", multiple=True, help="Ignore these known faults. Repeatable.")
@click.option("--format", type=click.Choice(["text", "json", "junit", "github"]), default="text", help="Default: text.")
@click.option("--config", metavar="FILE", help="Read options from a TOML file. Flags override it.")
@click.option("--state", metavar="DIR", help=f"The crawl's folder. Default: {DEFAULT_STATE}.")
@click.option("--restart", is_flag=True, help="Start afresh, even if the last check was interrupted.")
@click.option("--quiet", is_flag=True, default=None, help="Show no progress.")
@setting_options(*_SETTINGS.split())
def check(format: str, config: str | None, **flags: Any) -> int:
    """Find the broken links and anchors of SOURCE: a live site, or a built one in a folder.

    The exit status is 0 only if the check finished and found no fault.
    """
    from clew.cli.config import configured
    from clew.cli.display import Display
    from clew.reports.check_formats import FORMATS, summary
    from clew.system import interrupts

    signal.signal(signal.SIGINT, interrupts.stop_once)
    options = configured(config, flags, external=bool, ignore=list)
    if "source" not in options:
        raise UsageError("Name the site to check: a URL, or the folder of a built site.")
    with Display(options.pop("quiet", False)) as display:
        found = api.check(on_progress=display.update, **options)
    for line in FORMATS[format](found):
        say(line)
    if format in ("json", "junit"):
        warn(summary(found))
    return 0 if found.passed else 130 if signal.SIGINT in interrupts.received else 1
