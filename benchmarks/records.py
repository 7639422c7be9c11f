"""Score `export records`, with no selectors, against what real applications hold in their own databases.

A field is found if one column of one table is right on 98% of its pages. Values must be equal but for white space.
Of running text only the letters and digits are compared, since applications change its punctuation.
"""

import argparse
import json
import re
import sqlite3
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import clew
from benchmarks.applications import APPLICATIONS
from benchmarks.applications.processes import run
from benchmarks.applications.proxy import proxy

FOUND = 0.98
Truth = Iterator[tuple[str, dict[str, Any]]]  # a page's path, and its fields: a value, or a list with one for each item


def _query(file: Path, query: str) -> list[Any]:
    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()


def _paths(home: Path) -> list[str]:
    return [paths[0] for paths in json.loads((home / "real_pages.json").read_text())]


def oscar(home: Path) -> Truth:
    query = """
        SELECT p.slug || '_' || p.id, title, upc, c.name, price, p.description, k.name FROM catalogue_product p
        JOIN catalogue_productclass c ON c.id = product_class_id JOIN partner_stockrecord s ON s.product_id = p.id
        JOIN catalogue_productcategory j ON j.product_id = p.id JOIN catalogue_category k ON k.id = category_id
    """
    for slug, title, upc, kind, price, text, category in _query(home / "site.sqlite", query):
        fields = {"title": title, "upc": upc, "type": kind, "price": f"£{price}", "category": category}
        yield f"catalogue/{slug}/", fields | {"text": re.sub("</?p>", " ", text)}


def machina(home: Path) -> Truth:
    query = """
        SELECT f.slug || '-' || f.id || '/topic/' || t.slug || '-' || t.id, t.subject, f.name, u.username, content
        FROM forum_conversation_post p JOIN forum_conversation_topic t ON t.id = topic_id
        JOIN forum_forum f ON f.id = forum_id JOIN auth_user u ON u.id = p.poster_id ORDER BY p.created
    """
    threads = defaultdict(list)
    for path, title, board, *post in _query(home / "site.sqlite", query):
        threads[path, title, board].append(post)
    for (path, title, board), posts in threads.items():
        posters, texts = map(list, zip(*posts[:15], strict=True))  # of its first page
        yield f"forum/{path}/", {"title": title, "board": board, "poster": posters, "text": texts}


def wordpress(home: Path) -> Truth:
    posts = json.loads((home / "posts.json").read_text())
    paths = [path for path in _paths(home) if not re.search(r"/(comment-page-)?\d+/$", path)]
    for path, post in zip(paths, posts, strict=True):
        day, comments = datetime.fromisoformat(post["post_date"]), post["comments"][:5]
        if post["post_type"] == "post":
            yield path, {
                "title": post["post_title"], "date": f"{day:%B} {day.day}, {day.year}", "category": post["category"],
                "tags": ", ".join(sorted(post["tags_input"])), "text": post["post_content"].split("<!--")[0],
                "commenter": [each["comment_author"] for each in comments],
                "comment text": [each["comment_content"] for each in comments],
            }  # fmt: skip


def mediawiki(home: Path) -> Truth:
    query = """
        SELECT page_title, old_text FROM page JOIN slots ON slot_revision_id = page_latest
        JOIN content ON content_id = slot_content_id JOIN text ON 'tt:' || old_id = CAST(content_address AS TEXT)
        WHERE page_namespace = 0
    """
    for name, source in _query(home / "my_wiki.sqlite", query):
        if match := re.fullmatch(r"(.*)\[\[Category:(\w+)]]\s*", source, re.DOTALL):
            text = re.sub("== (.*) ==", r"\1 [edit]", match[1])
            yield f"index.php/{name}", {"title": name.replace("_", " "), "category": match[2], "text": text}


def dokuwiki(home: Path) -> Truth:
    for file in sorted((home / "pages").rglob("*.txt")):
        name = ":".join(file.relative_to(home / "pages").with_suffix("").parts)
        _, title, text = file.read_text().split("======")
        changed = f"{datetime.fromtimestamp(file.stat().st_mtime, UTC):%Y/%m/%d %H:%M}"
        text = re.sub(r"\[\[.*:", "", text)
        yield f"doku.php?id={name}", {"title": title, "name": name, "modified": changed, "text": text}


def fossil(home: Path) -> Truth:
    query = "SELECT uuid, comment, user, datetime(mtime) FROM event JOIN blob ON rid = objid WHERE type = 'ci'"
    for commit, comment, user, date in _query(home / "project.fossil", query):
        yield f"info/{commit[:16]}", {"hash": commit, "comment": comment, "user": user, "date": date}


TRUTHS = {each.__name__: each for each in (oscar, machina, wordpress, mediawiki, dokuwiki, fossil)}


def _plain(field: str, value: str | None) -> str:
    return re.sub(r"\W", "", value or "") if field.endswith("text") else " ".join((value or "").split())


def score(name: str, folder: Path, state: Path) -> dict[str, tuple[float, str]]:
    """For each true field, the share of its crawled pages on which the best column is right, and that column."""
    with APPLICATIONS[name].open(folder) as site, proxy(site) as served:
        options = ["--state", str(state), "--delay", "0", "--render", "never", "--quiet"]
        variables = {"PYTHONPATH": str(Path(__file__).parents[1]), "http_proxy": served.url, "no_proxy": ""}
        run([sys.executable, "-m", "clew", "crawl", site.seed, *options], state.parent, **variables)
    crawled = {row["final_url"] for row in clew.export("pages", state) if row["kind"] in ("prose", "data")}
    cells: dict[str, dict[str, list[str | None]]] = defaultdict(lambda: defaultdict(list))
    for row in clew.export("records", state):
        for column, value in row.items():
            cells[f"{row['table']}.{column}"][row["url"]].append(value)
    wanted, spellings = defaultdict(list), {url: urls for urls in site.real_pages.values() for url in urls}
    for path, fields in TRUTHS[name](folder / name):
        for field, value in fields.items():
            if urls := spellings[site.seed + path] & crawled:
                wanted[field].append((urls, [_plain(field, it) for it in ([value] if type(value) is str else value)]))

    def share(field: str, column: str) -> float:
        found = (
            [[_plain(field, it) for it in cells[column].get(url, ())] for url in urls] for urls, _ in wanted[field]
        )
        return sum(values in each for (_, values), each in zip(wanted[field], found, strict=True)) / len(wanted[field])

    return {field: max((share(field, column), column) for column in cells) for field in wanted}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.records", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the applications and their cached answers are kept")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(TRUTHS)} (default: all)")
    arguments = parser.parse_args()
    for name in arguments.names or TRUTHS:
        with tempfile.TemporaryDirectory() as scratch:
            scores = score(name, arguments.folder, Path(scratch, "state"))
        print(f"{name}: {sum(share >= FOUND for share, _ in scores.values())} of {len(scores)} fields")
        for field, (share, column) in scores.items():
            print(f"  {field:14} {share:7.1%}  {column}", flush=True)


if __name__ == "__main__":
    main()
