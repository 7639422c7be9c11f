"""Tables that are found with no selectors."""

import json

import pytest

from clew.api import opened
from clew.records.tables import found_tables
from tests.corpora import HOME, prose
from tests.records.sites import COLOURS, NAMES, column, framed, products, shop, site, weight

EACH = range(len(NAMES))


@pytest.fixture
def records(crawl, tmp_path, threads):
    return lambda pages: crawl(site(tmp_path / "corpus", pages), traps="off").rows("records")


def test_a_shop_gives_a_row_for_each_product_and_nothing_else(records):
    rows = records(shop())
    assert len(rows) == len(NAMES)
    assert rows[0] == {
        "url": f"{HOME}product/Bodev", "table": "product", "page_title": "Bodev | Shop", "heading": "Bodev",
        "price": "£3.50", "photo_src": f"{HOME}img/3.jpg", "colour": "red", "weight": None, "stock_number": "003",
        "about": prose("Bodev"),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("outer", "pair"),
    [
        ("table", "<tr><th>{}<td>{}"),
        ("table", "<tr><td>{}<td>{}"),
        ("table", '<tr class="row{parity}"><td><b>{}:</b><td><span>{}</span>'),
        ("dl", "<dt>{}<dd>{}"),
        ("dl", "<div><dt>{}<dd>{}</dd></div>"),
        ("ul", "<li><em>{}</em>: {}"),
        ("ul", "<li>{}: {}"),
        ("ul", "<li><strong>{}</strong> {}"),
        ("div", "<p>{}：{}</p>"),
        ("p", "<b>{}:</b> {}<br>"),
        ("p", "{}: {}<br>"),
        ("p", "{}: {} | "),
        ("pre", "{}: {}\n"),
        ("div", '<div class="spec"><span class="k">{}</span><span class="v">{}</span></div>'),
        ("div", '<span class="k">{}</span><span class="v">{}</span>'),
        ("div", "<h3>{}</h3><p>{}</p>"),
        ("div", "<section><h3>{}</h3><p>{}</p></section>"),
    ],
)
def test_a_label_names_its_value_and_an_optional_one_shifts_nothing(records, outer, pair):
    def body(n):
        values = {
            "Weight": weight(n),
            "Colour": COLOURS[n % 3],
            "Size": f"{n} cm" if n % 7 == 0 else None,
            "Code": n + 1,
        }
        pairs = [(label, value) for label, value in values.items() if value]
        return f"<{outer}>{''.join(pair.format(*each, parity=at % 2) for at, each in enumerate(pairs))}</{outer}>"

    rows = records(products(body))
    assert column(rows, "weight") == [weight(n) for n in EACH]
    assert column(rows, "colour") == [COLOURS[n % 3] for n in EACH]
    assert column(rows, "size") == [f"{n} cm" if n % 7 == 0 else None for n in EACH]
    assert column(rows, "code") == [str(n + 1) for n in EACH]


@pytest.mark.parametrize(
    "field",
    [
        '<span class="{}">{}</span>',
        '<div class="field {}">{}</div>',
        '<div><span class="{}">{}</span></div>',
        '<p id="{}">{}</p>',
        '<p itemprop="{}">{}</p>',
    ],
)
def test_markup_names_a_value_and_an_optional_one_shifts_nothing(records, field):
    def body(n):
        values = {"weight": weight(n), "size": f"{n} cm" if n % 4 else None, "code": n + 1}
        return f"<div>{''.join(field.format(name, value) for name, value in values.items() if value)}</div>"

    rows = records(products(body))
    assert column(rows, "weight") == [weight(n) for n in EACH]
    assert column(rows, "code") == [str(n + 1) for n in EACH]


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (lambda n: f'<p class="{COLOURS[n % 3]}">{n} left</p>', lambda n: f"{n} left"),
        (lambda n: f'<p class="s">{"Re: " * (n % 2)}topic {n}</p>', lambda n: f"{'Re: ' * (n % 2)}topic {n}"),
        (lambda n: f'<p><span class="c">£</span>{n}<sup>.99</sup></p>', lambda n: f"£{n}.99"),
        (lambda n: f'<p>By <a href="/u">{NAMES[n % 4]}</a> on <time>{n} May</time></p>', lambda n: NAMES[n % 4]),
        (lambda n: f"<p>{NAMES[n % 4]} · {n} May · {n % 5} min</p>", lambda n: f"{n} May"),
        (lambda n: f"<table><tr><th>Size<th>Age<tr><td>{n} cm<td>{n + 5}</table>", lambda n: str(n + 5)),
        (lambda n: '<b class="sale">Sale</b>' * (n % 2) + f"<b>{n}</b>", str),
        (
            lambda n: f"<div>{f'<p>Part <i>{n}</i>.</p>' * (n % 3 + 1)}</div>",
            lambda n: "\n".join([f"Part {n}."] * (n % 3 + 1)),
        ),
        (
            lambda n: "".join(f'<a class="tag" href="/t">t{k}</a>' for k in range(n % 3 + 1)),
            lambda n: "\n".join(f"t{k}" for k in range(n % 3 + 1)),
        ),
        (
            lambda n: "".join(f'<div class="stat"><b>{n + k}</b><i>{c}</i></div>' for k, c in enumerate(COLOURS)),
            lambda n: str(n + 1),
        ),
        (lambda n: f"<p>{n} May</p>" + f"<p>{prose(n)}</p>" * (n % 3 + 1), lambda n: f"{n} May"),
    ],
)
def test_one_column_holds_the_value(records, body, value):
    rows = records(products(body))
    assert [value(n) for n in EACH] in [column(rows, name) for name in rows[-1]]


@pytest.mark.parametrize(
    "others",
    [
        lambda near: f'<a class="next" href="{near[0]}">{near[0]}</a>',
        lambda near: f'<p class="next">Next: <a href="{near[0]}">{near[0]}</a></p>',
        lambda near: f"<nav><span>{near[0]}</span></nav>",
        lambda near: "<ul>" + "".join(f'<li><a href="{each}">{each}</a>' for each in near) + "</ul>",
        lambda near: "".join(
            f'<div class="card"><a href="{each}">{each}</a><p>Only £{each}</p></div>' for each in near
        ),
        lambda near: f'<aside><h3><a href="{near[0]}">{near[0]}</a></h3><p class="price">Only £{near[0]}</p></aside>',
    ],
)
def test_menus_and_teasers_are_no_fields(records, others):
    rows = records(products(lambda n: others([NAMES[(n + k) % len(NAMES)] for k in (1, 2, 3)])))
    assert {tuple(row) for row in rows} == {("url", "table", "heading", "about", "page_title")}


def test_structured_data_gives_columns_and_is_whole_in_documents(crawl, tmp_path):
    def head(n):
        product = f'{{"@type": "Product", "sku": "S{n}", "offers": [{{"price": {n}.90}}]}}'
        scripts = "".join(f'<script type="application/ld+json">{each}</script>' for each in ("{broken", product))
        return f'{scripts}<meta property="og:image" content="/{n}.png">'

    pages = products(lambda n: f'<p itemscope itemtype="Review"><meta itemprop="stars" content="{n}"></p>', head)
    crawled = crawl(site(tmp_path / "corpus", pages), traps="off")
    rows = crawled.rows("records")
    assert [column(rows, name)[2] for name in ("sku", "offers.price", "stars", "og:image")] == [
        "S2", "2.90", "2", f"{HOME}2.png",
    ]  # fmt: skip
    assert [row["structured"] for row in crawled.rows("documents")[:2]] == [
        {},
        {
            "json_ld": [{"@type": "Product", "sku": "S0", "offers": [{"price": 0.9}]}],
            "microdata": [{"@type": "Review", "stars": "0"}],
            "opengraph": {"og:image": f"{HOME}0.png"},
        },
    ]


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(
    ("outer", "item"),
    [
        ("<div>{}</div>", '<div class="entry"><h3>{}</h3><span class="year">{}</span></div>'),
        ("<table><tr><th>Name<th>Year{}</table>", "<tr><td>{}<td>{}"),
        ("<table><thead><tr><th>Name<th>Year<tbody>{}</table>", "<tr><th>{}<td>{}"),
        ("<ul>{}</ul>", '<li><a href="http://elsewhere.example/">{}</a> <i class="year">{}</i>'),
        ("<div>{}</div>", "<div><b>{}</b><p>Year: {}</p></div>"),
        ("<div>{}</div>", '<h3>{}</h3><p class="year">{}</p>'),
        ("<dl>{}</dl>", '<dt>{}<dd class="year">{}'),
    ],
)
def test_a_listing_gives_a_row_for_each_item(records, outer, item, count):
    items = [item.format(name, 1900 + n) for n, name in enumerate(NAMES)]
    pages = {f"/films?page={k}": framed("Films", outer.format("".join(items[k::count]))) for k in range(count)}
    rows = [row for row in records(pages) if "year" in row]
    assert sorted((list(row.values())[2], row["year"]) for row in rows) == sorted(
        (name, str(1900 + n)) for n, name in enumerate(NAMES)
    )


def test_running_text_ends_before_a_section_that_nearly_every_page_has(records):
    def body(n):
        reviews = f"<section>{n} reviews</section>" if n else ""
        return f"<article>{f'<p>{prose(n)}</p>' * (n % 3 + 1)}{reviews}</article>"

    rows = records(products(body))
    assert ["\n".join([prose(n)] * (n % 3 + 1)) for n in EACH] in [column(rows, name) for name in rows[-1]]


def test_an_item_with_two_entries_does_not_hide_the_entries_of_the_others(records):
    entries = [f'<li><b class="name">{name}</b> <i class="year">{1900 + n}</i>' for n, name in enumerate(NAMES)]
    days = "".join(f"<ul>{entry * (1 + (n == 7))}</ul>" for n, entry in enumerate(entries))
    assert [row["name"] for row in records({"/history": framed("History", days)})] == NAMES


def test_two_templates_in_one_folder_give_two_tables(records):
    people = {
        f"/{name}": framed(name, f"<dl><dt>Role<dd>{prose(name)}<dt>Age<dd>{n}</dl>") for n, name in enumerate(NAMES)
    }
    rooms = {
        f"/{name}-hall": framed(f"{name} Hall", f'<p class="seats">{n}</p><ul><li>{prose(n)}</ul>')
        for n, name in enumerate(NAMES)
    }
    rows = records(people | rooms)
    assert (
        len({(row["table"], row["url"].endswith("hall")) for row in rows}) == len({row["table"] for row in rows}) == 2
    )


def test_pages_beyond_the_sample_are_read_too(records, monkeypatch):
    monkeypatch.setattr("clew.records.tables.SAMPLE_PAGES", 8)
    assert column(records(shop()), "weight") == [weight(n) for n in EACH]


def test_each_selector_that_is_shown_gives_its_column(crawl, tmp_path):
    def body(n):
        headers = f"<ul><li><em>From</em>: {n}a<li>Date: {n} May</ul>"
        return f"{headers}<p>{n}b · <i>{n}c</i></p><p>{n}d</p><dl><dt>Age<dd>{n}</dl>"

    crawled = crawl(site(tmp_path / "corpus", products(body)), traps="off")
    with opened(crawled.state, {}) as (store, _):
        (table,) = found_tables(store)
        fields = {each["name"]: each["selector"] for each in table.described(store)["columns"]}
    found, pinned = crawled.rows("records"), crawled.rows("records", fields=fields)
    assert len(fields) > 7
    assert {name: column(pinned, name) for name in fields} == {name: column(found, name) for name in fields}, (
        json.dumps(fields)
    )
