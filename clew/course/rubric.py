"""A rubric turns a crawler's figures into points. rubric.toml, beside this file, is the default."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clew.errors import UsageError
from clew.system.textfiles import read_text

DEFAULT = Path(__file__).with_name("rubric.toml")
MIN_CONTENT_SHARE = 0.5  # below this share, other points shrink: a crawler that does nothing breaks no rule

# The figures that can earn points, each with the figure that its percentages refer to.
_BASES = {"content_missed": "content", "traps_fetched": "traps"}
_BASES |= dict.fromkeys(("repeats", "out_of_scope", "too_soon", "unjudged", "not_in_corpus"), "requests")
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*(%?)")


@dataclass(frozen=True)
class Criterion:
    figure: str
    points: float
    full: float
    zero: float
    is_percent: bool

    def mark(self, row: dict[str, Any]) -> dict[str, Any]:
        """The points for one figure of a grade, with the reason in words."""
        count, base, unit = row[self.figure], _BASES[self.figure], "%" * self.is_percent
        if count is None:
            share, reason = 1.0, "The log has no times, so this is not known."
        else:
            value = 100 * count / max(row[base], 1) if self.is_percent else count
            share = min(max((self.zero - value) / (self.zero - self.full), 0), 1)
            reason = f"{count:,}" + f", or {value:.1f}% of {row[base]:,} {base}" * self.is_percent
            reason += f". Full points up to {self.full:g}{unit}, and none from {self.zero:g}{unit}."
        got = 1 - row["content_missed"] / max(row["content"], 1)
        if self.figure != "content_missed" and got < MIN_CONTENT_SHARE:
            share *= got / MIN_CONTENT_SHARE
            reason += f" Reduced, because the crawl got under {MIN_CONTENT_SHARE:.0%} of the content."
        return {"name": self.figure, "score": round(self.points * share, 1), "max_score": self.points, "reason": reason}


def read_rubric(path: Path) -> list[Criterion]:
    try:
        table = tomllib.loads(read_text(path, "rubric"))
        if not table:
            raise ValueError("It names no figure")
        return [_criterion(figure, fields) for figure, fields in table.items()]
    except (ValueError, RecursionError) as error:
        example = 'repeats = { points = 5, full = "1%", zero = "10%" }'
        raise UsageError(f"The rubric {path} cannot be used. {error}. Write each line like {example}") from None


def _criterion(figure: str, fields: Any) -> Criterion:
    if figure not in _BASES:
        raise ValueError(f'"{figure}" is none of {", ".join(_BASES)}')
    if not isinstance(fields, dict) or set(fields) != {"points", "full", "zero"}:
        raise ValueError(f"{figure} must have points, full and zero, and nothing else")
    points, full, zero = (_AMOUNT.fullmatch(str(fields[name]).strip()) for name in ("points", "full", "zero"))
    if not (points and full and zero) or points[2]:
        raise ValueError(f"In {figure}, points must be a number, and each limit a number or a percentage")
    if float(full[1]) >= float(zero[1]) or (float(full[1]) and full[2] != zero[2]):
        raise ValueError(f"In {figure}, full must be less than zero, and both must be counts or both percentages")
    return Criterion(figure, float(points[1]), float(full[1]), float(zero[1]), bool(zero[2]))
