"""A user who leaves the site, judged by sshd, slurmctld and the portal."""

import shutil

import pytest

from in_lab import SSH, attempt, give_ssh_key, on, restore, running_job, told
from motley.lab.places import STATE
from motley.paths import ROLES
from motley.waiting import wait_until
from portal import visitors

HOSTS = "head1,login1"
# By uid and past PAM, as from a host that has not been told yet.
SUBMIT = "setpriv --reuid=2002 --regid=2002 --clear-groups sbatch --test-only --wrap true"
AS_BOB = f"{SSH} -i /home/bob/.ssh/id_ed25519 bob@"


def works(script):
    return attempt("login1", script).returncode == 0


def test_removed_user_is_locked_out_until_they_are_put_back(draft):
    give_ssh_key("bob")
    token = on("login1", "scontrol token", "bob")
    doors = {
        "ssh": f"{AS_BOB}login1 true",
        "sbatch": SUBMIT,
        "token": f"{token} sbatch --test-only --wrap true",
    }
    assert [name for name, script in doors.items() if works(script)] == list(doors)
    assert not works(f"{AS_BOB}head1 true"), "the controller is for admins"
    on("login1", f"loginctl enable-linger bob; {AS_BOB}login1 -f sleep 600 >/dev/null 2>&1")
    # His association stays, so it is not accounting that refuses him.
    del draft.data["users"]["local"]["bob"]
    with visitors("bob") as people:
        try:
            changes = draft.apply(HOSTS)["login1"]["changes"]
            assert {"lock out user bob", "end the sessions of bob"} <= set(changes)
            assert [name for name, script in doors.items() if works(script)] == []
            for door in ("sbatch", "token"):
                assert "removed from the cluster" in attempt("login1", doors[door]).stderr
            assert not works("pgrep --uid 2002 || ls /var/lib/systemd/linger/bob")
            assert on("login1", "stat -c '%U %u' /home/bob/.ssh") == "bob 2002"
            assert people["bob"].get("/files").status != 200
            assert people["bob"].sign_in("bob") != 200
        finally:
            restore(HOSTS)
        assert people["bob"].sign_in("bob") == 200
    on("login1", "rm /var/lib/systemd/linger/bob")
    for name, script in doors.items():
        wait_until(lambda script=script: works(script), f"{name} to work again")


@pytest.mark.long
def test_jobs_of_a_user_are_in_the_way_of_removing_them(draft):
    del draft.data["users"]["local"]["alice"]
    with running_job("--nodelist=cpu1", step=True) as job:
        assert f"job {job}" in draft.apply("head1", status=1)["head1"]["message"]
        # What a lockout would make of them, had the job started after the guard looked.
        shutil.copytree(
            ROLES.parent / "plugins/module_utils", STATE / "shared/module_utils", dirs_exist_ok=True
        )
        ask = "from module_utils.users.sessions import *; print(*map(len, sort_processes(2001, processes())))"
        ended, spared = map(int, on("cpu1", f"cd /srv/shared; python3 -Bc '{ask}'").split())
        shutil.rmtree(STATE / "shared/module_utils")
        assert ended == 0 < spared


@pytest.mark.long
def test_everybody_is_locked_out_only_with_the_flag_and_an_older_account_never(draft):
    on("login1", "useradd --uid 2500 --user-group --shell /bin/sh older")
    draft.data["users"]["groups"] = {"chemists": {"gid": 3500}}
    draft.data["users"]["local"]["older"] = {"uid": 2500, "groups": ["chemists"]}
    try:
        draft.apply("login1")
        assert on("login1", "id -Gn", "older") == "older chemists"
        draft.data["users"] = {}
        assert "--allow no-users" in draft.apply("login1", status=1)["login1"]["message"]
        assert on("login1", "id -un", "alice") == "alice"
        flags = ["--allow", "no-users"]
        foretold = told(draft.report("plan", "login1", flags=flags), "actions")["login1"]
        changes = draft.apply("login1", flags=flags)["login1"]["changes"]
        assert "lock out user alice" in foretold & set(changes)
        assert attempt("login1", "true", "alice").returncode
        assert on("login1", "id -Gn", "older") == "older"
    finally:
        restore("login1")
        on("login1", "userdel older; groupdel chemists")
    assert on("login1", "id -un", "alice") == "alice"
