"""Compiles the Lustre client into packages, for one kernel and its RDMA stack."""

from __future__ import annotations

import hashlib
import platform
import re
import shutil
from pathlib import Path
from typing import Any

from ..host import HostError, Run
from ..packages.apt import run_apt
from ..packages.manager import ensure_packages, manager
from ..packages.source_tree import compile_in, unpacked
from ..state.services import file_digest
from ..systems import uses_rpm
from . import debian

RUNNING = platform.release()
MODULES = Path("/lib/modules")
# Where older releases look for their unit as they pack it. A newer systemd says /usr/lib.
DEBIAN_UNITS = "--with-systemdsystemunitdir=/lib/systemd/system"


def rdma_option(params: dict[str, Any]) -> str:
    """The value of configure's --with-o2ib."""
    if not params["uses_rdma"] or not params["ofed_dir"]:
        return "yes" if params["uses_rdma"] else "no"
    root, kernel = Path(params["ofed_dir"]), params["kernel"]
    unnamed = (root / "default", root) if kernel == RUNNING else ()
    for folder in (root / platform.machine() / kernel, root / kernel, *unnamed):
        if (folder / "Module.symvers").is_file():
            return str(folder)
    raise HostError(
        f"{root} holds no OFED headers for Linux {kernel}; install the vendor's, or reboot or rebuild it"
    )


def build_name(params: dict[str, Any]) -> str:
    """A name that is equal on all hosts that can use the same packages."""
    option = rdma_option(params)
    stack = file_digest(f"{option}/Module.symvers") if option.startswith("/") else option
    digest = hashlib.sha256(repr([params["sha256"], params["configure"], stack]).encode()).hexdigest()
    return f"{params['os']}-{platform.machine()}-{params['kernel']}-{digest[:16]}"


def ensure_headers(run: Run, params: dict[str, Any]) -> None:
    if not (MODULES / params["kernel"] / "build").exists():
        try:
            ensure_packages(run, [params["names"]["headers"].format(kernel=params["kernel"])])
        except HostError as error:
            raise HostError(
                f"no headers for Linux {params['kernel']}; use a kernel that has them\n{error}"
            ) from None


def build(run: Run, params: dict[str, Any]) -> list[str]:
    """Leaves the packages beside the archive, and gives their paths."""
    archive = Path(params["archive"])
    ensure_headers(run, params)
    ensure_packages(run, params["build_packages"])
    run.change(f"compile Lustre for Linux {params['kernel']}")
    with unpacked(archive) as source:
        recipe, pattern = ("lustre.spec.in", "*.rpm") if uses_rpm() else (debian.RECIPE, "debs/*.deb")
        if not (source / recipe).is_file():
            raise HostError(
                f"the archive has no {recipe} in its one folder; give that of one of Lustre's git tags"
            )
        if not uses_rpm():
            debian.prepare(source)
            run_apt("build-dep", "--build-profiles=client", str(source))
        output = _compile(source, params)
        files = (file for file in source.glob(pattern) if not file.name.endswith(".src.rpm"))
        made = {manager().name_of(file.name): file for file in files}
        names = (params["names"]["programs"], params["names"]["modules"].format(kernel=params["kernel"]))
        if missing := [name for name in names if name not in made]:
            # `make debs` hides some failures.
            raise HostError(f"`make` made no package {missing[0]}:\n{output}")
        return [str(shutil.copyfile(made[name], archive.with_name(made[name].name))) for name in names]


def _compile(source: Path, params: dict[str, Any]) -> str:
    modules = MODULES / params["kernel"]
    objects = modules / "build"
    # Debian has a separate folder for the headers that its kernel flavours share.
    headers = modules / "source" if (modules / "source").exists() else objects
    # Lustre's tests need MPI, SWIG and an old Python. Debian's rules can skip them all only from 2.17.
    release = tuple(map(int, re.findall(r"\d+", params["version"])[:2]))
    tests = ["--disable-tests"] * (uses_rpm() or release >= (2, 17))
    own = ["--disable-lutf", f"--with-o2ib={rdma_option(params)}", *([] if uses_rpm() else [DEBIAN_UNITS])]
    # Lustre's scripts and Makefile are written for bash.
    variables = {"CONFIG_SHELL": "/bin/bash", "TMPDIR": str(source.parent)}
    if not (source / "configure").exists():
        compile_in(source, "bash", "autogen.sh", **variables)
    options = ["--disable-server", *tests, f"--with-linux={headers}", f"--with-linux-obj={objects}", *own]
    compile_in(source, "./configure", *options, *params["configure"], **variables)
    # The packaging compiles on every core. With --jobs, it would copy the tree while other steps write to it.
    if uses_rpm():
        return compile_in(source, "make", "rpms", **variables)
    # Debian's rules configure again. They pass on the switches that they know, and no other option.
    variables["EXTRA_OPTIONS"] = " ".join(
        [*own, *(each for each in params["configure"] if each.startswith("--with"))]
    )
    # Under make, module-assistant misreads which compiler a kernel of Debian has. 2.17 sets these itself.
    return compile_in(source, "make", "debs", CC="gcc", RELAX_CC_CHECK="1", **variables)
