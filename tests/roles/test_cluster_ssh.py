"""The real ssh and sshd, for a user who has no key and no known hosts."""

import pytest

SSH = "timeout 60 ssh -n -o BatchMode=yes"


@pytest.fixture
def login(hosts, alice):
    return hosts["login1"]


def test_user_reaches_the_node_with_no_set_up(login):
    assert login.check_output(f"runuser -u alice -- {SSH} node1 'id -un; hostname'") == "alice\nnode1"
    assert not login.file("/home/alice/.ssh/known_hosts").exists


def test_user_cannot_become_another(login, hosts):
    hosts["node1"].check_output("id bob || useradd bob")
    assert "Permission denied" in login.run(f"runuser -u alice -- {SSH} bob@node1 true").stderr


def test_root_is_not_taken_at_its_word(login):
    assert "Permission denied" in login.run(f"{SSH} node1 true").stderr


def test_login_node_takes_no_word_of_a_node(hosts, alice):
    assert "Permission denied" in hosts["node1"].run(f"runuser -u alice -- {SSH} login1 true").stderr


def test_no_host_holds_the_authoritys_key(hosts, playbook_dir):
    line = (playbook_dir / "authority").read_text().splitlines()[3]
    for each in hosts.values():
        assert each.run("grep -rlF -- %s /etc /var/lib/motley /root /tmp", line).stdout == ""
