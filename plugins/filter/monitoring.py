"""Filters for Ganglia."""

import base64
import hashlib
from collections.abc import Callable
from typing import Any

from motley.model.keys.monitoring import GANGLIA_TLS_PORT


def ganglia_port(name: str) -> int:
    """The firewall's rules are derived from the same numbers."""
    return {"https": GANGLIA_TLS_PORT}[name]


def htpasswd(password: str) -> str:
    """Unsalted, so that every run writes the same file."""
    return "{SHA}" + base64.b64encode(hashlib.sha1(password.encode()).digest()).decode()


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"ganglia_port": ganglia_port, "htpasswd": htpasswd}
