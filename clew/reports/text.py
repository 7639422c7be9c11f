"""analytics.txt: the answers first, then the method, then the long lists. It holds no time and no local path."""

from collections.abc import Iterator
from textwrap import wrap

from clew.progress import State
from clew.reports.answers import Answers, Best, downloads, method, trap_urls
from clew.settings import Settings
from clew.store.database import Store
from clew.terminal import printable

WIDTH = 100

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


def text_report(store: Store, settings: Settings, found: Answers) -> Iterator[str]:
    return (printable(line) + "\n" for line in _lines(store, settings, found))


def _lines(store: Store, settings: Settings, found: Answers) -> Iterator[str]:
    yield "CRAWL ANALYTICS"
    yield "==============="
    if found.state is State.LIMITED:
        yield from ("", f"This crawl stopped at a limit, with {_count(found.queued, 'URL')} still queued.")
    elif not found.complete:
        yield ""
        yield f"PARTIAL: this crawl is not finished, with {_count(found.queued, 'URL')} still queued, so every figure is partial."
        yield "Run the same command again to go on."
    yield from _answers(found, settings)

    yield from _heading("How this crawl was made")
    yield from (f"{label + ':':<12}{text}" for label, text in method(store, settings))

    if found.set_aside:
        yield from _heading("Other URLs seen", "Neither downloads nor traps.")
        for fate, rule, count in found.set_aside:
            yield f"{count:>9}  {_SET_ASIDE.get(rule) or (f'{fate}: {rule}' if rule else fate)}"

    yield from _heading(f"Downloaded URLs ({found.downloaded})", "In crawl order, with the status where it is not 200.")
    yield from (url if status == 200 else f"{url} [{status}]" for url, status in downloads(store))

    yield from _heading(f"Trap URLs ({sum(group.skipped for group in found.traps)})", "None of these was downloaded.")
    for group in found.traps:
        yield from ("", f"{group.family or group.rule} ({group.skipped}): {group.reason}")
        yield from (f"  {url}" for url in trap_urls(store, group))


def _answers(found: Answers, settings: Settings) -> Iterator[str]:
    literal = settings.count_all
    yield from _heading(
        f"Unique pages: {found.unique_pages}",
        "Distinct in-scope pages that answered 2xx, after redirects. Duplicates count; assets do not.",
    )
    if found.kinds:
        yield ", ".join(
            f"{found.kinds[kind]} {kind}" for kind in ("prose", "data", "duplicate", "other") if kind in found.kinds
        )

    yield from _heading(f"Subdomains: {len(found.subdomains)}", "The unique pages of each host, in alphabetical order.")
    yield from (f"{host}, {count}" for host, count in found.subdomains)

    counted = "each time that they occur" if literal else "each target once, and not the page itself"
    yield from _heading("Most out links", f"Links and frames that pass the scope and the URL rules: {counted}.")
    yield _best(found.most_out_links, "valid out link")
    yield f"Of any kind, images and other sites included: {_best(found.most_links, 'link')}"

    among = "all pages" if literal else "prose pages (not data, and not duplicates)"
    yield from _heading("Longest page", f"By visible words, title and stop words included, among {among}.")
    yield _best(found.longest_page, "word")
    if not literal:
        yield f"Of any kind: {_best(found.longest_of_any_kind, 'word')}"

    without = "stop words and single characters" if literal else "stop words, bare numbers and single characters"
    yield from _heading(
        f"Top {settings.top} words",
        f"Over {'all' if literal else 'prose'} pages, without {without}{', by stem' if settings.stem else ''}.",
    )
    width = min(max((len(word) for word, _ in found.top_words), default=0), 30)
    yield from (f"{rank:>3}. {word:<{width}} {count:>8}" for rank, (word, count) in enumerate(found.top_words, 1))

    yield from _heading(
        f"Traps: {sum(group.skipped for group in found.traps)}",
        "URLs skipped by a rule, or because their family had stopped adding text. The URLs are listed last.",
    )
    for group in found.traps:
        yield f"{group.skipped:>9}  {group.family or group.rule}"
        yield f"{'':>9}    {'learned' if group.family else 'rule'}: {group.reason}"
    if found.large_families:
        yield from _heading(
            "Suspiciously large families",
            "They kept adding text, as a real archive does, but so would a maze of generated text. "
            "If one is a maze, bound it with --deny or --max-pages-per-host.",
        )
        yield from (f"{pages:>9}  {name}" for name, pages in found.large_families)


def _heading(title: str, note: str = "") -> Iterator[str]:
    yield from ("", "", title, "-" * len(title))
    if note:
        yield from (*wrap(note, WIDTH), "")


def _best(best: Best | None, unit: str) -> str:
    return f"{best.url} ({best.count} {unit}{'' if best.count == 1 else 's'})" if best else "none"


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'' if number == 1 else 's'}"
