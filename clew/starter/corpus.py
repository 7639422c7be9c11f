"""The starter code's Corpus, over the course's CBOR records or the older edition's raw pages."""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

from clew.archives.corpus import CborCorpus
from clew.archives.detect import open_archive
from clew.archives.directory import BadRecord
from clew.archives.editions import RawPages
from clew.archives.record import NO_CONNECTION, Record, decode
from clew.errors import ClewError
from clew.urls import normalise

# What the older starter code's `Corpus()` opens. Under Clew's main.py it is the corpus that is being crawled.
default_folder = ContextVar("default_folder", default="WEBPAGES_RAW")


class BaseCorpus:
    """What the Corpus in corpus.py inherits."""

    def __init__(self, corpus_base_dir: str | os.PathLike[str] | None = None) -> None:
        corpus_base_dir = corpus_base_dir or default_folder.get()
        archive = open_archive(Path(corpus_base_dir))
        if not isinstance(archive, CborCorpus | RawPages):
            raise ClewError(f"Corpus reads only CBOR or raw pages; crawl {corpus_base_dir} with the clew command.")
        self.corpus_base_dir = corpus_base_dir
        self.archive = archive

    def get_file_name(self, url: str) -> str | None:
        """The path of the URL's record, or None if the corpus has none."""
        name = self._find(url)
        return os.path.join(self.archive.directory.path, name) if name else None

    def fetch_url(self, url: str) -> dict[str, Any]:
        """What the corpus holds for a URL. With no record, http_code is 404; with a damaged one, 499."""
        name, directory = self._find(url), self.archive.directory
        record, size = Record(404, []), 0
        if name:
            try:
                data = directory.read(name)
                record = decode(data) if isinstance(self.archive, CborCorpus) else Record(200, [], data)
                size = len(data)
            except BadRecord:
                record = Record(NO_CONNECTION, [])
        return {
            "url": url,
            "content": None if name is None else record.content or b"",
            "http_code": record.code,
            "content_type": record.header("content-type"),
            "size": size,
            "is_redirected": record.is_redirected,
            "final_url": record.final_url,
        }

    def _find(self, url: str) -> str | None:
        """The name of the record's file: for the URL as written, or else as a browser would write it."""
        key = self.archive.locate(url, normalise(url))
        place = None if key is None else self.archive.place(key)
        return cast(str | None, place[0] if isinstance(place, tuple) else place)
