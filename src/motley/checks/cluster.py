"""The cluster under test: its site, its hosts through testinfra, and what each should be."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest
from testinfra.backend.base import CommandResult
from testinfra.backend.ssh import SshBackend
from testinfra.host import Host as Connection

from motley.derive.roles import holds_slurm_conf
from motley.engine.evaluate import Evaluator
from motley.engine.state import RoleState
from motley.model.site import Host, Site
from motley.transport.remote import BEGIN
from motley.waiting import is_met_within

SSH_AT_ONCE = 32
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


@dataclass(frozen=True)
class Node:
    """As the controller sees it."""

    state: str
    cpus: str
    memory: str
    weight: str
    features: str
    gres: str
    reason: str


class _Ssh(SshBackend):
    def run_ssh(self, command: str) -> CommandResult:
        result = super().run_ssh(f"echo {BEGIN}; {command}")
        return replace(result, _stdout=result.stdout_bytes.partition(f"{BEGIN}\n".encode())[2])


class Cluster:
    def __init__(self, site: Site, chosen: list[Host], user: str, sockets: Path) -> None:
        self.site, self.user = site, user
        self.chosen = {host.name: host for host in chosen}
        self._sockets = sockets
        self._evaluator = Evaluator(site)
        self._connections: dict[str, Connection] = {}
        self._states: dict[str, list[RoleState]] = {}

    def states(self, name: str) -> list[RoleState]:
        if name not in self._states:
            # Checks go host by host, so one host's state at a time is enough.
            self._states = {name: self._evaluator.states(name)}
        return self._states[name]

    @cached_property
    def unreachable(self) -> dict[str, str]:
        """Why, for each host that the checks need and that does not answer."""
        submitters = (self.site.serving_controller, *self.site.with_role("login"))
        names = list(
            {host.name: None for host in (*self.chosen.values(), *submitters) if host.profile.is_in_service}
        )
        connections = [self._connection(name) for name in names]
        with ThreadPoolExecutor(SSH_AT_ONCE) as pool:
            return {
                name: why
                for name, why in zip(names, pool.map(_why_unreachable, connections), strict=True)
                if why
            }

    def host(self, name: str) -> Connection:
        """Skips the check where the host is out of reach: one check reports that."""
        if name in self.unreachable or not self.site.hosts[name].profile.is_in_service:
            pytest.skip(f"{name} is out of reach")
        return self._connection(name)

    def answers(self, name: str) -> bool:
        """Also for a host that was not chosen."""
        is_known = name in self.chosen or name in self.unreachable
        return name not in self.unreachable if is_known else not _why_unreachable(self._connection(name))

    def run(self, name: str, *words: str) -> CommandResult:
        """As root. A lost file system makes a command hang."""
        command = ["env", "LC_ALL=C", f"PATH={SYSTEM_PATH}", "timeout", "--kill-after=5", "240", *words]
        # testinfra takes a status of 255 for a lost connection.
        return self.host(name).run(
            shlex.join(["sh", "-c", '"$@" || exit $(($? < 255 ? $? : 1))', "-", *command])
        )

    def variable(self, name: str, role: str, variable: str) -> Any:
        state = next(state for state in self.states(name) if state.name == role)
        return state.templar.resolve_variable_expression(variable)

    def _connection(self, name: str) -> Connection:
        if name not in self._connections:
            user, address, arguments = self._evaluator.ssh_login(name)
            backend = _Ssh(
                f"{user}@{address}",
                ssh_extra_args=shlex.join([*arguments, "-n", "-o", "BatchMode=yes"]),
                controlpath=f"{self._sockets}/%%C",
                controlpersist=20,
                sudo=user != "root",
            )
            self._connections[name] = Connection(backend)
        return self._connections[name]

    @cached_property
    def submit_host(self) -> Host:
        logins = (host for host in self.site.with_role("login") if host.profile.is_in_service)
        return next(
            (host for host in logins if host.name not in self.unreachable), self.site.serving_controller
        )

    def slurm(self, *words: str, on: Host | None = None, user: str | None = None) -> CommandResult:
        """Runs one of Slurm's commands: as root on the controller, unless told otherwise."""
        host, scheduler = on or self.site.serving_controller, self.site.description.scheduler
        conf = [f"SLURM_CONF={scheduler.conf_dir}/slurm.conf"] if holds_slurm_conf(self.site, host) else []
        command = ["env", "--chdir=/tmp", f"PATH={scheduler.prefix}/bin:/usr/bin:/bin", *conf, *words]
        become = ["runuser", "--user", user, "--"] if user else []
        return self.run(host.name, *become, *command)

    def nodes_now(self) -> dict[str, Node]:
        listing = self.slurm("sinfo", "--all", "--noheader", "--Node", "--format=%N|%T|%c|%m|%w|%f|%G|%E")
        if listing.failed:
            pytest.skip("the controller does not answer")
        rows = (line.split("|", 7) for line in listing.stdout.splitlines())
        return {name: Node(*fields) for name, *fields in rows}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Taken once, after nodes that have just started have had time to register."""
        found: dict[str, Node] = {}
        expected = [name for name, host in self.chosen.items() if host.profile.is_in_service]

        def have_registered() -> bool:
            found.update(self.nodes_now())
            waiting = (
                found[name].state for name in expected if name in found and name not in self.unreachable
            )
            return not any(state.startswith("unknown") or state.endswith("*") for state in waiting)

        is_met_within(have_registered, 45)
        return found


def _why_unreachable(connection: Connection) -> str:
    try:
        result = connection.run("true")
    except RuntimeError as error:
        result = error.args[0]
    return (result.stderr.strip() or "no answer") if result.failed else ""
