"""What must hold on any site. Each seed gives the same case every time."""

import random
from collections import deque

import pytest

from clew.urls import normalise, resolve
from tests.corpora import HOME, corpus, page, tangle
from tests.states import everything_stored

pytestmark = pytest.mark.usefixtures("threads")


def breadth_first(graph, max_depth):
    depths, queue = {"/": 0}, deque(["/"])
    while queue:
        path = queue.popleft()
        for link in graph[path]:
            if link in graph and link not in depths and depths[path] != max_depth:
                depths[link] = depths[path] + 1
                queue.append(link)
    return depths


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("max_depth", [None, 0, 2, 4])
def test_with_traps_off_a_crawl_is_a_plain_breadth_first_search(tmp_path, crawl, seed, max_depth):
    chance = random.Random(seed)
    shapes = ["/{}", "/a/b/a/b/{}", "/list?page={}", "/{}?share=1", "/?utm_source={}"]
    paths = ["/", *(chance.choice(shapes).format(at) for at in range(70))]
    graph = {path: chance.choices(paths, k=chance.randint(3 * (path == "/"), 5)) for path in paths[:60]}
    source = corpus(tmp_path, {path: page(*links) for path, links in graph.items()})
    crawled = crawl(source, traps="off", max_depth=max_depth)
    depths = [row["depth"] for row in crawled.rows("pages")]
    assert list(zip(crawled.paths, depths, strict=True)) == list(breadth_first(graph, max_depth).items())


@pytest.mark.parametrize("seed", range(8))
def test_any_pattern_of_pauses_workers_and_batches_gives_one_report(tmp_path, monkeypatch, crawl, seed):
    chance, source = random.Random(seed), corpus(tmp_path, tangle(seed))
    limits = {"max_depth": chance.choice([None, None, 6]), "max_pages": chance.choice([None, None, 70])}
    expected = crawl(source, state=tmp_path / "unbroken", **limits)

    def pause_now_and_then(_):
        if chance.random() < 0.1:
            (tmp_path / "state" / "crawl.pause").touch()

    monkeypatch.setattr("clew.engine.loop.PROGRESS_SECONDS", 0)
    reports = []
    while not reports or "PARTIAL" in reports[-1]:
        batch = chance.choice([1, 3, 48])
        monkeypatch.setattr("clew.workers.pool.BATCH_PAGES", batch)
        monkeypatch.setattr("clew.engine.offline.BATCH_PAGES", batch)
        crawled = crawl(source, workers=chance.randint(1, 5), on_progress=pause_now_and_then, **limits)
        reports.append(crawled.report)
    assert len(reports) > 1
    assert reports[-1] == expected.report
    assert crawled.rows("skipped") == expected.rows("skipped")


@pytest.mark.parametrize("seed", range(4))
def test_caches_and_deferred_writes_change_no_row(tmp_path, monkeypatch, crawl, seed):
    source = corpus(tmp_path, tangle(seed))
    quick = crawl(source, state=tmp_path / "quick")
    monkeypatch.setattr("clew.store.database.Store.defer", lambda store, _, *write: store.connection.execute(*write))
    monkeypatch.setattr("clew.frontier.admission.CACHED_LENGTH", 0)
    monkeypatch.setattr("clew.store.tables.MAX_CACHED_ROWS", 0)
    monkeypatch.setattr("clew.store.keys.MAX_WAITING_BYTES", 2000)
    monkeypatch.setattr("clew.store.tables.MAX_LOGGED_MARKS", 20)
    monkeypatch.setattr("clew.engine.loop.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("clew.workers.tasks.GROUP_BYTES", 0)
    assert everything_stored(crawl(source, state=tmp_path / "plain").state) == everything_stored(quick.state)


def test_normalising_twice_changes_nothing():
    chance = random.Random(0)
    parts = [*"/\\.?#&=:@[]; \t%éA|^'\"", "..", "%2e", "%7E", "%zz", "//", "http://", "HTTPS:", "xn--", ":80", "0x7f"]
    for _ in range(5000):
        once = resolve(HOME, "".join(chance.choices(parts, k=chance.randint(1, 9))))
        if once and once.startswith("http"):
            assert normalise(once) == once
