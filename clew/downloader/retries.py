"""Failures that may pass: which they are, how often a request is tried again, and how soon.

A request on a kept-alive connection that the server had closed is repeated once, at the host's pace, and spends no
retry. Another site's link check gets only the last try at the end of the crawl.
"""

import random

from clew.downloader.tasks import Task
from clew.models import PASSING_CAUSES, PASSING_STATUSES, Purpose, Response

FIRST_BACKOFF = 0.5  # seconds; doubled for each further try, and spread by up to half as much again
MAX_BACKOFF = 60.0
ROBOTS_RETRIES = 4  # at the least, for a robots.txt in scope that answers 5xx: a whole site waits on it


def may_pass(response: Response) -> bool:
    return response.status in PASSING_STATUSES or bool(response.failure and response.failure.cause in PASSING_CAUSES)


def backoff(tries: int) -> float:
    """The seconds to wait after so many tries have failed."""
    return min(FIRST_BACKOFF * 2.0 ** min(tries - 1, 30), MAX_BACKOFF) * random.uniform(1, 1.5)


def retries_for(task: Task, response: Response, usual: int, in_scope: bool) -> int:
    """How many retries a task gets in all, when its latest answer is a failure that may pass."""
    if task.about:
        return 0
    # A POST may have had its effect, and a page's request that stays open may be meant to.
    if task.request and (task.request.method == "POST" or (response.load_time or 0) >= task.request.timeout):
        return 0
    if not in_scope:
        return 0 if task.purpose == Purpose.CHECK or (task.waiting or task).request else usual
    return max(usual, ROBOTS_RETRIES) if task.internal and usual and response.status else usual
