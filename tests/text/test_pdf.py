import random
from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

import clew
from clew.parsing.pdf import read_pdf
from tests.server import Reply, Site, page

SENTENCE = "Herons wait in the shallows for fish"


def pdf(*texts, algorithm=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(name): NameObject(value) for name, value in font.items()})
    for text in texts:
        sheet, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        sheet.replace_contents(content)
        sheet[NameObject("/Resources")][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
    writer.add_metadata({"/Title": "Field guide", "/Padding": random.Random(1).randbytes(40_000).hex()})
    if algorithm:
        writer.encrypt("", "owner", algorithm=algorithm)
    writer.write(file := BytesIO())
    return file.getvalue()


def test_only_a_pdf_that_was_asked_for_gives_text_and_a_bad_one_costs_itself(crawl, threads, monkeypatch):
    monkeypatch.setattr("clew.parsing.pdf.MAX_PAGES", 2)
    bodies = {
        "/kept/guide.pdf": pdf(SENTENCE),
        "/kept/damaged.pdf": pdf(SENTENCE)[:50_000],
        "/kept/long.pdf": pdf("Otters swim up the river", "Seals rest on the sand", "Unread"),
        "/other": pdf("Nobody asked for this one"),
    }
    routes = {path: Reply(body, headers={"content-type": "application/pdf"}) for path, body in bodies.items()}
    routes["/kept/untyped"] = pdf("Wrens sing from the hedge")
    with Site({"/": page("Home", *routes), **routes}) as site:
        crawled = crawl(site.url(), delay=0, keep="/kept/")
    assert {row["url"].removeprefix(site.origin): row["text"] for row in crawled.rows("documents")} == {
        "/": "Home",
        "/kept/guide.pdf": f"Field guide\n{SENTENCE}",
        "/kept/long.pdf": "Field guide\nOtters swim up the river\nSeals rest on the sand",
        "/kept/untyped": "Field guide\nWrens sing from the hedge",
    }
    (cut,) = clew.summary(crawled.state)["left_out"]
    assert sorted(cut["urls"].values()) == [
        "the PDF is damaged or encrypted, and none of it was read",
        "the PDF is too large, and only 2 of its 3 pages were read",
    ]
    assert [row["snippet"] for row in clew.search("herons", crawled.state)] == [SENTENCE]


def test_keeping_the_file_type_reads_the_sites_pdfs_and_no_other_sites(crawl, threads):
    file = Reply(pdf(SENTENCE), headers={"content-type": "application/pdf"})
    with (
        Site({"/theirs.pdf": file}) as other,
        Site({"/": page("Home", "/guide.pdf", other.url("/theirs.pdf")), "/guide.pdf": file}) as site,
    ):
        crawled = crawl(site.url(), delay=0, keep="*.pdf")
    assert [row["url"] for row in crawled.rows("documents") if SENTENCE in row["text"]] == [site.url("/guide.pdf")]


@pytest.mark.parametrize("algorithm", ["AES-128", "AES-256"])
def test_a_pdf_that_is_encrypted_but_needs_no_password_is_read(algorithm):
    assert read_pdf(pdf(SENTENCE, algorithm=algorithm)) == ("Field guide", SENTENCE, None)
