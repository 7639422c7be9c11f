"""Why a URL met its fate: the rule or family that decided, the evidence, and the way there from a seed."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from clew.errors import ClewError
from clew.model import UNLINKED, Fate, Purpose
from clew.policy import Custom, Policy
from clew.reports.answers import family
from clew.seeds import seed_url
from clew.settings import Settings
from clew.store.database import Store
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
    id, url = _find(store, settings, text)
    if id is None:
        verdict = Policy(settings, store.get("scope"), custom).verdict(split(url))
        details = ["No page that was crawled links to it."]
        if not verdict:
            learned = ", unless its family had been closed" if settings.traps == "all" else ""
            return Explanation(
                url,
                None,
                details=[
                    *details,
                    f"It passes the scope and every URL rule, so it would be queued{learned}.",
                ],
            )
        details.append(f"It would be skipped by the rule {verdict.rule}: {verdict.reason}.")
        if verdict.instead:
            details.append(f"{verdict.instead} would be queued in its place.")
        return Explanation(url, None, verdict.rule, details=details)

    url, fate, rule, reason, trap, name, status, target, level, turn, purpose, probe, internal = store.execute(
        "SELECT url, fate, rule, reason, trap, family, status, target, level, turn, purpose, probe, internal FROM urls WHERE id = ?",
        (id,),
    ).fetchone()
    details = []
    if name:
        details.append(f"Its family, {name}, is closed: {family(store, name).evidence}.")
    elif fate == Fate.SKIPPED:
        details.append(f"The rule {rule} refused it: {reason}.")
    elif reason:
        details.append(f"{reason[0].upper()}{reason[1:]}.")
    elif fate == Fate.REDIRECTED:
        to, then = store.execute("SELECT url, fate FROM urls WHERE id = ?", (target,)).fetchone()
        details.append(f"It redirects{f' ({status})' if status else ''} to {to}, which is {then}.")
    elif fate == Fate.CHECKED:
        details.append(
            f"It answered {status}"
            + (", and was read as a sitemap." if purpose == Purpose.SITEMAP else "; only its status was asked for.")
        )
    elif fate == Fate.QUEUED:
        details.append(
            "It is past a limit; raise that and run again."
            if turn is None
            else "Its turn has not come; run again to go on."
        )
    else:
        details += _page(store, id)
    if probe and fate == Fate.DOWNLOADED:
        details.append("It was fetched as a probe of a closed family.")
    if trap and internal == 1:
        details.append(f'To fetch it all the same, run again with --keep "{url.partition("//")[2]}".')
    if level >= UNLINKED:
        details.append("Only a sitemap leads to it.")
    return Explanation(url, fate, rule, name, details, _chain(store, id))


def _find(store: Store, settings: Settings, text: str) -> tuple[int | None, str]:
    """The row of a URL as typed: with or without its scheme, in any spelling that the source takes for the same."""
    exact = normalise(text.strip()) or text.strip()
    if (
        id := store.one("SELECT id FROM urls WHERE key = ?", exact)
        if ":" in text and "//" not in text or exact.startswith(WEB_PREFIXES)
        else None
    ):
        return id, exact
    if exact.startswith(("mailto:", "javascript:", "tel:")) or (
        "://" in exact and not exact.startswith(WEB_PREFIXES) and normalise(text)
    ):
        return store.one("SELECT id FROM urls WHERE key = ?", exact), exact
    if id := store.one("SELECT id FROM urls WHERE key = ? AND rule = 'malformed'", text):
        return id, text
    url = seed_url(text)
    keys = [url, f"sitemap {url}", *(["https" + url[4:]] if "://" not in text else [])]
    if not settings.live:
        from clew.sources.detect import open_archive
        from clew.sources.record import course_key

        keys.append(course_key(url))
        with suppress(ClewError):  # the corpus need not be here any more
            if not any(store.one("SELECT id FROM urls WHERE key = ?", key) for key in keys):
                keys.append(open_archive(Path(settings.source)).locate(url, text) or url)
    return next((id for key in keys if (id := store.one("SELECT id FROM urls WHERE key = ?", key))), None), url


def _page(store: Store, id: int) -> list[str]:
    status, kind, words, fertile, evidence, kin, original, reused, asset = store.execute(
        "SELECT status, kind, words, fertile, evidence, kin, (SELECT final_url FROM pages o WHERE o.id = p.original), reused, asset"
        " FROM pages p WHERE id = ?",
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
    if reused:
        details.append("It was reused from the previous crawl, with no request.")
    if evidence:
        details.append(f"It {'kept its family open' if fertile else 'counted as barren'}: {evidence}.")
    for name in json.loads(kin or "[]")[1:2]:
        held = family(store, name)
        details.append(
            f"Its family, {name}, is {'closed' if held.closed else 'open'}: {held.barren:,} of its {held.pages:,} pages added no new text."
        )
    return details


def _chain(store: Store, id: int | None) -> list[str]:
    chain: dict[int, str] = {}
    while id is not None and id not in chain and len(chain) < MAX_CHAIN:
        url, parent = store.execute("SELECT url, parent FROM urls WHERE id = ?", (id,)).fetchone()
        chain[id], id = url, parent
    return list(reversed(chain.values()))
