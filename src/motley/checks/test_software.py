"""A module that is loaded on the submit host gives the right build on each node type."""

import json
from typing import Any

import pytest

from motley.checks.cluster import Cluster
from motley.checks.placing import Place
from motley.checks.test_jobs import on_nodes, output, srun
from motley.derive.nodes import NodeType
from motley.model.catalogue import Listed, listed
from motley.model.keys.software import Check
from motley.model.site import Host, Site
from motley.software.builder.running import OWNER
from motley.software.recipes import software_of
from motley.transport.connection import Result

ONE_GPU = "--gres=gpu:1"
# Of its device files, in hexadecimal.
NVIDIA_MAJOR = "c3"

pytestmark = pytest.mark.for_sites(having=lambda site: site.description.software)


@pytest.mark.for_role("apptainer")
def test_module_and_singularity_answer(cluster: Cluster, name: str) -> None:
    output(cluster.run(name, "bash", "-lc", "module --version && singularity --version"))


def published(cluster: Cluster, arch: str) -> dict[str, tuple[Listed, dict[str, Any]]]:
    """By module, each of the site's applications that has an image for the architecture, and its record."""
    software = software_of(cluster.site)
    entries = {each.module: each for each in listed(software)}
    script = (
        'cd "$0" && for file in records/*/*/"$1".json; do [ ! -e "$file" ] || awk 1 "$file" || exit; done'
    )
    records = map(
        json.loads, output(cluster.as_user.attempt("sh", "-c", script, software.path, arch)).splitlines()
    )
    return {each["module"]: (entries[each["module"]], each) for each in records if each["module"] in entries}


def run_check(cluster: Cluster, place: Place, entry: Listed, check: Check, *options: str) -> Result:
    loading = ["bash", "-lc", 'module load "$0" && exec "$@"', entry.module]
    script = f'uname -m; folder=$(mktemp -d); trap \'rm -r "$folder"\' EXIT; cd "$folder"\n{check.run}'
    return srun(cluster, *place, *options, f"{entry.name}-exec", "sh", "-ec", script, under=loading)


def test_job_runs_the_smallest_image(cluster: Cluster, node_type: NodeType) -> None:
    if not (images := published(cluster, node_type.arch)):
        pytest.skip(f"none of the site's images is built for {node_type.arch}")
    entry, _ = min(images.values(), key=lambda each: each[1]["size"])
    check = entry.application.check
    assert check
    said = output(run_check(cluster, on_nodes(cluster, node_type.names), entry, check))
    assert said.startswith(node_type.arch), f"{entry.module} ran as {said.split()[0]}"
    assert check.expect in said, f"{entry.module} did not print {check.expect}"


def cuda_modules(site: Site, host: Host) -> list[str]:
    software, arch = site.description.software, host.profile.settings.arch
    entries = listed(software) if software and host.profile.has_nvidia_gpus else ()
    return [each.module for each in entries if arch and site.takes_cuda_build(each.application, arch)]


@pytest.mark.for_hosts(having=cuda_modules)
def test_cuda_builds_compute_on_a_gpu(cluster: Cluster, node_type: NodeType) -> None:
    wanted = cuda_modules(cluster.site, cluster.site.hosts[node_type.names[0]])
    if not (images := [each for name, each in published(cluster, node_type.arch).items() if name in wanted]):
        pytest.skip(f"{', '.join(wanted)} is not built for {node_type.arch}")
    place, problems = on_nodes(cluster, node_type.names, request=[ONE_GPU]), []
    for entry, record in images:
        cuda = entry.application.cuda
        assert cuda
        result = run_check(cluster, place, entry, cuda.check, ONE_GPU)
        if result.rc or cuda.check.expect not in result.stdout:
            why = result.error if result.rc else f"it did not print {cuda.check.expect}"
            problems.append(f"{entry.module}: {why}")
        else:
            mark = f"{software_of(cluster.site).path}/records/{entry.module}/{node_type.arch}.gpu"
            cluster.acting_as(OWNER).run("sh", "-c", 'umask 022; echo "$1" >"$0"', mark, record["path"])
    node = place.nodes[0]
    if problems and cluster.run(node, "stat", "--format=%t", "/dev/nvidia0").stdout.strip() not in (
        "",
        NVIDIA_MAJOR,
    ):
        cluster.does_not_apply(f"/dev/nvidia0 of {node} is a stand-in, and no GPU")
    assert not problems, f"{node}: {'; '.join(problems)}"
