"""What scripts/fuzz.py found, and more of each kind. The long inputs stall a reader that is not linear."""

import gzip
import zipfile

import pytest

import clew
from clew.archives.detect import open_archive
from clew.archives.redirects import RedirectsFile
from clew.archives.zipped import open_zip
from clew.cli.config import read_config
from clew.course.logs import read_logs
from clew.errors import ClewError, UsageError
from clew.seeds import read_seeds
from clew.settings import checked
from clew.text.languages import stop_list
from tests.archives.test_warc import TEXT, URL, fetch, http, record
from tests.corpora import corpus


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("field", [r'"seeds": ["\ud800"]', r'"scope": ["/\ud800"]', r'"digest": "\ud800"'])
def test_a_manifest_with_half_a_surrogate_pair_is_damaged(tmp_path, field):
    source = corpus(tmp_path, {"/": "Home"})
    (source / "clew-corpus.json").write_text(f"{{{field}}}")
    with pytest.raises(ClewError, match="is damaged"):
        open_archive(source).seeds()


@pytest.mark.parametrize(
    "text",
    [
        "'" * 1_000_000 + URL + "'" * 1_000_000,
        URL + " " * 500_000 + "\u200b",
        f'url,note\n{URL},"\n{"http://" * 18_000}"',
    ],
    ids=["quotes", "spaces", "schemes"],
)
def test_a_long_run_in_a_seeds_file_is_read_once(file, text):
    assert read_seeds(file("seeds.txt", text)) == [URL]


def test_a_long_run_of_colons_is_searched_once_for_a_password(file):
    with pytest.raises(UsageError, match="line 1"):
        read_seeds(file("seeds.txt", "http" + ":" * 500_000))


@pytest.mark.parametrize(
    ("start", "run"),
    [(b"http://h/a, http://h/b", b" "), (b" - INFO - Downloaded http://h/a, status <200>\n", b"Downloaded ")],
)
def test_a_long_run_in_a_course_log_is_read_once(file, start, run):
    [fetches] = read_logs([file("a.log", start + run * 100_000 + b"# c")], print).values()
    assert fetches[0].url == "http://h/a"


@pytest.mark.parametrize("form", [b"[%b]", b'{"time": "2020-01-02", "agent": "a", "url": %b, "status": 200}'])
def test_half_a_surrogate_pair_in_a_course_log_is_replaced(file, form):
    [[fetch]] = read_logs([file("a.log", form % rb'"http://h/\ud800"')], print).values()
    assert fetch.url == "http://h/?"


def test_a_quotation_mark_is_no_delimiter(file):
    assert read_seeds(file("seeds.csv", f'sep="\n{URL}\n')) == [URL]


def test_a_tilde_that_names_no_user_is_part_of_a_files_name(tmp_path):
    with pytest.raises(UsageError, match=r"~\$seeds.csv does not exist"):
        clew.run(seeds="~$seeds.csv", state=tmp_path)


@pytest.mark.parametrize("line", ["top = 0x{}", "timeout = 0x{}", "delay = [0x{}]", "allow = [[0x{}]]"])
def test_a_number_too_long_to_print_is_refused(file, line):
    with pytest.raises(UsageError):
        checked(read_config(file("clew.toml", line.format("f" * 5000))))


def test_a_settings_file_with_a_key_of_endless_parts_is_refused_unread(file):
    with pytest.raises(UsageError, match="line 2"):
        read_config(file("clew.toml", "top = 5\n" + "a." * 10_000 + "a = 1"))


def test_a_name_of_endless_folders_in_a_zip_is_left_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr("a/" * 10_000 + "deep", "")
        packed.writestr("near", "")
    assert list(open_zip(str(tmp_path / "a.zip")).entries()) == [("near", False)]


@pytest.mark.parametrize(
    "damaged",
    [record(http(TEXT, *["A: b"] * 300_000)), record(http(), *["A: b"] * 300_000), b"\n" * 2_000_000],
    ids=["HTTP", "WARC", "blank"],
)
def test_endless_header_lines_in_a_warc_cost_one_record(file, damaged):
    records = [record(http(), url=URL + "a"), damaged, record(http(), url=URL + "b")]
    archive = open_archive(file("a.warc.gz", b"".join(map(gzip.compress, records))))
    assert archive.locate(URL) is None
    assert fetch(archive, URL + "b").body == TEXT
    assert "damaged" in archive.warnings()[0]


@pytest.mark.parametrize("start", [b"WARC/1.0\r\n", b"WARC/1.0\r\nContent-Length: 99999999\r\n"])
def test_a_run_of_false_starts_in_a_warc_is_not_read_again_for_each(file, start):
    assert fetch(open_archive(file("a.warc", start * 20_000 + b"\r\n" + record(http())))).body == TEXT


def test_a_body_under_endless_codings_is_a_bad_record(file):
    archive = open_archive(file("a.warc", record(http(TEXT, "Content-Encoding: " + "deflate," * 5000))))
    assert fetch(archive).failure.cause == "bad-record"


@pytest.mark.parametrize("name", ["~$words.txt", "n" * 5000], ids=["a tilde that names no user", "too long a name"])
def test_a_stop_list_that_cannot_be_a_file_is_a_usage_error(name):
    with pytest.raises(UsageError, match="neither a file nor a language"):
        stop_list(name)


def test_a_state_folder_may_start_with_a_tilde_that_names_no_user():
    with pytest.raises(ClewError, match="no crawl"):
        clew.status("~no-such-user")


def test_half_an_emoji_in_structured_data_is_exported_as_a_question_mark(crawl, tmp_path):
    data = r'{"@type": "Article", "name": "Otters \ud83d", "author": "Ann \ud83d"}'
    crawled = crawl(corpus(tmp_path, {"/": f"<script type=application/ld+json>{data}</script><p>Otters hold hands."}))
    [document] = crawled.rows("documents")
    assert document["structured"]["json_ld"][0]["name"] == "Otters ?"
    assert document["author"] == "Ann ?"


def test_a_long_malformed_redirect_is_ignored():
    assert RedirectsFile(f"/a {'/' * 1_000_000} x\n/a /b", "h.org").find("/a", has_file=False).to == "/b"
