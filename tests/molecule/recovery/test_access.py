from contextlib import contextmanager

import pytest

from damage import require_all_damage_mended
from in_lab import SSH, as_alice, attempt, give_ssh_key, on, restore, running_job, told, wait_for_empty_queue
from motley.waiting import wait_until


@pytest.fixture(scope="module", autouse=True)
def _keys():
    for user in ("alice", "bob"):
        give_ssh_key(user)


@contextmanager
def listening(host, port):
    on(host, f"systemd-run --collect --unit=listener-{port} python3 -m http.server -d /var/empty {port}")
    try:
        wait_until(lambda: reaches(host, host, port), "the listener")
        yield
    finally:
        on(host, f"systemctl stop listener-{port}")


def reaches(source, target, port):
    return not attempt(source, f"timeout 5 bash -c ': </dev/tcp/{target}/{port}'").returncode


def test_login_needs_a_job_on_that_node_and_ends_with_it():
    wait_for_empty_queue()
    assert "no active jobs" in attempt("head2", f"{SSH} cpu1 true 2>&1", "alice").stdout
    with running_job("--nodelist=cpu1") as job:
        assert attempt("head2", f"{SSH} cpu2 true", "alice").returncode == 255
        groups = as_alice(f"{SSH} cpu1 cat /proc/self/cgroup")
        assert f"job_{job}/step_extern" in groups
        assert "user.slice" not in groups
        as_alice(f"({SSH} cpu1 'touch inside-{job}; sleep 250'; touch outside-{job}) >/dev/null 2>&1 &")
        wait_until(lambda: as_alice(f"find . -name inside-{job}"), "the login")
        assert not as_alice(f"find . -name outside-{job}")
    wait_until(lambda: as_alice(f"find . -name outside-{job}"), "the login to end")


@pytest.mark.long
def test_admin_needs_neither_a_job_nor_slurm():
    on("cpu1", "systemctl stop munge")
    try:
        assert on("head2", f"{SSH} cpu1 id -un", "bob") == "bob"
    finally:
        assert restore("cpu1")["cpu1"]["changes"] == ["start munge"]


def test_only_the_ports_of_a_hosts_roles_are_open():
    with listening("head1", 8080), listening("head1", 8081), listening("cpu1", 8081), listening("cpu1", 999):
        assert [port for port in (22, 6817, 6819, 8080, 8081) if not reaches("cpu2", "head1", port)] == [8081]
        assert [port for port in (22, 6818, 8081, 999) if not reaches("cpu2", "cpu1", port)] == [999]


@pytest.mark.long
def test_rule_added_by_hand_is_found_and_damage_to_every_role_is_mended(draft):
    on("cpu1", "nft insert rule inet motley input accept")
    assert told(draft.report("plan", "cpu1"), "actions") == {
        "cpu1": {"put the rules of motley-firewall back"}
    }
    assert restore("cpu1")["cpu1"]["changes"] == ["put the rules of motley-firewall back"]
    require_all_damage_mended(draft, ["head1", "cpu1"])


@pytest.mark.long
def test_firewall_outlives_a_reload_and_a_restart_of_the_systems_own_nftables():
    on("cpu1", "systemctl start nftables")
    try:
        for verb in ("reload", "restart"):
            on("cpu1", f"systemctl {verb} nftables")
            wait_until(lambda: not attempt("cpu1", "nft list table inet motley").returncode, "the rules")
    finally:
        on("cpu1", "systemctl stop nftables")
        restore("cpu1")


@pytest.mark.long
def test_guards_come_off_and_on_again_under_a_running_step(draft):
    draft.data["access"] = {"tokens": True}
    with running_job("--nodelist=cpu1", step=True):
        draft.apply()
        with listening("cpu2", 999):
            assert reaches("cpu1", "cpu2", 999)
        assert as_alice(f"{SSH} cpu2 id -un") == "alice"
        plan = draft.report("plan")
        assert not told(plan, "files", "actions", "daemons")
        # Only the packages wait for the job.
        assert [(each["hosts"], each["text"].split()[0]) for each in plan["pending"]] == [
            ("cpu1", "uninstalling")
        ]
        restore("head,spare,cpu")
        assert attempt("head2", f"{SSH} cpu2 true", "alice").returncode == 255
