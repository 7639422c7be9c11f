import clew
from clew.reports.compare import rendered
from tests.corpora import HOME
from tests.text.sites import blog, only


def test_a_page_changes_by_its_own_lines_and_a_template_changes_once(crawl_of):
    old = crawl_of(blog(only(3, "<p>Price: 10</p>")), "old")
    new = crawl_of(blog(only(3, "<p>Price: &lt;b>12</p>"), sidebar="Latest: a new post about otters"), "new")
    found = clew.compare(old.state, new.state)
    assert [(item.url, item.removed_lines, item.added_lines) for item in (*found.changed, *found.templates)] == [
        (f"{HOME}post/3", ["Price: 10"], ["Price: <b>12"]),
        (HOME, ["Latest: an old post about herons"], ["Latest: a new post about otters"]),
    ]
    assert found.templates[0].detail.startswith("on 9 pages")
    assert "  - Price: 10\n  + Price: <b>12\n" in "".join(rendered(found, "text"))
    assert "Price: &lt;b&gt;12</bdi></ins>" in "".join(rendered(found, "html"))


def test_a_line_that_only_one_crawl_takes_for_template_is_no_change(crawl_of):
    notice = "<p>Subscribe to get every new post by mail.</p>"
    old, new = crawl_of(blog(only(3, notice)), "old"), crawl_of(blog(lambda n: notice, sidebar="New"), "new")
    found = clew.compare(old.state, new.state)
    assert [item.url for item in found.changed] == []
    assert found.templates[0].added_lines == ["New", "Subscribe to get every new post by mail."]


def test_new_markup_is_no_change_and_a_new_order_is_one(crawl_of):
    bodies = {1: "<p>One two</p>", 2: "<p>First</p><p>Second</p>"}, {1: "One<br><b>two</b>", 2: "<p>Second<p>First"}
    old, new = (crawl_of(blog(lambda n, each=each: each.get(n, "")), str(at)) for at, each in enumerate(bodies))
    found = clew.compare(old.state, new.state)
    assert [(item.url, item.detail) for item in found.changed] == [(f"{HOME}post/2", "the order of its lines")]
    assert found.templates == []


def test_a_page_does_not_change_by_growing_older(crawl_of):
    def site(age, price):
        return blog(lambda n: f"<p>Reply {n}, {age}</p>" + only(3, f"<p>Price: {price}</p>")(n))

    old, new = crawl_of(site("6 days ago", 10), "old"), crawl_of(site("a week ago", 12), "new")
    changed = clew.compare(old.state, new.state).changed
    assert [(item.url, item.added_lines) for item in changed] == [(f"{HOME}post/3", ["Price: 12"])]
