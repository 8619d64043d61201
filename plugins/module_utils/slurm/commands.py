"""Runs Slurm's commands on a host, under the site's install prefix."""

from __future__ import annotations

import os
import re
import socket
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess
from typing import Any

from ..host import HostError, Run, attempt, execute
from ..state.services import unit_status

# The prefix of the reason for a drain that `apply` made, and may undo.
OFFLINE_MARK = "motley offline: "
JOBS = "jobs are running here; `motley roll` waits for them"


def has_running_steps() -> bool:
    # A slurmstepd without a step number runs no job: it only keeps slurmd's cgroup alive.
    return not attempt("pgrep", "--full", r"slurmstepd: \[[0-9]").returncode


def own_node() -> tuple[str, Slurm] | None:
    """This host's node name and its Slurm, read from the slurmd unit. None if slurmd is not running."""
    shown = attempt("systemctl", "show", "--property=ExecStart,Environment,ActiveState", "slurmd").stdout
    program = re.search(r"path=(\S*)/sbin/slurmd ", shown)
    if not program or "ActiveState=active" not in shown:
        return None
    name, conf = re.search(r" -N (\S+)", shown), re.search(r"SLURM_CONF=(\S+)/slurm.conf", shown)
    node = name[1] if name else socket.gethostname().partition(".")[0]
    return node, Slurm(program[1], conf[1] if conf else "/etc/slurm")


@dataclass(frozen=True)
class Slurm:
    prefix: str
    conf_dir: str

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Slurm:
        return cls(params["prefix"], params["conf_dir"])

    def program(self, name: str) -> str:
        return f"{self.prefix}/bin/{name}"

    @property
    def conf(self) -> str:
        local = f"{self.conf_dir}/slurm.conf"
        return local if os.path.exists(local) else "/run/slurm/conf/slurm.conf"

    def run(self, name: str, *arguments: str) -> str:
        return execute(self.program(name), *arguments, SLURM_CONF=self.conf, SLURM_TIME_FORMAT="standard")

    def attempt(self, name: str, *arguments: str, **options: Any) -> CompletedProcess[str]:
        return attempt(self.program(name), *arguments, SLURM_CONF=self.conf, **options)

    def listing(self, name: str, *options: str) -> str:
        """Runs sinfo or squeue, with hidden partitions and without a header."""
        return self.run(name, "--all", "--noheader", *options)

    def stored(self, entity: str, columns: Sequence[str], *more: str) -> list[dict[str, str]]:
        """Rows from slurmdbd. Only the last column may contain a `|`."""
        listing = self.run("sacctmgr", "-nP", "show", entity, *more, f"format={','.join(columns)}")
        rows = (line.split("|", len(columns) - 1) for line in listing.split("\n") if line)
        return [dict(zip(columns, row)) for row in rows if len(row) == len(columns)]

    def reconfigure(self) -> None:
        """The role slurmctld writes a file with which scontrol waits longer. Another controller lacks it."""
        patient = f"{self.conf_dir}/motley-reconfigure.conf"
        execute(
            self.program("scontrol"),
            "reconfigure",
            SLURM_CONF=patient if os.path.exists(patient) else self.conf,
        )

    def responds(self) -> bool:
        try:
            return "UP" in self.run("scontrol", "ping")
        except HostError:
            return False

    def is_running(self) -> bool:
        """For a controller. The unit is checked first, as pinging a stopped slurmctld takes seconds."""
        return unit_status("slurmctld")["ActiveState"] == "active" and self.responds()

    def expand(self, hostlist: str) -> set[str]:
        return set(self._offline("show", "hostnames", hostlist).split()) if hostlist else set()

    def busy_nodes(self) -> set[str]:
        jobs = self.listing("squeue", "--states=R,S,CF,CG,ST", "--format=%N")
        return self.expand(",".join({*jobs.split()}))

    def drain_idle(self, run: Run, nodes: set[str], why: str) -> None:
        """Keeps jobs from starting before a change. The end of the run resumes the nodes."""
        listing = self.listing("sinfo", "--Node", "--states=idle", "--format=%N %T")
        lines = map(str.split, listing.splitlines())
        idle = sorted(nodes & {node for node, state in lines if state.startswith(("idle", "plan"))})
        if idle and run.change(f"drain {','.join(idle)}"):
            reason = f"reason={OFFLINE_MARK}{why}"
            self.run("scontrol", "update", f"nodename={','.join(idle)}", "state=drain", reason)

    def version(self) -> str:
        return ".".join(self._offline("--version").split()[-1].split(".")[:2])

    def mpi_plugins(self, plugin_dir: str = "") -> set[str]:
        listing = self._offline(
            "--mpi=list", program="srun", more=f"PluginDir={plugin_dir}" * bool(plugin_dir)
        )
        return {*re.findall(r"(?m)(?:^\t|available: |,)(\w+)(?=,|$)", listing)}

    def _offline(self, *arguments: str, program: str = "scontrol", more: str = "") -> str:
        # scontrol needs a slurm.conf even to expand a hostlist, and the host's may be missing or damaged.
        with tempfile.NamedTemporaryFile("w") as conf:
            print("ClusterName=none", "SlurmctldHost=localhost", more, sep="\n", file=conf, flush=True)
            return execute(self.program(program), *arguments, SLURM_CONF=conf.name)
