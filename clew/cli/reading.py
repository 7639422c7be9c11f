"""The commands that read a crawl, which may be running."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from clew import api
from clew.cli.console import discard, emit, say, warn
from clew.cli.display import counting
from clew.cli.options import setting_options, state_option
from clew.errors import ClewError, UsageError
from clew.store.folder import StateFolder
from clew.store.outputs import check_output
from clew.store.progress import State
from clew.system.files import expanded

# The keys of clew.reports.exports.EXPORTS, which is too slow to import for --help. A new export goes in both, and
# in the help of `export` below.
_ROWS = ("pages", "skipped", "links", "words", "phrases", "documents")
_TO_A_PATH = {"corpus": "site-corpus", "warc": "site.warc.gz", "dev": "DEV", "markdown": "site-pages"}  # with examples

_format_option = click.option(
    "--format", type=click.Choice(api.REPORT_FORMATS), help="Default: by the suffix of --output, or else text."
)
_output_option = click.option("--output", metavar="FILE", help="Write here instead of to standard output.")


@click.command()
@state_option
@_format_option
@click.option(
    "--output", metavar="FILE", help='Write here, or "-" for standard output. Default: analytics.txt, .html or .json.'
)
@setting_options("top", "stopwords", "stem", "count_all", "edition")
def report(state: str, format: str | None, output: str | None, **options: Any) -> None:
    """Write the report again, as text, HTML or JSON, perhaps with other options."""
    if Path(sys.argv[0]).name in ("main.py", "analytics.py"):  # a student's analytics.py may add counts
        from clew.starter import hooks

        hooks.recount(StateFolder(state))
    if output != "-":
        path = api.report(state, format=format, output=output, parallel=True, **options)
        is_partial = api.status(state).state not in (State.FINISHED, State.LIMITED)
        if path.is_file():  # a device such as /dev/stdout must get the report alone
            say(f"The {'partial ' if is_partial else ''}report is in {path}")
        return
    from clew.reports import rendered
    from clew.reports.answers import answers

    with api.opened(state, options) as (store, settings):
        emit(rendered(store, settings, answers(store, settings, settings.worker_count), format or "text"), None)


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

    state_then = api.status(state).state
    with counting("Indexing") as on_progress:
        rows = api.search(" ".join(query), state, limit=limit, on_progress=on_progress)
    if format == "jsonl":
        emit(as_json_lines(rows), None)
    else:
        for rank, row in enumerate(rows, 1):
            say(f"{rank:>2}. {row['title'] or row['url']}")
            say(f"    {row['url']}")
            say(f"    {row['snippet']}".rstrip())
            say()
        if not rows:
            say(f"No page has all of: {' '.join(query)}")
        elif len(rows) == limit:
            say(f"These are the best {limit:,}. There may be more: raise --limit.")
    if state_then is not State.FINISHED:
        warn(f"Warning: this crawl is {state_then}, so only part of the site was searched.")


@click.command()
@click.argument("what", type=click.Choice([*_ROWS, "records", "sitemap", *_TO_A_PATH]), metavar="WHAT")
@click.argument("path", required=False)
@state_option
@click.option("--format", type=click.Choice(["jsonl", "csv"]), help="Default: jsonl, or csv for an --output so named.")
@_output_option
@click.option(
    "--changed", is_flag=True, default=None, help="Only the documents that are new or changed since --restart."
)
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
    choice = {"table": options.pop("table"), "fields": _fields(options.pop("field")), "rows": options.pop("rows")}
    if what != "records" and any(choice.values()):
        raise UsageError('--table, --field and --rows go with "export records" alone.')
    if what not in (*_ROWS, "records"):
        selectors = {name: options.pop(name) for name in ("content", "exclude") if what == "markdown"}
        if format or (path and output) or any(value is not None for value in options.values()):
            allowed = ", --".join(["state", *selectors])
            raise UsageError(f'"export {what}" takes one path, and no option but --{allowed}.')
        if what == "sitemap":
            sitemap = api.export_sitemap(file := None if "-" in (path, output) else path or output, state)
            emit([] if file else [sitemap], None)
            return _warn_if_partial(api.status(state).state)
        return _export_to_path(what, path or output, state, selectors)
    if path:
        raise UsageError(f'To write to a file, say "export {what} --output {path}".')
    from clew.reports.exports import EXPORTS
    from clew.reports.rows import as_csv, as_json_lines

    changed = options.pop("changed")
    _check_output(output, state, options)
    state_then = api.status(state).state
    is_csv = format == "csv" if format else (output or "").lower().endswith(".csv")
    with ExitStack() as stack:
        if what == "records":
            from clew.records import export as tables

            if changed:
                raise UsageError('--changed is only for "export documents".')
            store, _ = stack.enter_context(api.opened(state, options))
            header, rows = stack.enter_context(tables.records(store, **choice, only_one=is_csv))
            if not header:
                warn(f"Warning: {tables.NO_TABLES}")
        else:
            header, rows = EXPORTS[what].fields, api.export(what, state, changed=bool(changed), **options)
        emit(as_csv(rows, header) if is_csv else as_json_lines(rows), output)
    return _warn_if_partial(state_then)


def _fields(given: tuple[str, ...]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for each in given:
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

    state_then = api.status(state).state
    with api.opened(state, {}) as (store, _), found_tables(store) as found:
        tables = named(found, table)
        for each in tables[:SHOWN_TABLES]:
            about = each.described(store)
            unit = f"match of {about['rows']}" if about["rows"] else "page"
            say(f"{each.name}: {each.size:,} rows, one for each {unit}")
            width = max(len(column.name) for column in each.columns)
            for column in about["columns"]:
                example = (column["example"] or "").replace("\n", ", ")
                example = example if len(example) <= 36 else example[:33] + "..."
                say(f"  {column['name']:{width}}  {example:36}  {column['selector'] or '(structured data)'}")
            say()
        for each in tables[SHOWN_TABLES:]:
            say(f"{each.name}: {each.size:,} rows. For its columns, add --table {each.name}")
    say(f"To save one: clew export records --table {tables[0].name} --output records.csv" if tables else NO_TABLES)
    _warn_if_partial(state_then)


def _export_to_path(what: str, path: str | None, state: str, selectors: dict[str, Any]) -> None:
    if not path or path == "-":
        raise UsageError(f'Say where to write it, as in "export {what} {_TO_A_PATH[what]}".')
    state_then = api.status(state).state
    if what == "warc":
        api.export_warc(path, state)
    elif what == "dev":
        api.export_dev(path, state)
    elif what == "markdown":
        api.export_markdown(path, state, **selectors)
    else:
        for kept, dropped in api.export_corpus(path, state):
            warn(f"Warning: {dropped} is left out, since a corpus takes it for the same page as {kept}")
    _warn_if_partial(state_then)
    say(f"The { {'warc': 'WARC', 'markdown': 'Markdown'}.get(what, 'corpus') } is in {path}")


def _warn_if_partial(state: State) -> None:
    if state is not State.FINISHED:
        warn(f"Warning: this crawl is {state}, so the export is partial.")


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
    for each in states or (state,):
        _check_output(output, each, {})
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


def _check_output(output: str | None, state: str, options: dict[str, Any]) -> None:
    if output and output != "-":
        with api.opened(state, options) as (store, settings):
            check_output(expanded(output), store.folder, settings)


COMMANDS = [report, why, search, records, export, compare]
