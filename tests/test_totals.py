import json
import random
from collections import Counter

import pytest

from clew import analytics
from clew.counting import counted
from clew.ledger import Ledger
from clew.progress import State
from clew.store.database import reading
from clew.store.folder import StateFolder
from tests.archives import build
from tests.corpora import corpus

HOME = "http://www.ics.uci.edu/"


def test_word_totals_equal_a_plain_count_for_words_of_every_length(crawl, tmp_path, monkeypatch):
    monkeypatch.setattr(analytics, "PENDING_BYTES", 3000)
    chooser = random.Random(5)
    vocabulary = ["".join(chooser.choices("abé語", k=length)) for length in range(2, 20) for _ in range(8)]
    texts = [chooser.choices(vocabulary, k=n * 20) for n in range(12)]
    pages = {f"{HOME}{n or ''}": f'<p>{"  ".join(text)}</p><a href="/{n + 1}"></a>' for n, text in enumerate(texts)}
    crawled = crawl(build("cbor", tmp_path / "corpus", pages), stopwords="none", count_all=True, traps="off")
    assert {row["word"]: row["count"] for row in crawled.rows("words")} == Counter(sum(texts, []))  # noqa: RUF017


@pytest.mark.parametrize("count", [0, 1, 2, 1000, 120_000])
def test_counting_by_sorting_agrees_with_a_counter(count):
    chooser = random.Random(count)
    vocabulary = ["".join(chooser.choices("ab", k=length)) for length in range(1, 20) for _ in range(30)]
    words = chooser.choices(vocabulary, [1 / rank**2 for rank in range(1, len(vocabulary) + 1)], k=count) + (
        chooser.choices(vocabulary, k=count // 2)
    )
    totals = Counter()
    for word, times in json.loads(counted(" ".join(words).encode()), object_pairs_hook=list):
        totals[word] += times
    assert totals == Counter(words)


def test_a_killed_crawl_reports_and_resumes_with_the_words_and_marks_in_its_logs(crawl, threads, tmp_path, monkeypatch):
    said = "<p>Sea otters hold hands, says note {0}.</p><a href=/{1}></a>".format
    source = corpus(tmp_path, {f"/{n or ''}": said(n if n < 59 else n - 21, n + 1) for n in range(80)})
    whole = crawl(source, state=tmp_path / "whole", traps="rules")
    paused = crawl(source, state=tmp_path / "paused", traps="rules", max_pages=59)

    checkpoint = Ledger.checkpoint
    with monkeypatch.context() as patch:
        patch.setattr("clew.crawler.CHECKPOINT_SECONDS", 0)
        patch.setattr(Ledger, "checkpoint", lambda ledger, _: checkpoint(ledger, State.RUNNING))  # never the last one
        killed = crawl(source, traps="rules", max_pages=59)
    with reading(StateFolder(killed.state)) as store:
        assert store.one("SELECT count(*) FROM word_log") > 1 < store.one("SELECT count(*) FROM mark_log")
    for export in ("words", "phrases"):
        assert killed.rows(export) == paused.rows(export) != []
    resumed = crawl(source, max_pages=10_000)
    assert resumed.rows("words") == whole.rows("words")
    assert [row["kind"] for row in resumed.rows("pages")] == [row["kind"] for row in whole.rows("pages")]
    assert [row["kind"] for row in whole.rows("pages")][59:] == ["duplicate"] * 21
