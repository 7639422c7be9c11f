"""Who may use the server, and what its crawls may reach.

Without a token, the server accepts only local requests, and must block cross-site requests from the user's browser.
With a token it may serve remote users, and must also keep their crawls out of its private network.
"""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network

from flask import Request
from werkzeug.exceptions import Forbidden

from clew.downloader.guard import Network
from clew.errors import UsageError

TOKEN_VARIABLE = "CLEW_TOKEN"
MIN_TOKEN_LENGTH = 16  # login attempts are not rate-limited

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under no-referrer, our own forms would send "Origin: null"
    "X-Content-Type-Options": "nosniff",
}

_HINT = 'python -c "import secrets; print(secrets.token_urlsafe())" makes one'


@dataclass(frozen=True)
class Access:
    token: str = field(default="", repr=False)
    allowed: tuple[Network, ...] = ()  # the private networks that guarded crawls may reach

    @classmethod
    def of(cls, host: str, token: str, allowed: Sequence[str]) -> "Access":
        """Validate the access options of a server that will listen on `host`. Raises UsageError if they are unsafe."""
        token = token.strip()
        if not token and not is_loopback(host):
            raise UsageError(
                f'Other machines could reach "{host}", so it needs an access token: set {TOKEN_VARIABLE} ({_HINT}).'
            )
        if token and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}", token):
            raise UsageError(f"{TOKEN_VARIABLE} needs {MIN_TOKEN_LENGTH} or more ASCII characters, no spaces: {_HINT}.")
        if allowed and not token:
            raise UsageError(f"Without {TOKEN_VARIABLE}, crawls may reach any address: leave out --allow-address.")
        try:
            return cls(token, tuple(map(ip_network, allowed)))
        except ValueError as error:
            raise UsageError(f"--allow-address takes an address, or a network like 10.1.0.0/16: {error}.") from None

    @property
    def guarded(self) -> bool:
        return bool(self.token)

    def digest(self, text: str) -> str:
        """An HMAC of the text, keyed by the token."""
        return hmac.new(self.token.encode(), text.encode(errors="replace"), "sha256").hexdigest()

    def is_token(self, text: str) -> bool:
        return self.guarded and hmac.compare_digest(text.strip().encode(errors="replace"), self.token.encode())

    def refuse_other_sites(self, request: Request) -> None:
        host = request.headers.get("Host", "").lower()
        # This blocks DNS rebinding. With a token the check is not needed, because the other site has no cookie.
        if not self.guarded and not is_loopback(re.sub(r":\d+$", "", host)):
            raise Forbidden("This server answers only to localhost and loopback addresses.")
        if request.method in ("GET", "HEAD"):
            return
        site = request.headers.get("Sec-Fetch-Site", "none")
        if self.guarded and site == "same-origin":  # trust the browser, since a proxy may rewrite Host
            return
        # The scheme is not compared, since a proxy in front may terminate TLS.
        origin = request.headers.get("Origin", f"://{host}").lower().partition("://")[2]
        if origin != host or site not in ("none", "same-origin"):
            raise Forbidden("Another site may not send requests to this server.")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host == "localhost"
