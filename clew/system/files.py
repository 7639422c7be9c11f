"""Replacing a file or a folder atomically: a reader, even after a kill, finds either the old contents or the new."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clew.errors import ClewError, UsageError


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand "~" in a user's path. Path.expanduser would raise for "~name" if there is no such user."""
    return Path(os.path.expanduser(path))


def write_text(path: Path, chunks: Iterable[str], *, beside: bool = False) -> Path:
    """Write UTF-8 atomically, and return where it went.

    With `beside`, a file that another program holds open (Windows then refuses to replace it) is left
    alone, and the text goes to `name.new.suffix`.
    """
    with writing_to(path):
        if path.exists() and not path.is_file():  # a device or a pipe, which must not be replaced
            with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(chunks)
            return path
        real = path.resolve()  # replace a symbolic link's target, not the link
        real.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(real) as draft:
            with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):
                shutil.copymode(real, draft)
            try:
                os.replace(draft, real)
            except PermissionError:
                if not beside:
                    raise
                path = path.with_name(f"{path.stem}.new{path.suffix}")
                os.replace(draft, path)
    return path


def check_writable(path: Path) -> None:
    """Raise early, without writing anything, if `write_text` is sure to fail at this path."""
    if os.path.isdir(path):
        raise UsageError(f'"{path}" is a folder: give --output the name of a file.')
    if os.path.exists(path) and not os.path.isfile(path):
        return
    nearest = next(filter(os.path.exists, Path(os.path.realpath(path)).parents), path)
    if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK)):
        cause = errno.EACCES if os.path.isdir(nearest) else errno.ENOTDIR
        raise write_error(path, OSError(cause, os.strerror(cause)))


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`. Whatever the caller has not renamed from it is removed at the end."""
    _remove_abandoned_drafts(path)
    draft = path.parent.joinpath(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
    finally:
        _remove(draft)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder, whose contents move to `path` once complete. `path` must be new or empty."""
    with writing_to(path, "PATH"):
        real = path.resolve()  # replace a symbolic link's target, not the link
        _remove_abandoned_drafts(inside := real / "clew")
        if real.exists() and (not real.is_dir() or any(real.iterdir())):
            raise ClewError(f'"{path}" is not an empty folder: name a new one.')
        must_stay = real.exists() and not _can_be_replaced(real)
        with draft_of(inside if must_stay else real) as draft:
            draft.mkdir(parents=True)
            if real.exists():
                shutil.copymode(real, draft)
            yield draft
            if must_stay:
                for name in os.listdir(draft):
                    os.rename(draft / name, real / name)
            else:
                with suppress(FileNotFoundError):
                    real.rmdir()  # Windows renames nothing over a folder
                draft.rename(real)


def _can_be_replaced(folder: Path) -> bool:
    """False for a mount point, the current folder, and a folder whose parent is read-only."""
    return not (os.path.ismount(folder) or folder == Path.cwd()) and os.access(folder.parent, os.W_OK)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(path: Path) -> None:
    """A killed writer leaves its draft behind."""
    prefix = f".{path.name}."
    for draft in path.parent.glob(".*.draft"):
        owner = draft.stem.removeprefix(prefix)
        if draft.name.startswith(prefix) and owner.isdigit():
            import psutil

            # In a container, every run may have the same process ID.
            if not psutil.pid_exists(int(owner)) or (int(owner) == os.getpid() and draft.is_dir()):
                _remove(draft)


@contextmanager
def writing_to(path: Path, flag: str = "--output") -> Iterator[None]:
    """Turn a failure to write into a ClewError. `flag` is the option with which the user can choose another place."""
    try:
        yield
    except BrokenPipeError:  # the reader has left, which is no error
        raise
    except OSError as error:
        raise write_error(path, error, flag) from error


def write_error(path: Path, error: OSError, flag: str = "--output") -> ClewError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return ClewError(f'There is no room on the disk for "{path}": free some space and run again.')
    if held := _held_open(error):
        return ClewError(f'Cannot write "{held}", which seems to be open in another program: close it and run again.')
    cause = (error.strerror or str(error)).lower()
    return ClewError(f'Cannot write "{path}" ({cause}): choose a place that you can write to with {flag}.')


def _held_open(error: OSError) -> str | None:
    """The name of a writable file that another program holds open. Windows reports that as "access is denied"."""
    name = error.filename2 or error.filename
    is_refused = os.name == "nt" and isinstance(error, PermissionError)
    return str(name) if is_refused and name and os.path.isfile(name) and os.access(name, os.W_OK) else None
