"""The command that serves the web app and the JSON API."""

import os
from importlib.util import find_spec

import click

from clew.cli.console import say
from clew.cli.options import PORT
from clew.errors import ClewError
from clew.store.database import check_sqlite
from clew.system.files import expanded


@click.command()
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Default: 127.0.0.1. Others need a CLEW_TOKEN.")
@click.option("--port", type=PORT, default=8040, envvar="PORT", metavar="N", help="Default: $PORT, or 8040. 0 for any.")
@click.option("--jobs", default="clew_jobs", metavar="DIR", help="Keep the crawls in this folder. Default: clew_jobs.")
@click.option("--state", multiple=True, metavar="DIR", help="Also show this crawl from the command line. Repeatable.")
@click.option(
    "--max-pages", type=click.IntRange(1, 10**9), default=10_000, metavar="N", help="The largest crawl. Default: 10000."
)
@click.option(
    "--allow-address", multiple=True, metavar="NETWORK", help="Let crawls reach this private network. Repeatable."
)
def serve(
    host: str, port: int, jobs: str, state: tuple[str, ...], max_pages: int, allow_address: tuple[str, ...]
) -> None:
    """Run, watch, pause and compare crawls in a browser, or through a JSON API."""
    if not (find_spec("flask") and find_spec("waitress")):
        raise ClewError('Serving needs Flask and waitress: in the checkout, run python -m pip install -e ".[web]"')
    check_sqlite()
    from clew.web.access import TOKEN_VARIABLE, Access
    from clew.web.jobs import Jobs
    from clew.web.server import serve

    # Taken out of the environment, so that no crawl inherits it.
    access = Access.of(host, os.environ.pop(TOKEN_VARIABLE, ""), allow_address)
    serve(Jobs(expanded(jobs), access, max_pages, state), host, port, say)
