import gzip
import os
import shutil
import tarfile
import zipfile

import pytest

from clew.archives.detect import open_archive
from clew.errors import ClewError
from tests.builders import build, pack

URL = "http://www.ics.uci.edu/"
PAGES = {URL: "<p>Home", "http://vision.ics.uci.edu/": "<p>Vision"}
DESCRIPTIONS = {"cbor": "CBOR", "raw": "raw pages", "json": "JSON pages", "warc-folder": "WARC"}


def refusal(path):
    with pytest.raises(ClewError) as caught:
        open_archive(path)
    return str(caught.value)


def body(path):
    archive = open_archive(path)
    return archive.read(archive.place(archive.locate(URL)), URL).body


@pytest.mark.parametrize("format", DESCRIPTIONS)
def test_a_corpus_is_found_two_levels_down_among_stray_files(format, tmp_path):
    path = build(format, tmp_path / "download", PAGES)
    for folder in (tmp_path, path.parent, path):
        (folder / ".DS_Store").write_bytes(b"\0")
        (folder / "package.json").write_text('{"url": "http://stray.test/"}')
    shutil.copytree(path, tmp_path / "__MACOSX")
    archive = open_archive(tmp_path)
    assert DESCRIPTIONS[format] in archive.description
    assert all(archive.locate(url) for url in PAGES)


def test_one_hosts_folder_of_json_pages_is_a_corpus(tmp_path):
    assert body(build("json", tmp_path, PAGES) / "www_ics_uci_edu") == b"<p>Home"


@pytest.mark.parametrize("format", ["cbor-zip", "warc", "warc-gz"])
def test_a_files_name_does_not_matter(format, tmp_path):
    assert body(build(format, tmp_path, PAGES).rename(tmp_path / "download")) == b"<p>Home"


def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archive = open_archive(build("cbor", tmp_path, PAGES).relative_to(tmp_path))
    monkeypatch.chdir(tmp_path.parent)
    assert archive.locate(URL) == "www.ics.uci.edu"


def test_missing_empty_and_foreign_folders_are_told_apart(tmp_path):
    assert "does not exist" in refusal(tmp_path / "typo")
    (tmp_path / ".DS_Store").touch()
    assert "is empty" in refusal(tmp_path)
    (tmp_path / "essay.txt").touch()
    assert "holds no corpus" in refusal(tmp_path)


def test_an_unreadable_folder_is_named(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", path)

    with monkeypatch.context() as patch:  # modes would not stop root, who often runs the tests
        patch.setattr(os, "scandir", refuse)
        assert f"{tmp_path} cannot be read (Permission denied)" in refusal(tmp_path)


@pytest.mark.parametrize("format", DESCRIPTIONS)
def test_several_corpora_are_listed(format, tmp_path):
    first, second = build(format, tmp_path / "a", PAGES), build("json", tmp_path / "b", PAGES)
    assert f"holds 2 corpora ({first}, {second})" in refusal(tmp_path)


@pytest.mark.parametrize("packing", ["", "gz", "xz", "bz2"])
def test_a_tarball_is_to_be_unpacked(packing, tmp_path):
    with tarfile.open(tmp_path / f"corpus.tar.{packing}".rstrip("."), f"w:{packing}") as tar:
        tar.add(build("cbor", tmp_path, PAGES), "corpus")
    assert "tar -xf" in refusal(next(tmp_path.glob("corpus.tar*")))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty file"),
        (b"<html>Sign in to download", "no format that Clew knows"),
        (gzip.compress(b"words", mtime=0), "unpack it"),
        (b"PK\3\4 and then nothing", "damaged or cut short"),
    ],
    ids=["empty", "html", "gzip", "zip"],
)
def test_other_files_are_refused_with_a_remedy(data, message, tmp_path):
    (tmp_path / "corpus.zip").write_bytes(data)
    assert message in refusal(tmp_path / "corpus.zip")


def test_a_folder_with_only_a_zip_points_to_it(tmp_path):
    assert f"{build('cbor-zip', tmp_path, PAGES)}; name that file" in refusal(tmp_path)


def test_zipped_warcs_are_to_be_unpacked(tmp_path):
    assert "holds WARC files; unpack it" in refusal(pack(build("warc-folder", tmp_path, PAGES)))


def rezip(tmp_path, prefix="", method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(tmp_path / "c.zip", "w", method) as archive:
        archive.comment = b"for the course"
        for file in build("cbor", tmp_path, PAGES).iterdir():
            archive.writestr(prefix + file.name, file.read_bytes())
    return tmp_path / "c.zip"


@pytest.mark.parametrize("prefix", ["", "./", "top\\", "données/data/"])
def test_a_zip_is_read_however_its_names_begin(prefix, tmp_path):
    assert body(rezip(tmp_path, prefix)) == b"<p>Home"


def test_a_zip64_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    path = rezip(tmp_path, "top/", zipfile.ZIP_DEFLATED)
    assert b"PK\6\6" in path.read_bytes()
    assert body(path) == b"<p>Home"


def test_a_zip_packed_by_a_rare_method_is_to_be_unpacked(tmp_path):
    assert "unpack it" in refusal(rezip(tmp_path, method=zipfile.ZIP_BZIP2))


def test_a_flipped_byte_in_a_zip_fails_its_record_alone(tmp_path):
    path = rezip(tmp_path)
    path.write_bytes(path.read_bytes().replace(b"<p>Vision", b"<p>Fision"))
    archive = open_archive(path)
    assert archive.read(archive.place("vision.ics.uci.edu"), URL).failure.cause == "bad-record"
    assert body(path) == b"<p>Home"
