"""Clew's messages as the web app shows them.

A message states its facts first, and its advice last. Advice to type a command is of no use in a browser, so a
message is cut at the first clause that gives any.
"""

import re

_CLAUSE_START = re.compile(r"^|[:;.] |, unless\b")
# Two uses of a flag state a fact: "the limit of --max-depth 3", which loses its prefix, and "it matches --deny".
_LIMIT = re.compile(r"--max-([a-z-]+) (\d+)")
_COMMAND = re.compile(r" --(?!deny\b(?! HOST))[a-z]|pip install|[Uu]se clew |\b([Rr]un|crawl) (it )?(again|the same)\b")


def without_commands(message: str) -> str:
    """The message up to its first advice for a terminal. Empty if it holds nothing else."""
    message = _LIMIT.sub(r"\1 (\2)", message)
    command = _COMMAND.search(message)
    if not command:
        return message
    *_, clause = _CLAUSE_START.finditer(message, 0, command.start() + 1)
    return message[: clause.start()] + "." if clause.start() else ""


def all_without_commands(messages: list[str]) -> list[str]:
    return list(filter(None, map(without_commands, messages)))
