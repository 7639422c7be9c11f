"""The top words and the top own words, from one pass over the stored text. Workers count it a batch at a time."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.parsing.words import words_of
from clew.reports.vocabulary import stemmer, word_counts, word_filter
from clew.settings import Settings
from clew.store import scratch, texts
from clew.store.codec import decompress
from clew.store.database import Store
from clew.store.texts import StoredText
from clew.system.batches import batches
from clew.text import template
from clew.text.languages import AUTO, StopList, language_of, languages_in, spellings_of, stop_list, stop_words
from clew.text.tally import Batch, Tally, TopWord, batch_of
from clew.text.template import folders_of
from clew.workers.processes import ProcessPool

BATCH_WORDS = 300_000
PAGE_OVERHEAD_WORDS = 200  # added to each page's size, so that a batch of tiny pages stays small
MIN_PARALLEL_PAGES = 4_000  # with fewer, counting here is quicker than starting workers


class _Task(NamedTuple):
    """All that a worker needs to count some pages."""

    settings: Settings
    stops: StopList
    heeds_noindex: bool
    pages: list[StoredText]
    samples: dict[str, list[int]]  # of the folders that hold those pages
    sampled: dict[int, StoredText]


def top_words(
    store: Store, settings: Settings, workers: int, meanwhile: Callable[[], object]
) -> tuple[list[TopWord], list[TopWord]]:
    """The top words of the pages' whole text, and of their text without the site's template.

    If worker processes count them, `meanwhile` is called while they do.
    """
    if store.meta.own_tokenizer:
        with closing(word_counts(store, settings)) as counts:
            return [TopWord(word, total) for word, total in islice(counts, settings.top)], []
    tasks, is_large = _tasks(store, settings), workers > 1 and store.meta.pages >= MIN_PARALLEL_PAGES
    with closing(scratch.Blobs()) as whole_blobs, closing(scratch.Blobs()) as own_blobs:
        whole, own = Tally(settings.top, whole_blobs), Tally(settings.top, own_blobs)
        for whole_batch, own_batch in _count_in_workers(tasks, workers, meanwhile) if is_large else map(_count, tasks):
            whole.add(whole_batch)
            own.add(own_batch)
        return whole.top(), own.top()


def _tasks(store: Store, settings: Settings) -> Iterator[_Task]:
    stops, samples = stop_list(settings.stopwords), template.samples_of(store)
    heeds_noindex = not settings.count_all and texts.starts_indexable(store)  # it marks histories, diffs and searches
    stored = texts.in_address_order(store, only_prose=not settings.count_all)
    for pages in batches(stored, lambda page: page.words + PAGE_OVERHEAD_WORDS, BATCH_WORDS):
        folders = {folder for page in pages for folder in folders_of(page.url)}
        wanted = {folder: samples[folder] for folder in folders if folder in samples}
        at_hand = {page.seq: page for page in pages}
        sampled = {seq: at_hand.get(seq) or texts.get(store, seq) for seq in {*chain(*wanted.values())}}
        yield _Task(settings, stops, heeds_noindex, pages, wanted, sampled)


def _count_in_workers(
    tasks: Iterator[_Task], workers: int, meanwhile: Callable[[], object]
) -> Iterator[tuple[Batch, Batch]]:
    """The result of each task, in order. Tasks and results wait on disk, and threads take them to and from the pool."""

    def count_in_worker(number: int) -> None:
        results[number] = pickle.dumps(pool.submit(_count, pickle.loads(waiting[number])).result())

    with closing(scratch.Blobs()) as waiting, closing(scratch.Blobs()) as results:
        with ThreadPoolExecutor(2 * workers) as threads, ProcessPool(workers) as pool:
            futures = []
            for number, task in enumerate(tasks):
                waiting[number] = pickle.dumps(task)
                futures.append(threads.submit(count_in_worker, number))
            meanwhile()
            wait(futures)
        for number, future in enumerate(futures):  # the tasks of a worker that was lost are counted here
            yield _count(pickle.loads(waiting[number])) if future.exception() else pickle.loads(results[number])


def _count(task: _Task) -> tuple[Batch, Batch]:
    """The words of the pages' whole text, and those of their own text."""
    settings = task.settings
    by_language = settings.stopwords.lower() == AUTO
    template_of = template.Templates(task.samples, task.sampled.__getitem__).of
    folders = [folders_of(page.url) for page in task.pages]
    parts: list[bytes] = []  # two for each page: the words of its own text, and the rest
    languages: dict[tuple[str, ...], int] = {}
    lists: list[int] = []  # for each part, the stop list for its own words. 0 is for a part that has none
    for page, path in zip(task.pages, folders, strict=True):
        own, rest = template.split(page, decompress(page.text), template_of(path))
        parts += words_of(own), words_of(rest)
        spoken = languages_in(own, language_of(own or rest, page.declared_language)) if by_language else ()
        lists += 0 if task.heeds_noindex and page.noindex else languages.setdefault(spoken, len(languages) + 1), 0

    split, numbering = [part.split() for part in parts], defaultdict[bytes, int](count().__next__)
    occurrences = np.fromiter(map(numbering.__getitem__, chain.from_iterable(split)), np.intp)
    words, lengths = [word.decode() for word in numbering], list(map(len, split))
    is_word = np.fromiter(map(word_filter(settings, frozenset()), words), np.bool_)

    def outside(stops: frozenset[str]) -> NDArray[np.bool_]:
        return is_word & ~np.fromiter(map(stops.__contains__, words), np.bool_)

    stop_lists = (stop_words(spoken) if by_language else task.stops.words for spoken in languages)
    unusual = [word for word in words if "'" in word or not word.isascii()]
    is_own = np.array([is_word & False, *(outside(stops | spellings_of(stops, unusual)) for stops in stop_lists)])
    in_own = is_own.take(np.repeat(np.array(lists) * len(words), lengths) + occurrences)
    in_whole = outside(task.stops.words).take(occurrences)
    if settings.stem:
        stems: dict[str, int] = {}
        numbers = [stems.setdefault(stem, len(stems)) for stem in map(stemmer(task.stops.language), words)]
        words, occurrences = list(stems), np.array(numbers, np.intp).take(occurrences)
    pages = np.repeat(np.arange(len(parts)) // 2, lengths)
    whole, own_words = (
        batch_of(words, occurrences.take(at), pages.take(at), folders) for at in map(np.flatnonzero, (in_whole, in_own))
    )
    return whole, own_words
