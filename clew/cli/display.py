"""Progress and notices on standard error: one moving line on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from clew.cli import console
from clew.store.progress import Progress
from clew.system import interrupts
from clew.system.terminal import printable

if TYPE_CHECKING:
    from rich.status import Status

PLAIN_LINE_INTERVAL = 5.0  # seconds between progress lines when standard error is not a terminal
RATE_SAMPLES = 50  # about five seconds' worth


class Display(logging.Handler):
    def __init__(self, quiet: bool = False) -> None:
        super().__init__(logging.WARNING)
        self.quiet = quiet
        self._samples: deque[tuple[float, int]] = deque(maxlen=RATE_SAMPLES)
        self._printed = time.monotonic() - PLAIN_LINE_INTERVAL + 1
        self._announced = False
        self._status: Status | None = None

    def __enter__(self) -> Self:
        logging.getLogger("clew").addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("clew").removeHandler(self)
        if self._status:
            with suppress(OSError):
                self._status.stop()

    def emit(self, record: logging.LogRecord) -> None:
        self._print(record.getMessage())

    def update(self, progress: Progress) -> None:
        """Show how far a crawl has come."""
        if interrupts.received and not (self._announced or self.quiet):
            self._announced = True
            self._print("Saving. Press Ctrl-C again to stop at once; the crawl will still resume.")
        now = time.monotonic()
        self._samples.append((now, progress.pages))
        then, before = self._samples[0]
        rate = (progress.pages - before) / (now - then) if now > then else 0.0
        speed = f"{rate:,.0f}" if rate >= 10 else f"{rate:.1f}"
        line = f"{progress.pages:,} pages  {speed}/s  {progress.queued:,} queued  {progress.traps:,} traps skipped"
        self.show(f"{line}  {progress.failed:,} failed" if progress.failed else line)

    def indexing(self, done: int, total: int) -> None:
        self.show(f"Indexing {done:,} of {total:,} pages")

    def show(self, line: str) -> None:
        """Replace the moving line. Without a terminal, print a line now and then, but none in the first second."""
        if self.quiet:
            return
        if not self._status and sys.stderr.isatty():
            from rich.console import Console

            terminal = Console(stderr=True, highlight=False)
            if terminal.is_interactive:
                self._status = terminal.status(line, spinner="line", refresh_per_second=5)
                self._status.start()
        if self._status:
            self._status.update(line)
        elif time.monotonic() - self._printed >= PLAIN_LINE_INTERVAL:
            self._printed = time.monotonic()
            console.warn(line)

    def _print(self, line: str) -> None:
        if self._status:
            with suppress(OSError):
                self._status.console.print(printable(line), markup=False, emoji=False, soft_wrap=True)
        else:
            console.warn(line)
