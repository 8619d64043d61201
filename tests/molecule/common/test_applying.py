"""What `apply` does to a cluster that is already running."""

import base64
import hashlib

import pytest

from in_lab import as_alice, attempt, held_job, job_field, motley, node_field, on, restore, run, running_job
from motley.engine.secrets import SecretStore
from motley.waiting import wait_until

INVOCATIONS = "systemctl show --property=InvocationID,MainPID chrony munge slurmctld slurmd sackd ssh"


def in_service(draft):
    return [name for name, host in draft.site.hosts.items() if host.profile.is_in_service]


@pytest.mark.both
def test_render_gives_the_bytes_on_the_hosts(draft, tmp_path):
    assert motley("render", "--site", draft.folder, "--out", tmp_path / "out").returncode == 0
    for host in in_service(draft):
        root = tmp_path / "out" / host
        files = (file for file in root.rglob("*") if file.is_file() and file.suffix != ".redacted")
        rendered = {f"/{file.relative_to(root)}": file.read_bytes() for file in files}
        assert len(rendered) >= 6
        # The host's own lines follow.
        assert attempt(host, "cat /etc/hosts").stdout.startswith(rendered.pop("/etc/hosts").decode())
        quoted = " ".join(f"'{path}'" for path in rendered)
        found = on(host, f"sha256sum {quoted}").splitlines()
        assert found == [
            f"{hashlib.sha256(content).hexdigest()}  {path}" for path, content in rendered.items()
        ]
        assert "/etc/munge/munge.key" not in rendered


@pytest.mark.long
def test_unchanged_apply_restarts_nothing(draft):
    before = {host: on(host, INVOCATIONS) for host in in_service(draft)}
    hosts = draft.apply()
    assert {hosts[host]["status"] for host in before} == {"ok"}
    assert {host: on(host, INVOCATIONS) for host in before} == before


@pytest.mark.long
def test_running_job_outlives_a_new_setting_and_partition(draft):
    draft.data["slurm"]["MaxArraySize"] = 2345
    draft.data["partitions"]["short"] = {"hosts": "cpu2", "max_time": "30m"}
    with running_job("--nodelist=cpu1"):
        draft.apply("head,login,cpu")
        assert "2345" in as_alice("scontrol show config | grep MaxArraySize")
        assert as_alice("srun --partition=short hostname") == "cpu2"
        wait_until(lambda: not on("head1", "squeue --noheader --partition=short"), "the job to leave")
        restore("head,login,cpu")


def test_removing_what_a_job_uses_is_refused(draft):
    del draft.data["partitions"]["cpu"]
    with running_job("--partition=cpu") as job:
        head = draft.apply("head1", status=1)["head1"]
        assert f"removing the partition cpu would end job {job}" in head["message"]
        assert job_field(job, "State") == "RUNNING"


@pytest.mark.both
def test_value_that_only_slurm_can_judge_never_reaches_the_live_controller(draft):
    live = "cat /etc/slurm/slurm.conf; systemctl show --property=MainPID slurmctld"
    before = on("head1", live)
    draft.data["slurm"]["PluginDir"] = "/usr/lib/x86_64-linux-gnu/slurm-wlm"
    draft.data["slurm"]["JobSubmitPlugins"] = "homemade"
    assert "job_submit/homemade" in str(draft.report("plan", "head1", 1)["obstacles"])
    assert "so the old ones stay" in draft.apply("head1", status=1)["head1"]["message"]
    assert on("head1", live) == before


@pytest.mark.long
def test_filter_that_slurmctld_rejects_leaves_the_old_files_running_and_on_disk(draft):
    draft.write("filter.lua", "this is nonsense")
    draft.data.setdefault("scheduler", {})["submit_filter"] = "filter.lua"
    draft.data["slurm"]["MaxArraySize"] = 2468
    with running_job("--nodelist=cpu1"):
        message = draft.apply("head,cpu", status=1)["head1"]["message"]
        assert ("site_submit.lua" in message, "old settings are back" in message) == (True, True), message
        assert "UP" in as_alice("scontrol ping")
    assert [attempt(host, "grep -rsE 'nonsense|2468' /etc/slurm").stdout for host in ("head1", "cpu1")] == [
        "",
        "",
    ]
    restore("head1")


@pytest.mark.long
def test_slurms_other_files_and_logs_are_there_when_it_reads_them(draft):
    draft.data["slurm"] |= {"JobCompType": "jobcomp/filetxt", "JobCompLoc": "/var/log/site/jobs"}
    for seconds in (61, 62):
        draft.data["files"] = [{"path": "/etc/slurm/mpi.conf", "content": f"PMIxTimeout={seconds}\n"}]
        draft.apply("head,login,cpu")
        assert on("head1", "scontrol show config | grep PMIxTimeout").split()[-1] == str(seconds)
    as_alice("srun --job-name=logged --nodelist=cpu1 true")
    wait_until(lambda: "logged" in on("head1", "cat /var/log/site/jobs"), "the job to be logged")
    assert not draft.report("plan", "head,login,cpu")["differs"]
    restore("head,login,cpu")
    assert attempt("head1", "test -e /etc/slurm/mpi.conf").returncode


@pytest.mark.long
def test_a_dynamic_node_and_its_job_are_left_alone(draft):
    draft.data["slurm"]["MaxNodeCount"] = 20
    draft.data["node_sets"] = {"burst": {"feature": "burst"}}
    draft.data["partitions"]["burst"] = {"node_sets": "burst"}
    draft.apply("head,login,cpu")
    on(
        "head1",
        "scontrol create NodeName=late NodeAddr=127.0.0.9 CPUs=2 RealMemory=900 Features=burst State=CLOUD",
    )
    try:
        with held_job("--partition=burst --nodelist=late --mem=10"):
            draft.data["slurm"]["MaxArraySize"] = 1357
            draft.apply("head,login,cpu")
            assert on("head1", "sinfo --noheader --partition=burst --format=%N") == "late"
    finally:
        on("head1", "scontrol delete NodeName=late")
    restore("head,login,cpu")


@pytest.mark.long
def test_run_that_ends_before_a_reload_leaves_it_pending(draft):
    draft.data["slurm"]["MaxArraySize"] = 3456
    draft.write("half.yml", "- {hosts: head1, gather_facts: false, roles: [motley.hpc.slurm]}")
    assert (
        run("ansible-playbook", "-i", draft.save() / "cluster.yml", draft.folder / "half.yml").returncode == 0
    )
    assert "3456" not in on("head1", "scontrol show config")
    assert draft.apply("head1")["head1"]["changes"] in (["reload slurmctld"], ["restart slurmctld"])
    assert "3456" in on("head1", "scontrol show config")
    restore("head1")


@pytest.mark.long
def test_hand_made_damage_is_found_by_verify_and_mended_by_apply(draft, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k meant_for_other_tests")
    on(
        "cpu2",
        "sed -i '2i # mine' /etc/hosts; chmod 600 /etc/slurm/motley-prolog; systemctl stop chrony;"
        "userdel bob",
    )
    failed = {
        each["name"]: each["message"]
        for each in draft.report("verify", "cpu2", 1)["checks"]
        if each["status"] == "failed"
    }
    draft.apply("cpu2")
    on("head1", "scontrol update nodename=cpu2 state=resume || true")
    assert "/etc/hosts differs" in failed["files are as rendered"]
    assert "motley-prolog is root:root 600" in failed["files are as rendered"]
    assert failed["services and mounts are up"] == "chrony is inactive"
    assert "bob" in failed["users have their ids"]
    wait_until(lambda: node_field("cpu2", "%T") == "idle", "cpu2 to be idle")
    assert draft.report("verify", "cpu2")["ok"]


@pytest.mark.long
def test_replaced_file_is_kept_and_comes_back(draft):
    shipped = on("cpu1", "cat /etc/issue")
    draft.data["overrides"] = {"cpu1": {"files": [{"path": "/etc/issue", "content": "{{ 6 * 7 }}\n"}]}}
    draft.apply("cpu1")
    assert on("cpu1", "cat /etc/issue") == "{{ 6 * 7 }}"
    assert on("cpu1", "cat /var/lib/motley/originals/etc/issue") == shipped
    restore("cpu1")
    assert on("cpu1", "cat /etc/issue") == shipped


@pytest.mark.long
def test_munge_key_is_in_no_output_diff_or_journal(draft):
    key = SecretStore.of(draft.site).read("munge_key")
    on("login1", "echo 0123456789012345678901234567890123456789 >/etc/munge/munge.key")
    words = ("-i", draft.site.file, "motley.hpc.site", "--limit", "login1", "--diff", "-vvvv")
    result = run("ansible-playbook", *words)
    assert result.returncode == 0, result.stdout
    assert on("login1", "base64 -w0 /etc/munge/munge.key") == base64.b64encode(key).decode()
    seen = result.stdout + result.stderr + on("login1", "journalctl --no-pager")
    assert "write /etc/munge/munge.key" in seen
    for spelling in (base64.b64encode(key).decode()[:40], key.hex()[:40], "01234567890123456789"):
        assert spelling not in seen


@pytest.mark.long
def test_check_mode_changes_nothing(draft):
    draft.data["names"] = {"extra": {"printer": draft.address("head1")}}
    words = ("-i", draft.save() / "cluster.yml", "motley.hpc.site", "--limit", "cpu1", "--check", "--diff")
    result = run("ansible-playbook", *words)
    assert result.returncode == 0, result.stdout
    assert f"+{draft.address('head1')} printer" in result.stdout
    assert attempt("cpu1", "grep printer /etc/hosts").returncode == 1


@pytest.mark.both
def test_logs_rotate_and_the_daemons_go_on_writing():
    for host, daemon in (("head1", "slurmctld"), ("cpu1", "slurmd")):
        on(host, "logrotate --debug /etc/logrotate.conf")
        on(host, f"logrotate --force /etc/logrotate.d/{daemon}")
        as_alice("srun --nodelist=cpu1 true")
        on(host, f"test -s /var/log/slurm/{daemon}.log.1 && test -s /var/log/slurm/{daemon}.log")


def test_nodes_follow_the_controllers_clock(draft):
    def is_following():
        return draft.address("head1") in on("cpu1", "chronyc -n tracking")

    on("cpu1", "chronyc burst 4/4")
    wait_until(is_following, "cpu1 to follow head1", 120)
