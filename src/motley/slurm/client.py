"""The running Slurm, from the admin's machine."""

from dataclasses import dataclass

from motley.engine.evaluate import Evaluator
from motley.model.hostlist import Hostlist, brief, fold
from motley.model.site import Host, Site
from motley.transport.remote import SECONDS, ask
from motley.waiting import wait_until

# How the reasons start that no person gave.
AUTOMATIC = ("motley", "Not responding", "Node unexpectedly rebooted")


@dataclass(frozen=True)
class NodeState:
    state: str
    reason: str

    @property
    def is_out(self) -> bool:
        return self.state.startswith(("drain", "down", "fail", "inval"))

    @property
    def is_held_by_person(self) -> bool:
        return self.is_out and not self.reason.startswith(AUTOMATIC)

    @property
    def takes_jobs(self) -> bool:
        return not self.is_out and not self.state.startswith("unknown") and not self.state.endswith("*")


class Scheduler:
    def __init__(self, site: Site, evaluator: Evaluator) -> None:
        self.login = evaluator.ssh_login(site.serving_controller.name, is_shared=True)
        self._settings = site.description.scheduler

    def nodes(self) -> dict[str, NodeState]:
        listing = self.ask("sinfo", "--all", "--noheader", "--Node", "--format=%N|%T|%E")
        rows = (line.split("|", 2) for line in listing.splitlines())
        return {name: NodeState(state, reason) for name, state, reason in rows}

    def jobs(self, states: str = "R,S,CF,CG,ST") -> dict[str, list[str]]:
        """By node."""
        found: dict[str, list[str]] = {}
        for line in self.ask("squeue", "--all", "--noheader", f"--states={states}", "--format=%i|%N").split():
            job, _, nodes = line.partition("|")
            for node in Hostlist.parse(nodes):
                found.setdefault(node, []).append(job)
        return found

    def is_set_up(self) -> bool:
        """Before the first `apply` it is not."""
        return bool(ask(self.login, "sh", "-c", 'ls "$0" || true', f"{self._settings.conf_dir}/slurm.conf"))

    def busy(self, hosts: list[Host]) -> list[str]:
        """A sentence for each of them that has jobs. One that is only completing counts for nothing."""
        jobs = self.jobs("R,S,CF,ST") if self.is_set_up() else {}
        return [f"{host.name} has job {', '.join(jobs[host.name])}" for host in hosts if host.name in jobs]

    def drain(self, nodes: list[str], reason: str) -> None:
        if nodes:
            self.ask("scontrol", "update", f"nodename={fold(nodes)}", "state=drain", f"reason={reason}")

    def resume(self, nodes: list[str]) -> None:
        if nodes:
            self.ask("scontrol", "update", f"nodename={fold(nodes)}", "state=resume")

    def await_service(self, nodes: list[str]) -> None:
        def are_back() -> bool:
            states = self.nodes()
            return all(states[name].takes_jobs for name in nodes)

        wait_until(are_back, f"{brief(nodes)} to take jobs", 180)

    def ask(self, program: str, *words: str, seconds: float = SECONDS) -> str:
        """Times are in UTC."""
        variables = (f"SLURM_CONF={self._settings.conf_dir}/slurm.conf", "TZ=UTC")
        command = ("env", *variables, f"{self._settings.prefix}/bin/{program}", *words)
        return ask(self.login, *command, seconds=seconds)
