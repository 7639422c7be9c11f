"""Writing grades in every format. User agents and URLs come from students, so each format escapes them."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from clew.reports.html import standalone
from clew.reports.rows import as_csv, as_json_lines
from clew.reports.text import heading
from clew.system.files import new_folder, write_text
from clew.system.terminal import printable

COUNTS = {
    "requests": "All of the crawler's requests",
    "pages": "Unique URLs that answered 200, ignoring fragments",
    "content_missed": "Content pages that were not fetched, even as a duplicate",
    "traps_fetched": "Distinct trap URLs requested",
    "repeats": "Requests for a page already fetched, under any spelling of its URL",
    "out_of_scope": "Requests outside the domains, or for URLs that are not http or https",
    "too_soon": "Requests sooner than the politeness delay after the last to the same host; unknown without times",
    "unjudged": "Fetched pages that are not known to be either traps or harmless",
    "not_in_corpus": "URLs logged with status 200 that this corpus lacks; the answers leave them out",
    "earlier_runs": "Runs in its log before the last, which are not graded",
}
GROUPS = {"traps_entered": "Traps entered", "sections_missed": "Sections missed"}


def rendered(rows: Sequence[dict[str, Any]], format: str) -> Iterable[str]:
    """Format the grades. `rows` must have at least one row, and exactly one for Gradescope."""
    if format == "csv":
        return as_csv(rows, list(rows[0]))
    if format == "jsonl":
        return as_json_lines(rows)
    if format == "html":
        return standalone("grades.html", rows=rows, counts=COUNTS, groups=GROUPS)
    text = (printable(line) + "\n" for line in _lines(rows))
    return for_gradescope("".join(text), rows[0]["score"], rows[0]["marks"]) if format == "gradescope" else text


def for_gradescope(output: str, score: float = 0, marks: Iterable[dict[str, Any]] = ()) -> list[str]:
    """The contents of results.json."""
    tests = [{key.replace("reason", "output"): value for key, value in mark.items()} for mark in marks]
    plain = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")
    return [json.dumps({"score": score, "output": output, "tests": tests, **plain}, indent=1), "\n"]


def write_feedback(folder: Path, rows: Sequence[dict[str, Any]]) -> None:
    """One text file for each crawler. The number keeps apart the names that differ only in case or punctuation."""
    with new_folder(folder) as draft:
        for number, row in enumerate(rows, 1):
            name = re.sub(r"\W+", "-", row["agent"]).strip("-")[-60:]
            write_text(draft / f"{number:03}-{name}.txt", rendered([row], "text"))


def group_lines(groups: Iterable[dict[str, Any]]) -> Iterator[str]:
    for group in groups:
        yield f"{group['urls']:>7}  {group['name']}"
        yield from (f"{'':>11}{url}" for url in group["examples"])


def _lines(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    yield f"Graded against {rows[0]['graded_against']}, which has {rows[0]['content']:,} pages of content."
    yield ""
    width = max(len("agent"), *(len(row["agent"]) for row in rows))
    for row in ({name: name for name in rows[0]}, *rows):
        cells = (f"{'-' if row[name] is None else row[name]:>{len(name)}}" for name in ("score", *COUNTS))
        yield "  ".join([f"{row['agent']:<{width}}", *cells])
    yield ""
    yield from (f"{name + ':':<16}{meaning}." for name, meaning in COUNTS.items())
    if len(rows) > 1:
        yield from ("", "For each crawler's points, traps, missed sections and answers, add --feedback DIR.")
        return
    (row,) = rows
    yield from heading(f"Score: {row['score']:g} of {row['max_score']:g}")
    yield from ("{score:>7g} of {max_score:<3g} {name}: {reason}".format(**mark) for mark in row["marks"])
    for name, title in GROUPS.items():
        yield from heading(f"{title}: {len(row[name])}")
        yield from group_lines(row[name])
    yield from heading("The report's answers, from what it fetched")
    yield f"Unique pages: {row['pages']}"
    yield f"Longest page: {row['longest_page'] or 'none'} ({row['longest_page_words']} words)"
    for title, counts in (("Top words", row["top_words"]), ("Subdomains", row["subdomains"])):
        yield from ("", f"{title}:", *(f"{name}, {count}" for name, count in counts.items()))
