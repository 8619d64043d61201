"""NVIDIA's GPUs compute."""

import json
from collections import Counter
from pathlib import Path

import pytest

from motley.checks.cluster import Cluster
from motley.checks.test_jobs import on_nodes, output, srun
from motley.derive.gpus import nvidia_variables
from motley.derive.nodes import NodeType
from motley.model.site import Profile
from motley.node import cuda_kernel


def requests(profile: Profile) -> Counter[str]:
    """By type, all its whole GPUs; and one MIG slice, as a process can use no more."""
    gpus = [gpu for gpu in profile.settings.gpus or () if gpu.is_nvidia]
    whole = Counter(gpu.type for gpu in gpus for _ in range(gpu.count) if not gpu.mig)
    return whole + Counter({name for gpu in gpus if gpu.mig for name in gpu.slurm_types})


@pytest.mark.for_hosts(having=lambda site, host: requests(host.profile))
def test_job_runs_a_cuda_kernel(cluster: Cluster, node_type: NodeType) -> None:
    program = ("python3", "-I", "-c", Path(cuda_kernel.__file__).read_text())
    place, found = on_nodes(cluster, node_type.names, request=["--gres=gpu:1"]), []
    user = cluster.acting_as(place.submitter.user)
    for name, most in sorted(requests(cluster.site.hosts[node_type.names[0]].profile).items()):
        gres = f"--gres=gpu:{name}".rstrip(":")
        # The user may be allowed fewer than a node has, and the job then refused or kept waiting.
        count = most if most == 1 or user.is_within_limits(*place.options, f"{gres}:{most}") else 1
        printed = output(srun(cluster, *place, f"{gres}:{count}", *program))
        found += cuda_kernel.problems(json.loads(printed.splitlines()[-1]), count)
    assert not found, f"{place.nodes[0]}: {'; '.join(dict.fromkeys(found))}"


@pytest.mark.for_hosts(having=lambda site, host: nvidia_variables(site, host.profile)["peermem"])
def test_peermem_is_loaded(cluster: Cluster, name: str) -> None:
    found = cluster.run(name, "test", "-d", "/sys/module/nvidia_peermem")
    assert not found.rc, "nvidia-peermem is not loaded, so RDMA cannot reach the GPUs; `apply` says why"
