"""Running coroutines from ordinary code."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any


class _Returned(Exception):
    """Raised when `main` returns, to cancel the other tasks in its group."""


def run_tasks(main: Callable[[asyncio.TaskGroup], Coroutine[Any, Any, None]]) -> None:
    """Run `main` with a group to start tasks in. They are cancelled when it returns. The first error is raised here."""

    async def run() -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                await main(tasks)
                raise _Returned
        except BaseExceptionGroup as group:
            errors = [error for error in group.exceptions if not isinstance(error, _Returned)]
        if errors:
            raise errors[0]

    with ThreadPoolExecutor(1) as thread:
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

        def run_and_close() -> None:
            with runner:
                runner.run(run())

        if not _is_in_a_loop():
            return run_and_close()
        # A thread runs one loop at a time, and in a notebook this thread already runs one.
        loop = thread.submit(runner.get_loop).result()
        try:
            return thread.submit(run_and_close).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks()])
            raise


def _is_in_a_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False
