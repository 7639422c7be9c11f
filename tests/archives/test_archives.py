"""What holds for every offline format."""

import os
import pickle
import random
import shutil
import subprocess
import sys

import pytest

from clew.archives.detect import open_archive
from clew.errors import ClewError
from clew.models import Response
from tests.builders import FORMATS, FULL_FORMATS, HTML, build
from tests.conftest import ROOT

SEED = "http://www.ics.uci.edu/"
PAGES = {
    SEED: "<title>Home</title><a href=about>About</a>",
    SEED + "about": "<p>Café 日本語",
    SEED + "docs/": "<a href=one>One</a>",
    SEED + "news?id=1": "<p>First",
    SEED + "news?id=2": "<p>Second",
    SEED + "caf%C3%A9%20menu": "<p>Menu",
    "http://vision.ics.uci.edu:8080/": "<p>Vision",
}

every_format = pytest.mark.parametrize("format", FORMATS)
full_formats = pytest.mark.parametrize("format", FULL_FORMATS)


def fetch(archive, url):
    """As a crawl does it: the archive and the place reach the reader as pickles."""
    key = archive.locate(url)
    if key is None:
        return None
    reader, place = pickle.loads(pickle.dumps((archive, archive.place(key))))
    return reader.read(place, url)


@every_format
def test_every_page_is_read_back(format, tmp_path):
    archive = open_archive(build(format, tmp_path, PAGES))
    for url, html in PAGES.items():
        response = fetch(archive, url)
        assert (response.url, response.status, response.final_url) == (url, 200, None)
        assert (response.body, response.size) == (html.encode(), len(html.encode()))
        assert archive.locate(url) == archive.identity(url)
    assert archive.locate(SEED + "news?id=3") is None
    assert (archive.seeds(), archive.scope(), archive.warnings()) == (([SEED], None), [], [])


@every_format
def test_only_course_editions_ignore_scheme_and_last_slash(format, tmp_path):
    archive = open_archive(build(format, tmp_path, PAGES))
    expected = None if format.startswith("warc") else "www.ics.uci.edu/about"
    assert archive.locate("https://www.ics.uci.edu/about/") == expected


@every_format
def test_a_moved_archive_keeps_its_signature_and_keys(format, tmp_path):
    path = build(format, tmp_path / "here", PAGES)
    before = open_archive(path)
    expected = before.signature, [before.locate(url) for url in PAGES]
    (tmp_path / "here").rename(tmp_path / "there")
    after = open_archive(tmp_path / "there" / path.name)
    assert (after.signature, [after.locate(url) for url in PAGES]) == expected


@every_format
def test_other_pages_give_another_signature(format, tmp_path):
    one = open_archive(build(format, tmp_path / "one", PAGES))
    other = open_archive(build(format, tmp_path / "other", PAGES | {SEED + "more": "<p>More"}))
    assert one.signature != other.signature


@pytest.mark.parametrize("format", ["cbor", "raw", "json"])
def test_a_zip_has_its_folders_signature(format, tmp_path):
    folder = open_archive(build(format, tmp_path / "folder", PAGES))
    assert open_archive(build(f"{format}-zip", tmp_path / "zip", PAGES)).signature == folder.signature


@every_format
def test_the_index_stays_out_of_the_pickle(format, tmp_path):
    archive = open_archive(build(format, tmp_path, {f"{SEED}{number}": "<p>" for number in range(100)}))
    place = archive.place(archive.locate(SEED + "7"))
    assert len(pickle.dumps((archive, place))) < 450 + len(str(tmp_path))


@every_format
def test_an_archive_that_vanishes_stops_the_crawl(format, tmp_path):
    archive = open_archive(build(format, tmp_path / "disk", PAGES))
    place = archive.place(archive.locate(SEED))
    shutil.rmtree(tmp_path / "disk")
    with pytest.raises(ClewError, match="put it back"):
        archive.locate(SEED + "absent")
    with pytest.raises(ClewError, match="put it back"):
        archive.read(place, SEED)


@every_format
def test_a_stored_key_whose_record_has_since_gone_fails_alone(format, tmp_path):
    archive = open_archive(build(format, tmp_path, PAGES))
    url = SEED + "absent"
    assert archive.read(archive.place(archive.identity(url)), url).failure.cause == "bad-record"


@full_formats
def test_seeds_and_scope_are_kept(format, tmp_path):
    archive = open_archive(build(format, tmp_path, PAGES, [SEED + "about"], ["*.uci.edu/é"]))
    assert (archive.seeds(), archive.scope()) == (([SEED + "about"], None), ["*.uci.edu/é"])


@full_formats
def test_statuses_redirects_and_unread_bodies_are_kept(format, tmp_path):
    responses = [
        Response(SEED + "gone", 410, HTML, b"Gone"),
        Response(SEED + "old", 301, (("location", "new"),), location=SEED + "new"),
        Response(SEED + "paper", 200, (("content-type", "application/pdf"),), size=9),
    ]
    archive = open_archive(build(format, tmp_path, {one.url: one for one in responses}))
    gone, old, paper = (fetch(archive, one.url) for one in responses)
    assert (gone.status, gone.body) == (410, b"Gone")
    assert (old.status, old.location) == (301, SEED + "new")
    assert (paper.ok, paper.body, paper.media_type) == (True, None, "application/pdf")


@full_formats
def test_cookies_and_stale_codings_are_not_written(format, tmp_path):
    headers = (*HTML, ("set-cookie", "id=secret"), ("content-encoding", "gzip"), ("content-length", "1"))
    archive = open_archive(build(format, tmp_path, {SEED: Response(SEED, 200, headers, b"<p>Plain")}))
    response = fetch(archive, SEED)
    assert (response.headers, response.body) == (HTML, b"<p>Plain")


@every_format
def test_random_damage_gives_failures_or_a_message_and_nothing_else(format, tmp_path, capfd):
    path = build(format, tmp_path, PAGES)
    files = [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())
    chance = random.Random(format)
    for _ in range(int(os.environ.get("CLEW_FUZZ_ROUNDS", 40))):
        file = chance.choice(files)
        sound = file.read_bytes()
        at = chance.randrange(len(sound))
        patch = chance.choice([chance.randbytes(1), chance.randbytes(4), b"\xff" * 4, b"9" * 20, b"\n", b"-"])
        rest = chance.choice([b"", sound[at:], sound[at + len(patch) :], sound[at + len(patch) :]])
        file.write_bytes(sound[:at] + patch + rest)
        try:
            archive = open_archive(path)
            assert archive.signature and archive.seeds()
            for url in PAGES:
                assert str(tmp_path) not in repr(fetch(archive, url))
        except ClewError:
            pass
        file.write_bytes(sound)
    assert capfd.readouterr() == ("", "")


def test_opening_a_folder_imports_no_other_formats_library(tmp_path):
    script = (
        "import sys, pathlib; from clew.archives.detect import open_archive;"
        "open_archive(pathlib.Path(sys.argv[1])); print({'warcio', 'numpy', 'cbor2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, build("cbor", tmp_path, PAGES)]
    assert subprocess.check_output(command, cwd=ROOT, text=True).strip() == "set()"
