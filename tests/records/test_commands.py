"""`clew records`, and `clew export records` with its options."""

import csv
import json

import pytest

import clew
from tests import running
from tests.corpora import HOME
from tests.records.sites import NAMES, column, products, shop, site


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    entries = "".join(f"<tr><td>=SUM({n})<td>{n}" for n in range(5))
    pages = shop() | {"/rooms": f'<h4>Rooms</h4><table><tr><th>Room<th>Seats, at "most"{entries}</table>'}
    clew.run(
        site(folder / "corpus", pages), state=folder / "state", output=str(folder / "a.txt"), workers=1, traps="off"
    )
    return folder / "state"


def test_fields_give_exactly_those_columns(state):
    rows = list(clew.export("records", state, fields={"cost": "p.price", "photo": "img.photo@src", "th": "th"}))
    assert list(rows[0]) == ["url", "table", "cost", "photo", "th"]
    assert [column(rows, name)[0] for name in ("cost", "photo", "th")] == [
        "£0.50",
        f"{HOME}img/0.jpg",
        "Colour\nStock number",
    ]


def test_rows_gives_a_row_for_each_match(state):
    rows = clew.export("records", state, rows="h4 + table tr", fields={"seats": "td + td"})
    assert [row["seats"] for row in rows] == list("01234")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": {"a": "p["}}, r'"p\[" is malformed'),
        ({"fields": {"a": "p::label(x)"}}, "is malformed"),
        ({"fields": {"a": "p::text > ["}}, "is malformed"),
        ({"fields": {"a": "p:has(> ::text b)"}}, "is malformed"),
        ({"fields": {"a": "p::text \0"}}, "is malformed"),
        ({"fields": {"a": "h1", "b": ".cost"}}, '"b=.cost" matches nothing'),
        ({"fields": {"url": "h1"}}, 'cannot be named "url"'),
        ({"fields": ["a=h1"]}, "names and selectors"),
        ({"rows": ".card"}, '".card" of --rows matches nothing'),
        ({"rows": "a@href"}, "is malformed"),
        ({"table": "nope"}, 'no table "nope": choose one of product, rooms-items'),
        ({"table": "product", "rows": "tr"}, "cannot go with"),
    ],
)
def test_a_mistake_gets_a_message(state, options, message):
    with pytest.raises(clew.ClewError, match=message):
        list(clew.export("records", state, **options))


def test_a_crawl_without_bodies_is_told_what_to_do(crawl, tmp_path):
    crawled = crawl(site(tmp_path / "corpus", products(str)), no_bodies=True)
    with pytest.raises(clew.ClewError, match="without --no-bodies"):
        crawled.rows("records")


def test_csv_holds_one_table_whose_values_stay_text(state, tmp_path):
    def saved(*arguments):
        running.clew("export", "records", "--state", state, "--output", "out.csv", *arguments, cwd=tmp_path)
        return list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))

    assert [row["table"] for row in saved()] == ["product"] * len(NAMES)
    assert saved("--table", "rooms-items")[0] == {
        "url": f"{HOME}rooms",
        "table": "rooms-items",
        "room": "'=SUM(0)",
        "seats_at_most": "0",
    }
    assert list(saved("--field", "a, b=h1")[0]) == ["url", "table", "a, b"]


def test_the_listing_shows_sizes_examples_and_selectors(state, tmp_path):
    lines = [line.split() for line in running.clew("records", "--state", state, cwd=tmp_path).stdout.splitlines()]
    assert lines[0][:3] == ["product:", "20", "rows,"]
    assert ["price", "£3.50", "p.price"] in lines
    exported = running.clew("export", "records", "--state", state, cwd=tmp_path).stdout.splitlines()
    assert {json.loads(line)["table"] for line in exported} == {"product", "rooms-items"}
