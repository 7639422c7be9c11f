"""A small trained model of whether a line is main text, judged from its page alone.

A linear model first scores the names of the elements around each line, and its words. Boosted trees then read those
scores with measures of the line, its neighbours and its containers. `scripts/train_main_text.py` makes the weights,
from the `dev` split of the Web Content Extraction Benchmark (WCXB) by Murrough Foley, which is under CC BY 4.0.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from clew.text.lines import HEADINGS, Lines, Numbers

WEIGHTS = Path(__file__).with_name("model.npz")

_NAME = re.compile("[A-Z]?[a-z]{2,20}")
_WORD = re.compile(r"\w+|[^\w\s]")
_KINDS = (HEADINGS, "p", "li", "td, th, pre", "main, [role=main]", "article", "nav, header, footer, aside", "a, button")


def block_names(lines: Lines) -> Iterator[set[str]]:
    """For each block, its tag and the words of its class, id and role, less those that a block around it has."""
    outer: list[tuple[int, set[str]]] = []
    for block, (first, end) in lines.spans.items():
        while outer and outer[-1][0] <= first:
            outer.pop()
        seen, attrs = outer[-1][1] if outer else set(), block.attrs
        written = " ".join(block.attr(name) or "" for name in ("role", "id", "itemprop", "class") if end > first)
        names = {"<" + block.tag, *map(str.lower, _NAME.findall(written)[:12])}
        if "hidden" in attrs or block.attr("aria-hidden") == "true" or "none" in (block.attr("style") or ""):
            names.add("<hidden")
        outer.append((end, seen | names))
        yield names - seen if block.tag != "html" else set()


def line_names(lines: Lines) -> Iterator[set[str]]:
    """For each line, its own block's tag and its first words."""
    for text, block in zip(lines.texts, lines.owners, strict=True):
        words = _WORD.findall(re.sub(r"\d+", "0", text[:80].lower()))
        yield {">" + block.tag, *(" ~"[len(text) > 80] + word for word in words)}


def features(lines: Lines, title: str, by_blocks: Numbers, by_words: Numbers) -> Numbers:
    """A row for each line. The last two arguments are the linear model's scores."""
    size, linked, count = lines.size, lines.linked, len(lines.texts)
    at, plain, chance = np.arange(count), size - linked, _probability(by_blocks + by_words)
    # What is added up over each stretch of lines: their number, and their bytes in all, linked, likely and in prose.
    measures = np.array([np.ones(count), size, linked, chance * size, plain * (size > 100)])

    def shares(sums: Numbers) -> list[Numbers]:
        """Describes stretches of lines, from the sums of their measures."""
        return [sums[0], sums[1] / (sums[0] + 1), *(sums[2:] / (sums[1] + 1)), sums[3] / (likely + 1)]

    in_title, times = set(_WORD.findall(title.lower())), Counter(lines.texts)
    like_title = np.array([len(in_title.intersection(_WORD.findall(text[:200].lower()))) for text in lines.texts])
    like_title = like_title / (len(in_title) + 1)
    # The headline, which distances are measured from.
    top = int(np.argmax(like_title + lines.inside("h1") - size / 1000))
    earliest = dict(zip(lines.texts[::-1], at[::-1], strict=True))
    columns = [size, linked / size, by_blocks, by_words, chance, at - top, at / count, like_title]
    columns += [lines.inside(kind) for kind in _KINDS]
    about = [(times[text], earliest[text] < n, text[-1] in ".!?:") for n, text in enumerate(lines.texts)]
    sums = np.pad(measures.cumsum(1), ((0, 0), (1, 0)))
    above, likely, prose = sums[3, :-1], sums[3, -1], sums[4, -1]
    columns += [*np.array(about).T, above / (likely + 1), above - above[top], *np.full((count, 2), (likely, prose)).T]
    for start, end in ((-1, 0), (1, 2), (-5, 0), (1, 6), (-15, 16)):
        columns += shares(sums[:, (at + end).clip(0, count)] - sums[:, (at + start).clip(0, count)])
    # The smallest block around each line that has more than 1, 5 and 25 lines, and half of the likely text.
    totals, depth = sums[:, lines.end] - sums[:, lines.first], lines.spread(lines.end > lines.first)
    for is_wide in (totals[0] > 1, totals[0] > 5, totals[0] > 25, 2 * totals[3] > sums[3, -1]):
        around = np.zeros(count, np.intp)
        for block in np.flatnonzero(is_wide):
            around[lines.first[block] : lines.end[block]] = block
        columns += [*shares(totals[:, around]), depth - lines.spread(is_wide), lines.first[around] - top]
    return np.column_stack(columns).astype(np.float32)


def _probability(scores: Numbers) -> Numbers:
    return np.asarray(1 / (1 + np.exp(-scores.clip(-30, 30))))


@cache
def _load(path: Path) -> tuple[dict[str, float], dict[str, Any]]:
    with np.load(path) as file:
        arrays = dict(file)
    return dict(zip(arrays["names"].tolist(), arrays["weights"].tolist(), strict=True)), arrays


def chances(lines: Lines, title: str) -> Numbers:
    """For each line, the probability that it is main text."""
    weights, trees = _load(WEIGHTS)
    blocks, words = (
        np.array([sum(weights.get(name, 0) for name in sorted(names)) for names in each(lines)], float)
        for each in (block_names, line_names)
    )
    rows, scores = features(lines, title, lines.spread(blocks), words), []
    for part in np.array_split(rows, len(rows) // 1000 + 1):  # bounds the memory
        nodes, starts = trees["roots"][None, :], np.arange(len(part))[:, None] * part.shape[1]
        for _ in range(trees["depth"]):  # a leaf leads to itself
            is_above = part.take(starts + trees["feature"].take(nodes)) > trees["threshold"].take(nodes)
            nodes = trees["children"].take(2 * nodes + is_above)
        scores.append(trees["value"].take(nodes).sum(1))
    return _probability(np.concatenate(scores))
