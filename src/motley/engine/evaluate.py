"""Evaluates role state on the admin's machine, with the variables that a real run would see."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.vault import VaultSecretsContext
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from pydantic import ValidationError

from motley.derive.inventory import inventory
from motley.engine import sites
from motley.engine.connections import Connector
from motley.engine.lookups import loader_for
from motley.engine.secrets import SecretStore
from motley.engine.state import RoleState
from motley.engine.templar import CachingTemplar, no_results
from motley.model.errors import BadInput
from motley.model.site import Site
from motley.paths import COLLECTIONS, ROLES, SITE_PLAYBOOK
from motley.roles.declaration import Declaration
from motley.roles.plays import Play, role_order
from motley.transport.connection import Connection


@functools.cache
def start_ansible() -> None:
    init_plugin_loader([str(COLLECTIONS)])
    if not VaultSecretsContext.current(optional=True):
        VaultSecretsContext.initialize(VaultSecretsContext([]))


@contextmanager
def explained(what: str) -> Iterator[None]:
    """The site passed `check`, so what fails here comes from its group_vars or host_vars."""
    try:
        yield
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        hint = "check the role's variables in group_vars and host_vars"
        raise BadInput(f"{what}: {problems}; {hint}") from None
    except AnsibleError as error:
        raise BadInput(f"{what}: {error}") from None


@dataclass(frozen=True)
class Role:
    path: Path
    defaults: dict[str, Any]
    variables: dict[str, Any]
    tasks: list[dict[str, Any]]
    has_dependencies: bool = False

    @property
    def name(self) -> str:
        return self.path.name

    def over(self, host_variables: Mapping[str, Any]) -> dict[str, Any]:
        """In Ansible's order of precedence."""
        own = {"role_name": self.name, "role_path": str(self.path)}
        merged = {**self.defaults, **host_variables, **self.variables, **own}
        return merged | {"vars": merged}


class Evaluator:
    def __init__(self, site: Site, extra_variables: Mapping[str, Any] | None = None) -> None:
        start_ansible()
        sites.remember(site)
        self.site, self._loader, self._extra = site, loader_for(site), dict(extra_variables or {})
        # Needed only by a site that encrypts its own variables: whole files, or single values.
        self._loader.set_vault_secrets(passwords := SecretStore.of(site).known_passwords())
        VaultSecretsContext.current().secrets = passwords
        self._results, self._connector = no_results(), Connector(site)
        self._connections: dict[str, Connection] = {}
        self._inventory = InventoryManager(self._loader, sources=[str(site.file)], parse=False)
        _fill(self._inventory, site)
        self._variables = VariableManager(self._loader, self._inventory)
        # It makes itself known to the manager.
        HostVars(self._inventory, self._variables, self._loader)
        self.plays = [Play(*each) for each in enumerate(self._read(SITE_PLAYBOOK))]
        self.roles = {name: self._role(ROLES / name) for name in role_order()}

    def states(self, host_name: str) -> list[RoleState]:
        """In the playbook's order. An unmanaged host has only LNet's, to hand over."""
        variables, states = self.variables(host_name), []
        groups = variables["group_names"]
        for name, role in self.roles.items():
            is_on_host = f"motley_{name}" in groups or (name == "lnet" and "motley_handed_over" in groups)
            if is_on_host and f"{name}_state" in role.variables:
                with explained(f"{host_name}: role {name}"):
                    templar = self.templar(role.over(variables))
                    declared = Declaration.model_validate(templar.template(role.variables[f"{name}_state"]))
                states.append(RoleState(role.path, declared, templar))
        return states

    def connect(self, name: str) -> Connection:
        """Like all evaluation, it is not safe in threads. The connection is."""
        if name not in self._connections:
            templar = self.templar(self.variables(name))
            with explained(name):
                self._connections[name] = self._connector.connect(name, templar)
        return self._connections[name]

    def hosts(self, pattern: str) -> set[str]:
        return {host.name for host in self._inventory.get_hosts(pattern)}

    def variables(self, host_name: str) -> dict[str, Any]:
        with explained(host_name):
            return {**self._variables.get_vars(host=self._inventory.get_host(host_name)), **self._extra}

    def templar(self, variables: dict[str, Any]) -> Templar:
        """Only a plan can remember results, as only there does reading a secret store none."""
        if self._extra.get("motley_is_planning"):
            return CachingTemplar(self._loader, variables, self._results)
        return Templar(self._loader, variables)

    def _read(self, file: Path) -> Any:
        # `unsafe` only spares a deep copy, which takes longer than the parsing.
        return self._loader.load_from_file(str(file), unsafe=True, trusted_as_template=True)

    def _role(self, path: Path) -> Role:
        files = (path / part / "main.yml" for part in ("defaults", "vars", "tasks", "meta"))
        defaults, variables, tasks, meta = (self._read(file) if file.exists() else None for file in files)
        has_dependencies = bool((meta or {}).get("dependencies"))
        return Role(path, defaults or {}, variables or {}, tasks or [], has_dependencies)


def _fill(manager: InventoryManager, site: Site) -> None:
    """As the inventory plugin would, without reading the site a second time."""
    derived, source = inventory(site), {"inventory_file": str(site.file), "inventory_dir": str(site.folder)}
    manager.groups["all"].vars.update(derived.variables)
    for name, variables in derived.hosts.items():
        manager.hosts[manager.add_host(name)].vars.update(source | variables)
    groups = {name: manager.groups[manager.add_group(name)] for name in derived.groups}
    for group, members in derived.groups.items():
        for name in members:
            if name in groups:
                groups[group].add_child_group(groups[name])
            else:
                groups[group].add_host(manager.hosts[name])
    manager.reconcile_inventory()
