"""English text to fill the applications with: the plain paragraphs of Python's manual, in a seeded order."""

import random
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

MANUAL = Path("/usr/share/doc/python3.11/html")
MARKUP = re.compile(r":[a-z:]+:`[~!]?|[`*]")
PROSE = re.compile(r"[A-Z][A-Za-z0-9 ,.;()-]{150,700}\.")  # with no character that a wiki or HTML would act on
PEOPLE = ["alice", "bruno", "chen", "dara", "emil", "farah", "goran", "hana"]
TOPICS = ["files", "network", "numbers", "strings", "testing", "threads"]
TAGS = ["advice", "basics", "bugs", "design", "errors", "history", "memory", "modules", "objects", "safety", "speed"]
FIRST_DAY = datetime(2019, 1, 1, tzinfo=UTC)


class Writer(random.Random):
    """A seeded source of text and choices. No paragraph or title is given twice."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        sources = (path.read_text(encoding="utf-8") for path in (MANUAL / "_sources").rglob("*.txt"))
        blocks = {" ".join(block.split()) for source in sources for block in MARKUP.sub("", source).split("\n\n")}
        self._paragraphs = sorted(block for block in blocks if PROSE.fullmatch(block))
        self.shuffle(self._paragraphs)
        self._words = sorted(set(re.findall(r"\b[a-z]{5,10}\b", " ".join(self._paragraphs))))
        self.shuffle(self._words)

    def paragraph(self) -> str:
        return self._paragraphs.pop()

    def paragraphs(self, count: int) -> list[str]:
        return [self.paragraph() for _ in range(count)]

    def title(self) -> str:
        return f"{self._words.pop().capitalize()} {self.choice(['and', 'for', 'in', 'with'])} {self._words.pop()}"

    def revisions(self, count: int) -> list[list[str]]:
        """The versions of an article, oldest first. Each edit rewrites a paragraph or adds one."""
        versions = [self.paragraphs(3)]
        while len(versions) < count:
            text = versions[-1].copy()
            place = self.randint(0, len(text))
            text[place : place + 1] = [self.paragraph()]
            versions.append(text)
        return versions

    def dates(self, count: int) -> list[datetime]:
        """Moments within four years, oldest first."""
        return [FIRST_DAY + timedelta(minutes=n) for n in sorted(self.sample(range(4 * 365 * 24 * 60), count))]


def slug(title: str, separator: str = "-") -> str:
    return title.lower().replace(" ", separator)
