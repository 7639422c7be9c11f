import json

import pytest

from clew import UsageError
from clew.cli.config import read_config
from clew.settings import Settings, checked, is_path


@pytest.mark.parametrize(
    "source",
    [
        *("corpus", "data/corpus", "./a.b", "../a.b", "~/a.b", "/a.b", r"C:\data", "C:/data", r"a.b\c"),
        *("site.zip", "site.WARC.gz", "ics.tar.xz/", "corpus_v1.2", "my data.old", "localhost"),
    ],
)
def test_a_mistyped_path_is_still_a_path(source):
    assert is_path(source)


@pytest.mark.parametrize(
    "source", ["example.com", "example.com/docs", "https://example.com/a.zip", "localhost:8000", "127.0.0.1:81/a"]
)
def test_a_url_is_not_a_path(source):
    assert not is_path(source)


def test_a_folder_named_like_a_host_is_a_path(tmp_path, monkeypatch):
    (tmp_path / "example.com").mkdir()
    monkeypatch.chdir(tmp_path)
    assert is_path("example.com")
    assert is_path("example.com/mistyped")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_page": 1}, 'did you mean "max_pages"'),
        ({"max_pages": 0}, "--max-pages must be at least 1, not 0"),
        ({"max_pages": 10**13}, "--max-pages must be from 1 to 1,000,000,000,000, not"),
        ({"max_pages": True}, "takes a whole number"),
        ({"max_depth": "3"}, "takes a whole number"),
        ({"workers": 61}, "from 1 to 60"),
        ({"timeout": float("nan")}, "--timeout must be"),
        ({"traps": "none"}, "one of all, rules, off"),
        ({"allow": [1]}, "text or a list of texts"),
        ({"allow": ("a.example", 1)}, "text or a list of texts"),
        ({"delay": "-1"}, "--delay takes seconds"),
        ({"output": ""}, "--output takes text"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        checked(options)


def test_settings_survive_saving_except_for_the_values_of_headers():
    settings = Settings("/corpus", **checked({"allow": "a.example", "delay": [2, "b.example=3"], "header": "Key: x"}))
    loaded = Settings.load(json.loads(json.dumps(settings.saved())) | {"from_a_later_version": 1})
    assert loaded == Settings("/corpus", allow=("a.example",), delay=("2", "b.example=3"), header=("Key:",))
    assert loaded.delays == {"": 2, "b.example": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_is_read_however_it_was_saved(tmp_path, encoding):
    file = tmp_path / "crawl.toml"
    file.write_bytes('max-pages = 5\r\nsource = "données"\r\nMAX_DEPTH = 2\r\nstopwords = "french"'.encode(encoding))
    assert read_config(file) == {
        "max_pages": 5,
        "source": str(tmp_path / "données"),
        "max_depth": 2,
        "stopwords": "french",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top: 5", "not valid TOML.*line 1"),
        (r'source = "C:\Users\me"', "Windows paths in single"),
        (r'output = "C:\temp\new.txt"', "Windows paths in single"),
        ("max-pages = 1\nmax_pages = 2", "twice"),
    ],
)
def test_a_wrong_settings_file_says_how_to_mend_it(tmp_path, text, message):
    (tmp_path / "crawl.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_config(tmp_path / "crawl.toml")
