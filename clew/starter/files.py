"""Finding the student's other top-level files, from the Crawler class that main.py hands over."""

import importlib
import inspect
from pathlib import Path
from typing import Any

from clew.starter.analytics import BaseAnalytics
from clew.starter.counting import edited_hooks
from clew.starter.student import blaming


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
