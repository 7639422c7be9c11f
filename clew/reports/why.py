"""Explaining a URL's fate: the rule or family that decided it, the evidence, and the chain of links from a seed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from clew.browser.notes import explain_scores
from clew.errors import ClewError, UsageError
from clew.frontier.policy import Hooks, Policy
from clew.models import SITEMAP_KEY, Fate, Level, Purpose, Root, Worth
from clew.parsing.robots import Robots
from clew.reports.answers import family
from clew.reports.hops import Hop, Hops
from clew.scope import Patterns
from clew.seeds import seed_url
from clew.settings import Settings
from clew.store import pages, queue, robots, urls
from clew.store.database import Store
from clew.store.keys import Keys
from clew.store.tables import Family, Host, Table
from clew.system.terminal import printable, quoted
from clew.traps.families import families_of, keep_pattern, title
from clew.traps.judge import RULE
from clew.urls import WEB_PREFIXES, normalise, split

MAX_CHAIN = 10_000

_WORTH = {
    Worth.NEW: "It has new text or a new picture, which earned its families credit.",
    Worth.CONTINUATION: "It adds a little to the page that links to it.",
    Worth.INDEX: "It has little new text, but lists new links.",
    Worth.THIN: "It has little new text, but no other page is the same.",
    Worth.EMPTY: "It has no content of its own, which cost its families credit.",
    Worth.REPEAT: "It mostly repeats earlier pages, which cost its families credit.",
}


@dataclass(frozen=True)
class Explanation:
    """What `why` says of a URL."""

    url: str
    fate: str | None  # None for a URL that the crawl never saw
    rule: str | None = None
    family: str | None = None
    details: list[str] = field(default_factory=list)  # sentences
    chain: list[str] = field(default_factory=list)  # from a seed or a sitemap to the URL itself
    keep: str | None = None  # for a trap, the --keep pattern that fetches it anyway


def explain(store: Store, settings: Settings, text: str, custom: Hooks) -> Explanation:
    id = find(store, settings, text)
    return explain_seen(store, settings, id) if id else explain_unseen(store, settings, text, custom)


def explain_seen(store: Store, settings: Settings, id: int) -> Explanation:
    row = urls.get(store, id)
    url, closed = row.url, family(store, row.family) if row.family else None
    name = title(closed.name) if closed else None
    details = (
        [f'Its family, "{name}", has no credit left: {closed.evidence}.'] if closed else _fate(store, settings, id)
    )
    if row.sample and row.fate == Fate.DOWNLOADED:
        details.append("It was fetched as a sample, whatever its families' credit.")
    if keep := url.partition("//")[2] if row.trap and row.internal == 1 else None:
        details.append(f"To fetch it anyway, run again with --keep {quoted(keep)}.")
    if row.root == Root.SITEMAP:
        details.append("Only a sitemap leads to it.")
    elif url in settings.seed:
        details.append("It is a seed.")
    return Explanation(url, row.fate, row.rule, name, details, _chain(store, id), keep)


def closed_family(store: Store, settings: Settings, url: str) -> Family | None:
    """The family without credit, if any, that a URL would belong to."""
    if settings.traps != "all" or Patterns(settings.keep).match(split(url)):
        return None
    families = (family(store, name) for name in families_of(url))
    return next((each for each in families if each.pages and each.credit <= 0), None)


def find(store: Store, settings: Settings, text: str) -> int | None:
    """The id of a URL as typed: with or without its scheme, in any spelling that the source takes for the same."""
    return next(filter(None, map(Keys(store).find, _keys(settings, printable(text)))), None)


def _keys(settings: Settings, text: str) -> Iterator[str]:
    """The keys that a typed URL may have, the likeliest and cheapest first."""
    if ":" in text:
        yield text  # a malformed link is kept as it was written
    url = _meant(text)
    if "#" in url:  # a page of a rendered app
        yield url
        if "://" not in text:
            yield "https" + url.removeprefix("http")
        url = url.partition("#")[0]
    yield url
    if not url.startswith(WEB_PREFIXES):
        return
    yield SITEMAP_KEY + url
    if "://" not in text:
        yield "https" + url.removeprefix("http")
    if not settings.live:
        from clew.archives.record import course_key

        yield course_key(url)
        from clew.archives.detect import open_archive

        with suppress(ClewError):  # the corpus need not be here any more
            yield open_archive(Path(settings.source), settings.base_url).locate(url, text) or url


def _meant(text: str) -> str:
    """The normalised URL that typed text means. Unlike a seed, it may have any scheme."""
    try:
        return seed_url(text)
    except UsageError:
        if url := normalise(text.strip()):
            return url
        raise


def explain_unseen(store: Store, settings: Settings, text: str, custom: Hooks) -> Explanation:
    url = _meant(text)
    verdict = Policy(settings, store.meta.scope, custom).verdict(split(url))
    details, rule = ["No page that was crawled links to it."], verdict.rule if verdict else None
    if (saved := store.meta.custom) != [custom.changes, custom.digest]:
        rules = "; ".join(saved[0]) or "the stock rules"
        details.append(f"The crawl had other rules ({rules}), so it might not treat the URL as these do.")
    if verdict:
        unless = " But the rule is unsure, so it would be fetched to see whether it is a page." * bool(verdict.doubt)
        details.append(f"It would be skipped by the rule {verdict.rule}: {verdict.reason}.{unless}")
    if verdict and verdict.instead:
        clean = find(store, settings, verdict.instead)
        if clean:
            details.append(f"It is replaced by {_end(Hops(store).of(clean)[-1])}.")
        elif obstacle := _obstacle(store, settings, verdict.instead):
            details.append(f"{verdict.instead} would replace it, but {obstacle[1]}.")
        else:
            details.append(f"{verdict.instead} would be queued in its place.")
    elif not verdict and (obstacle := _obstacle(store, settings, url)):
        rule = obstacle[0]
        details.append(f"It passes the scope and every URL rule, but {obstacle[1]}.")
    elif not verdict and (closed := closed_family(store, settings, url)):
        details.append(f'It belongs to a family without credit, "{title(closed.name)}": {closed.evidence}.')
        details.append(
            f"If a link to it is found, it may be skipped, unless you add --keep {quoted(keep_pattern(closed.name))}."
        )
        return Explanation(url, None, RULE, title(closed.name), details)
    elif not verdict:
        details.append("It passes the scope and every URL rule, so it would be queued.")
        if settings.live and not settings.ignore_robots and _robots(store, settings, url) is None:
            details.append("The crawl has not read its site's robots.txt, which may forbid it.")
    return Explanation(url, None, rule, details=details)


def _obstacle(store: Store, settings: Settings, url: str) -> tuple[str | None, str] | None:
    """What would keep a URL that the crawl never saw from being read: a rule's name, if it has one, and a clause."""
    if _is_forbidden(store, settings, url):
        return "robots", "robots.txt forbids it"
    if not settings.live:
        from clew.archives.detect import open_archive

        with suppress(ClewError):  # the corpus need not be here any more
            if open_archive(Path(settings.source), settings.base_url).locate(url) is None:
                return "not-in-corpus", "it is not in the corpus"
    if limit := _page_limit(store, settings, url):
        return None, f"the crawl has reached its limit of {limit}"
    if settings.max_depth is not None and queue.has_page_beyond(store, Level(Root.SEED, settings.max_depth)):
        return None, f"it lies past the limit of --max-depth {settings.max_depth}, as far as the pages read can show"
    return None


def _robots(store: Store, settings: Settings, url: str) -> Robots | None:
    body = robots.body(store, split(url).origin)
    return None if body is None else Robots(body, settings.user_agent)


def _is_forbidden(store: Store, settings: Settings, url: str) -> bool:
    rules = None if settings.ignore_robots else _robots(store, settings, url)
    return bool(rules and not rules.allows(url))


def _page_limit(store: Store, settings: Settings, url: str) -> str | None:
    """The limit on pages, as its flag, that leaves no room for this URL."""
    if settings.max_pages and store.meta.pages >= settings.max_pages:
        return f"--max-pages {settings.max_pages}"
    on_host = Table(store, Host)[split(url).host].pages
    if settings.max_pages_per_host and on_host >= settings.max_pages_per_host:
        return f"--max-pages-per-host {settings.max_pages_per_host}"
    return None


def _fate(store: Store, settings: Settings, id: int) -> list[str]:
    row = urls.get(store, id)
    url, fate, rule, reason, status, purpose = row.url, row.fate, row.rule, row.reason, row.status, row.purpose
    onward = Hops(store).of(id)[1:]
    if fate == Fate.SKIPPED:
        return [f"The rule {rule} refused it: {reason}.", *(f"It is replaced by {_end(end)}." for end in onward[-1:])]
    if reason:
        return [f"{reason[0].upper()}{reason[1:]}."]
    if fate == Fate.REDIRECTED:
        steps = ", then to ".join([*(hop.url for hop in onward[:-1]), *map(_end, onward[-1:])])
        return [f"It redirects{f' ({status})' if status else ''} to {steps or 'itself'}."]
    if fate == Fate.CHECKED:
        how = ", and was read as a sitemap" if purpose == Purpose.SITEMAP else "; only its status was checked"
        return [f"It answered {status}{'' if status and status >= 400 else how}."]
    if fate != Fate.QUEUED:
        return [*(f"It redirects to {hop.url}." for hop in onward), *_page(store, id)]
    if _is_forbidden(store, settings, url):
        return ["robots.txt forbids it, so it will be skipped when its turn comes."]
    limits = [_page_limit(store, settings, url)] if purpose >= Purpose.PAGE else []
    if settings.max_depth is not None and purpose >= Purpose.PAGE and row.level > (Root.SEED, settings.max_depth):
        if row.root == Root.SITEMAP:
            return ["No sitemap is followed under a limit on depth; crawl again without --max-depth."]
        limits.append(f"--max-depth {settings.max_depth}")
    if passed := " and ".join(filter(None, limits)):
        return [f"It is past the limit of {passed}; raise that and run again."]
    return ["Its turn has not come; run again to go on."]


def _end(hop: Hop) -> str:
    """The last URL of a chain, and what became of it."""
    if hop.reason:
        return f"{hop.url}, which {'failed' if hop.fate == Fate.FAILED else f'is {hop.fate}'}: {hop.reason}"
    return f"{hop.url}, which {f'answered {hop.status}' if hop.status else f'is {hop.fate}'}"


def _page(store: Store, id: int) -> list[str]:
    page = pages.get(store, id)
    assert page
    status, words, asset, first = page.status, page.words, page.asset, pages.get(store, page.original)
    if asset or not 200 <= status < 300:
        return [f"It answered {status}, and is {'an asset, not a page' if asset else 'not counted as a page'}."]
    what = {
        "prose": f"prose, with {words:,} words",
        "data": f"data, not prose, so its {words:,} words are left out of the top words",
        "duplicate": f"a duplicate of {first and first.final_url}, so it counts as a page but adds no words",
        "stub": "only a form or a redirect, so it counts as a page but adds no words",
        "trap": "inside a trap, so it counts as a page but adds no words",
        "other": "not text, so it has no words",
    }[page.kind]
    details = [f"It answered {status}, and is {what}."]
    details += explain_scores(pages.notes(store, id))
    if cut := pages.metadata(store, id).get("cut"):
        details.append(f"It exceeded a limit: {cut}.")
    if page.reused:
        details.append("It was reused from the previous crawl, with no request.")
    if page.worth:
        details.append(f"{_WORTH[Worth(page.worth)]} Phrases that no earlier page had: {page.new_phrases:,}.")
    narrowest = [family(store, name) for name in page.family_names]
    for held in sorted(narrowest, key=lambda each: each.credit > 0)[:1]:
        state = "still has credit" if held.credit > 0 else "has no credit left"
        details.append(f'Its family, "{title(held.name)}", {state}: {held.evidence}.')
    return details


def _chain(store: Store, id: int | None) -> list[str]:
    chain: dict[int, str] = {}
    while id is not None and id not in chain and len(chain) < MAX_CHAIN:
        row = urls.get(store, id)
        chain[id], id = row.url, row.parent
    return list(reversed(chain.values()))
