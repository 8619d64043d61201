# Managed by Motley. Changes made here are lost.
"""The cluster's nodes, features and licences. Slurm is queried only when a request needs them."""

from __future__ import annotations

import os
import re
import subprocess
from functools import cached_property
from typing import NamedTuple

from .values import Refused

# A user's own defaults, which would filter or reformat the output.
PREFERENCES = ("SCANCEL_", "SCONTROL_", "SINFO_", "SLURM_TIME_FORMAT", "SQUEUE_")


class Node(NamedTuple):
    name: str
    partition: str
    is_default: bool
    cpus: int
    memory: int
    features: list[str]
    gres: list[str]


class Cluster:
    def __init__(self, programs: str) -> None:
        self.programs = programs

    def query(self, program: str, *words: str) -> str:
        plain = {key: value for key, value in os.environ.items() if not key.startswith(PREFERENCES)}
        result = subprocess.run(
            [f"{self.programs}/{program}", *words], env=plain, capture_output=True, errors="replace"
        )
        if result.returncode:
            raise Refused(f"{program} failed: {result.stderr.strip()}")
        return result.stdout

    @cached_property
    def nodes(self) -> list[Node]:
        """A node is listed once for each of its partitions."""
        text = self.query("sinfo", "--all", "--noheader", "--Node", "--format=%N|%P|%c|%m|%f|%G")
        rows = (line.replace("(null)", "").split("|") for line in text.splitlines())
        return [
            Node(
                name, queue.rstrip("*"), "*" in queue, int(cpus), int(memory), has.split(","), gres.split(",")
            )
            for name, queue, cpus, memory, has, gres in rows
        ]

    @cached_property
    def licences(self) -> list[str]:
        return re.findall(r"LicenseName=(\S+)", self.query("scontrol", "--oneliner", "show", "licenses"))

    @cached_property
    def makes_folders(self) -> bool:
        """Whether Slurm creates the folders of a job's output files."""
        return " 22." not in self.query("sbatch", "--version")

    def nodes_of(self, partitions: str) -> list[Node]:
        """The nodes of these partitions, or of the default one if none is named."""
        names = partitions.split(",")
        found = (node for node in self.nodes if (node.partition in names if partitions else node.is_default))
        return list({node.name: node for node in found}.values())

    @cached_property
    def names(self) -> set[str]:
        return {node.name for node in self.nodes}

    @cached_property
    def features(self) -> set[str]:
        return {feature for node in self.nodes for feature in node.features if feature}

    def hostnames(self, hosts: str) -> list[str]:
        if "[" not in hosts:
            return hosts.split(",")
        return self.query("scontrol", "show", "hostnames", "--", hosts).split()

    def host(self, name: str) -> str | None:
        return next((each for each in (name, name.partition(".")[0]) if each in self.names), None)

    def feature(self, name: str) -> str | None:
        alike = (each for each in self.features if each.lower() == name.lower())
        return name if name in self.features else next(alike, None)

    def licence(self, name: str) -> str | None:
        names = (
            each for each in self.licences if name.lower() in (each.lower(), each.lower().partition("@")[0])
        )
        return next(names, None)

    def gres(self, name: str) -> str | None:
        """Slurm's spelling of a GRES like `mps` or `gpu:a100`, if a node has it."""
        known = (each for node in self.nodes for each in node.gres)
        return next(
            (each[: len(name)] for each in known if each.lower().startswith(f"{name.lower()}:")), None
        )
