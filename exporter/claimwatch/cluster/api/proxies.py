"""The proxy that the environment names for an API server.

aiohttp's `trust_env` knows no address ranges, and takes passwords from ~/.netrc that clash with our token.
"""

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def _in_range(host: str, entry: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry.strip(), strict=False)
    except ValueError:  # one of them is a name
        return False


def proxy_for(server: str) -> str | None:
    address, settings = urlsplit(server), getproxies()
    host, proxy = address.hostname or "", settings.get(address.scheme)
    if not proxy or proxy_bypass(address.netloc) or proxy_bypass(host):
        return None
    if any(_in_range(host, entry) for entry in settings.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
