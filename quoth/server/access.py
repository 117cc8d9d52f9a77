"""Who may call: whoever has the key, whoever a proxy lets through, or else this machine's own programs."""

import base64
import hmac
import ipaddress
import os
import re
import socket
from dataclasses import dataclass
from typing import Self

from starlette.datastructures import Headers
from starlette.types import Scope

from ..errors import SettingsError
from ..settings import switch_from_environment
from .replies import Refusal

_WITHOUT_KEY = {(method, path) for method in ("GET", "HEAD") for path in ("/", "/health")}
_PAGES = {("GET", "/"), ("GET", "/docs")}
_AUTHORITY = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>[0-9]+))?")
_REMEDY = "Set QUOTH_API_KEY, or if a proxy guards the server, pass --behind-proxy or set QUOTH_BEHIND_PROXY=1."


def _is_loopback(address: str) -> bool:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return False
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def _offered_keys(headers: Headers) -> list[bytes]:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    offered = [headers.get("x-api-key", "").encode("latin-1")]
    if scheme.lower() == "bearer":
        offered.append(value.strip().encode("latin-1"))
    elif scheme.lower() == "basic":  # how a browser opens /docs: the key is the password
        try:
            offered.append(base64.b64decode(value).partition(b":")[2])
        except ValueError:
            return offered
    return offered


def _check_key(scope: Scope, key: str) -> None:
    if (scope["method"], scope["path"]) in _WITHOUT_KEY:
        return
    if not any(hmac.compare_digest(offered, key.encode()) for offered in _offered_keys(Headers(scope=scope))):
        challenge = 'Basic realm="Quoth"' if scope["path"] in ("/docs", "/openapi.json") else "Bearer"
        raise Refusal(
            401, "This server needs its key. Send `Authorization: Bearer KEY`.", {"WWW-Authenticate": challenge}
        )


def _foreign(what: str) -> Refusal:
    return Refusal(403, f"This server has no key, so it refuses {what}. {_REMEDY}")


@dataclass(frozen=True)
class Access:
    key: str | None = None
    behind_proxy: bool = False
    host: str = "localhost"  # where the server listens

    @classmethod
    def from_environment(cls, host: str, *, behind_proxy: bool = False) -> Self:
        """Refuses a `host` on which other machines could reach a server that nothing guards."""
        key = os.environ.get("QUOTH_API_KEY", "").strip() or None
        access = cls(key, switch_from_environment("QUOTH_BEHIND_PROXY") or behind_proxy, host)
        if not (access.key or access.behind_proxy or access._listens_on_loopback()):
            raise SettingsError(f"Without a key, Quoth listens on loopback only, and not on {host!r}. {_REMEDY}")
        return access

    def _listens_on_loopback(self) -> bool:
        try:
            found = socket.getaddrinfo(self.host or None, 0, flags=socket.AI_PASSIVE)
        except (OSError, UnicodeError):
            return False
        return all(_is_loopback(str(address[0])) for *_, address in found)

    def check(self, scope: Scope) -> None:
        if self.key:
            _check_key(scope, self.key)
        elif not self.behind_proxy:
            self._check_local(scope)

    def _local_port(self, authority: str) -> str | None:
        """None if it names another machine. No name is looked up: DNS rebinding makes any name resolve to loopback."""
        if not (parts := _AUTHORITY.fullmatch(authority.lower())):
            return None
        name = parts["address"] or parts["name"].removesuffix(".")
        is_local = _is_loopback(name) or name in ("localhost", self.host.lower()) or name.endswith(".localhost")
        return (parts["port"] or "") if is_local else None

    def _check_local(self, scope: Scope) -> None:
        """Loopback is open to every page in the user's browser, which says where a request comes from."""
        headers = Headers(scope=scope)
        ports = {self._local_port(host) for host in headers.getlist("host")}
        if None in ports:
            raise _foreign("a `Host` other than localhost")
        for origin in headers.getlist("origin"):
            scheme, _, authority = origin.partition("://")
            if scheme not in ("http", "https") or self._local_port(authority) not in ports:
                raise _foreign("an `Origin` other than its own")
        # A picture's or a link's GET has no Origin, and could still run the model.
        is_page = (scope["method"], scope["path"]) in _PAGES
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page:
            raise _foreign("requests from another site's pages")
