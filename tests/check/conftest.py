import pytest

import clew


@pytest.fixture
def check(tmp_path, threads):
    def run(source, **options):
        return clew.check(source, **{"state": tmp_path / "state", "workers": 1, "delay": 0, "retries": 0, **options})

    return run


@pytest.fixture
def built(tmp_path):
    """`built({name: text})` writes files into a site's folder, and returns that."""

    def write(files):
        for name, text in files.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        return tmp_path / "site"

    return write
