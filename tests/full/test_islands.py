"""A site with two fabrics, rehearsed. It takes down a lab that is up."""

from in_lab import as_alice, motley
from motley.lab.steps import TESTS
from sites import tiny_with

SITE = tiny_with("""
networks:
  mgmt: {subnet: 10.1.0.0/16}
  opa: {kind: omnipath, subnet: 10.2.0.0/16}
  ib: {kind: infiniband, subnet: 10.3.0.0/16}
groups:
  head: {interfaces: {mgmt: {base: 10.1.0.0}}}
  nodes:
    interfaces: {mgmt: {base: 10.1.1.0}, opa: {device: ib0, base: 10.2.1.0}}
  other:
    hosts: other[1-3]
    roles: [compute]
    hardware: box
    interfaces: {mgmt: {base: 10.1.2.0}, ib: {device: ib0, base: 10.3.2.0}}
partitions:
  main: {groups: [nodes, other]}
slurm: {TopologyPlugin: topology/default}  # so that a job may span them
users: {local: {alice: {uid: 2001}}}
shares:
  home: {path: /home, server: head1}
  apps: {path: /apps, server: head1}
access: {firewall: true}
software: {path: /apps, environments: [mpi]}
""")
SRUN = "OMPI_MCA_mpi_yield_when_idle=1 timeout 60 srun --quiet --time=2 --nodes=2"


def test_mpi_keeps_its_fabric_on_one_island_and_leaves_it_across_two(tmp_path):
    (tmp_path / "cluster.yml").write_text(SITE)
    motley("lab.down")
    result = motley("lab.up", "--site", tmp_path, seconds=3600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "mpi job spans two nodes (cluster): passed" in result.stderr
    as_alice(f"cat >mpi_job.py <<'END'\n{(TESTS / 'support/mpi_job.py').read_text()}END")
    assert as_alice(f"{SRUN} --nodelist=node[1-2] python3 mpi_job.py") == "2 ib0"
    across = f"{SRUN} --nodelist=node1,other1 python3 mpi_job.py"
    assert as_alice(across) == "2 eth0"
