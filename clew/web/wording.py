"""Clew's messages as the web app shows them.

A message states its facts first, and its advice last. Advice to type a command is of no use in a browser, so a
message is cut at the first clause that gives any.
"""

import re

_CLAUSE_START = re.compile(r"^|[:;.] |, unless\b")
_FACTS = {  # these use the command line's words to state a fact, and give no advice
    r"--max-pages-per-host (\d+)": r"\1 pages a host",
    r"--max-pages 1\b": "1 page",
    r"--max-pages (\d+)": r"\1 pages",
    r"--max-depth (\d+)": r"depth \1",
    "matches --deny": "matches a pattern to leave out",
    r"--deny forbids it\. Narrow that pattern": "a pattern leaves it out",
    "^It is a seed": "The crawl started from it",
}
_COMMAND = re.compile(r" --[a-z]|pip install|[Uu]se clew |\b([Rr]un|crawl) (it )?(again|the same)\b")


def without_commands(message: str) -> str:
    """The message up to its first advice for a terminal. Empty if it holds nothing else."""
    for pattern, plain in _FACTS.items():
        message = re.sub(pattern, plain, message)
    command = _COMMAND.search(message)
    if not command:
        return message
    *_, clause = _CLAUSE_START.finditer(message, 0, command.start() + 1)
    return message[: clause.start()] + "." if clause.start() else ""


def all_without_commands(messages: list[str]) -> list[str]:
    return list(filter(None, map(without_commands, messages)))
