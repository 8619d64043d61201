"""The real slurmdbd stores what sacctmgr gives it in MariaDB."""

SACCTMGR = "SLURM_CONF=/etc/motley/slurmdbd-client.conf sacctmgr --immediate --noheader --parsable2"


def test_new_cluster_is_stored_in_the_database(host):
    host.check_output(f"{SACCTMGR} add cluster example")
    assert host.check_output(f"{SACCTMGR} show cluster format=cluster") == "example"
    assert host.check_output("mariadb -Ne 'select name from slurm_acct_db.cluster_table'") == "example"


def test_user_can_neither_change_the_accounts_nor_read_the_password(alice):
    assert alice(f"{SACCTMGR} show cluster").succeeded
    assert alice(f"{SACCTMGR} add cluster own").failed
    assert "Permission denied" in alice("cat /etc/slurm/slurmdbd.conf").stderr
