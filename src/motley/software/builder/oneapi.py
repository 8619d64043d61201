"""Installs oneAPI in the tree, and checks it through its modules."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from .running import BuildError, as_owner, execute, has_apt, report, require_output
from .tree import Tree

# Each module's folder in Intel's own layout.
INTELS_FOLDERS = {
    "dpcpp": "compiler",
    "ifx": "compiler",
    "intel-openmp": "compiler",
    "mkl": "mkl",
    "intel-mpi": "mpi",
    "tbb": "tbb",
}
SUPPORT = ("umf", "tcm")
OPTIONAL = ("ifx", *SUPPORT)
# The compilers can be of different versions, and so in different folders.
PROGRAMS = {"dpcpp": "bin/icx", "ifx": "bin/ifx"}


def publish_oneapi(tree: Tree, request: dict[str, Any]) -> dict[str, Any]:
    """Its folder is named after its inputs, and no module leads there until the check has passed."""
    prefix = tree.path / request["folder"]
    with tree.owned():
        is_installed = (prefix / "installed").exists()
    if not is_installed:
        report(step="installing")
        execute("chmod", "-R", "a+rX", ".")
        as_owner("sh", "-ec", 'rm -rf "$0"; mkdir -p "$0"', prefix)
        _install(prefix, request)
        with tree.owned():
            _link_parts(prefix)
            (prefix / "installed").touch()
    report(step="checking")
    with tree.owned():
        if request["source"] == "packages":
            _complete_wheels(prefix)
        commands = [each for each in request["commands"] if _has(prefix, each["needs"])]
        examples = {name: says for name, (says, needs) in request["examples"].items() if _has(prefix, needs)}
    folder = f"{request['folder']}/{request['commands_folder']}"
    tree.write({f"{folder}/{each['module']}/bin/{each['name']}": each["text"] for each in commands})
    trial = Path("trial").absolute()
    for name, text in request["files"].items():
        (trial / name).parent.mkdir(parents=True, exist_ok=True)
        (trial / name).write_text(text)
    for name, expected in examples.items():
        # Here there is no job, so the one rank is started as it is.
        _check(trial, f"{name}.sh", f'srun() {{ "$@"; }}; . "$0/examples/{name}.sh"', expected)
    for each in commands:
        _check(trial, each["name"], each["check"], "passed")
    return tree.record(request, prefix, int(as_owner("du", "--summarize", "--bytes", prefix).split()[0]))


def _has(prefix: Path, files: list[str]) -> bool:
    return all((prefix / file).is_file() for file in files)


def _check(trial: Path, what: str, script: str, expected: str) -> None:
    # With the tree's modules in sight, Lmod would take their default, and the old installation would pass.
    only_trial = 'module --force purge; export MODULEPATH="$0/modules" LMOD_IGNORE_CACHE=1'
    try:
        require_output(["bash", "-lc", f"{only_trial}\n{script}", str(trial)], expected)
    except BuildError as error:
        raise BuildError(f"{what}: {error}") from None


def _install(prefix: Path, request: dict[str, Any]) -> None:
    if request["source"] == "packages":
        as_owner(
            "cp", "--recursive", "--no-dereference", "--preserve=mode,links", f"{os.getcwd()}/parts/.", prefix
        )
    for installer in sorted(Path("installers").absolute().glob("*")):
        target = prefix / "opt/intel/oneapi"
        as_owner("sh", installer, "-a", "--silent", "--eula", "accept", "--install-dir", target)
    if request["source"] == "repository" and not has_apt():
        rpms = Path("rpms").absolute()
        execute("dnf", "download", "--resolve", "--alldeps", f"--destdir={rpms}", *request["packages"])
        for package in sorted(rpms.glob("intel-*.rpm")):
            as_owner("sh", "-c", 'rpm2archive - <"$0" | tar -xzC "$1"', package, prefix)
    elif request["source"] == "repository":
        (debs := Path("debs").absolute()).mkdir()
        execute("apt-get", "--quiet", "update")
        # As if nothing were installed, so that all of Intel's come.
        options = ("--simulate", "--no-install-recommends", "--option=Dir::State::status=/dev/null")
        plan = execute("apt-get", "install", *options, *request["packages"])
        names = re.findall(r"^Inst (intel-\S+)", plan, re.MULTILINE)
        execute("env", f"--chdir={debs}", "apt-get", "download", *names)
        for package in sorted(debs.glob("intel-*.deb")):
            as_owner("dpkg-deb", "--extract", package, prefix)


def _link_parts(prefix: Path) -> None:
    """Gives every source the same layout."""
    for name, folder in {**INTELS_FOLDERS, **{name: name for name in SUPPORT}}.items():
        every = prefix.glob(f"opt/intel/oneapi/{folder}/[0-9]*")
        found = (path for path in every if (path / PROGRAMS.get(name, ".")).exists())
        if newest := max(found, key=lambda path: [*map(int, re.findall(r"\d+", path.name))], default=None):
            (prefix / name).symlink_to(newest.relative_to(prefix))
        if name not in OPTIONAL and not (prefix / name).is_dir():
            raise BuildError(f"it has no {folder}; it must hold the C++ compiler, MKL, MPI and TBB")


def _complete_wheels(prefix: Path) -> None:
    """Adds the links by which Intel's tools find things. It replaces nothing that a job may use."""
    # A wheel can hold no link, and -lmkl_rt needs one.
    links = {
        library.with_name(library.name.partition(".so.")[0] + ".so"): library
        for library in prefix.glob("mkl/lib/*.so.*")
    }
    # Where -qmkl and MKL's CMake files look for its Fortran modules.
    links[prefix / "mkl/include/mkl/intel64"] = prefix / "mkl/include/intel64"
    # By this file, the MPI wrappers tell their present layout from an older one. Without it, mpif90 looks
    # for gfortran's mpi.mod in the wrong folder, and gfortran then reads the one of ifx.
    links[prefix / "intel-mpi/lib/mpi/debug/libmpi.so"] = prefix / "intel-mpi/lib/libmpi.so"
    for link, target in links.items():
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(target, link.parent))
