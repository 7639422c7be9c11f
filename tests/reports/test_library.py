import re

import clew
from clew.reports.exports import FIELDS
from tests.running import ROOT


def test_the_public_names_are_these_and_each_is_documented():
    assert sorted(clew.__all__) == [
        "Check", "ClewError", "Comparison", "Explanation", "HtmlFetcher", "HttpFetcher", "Progress", "Result",
        "UsageError", "check", "compare", "crawl", "export", "export_corpus", "export_dev", "export_markdown",
        "export_sitemap", "export_warc", "pause", "report", "run", "search", "status", "summary", "why",
    ]  # fmt: skip
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs" / "library.md").read_text("utf-8")))
    for name in clew.__all__:
        assert getattr(clew, name).__name__ == name
        assert name in documented


def test_every_field_of_every_export_is_documented():
    items = (ROOT / "docs" / "reports.md").read_text("utf-8").replace("\n\n", "\n- ").split("\n- ")
    for name, header in FIELDS.items():
        [row] = [item for item in items if f"`export {name}`" in item.partition(", ")[0] and ": `" in item]
        assert [field for field in header.split() if f"`{field}`" not in row] == []
