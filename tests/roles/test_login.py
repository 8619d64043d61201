"""The real sackd brings the controller's settings to a host that has none."""


def test_user_submits_a_job_from_a_host_without_slurm_conf(hosts, alice):
    assert not hosts["login1"].file("/etc/slurm/slurm.conf").exists
    assert alice("sbatch --hold --job-name=from-login --wrap true").succeeded
    assert hosts["head1"].check_output("squeue --noheader --format=%j,%u") == "from-login,alice"


def test_commands_find_the_controller_through_sackd(host):
    assert host.check_output("scontrol ping") == "Slurmctld(primary) at head1 is UP"
    host.check_output("systemctl stop sackd")
    assert host.run("scontrol ping").failed
