"""The commands that read a crawl, which may be running."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from clew import api
from clew.cli.console import say
from clew.cli.options import setting_options, state_option
from clew.files import write_text


@click.command()
@state_option
@setting_options("output", "top", "stopwords", "stem", "count_all")
def report(state: str, **options: Any) -> None:
    """Write the report again from the saved crawl, perhaps with other options."""
    say(f"The report is in {api.report(state, **options)}")


@click.command()
@click.argument("url")
@state_option
@click.pass_obj
def why(crawler: type | None, url: str, state: str) -> None:
    """Explain what became of URL, and how the crawl came to it."""
    explanation = api.why(url, state, crawler=crawler)
    say(f"{explanation.url}: {explanation.fate or 'never seen'}")
    say()
    for detail in explanation.details:
        say(f"  {detail}")
    if explanation.chain:
        say()
        say(
            "It is a seed."
            if len(explanation.chain) == 1 and "sitemap" not in explanation.details[0]
            else "The way there:"
        )
        for step, link in enumerate(explanation.chain if len(explanation.chain) > 1 else []):
            say(f"  {step:>2}  {link}")


@click.command()
@click.argument("what", type=click.Choice(["pages", "skipped", "links", "words"]))
@state_option
@click.option("--output", metavar="FILE", help="Write here instead of to standard output.")
@setting_options("stopwords", "stem", "count_all")
def export(what: str, state: str, output: str | None, **options: Any) -> None:
    """Write the crawl's pages, skipped URLs, links or words as JSON Lines."""
    _emit((json.dumps(row) + "\n" for row in api.export(what, state, **options)), output)


def _emit(chunks: Iterable[str], output: str | None) -> None:
    if output and output != "-":
        write_text(Path(output).expanduser(), chunks)
    else:
        sys.stdout.buffer.writelines(chunk.encode(errors="replace") for chunk in chunks)


COMMANDS = [report, why, export]
