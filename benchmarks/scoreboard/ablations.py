"""Ways to take one mechanism out of the judge, to see what it is worth."""

from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

from clew.traps import judge, probes, tuning
from clew.traps.sampling import Sampler
from clew.traps.worth import History

_NEVER = 10**9


def _answering(owner: object, name: str, answer: object) -> AbstractContextManager[Any]:
    return mock.patch.object(owner, name, lambda *_: answer)


ABLATIONS = {
    "samples": _answering(Sampler, "choose", []),
    "sample-order": _answering(Sampler, "note_waste", None),
    "wider-families": mock.patch.object(tuning, "START_CREDITS", (tuning.START_CREDITS[0], _NEVER, _NEVER)),
    "noise-probe": mock.patch.object(probes, "without_noise", lambda page, noise: page),
    "invented-url": _answering(judge.Judge, "_is_small", False),
    "versions": _answering(History, "_version_of", None),
    "base-pages": _answering(History, "_base", None),
    "tokens": _answering(History, "differs_in_token", False),
    "indexes": mock.patch.object(tuning, "MIN_NEW_LINKS", _NEVER),
    "cheap-empty-pages": mock.patch.object(tuning, "EMPTY_COST", 1),
    "cheap-thin-pages": mock.patch.object(tuning, "THIN_COST", 1),
    "parent-credit": _answering(judge.Judge, "_poor_parent", None),
}
