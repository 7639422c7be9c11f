"""Errors meant for the user. Each message is a plain sentence that names the cause and the remedy."""


class ClewError(Exception):
    """The job cannot be done as things stand. The command line exits with status 1."""


class UsageError(ClewError):
    """The request itself is wrong. The command line exits with status 2."""


class Stalled(ClewError):
    """Something that the crawl needs has gone for now. The crawl is saved, and counts as paused."""
