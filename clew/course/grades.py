"""Grades as text, CSV, JSON Lines or HTML. Agents and URLs come from students, and stay text in each."""

from collections.abc import Iterator, Sequence
from typing import Any

from clew.course.grading import COUNTS, FIELDS
from clew.reports.rows import as_csv, as_json_lines
from clew.reports.text import heading
from clew.system.terminal import printable

GROUPS = {"traps_entered": "Traps entered", "sections_missed": "Sections missed"}


def rendered(rows: Sequence[dict[str, Any]], format: str) -> Iterator[str]:
    """There is at least one row."""
    if format == "csv":
        return as_csv(rows, FIELDS)
    if format == "jsonl":
        return as_json_lines(rows)
    if format == "html":
        from clew.reports.html import standalone

        return standalone("grades.html", rows=rows, counts=COUNTS, groups=GROUPS)
    return (printable(line) + "\n" for line in _lines(rows))


def _lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    yield f"Graded against {rows[0]['graded_against']}, which has {rows[0]['content']:,} pages of content."
    yield ""
    width = max(len("agent"), *(len(row["agent"]) for row in rows))
    for row in ({name: name for name in FIELDS}, *rows):
        cells = (f"{'-' if row[name] is None else row[name]:>{len(name)}}" for name in COUNTS)
        yield "  ".join([f"{row['agent']:<{width}}", *cells])
    yield ""
    yield from (f"{name + ':':<16}{meaning}." for name, meaning in COUNTS.items())
    if len(rows) > 1:
        yield from ("", "For one crawler's traps, missed sections and answers, add --agent NAME.")
        return
    (row,) = rows
    for name, title in GROUPS.items():
        yield from heading(f"{title}: {len(row[name])}")
        for group in row[name]:
            yield f"{group['urls']:>7}  {group['name']}"
            yield from (f"{'':>11}{url}" for url in group["examples"])
    yield from heading("The report's answers, from what it fetched")
    yield f"Unique pages: {row['pages']}"
    yield f"Longest page: {row['longest_page'] or 'none'} ({row['longest_page_words']} words)"
    for title, counts in (("Top words", row["top_words"]), ("Subdomains", row["subdomains"])):
        yield from ("", f"{title}:", *(f"{name}, {count}" for name, count in counts.items()))
