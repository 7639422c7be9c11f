from pathlib import Path

from clew.sources.archive import Archive
from clew.sources.corpus import CborCorpus
from clew.sources.shelf import Folder


def open_archive(path: Path) -> Archive:
    return CborCorpus(Folder(str(path.absolute())))
