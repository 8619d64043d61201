"""The package manager of Enterprise Linux and openEuler. Their packages start no daemons."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from pathlib import Path

from ..host import attempt, execute
from .dependencies import Package

DNF = ("dnf", "--assumeyes", "--quiet", "--setopt=install_weak_deps=False")

# The role repositories writes the release that Slurm's packages are pinned to.
SLURM_PIN = Path("/etc/motley/slurm-pin")


def real_name(package: str) -> str:
    """kernel-64k-devel-VERSION for kernel-devel-VERSION+64k, which ends as `uname -r` does."""
    return re.sub(r"^kernel(-.+)\+64k$", r"kernel-64k\1", package)


@functools.lru_cache(maxsize=1)
def installed_versions() -> dict[str, str]:
    found: dict[str, str] = {}
    columns = "%{NAME}|%{VERSION}-%{RELEASE}|%{ARCH}|[%{PROVIDENAME}|]\n"
    for line in execute("rpm", "--query", "--all", f"--queryformat={columns}").splitlines():
        name, version, arch, *provides = line.split("|")
        # Kernels stand side by side under one name.
        found[name] = found[f"{name}-{version}.{arch}"] = version
        if name.startswith("kernel-64k"):
            found[f"{name.replace('-64k', '')}-{version}.{arch}+64k"] = version
        for provided in provides:
            found.setdefault(provided, "")
    return found


def offered_versions(name: str) -> list[str]:
    listing = execute(
        *DNF, "repoquery", "--queryformat=%{version}-%{release}\n", real_name(name), timeout=900
    )
    return sorted(set(listing.split()), key=lambda each: [*map(int, re.findall(r"\d+", each))], reverse=True)


def at_version(name: str, version: str) -> str:
    return f"{name}-{version}"


def name_of(file: str) -> str:
    return Path(file).name.rsplit("-", 2)[0]


def install(
    *packages: str, hold_daemons: bool = True, may_remove: bool = True, replaces: bool = False
) -> None:
    # No other package is ever removed, and a version that is named may be an older one.
    run_dnf("install", *map(_pinned, map(real_name, packages)))
    if files := [each for each in packages if each.startswith("/") and replaces]:
        execute("rpm", "--upgrade", "--force", *files, timeout=3600)


def _pinned(package: str) -> str:
    is_pinned = SLURM_PIN.exists() and re.fullmatch(r"slurm[a-z_-]*", package)
    return f"{package}-{SLURM_PIN.read_text().strip()}.*" if is_pinned else package


def download(*packages: str) -> None:
    run_dnf("install", "--downloadonly", *packages)


def remove(*names: str) -> None:
    run_dnf("remove", *map(real_name, names))


def dependencies(with_files_of: Collection[str] = ()) -> dict[str, Package]:
    found: dict[str, Package] = {}
    columns = "%{NAME}\t[%{PROVIDENAME}|]\t[%{REQUIRENAME}|]\n"
    for line in execute("rpm", "--query", "--all", f"--queryformat={columns}").splitlines():
        name, provides, requires = line.split("\t")
        package = found.setdefault(name, Package())
        package.provides.update(filter(None, provides.split("|")))
        # Every name in a rich dependency, like (a or b), counts as needed.
        package.needs += [
            (re.findall(r"[^\s()]+(?:\([^\s()]*\))*", each), False) for each in requires.split("|")
        ]
    if names := sorted(found.keys() & set(with_files_of)):
        files = execute("rpm", "--query", "--queryformat=[%{=NAME}\t%{FILENAMES}\n]", *names)
        for line in files.splitlines():
            name, _, path = line.partition("\t")
            # /bin and /sbin are links into /usr.
            found.get(name, Package()).provides.update((path, path.removeprefix("/usr")))
    return found


def manually_installed(names: set[str]) -> set[str]:
    query = ("--disablerepo=*", "repoquery", "--userinstalled", "--queryformat=%{name}\n")
    return names.intersection(execute(*DNF, *query).split()) if names else set()


def uninstall(*names: str) -> None:
    # rpm refuses where dnf would also remove whatever depends on them.
    installed_versions.cache_clear()
    execute("rpm", "--erase", "--allmatches", *names, timeout=3600)


def write_index(folder: Path) -> None:
    execute("createrepo_c", "--quiet", str(folder))


def forget_lists() -> None:
    attempt(*DNF, "clean", "expire-cache")


def run_dnf(*arguments: str) -> None:
    installed_versions.cache_clear()
    execute(*DNF, *arguments, timeout=3600)


def updates() -> dict[str, str]:
    listing = execute(
        *DNF, "--refresh", "repoquery", "--upgrades", "--latest-limit=1", r"--queryformat=%{name} %{evr}\n"
    )
    return dict(re.findall(r"(?m)^(\S+) (\S+)$", listing))


def update(hold_daemons: bool) -> None:
    run_dnf("upgrade")
