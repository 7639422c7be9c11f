from pathlib import Path

import pytest

from clew.errors import UsageError
from clew.seeds import read_seeds, seed_url
from clew.system import textfiles
from clew.system.textfiles import read_lines, read_text

A, B = "http://a.test/", "http://b.test/x"


def saved(tmp_path, content, name="seeds.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_text_file_is_read_however_it_was_saved(tmp_path, encoding, end):
    path = saved(tmp_path, f"# words{end} café {end}{end}it’s{end}".encode(encoding))
    assert read_text(path, "word list") == "# words\n café \n\nit’s\n"
    assert read_lines(path, "word list") == ["café", "it’s"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04", "spreadsheet"),
        (b"{\\rtf1 a}", "RTF"),
        (b"\x89PNG\0\1", "not text"),
        ("word".encode("utf-16-le"), "Save it as plain text, in UTF-8"),
        ("word".encode("utf-32"), "Save it as plain text, in UTF-8"),
        (b"a" * 99, "larger"),
    ],
)
def test_a_file_that_is_no_small_text_is_refused_by_name(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(textfiles, "MAX_BYTES", 50)
    with pytest.raises(UsageError, match=f"The word list .*{message}"):
        read_text(saved(tmp_path, content), "word list")


@pytest.mark.parametrize(
    ("language", "encoding"), [("russian", "cp1251"), ("hungarian", "cp1250"), ("french", "cp1252")]
)
def test_a_word_list_in_its_languages_code_page_is_read(tmp_path, language, encoding):
    text = (Path(__file__).parents[1] / "stopwords" / language).read_text("utf-8")
    content = text.encode(encoding, "ignore")
    assert read_text(saved(tmp_path, content), "word list") == content.decode(encoding)


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        read_seeds(tmp_path / "none")
    with pytest.raises(UsageError, match="is a folder"):
        read_seeds(tmp_path)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.com", "http://example.com/"),
        ("localhost:8000/x", "http://localhost:8000/x"),
        ("wiki:8080", "http://wiki:8080/"),
        ("127.0.0.1:81?a=b:c@d", "http://127.0.0.1:81/?a=b:c@d"),
        ("[::1]:81", "http://[::1]:81/"),
        ("//example.com/a", "http://example.com/a"),
        (' "<HTTPS://Example.com:443/A b#top>"\u200b ', "https://example.com/A%20b"),
        ("example.com/#/docs?a=1", "http://example.com/#/docs?a=1"),
        ("“bücher.example”", "http://xn--bcher-kva.example/"),
        ("example.com/?to=http://a.test/", "http://example.com/?to=http://a.test/"),
        ("https://example.com/@me", "https://example.com/@me"),
    ],
)
def test_a_typed_seed_is_normalised(typed, url):
    assert seed_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    ["", "word", "two words", "3.14", "me@a.test", "http://", "http://[x", "http//a.test", "http://*.a.test"],
)
def test_nonsense_is_no_seed(typed):
    with pytest.raises(UsageError, match="is not a URL"):
        seed_url(typed)


@pytest.mark.parametrize("typed", ["ftp://a.test/", "htp://a.test", "mailto:me@a.test", "file:///tmp"])
def test_other_schemes_are_refused(typed):
    with pytest.raises(UsageError, match="starts with http"):
        seed_url(typed)


@pytest.mark.parametrize("typed", ["https://me:secret@a.test/", "me:secret@a.test"])
def test_a_password_is_refused_and_not_repeated(typed):
    with pytest.raises(UsageError, match="--header") as error:
        seed_url(typed)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "content",
    [
        f"# mine\n\n{A}\n  b.test/x  # second, new\n{A}\n",
        f"Sites to crawl, 2024\n\nURL\n{A}\n{B}",
        f'name,url\n"A, the",{A}\n,\nB,"{B}"\nTotal,\n',
        f"Export\n\nurl;size\n{A};1,5\n{B};2,5",
        f"sep=;\nA;{A}\nB;{B}",
        f"{A}\tA\n{B}\tB",
        f"1,{A}\n2,{B}",
        f"#,url\n1,{A}\n2,{B}",
        f"{A}, A\n{B}, B",
        f"referrer,url\n{B},{A}\n{A},{B}",
        f"file,page\nindex.html,{A}\nx.html,{B}",
        f'url,note\n{A},"two\nlines"\nurl,note\n{B},',
    ],
)
@pytest.mark.parametrize("name", ["seeds.txt", "seeds.csv"])
def test_lists_and_tables_give_their_urls(tmp_path, content, name):
    assert read_seeds(saved(tmp_path, content, name)) == [A, B]


@pytest.mark.parametrize(("heading", "name"), [("", "seeds.txt"), ("url\n", "seeds.csv")])
def test_commas_and_semicolons_in_a_plain_list_are_part_of_its_urls(tmp_path, heading, name):
    urls = [f"{A}map/1,2;z=3", f"{B},y;z"]
    assert read_seeds(saved(tmp_path, heading + "\n".join(urls), name)) == urls


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# none yet\n", "holds no URL"),
        (f"{A}\n\noops\n", 'line 3: "oops" is not a URL'),
        (f"htp://a.test\n{B}", "line 1: .* not a web address"),
        (f"{A} {B}", "line 1: .* more than one URL"),
        (f"from,to\n{A},{B}", "line 2: Columns 1 and 2 both hold URLs"),
        (f"{B},1\n{B},2", "line 1: .* may start a column or be part of the URL"),
        (f"name,url\nA,{A}\n{B}", "line 3: The URL is not in column 2"),
        (f'url,name\n{A},"open\n{B},B\n', "line 2: A quotation mark is left open"),
    ],
)
def test_a_bad_or_ambiguous_line_is_named(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read_seeds(saved(tmp_path, content, "seeds.csv"))
