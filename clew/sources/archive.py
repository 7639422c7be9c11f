"""What every offline source offers."""

from typing import Protocol

from clew.model import Response

MAX_RECORD_BYTES = 50_000_000  # of one record, after any decompression


class Archive(Protocol):
    """Pages that lie on disk: a corpus in any edition, or WARC files.

    An archive is pickled to the workers with every batch, so its pickle is small: open files and
    indexes are found again, once for each process, on first use.
    """

    @property
    def description(self) -> str:
        """The format in a few words, for the report. It names no path."""

    @property
    def signature(self) -> str:
        """The same for the same pages wherever they lie, so that a moved archive resumes. Quick to get."""

    def seeds(self) -> tuple[list[str], str | None]:
        """Where to start when the user does not say, and a sentence to show if that choice needs one."""

    def identity(self, url: str) -> str:
        """The key that a normalised http(s) URL would have here, found without touching the disk."""

    def locate(self, url: str, spelling: str | None = None) -> str | None:
        """The key of a normalised http(s) URL's record, or None if there is none.

        The loop asks once for each new URL, and takes URLs with one key for one page. `spelling` is the link
        as its page wrote it. Raises ClewError if the archive itself has gone.
        """

    def read(self, key: str, url: str) -> Response:
        """The record with a key that `locate` gave. Runs in a worker.

        A damaged record gives a Response with a failure. Raises ClewError if the archive itself has gone.
        """
