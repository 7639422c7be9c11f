"""Building a crawl's Hooks from a student's files. Each edit either takes effect, or a warning says why not."""

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from clew.archives.corpus import CborCorpus
from clew.archives.editions import RawPages
from clew.engine.plan import open_source, resolve_source
from clew.errors import ClewError
from clew.frontier.policy import Hooks, Policy
from clew.settings import Settings, flag
from clew.starter.analytics import OWN_LOOP_STATE, BaseAnalytics
from clew.starter.blame import blaming
from clew.starter.counting import Counts
from clew.starter.crawler import BaseCrawler, changes_of, has_own_loop
from clew.starter.edits import OWN_COUNTS, OWN_LOOP, beside, class_in, digest, file_of, is_own, subclass_in
from clew.starter.mistakes import warn_of_kept_files, warn_of_unused_code, warn_of_unused_files
from clew.starter.ownloop import OwnLoop
from clew.starter.recorder import Recorder
from clew.store.database import NoCrawl, Store, reading, writing
from clew.store.folder import StateFolder

log = logging.getLogger("clew")

_PAGE_SELECTION_OPTIONS = ("deny", "keep", "traps", "max_depth", "max_pages_per_host", "workers", "cluster")


def hooks_for_run(
    crawler_class: type, source: str | None, folder: StateFolder, restart: bool, should_stop: Callable[[], bool]
) -> Hooks:
    """The Hooks for Clew's loop with the student's edits, or for the student's own loop."""
    warn_of_unused_code(crawler_class)
    saved = None  # the changes of the crawl that is being resumed
    if source is None or not restart:
        with suppress(NoCrawl), reading(folder) as store:
            saved, source = None if restart else store.meta.custom[0], source or store.meta.settings["source"]
    if saved:
        warn_of_kept_files(crawler_class)
    if has_own_loop(crawler_class):
        if not callable(getattr(crawler_class, "start_crawling", None)):
            raise ClewError("The Crawler in crawler.py has no start_crawling: write one, or inherit from BaseCrawler.")
        if saved is not None and OWN_LOOP not in saved:
            obstacle = "the saved crawl was begun without its loop, so add --restart"
        elif source and not isinstance(open_source(resolve_source(source)), CborCorpus | RawPages):
            obstacle = "a loop of your own reads only a course corpus of CBOR records or raw pages"
        else:
            analytics_class = subclass_in(beside(crawler_class, "analytics"), BaseAnalytics)
            return OwnLoop(crawler_class, analytics_class).driving_hooks()
        if not issubclass(crawler_class, BaseCrawler):
            raise ClewError(f"The Crawler in crawler.py cannot run: {obstacle}.")
        log.warning("start_crawling in crawler.py is edited, but Clew's loop runs in its place: %s.", obstacle)
    warn_of_unused_files(crawler_class)
    return hooks_of(crawler_class, saved or (), should_stop)


def own_loop_options(given: dict[str, Any]) -> dict[str, Any]:
    """Reset the options that select pages, with a warning, because a student's own loop selects its pages itself."""
    if unused := [flag(name) for name in _PAGE_SELECTION_OPTIONS if name in given]:
        log.warning("Your loop chooses its pages itself, so it does not obey %s.", " or ".join(unused))
    return given | {name: getattr(Settings, name) for name in _PAGE_SELECTION_OPTIONS} | {"traps": "rules"}


def hooks_of(
    crawler_class: type | None,
    saved: Sequence[str] = (),
    should_stop: Callable[[], bool] = lambda: False,
    is_strict: bool = True,
) -> Hooks:
    """The Hooks for Clew's loop. Only edited rules and methods are hooked, so unedited files cost no time."""
    if not crawler_class or not issubclass(crawler_class, BaseCrawler):
        return Hooks()
    recorder, counts = Recorder(), Counts(subclass_in(beside(crawler_class, "analytics"), BaseAnalytics))
    with counts.adopting(), blaming("Crawler.__init__"):
        crawler = crawler_class(None, None)  # the loop has a frontier and a corpus of its own
    changes = changes_of(crawler, saved)
    validates = "is_valid edited" in changes or "broken_rule edited" in changes
    extracts = "extract_next_links edited" in changes
    code = digest(file_of(crawler_class)) if validates or extracts or any(map(is_own, crawler.RULES)) else ""

    def attach(store: Store) -> None:
        if store.meta.pages and code:
            log.warning("Running crawler.py again over the %d saved pages, to rebuild its data.", store.meta.pages)
        recorder.replay(store, should_stop, is_strict)
        counts.reset(store)

    return Hooks(
        recorder.rules(crawler.RULES),
        recorder.is_valid(crawler.is_valid) if validates else None,
        recorder.extract_next_links(crawler.extract_next_links) if extracts else None,
        changes + counts.changes,
        code,
        bind=lambda policy: setattr(crawler, "_policy", policy),
        may_change=lambda change: change == OWN_COUNTS,
        attach=attach,
        finish=lambda store: counts.finish(store, crawler),
    )


def recount(folder: StateFolder) -> None:
    """Run the analytics.py beside the running script over a saved crawl, so that its report is up to date."""
    with reading(folder) as store:
        (saved, code), settings = store.meta.custom, Settings.load(store.meta.settings)
    changes = Counts(subclass_in(Path(sys.argv[0]).with_name("analytics.py"), BaseAnalytics)).changes
    if not (changes or OWN_COUNTS in saved):
        return
    if OWN_LOOP in saved or folder.path.name == OWN_LOOP_STATE.name or folder.is_locked():
        log.warning("This report has what analytics.py counted in the last run. For later edits, run main.py again.")
        return
    warn_of_kept_files(crawler_class := class_in("crawler"))
    hooks = hooks_of(crawler_class, saved, is_strict=False)
    with folder.locked(), writing(folder) as store:
        Policy(settings, store.meta.scope, hooks)  # creating a Policy binds the Crawler to it
        hooks.attach(store)
        hooks.finish(store)
        store.meta.custom = [[change for change in saved if change != OWN_COUNTS] + changes, code]
        store.commit()
