"""Who may log in where, whom a run locks out, and which processes outlive that."""

import pwd
from types import SimpleNamespace

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.records import write_record
from ansible_collections.motley.hpc.plugins.module_utils.users import leaving as guard
from ansible_collections.motley.hpc.plugins.module_utils.users import passwd
from ansible_collections.motley.hpc.plugins.module_utils.users import record as user_record
from ansible_collections.motley.hpc.plugins.module_utils.users.sessions import Process, sort_processes
from motley.derive.users import is_for_admins
from sites import load, tiny_with

UIDS = {"root": 0, "alice": 2001, "bob": 2002, "older": 2003, "ops": 2100}
ARRIVAL_DAY = 20_000


def closed_hosts(folder, text):
    site = load(folder, tiny_with(text))
    return {name for name, host in site.hosts.items() if is_for_admins(site, host)}


@pytest.mark.parametrize(
    ("text", "closed"),
    [
        ("groups: {head: {roles: [controller, login]}}", set()),
        ("groups: {head: {roles: [controller]}, db: {hosts: db1, roles: [database]}}", {"db1"}),
        (
            "groups: {head: {roles: [controller]}, a: {hosts: a1, roles: [login, database]},"
            " b: {hosts: b1, roles: [monitor]}}",
            {"head1", "b1"},
        ),
        ("shares: {home: {path: /home, server: node1}}", {"node1"}),
        ("shares: {home: {path: /home, server: node1}}\naccess: {only_with_job: true}", set()),
    ],
)
def test_hosts_for_admins(tmp_path, text, closed):
    assert closed_hosts(tmp_path, text) == closed


@pytest.fixture
def state_file(tmp_path, monkeypatch):
    """Of a host on which Motley made alice, bob and ops, and found `older`."""
    days = dict.fromkeys(UIDS, ARRIVAL_DAY) | {"older": ARRIVAL_DAY - 1}
    rows = {
        "passwd": (f"{name}:x:{uid}:{uid}::/nonexistent:/bin/sh" for name, uid in UIDS.items()),
        "shadow": (f"{name}:!:{day}:0:99999:7:::" for name, day in days.items()),
    }
    for file, lines in rows.items():
        (tmp_path / file).write_text("\n".join(lines))
    monkeypatch.setattr(passwd, "ETC", tmp_path)
    monkeypatch.setattr(guard, "directory_uid", {}.get)
    monkeypatch.delenv("SUDO_USER", raising=False)
    known = {name: {"uid": uid, "is_made": name != "older"} for name, uid in UIDS.items() if uid}
    write_record(tmp_path / "accounts.json", {"users": known, "members": {}, "unclaimed": {}})
    return SimpleNamespace(home=tmp_path, files={}, is_inherited=False)


def declared(*names):
    return [{"name": name, "uid": UIDS[name], "home": "/home", "ssh_keys": []} for name in names]


def test_only_accounts_that_motley_made_leave_and_never_its_own(state_file, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "ops")
    assert guard.leaving_users(state_file, declared("alice"), False, UIDS.values()) == {2002: "bob"}


def test_user_who_moves_to_the_directory_stays_if_the_uid_does(state_file, monkeypatch):
    monkeypatch.setattr(guard, "directory_uid", {"alice": 2001, "bob": 30002}.get)
    assert guard.leaving_users(state_file, [], True, [2001, 2002]) == {2002: "bob"}


def test_directorys_users_leave_with_it(state_file, monkeypatch):
    state_file.files["/etc/sssd/sssd.conf"] = "sssd"
    monkeypatch.setattr(pwd, "getpwuid", lambda uid: SimpleNamespace(pw_name="carol"))
    assert guard.leaving_users(state_file, declared("alice"), True, [2001, 30001]) == {}
    assert guard.leaving_users(state_file, declared("alice"), False, [2001, 30001]) == {30001: "carol"}
    monkeypatch.setenv("SUDO_USER", "carol")
    assert "carol comes from the directory" in next(
        guard.user_problems(state_file, declared("alice"), False, True)
    )


def test_locking_out_everybody_needs_the_flag(state_file, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "ops")
    left = [*declared("ops"), {"name": "slurm", "uid": 64030}]
    assert "--allow no-users" in next(guard.user_problems(state_file, left, False, False))
    for fine in ((left, False, True), (left, True, False), (declared("bob"), False, False)):
        assert list(guard.user_problems(state_file, *fine)) == []
    (state_file.home / "accounts.json").unlink()
    assert list(guard.user_problems(state_file, [], False, False)) == []


def test_ssh_user_keeps_its_only_keys(state_file, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "ops")
    monkeypatch.setattr(guard, "_has_own_keys", lambda name: False)
    state_file.files["/etc/ssh/motley-keys/ops"] = "users"
    assert "would lose its only SSH keys" in next(
        guard.user_problems(state_file, declared("bob"), False, False)
    )


def test_older_releases_accounts_are_known_by_their_keys_or_wait_to_be_declared(state_file, monkeypatch):
    (state_file.home / "accounts.json").unlink()
    monkeypatch.setattr(user_record, "_birth", lambda path: ARRIVAL_DAY * user_record.DAY + 60)
    journal = SimpleNamespace(stdout="new user: name=ops, UID=2100, GID=2100\n")
    monkeypatch.setattr(user_record, "attempt", lambda *words: journal)
    state_file.files |= {f"/etc/ssh/motley-keys/{name}": "users" for name in ("bob", "older")}
    assert user_record.UserRecord(state_file, passwd.local_accounts()).unclaimed == {}
    state_file.is_inherited = True
    record = user_record.UserRecord(state_file, passwd.local_accounts())
    assert (record.users, record.unclaimed) == ({"bob": user_record.Known(2002, True)}, {"alice": 2001})


def test_a_jobs_processes_and_its_client_are_no_session():
    own, v1 = "0::/user.slice/user-7.slice/session-3.scope\n", "4:freezer:/slurm/uid_7/job_12/step_extern\n"
    rows = [
        (1, 0, 0, "systemd", ""),
        # An interactive job, with its terminal.
        (10, 1, 7, "sshd-session", own),
        (11, 10, 7, "bash", own),
        (12, 11, 7, "salloc", own),
        (13, 12, 7, "bash", own),
        # Steps, an adopted login, and a daemon of a job.
        (20, 1, 0, "slurmstepd", ""),
        (21, 20, 7, "bash", ""),
        (22, 1, 7, "sshd-session", v1 + "1:name=systemd:/user.slice/user-7.slice/session-4.scope\n"),
        (23, 1, 7, "sleep", "0::/system.slice/slurmstepd.scope/job_12/step_0/user/task_0\n"),
        # Sessions.
        (30, 11, 7, "vim", own),
        (31, 1, 7, "sleep", "0::/user.slice/user-7.slice/user@7.service/job_1\n"),
        (32, 1, 7, "srun", "0::/system.slice/motley-gate.service\n"),
        (40, 1, 8, "bash", own),
    ]
    running = {row[0]: Process(*row) for row in rows}
    assert sort_processes(7, running) == ({30, 31, 32}, {10, 11, 12, 13, 21, 22, 23})
