"""A folder inside a zip, read in place.

The standard zipfile module builds an object for every entry before it reads any: seconds, and some 200 MB,
for a course corpus, in each process. Here only the loop holds an index, of about 75 bytes an entry, and it
tells the workers where to read. The layouts are those of PKWARE's APPNOTE, section 4.3.
"""

import os
import struct
import zlib
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

from xxhash import xxh3_64_intdigest

from clew.archives.archive import MAX_RECORD_BYTES, BadRecord, too_large
from clew.archives.directory import gone
from clew.errors import ClewError

_END = struct.Struct("<4s8xII2x")  # magic, the directory's size and offset
_END_64 = struct.Struct("<4s36xQQ20x")  # the same, with the locator that follows it
_ENTRY = struct.Struct("<4s4xHH4xIIIHHH8xI")
_NAMING = struct.Struct("<4s4xHH16xHHH12x")  # the part of an entry that the index needs
_LOCAL = struct.Struct("<4s22xHH")
_STORED, _DEFLATED, _ENCRYPTED = 0, 8, 1
_SEE_ZIP64 = 0xFFFFFFFF
_MAX_DEPTH = 32  # no corpus lies so deep, and the index names every folder above a file


@dataclass(frozen=True)
class _Index:
    hashes: "array[int]"  # of whole names, sorted
    offsets: "array[int]"  # of the directory entry for each hash
    files: dict[bytes, bytearray]  # each folder's names, with a NUL after each
    folders: dict[bytes, set[bytes]]


@dataclass(frozen=True)
class Zip:
    path: str
    size: int
    start: int  # of the directory
    end: int
    shift: int  # bytes put in front of the zip, which its own offsets leave out

    def __reduce__(self) -> tuple[type, tuple[str, int, int, int, int]]:
        return Zip, (self.path, self.size, self.start, self.end, self.shift)

    @cached_property
    def index(self) -> _Index:
        import numpy

        hashes, offsets = array("Q"), array("Q")
        files: dict[bytes, bytearray] = defaultdict(bytearray)
        for name, offset in self._directory():
            if name.count(b"/") > _MAX_DEPTH:
                continue
            folder, _, last = name.rpartition(b"/")
            files[folder] += last + b"\0"
            hashes.append(xxh3_64_intdigest(name))
            offsets.append(offset)
        folders = defaultdict(set)
        for folder in files:
            while folder:
                folder, _, last = folder.rpartition(b"/")
                folders[folder].add(last)
        order = numpy.argsort(hashes, kind="stable")
        hashes, offsets = (array("Q", numpy.take(column, order).tobytes()) for column in (hashes, offsets))
        return _Index(hashes, offsets, files, folders)

    def _directory(self) -> Iterator[tuple[bytes, int]]:
        try:
            with open(self.path, "rb") as file:
                offset = file.seek(self.start)
                while offset < self.end:
                    magic, flags, method, named, extra, comment = _NAMING.unpack(file.read(_NAMING.size))
                    if magic != b"PK\1\2":
                        raise _damaged(self.path)
                    # Some Windows tools part names with backslashes, and tar-like ones begin them with "./".
                    name = file.read(named + extra + comment)[:named].replace(b"\\", b"/")
                    name = name.removeprefix(b"./").lstrip(b"/")
                    if name and name[-1:] != b"/" and not name.startswith(b"__MACOSX/"):
                        if flags & _ENCRYPTED or method not in (_STORED, _DEFLATED):
                            raise ClewError(
                                f"{self.path} is encrypted, or packed by a rare method; unpack it and name the folder."
                            )
                        yield name, offset
                    offset += _NAMING.size + named + extra + comment
        except struct.error:
            raise _damaged(self.path) from None
        except OSError:
            raise gone(self.path) from None

    def find(self, name: str) -> int | None:
        index, wanted = self.index, xxh3_64_intdigest(_bytes(name))
        at = bisect_left(index.hashes, wanted)
        return index.offsets[at] if at < len(index.hashes) and index.hashes[at] == wanted else None

    def read(self, offset: object, limit: int, whole: bool) -> bytes:
        if not isinstance(offset, int):
            raise BadRecord("the record is not in the zip")
        try:
            with open(self.path, "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size != self.size:
                    raise gone(self.path)
                return self._extract(file, offset, limit, whole)
        except OSError:
            raise gone(self.path) from None
        except (struct.error, zlib.error, ValueError):
            raise BadRecord("the record is damaged in the zip") from None

    def _extract(self, file: BinaryIO, offset: int, limit: int, whole: bool) -> bytes:
        file.seek(offset)
        _, _, method, crc, packed, size, named, extra, _, start = _ENTRY.unpack(file.read(_ENTRY.size))
        if _SEE_ZIP64 in (size, packed, start):
            size, packed, start = _widen(file.read(named + extra)[named:], size, packed, start)
        if whole and size > limit:
            raise too_large()
        if not 0 <= start + self.shift < self.size:
            raise ValueError("no such offset")
        file.seek(start + self.shift)
        magic, named, extra = _LOCAL.unpack(file.read(_LOCAL.size))
        if magic != b"PK\3\4":
            raise ValueError("no entry here")
        file.seek(named + extra, os.SEEK_CUR)
        wanted = min(size, limit)
        data = file.read(min(packed, 2 * wanted + 1024))
        if method == _DEFLATED:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, wanted + 1)
        if whole and (len(data) != size or zlib.crc32(data) != crc):
            raise ValueError("wrong checksum")
        return data[:wanted]


def _widen(extra: bytes, *fields: int) -> list[int]:
    """Fields too large for 32 bits follow, in order, in the extra block numbered 1."""
    while True:
        kind, length = struct.unpack_from("<HH", extra)
        if kind == 1:
            wide = list(struct.unpack_from(f"<{fields.count(_SEE_ZIP64)}Q", extra, 4))
            return [wide.pop(0) if field == _SEE_ZIP64 else field for field in fields]
        extra = extra[4 + length :]


def _bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def _damaged(path: str) -> ClewError:
    return ClewError(f"{path} is a zip that is damaged or cut short; download or copy it again.")


@dataclass(frozen=True)
class ZipFolder:
    zip: Zip
    prefix: str = ""  # ends in "/", except at the top

    @property
    def path(self) -> str:
        return f"{self.zip.path}/{self.prefix}".removesuffix("/")

    def child(self, name: str) -> "ZipFolder":
        return ZipFolder(self.zip, f"{self.prefix}{name}/")

    def entries(self) -> Iterator[tuple[str, bool]]:
        for name in self.names():
            yield name, False
        for folder in self.zip.index.folders.get(_bytes(self.prefix[:-1]), ()):
            yield folder.decode("utf-8", "surrogateescape"), True

    def names(self) -> list[str]:
        names = self.zip.index.files.get(_bytes(self.prefix[:-1]), b"")
        return names.decode("utf-8", "surrogateescape").split("\0")[:-1]

    def has(self, name: str) -> bool:
        return self.zip.find(self.prefix + name) is not None

    def place(self, name: str) -> object:
        return self.zip.find(self.prefix + name)

    def read(self, place: object, limit: int = MAX_RECORD_BYTES) -> bytes:
        return self.zip.read(place, limit, whole=True)

    def head(self, place: object, size: int) -> bytes:
        return self.zip.read(place, size, whole=False)

    def check(self) -> None:
        if not os.access(self.zip.path, os.F_OK):
            raise gone(self.zip.path)


def open_zip(path: str) -> ZipFolder:
    """The top of a zip. Raises ClewError if it has no directory, and OSError."""
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        base = file.seek(max(0, size - _END_64.size - _END.size - 0xFFFF))  # a comment may follow the end
        tail = file.read()
    at = tail.rfind(b"PK\5\6", 0, max(0, len(tail) - _END.size + 4))
    if at < 0:
        raise _damaged(path)
    _, length, offset = _END.unpack_from(tail, at)
    if at >= _END_64.size and tail.startswith(b"PK\6\6", at - _END_64.size):
        at -= _END_64.size
        _, length, offset = _END_64.unpack_from(tail, at)
    start = base + at - length
    if start < offset:
        raise _damaged(path)
    if start > offset >= 0 and (start - offset) % 2**32 == 0:  # macOS lets offsets wrap at 4 GiB
        raise ClewError(f"{path} is too large for the tool that packed it; unpack it and name the folder.")
    return ZipFolder(Zip(path, size, start, base + at, start - offset))
