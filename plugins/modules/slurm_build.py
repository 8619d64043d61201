#!/usr/bin/python
from __future__ import annotations

import hashlib
import platform
import re
import shutil
from pathlib import Path
from typing import Any

from ..module_utils.host import HostError, Run, execute
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages import apt
from ..module_utils.packages.manager import ensure_packages, installed_versions, manager
from ..module_utils.packages.own_packages import installs_for
from ..module_utils.packages.source_tree import compile_in, cores, unpacked
from ..module_utils.slurm.releases import record_archive
from ..module_utils.systems import uses_rpm

DOCUMENTATION = """
module: slurm_build
short_description: Gives a host a folder of Slurm's packages, compiled from the site's archive
description:
  - One host of each system and architecture compiles, and the admin's machine keeps the packages.
  - The other roles install from the folder. Supports check mode.
options:
  os: {description: The OS and its version., type: str, required: true}
  version: {description: The release that the archive must hold., type: str, required: true}
  source: {description: The archive on the admin's machine or its URL., type: str, required: true}
  sha256: {description: Its checksum., type: str, required: true}
  cache: {description: Where the admin's machine keeps archives and packages., type: str}
  folder: {description: Where the host gets the packages., type: str, required: true}
  features: {description: What rpmbuild is to add., type: list, elements: str, default: []}
  build_packages: {description: What a build needs., type: list, elements: str, default: []}
  index_packages: {description: What makes a folder a source., type: list, elements: str, default: []}
  archive: {description: Set by the action plugin to have the archive compiled., type: str}
  packages: {description: Set by the action plugin to bring these files., type: list, elements: str}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

UNUSED = re.compile(r"-(dbgsym|debuginfo|debugsource|doc|sview)[_-]")


def build_name(params: dict[str, Any]) -> str:
    """A name that is equal on all hosts that can use the same packages."""
    digest = hashlib.sha256(repr([params["sha256"], params["features"]]).encode()).hexdigest()
    return f"{params['os']}-{platform.machine()}-{digest[:16]}"


def require_release(source: Path, wanted: str) -> None:
    meta = (source / "META").read_text() if (source / "META").exists() else ""
    if not (found := re.search(r"(?m)^\s*Version:\s*(\d\d\.\d\d)", meta)):
        raise HostError("the archive is not Slurm's source: it has no META in its one folder")
    if found[1] != wanted:
        raise HostError(f"the archive holds Slurm {found[1]}, and the site says {wanted}; make the two agree")


def make_debs(source: Path) -> list[Path]:
    apt.run_apt("build-dep", str(source))
    compile_in(source, "dpkg-buildpackage", "--build=binary", "--no-sign", f"--jobs={cores()}")
    return [*source.parent.glob("*.deb")]


def make_rpms(source: Path, features: list[str]) -> list[Path]:
    # The spec names the archive and its folder after the version, and a site's may be named otherwise.
    listing = execute("rpmspec", "--parse", str(source / "slurm.spec"))
    name = re.findall(r"(?m)^Source0?:\s*(\S+)\.tar\.bz2", listing)[0]
    top = source.rename(source.with_name(name)).parent
    execute("tar", "-cf", str(top / f"{name}.tar.bz2"), "-C", str(top), name)
    settings = [f"--define=_topdir {top}", f"--define=_sourcedir {top}"]
    options = [word for feature in features for word in ("--with", feature)]
    compile_in(top, "rpmbuild", "-bb", *settings, *options, f"{name}/slurm.spec")
    return [*top.glob("RPMS/*/*.rpm")]


def build(run: Run, params: dict[str, Any]) -> list[str]:
    """Leaves the packages beside the archive, and gives their paths."""
    archive = Path(params["archive"])
    ensure_packages(run, params["build_packages"])
    with unpacked(archive) as source:
        require_release(source, params["version"])
        run.change(f"compile Slurm {params['version']}")
        made = make_rpms(source, params["features"]) if uses_rpm() else make_debs(source)
        wanted = (file for file in made if not UNUSED.search(file.name))
        return [str(shutil.copyfile(file, archive.with_name(file.name))) for file in wanted]


def offer(files: list[str], folder: Path, name: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for file in map(Path, files):
        shutil.copyfile(file, folder / file.name)
    manager().write_index(folder)
    manager().forget_lists()
    (folder / "from").write_text(name)


@installs_for("slurm_build")
def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    """Gives what the action plugin needs to know."""
    if params["archive"]:
        return {"packages": build(run, params)}
    folder, name = Path(params["folder"]), build_name(params)
    if (folder / "from").exists() and (folder / "from").read_text() == name:
        return {}
    if not params["packages"] and not run.check_mode:
        return {"needs_build": name}
    if run.change(f"bring the packages of Slurm {params['version']}"):
        ensure_packages(run, params["index_packages"])
        # `roll` replaces packages that are installed already, and records the archive then.
        if not any(each.startswith("slurm") for each in installed_versions()):
            record_archive(params["sha256"])
        offer(params["packages"], folder, name)
    return {}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
