"""What the pages and the API share: the server's parts, and its limits on what may be ordered."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, cast

from flask import current_app
from werkzeug.exceptions import Conflict

from clew.web.access import Access
from clew.web.digests import Digests
from clew.web.job import Job
from clew.web.jobs import Jobs
from clew.web.orders import Order, extended, read_order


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
        return self.jobs.extend(id, lambda order: extended(order, given, self.max_pages))

    def with_results(self, id: str) -> Job:
        job = self.jobs.get(id)
        if not job.has_results:
            raise Conflict(f"This crawl is {job.state}, and has no pages{' yet' * job.active}.")
        return job


def service() -> Service:
    return cast(Service, current_app.extensions["clew"])
