"""Detecting an archive's format from its contents.

A single-file format is recognised in `_open_file`. A format that is a folder, on disk or inside a zip, has a `_Layout`,
which `_Search.below` recognises and `_open_directory` opens.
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
from clew.archives.directory import Directory, Folder, is_clutter
from clew.archives.editions import BOOKKEEPING, JsonPages, RawPages, is_page, page_url
from clew.archives.record import is_record_name
from clew.errors import ClewError

MAX_SEARCH_DEPTH = 3  # folders below the one named that are searched
MAX_FOLDERS_SEARCHED = 5_000  # so that naming a whole disk by mistake gives a quick answer
MAX_JSON_FILES_TRIED = 5  # JSON files opened in a folder before concluding that it has no pages

_WARC_SUFFIXES = (".warc", ".warc.gz", ".arc", ".arc.gz")
_PACKED_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".tar.zst", ".7z", ".rar")
_PACKED_MAGIC = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")
_FORMATS = "a course corpus (a folder or a .zip), a WARC file or a folder of WARC files"


class _Layout(Enum):
    CBOR = auto()
    RAW = auto()
    JSON = auto()
    JSON_HOST = auto()  # one host's folder, whose parent is the JSON corpus
    WARC = auto()


@dataclass(frozen=True)
class _Found:
    layout: _Layout
    directory: Directory
    names: list[str]  # the entries that identified the layout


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
            return _open_directory(Folder(name))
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

        return _open_directory(open_zip(path))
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


def _open_directory(top: Directory) -> Archive:
    search = _Search()
    found = search.below(top, MAX_SEARCH_DEPTH)
    if not found:
        raise search.explain(top)
    if len(found) > 1:
        places = ", ".join(one.directory.path for one in found[:3]) + (", ..." if len(found) > 3 else "")
        remedy = "name one of them" if isinstance(top, Folder) else "unpack it and name one of them"
        raise ClewError(f"{top.path} holds {len(found)} corpora ({places}); {remedy}.")
    layout, directory, names = found[0].layout, found[0].directory, found[0].names
    if isinstance(directory, Folder):
        directory = replace(directory, sentinel=names[0])
    if layout is _Layout.CBOR:
        return CborCorpus(directory)
    if layout is _Layout.RAW:
        return RawPages(directory)
    if layout is not _Layout.WARC:
        return JsonPages(directory)
    if not isinstance(directory, Folder):
        raise ClewError(f"{top.path} holds WARC files; unpack it and name the folder.")
    from clew.archives.warc import WarcFiles

    return WarcFiles(tuple(os.path.join(directory.path, name) for name in names))


class _Search:
    """A search of the subfolders for a corpus. It records clues for the error message in case it finds none."""

    def __init__(self) -> None:
        self.folders = 0
        self.saw_files = False
        self.packed: list[str] = []
        self.read_error: OSError | None = None

    def below(self, directory: Directory, depth: int) -> list[_Found]:
        self.folders += 1
        files: list[str] = []
        folders: list[str] = []
        for name, is_folder in directory.entries():
            # One record identifies the format, so a folder of 300,000 is never listed.
            if not is_folder and is_record_name(name):
                return [_Found(_Layout.CBOR, directory, [name])]
            if not is_clutter(name):
                (folders if is_folder else files).append(name)
        self.saw_files = self.saw_files or bool(files)
        files.sort()
        if BOOKKEEPING in files:
            return [_Found(_Layout.RAW, directory, [BOOKKEEPING])]
        if warcs := [name for name in files if name.lower().endswith(_WARC_SUFFIXES)]:
            return [_Found(_Layout.WARC, directory, warcs)]
        self.packed += [f"{directory.path}/{name}" for name in files if name.lower().endswith(_PACKED_SUFFIXES)]
        found = list(self._in_folders(directory, sorted(folders) if depth else [], depth))
        if hosts := [one for one in found if one.layout is _Layout.JSON_HOST]:
            others = [one for one in found if one.layout is not _Layout.JSON_HOST]
            return [_Found(_Layout.JSON, directory, [os.path.basename(hosts[0].directory.path)]), *others]
        if not found:
            for name in list(filter(is_page, files))[:MAX_JSON_FILES_TRIED]:
                if page_url(directory, name):
                    return [_Found(_Layout.JSON_HOST, directory, [name])]
        return found

    def _in_folders(self, directory: Directory, folders: list[str], depth: int) -> Iterator[_Found]:
        for name in folders:
            if self.folders >= MAX_FOLDERS_SEARCHED:
                return
            try:
                yield from self.below(directory.child(name), depth - 1)
            except OSError as error:  # such as lost+found, beside the corpus
                self.read_error = self.read_error or error

    def explain(self, top: Directory) -> Exception:
        if self.read_error:
            return self.read_error
        if self.packed:
            packed = self.packed[0]
            usable = packed.lower().endswith(".zip") and isinstance(top, Folder)
            remedy = "name that file itself" if usable else "unpack that and name the folder"
            return ClewError(f"{top.path} holds no corpus, but it holds {packed}; {remedy}.")
        if not self.saw_files:
            return ClewError(f"{top.path} is empty; unpack the corpus into it, or name the folder that has it.")
        return ClewError(f"{top.path} holds no corpus, nor do the folders just below it; name {_FORMATS}.")
