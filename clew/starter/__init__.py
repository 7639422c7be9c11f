"""The bridge to the course's Crawler class: what a student's edits to it mean for a crawl."""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar

from clew.errors import ClewError
from clew.frontier.policy import Hooks, Policy
from clew.models import Page, Response
from clew.rules import DEFAULT_RULES, Rule
from clew.scope import scope_of
from clew.settings import Settings
from clew.urls import normalise, split


class BaseCrawler:
    """What the Crawler in crawler.py inherits."""

    RULES: ClassVar[Sequence[Rule]] = DEFAULT_RULES

    def __init__(self, frontier: Any = None, corpus: Any = None) -> None:
        from clew.archives.archive import COURSE_SEED

        self.frontier = frontier
        self.corpus = corpus
        self._policy = Policy(Settings(), [scope_of(COURSE_SEED, False)], Hooks(self.RULES))

    def broken_rule(self, url: str) -> str | None:
        """The name of the first rule in RULES that refuses a URL, or None if none does."""
        normal = normalise(url)
        if normal is None:
            return "malformed"
        verdict = self._policy.by_rules(split(normal))
        return verdict.rule if verdict else None

    def is_valid(self, url: str) -> bool:
        return self.broken_rule(url) is None

    def extract_next_links(self, url_data: dict[str, Any]) -> list[str]:
        """The absolute URLs that a page leads to. `url_data` is what Corpus.fetch_url gives."""
        return page_of(url_data).leads_to()


def response_of(url_data: dict[str, Any]) -> Response:
    content, content_type = url_data.get("content"), url_data.get("content_type")
    body = content.encode(errors="replace") if isinstance(content, str) else content
    return Response(
        normalise(url_data["url"]) or url_data["url"],
        url_data.get("http_code") or 200,
        (("content-type", content_type),) if content_type else (),
        body,
        len(body or b""),
        final_url=normalise(url_data.get("final_url") or ""),
        charset="utf-8" if isinstance(content, str) else None,
    )


def page_of(url_data: dict[str, Any]) -> Page:
    from clew.parsing import parse

    response = response_of(url_data)
    return parse(response) if response.ok else Page()


def custom_of(crawler_class: type) -> Hooks:
    """Read a Crawler class for how it differs from the stock one. What does not differ costs nothing."""
    if not issubclass(crawler_class, BaseCrawler):
        raise ClewError(
            "The Crawler in crawler.py has a loop of its own: "
            "run it with the starter code's main.py, or restore Clew's crawler.py."
        )
    if not isinstance(crawler_class.RULES, Sequence):
        raise ClewError("RULES in crawler.py is not a list: write it in square brackets, or put a comma after each.")
    for rule in crawler_class.RULES:
        if not isinstance(rule, Rule):
            raise ClewError(
                f"RULES in crawler.py holds {rule!r}, which is not a rule: "
                "write each with its brackets, as in rules.Length()."
            )
    crawler = crawler_class(None, None)  # the loop has a frontier and a corpus of its own
    changes = _rule_changes(crawler.RULES)
    edited = [
        name
        for name in ("is_valid", "extract_next_links", "broken_rule")
        if _code(getattr(crawler_class, name)) != _code(getattr(BaseCrawler, name))
    ]
    changes += [f"{name} edited" for name in edited]
    has_code = edited or any(type(rule).__module__ != Rule.__module__ for rule in crawler.RULES)

    def extract(url_data: dict[str, Any]) -> list[str]:
        return [str(url) for url in crawler.extract_next_links(url_data) or ()]

    return Hooks(
        [rule if rule in DEFAULT_RULES else _Guarded.around(rule) for rule in crawler.RULES],
        _guarded(crawler.is_valid, "is_valid") if {"is_valid", "broken_rule"} & set(edited) else None,
        _guarded(extract, "extract_next_links") if "extract_next_links" in edited else None,
        changes,
        hashlib.sha256(_code(inspect.getmodule(crawler_class), whole=True).encode()).hexdigest() if has_code else "",
        lambda policy: setattr(crawler, "_policy", policy),
    )


def _guarded(function: Callable[[Any], Any], name: str) -> Callable[[Any], Any]:
    """An exception in the user's code stops the crawl, and says where: to go on would hide a wrong report."""

    def call(subject: Any) -> Any:
        try:
            return function(subject)
        except Exception as error:
            frames = [frame for frame in inspect.trace(0) if Path(frame.filename).name == "crawler.py"]
            line = f" at line {frames[-1].lineno}" if frames else ""
            url = subject["url"] if isinstance(subject, dict) else getattr(subject, "url", subject)
            raise ClewError(
                f"{name} in crawler.py raised {error!r}{line} for {url}: mend it, and run again with --restart."
            ) from error

    return call


class _Guarded(Rule):
    """Stands in for a rule that the user wrote or retuned, with its methods `_guarded`."""

    @classmethod
    def around(cls, rule: Rule) -> Rule:
        guard = cls()
        name = type(rule).__name__
        vars(guard).update(
            name=rule.name, trap=rule.trap, check=_guarded(rule.check, name), clean=_guarded(rule.clean, name)
        )
        return guard


def _rule_changes(rules: Sequence[Rule]) -> list[str]:
    stock = {type(rule): rule for rule in DEFAULT_RULES}
    kinds = [type(rule) for rule in rules]
    changes = [f"{rule.name} removed" for kind, rule in stock.items() if kind not in kinds]
    for rule in rules:
        default = stock.get(type(rule))
        if default is None:
            changes.append(f"{rule.name} added")
        elif is_dataclass(rule):
            changes += [
                f"{rule.name} {each.name} {_difference(getattr(default, each.name), getattr(rule, each.name))}"
                for each in fields(rule)
                if getattr(rule, each.name) != getattr(default, each.name)
            ]
    if [kind for kind in kinds if kind in stock] != [kind for kind in stock if kind in kinds]:
        changes.append("rules in the order " + ", ".join(rule.name for rule in rules))
    return changes


def _difference(old: Any, new: Any) -> str:
    if isinstance(old, int):
        return f"{new} (not {old})"
    return " ".join(
        [*(f"+{item}" for item in sorted({*new} - {*old})), *(f"-{item}" for item in sorted({*old} - {*new}))]
    )


def _code(thing: Any, whole: bool = False) -> str:
    """A function's body, or a whole module, without what cannot change its behaviour: comments, layout, docstrings."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(thing)))
    except (OSError, TypeError, SyntaxError):  # typed in at a prompt
        return getattr(thing, "__qualname__", "")
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body[0:1] = [] if node.body[1:] else [ast.Pass()]
    first = tree.body[0]
    if whole or not isinstance(first, ast.FunctionDef):
        return ast.unparse(tree)
    return "\n".join(map(ast.unparse, [*first.decorator_list, *first.body]))
