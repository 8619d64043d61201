"""A module that is loaded on the submit host gives the right build on each node type."""

import json

import pytest

from motley.checks.cluster import Cluster
from motley.checks.test_jobs import on_nodes, output, srun
from motley.derive.nodes import NodeType
from motley.model.catalogue import listed

pytestmark = pytest.mark.for_sites(having=lambda site: site.description.software)


@pytest.mark.for_role("apptainer")
def test_module_and_singularity_answer(cluster: Cluster, name: str) -> None:
    output(cluster.run(name, "bash", "-lc", "module --version && singularity --version"))


def test_job_runs_the_smallest_image(cluster: Cluster, node_type: NodeType) -> None:
    software = cluster.site.description.software
    assert software
    entries = {each.module: each for each in listed(software)}
    reading = ("sh", "-c", 'awk 1 "$0"/records/*/*/"$1".json', software.path, node_type.arch)
    records = map(json.loads, cluster.as_user.attempt(*reading).stdout.splitlines())
    sizes = {each["module"]: each["size"] for each in records if each["module"] in entries}
    if not sizes:
        pytest.skip(f"no image is built for {node_type.arch}")
    entry = entries[min(sizes, key=sizes.__getitem__)]
    check = entry.application.check
    assert check
    loading = ["bash", "-lc", 'module load "$0" && exec "$@"', entry.module]
    script = f'uname -m; folder=$(mktemp -d); trap \'rm -r "$folder"\' EXIT; cd "$folder"\n{check.run}'
    place = on_nodes(cluster, node_type.names)
    said = output(srun(cluster, *place, f"{entry.name}-exec", "sh", "-ec", script, under=loading))
    assert said.startswith(node_type.arch), f"{entry.module} ran as {said.split()[0]}"
    assert check.expect in said, f"{entry.module} did not print {check.expect}"
