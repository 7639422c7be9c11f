"""Preloaded into a Dask worker, so that a file `fault` beside the corpus, holding "KIND PATH", takes effect.

    stall PATH      the worker that reads PATH writes its ID to the file `stalled`, and waits for a file `go`
    crash PATH      the worker that reads PATH dies

Each worker that reads anything also leaves a file `reader.ID` there.
"""

import os
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from clew.archives.corpus import CborCorpus

read = CborCorpus.read


def faulty_read(archive, place, url):
    folder = Path(archive.directory.path).parent
    (folder / f"reader.{os.getpid()}").touch()
    kind, path = (folder / "fault").read_text().split() if (folder / "fault").exists() else (None, None)
    if path == urlsplit(url).path:
        if kind == "crash":
            psutil.Process().kill()
        draft = folder / f"stalled.{os.getpid()}"
        draft.write_text(str(os.getpid()))
        draft.replace(folder / "stalled")
        while not (folder / "go").exists():
            time.sleep(0.01)
    return read(archive, place, url)


CborCorpus.read = faulty_read
