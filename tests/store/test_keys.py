import random

import pytest

from clew.models import SEED, Discovery, LinkDecision
from clew.store import keys, urls
from clew.store.database import writing
from clew.store.folder import StateFolder
from clew.store.keys import Keys


@pytest.fixture
def store(tmp_path):
    folder = StateFolder(tmp_path / "state")
    with folder.locked(), writing(folder) as store:
        yield store


def add(store, index, key, id):
    urls.insert(store, id, LinkDecision(key, "", "", 1, 3, "queued", None), Discovery(SEED, None), None)
    index.add(key, id)


@pytest.mark.parametrize("hashes", [2**32, 700], ids=["real hashes", "keys that share hashes"])
def test_every_key_is_found_through_filing_changes_and_kills(store, monkeypatch, hashes):
    real = keys.xxh32_intdigest
    monkeypatch.setattr(keys, "xxh32_intdigest", lambda key: real(key) % hashes * (2**32 // hashes))
    monkeypatch.setattr(keys, "MAX_WAITING_BYTES", 40_000)
    chance, index, known, gone = random.Random(1), Keys(store), {}, ["never"]
    for turn in range(30):
        for _ in range(100):
            key = f"é/{chance.random()}"
            known[key] = len(known) + 1
            add(store, index, key, known[key])
        if turn % 10 == 5:
            for old in ([*known][-1], [*known][turn]):  # one that waits, and one that is filed
                known[f"{old}/"] = known.pop(old)
                index.change(known[f"{old}/"], f"{old}/")
                gone.append(old)
        store.commit()
        if turn % 3 == 0:
            add(store, index, "lost", len(known) + 1)
            index.file_all()
            store.execute("ROLLBACK")
            store.execute("BEGIN")
            index = Keys(store)
        assert {key: index.find(key) for key in [*known, *gone, "lost"]} == known | dict.fromkeys([*gone, "lost"], 0)


def test_about_as_many_keys_are_filed_as_arrive_and_they_lie_together(store, monkeypatch):
    monkeypatch.setattr(keys, "MAX_WAITING_BYTES", 2_000_000)
    index, filed = Keys(store), set()
    for start in range(1, 60_000, 1000):
        for id in range(start, start + 1000):
            add(store, index, f"http://example.org/{id}", id)
        new = {slot for (slot,) in store.execute("SELECT slot FROM keys")} - filed
        filed |= new
        assert len(new) < 1500
        assert len({slot * keys.SLICES >> 63 for slot in new}) < keys.SLICES / 10
    assert 0 < 60_000 - len(filed) < keys.MAX_WAITING_BYTES / 150


def test_a_crawl_at_rest_has_no_key_waiting(store):
    index = Keys(store)
    for id in range(1, 500):
        add(store, index, str(id), id)
    index.file_all()
    assert store.one("SELECT count(*) FROM keys") == 499
    assert set(store.meta.filed) == {499}


def test_a_key_is_found_although_the_rows_of_others_are_deferred(store, monkeypatch):
    monkeypatch.setattr(keys, "MAX_WAITING_BYTES", 0)
    index, ids = Keys(store), range(1, 1500)
    for id in ids:
        add(store, index, str(id), id)
    assert [index.find(str(id)) for id in ids] == [*ids]
