"""What changed in the text of pages that two crawls share: in each page's own lines, and in each site's template."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress

from clew.models import LINK_CLOSE, LINK_OPEN
from clew.store import texts
from clew.store.codec import plain_text
from clew.store.database import Store
from clew.text.pages import PageText, page_reader
from clew.urls import split

SHOWN_LINES = 20  # of those removed, and of those added
SHOWN_BYTES = 2_000  # of a line
WIDESPREAD_SHARE = 0.1
COUNTED_LINES = 5_000  # of a template's changes. Beyond these the rarest are forgotten

# "3 days ago", in some common languages.
_AGE = re.compile(rb"\b(?:(?:\d++|an?) \w++ ago\b|(?:vor|il y a|hace) (?:\d++|eine[mr]|un[ae]?) \S++)", re.IGNORECASE)


@dataclass
class Edit:
    """The lines that went and came, each with how often. A change of order alone has neither."""

    removed: Counter[bytes] = field(default_factory=Counter)
    added: Counter[bytes] = field(default_factory=Counter)


@dataclass
class TemplateEdit(Edit):
    """Its lines are counted by the pages that they changed on."""

    pages: int = 0
    example: str = ""

    def widespread(self) -> Edit:
        """Without the lines that changed on far fewer pages than others did, such as the dates in a listing."""
        least = WIDESPREAD_SHARE * max((self.removed | self.added).values(), default=0)
        return Edit(
            *(Counter({line: n for line, n in each.items() if n >= least}) for each in (self.removed, self.added))
        )

    def add(self, url: str, edit: Edit) -> None:
        self.pages, self.example = self.pages + 1, self.example or url
        self.removed.update(edit.removed.keys())
        self.added.update(edit.added.keys())
        if len(self.removed) + len(self.added) > COUNTED_LINES:
            self.removed, self.added = (
                Counter(dict(lines.most_common(COUNTED_LINES // 4))) for lines in (self.removed, self.added)
            )


def edits(old: Store, new: Store, ids: list[tuple[int, int]]) -> tuple[dict[int, Edit], dict[str, TemplateEdit]]:
    """For pages given by their URLs' ids in both crawls: the edits of own text by new id, and the rest by origin."""
    pages: dict[int, Edit] = {}
    templates: dict[str, TemplateEdit] = {}
    ids = [(a, b) for a, b in ids if _wording(texts.of_url(old, a)) != _wording(texts.of_url(new, b))]
    if not ids:
        return pages, templates
    with page_reader(old) as read_old, page_reader(new) as read_new:
        older = read_old(texts.of_url(old, id) for id, _ in ids)
        newer = read_new(texts.of_url(new, id) for _, id in ids)
        for (_, id), before, now in zip(ids, older, newer, strict=True):
            own, rest = _edits(before, now)
            if own:
                pages[id] = own
            if rest:
                templates.setdefault(split(now.stored.url).origin, TemplateEdit()).add(now.stored.url, rest)
    return pages, templates


def _wording(page: texts.StoredText) -> list[bytes]:
    """The words after the title, so that a new title is one change and not two. Spacing is no change."""
    return plain_text(page.text).removeprefix(page.title).encode().split()


def _edits(old: PageText, new: PageText) -> tuple[Edit | None, Edit | None]:
    """The change of a page's own text, and that of the rest."""
    (old_all, old_own), (new_all, new_own) = _lines(old), _lines(new)
    whole = Edit(old_all - new_all, new_all - old_all)
    # Each crawl has learned its own templates. A line that only one takes for the page's own has not changed by that.
    old_counts, new_counts = Counter(old_own), Counter(new_own)
    disputed = {
        line for line, _ in old_counts.items() ^ new_counts.items()
        if (old_counts[line] - new_counts[line]) * (old_all[line] - new_all[line]) <= 0
    }  # fmt: skip
    disputed |= _aged(whole)
    before, after = ([line for line in own if line not in disputed] for own in (old_own, new_own))
    own = Edit(Counter(before) - Counter(after), Counter(after) - Counter(before))
    rest = Edit(whole.removed - own.removed, whole.added - own.added)
    # Lines that were only split or joined, as by new markup, are no change.
    return (
        own if _words(before) != _words(after) else None,
        rest if _words(rest.removed.elements()) != _words(rest.added.elements()) else None,
    )


def _aged(edit: Edit) -> set[bytes]:
    """The lines that differ only in how long ago something was. The clock changed those, and no author."""
    gone, come = ({line: _AGE.sub(b"\n", line) for line in lines} for lines in (edit.removed, edit.added))
    both = set(gone.values()) & set(come.values())
    return {line for line, rest in (gone | come).items() if rest in both}


def _lines(page: PageText) -> tuple[Counter[bytes], list[bytes]]:
    """All of its lines after the title, and its own."""
    lines = b"\n".join(page.lines).translate(None, LINK_OPEN + LINK_CLOSE).split(b"\n")
    return Counter(filter(None, lines[bool(page.stored.title) :])), list(compress(lines, page.own))


def _words(lines: Iterable[bytes]) -> list[bytes]:
    return b" ".join(lines).split()


def shown(lines: Counter[bytes]) -> Iterator[str]:
    """The commonest first, and otherwise in the page's order."""
    for line, _ in lines.most_common(SHOWN_LINES):
        yield line[:SHOWN_BYTES].decode(errors="ignore") + "…" * (len(line) > SHOWN_BYTES)
    if len(lines) > SHOWN_LINES:
        yield "…"
