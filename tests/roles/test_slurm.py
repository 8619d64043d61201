"""Slurm's own commands read the files. No daemon runs."""


def test_commands_know_the_controller(alice):
    assert alice("scontrol ping").stdout.startswith("Slurmctld(primary) at head1 is DOWN")


def test_settings_that_slurm_refuses_do_not_replace_the_old_ones(host, rerun):
    before = host.file("/etc/slurm/slurm.conf").content
    settings = {"ClusterName": "example", "NoSuchKey": 1}
    output = rerun(
        fails=True,
        slurm_tables={"controllers": ["head1"], "settings": settings, "nodes": [], "partitions": []},
    )
    assert "NoSuchKey" in output
    assert host.file("/etc/slurm/slurm.conf").content == before
