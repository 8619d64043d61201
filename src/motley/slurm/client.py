"""Runs Slurm's commands on a host of the site, and reads what they print."""

import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from motley.derive.roles import holds_slurm_conf
from motley.grouping import by_key
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.site import Host, Site
from motley.runs import in_service
from motley.slurm.nodes import NODE_FORMAT, Node, read_nodes
from motley.transport.connection import SECONDS, Connect, Connection, RemoteError, Result
from motley.waiting import wait_until

SACCT_SECONDS = 1800
# Releases and plugins word these differently.
BUSY = re.compile(r"nodes are busy|Unable to allocate resources: (Connection timed out|Immediate execution)")
OVER_LIMIT = re.compile(r"violates accounting/QOS policy|(QOS|Assoc)\w*GRES")


@dataclass(frozen=True)
class Slurm:
    """A method raises RemoteError if its command fails, unless it returns a Result."""

    site: Site
    host: Connection
    # Empty for root.
    user: str = ""
    seconds: int = SECONDS

    @classmethod
    def on_controller(cls, site: Site, connect: Connect) -> "Slurm":
        return cls(site, connect(site.serving_controller.name))

    @classmethod
    def on_any_controller(cls, site: Site, connect: Connect) -> "Slurm":
        """The first that Motley can reach, for a command that must work while one is down."""
        hosts = [*map(connect, in_service(site.controllers))] or [connect(site.serving_controller.name)]
        for host in hosts[:-1]:
            with suppress(RemoteError):
                host.unshared.run("true")
                return cls(site, host)
        return cls(site, hosts[-1])

    def run(self, *words: str, stdin: str = "", seconds: int = 0) -> str:
        """Any program, with Slurm's commands on its PATH."""
        return self.host.run(*self._prefix(), *words, stdin=stdin, seconds=seconds or self.seconds)

    def attempt(self, *words: str) -> Result:
        return self.host.attempt(*self._prefix(), *words)

    def _prefix(self) -> list[str]:
        settings = self.site.description.scheduler
        words = ["/sbin/runuser", "--user", self.user, "--"] if self.user else []
        words += ["env", "--chdir=/tmp", "LC_ALL=C.UTF-8"]
        words.append(f"PATH={settings.prefix}/bin:/usr/local/bin:/usr/bin:/bin")
        has_conf = holds_slurm_conf(self.site, self.site.hosts[self.host.name])
        return [*words, f"SLURM_CONF={settings.conf_dir}/slurm.conf"] if has_conf else words

    def _rows(self, program: str, *words: str, columns: int = 2) -> list[list[str]]:
        listing = self.run(program, "--all", "--noheader", *words)
        return [line.split("|", columns - 1) for line in listing.splitlines()]

    def is_set_up(self) -> bool:
        """False before the first `apply`."""
        conf = f"{self.site.description.scheduler.conf_dir}/slurm.conf"
        return bool(self.host.run("sh", "-c", 'ls "$0" || true', conf))

    def ping(self) -> tuple[set[str], str]:
        """The controllers that respond, and the message for a person."""
        result = self.attempt("scontrol", "ping")
        return {*re.findall(r" at (\S+) is UP", result.stdout)}, result.stderr or result.stdout.strip()

    def nodes(self) -> dict[str, Node]:
        return read_nodes(self.run("sinfo", "--all", "--noheader", "--Node", f"--Format={NODE_FORMAT}"))

    def partitions(self) -> dict[str, set[str]]:
        rows = self._rows("sinfo", "--summarize", "--format=%R|%N")
        return {partition: set(Hostlist.parse(nodes)) for partition, nodes in rows}

    def switches(self) -> dict[str, dict[str, str]]:
        lines = self.run("scontrol", "show", "topology").splitlines()
        rows = (dict(re.findall(r"(\w+)=(\S+)", line)) for line in lines)
        return {row.get("SwitchName", ""): row for row in rows}

    def queue(self) -> list[list[str]]:
        """The partitions, state and reason of each job and array task."""
        return self._rows("squeue", "--array", "--format=%P|%T|%r", columns=3)

    def jobs(self, states: str = "R,S,CF,CG,ST") -> dict[str, list[str]]:
        """The ids of the jobs on each node."""
        rows = self._rows("squeue", f"--states={states}", "--format=%i|%N")
        return by_key((node, job) for job, nodes in rows for node in Hostlist.parse(nodes))

    def job_ids(self) -> list[int]:
        """Of the jobs that wait or run. An array has one."""
        return sorted({int(job) for (job,) in self._rows("squeue", "--format=%F")})

    def script_ids(self) -> list[str]:
        """The ids under which slurmctld keeps the scripts of the jobs that wait or run."""
        return sorted({job for row in self._rows("squeue", "--format=%F|%A") for job in row if job.isdigit()})

    def busy(self, hosts: list[Host]) -> list[str]:
        """A sentence for each host that has jobs, other than jobs that are only completing."""
        jobs = self.jobs("R,S,CF,ST") if self.is_set_up() else {}
        return [f"{host.name} has job {', '.join(jobs[host.name])}" for host in hosts if host.name in jobs]

    def drain(self, nodes: list[str], reason: str) -> None:
        if nodes:
            self.run("scontrol", "update", f"nodename={fold(nodes)}", "state=drain", f"reason={reason}")

    def resume(self, nodes: list[str]) -> None:
        if nodes:
            self.run("scontrol", "update", f"nodename={fold(nodes)}", "state=resume")

    def await_service(self, nodes: list[str]) -> None:
        def are_back() -> bool:
            states = self.nodes()
            return all(states[name].takes_jobs for name in nodes)

        wait_until(are_back, f"{brief(nodes)} to take jobs", 180)

    def has_sent_all_records(self) -> bool:
        """To slurmdbd."""
        return bool(re.search(r"DBD Agent queue size: *0\b", self.run("sdiag")))

    def is_recorded_as_completed(self, job: str, user: str) -> bool:
        options = ("--allocations", "--noheader", "--parsable2", "--format=User,State", f"--jobs={job}")
        return self.run("sacct", *options).strip() == f"{user}|COMPLETED"

    def usage(self, start: datetime, end: datetime) -> list[list[str]]:
        """The id, partition, CPU seconds and name of each job and step between two times in UTC."""
        # A job's name may hold any other delimiter, and line breaks too.
        mark = secrets.token_hex(6)
        options = ["--allusers", "--duplicates", "--truncate", "--noheader", "--parsable"]
        options += [f"--starttime={start:%Y-%m-%dT%H:%M:%S}", f"--endtime={end:%Y-%m-%dT%H:%M:%S}"]
        options += [f"--delimiter={mark}", "--format=JobIDRaw,Partition,CPUTimeRAW,JobName"]
        listing = self.run("env", "TZ=UTC", "sacct", *options, seconds=SACCT_SECONDS)
        return [row.split(mark) for row in listing.split(f"{mark}\n")[:-1]]

    def mpi_plugins(self) -> set[str]:
        """With the words around them. Older releases list them on standard error."""
        if (result := self.attempt("srun", "--mpi=list")).rc:
            raise RemoteError(result.error)
        return {*re.findall(r"\w+", f"{result.stdout} {result.stderr}")}

    def run_job(self, name: str, *words: str, under: Iterable[str] = ()) -> Result | None:
        """For at most two minutes. None if other jobs have the nodes."""
        options = (f"--job-name={name}", "--immediate=45", "--time=2", "--quiet")
        result = self.attempt(*under, "srun", *options, *words)
        return None if result.rc and BUSY.search(result.stderr) else result

    def is_within_limits(self, *options: str) -> bool:
        return not OVER_LIMIT.search(self.attempt("srun", "--test-only", "--time=2", *options, "true").stderr)
