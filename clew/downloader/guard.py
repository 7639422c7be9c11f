"""Where a connection may go: by which proxy, and, for a crawl that a web app's visitor started, to which addresses.

The guard judges the numeric address about to be connected to, so neither a redirect nor a name that resolves
differently the second time gets round it. It is on in a process whose environment has VARIABLE, which lists the
networks that are allowed besides the public ones.
"""

import os
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Final
from urllib.request import getproxies

from requests.utils import get_environ_proxies, select_proxy

Network = IPv4Network | IPv6Network

VARIABLE: Final = "CLEW_GUARD"
# It does not name the address, which would tell a stranger what an internal name resolves to.
REFUSAL: Final = ("private-address", "its address is not a public one, and this server may not crawl those")
NOT_PUBLIC: Final = ("private-address", "a public page asked for an address that is not public")
_ON: Final = "public"  # Windows drops a variable that is empty

_UNICAST: Final = IPv6Network("2000::/3")
_CARRYING_IPV4: Final = (IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"))  # mapped, and NAT64
# Tunnels and special blocks, on which versions of Python disagree, and the address of Azure's host agent.
_NEVER_PUBLIC: Final = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20"))
)


def setting(allowed: Iterable[Network]) -> str:
    """The value of VARIABLE that allows public addresses and these."""
    return " ".join([_ON, *map(str, allowed)])


def is_on() -> bool:
    return VARIABLE in os.environ


def permits(text: str, allowed: Iterable[Network] = ()) -> bool:
    """Whether a numeric address is public or in an allowed network. Text that is not an address is refused."""
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if any(address in network for network in _CARRYING_IPV4):
        address = IPv4Address(int(address) & 0xFFFFFFFF)
    if any(address in network for network in allowed):
        return True
    if isinstance(address, IPv6Address) and address not in _UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _NEVER_PUBLIC)


def allows(address: str) -> bool:
    """Whether this process may connect to a numeric address."""
    return not is_on() or permits(address, [ip_network(word) for word in os.environ[VARIABLE].split() if word != _ON])


def proxy_for(origin: str) -> str | None:
    """The proxy that the environment names. Under the guard there is none: it would connect where we cannot see."""
    return select_proxy(origin, get_environ_proxies(origin)) if not is_on() and getproxies() else None
