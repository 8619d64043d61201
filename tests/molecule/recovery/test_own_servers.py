"""Servers that a site has beside the cluster. lmstat is a stand-in that prints a file."""

import pytest

from in_lab import as_alice, held_job, job_field, motley, on, restore
from motley.waiting import wait_until

PASSWORD = "a-b_c.9 d"
MARIADB = f"""set -e
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends mariadb-server
printf '[mysqld]\\nbind-address=0.0.0.0\\ninnodb_snapshot_isolation=OFF\\n' >/etc/mysql/mariadb.conf.d/99.cnf
systemctl restart mariadb
mariadb -e "create database books; grant all on books.* to keeper identified by '{PASSWORD}'"
mariadb books </vault/books.sql
"""


@pytest.mark.long
def test_job_waits_while_flexlm_has_none_left(draft):
    def in_use(count):
        told = f"Users of MATLAB:  (Total of 3 licenses issued;  Total of {count} licenses in use)"
        on("head1", f"echo '{told}' >/run/lmstat")
        wait_until(lambda: f"LastConsumed={count}" in as_alice("scontrol show licenses"), "Slurm to hear")

    draft.data["policy"]["licences"] = {"matlab": {"count": 3, "flexlm": "27000@head2"}}
    draft.write("group_vars/head.yml", "policy_lmstat: [sh, -c, cat /run/lmstat]\npolicy_licence_seconds: 1")
    draft.apply("head")
    try:
        in_use(2)
        with held_job("--licenses=matlab@flexlm:2") as job:
            as_alice(f"scontrol release {job}")
            wait_until(lambda: job_field(job, "Reason") == "Licenses", "the job to wait")
            in_use(1)
            wait_until(lambda: job_field(job, "State") == "COMPLETED", "the job", 120)
    finally:
        restore("head")
    assert "matlab" not in as_alice("scontrol show licenses")


@pytest.mark.long
@pytest.mark.last
def test_database_moves_to_the_sites_own_server(draft, tmp_path):
    def is_recorded(job):
        return as_alice(f"sacct -nPX --jobs={job} --format=Account,State") == "physics|COMPLETED"

    before = as_alice("srun printenv SLURM_JOB_ID")
    wait_until(lambda: is_recorded(before), "its record")
    on("head1", "systemctl stop slurmdbd && mariadb-dump slurm_acct_db >/vault/books.sql")
    on("head1", "systemctl disable --now mariadb")
    on("head2", MARIADB)
    draft.data["access"]["ports"]["spare"] = [3306]
    draft.apply("spare")
    draft.data["accounting"] = {"server": {"host": "head2", "user": "keeper"}, "database": "books"}
    stored = motley("secret.set", "--site", draft.save(), "--name", "database_password", stdin=PASSWORD)
    assert stored.returncode == 0, stored.stderr
    on("head2", "mariadb -e 'set global innodb_snapshot_isolation = ON'")
    assert "innodb_snapshot_isolation" in draft.apply(status=1)["head1"]["message"]
    on("head2", "mariadb -e 'set global innodb_snapshot_isolation = OFF'")
    draft.apply()
    after = as_alice("srun printenv SLURM_JOB_ID")
    wait_until(lambda: is_recorded(before) and is_recorded(after), "both records", 120)
    assert not draft.report("plan")["differs"]
    assert "head1" in draft.report("backup", flags=["--out", tmp_path / "out"])["backups"]
