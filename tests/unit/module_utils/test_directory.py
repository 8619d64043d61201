"""PAM and nsswitch.conf on Enterprise Linux and openEuler. authselect is a stand-in."""

from types import SimpleNamespace

import pytest

from ansible_collections.motley.hpc.plugins.module_utils import host
from ansible_collections.motley.hpc.plugins.module_utils.host import HostError, Run
from ansible_collections.motley.hpc.plugins.module_utils.users import directory, passwd
from ansible_collections.motley.hpc.plugins.module_utils.users.pam_files import (
    MARK,
    with_nss_sss,
    with_pam_sss,
)

OWN_RULES = """\
# pam_sss.so is not used
auth      required      pam_faillock.so preauth deny=3 unlock_time=60
auth      sufficient    pam_unix.so try_first_pass
auth      [default=die] pam_faillock.so authfail deny=3 unlock_time=60
auth      required      pam_deny.so
account   required      pam_unix.so
account   required      pam_faillock.so
password  requisite     pam_pwquality.so minlen=14
password  sufficient    pam_unix.so use_authtok
password  required      pam_deny.so
session   required      pam_unix.so
"""
NSSWITCH = "passwd:  files systemd\ngroup:   sss files\nhosts:   files dns\n"
AUTHSELECT = """#!/bin/sh
cd "$(dirname "$0")"
case $1 in
  current) cat selected;;
  check) test ! -e edited;;
  list-features) echo with-faillock; [ $2 = sssd ] || echo with-altfiles;;
  select) shift; echo "$@" >selected;;
esac
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    files = dict.fromkeys(directory.PAM_FILES, OWN_RULES) | {"nsswitch.conf": NSSWITCH}
    (tmp_path / "pam.d").mkdir()
    for name, text in (files | {"passwd": "", "shadow": "", "authselect": AUTHSELECT}).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "authselect").chmod(0o755)
    monkeypatch.setattr(host, "SYSTEM_PATH", f"{tmp_path}:/usr/bin:/bin")
    monkeypatch.setattr(passwd, "ETC", tmp_path)
    monkeypatch.setattr(directory, "processes", dict)
    monkeypatch.setattr(directory, "MEMORY_CACHE", tmp_path / "cache")
    state_file = SimpleNamespace(home=tmp_path / "state")

    def changes(act, *more):
        plan, run = Run(check_mode=True), Run(check_mode=False)
        act(plan, state_file, *more)
        act(run, state_file, *more)
        assert plan.changes == run.changes
        return run.changes

    return SimpleNamespace(
        join=lambda: changes(directory.join_directory, "sssd"),
        leave=lambda: changes(directory.leave_directory),
        is_as_it_was=lambda: all((tmp_path / name).read_text() == text for name, text in files.items()),
    )


@pytest.mark.parametrize("is_edited_profile", [False, True])
def test_hosts_own_rules_stay_and_come_back_whole(machine, tmp_path, is_edited_profile):
    if is_edited_profile:
        (tmp_path / "selected").write_text("minimal\n")
        (tmp_path / "edited").touch()
    assert len(machine.join()) == 3
    lines = (tmp_path / "pam.d/password-auth").read_text().splitlines(keepends=True)
    assert "".join(line for line in lines if not line.endswith(MARK)) == OWN_RULES
    # A wrong password for the directory is counted, too.
    assert [line.split()[2] for line in lines[2:5]] == ["pam_unix.so", "pam_sss.so", "pam_faillock.so"]
    assert (tmp_path / "nsswitch.conf").read_text() == NSSWITCH.replace("systemd", "systemd sss")
    assert machine.join() == []
    assert len(machine.leave()) == 3
    assert machine.is_as_it_was()
    assert machine.leave() == []


def test_profile_keeps_its_features_and_comes_back(machine, tmp_path):
    (selected := tmp_path / "selected").write_text("minimal with-faillock with-altfiles\n")
    machine.join()
    assert (selected.read_text(), machine.join()) == ("sssd with-faillock\n", [])
    machine.leave()
    assert selected.read_text() == "minimal with-faillock with-altfiles\n"
    assert machine.is_as_it_was()


@pytest.mark.parametrize("profile", ["sssd with-mkhomedir", "custom/site"])
def test_profile_that_motley_did_not_select_stays(machine, tmp_path, profile):
    (tmp_path / "selected").write_text(profile)
    assert machine.join() == machine.leave() == []


def test_another_directory_is_left_alone(machine, tmp_path):
    (tmp_path / "selected").write_text("winbind")
    with pytest.raises(HostError, match="winbind"):
        machine.join()


def test_rules_that_ask_sssd_already_gain_nothing():
    text = with_pam_sss(OWN_RULES, "").replace(MARK, "\n").replace("auth sufficient", "-auth sufficient")
    assert with_pam_sss(text, "") == text


@pytest.mark.parametrize(
    "rules",
    ["auth include other\n", "auth [success=1 default=ignore] pam_x.so\nauth sufficient pam_unix.so\n"],
)
def test_rules_that_a_new_line_could_upset_are_refused(machine, tmp_path, rules):
    (tmp_path / "pam.d/password-auth").write_text(rules)
    with pytest.raises(HostError, match=r"auth rules of .*password-auth"):
        directory.join_directory(Run(check_mode=False), SimpleNamespace(home=tmp_path), "sssd")
    assert (tmp_path / "pam.d/system-auth").read_text() == OWN_RULES


def test_name_service_gains_a_database_that_it_lacks():
    assert with_nss_sss("passwd: files # sss\n") == "passwd: files sss # sss\ngroup: files sss\n"
