"""Each host is as its roles declare. Commands are batched: a check costs one round trip or two."""

import hashlib
import shlex
import time

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.state.hosts_file import is_block, with_block
from motley.checks.cluster import Cluster
from motley.derive.slurm import cluster_settings
from motley.engine.state import RoleState, unit_name
from motley.model.slurm_values import stated_value
from motley.model.systems import uses_rpm
from motley.roles.declaration import File
from motley.slurm.client import Slurm

# Munge refuses a credential from further off than its lifetime; job times go wrong long before.
MOST_SKEW_SECONDS = 5
DPKG_QUERY = ("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\\n")
RPM_QUERY = ("rpm", "--query", "--all", "--queryformat=installed %{NAME} [%{PROVIDENAME} ]\\n")


def lines(cluster: Cluster, name: str, *words: str) -> list[str]:
    return str(cluster.host(name).run(shlex.join(words)).stdout).splitlines()


def test_host_answers(cluster: Cluster, name: str) -> None:
    assert name not in cluster.unreachable, cluster.unreachable[name]


def test_packages_are_installed(cluster: Cluster, name: str) -> None:
    declared = [state.declared for state in cluster.states(name)]
    wanted = {package for each in declared for package in each.all_packages}
    query = RPM_QUERY if uses_rpm(cluster.site.hosts[name].profile.os) else DPKG_QUERY
    listing = (line for line in lines(cluster, name, *query) if line.startswith("installed "))
    installed = {word for line in listing for word in line.replace(",", " ").split()}
    assert wanted <= installed, f"not installed: {', '.join(sorted(wanted - installed))}"


@pytest.mark.for_role("kernel")
def test_pinned_kernel_runs(cluster: Cluster, name: str) -> None:
    (running,) = lines(cluster, name, "uname", "-r")
    pinned = cluster.variable(name, "kernel", "kernel_release")
    assert running == pinned, f"it runs Linux {running}, not {pinned}; `roll` makes the change"


def wanted_digest(cluster: Cluster, name: str, state: RoleState, file: File) -> str:
    content = state.content(file)
    if is_block(file.path, content):
        content = with_block(cluster.host(name).run(shlex.join(["cat", file.path])).stdout_bytes, content)
    return hashlib.sha256(content).hexdigest()


def test_files_are_as_rendered(cluster: Cluster, name: str) -> None:
    files = [(state, file) for state in cluster.states(name) for file in state.files]
    paths = [file.path for _, file in files]
    public = [file.path for _, file in files if not file.secret]
    modes = lines(cluster, name, "stat", "-L", "-c%n %U:%G %a", *paths)
    attributes = dict(line.split(" ", 1) for line in modes)
    listing = cluster.host(name).run(shlex.join(["sha256sum", "--zero", "/dev/null", *public])).stdout
    digests = {line[66:]: line[:64] for line in listing.split("\0")}
    faults = []
    for state, file in files:
        wanted = f"{file.owner}:{file.group} {int(file.mode, 8):o}"
        if file.absent:
            faults += [f"{file.path} should not exist"] if file.path in attributes else []
        elif file.path not in attributes:
            faults.append(f"{file.path} is missing")
        elif file.keep_existing:
            continue
        elif not file.secret and digests.get(file.path) != wanted_digest(cluster, name, state, file):
            faults.append(f"{file.path} differs")
        elif attributes[file.path] != wanted:
            faults.append(f"{file.path} is {attributes[file.path]}, not {wanted}")
    assert not faults, "; ".join(faults)


def test_users_have_their_ids(cluster: Cluster, name: str) -> None:
    users = [user for state in cluster.states(name) for user in state.declared.users]
    entries = lines(cluster, name, "getent", "passwd", "root", *(user.name for user in users))
    uids = {line.partition(":")[0]: int(line.split(":")[2]) for line in entries}
    wrong = [u for u in users if u.name not in uids or not (u.keep_existing or uids[u.name] == u.uid)]
    assert not wrong, "; ".join(f"{u.name} has uid {uids.get(u.name)}, not {u.uid}" for u in wrong)


def test_services_and_mounts_are_up(cluster: Cluster, name: str) -> None:
    declared = [state.declared for state in cluster.states(name)]
    units = [service.name for each in declared for service in each.services]
    units += [unit_name(mount.path) for each in declared for mount in each.mounts]
    if not units:
        cluster.does_not_apply("its roles declare none")
    states = lines(cluster, name, "systemctl", "is-active", "--", *units)
    down = [f"{unit} is {state}" for unit, state in zip(units, states, strict=True) if state != "active"]
    assert not down, "; ".join(down)


@pytest.mark.for_role("slurm")
def test_slurm_has_its_mpi_plugin(cluster: Cluster, name: str) -> None:
    """Without it every srun fails, and not every build of Slurm has PMIx."""
    wanted = stated_value(cluster_settings(cluster.site), "MpiDefault", "none")
    found = Slurm(cluster.site, cluster.connect(name)).mpi_plugins()
    assert wanted in found, f"it has no {wanted}; install that, or set `slurm: {{MpiDefault: pmi2}}`"


@pytest.mark.for_role("munge")
def test_clock_agrees_with_the_controller(cluster: Cluster, name: str) -> None:
    def offset(host: str) -> tuple[float, float]:
        """The least and the most that its clock can be ahead of this machine's."""
        before, reading, after = time.time(), float(lines(cluster, host, "date", "+%s.%N")[0]), time.time()
        return reading - after, reading - before

    least, most = offset(name)
    controller_least, controller_most = offset(cluster.site.serving_controller.name)
    skew = max(least - controller_most, controller_least - most)
    assert skew <= MOST_SKEW_SECONDS, f"its clock is {skew:.0f} s or more from the controller's"


@pytest.mark.for_role("munge")
def test_controller_accepts_its_credentials(cluster: Cluster, name: str) -> None:
    made = cluster.host(name).run("munge --no-input")
    assert made.succeeded, made.stderr.strip()
    controller = cluster.host(cluster.site.serving_controller.name)
    opened = controller.run("echo %s | unmunge --no-output", made.stdout.strip())
    assert opened.succeeded, opened.stderr.strip() or "the credential was refused"
