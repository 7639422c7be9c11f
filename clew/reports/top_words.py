"""The top words of the pages' own text, and where the words of both lists occur.

No word is commoner in the pages' own text than in their whole text, whose totals the store has. So one pass over the
pages counts only the commonest words of those totals. If a word beyond them could still win, another pass takes more.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np

from clew.parsing.words import words_of
from clew.reports.vocabulary import forms_of, word_counts
from clew.settings import Settings
from clew.store import texts
from clew.store.database import Store
from clew.text.languages import AUTO, languages_in, spellings_of, stop_list, stop_words
from clew.text.matching import Matcher, Places
from clew.text.pages import PageText, page_reader
from clew.text.tally import Spread, Tally

CANDIDATES = 1_500, 100_000  # words that the first pass counts, and the most that a later one does
BATCH_BYTES = 500_000
BATCH_CELLS = 4_000_000  # pages times words


@dataclass(frozen=True)
class TopWords:
    own: list[tuple[str, int]]
    own_spread: dict[str, Spread]
    spread: dict[str, Spread]  # of the top words of the whole text


def top_words(store: Store, settings: Settings, of_whole_text: list[str]) -> TopWords:
    if store.meta.own_tokenizer:
        return TopWords([], {}, {})
    best: list[tuple[int, str, Spread]] = []
    spread: dict[str, Spread] = {}
    by_language = settings.stopwords.lower() == AUTO
    size = min(max(CANDIDATES[0], 10 * settings.top), CANDIDATES[1])
    with page_reader(store) as read, closing(word_counts(store, settings, by_language)) as ranked:
        while candidates := list(islice(ranked, size)):
            words, whole = [word for word, _ in candidates], [] if spread else of_whole_text
            pages = read(texts.in_address_order(store, only_prose=not settings.count_all))
            own, everything = _count(store, settings, pages, words, whole, by_language)
            spread |= {word: everything.spread(at) for at, word in enumerate(whole)}
            counted = sorted((-int(own.counts[at]), words[at], at) for at in np.flatnonzero(own.counts).tolist())
            best += ((count, word, own.spread(at)) for count, word, at in counted[: settings.top])
            best = sorted(best, key=lambda row: row[:2])[: settings.top]
            last_word, last_total = candidates[-1]
            if len(best) == settings.top and best[-1][:2] <= (-last_total, last_word):
                break
            size = CANDIDATES[1]
    return TopWords([(word, -count) for count, word, _ in best], {word: where for _, word, where in best}, spread)


def _count(
    store: Store, settings: Settings, pages: Iterable[PageText], own: list[str], whole: list[str], by_language: bool
) -> tuple[Tally, Tally]:
    """Tally some words in the pages' own text, and others in their whole text."""
    forms = forms_of(store, settings, [*own, *whole])
    matcher = Matcher(list(forms))
    listed = stop_list(settings.stopwords).words
    in_whole = _numbers(forms, whole, listed)
    in_own: dict[tuple[str, ...], Places] = {}
    heeds_noindex = not settings.count_all and texts.starts_indexable(store)  # it marks histories, diffs and searches
    own_tally, whole_tally = Tally(len(own)), Tally(len(whole))
    for batch in _batches(pages, BATCH_CELLS // len(forms) + 1):
        # Each page is two texts: its own, and the rest.
        parts, found = matcher.find([words_of(part) for page in batch for part in (page.main_text, page.other_text)])
        folders = [page.folders for page in batch]
        _add(whole_tally, folders, parts, in_whole.take(found))

        languages = [languages_in(page.main_text, page.language) if by_language else () for page in batch]
        numbers = np.full(len(found), -1, np.intp)
        is_counted = np.array([(not (heeds_noindex and page.stored.noindex), False) for page in batch]).ravel()
        for language in set(languages):
            if language not in in_own:
                stops = stop_words(language) if by_language else listed
                in_own[language] = _numbers(forms, own, stops | spellings_of(stops, forms))
            is_wanted = is_counted & np.repeat([each == language for each in languages], 2)
            at = np.flatnonzero(is_wanted.take(parts))
            numbers[at] = in_own[language].take(found.take(at))
        _add(own_tally, folders, parts, numbers)
    own_tally.finish()
    whole_tally.finish()
    return own_tally, whole_tally


def _numbers(forms: dict[str, str], words: list[str], stops: frozenset[str]) -> Places:
    """For each form, the number of the word that it counts as, or -1."""
    numbers = {word: at for at, word in enumerate(words)}
    return np.array([-1 if form in stops else numbers.get(word, -1) for form, word in forms.items()], np.intp)


def _add(tally: Tally, folders: list[tuple[str, ...]], parts: Places, numbers: Places) -> None:
    at = np.flatnonzero(numbers >= 0)
    tally.add(folders, parts.take(at) // 2, numbers.take(at))


def _batches(pages: Iterable[PageText], most: int) -> Iterator[list[PageText]]:
    batch, size = [], 0
    for page in pages:
        batch.append(page)
        size += len(page.main_text)
        if size > BATCH_BYTES or len(batch) >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
