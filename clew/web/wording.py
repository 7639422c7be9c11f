"""Rewording the library's messages for the web app, by removing command-line flags and advice to type commands."""

import re

_TERMS = {
    r"--max-pages-per-host (\d+)": r"\1 pages a host",
    r"--max-pages 1\b": "1 page",
    r"--max-pages (\d+)": r"\1 pages",
    r"--max-depth (\d+)": r"depth \1",
    r"under --max-depth": "under a limit on depth",
    r"(matches|denied by) --deny": r"\1 a pattern to leave out",
    r"--deny forbids it\. Narrow that pattern": "a pattern leaves it out",
    r"It is a seed\b": "The crawl started from it",
    r"is not finished \(it is limited\)": "stopped at a limit",
    r"different seeds": "different URLs",
    r"\b(a|A|The) seed\b(?= (?:like|starts|for) )": r"\1 URL",
    r"each seed on its own": "one",
}
# From the clause that first tells the reader to type something, to the end of the message.
_ADVICE = re.compile(
    r"(?:^|[:;.] |, (?=unless ))(?:(?![:;.] |, unless ).)*"
    r"(?: --[a-z]|pip install|(?-i:[Uu]se clew )|\b(?:run|crawl) (?:it )?again\b|run the same command).*",
    re.I,
)


def reworded(message: str) -> str:
    """The message in the web app's terms. Empty if it was only command-line advice."""
    for pattern, plain in _TERMS.items():
        message = re.sub(pattern, plain, message)
    return _ADVICE.sub(lambda advice: "." if advice.start() else "", message)


def all_reworded(messages: list[str]) -> list[str]:
    return list(filter(None, map(reworded, messages)))
