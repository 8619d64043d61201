"""Writes what a site needs to go on without Motley."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from motley.applying.cluster_files import POLICY, POLICY_HEADING, policy_text
from motley.applying.probe import rendering_evaluator
from motley.derive.inventory import hosts_by_type, inventory
from motley.derive.names import ssh_address
from motley.engine.evaluate import Evaluator
from motley.engine.state import RoleState
from motley.model.errors import BadInput
from motley.model.hostlist import fold
from motley.model.site import Site

INVENTORY, MANAGED, SLURMDBD = "inventory.yml", "managed.yml", "slurmdbd.conf"
HEADINGS = {
    INVENTORY: "# A static inventory for plain Ansible.\n",
    MANAGED: "# What Motley keeps in place, by role and then by hosts. All of it runs on without Motley.\n",
    POLICY: POLICY_HEADING,
    SLURMDBD: "# The database host's slurmdbd.conf, without its password.\n",
}


def eject(site: Site, out: Path) -> list[Path]:
    """Touches no host, and writes no secret."""
    evaluator = rendering_evaluator(site)
    data = {INVENTORY: _inventory(site), MANAGED: _managed(site, evaluator)}
    texts = {name: yaml.safe_dump(each, sort_keys=False, width=2**20) for name, each in data.items()}
    texts |= {POLICY: policy_text(site), SLURMDBD: _slurmdbd(site, evaluator)}
    files = [out / name for name, text in texts.items() if text]
    for file in files:
        if file.exists() and not file.read_bytes().startswith(HEADINGS[file.name].encode()):
            raise BadInput(f"--out: {file} exists, and `eject` did not make it; name another folder")
    out.mkdir(parents=True, exist_ok=True)
    for file in files:
        file.write_text(HEADINGS[file.name] + texts[file.name], encoding="utf-8")
    return files


def _slurmdbd(site: Site, evaluator: Evaluator) -> str:
    host = site.database_host
    for state in evaluator.states(host.name) if host and host.profile.group.managed else ():
        for file in (each for each in state.files if each.redacted and each.path.endswith(SLURMDBD)):
            return state.redacted(file).decode().partition("\n")[2]
    return ""


def _inventory(site: Site) -> dict[str, Any]:
    groups: dict[str, dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
    variables = inventory(site).variables
    for host in site.hosts.values():
        groups[host.profile.group_name]["hosts"][host.name] = {"ansible_host": ssh_address(site, host)}
    for name, group in site.description.groups.items():
        for role in (*group.roles, "managed") if group.managed else ():
            groups[f"motley_{role}"]["children"][name] = {}
    connection = {key: value for key, value in variables.items() if key.startswith("ansible_")}
    # An example's addresses are someone else's. Without the collection, this fails just as well.
    connection |= {"ansible_connection": "motley.hpc.refuse"} if site.description.example else {}
    return {"all": {"vars": connection, "children": {name: dict(each) for name, each in groups.items()}}}


def _managed(site: Site, evaluator: Evaluator) -> dict[str, Any]:
    alike: dict[str, dict[str, tuple[dict[str, list[str]], list[str]]]] = defaultdict(dict)
    with_variables = {path.name.partition(".")[0] for path in site.folder.glob("host_vars/*")}
    for hosts in (hosts for hosts in hosts_by_type(site) if hosts[0].profile.group.managed):
        # Only variables of its own can set a host apart from others of its type.
        apart = [[host] for host in hosts if host.name in with_variables]
        rest = [host for host in hosts if host.name not in with_variables]
        for members in filter(None, [*apart, rest]):
            for state in evaluator.states(members[0].name):
                if things := _things(state):
                    _, names = alike[state.name].setdefault(repr(things), (things, []))
                    names += [host.name for host in members]
    return {role: {fold(names): things for things, names in sets.values()} for role, sets in alike.items()}


def _things(state: RoleState) -> dict[str, list[str]]:
    declared = state.declared
    things = {
        "packages": declared.all_packages,
        "groups": [each.name for each in declared.groups],
        "users": [each.name for each in declared.users],
        "folders": [each.path for each in declared.directories],
        "files": [each.path for each in state.files if not each.absent and not each.secret],
        "secret files": [each.path for each in state.files if not each.absent and each.secret],
        "mounts": [each.path for each in declared.mounts],
        "services": [each.name for each in declared.services],
    }
    return {heading: names for heading, names in things.items() if names}
