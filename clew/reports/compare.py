"""What changed between two crawls. Their URLs are matched on disk, so memory holds only the differences."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from sqlite3 import Connection, connect
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from clew.model import Purpose
from clew.progress import State
from clew.reports.answers import state_of
from clew.reports.figures import Figures, figures
from clew.reports.links import BadLink, Graph, Health, hops
from clew.sources.record import course_key
from clew.store.codec import plain_text
from clew.store.database import Store
from clew.terminal import printable
from clew.urls import WEB_PREFIXES

VERSION = 1
GONE = (404, 410)

HEADLINES = {
    "pages": "Unique pages",
    "subdomains": "Subdomains",
    "images": "Unique images",
    "internal_links": "Internal links",
    "external_links": "External links",
    "broken_links": "Broken links",
    "average_words": "Average words",
    "average_title_length": "Average title length",
    "missing_titles": "Missing titles",
    "traps": "Traps skipped",
}
SECTIONS = {  # each list of a Comparison, with its title and what it holds
    "newly_broken": ("Links newly broken", "Broken now, and not known to be broken before."),
    "mended": ("Links mended", "Broken before, and now they work or have been taken out."),
    "added": ("Pages added", "Pages now, that were unknown, unfetched or gone before."),
    "gone": ("Pages gone", "They now answer 404 or 410."),
    "changed": ("Pages changed", "In status, title or text."),
    "unlinked": ("No longer linked", "Nothing that was crawled leads to them now. They may still exist."),
    "skipped": ("Now skipped", "Still linked, but a rule refused them."),
    "not_reached": ("Not reached", "The newer crawl stopped before them, or its corpus lacks them."),
}


@dataclass(frozen=True)
class Side:
    state: State
    seeds: list[str]
    started: float | None  # seconds since the epoch
    figures: dict[str, float | None]  # by the keys of HEADLINES


@dataclass(frozen=True)
class Difference:
    url: str
    detail: str
    changes: dict[str, list[Any]] = field(default_factory=dict)  # status, title, text (as word counts): old, new


@dataclass(frozen=True)
class Comparison:
    old: Side
    new: Side
    newly_broken: list[BadLink] = field(default_factory=list)
    mended: list[Difference] = field(default_factory=list)
    added: list[Difference] = field(default_factory=list)
    gone: list[Difference] = field(default_factory=list)
    changed: list[Difference] = field(default_factory=list)
    unlinked: list[Difference] = field(default_factory=list)
    skipped: list[Difference] = field(default_factory=list)
    not_reached: list[Difference] = field(default_factory=list)

    @property
    def cautions(self) -> list[str]:
        """Sentences on why the differences may be the crawls' and not the site's."""
        cautions = [
            f"The {name} crawl is not finished (it is {side.state}), so this comparison is partial."
            for name, side in (("older", self.old), ("newer", self.new))
            if side.state is not State.FINISHED
        ]
        return cautions + ["The two crawls started from different seeds."] * (self.old.seeds != self.new.seeds)


class _Seen(NamedTuple):
    """One URL in one crawl. All its fields are None if that crawl never saw it."""

    id: int
    url: str
    fate: str
    status: int | None
    reason: str | None
    purpose: int
    counted: int
    title: str
    words: int
    digest: str


def compare(old: Store, new: Store) -> Comparison:
    old_graph, new_graph = Graph(old), Graph(new)
    found = Comparison(_side(old, figures(old, old_graph)), _side(new, figures(new, new_graph)))
    # A course's corpus does not tell http from https, so what is compared with one may not either.
    on_the_web = all(store.one("SELECT key FROM urls WHERE id = 1").startswith(WEB_PREFIXES) for store in (old, new))
    identity: Callable[[str], str] = str if on_the_web else course_key
    with closing(connect("")) as scratch:  # a temporary file
        _copy(scratch, "old", old, identity)
        _copy(scratch, "new", new, identity)
        for row in scratch.execute(
            "SELECT old.*, new.* FROM (SELECT key FROM old WHERE counted UNION SELECT key FROM new WHERE counted)"
            " LEFT JOIN old USING (key) LEFT JOIN new USING (key) ORDER BY coalesce(new.url, old.url)"
        ):
            width = len(row) // 2
            if filed := _differ(_Seen(*row[1:width]), _Seen(*row[width + 1 :]), new, found.new.state):
                getattr(found, filed[0]).append(filed[1])

        def health(table: str, graph: Graph, url: str) -> int | None:
            """None for a URL that no page links to."""
            row = scratch.execute(f"SELECT id FROM {table} WHERE key = ?", (identity(url),)).fetchone()
            return int(graph.health[row[0]]) if row and graph.linked[row[0]] else None

        found.newly_broken.extend(
            link for link in new_graph.bad_links() if health("old", old_graph, link.url) != Health.BROKEN
        )
        for link in old_graph.bad_links():
            now = health("new", new_graph, link.url)
            if now == Health.WORKING:
                found.mended.append(Difference(link.url, "it works now"))
            elif now is None and found.new.state is State.FINISHED:
                found.mended.append(Difference(link.url, "no page links to it now"))
    return found


def _side(store: Store, site: Figures) -> Side:
    links, hosts = site.links, store.one("SELECT count(*) FROM hosts WHERE pages")
    values = (
        site.pages, hosts, links.images, links.internal, links.external, links.broken, site.average_words,
        site.average_title_length, site.missing_titles, store.get("counts", {}).get("traps", 0),
    )  # fmt: skip
    seeds = store.get("settings")["seed"]
    return Side(state_of(store), seeds, store.get("started"), dict(zip(HEADLINES, values, strict=True)))


def _copy(scratch: Connection, table: str, store: Store, identity: Callable[[str], str]) -> None:
    rows = store.execute(
        "SELECT id, coalesce(final_url, u.url), fate, u.status, reason, purpose, counted AND fate = 'downloaded',"
        " title, words, text FROM urls u LEFT JOIN pages USING (id) LEFT JOIN contents USING (seq)"
        f" WHERE internal >= 0 AND purpose != {Purpose.SITEMAP}"
    )
    scratch.execute(f"CREATE TABLE {table} (key TEXT PRIMARY KEY, {', '.join(_Seen._fields)})")
    scratch.executemany(
        f"INSERT INTO {table} VALUES (?{', ?' * len(_Seen._fields)}) ON CONFLICT DO UPDATE SET"
        f" {', '.join(f'{name} = excluded.{name}' for name in _Seen._fields)} WHERE excluded.counted AND NOT counted",
        ((identity(row[1]), *row[:6], row[6] or 0, *row[7:9], _digest(row[9], row[7])) for row in rows),
    )


def _digest(text: bytes | None, title: str) -> str | None:
    """Of the text after the title, so that a new title is one change and not two. Spacing is no change."""
    if text is None:
        return None
    return xxh3_64_hexdigest(b" ".join(plain_text(text).removeprefix(title).encode().split()))


def _differ(old: _Seen, new: _Seen, store: Store, state: State) -> tuple[str, Difference] | None:
    """The list that a URL belongs in, given that it is a page in at least one crawl."""
    if old.counted and new.counted:
        return _edited(old, new)
    if new.counted:
        if old.purpose == Purpose.PAGE and old.fate in ("downloaded", "failed") and old.status not in GONE:
            return _new_status(old, new, "")
        return "added", Difference(new.url, new.title)
    if new.id is None:
        return "unlinked" if state is State.FINISHED else "not_reached", Difference(old.url, old.title)
    if new.fate in ("queued", "missing"):
        return "not_reached", Difference(old.url, new.reason or "it is still queued")
    end = hops(store, new.id)[-1]
    if end.status in GONE:
        way = "it" if end.url == new.url else f"it redirects to {end.url}, which"
        return "gone", Difference(old.url, f"{way} answered {end.status}")
    if new.fate == "skipped" or new.purpose != Purpose.PAGE:
        return "skipped", Difference(old.url, new.reason or "it is no longer fetched as a page")
    note = f"it redirects to {end.url}" if new.fate == "redirected" else new.reason
    return _new_status(old, new, f" ({note})" if note else "")


def _new_status(old: _Seen, new: _Seen, note: str) -> tuple[str, Difference]:
    detail = f"status {old.status or old.fate} -> {new.status or new.fate}{note}"
    return "changed", Difference(new.url, detail, {"status": [old.status, new.status]})


def _edited(old: _Seen, new: _Seen) -> tuple[str, Difference] | None:
    changes: dict[str, list[Any]] = {}
    details = []
    if old.status != new.status:
        changes["status"] = [old.status, new.status]
        details.append(f"status {old.status} -> {new.status}")
    if old.title != new.title:
        changes["title"] = [old.title, new.title]
        details.append(f'title "{old.title}" -> "{new.title}"')
    if old.digest != new.digest:
        changes["text"] = [old.words, new.words]
        details.append(f"text ({old.words:,} -> {new.words:,} words)")
    return ("changed", Difference(new.url, "; ".join(details), changes)) if changes else None


def rendered(found: Comparison, format: str) -> Iterator[str]:
    if format == "html":
        from clew.reports.html import html_comparison

        return html_comparison(found)
    if format == "json":
        from clew.reports.document import as_json

        return as_json({"format": "clew-comparison", "version": VERSION, **asdict(found)})
    return (printable(line) + "\n" for line in _lines(found))


def movements(found: Comparison) -> Iterator[tuple[str, str, str, str]]:
    """Each headline's label, old value, new value and change, ready to show."""
    for name, label in HEADLINES.items():
        old, new = found.old.figures[name], found.new.figures[name]
        digits = 1 if name.startswith("average") else 0
        before, after = ("none" if value is None else f"{value:,.{digits}f}" for value in (old, new))
        moved = old is not None and new is not None and before != after
        yield label, before, after, f"{(new or 0) - (old or 0):+,.{digits}f}" if moved else ""


def _lines(found: Comparison) -> Iterator[str]:
    from clew.reports.text import bad_link_lines, heading

    yield from ("CRAWL COMPARISON", "================", "")
    if found.cautions:
        yield from (*found.cautions, "")
    for label, old, new, change in (("", "older", "newer", "change"), *movements(found)):
        yield f"{label:<22}{old:>11}{new:>11}{change:>11}".rstrip()
    if not any(getattr(found, name) for name in SECTIONS):
        yield from ("", "No page has changed, and no link has broken or been mended.")
    for name, (title, note) in SECTIONS.items():
        if items := getattr(found, name):
            yield from heading(f"{title}: {len(items)}", note)
            for item in items:
                if isinstance(item, BadLink):
                    yield from bad_link_lines(item)
                else:
                    yield f"{item.url}  {item.detail}".rstrip()
