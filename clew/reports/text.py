"""analytics.txt: the answers first, then the method, then the long lists. It holds no time and no local path."""

from collections.abc import Iterable, Iterator
from textwrap import wrap
from typing import Any

from clew.reports.answers import Answers, plural
from clew.reports.audit import audit
from clew.reports.findings import LISTS, items
from clew.reports.health import BadLink
from clew.reports.hops import Hops
from clew.reports.report import Figures, Report
from clew.reports.unchecked import unchecked
from clew.settings import Settings
from clew.store import figures as stored
from clew.system.terminal import printable
from clew.text.tally import TopWord

WIDTH = 100


def text_report(report: Report) -> Iterator[str]:
    return (printable(line) + "\n" for line in _lines(report))


def _lines(report: Report) -> Iterator[str]:
    found, settings = report.answers, report.settings
    yield from ("CRAWL ANALYTICS", "===============")
    if found.caveat:
        yield from ("", *found.caveat)
    yield from _answers(found, settings)
    for title, lines in found.sections.items():
        yield from (*heading(title), *lines)

    yield from _figures(report.figures)

    if found.gaps:
        yield from heading("Left out", "The figures above miss these, wholly or in part.")
    for gap in found.gaps:
        yield gap.summary
        yield from _some([f"{url} ({reason})" for url, reason in gap.urls.items()], gap.count)

    yield from heading("How this crawl was made")
    yield from (f"{label + ':':<12}{text}" for label, text in found.method.items())
    if found.set_aside:
        yield from heading("Other URLs seen", "Neither downloads nor traps.")
        yield from (f"{count:>9}  {label}" for label, count in found.other_urls)

    yield from heading(f"Downloaded URLs ({found.downloaded})", "In crawl order, with the status where it is not 200.")
    yield from (url if status == 200 else f"{url} [{status}]" for url, status in stored.downloads(report.store))

    yield from _findings(report)
    yield from _audit(**audit(report.graph, settings, stored.MAX_EXAMPLES))

    yield from heading(f"Trap URLs ({sum(group.skipped for group in found.traps)})", "None of these was downloaded.")
    for group, urls in zip(found.traps, stored.trap_urls(report.store), strict=True):
        yield from ("", f"{group.family or group.rule} ({group.skipped}): {group.reason}")
        yield from (f"  {url}" for url in urls)


def _answers(found: Answers, settings: Settings) -> Iterator[str]:
    how = found.definitions
    yield from heading(f"Unique pages: {found.unique_pages}", how["pages"])
    if found.pages_in_traps:
        yield f"Read inside traps: {found.pages_in_traps}. Outside traps: {found.unique_pages - found.pages_in_traps}."
    if found.kinds:
        yield ", ".join(f"{count} {kind}" for kind, count in found.kinds.items())

    yield from heading(f"Subdomains: {len(found.subdomains)}", how["subdomains"])
    yield from (f"{host}, {count}" for host, count in found.subdomains)

    yield from heading("Most out links", how["links"])
    yield _best(found.most_out_links, "valid out link")
    yield f"Of any kind, images and other sites included: {_best(found.most_links, 'link')}"

    yield from heading("Longest page", how["longest"])
    yield _best(found.longest_page, "word")
    if not settings.count_all:
        yield f"Of any kind: {_best(found.longest_of_any_kind, 'word')}"

    yield from heading(f"Top {settings.top} words", how["words"])
    yield from _words(found.top_words)

    if found.top_own_words:
        yield from heading(f"Top {settings.top} own words", how["own_words"])
        yield from _words(found.top_own_words)

    yield from heading(
        f"Traps: {sum(group.skipped for group in found.traps)}",
        f"{how['traps']} {how['unfetched']} The URLs are listed last.",
    )
    for group in found.traps:
        yield f"{group.skipped:>9}  {group.family or group.rule}"
        yield f"{'':>9}    {'learned' if group.family else 'rule'}: {group.reason}"
    if found.large_families:
        yield from heading("Suspiciously large families", how["large"])
        yield from (f"{pages:>9}  {name}" for name, pages in found.large_families)


def _words(words: list[TopWord]) -> Iterator[str]:
    width = min(max((len(top.word) for top in words), default=0), 30)
    for rank, top in enumerate(words, 1):
        line = f"{rank:>3}. {top.word:<{width}} {top.count:>8}"
        if top.pages:
            mostly = f", {top.source.share:.0%} from {top.source.folder}" if top.source else ""
            line += f"  on {plural(top.pages, 'page')}{mostly}"
        yield line


def _figures(figures: Figures) -> Iterator[str]:
    links, fetches = figures.links, figures.fetches
    covers = {"Broken links": f" {links.coverage}", "Broken anchors": f" {figures.anchors.coverage}"}
    yield from heading("Site figures", "Images and links count once each. Averages and titles cover the HTML pages.")
    for label, value in (
        ("Pages crawled", figures.pages),
        ("HTML pages", figures.html_pages),
        ("Unique images", links.images),
        ("Unique internal links", links.internal),
        ("Unique external links", links.external),
        ("Average word count", figures.average_words),
        ("Average title length", figures.average_title_length),
        ("Fetches attempted", fetches.attempted),
        ("Fetches succeeded", fetches.succeeded),
        ("Fetches redirected", fetches.redirected),
        ("Fetches failed", fetches.failed),
        ("Working links", links.working),
        ("Broken links", links.broken),
        ("Unverified links", links.unverified),
        ("Unchecked links", links.unchecked),
        ("Broken anchors", figures.anchors.broken),
        ("Redirect chains", figures.redirect_chains),
        ("Duplicate groups", figures.duplicate_groups),
        ("Missing titles", figures.missing_titles),
        ("Repeated titles", figures.repeated_titles),
    ):
        shown = "none" if value is None else f"{value:.2f}" if isinstance(value, float) else value
        yield f"{label + ':':<23}{shown:>10}" + covers.get(label, "")
    for title, counts in (
        ("Fetches by status", figures.statuses),
        ("Downloads by content type", figures.content_types),
        ("Downloads by size", figures.sizes),
        ("Pages by depth", figures.depths),
    ):
        if any(counts.values()):
            yield from ("", f"{title}:")
            yield from (f"  {label:<20} {count:>10}" for label, count in counts.items())


def _findings(report: Report) -> Iterator[str]:
    figures = report.figures
    covers = {"broken": f"Out {figures.links.coverage}. ", "broken-anchors": f"Out {figures.anchors.coverage}. "}
    for name, listing in LISTS.items():
        if listing.shape in ("link", "anchor") and (total := listing.total(figures)):
            yield from heading(f"{listing.title} ({total})", covers.get(name, "") + listing.note)
            yield from (line for link in items(report, name) for line in bad_link_lines(link))
    if figures.links.unchecked:
        yield from heading(f"Unchecked links ({figures.links.unchecked})", '"export links" lists them all.')
        for left in unchecked(report.graph, report.settings):
            yield left.summary
            yield from _some(left.urls, left.count)
    if figures.redirect_chains:
        yield from heading(f"Redirect chains ({figures.redirect_chains})")
        for chain in Hops(report.store).chains():
            yield " -> ".join(f"{hop.url} [{hop.outcome}]" for hop in chain)
    if figures.duplicate_groups:
        yield from heading(f"Duplicate groups ({figures.duplicate_groups})", "Each original, then its duplicates.")
        for group in stored.duplicate_groups(report.store):
            yield f"{group.shared} ({plural(group.page_count, 'duplicate')})"
            yield from _some(group.pages, group.page_count)
    if figures.repeated_titles:
        yield from heading(f"Repeated titles ({figures.repeated_titles})")
        for group in stored.repeated_titles(report.store):
            yield f'"{group.shared}" ({group.page_count} pages)'
            yield from _some(group.pages, group.page_count)
    if figures.missing_titles:
        yield from heading(f"Pages with no title ({figures.missing_titles})")
        yield from (f"  {url}" for url in stored.untitled(report.store))


def _audit(audit: list[dict[str, Any]], top_pages: list[dict[str, Any]]) -> Iterator[str]:
    if audit:
        yield from heading("Audit", "The JSON report lists every URL.")
    for finding in audit:
        yield f"{finding['summary']} ({finding['kind']}: {finding['count']})"
        yield from _some(finding["urls"], finding["count"])
    if top_pages:
        yield from heading("Top pages by PageRank", "Each with the number of other pages that link to it.")
    yield from (f"{page['pagerank']:>9.5f} {page['in_links']:>8}  {page['url']}" for page in top_pages)


def bad_link_lines(link: BadLink) -> Iterator[str]:
    way = f"it redirects to {link.final_url}, and " if link.final_url != link.url else ""
    yield f"{link.url} ({way}{link.reason})"
    holders = [f'on {url}: "{text}"' if text else f"on {url}" for url, text in zip(link.pages, link.texts, strict=True)]
    yield from _some(holders, link.page_count)


def _some(lines: list[str], total: int) -> Iterable[str]:
    more = [f"and {total - len(lines)} more"] if total > len(lines) else []
    return (f"  {line}" for line in (*lines, *more))


def heading(title: str, note: str = "") -> Iterator[str]:
    yield from ("", "", title, "-" * len(title))
    if note:
        yield from (*wrap(note, WIDTH), "")


def _best(best: stored.Best | None, unit: str) -> str:
    return f"{best.url} ({plural(best.count, unit)})" if best else "none"
