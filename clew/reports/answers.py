"""The report's answers, as data. Every format shows these, so they cannot disagree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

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

LARGE_FAMILY_PAGES = 1000  # a family with this many pages is reported as suspiciously large
LARGE_FAMILY_SHARE = 0.25  # or, from a tenth of that size, this share of a crawl that a limit had to stop
MAX_REASONS = 4  # how many of a rule's reasons are given: a user's rule may have one for every URL
MAX_SHOWN_PATTERNS = 20  # or seeds, in the method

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
_KINDS = ("prose", "data", "duplicate", "stub", "trap", "other")
_TRAP_MODES = {"all": "URL rules and learned families", "rules": "URL rules only", "off": "not avoided"}
_RENDERING = {"never": "off, so text and links that scripts add are missing", "always": "every page"}


@dataclass(frozen=True)
class TrapGroup:
    rule: str
    family: str | None
    reason: str
    skipped: int
    downloaded: int  # pages of the family that were fetched
    keep: str | None = None  # the --keep pattern that fetches a family anyway


class Answers:
    """What docs/reports.md defines as the answers, how they were counted, and what they leave out."""

    def __init__(self, store: Store, settings: Settings, workers: int, meanwhile: Callable[[], object]) -> None:
        from clew.reports.top_words import top_words  # `why` and the exports start sooner without it

        kinds, hosts = stored.pages_by_kind(store), stored.pages_by_host(store)
        repeated = "_repeated" if settings.count_all else ""
        self.state = state_of(store)
        self.queued = store.meta.counts.get("queued", 0)
        self.unique_pages = store.meta.pages
        self.pages_in_traps = kinds.get("trap", 0)
        self.kinds = {kind: kinds[kind] for kind in _KINDS if kind in kinds}
        self.subdomains = [(host, count) for host, count in hosts if not settings.edition or edition.is_listed(host)]
        self.most_out_links = stored.leader(store, f"out_links{repeated}")
        self.most_links = stored.leader(store, f"all_links{repeated}")
        self.longest_page = stored.leader(store, "words", only_prose=not settings.count_all)
        self.longest_of_any_kind = stored.leader(store, "words")
        self.top_words, self.top_own_words = top_words(store, settings, workers, meanwhile)
        self.downloaded, reused = stored.download_totals(store)
        self.traps = list(trap_groups(store))
        self.large_families = _large_families(store, self.state)
        self.set_aside = stored.set_aside(store)
        self.sections = store.meta.sections
        self.definitions = _definitions(settings)
        self.method = _method(store, settings, reused)
        self.unrendered_hosts = stored.unrendered_hosts(store)
        self.gaps = list(gaps(store, settings))
        self.unfinished = unfinished(self.state, self.queued)
        self.shortfalls = shortfalls(store, self.gaps) + _domains_left_out(store, settings)

    @property
    def complete(self) -> bool:
        return self.state is State.FINISHED

    @property
    def caveat(self) -> list[str]:
        """What a reader must know before trusting the figures, in sentences."""
        return self.unfinished + self.shortfalls

    @property
    def other_urls(self) -> Iterator[tuple[str, int]]:
        """`set_aside`, with labels in plain words."""
        for fate, rule, count in self.set_aside:
            yield _SET_ASIDE.get(rule) or (f"{fate}: {rule}" if rule else fate), count


def trap_groups(store: Store) -> Iterator[TrapGroup]:
    for rule, name, skipped, reasons in stored.trap_groups(store, MAX_REASONS + 1):
        if name:
            family = Table(store, Family)[name]
            title, keep = families.title(name), families.keep_pattern(name)
            yield TrapGroup(rule, title, family.evidence, skipped, family.pages, keep)
        else:
            more = "; and so on" if len(reasons) > MAX_REASONS else ""
            yield TrapGroup(rule, None, "; or ".join(sorted(reasons)[:MAX_REASONS]) + more, skipped, 0)


def _large_families(store: Store, state: State) -> list[tuple[str, int]]:
    smallest: float = LARGE_FAMILY_PAGES
    if state is not State.FINISHED:
        smallest = max(min(smallest, LARGE_FAMILY_SHARE * store.meta.pages), smallest / 10)
    return [(families.title(name), count) for name, count in stored.large_families(store, smallest)]


def _domains_left_out(store: Store, settings: Settings) -> list[str]:
    scope = Patterns(store.meta.scope)
    lacking = ", ".join(domain for domain in edition.DOMAINS if not scope.match_host(f"www.{domain}"))
    remedy = f"crawl again with the corpus, --edition {settings.edition} and --restart"
    sentence = f"This crawl's scope leaves out {lacking}, which this edition counts: {remedy}."
    return [sentence] if lacking and settings.edition else []


def state_of(store: Store) -> State:
    """The saved state, but `killed` for a crawl that was saved as running and holds no lock."""
    return saved_progress(store, store.meta.state == State.RUNNING and store.folder.is_locked()).state


def shortfalls(store: Store, missed: Iterable[Gap]) -> list[str]:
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


def _definitions(settings: Settings) -> dict[str, str]:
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


def _method(store: Store, settings: Settings, reused: int) -> dict[str, str]:
    """What a reader needs to repeat the crawl, as labelled lines. It names no local path."""
    stops = stop_list(settings.stopwords)
    stemmed = f"; stemmed as {stops.language}" if settings.stem else ""
    limits = {"pages": settings.max_pages, "depth": settings.max_depth, "pages a host": settings.max_pages_per_host}
    lines = {
        "Version": f"Clew {VERSION}",
        "Source": store.meta.description,
        "Seeds": _some(settings.seed),
        "Scope": _some(store.meta.scope),
        "Denied": _some(settings.deny),
        "Kept": _some(settings.keep),
        "Limits": ", ".join(f"{name} {value}" for name, value in limits.items() if value is not None),
        "Stop list": f"{stops.name} ({len(stops.words):,} words){stemmed}",
        "Traps": _TRAP_MODES[settings.traps],
        "Rules": "; ".join(store.meta.custom[0]) or "the defaults",
        "Words": "split by tokenize in analytics.py, so own words are not counted" if store.meta.own_tokenizer else "",
        "robots.txt": "ignored" if settings.live and settings.ignore_robots else "",
        "Sitemaps": "not read" if settings.live and settings.no_sitemaps else "",
        "Rendering": _RENDERING.get(settings.render, "") if settings.live else "",
        "Reused": f"{reused:,} from the previous crawl, with no request" if reused else "",
    }
    return {label: text for label, text in lines.items() if text}


def _some(items: Sequence[str]) -> str:
    more = len(items) - MAX_SHOWN_PATTERNS
    return ", ".join(items[:MAX_SHOWN_PATTERNS]) + (f" and {more:,} more" if more > 0 else "")


def plural(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"
