"""Errors that cross packages. A ClewError is meant for the user, and names the cause and the remedy."""

from concurrent.futures import BrokenExecutor


class ClewError(Exception):
    """The command failed. The command line exits with status 1."""


class UsageError(ClewError):
    """An argument or option is wrong. The command line exits with status 2."""


class Stalled(ClewError):
    """Something that the crawl needs is temporarily unavailable. The crawl is saved, and counts as paused."""


class WorkerLost(BrokenExecutor):
    """The worker went away before it answered. The call may have run, and will not be run again."""
