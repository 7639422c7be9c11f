"""Reading, fetching, rendering and parsing on the workers of a Dask cluster. Dask is imported only when one is used.

Each task is tied to the least busy worker and runs at most once. Dask would otherwise repeat a dead worker's tasks at
once, which would break a host's delay. When a worker is lost, its pages are read elsewhere, and its requests are sent
once more after the host's delay; a second loss counts against --retries. After two losses a page is tried alone, and
fails only if that worker dies too. A worker that takes over 60 s on a batch is restarted, or ended if it has no nanny.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from clew.archives.archive import Archive
from clew.errors import ClewError, UsageError
from clew.settings import Settings
from clew.workers.dispatch import Cluster
from clew.workers.remote import examine

__all__ = ["Cluster", "connected"]

CONNECT_SECONDS = 10.0
CLOSE_SECONDS = 2.0


@contextmanager
def connected(settings: Settings, archive: Archive | None) -> Iterator[Cluster | None]:
    """The cluster that the settings name, if any, once its workers have been checked. Raises ClewError."""
    if not (address := settings.cluster):
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise ClewError('--cluster needs Dask: in the checkout, run python -m pip install -e ".[cluster]"') from None
    check = partial(examine, settings.source, archive.signature if archive else None, settings.ca_bundle)
    with _silence(), _client(distributed, address) as client, closing(Cluster(client, address, check)) as cluster:
        cluster.open()
        yield cluster


@contextmanager
def _client(distributed: Any, address: str) -> Iterator[Any]:
    scheme, _, place = address.rpartition("://")
    host, _, port = place.rpartition(":")
    if scheme not in ("", "tcp", "tls") or not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise UsageError(f'"{address}" is not a valid address: give --cluster tcp://HOST:PORT or tls://HOST:PORT.')
    # Made in two steps, so that a client which fails to connect can be closed too. Left to the garbage collector, it
    # would hold up the exit and then print a traceback.
    client = object.__new__(distributed.Client)
    try:
        _connect(client, address)
        yield client
    finally:
        with suppress(Exception):  # the scheduler may have gone, and forgets a client that has in any case
            client.close(timeout=CLOSE_SECONDS)
        client.status = "closed"


def _connect(client: Any, address: str) -> None:
    try:
        # Dask prints a table when any library differs by a patch release.
        with warnings.catch_warnings(action="ignore"):
            client.__init__(address, timeout=CONNECT_SECONDS, set_as_default=False, name="clew")
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".") or "it did not answer"
        also = ", and Dask's TLS settings" if address.startswith("tls://") else ""
        raise ClewError(
            f"No Dask scheduler could be reached at {address} ({cause}): "
            f"check the address{also}, or start one with `dask scheduler`."
        ) from None


@contextmanager
def _silence() -> Iterator[None]:
    """Importing Dask points its loggers at the terminal. Silence them, as Clew reports errors itself."""
    names = {"asyncio", "distributed", "tornado"}
    names |= {name for name in list(logging.root.manager.loggerDict) if name.partition(".")[0] in names}
    before = {logger: logger.handlers for logger in map(logging.getLogger, names)}
    for logger in before:
        logger.handlers = [logging.NullHandler()]
    try:
        yield
    finally:
        for logger, handlers in before.items():
            logger.handlers = handlers
