"""The command line: `clew ...`, or `python main.py ...` in a checkout."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from clew.errors import ClewError, UsageError


def main(arguments: Sequence[str] | None = None, load_crawler: Callable[[], type] | None = None) -> NoReturn:
    """Run a command and exit. `load_crawler` gives the Crawler class of the user's crawler.py."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start an unused thread for each core
    from clew.cli import console

    console.prepare()
    try:
        code = _run(arguments, load_crawler)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader of our output, such as `head`, has exited
        console.discard(sys.stdout)
        code = 0
    except ClewError as error:
        console.warn(f"Error: {error}")
        code = 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        console.discard(sys.stdout)
        console.warn(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        code = 1
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        console.warn("Stopped. Whatever was saved is intact; run the same command, without --restart, to go on.")
        code = 130
    sys.exit(code)


def _run(arguments: Sequence[str] | None, load_crawler: Callable[[], type] | None) -> int:
    import click

    from clew.cli.commands import clew

    name = os.path.basename(sys.argv[0])
    program = "python -m clew" if name == "__main__.py" else f"python {name}" if name.endswith(".py") else "clew"
    try:
        arguments = list(sys.argv[1:] if arguments is None else arguments)
        with clew.make_context(program, arguments, obj=load_crawler) as context:
            return clew.invoke(context) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.exceptions.Exit as ended:
        return ended.exit_code
