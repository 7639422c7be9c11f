"""How a student's classes differ from the stock ones."""

import ast
import dis
import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from clew.errors import ClewError
from clew.rules import DEFAULT_RULES, Rule
from clew.starter.crawler import BaseCrawler

OWN_LOOP = "start_crawling edited"  # among the changes of a crawl that the student's own loop made


def edited_methods(cls: type, base: type) -> list[str]:
    """The base's methods that a subclass has changed. Comments, layout and docstrings are not in compiled code."""
    names = (name for name, value in vars(base).items() if inspect.isfunction(value))
    return [name for name in names if _instructions(getattr(cls, name)) != _instructions(getattr(base, name))]


def _instructions(method: Any) -> list[tuple[str, Any]] | None:
    if not inspect.isfunction(method):
        return None
    return [(each.opname, each.argval) for each in dis.get_instructions(method) if each.opname != "NOP"]


def digest(*classes: type) -> str:
    """Of the files that define the classes, less comments, layout and docstrings. Saved crawls hold it."""
    return hashlib.sha256("".join(map(_source, classes)).encode()).hexdigest()


def _source(cls: type) -> str:
    try:
        tree = ast.parse(inspect.getsource(inspect.getmodule(cls) or cls))
    except (OSError, TypeError, SyntaxError):  # typed in at a prompt
        return ""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body[0:1] = [] if node.body[1:] else [ast.Pass()]
    return ast.unparse(tree)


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
    return _rule_changes(rules) + edited, digest(*code) if code else ""


def is_own(rule: Rule) -> bool:
    return type(rule).__module__ != Rule.__module__


def _rule_changes(rules: Sequence[Rule]) -> list[str]:
    """In words, for the report."""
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
