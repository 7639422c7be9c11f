"""What the pages, the API and the downloads read from a job's crawl.

The job may know better than its crawl how it ended: one that the user stopped is saved as a paused crawl.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from clew import api
from clew.errors import ClewError
from clew.models import Level, Purpose, Root
from clew.records.export import named
from clew.records.tables import SHOWN_TABLES, found_tables
from clew.reports import Report, compare, findings
from clew.reports.answers import plural, state_of, unfinished
from clew.reports.html import report_context
from clew.reports.search import Results, search
from clew.settings import Settings
from clew.store import queue, texts, urls
from clew.store.database import Store, reading
from clew.store.progress import State
from clew.text.pages import page_reader
from clew.web.job import Job, Status
from clew.web.wording import all_without_commands

MAX_PREVIEW_ROWS = 5  # of a table of records

_ONE_PAGE = "The first page leads to no other page of this site that could be fetched."
_FORBIDDING = {"robots": "The site's robots.txt forbids", "nofollow": "The site says not to follow its links to"}


def version_of(job: Job) -> object:
    """A value that changes whenever a job's results do."""
    with reading(job.folder) as store:
        meta = store.meta
        return _reported_state(job, state_of(store)), meta.started, meta.runs, meta.pages, meta.counts


def report_of(job: Job, store: Store, settings: Settings) -> Report:
    facts = Report(store, settings)
    found = facts.answers
    found.state = _reported_state(job, found.state)
    found.unfinished = all_without_commands(unfinished(found.state, found.queued))
    found.shortfalls = all_without_commands(found.shortfalls)
    return facts


def report(job: Job) -> dict[str, Any]:
    """The context of the HTML report's templates."""
    with job.opened() as (store, settings):
        return report_context(report_of(job, store, settings))


def comparison(new: Job, old: Job) -> compare.Comparison:
    def corrected(side: compare.Side, job: Job) -> compare.Side:
        return replace(side, state=_reported_state(job, side.state), left_out=all_without_commands(side.left_out))

    found = api.compare(old.path, new.path)
    return replace(found, old=corrected(found.old, old), new=corrected(found.new, new))


def listing(job: Job, name: str, of: str, limit: int, offset: int) -> findings.Stretch:
    """Part of one of the lists of findings."""
    with job.opened() as (store, settings):
        return findings.stretch(Report(store, settings), name, of, limit, offset)


def hits(job: Job, query: str, limit: int, offset: int) -> Results:
    with job.opened() as (store, _):
        return search(store, query, limit, offset)


def main_text(job: Job, page_id: int) -> dict[str, Any]:
    with job.opened() as (store, settings):
        page = page_reader(store, settings)(texts.of_url(store, page_id))
        text = page.main_text.decode() if page.lacks_markup else page.markdown
        return {"text": text, "is_markdown": not page.lacks_markup, "language": page.language}


def record_tables(job: Job, name: str | None) -> dict[str, Any]:
    """The size of every table, and a preview of the named one or of the largest few."""
    with job.opened() as (store, _):
        shown = named(tables := found_tables(store), name)[:SHOWN_TABLES]
        return {
            "shown": [each.described(store) | {"first": list(islice(each.rows(), MAX_PREVIEW_ROWS))} for each in shown],
            "others": {each.name: each.size for each in tables if each not in shown},
        }


def lacks_pages(job: Job) -> bool:
    """Whether pages within the job's limits are still queued. If not, only its link check can be unfinished."""
    nearest, depth = _nearest_queued(job), job.order.depth
    has_room = job.counts.pages < (job.order.pages or float("inf"))
    return has_room and nearest is not None and (depth is None or nearest <= (Root.SEED, depth))


def owes_check(job: Job) -> bool:
    """Whether a link check that was ordered has not been run to its end."""
    with job.opened() as (store, settings):
        has_begun = settings.checks and settings.check_links == job.order.check_external
        return job.order.check_links and (not has_begun or state_of(store) in (State.PAUSED, State.KILLED))


def why_so_few(job: Job) -> str | None:
    """A sentence that explains why a crawl missed most of its site or has one page, unless it reached a limit."""
    if job.at_limit or job.counts.queued:
        return None
    with suppress(ClewError), reading(job.folder) as store:
        for rule, sentence in _FORBIDDING.items():
            rows = (urls.get(store, id) for id in urls.skipped_by(store, rule))
            count = sum(row.internal == 1 and row.wanted in (Purpose.NONE, Purpose.PAGE) for row in rows)
            if count >= job.counts.pages:
                return f"{sentence} {plural(count, 'more page')}. Only the site's owner can change that."
    return _ONE_PAGE if job.counts.pages == 1 else None


def _reported_state(job: Job, saved: State) -> State:
    if job.stopped and saved is not State.RUNNING:
        return State.STOPPED
    if job.state is Status.COMPLETED and saved in (State.PAUSED, State.KILLED):
        return State.LIMITED if _nearest_queued(job) else State.FINISHED
    return saved


def _nearest_queued(job: Job) -> Level | None:
    with suppress(ClewError), reading(job.folder) as store:
        return queue.nearest_page(store)
    return None
