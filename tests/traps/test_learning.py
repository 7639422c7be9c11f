import calendar
import re
import subprocess
import sys

import pytest

import clew
from tests.builders import build
from tests.traps.zoo import WORDS, article, layout, link, prose

HOME = "http://www.ics.uci.edu/"


def corpus_of(tmp_path, pages):
    return build("cbor", tmp_path / "corpus", {HOME + path: html for path, html in pages.items()})


def empty_months(count=100):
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
    evidence = f"the last {pages - 1} of its {pages} pages had nothing of their own"
    assert evidence in explanation.details[0]
    assert explanation.chain == [HOME, *(f"{HOME}when/{n}" for n in range(pages + 1))]
    assert f"www.ics.uci.edu/when/<n> (1): {evidence}" in crawled.report


def test_why_says_whether_a_url_never_seen_belongs_to_a_closed_family(crawl, tmp_path):
    state = crawl(corpus_of(tmp_path, empty_months() | {"about": article("about")})).state
    inside, outside = clew.why(f"{HOME}when/99", state), clew.why(f"{HOME}about", state)
    assert (inside.fate, inside.family) == (None, "URLs like www.ics.uci.edu/when/<n>")
    assert '--keep "www.ics.uci.edu/when/"' in inside.details[-1]
    assert outside.family is None


def test_the_summary_names_the_skipped_families_with_a_keep_that_undoes_each(tmp_path):
    pages = views(article, 30) | {path: html for path, html in empty_months().items() if path}
    pages[""] += link("/when/0")
    command = [sys.executable, "-m", "clew", str(corpus_of(tmp_path, pages)), "--workers", "1"]
    summary = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "URLs like www.ics.uci.edu/wiki/*?look=*" in summary
    keeps = re.findall(r'(--keep) "(.*)"', summary)
    subprocess.run([*command, *(part for keep in keeps for part in keep)], cwd=tmp_path, check=True)
    assert clew.status(tmp_path / "frontier_state").pages == len(pages)


@pytest.mark.parametrize("traps", ["rules", "off"])
def test_nothing_is_learned_unless_traps_is_all(crawl, tmp_path, traps):
    assert len(crawl(corpus_of(tmp_path, empty_months()), traps=traps).paths) == 101


def test_keep_overrules_a_closed_family_on_resuming(crawl, tmp_path):
    corpus = corpus_of(tmp_path, empty_months())
    assert len(crawl(corpus).paths) < 80
    crawled = crawl(corpus, keep="www.ics.uci.edu/when/")
    assert len(crawled.paths) == 101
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
    probed = [
        n
        for n in range(120)
        if any("sample" in line for line in clew.why(f"{HOME}story?id={n}", crawled.state).details)
    ]
    assert any(n >= 40 for n in probed)


def test_empty_pages_that_lead_to_new_text_reopen_their_family(crawl, tmp_path):
    pages = {"": layout("Index", "", [link(f"/list?letter={word}") for word in WORDS[:40]])}
    for word in WORDS[:40]:
        pages[f"list?letter={word}"] = layout("List", "", [link(f"/{word}")])
        pages[word] = article(word)
    assert {f"/{word}" for word in WORDS[:40]} <= set(crawl(corpus_of(tmp_path, pages)).paths)


def test_a_good_page_brings_back_a_skipped_url_that_it_links_to(crawl, tmp_path):
    pages = empty_months()
    pages[""] = article("home", [link("/when/0"), link("/story/0")])
    pages |= {f"story/{n}": article(n, [link(f"/story/{n + 1}")]) for n in range(40)}
    pages["story/40"] = article(40, [link(f"/when/{n}") for n in range(60)])
    assert {f"/when/{n}" for n in range(60)} <= set(crawl(corpus_of(tmp_path, pages)).paths)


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
        lambda word: layout("Page not found", prose([word], 200)),
    ],
    ids=["the same text", "noindex", "canonical", "soft 404"],
)
def test_a_view_of_every_article_is_closed_by(crawl, tmp_path, view):
    paths = crawl(corpus_of(tmp_path, views(view))).paths
    assert sum("?" not in path for path in paths) == 61
    assert sum("?" in path for path in paths) <= 15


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
    assert sum(path.startswith("/junk?") for path in paths) < 20


@pytest.mark.parametrize("step", [1, 7])
def test_the_evidence_survives_pauses_so_that_the_report_is_the_same(crawl, tmp_path, step):
    pages = views(lambda word: article(word), 25) | {path: html for path, html in empty_months().items() if path}
    pages[""] += link("/when/0")
    corpus = corpus_of(tmp_path, pages)
    whole = crawl(corpus, state=tmp_path / "whole", max_pages=1000)
    for limit in range(20, 20 + 5 * step, step):
        crawl(corpus, max_pages=limit)
    assert crawl(corpus, max_pages=1000).report == whole.report
    assert whole.result.progress.traps > 10


@pytest.mark.parametrize(("head", "most"), [('<meta name="robots" content="noindex">', 30), ("", 60)])
def test_noindex_closes_an_empty_path_family_although_articles_link_to_it(crawl, tmp_path, head, most):
    pages = {"": article("home", [link(f"/wiki/{word}") for word in WORDS[:60]])}
    for word in WORDS[:60]:
        pages[f"wiki/{word}"] = article(word, [link(f"/backlinks/{word}")])
        pages[f"backlinks/{word}"] = layout(f"Pages that link to {word}", "", head=head)
    fetched = sum(path.startswith("/backlinks/") for path in crawl(corpus_of(tmp_path, pages)).paths)
    assert fetched <= most if head else fetched == most


def test_the_days_in_a_months_grid_are_no_figures_of_its_own(crawl, tmp_path):
    pages = {"": article("home", [link("/when/2000/1")])}
    for n in range(200):
        weeks = calendar.monthcalendar(2000 + n // 12, n % 12 + 1)
        grid = "".join("<tr>" + "".join(f"<td>{day or ''}" for day in week) for week in weeks)
        onward = link(f"/when/{2000 + (n + 1) // 12}/{(n + 1) % 12 + 1}", "Next")
        pages[f"when/{2000 + n // 12}/{n % 12 + 1}"] = layout("Events", f"<table>{grid}</table>", [onward])
    assert len(crawl(corpus_of(tmp_path, pages)).paths) <= 100


def test_the_orderings_of_dated_pages_are_views_and_no_calendar(crawl, tmp_path):
    days = [f"counts?day=2024-{month:02}-{day:02}" for month in (1, 2, 3) for day in range(1, 21)]
    pages = {"": article("home", [link(f"/{day}") for day in days])}
    for day in days:
        rows = [f"<p>{prose([day, n], 12)}</p>" for n in range(3)]
        pages[day] = layout("Counts", "".join(rows), [link(f"/{day}&_sort_desc=number", "Sort")])
        pages[f"{day}&_sort_desc=number"] = layout("Counts, by number", "".join(reversed(rows)))
    paths = crawl(corpus_of(tmp_path, pages)).paths
    assert sum("sort" not in path for path in paths) == 61
    assert sum("sort" in path for path in paths) <= 15
