"""What input at and past each limit costs. Needs Linux, for its caps on memory and time.

    python -m benchmarks.limits [LIMIT...]

Each limit's reader is timed on a usual size, on ten times that, and on a hundred times, which is near most limits.
Then a whole crawl meets a thousand times the usual size, and must record what it found and go on to the next page.

Times are processor time, the least of three. A step of 10 is linear, and a step can differ twofold from run to run.
Each process of the whole crawl is capped at 1.5 GB of address space and 60 s of processor time.
"""

import gzip
import itertools
import mimetypes
import subprocess
import sys
import tempfile
import threading
import time
import timeit
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

import clew
from benchmarks.measuring import MAIN, timed
from clew.archives.detect import open_archive
from clew.archives.record import course_key, encode, file_name
from clew.models import Purpose, Response
from clew.parsing.css import read_style_sheet
from clew.parsing.pdf import read_pdf
from clew.parsing.robots import Robots
from clew.parsing.sitemaps import read_sitemap
from clew.seeds import read_seeds
from clew.settings import Settings
from clew.store.texts import StoredText
from clew.text.pages import PageText
from clew.workers.tasks import Reader

CAP_BYTES = 1_500_000_000  # of address space, in each process of a crawl
CAP_SECONDS = 60  # of processor time, likewise
HOME = "http://www.ics.uci.edu/"
HTML = ("content-type", "text/html")
FRONT, LAST = b'<a href="/big">big</a> <a href="/last">last</a>', b"<p>The crawl went on."
FILES = {"/big.css": b'<link rel="stylesheet" href="/big.css">', "/big.pdf": b'<a href="/big.pdf">PDF</a>'}

_FRESH = itertools.count()  # so that no page finds its links in a cache
CAPPED = (
    f"import os, resource as r, sys; r.setrlimit(r.RLIMIT_AS, [{CAP_BYTES}] * 2);"
    f"r.setrlimit(r.RLIMIT_CPU, [{CAP_SECONDS}] * 2); os.execv(sys.argv[1], sys.argv[1:])"
)


def prose(size: int) -> bytes:
    block = b"".join(b"<p>The <b>word%d</b> is one of the many in this paragraph.</p>\n" % at for at in range(100))
    return block * (size // len(block))


def links(count: int) -> bytes:
    fresh = next(_FRESH)
    return b"".join(b'<a href="//%d.example/%d">a</a>' % (fresh, at) for at in range(count))


def nests(depth: int, count: int = 10) -> bytes:
    return (b"<div>" * depth + b"innermost" + b"</div>" * depth) * count


def long_urls(length: int) -> bytes:
    fresh = next(_FRESH)
    return b"".join(b'<a href="/%d/%d/%b">link</a>' % (fresh, at, b"long" * (length // 4)) for at in range(100))


def anchors(count: int) -> bytes:
    fresh = next(_FRESH)
    return b"".join(b'<p id="%d-%d"><a href="#%d-%d">a</a>' % (fresh, at, fresh, 2 * at) for at in range(count))


def table(rows: int) -> bytes:
    return b"<table>" + b"".join(b"<tr><td>row %d<td>of herons" % at for at in range(rows)) + b"<tr><td>last row"


def style_sheet(size: int) -> bytes:
    """The rules after the first thousand load nothing, as most of a real sheet's do not."""
    first = b".a%d{background:url(data:,%%d)}" % next(_FRESH)
    return b"".join((first if at < 1000 else b".rule%d{margin:0 auto;top:1px}") % at for at in range(size // 35))


def pdf(pages: int) -> bytes:
    writer, content = PdfWriter(), DecodedStreamObject()
    content.set_data(b"BT /F1 12 Tf 50 700 Td %b ET" % (b"(Herons wait in the shallows for fish) Tj T* " * 20))
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    for _ in range(pages):
        page = writer.add_blank_page(600, 800)
        page.replace_contents(content.flate_encode())
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/Font"): DictionaryObject({NameObject("/F1"): font})}
        )
    writer.write(file := BytesIO())
    return file.getvalue()


def robots(size: int) -> bytes:
    rules = b"".join(b"Disallow: /a*/%09d$\n" % at for at in range(size // 25))
    return b"User-agent: *\nDisallow: /big\n" + rules + b"Disallow: /last\n"


def sitemap(count: int) -> bytes:
    return b"<urlset>%b</urlset>" % b"".join(b"<url><loc>http://a.example/%d</loc></url>" % at for at in range(count))


def long_sitemap(size: int) -> bytes:
    entry = b"<url><loc>http://a.example/</loc><note>%b</note></url>" % (b"x" * 10_000)
    return gzip.compress(b"<urlset>" + entry * (size // len(entry)) + b"</urlset>", 1)


def in_zip(folder: Path, size: int) -> Path:
    with zipfile.ZipFile(path := folder / f"{size}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name, body in {"": FRONT, "big": prose(size), "last": LAST}.items():
            packed.writestr(file_name(course_key(HOME + name)), encode(Response(HOME + name, 200, (HTML,), body)))
    return path


def in_warc(folder: Path, size: int, coded: bool = False) -> Path:
    """What inflates is the record, or with `coded` the body inside it."""
    with open(path := folder / f"{size}.warc.gz", "wb") as file:
        for name, body in {"": FRONT, "big": prose(size), "last": LAST}.items():
            rest = b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(body, 1) if coded else b"\r\n" + body
            block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + rest
            head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {HOME}{name}\r\nContent-Length: {len(block)}"
            file.write(gzip.compress(b"%b\r\n\r\n%b\r\n\r\n" % (head.encode(), block), 1))
    return path


def seeds(folder: Path, size: int) -> Path:
    lines = (b"http://127.0.0.1/%082d\n" % at for at in range(size // 100))
    (path := folder / f"{size}.txt").write_bytes(b"".join(lines))
    return path


def read_page(body: bytes) -> None:
    assert Reader()([(Response(HOME, 200, (HTML,), body), Purpose.PAGE)])[0].page


def read_markdown(body: bytes) -> None:
    stored = StoredText(0, 0, HOME, "prose", True, "", 0, None, None, None, None, b"")
    assert PageText(stored, Response(HOME, 200, (HTML,), body), Settings(), lambda folders: {}).markdown


def read_css(body: bytes) -> None:
    assert not read_style_sheet(Response(HOME, 200, (), body)).links


def read_record(path: Path) -> None:
    archive = open_archive(path)
    assert archive.read(archive.place(archive.locate(f"{HOME}big") or ""), HOME).body


@contextmanager
def serving(bodies: Mapping[str, bytes]) -> Iterator[str]:
    front = FRONT + b"".join(markup for path, markup in FILES.items() if path in bodies)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = {"/": front, "/big": b"<p>Big.", "/last": LAST, **bodies}.get(self.path, b"")
            media_type = mimetypes.guess_type(self.path)[0] or "text/html"
            with suppress(OSError):  # no length is announced, so the crawl has to count
                self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {media_type}\r\n\r\n".encode())
                self.wfile.write(body.replace(b"ORIGIN", origin.encode()) if self.path == "/robots.txt" else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield origin
        finally:
            server.shutdown()


class Limit(NamedTuple):
    usual: int
    make: Callable[..., bytes | Path]  # a body from a size; or, with no `route`, a file from a folder and a size
    read: Callable[..., object]
    route: str | None
    recorded: str  # what the crawl must say afterwards
    options: tuple[str, ...] = ()


LIMITS = {
    "page size": Limit(200_000, prose, read_page, "/big", "too-large"),
    "links a page": Limit(500, links, read_page, "/big", "only the first 50,000 links"),
    "nesting": Limit(30, nests, read_page, "/big", "innermost"),
    "flattening": Limit(600, partial(nests, count=1), read_page, "/big", "only its first 200,000 tags"),
    "URL length": Limit(80, long_urls, read_page, "/big", "'length'"),
    "anchors": Limit(200, anchors, read_page, "/big", "only the first 50,000 links"),
    "table rows": Limit(300, table, read_markdown, "/big", "last row"),
    "style sheet": Limit(15_000, style_sheet, read_css, "/big.css", "first 4,000,000 characters", ("--assets",)),
    "PDF pages": Limit(5, pdf, read_pdf, "/big.pdf", "only 500 of its 5,000 pages", ("--keep=*.pdf",)),
    "robots.txt": Limit(5_000, robots, lambda body: Robots(body, "Clew").allows(HOME), "/robots.txt", "'robots'"),
    "sitemap URLs": Limit(500, sitemap, partial(read_sitemap, url=HOME), "/map", "more than 50,000 URLs"),
    "sitemap size": Limit(500_000, long_sitemap, partial(read_sitemap, url=HOME), "/map", "larger than 52,428,800"),
    "zip": Limit(490_000, in_zip, read_record, None, "too-large"),
    "WARC record": Limit(490_000, in_warc, read_record, None, "too-large"),
    "WARC body": Limit(490_000, partial(in_warc, coded=True), read_record, None, "too-large"),
    "seeds file": Limit(100_000, seeds, read_seeds, None, "larger than 64 MB"),
}


def growth(limit: Limit, make: Callable[[int], bytes | Path]) -> list[float]:
    """The least processor time of three, at each size, over that of the size before."""

    def once(size: int) -> float:
        return timeit.timeit(partial(limit.read, make(size)), timer=time.process_time, number=1)

    seconds = [min(once(limit.usual * factor) for _ in range(3)) for factor in (1, 10, 100)]
    return [larger / smaller for smaller, larger in itertools.pairwise(seconds)]


def crawl(limit: Limit, made: bytes | Path, folder: Path) -> tuple[float, float, str]:
    """Seconds, peak megabytes, and all that the crawl recorded."""
    with ExitStack() as stack:
        source: str | Path
        if isinstance(made, Path):
            source = made
        else:
            named = b"Sitemap: ORIGIN/map" if limit.route == "/map" else b""
            source = stack.enter_context(serving({"/robots.txt": named, limit.route or "": made}))
        command = [sys.executable, "-c", CAPPED, *MAIN, source, *limit.options]
        run = timed([*command, "--restart", "--quiet", "--delay=0", "--workers=1", "--render=never"], folder)
    state = folder / "frontier_state"
    rows = [*clew.export("skipped", state), *clew.export("documents", state)]
    texts = [path.read_text("utf-8") for path in (state / "crawl.log", folder / "analytics.txt")]
    return run.seconds, run.peak_mb, f"{rows} {texts}"


def refusal_of_seeds(path: Path) -> str:
    command = [sys.executable, "-c", CAPPED, *MAIN, f"--seeds={path}", "--deny=127.0.0.1"]  # so nothing is fetched
    return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=False).stderr


def measure(*names: str) -> dict[str, float]:
    figures = {}
    for name in names or LIMITS:
        limit = LIMITS[name]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            make = limit.make if limit.route else partial(limit.make, folder)
            figures[f"{name}: ten times / usual"], figures[f"{name}: a hundred times / ten"] = growth(limit, make)
            past = make(limit.usual * 1000)
            if isinstance(past, Path) and limit.read is read_seeds:
                said = refusal_of_seeds(past)
            else:
                usual, _, _ = crawl(limit, make(limit.usual), folder)
                seconds, peak, said = crawl(limit, past, folder)
                figures |= {f"{name}: crawl past it / usual": seconds / usual, f"{name}: peak MB past it": peak}
                assert "The crawl went on." in said, f"{name}: the next page was lost"
            assert limit.recorded in said, f"{name}: no refusal was recorded in {said[:2000]}"
    return figures


if __name__ == "__main__":
    if not LIMITS.keys() >= set(sys.argv[1:]):
        sys.exit(f"The limits are: {', '.join(LIMITS)}")
    for name in sys.argv[1:] or LIMITS:
        for label, figure in measure(name).items():
            print(f"{label}: {figure:.1f}", flush=True)
