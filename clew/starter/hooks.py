"""From a student's files to the Hooks of a crawl. An edit takes effect, or a warning says why it does not."""

import importlib
import inspect
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from clew.archives.corpus import CborCorpus
from clew.engine.plan import open_source, resolve_source
from clew.errors import ClewError
from clew.frontier.policy import Hooks
from clew.rules import Rule
from clew.settings import Settings, flag
from clew.starter.analytics import HOOKS, BaseAnalytics, edited_hooks
from clew.starter.corpus import BaseCorpus
from clew.starter.crawler import BaseCrawler
from clew.starter.edits import digest, edited_methods, rule_changes
from clew.starter.frontier import BaseFrontier
from clew.starter.student import Student, blaming, is_own
from clew.store.database import NoCrawl, Store, reading
from clew.store.folder import StateFolder

log = logging.getLogger("clew")

OWN_LOOP = "start_crawling edited"
_CHOOSING = ("deny", "keep", "traps", "max_depth", "max_pages_per_host", "workers", "cluster")


def hooks_for_run(crawler_class: type, source: str | None, folder: StateFolder, restart: bool) -> Hooks:
    """Clew's loop with the student's hooks, or else the student's own loop."""
    is_ours = issubclass(crawler_class, BaseCrawler)
    if not is_ours or "start_crawling" in edited_methods(crawler_class, BaseCrawler):
        if not callable(getattr(crawler_class, "start_crawling", None)):
            raise ClewError("The Crawler in crawler.py has no start_crawling: write one, or inherit from BaseCrawler.")
        if not (obstacle := _against_own_loop(source, folder, restart)):
            from clew.starter.ownloop import OwnLoop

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
        used = ("__init__", *HOOKS) if base is BaseAnalytics else ()
        if unused := [method for method in edited_methods(cls, base) if method not in used]:
            log.warning(
                "The edit to %s in %s takes effect only in a loop of your own: edit start_crawling too.",
                " and ".join(unused),
                path.name,
            )


def beside(crawler_class: type, name: str) -> Path | None:
    """Another of the top-level files, if the class comes from a crawler.py that has it for a neighbour."""
    if crawler_class.__module__ != "crawler":
        return None
    path = Path(inspect.getfile(crawler_class)).with_name(f"{name}.py")
    return path if path.is_file() else None


def class_in(name: str) -> Any:
    with blaming("The code", f"{name}.py"):
        return getattr(importlib.import_module(name), name.title())


def subclass_beside(crawler_class: type, name: str, base: type) -> Any:
    """The class in such a file, if it is one of Clew's. Any other file may be a script, and is not imported."""
    path = beside(crawler_class, name)
    cls = class_in(name) if path and base.__name__.encode() in path.read_bytes() else None
    return cls if cls and issubclass(cls, base) else None


def edited_analytics(crawler_class: type) -> Any:
    cls = subclass_beside(crawler_class, "analytics", BaseAnalytics)
    return cls if cls and edited_hooks(cls) else None


def rules_of(crawler_class: type[BaseCrawler]) -> Sequence[Rule]:
    if not isinstance(crawler_class.RULES, Sequence):
        raise ClewError("RULES in crawler.py is not a list: write it in square brackets, or put a comma after each.")
    for rule in crawler_class.RULES:
        if not isinstance(rule, Rule):
            raise ClewError(
                f"RULES in crawler.py holds {rule!r}, which is not a rule: "
                "write each with its brackets, as in rules.Length()."
            )
    return crawler_class.RULES


def differences(
    crawler_class: type[BaseCrawler], rules: Sequence[Rule], analytics: type | None
) -> tuple[list[str], str]:
    """The `changes` and the `digest` of Hooks."""
    methods = edited_methods(crawler_class, BaseCrawler)
    edited = [f"{name} edited" for name in ("is_valid", "extract_next_links", "broken_rule") if name in methods]
    code: list[type] = [crawler_class] if edited or any(map(is_own, rules)) else []
    if analytics:
        edited.append("analytics.py edited")
        code.append(analytics)
    return rule_changes(rules) + edited, digest(*code) if code else ""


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
