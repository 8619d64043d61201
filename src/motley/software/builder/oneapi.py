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
    "intel-openmp": "compiler",
    "mkl": "mkl",
    "intel-mpi": "mpi",
    "tbb": "tbb",
}
SUPPORT = ("umf", "tcm")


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
    tree.write({name: text for name, text in request["files"].items() if name.startswith(request["folder"])})
    for name, text in request["files"].items():
        Path("trial", name).parent.mkdir(parents=True, exist_ok=True)
        Path("trial", name).write_text(text)
    trial = Path("trial").absolute()
    for name, expected in request["examples"].items():
        # Here there is no job, so the one rank is started as it is.
        script = 'module use "$0/modules"; srun() { "$@"; }; . "$0/examples/$1.sh"'
        require_output(["bash", "-lc", script, str(trial), name], expected)
    return tree.record(request, prefix, int(as_owner("du", "--summarize", "--bytes", prefix).split()[0]))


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
        found = prefix.glob(f"opt/intel/oneapi/{folder}/[0-9]*")
        if newest := max(found, key=lambda path: [*map(int, re.findall(r"\d+", path.name))], default=None):
            (prefix / name).symlink_to(newest.relative_to(prefix))
        if name in INTELS_FOLDERS and not (prefix / name).is_dir():
            raise BuildError(f"it has no {folder}; it must hold the compiler, MKL, MPI and TBB")
    # A wheel can hold no link, and -lmkl_rt needs one.
    for library in prefix.glob("mkl/lib/*.so.*"):
        if not os.path.lexists(plain := library.with_name(library.name.partition(".so.")[0] + ".so")):
            plain.symlink_to(library.name)
