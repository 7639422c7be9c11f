"""Feed damaged files to Clew's own readers: python scripts/fuzz.py [SECONDS [SEED [READER...]]]

A reader may refuse a file with a ClewError. Any other exception, text that cannot be stored, or a read that takes
seconds is a finding, and its input is kept in a temporary folder. Needs Clew installed, and Linux or macOS.
"""

import gzip
import io
import json
import random
import re
import resource
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

import cbor2

import clew
from clew.api import opened
from clew.archives.corpus import MANIFEST
from clew.archives.detect import open_archive
from clew.archives.record import course_key, encode, file_name
from clew.archives.redirects import RedirectsFile
from clew.cli.config import read_config
from clew.course.cache import Cache
from clew.course.logs import read_logs
from clew.course.registration import register
from clew.course.rubric import read_rubric
from clew.course.server import _answer, _encoded
from clew.downloader.redaction import redacted, restored, secrets_of
from clew.errors import ClewError
from clew.models import Request, Response
from clew.parsing import parse
from clew.parsing.css import read_style_sheet
from clew.parsing.page import parse_pdf
from clew.parsing.robots import Robots
from clew.parsing.sitemaps import read_sitemap
from clew.parsing.structure import hyperlinks_of, outline_of
from clew.parsing.structured import structured_data_of
from clew.records.tables import found_tables
from clew.scope import Patterns
from clew.seeds import read_seeds
from clew.settings import OPTIONS, Settings, checked
from clew.store.codec import compress
from clew.store.texts import StoredText
from clew.text.languages import stop_list
from clew.text.pages import PageText
from clew.traps.fingerprint import fingerprints
from clew.urls import normalise

SLOW_SECONDS = 2.0  # of processor time, for one reading of some 300 kB at most
MAX_MEMORY = 2**31
URL, PAGE = "http://www.ics.uci.edu/", b"<title>A page</title><a href=/a>Some words</a>"
NAME = file_name(course_key(URL))
TOKENS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#%&'*,-./:;<=>?@[\\]{|}~\x80\xff"),
    *rb"\ud800 \u0000 -1 0x 1e999 nan null true [] {} 99999999999999999999 http:// xn-- &#xD800; <![CDATA[".split(),
    *(b"\xff" * 4, b"\0" * 4, b"\xff\xfe", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\r\n\r\n", "²İ\u2028".encode()),
]


def mutate(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice((1, 1, 2, 3, 6))):
        at = chance.randrange(len(data) + 1)
        end, other = at + chance.choice((0, 1, 1, 2, 4, 8, 40)), chance.randrange(len(data) + 1)
        piece = chance.choice((chance.choice(TOKENS), chance.randbytes(end - at), data[other : other + 12], b""))
        if chance.random() < 0.02:  # a long run shows a cost that grows faster than the input
            piece = chance.choice((piece, data[at:end]))
            piece *= 50_000 // max(len(piece), 1)
        data = data[:at] + piece + (b"" if chance.random() < 0.02 else data[end:])
    return data


def storable(*values: object) -> None:
    json.dumps(values, ensure_ascii=False, default=str).encode()


def restart_timer(readings: int = 1) -> None:
    signal.setitimer(signal.ITIMER_PROF, readings * SLOW_SECONDS)


def archive(path: Path) -> None:
    source = open_archive(path)
    storable(source.signature, source.warnings(), source.scope(), seeds := source.seeds()[0])
    for url in (URL, f"{URL}a", f"{URL}b", *seeds):
        if key := source.locate(url):
            read = source.read(source.place(key), url)
            storable(key, read.headers, read.location, read.final_url, read.media_type, read.failure)


def folder(path: Path) -> None:
    (path.parent / "1").write_bytes(PAGE)
    if path.name == MANIFEST:
        (path.parent / NAME).write_bytes(RECORD)
    archive(path.parent)


def gzipped_warc(path: Path) -> None:
    """Packed after the damage, which a checksum would otherwise turn away at the door."""
    path.write_bytes(b"".join(gzip.compress(part, 1) for part in re.split(rb"(?<=\n)(?=WARC/)", path.read_bytes())))
    archive(path)


def robots(path: Path) -> None:
    rules = Robots(path.read_bytes(), "Clew/1")
    storable(rules.sitemaps, rules.allows(f"{URL}a/{'a' * 400}?b=%7e"))


def robots_target(path: Path) -> None:
    if url := normalise(URL + path.read_text("utf-8", "replace")):
        Robots(ROBOTS + b"Disallow: /*a*a*%2f*?*b$\n", "Clew/1").allows(url)


def page(path: Path) -> None:
    media_type = ("text/html", "application/xhtml+xml", "text/plain")[path.stat().st_size % 3]
    found = parse(response := Response(URL, 200, (("content-type", media_type),), path.read_bytes()), menus=True)
    storable(fingerprints([(found, response)])[0].digest, found.ids)
    storable(found.text.decode(), found.title, found.heading, found.metadata, found.links, found.hyperlinks)
    for read in (structured_data_of, outline_of, hyperlinks_of):  # each parses the page again
        restart_timer()
        storable(read(response))
    restart_timer()
    stored = StoredText(0, 0, URL, "prose", found.is_html, "", 0, None, None, None, None, compress(found.text))
    text = PageText(stored, response, Settings(), lambda folders: {})
    storable(text.main_text.decode(), text.passages, text.markdown)
    restart_timer()
    storable(*text.byline)


@cache
def shop(folder: Path) -> Path:
    """The state folder of a crawl of a few pages that share a template."""
    pages = [b"".join(PRODUCT).replace(b"NUMBER", b"%d" % number) for number in range(SHOP_PAGES)]
    records = (warc_record("response", str(number), OK + b"\r\n" + body) for number, body in enumerate(pages))
    (source := folder / "shop.warc").write_bytes(b"".join(records))
    seeds = [f"{URL}{number}" for number in range(SHOP_PAGES)]
    signal.setitimer(signal.ITIMER_PROF, 0)
    clew.run(source, seed=seeds, state=folder / "state", output=str(folder / "report.txt"), workers=1, traps="off")
    restart_timer()
    return folder / "state"


def records(path: Path) -> None:
    """The damage is in the template, so every page has it. Pages are read to group, to learn and to find selectors."""
    with closing(sqlite3.connect(shop(path.parent) / "crawl.sqlite3")) as connection, connection:
        for (seq,) in connection.execute("SELECT seq FROM contents").fetchall():
            body = compress(path.read_bytes().replace(b"NUMBER", b"%d" % seq))
            connection.execute("UPDATE contents SET body = ? WHERE seq = ?", (body, seq))
    restart_timer(3 * SHOP_PAGES)
    with opened(shop(path.parent), {}) as (store, _):
        storable([(table.described(store), list(table.rows())) for table in found_tables(store)])


def selector(path: Path) -> None:
    text = path.read_text("utf-8", "surrogateescape")  # as a command line's bytes are decoded
    uses: list[tuple[str, dict[str, Any]]] = [
        ("documents", {"content": text}),
        ("documents", {"exclude": text}),
        ("records", {"fields": {"a": text}}),
        ("records", {"rows": text, "fields": {"a": "b, ::text"}}),
    ]
    for export, options in uses:
        restart_timer()
        with suppress(ClewError):
            storable(list(clew.export(export, shop(path.parent), **options)))


def redaction(path: Path) -> None:
    """A site echoes a --header in a header, a redirect and its body. No secret may be left in any of them."""
    text = path.read_text("utf-8", "surrogateescape")
    if secrets := secrets_of(Settings(**checked({"header": [text]})).headers, (URL,)):
        found = redacted(Response(URL, 302, (("echo", text),), text.encode(), location=URL + text), secrets)
        assert found.body and found.location
        for secret, _ in secrets.placeholders:
            assert secret not in f"{found.headers[0][1]}\n{found.location}\n{found.body.decode()}"
        assert restored(Request(found.location, secrets=secrets)).url.startswith(URL)


def css(path: Path) -> None:
    storable(read_style_sheet(Response(URL, 200, (("content-type", "text/css"),), path.read_bytes())).links)


def pdf(path: Path) -> None:
    found = parse_pdf(Response(URL, 200, (), path.read_bytes()))
    storable(found.text.decode(), found.title, found.metadata)


def redirects(path: Path) -> None:
    storable(RedirectsFile(path.read_text("utf-8", "replace"), "h.org").find("/a/b/c", has_file=False))


def course_log(path: Path) -> None:
    storable(read_logs([path], storable))


@cache
def course_cache(folder: Path) -> Cache:
    (folder / "served.warc").write_bytes(WARCS[0])
    return Cache(open_archive(folder / "served.warc"), ["*.uci.edu"])


def cache_request(path: Path) -> None:
    url = path.read_text("utf-8", "replace")
    cbor2.loads(_encoded(url, _answer(course_cache(path.parent), url, "a")))


def registration(path: Path) -> None:
    """Framed after the damage, and followed by a sound pull, which is answered from what was pushed."""
    messages = b"".join(len(each).to_bytes(4, "big") + each for each in (path.read_bytes(), PULL))
    register(io.BytesIO(messages), io.BytesIO(), ("h", 1), storable)


def sitemap(path: Path) -> None:
    found = read_sitemap(path.read_bytes(), URL)
    storable(found.pages, found.sitemaps, found.problem)


def settings(path: Path) -> None:
    options = checked({name: value for name, value in read_config(path).items() if name in OPTIONS})
    Patterns([*options.get("allow", ()), *options.get("deny", ())])
    stop_list(options.get("stopwords", "none"))


def zipped(method: int) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as packed:
        packed.writestr(zipfile.ZipInfo(f"top/{NAME}"), RECORD, method)
        packed.writestr(zipfile.ZipInfo(f"top/{MANIFEST}"), SAVED, method)
    return buffer.getvalue()


def warc_record(kind: str, path: str, block: bytes) -> bytes:
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {URL}{path}\r\nWARC-Payload-Digest: sha1:A\r\n"
    return b"%bContent-Length: %d\r\n\r\n%b\r\n\r\n" % (head.encode(), len(block), block)


RECORD = encode(Response(URL, 301, (("content-type", "text/html"),), PAGE, location="/a", final_url=f"{URL}b"))
SAVED = json.dumps({"seeds": [URL], "scope": ["*.uci.edu"], "digest": "0f"}).encode()
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CODED = b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
PACKED = gzip.compress(PAGE, mtime=0)
WARC = [
    warc_record("warcinfo", "", b"clew-crawl: " + SAVED),
    warc_record("response", "", OK + CODED % (len(PACKED), PACKED)),
    warc_record("revisit", "a", OK + b"\r\n"),
    warc_record("response", "b", b"HTTP/1.1 301 Moved\r\nLocation: /a\r\n\r\n"),
]
ARC = b"filedesc://a 0 20200101000000 text/plain 9\n1 0 x\nU\n\n\n%b 0 20200101000000 text/html %d\n%b\r\n%b\n"
WARCS = [b"".join(WARC), ARC % (URL.encode(), len(OK + PAGE) + 2, OK, PAGE)]
URLSET = b'<?xml version="1.0" encoding="utf-8"?><urlset xmlns="s"><url><loc>http://h/?a&amp;b</loc></url></urlset>'
FEED = b'<feed><entry><link rel="alternate" href="/a"/></entry><item><guid><![CDATA[http://h/]]></guid></item></feed>'
HTML = [
    b'<meta charset=sjis><title>a</title><base href=/b/><h1 id=c>d</h1><p><a href="e?\x82\xa0#f"><b>g<p>h</a></b>',
    b"<table><caption>a<tr><th colspan=2>b<tr><td rowspan=2><a href=c>d</a><td><ol start=3><li>e<pre> f\n\ng</table>",
    b"<div role=main><svg><title>a</title><a xlink:href=b><![CDATA[c]]></a></svg><template shadowrootmode=open>d",
    b'<script type=application/ld+json>{"datePublished": "2020-01-02"}</script><ruby>a<rt>b</ruby><select><option>c',
]
MENUS = [
    b"<script>window.location.href = '/a?b\\x41'; location.replace(\"c\")</script><body onload=\"location='d'\">",
    b"<form action=a><select name=b onchange='location=this.value'><option value=/c>d<option>e</select></form>",
    b"<p itemscope itemtype=a><a itemprop=b href=c></a><i itemprop=d itemscope itemref=e></i><b id=e itemprop=f>g",
    b'<script type=application/ld+json>[{"name": "a\\u0041\\ud83d\\ude00", "price": 1.50e1}]</script>',
]
DATES = [
    b'<meta property=article:published_time content="2020-01-02T03:04Z"><meta name=dc.date content=20200102>',
    b'<script type=application/ld+json>{"@graph": [{"datePublished": "2020/1/2"}, []]}</script>',
    b"<p itemprop=comment><i itemprop=datePublished>2020-1-2</i></p><article><header><time datetime=2020-02-29>",
]
SHOP_PAGES = 3
PRODUCT = [
    b'<title>Tea NUMBER</title><h1>Tea NUMBER</h1><p class="price a">NUMBER.50<p>It is the tea of the day for NUMBER.',
    b"<dl><dt>Size<dd>NUMBER g<dt>Age:<dd><img src=NUMBER></dl><p><b>From</b>: NUMBER | To: <a href=NUMBER>a</a><br>",
    b"<table><tr><th>Name<th>Year" + b"".join(b"<tr><td>a NUMBER<td id=b>%d" % row for row in range(4)) + b"</table>",
    b"<div>" + b"".join(b"<h3>NUMBER %d</h3><p itemprop=c><time datetime=%d>e</time></p>" % (n, n) for n in range(5)),
    b'<script type=application/ld+json>{"@graph": [{"@type": "A", "b": [{"c": NUMBER.10}, "d"]}]}</script><p>Words',
]
SELECTORS = [
    *(b"dl > dd:nth-child(2 of dd), p.price:not([id='a'], #b) ~ *", b"img@src", b"p:has(> b)::text(2), h1::text"),
    *(b'::label("Size")', b'p:starts("From")::label("To") > a@href', b"div::items(h3) > p", b"html, body, td"),
]
HEADERS = [
    *(b"Authorization: Bearer abc/123+def=", b"Authorization: Basic dXNlcjpwYXNzd29yZDEy", b"X-Key: a&b<c> 12345678"),
    b'Cookie: session="a%2Fb12345678"; theme=dark; id=1234567890',
]
CSS = [
    b'@charset "sjis"; @import url(a.css) print; @font-face { src: url("b\\41 .woff") format(c) } /* url(d) */',
    b'@media (a) { b:not([c]) { d: image-set("e.png" 1.5e1x, url(f) 2x); g: U+1?? #h 10px; & i { j: url(k) } } }',
]
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Contents 4 0 R/Resources<</Font<</F <</Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 48>> stream
BT /F 9 Tf 1 2 Td (Some) Tj [( w) 9 <6f>] TJ ET
endstream endobj
5 0 obj <</Title <feff0041>>> endobj
trailer <</Root 1 0 R/Info 5 0 R>>
startxref
0
%%EOF"""
LOGS = [
    b"INFO: Fetching URL http://h/a ... Fetched: 1, Queue size: 2\n",
    b'{"time": "2020-01-02T03:04:05.678+00:00", "agent": "a b", "url": "http://h/", "status": 200}\n' * 2,
    b"2020-01-02 03:04:05,678 - Worker-0 - INFO - Downloaded http://h/a, status <200>, using cache ('h', 1).\n",
    *(b"['http://h/a', \"http://h/b\"]", b'["http://h/a", "http://h/b"]', b"http://h/a, http://h/b", b"url\nh.org/a\n"),
]
PUSH, PULL = cbor2.dumps({2: 1, 1: {"R": {"a": {"types": {"R": 0}}}}}), cbor2.dumps({2: 0, 3: "ROOT", 4: True})
ROBOTS = b"User-agent: *\nCrawl-delay: 1.5\nDisallow: /a*b$ # c\nAllow: /%7Ea?b=\nSitemap: http://h/s.xml\n"
SEEDS = [b"# mine\nhttp://h.org/a # b\n<h.org:80>\n", b'sep=;\nname;url\n"A";"https://h.org/"\n', b"a\th.org\n1,h.org"]
TOML = b'source = "h.org"\nallow = ["*.h.org/a"]\ndelay = ["h=2", 1]\ntop = 0x5\ntimeout = 1.5\nstopwords = "none"\n'

# What reads it, the file's name, and sound files to start from.
READERS: dict[str, tuple[Callable[[Path], object], str, list[bytes]]] = {
    "record": (folder, NAME, [RECORD]),
    "manifest": (folder, MANIFEST, [SAVED]),
    "raw": (folder, "bookkeeping.json", [b'{"1": "www.ics.uci.edu", "0/2": "www.ics.uci.edu/a/#b"}']),
    "json": (folder, "a.json", [json.dumps({"url": URL, "content": PAGE.decode(), "encoding": "ascii"}).encode()]),
    "zip": (archive, "a.zip", [zipped(zipfile.ZIP_STORED), zipped(zipfile.ZIP_DEFLATED)]),
    "warc": (archive, "a.warc", [*WARCS, b"".join(gzip.compress(record, mtime=0) for record in WARC)]),
    "warc-gz": (gzipped_warc, "a.warc.gz", WARCS[:1]),
    "page": (page, "a.html", HTML),
    "dates": (page, "a.html", DATES),
    "menus": (page, "a.html", MENUS),
    "records": (records, "a.html", [*PRODUCT, b"".join(PRODUCT)]),
    "selector": (selector, "selector", SELECTORS),
    "redaction": (redaction, "header", HEADERS),
    "redirects": (redirects, "_redirects", [b"# a\n/a/:b/* /c/:b/:splat 302!\nhttps://h.org/a/* /d 200\n/* /e 404\n"]),
    "rubric": (read_rubric, "a.toml", [b'repeats = { points = 5, full = "1%", zero = "10.5%" }\n']),
    "css": (css, "a.css", CSS),
    "pdf": (pdf, "a.pdf", [PDF]),
    "course-log": (course_log, "a.log", LOGS),
    "cache-request": (cache_request, "url", [f"{URL}{path}".encode() for path in ("", "a", "b", "c.pdf?d=%41#e")]),
    "registration": (registration, "message", [PUSH, PULL]),
    "sitemap": (sitemap, "a.xml", [URLSET, FEED, gzip.compress(URLSET, mtime=0), b"http://h/a\r\nhttp://h/b\n"]),
    "robots": (robots, "robots.txt", [ROBOTS, ROBOTS.decode().encode("utf-16")]),
    "robots-target": (robots_target, "path", [b"a/%7Ea%2f?b=%3F/b"]),
    "seeds": (read_seeds, "seeds.csv", SEEDS),
    "stopwords": (lambda path: stop_list(str(path)), "words.txt", ["# mine\nthe, Don’t | a\n'café'\n".encode()]),
    "settings": (settings, "clew.toml", [TOML]),
}


def fuzz(reader: str, seconds: float, seed: int) -> int:
    """Print each finding once for the line of Clew that it came from, and return how many there were."""
    read, name, samples = READERS[reader]
    chance, found, tried, deadline = random.Random(seed), set(), 0, time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, name)
        while time.monotonic() < deadline:
            tried += 1
            path.write_bytes(data := mutate(chance.choice(samples), chance))
            restart_timer()
            try:
                with suppress(ClewError):
                    read(path)
            except (Exception, KeyboardInterrupt) as error:
                is_slow = not signal.setitimer(signal.ITIMER_PROF, 0)[0]
                if isinstance(error, KeyboardInterrupt) and not is_slow:
                    raise
                frames = traceback.extract_tb(error.__traceback__)
                last = [frames[-1], *(frame for frame in frames if "/clew/" in frame.filename)][-1]
                finding = f"{'slow' if is_slow else type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
                if finding not in found:
                    found.add(finding)
                    (kept := Path(tempfile.mkdtemp(prefix="clew-fuzz-"), name)).write_bytes(data)
                    print(f"  {finding}: {str(error)[:100]!a} {kept}")
            signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{reader}: {tried:,} inputs, {len(found)} findings", flush=True)
    return len(found)


if __name__ == "__main__":
    seconds, seed = (*sys.argv[1:3], *("60", "1")[len(sys.argv) - 1 :])
    signal.signal(signal.SIGPROF, signal.default_int_handler)  # no reader catches a KeyboardInterrupt
    with suppress(ValueError):  # macOS has no such cap
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.exit(any([fuzz(reader, float(seconds), int(seed)) for reader in sys.argv[3:] or READERS]))  # noqa: C419
