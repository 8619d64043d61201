"""The README's commands, for three plain hosts that a user with sudo reaches by name."""

import pytest
import yaml

from in_lab import on
from plain_hosts import plain_hosts
from readme import build_own_cluster


@pytest.mark.long
def test_own_cluster_is_built_from_the_readme(tmp_path):
    def describe(file):
        data = yaml.safe_load(file.read_text())
        del data["example"], data["hardware"]
        data["groups"]["nodes"] = {"hosts": "cpu[1-2]", "roles": ["compute"]}
        file.write_text(yaml.safe_dump(data | for_containers))

    with plain_hosts("plain", ["head1", "cpu1", "cpu2"]) as for_containers:
        build_own_cluster(tmp_path, describe)
        names = on("head1", "srun --chdir=/ --nodes=2 hostname | sort", "admin").split()
        assert names[-2:] == ["cpu1", "cpu2"]
