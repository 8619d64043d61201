"""The kernel headers that DKMS compiles against."""

from __future__ import annotations

import platform
import re

from ..host import Run
from ..packages.manager import manager, require_offered


def missing_headers(pattern: str, present: dict[str, str]) -> list[str]:
    """Includes the metapackages that follow kernel upgrades, or the next kernel would have no driver."""
    flavours = [found[1] for name in present if (found := re.fullmatch(r"linux-image-([a-z].*)", name))]
    releases = [platform.release(), *(each for each in flavours if present[f"linux-image-{each}"])]
    names = [pattern.replace("%s", release) for release in releases]
    return [name for name in (*names, *_matched(present)) if name not in present] if pattern else []


def _matched(present: dict[str, str]) -> list[str]:
    """dkms on Enterprise Linux needs these. Unpinned, it takes the newest, and part of a new kernel."""
    running, _, flavour = platform.release().partition("+")
    families = [
        name for name in ("kernel", "kernel-64k") if f"{name}-core" in present and "dkms" not in present
    ]
    wanted = []
    for name in (name for name in families if f"{name}-devel-matched" not in present):
        fits = name == f"kernel-{flavour}".rstrip("-") or f"{name}-core-{running}" in present
        release = running if fits else f"{present[f'{name}-core']}.{running.rpartition('.')[2]}"
        wanted.append(f"{name}-devel-matched-{release}")
    return wanted


def ensure_headers(run: Run, pattern: str, present: dict[str, str]) -> None:
    if not (names := missing_headers(pattern, present)) or not run.change(f"install {' '.join(names)}"):
        return
    vault = "the archive of older releases, which Rocky and Alma call the vault"
    require_offered(names, f"; pin a kernel that the sources have, or add {vault}, to `repositories.extra`")
    manager().install(*names)
