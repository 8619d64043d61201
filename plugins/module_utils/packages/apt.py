"""The package manager of Debian and Ubuntu."""

from __future__ import annotations

import functools
import hashlib
import re
import time
from collections.abc import Collection
from pathlib import Path

from ..host import HostError, Run, attempt, execute
from ..state.state_file import HOME
from .dependencies import Package

FRESH_SECONDS = 3600
LISTS_STAMP = HOME / "package-lists"
# A new kernel is a new package.
UPGRADE = ("upgrade", "--with-new-pkgs", "--no-install-recommends")
# apt can wait for ever on a retry that it has put off.
APT = ("apt-get", "--quiet", "--yes", "-o", "DPkg::Lock::Timeout=300", "-o", "Acquire::Retries::Delay=false")
FIRST_UPDATE_SECONDS, LAST_UPDATE_SECONDS = 120, 900


def installed_versions() -> dict[str, str]:
    status = Path("/var/lib/dpkg/status").stat()
    return _installed_as_of(status.st_ino, status.st_mtime_ns)


@functools.lru_cache(maxsize=1)
def _installed_as_of(*_: int) -> dict[str, str]:
    found: dict[str, str] = {}
    columns = "${db:Status-Status}|${Package}|${Version}|${Provides}\n"
    for line in execute("dpkg-query", "--show", f"--showformat={columns}").splitlines():
        status, name, version, provides = line.split("|")
        if status == "installed":
            found[name] = version
            for provided in filter(str.strip, provides.split(",")):
                found.setdefault(provided.split()[0], "")
    return found


def offered_versions(name: str) -> list[str]:
    refresh_lists()
    return [line.split("|")[1].strip() for line in execute("apt-cache", "madison", name).splitlines()]


def at_version(name: str, version: str) -> str:
    return f"{name}={version}"


def name_of(file: str) -> str:
    return Path(file).name.partition("_")[0]


def install(
    *packages: str, hold_daemons: bool = True, may_remove: bool = True, replaces: bool = False
) -> None:
    options = ["--no-remove"] * (not may_remove) + ["--reinstall", "--allow-downgrades"] * replaces
    run_apt("install", *options, *packages, hold_daemons=hold_daemons)
    if files := [each for each in packages if each.startswith("/") and replaces]:
        # Where a source offers the same version, apt takes that one in the file's place.
        execute("dpkg", "--install", "--force-confold", *files, timeout=3600, SYSTEMD_OFFLINE="1")


def download(*packages: str) -> None:
    run_apt("install", "--download-only", "--allow-downgrades", *packages)


def remove(*names: str) -> None:
    run_apt("purge", *names)


def dependencies(with_files_of: Collection[str] = ()) -> dict[str, Package]:
    found: dict[str, Package] = {}
    columns = "${db:Status-Status};${Package};${Protected}${Important};"
    columns += "${Provides};${Pre-Depends},${Depends}\n"
    for line in execute("dpkg-query", "--show", f"--showformat={columns}").splitlines():
        status, name, protected, provides, depends = line.split(";")
        if status not in ("not-installed", "config-files"):
            package = found.setdefault(name, Package())
            package.is_protected = "yes" in protected
            package.provides.update(_names(provides.split(",")))
            package.needs += [(_names(each.split("|")), "(" not in each) for each in depends.split(",")]
    return found


def _names(relations: list[str]) -> list[str]:
    return [each.split()[0].partition(":")[0] for each in relations if each.strip()]


def manually_installed(names: set[str]) -> set[str]:
    return set(execute("apt-mark", "showmanual", *names).split()) if names else set()


def uninstall(*names: str) -> None:
    # Not `purge`, which makes many packages delete their data.
    command = (*APT, "-o", "APT::Get::AutomaticRemove=false", "-o", "APT::Get::Purge=false", "remove", *names)
    touched = re.findall(r"(?m)^(?:Remv|Purg|Inst) ([^\s:]+)", execute(*command, "--simulate"))
    if others := sorted(set(touched) - set(names)):
        raise HostError(f"apt would also change {' '.join(others)}; remove {' '.join(names)} yourself")
    execute(*command, timeout=3600, DEBIAN_FRONTEND="noninteractive")


def keep_from_autoremove(run: Run, names: set[str]) -> None:
    automatic = execute("apt-mark", "showauto", *names).split() if names else []
    if automatic and run.change(f"keep {' '.join(automatic)}"):
        execute("apt-mark", "manual", *automatic)


def write_index(folder: Path) -> None:
    entries = [
        execute("dpkg-deb", "--field", str(file))
        + f"Filename: ./{file.name}\nSize: {file.stat().st_size}\n"
        + f"SHA256: {hashlib.sha256(file.read_bytes()).hexdigest()}\n"
        for file in sorted(folder.glob("*.deb"))
    ]
    (folder / "Packages").write_text("\n".join(entries))


def run_apt(*arguments: str, hold_daemons: bool = True) -> None:
    # With SYSTEMD_OFFLINE, systemctl enables a package's daemon but does not start it.
    variables = {"DEBIAN_FRONTEND": "noninteractive", "SYSTEMD_OFFLINE": str(int(hold_daemons))}
    if any(Path("/var/lib/dpkg/updates").iterdir()):
        attempt("dpkg", "--configure", "--pending", "--force-confold", timeout=3600, **variables)
    refresh_lists()
    options = ("-o", "Dpkg::Options::=--force-confold", "--no-install-recommends")
    try:
        execute(*APT, *options, *arguments, timeout=3600, **variables)
    except HostError:
        forget_lists()
        raise


def forget_lists() -> None:
    LISTS_STAMP.unlink(missing_ok=True)


def update_lists(*options: str) -> None:
    """A mirror or a proxy may fail once. The second try goes on with what the first has fetched."""
    if attempt(*APT, *options, "--error-on=any", "update", timeout=FIRST_UPDATE_SECONDS).returncode:
        execute(*APT, *options, "update", timeout=LAST_UPDATE_SECONDS)


def refresh_lists() -> None:
    settings_changed = max(path.lstat().st_mtime for path in Path("/etc/apt").rglob("*"))
    if not LISTS_STAMP.exists() or LISTS_STAMP.stat().st_mtime <= max(
        settings_changed, time.time() - FRESH_SECONDS
    ):
        update_lists()
        HOME.mkdir(mode=0o700, exist_ok=True)
        LISTS_STAMP.touch()


def updates() -> dict[str, str]:
    forget_lists()
    refresh_lists()
    return dict(re.findall(r"(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)", execute(*APT, "--simulate", *UPGRADE)))


def update(hold_daemons: bool) -> None:
    run_apt(*UPGRADE, hold_daemons=hold_daemons)
