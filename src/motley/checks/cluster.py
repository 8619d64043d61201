"""The cluster under test: its site, its hosts through testinfra, and what each should be."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn

import pytest
from testinfra.backend.base import BaseBackend, CommandResult
from testinfra.host import Host as TestinfraHost

from motley.checks.trace import Trace
from motley.derive.policy import verifying_user
from motley.engine.evaluate import Evaluator
from motley.engine.state import RoleState
from motley.model.site import Host, Site
from motley.runs import in_service
from motley.slurm.admission import Admission
from motley.slurm.client import Slurm
from motley.slurm.nodes import Node
from motley.transport.connection import Connection, RemoteError, Result
from motley.transport.fan_out import on_each
from motley.waiting import is_met_within

# Each costs a look-up in the directory, and an account may have thousands.
USERS_AN_ACCOUNT = 3


class _Backend(BaseBackend):
    NAME = "motley"

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.name)
        self._connection = connection

    def run(self, command: str, *args: str, **kwargs: Any) -> CommandResult:
        result = self._connection.attempt("sh", "-c", line := self.quote(command, *args))
        return self.result(result.rc, line.encode(), result.stdout_bytes, result.stderr)

    def get_encoding(self) -> str:
        return "utf-8"


class Cluster:
    def __init__(self, site: Site, chosen: list[Host], user: str | None) -> None:
        self.site, self.user, self._is_named = site, user or verifying_user(site), bool(user)
        self.trace = Trace()
        self.chosen = {host.name: host for host in chosen}
        self._evaluator = Evaluator(site)
        self._states: dict[str, list[RoleState]] = {}

    def users(self) -> Iterator[str]:
        """Who may be asked to run a job: the one named, or else local users before others of the policy."""
        policy, names = self.site.description.policy, [self.user]
        if not self._is_named:
            names += self.site.description.users.local
            names += (name for each in policy.reservations.values() for name in each.users)
            names += (
                name
                for each in policy.accounts.values()
                for name in islice(each.named_users, USERS_AN_ACCOUNT)
            )
        return (name for name in dict.fromkeys(names) if name != "root" or self._is_named)

    def does_not_apply(self, why: str) -> NoReturn:
        """Skips a check that the site leaves nothing to do. Unlike other skips, that ends an old failure."""
        self.trace.applies = False
        pytest.skip(why)

    def states(self, name: str) -> list[RoleState]:
        if name not in self._states:
            # Checks go host by host, so one host's state at a time is enough.
            self._states = {name: self._evaluator.states(name)}
        return self._states[name]

    @cached_property
    def unreachable(self) -> dict[str, str]:
        """The reason, for each host that the checks need and cannot reach."""
        needed = (*self.chosen.values(), self.site.serving_controller, *self.site.with_role("login"))
        return self._try_logins([*dict.fromkeys(in_service(needed))])

    def _try_logins(self, names: list[str]) -> dict[str, str]:
        _, errors = on_each(map(self._evaluator.connect, names), lambda host: host.unshared.run("true"))
        return {name: str(why) for name, why in errors.items()}

    def is_reachable(self, name: str) -> bool:
        """Also for a host that was not chosen."""
        return name not in self.unreachable and (name in self.chosen or not self._try_logins([name]))

    def connect(self, name: str) -> Connection:
        """Skips the check if the host is unreachable, as one check reports that."""
        if not (profile := self.site.hosts[name].profile).is_in_service:
            pytest.skip(f"{name} is {'marked offline' if profile.settings.offline else 'not managed'}")
        if name in self.unreachable:
            pytest.skip(f"{name} is out of reach")
        return self._evaluator.connect(name)

    def host(self, name: str) -> TestinfraHost:
        return TestinfraHost(_Backend(self.connect(name)))

    def run(self, name: str, *words: str) -> Result:
        return self.connect(name).attempt(*words)

    def variable(self, name: str, role: str, variable: str) -> Any:
        state = next(state for state in self.states(name) if state.name == role)
        return state.templar.resolve_variable_expression(variable)

    @cached_property
    def submit_host(self) -> Host:
        logins = (name for name in in_service(self.site.with_role("login")) if name not in self.unreachable)
        return self.site.hosts[next(logins, self.site.serving_controller.name)]

    @property
    def slurm(self) -> Slurm:
        return Slurm.on_controller(self.site, self.connect)

    @property
    def as_user(self) -> Slurm:
        return self.acting_as(self.user)

    def acting_as(self, user: str) -> Slurm:
        return Slurm(self.site, self.connect(self.submit_host.name), user)

    @cached_property
    def admission(self) -> Admission:
        return Admission(self.slurm, self.submit_host.name)

    def nodes_now(self) -> dict[str, Node]:
        try:
            return self.slurm.nodes()
        except RemoteError as why:
            pytest.skip(f"sinfo fails on {self.site.serving_controller.name}: {why}")

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Taken once, after nodes that have just started have had time to register."""
        found: dict[str, Node] = {}
        expected = {*in_service(self.chosen.values())} - self.unreachable.keys()

        def have_registered() -> bool:
            found.update(self.nodes_now())
            return all(found[name].responds for name in expected & found.keys())

        is_met_within(have_registered, 45)
        return found
