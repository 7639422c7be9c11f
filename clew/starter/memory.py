"""The plain data that a student's code keeps, saved as JSON with each checkpoint and put back on resuming.

Only what has changed since the run began is saved, so settings and word lists are read afresh by each run.
"""

import inspect
import logging
import os
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection
from types import ModuleType, NoneType
from typing import Any

from clew.errors import ClewError

log = logging.getLogger("clew")

FILES = ("crawler", "analytics", "frontier", "corpus")  # whose global variables are saved too

_SCALARS = {NoneType, bool, int, float, str}
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, Counter, OrderedDict, defaultdict)}
_FACTORIES: dict[str, Any] = {kind.__name__: kind for kind in (bool, int, float, str)} | _COLLECTIONS | _MAPPINGS


class _NotPlain(Exception):
    pass


class Memory:
    """Watches objects, with the student's own classes, modules and further objects that they lead to."""

    def __init__(self, saved: dict[str, Any], ignored: Collection[object] = ()) -> None:
        self._saved = saved  # by owner and attribute. Owners that are not watched yet keep theirs
        self._owners: dict[str, tuple[Any, dict[str, Any]]] = {}  # each with its attributes as they began
        self._met = {id(each) for each in ignored}
        self._lost: set[tuple[str, str]] = set()

    def watch(self, label: str, owner: object) -> None:
        """Give an object back its saved data. The label must be the same in every run."""
        if id(owner) in self._met:
            return
        self._met.add(id(owner))
        attributes = _attributes(owner)
        self._owners[label] = owner, {name: _picture(value) for name, value in attributes.items()}
        for name, saved in self._saved.get(label, {}).items():
            _assign(owner, name, _decode(saved, attributes.get(name)))
        kind = owner if isinstance(owner, type) else type(owner)
        home = os.path.dirname(getattr(owner, "__file__", None) or _file(kind))
        for each in () if isinstance(owner, ModuleType) else kind.__mro__:
            if _is_own(each, home):
                self.watch(f"{each.__module__}.{each.__qualname__}", each)
                if each.__module__ in FILES:
                    self.watch(f"{each.__module__}.py", inspect.getmodule(each))
        for name, value in attributes.items():
            if _is_own(value if isinstance(value, type) else type(value), home):
                self.watch(f"{label}.{name}", value)

    def saved(self) -> dict[str, Any]:
        for label, (owner, began) in self._owners.items():
            changed = self._saved[label] = {}
            for name, value in _attributes(owner).items():
                if id(value) in self._met or (label, name) in self._lost:
                    continue
                is_plain, encoded = picture = _picture(value)
                if picture == began.get(name) or (callable(value) and not is_plain):
                    continue
                if is_plain:
                    changed[name] = encoded
                else:
                    self._lost.add((label, name))
                    log.warning(
                        "%s of %s is not saved, so it starts afresh after a pause: "
                        "keep only numbers, text, lists, tuples, sets, deques and dicts in it.",
                        name,
                        label,
                    )
        return {label: data for label, data in self._saved.items() if data}


def _file(cls: type) -> str:
    return getattr(inspect.getmodule(cls), "__file__", None) or ""


def _is_own(cls: type, home: str) -> bool:
    """Whether a class comes from a file in the student's folder."""
    return bool(home) and os.path.dirname(_file(cls)) == home and not cls.__module__.startswith("clew.")


def _attributes(owner: object) -> dict[str, Any]:
    """Without those that are Python's or Clew's."""
    return {
        name: value
        for name, value in getattr(owner, "__dict__", {}).items()
        if not name.startswith("__") and not type(value).__module__.startswith("clew.")
    }


def _picture(value: Any) -> tuple[bool, Any]:
    """Plain data is encoded. Of anything else we only want to see whether it changes."""
    try:
        return True, _encode(value)
    except (_NotPlain, RecursionError):
        return False, id(value) if callable(value) or isinstance(value, ModuleType) else repr(value)


def _encode(value: Any) -> Any:
    """A scalar stands for itself, and anything else is a list that starts with the name of its type."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is bytes:
        return ["bytes", value.hex()]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, _items(value), getattr(value, "maxlen", None)]
    if kind in _MAPPINGS.values():
        factory = getattr(value, "default_factory", None)
        return [kind.__name__, _items(value), _items(value.values()), factory and getattr(factory, "__name__", "?")]
    if isinstance(value, str):  # such as the text that lxml gives
        return "".join(value)
    raise _NotPlain


def _items(items: Collection[Any]) -> list[Any]:
    return list(items) if set(map(type, items)) <= _SCALARS else [_encode(item) for item in items]


def _decode(saved: Any, fresh: Any = None) -> Any:
    """`fresh` is what a new run has in its place, and lends a defaultdict its function."""
    if not isinstance(saved, list):
        return saved
    kind, items, *rest = saved
    if kind == "bytes":
        return bytes.fromhex(items)
    if kind in _COLLECTIONS:
        return deque(map(_decode, items), rest[0]) if kind == "deque" else _COLLECTIONS[kind](map(_decode, items))
    factory = getattr(fresh, "default_factory", None) or _FACTORIES.get(rest[1])
    if rest[1] and not factory:
        raise ClewError("A saved defaultdict has a function that cannot be found: make it in __init__, and --restart.")
    known, blank = fresh if isinstance(fresh, dict) else {}, factory and factory()
    pairs = {key: _decode(item, known.get(key, blank)) for key, item in zip(map(_decode, items), rest[0], strict=True)}
    return defaultdict(factory, pairs) if kind == "defaultdict" else _MAPPINGS[kind](pairs)


def _assign(owner: object, name: str, value: Any) -> None:
    """A container is filled in place, as other names may stand for it."""
    fresh = vars(owner).get(name)
    if isinstance(fresh, list | deque | set | dict) and fresh.__class__ is value.__class__:
        fresh.clear()
        (fresh.extend if isinstance(fresh, list | deque) else fresh.update)(value)
    elif isinstance(owner, type):
        setattr(owner, name, value)
    else:
        vars(owner)[name] = value  # which a frozen dataclass allows too
