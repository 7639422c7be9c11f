"""Telling an archive's format by looking at it.

A format that is one file is recognised in `_open_file`. One that is a folder or a zip gets a `_Layout`, which
`_Search.below` recognises and `_open_shelf` opens. A "shelf" is a folder, on disk or inside a zip.
"""

import os
import stat
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.archives.corpus import MANIFEST, CborCorpus
from clew.archives.directory import Folder, Shelf, is_clutter
from clew.archives.editions import BOOKKEEPING, JsonPages, RawPages, is_page, page_url
from clew.archives.record import is_record_name
from clew.errors import ClewError

MAX_DEPTH = 3  # folders below the one named that are searched
MAX_FOLDERS = 5_000  # so that naming a whole disk by mistake gives a quick answer
PAGES_TRIED = 5  # JSON files opened in a folder before it is taken to hold no pages

_WARC_SUFFIXES = (".warc", ".warc.gz", ".arc", ".arc.gz")
_PACKED_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".tar.zst", ".7z", ".rar")
_PACKED_MAGIC = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")
_FORMATS = "a course corpus (a folder or a .zip), a WARC file or a folder of WARC files"


class _Layout(Enum):
    CBOR = auto()
    RAW = auto()
    JSON = auto()
    JSON_HOST = auto()  # one host's folder, which belongs to the edition above it
    WARC = auto()


@dataclass(frozen=True)
class _Found:
    layout: _Layout
    shelf: Shelf
    names: list[str]  # the entries that showed it


def open_archive(path: Path, base_url: str | None = None) -> Archive:
    """The corpus or WARC at a path, or a little below it. Raises ClewError if there is not exactly one.

    With `base_url`, the path is the folder of a built site.
    """
    name = os.path.abspath(os.path.expanduser(path))
    if base_url:
        return BuiltSite(name, base_url)
    try:
        mode = os.stat(name).st_mode
        if stat.S_ISDIR(mode):
            return _open_shelf(Folder(name))
        if stat.S_ISREG(mode):
            return _open_file(name)
        raise ClewError(f"{name} is neither a file nor a folder; name {_FORMATS}.")
    except (FileNotFoundError, NotADirectoryError):
        raise ClewError(f"{name} does not exist; check its spelling, and name {_FORMATS}.") from None
    except OSError as error:
        raise ClewError(
            f"{error.filename or name} cannot be read ({error.strerror}); "
            "check its permissions, or name a copy that you can read."
        ) from None


def _open_file(path: str) -> Archive:
    with open(path, "rb") as file:
        head = file.read(4096)
    if head.startswith(b"PK"):
        from clew.archives.zipped import open_zip

        return _open_shelf(open_zip(path))
    inner = _inflate(head)
    if inner.lstrip().startswith((b"WARC/", b"filedesc://")):
        from clew.archives.warc import WarcFiles

        return WarcFiles((path,))
    name = os.path.basename(path)
    if inner[257:262] == b"ustar" or (head.startswith(_PACKED_MAGIC) and ".tar" in name.lower()):
        raise ClewError(f'{path} is a tarball; unpack it with tar -xf "{path}" and name the folder.')
    if head.startswith(_PACKED_MAGIC):
        raise ClewError(f"{path} is packed in a way that Clew does not read; unpack it and name the result.")
    if not head:
        raise ClewError(f"{path} is an empty file; download or copy it again.")
    if is_record_name(name) or name in (BOOKKEEPING, MANIFEST):
        raise ClewError(f"{path} is only one file of a corpus; name the folder that holds it.")
    raise ClewError(f"{path} is in no format that Clew knows; name {_FORMATS}.")


def _inflate(head: bytes) -> bytes:
    try:
        return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(head, 4096)
    except zlib.error:
        return head


def _open_shelf(top: Shelf) -> Archive:
    search = _Search()
    found = search.below(top, MAX_DEPTH)
    if not found:
        raise search.explain(top)
    if len(found) > 1:
        places = ", ".join(one.shelf.path for one in found[:3]) + (", ..." if len(found) > 3 else "")
        remedy = "name one of them" if isinstance(top, Folder) else "unpack it and name one of them"
        raise ClewError(f"{top.path} holds {len(found)} corpora ({places}); {remedy}.")
    layout, shelf, names = found[0].layout, found[0].shelf, found[0].names
    if isinstance(shelf, Folder):
        shelf = replace(shelf, witness=names[0])
    if layout is _Layout.CBOR:
        return CborCorpus(shelf)
    if layout is _Layout.RAW:
        return RawPages(shelf)
    if layout is not _Layout.WARC:
        return JsonPages(shelf)
    if not isinstance(shelf, Folder):
        raise ClewError(f"{top.path} holds WARC files; unpack it and name the folder.")
    from clew.archives.warc import WarcFiles

    return WarcFiles(tuple(os.path.join(shelf.path, name) for name in names))


class _Search:
    """A walk down from the folder named, which remembers what could explain finding nothing."""

    def __init__(self) -> None:
        self.folders = 0
        self.anything = False
        self.packed: list[str] = []
        self.refusal: OSError | None = None

    def below(self, shelf: Shelf, depth: int) -> list[_Found]:
        self.folders += 1
        files: list[str] = []
        folders: list[str] = []
        for name, is_folder in shelf.entries():
            # One record settles it, so a folder of 300,000 is never listed.
            if not is_folder and is_record_name(name):
                return [_Found(_Layout.CBOR, shelf, [name])]
            if not is_clutter(name):
                (folders if is_folder else files).append(name)
        self.anything = self.anything or bool(files)
        files.sort()
        if BOOKKEEPING in files:
            return [_Found(_Layout.RAW, shelf, [BOOKKEEPING])]
        if warcs := [name for name in files if name.lower().endswith(_WARC_SUFFIXES)]:
            return [_Found(_Layout.WARC, shelf, warcs)]
        self.packed += [f"{shelf.path}/{name}" for name in files if name.lower().endswith(_PACKED_SUFFIXES)]
        found = list(self._in_folders(shelf, sorted(folders) if depth else [], depth))
        if hosts := [one for one in found if one.layout is _Layout.JSON_HOST]:
            others = [one for one in found if one.layout is not _Layout.JSON_HOST]
            return [_Found(_Layout.JSON, shelf, [os.path.basename(hosts[0].shelf.path)]), *others]
        if not found:
            for name in list(filter(is_page, files))[:PAGES_TRIED]:
                if page_url(shelf, name):
                    return [_Found(_Layout.JSON_HOST, shelf, [name])]
        return found

    def _in_folders(self, shelf: Shelf, folders: list[str], depth: int) -> Iterator[_Found]:
        for name in folders:
            if self.folders >= MAX_FOLDERS:
                return
            try:
                yield from self.below(shelf.child(name), depth - 1)
            except OSError as error:  # such as lost+found, beside the corpus
                self.refusal = self.refusal or error

    def explain(self, top: Shelf) -> Exception:
        if self.refusal:
            return self.refusal
        if self.packed:
            packed = self.packed[0]
            usable = packed.lower().endswith(".zip") and isinstance(top, Folder)
            remedy = "name that file itself" if usable else "unpack that and name the folder"
            return ClewError(f"{top.path} holds no corpus, but it holds {packed}; {remedy}.")
        if not self.anything:
            return ClewError(f"{top.path} is empty; unpack the corpus into it, or name the folder that has it.")
        return ClewError(f"{top.path} holds no corpus, nor do the folders just below it; name {_FORMATS}.")
