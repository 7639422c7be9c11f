"""The differences between two versions of a text: which lines changed, and which words in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex
from rapidfuzz.distance import Indel, Levenshtein

from clew.parsing.words import UNSPACED

MIN_SIMILARITY = 0.4  # the share of their words that two versions of one line have in common
LOOKAHEAD_LINES = 30  # added lines that are tried as the new version of a removed line
CONTEXT_CHARACTERS = 60  # characters that are shown on each side of the changed words

# "5.50" is one word, as is each sign and each character of Chinese.
_WORD = regex.compile(rf"(?V1)[\w--[{UNSPACED}]]++(?:[.,:]\d++)*+|\S")


@dataclass(frozen=True)
class Edit:
    """One line in both versions. `old` is "" if it was added, and `new` if it was removed."""

    old: str
    new: str
    above: str = ""  # the line before it, if that is unchanged
    is_link: bool = False  # the line is not the page's, but says where a link or an image points

    def marked(self) -> list[tuple[str, list[tuple[str, bool]]]]:
        """The lines to show: a sign (" ", "-" or "+") and the line's pieces, each with whether it changed."""
        lines = (" ", self.above, self.above), ("-", self.old, self.new), ("+", self.new, self.old)
        return [(sign, _marked(line, other)) for sign, line, other in lines if line]


def changed_lines(old: list[str], new: list[str]) -> Iterator[Edit]:
    for removed, added in _differing(old, new):
        if _unspaced(old[removed]) != _unspaced(new[added]):  # or new markup has only split or joined lines
            above = new[added.start - 1] if added.start else ""
            for edit in paired(old[removed], new[added]):
                if edit.old != edit.new:
                    yield Edit(edit.old, edit.new, above)
                above = edit.new if edit.old == edit.new else ""


def paired(removed: list[str], added: list[str]) -> Iterator[Edit]:
    """Each removed line with the most similar added one, in order. A line that resembles none stands alone."""
    words, at = list(map(_WORD.findall, added)), 0
    least = 0 if len(removed) == len(added) == 1 else MIN_SIMILARITY
    for line in removed:
        wanted = _WORD.findall(line)
        scores = [Indel.normalized_similarity(wanted, each) for each in words[at : at + LOOKAHEAD_LINES]]
        if max(scores, default=0) < least:
            yield Edit(line, "")
        else:
            best = at + scores.index(max(scores))
            yield from (Edit("", each) for each in added[at:best])
            yield Edit(line, added[best])
            at = best + 1
    yield from (Edit("", each) for each in added[at:])


def _marked(line: str, other: str) -> list[tuple[str, bool]]:
    """A line in pieces, each with whether the other version lacks it. Long unchanged pieces lose their middles."""
    words, others = _WORD.findall(line), _WORD.findall(other)
    if Indel.normalized_similarity(words, others) < MIN_SIMILARITY:
        return [(line, False)]
    # Empty words at both ends give a place to what only the other version has there.
    spans, pieces, done = [(0, 0), *(word.span() for word in _WORD.finditer(line)), (len(line), len(line))], [], 0
    for changed, _ in _differing(words, others):
        start = spans[changed.start + 1][0]
        end = max(start, spans[changed.stop][1])
        pieces += [(_shortened(line[done:start]), False), (line[start:end], True)]
        done = end
    return [piece for piece in (*pieces, (_shortened(line[done:]), False)) if piece[0]]


def _shortened(text: str) -> str:
    short = f"{text[:CONTEXT_CHARACTERS].rsplit(' ', 1)[0]} … {text[-CONTEXT_CHARACTERS:].split(' ', 1)[-1]}"
    return short if len(text) > 3 * CONTEXT_CHARACTERS else text


def _differing(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """The stretches that differ. A replacement counts as one step, so two swapped prices are not taken for a move."""
    old_end = new_end = 0
    for old_start, new_start, size in Levenshtein.editops(old, new).as_matching_blocks():
        if old_end < old_start or new_end < new_start:
            yield slice(old_end, old_start), slice(new_end, new_start)
        old_end, new_end = old_start + size, new_start + size


def _unspaced(lines: list[str]) -> list[str]:
    return " ".join(lines).replace(" | ", " ").split()
