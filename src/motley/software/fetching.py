"""What only the admin's machine can reach: conda-forge and PyPI. What it fetches is kept in its cache."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from motley.files import digest_of, file_lock
from motley.model.errors import Failure
from motley.model.keys.software import Supplied
from motley.model.site import Site

if TYPE_CHECKING:
    import rattler

CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
# Of Enterprise Linux 9, the oldest system that hosts run, and of Debian 12, the oldest in an image.
HOSTS_GLIBC, GLIBC = "2.34", "2.36"


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """`make` writes a file or a folder. It runs once, even if hosts and builds need it at once."""
    kept = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "motley/software" / name
    with file_lock(kept):
        if not kept.exists():
            shutil.rmtree(scratch := kept.with_name(f".{name}.new"), ignore_errors=True)
            scratch.mkdir()
            make(scratch / name)
            (scratch / name).rename(kept)
            shutil.rmtree(scratch)
    return kept


def execute(*words: str | Path, stdin: str = "") -> str:
    result = subprocess.run(words, input=stdin, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise Failure("\n".join((result.stdout + result.stderr).strip().splitlines()[-15:]))
    return result.stdout


@contextmanager
def _from_conda_forge(arch: str) -> Iterator[None]:
    try:
        yield
    # rattler's exceptions share no other base.
    except Exception as error:
        raise Failure(f"conda-forge gave no packages for {arch}: {error}") from None


def _solved(specs: Collection[str], arch: str) -> list["rattler.RepoDataRecord"]:
    import rattler

    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(has), rattler.BuildString("0")
        )
        for name, has in {"__glibc": HOSTS_GLIBC, "__linux": "5.14", "__unix": "0"}.items()
    ]
    platforms = [rattler.Subdir(CONDA_PLATFORMS[arch]), rattler.Subdir("noarch")]
    # Not strictly, which would refuse NAME=VERSION=BUILD.
    spelt = [rattler.MatchSpec(spec, strict=False) for spec in specs]
    return asyncio.run(rattler.solve(["conda-forge"], spelt, platforms=platforms, virtual_packages=system))


def resolve_conda(specs: Collection[str], arch: str) -> tuple[str, ...]:
    with _from_conda_forge(arch):
        found = _solved(specs, arch)
    return tuple(sorted(f"{each.name.normalized}={each.version}={each.build}" for each in found))


def conda(
    specs: Collection[str], arch: str, folder: Path, prefix: str, without: Collection[str] = ()
) -> None:
    """Lays packages out in the folder, fit to be moved to the prefix."""
    import rattler

    with _from_conda_forge(arch):
        installing = rattler.install(
            [record for record in _solved(specs, arch) if record.name.normalized not in without],
            folder,
            platform=rattler.Subdir(CONDA_PLATFORMS[arch]),
            alternative_target_prefix=prefix,
            execute_link_scripts=False,
            show_progress=False,
        )
        asyncio.run(installing)


def _uv(command: str, arch: str, python: str, *words: str | Path, stdin: str = "") -> str:
    platform = f"{arch}-manylinux_{GLIBC.replace('.', '_')}"
    return execute(
        *(sys.executable, "-m", "uv", "pip", command, "--quiet", "--only-binary=:all:", "--system-certs"),
        *(f"--python={sys.executable}", f"--python-version={python}", f"--python-platform={platform}"),
        *words,
        stdin=stdin,
    )


def resolve_wheels(requirements: Iterable[str], arch: str, python: str) -> tuple[str, ...]:
    options = ("--no-header", "--no-annotate", "--refresh", "-")
    return tuple(_uv("compile", arch, python, *options, stdin="\n".join(requirements)).split())


def wheels(requirements: Iterable[str], arch: str, python: str, *options: str | Path) -> None:
    _uv("install", arch, python, *options, "--", *requirements)


def checked(site: Site, supplied: Supplied) -> Path:
    file = site.path(supplied.file)
    if not file.is_file():
        raise Failure(f"no file {file}")
    if (found := digest_of(file)) != supplied.sha256:
        raise Failure(f"{file} has the SHA-256 {found}, and the site says {supplied.sha256}")
    return file
