"""A backup of the real slurmctld's state opens with the admin's key."""


def test_backup_has_the_queue_and_only_the_private_key_opens_it(host, alice):
    assert alice("sbatch --hold --job-name=kept-in-the-backup --wrap true").succeeded
    host.check_output("systemctl start motley-backup.service")
    member = "tar -xOf /var/backups/motley/*.tar state.tar.gz.age"
    opened = f"{member} | age --decrypt --identity /srv/shared/backup.key | tar -xzO ./job_state"
    assert host.run(f"{opened} | grep -qa kept-in-the-backup").succeeded
    assert host.run(f"{member} | gunzip --test").failed


def test_next_backup_is_due_at_the_stated_time(host):
    assert " 02:30:00 " in host.check_output(
        "systemctl show --value -p NextElapseUSecRealtime motley-backup.timer"
    )
