import pytest

from tests.server import Site
from tests.traps.records import variations
from tests.traps.zoo import EXHIBITS

pytestmark = pytest.mark.usefixtures("threads")


@pytest.mark.parametrize("records", variations(len(EXHIBITS), seed=0), ids=str)
def test_no_record_is_lost_and_experiments_are_few(crawl, records):
    serve, planted = records.route("/"), records.pages("/")
    with Site(lambda handler: None if handler.path in ("/robots.txt", "/sitemap.xml") else serve(handler.path)) as site:
        crawled = crawl(site.url(), delay=0)
    assert set(crawled.paths) == set(planted)
    assert len(site.paths) <= 1.25 * len(planted) + 10
    assert not [row for row in crawled.rows("pages") if row["status"] != 200]
