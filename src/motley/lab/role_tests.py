"""`motley test --role`: the play of a role's README, on bare containers and without a site."""

import os
import re
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import yaml

from motley.lab import access, cluster, containers, network, proxy
from motley.lab.containers import ContainerSpec
from motley.lab.images import NATIVE_ARCH, Image
from motley.lab.network import LabNetwork
from motley.lab.places import STAND_INS, STATE, container
from motley.lab.steps import TESTS, Runner, Step, molecule
from motley.model.errors import BadInput, Failure, quoted, suggest
from motley.paths import ROLES
from motley.roles.reference import readme

TAKEN_DOWN = "so the one that is up is taken down; `lab.up` brings it back."
ROLE_TESTS = TESTS / "roles"
IMAGE = Image("debian13", NATIVE_ARCH)
AT_ONCE = min(os.cpu_count() or 1, 4)
# Podman removes the bridge with its last container, so one thread at a time starts or removes them.
BRIDGE_LOCK = threading.Lock()


def choose_roles(names: Sequence[str]) -> list[str]:
    known = sorted(role.name for role in ROLES.iterdir())
    for name in (name for name in names if name not in ("all", *known)):
        raise BadInput(f"--role: there is no role {quoted(name)}; {suggest(name, known)}")
    for name in (chosen := known if "all" in names else [*dict.fromkeys(names)]):
        hosts_of(name)
        if not (ROLE_TESTS / f"test_{name}.py").is_file():
            hint = "check there what the role is for, as test_munge.py does"
            raise BadInput(f"the role {name} has no test; add tests/roles/test_{name}.py, and {hint}")
    return chosen


def example_of(role: str) -> str:
    text, file = readme(ROLES / role), ROLES / role / "README.md"
    if not file.is_file() or file.read_text() != text:
        raise BadInput(f"roles/{role}/README.md is missing or out of date; run `./motley docs`")
    return str(re.findall(r"(?s)```yaml\n(.*?)```", text)[0])


def hosts_of(role: str) -> list[str]:
    """Each play runs on `all` or on one named host. A playbook that names none gets node1."""
    try:
        plays = yaml.safe_load(example_of(role))
        names = dict.fromkeys(re.findall(r"^[\w-]+$", play["hosts"])[0] for play in plays)
    except (yaml.YAMLError, LookupError, TypeError):
        raise BadInput(f"the example of {role} must be a list of plays, each on `all` or one host") from None
    return [name for name in names if name != "all"] or ["node1"]


def run_roles(roles: list[str], runner: Runner) -> Iterator[Step]:
    """The hosts of a role that fails stay up."""
    with cluster.exclusively():
        if containers.existing():
            runner.say(f"The roles' tests need the lab, {TAKEN_DOWN}")
        cluster.take_down()
        cluster.prepare_machine(runner.say)
        lab = LabNetwork.ensure(network.free_subnet())
        IMAGE.ensure(proxy.start(lab.gateway), runner.say)
        addresses = (address for address in lab.subnet.hosts() if address != lab.gateway)
        specs = {
            role: [
                ContainerSpec(f"{role}-{name}", name, next(addresses), IMAGE, shared=STATE / "roles" / role)
                for name in hosts_of(role)
            ]
            for role in roles
        }
        access.open_access({spec.name: spec.address for each in specs.values() for spec in each}, lab.bridge)
        with ThreadPoolExecutor(AT_ONCE) as pool:
            yield from pool.map(lambda role: _test(role, specs[role], lab, runner, len(roles) > 1), roles)
        if not containers.existing():
            cluster.take_down()


def _test(role: str, specs: list[ContainerSpec], lab: LabNetwork, runner: Runner, is_buffered: bool) -> Step:
    started, name = time.monotonic(), f"role {role}"
    folder = specs[0].shared
    command = ["env", f"ROLE={role}", f"ROLE_FOLDER={folder}", f"ANSIBLE_HOME={folder}.ansible"]
    # Without the other scenarios' base config, which names a site and takes the lab down.
    command += [*molecule("test", "role", f"--base-config={os.devnull}"), "--destroy=never"]
    try:
        _start_hosts(role, specs, lab)
        step = runner.run(name, command, is_buffered)
    except Failure as failure:
        step = Step(name, False, 0, str(failure).splitlines())
    if step.has_passed:
        with BRIDGE_LOCK:
            containers.remove([container(spec.name) for spec in specs])
    else:
        runner.say(f"The hosts of {role} stay up. To look: ./motley lab.shell --host {specs[-1].name}")
    return replace(step, seconds=time.monotonic() - started)


def _start_hosts(role: str, specs: list[ContainerSpec], lab: LabNetwork) -> None:
    """Their shared folder has the play, the inventory and the stand-ins."""
    folder = specs[0].shared
    for stand_ins in (STAND_INS, TESTS / "standins"):
        shutil.copytree(stand_ins, folder / "standin", dirs_exist_ok=True)
    (folder / "play.yml").write_text(example_of(role))
    lines = "".join(f"{spec.hostname} ansible_host={spec.name}\n" for spec in specs)
    (folder / "inventory").write_text(f"[{role}]\n{lines}")
    (folder / "group_vars").symlink_to(ROLE_TESTS / "group_vars")
    with BRIDGE_LOCK:
        containers.start(specs, lab)
    access.wait_for_ssh(spec.name for spec in specs)
    files = [ROLE_TESTS / f"prepare/{name}.sh" for name in ("all", role)]
    script = "\n".join(file.read_text() for file in files if file.exists())
    hosts = "\n".join(f"{spec.address} {spec.hostname}" for spec in specs)
    for spec in specs:
        containers.run_script(spec.name, script, HOSTS=hosts, PROXY=lab.gateway, PROXY_PORT=proxy.PORT)
