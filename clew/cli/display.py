"""A crawl's progress and notices on standard error: one moving line on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Self

import click

from clew.cli import console
from clew.store.progress import Progress
from clew.system import interrupts
from clew.system.terminal import printable

if TYPE_CHECKING:
    from rich.status import Status

PLAIN_LINE_INTERVAL = 5.0  # seconds between progress lines when standard error is not a terminal
RATE_SAMPLES = 50  # about five seconds' worth


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that shows "N of M pages". It shows nothing during the first second."""
    due, is_terminal, width = time.monotonic() + 1, sys.stderr.isatty(), 0

    def show(done: int, total: int) -> None:
        nonlocal due, width
        if time.monotonic() >= due:
            due = time.monotonic() + (0.2 if is_terminal else PLAIN_LINE_INTERVAL)
            line = f"{label} {done:,} of {total:,} pages"
            width = len(line) * is_terminal
            click.echo(f"\r{line}" if is_terminal else line, err=True, nl=not is_terminal)

    try:
        yield show
    finally:
        if width:
            click.echo(f"\r{' ' * width}\r", err=True, nl=False)


class Display(logging.Handler):
    def __init__(self, quiet: bool) -> None:
        super().__init__(logging.WARNING)
        self._quiet = quiet
        self._samples: deque[tuple[float, int]] = deque(maxlen=RATE_SAMPLES)
        self._printed = time.monotonic() - PLAIN_LINE_INTERVAL + 1
        self._announced = False
        self._status: Status | None = None

    def __enter__(self) -> Self:
        logging.getLogger("clew").addHandler(self)
        if not self._quiet and sys.stderr.isatty():
            from rich.console import Console

            terminal = Console(stderr=True, highlight=False)
            if terminal.is_interactive:
                self._status = terminal.status("Starting", spinner="line", refresh_per_second=5)
                self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("clew").removeHandler(self)
        if self._status:
            with suppress(OSError):
                self._status.stop()

    def emit(self, record: logging.LogRecord) -> None:
        self._print(record.getMessage())

    def update(self, progress: Progress) -> None:
        if self._quiet:
            return
        if interrupts.received and not self._announced:
            self._announced = True
            self._print("Saving. Press Ctrl-C again to stop at once; the crawl will still resume.")
        now = time.monotonic()
        self._samples.append((now, progress.pages))
        then, before = self._samples[0]
        rate = (progress.pages - before) / (now - then) if now > then else 0.0
        speed = f"{rate:,.0f}" if rate >= 10 else f"{rate:.1f}"
        line = f"{progress.pages:,} pages  {speed}/s  {progress.queued:,} queued  {progress.traps:,} traps skipped"
        if progress.failed:
            line += f"  {progress.failed:,} failed"
        if self._status:
            self._status.update(line)
        elif now - self._printed >= PLAIN_LINE_INTERVAL:
            self._printed = now
            console.warn(line)

    def _print(self, line: str) -> None:
        if self._status:
            with suppress(OSError):
                self._status.console.print(printable(line), markup=False, emoji=False, soft_wrap=True)
        else:
            console.warn(line)
