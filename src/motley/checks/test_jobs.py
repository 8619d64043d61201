"""Real jobs, run as an ordinary user on idle nodes. A busy node is skipped, never waited for or disturbed."""

import json
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path

import pytest

from motley.checks.cluster import Cluster
from motley.checks.placing import Place, find_place
from motley.derive.nodes import NodeType
from motley.derive.slurm import cluster_settings
from motley.grouping import grouped
from motley.model.gpus import device_files
from motley.model.hostlist import brief
from motley.model.slurm_values import YES, stated_value
from motley.slurm.admission import Submitter, why_it_waited
from motley.transport.connection import Result
from motley.waiting import is_met_within

NO_MPI = "no Open MPI"


def program(name: str, *arguments: str) -> list[str]:
    """Sent as an argument, so that it needs no shared folder."""
    return ["python3", "-c", (Path(__file__).parent / "jobs" / f"{name}.py").read_text(), *arguments]


def srun(
    cluster: Cluster,
    submitter: Submitter,
    partition: str,
    nodes: Sequence[str],
    *words: str,
    under: Iterable[str] = (),
) -> Result:
    """Takes the parts of a Place first."""
    slurm, token = cluster.acting_as(submitter.user), secrets.token_hex(8)
    options = [*Place(submitter, partition, nodes).options, f"--comment={token}"]
    cluster.trace.hosts.update(nodes)
    cluster.trace.other_users.update({submitter.user} - {cluster.user})
    if not (result := slurm.run_job("motley-verify", *options, *words, under=under)):
        reason = why_it_waited(slurm, token)
        why = f"Slurm's reason: {reason}" if reason else "Slurm gave no reason"
        pytest.skip(f"the job of {submitter.user} in partition {partition} did not start in time; {why}")
    return result


def output(result: Result) -> str:
    assert not result.rc, result.stderr or f"exit status {result.rc}"
    return result.stdout.strip()


def on_nodes(
    cluster: Cluster, names: Sequence[str], count: int = 1, partition: str = "", request: Sequence[str] = ()
) -> Place:
    """For a job on so many of these nodes. `request` has the options that limits may depend on."""
    partitions = [partition] if partition else [*cluster.site.partitions]
    if isinstance(place := find_place(cluster, names, count, partitions, request), str):
        pytest.skip(place)
    return place


def require_confinement(cluster: Cluster, key: str) -> None:
    if stated_value(cluster.site.description.scheduler.cgroup, key, "yes").lower() not in YES:
        cluster.does_not_apply(f"the site turns {key} off")


def test_job_runs_on_its_architecture(cluster: Cluster, node_type: NodeType) -> None:
    place = on_nodes(cluster, node_type.names)
    printed = output(srun(cluster, *place, "sh", "-c", "uname -m; id -un")).split()
    assert printed == [node_type.arch, place.submitter.user], f"ran as {printed}"


@pytest.mark.whole_cluster
@pytest.mark.for_sites(having=lambda site: site.database_host)
def test_job_is_recorded(cluster: Cluster) -> None:
    place = on_nodes(cluster, list(cluster.site.hosts))
    job = output(srun(cluster, *place, "printenv", "SLURM_JOB_ID"))
    is_there = is_met_within(lambda: cluster.slurm.is_recorded_as_completed(job, place.submitter.user), 60)
    assert is_there, f"sacct does not show job {job} as completed"


def test_job_is_held_to_its_cores(cluster: Cluster, node_type: NodeType) -> None:
    require_confinement(cluster, "ConstrainCores")
    found = json.loads(output(srun(cluster, *on_nodes(cluster, node_type.names), *program("grab_cores"))))
    sockets, cores, threads = map(node_type.number, ("Sockets", "CoresPerSocket", "ThreadsPerCore"))
    counts_cores = node_type.number("CPUs") == sockets * cores
    allowed = max(found["given"] * (threads if counts_cores else 1), threads)
    assert found["taken"] <= allowed, f"a job given {allowed} CPUs could use {found['taken']}"


def test_job_is_held_to_its_memory(cluster: Cluster, node_type: NodeType) -> None:
    require_confinement(cluster, "ConstrainRAMSpace")
    result = srun(cluster, *on_nodes(cluster, node_type.names), "--mem=128M", *program("grab_memory", "512"))
    assert "started" in result.stdout, result.stderr
    assert "survived" not in result.stdout, "a job given 128M used 512M"


@pytest.mark.for_hosts(having=lambda site, host: host.profile.settings.gpus)
def test_job_opens_only_its_own_gpu(cluster: Cluster, node_type: NodeType) -> None:
    require_confinement(cluster, "ConstrainDevices")
    gpus = cluster.site.hosts[node_type.names[0]].profile.settings.gpus or ()
    if any(gpu.mig for gpu in gpus):
        cluster.does_not_apply("MIG slices share their GPU's device file")
    files = [file for files in device_files(gpus) for file in files]
    place = on_nodes(cluster, node_type.names)
    for request in (["--gres=gpu:1"], []):
        found = json.loads(output(srun(cluster, *place, *request, *program("open_devices", *files))))
        given, devices = found["given"], found["devices"]
        assert given or not request, "the job was given no GPU"
        expected = ["opened"] * given + ["refused"] * (len(files) - given)
        assert sorted(devices.values()) == expected, f"a job with {given} GPUs found {devices}"


@pytest.mark.for_hosts(having=lambda site, host: site.fabrics_of(host.profile))
def test_job_may_lock_memory(cluster: Cluster, node_type: NodeType) -> None:
    """Submitted under a low limit, which Slurm would by default hand on."""
    place = on_nodes(cluster, node_type.names)
    found = output(srun(cluster, *place, "sh", "-c", "ulimit -l", under=["prlimit", "--memlock=65536:"]))
    # In a container, not even root may lift the limit.
    most = output(cluster.run(place.nodes[0], "sh", "-c", "ulimit -l unlimited; ulimit -Hl"))
    assert found in ("unlimited", most), f"a job may lock only {found} KiB, and RDMA needs more"


def test_job_sees_the_users_home(cluster: Cluster, node_type: NodeType) -> None:
    site, place = cluster.site, on_nodes(cluster, node_type.names)
    user = cluster.acting_as(name := place.submitter.user)
    home = user.run("printenv", "HOME").strip()
    if not (share := site.share_holding(home)):
        pytest.skip(f"the home of {name}, {home}, is on none of the site's shares")
    if not (mounting := [node for node in node_type.names if site.hosts[node].profile.mounts(share)]):
        cluster.does_not_apply(f"the site does not mount {share.path} on {brief(node_type.names)}")
    if place.nodes[0] not in mounting and (place := on_nodes(cluster, mounting)).submitter.user != name:
        user = cluster.acting_as(place.submitter.user)
        home = user.run("printenv", "HOME").strip()
    token = secrets.token_hex(8)
    file = f"{home}/.motley-verify-{token}"
    output(srun(cluster, *place, "sh", "-c", 'echo "$1" >"$0"', file, token))
    read = user.attempt("sh", "-c", 'cat "$0" && rm "$0"', file)
    assert output(read) == token, "the submit host reads other bytes than the job wrote"


@pytest.mark.whole_cluster
def test_job_stays_on_one_architecture(cluster: Cluster, mixed: str) -> None:
    site = cluster.site
    by_arch = grouped(site.partitions[mixed], lambda node: site.hosts[node].profile.settings.arch)
    submitters = {arch: on_nodes(cluster, nodes, 1, mixed).submitter for arch, nodes in by_arch.items()}
    home = site.arch(cluster.submit_host.profile)
    wishes = {(): home, (f"--constraint={'|'.join(site.architectures)}",): home}
    for options, arch in (wishes | {(f"--constraint={arch}",): arch for arch in site.architectures}).items():
        printed = output(srun(cluster, submitters[arch], mixed, (), *options, "uname", "-m"))
        assert printed == arch, f"srun {' '.join(options)} ran on {printed}, not {arch}"


def test_mpi_job_spans_two_nodes(cluster: Cluster) -> None:
    site = cluster.site
    nodes = (hosts for profile, hosts in site.profiles.items() if profile.has("compute"))
    if not (groups := [[host.name for host in hosts] for hosts in nodes if hosts[1:]]):
        cluster.does_not_apply("no group has two compute nodes of one type")
    if not (stated_value(cluster_settings(site), "MpiDefault") or "").startswith("pmix"):
        cluster.does_not_apply("Open MPI needs PMIx, which is not the site's MpiDefault")
    reasons = []
    for names in groups:
        if isinstance(place := find_place(cluster, names, 2, [*site.partitions], ()), str):
            reasons.append(place)
            continue
        cluster.trace.hosts.clear()
        result = srun(cluster, *place, "--ntasks=2", "--mpi=pmix", *program("mpi_world"))
        if NO_MPI not in result.stdout:
            ranks = sorted(map(json.loads, output(result).splitlines()), key=lambda each: each["rank"])
            found = [(each["rank"], each["size"], each["sum"]) for each in ranks]
            assert found == [(0, 2, 3), (1, 2, 3)], f"rank, world size and sum are {found}"
            assert ranks[0]["node"] != ranks[1]["node"], "both ranks ran on one node"
            return
        reasons.append(f"Open MPI is missing on {brief(place.nodes)}; add openmpi-bin to their `packages`")
    pytest.skip("; ".join(reasons))
