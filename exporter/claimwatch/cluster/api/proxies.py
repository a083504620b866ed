"""The proxy for a server, by the rules of Go's httpproxy package, which kubectl follows.

aiohttp's `trust_env` has other rules, and takes passwords from ~/.netrc that clash with our token.
"""

import os
import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from claimwatch.model.errors import ClaimwatchError

_HOST_AND_PORT = re.compile(r"(?:\[(.*)\]|([^:]*)):([^:]*)")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _exempts(entry: str, server: URL) -> bool:
    """Whether one entry of NO_PROXY covers the server."""
    address = _address(server.host or "")
    if entry == "*":
        return True
    if re.fullmatch(r".+/\d+", entry):
        try:
            return address is not None and address in ip_network(entry, strict=False)
        except ValueError:
            return False
    if parts := _HOST_AND_PORT.fullmatch(entry):
        entry = parts[1] or parts[2]
        if parts[3] not in ("", str(server.port)):
            return False
    if address or not entry:
        return bool(entry) and address == _address(entry)
    names = (server.host or "", server.raw_host or "")  # they differ for an international name
    if entry.startswith((".", "*.")):
        return any(name.endswith(entry.removeprefix("*")) for name in names)
    return any(name == entry or name.endswith(f".{entry}") for name in names)


def _usable(proxy: str, setting: str) -> str:
    """The address is never quoted, as it may hold a password."""
    try:
        url = URL(proxy)
    except ValueError:
        url = URL()
    if url.scheme.startswith("socks"):
        raise ClaimwatchError(
            f"{setting} is a SOCKS proxy, which claimwatch cannot use; go through `kubectl proxy`"
        )
    if url.scheme not in ("http", "https") or not url.host:
        raise ClaimwatchError(f"{setting} is not a proxy's address; write it as http://HOST:PORT")
    return proxy


def proxy_for(server: str, proxy_url: str = "") -> str | None:
    """`proxy_url` is the kubeconfig's, from which nothing is exempt."""
    if proxy_url:
        return _usable(proxy_url, "the kubeconfig's proxy-url")
    url = URL(server)
    setting, address = f"{url.scheme.upper()}_PROXY", _address(url.host or "")
    proxy = _variable(setting)
    if not proxy or url.host == "localhost" or (address and address.is_loopback):
        return None
    if any(_exempts(entry.strip(), url) for entry in _variable("NO_PROXY").lower().split(",")):
        return None
    return _usable(proxy if "://" in proxy else f"http://{proxy}", setting)
