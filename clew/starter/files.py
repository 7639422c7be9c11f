"""Finding the student's files, from the Crawler class that main.py hands over."""

import importlib
import inspect
from pathlib import Path
from typing import Any

from clew.starter.blame import blaming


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
