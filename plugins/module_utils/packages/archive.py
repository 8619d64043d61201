"""Parts of the distribution's archive that a host's sources leave out, from the mirror that it uses.

They are used for one install and never added, so that nothing else is upgraded from them.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ..host import HostError, Run, execute
from .apt import APT, installed_versions, refresh_lists, run_apt, update_lists


def _own_sources() -> list[list[str]]:
    """Each an address, a suite and its code name."""
    refresh_lists()
    listing = execute(
        "apt-get", "indextargets", "--format=$(REPO_URI) $(RELEASE) $(CODENAME)", "Origin: Debian"
    )
    if not listing.strip():
        raise HostError("none of the host's package sources is a mirror of Debian's archive")
    return [line.split() for line in dict.fromkeys(listing.splitlines())]


@contextmanager
def _sources(lines: list[str]) -> Iterator[tuple[Path, list[str]]]:
    """A scratch folder, and the options that make apt see only these."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text("".join(f"deb {line}\n" for line in lines))
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::State::Lists": folder / "lists",
            "Dir::Cache::pkgcache": folder / "pkgcache.bin",
            "Dir::Cache::srcpkgcache": "",
            "Acquire::Languages": "none",
        }
        options = [f"--option={key}={value}" for key, value in settings.items()]
        update_lists(*options, "--error-on=any")
        yield folder, options


def _main_of(suite: str) -> AbstractContextManager[tuple[Path, list[str]]]:
    address = min(_own_sources(), key=lambda source: "-" in source[2])[0]
    native = execute("dpkg", "--print-architecture").strip()
    return _sources([f"[arch={native}] {address} {suite} main"])


def unpack_newest(suite: str, package: str, members: list[str], target: Path) -> None:
    """These files of a package go into the folder, unless they are there from its newest version."""
    with _main_of(suite) as (folder, options):
        download = ("env", f"--chdir={folder}", *APT, *options, "download", package)
        name = execute(*download, "--print-uris").split()[1]
        if (stamp := target / "from").exists() and stamp.read_text() == name:
            return
        execute(*download, timeout=3600)
        target.mkdir(parents=True, exist_ok=True)
        unpack = 'dpkg-deb --fsys-tarfile "$0" | tar --extract --wildcards --transform="s,.*/,," "$@"'
        execute("sh", "-c", unpack, str(folder / name), f"--directory={target}", *members, timeout=900)
        stamp.write_text(name)


def ensure_from_release(run: Run, suite: str, wanted: list[str], beside: list[str]) -> bool:
    """Packages of another release. What they need comes from the host's own, and from `beside` first."""
    present = installed_versions() if wanted else {}
    missing = [name for name in wanted if name not in present]
    if missing and run.change(f"install {' '.join(missing)} from {suite}"):
        with _main_of(suite) as (folder, options):
            execute("env", f"--chdir={folder}", *APT, *options, "download", *missing, timeout=900)
            run_apt("install", *beside, *map(str, folder.glob("*.deb")))
    return bool(missing)


def install_with(components: list[str], *arguments: str) -> None:
    """With these components of the host's own release."""
    with _sources(
        [f"{address} {suite} {' '.join(components)}" for address, suite, _ in _own_sources()]
    ) as found:
        run_apt(*found[1], "install", *arguments)
