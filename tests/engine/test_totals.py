import random
import signal
from collections import Counter
from contextlib import closing
from unittest.mock import MagicMock, Mock

import pytest

import clew
from clew.engine.pipeline import Pipeline
from clew.starter import BaseAnalytics
from clew.starter.analytics import Standalone
from clew.store.database import Store
from clew.store.folder import StateFolder
from clew.store.progress import State
from tests.builders import build
from tests.corpora import corpus

HOME = "http://www.ics.uci.edu/"


@pytest.mark.parametrize("pending", [0, 10**9])
def test_word_totals_equal_a_plain_count_for_words_of_every_length(crawl, tmp_path, monkeypatch, pending):
    monkeypatch.setattr("clew.store.scratch.MAX_PENDING_KEYS", pending)
    chooser = random.Random(5)
    vocabulary = ["".join(chooser.choices("abé한", k=length)) for length in range(2, 20) for _ in range(8)]
    texts = [chooser.choices(vocabulary, k=n * 20) for n in range(12)]
    pages = {f"{HOME}{n or ''}": f'<p>{"  ".join(text)}</p><a href="/{n + 1}"></a>' for n, text in enumerate(texts)}
    crawled = crawl(build("cbor", tmp_path / "corpus", pages), stopwords="none", count_all=True, traps="off")
    assert {row["word"]: row["count"] for row in crawled.rows("words")} == Counter(sum(texts, []))  # noqa: RUF017
    top = clew.summary(crawled.state, top=1000)["answers"]["top_words"]
    assert [{"word": row["word"], "count": row["count"]} for row in top] == crawled.rows("words")


def test_a_killed_crawl_reports_and_resumes_with_all_its_words_and_marks(crawl, threads, tmp_path, monkeypatch):
    said = "<p>Sea otters hold hands, says note {0}.</p><a href=/{1}></a>".format
    source = corpus(tmp_path, {f"/{n or ''}": said(n if n < 59 else n - 21, n + 1) for n in range(80)})
    whole = crawl(source, state=tmp_path / "whole", traps="rules")
    paused = crawl(source, state=tmp_path / "paused", traps="rules", max_pages=59)

    checkpoint = Pipeline.checkpoint
    with monkeypatch.context() as patch:
        patch.setattr("clew.engine.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr(
            Pipeline, "checkpoint", lambda pipeline, *_: checkpoint(pipeline, State.RUNNING)
        )  # never the last one
        killed = crawl(source, traps="rules", max_pages=59)
    for export in ("words", "phrases"):
        assert killed.rows(export) == paused.rows(export) != []
    resumed = crawl(source, max_pages=10_000)
    assert resumed.rows("words") == whole.rows("words")
    assert [row["kind"] for row in resumed.rows("pages")] == [row["kind"] for row in whole.rows("pages")]
    assert [row["kind"] for row in whole.rows("pages")][59:] == ["duplicate"] * 21


@pytest.mark.parametrize("statement", ["SELECT", "COMMIT"])
def test_ctrl_c_in_an_own_loops_report_loses_no_word_and_doubles_none(tmp_path, monkeypatch, statement):
    source, execute, pressed = corpus(tmp_path, {"/": "<p>Otters hold hands."}), Store.execute, []

    def interrupted(store, query, *values):
        rows = execute(store, query, *values)
        if statement in query and not pressed:
            pressed.append(query)
            signal.raise_signal(signal.SIGINT)
        return rows

    crawler = Mock(corpus=Mock(corpus_base_dir=source), frontier=MagicMock(urls_queue=[HOME]))
    monkeypatch.chdir(tmp_path)
    with closing(
        Standalone(folder := StateFolder(tmp_path / "state"), crawler, object.__new__(BaseAnalytics))
    ) as tally:
        tally.add({"url": HOME, "content": b"<p>Otters hold hands.", "content_type": "text/html"})
        monkeypatch.setattr(Store, "execute", interrupted)
        with pytest.raises(KeyboardInterrupt):
            tally.report()
        tally.report()
    assert list(clew.export("words", folder.path)) == [{"word": w, "count": 1} for w in ("hands", "hold", "otters")]
