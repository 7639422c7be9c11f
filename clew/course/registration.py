"""The registration protocol of the `spacetime` package: a crawler sends its user agent and gets the cache's address.

Each message is a four-byte length and a CBOR map. The client pushes an object named for its user agent, and pulls until
the object's `load_balancer` is set. One byte acknowledges each push and each reply.
"""

from collections.abc import Callable
from contextlib import suppress
from io import BufferedIOBase
from typing import Any
from uuid import uuid4

import cbor2

MAX_MESSAGE_BYTES = 16_384  # a real one has about 400

_NAME, _DATA, _REQUEST, _VERSIONS, _WAIT, _STATUS = 0, 1, 2, 3, 4, 6  # a message's keys
_PULL, _PUSH = 0, 1
_NEW, _MODIFIED = 0, 1
_INTEGER, _STRING, _TUPLE = 0, 1, 20


def register(
    incoming: BufferedIOBase, outgoing: BufferedIOBase, cache: tuple[str, int], on_agent: Callable[[str], None]
) -> None:
    """Serve one connection until the client ends it, or sends anything that is not of the protocol."""
    waiting: list[tuple[str, str]] = []  # each object's type and user agent
    with suppress(cbor2.CBORDecodeError, ValueError, LookupError, TypeError, AttributeError):
        while 0 < (length := int.from_bytes(incoming.read(4), "big")) <= MAX_MESSAGE_BYTES:
            message = cbor2.loads(incoming.read(length))
            if message[_REQUEST] == _PUSH:
                waiting = _new_objects(message[_DATA])
                outgoing.write(b"\1")
            elif message[_REQUEST] == _PULL and isinstance(version := message[_VERSIONS], str):
                if message.get(_WAIT) and not waiting:  # nothing will ever come
                    return
                changes = {kind: {agent: _assignment(kind, *cache)} for kind, agent in waiting}
                versions = [version, str(uuid4()) if changes else version]
                for _, agent in waiting:
                    on_agent(agent)
                reply = cbor2.dumps({_NAME: "clew", _DATA: changes, _VERSIONS: versions, _STATUS: 200})
                outgoing.write(len(reply).to_bytes(4, "big") + reply)
                incoming.read(1)
                waiting = []
            else:
                return


def _new_objects(pushed: Any) -> list[tuple[str, str]]:
    return [
        (kind, agent)
        for kind, objects in pushed.items()
        for agent, change in objects.items()
        if isinstance(kind, str) and isinstance(agent, str) and change["types"][kind] == _NEW
    ]


def _assignment(kind: str, host: str, port: int) -> dict[str, Any]:
    address = {"type": _TUPLE, "value": [{"type": _STRING, "value": host}, {"type": _INTEGER, "value": port}]}
    return {"dims": {"load_balancer": address}, "types": {kind: _MODIFIED}}
