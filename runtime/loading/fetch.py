"""Fetching a delegate from a URL."""

import ipaddress
import time
from typing import Final
from urllib.parse import urljoin, urlsplit

from agentrun.runtime.files.text import decode
from agentrun.runtime.files.yaml import MAX_PLAN_BYTES
from agentrun.schemas.errors import Mistake

_SECONDS: Final = 30


def is_url(address: str) -> bool:
    return address.startswith(("https://", "http://"))


def beside(url: str, address: str) -> str:
    """The delegate of a plan that was itself fetched. It can't lead to a file or to another host."""
    joined = urljoin(url, address)
    if urlsplit(joined)[:2] != urlsplit(url)[:2]:
        raise Mistake("a plan from a URL may delegate only to plans on its own host")
    return joined


def fetch(url: str) -> str:
    import httpx2

    if url.startswith("http://") and not _is_loopback(urlsplit(url).hostname or ""):
        raise Mistake("a plan is fetched only over https", f"write https{url[4:]}")
    body, deadline = bytearray(), time.monotonic() + _SECONDS
    try:
        with httpx2.stream("GET", url, timeout=_SECONDS) as response:
            if response.status_code != 200:
                moved = response.headers.get("location")
                raise Mistake(
                    f"{url} answered {response.status_code}", f"it has moved to {moved}" if moved else ""
                )
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_PLAN_BYTES or time.monotonic() > deadline:
                    raise Mistake(
                        f"{url} is past the limit of {MAX_PLAN_BYTES >> 20} MB or {_SECONDS} seconds"
                    )
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Mistake(f"{url} can't be fetched: {error or type(error).__name__}") from None
    return decode(bytes(body))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
