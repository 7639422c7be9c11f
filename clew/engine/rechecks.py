"""Before a live crawl ends, it rechecks answers that may have been temporary, and pages that are no longer linked.

Each temporary failure, such as a 503, gets one last try. Other suspect answers are grouped by host and by what they
were: one error status, temporary redirects to one place, or one page several times in a row, as during maintenance.
A few of each group are requested again. If any has changed, the whole group is requeued. No URL is rechecked twice.
"""

import asyncio
from collections import Counter, defaultdict

from clew.engine.pipeline import Pipeline
from clew.engine.web import Web
from clew.models import Purpose
from clew.store import fetching, pages
from clew.store.fetching import Answer, Suspect
from clew.urls import split

MAX_FULL_RECHECK = 8  # URLs. A group up to this size is rechecked whole
RECHECK_STRIDE = 3  # every third URL of a larger group is rechecked, so three errors in a row cannot be missed


async def recheck(pipeline: Pipeline, web: Web) -> bool:
    """True if any URL has been queued again."""
    if not pipeline.settings.retries:
        return False
    store = pipeline.store
    by_host: defaultdict[str, list[Suspect]] = defaultdict(list)
    suspects = fetching.suspects(store)
    targets = Counter(_target(suspect) for suspect in suspects)
    for suspect in suspects:
        if not suspect.location or targets[_target(suspect)] > 1:
            by_host[suspect.host].append(suspect)
    changed = await asyncio.gather(*(_changed(pipeline, web, group) for group in by_host.values()))

    # Nothing is saved before this point, so a pause in the middle loses no recheck.
    web.downloader.forget_robots_failures()
    web.last_tries = {
        id
        for id, host, purpose in fetching.temporary_failures(store)
        if purpose < Purpose.PAGE or min(pipeline.pages_left, pipeline.pages_left_on(host)) > 0
    }
    fetching.mark_rechecked(store, [*web.last_tries, *(each.id for group in by_host.values() for each in group)])
    again = sorted(web.last_tries.union(*changed))
    pipeline.fetch_again(again)
    return bool(again)


async def check_unlinked(pipeline: Pipeline, web: Web) -> None:
    """After --restart, request each earlier page that nothing links to now, to see whether it is gone.

    The answers have a table of their own, so they change no figure. The requests stay within the page limits.
    """
    store, policy = pipeline.store, pipeline.policy
    if not pipeline.pages or pipeline.held_back or policy.has_user_code:  # the user's own rules may count their calls
        return
    by_host: defaultdict[str, list[str]] = defaultdict(list)
    room = pipeline.pages_left
    for url in fetching.earlier_pages(store):
        if room <= 0 or pipeline.frontier.find(url) or policy.verdict(address := split(url)):
            continue
        if len(by_host[address.host]) < pipeline.pages_left_on(address.host):
            by_host[address.host].append(url)
            room -= 1

    async def check(urls: list[str]) -> None:
        for url in urls:
            if not fetching.unlinked_answer(store, url):
                response = (await web.probe(url, Purpose.CHECK, "none")).response
                fetching.add_unlinked(store, url, response.status, response.location)

    await asyncio.gather(*map(check, by_host.values()))


async def _changed(pipeline: Pipeline, web: Web, suspects: list[Suspect]) -> list[int]:
    """The ids of one host's suspects whose group has changed."""
    groups: defaultdict[Answer, list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        groups[suspect.answer].append(suspect)
    await _wait_until_up(pipeline, web, suspects[-1], set(groups))
    changed = []
    for answer, group in groups.items():
        # Dead links may have temporary errors among them. For a repeated page, the first and last are enough.
        stride = 1 if len(group) <= MAX_FULL_RECHECK else RECHECK_STRIDE
        sample = [group[0], group[-1]] if answer.is_page else group[::stride]
        for at in range(0, len(sample), at_once := pipeline.settings.per_host):
            again = await asyncio.gather(*(_ask(web, each.url, answer.is_page) for each in sample[at : at + at_once]))
            if not all(map(answer.is_like, again)):
                changed += [each.id for each in group]
                break
    return changed


async def _wait_until_up(pipeline: Pipeline, web: Web, last: Suspect, answers: set[Answer]) -> None:
    """Wait for a host that has given no good page since its last suspect answer, as it may still be down."""
    outages, has_pages = web.downloader.outages, any(answer.is_page for answer in answers)
    url = outages.known_page(last.host)
    known = pages.get(pipeline.store, pipeline.frontier.find(url)) if url else None
    if not (url and known) or any(map(Answer(known.status, known.title, known.words).is_like, answers)):
        return

    async def is_down(url: str) -> bool:
        return any(map((await _ask(web, url, has_pages)).is_like, answers))

    if not fetching.has_page_after(pipeline.store, last.host, last.id):
        await outages.wait(web.downloader.hosts[split(url).host], url, is_down)


async def _ask(web: Web, url: str, reads_page: bool) -> Answer:
    outcome = await (web.probe(url) if reads_page else web.probe(url, Purpose.CHECK, "none"))
    status, page = outcome.response.status, outcome.page
    return Answer(status, page.title, page.word_count) if page else Answer(status)


def _target(suspect: Suspect) -> str:
    return (suspect.location or "").partition("?")[0]
