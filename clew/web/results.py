"""Adapting a crawl's reports to its job. For example, a job that the user stopped is saved as a paused crawl."""

from contextlib import suppress
from dataclasses import replace

from clew import api
from clew.errors import ClewError
from clew.models import Level, Purpose, Root
from clew.reports.answers import Answers, answers, plural, state_of, unfinished
from clew.reports.compare import Comparison, Side
from clew.settings import Settings
from clew.store import queue, urls
from clew.store.database import Store, reading
from clew.store.progress import State
from clew.web.job import Job, Status
from clew.web.wording import all_reworded

_ONE_PAGE = "The first page leads to no other page of this site that could be fetched."
_FORBIDDING = {"robots": "The site's robots.txt forbids", "nofollow": "The site says not to follow its links to"}


def answers_of(job: Job, store: Store, settings: Settings) -> Answers:
    found = answers(store, settings)
    state = reported_state(job, found.state)
    return replace(
        found,
        state=state,
        complete=state is State.FINISHED,
        unfinished=all_reworded(unfinished(state, found.queued)),
        shortfalls=all_reworded(found.shortfalls),
    )


def comparison_of(old: Job, new: Job) -> Comparison:
    found = api.compare(old.path, new.path)
    return replace(found, old=_side(old, found.old), new=_side(new, found.new))


def lacks_pages(job: Job) -> bool:
    """Whether pages within the job's limits are still queued. If not, only its link check can be unfinished."""
    nearest, depth = _nearest_queued(job), job.order.depth
    has_room = job.counts.pages < (job.order.pages or float("inf"))
    return has_room and nearest is not None and (depth is None or nearest <= (Root.SEED, depth))


def owes_check(job: Job) -> bool:
    """Whether a link check that was ordered has not been run to its end."""
    with api.opened(job.path, {}) as (store, settings):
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


def _side(job: Job, side: Side) -> Side:
    return replace(side, state=reported_state(job, side.state), left_out=all_reworded(side.left_out))


def reported_state(job: Job, saved: State) -> State:
    if job.stopped and saved is not State.RUNNING:
        return State.STOPPED
    if job.state is Status.COMPLETED and saved in (State.PAUSED, State.KILLED):
        return State.LIMITED if _nearest_queued(job) else State.FINISHED
    return saved


def _nearest_queued(job: Job) -> Level | None:
    with suppress(ClewError), reading(job.folder) as store:
        return queue.nearest_page(store)
    return None
