"""The real sshd decides who logs in."""

from in_lab import SSH

LOG_IN = f"{SSH} -i /srv/shared/alice alice@localhost"


def test_user_logs_in_with_her_key_and_has_her_ids_and_home(host):
    ids, home = host.check_output(f"{LOG_IN} 'id; touch thesis; pwd'").splitlines()
    assert ids == "uid=2001(alice) gid=2001(alice) groups=2001(alice),3001(physics)"
    assert home == "/home/alice"


def test_removed_user_is_locked_out_and_keeps_her_files(host, rerun):
    host.check_output(f"{LOG_IN} touch thesis")
    rerun(users_accounts=[])
    assert host.run(f"{LOG_IN} true").failed
    assert host.file("/home/alice/thesis").uid == 2001
