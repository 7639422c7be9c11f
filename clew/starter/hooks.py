"""From a student's files to the Hooks of a crawl. An edit takes effect, or a warning says why it does not."""

import logging
from contextlib import suppress
from typing import Any

from clew.archives.corpus import CborCorpus
from clew.engine.plan import open_source, resolve_source
from clew.errors import ClewError
from clew.frontier.policy import Hooks
from clew.settings import Settings, flag
from clew.starter.analytics import BaseAnalytics
from clew.starter.corpus import BaseCorpus
from clew.starter.crawler import BaseCrawler
from clew.starter.edits import OWN_LOOP, differences, edited_methods, rules_of
from clew.starter.files import beside, edited_analytics, subclass_beside
from clew.starter.frontier import BaseFrontier
from clew.starter.ownloop import OwnLoop
from clew.starter.student import Student, blaming
from clew.store.database import NoCrawl, Store, reading
from clew.store.folder import StateFolder

log = logging.getLogger("clew")

_CHOOSING = ("deny", "keep", "traps", "max_depth", "max_pages_per_host", "workers", "cluster")


def hooks_for_run(crawler_class: type, source: str | None, folder: StateFolder, restart: bool) -> Hooks:
    """Clew's loop with the student's hooks, or else the student's own loop."""
    is_ours = issubclass(crawler_class, BaseCrawler)
    if not is_ours or "start_crawling" in edited_methods(crawler_class, BaseCrawler):
        if not callable(getattr(crawler_class, "start_crawling", None)):
            raise ClewError("The Crawler in crawler.py has no start_crawling: write one, or inherit from BaseCrawler.")
        if not (obstacle := _against_own_loop(source, folder, restart)):
            return OwnLoop(crawler_class).hooks
        if not is_ours:
            raise ClewError(f"The Crawler in crawler.py cannot run: {obstacle}.")
        log.warning("start_crawling in crawler.py is edited, but Clew's loop runs in its place: %s.", obstacle)
    _warn_of_unused(crawler_class)
    return hooks_of(crawler_class)


def own_loop_options(given: dict[str, Any]) -> dict[str, Any]:
    """Such a loop chooses its pages itself, so an option that chooses them would only keep some from being counted."""
    if unused := [flag(name) for name in _CHOOSING if name in given]:
        log.warning("Your loop chooses its pages itself, so it does not obey %s.", " or ".join(unused))
    return given | {name: getattr(Settings, name) for name in _CHOOSING} | {"traps": "rules"}


def _against_own_loop(source: str | None, folder: StateFolder, restart: bool) -> str | None:
    if source is None or not restart:
        with suppress(NoCrawl), reading(folder) as store:
            if not restart and OWN_LOOP not in store.meta.custom[0]:
                return "the saved crawl was begun without its loop, so add --restart"
            source = source or store.meta.settings["source"]
    if source and not isinstance(open_source(resolve_source(source)), CborCorpus):
        return "a loop of your own reads only a course corpus of CBOR records"
    return None


def _warn_of_unused(crawler_class: type) -> None:
    for name, base in (("frontier", BaseFrontier), ("corpus", BaseCorpus), ("analytics", BaseAnalytics)):
        if not (path := beside(crawler_class, name)):
            continue
        if not (cls := subclass_beside(crawler_class, name, base)):
            log.warning("%s is not used, as it has no %s that inherits %s.", path.name, name.title(), base.__name__)
            continue
        used = ("__init__",) if base is BaseAnalytics else ()
        if unused := [method for method in edited_methods(cls, base) if method not in used]:
            log.warning(
                "The edit to %s in %s takes effect only in a loop of your own: edit start_crawling too.",
                " and ".join(unused),
                path.name,
            )


def hooks_of(crawler_class: type | None) -> Hooks:
    """For Clew's own loop. What does not differ from the stock files costs nothing."""
    if not crawler_class or not issubclass(crawler_class, BaseCrawler):
        return Hooks()
    rules_of(crawler_class)
    student, analytics = Student(), edited_analytics(crawler_class)
    with student.adopting():
        with blaming("__init__", "crawler.py"):
            crawler = crawler_class(None, None)  # the loop has a frontier and a corpus of its own
        if analytics and not student.analytics:
            with blaming("__init__", "analytics.py"):
                student.adopt(analytics(crawler))
    edited = edited_methods(crawler_class, BaseCrawler)
    changes, code = differences(crawler_class, crawler.RULES, analytics)

    def is_valid(url: str) -> bool:
        return bool(student.once("is_valid", url, lambda: bool(crawler.is_valid(url))))

    def extract(url_data: dict[str, Any]) -> list[str]:
        with blaming("extract_next_links", "crawler.py", lambda: url_data["url"]):
            return [str(url) for url in crawler.extract_next_links(url_data) or ()]

    def attach(store: Store) -> None:
        student.attach(store)
        student.watch(crawler)

    return Hooks(
        student.rules(crawler.RULES),
        is_valid if {"is_valid", "broken_rule"} & set(edited) else None,
        extract if "extract_next_links" in edited else None,
        changes,
        code,
        bind=lambda policy: setattr(crawler, "_policy", policy),
        attach=attach if code else None,
        observer=student if code else None,
    )
