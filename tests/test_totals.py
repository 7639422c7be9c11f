import random
from collections import Counter

from clew import analytics
from tests.archives import build

HOME = "http://www.ics.uci.edu/"


def test_word_totals_equal_a_plain_count_for_words_of_every_length(crawl, tmp_path, monkeypatch):
    monkeypatch.setattr(analytics, "PENDING_BYTES", 3000)
    chooser = random.Random(5)
    vocabulary = ["".join(chooser.choices("abé語", k=length)) for length in range(2, 20) for _ in range(8)]
    texts = [chooser.choices(vocabulary, k=n * 20) for n in range(12)]
    pages = {f"{HOME}{n or ''}": f'<p>{"  ".join(text)}</p><a href="/{n + 1}"></a>' for n, text in enumerate(texts)}
    crawled = crawl(build("cbor", tmp_path / "corpus", pages), stopwords="none", count_all=True, traps="off")
    assert {row["word"]: row["count"] for row in crawled.rows("words")} == Counter(sum(texts, []))  # noqa: RUF017
