"""The settings file that --config names."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from clew.errors import UsageError
from clew.settings import checked, flag, is_path
from clew.system.textfiles import read_text

_KINDS: dict[type, str] = {bool: "true or false", str: "text in quotes", list: 'a list, as in ["a", "b"]'}
_DOTTED_KEY = r"""(?m)(?:^|[{,])[ \t\[]{0,99}+(?:(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){200}"""


def read_config(path: Path, **own: type) -> dict[str, Any]:
    """The options in a TOML file, named as their flags are. Relative paths start from the file's folder."""
    options = _options_in(path)
    others = {"source": str, "state": str, "seeds": str, "quiet": bool, **own}
    try:
        for name in options.keys() & {"restart", "retry_failed", "config"}:
            raise UsageError(f"{flag(name)} would then apply to every run: give it on the command line.")
        for name, kind in others.items():
            if not isinstance(options.get(name, kind()), kind):
                raise UsageError(f"{name} takes {_KINDS[kind]}.")
        checked({name: value for name, value in options.items() if name not in others})
    except UsageError as error:
        raise UsageError(f'In "{path}": {error}') from error
    return options


def _options_in(path: Path) -> dict[str, Any]:
    text = read_text(path, "settings file")
    # No option has a dotted name, and tomllib's memory use is quadratic in the number of parts of a key.
    if dotted := re.search(_DOTTED_KEY, text):
        line = text.count("\n", 0, dotted.end()) + 1
        raise UsageError(f'In "{path}", line {line}: no option has dots in its name. Write each line as name = value.')
    try:
        table = tomllib.loads(text)
        repr(table)  # raises for a number too long for any message to show
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f'The settings file "{path}" is not valid TOML: {error}. '
            "Write each line as name = value, with text in straight quotes and Windows paths in single ones."
        ) from error
    options = {name.lstrip("-").replace("-", "_").lower(): value for name, value in table.items()}
    if len(options) < len(table):
        raise UsageError(f'The settings file "{path}" gives one option twice, in two spellings: remove one.')
    for name, value in options.items():
        if not isinstance(value, str) or not value:
            continue
        if re.search(r"[\x00-\x1f]", value):  # "C:\temp\new" is valid TOML, for a tab and a line break
            raise UsageError(
                f'In "{path}": {name} holds a control character, as a backslash in double quotes makes: '
                "write Windows paths in single quotes."
            )
        beside = path.parent / os.path.expanduser(value)
        if (
            name in ("state", "seeds", "output", "ca_bundle")
            or (name in ("browser", "stopwords") and os.path.isfile(beside))
            or (name == "source" and (os.path.lexists(beside) or is_path(value)))
        ):
            options[name] = str(beside)
    return options
