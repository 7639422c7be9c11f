"""Turn the pages in university/ into a corpus in the course's format: python examples/build_corpus.py FOLDER

Each folder there is a host, and "@" in a file's name stands for "?". What a server would make up as it goes is made
up here: a calendar with no events, a handbook under ever longer paths, and a table of numbers.
"""

import calendar
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from clew.archives.corpus import write_corpus
from clew.models import Response

SITE = Path(__file__).parent / "university"
HOME = "http://www.larkfield.example/"


def pages() -> Iterator[tuple[str, str]]:
    for file in sorted(SITE.rglob("*.html")):
        name = file.relative_to(SITE).as_posix().removesuffix(".html").removesuffix("index")
        yield f"http://{name.replace('@', '?')}", file.read_text("utf-8")

    for months in range(2024 * 12, 2064 * 12):
        year, month = divmod(months, 12)
        next_year, next_month = divmod(months + 1, 12)
        days = "".join(f"<td>{day}" for day in calendar.Calendar().itermonthdays(year, month + 1) if day)
        yield (
            f"{HOME}calendar/{year}/{month + 1:02}",
            f"<title>{calendar.month_name[month + 1]} {year}</title><table><tr>{days}</table>"
            f'<a href="/calendar/{next_year}/{next_month + 1:02}">&raquo;</a>',
        )

    handbook = (SITE / "www.larkfield.example" / "handbook" / "index.html").read_text("utf-8")
    for depth in range(1, 20):
        yield f"{HOME}handbook/{'rules/handbook/' * depth}", handbook

    readings = (f"{hour} {200 + 150 * math.sin(hour / 1.977):.0f}\n" for hour in range(1000))
    yield "http://physics.larkfield.example/tides.txt", "".join(readings)


def response(url: str, text: str) -> Response:
    media_type = "text/plain" if url.endswith(".txt") else "text/html"
    return Response(url, 200, (("content-type", f"{media_type}; charset=utf-8"),), text.encode())


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]), (response(*page) for page in pages()), [HOME])
