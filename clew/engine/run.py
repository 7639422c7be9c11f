"""One run of a crawl, from taking the lock to writing the report."""

import gc
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.browser.finding import check_browser
from clew.engine import plan as planning
from clew.engine.loop import crawl
from clew.engine.pipeline import Pipeline
from clew.engine.plan import Plan
from clew.errors import ClewError, Stalled, UsageError
from clew.frontier.policy import DENIED, SIGNS_OUT, TOO_LONG, Hooks
from clew.models import Purpose
from clew.reports import Report, write_report
from clew.reports.answers import Answers
from clew.reports.links import LinkCounts
from clew.reports.vocabulary import stemmer
from clew.seeds import seed_url
from clew.settings import Settings
from clew.store import archive_index, restarts, robots, urls
from clew.store.database import NoCrawl, Store, check_sqlite, reading, writing
from clew.store.fetching import count_temporary_failures, forget_rechecks
from clew.store.folder import PICKLES_NOTICE, StateFolder
from clew.store.outputs import check_output
from clew.store.progress import NO_RESTART, Progress, State
from clew.system.files import check_writable
from clew.system.terminal import printable
from clew.text.languages import stop_list
from clew.urls import split
from clew.version import VERSION
from clew.workers.cluster import Cluster, connected

log = logging.getLogger("clew")

UNDONE = "The earlier crawl and its report are as they were."


@dataclass(frozen=True)
class Result:
    """How a run ended."""

    progress: Progress
    report: Path
    idle: bool  # there was nothing left to fetch
    _answers: Answers = field(repr=False)
    _links: LinkCounts = field(repr=False)
    _settings: Settings = field(repr=False)
    _temporary_failures: int = field(repr=False)  # URLs
    _undone: bool = field(default=False, repr=False)  # a restart was paused before its first page


class Ended(NamedTuple):
    """A crawl that has stopped, and is still open."""

    store: Store
    plan: Plan
    progress: Progress
    failure: ClewError | None  # what stopped it, after it had some pages
    idle: bool
    undone: bool


def reported(ended: Ended, restart: bool) -> Result:
    """Write the report of a crawl that has stopped. Then raise the error that stopped it, if any."""
    store, settings = ended.store, ended.plan.settings
    facts = Report(store, settings, settings.worker_count)
    found, links = facts.answers, facts.graph.counts
    report = Path(settings.output) if ended.undone else write_report(facts)
    if ended.failure:
        raise Stalled(f"{ended.failure} {NO_RESTART}") if restart else ended.failure
    temporary = count_temporary_failures(store) if settings.live else 0
    return Result(ended.progress, report, ended.idle, found, links, settings, temporary, ended.undone)


@contextmanager
def crawled(
    source: str | None,
    folder: StateFolder,
    given: dict[str, Any],
    *,
    restart: bool,
    retry_failed: bool,
    hooks: Hooks,
    should_pause: Callable[[], bool],
    on_progress: Callable[[Progress], Any],
    is_check: bool = False,
) -> Iterator[Ended]:
    """Crawl, and keep the lock while the caller reads the result.

    `given` holds only the options that the user gave, already validated.
    """
    check_sqlite()
    source, archive, plan = planning.before_locking(source, folder, given, hooks, restart)
    if hooks.loop and not plan:
        plan, hooks = _for_own_loop(source, archive, folder, given, hooks)
        restart = bool(plan)

    with ExitStack() as stack:
        # A new crawl is checked before anything is touched, and a resumed one touches nothing until it begins.
        cluster = _prepared(plan, folder, stack, is_check) if plan else None
        stack.enter_context(folder.locked())
        stack.enter_context(_logging_to(folder.log))
        restarts.settle(folder)
        stack.callback(restarts.settle, folder)
        replacing = restart and restarts.set_aside(folder)
        store = stack.enter_context(writing(folder))
        if archive and archive.index_version:
            if index := archive_index.load(store, archive.index_version):
                archive.index = index
            else:
                archive_index.save(store, archive.index_version, archive.index)
        if store.meta.settings or not plan:
            plan = planning.resumed(store, source, archive, given, hooks)
            cluster = _prepared(plan, folder, stack, is_check)
        if not plan.before:
            store.meta.is_check = is_check
        was_unfinished = store.meta.state in (State.RUNNING, State.PAUSED)
        pipeline = begin(store, plan, hooks, retry_failed)
        is_unconfirmed = replacing

        def report_progress(progress: Progress) -> None:
            nonlocal is_unconfirmed
            if is_unconfirmed and store.meta.pages:  # a checkpoint holds a page, so the restart stands
                is_unconfirmed = False
                with suppress(ClewError):  # Windows refuses while the old crawl is open, and it is moved at the end
                    restarts.settle(folder, has_page=True)
            on_progress(progress)

        def must_pause() -> bool:
            return should_pause() or folder.pause_request.exists()

        failure: ClewError | None = None
        try:
            crawl(pipeline, archive, hooks, must_pause, report_progress, cluster)
        except Stalled as error:
            failure = error
        if plan.settings.fetch and was_unfinished and pipeline.held_back:
            pipeline.checkpoint(State.PAUSED)
        after = pipeline.progress(State(store.meta.state))
        report_progress(after)
        log.info("%s: %d pages, %d queued", after.state, after.pages, after.queued)
        if not (failure or after.pages or after.state is State.PAUSED):
            failure = _no_seed(store)
        undone = replacing and not after.pages
        if failure and not after.pages:  # a run that got nothing replaces no report
            raise ClewError(f"{failure} {UNDONE}") if undone else failure
        hooks.finish(store)
        store.commit()
        idle = bool(plan.before) and not pipeline.processed
        del pipeline  # the report can use its memory
        gc.collect()
        yield Ended(store, plan, after, failure, idle, undone)


def _for_own_loop(
    source: str, archive: Archive | None, folder: StateFolder, given: dict[str, Any], hooks: Hooks
) -> tuple[Plan | None, Hooks]:
    """A student's loop resumes by starting again with the saved options, unless that would change nothing."""
    with suppress(NoCrawl), reading(folder) as store:
        plan, state, pages = planning.resumed(store, source, archive, given, hooks), store.meta.state, store.meta.pages
        has_ended = state == State.FINISHED or (state == State.LIMITED and pages == plan.settings.max_pages)
        if has_ended and hooks.digest == store.meta.custom[1] and not plan.changes("seed"):
            return None, replace(hooks, loop=lambda *_: State(state))
        plan.notices.append(
            f"Your loop starts again from the seeds, so that its own counts include the {pages:,} earlier pages. "
            "Clew's own loop resumes at once."
        )
        return replace(plan, before=None), hooks
    return None, hooks


def _prepared(plan: Plan, folder: StateFolder, stack: ExitStack, is_check: bool) -> Cluster | None:
    """Check the settings that would otherwise fail late in the crawl, and connect to the cluster if there is one."""
    language = stop_list(plan.settings.stopwords).language
    if plan.settings.stem:
        stemmer(language)
    if not is_check:  # which writes no report
        check_writable(Path(plan.settings.output))
        check_output(Path(plan.settings.output), folder, plan.settings)
    check_browser(plan.settings)
    return stack.enter_context(connected(plan.settings, plan.archive))


def begin(store: Store, plan: Plan, hooks: Hooks, retry_failed: bool = False) -> Pipeline:
    """Save this run's settings, and bring the frontier into line with them, in one transaction."""
    settings, archive = plan.settings, plan.archive
    if not plan.before:
        store.meta.signature = archive.signature if archive else settings.source
        store.meta.scope = plan.scope
        store.meta.started = time.time()
        if store.folder.has_starter_pickles():
            plan.notices.append(PICKLES_NOTICE.format(store.folder.path))
    store.meta.settings = settings.saved()
    store.meta.description = archive.description if archive else "live site"
    store.meta.damage = archive.warnings() if archive else []
    store.meta.runs += 1
    log.info("Clew %s %s %s", VERSION, "resumes" if plan.before else "starts", settings.source)
    for notice in plan.notices:
        log.warning("%s", notice)

    if isinstance(archive, BuiltSite):
        archive.clean_urls = not settings.no_clean_urls
        if body := archive.robots():  # for the audit
            robots.save(store, split(settings.base_url or "").origin, time.time(), body)
    if settings.fetch:
        settings = replace(settings, max_pages=None, max_pages_per_host=None)
    pipeline = Pipeline(store, settings, hooks, archive)
    store.meta.custom = [hooks.changes, hooks.digest]
    known = set(plan.before.seed if plan.before else ())
    for seed in settings.seed:
        if seed not in known:
            pipeline.admission.seed(seed)
    if plan.changes("keep", "deny", "assets", "check_site", "check_links", "ignore_robots"):
        pipeline.admission.reconsider_all()
    if plan.changes("max_depth", "max_pages_per_host", "checks"):
        for id in urls.queued_or_checked(store):
            pipeline.frontier.reconsider(id)
    if settings.fetch:
        _fetch_only(pipeline, seed_url(settings.fetch))
    elif plan.before and settings.live and not pipeline.pages:  # no seed could be fetched last time
        robots.forget_all(store)
        pipeline.frontier.requeue(urls.seeds(store))
    elif retry_failed:
        pipeline.fetch_again(urls.failed(store))
        forget_rechecks(store)
    elif plan.before and settings.live and pipeline.frontier.counts["failed"]:
        pipeline.frontier.requeue(urls.awaiting_robots(store))
    pipeline.checkpoint(State.RUNNING)
    return pipeline


def _fetch_only(pipeline: Pipeline, url: str) -> None:
    """Limit a run to one URL. Trap rules are ignored, but the scope, --deny and robots.txt still apply."""
    address, frontier = split(url), pipeline.frontier
    if not pipeline.policy.scope.match(address):
        raise UsageError(f"{url} is outside this crawl's scope: start another crawl from it.")
    if (verdict := pipeline.policy.verdict(address)) in (DENIED, SIGNS_OUT, TOO_LONG):
        raise UsageError(f"{url} cannot be fetched: {verdict.reason}.")
    id = frontier.find(url) or pipeline.admission.chosen(url)
    if (row := urls.get(pipeline.store, id)).purpose < Purpose.PAGE:
        purpose = Purpose.ASSET if row.wanted == Purpose.ASSET else Purpose.PAGE
        frontier.amend(id, wanted=purpose, purpose=purpose)
    frontier.limit_to(id)


# By what stopped the first page. Advice that needs no flag comes first, since the web app shows only that.
_REMEDIES = {
    "dns": "its name could not be looked up in DNS ({}): check the spelling and your connection",
    "robots": "{}: if the site is your own, add --ignore-robots",
    "private-address": "{}",
    "robots-unavailable": "{}: try again later",
    "timeout": "{}: try again later, or raise --timeout",
    "scope": "it redirects outside the scope: widen --allow and add --restart",
    "sitemap-empty": "{}: name its pages' site with --allow and add --restart",
    "bad-record": "{}: restore it and add --retry-failed, or name another page with --seed",
    "tls": "{}: the server may not speak HTTPS on that port, so try the same URL with http://",
}
_UNTRUSTED = "{}: check the host name, or ask the site's owner to fix it. If you trust it, give it with --ca-bundle"
_NEEDS_LOGIN = (
    "{}: the site needs a login or refuses crawlers, so start from a public page, or ask its owner to let Clew in. "
    "To send a login, use --header"
)


def _no_seed(store: Store) -> ClewError:
    seed, row = urls.get(store, 1).url, urls.first_seed_outcome(store)
    rule, reason, status = (row.rule or "", row.reason, row.status) if row else ("", "its redirects lead nowhere", None)
    reason = reason or f"it answered {status}"
    remedy = _REMEDIES.get(rule, _NEEDS_LOGIN if status in (401, 403) else "{}: check the URL, or try again later")
    if rule == "tls" and "certificate is not trusted" in reason:
        remedy = _UNTRUSTED
    url = seed if not row or rule == "scope" else f"{row.url}, where {seed} redirects" if row.parent else row.url
    return ClewError(f"The first page could not be fetched. For {url}, {remedy.format(reason)}.")


class _LogFile(logging.FileHandler):
    """crawl.log, in which text from pages cannot act on a terminal."""

    def format(self, record: logging.LogRecord) -> str:
        moment = time.strftime("%Y-%m-%d %H:%M:%S%z", time.localtime(record.created))
        return f"{moment} {printable(record.getMessage())}"

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by the checkpoint, in a sentence, and not here with a traceback."""


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler, level = _LogFile(path, encoding="utf-8"), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except ClewError as error:
        log.info("stopped: %s", error)
        raise
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        with suppress(OSError):
            handler.close()
