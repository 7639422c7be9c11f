"""Train the model of main text: python scripts/train_main_text.py WCXB/dev [--folds FOLDER]

It needs scikit-learn and lightgbm, which Clew does not. The data is the `dev` split of the Web Content Extraction
Benchmark by Murrough Foley (github.com/Murrough-Foley/web-content-extraction-benchmark, CC BY 4.0), whose references
were drafted by a model and reviewed by people.

This writes clew/text/model.npz. With --folds it cross-validates instead: it prints the benchmark's F1 for pages of
sites that each model has not seen, and leaves those models in FOLDER.
"""

import argparse
import gzip
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from clew.parsing.cleaning import clean
from clew.parsing.html import tree_of
from clew.text import model
from clew.text.choosing import own_lines
from clew.text.lines import Lines, Mask, Numbers

FOLDS, INNER_FOLDS = 4, 3
MIN_SITES = 12  # that use a name. Rarer names are left out, so the weights hold no site's own text
TREES, DEPTH = 120, 6
BOOSTING = {
    "objective": "binary", "max_depth": DEPTH, "num_leaves": 32, "learning_rate": 0.08, "min_data_in_leaf": 150,
    "feature_fraction": 0.4, "max_bin": 63, "lambda_l2": 20, "extra_trees": True, "deterministic": True, "verbose": -1,
    "num_threads": 1,
}  # fmt: skip


@dataclass
class Example:
    site: int
    title: str
    lines: Lines
    wanted: Counter[str]
    labels: Mask
    weights: Numbers
    names: list[set[str]]  # of each block, and then of each line
    matrix: Any = None  # the names that count for each line


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def labels_of(lines: list[list[str]], reference: str) -> Mask:
    """The lines whose words are in the reference, in order. Each of its words is used once, by long lines first."""
    wanted, whole_lines = words_of(reference), [words_of(line) for line in reference.split("\n")]
    grams = {tuple(wanted[at : at + n]) for n in (1, 2, 3) for at in range(len(wanted))}
    found = [[tuple(line[at : at + 3]) in grams for at in range(max(1, len(line) - 2))] for line in lines]
    matching = [at for at, each in enumerate(found) if sum(each) > 0.5 * len(each)]
    long = np.array([at for at in matching if len(lines[at]) > 6] or [0])
    distance = {at: np.abs(long - at).min() for at in matching}
    left, labels = Counter(wanted), np.zeros(len(lines), bool)
    for at in sorted(matching, key=distance.__getitem__):
        words = Counter(lines[at])
        is_placed = distance[at] <= 5 or len(lines[at]) > 2 or lines[at] in whole_lines
        if is_placed and sum(min(n, left[word]) for word, n in words.items()) > 0.6 * len(lines[at]):
            labels[at] = True
            left.subtract(words)
    return labels


def example_of(path: Path) -> Example:
    truth = json.loads(path.read_text("utf-8"))
    body = gzip.decompress((path.parent.parent / "html" / f"{path.stem}.html.gz").read_bytes())
    document = tree_of(body, "utf-8").document
    title = "".join(each.text for each in document.select("title")[:1])
    clean(document)
    lines, reference = Lines(document), truth["ground_truth"].get("main_content") or ""
    words, wanted = list(map(words_of, lines.texts)), Counter(words_of(reference))
    # A line matters by its share of its page's score.
    weights = np.minimum(np.array([len(each) + 0.5 for each in words]) / max(wanted.total(), 100), 0.1) * 100
    site = zlib.crc32((urlsplit(truth.get("url") or "").hostname or path.stem).removeprefix("www.").encode())
    names = [*model.block_names(lines), *model.line_names(lines)]
    return Example(site, title, lines, wanted, labels_of(words, reference), weights, names)


def vocabulary_of(pages: list[Example]) -> list[str]:
    """Also gives each page its matrix."""
    sites = Counter(name for name, _ in {(name, page.site) for page in pages for name in chain(*page.names)})
    columns = {name: at for at, name in enumerate(sorted(name for name, n in sites.items() if n >= MIN_SITES))}
    for page in pages:
        spans = [*page.lines.spans.values(), *((at, at + 1) for at in range(len(page.labels)))]
        cells = [
            (row, columns[name])
            for names, span in zip(page.names, spans, strict=True)
            for name in names & columns.keys()
            for row in range(*span)
        ]
        page.matrix = sparse.csr_matrix((np.ones(len(cells)), np.array(cells).T), (len(page.labels), len(columns)))
    return list(columns)


def sample_of(pages: list[Example]) -> tuple[Mask, Mask, Numbers]:
    """Which lines to train on, with their labels and weights. A few of the light lines stand in for the rest."""
    labels, weights = np.concatenate([page.labels for page in pages]), np.concatenate([page.weights for page in pages])
    chosen = np.random.default_rng(0).random(len(weights)) < weights
    return chosen, labels[chosen], np.maximum(weights[chosen], 1)


def linear(pages: list[Example]) -> Numbers:
    chosen, labels, weights = sample_of(pages)
    matrix = sparse.vstack([page.matrix for page in pages], "csr")[chosen]
    fitted = LogisticRegression(C=0.01, fit_intercept=False, tol=1e-3).fit(matrix, labels, weights)
    return np.array(fitted.coef_[0])


def rows_of(page: Example, names: list[str], weights: Numbers) -> Numbers:
    of_line = np.array([name[0] in "> ~" for name in names])
    return model.features(page.lines, page.title, page.matrix @ (weights * ~of_line), page.matrix @ (weights * of_line))


def train(pages: list[Example], names: list[str]) -> dict[str, Any]:
    """The trees learn from linear scores of sites that the linear model has not seen, as they will be in use."""
    held_out = [linear([page for page in pages if page.site % INNER_FOLDS != fold]) for fold in range(INNER_FOLDS)]
    chosen, labels, weights = sample_of(pages)
    rows = np.vstack([rows_of(page, names, held_out[page.site % INNER_FOLDS]) for page in pages])[chosen]
    boosted = lightgbm.train(BOOSTING, lightgbm.Dataset(rows, labels, weight=weights), TREES)
    return {"names": names, "weights": np.mean(held_out, 0).astype(np.float16), **arrays_of(boosted.dump_model())}


def arrays_of(dump: dict[str, Any]) -> dict[str, Any]:
    nodes = [tree["tree_structure"] for tree in dump["tree_info"]]
    roots, children = np.arange(len(nodes)), []
    for at, node in enumerate(nodes):  # which grows
        if "leaf_value" in node:
            children += [at, at]
        else:
            children += [len(nodes), len(nodes) + 1]
            nodes += [node["left_child"], node["right_child"]]
    return {
        "roots": roots,
        "depth": DEPTH,
        "children": np.array(children, np.int32),
        "feature": np.array([node.get("split_feature", 0) for node in nodes], np.int16),
        "threshold": np.array([node.get("threshold", 0) for node in nodes], np.float32),
        "value": np.array([node.get("leaf_value", 0) for node in nodes], np.float32),
    }


def f1(page: Example, kept: Mask) -> float:
    got = Counter(words_of(" ".join(text for text, keep in zip(page.lines.texts, kept, strict=True) if keep)))
    return 2 * (got & page.wanted).total() / (got.total() + page.wanted.total()) if got or page.wanted else 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the model of main text.")
    parser.add_argument("split", type=Path)
    parser.add_argument("--folds", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    everything = [example_of(path) for path in sorted(arguments.split.glob("ground-truth/*.json"))]
    pages = [page for page in everything if page.lines.texts]
    names = vocabulary_of(pages)
    if not arguments.folds:
        np.savez_compressed(model.WEIGHTS, **train(pages, names))
        return
    scores = [float(not page.wanted) for page in everything if not page.lines.texts]
    for fold in range(FOLDS):
        model.WEIGHTS = arguments.folds / f"fold-{fold}.npz"
        np.savez_compressed(model.WEIGHTS, **train([page for page in pages if page.site % FOLDS != fold], names))
        scores += [f1(page, own_lines(page.lines, page.title, {})) for page in pages if page.site % FOLDS == fold]
    print(f"F1 {np.mean(scores):.3f} on {len(scores):,} pages")


if __name__ == "__main__":
    main()
