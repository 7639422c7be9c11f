import os
from pathlib import Path

import pytest

from clew import ClewError
from clew.system.files import write_text
from tests.corpora import chain, corpus


def test_a_failure_in_mid_write_leaves_the_old_file_and_no_draft(tmp_path):
    def chunks():
        yield "new"
        raise OSError(28, "No space left on device")

    report = write_text(tmp_path / "analytics.txt", ["old"])
    with pytest.raises(ClewError, match="no room on the disk"):
        write_text(report, chunks())
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"analytics.txt": "old"}


def test_a_report_that_is_held_open_is_written_beside(tmp_path, monkeypatch, crawl, threads):
    def replace_as_windows_does(draft, target, replace=os.replace):
        if Path(target).name == "analytics.txt":
            raise PermissionError(13, "Access is denied")
        replace(draft, target)

    (tmp_path / "analytics.txt").write_text("old")
    monkeypatch.setattr(os, "replace", replace_as_windows_does)
    crawled = crawl(corpus(tmp_path, chain(2)))
    assert (crawled.report, crawled.result.report) == ("old", tmp_path / "analytics.new.txt")
    assert "Unique pages: 2" in crawled.result.report.read_text("utf-8")


def test_the_draft_of_a_killed_writer_is_removed(tmp_path):
    (tmp_path / ".analytics.txt.99999999.draft").touch()
    write_text(tmp_path / "analytics.txt", ["new"])
    assert os.listdir(tmp_path) == ["analytics.txt"]
