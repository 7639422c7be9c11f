"""A folder inside a zip, read in place."""

import errno
import os
import struct
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from clew.archives.archive import MAX_RECORD_BYTES, BadRecord, too_large
from clew.archives.directory import gone
from clew.errors import ClewError

_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800  # flags
_MAX_DEPTH = 32  # no corpus lies so deep, and the listing names every folder above a file
# What zipfile raises.
_DAMAGE = (BadZipFile, EOFError, OverflowError, RuntimeError, ValueError, struct.error, zlib.error)


class Zip:
    """A zip's files by name. Each process reads its directory once, when it first needs it."""

    def __init__(self, path: str, size: int, open_id: bytes) -> None:
        self.path = path
        self._size = size
        self._open_id = open_id  # so that a cluster's worker does not mistake a new zip for a cached one

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_this_process, (self.path, self._size, self._open_id)

    @cached_property
    def _file(self) -> ZipFile:
        try:
            return ZipFile(self.path)
        except _DAMAGE:
            raise ClewError(f"{self.path} is a zip that is damaged or cut short; download or copy it again.") from None
        except OSError:
            raise gone(self.path) from None

    @cached_property
    def files(self) -> dict[str, ZipInfo]:
        entries = self._file.infolist()
        if min((entry.header_offset for entry in entries), default=0) >= 2**32:  # macOS lets offsets wrap at 4 GiB
            raise ClewError(f"{self.path} is too large for the tool that packed it; unpack it and name the folder.")
        files = {name: entry for entry in entries if (name := _name_of(entry))}
        # zipfile knows other methods, but puts no limit on what they expand to.
        for entry in files.values():
            if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ClewError(f"{self.path} is encrypted, or packed by a rare method; unpack it and name the folder.")
        return files

    @cached_property
    def listing(self) -> dict[str, dict[str, bool]]:
        """For each folder, the names in it, and whether each is a folder's."""
        listing: dict[str, dict[str, bool]] = defaultdict(dict)
        for name in self.files:
            is_folder = False
            while name:
                name, _, last = name.rpartition("/")
                is_known = name in listing
                listing[name][last], is_folder = is_folder, True
                if is_known:
                    break
        return listing

    def read(self, name: str, limit: int, whole: bool) -> bytes:
        try:
            if os.stat(self.path).st_size != self._size:
                raise gone(self.path)
            if not (entry := self.files.get(name)):
                raise BadRecord("the record is not in the zip")
            if whole and entry.file_size > limit:
                raise too_large()
            with self._file.open(entry) as file:
                data = file.read(min(entry.file_size + 1, limit))  # the checksum is tested at the end
            if not whole or len(data) == entry.file_size:
                return data
        except OSError as error:
            if error.errno != errno.EINVAL:  # which is an offset that no file has
                raise gone(self.path) from None
        except _DAMAGE:
            pass
        raise BadRecord("the record is damaged in the zip")


@lru_cache(1)
def _in_this_process(path: str, size: int, open_id: bytes) -> Zip:
    return Zip(path, size, open_id)


def _name_of(entry: ZipInfo) -> str | None:
    """A file's name as it would be once unpacked. None for what is no part of a corpus."""
    name = entry.orig_filename
    if not (name.isascii() or entry.flag_bits & _NAMED_IN_UTF8):  # macOS and Linux write UTF-8 without saying so
        name = name.encode("cp437").decode("utf-8", "surrogateescape")
    # Some Windows tools separate names with backslashes, and tar-like ones begin them with "./".
    name = name.replace("\\", "/").removeprefix("./").lstrip("/")
    return None if name.endswith("/") or name.startswith("__MACOSX/") or name.count("/") > _MAX_DEPTH else name


@dataclass(frozen=True)
class ZipFolder:
    """A Directory inside a zip."""

    zip: Zip
    prefix: str = ""  # ends in "/", except at the top

    @property
    def path(self) -> str:
        return f"{self.zip.path}/{self.prefix}".removesuffix("/")

    def child(self, name: str) -> "ZipFolder":
        return ZipFolder(self.zip, f"{self.prefix}{name}/")

    def entries(self) -> Iterator[tuple[str, bool]]:
        return iter(self.zip.listing.get(self.prefix[:-1], {}).items())

    def has(self, name: str) -> bool:
        return self.prefix + name in self.zip.files

    def read(self, name: str, limit: int = MAX_RECORD_BYTES, whole: bool = True) -> bytes:
        return self.zip.read(self.prefix + name, limit, whole)

    def check(self) -> None:
        if not os.access(self.zip.path, os.F_OK):
            raise gone(self.zip.path)


def open_zip(path: str) -> ZipFolder:
    """The top folder of a zip. Raises OSError. A damaged zip raises ClewError later, when it is first read."""
    return ZipFolder(Zip(path, os.stat(path).st_size, uuid.uuid4().bytes))
