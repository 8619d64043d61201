"""A Debian tree with an application's packages, through the host's own proxy."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .running import PATH, execute, package_proxy

SOURCES = ("/etc/apt/sources.list", "/etc/apt/sources.list.d/debian.sources")
ESSENTIALS = ("base-files", "dash", "coreutils", "grep", "sed")
DPKG_OPTIONS = (
    "force-unsafe-io",
    *(f"path-exclude=/usr/share/{folder}/*" for folder in ("doc", "man", "info", "locale")),
    "path-include=/usr/share/doc/*/copyright",
    "path-include=/usr/share/man/man1",
)
UNPACKED = "unpacked-packages"
STATUS = re.compile(r"(?m)^Package: (\S+)$(?:\n.+)*?\nVersion: (\S+)")
# Of the role repositories. A bundle outlives the dates in its lists.
BUNDLE_SETTINGS = Path("/etc/apt/apt.conf.d/50motley-bundle")


def bootstrap(recipe: dict[str, Any], mirror: str, root: Path) -> dict[str, str]:
    """Returns the version of each package that the recipe names."""
    if shutil.which("mmdebstrap", path=PATH):
        _with_mmdebstrap(recipe, _own_sources(recipe["suite"]) or [mirror] * bool(mirror), root)
    else:
        _with_debootstrap(recipe, mirror, root)
    # Apptainer binds the host's over these, and adds the user to the first two.
    for name in ("passwd", "group", "hosts", "resolv.conf"):
        (root / "etc" / name).touch()
    shutil.rmtree(root / "dev", ignore_errors=True)
    # Packages that are only unpacked are not in dpkg's database, but their files' names tell as much.
    if Path(UNPACKED).exists():
        versions = dict(
            unquote(name).split("_")[:2] for name in Path(UNPACKED).read_text().split() if "_" in name
        )
    else:
        versions = dict(STATUS.findall((root / "var/lib/dpkg/status").read_text()))
    return {name: version for name, version in versions.items() if name in recipe["packages"]}


def _own_sources(suite: str) -> list[str]:
    """Those of a Debian host, as it may reach no others."""
    found = []
    for file in filter(Path.is_file, map(Path, SOURCES)):
        text, count = re.subn(r"\b(bookworm|trixie)\b", suite, file.read_text())
        if count:
            Path(file.name).write_text(text)
            found.append(str(Path(file.name).absolute()))
    return found


def _with_mmdebstrap(recipe: dict[str, Any], sources: list[str], root: Path) -> None:
    is_bare = recipe["unpack_only"]
    execute(
        *("mmdebstrap", f"--variant={'extract' if is_bare else 'essential'}", "--skip=check/qemu"),
        f"--architectures={recipe['arch']}",
        f"--include={','.join((*recipe['packages'], *(ESSENTIALS if is_bare else ())))}",
        *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
        '--aptopt=Acquire::Languages "none"',
        *([f'--extract-hook=ls "$1/var/cache/apt/archives" >{Path(UNPACKED).absolute()}'] if is_bare else []),
        *([f"--aptopt={BUNDLE_SETTINGS}"] if BUNDLE_SETTINGS.exists() else []),
        *(recipe["suite"], root, *sources),
        **package_proxy(),
    )


def _with_debootstrap(recipe: dict[str, Any], mirror: str, root: Path) -> None:
    """All that Enterprise Linux has. It cannot choose among packages, so the tree's own apt does."""
    options = ("--variant=minbase", f"--arch={recipe['arch']}", "--force-check-gpg")
    execute("debootstrap", *options, recipe["suite"], root, *[mirror] * bool(mirror), **package_proxy())
    (root / "etc/dpkg/dpkg.cfg.d/motley").write_text("".join(f"{option}\n" for option in DPKG_OPTIONS))
    (no_daemons := root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    no_daemons.chmod(0o755)
    execute("mount", "-t", "proc", "proc", root / "proc")
    for words in (("install", "--yes", "--no-install-recommends", *recipe["packages"]), ("clean",)):
        execute("chroot", root, "apt-get", *words, DEBIAN_FRONTEND="noninteractive", **package_proxy())
    execute("umount", root / "proc")
