import codecs

import pytest
import webencodings

from clew.parsing.words import words_of
from tests.parsing.reading import read, urls, words


def html5lib_cases(folder):
    for path in sorted(folder.glob("*.dat")):
        for case in path.read_bytes().split(b"#data\n")[1:]:
            body, _, expected = case.partition(b"\n#encoding\n")
            yield body, expected.split()[0].decode().lower()


def test_html5lib_cases_choose_the_same_encoding(conformance):
    cases = list(html5lib_cases(conformance / "encoding"))
    assert len(cases) > 80
    for body, expected in cases:
        assert read(body).encoding == expected, body[:200]


def test_a_byte_order_mark_beats_the_header():
    page = read(codecs.BOM_UTF8 + "<p>привет".encode(), "text/html; charset=cp1251")
    assert (page.encoding, page.text.decode()) == ("utf-8", "привет")


def test_the_header_beats_the_meta_tag():
    body = "<meta charset=utf-8><p>привет".encode("cp1251")
    assert words(body, 'text/html; Charset="CP1251"') == ["привет"]


def test_an_unknown_label_in_the_header_leaves_it_to_the_meta_tag():
    assert words("<meta charset=koi8-r>мир".encode("koi8-r"), "text/html; charset=nonsense") == ["мир"]


def test_the_sources_own_charset_beats_every_declaration():
    assert words("<meta charset=koi8-r>мир", "text/html; charset=utf-16", charset="utf-8") == ["мир"]


@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "utf-8"), ("cp1252", "windows-1252")])
def test_with_no_declaration_utf8_is_tried_first(encoding, name):
    page = read("<p>café à côté".encode(encoding))
    assert (page.encoding, page.text.decode()) == (name, "café à côté")


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("latin1", "cp1252", "œuvre"),
        ("us-ascii", "cp1252", "café"),
        ("gb2312", "gb18030", "镕𠀀"),
        ("shift_jis", "cp932", "髙橋"),
        ("euc-kr", "cp949", "똠방"),
        ("utf-16", "utf-16-le", "héllo"),
        ("utf-16be", "utf-16-be", "héllo"),
    ],
)
def test_labels_mean_what_they_mean_to_browsers(label, codec, text):
    assert read(f"<p>{text}".encode(codec), f"text/html; charset={label}").text.decode() == text


def test_utf16_with_a_mark_is_text_despite_its_nuls():
    assert urls("<html><a href=/é>x</a>".encode("utf-16"), None) == ["http://site.test/%C3%A9"]


def test_an_xml_declaration_names_the_encoding():
    body = '<?xml version="1.0" encoding="koi8-r"?><a>мир</a>'.encode("koi8-r")
    assert words(body, "application/xml") == ["мир"]


def test_a_link_after_invalid_bytes_is_found():
    assert urls(b"<p>\xff\xfe\x81 <a href=/b>b</a>", "text/html; charset=utf-8") == ["http://site.test/b"]


def test_a_query_goes_in_the_pages_encoding_and_a_path_in_utf8():
    body = "<meta charset=latin1><a href='/é?q=é&r=&#x4e2d;#é'>x</a>".encode("cp1252")
    assert urls(body) == ["http://site.test/%C3%A9?q=%E9&r=%26%2320013%3B"]


def test_every_label_that_browsers_know_can_be_read():
    for label in webencodings.LABELS:
        body = b"<html><a href='?&eacute;'>" + bytes(range(0x20, 0x100))
        read(body, f"text/html; charset={label}").text.decode()


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "“CAFÉ” à côté"),
        ("cp1251", "паром ушёл рано"),
        ("koi8-r", "старый мост стоит над тихой рекой"),
        ("gbk", "渡轮在清晨出发"),
        ("cp932", "フェリーは朝に出発した"),
        ("euc-jp", "フェリーは朝に出発した"),
        ("euc-kr", "배는 아침 일찍 떠났다"),
    ],
)
def test_an_old_page_that_declares_no_encoding_reads_as_in_a_browser(codec, text, content_type):
    assert read(text.encode(codec), content_type).text.decode() == text


def test_a_meta_tag_after_long_inline_styles_is_found():
    assert words(f"<style>{' ' * 70_000}</style><meta charset=cp1251><p>привет".encode("cp1251")) == ["привет"]


@pytest.mark.parametrize(
    "values",
    [
        ["text/html; charset=koi8-r, text/html"],
        ["text/html; charset=koi8-r", "text/html"],
        ["text/plain", "text/html; charset=koi8-r", "*/*", ""],
    ],
)
def test_a_repeated_content_type_keeps_the_pages_links_and_charset(values):
    page = read("мир <a href=/a></a>".encode("koi8-r"), None, headers=[("content-type", value) for value in values])
    assert (words_of(page.text).decode().split(), [link[0] for link in page.links]) == (["мир"], ["http://site.test/a"])


@pytest.mark.parametrize(
    ("declared", "meta", "encoding"),
    [
        ('encoding="koi8-r"', "utf-8", "koi8-r"),
        ('encoding="utf-8"', "koi8-r", "utf-8"),
        ("", "koi8-r", "utf-8"),
        ("", "koi8-r", "koi8-r"),
        ('encoding="utf-16"', "utf-8", "utf-16"),
    ],
)
def test_xhtml_obeys_its_xml_declaration_before_its_meta_tag(declared, meta, encoding):
    body = f'<?xml version="1.0" {declared}?><html><head><meta charset="{meta}"/><script/></head><p>мир</p></html>'
    assert words(body.encode(encoding), "application/xhtml+xml") == ["мир"]


def test_xhtml_keeps_cdata_as_text():
    body = """<html><head><title><![CDATA[Q&amp;A]]></title><style/>
        <style><![CDATA[p > b { background: url("/a.png?b&c") }]]></style>
        <script>//<![CDATA[\n write("</script><a href='/written'>hidden</a>") //]]></script></head>
        <!-- <![CDATA[ --><p><![CDATA[if a < b: <a href="/shown"/>]]> <a href="/real">done</a></p></html>"""
    page = read(body, "application/xhtml+xml")
    assert page.text.translate(None, b"\2\3") == b'Q&amp;A\nif a < b: <a href="/shown"/> done'
    assert sorted(url for url, _, _ in page.links) == ["http://site.test/a.png?b&c", "http://site.test/real"]
    assert words("<p><![CDATA[comment]]>text") == ["text"]
