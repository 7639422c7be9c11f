"""A check's result for people and for CI. Each format gives lines, and shows a template's mistake once."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from urllib.parse import quote

from clew.archives.built import NO_ADDRESS
from clew.reports.answers import plural
from clew.reports.check import Check
from clew.reports.faults import Fault, relative
from clew.reports.html import environment
from clew.reports.text import bad_link_lines
from clew.system.terminal import printable

MAX_SHOWN_UNVERIFIED = 3  # unverified links


def as_text(found: Check) -> Iterator[str]:
    if found.faults:
        yield "Faults:"
        yield from (f"  {line}" for _, lines in _findings(found) for line in lines)
        yield ""
    yield from _shown(_notes(found))
    yield from _shown(f"The check is not complete. {each}" for each in found.unfinished)
    yield summary(found)


def as_json(found: Check) -> list[str]:
    return json.dumps({"passed": found.passed, **asdict(found)}, indent=2).split("\n")


def as_github(found: Check) -> Iterator[str]:
    """Workflow commands. All that a site wrote is inside one, escaped, so it cannot start another."""
    for fault, lines in _findings(found):
        file = fault.file and relative(fault.file, os.environ.get("GITHUB_WORKSPACE") or os.getcwd())
        place = {"file": file, "line": fault.line, "title": "Broken link"}
        properties = ",".join(f"{name}={_escaped(str(value), ':,')}" for name, value in place.items() if value)
        yield f"::error {properties}::{'%0A'.join(map(_escaped, lines))}"
    yield from (f"::error title=Incomplete check::{_escaped(each)}" for each in _shown(found.unfinished))
    if notes := "%0A".join(map(_escaped, _shown(_notes(found)))):
        yield f"::notice::{notes}"
    yield summary(found)


def as_junit(found: Check) -> list[str]:
    parts = {"findings": _findings(found), "unfinished": [*_shown(found.unfinished)], "notes": _shown(_notes(found))}
    xml = environment().get_template("junit.xml").render(parts, now=datetime.now(UTC))
    return re.sub("[\ufffe\uffff]", "\ufffd", xml).encode("ascii", "xmlcharrefreplace").decode().split("\n")


FORMATS = {"text": as_text, "json": as_json, "junit": as_junit, "github": as_github}


def summary(found: Check) -> str:
    rest = ((len(found.ignored), "ignored"), (len(found.unverified), "unverified"))
    counts = f"{plural(len(found.faults), 'fault')} in {found.checked:,} links and anchors"
    return f"{counts} on {plural(found.pages, 'page')}{''.join(f'; {n:,} {what}' for n, what in rest if n)}."


def _findings(found: Check) -> list[tuple[Fault, list[str]]]:
    """Each fault, or the first of each group, with the lines that describe it."""
    groups: dict[tuple[str, str], list[Fault]] = {}
    for fault in found.faults:
        groups.setdefault((fault.group or fault.url, fault.reason), []).append(fault)
    findings = []
    for first, *rest in groups.values():
        lines = list(bad_link_lines(first))
        if first.file:
            lines[1] += f" ({first.file}:{first.line})" if first.line else f" ({first.file})"
        if rest:
            lines.append(f"  and {len(rest):,} more like it, each on its own page: {first.group}")
        findings.append((first, list(_shown(lines))))
    return findings


def _notes(found: Check) -> Iterator[str]:
    for link in found.unverified[:MAX_SHOWN_UNVERIFIED]:
        yield f"Unverified (not counted as a fault): {next(bad_link_lines(link))}"
    if found.unverified[MAX_SHOWN_UNVERIFIED:]:
        yield f"{len(found.unverified) - MAX_SHOWN_UNVERIFIED:,} more unverified. --format json lists them."
    yield from (group.summary for group in found.unchecked)
    if found.unchecked_anchors:
        yield f"{plural(found.unchecked_anchors, 'anchor')} not checked, in files or in pages that were not read."
    yield from found.cautions


def _shown(lines: Iterable[str]) -> Iterator[str]:
    """A folder that was given no address has its URLs shown as paths."""
    return (printable(line.replace(NO_ADDRESS, "/")) for line in lines)


def _escaped(text: str, further: str = "") -> str:
    return re.sub(f"[%{further}]", lambda match: quote(match[0]), text)
