"""Slurm's commands, wherever the site has them."""

from __future__ import annotations

import os
import re
import socket
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from ..host import HostError, Run, attempt, execute
from ..state.services import unit_status

# Starts the reason of a drain that `apply` made, and may undo.
OFFLINE_MARK = "motley offline: "
JOBS = "jobs are running here; `motley roll` waits for them"


def has_running_steps() -> bool:
    # The one without a step's number only holds slurmd's cgroup.
    return not attempt("pgrep", "--full", r"slurmstepd: \[[0-9]").returncode


def own_node() -> tuple[str, Slurm] | None:
    """The name that slurmd runs under here, if it does, and its Slurm. Not every role knows either."""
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

    def program(self, name: str) -> str:
        return f"{self.prefix}/bin/{name}"

    @property
    def conf(self) -> str:
        local = f"{self.conf_dir}/slurm.conf"
        return local if os.path.exists(local) else "/run/slurm/conf/slurm.conf"

    def run(self, name: str, *arguments: str) -> str:
        return execute(self.program(name), *arguments, SLURM_CONF=self.conf, SLURM_TIME_FORMAT="standard")

    def stored(self, entity: str, columns: Sequence[str], *more: str) -> list[dict[str, str]]:
        """From slurmdbd. Only the last column may hold a `|`."""
        listing = self.run("sacctmgr", "-nP", "show", entity, *more, f"format={','.join(columns)}")
        rows = (line.split("|", len(columns) - 1) for line in listing.split("\n") if line)
        return [dict(zip(columns, row)) for row in rows if len(row) == len(columns)]

    def responds(self) -> bool:
        try:
            return "UP" in self.run("scontrol", "ping")
        except HostError:
            return False

    def is_running(self) -> bool:
        """On a controller. The unit is asked first, as a ping of a stopped one takes seconds."""
        return unit_status("slurmctld")["ActiveState"] == "active" and self.responds()

    def expand(self, hostlist: str) -> set[str]:
        return set(self._offline("show", "hostnames", hostlist).split()) if hostlist else set()

    def busy_nodes(self) -> set[str]:
        jobs = self.run("squeue", "--all", "--noheader", "--states=R,S,CF,CG,ST", "--format=%N")
        return self.expand(",".join({*jobs.split()}))

    def drain_idle(self, run: Run, nodes: set[str], why: str) -> None:
        """So that no job starts before a change. The end of the run resumes them."""
        listing = self.run("sinfo", "--all", "--noheader", "--Node", "--states=idle", "--format=%N %T")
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
        # Even for these, scontrol wants a slurm.conf. The host's may be missing or damaged.
        with tempfile.NamedTemporaryFile("w") as conf:
            print("ClusterName=none", "SlurmctldHost=localhost", more, sep="\n", file=conf, flush=True)
            return execute(self.program(program), *arguments, SLURM_CONF=conf.name)
