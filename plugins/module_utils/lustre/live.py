"""Lustre on a live host."""

from __future__ import annotations

from collections.abc import Collection

from ..host import attempt
from ..storage.mounts import live_mounts
from .lnetctl import Lnet, read_lnet

LNET_UNIT = "lnet.service"


def live_lnet(with_settings: bool = True) -> Lnet:
    """Empty where LNet is down or not installed."""
    return read_lnet(lambda *words: attempt("lnetctl", *words, timeout=60).stdout, with_settings)


def module_field(name: str) -> str:
    """A modinfo field of the running kernel's lustre module. Empty if there is no module."""
    return attempt("modinfo", "--field", name, "lustre").stdout.strip()


def why_in_use(mounts: list[str], live: Lnet, unmounted: Collection[str] = ()) -> str:
    """Why LNet must not be restarted, and what to do; empty where it may."""
    kinds = {path: kind for path, (_, kind) in live_mounts().items() if path not in unmounted}
    if mounted := [path for path, kind in kinds.items() if kind == "lustre" or path in mounts]:
        return f"{mounted[0]} is mounted; when no job needs it, unmount it and apply again"
    if live.is_forwarding:
        return "clients route through it; when they can do without, stop lnet.service and apply again"
    return ""
