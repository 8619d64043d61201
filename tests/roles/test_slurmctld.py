"""The real slurmctld keeps a queue. No node runs."""


def test_controller_has_the_nodes_in_their_partition(host):
    assert host.check_output("sinfo --noheader --summarize --format=%P,%N") == "main*,node[1-4]"


def test_users_job_survives_a_restart(host, alice):
    job = alice("sbatch --parsable --hold --wrap true").stdout.strip()
    host.check_output("systemctl restart slurmctld")
    assert host.check_output("squeue --noheader --format=%i,%u") == f"{job},alice"


def test_offline_node_is_drained_with_its_reason(host, rerun):
    rerun(slurmctld_offline={"node2": "a broken fan"})
    assert "a broken fan" in host.check_output("sinfo --noheader --nodes=node2 --format=%E")
