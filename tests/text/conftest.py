import pytest

from tests.corpora import corpus


@pytest.fixture
def crawl_of(crawl, threads, tmp_path):
    """`crawl_of(pages, name)` crawls a corpus of those pages into a state folder of that name."""

    def run(pages, name="state", **options):
        return crawl(corpus(tmp_path / f"{name}-corpus", pages), state=tmp_path / name, traps="rules", **options)

    return run
