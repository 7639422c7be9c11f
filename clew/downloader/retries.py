"""Temporary failures: which they are, and how soon a request is tried again."""

import random

from clew.models import TEMPORARY_CAUSES, TEMPORARY_STATUSES, Response

FIRST_BACKOFF = 0.5  # seconds; doubled for each further try, and spread by up to half as much again
MAX_BACKOFF = 60.0


def is_temporary(response: Response) -> bool:
    cause = response.failure.cause if response.failure else None
    return response.status in TEMPORARY_STATUSES or cause in TEMPORARY_CAUSES


def backoff(tries: int) -> float:
    """The seconds to wait after so many tries have failed."""
    return min(FIRST_BACKOFF * 2.0 ** min(tries - 1, 30), MAX_BACKOFF) * random.uniform(1, 1.5)
