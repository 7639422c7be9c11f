"""Detecting an archive's format from its contents.

A single-file format is recognised in `_open_file`, and a folder, on disk or inside a zip, in `_Search.below`.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from clew.archives.archive import Archive
from clew.archives.built import BuiltSite
from clew.archives.corpus import MANIFEST, CborCorpus
from clew.archives.directory import Folder, is_clutter
from clew.archives.editions import BOOKKEEPING, JsonPages, RawPages, is_page, page_url
from clew.archives.record import is_record_name
from clew.archives.zipped import ZipFolder, open_zip
from clew.errors import ClewError

MAX_SEARCH_DEPTH = 3  # folders below the one named that are searched
MAX_FOLDERS_SEARCHED = 5_000  # so that naming a whole disk by mistake gives a quick answer
MAX_JSON_FILES_TRIED = 5  # JSON files opened in a folder before concluding that it has no pages

_WARC_SUFFIXES = (".warc", ".warc.gz", ".arc", ".arc.gz")
_PACKED_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2", ".tar.zst", ".7z", ".rar")
_PACKED_MAGIC = (b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!")
_FORMATS = "a course corpus (a folder or a .zip), a WARC file or a folder of WARC files"


def open_archive(path: Path | str, base_url: str | None = None) -> Archive:
    """The corpus or WARC at a path, or a little below it. Raises ClewError if there is not exactly one.

    With `base_url`, the path is the folder of a built site.
    """
    name = os.path.abspath(os.path.expanduser(path))
    if base_url:
        return BuiltSite(name, base_url)
    try:
        return _open_file(name) if os.path.isfile(name) else _open_folder(Folder(name))
    except (FileNotFoundError, NotADirectoryError):
        problem = "is neither a file nor a folder" if os.path.exists(name) else "does not exist"
        raise ClewError(f"{name} {problem}; check its spelling, and name {_FORMATS}.") from None
    except OSError as error:
        raise ClewError(
            f"{error.filename or name} cannot be read ({error.strerror}); "
            "check its permissions, or name a copy that you can read."
        ) from None


def _open_file(path: str) -> Archive:
    folder, name = os.path.split(path)
    with open(path, "rb") as file:
        head = inflated = file.read(4096)
    with suppress(zlib.error):
        inflated = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(head, 4096)
    if head.startswith(b"PK"):
        return _open_folder(open_zip(path))
    if inflated.lstrip().startswith((b"WARC/", b"filedesc://")):
        return _open_warcs(Folder(folder), [name])
    if inflated[257:262] == b"ustar" or (head.startswith(_PACKED_MAGIC) and ".tar" in name.lower()):
        raise ClewError(f'{path} is a tarball; unpack it with tar -xf "{path}" and name the folder.')
    if head.startswith(_PACKED_MAGIC):
        raise ClewError(f"{path} is packed in a way that Clew does not read; unpack it and name the result.")
    if not head:
        raise ClewError(f"{path} is an empty file; download or copy it again.")
    if is_record_name(name) or name in (BOOKKEEPING, MANIFEST):
        raise ClewError(f"{path} is only one file of a corpus; name the folder that holds it.")
    raise ClewError(f"{path} is in no format that Clew knows; name {_FORMATS}.")


def _open_warcs(folder: Folder, names: list[str]) -> Archive:
    from clew.archives.warc import WarcFiles  # warcio is slow to import

    if isinstance(folder, ZipFolder):
        raise ClewError(f"{folder.path} holds WARC files; unpack its zip and name the folder.")
    return WarcFiles(folder, names)


def _open_folder(top: Folder) -> Archive:
    search, is_zip = _Search(), isinstance(top, ZipFolder)
    found = search.below(top, MAX_SEARCH_DEPTH)
    if len(found) > 1:
        places = ", ".join(one.directory.path for one in found[:3]) + (", ..." if len(found) > 3 else "")
        remedy = "unpack it and name one of them" if is_zip else "name one of them"
        raise ClewError(f"{top.path} holds {len(found)} corpora ({places}); {remedy}.")
    if found:
        return found[0]
    if search.read_error:
        raise search.read_error
    if packed := next((path for path in search.other_files if path.lower().endswith(_PACKED_SUFFIXES)), None):
        is_usable = packed.lower().endswith(".zip") and not is_zip
        remedy = "name that file itself" if is_usable else "unpack that and name the folder"
        raise ClewError(f"{top.path} holds no corpus, but it holds {packed}; {remedy}.")
    if not search.other_files:
        raise ClewError(f"{top.path} is empty; unpack the corpus into it, or name the folder that has it.")
    raise ClewError(f"{top.path} holds no corpus, nor do the folders just below it; name {_FORMATS}.")


class _Search:
    """A search of the subfolders for archives. It keeps clues for the error message, in case it finds none."""

    def __init__(self) -> None:
        self.folders_searched = 0
        self.other_files: list[str] = []
        self.read_error: OSError | None = None

    def below(self, folder: Folder, depth: int) -> list[Archive]:
        self.folders_searched += 1
        files: list[str] = []
        subfolders: list[str] = []
        for name, is_folder in folder.entries():
            if not is_folder and is_record_name(name):  # one is enough, so a folder of 300,000 is never listed
                return [CborCorpus(folder)]
            if not is_clutter(name):
                (subfolders if is_folder else files).append(name)
        files.sort()
        if BOOKKEEPING in files:
            return [RawPages(folder)]
        if warcs := [name for name in files if name.lower().endswith(_WARC_SUFFIXES)]:
            return [_open_warcs(folder, warcs)]
        self.other_files += [f"{folder.path}/{name}" for name in files]
        found: list[Archive] = []
        for name in sorted(subfolders):
            try:
                if depth and self.folders_searched < MAX_FOLDERS_SEARCHED:
                    found += self.below(folder.child(name), depth - 1)
            except OSError as error:  # such as lost+found, beside the corpus
                self.read_error = self.read_error or error
        if any(isinstance(one, _HostPages) for one in found):
            return [JsonPages(folder), *(one for one in found if not isinstance(one, _HostPages))]
        json_files = list(filter(is_page, files))[:MAX_JSON_FILES_TRIED]
        if not found and any(page_url(folder, name) for name in json_files):
            return [_HostPages(folder)]
        return found


class _HostPages(JsonPages):
    """One host's folder of JSON pages. Its parent is the corpus, unless the user named this folder itself."""
