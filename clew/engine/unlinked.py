"""After --restart, each earlier page that nothing links to now is requested once, to see whether it is gone.

The answers have a table of their own, so they add nothing to the new crawl's pages, links or figures.
"""

import asyncio
from collections import defaultdict

from clew.engine.pipeline import Pipeline
from clew.engine.web import Web
from clew.models import Purpose
from clew.store.fetching import add_unlinked, earlier_pages, unlinked_answer
from clew.urls import split


async def check_unlinked(pipeline: Pipeline, web: Web) -> None:
    """The requests stay within the page limits. A crawl that a limit has cut short makes none."""
    store, policy = pipeline.store, pipeline.policy
    if not pipeline.pages or pipeline.held_back or policy.has_user_code:  # the user's own rules may count their calls
        return
    by_host: defaultdict[str, list[str]] = defaultdict(list)
    room = pipeline.pages_left
    for url in earlier_pages(store):
        if room <= 0 or pipeline.frontier.find(url) or policy.verdict(address := split(url)):
            continue
        if len(by_host[address.host]) < pipeline.pages_left_on(address.host):
            by_host[address.host].append(url)
            room -= 1

    async def check(urls: list[str]) -> None:
        for url in urls:
            if not unlinked_answer(store, url):
                response = (await web.probe(url, Purpose.CHECK, "none")).response
                add_unlinked(store, url, response.status, response.location)

    await asyncio.gather(*map(check, by_host.values()))
