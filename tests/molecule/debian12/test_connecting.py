"""Motley gets onto a host in each way that Ansible does. sshd, sudo and su are the judges."""

import hashlib
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from in_lab import attempt, on, restore, run
from motley.checks import runner
from motley.engine.evaluate import Evaluator
from motley.lab.places import container
from motley.transport.lock import Lock
from motley.waiting import wait_until

HOSTS = ("head1", "login1", "cpu1", "cpu2")
PASSWORD = "it's a $ecret"
MARKER = {"path": "/etc/motley-test-marker", "content": "here\n"}
PLUGINS = Path(__file__).parents[2] / "support/connection_plugins"
# ops needs a password for sudo, and keyed needs none.
USERS = """mkdir -p /var/home; getent shadow root >/root/shadow
for name in ops keyed; do useradd --system --create-home --base-dir /var/home $name
install -D -o $name -m 600 <(echo "{key}") /var/home/$name/.ssh/authorized_keys; done
cat .ssh/authorized_keys >>/var/home/ops/.ssh/authorized_keys
printf 'ops ALL=(ALL) ALL\\nkeyed ALL=(ALL) NOPASSWD:ALL\\n' >/etc/sudoers.d/ops"""
NO_USERS = """usermod -p "$(cut -d: -f2 /root/shadow)" root; rm /etc/sudoers.d/ops /root/shadow
for name in ops keyed; do userdel --force --remove $name; done"""
WITH_PASSWORD = {"ansible_user": "ops", "ansible_become_password": PASSWORD}
# An open connection would let in a user whose key or password is not given.
ANEW = {"ansible_ssh_args": "-o ControlMaster=no"}


@pytest.fixture(scope="module", autouse=True)
def key(tmp_path_factory):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file := tmp_path_factory.mktemp("keys") / "key")
    for host in HOSTS:
        on(host, USERS.format(key=file.with_suffix(".pub").read_text().strip()))
        run("podman", "exec", "-i", container(host), "chpasswd", stdin=f"ops:{PASSWORD}\nroot:{PASSWORD}\n")
    yield file
    for host in HOSTS:
        on(host, NO_USERS)
    restore("cpu1")


def connect_with(draft, variables):
    draft.write("group_vars/motley_managed.yml", yaml.safe_dump(variables))


def plan_and_apply_a_change(draft):
    on("cpu1", f"rm -f {MARKER['path']}")
    draft.data["overrides"] = {"cpu1": {"files": [MARKER]}}
    assert f"write {MARKER['path']}" in str(draft.report("plan", "cpu1")["files"])
    assert draft.apply("cpu1")["cpu1"]["status"] == "changed"
    assert on("cpu1", f"cat {MARKER['path']}") == "here"
    assert not is_locked()


def is_locked():
    return bool(attempt("head1", "flock --nonblock --shared /run/motley-run.lock true").returncode)


@contextmanager
def lock_holder(draft):
    with subprocess.Popen(["env", "--default-signal=INT", "sleep", "300"]) as holder:
        lock = Lock("sleep", holder.pid)
        try:
            lock.take(draft.site, [], Evaluator(draft.site).connect, print)
            assert lock.controllers == ["head1"]
            yield holder
        finally:
            holder.kill()
            lock.release()


def test_sudo_with_a_password(draft):
    connect_with(draft, WITH_PASSWORD)
    plan_and_apply_a_change(draft)
    check = f"{Path(runner.__file__).with_name('test_hosts.py')}::test_files_are_as_rendered"
    options = ("-p", "motley.checks.plugin", f"--motley-site={draft.folder}", "--motley-hosts=cpu1")
    assert "1 passed" in (said := run(sys.executable, "-m", "pytest", *options, check).stdout), said
    with lock_holder(draft) as holder:
        assert f"(`sleep`, process {holder.pid}" in draft.report("apply", "cpu1", 1)["error"]
        seen = run("ps", "-eww", "-o", "args").stdout
        holder.kill()
        holder.wait()
        wait_until(lambda: not is_locked(), "the lock to end with its holder", 15)
    for host in ("head1", "cpu1"):
        assert "ops :" in (journal := on(host, "journalctl --no-pager"))
        assert "$ecret" not in seen + journal
        assert not on(host, "find /var/tmp -maxdepth 1 -name 'motley-*'")


@pytest.mark.long
def test_wrong_or_missing_password_is_named(draft):
    for password, message in (("wrong", "Incorrect sudo password"), (None, "a password is required")):
        connect_with(draft, WITH_PASSWORD | {"ansible_become_password": password})
        assert message in str(draft.report("plan", "cpu1", 1)["unread"])


@pytest.mark.long
def test_lock_is_renewed_and_its_loss_stops_the_run(draft):
    connect_with(draft, WITH_PASSWORD)
    count = "journalctl --no-pager _COMM=sudo | grep -c 'ops :'"
    with lock_holder(draft) as holder:
        before = int(on("head1", count))
        wait_until(lambda: int(on("head1", count)) > before, "a renewal")
        assert (is_locked(), holder.poll()) == (True, None)
        on("head1", "echo end >/run/motley-run.pipe")
        assert holder.wait(60) == -signal.SIGINT


@pytest.mark.long
def test_verify_status_and_large_streams_work_with_a_password(draft):
    connect_with(draft, WITH_PASSWORD)
    restore("cpu1")
    assert draft.report("verify", "cpu1")["ok"]
    assert draft.report("status")["nodes"]["idle"]
    data, found = os.urandom(80 * 2**20), []
    Evaluator(draft.site).connect("cpu1").stream(
        "cat", send=lambda stdin: stdin.write(data), receive=lambda stdout: found.append(stdout.read())
    )
    assert hashlib.sha256(found[0]).digest() == hashlib.sha256(data).digest()


@pytest.mark.long
def test_plain_playbook_takes_the_lock_with_a_password_from_a_file(draft):
    connect_with(draft, {"ansible_user": "ops"})
    draft.write("password", PASSWORD)
    tasks = [{"motley.hpc.lock": None}, {"motley.hpc.lock": {"step": "record"}}]
    tasks.append({"command": "grep ansible-playbook /run/motley-run.lock", "delegate_to": "head1"})
    draft.write(
        "play.yml", yaml.safe_dump([{"hosts": "cpu1", "become": True, "gather_facts": False, "tasks": tasks}])
    )
    words = ("-vvv", "-i", draft.site.file, "--become-password-file", draft.folder / "password")
    result = run("ansible-playbook", *words, draft.folder / "play.yml")
    assert (result.returncode, "$ecret" in result.stdout + result.stderr) == (0, False), result.stdout
    wait_until(lambda: not is_locked(), "the lock to end with the playbook", 15)


@pytest.mark.long
@pytest.mark.parametrize("place", ["variable", "ansible.cfg", "text"])
def test_key_is_found_where_ansible_finds_it(draft, key, monkeypatch, place):
    connect_with(draft, variables := ANEW | {"ansible_user": "keyed"})
    assert "Permission denied" in str(draft.report("plan", "cpu1", 1)["unread"])
    setting = {
        "ansible.cfg": f"[defaults]\nprivate_key_file = {key}",
        "text": "[connection]\nssh_agent = auto",
    }
    draft.write("ansible.cfg", setting.get(place, ""))
    monkeypatch.setenv("ANSIBLE_CONFIG", str(draft.folder / "ansible.cfg"))
    more = {
        "variable": {"ansible_private_key_file": str(key)},
        "text": {"ansible_private_key": key.read_text()},
    }
    connect_with(draft, variables | more.get(place, {}))
    plan_and_apply_a_change(draft)


@pytest.mark.long
def test_su(draft):
    connect_with(draft, WITH_PASSWORD | {"ansible_become_method": "su"})
    before = on("cpu1", "journalctl --no-pager _COMM=sudo | wc -l")
    plan_and_apply_a_change(draft)
    assert on("cpu1", "journalctl --no-pager _COMM=sudo | wc -l") == before


@pytest.mark.long
def test_ssh_password(draft):
    no_key = {"ansible_ssh_args": "-o ControlMaster=no -o PubkeyAuthentication=no"}
    connect_with(draft, WITH_PASSWORD | no_key | {"ansible_password": PASSWORD})
    plan_and_apply_a_change(draft)


@pytest.mark.long
def test_another_connection_plugin(draft, monkeypatch):
    monkeypatch.setenv("ANSIBLE_CONNECTION_PLUGINS", str(PLUGINS))
    own = {"ansible_connection": "lab_exec", "ansible_lab_container": container("{{ inventory_hostname }}")}
    connect_with(draft, own | {"ansible_become": False, "ansible_ssh_executable": "/bin/false"})
    plan_and_apply_a_change(draft)
