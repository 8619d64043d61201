"""What the daemons and mounts do where the site says nothing."""

import pytest

from in_lab import as_alice, attempt, node_field, on, restore, running_job, wait_until_idle
from motley.waiting import wait_until


def test_killed_controller_comes_back_with_its_jobs():
    def pid():
        return on("head1", "systemctl show --value --property=MainPID slurmctld")

    with running_job("--nodelist=cpu1") as job:
        # The state is written up to 5 s late, and a clean stop writes it now.
        on("head1", "systemctl restart slurmctld")
        killed = pid()
        on("head1", f"kill -KILL {killed}")
        wait_until(lambda: pid() not in ("0", killed), "systemd to start it again")
        wait_until(lambda: "RUNNING" in attempt("head1", f"squeue --jobs={job} -o%T").stdout, "its answer")


def test_setuid_program_on_a_share_gives_no_rights():
    on("cpu1", "install --mode=4755 /usr/bin/id /home/setuid-id")
    try:
        assert on("cpu2", "/home/setuid-id --user --name", "alice") == "alice"
    finally:
        on("cpu1", "rm /home/setuid-id")
    assert {"nosuid", "nodev"} <= {*on("cpu2", "findmnt --noheadings --output=OPTIONS /home").split(",")}


def test_mariadb_has_no_snapshot_isolation(draft):
    if not (host := draft.site.database_host):
        pytest.skip("the site has no accounting")
    shown = on(host.name, "mariadb -NBe \"show variables like 'innodb_snapshot_isolation'\"")
    assert shown.split() == ["innodb_snapshot_isolation", "OFF"]


@pytest.mark.long
def test_failed_epilog_drains_the_node_after_the_others_have_run(draft):
    draft.write("fails.sh", "#!/bin/sh\nexit 1\n")
    draft.write("cleans.sh", "#!/bin/sh\ntouch /run/cleaned-$SLURM_JOB_ID\n")
    draft.data.setdefault("scheduler", {})["epilogs"] = ["fails.sh", "cleans.sh"]
    draft.apply("cpu2")
    try:
        job = as_alice("srun --nodelist=cpu2 printenv SLURM_JOB_ID")
        wait_until(lambda: "Epilog error" in node_field("cpu2", "%E"), "the node to be drained")
        on("cpu2", f"rm /run/cleaned-{job}")
    finally:
        restore("cpu2")
        attempt("head1", "scontrol update NodeName=cpu2 State=resume")
    wait_until_idle("cpu2")
