"""Finding the student's files, from the Crawler class that main.py hands over."""

import importlib
import inspect
from pathlib import Path
from typing import Any

from clew.starter.blame import blaming


def file_of(cls: type) -> Path:
    return Path(getattr(inspect.getmodule(cls), "__file__", None) or "")


def beside(crawler_class: type, name: str) -> Path | None:
    """One of the top-level files, if the class comes from a crawler.py in the same folder."""
    path = file_of(crawler_class).parent / f"{name}.py"
    return path if crawler_class.__module__ == "crawler" and path.is_file() else None


def class_in(name: str) -> Any:
    with blaming(f"Importing {name}.py"):
        return getattr(importlib.import_module(name), name.title())


def subclass_in(path: Path | None, base: type) -> Any:
    """The class in a top-level file, if it is one of Clew's. Any other file may be a script, and is not imported."""
    cls = class_in(path.stem) if path and path.is_file() and base.__name__.encode() in path.read_bytes() else None
    return cls if cls and issubclass(cls, base) else None
