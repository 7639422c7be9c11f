import json

import pytest

import clew
from clew.reports.compare import rendered
from clew.text.diffs import Edit
from tests import running
from tests.corpora import HOME, corpus, prose
from tests.text.sites import blog, only


@pytest.fixture
def compared(crawl_of):
    return lambda old, new: clew.compare(crawl_of(old, "old").state, crawl_of(new, "new").state)


def posts(bodies, **frame):
    return blog(lambda n: bodies.get(n, ""), **frame)


def lines(items):
    return {item.url.removeprefix(HOME): [(edit.old, edit.new) for edit in item.edits] for item in items}


def test_a_change_on_one_page_is_that_pages_wherever_it_stands_and_one_on_many_is_shown_once(compared):
    def site(price, phone, sidebar):
        return posts({1: f"<aside>Price: {price}</aside>", 2: f"<footer>Call {phone}</footer>"}, sidebar=sidebar)

    found = compared(site("10", "555 0100", "Latest: herons"), site("&lt;b>12", "555 0199", "Latest: otters"))
    assert lines(found.changed) == {
        "post/1": [("Price: 10", "Price: <b>12")],
        "post/2": [("Call 555 0100", "Call 555 0199")],
    }
    assert lines(found.templates) == {"": [("Latest: herons", "Latest: otters")]}
    assert len(found.templates[0].pages) == 9
    assert "  - Price: 10\n  + Price: <b>12\n" in "".join(rendered(found, "text"))
    assert "Price: <mark>&lt;b&gt;12</mark></bdi></ins>" in "".join(rendered(found, "html"))


def test_the_same_change_on_a_few_pages_is_the_change_of_each(compared):
    found = compared(*(posts(dict.fromkeys((1, 2, 3), f"<p>{stock}</p>")) for stock in ("In stock", "Sold out")))
    assert (list(lines(found.changed)), found.templates) == (["post/1", "post/2", "post/3"], [])


def test_a_line_that_spreads_to_the_other_pages_does_not_change_the_page_that_had_it(compared):
    notice = "<p>Subscribe to get every new post by mail.</p>"
    found = compared(blog(only(3, notice)), blog(lambda n: notice))
    assert (found.changed, found.templates[0].added_lines) == ([], ["Subscribe to get every new post by mail."])
    assert found.templates[0].pages == [f"{HOME}post/{n}" for n in (0, 1, 2, 4, 5, 6, 7)]


def test_new_markup_is_no_change_and_a_moved_line_is_shown(compared):
    old = posts({1: "<p>One two</p>", 2: "<p>First</p><p>Second</p>"})
    found = compared(old, posts({1: "One<br><b>two</b>", 2: "<p>Second<p>First"}))
    assert (lines(found.changed), found.templates) == ({"post/2": [("", "Second"), ("Second", "")]}, [])


def test_swapped_prices_are_shown_with_their_rows_or_under_their_names(compared):
    def site(tea, coffee):
        table = f"<table><tr><td>Tea<td>{tea}<tr><td>Coffee<td>{coffee}</table>"
        return posts({1: table, 2: f"<h2>Tea</h2><p>{tea}</p><h2>Coffee</h2><p>{coffee}</p>"})

    table, cards = compared(site("£5", "£7"), site("£7", "£5")).changed
    assert (table.removed_lines, table.added_lines) == (["Tea | £5", "Coffee | £7"], ["Tea | £7", "Coffee | £5"])
    assert cards.edits == [Edit("£5", "£7", "Tea"), Edit("£7", "£5", "Coffee")]


def test_a_value_that_moves_to_an_empty_cell_is_a_change(compared):
    table = "<table><tr><th>Who<th>Monday<th>Tuesday<tr><td>Ann{}</table>"
    found = compared(*(posts({1: table.format(cells)}) for cells in ("<td>x<td>", "<td><td>x")))
    assert lines(found.changed) == {"post/1": [("Ann | x | –", "Ann | – | x")]}


def test_a_table_that_lays_out_the_page_does_not_make_a_footers_change_each_pages(compared):
    def site(year):
        return blog(lambda n: f"<table><tr><td>Menu<td><h2>Part {n}</h2><p>One<p>Two<p>Copyright {year}</table>")

    found = compared(site(2024), site(2025))
    assert (found.changed, found.templates[0].added_lines) == ([], ["Copyright 2025"])


@pytest.mark.parametrize("tag", ["nav", "button", "select><option", "dialog", "div hidden", "span aria-hidden=true"])
def test_a_change_in_a_control_or_a_hidden_part_is_shown(compared, tag):
    found = compared(*(posts({1: f"<{tag}>Tea for {price}"}) for price in (5, 7)))
    assert found.changed[0].added_lines[0].startswith("Tea for 7")


def test_a_late_edit_in_a_long_paragraph_is_marked(compared):
    long = " ".join(map(prose, range(20)))
    found = compared(*(posts({1: f"<p>{long} Returns within {days} days.</p>"}) for days in (30, 7)))
    assert json.loads("".join(rendered(found, "json")))["changed"][0]["added_lines"] == [
        f"{long} Returns within 7 days."
    ]
    text = "".join(rendered(found, "text"))
    assert ("within [7] days" in text, long in text) == (True, False)
    assert "within <mark>7</mark> days" in "".join(rendered(found, "html"))


@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        ("Price: £5.50 each", "Price: £15.50 each", [["5.50"], ["15.50"]]),
        ("It is open", "Now it is open", [["It"], ["Now it"]]),
        ("open on Monday", "Not open on Monday at all", [[], ["Not", "at all"]]),
        ("価格は五百円です", "価格は六百円です", [["五"], ["六"]]),
        ("In stock", "Sold out", [[], []]),
    ],
)
def test_the_changed_words_are_marked(old, new, marks):
    shown = [pieces for _, pieces in Edit(old, new).marked()]
    assert [[text for text, changed in pieces if changed] for pieces in shown] == marks
    assert ["".join(text for text, _ in pieces) for pieces in shown] == [old, new]


def test_every_line_of_a_large_edit_can_be_read(compared):
    found = compared(posts({}), posts({1: "".join(f"<p>Rule {n}.</p>" for n in range(300))}))
    assert found.changed[0].added_lines == [f"Rule {n}." for n in range(300)]
    assert "Rule 299." in "".join(rendered(found, "html"))
    assert "and 280 more" in "".join(rendered(found, "text"))


def test_times_and_tokens_that_change_on_several_pages_are_one_change(compared):
    def site(age, seconds, price):
        noise = {n: f'<p>Reply {n}, {age}<p>Made in 0.{seconds + n}s<img src="/{n}?17986942{seconds}">' for n in (1, 2)}
        return posts(noise | {3: f"<p>Price: {price}"})

    found = compared(site("6 days ago", 10, 10), site("a week ago", 30, 12))
    assert lines(found.changed) == {"post/3": [("Price: 10", "Price: 12")]}
    assert [item.detail for item in found.templates] == ["4 lines and 2 links on 2 pages"]


def test_a_link_or_image_that_points_elsewhere_changes_its_page(compared):
    def site(n):
        return posts({
            1: f'<p><a href="/post/{n}">Buy</a></p>', 2: f'<img src="/{n}.png">', 3: f'<a href="#part{n}">Below</a>',
            4: f'<a href="/post/{n}">Post number {n}</a>', 5: f'<a href="/post/1?utm_source={n}">Same</a>',
        })  # fmt: skip

    found = compared(site(6), site(7))
    assert [[(edit.old[-5:], edit.new[-5:], edit.is_link) for edit in item.edits] for item in found.changed] == [
        [("ost/6", "ost/7", True)], [("6.png", "7.png", True)], [("part6", "part7", True)], [("ber 6", "ber 7", False)],
    ]  # fmt: skip
    assert found.changed[0].edits[0].new.startswith("Link “Buy”: ")


def test_what_a_page_tells_search_engines_is_compared(compared):
    old = posts({3: '<meta name="description" content="Herons">'})
    new = posts({1: '<meta name="robots" content="noindex">', 3: '<meta name="description" content="Otters">'})
    new["/post/2"] = '<link rel="canonical" href="/">' + new["/post/2"]
    assert [(item.detail, item.changes) for item in compared(old, new).changed] == [
        ("now noindex", {"noindex": [None, True]}),
        (f'canonical none -> "{HOME}"', {"canonical": [None, HOME]}),
        ('description "Herons" -> "Otters"', {"description": ["Herons", "Otters"]}),
    ]


def test_only_new_and_changed_documents_are_exported_on_request(crawl, threads, tmp_path):
    def exported(*arguments):
        return running.clew("export", *arguments, "--changed", "--state", state, cwd=tmp_path)

    state = crawl(corpus(tmp_path / "old", posts({1: "<p>Price: 10</p>"})), traps="rules").state
    assert len(list(clew.export("documents", state, changed=True))) == 9
    pages = posts({1: "<p>Price: 12</p>", 2: '<p>Read <a href="/new">the news</a> too.</p>'}, sidebar="Latest: otters")
    crawl(corpus(tmp_path / "new", pages | {"/new": f"<p>{prose('new')}</p>"}), traps="rules", restart=True)
    rows = map(json.loads, exported("documents").stdout.splitlines())
    assert [row["url"].removeprefix(HOME) for row in rows] == ["post/1", "post/2", "new"]
    assert "only for" in exported("pages").stderr
