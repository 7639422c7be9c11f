import json
import random
import signal
from collections import Counter
from contextlib import closing
from threading import current_thread
from unittest.mock import MagicMock, Mock

import pytest

from clew.engine.pipeline import Pipeline
from clew.starter import BaseAnalytics
from clew.starter.standalone import Standalone
from clew.store.counting import added, counted
from clew.store.database import Store, reading, writing
from clew.store.folder import StateFolder
from clew.store.progress import State
from clew.store.words import Words
from tests.builders import build
from tests.corpora import corpus

HOME = "http://www.ics.uci.edu/"


@pytest.mark.parametrize("logged", [0, 9000, 10**9])
def test_word_totals_equal_a_plain_count_for_words_of_every_length(crawl, tmp_path, monkeypatch, logged):
    monkeypatch.setattr("clew.store.words.PENDING_BYTES", 3000)
    monkeypatch.setattr("clew.store.words.LOGGED_BYTES", logged)
    monkeypatch.setattr("clew.engine.loop.CHECKPOINT_SECONDS", 1 if logged > 9000 else 0)
    chooser = random.Random(5)
    vocabulary = ["".join(chooser.choices("abé한", k=length)) for length in range(2, 20) for _ in range(8)]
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
    parts = [counted(" ".join(words[start::3]).encode()) for start in range(3)]
    for counts in (counted(" ".join(words).encode()), added(parts)):
        totals = Counter()
        for word, times in json.loads(counts.as_json(), object_pairs_hook=list):
            totals[word] += times
        assert totals == Counter(words)


def test_the_log_of_words_stays_within_its_bound_through_kills(tmp_path, monkeypatch):
    monkeypatch.setattr("clew.store.words.LOGGED_BYTES", 5000)
    folder, rows, expected = StateFolder(tmp_path / "state"), [], Counter()
    with folder.locked(), writing(folder) as store:
        for page in range(100):
            if page in (0, 3, 7, 45, 72):
                words = Words(store)
            text = f"otter note{page} note{page // 2}"
            words.add(text.encode(), is_prose=page % 3 > 0)
            expected.update((word, page % 3 > 0) for word in text.split())
            words.save(resting=page == 99)
            rows.append(store.one("SELECT count(*) FROM word_log"))
        found = store.execute("SELECT word, 1, prose FROM words UNION ALL SELECT word, 0, rest FROM words")
        assert {(word, prose): times for word, prose, times in found if times} == expected
    assert (max(rows), rows[-1]) == (9, 0)


def test_a_killed_crawl_reports_and_resumes_with_the_words_and_marks_in_its_logs(crawl, threads, tmp_path, monkeypatch):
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
    with reading(StateFolder(killed.state)) as store:
        assert store.one("SELECT count(*) FROM word_log") > 1 < store.one("SELECT count(*) FROM mark_log")
    for export in ("words", "phrases"):
        assert killed.rows(export) == paused.rows(export) != []
    resumed = crawl(source, max_pages=10_000)
    assert resumed.rows("words") == whole.rows("words")
    assert [row["kind"] for row in resumed.rows("pages")] == [row["kind"] for row in whole.rows("pages")]
    assert [row["kind"] for row in whole.rows("pages")][59:] == ["duplicate"] * 21


def test_one_thread_counts_all_of_a_runs_words_and_ends_with_it(tmp_path, monkeypatch):
    folder, used = StateFolder(tmp_path / "state"), set()
    monkeypatch.setattr("clew.store.words.PENDING_BYTES", 0)
    monkeypatch.setattr("clew.store.words.counted", lambda words: used.add(current_thread()) or counted(words))
    with folder.locked(), writing(folder) as store:
        words = Words(store)
        for run in (1, 2):  # a student's loop may go on after a report
            for page in range(12):
                words.add(b"otter", is_prose=page % 3 > 0)
                words.save(resting=page == 11)
            assert [thread.is_alive() for thread in used] == [False] * run
        assert store.execute("SELECT * FROM words").fetchall() == [("otter", 16, 8)]


def test_words_are_counted_when_no_thread_can_be_started(tmp_path, monkeypatch):
    monkeypatch.setattr("clew.store.words.PENDING_BYTES", 0)
    monkeypatch.setattr("threading.Thread.start", Mock(side_effect=RuntimeError("can't create new thread")))
    folder = StateFolder(tmp_path / "state")
    with folder.locked(), writing(folder) as store:
        words = Words(store)
        for is_prose in (True, True, False):
            words.add(b"otter", is_prose)
        words.save(resting=True)
        assert store.execute("SELECT * FROM words").fetchall() == [("otter", 2, 1)]


@pytest.mark.parametrize("statement", ["DELETE FROM word_log WHERE", "INSERT INTO words", "DELETE FROM mark_log"])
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
    with reading(folder) as store:
        assert dict(store.execute("SELECT word, prose + rest FROM words")) == {"otters": 1, "hold": 1, "hands": 1}
