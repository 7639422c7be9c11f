import os
from unittest.mock import Mock

import pytest

from clew.archives import editions, warcfile
from tests.archives.test_archives import PAGES
from tests.builders import build

pytestmark = pytest.mark.usefixtures("threads")


@pytest.fixture
def indexing(monkeypatch):
    """Counts the files that are read for an index."""
    spy, page_url, records = Mock(), editions.page_url, warcfile.WarcFile.records
    monkeypatch.setattr(editions, "page_url", lambda *arguments: spy() and page_url(*arguments))
    monkeypatch.setattr(warcfile.WarcFile, "records", lambda file: spy() and records(file))
    return spy


@pytest.mark.parametrize("format", ["json", "json-zip", "warc", "warc-folder"])
def test_a_resumed_crawl_does_not_index_its_archive_again_even_where_it_has_moved(format, crawl, tmp_path, indexing):
    source = build(format, tmp_path, PAGES)
    whole = crawl(source, seed=list(PAGES), state=tmp_path / "whole").paths
    assert len(crawl(source, seed=list(PAGES), max_pages=1).paths) == 1 < len(whole)
    assert indexing.called
    indexing.reset_mock()
    (tmp_path / "moved").mkdir()
    assert crawl(source.rename(tmp_path / "moved" / source.name), max_pages=100).paths == whole
    assert not indexing.called


def test_a_warc_that_has_been_written_to_is_indexed_again(crawl, tmp_path, indexing):
    source = build("warc", tmp_path, PAGES)
    crawl(source, max_pages=1)
    os.utime(source, (0, 0))
    crawl(max_pages=2)
    crawl(max_pages=3)
    assert indexing.call_count == 2
