"""Warnings about mistakes that raise no error, found by reading the student's source."""

import ast
import difflib
import logging
import re
import sys
from collections.abc import Iterator

from clew.rules import DEFAULT_RULES
from clew.starter.analytics import BaseAnalytics
from clew.starter.corpus import BaseCorpus
from clew.starter.edits import COUNTING_HOOKS, CRAWLER_HOOKS, beside, edited_methods, parsed, subclass_in
from clew.starter.frontier import BaseFrontier

log = logging.getLogger("clew")

_HOOKS = (*CRAWLER_HOOKS, *COUNTING_HOOKS, "start_crawling", "check", "RULES", "__init__")
_RULE_CLASSES = {"Rule", *(type(rule).__name__ for rule in DEFAULT_RULES)}
_BY_LETTERS = {hook.lower().replace("_", ""): hook for hook in _HOOKS}
_KEEPS_A_FILE = re.compile(r"""open\(.*["']a[bt+]*["']|pickle\.load\(|shelve\.open\(""")


def warn_of_unused_code(crawler_class: type) -> None:
    for path in filter(None, (beside(crawler_class, "crawler"), beside(crawler_class, "analytics"))):
        for line, problem in sorted(_unused_code(parsed(path))):
            log.warning("%s, line %d: %s.", path.name, line, problem)


def _unused_code(tree: ast.Module) -> Iterator[tuple[int, str]]:
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for scope in (node for node in nodes if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)):
        in_class, lines = isinstance(scope, ast.ClassDef), dict[str, int]()
        for node in scope.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                name = node.name
            elif isinstance(node, ast.Assign) and not isinstance(scope, ast.FunctionDef):
                name = ast.unparse(node.targets[0])
            else:
                continue
            is_used = name in (attributes if in_class else names)
            close = difflib.get_close_matches(name.lower().replace("_", ""), _BY_LETTERS, 1, 0.8)
            if isinstance(node, ast.ClassDef):
                if not is_used and any(ast.unparse(base).split(".")[-1] in _RULE_CLASSES for base in node.bases):
                    yield node.lineno, f"the rule {name} is never used: add {name}() to RULES"
            elif in_class and name in _HOOKS:
                if name in lines and name not in names:
                    yield lines[name], f"this {name} is replaced by the one at line {node.lineno}: keep only one"
                lines[name] = node.lineno
            elif name in _HOOKS and not is_used:
                yield node.lineno, f"{name} is never used: indent it as part of the class"
            elif close and not is_used:
                yield node.lineno, f"{name} is never used: it may be a misspelling of {_BY_LETTERS[close[0]]}"


def warn_of_unused_files(crawler_class: type) -> None:
    for name, base in (("frontier", BaseFrontier), ("corpus", BaseCorpus), ("analytics", BaseAnalytics)):
        if not (path := beside(crawler_class, name)):
            continue
        if not (cls := subclass_in(path, base)):
            log.warning(
                "%s.py is not used, as it has no %s that inherits %s. If it is from Clew 1.0.0, take the new file.",
                *(name, name.title(), base.__name__),
            )
        elif unused := [each for each in edited_methods(cls, base) if (name, each) != ("analytics", "__init__")]:
            log.warning(
                "The edit to %s in %s.py takes effect only in a loop of your own: edit start_crawling too.",
                *(" and ".join(unused), name),
            )


def warn_of_kept_files(crawler_class: type) -> None:
    """Warn about code that appends to or loads its own files, since a replay would count those pages twice."""
    modules = sorted(sys.modules.keys() - {"frontier"})  # the starter code's loads pickles, but not under our main.py
    for path in filter(None, (beside(crawler_class, name) for name in modules)):
        for number, line in enumerate(path.read_text("utf-8", "replace").splitlines(), 1):
            if _KEEPS_A_FILE.search(line.partition("#")[0]):
                log.warning(
                    "%s, line %d: this appends to a file or loads saved data. Your code is run again over the "
                    "earlier pages, so it counts them twice unless each run starts with an empty file.",
                    path.name,
                    number,
                )
