"""What a builder needs to install oneAPI, and its modules."""

import functools
from pathlib import Path
from typing import Any

from motley.model.keys.software import Oneapi, Wanted
from motley.model.site import Site
from motley.software.fetching import checked, conda, digest, wheels
from motley.software.jobs import Job
from motley.software.locks import Pins, pins
from motley.software.oneapi_commands import commands
from motley.software.texts import examples, printed

PINNED = {
    "dpcpp": "2025.3.2",
    "ifx": "2026.2.0",
    "mkl": "2026.2.2",
    "intel-mpi": "2021.18.1",
    "tbb": "2023.2.0",
    "intel-openmp": "2026.2.1",
}
# Each gets a folder of its own, as their libraries of one name differ. Wheels come without their
# dependencies, so the versions above lock them.
WHEELS = {
    "mkl": ("mkl", "mkl-devel", "mkl-include"),
    "intel-mpi": ("impi-rt", "impi-devel"),
    "tbb": ("tbb", "tbb-devel"),
    "intel-openmp": ("intel-openmp",),
}
CONDA = {
    name: Wanted(
        source="conda", arch="x86_64", requirements=tuple(f"{each}=={PINNED[name]}" for each in packages)
    )
    for name, packages in {
        "dpcpp": ("dpcpp_impl_linux-64", "intel-opencl-rt"),
        "ifx": ("ifx_impl_linux-64",),
    }.items()
}
# The compilers use the nodes' own GCC headers and linker.
NOT_IN_DPCPP = ("sysroot_linux-64", "kernel-headers_linux-64", "binutils_impl_linux-64", "ld_impl_linux-64")
# The rest is a whole GCC, and LLVM's OpenMP, which would hide Intel's.
ONLY_IN_IFX = ("ifx_impl_linux-64", "intel-fortran-rt", "intel-cmplr-lib-rt", "intel-cmplr-lic-rt")
INTELS_PACKAGES = tuple(
    f"intel-oneapi-{name}"
    for name in ("compiler-dpcpp-cpp", "compiler-fortran", "mkl-devel", "mpi-devel", "tbb-devel")
)
# Examples: what each must print, and the files without which it is left out of the check.
CHECKS = {
    "sycl": ("sum 500500", ()),
    "mkl": ("product 19 22 43 50", ()),
    "intel-mpi": ("world of 1, sum 1", ()),
    "fortran": ("world of 1, trace 69", ("ifx/bin/ifx",)),
}


def versions(oneapi: Oneapi) -> dict[str, str]:
    parts = {name: oneapi.version or version for name, version in PINNED.items()}
    return parts | {"oneapi": parts["dpcpp"]}


def _wanted(oneapi: Oneapi) -> dict[str, Wanted]:
    return CONDA if oneapi.source == "packages" else {}


def _locked(oneapi: Oneapi, site_folder: Path) -> dict[str, Pins]:
    return {name: pins(site_folder, wanted) or () for name, wanted in _wanted(oneapi).items()}


def _packages(oneapi: Oneapi) -> tuple[str, ...]:
    return (oneapi.packages or INTELS_PACKAGES) if oneapi.source == "repository" else ()


def _inputs(oneapi: Oneapi, site_folder: Path) -> str:
    checksums = [each.sha256 for each in oneapi.installers]
    return digest(oneapi.source, versions(oneapi), _packages(oneapi), checksums, _locked(oneapi, site_folder))


def _folder(oneapi: Oneapi, site_folder: Path) -> str:
    return f"oneapi/{versions(oneapi)['oneapi']}-{_inputs(oneapi, site_folder)}"


def _commands_folder(listed: list[dict[str, Any]]) -> str:
    """Named after its content, so that changed commands are checked before any job meets them."""
    return f"commands/{digest(listed)}"


def oneapi_files(tree: str, oneapi: Oneapi, site_folder: Path) -> dict[str, str]:
    """By their paths in the tree. The builder writes the commands, as only it sees which the source has."""
    prefix, each = f"{tree}/{_folder(oneapi, site_folder)}", versions(oneapi)
    values = {"prefix": prefix, "commands": _commands_folder(commands(prefix)), "versions": each}
    modules = {
        f"modules/{name}/{version}.lua": printed("oneapi.lua", name=name, **values)
        for name, version in each.items()
    }
    return modules | examples(CHECKS)


def oneapi_job(site: Site, tree: str, oneapi: Oneapi) -> Job:
    folder, files = _folder(oneapi, site.folder), oneapi_files(tree, oneapi, site.folder)
    listed = commands(f"{tree}/{folder}")
    request = {
        "action": "oneapi",
        "source": oneapi.source,
        "folder": folder,
        "packages": _packages(oneapi),
        "files": files,
        "commands_folder": _commands_folder(listed),
        "commands": listed,
        "examples": CHECKS,
    }
    module, inputs = f"oneapi/{versions(oneapi)['oneapi']}", _inputs(oneapi, site.folder)
    fetch = functools.partial(_fetch, site, oneapi, f"{tree}/{folder}")
    wanted = tuple(_wanted(oneapi).values())
    return Job(module, "x86_64", inputs, digest(files), request, fetch, wanted, folder=folder)


def _fetch(site: Site, oneapi: Oneapi, prefix: str, scratch: Path) -> dict[str, Path]:
    if oneapi.source != "packages":
        files = [checked(site, each).resolve() for each in oneapi.installers]
        return {f"installers/{n:02}.sh": file for n, file in enumerate(files)}
    locked = _locked(oneapi, site.folder)
    conda(locked["dpcpp"], "x86_64", scratch / "dpcpp", f"{prefix}/dpcpp", NOT_IN_DPCPP)
    not_in_ifx = {pin.partition("=")[0] for pin in locked["ifx"]}.difference(ONLY_IN_IFX)
    conda(locked["ifx"], "x86_64", scratch / "ifx", f"{prefix}/ifx", not_in_ifx)
    # All it does is to name conda's GCC.
    (scratch / "ifx/bin/ifx.cfg").unlink(missing_ok=True)
    for name, packages in WHEELS.items():
        exact = (f"{package}=={PINNED[name]}" for package in packages)
        wheels(exact, "x86_64", "3.11", "--no-deps", "--prefix", scratch / name)
    return {f"parts/{name}": scratch / name for name in PINNED}
