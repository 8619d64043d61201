"""What a builder needs to install oneAPI, and its modules."""

import functools
from pathlib import Path

from motley.model.keys.software import Oneapi
from motley.model.site import Site
from motley.software.fetching import checked, conda, digest, wheels
from motley.software.jobs import Job
from motley.software.texts import examples, printed

PINNED = {
    "dpcpp": "2025.3.2",
    "mkl": "2026.2.2",
    "intel-mpi": "2021.18.1",
    "tbb": "2023.2.0",
    "intel-openmp": "2026.2.1",
}
# Each gets a folder of its own, as their libraries of one name differ.
WHEELS = {
    "mkl": ("mkl", "mkl-devel", "mkl-include"),
    "intel-mpi": ("impi-rt", "impi-devel"),
    "tbb": ("tbb", "tbb-devel"),
    "intel-openmp": ("intel-openmp",),
}
INTELS_PACKAGES = tuple(
    f"intel-oneapi-{name}" for name in ("compiler-dpcpp-cpp", "mkl-devel", "mpi-devel", "tbb-devel")
)
COMMANDS = {
    "dpcpp": ("icx", "icpx", "sycl-ls"),
    "intel-mpi": ("mpicc", "mpicxx", "mpif90", "mpiicx", "mpiicpx", "mpirun", "mpiexec", "IMB-MPI1"),
}
# Examples, and what they must print.
CHECKS = {"sycl": "sum 500500", "mkl": "product 19 22 43 50", "intel-mpi": "world of 1, sum 1"}


def versions(oneapi: Oneapi) -> dict[str, str]:
    parts = {name: oneapi.version or version for name, version in PINNED.items()}
    return parts | {"oneapi": parts["dpcpp"]}


def _inputs(oneapi: Oneapi) -> str:
    checksums = [each.sha256 for each in oneapi.installers]
    return digest(oneapi.source, versions(oneapi), oneapi.packages, checksums)


def _folder(oneapi: Oneapi) -> str:
    return f"oneapi/{versions(oneapi)['oneapi']}-{_inputs(oneapi)}"


def oneapi_files(tree: str, oneapi: Oneapi) -> dict[str, str]:
    """By their paths in the tree."""
    prefix, each = f"{tree}/{_folder(oneapi)}", versions(oneapi)
    modules = {
        f"modules/{name}/{version}.lua": printed("oneapi.lua", name=name, prefix=prefix, versions=each)
        for name, version in each.items()
    }
    commands = {
        f"{_folder(oneapi)}/commands/{name}/{command}": printed(
            "x86-only.sh", root=f"{prefix}/{name}", command=command
        )
        for name, names in COMMANDS.items()
        for command in names
    }
    return modules | commands | examples(CHECKS)


def oneapi_job(site: Site, tree: str, oneapi: Oneapi) -> Job:
    module, files = f"oneapi/{versions(oneapi)['oneapi']}", oneapi_files(tree, oneapi)
    request = {
        "action": "oneapi",
        "source": oneapi.source,
        "folder": _folder(oneapi),
        "packages": oneapi.packages or INTELS_PACKAGES,
        "files": files,
        "examples": CHECKS,
    }
    fetch = functools.partial(_fetch, site, oneapi, f"{tree}/{_folder(oneapi)}")
    return Job(module, "x86_64", _inputs(oneapi), digest(files), request, fetch)


def _fetch(site: Site, oneapi: Oneapi, prefix: str, scratch: Path) -> dict[str, Path]:
    if oneapi.source != "packages":
        files = [checked(site, each).resolve() for each in oneapi.installers]
        return {f"installers/{n:02}.sh": file for n, file in enumerate(files)}
    specs = [f"{name}=={PINNED['dpcpp']}" for name in ("dpcpp_impl_linux-64", "intel-opencl-rt")]
    # It compiles with the nodes' own GCC headers and linker.
    unused = ("sysroot_linux-64", "kernel-headers_linux-64", "binutils_impl_linux-64", "ld_impl_linux-64")
    conda(specs, "x86_64", scratch / "dpcpp", f"{prefix}/dpcpp", unused)
    for name, packages in WHEELS.items():
        pins = (f"{package}=={PINNED[name]}" for package in packages)
        wheels(pins, "x86_64", "3.11", "--no-deps", "--prefix", scratch / name)
    return {f"parts/{name}": scratch / name for name in PINNED}
