"""Explaining a URL's fate: the rule or family that decided it, the evidence, and the chain of links from a seed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from clew.archives.archive import Archive
from clew.archives.detect import open_archive
from clew.archives.record import course_key
from clew.browser.notes import explain_scores
from clew.errors import ClewError, UsageError
from clew.frontier.policy import Hooks, Policy
from clew.models import SITEMAP_KEY, Fate, Level, Purpose, Root, Worth
from clew.parsing.robots import Robots
from clew.reports.answers import plural
from clew.reports.hops import Hop, Hops
from clew.scope import Patterns
from clew.seeds import seed_url
from clew.settings import Settings
from clew.store import graph, pages, queue, robots, urls
from clew.store.database import Store
from clew.store.keys import Keys
from clew.store.tables import Family, Host, Table
from clew.system.terminal import printable, quoted
from clew.traps.families import families_of, keep_pattern, title
from clew.traps.judge import RULE
from clew.urls import WEB_PREFIXES, normalise, split

MAX_CHAIN_LENGTH = 10_000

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
    details = _fate(store, settings, row)
    if row.sample and row.fate == Fate.DOWNLOADED:
        details.append("It was fetched as a sample, whatever its families' credit.")
    if keep := row.url.partition("//")[2] if row.trap and row.internal == 1 else None:
        details.append(f"To fetch it anyway, run again with --keep {quoted(keep)}.")
    if row.root == Root.SITEMAP:
        details.append("Only a sitemap leads to it.")
    elif row.url in settings.seed:
        details.append("It is a seed.")
    chain = [each.url for each in islice(graph.ancestors(store, id), MAX_CHAIN_LENGTH)]
    return Explanation(row.url, row.fate, row.rule, row.family and title(row.family), details, chain[::-1], keep)


def closed_family(store: Store, settings: Settings, url: str) -> Family | None:
    """The family without credit, if any, that a URL would belong to."""
    if settings.traps != "all" or Patterns(settings.keep).match(split(url)):
        return None
    families = (Table(store, Family)[name] for name in families_of(url))
    return next((each for each in families if each.pages and each.credit <= 0), None)


def find(store: Store, settings: Settings, text: str) -> int | None:
    """The id of a URL as typed: with or without its scheme, in any spelling that the source takes for the same."""
    return next(filter(None, map(Keys(store).find, _keys(settings, printable(text)))), None)


def _keys(settings: Settings, text: str) -> Iterator[str]:
    """The keys that a typed URL may have, the likeliest and cheapest first."""
    if ":" in text:
        yield text  # a malformed link is kept as it was written
    url = _meant(text)
    for form in (url, plain := url.partition("#")[0]):  # a fragment may name a page of a rendered app
        yield from (form, SITEMAP_KEY + form)
        if "://" not in text:
            yield form.replace("http://", "https://", 1)
    if plain.startswith(WEB_PREFIXES) and not settings.live:
        yield course_key(plain)
        if archive := _archive(settings):
            yield archive.locate(plain, text) or plain


def _archive(settings: Settings) -> Archive | None:
    """The corpus that was crawled, if it is still there."""
    with suppress(ClewError):
        return None if settings.live else open_archive(Path(settings.source), settings.base_url)
    return None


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
        unless = " But the rule is unsure, so it would be fetched to see whether it is a page." if verdict.doubt else ""
        details.append(f"It would be skipped by the rule {verdict.rule}: {verdict.reason}.{unless}")
        if verdict.instead:
            details.append(_replacement(store, settings, verdict.instead))
    elif obstacle := _obstacle(store, settings, url):
        rule, clause = obstacle
        details.append(f"It passes the scope and every URL rule, but {clause}.")
    elif closed := closed_family(store, settings, url):
        keep = quoted(keep_pattern(closed.name))
        details.append(f'It belongs to a family without credit, "{title(closed.name)}": {closed.evidence}.')
        details.append(f"If a link to it is found, it may be skipped, unless you add --keep {keep}.")
        return Explanation(url, None, RULE, title(closed.name), details)
    else:
        details.append("It passes the scope and every URL rule, so it would be queued.")
        if settings.live and not settings.ignore_robots and robots.body(store, split(url).origin) is None:
            details.append("The crawl has not read its site's robots.txt, which may forbid it.")
    return Explanation(url, None, rule, details=details)


def _replacement(store: Store, settings: Settings, clean_url: str) -> str:
    """What became, or would become, of the URL that a rule puts in another's place."""
    if id := find(store, settings, clean_url):
        return f"It is replaced by {_end(Hops(store).of(id)[-1])}."
    if obstacle := _obstacle(store, settings, clean_url):
        return f"{clean_url} would replace it, but {obstacle[1]}."
    return f"{clean_url} would be queued in its place."


def _obstacle(store: Store, settings: Settings, url: str) -> tuple[str | None, str] | None:
    """What would keep a URL that the crawl never saw from being read: a rule's name, if it has one, and a clause."""
    if _is_forbidden(store, settings, url):
        return "robots", "robots.txt forbids it"
    if (archive := _archive(settings)) and archive.locate(url) is None:
        return "not-in-corpus", "it is not in the corpus"
    if limit := _page_limit(store, settings, url):
        return None, f"the crawl has reached its limit of {limit}"
    if settings.max_depth is not None and queue.has_page_beyond(store, Level(Root.SEED, settings.max_depth)):
        return None, f"it lies past the limit of --max-depth {settings.max_depth}, as far as the pages read can show"
    return None


def _is_forbidden(store: Store, settings: Settings, url: str) -> bool:
    rules = Robots(robots.body(store, split(url).origin) or b"", settings.user_agent)
    return not (settings.ignore_robots or rules.allows(url))


def _page_limit(store: Store, settings: Settings, url: str) -> str | None:
    """The limit on pages, as its flag, that leaves no room for this URL."""
    if settings.max_pages and store.meta.pages >= settings.max_pages:
        return f"--max-pages {settings.max_pages}"
    on_host = Table(store, Host)[split(url).host].pages
    if settings.max_pages_per_host and on_host >= settings.max_pages_per_host:
        return f"--max-pages-per-host {settings.max_pages_per_host}"
    return None


def _fate(store: Store, settings: Settings, row: urls.Url) -> list[str]:
    status, onward = row.status, Hops(store).of(row.id)[1:]
    if row.family:
        return [f'Its family, "{title(row.family)}", has no credit left: {Table(store, Family)[row.family].evidence}.']
    if row.fate == Fate.SKIPPED:
        replaced = [f"It is replaced by {_end(onward[-1])}."] if onward else []
        return [f"The rule {row.rule} refused it: {row.reason}.", *replaced]
    if row.reason:
        return [f"{row.reason[0].upper()}{row.reason[1:]}."]
    if row.fate == Fate.REDIRECTED:
        steps = ", then to ".join([*(hop.url for hop in onward[:-1]), *map(_end, onward[-1:])])
        return [f"It redirects{f' ({status})' if status else ''} to {steps or 'itself'}."]
    if row.fate == Fate.CHECKED:
        how = ", and was read as a sitemap" if row.purpose == Purpose.SITEMAP else "; only its status was checked"
        return [f"It answered {status}{'' if status and status >= 400 else how}."]
    if row.fate == Fate.QUEUED:
        return [_why_queued(store, settings, row)]
    return [*(f"It redirects to {hop.url}." for hop in onward), *_page(store, row.id)]


def _why_queued(store: Store, settings: Settings, row: urls.Url) -> str:
    if _is_forbidden(store, settings, row.url):
        return "robots.txt forbids it, so it will be skipped when its turn comes."
    limits = [_page_limit(store, settings, row.url)] if row.purpose >= Purpose.PAGE else []
    if limits and settings.max_depth is not None and row.level > (Root.SEED, settings.max_depth):
        if row.root == Root.SITEMAP:
            return "No sitemap is followed under a limit on depth; crawl again without --max-depth."
        limits.append(f"--max-depth {settings.max_depth}")
    if passed := " and ".join(filter(None, limits)):
        return f"It is past the limit of {passed}; raise that and run again."
    return "Its turn has not come; run again to go on."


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
        "prose": f"prose, with {plural(words, 'word')}",
        "data": f"data, not prose, so its {words:,} words are left out of the top words",
        "duplicate": f"a duplicate of {first and first.final_url}, so it counts as a page but adds no words",
        "stub": "only a form or a redirect, so it counts as a page but adds no words",
        "trap": "inside a trap, so it counts as a page but adds no words",
        "other": "not text, so it has no words",
    }[page.kind]
    details = [f"It answered {status}, and is {what}.", *explain_scores(pages.notes(store, id))]
    if cut := pages.metadata(store, id).get("cut"):
        details.append(f"It exceeded a limit: {cut}.")
    if page.reused:
        details.append("It was reused from the previous crawl, with no request.")
    if page.worth:
        details.append(f"{_WORTH[Worth(page.worth)]} Phrases that no earlier page had: {page.new_phrases:,}.")
    narrowest = [Table(store, Family)[name] for name in page.family_names]
    for held in sorted(narrowest, key=lambda each: each.credit > 0)[:1]:
        state = "still has credit" if held.credit > 0 else "has no credit left"
        details.append(f'Its family, "{title(held.name)}", {state}: {held.evidence}.')
    return details
