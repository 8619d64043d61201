"""The README's commands, as a user with sudo. On bare hosts this builds the lab for the other tests."""

import shutil

import pytest

from in_lab import as_alice, on, restore
from plain_hosts import ADMIN
from readme import build_own_cluster

HOSTS = ("head1", "login1", "cpu1", "cpu2")


@pytest.mark.first
def test_own_cluster_is_built_from_the_readme(draft, tmp_path):
    for host in HOSTS:
        on(host, ADMIN)
    # A lab that molecule has converged would refuse a site that it has not seen.
    on("head1", "rm -f /var/lib/motley/applied.json")
    draft.data["ssh"]["user"] = "admin"
    stamp = shutil.ignore_patterns(".motley")
    build_own_cluster(
        tmp_path, lambda file: shutil.copytree(draft.save(), file.parent, ignore=stamp, dirs_exist_ok=True)
    )
    assert sorted(as_alice("srun --nodes=2 hostname").split()) == ["cpu1", "cpu2"]
    restore(",".join(HOSTS))
