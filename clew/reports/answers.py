"""The report's answers, as data. Every format shows these, so they cannot disagree."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

from clew import edition
from clew.browser.notes import unrendered_notice
from clew.reports.gaps import Gap, gaps
from clew.scope import Patterns
from clew.settings import Settings
from clew.store import figures as stored
from clew.store.database import Store
from clew.store.progress import State, saved_progress
from clew.store.tables import Family, Table
from clew.text.languages import AUTO, stop_list
from clew.traps import families
from clew.version import VERSION

if TYPE_CHECKING:
    from clew.text.tally import TopWord

LARGE_FAMILY_PAGES = 1000  # a family with this many pages is reported as suspiciously large
LARGE_FAMILY_SHARE = 0.25  # or, from a tenth of that size, this share of a crawl that a limit had to stop
MAX_REASONS = 4  # how many of a rule's reasons are given

_SET_ASIDE = {
    "scope": "outside the scope",
    "asset": "files and assets, not pages",
    "not-in-corpus": "not in the corpus",
    "scheme": "not http or https",
    "malformed": "malformed",
    "robots": "forbidden by robots.txt",
    "deny": "denied by --deny",
    "nofollow": "linked only from pages that say nofollow",
}
_RENDERING = {"never": "off, so text and links that scripts add are missing", "always": "every page"}


@dataclass(frozen=True)
class Best:
    """The page that leads by some count."""

    url: str
    count: int


@dataclass(frozen=True)
class TrapGroup:
    rule: str
    family: str | None
    reason: str
    skipped: int
    downloaded: int  # pages of the family that were fetched
    keep: str | None = None  # the --keep pattern that fetches a family anyway


@dataclass(frozen=True)
class Answers:
    """What docs/reports.md defines as the answers, and what they leave out."""

    complete: bool
    state: State
    queued: int
    unique_pages: int
    pages_in_traps: int  # of those
    kinds: dict[str, int]
    subdomains: list[tuple[str, int]]
    most_out_links: Best | None
    most_links: Best | None
    longest_page: Best | None
    longest_of_any_kind: Best | None
    top_words: "list[TopWord]"
    top_own_words: "list[TopWord]"
    downloaded: int
    traps: list[TrapGroup]
    large_families: list[tuple[str, int]]
    set_aside: list[tuple[str, str, int]]  # URLs that are neither downloads nor traps: fate, rule, count
    unrendered_hosts: list[str]  # apps that were read without a browser
    gaps: list[Gap]
    unfinished: list[str]  # the caveat's sentences on how far the crawl has come
    shortfalls: list[str]  # the caveat's other sentences


def answers(store: Store, settings: Settings, workers: int = 1) -> Answers:
    """With several `workers`, processes may be started, and they import the script that is running."""
    from clew.reports.top_words import top_words  # NumPy is slow to import

    state = state_of(store)
    commonest, own = top_words(store, settings, workers)
    kinds = stored.pages_by_kind(store)
    pages = store.meta.pages
    queued = store.meta.counts.get("queued", 0)
    traps, set_aside = _not_downloaded(store, queued)
    missed = gaps(store, settings)
    smallest = (
        LARGE_FAMILY_PAGES
        if state is State.FINISHED
        else max(min(LARGE_FAMILY_PAGES, LARGE_FAMILY_SHARE * pages), LARGE_FAMILY_PAGES / 10)
    )
    return Answers(
        complete=state is State.FINISHED,
        state=state,
        queued=queued,
        unique_pages=pages,
        pages_in_traps=kinds.get("trap", 0),
        kinds={kind: kinds[kind] for kind in ("prose", "data", "duplicate", "stub", "trap", "other") if kind in kinds},
        subdomains=[row for row in stored.pages_by_host(store) if not settings.edition or edition.is_listed(row[0])],
        most_out_links=_best(stored.leader(store, "out_links", repeats=settings.count_all)),
        most_links=_best(stored.leader(store, "all_links", repeats=settings.count_all)),
        longest_page=_best(stored.leader(store, "words", prose=not settings.count_all)),
        longest_of_any_kind=_best(stored.leader(store, "words")),
        top_words=commonest,
        top_own_words=own,
        downloaded=stored.count_downloads(store),
        traps=traps,
        large_families=[(families.title(name), count) for name, count in stored.large_families(store, smallest)],
        set_aside=set_aside,
        unrendered_hosts=stored.unrendered_hosts(store),
        gaps=missed,
        unfinished=unfinished(state, queued),
        shortfalls=shortfalls(store, missed) + _domains_left_out(store, settings),
    )


def _domains_left_out(store: Store, settings: Settings) -> list[str]:
    scope = Patterns(store.meta.scope)
    lacking = [domain for domain in edition.DOMAINS if settings.edition and not scope.match_host(f"www.{domain}")]
    remedy = f"crawl again with the corpus, --edition {settings.edition} and --restart"
    return [f"This crawl's scope leaves out {', '.join(lacking)}, which this edition counts: {remedy}."] * bool(lacking)


def _not_downloaded(store: Store, queued: int) -> tuple[list[TrapGroup], list[tuple[str, str, int]]]:
    """The traps and the URLs set aside, from one pass."""
    traps, set_aside = [], [("queued", "", queued)] if queued else []
    for (is_trap, rule, family_or_fate), members in groupby(stored.not_downloaded(store), lambda row: row[:3]):
        counts = (row[3:] for row in members)
        if is_trap:
            traps.append(_trap_group(store, rule, family_or_fate, counts))
        else:
            set_aside.append((family_or_fate, rule, sum(count for _, count in counts)))
    return sorted(traps, key=lambda group: -group.skipped), sorted(set_aside, key=lambda row: (-row[2], row[:2]))


def _trap_group(store: Store, rule: str, name: str | None, counts: Iterator[tuple[str, int]]) -> TrapGroup:
    """`counts` gives the URLs skipped for each reason. A user's rule may have a reason for every URL."""
    first = list(islice(counts, MAX_REASONS + 1))
    skipped = sum(count for _, count in chain(first, counts))
    if name:
        learned = family(store, name)
        return TrapGroup(
            rule, families.title(name), learned.evidence, skipped, learned.pages, families.keep_pattern(name)
        )
    reasons = "; or ".join(reason for reason, _ in first[:MAX_REASONS]) + ("; and so on" if first[MAX_REASONS:] else "")
    return TrapGroup(rule, None, reasons, skipped, 0)


def state_of(store: Store) -> State:
    """The saved state, but `killed` for a crawl that was saved as running and holds no lock."""
    return saved_progress(store, store.meta.state == State.RUNNING and store.folder.is_locked()).state


def caveat(found: Answers) -> list[str]:
    """What a reader must know before trusting the figures, in sentences."""
    return found.unfinished + found.shortfalls


def shortfalls(store: Store, missed: list[Gap]) -> list[str]:
    """The sentences of the caveat that are not about how far the crawl has come."""
    unrendered = [unrendered_notice(hosts)] if (hosts := stored.unrendered_hosts(store)) else []
    return [*unrendered, *store.meta.damage, *(gap.summary for gap in missed)]


def unfinished(state: State, queued: int) -> list[str]:
    left = f"with {plural(queued, 'URL')} still queued"
    if state is State.FINISHED:
        return []
    if state is State.LIMITED:
        return [f"This crawl stopped at a limit, {left}."]
    if state is State.STOPPED:
        return [f"PARTIAL: this crawl was stopped early, {left}, so every figure is partial."]
    return [
        f"PARTIAL: this crawl is not finished, {left}, so every figure is partial.",
        "It is still running." if state is State.RUNNING else "Run it again, without --restart, to go on.",
    ]


def definitions(settings: Settings) -> dict[str, str]:
    """How each answer is counted, in a line."""
    literal = settings.count_all
    counted = "each time that they occur" if literal else "each target once, and not the page itself"
    among = "all pages" if literal else "prose pages (not data, and not duplicates)"
    worded = "all pages but traps and stubs" if literal else "prose pages"
    omitted = ["stop words"] * bool(stop_list(settings.stopwords).words)
    omitted += [] if settings.edition else ["bare numbers"] * (not literal) + ["single characters"]
    without = f", without {' and '.join(filter(None, (', '.join(omitted[:-1]), omitted[-1])))}" if omitted else ""
    hosts = "host under uci.edu" if settings.edition else "host"
    return {
        "pages": "Distinct in-scope pages that answered 2xx, after redirects. Duplicates count; assets do not."
        " Pages read inside traps count too, but add no words.",
        "subdomains": f"The unique pages of each {hosts}, in alphabetical order.",
        "links": f"Links and frames that pass the scope and the URL rules: {counted}.",
        "longest": f"By visible words, title and stop words included, among {among}.",
        "words": f"Over {worded}{without}{', by stem' * settings.stem}.",
        "own_words": "Counted as the top words are, but without each page's title and the lines that its host or folder"
        " repeats, such as menus and footers."
        + " Pages marked noindex are left out, unless the first page is one." * (not literal)
        + " The stop words of each page's own language are removed." * (settings.stopwords == AUTO),
        "unfetched": "A trap is never fetched, so it counts whether or not the source holds a page for it.",
        "traps": "URLs skipped by a rule, or because similar URLs kept giving repeats or empty pages.",
        "large": "They kept adding text, as a real archive does, but so would a maze of generated text. "
        "If one is a maze, bound it with --deny or --max-pages-per-host.",
    }


def other_urls(found: Answers) -> list[tuple[str, int]]:
    """The URLs that are neither downloads nor traps, counted under labels in plain words."""
    return [
        (_SET_ASIDE.get(rule) or (f"{fate}: {rule}" if rule else fate), count) for fate, rule, count in found.set_aside
    ]


def plural(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"


def _best(row: tuple[str, int] | None) -> Best | None:
    return Best(*row) if row else None


def family(store: Store, name: str) -> Family:
    return Table(store, Family)[name]


def trap_groups(store: Store) -> list[TrapGroup]:
    """The answers' `traps`, without the cost of the rest."""
    return _not_downloaded(store, 0)[0]


def trap_urls(store: Store, groups: list[TrapGroup]) -> Iterator[tuple[TrapGroup, Iterator[str]]]:
    """Each of a crawl's groups with its URLs, which must be read before the next group is."""
    if not groups:
        return
    for group, (_, members) in zip(groups, groupby(stored.traps(store), lambda row: row[1:3]), strict=True):
        yield group, (row[3] for row in members)


def method(store: Store, settings: Settings) -> list[tuple[str, str]]:
    """What a reader needs to repeat the crawl, as labelled lines. It names no local path."""
    stops = stop_list(settings.stopwords)
    reused = stored.count_reused(store)
    limits = [
        f"{name} {value}"
        for name, value in (
            ("pages", settings.max_pages),
            ("depth", settings.max_depth),
            ("pages a host", settings.max_pages_per_host),
        )
        if value is not None
    ]
    lines = [
        ("Version", f"Clew {VERSION}"),
        ("Source", store.meta.description),
        ("Seeds", _some(settings.seed)),
        ("Scope", _some(store.meta.scope)),
        ("Denied", _some(settings.deny)),
        ("Kept", _some(settings.keep)),
        ("Limits", ", ".join(limits)),
        (
            "Stop list",
            f"{stops.name} ({len(stops.words):,} words)" + (f"; stemmed as {stops.language}" if settings.stem else ""),
        ),
        (
            "Traps",
            {"all": "URL rules and learned families", "rules": "URL rules only", "off": "not avoided"}[settings.traps],
        ),
        ("Rules", "; ".join(store.meta.custom[0]) or "the defaults"),
        ("Words", "split by tokenize in analytics.py, so own words are not counted" * store.meta.own_tokenizer),
        ("robots.txt", "ignored" if settings.live and settings.ignore_robots else ""),
        ("Sitemaps", "not read" if settings.live and settings.no_sitemaps else ""),
        ("Rendering", _RENDERING.get(settings.render, "") if settings.live else ""),
        ("Reused", f"{reused:,} from the previous crawl, with no request" if reused else ""),
    ]
    return [(label, text) for label, text in lines if text]


def _some(items: list[str] | tuple[str, ...]) -> str:
    return ", ".join(items[:20]) + (f" and {len(items) - 20:,} more" if len(items) > 20 else "")
