"""What the cluster has and one user may use."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from motley_portal.gate_client import User
from motley_portal.settings import settings
from motley_portal.slurm import cluster
from motley_portal.slurm.rights import open_partitions, rights_of


class Kind(NamedTuple):
    title: str
    # Offered only where this is built.
    module: str
    compilers: Mapping[str, str]


GNU = {"c": "gcc", "c++": "g++", "fortran": "gfortran"}
KINDS = {
    "script": Kind("Shell script", "", {}),
    "python": Kind("Python", "", {}),
    "mpi": Kind("MPI program", "mpi", {"c": "mpicc", "c++": "mpicxx", "fortran": "mpifort"}),
    "openmp": Kind("OpenMP program", "openmp", {key: f"{name} -fopenmp" for key, name in GNU.items()}),
    "sycl": Kind("SYCL program", "dpcpp", {"c++": 'icpx -fsycl -fsycl-targets="$SYCL_TARGETS"'}),
}


class Module(NamedTuple):
    summary: str
    architectures: tuple[str, ...]


@dataclass(frozen=True)
class Partition:
    longest: str
    nodes: list[cluster.Node]

    @property
    def architectures(self) -> list[str]:
        return sorted({node.arch for node in self.nodes} - {""})

    @property
    def gpu_types(self) -> list[str]:
        return sorted({kind for node in self.nodes for kind in node.gpus})


@dataclass(frozen=True)
class Offer:
    partitions: dict[str, Partition]
    modules: dict[str, Module]
    accounts: list[str]
    qos: list[str]
    licences: dict[str, int]

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: kind for name, kind in KINDS.items() if not kind.module or self.module(kind.module)}

    @property
    def architectures(self) -> list[str]:
        return sorted({arch for each in self.partitions.values() for arch in each.architectures})

    @property
    def gpu_types(self) -> list[str]:
        return sorted({name for each in self.partitions.values() for name in each.gpu_types})

    def module(self, name: str) -> Module | None:
        """Finds a module by its name, with or without the version."""
        return next((each for key, each in self.modules.items() if name in (key, key.split("/")[0])), None)


def offer_for(user: User) -> Offer:
    nodes, rights = cluster.nodes.get().values(), rights_of(user.name)
    partitions = {
        (name := each["PartitionName"]): Partition(
            each["MaxTime"], [node for node in nodes if name in node.partitions]
        )
        for each in open_partitions(user, rights)
    }
    licences = {each["LicenseName"]: int(each["Total"]) for each in cluster.licences.get()}
    return Offer(partitions, built_modules(settings().software), rights.accounts, rights.qos, licences)


def built_modules(tree: str) -> dict[str, Module]:
    found = {}
    for file in sorted(Path(tree, "modules").rglob("[!.]*.lua")) if tree else ():
        name = str(file.relative_to(f"{tree}/modules").with_suffix(""))
        if (text := file.read_text(errors="replace")).startswith("-- Withdrawn"):
            continue
        whatis = re.search(r'whatis\("(.*)"\)', text)
        summary = whatis[1] if whatis else ""
        images = tuple(sorted(image.stem for image in Path(tree, "images", name).glob("*.sif")))
        only = ("x86_64",) if summary.endswith("x86_64 only") else images
        # Lua's escapes are decimal.
        plain = re.sub(r"\\(\d{3})", lambda match: chr(int(match[1])), summary)
        found[name] = Module(plain, only or cluster.ARCHITECTURES)
    return found
