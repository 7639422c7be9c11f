import gzip

import pytest

from clew.parsing import sitemaps
from clew.parsing.sitemaps import Sitemap, read_sitemap

SITE = "http://site.test"
A, B = f"{SITE}/a", f"{SITE}/b"


def read(body):
    return read_sitemap(body if isinstance(body, bytes) else body.encode(), f"{SITE}/sitemap.xml")


def urlset(*urls):
    records = "".join(f"<url><loc>{url}</loc><lastmod>2020-01-01</lastmod></url>" for url in urls)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{records}</urlset>'


@pytest.mark.parametrize(
    "body",
    [
        urlset(A, B),
        urlset(f"\n {A}#top ", f"<![CDATA[{B}]]>", A, "mailto:me@site.test", "http://[x", ""),
        urlset("/a", "HTTP://SITE.test:80/b"),
        '\ufeff\n<?xml version="1.0" encoding="nonsense"?>\n<!-- made today -->' + urlset(A, B),
        ('<?xml version="1.0" encoding="UTF-16"?>' + urlset(A, B)).encode("utf-16"),
        gzip.compress(urlset(A, B).encode(), mtime=0),
        gzip.compress(f"{A}\n".encode(), mtime=0) + gzip.compress(B.encode(), mtime=0),
        f"\ufeff{A}\r\n\r\nnot a URL\r\n {B}",
        f"<urlset xmlns:i='i'><url><i:image><i:loc>/i</i:loc></i:image><loc>{A}</loc></url><url>{B}</url></urlset>",
        f"<rss><channel><image><url>{SITE}/logo</url></image><link>/</link>"
        f"<item><guid>{SITE}/?p=1</guid><link>{A}</link></item><item><guid>{B}</guid></item></channel></rss>",
        f"<feed><link href='/'/><entry><link rel='edit' href='/e'/><link href='{A}'/></entry>"
        "<entry><link rel='alternate' href='b'/></entry></feed>",
    ],
    ids=range(11),
)
def test_every_form_gives_its_pages(body):
    assert read(body) == Sitemap([A, B])


def test_an_index_gives_sitemaps():
    assert read(f"<sitemapindex><sitemap><loc>{A}</loc></sitemap></sitemapindex>") == Sitemap([], [A])


def test_an_ampersand_survives_escaped_or_not():
    body = urlset("/?a&amp;b", "/?c=1&d=2", "<![CDATA[/?e&f]]>")
    assert read(body) == Sitemap([f"{SITE}/?a&b", f"{SITE}/?c=1&d=2", f"{SITE}/?e&f"])
    assert read("<feed><entry><link href='/?a&amp;b'/></entry></feed>").pages == [f"{SITE}/?a&b"]


def test_a_prefix_needs_no_declaration():
    body = f"<urlset><url><image:loc>/i</image:loc><loc>{A}</loc><xhtml:link hreflang='de' href='{B}'/></url></urlset>"
    assert read(body) == Sitemap([A, B])


@pytest.mark.parametrize("damage", ["<url><loc>&#xD800;</loc></url>", "<url><link a='b'@url><c</d></e></url>"])
def test_the_records_before_damage_are_kept(damage):
    sitemap = read(f"<urlset><url><loc>{A}</loc></url>{damage}")
    assert (sitemap.pages, "damaged" in sitemap.problem) == ([A], True)


def test_a_declared_encoding_is_used():
    body = '<?xml version="1.0" encoding="windows-1251"?>' + urlset("/я")
    assert read(body.encode("cp1251")).pages == [f"{SITE}/%D1%8F"]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("x-user-defined", Sitemap([f"{SITE}/%EF%9F%A9"])),  # the Encoding Standard maps E9 to U+F7E9
        ("iso-2022-kr", Sitemap(problem="it is not a sitemap")),  # and makes all of this one unreadable
    ],
)
def test_an_encoding_that_only_the_web_names_is_read_as_the_web_reads_it(label, expected):
    body = f'<?xml version="1.0" encoding="{label}"?>' + urlset("/é")
    assert read(body.encode("latin-1")) == expected


def test_a_sitemap_cut_short_gives_its_whole_records():
    body = urlset(A, B + "cdef")
    assert read(body[: body.index("cdef")]) == Sitemap([A], [], "its XML is damaged or cut short")
    assert read(gzip.compress(urlset(A).encode())[:-4]) == Sitemap([A], [], "its gzip is cut short")


def test_entities_are_never_expanded_and_files_never_read(tmp_path):
    (tmp_path / "entities").write_text('<!ENTITY e "secret">')
    uri = (tmp_path / "entities").as_uri()
    for entity in ('"words"', f'SYSTEM "{uri}"'):
        body = f"<!DOCTYPE urlset [<!ENTITY e {entity}>]>" + urlset("/&e;")
        assert read(body) == Sitemap(problem="it declares XML entities")
    assert read(f'<!DOCTYPE urlset SYSTEM "{uri}">' + urlset("/&e;")).pages == [f"{SITE}/&e;"]


def test_size_count_length_and_depth_are_bounded(monkeypatch):
    assert read(urlset(A, "/" + "x" * 3000)).pages == [A]
    assert read("<urlset>" + "<a>" * 5000).problem == "its XML is nested too deeply"
    assert read(f"<urlset xmlns='{'x' * 999}'/>").problem == "its XML has an overlong name"
    assert read(urlset("&" * 1_000_001)).problem == "it holds far more markup than a sitemap needs"
    monkeypatch.setattr(sitemaps, "MAX_URLS", 2)
    assert read(urlset(A, B, "/c")) == Sitemap([A, B], [], "it lists more than 2 URLs")
    monkeypatch.setattr(sitemaps, "MAX_BYTES", 1000)
    bomb = gzip.compress(f"{A}\n{B}".encode() + b"b" * 1_000_000)
    assert read(bomb) == Sitemap([A], [], "it is larger than 1,000 bytes")


@pytest.mark.parametrize(
    "body", [b"", b"<", b"\x1f\x8bjunk", bytes(range(256)), b"<!doctype html><html><a href='/a'>", b"<\0>"]
)
def test_what_is_no_sitemap_gives_a_problem(body):
    sitemap = read(body)
    assert (sitemap.pages, sitemap.sitemaps, bool(sitemap.problem)) == ([], [], True)


def test_the_public_samples_are_read(conformance):
    folder = conformance / "sitemaps"
    files = [path for path in folder.rglob("*.*") if path.stem not in ("LICENSE", "SOURCE")]
    found = {path.name: read(path.read_bytes()) for path in files}
    assert [name for name, one in found.items() if one.problem or not (one.pages or one.sitemaps)] == []
    sizes = {"atom.xml": 1, "feed.rss": 4, "sitemap.ns.xml": 2, "sitemap.badns.xml": 2, "sitemap.txt": 2}
    assert {name: len(found[name].pages) for name in sizes} == sizes
