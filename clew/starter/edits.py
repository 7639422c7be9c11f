"""Finding a student's classes, and how they differ from the stock ones."""

import ast
import hashlib
import importlib
import inspect
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from clew.errors import ClewError
from clew.rules import DEFAULT_RULES, Rule
from clew.starter.blame import blaming

CRAWLER_HOOKS = ("is_valid", "extract_next_links", "broken_rule")
COUNTING_HOOKS = ("tokenize", "count_page", "sections")
# Entries in the list of changes that a crawl saves and its report shows.
OWN_LOOP = "start_crawling edited"
OWN_COUNTS = "analytics.py edited"


def file_of(cls: type) -> Path:
    return Path(getattr(inspect.getmodule(cls), "__file__", None) or "")


def beside(crawler_class: type, name: str) -> Path | None:
    """The path of the top-level file `name`.py, if it exists beside the crawler.py that defines this class."""
    path = file_of(crawler_class).parent / f"{name}.py"
    return path if crawler_class.__module__ == "crawler" and path.is_file() else None


def class_in(name: str) -> Any:
    with blaming(f"Importing {name}.py"):
        return getattr(importlib.import_module(name), name.title())


def subclass_in(path: Path | None, base: type) -> Any:
    """The subclass of `base` in a top-level file, or None.

    A file that does not mention `base` may be a script, so it is not imported.
    """
    cls = class_in(path.stem) if path and path.is_file() and base.__name__.encode() in path.read_bytes() else None
    return cls if cls and issubclass(cls, base) else None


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
    function: Any = _without_docstrings(ast.parse(textwrap.dedent(inspect.getsource(method.__code__)))).body[0]
    return [ast.dump(each) for each in function.body]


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
        remedy = "write each with its brackets, as in rules.Length()"
        raise ClewError(f"RULES in crawler.py holds {wrong[0]!r}, which is not a rule: {remedy}.")
    stock = {type(rule): rule for rule in DEFAULT_RULES}
    kinds = [type(rule) for rule in rules]
    changes = [f"{rule.name} removed" for kind, rule in stock.items() if kind not in kinds]
    for rule in rules:
        changes += _changed_fields(stock[type(rule)], rule) if type(rule) in stock else [f"{rule.name} added"]
    if [kind for kind in kinds if kind in stock] != [kind for kind in stock if kind in kinds]:
        changes.append("rules in the order " + ", ".join(rule.name for rule in rules))
    return changes


def _changed_fields(stock: Rule, rule: Rule) -> Iterator[str]:
    for name, old in vars(stock).items():
        new = getattr(rule, name)
        if new != old and isinstance(old, int):
            yield f"{rule.name} {name} {new} (not {old})"
        elif new != old:
            items = [f"+{item}" for item in {*new} - {*old}] + [f"-{item}" for item in {*old} - {*new}]
            yield f"{rule.name} {name} {' '.join(sorted(items))}"
