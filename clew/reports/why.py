"""Why a URL met its fate: the rule or family that decided, the evidence, and the way there from a seed."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from clew.errors import ClewError, UsageError
from clew.model import SITEMAP_KEY, UNLINKED, Fate, Purpose
from clew.policy import Custom, Policy
from clew.progress import State
from clew.rendering.notes import explain_scores
from clew.reports.answers import family
from clew.seeds import seed_url
from clew.settings import Settings
from clew.store.database import Store
from clew.store.keys import Keys
from clew.terminal import printable
from clew.urls import WEB_PREFIXES, normalise, split

MAX_CHAIN = 10_000


@dataclass(frozen=True)
class Explanation:
    url: str
    fate: str | None  # None for a URL that the crawl never saw
    rule: str | None = None
    family: str | None = None
    details: list[str] = field(default_factory=list)  # sentences
    chain: list[str] = field(default_factory=list)  # from a seed or a sitemap to the URL itself


def explain(store: Store, settings: Settings, text: str, custom: Custom) -> Explanation:
    id = find(store, settings, text)
    return explain_seen(store, settings, id) if id else explain_unseen(store, settings, text, custom)


def explain_seen(store: Store, settings: Settings, id: int) -> Explanation:
    url, fate, rule, name, trap, level, probe, internal = store.execute(
        "SELECT url, fate, rule, family, trap, level, probe, internal FROM urls WHERE id = ?", (id,)
    ).fetchone()
    details = [f"Its family, {name}, is closed: {family(store, name).evidence}."] if name else _fate(store, id)
    if probe and fate == Fate.DOWNLOADED:
        details.append("It was fetched as a probe of a closed family.")
    if trap and internal == 1:
        details.append(f"To fetch it all the same, run again with --keep {_quoted(url.partition('//')[2])}.")
    if level >= UNLINKED:
        details.append("Only a sitemap leads to it.")
    elif url in settings.seed:
        details.append("It is a seed.")
    return Explanation(url, fate, rule, name, details, _chain(store, id))


def _quoted(pattern: str) -> str:
    """A site chose this text, and the user may paste it into a shell, which expands some of it in double quotes."""
    return shlex.quote(pattern) if set(pattern) & set('$`"\\!') else f'"{pattern}"'


def find(store: Store, settings: Settings, text: str) -> int | None:
    """The id of a URL as typed: with or without its scheme, in any spelling that the source takes for the same."""
    return next(filter(None, map(Keys(store).find, _keys(settings, printable(text)))), None)


def _keys(settings: Settings, text: str) -> Iterator[str]:
    """The keys that a typed URL may have, the likeliest and cheapest first."""
    if ":" in text:
        yield text  # a malformed link is kept as it was written
    url = _meant(text)
    routed = normalise(f"{url}#{text.partition('#')[2]}", route=True) if "#" in text else None
    if routed and routed != url:  # a page of a rendered app
        yield routed
        if "://" not in text:
            yield "https" + routed.removeprefix("http")
    yield url
    if not url.startswith(WEB_PREFIXES):
        return
    yield SITEMAP_KEY + url
    if "://" not in text:
        yield "https" + url.removeprefix("http")
    if not settings.live:
        from clew.sources.record import course_key

        yield course_key(url)
        from clew.sources.detect import open_archive

        with suppress(ClewError):  # the corpus need not be here any more
            yield open_archive(Path(settings.source)).locate(url, text) or url


def _meant(text: str) -> str:
    """The normalised URL that typed text means. Unlike a seed, it may have any scheme."""
    try:
        return seed_url(text)
    except UsageError:
        if url := normalise(text.strip()):
            return url
        raise


def explain_unseen(store: Store, settings: Settings, text: str, custom: Custom) -> Explanation:
    url = _meant(text)
    verdict = Policy(settings, store.get("scope"), custom).verdict(split(url))
    details = ["No page that was crawled links to it."]
    if verdict:
        details.append(f"It would be skipped by the rule {verdict.rule}: {verdict.reason}.")
        if verdict.instead:
            details.append(f"{verdict.instead} would be queued in its place.")
    else:
        learned = ", unless it belongs to a closed family" if settings.traps == "all" else ""
        details.append(f"It passes the scope and every URL rule, so it would be queued{learned}.")
    return Explanation(url, None, verdict.rule if verdict else None, details=details)


def _fate(store: Store, id: int) -> list[str]:
    fate, rule, reason, status, target, turn, purpose = store.execute(
        "SELECT fate, rule, reason, status, target, turn, purpose FROM urls WHERE id = ?", (id,)
    ).fetchone()
    if fate == Fate.SKIPPED:
        return [f"The rule {rule} refused it: {reason}."]
    if reason:
        return [f"{reason[0].upper()}{reason[1:]}."]
    if fate == Fate.REDIRECTED:
        to, then = store.execute("SELECT url, fate FROM urls WHERE id = ?", (target,)).fetchone()
        return [f"It redirects{f' ({status})' if status else ''} to {to}, which is {then}."]
    if fate == Fate.CHECKED:
        how = ", and was read as a sitemap" if purpose == Purpose.SITEMAP else "; only its status was asked for"
        return [f"It answered {status}{how}."]
    if fate == Fate.QUEUED and (turn is None or store.get("state") == State.LIMITED):
        return ["It is past a limit; raise that and run again."]
    if fate == Fate.QUEUED:
        return ["Its turn has not come; run again to go on."]
    return _page(store, id)


def _page(store: Store, id: int) -> list[str]:
    status, kind, words, fertile, evidence, kin, original, reused, asset = store.execute(
        "SELECT status, kind, words, fertile, evidence, kin, (SELECT final_url FROM pages o WHERE o.id = p.original),"
        " reused, asset FROM pages p WHERE id = ?",
        (id,),
    ).fetchone()
    if asset or not 200 <= status < 300:
        return [f"It answered {status}, and is {'an asset, not a page' if asset else 'not counted as a page'}."]
    what = {
        "prose": f"prose, with {words:,} words",
        "data": f"data, not prose, so its {words:,} words are left out of the top words",
        "duplicate": f"a duplicate of {original}, so it counts as a page but adds no words",
        "other": "not text, so it has no words",
    }[kind]
    details = [f"It answered {status}, and is {what}."]
    details += explain_scores(store.one("SELECT notes FROM contents JOIN pages USING (seq) WHERE id = ?", id))
    if reused:
        details.append("It was reused from the previous crawl, with no request.")
    if evidence:
        details.append(f"It {'kept its family open' if fertile else 'counted as barren'}: {evidence}.")
    for name in json.loads(kin or "[]")[1:2]:
        held = family(store, name)
        details.append(
            f"Its family, {name}, is {'closed' if held.closed else 'open'}: "
            f"{held.barren:,} of its {held.pages:,} pages added no new text."
        )
    return details


def _chain(store: Store, id: int | None) -> list[str]:
    chain: dict[int, str] = {}
    while id is not None and id not in chain and len(chain) < MAX_CHAIN:
        url, parent = store.execute("SELECT url, parent FROM urls WHERE id = ?", (id,)).fetchone()
        chain[id], id = url, parent
    return list(reversed(chain.values()))
