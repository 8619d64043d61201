"""The real sssd and slapd. The long test university-people adds Samba's directory and Slurm."""

import pytest


@pytest.fixture(scope="module", autouse=True)
def home_in_directory(rerun):
    rerun(sssd_options={"override_homedir": "/home/%u"})


def test_member_gets_a_home_of_their_own(host):
    host.check_output("motley-members")
    assert host.check_output("stat -c '%U %G %a' /home/alice") == "alice physics 700"


def test_dead_directory_is_reported_and_changes_nothing(host):
    host.check_output("systemctl stop directory")
    result = host.run("motley-members")
    assert (result.rc, result.stdout) == (1, "")
    assert result.stderr.startswith("the directory does not answer")
    assert host.file("/home/alice").is_directory
