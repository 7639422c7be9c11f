"""The report as JSON. Within one VERSION, fields may be added, but none is removed or changes its meaning."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from clew.reports import figures as site
from clew.reports.answers import Answers, caveat, method
from clew.reports.audit import audit
from clew.reports.health import Health
from clew.reports.links import Graph
from clew.reports.unchecked import unchecked
from clew.settings import Settings
from clew.store.database import Store
from clew.store.figures import untitled

VERSION = 1


def document(store: Store, settings: Settings, found: Answers) -> dict[str, Any]:
    """The report's fields. Those that can grow with the crawl are iterators, to be read while the store is open."""
    graph = Graph(store)
    return {
        "format": "clew-report",
        "version": VERSION,
        "state": found.state.value,
        "complete": found.complete,
        "queued": found.queued,
        "unrendered_hosts": found.unrendered_hosts,
        "caveats": caveat(found),
        "left_out": [asdict(gap) for gap in found.gaps],
        "answers": plain_answers(found),
        "sections": store.meta.sections,
        "figures": asdict(site.figures(store, graph)),
        "options": {"top": settings.top, "stem": settings.stem, "count_all": settings.count_all},
        "method": dict(method(store, settings)),
        "broken_links": map(asdict, graph.bad_links()),
        "unverified_links": map(asdict, graph.bad_links(Health.UNVERIFIED)),
        "broken_anchors": map(asdict, graph.anchors.bad_links()),
        "unverified_anchors": map(asdict, graph.anchors.bad_links(Health.UNVERIFIED)),
        "unchecked_links": map(asdict, unchecked(graph, settings)),
        "redirect_chains": ([hop._asdict() for hop in chain] for chain in site.redirect_chains(store)),
        "duplicate_groups": (_group("original", group) for group in site.duplicate_groups(store)),
        "repeated_titles": (_group("title", group) for group in site.repeated_titles(store)),
        "missing_titles": untitled(store),
        **audit(graph, settings),
    }


def plain_answers(found: Answers) -> dict[str, Any]:
    plain = asdict(found)
    as_they_are = ("kinds", "most_out_links", "most_links", "longest_page", "longest_of_any_kind", "downloaded")
    return {
        "unique_pages": found.unique_pages,
        "pages_in_traps": found.pages_in_traps,
        "subdomains": dict(found.subdomains),
        **{name: plain[name] for name in as_they_are},
        "top_words": [
            row if row["pages"] else {"word": row["word"], "count": row["count"]} for row in plain["top_words"]
        ],
        "top_own_words": plain["top_own_words"],
        "traps": plain["traps"],
        "large_families": dict(found.large_families),
        "other_urls": [{"fate": fate, "rule": rule or None, "count": count} for fate, rule, count in found.set_aside],
    }


def _group(name: str, group: site.Group) -> dict[str, Any]:
    return {name: group.shared, "page_count": group.page_count, "pages": group.pages}


def as_json(fields: Mapping[str, Any]) -> Iterator[str]:
    """One JSON object in ASCII, so safe on any terminal. A field that is an iterator is streamed, an item a line."""
    for number, (name, value) in enumerate(fields.items()):
        yield f"{',' if number else '{'}\n  {json.dumps(name)}: "
        if isinstance(value, Iterator):
            opening = "["
            for item in value:
                yield f"{opening}\n    {json.dumps(item)}"
                opening = ","
            yield "[]" if opening == "[" else "\n  ]"
        else:
            yield json.dumps(value, indent=2).replace("\n", "\n  ")
    yield "\n}\n"
