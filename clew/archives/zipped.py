"""A folder inside a zip, read in place."""

import errno
import os
import struct
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from clew.archives.directory import MAX_RECORD_BYTES, BadRecord, Folder, gone, too_large
from clew.errors import ClewError

_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800  # flags
_MAX_FOLDER_DEPTH = 32  # no corpus lies so deep, and the listing names every folder above a file
_ZIPFILE_ERRORS = (BadZipFile, EOFError, OverflowError, RuntimeError, ValueError, struct.error, zlib.error)


def open_zip(path: str) -> Folder:
    """The top folder of a zip. Raises ClewError or OSError."""
    return ZipFolder(_Zip(path, os.stat(path).st_size, uuid.uuid4().bytes), "")


class _Zip:
    """An open zip, and its files by name. A worker opens it once, when it first unpickles it."""

    def __init__(self, path: str, size: int, open_id: bytes) -> None:
        self.path, self.size = path, size
        self._open_id = open_id  # so that a cluster's worker does not mistake a new zip for a cached one
        try:
            self.file = ZipFile(path)
        except _ZIPFILE_ERRORS:
            raise ClewError(f"{path} is a zip that is damaged or cut short; download or copy it again.") from None
        except OSError:
            raise gone(path) from None
        self.files = {name: entry for entry in self.file.infolist() if (name := _name_of(entry))}
        if min((entry.header_offset for entry in self.file.infolist()), default=0) >= 2**32:  # macOS wraps at 4 GiB
            raise ClewError(f"{path} is too large for the tool that packed it; unpack it and name the folder.")
        # zipfile knows other methods, but puts no limit on what they expand to.
        for entry in self.files.values():
            if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ClewError(f"{path} is encrypted, or packed by a rare method; unpack it and name the folder.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened_once, (self.path, self.size, self._open_id)

    @cached_property
    def listings(self) -> dict[str, dict[str, bool]]:
        """For each folder's prefix: the names in that folder, and whether each is a folder."""
        listings: dict[str, dict[str, bool]] = defaultdict(dict)
        for name in self.files:
            prefix = ""
            for part in name.split("/"):
                listings[prefix][part] = prefix + part != name
                prefix += f"{part}/"
        return listings


@lru_cache(1)
def _opened_once(path: str, size: int, open_id: bytes) -> _Zip:
    return _Zip(path, size, open_id)


def _name_of(entry: ZipInfo) -> str | None:
    """A file's name as it would be once unpacked. None for an entry that cannot be part of a corpus."""
    name = entry.orig_filename
    if not (name.isascii() or entry.flag_bits & _NAMED_IN_UTF8):  # macOS and Linux write UTF-8 without saying so
        name = name.encode("cp437").decode("utf-8", "surrogateescape")
    # Some Windows tools separate names with backslashes, and tar-like ones begin them with "./".
    name = name.replace("\\", "/").removeprefix("./").lstrip("/")
    return None if name.endswith("/") or name.startswith("__MACOSX/") or name.count("/") > _MAX_FOLDER_DEPTH else name


class ZipFolder(Folder):
    """The files of a zip whose names start with a prefix, which is empty or ends in "/"."""

    def __init__(self, zip: _Zip, prefix: str) -> None:
        super().__init__(f"{zip.path}/{prefix}".removesuffix("/"))
        self._zip, self._prefix = zip, prefix

    def child(self, name: str) -> Folder:
        return ZipFolder(self._zip, f"{self._prefix}{name}/")

    def entries(self) -> Iterator[tuple[str, bool]]:
        return iter(self._zip.listings[self._prefix].items())

    def has(self, name: str) -> bool:
        return self._prefix + name in self._zip.files

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        self.check()
        if not (entry := self._zip.files.get(self._prefix + name)):
            raise BadRecord("the record is not in the zip")
        if whole and entry.file_size > limit:
            raise too_large()
        try:
            with self._zip.file.open(entry) as file:
                data = file.read(min(entry.file_size + 1, limit))  # the checksum is tested at the end
            if not whole or len(data) == entry.file_size:
                return data
        except (OSError, *_ZIPFILE_ERRORS) as error:
            if isinstance(error, OSError) and error.errno != errno.EINVAL:  # EINVAL means an impossible offset
                raise gone(self._zip.path) from None
        raise BadRecord("the record is damaged in the zip")

    def check(self) -> None:
        if not os.path.isfile(self._zip.path) or os.path.getsize(self._zip.path) != self._zip.size:
            raise gone(self._zip.path)
