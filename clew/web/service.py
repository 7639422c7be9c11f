"""What the pages and the API share: the server's parts, and its limits on what may be ordered."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast

from flask import Request, current_app
from werkzeug.exceptions import Conflict

from clew.web import questions
from clew.web.access import Access
from clew.web.digests import Digests
from clew.web.job import Job
from clew.web.jobs import SERVER, Jobs
from clew.web.orders import CHECKS, Invalid, Order, extended, read_order


@dataclass(frozen=True)
class Service:
    jobs: Jobs
    access: Access
    max_pages: int
    digests: Digests = field(default_factory=Digests)

    def order(self, given: Mapping[str, Any]) -> Order:
        return read_order(given, self.max_pages, may_render=not self.access.guarded)

    def act(self, id: str, action: str, once: bool = False) -> Job:
        if action != "again":
            return self.jobs.act(id, action)
        order = self.jobs.allowing(id, action).order
        # The server's limits may have changed since.
        allowed: dict[str, Any] = {"pages": min(order.pages or self.max_pages, self.max_pages)}
        allowed |= {"render": "never"} if self.access.guarded else {}
        return self.jobs.add(self.order(asdict(order) | allowed), once)

    def extend(self, id: str, given: Mapping[str, Any]) -> Job:
        def grown(job: Job) -> Order:
            # A job that fell short of its order may go on to any number of pages.
            least = min(job.counts.pages, job.order.pages or 0) if job.partial else job.order.pages
            return extended(job.order, given, self.max_pages, least)

        return self.jobs.extend(id, grown, more_pages=any(given[name] for name in given if name not in CHECKS))

    def fetch(self, id: str, text: str) -> Job:
        job = self.with_results(id)
        found = questions.why(job, {"url": text})
        if not found["fetchable"]:
            raise Invalid({"url": "It is fetched already, lies outside this site, or is forbidden by robots.txt."})
        if job.counts.pages >= self.max_pages:
            raise Invalid({"url": f"This crawl has reached this server's limit of {self.max_pages:,} pages."})
        return self.jobs.fetch(id, found["url"])

    def session_file(self, cookie: str) -> Path:
        """A browser is signed in for as long as this empty file exists."""
        return self.jobs.root / SERVER / f"session-{self.access.digest(cookie)}"

    def admits(self, request: Request) -> bool:
        cookie = request.cookies.get(self.access.cookie_name(request))
        return self.access.admits(request) or bool(cookie and self.session_file(cookie).exists())

    def with_results(self, id: str) -> Job:
        job = self.jobs.get(id)
        if not job.has_results:
            raise Conflict(f"This crawl is {job.state}, and has no pages{' yet' * job.active}.")
        return job


def service() -> Service:
    return cast(Service, current_app.extensions["clew"])
