"""The report as JSON. Within one VERSION, fields may be added, but none is removed or changes its meaning."""

from collections.abc import Iterator
from typing import Any

from clew.reports.answers import Answers
from clew.reports.audit import audit
from clew.reports.health import Health
from clew.reports.hops import Hops
from clew.reports.report import Report
from clew.reports.rows import as_json
from clew.reports.unchecked import unchecked
from clew.store.figures import Group, duplicate_groups, repeated_titles, untitled

VERSION = 1


def json_report(report: Report) -> Iterator[str]:
    store, settings, found, graph = report.store, report.settings, report.answers, report.graph
    fields = {
        "format": "clew-report",
        "version": VERSION,
        "state": found.state,
        "complete": found.complete,
        "queued": found.queued,
        "unrendered_hosts": found.unrendered_hosts,
        "caveats": found.caveat,
        "left_out": found.gaps,
        "answers": plain_answers(found),
        "sections": found.sections,
        "figures": report.figures,
        "options": {"top": settings.top, "stem": settings.stem, "count_all": settings.count_all},
        "method": found.method,
        "broken_links": graph.bad_links(),
        "unverified_links": graph.bad_links(Health.UNVERIFIED),
        "broken_anchors": iter(graph.anchors.bad_links()),
        "unverified_anchors": iter(graph.anchors.bad_links(Health.UNVERIFIED)),
        "unchecked_links": iter(unchecked(graph, settings)),
        "redirect_chains": ([hop._asdict() for hop in chain] for chain in Hops(store).chains()),
        "duplicate_groups": (_group("original", group) for group in duplicate_groups(store)),
        "repeated_titles": (_group("title", group) for group in repeated_titles(store)),
        "missing_titles": untitled(store),
    }
    return as_json(fields | audit(graph, settings))


def plain_answers(found: Answers) -> dict[str, Any]:
    """The JSON report's `answers`. Some of the values are dataclasses."""
    return {
        "unique_pages": found.unique_pages,
        "pages_in_traps": found.pages_in_traps,
        "subdomains": dict(found.subdomains),
        "kinds": found.kinds,
        "most_out_links": found.most_out_links,
        "most_links": found.most_links,
        "longest_page": found.longest_page,
        "longest_of_any_kind": found.longest_of_any_kind,
        "downloaded": found.downloaded,
        "top_words": [top if top.pages else {"word": top.word, "count": top.count} for top in found.top_words],
        "top_own_words": found.top_own_words,
        "traps": found.traps,
        "large_families": dict(found.large_families),
        "other_urls": [{"fate": fate, "rule": rule or None, "count": count} for fate, rule, count in found.set_aside],
    }


def _group(name: str, group: Group) -> dict[str, Any]:
    return {name: group.shared, "page_count": group.page_count, "pages": group.pages}
