"""Which proxy, of those that the environment names, leads to a server.

httpx's own choice sends loopback to the proxy too, and knows no ranges of addresses.
"""

import ipaddress
import urllib.request


def is_loopback(host: str | None) -> bool:
    address = _address(host or "")
    return address.is_loopback if address else host == "localhost"


def proxy_for(scheme: str, host: str, port: int) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    exceptions = proxies.get("no", "").lower().replace(",", " ").split()
    host = host.rstrip(".")
    if not proxy or _is_own(host) or any(_covers(entry, host, port) for entry in exceptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_own(host: str) -> bool:
    return is_loopback(host) or host in ("0.0.0.0", "::") or host.endswith(".localhost")


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY is *, a domain, an address or a range, and may end in a port."""
    entry = entry.rpartition("://")[2]
    for name in (entry, entry.removesuffix(f":{port}")):
        name = name.replace("[", "").replace("]", "")
        try:
            network = ipaddress.ip_network(name, strict=False)
        except ValueError:
            if name == "*" or f".{host}".endswith(f".{name.strip('*.')}"):
                return True
        else:
            if (address := _address(host)) and address in network:
                return True
    return False


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
