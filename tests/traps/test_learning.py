import calendar
import re
import subprocess
import sys
from unittest.mock import patch

import pytest

import clew
from benchmarks.scoreboard import simulator, sites
from clew.engine.pipeline import Pipeline
from clew.models import Verdict
from tests.builders import build
from tests.server import Reply, Site
from tests.traps.zoo import WORDS, article, layout, link, prose

HOME = "http://www.ics.uci.edu/"


def corpus_of(tmp_path, pages):
    return build("cbor", tmp_path / "corpus", {HOME + path: html for path, html in pages.items()})


def empty_months(count=200):
    pages = {"": article("home", [link("/when/0")])}
    return pages | {
        f"when/{n}": layout(f"Month {n}", "<p>No events.</p>", [link(f"/when/{n + 1}")]) for n in range(count)
    }


def views(view, count=60):
    """Articles that each link to a view of themselves."""
    pages = {"": article("home", [link(f"/wiki/{word}") for word in WORDS[:count]])}
    for word in WORDS[:count]:
        pages[f"wiki/{word}"] = article(word, [link(f"/wiki/{word}?look=other")])
        pages[f"wiki/{word}?look=other"] = view(word)
    return pages


def test_why_gives_the_family_the_evidence_in_figures_and_the_way_from_the_seed(crawl, tmp_path):
    crawled = crawl(corpus_of(tmp_path, empty_months()))
    (skipped,) = [row for row in crawled.rows("skipped") if row["trap"]]
    explanation = clew.why(skipped["url"], crawled.state)
    assert (explanation.fate, explanation.rule) == ("skipped", "barren-family")
    assert explanation.family == skipped["family"] == "URLs like www.ics.uci.edu/when/<n>"
    pages = len(crawled.paths) - 1
    evidence = f"only 1 of its {pages} pages had new content"
    assert evidence in explanation.details[0]
    assert explanation.chain == [HOME, *(f"{HOME}when/{n}" for n in range(pages + 1))]
    assert f"www.ics.uci.edu/when/<n> (1): {evidence}" in crawled.report


def test_why_says_whether_a_url_never_seen_belongs_to_a_closed_family(crawl, tmp_path):
    state = crawl(corpus_of(tmp_path, empty_months() | {"about": article("about")})).state
    inside, outside = clew.why(f"{HOME}when/199", state), clew.why(f"{HOME}about", state)
    assert (inside.fate, inside.family) == (None, "URLs like www.ics.uci.edu/when/<n>")
    assert '--keep "www.ics.uci.edu/when/"' in inside.details[-1]
    assert outside.family is None


def test_the_summary_names_the_skipped_families_with_a_keep_that_undoes_each(tmp_path):
    pages = views(article, 60) | {path: html for path, html in empty_months().items() if path}
    pages[""] += link("/when/0")
    command = [sys.executable, "-m", "clew", str(corpus_of(tmp_path, pages)), "--workers", "1"]
    summary = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "URLs like www.ics.uci.edu/wiki/**?look=*" in summary
    keeps = re.findall(r'(--keep) "(.*)"', summary)
    subprocess.run([*command, *(part for keep in keeps for part in keep)], cwd=tmp_path, check=True)
    assert clew.status(tmp_path / "frontier_state").pages == len(pages)


@pytest.mark.parametrize("traps", ["rules", "off"])
def test_nothing_is_learned_unless_traps_is_all(crawl, tmp_path, traps):
    assert len(crawl(corpus_of(tmp_path, empty_months()), traps=traps).paths) == 201


def test_keep_overrules_a_closed_family_on_resuming(crawl, tmp_path):
    corpus = corpus_of(tmp_path, empty_months())
    assert len(crawl(corpus).paths) < 150
    crawled = crawl(corpus, keep="www.ics.uci.edu/when/")
    assert len(crawled.paths) == 201
    assert crawled.result.progress.traps == 0


def test_keep_overrules_a_rule_on_resuming(crawl, tmp_path):
    corpus = corpus_of(tmp_path, {"": link("/a/7/edit"), "a/7/edit": article("deep")})
    assert crawl(corpus).paths == ["/"]
    assert crawl(corpus, keep="www.ics.uci.edu/a/").paths == ["/", "/a/7/edit"]


def test_a_good_sample_reopens_a_family_with_the_urls_that_it_had_skipped(crawl, tmp_path):
    pages = {
        "": layout("Home", "", [link("/all")]),
        "all": layout("Home", "", [link(f"/story?id={n}") for n in range(120)]),
    }
    pages |= {f"story?id={n}": layout("Story", "<p>Withdrawn.</p>") if n < 40 else article(n) for n in range(120)}
    crawled = crawl(corpus_of(tmp_path, pages))
    assert {f"/story?id={n}" for n in range(40, 120)} <= set(crawled.paths)
    whys = [clew.why(f"{HOME}story?id={n}", crawled.state) for n in range(40, 120)]
    assert any("sample" in line for why in whys for line in why.details)


def test_empty_pages_that_lead_to_new_text_reopen_their_family(crawl, tmp_path):
    pages = {"": layout("Index", "", [link(f"/list?letter={word}") for word in WORDS[:40]])}
    for word in WORDS[:40]:
        pages[f"list?letter={word}"] = layout("List", "", [link(f"/{word}")])
        pages[word] = article(word)
    assert {f"/{word}" for word in WORDS[:40]} <= set(crawl(corpus_of(tmp_path, pages)).paths)


@pytest.mark.parametrize(
    "view",
    [
        lambda word: layout(f"Printing {word}", f"<p>{prose(word)}</p>"),
        lambda word: layout(
            "Old", f"<p>{prose(word)}</p>{prose([word], 36)}", head='<meta name="robots" content="noindex">'
        ),
        lambda word: layout(
            "Old", f"<p>{prose(word)}</p>{prose([word], 36)}", head=f'<link rel="canonical" href="/wiki/{word}">'
        ),
    ],
    ids=["the same text", "noindex", "canonical"],
)
def test_a_view_of_every_article_is_closed_by(crawl, tmp_path, view):
    paths = crawl(corpus_of(tmp_path, views(view))).paths
    assert sum("?" not in path for path in paths) == 61
    assert sum("?" in path for path in paths) <= 30


def test_a_view_that_says_something_new_stays_open(crawl, tmp_path):
    assert len(crawl(corpus_of(tmp_path, views(lambda word: article([word], words=200)))).paths) == 121


def test_one_empty_script_does_not_condemn_another_with_the_same_parameter(crawl, tmp_path):
    junk, real = [f"junk?id={n}" for n in range(60)], [f"real?id={n}" for n in range(60)]
    pages = {
        "": layout("Home", "", [link("/all")]),
        "all": layout("Home", "", [link(f"/{path}") for path in ["junk", "real", *junk, *real]]),
    }
    pages |= {path: layout("Junk", "") for path in ["junk", "real", *junk]} | {
        path: article(path, words=12) for path in real
    }
    paths = crawl(corpus_of(tmp_path, pages)).paths
    assert {f"/{path}" for path in real} <= set(paths)
    assert sum(path.startswith("/junk?") for path in paths) < 30


@pytest.mark.parametrize("step", [1, 7])
def test_the_evidence_survives_pauses_so_that_the_report_is_the_same(crawl, tmp_path, step):
    pages = views(lambda word: article(word), 45) | {path: html for path, html in empty_months().items() if path}
    pages[""] += link("/when/0")
    corpus = corpus_of(tmp_path, pages)
    whole = crawl(corpus, state=tmp_path / "whole", max_pages=1000)
    for limit in range(20, 20 + 5 * step, step):
        crawl(corpus, max_pages=limit)
    assert crawl(corpus, max_pages=1000).report == whole.report
    assert whole.result.progress.traps > 10


def test_the_days_in_a_months_grid_are_no_figures_of_its_own(crawl, tmp_path):
    pages = {"": article("home", [link("/when/2000/1")])}
    for n in range(200):
        weeks = calendar.monthcalendar(2000 + n // 12, n % 12 + 1)
        grid = "".join("<tr>" + "".join(f"<td>{day or ''}" for day in week) for week in weeks)
        onward = link(f"/when/{2000 + (n + 1) // 12}/{(n + 1) % 12 + 1}", "Next")
        pages[f"when/{2000 + n // 12}/{n % 12 + 1}"] = layout("Events", f"<table>{grid}</table>", [onward])
    assert len(crawl(corpus_of(tmp_path, pages)).paths) <= 150


def test_the_orderings_of_dated_pages_are_views_and_no_calendar(crawl, tmp_path):
    days = [f"counts?day=2024-{month:02}-{day:02}" for month in (1, 2, 3) for day in range(1, 21)]
    pages = {"": article("home", [link(f"/{day}") for day in days])}
    for day in days:
        rows = [f"<p>{prose([day, n], 12)}</p>" for n in range(3)]
        pages[day] = layout("Counts", "".join(rows), [link(f"/{day}&_sort_desc=number", "Sort")])
        pages[f"{day}&_sort_desc=number"] = layout("Counts, by number", "".join(reversed(rows)))
    paths = crawl(corpus_of(tmp_path, pages)).paths
    assert sum("sort" not in path for path in paths) == 61
    assert sum("sort" in path for path in paths) <= 30


def test_pages_read_inside_a_trap_are_counted_apart_and_add_no_words_documents_or_hits(crawl, tmp_path):
    crawled = crawl(corpus_of(tmp_path, empty_months()))
    trapped = [row["url"] for row in crawled.rows("pages") if row["kind"] == "trap"]
    assert len(trapped) == len(crawled.paths) - 3 == clew.summary(crawled.state)["answers"]["pages_in_traps"]
    assert f"Unique pages: {len(crawled.paths)}" in crawled.report
    assert f"Read inside traps: {len(trapped)}. Outside traps: 3." in crawled.report
    assert {"word": "events", "count": 2} in crawled.rows("words")
    assert len(crawled.rows("documents")) == 3
    assert len(clew.search("events", crawled.state, limit=100)) <= 2


def test_forms_redirects_and_calendar_files_add_no_words_or_documents(crawl):
    form = f"<p>{prose('rules', 36)}</p><form><textarea></textarea></form>"
    routes = {"/": article("home", [link(f"/shop/{word}/") for word in WORDS[:3]])}
    for word in WORDS[:3]:
        routes[f"/shop/{word}/"] = article(word, map(link, ["review", "admin", "old", "?ical=1"]))
        routes[f"/shop/{word}/review"] = article(word) + form
        routes[f"/shop/{word}/admin"] = layout(f"Manage {word}", '<form>Password <input type="password"></form>')
        routes[f"/shop/{word}/old"] = f'<meta http-equiv="refresh" content="0; url=/shop/{word}/">Moved to {word}'
        routes[f"/shop/{word}/?ical=1"] = Reply(
            f"BEGIN:VCALENDAR\n{prose([word])}", headers={"content-type": "text/calendar"}
        )
    with Site(routes) as site:
        crawled = crawl(site.url(), delay=0)
    assert len(crawled.paths) == len(routes)
    articles = [site.url(path) for path in routes if path.endswith("/")]
    assert [row["url"] for row in crawled.rows("documents") if row["kind"] != "duplicate"] == articles


def test_a_sign_in_box_on_every_page_makes_none_of_them_a_form(crawl):
    box = '<form><input type="password"></form>'
    routes = {f"/{word}": layout(word, box) for word in WORDS[:5]}
    with Site(routes | {"/": article("home", map(link, routes)) + box}) as site:
        assert len(crawl(site.url(), delay=0).rows("documents")) == 6


def test_asking_the_judge_changes_nothing():
    plain = simulator.score(sites.zoo("void", "wiki"), simulator.ParsedPages())
    process = Pipeline.process

    def ask_first(pipeline, entry, result):
        judge = pipeline.judge
        for each in list(pipeline.frontier.claimed.values())[:3]:
            judge.verdict(each), judge.credit(each), judge.doubt(each)
        if not isinstance(result, Verdict):
            judge.next_probe(entry, result), judge.samples()
        process(pipeline, entry, result)

    with patch.object(Pipeline, "process", ask_first):
        assert simulator.score(sites.zoo("void", "wiki"), simulator.ParsedPages()) == plain
