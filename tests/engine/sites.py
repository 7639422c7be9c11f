"""Sites for live crawls, and what their records of arrivals show."""

import random
from collections import Counter, deque
from itertools import pairwise

from tests.server import Reply, page

QUICK = {"delay": 0, "traps": "off"}
ROBOTS = "/robots.txt"
SITEMAP = "/sitemap.xml"  # tried when robots.txt names none


def star(count):
    """A home page and `count` leaves."""
    leaves = [f"/p{number}" for number in range(count)]
    return {"/": page("home", *leaves)} | {leaf: page(f"leaf {leaf}") for leaf in leaves}


def moved(location, status=302, **headers):
    return Reply("", status, {"location": location, **headers})


def slow(seconds, value):
    return lambda handler: handler.pause(seconds) or value


def in_turn(*values):
    """Each value once, and the last from then on."""
    left = deque(values)
    return lambda _: left.popleft() if len(left) > 1 else left[0]


def after(condition, value):
    """Answer only once `condition()` holds."""

    def route(handler):
        while not condition():
            handler.pause(0.01)
        return value

    return route


def asked(site):
    return [path for path in site.paths if path not in (ROBOTS, SITEMAP)]


def repeated(site):
    return sorted(path for path, count in Counter(site.paths).items() if count > 1)


def times(site, path):
    return [arrival.time for arrival in site.arrivals if arrival.path == path]


def gaps(site):
    return [later - earlier for earlier, later in pairwise(sorted(arrival.time for arrival in site.arrivals))]


def most_at_once(*sites):
    arrivals = [arrival for site in sites for arrival in site.arrivals]
    return max(sum(other.time <= one.time < other.finished for other in arrivals) for one in arrivals)


def refusals(crawled):
    return {row["url"]: row["rule"] for row in crawled.rows("skipped")}


class Maze:
    """A random site with redirects, errors and random latencies, and the breadth-first crawl of it."""

    def __init__(self, size, seed=1):
        self._random = random.Random(seed)
        paths = ["/", *(f"/p{number}" for number in range(1, size))]
        self.redirects = {f"/r{number}": self._random.choice(paths) for number in range(size // 5)}
        targets = [*paths, *self.redirects, *(f"/gone{number}" for number in range(size // 10))]
        self.links = {path: self._random.sample(targets, 4) for path in paths}

    def __call__(self, handler):
        handler.pause(self._random.random() ** 4 * 0.03)
        if handler.path in self.redirects:
            return moved(self.redirects[handler.path])
        return page(handler.path, *self.links[handler.path]) if handler.path in self.links else None

    def breadth_first(self, max_depth=1000):
        """The depth of each page, in order of visit. A redirect's target takes its place."""
        depths, queue = {}, deque([("/", 0)])
        while queue:
            path, depth = queue.popleft()
            path = self.redirects.get(path, path)
            if path in self.links and path not in depths and depth <= max_depth:
                depths[path] = depth
                queue.extend((link, depth + 1) for link in self.links[path])
        return depths
