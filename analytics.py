"""What the report counts. This file is yours to edit: `python main.py CORPUS` obeys it.

Clew counts the assignment's answers. Here you can count more, split words your own way, and add sections to
analytics.txt. Each run counts all the saved pages again, so neither a pause nor an edit needs a new crawl.

Run alone, `python analytics.py` counts the saved crawl and writes analytics.txt. It takes the options of `report`.
"""

import sys
from collections.abc import Iterable
from typing import Any

from clew.starter import BaseAnalytics, CountedPage


class Analytics(BaseAnalytics):
    def __init__(self, crawler: Any) -> None:
        super().__init__(crawler)
        # self.kinds = {}

    def tokenize(self, text: str) -> Iterable[str]:
        """The words of a page's visible text, for the longest page and the top words."""
        return self.words_of(text)

    def count_page(self, page: CountedPage) -> None:
        """Called once for each unique page, in crawl order. It has url, title, kind, text, words and links."""
        # self.kinds[page.kind] = self.kinds.get(page.kind, 0) + 1

    def sections(self) -> dict[str, Iterable[object]]:
        """More sections for the report: each title with its lines."""
        # return {"Pages by kind": [f"{kind}, {count}" for kind, count in self.kinds.items()]}
        return {}


if __name__ == "__main__":
    from clew.cli import main

    main([*Analytics.report_command(), *sys.argv[1:]])
