"""The commands that read a crawl, which may be running."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from clew import api
from clew.cli.console import discard, emit, say, warn
from clew.cli.display import Display
from clew.cli.options import given, setting_options, state_option
from clew.errors import ClewError, UsageError
from clew.store.folder import StateFolder
from clew.store.progress import State

# The names that `api.export` takes. Importing them from clew.reports.exports would make --help five times as slow.
_ROWS = ("pages", "skipped", "links", "words", "phrases", "documents", "records")
_TO_A_PATH = {"corpus": "site-corpus", "warc": "site.warc.gz", "dev": "DEV", "markdown": "site-pages"}  # with examples

_format_option = click.option(
    "--format", type=click.Choice(api.REPORT_FORMATS), help="Default: by the suffix of --output, or else text."
)
_output_option = click.option("--output", metavar="FILE", help="Write here instead of to standard output.")


@contextmanager
def _warning_if_unfinished(state: str, consequence: str = "the export is partial") -> Iterator[None]:
    """Warn afterwards if the crawl was unfinished when the reading began."""
    began_as = api.status(state).state
    yield
    if began_as is not State.FINISHED:
        warn(f"Warning: this crawl is {began_as}, so {consequence}.")


def _file(output: str | None) -> str | None:
    """None for standard output."""
    return None if output == "-" else output or None


@click.command()
@state_option
@_format_option
@click.option(
    "--output", metavar="FILE", help='Write here, or "-" for standard output. Default: analytics.txt, .html or .json.'
)
@setting_options("top", "stopwords", "stem", "count_all", "edition")
def report(state: str, format: str | None, output: str | None, **options: Any) -> None:
    """Write the report again, as text, HTML or JSON, perhaps with other options."""
    options = given(options)
    if Path(sys.argv[0]).name in ("main.py", "analytics.py"):  # a student's analytics.py may add counts
        from clew.starter import hooks

        hooks.recount(StateFolder(state))
    if output != "-":
        path = api.report(state, format=format, output=output, parallel=True, **options)
        is_partial = api.status(state).state not in (State.FINISHED, State.LIMITED)
        if path.is_file():  # a device such as /dev/stdout must get the report alone
            say(f"The {'partial ' if is_partial else ''}report is in {path}")
        return
    from clew.reports import Report, rendered

    with api.opened(state, options) as (store, settings):
        emit(rendered(Report(store, settings, settings.worker_count), format or "text"), None)


@click.command()
@click.argument("url")
@state_option
@click.pass_obj
def why(crawler: type | None, url: str, state: str) -> None:
    """Explain what happened to URL, and how the crawl found it."""
    explanation = api.why(url, state, crawler=crawler)
    say(f"{explanation.url}: {explanation.fate or 'never seen'}")
    say()
    for detail in explanation.details:
        say(f"  {detail}")
    if len(explanation.chain) > 1:
        say()
        say("The way there:")
        for step, link in enumerate(explanation.chain):
            say(f"  {step:>2}  {link}")


# A word of a query may start with a hyphen, so there is no "-h" here.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("query", nargs=-1, required=True)
@state_option
@click.option("--limit", type=int, default=api.SEARCH_LIMIT, metavar="N", help=f"Default: {api.SEARCH_LIMIT} pages.")
@click.option("--format", type=click.Choice(["text", "jsonl"]), help="Default: text.")
def search(query: tuple[str, ...], state: str, limit: int, format: str | None) -> None:
    """Find the pages whose own text has every word of QUERY, the best first.

    Case and accents do not matter. For a phrase, pass the double quotes on: '"machine learning" course'.
    """
    from clew.reports.rows import as_json_lines

    with _warning_if_unfinished(state, "only part of the site was searched"):
        with Display() as display:
            rows = api.search(" ".join(query), state, limit=limit, on_progress=display.indexing)
        if format == "jsonl":
            emit(as_json_lines(rows), None)
            return
        for rank, row in enumerate(rows, 1):
            say(f"{rank:>2}. {row['title'] or row['url']}")
            say(f"    {row['url']}")
            say(f"    {row['snippet']}".rstrip())
            say()
        if not rows:
            say(f"No page has all of: {' '.join(query)}")
        elif len(rows) == limit:
            say(f"These are the best {limit:,}. There may be more: raise --limit.")


@click.command()
@click.argument("what", type=click.Choice([*_ROWS, "sitemap", *_TO_A_PATH]), metavar="WHAT")
@click.argument("path", required=False)
@state_option
@click.option("--format", type=click.Choice(["jsonl", "csv"]), help="Default: jsonl, or csv for an --output so named.")
@_output_option
@click.option("--changed", is_flag=True, default=None, help="Of documents: only the new or changed since --restart.")
@click.option("--table", metavar="NAME", help="Of records: only this table. Default: all, or in CSV the largest.")
@click.option("--field", multiple=True, metavar="NAME=SELECTOR", help="Of records: a column, by CSS or CSS@attribute.")
@click.option("--rows", metavar="SELECTOR", help="Of records: a row for each match. Default: for each page.")
@setting_options("stopwords", "stem", "count_all", "content", "exclude")
def export(what: str, path: str | None, state: str, format: str | None, output: str | None, **options: Any) -> None:
    """Write the crawl's data as JSON Lines or CSV, or write it as an archive.

    \b
    WHAT is one of:
      pages         each page that answered, with its status, title and size
      skipped       each URL that was not fetched, and why
      links         each link of each page, and whether it works
      words         every word, the commonest first
      phrases       pairs of words that belong together, the commonest first
      documents     each page's text, main text, Markdown and metadata, for an indexer
      sitemap       an XML sitemap of the indexable pages
      records       the fields of pages that share a template, such as titles and prices
      markdown DIR  each page's main text as a Markdown file
      corpus DIR    a corpus in the course's format
      dev DIR       a DEV folder of JSON pages, for the course's indexer
      warc FILE     a WARC, gzipped if its name ends in .gz
    """
    options = given(options)
    with _warning_if_unfinished(state):
        if what in _ROWS and path:
            raise UsageError(f'To write to a file, say "export {what} --output {path}".')
        if what in _ROWS:
            _export_rows(what, state, format, _file(output), options)
            return
        allowed = ("content", "exclude") if what == "markdown" else ()
        if format or (path and output) or options.keys() - allowed:
            raise UsageError(f'"export {what}" takes one path, and no option but --{", --".join(["state", *allowed])}.')
        _export_files(what, state, _file(path or output), options)


def _export_rows(what: str, state: str, format: str | None, output: str | None, options: dict[str, Any]) -> None:
    from clew.records.export import NO_TABLES
    from clew.reports.rows import as_csv, as_json_lines

    is_csv = format == "csv" if format else (output or "").lower().endswith(".csv")
    fields = _fields(options.pop("field", ()))
    with api.exporting(what, state, one_table=is_csv, output=output, fields=fields, **options) as (header, rows):
        if not header:
            warn(f"Warning: {NO_TABLES}")
        emit(as_csv(rows, header) if is_csv else as_json_lines(rows), output)


def _export_files(what: str, state: str, path: str | None, options: dict[str, Any]) -> None:
    if what == "sitemap":
        sitemap = api.export_sitemap(path, state)
        emit([] if path else [sitemap], None)
        return
    if not path:
        raise UsageError(f'Say where to write it, as in "export {what} {_TO_A_PATH[what]}".')
    if what == "corpus":
        for kept, dropped in api.export_corpus(path, state):
            warn(f"Warning: {dropped} is left out, since a corpus takes it for the same page as {kept}")
    else:
        getattr(api, f"export_{what}")(path, state, **options)
    say(f"The { {'warc': 'WARC', 'markdown': 'Markdown'}.get(what, 'corpus') } is in {path}")


def _fields(pairs: tuple[str, ...]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for each in pairs:
        name, _, selector = map(str.strip, each.partition("="))
        if not selector or "[" in name:
            raise UsageError(f'--field takes NAME=SELECTOR, such as "price=p.price", not "{each}".')
        if name in fields:
            raise UsageError(f'--field names "{name}" twice: give each column its own name.')
        fields[name] = selector
    return fields


@click.command()
@state_option
@click.option("--table", metavar="NAME", help="Show only this table.")
def records(state: str, table: str | None) -> None:
    """List the tables that "export records" finds, with each column's example and selector."""
    from clew.records.export import NO_TABLES, named
    from clew.records.tables import SHOWN_TABLES, found_tables

    with _warning_if_unfinished(state), api.opened(state) as (store, _):
        tables = named(found_tables(store), table)
        for each in tables[:SHOWN_TABLES]:
            about = each.described(store)
            unit = f"match of {about['rows']}" if about["rows"] else "page"
            say(f"{each.name}: {each.size:,} rows, one for each {unit}")
            width = max(map(len, each.columns))
            for column in about["columns"]:
                example = (column["example"] or "").replace("\n", ", ")
                example = example if len(example) <= 36 else example[:33] + "..."
                say(f"  {column['name']:{width}}  {example:36}  {column['selector'] or '(structured data)'}")
            say()
        for each in tables[SHOWN_TABLES:]:
            say(f"{each.name}: {each.size:,} rows. For its columns, add --table {each.name}")
        say(f"To save one: clew export records --table {tables[0].name} --output records.csv" if tables else NO_TABLES)


@click.command()
@click.argument("states", nargs=-1, metavar="[OLD_STATE NEW_STATE]")
@state_option
@_format_option
@_output_option
@click.option(
    "--fail-on",
    type=click.Choice(["broken"]),
    help="Exit with 1 if a link or anchor is newly broken, or the newer crawl is unfinished or could not read a page.",
)
def compare(states: tuple[str, ...], state: str, format: str | None, output: str | None, fail_on: str | None) -> None:
    """Show what changed between two crawls: by default, since the one that --restart set aside."""
    from clew.reports.answers import plural
    from clew.reports.compare import rendered

    if len(states) not in (0, 2):
        raise UsageError("Name two state folders, the older first, or none to compare with the previous crawl.")
    for each in (states or (state,)) if _file(output) else ():
        with api.opened(each, {"output": output}):
            pass  # which refuses an output that would damage that crawl
    found = api.compare(*(states or (None, state)))
    try:
        emit(rendered(found, api.report_format(format, output)), output)
    except BrokenPipeError:  # --fail-on must still set the exit status
        discard(sys.stdout)
    if fail_on and found.new.state is not State.FINISHED:
        raise ClewError(
            f"The newer crawl is not finished (it is {found.new.state}), so it may have missed broken links: "
            "let it run to its end, with no limit."
        )
    if fail_on and found.newly_broken:
        raise ClewError(f"Found {plural(len(found.newly_broken), 'newly broken link')}.")
    if fail_on and found.unread:
        raise ClewError(
            f"The newer crawl could not read {plural(len(found.unread), 'page')} that the older one did, so it may "
            "have missed broken links: crawl again with --retry-failed and without --restart."
        )


COMMANDS = [report, why, search, records, export, compare]
