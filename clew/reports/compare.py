"""What changed between two crawls. Their URLs are matched on disk, so memory holds only the differences."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from clew.archives.record import course_key
from clew.models import Purpose
from clew.reports.answers import plural, shortfalls, state_of
from clew.reports.edits import edits_of, take_shared
from clew.reports.gaps import gaps
from clew.reports.health import BadLink, Health
from clew.reports.hops import cleaned
from clew.reports.html import site_name, standalone
from clew.reports.pairing import GONE, Crawl
from clew.reports.rows import as_json
from clew.reports.text import bad_link_lines, heading
from clew.settings import Settings
from clew.store import urls
from clew.store.database import Store
from clew.store.fetching import unlinked_answer
from clew.store.figures import html_totals, pages_by_host
from clew.store.pairing import Seen
from clew.store.progress import State
from clew.system.terminal import printable
from clew.text.diffs import Edit
from clew.urls import WEB_PREFIXES, split

VERSION = 1
MAX_SHOWN_EDITS = 20  # edits of an item, before the rest are folded away
FACTS = ("status", "title", "noindex", "nofollow", "canonical", "description")  # that search engines go by

HEADLINES = {
    "pages": "Unique pages",
    "subdomains": "Subdomains",
    "images": "Unique images",
    "internal_links": "Internal links",
    "external_links": "External links",
    "broken_links": "Broken links",
    "checked_links": "Links checked",
    "unchecked_links": "Links not checked",
    "average_words": "Average words",
    "average_title_length": "Average title length",
    "missing_titles": "Missing titles",
    "traps": "Traps skipped",
}
SECTIONS = {  # each list of a Comparison, with its title and what it holds
    "newly_broken": ("Links newly broken", "Links and anchors that are broken now, and were not known to be."),
    "mended": ("Links fixed", "Broken before, and now they work or have been taken out."),
    "added": ("Pages added", "Pages that were not linked before, or that were gone."),
    "gone": ("Pages gone", "They now answer 404 or 410."),
    "changed": ("Pages changed", "In their status, text or links, or in what they tell search engines."),
    "templates": ("Changes on many pages", "Each is shown once. They are usually in a menu or a footer."),
    "unread": ("Could not be read", "They were pages, and may still be. Their links were not checked."),
    "unlinked": ("No longer linked", "Nothing that was crawled leads to them now, but they were not found to be gone."),
    "skipped": ("Now skipped", "Still linked, but a rule refused them."),
    "not_reached": (
        "Not reached",
        "The newer crawl did not get to them or to a page on the way, or its corpus lacks them.",
    ),
    "newly_reached": ("Newly reached", "The older crawl did not read them or a page on the way. They may not be new."),
}


@dataclass(frozen=True)
class Side:
    """The state and the main figures of one of the two crawls."""

    state: State
    seeds: list[str]
    started: float | None  # seconds since the epoch
    left_out: list[str]  # the sentences at the top of its report on what it missed
    figures: dict[str, float | None]  # by the keys of HEADLINES


@dataclass
class Difference:
    """One item of a comparison's lists."""

    url: str
    detail: str
    changes: dict[str, list[Any]] = field(default_factory=dict)  # FACTS, and text (as word counts): old, new
    edits: list[Edit] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)  # that share the edits, in `templates`
    removed_lines: list[str] = field(init=False)
    added_lines: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.removed_lines = [edit.old for edit in self.edits if edit.old and not edit.is_link]
        self.added_lines = [edit.new for edit in self.edits if edit.new and not edit.is_link]


@dataclass(frozen=True)
class Comparison:
    """Two crawls, and a list for each of SECTIONS."""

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
    newly_reached: list[Difference] = field(default_factory=list)
    unread: list[Difference] = field(default_factory=list)
    templates: list[Difference] = field(default_factory=list)

    @property
    def cautions(self) -> list[str]:
        """Warnings that a difference may come from how the crawls ran, and not from the site."""
        cautions = [
            f"The {name} crawl is not finished (it is {side.state}), so this comparison is partial."
            for name, side in (("older", self.old), ("newer", self.new))
            if side.state is not State.FINISHED
        ]
        for name, side in (("older", self.old), ("newer", self.new)):
            cautions += [f"In the {name} crawl: {sentence}" for sentence in side.left_out]
        checked, unchecked = self.new.figures["checked_links"], self.new.figures["unchecked_links"]
        if unchecked:
            cautions.append(f"Links in the newer crawl: {checked:,} checked; {unchecked:,} not checked.")
        return cautions + ["The two crawls started from different seeds."] * (self.old.seeds != self.new.seeds)

    @property
    def sections(self) -> list[tuple[str, str, str, list[Any]]]:
        """Each list's name, title, note and items."""
        return [(name, title, note, getattr(self, name)) for name, (title, note) in SECTIONS.items()]

    @property
    def movements(self) -> Iterator[tuple[str, str, str, str]]:
        """Each headline's label, old value, new value and change, ready to show."""
        for name, label in HEADLINES.items():
            old, new = self.old.figures[name], self.new.figures[name]
            digits = 1 if name.startswith("average") else 0
            before, after = ("none" if value is None else f"{value:,.{digits}f}" for value in (old, new))
            moved = old is not None and new is not None and before != after
            yield label, before, after, f"{(new or 0) - (old or 0):+,.{digits}f}" if moved else ""


def compare(old_store: Store, new_store: Store) -> Comparison:
    # A course's corpus does not tell http from https, so what is compared with one may not either.
    on_the_web = all(urls.get(store, 1).key.startswith(WEB_PREFIXES) for store in (old_store, new_store))
    identity = str if on_the_web else course_key
    older, newer = Crawl(old_store, identity), Crawl(new_store, identity)
    found, hidden = Comparison(_side(older), _side(newer)), older.hidden_from(newer)

    def would_have_found(seen: Seen | None) -> bool:
        """Whether the newer crawl would have found this URL of the older one, were it still linked."""
        return bool(seen and seen.id not in hidden and found.new.state is State.FINISHED)

    items = list(_newer_pages(older, newer))
    for old, new in older.urls.paired_with(newer.urls):
        if old.is_page and not (new and new.is_page):
            items.append(_vanished(old, new, newer, would_have_found(old)))
        elif new and old.fate == new.fate == "redirected":
            before, now = (crawl.hops.of(seen.id)[-1].url for crawl, seen in ((older, old), (newer, new)))
            if identity(before.partition("?")[0]) != identity(now.partition("?")[0]):  # a query may hold a token
                items.append(("changed", Difference(new.url, f"it redirects to {now}, and no longer to {before}")))
    for section, item in sorted(items, key=lambda each: each[1].url):
        getattr(found, section).append(item)
    _compare_links(found, older, newer, would_have_found)
    return found


def _newer_pages(older: Crawl, newer: Crawl) -> Iterator[tuple[str, Difference]]:
    """The section and the item for each page that has appeared or changed, and for each change on many pages."""
    sizes: Counter[str] = Counter()
    edits, changes = {}, {}  # by URL
    for new, old in newer.urls.paired_with(older.urls):
        if new.is_page and old and old.is_page:
            sizes[split(new.url).origin] += 1
            found = edits_of(older, old.id, newer, new.id)
            if found or (old.status, old.title, old.metadata) != (new.status, new.title, new.metadata):
                edits[new.url], changes[new.url] = found, _changes(old, new)
        elif new.is_page:
            yield _appeared(old, new, older, newer)
    for pages, shared in take_shared(edits, sizes).items():
        detail = f"{_counted(shared)} on {len(pages):,} pages"
        yield "templates", Difference(f"{split(pages[0]).origin}/", detail, {}, shared, list(pages))
    for url, own in edits.items():
        if (item := _changed(url, changes[url], own)).detail:
            yield "changed", item


def _side(crawl: Crawl) -> Side:
    store, links, settings = crawl.store, crawl.graph.counts, Settings.load(crawl.store.meta.settings)
    _, untitled, words, title_length, _ = html_totals(store)
    values = (
        store.meta.pages, len(pages_by_host(store)), links.images, links.internal, links.external, links.broken,
        links.checked, links.unchecked + links.unverified, words, title_length, untitled,
        store.meta.counts.get("traps", 0),
    )  # fmt: skip
    seeds = [settings.base_url] if settings.base_url else list(settings.seed)  # each page of a folder is a seed
    left_out = shortfalls(store, gaps(store, settings))
    return Side(state_of(store), seeds, store.meta.started, left_out, dict(zip(HEADLINES, values, strict=True)))


def _compare_links(
    found: Comparison, older: Crawl, newer: Crawl, would_have_found: Callable[[Seen | None], bool]
) -> None:
    """Fill in the links and anchors that are newly broken, and those that are fixed."""
    graph = newer.graph
    was_broken, is_broken = _differing(older.graph.bad_links(), graph.bad_links(), newer.identity)
    was_dead, is_dead = _differing(older.graph.anchors.bad_links(), graph.anchors.bad_links(), newer.identity)
    found.newly_broken.extend(is_broken + is_dead)
    works, still_linked = graph.health == Health.WORKING, graph.linked.copy()
    for form, clean in newer.hops.replaced():
        still_linked[clean] |= still_linked[form]
    for link in was_broken:
        now = newer.find(link.url)
        if now and works[now.id]:
            found.mended.append(Difference(link.url, "it works now"))
        elif would_have_found(older.find(link.url)) and not (now and still_linked[now.id]):
            found.mended.append(Difference(link.url, "no page links to it now"))
    doubtful = {link.url for link in graph.anchors.bad_links(Health.UNVERIFIED)}
    for link in was_dead:
        involved = map(newer.find, [link.url.partition("#")[0], *link.pages])
        if link.url not in doubtful and all(each and works[each.id] for each in involved):
            found.mended.append(Difference(link.url, "the anchor exists now, or no page links to it"))


def _differing(old: Iterable[BadLink], new: Iterable[BadLink], identity: Callable[[str], str]) -> list[list[BadLink]]:
    """The links that only `old` has, and those that only `new` has. A session ID does not make another link."""

    def key(link: BadLink) -> tuple[str, str]:
        url, _, fragment = link.url.partition("#")
        return identity(cleaned(url)), fragment

    both = list(old), list(new)
    common = set(map(key, both[0])) & set(map(key, both[1]))
    return [[link for link in links if key(link) not in common] for links in both]


def _appeared(old: Seen | None, new: Seen, older: Crawl, newer: Crawl) -> tuple[str, Difference]:
    """The section and the item for a URL that is a page only in the newer crawl."""
    is_new = older.hops.of(old.id)[-1].status in GONE if old else newer.is_new_to(older, new)
    if is_new:
        return "added", Difference(new.url, new.title)
    if old and old.purpose == Purpose.PAGE and old.fate in ("downloaded", "failed", "redirected"):
        return _new_status(old, new, "")
    return "newly_reached", Difference(new.url, new.title)


def _vanished(old: Seen, new: Seen | None, newer: Crawl, would_have_found: bool) -> tuple[str, Difference]:
    """The section and the item for a URL that is a page only in the older crawl."""
    if not new:
        status, location = unlinked_answer(newer.store, old.url) or (0, None)
        if location:
            return _new_status(old, old._replace(status=status), f" (it redirects to {location})")
        name = "gone" if status in GONE else "unlinked" if would_have_found else "not_reached"
        return name, Difference(old.url, f"it answered {status}" if status else old.title)
    end = newer.hops.of(new.id)[-1]
    if newer.graph.health[new.id] == Health.UNVERIFIED:
        return "unread", Difference(old.url, end.reason or f"it answered {end.status}")
    if new.fate in ("queued", "missing"):
        return "not_reached", Difference(old.url, new.reason or "it is still queued")
    if end.status in GONE:
        way = "it" if end.url == new.url else f"it redirects to {end.url}, which"
        return "gone", Difference(old.url, f"{way} answered {end.status}")
    if new.fate == "skipped" or new.purpose != Purpose.PAGE:
        return "skipped", Difference(old.url, new.reason or "it is no longer fetched as a page")
    note = f"it redirects to {end.url}" if new.fate == "redirected" else new.reason
    return _new_status(old, new, f" ({note})" if note else "")


def _new_status(old: Seen, new: Seen, note: str) -> tuple[str, Difference]:
    detail = f"status {old.status or old.fate} -> {new.status or new.fate}{note}"
    return "changed", Difference(new.url, detail, {"status": [old.status, new.status]})


def _changes(old: Seen, new: Seen) -> dict[str, list[Any]]:
    """The old and the new value of each of FACTS that differs, and the word counts as `text`."""
    before, now = (json.loads(seen.metadata) | seen._asdict() for seen in (old, new))
    facts = {name: [before.get(name), now.get(name)] for name in FACTS if before.get(name) != now.get(name)}
    return facts | {"text": [old.words, new.words]}


def _changed(url: str, changes: dict[str, list[Any]], edits: list[Edit]) -> Difference:
    """The item for a page of both crawls. Its `detail` is empty if nothing changed."""
    facts = {name: values for name, values in changes.items() if name in FACTS}
    details = [_change(name, *values) for name, values in facts.items()] + [_counted(edits)] * bool(edits)
    return Difference(url, "; ".join(details), facts if all(edit.is_link for edit in edits) else changes, edits)


def _change(name: str, old: object, new: object) -> str:
    if name in ("noindex", "nofollow"):
        return f"now {name}" if new else f"no longer {name}"
    old, new = (json.dumps(value, ensure_ascii=False) if value else "none" for value in (old, new))
    return f"{name} {old} -> {new}"


def _counted(edits: list[Edit]) -> str:
    counts = Counter("link" if edit.is_link else "line" for edit in edits)
    return " and ".join(plural(count, name) for name, count in counts.items())


def rendered(found: Comparison, format: str) -> Iterator[str]:
    if format == "html":
        return standalone("comparison.html", comparison=found, site=site_name(found.new.seeds))
    if format == "json":
        fields = {"format": "clew-comparison", "version": VERSION, "cautions": found.cautions}
        lists = {name: iter(items) for name, _, _, items in found.sections}
        return as_json({**fields, "old": found.old, "new": found.new, **lists})
    return (printable(line) + "\n" for line in _lines(found))


def _lines(found: Comparison) -> Iterator[str]:
    yield from ("CRAWL COMPARISON", "================", "")
    if found.cautions:
        yield from (*found.cautions, "")
    for label, old, new, change in (("", "older", "newer", "change"), *found.movements):
        yield f"{label:<22}{old:>11}{new:>11}{change:>11}".rstrip()
    if not any(getattr(found, name) for name in SECTIONS):
        yield from ("", "No page has changed, and no link that was checked has broken or been fixed.")
    for _, title, note, items in found.sections:
        if items:
            yield from heading(f"{title}: {len(items)}", note)
            for item in items:
                yield from bad_link_lines(item) if isinstance(item, BadLink) else _difference_lines(item)


def _difference_lines(item: Difference) -> Iterator[str]:
    yield f"{item.url}  {item.detail}{f', such as {item.pages[0]}' if item.pages else ''}".rstrip()
    for edit in item.edits[:MAX_SHOWN_EDITS]:
        for sign, pieces in edit.marked():
            is_long = len(edit.old) > 80  # in a short line, the changed words are plain to see
            yield f"  {sign} " + "".join(f"[{text}]" if changed and is_long else text for text, changed in pieces)
    if len(item.edits) > MAX_SHOWN_EDITS:
        yield f"  and {len(item.edits) - MAX_SHOWN_EDITS:,} more, which --format html and json show"
