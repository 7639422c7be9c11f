"""The library. The command line is a thin layer on these functions, and options are named as its flags are.

Heavy modules are imported by the function that needs them, so that `status` answers at once.
"""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clew.errors import ClewError, UsageError
from clew.settings import DEFAULT_STATE, OPTIONS, Settings, checked, flag
from clew.store.database import Store, reading
from clew.store.folder import StateFolder
from clew.store.outputs import check_not_input, check_output, save_report
from clew.store.progress import Progress, saved_progress
from clew.store.restarts import recover
from clew.system.files import expanded, write_text, writing_to
from clew.system.interrupts import pausing_on_signals

if TYPE_CHECKING:
    from clew.engine.run import Result
    from clew.reports.check import Check
    from clew.reports.compare import Comparison
    from clew.reports.why import Explanation

StrPath = str | os.PathLike[str]

PAUSE_TIMEOUT_SECONDS = 60.0
SEARCH_LIMIT = 20
REPORT_FORMATS = ("text", "html", "json")


def run(
    source: StrPath | None = None,
    *,
    state: StrPath = DEFAULT_STATE,
    restart: bool = False,
    retry_failed: bool = False,
    seeds: StrPath | None = None,
    crawler: type | None = None,
    on_progress: Callable[[Progress], Any] | None = None,
    **options: Any,
) -> "Result":
    """Start or resume a crawl, write its report, and return when it has finished, reached a limit or been paused.

    `seeds` is a file of URLs, and `crawler` the Crawler class of a crawler.py. Workers are started afresh and import
    your script, so call this under `if __name__ == "__main__":`.
    """
    from clew.engine import run as session
    from clew.frontier.policy import Hooks
    from clew.seeds import read_seeds

    given, folder = _checked_options(options), _folder(state)
    check_not_input(given.get("output", Settings.output), seeds)
    if seeds:
        given["seed"] = (*given.get("seed", ()), *read_seeds(expanded(seeds)))
        if source is None and not folder.database.exists():
            source = given["seed"][0]
    source, hooks = None if source is None else os.fspath(source), Hooks()
    if crawler:
        from clew.starter.blame import show_place
        from clew.starter.hooks import hooks_for_run, own_loop_options
    with pausing_on_signals(show_place if crawler else None) as signalled:
        if crawler:
            hooks = hooks_for_run(crawler, source, folder, restart, signalled)
            given = own_loop_options(given) if hooks.loop else given
        with session.crawled(
            source, folder, given, restart=restart, retry_failed=retry_failed,
            hooks=hooks, should_pause=signalled, on_progress=on_progress or (lambda _: None),
        ) as ended:  # fmt: skip
            return session.reported(ended, restart)


def check(
    source: StrPath,
    *,
    state: StrPath = DEFAULT_STATE,
    external: bool = False,
    ignore: str | Sequence[str] = (),
    restart: bool = False,
    on_progress: Callable[[Progress], Any] | None = None,
    **options: Any,
) -> "Check":
    """Check the links of a live site, or of a built site in a folder. Like `run`, this starts worker processes.

    An interrupted check is resumed, and a finished one is started afresh. A `state` folder that holds an ordinary crawl
    is refused.
    """
    from clew.engine.check import options_for, starts_afresh
    from clew.engine.plan import resolve_source
    from clew.engine.run import crawled
    from clew.frontier.policy import Hooks
    from clew.reports.check import Ignored, findings

    ignored = Ignored([ignore] if isinstance(ignore, str) else ignore)
    site, folder = resolve_source(os.fspath(source)), _folder(state)
    given = options_for(site, _checked_options(options), external)
    afresh = starts_afresh(site, folder, given) or restart
    with pausing_on_signals() as signalled, crawled(
        site, folder, given, restart=afresh, retry_failed=False, hooks=Hooks(), should_pause=signalled,
        on_progress=on_progress or (lambda _: None), is_check=True,
    ) as ended:  # fmt: skip
        return findings(ended.store, ended.plan.settings, ended.plan.archive, ignored, ended.failure)


def status(state: StrPath = DEFAULT_STATE) -> Progress:
    """How far a crawl has come, as of its last checkpoint."""
    folder = _folder(state)
    # The lock is tested before and after the read, so a crawl that ends or starts meanwhile is not reported as killed.
    locked = folder.is_locked()
    with reading(folder) as store:
        return saved_progress(store, locked or folder.is_locked())


def pause(state: StrPath = DEFAULT_STATE) -> bool:
    """Ask a running crawl to save and stop, and wait up to a minute until it has. False if none was running."""
    folder = StateFolder(state)
    if not folder.is_locked():
        return False
    deadline = time.monotonic() + PAUSE_TIMEOUT_SECONDS
    with writing_to(folder.pause_request, "--state"):
        while folder.is_locked() and time.monotonic() < deadline:
            folder.pause_request.touch()
            time.sleep(0.05)
    return True


def report(
    state: StrPath = DEFAULT_STATE, *, format: str | None = None, parallel: bool = False, **options: Any
) -> Path:
    """Write a crawl's report as text, HTML or JSON, and return its path. `options` are the report options.

    The report goes to `output`, or else beside the crawl's own report. Without `format`, the suffix chooses it. With
    `parallel`, worker processes count a large crawl's words; they import your script, as in `run`.
    """
    from clew.reports import Report, format_named_by, rendered

    with opened(state, options) as (store, settings):
        path = Path(settings.output)
        format = report_format(format, path)
        named = options.get("output") is not None
        if format != format_named_by(path) and not named:
            path = path.with_suffix(".txt" if format == "text" else f".{format}")
        check_output(path, store.folder, settings)
        chunks = rendered(Report(store, settings, settings.worker_count if parallel else 1), format)
        return save_report(path, chunks, store.folder, keep_other=not named)


def report_format(format: str | None, output: StrPath | None) -> str:
    from clew.reports import format_named_by

    if format is None:
        return format_named_by(output or "")
    if format not in REPORT_FORMATS:
        raise UsageError(f'There is no format "{format}": choose one of {", ".join(REPORT_FORMATS)}.')
    return format


def summary(state: StrPath = DEFAULT_STATE, **options: Any) -> dict[str, Any]:
    """A crawl's answers and figures, in the shape of the JSON report. Nothing is written."""
    from clew.reports import Report, rendered

    with opened(state, options) as (store, settings):
        return dict(json.loads("".join(rendered(Report(store, settings), "json"))))


def export(
    what: str, state: StrPath = DEFAULT_STATE, *, changed: bool = False, **options: Any
) -> Iterator[dict[str, Any]]:
    """Yield the rows of an export, from one consistent snapshot of the crawl, which may be running.

    With `changed`, the documents are only those that are new or changed since the crawl that `restart` set aside.
    "records" takes `table`, a name, or else `fields`, a dict of names and CSS selectors, and `rows`, a selector.
    """
    with exporting(what, state, changed=changed, **options) as (_, rows):
        yield from rows


@contextmanager
def exporting(
    what: str, state: StrPath, *, changed: bool | None = False, one_table: bool = False, **options: Any
) -> Iterator[tuple[list[str], Iterator[dict[str, Any]]]]:
    """The column names and the rows of an `export`. With `one_table`, records default to the largest table."""
    from clew.records.export import records
    from clew.reports.exports import EXPORTS, FIELDS, changed_documents

    choice = {name: options.pop(name, None) for name in ("table", "fields", "rows")}
    if what not in (*EXPORTS, "records"):
        raise UsageError(f'There is no export "{what}": choose one of {", ".join(EXPORTS)}, records.')
    if changed and what != "documents":
        raise UsageError('--changed is only for "export documents".')
    if any(choice.values()) and what != "records":
        raise UsageError('--table, --field and --rows are only for "export records".')
    with opened(state, options) as (store, settings):
        if what == "records":
            yield records(store, **choice, only_one=one_table)
        elif changed and store.folder.previous.database.exists():
            with reading(store.folder.previous) as older:
                yield FIELDS[what].split(), changed_documents(older, store, settings)
        else:
            yield FIELDS[what].split(), EXPORTS[what](store, settings)


def export_corpus(folder: StrPath, state: StrPath = DEFAULT_STATE) -> list[tuple[str, str]]:
    """Write a crawl as a course corpus. Returns (kept, dropped) for each pair of URLs that map to the same record."""
    from clew.archives.corpus import write_corpus
    from clew.reports.freezing import responses, seeds

    with opened(state, {"output": folder}) as (store, settings):
        return write_corpus(expanded(folder), responses(store, settings), seeds(store, settings), store.meta.scope)


def export_dev(folder: StrPath, state: StrPath = DEFAULT_STATE) -> None:
    """Write the unique pages that hold text as the DEV folder that the course's indexer reads."""
    from clew.archives.editions import write_json_pages
    from clew.reports.freezing import texts

    with opened(state, {"output": folder}) as (store, settings):
        write_json_pages(expanded(folder), texts(store, settings))


def export_warc(file: StrPath, state: StrPath = DEFAULT_STATE) -> None:
    """Write a crawl as a WARC file, gzipped if its name ends in .gz."""
    from clew.archives.warc import write_warc
    from clew.reports.freezing import responses, seeds

    path = expanded(file)
    if path.exists() and not path.is_file():
        raise UsageError(f'"{path}" is not a file: name one, such as site.warc.gz.')
    with opened(state, {"output": file}) as (store, settings):
        if not settings.live and path.resolve().is_relative_to(Path(settings.source).resolve()):
            raise UsageError(f'"{path}" would change the archive that was crawled: name another file.')
        write_warc(path, responses(store, settings), seeds(store, settings), store.meta.scope)


def export_sitemap(file: StrPath | None = None, state: StrPath = DEFAULT_STATE) -> str:
    """A sitemap of the indexable pages, which is also written to `file` if one is given."""
    from clew.reports.exports import sitemap

    path = expanded(file) if file else None
    with opened(state, {"output": path}) as (store, settings):
        text = sitemap(store, settings, path)
    if path:
        write_text(path, [text])
    return text


def export_markdown(folder: StrPath, state: StrPath = DEFAULT_STATE, **options: Any) -> int:
    """Write each page's own text as a Markdown file, in a new or empty folder. Returns the number of files."""
    from clew.reports.exports import write_markdown

    with opened(state, options | {"output": folder}) as (store, settings):
        return write_markdown(store, settings, expanded(folder))


def search(
    query: str,
    state: StrPath = DEFAULT_STATE,
    *,
    limit: int = SEARCH_LIMIT,
    on_progress: Callable[[int, int], Any] | None = None,
) -> list[dict[str, Any]]:
    """The pages whose own text has every word and "quoted phrase" of a query, the best first.

    The first search of a crawl builds its index, and calls `on_progress(pages_done, pages_in_all)` meanwhile.
    """
    from clew.reports import search as searching

    if type(limit) is not int or limit < 1:
        raise UsageError(f"--limit must be a whole number of at least 1, not {limit!r}.")
    with opened(state) as (store, _):
        return [hit.row() for hit in searching.search(store, query, limit, on_progress=on_progress).hits]


def compare(old: StrPath | None = None, new: StrPath = DEFAULT_STATE) -> "Comparison":
    """What changed from one crawl to another. `old` defaults to the crawl that `restart` set aside in `new`."""
    from clew.reports import compare as comparing

    folder = _folder(new)
    with reading(folder) as newer:
        if old is None and not folder.previous.database.exists():
            raise ClewError(
                f'"{folder.path}" holds no earlier crawl to compare with: crawl again with --restart, '
                "or name two state folders."
            )
        with reading(folder.previous if old is None else _folder(old)) as older:
            return comparing.compare(older, newer)


def why(url: str, state: StrPath = DEFAULT_STATE, *, crawler: type | None = None) -> "Explanation":
    """Explain what happened to a URL, or how the rules would treat a URL that the crawl never saw."""
    from clew.reports.why import explain
    from clew.starter.hooks import hooks_of

    with opened(state) as (store, settings):
        return explain(store, settings, url, hooks_of(crawler, store.meta.custom[0]))


@contextmanager
def opened(
    state: StrPath, options: dict[str, Any] | None = None, mapped: bool = False
) -> Iterator[tuple[Store, Settings]]:
    """Open a crawl for reading. Yields its store, and its settings with `options` overriding the saved ones.

    An `output` among the options is refused if writing there would damage a crawl or its input.
    """
    given = _checked_options(options) if options else {}
    for name in given:
        if OPTIONS[name].metadata["group"] != "Report":
            raise UsageError(f"{flag(name)} changes a crawl, not its report: give it when you crawl.")
    with reading(_folder(state), mapped=mapped) as store:
        settings = replace(Settings.load(store.meta.settings), **given)
        if "output" in given:
            check_output(Path(settings.output), store.folder, settings)
        yield store, settings


def _folder(state: StrPath) -> StateFolder:
    folder = StateFolder(state)
    recover(folder)
    return folder


def _checked_options(options: dict[str, Any]) -> dict[str, Any]:
    from clew.seeds import seed_url

    given = checked(options)
    if seeds := given.pop("seed", None):
        given["seed"] = tuple(map(seed_url, seeds))
    if "base_url" in given:
        given["base_url"] = seed_url(given["base_url"]).partition("#")[0].partition("?")[0].removesuffix("/") + "/"
    for name in given.keys() & {"stopwords", "ca_bundle", "browser"}:
        given[name] = _absolute(given[name])
    if "stopwords" in given and not os.path.isfile(given["stopwords"]):
        given["stopwords"] = ",".join(map(_absolute, given["stopwords"].split(",")))
    return given


def _absolute(name: str) -> str:
    """The absolute path if `name` is a file, so that it is found from any folder. Other text is returned unchanged."""
    path = os.path.expanduser(name)
    return os.path.abspath(path) if os.path.isfile(path) else name
