"""How a student's classes differ from the stock ones."""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from clew.errors import ClewError
from clew.rules import DEFAULT_RULES, Rule

CRAWLER_HOOKS = ("is_valid", "extract_next_links", "broken_rule")
COUNTING_HOOKS = ("tokenize", "count_page", "sections")
# Entries in the list of changes that a crawl saves and its report shows.
OWN_LOOP = "start_crawling edited"
OWN_COUNTS = "analytics.py edited"


def edited_methods(owner: object, base: type, names: Iterable[str] | None = None) -> list[str]:
    """The methods of `base` that a subclass or its instance has changed, apart from comments and layout."""
    names = names or [name for name, value in vars(base).items() if inspect.isfunction(value)]
    return [name for name in names if not _is_same(getattr(owner, name), getattr(base, name))]


def _is_same(method: Any, stock: Any) -> bool:
    try:
        return method.__code__ is stock.__code__ or _statements(method) == _statements(stock)
    except (AttributeError, OSError, SyntaxError):  # it is no plain function, or has no source
        return False


def _statements(method: Any) -> list[str]:
    function = _without_docstrings(ast.parse(textwrap.dedent(inspect.getsource(method.__code__)))).body[0]
    return [ast.dump(each) for each in function.body] if isinstance(function, ast.FunctionDef) else []


def parsed(path: Path) -> ast.Module:
    """A file's syntax tree, which is empty if the file cannot be parsed."""
    try:
        return _without_docstrings(ast.parse(path.read_bytes()))
    except (OSError, SyntaxError, ValueError):
        return ast.parse("")


def _without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body[0:1] = [] if node.body[1:] else [ast.Pass()]
    return tree


def digest(*paths: Path) -> str:
    """A hash of source files, without their comments, layout and docstrings. Saved crawls hold it."""
    return hashlib.sha256("".join(ast.unparse(parsed(path)) for path in paths).encode()).hexdigest()


def is_own(rule: Rule) -> bool:
    """Whether the student wrote this rule's class."""
    return type(rule).__module__ != Rule.__module__


def rule_changes(rules: Sequence[Rule]) -> list[str]:
    """How RULES differs from the stock list, in words for the report. Refuses anything but a list of rules."""
    if not isinstance(rules, Sequence):
        raise ClewError("RULES in crawler.py is not a list: write it in square brackets, or put a comma after each.")
    if wrong := [rule for rule in rules if not isinstance(rule, Rule)]:
        raise ClewError(
            f"RULES in crawler.py holds {wrong[0]!r}, which is not a rule: "
            "write each with its brackets, as in rules.Length()."
        )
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
