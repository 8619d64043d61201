"""Hosts that differ from the site, do not answer, or are out of service."""

import pytest

from in_lab import attempt, motley, node_field, on, restore, run, running_job
from motley.lab.places import STATE
from motley.waiting import wait_until

MARKER = {"path": "/etc/motley-test-marker", "content": "here\n"}


def has_marker(host):
    return attempt(host, f"test -e {MARKER['path']}").returncode == 0


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"overrides": {"cpu2": {"arch": "aarch64"}}}, "it is x86_64, and the site says aarch64"),
        ({"users": {"local": {"alice": {"uid": 2777}}}}, "user alice has uid 2001, and the site says 2777"),
        ({"users": {"local": {"carol": {"uid": 2002}}}}, "uid 2002 belongs to bob"),
        ({"scheduler": {"uid": 450}}, "user slurm has uid 64030, and the site says 450"),
        ({"scheduler": {"install": False, "version": "23.02"}}, "and the site says 23.02"),
    ],
)
@pytest.mark.long
def test_no_host_changes_while_one_differs_from_the_site(draft, change, told):
    draft.data |= {**change, "files": [MARKER]}
    hosts = draft.apply("cpu", status=1)
    assert told in hosts["cpu2"]["message"]
    assert hosts["cpu1"]["status"] in ("stopped", "failed")
    assert not has_marker("cpu1")


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"scheduler": {"state_dir": "/srv/state"}}, "losing every job"),
        ({"name": "renamed"}, "/clustername"),
        ({"slurm": {"SlurmctldPort": 7000}}, "from 6817 to 7000"),
        ({"shares": {"x": {"path": "/srv/shared", "source": "nas:/x"}}}, "is mounted on /srv/shared"),
    ],
)
@pytest.mark.long
def test_change_that_would_lose_jobs_or_data_is_refused(draft, change, told):
    draft.data |= change
    assert told in draft.apply("head1", status=1)["head1"]["message"]


@pytest.mark.long
def test_host_with_another_os_is_refused(draft):
    on("cpu2", "cp -P /etc/os-release /root/ && ln -sf /root/other /etc/os-release")
    on("cpu2", "printf 'ID=rocky\\nVERSION_ID=\"9.4\"\\n' >/root/other")
    try:
        hosts = draft.apply("cpu", status=1)
    finally:
        on("cpu2", "mv /root/os-release /etc/")
    assert "it runs rocky9" in hosts["cpu2"]["message"]
    assert hosts["cpu1"]["status"] == "stopped"


def test_lost_secrets_do_not_rekey_a_running_cluster(draft, tmp_path):
    before = on("cpu1", "sha256sum /etc/munge/munge.key")
    draft.data["secrets"]["folder"] = str(tmp_path / "empty")
    assert "a new munge key would end its jobs" in draft.apply("cpu1", status=1)["cpu1"]["message"]
    assert on("cpu1", "sha256sum /etc/munge/munge.key") == before


def test_another_key_is_refused_while_jobs_run(draft, tmp_path):
    draft.data["secrets"]["folder"] = str(tmp_path / "other")
    assert motley("secret.set", "--site", draft.save(), "--name", "munge_key", stdin="k" * 64).returncode == 0
    with running_job():
        hosts = draft.apply("head1,cpu2", status=1)
    assert all("another munge key" in host["message"] for host in hosts.values())


def ssh_config(draft, first_lines):
    """The lab's own, with settings that win over it."""
    draft.write("ssh_config", first_lines + "\nHost *\n" + (STATE / "ssh_config").read_text())
    draft.data["ssh"]["config"] = "ssh_config"
    # A connection that Ansible still holds open would not see them.
    draft.write("group_vars/motley_managed.yml", "ansible_ssh_args: -o ControlMaster=no\n")


@pytest.mark.parametrize("dead", ["cpu1", "login1"])
@pytest.mark.long
def test_unreachable_host_is_reported_and_holds_up_no_other(draft, dead):
    ssh_config(draft, f"Host {draft.address(dead)}\n  Port 2299")
    draft.data["files"] = [MARKER]
    hosts = draft.apply(f"{dead},cpu2", status=1)
    assert (hosts[dead]["status"], hosts["cpu2"]["status"]) == ("unreachable", "changed")
    assert (has_marker(dead), has_marker("cpu2")) == (False, True)
    restore("cpu2")
    assert not has_marker("cpu2")


@pytest.mark.parametrize("known_key", ["cpu2", None])
@pytest.mark.long
def test_changed_or_unknown_host_key_is_refused(draft, known_key):
    ssh_config(draft, "")
    key = (STATE / "keys" / f"{known_key}.key.pub").read_text() if known_key else None
    draft.write("known_hosts", f"{draft.address('cpu1')} {key}" if key else "")
    draft.data["ssh"]["known_hosts"] = "known_hosts"
    cpu1 = draft.apply("cpu1", status=1)["cpu1"]
    assert cpu1["status"] == "unreachable"
    assert "Host key verification failed" in cpu1["message"]


@pytest.mark.long
def test_offline_node_is_skipped_drained_and_resumed_but_an_admins_drain_stays(draft):
    reason = 'fan "B" #2 {{ 6 * 7 }}; State=RESUME'
    on("head1", "scontrol update nodename=cpu[1-2] state=drain reason='admin at work'")
    on("head1", "scontrol update nodename=cpu2 state=resume")
    draft.data["overrides"] = {"cpu[1-2]": {"offline": reason, "files": [MARKER]}}
    try:
        hosts = draft.apply("cpu")
        assert hosts["head1"]["changes"] == ["drain cpu2"]
        assert hosts["cpu2"]["status"] == "offline"
        assert not has_marker("cpu2")
        assert node_field("cpu2", "%T %E") == "drained motley offline: fan 'B' #2 {{ 6 * 7 }}; State=RESUME"
        assert draft.apply("head1")["head1"]["status"] == "ok"
        restore("cpu")
        wait_until(lambda: node_field("cpu2", "%T") == "idle", "cpu2 to return")
        assert node_field("cpu1", "%T %E") == "drained admin at work"
    finally:
        on("head1", "scontrol update nodename=cpu1 state=resume")
    wait_until(lambda: node_field("cpu1", "%T") == "idle", "cpu1 to return")


@pytest.mark.long
def test_user_with_sudo_can_apply_and_is_never_locked_out_by_a_mount(draft):
    on(
        "login1",
        "useradd -m -d /opt/people/admin -b /opt/people admin 2>/dev/null || mkdir -p /opt/people/admin;"
        "install -D -o admin -m 600 /root/.ssh/authorized_keys /opt/people/admin/.ssh/authorized_keys;"
        "echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin; mkdir -p /srv/empty",
    )
    draft.write("host_vars/login1.yml", "ansible_user: admin")
    assert draft.apply("login1")["login1"]["status"] == "ok"
    share = {
        "path": "/opt/people",
        "source": "/srv/empty",
        "type": "none",
        "options": "bind",
        "clients": ["login"],
    }
    draft.data["shares"]["people"] = share
    assert "would lock admin out" in draft.apply("login1", status=1)["login1"]["message"]
    assert run("ssh", "-F", STATE / "ssh_config", "admin@login1", "true").returncode == 0
    restore("login1")
