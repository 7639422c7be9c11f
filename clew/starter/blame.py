"""Messages that point to a file and a line of the student's own code."""

import logging
import os
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from types import FrameType
from typing import Any

from clew.errors import ClewError

log = logging.getLogger("clew")

_STARTER = os.path.dirname(__file__)
_NOT_STUDENT_CODE = ("<", os.path.dirname(_STARTER) + os.sep, sysconfig.get_path("stdlib"))


def _place(frames: Iterable[traceback.FrameSummary]) -> str | None:
    """The innermost line that is the student's, and not Python's, a library's or Clew's."""
    own = [each for each in frames if not (each.filename.startswith(_NOT_STUDENT_CODE) or "-packages" in each.filename)]
    return f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else None


@contextmanager
def blaming(name: str, url: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """Turn an exception in the student's code into a ClewError that names its line, and so stop the run."""
    try:
        yield
    except ClewError:
        raise
    except KeyboardInterrupt as error:
        if place := _place(traceback.extract_tb(error.__traceback__)):
            log.warning("Your code was stopped at %s%s.", place, f", for {url()}" if url() else "")
        raise
    except Exception as error:
        what, place = repr(error), _place(traceback.extract_tb(error.__traceback__))
        if isinstance(error, SyntaxError) and error.filename and error.filename.endswith(".py"):
            what, place = f"{type(error).__name__}({error.msg!r})", f"{Path(error.filename).name}, line {error.lineno}"
        where = (f" at {place}" if place else "") + (f" for {url()}" if url() else "")
        remedy = "fix it, and run again"
        if isinstance(error, ModuleNotFoundError):
            remedy = f'"{error.name}" is not installed. If your own code imports it, check its spelling, or use pip'
        raise ClewError(f"{name} raised {what}{where}: {remedy}.") from error


def show_place(frame: FrameType | None) -> None:
    """Print the student's current line on the first Ctrl-C, in case it is in an endless loop.

    This runs in a signal handler, so it must not use buffered output.
    """
    if place := _place(dropwhile(lambda each: not each.filename.startswith(_STARTER), traceback.extract_stack(frame))):
        os.write(2, f"\nPausing. Your code is at {place}: if it is stuck there, press Ctrl-C again.\n".encode())


def checked(method: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Wrap `is_valid` or `extract_next_links`, to say when a return statement is missing or wrong."""
    code, has_warned = getattr(method, "__code__", None), False
    title = f"{name} ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else name
    wanted = "True or False" if name == "is_valid" else "a list of URLs"

    def call(*arguments: Any, **named: Any) -> Any:
        nonlocal has_warned
        answer = method(*arguments, **named)
        if isinstance(answer, str | bytes) and answer and name != "is_valid":
            raise ClewError(f"{title} returned one string: return {wanted}.")
        if answer is None and not has_warned:
            has_warned, given = True, [*arguments, *named.values()][0]
            url = given.get("url") if isinstance(given, dict) else given
            log.warning("%s returned None for %s, so nothing is queued. Always return %s.", title, url, wanted)
        return answer

    return call
