"""A job's answers and comparisons. Its crawl knows only that it was paused, and advises as the command line would."""

from dataclasses import replace

from clew import api
from clew.reports.answers import Answers, answers, unfinished
from clew.reports.compare import Comparison, Side
from clew.settings import Settings
from clew.store.database import Store
from clew.store.progress import State
from clew.web.job import Job
from clew.web.wording import all_reworded


def answers_of(job: Job, store: Store, settings: Settings) -> Answers:
    found = answers(store, settings)
    state = _state(job, found.state)
    return replace(
        found,
        state=state,
        unfinished=all_reworded(unfinished(state, found.queued)),
        shortfalls=all_reworded(found.shortfalls),
    )


def comparison_of(old: Job, new: Job) -> Comparison:
    found = api.compare(old.path, new.path)
    return replace(found, old=_side(old, found.old), new=_side(new, found.new))


def _side(job: Job, side: Side) -> Side:
    return replace(side, state=_state(job, side.state), left_out=all_reworded(side.left_out))


def _state(job: Job, saved: State) -> State:
    return State.STOPPED if job.stopped and saved is not State.RUNNING else saved
