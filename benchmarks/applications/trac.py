"""Trac, an issue tracker: 150 tickets with comments, 40 wiki pages with revisions, and four milestones."""

import json
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.applications.content import PEOPLE, TAGS, Writer
from benchmarks.applications.processes import run, server
from benchmarks.applications.site import Application, RealPages

TICKETS, ARTICLES = 150, 40
FILL = """
import json, sys
from datetime import datetime, timedelta
from trac.env import Environment
from trac.ticket.model import Ticket
from trac.wiki.model import WikiPage

project, content = Environment("project"), json.load(sys.stdin)
for name, versions in content["wiki"].items():
    page = WikiPage(project, name)
    for text, author, date in versions:
        page.text = text
        page.save(author, "Edited", datetime.fromisoformat(date))
for fields, date, comments in content["tickets"]:
    ticket, opened = Ticket(project), datetime.fromisoformat(date)
    ticket.populate(fields)
    ticket.insert(opened)
    for days, (author, text) in enumerate(comments, 1):
        ticket.save_changes(author, text, opened + timedelta(days))
"""


def install(home: Path) -> RealPages:
    run([home / "venv/bin/trac-admin", "project", "initenv", "Handbook", "sqlite:db/trac.db"], home)
    writer = Writer("trac")
    wiki = {}
    for _ in range(ARTICLES):
        title, versions = writer.title(), writer.revisions(3)
        wiki[title.title().replace(" ", "")] = [
            ("\n\n".join([f"= {title} =", *version]), writer.choice(PEOPLE), date.isoformat())
            for version, date in zip(versions, writer.dates(len(versions)), strict=True)
        ]
    links = "".join(f" * [wiki:{name}]\n" for name in wiki)
    wiki["WikiStart"] = [(f"{writer.paragraph()}\n\n{links}", "alice", "2023-01-01T00:00:00+00:00")]
    tickets = []
    for date in writer.dates(TICKETS):
        fields = {
            "summary": writer.title(),
            "description": writer.paragraph(),
            "reporter": writer.choice(PEOPLE),
            "owner": writer.choice(PEOPLE),
            "keywords": writer.choice(TAGS),
            "type": writer.choice(["defect", "enhancement", "task"]),
            "priority": writer.choice(["critical", "major", "minor"]),
            "component": f"component{writer.randint(1, 2)}",
            "milestone": f"milestone{writer.randint(1, 4)}",
        }
        fields |= writer.choice([{"status": "new"}, {"status": "closed", "resolution": "fixed"}])
        comments = [(writer.choice(PEOPLE), text) for text in writer.paragraphs(writer.randint(0, 4))]
        tickets.append((fields, date.isoformat(), comments))
    run([home / "venv/bin/python", "-c", FILL], home, json.dumps({"wiki": wiki, "tickets": tickets}))

    pages = [[f"wiki/{name}", f"wiki/{name}?version=3"] for name in wiki if name != "WikiStart"]
    return [["", "wiki", "wiki/WikiStart"], *pages, *([f"ticket/{n + 1}"] for n in range(TICKETS))]


def serve(home: Path, port: int) -> AbstractContextManager[None]:
    options = ["--single-env", "--hostname", "127.0.0.1", "--port", str(port)]
    return server([home / "venv/bin/tracd", *options, "project"], home, port)


APPLICATION = Application("trac", install, serve, pypi=("Trac==1.6", "setuptools<80"), unseen=True)
