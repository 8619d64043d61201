"""What leaves the site leaves the hosts. dpkg, systemd and the kernel's mount table are the judges."""

import json
from contextlib import contextmanager

import pytest
import yaml

from every_role import EVERY_ROLE, write_its_files
from in_lab import (
    Draft,
    as_alice,
    attempt,
    held_job,
    node_field,
    on,
    restore,
    run,
    running_job,
    told,
    wait_until_idle,
)
from motley.applying.probe import probing_evaluator
from motley.engine.evaluate import Evaluator
from motley.engine.steps import Steps
from motley.paths import ROLES
from motley.roles.removal import Cleanup
from motley.transport.connection import Step
from sites import load

HOST = "cpu2"
ALL_ROLES = sorted(role.name for role in ROLES.iterdir() if role.name != "preflight")
PLACES = "/etc /usr/local /opt"
# Packages leave their settings behind, so of files only those count that tell of Motley.
TRACES = f"""
dpkg-query --show --showformat='${{db:Status-Status}} ${{Package}}\\n' | grep ^installed
systemctl list-unit-files --state=enabled --no-legend --type=service,timer,mount | grep -v 'generated'
systemctl list-units --state=active,failed --no-legend --plain --type=service | cut -d' ' -f1 | grep -v @
findmnt --raw --noheadings --output=target | grep -v ^/run
{{ find {PLACES} -type f -iname '*motley*'; grep -rlI Motley {PLACES}; }} | sort -u | xargs -r sha256sum
"""


def traces(host=HOST):
    return set(on(host, TRACES).splitlines())


def require_same(before, host=HOST):
    after = traces(host)
    assert {"left": sorted(after - before), "lost": sorted(before - after)} == {"left": [], "lost": []}


def foretold_and_done(draft, hosts):
    """Applies, requires that `plan` told each change, and gives them by host."""
    plan = draft.report("plan", hosts, 3, ["--detailed-exitcode"])
    planned, applied = told(plan, "files", "actions", "daemons"), draft.apply(hosts)
    assert {name: set(applied[name]["changes"]) for name in planned} == planned
    return planned


@contextmanager
def restored(hosts):
    try:
        yield
    finally:
        restore(hosts)


def add_package_file_and_share(draft):
    on(HOST, "mkdir -p /srv/shared/scratch; echo kept >/srv/shared/scratch/data")
    cpu = draft.data["groups"]["cpu"]
    cpu["packages"] = [*cpu["packages"], "jq"]
    cpu["files"] = [{"path": "/etc/issue", "content": "Motley was here\n"}]
    bind = {"source": "/srv/shared/scratch", "type": "none", "options": "bind"}
    draft.data["shares"]["scratch"] = {"path": "/scratch", "clients": ["cpu"], **bind}


def test_package_file_share_and_roles_go_as_they_came(draft, tmp_path):
    restore(HOST)
    before, issue = traces(), on(HOST, "cat /etc/issue")
    add_package_file_and_share(draft)
    draft.data["scheduler"] = {"torque": True}
    draft.write("group_vars/cpu.yml", "torque_install: false")
    with restored(HOST):
        draft.apply(HOST)
        assert on(HOST, "jq -n 1; cat /scratch/data; command -v qsub").split() == [
            "1",
            "kept",
            "/usr/local/bin/qsub",
        ]
        done = foretold_and_done(Draft(tmp_path / "plain"), HOST)[HOST]
    assert {"unmount /scratch", "restore /etc/issue", "remove /usr/local/bin/qsub"} <= done
    require_same(before)
    assert on(HOST, "cat /etc/issue /srv/shared/scratch/data") == f"{issue}\n\nkept"
    wait_until_idle(HOST)


@pytest.mark.long
def test_job_keeps_its_share_and_package_and_plain_ansible_takes_them_afterwards(draft, tmp_path):
    before, plain = traces(), Draft(tmp_path / "plain")
    add_package_file_and_share(draft)
    with restored(HOST):
        draft.apply(HOST)
        script = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.5; done; jq -R . /scratch/data"
        with running_job(f"--nodelist={HOST}", script=script):
            pending = " ".join(plain.apply(HOST)[HOST]["pending"])
            assert "unmounting /scratch waits" in pending
            assert "uninstalling jq" in pending
        result = run("ansible-playbook", "-i", plain.site.file, "motley.hpc.site", "-l", f"localhost,{HOST}")
        assert result.returncode == 0, result.stdout + result.stderr
        require_same(before)


@pytest.mark.long
def test_queued_jobs_that_work_in_a_share_are_in_the_way_of_dropping_it(draft, tmp_path):
    plain = Draft(tmp_path / "plain")
    add_package_file_and_share(draft)
    with restored(HOST):
        draft.apply(HOST)
        with (
            held_job("--chdir=/scratch --nodelist=cpu1"),
            held_job("--chdir=/scratch --gres=gpu:1"),
            held_job(),
        ):
            with (
                held_job("--chdir=/scratch/run -p cpu") as working,
                held_job("--array=1-3 --error=/scratch/%a.err -p cpu") as writing,
            ):
                (obstacle,) = plain.report("plan", HOST, 1)["obstacles"]
                assert f"from the queued job {working}, {writing}_[1-3];" in obstacle["text"]
                assert obstacle["text"] in plain.apply(HOST, 1)[HOST]["message"]
                # As for a job that comes after preflight.
                connection = Evaluator(plain.site).connect(HOST)
                steps = Steps(probing_evaluator(plain.site)).of_host(HOST)
                late = connection.run_steps(
                    [each for each in steps if each.role in ("mounts", "")], False, 120
                )
                assert "unmounting /scratch waits, as a queued job may need it" in str(late)
                assert on(HOST, "cat /scratch/data") == "kept"
            assert "unmount /scratch" in plain.apply(HOST)[HOST]["changes"]


@pytest.mark.long
def test_role_in_the_sites_own_playbook_keeps_the_share_of_a_queued_job(draft, tmp_path):
    def mounts_alone(site):
        variables = json.loads(
            run("ansible-inventory", "-i", site.save() / "cluster.yml", "--host", HOST).stdout
        )
        site.write("hosts.json", json.dumps({"own": {"hosts": {HOST: variables}}}))
        site.write("own.yml", "- {hosts: own, gather_facts: false, roles: [motley.hpc.mounts]}")
        result = run("ansible-playbook", "-v", "-i", site.folder / "hosts.json", site.folder / "own.yml")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    plain = Draft(tmp_path / "plain")
    add_package_file_and_share(draft)
    with restored(HOST):
        mounts_alone(draft)
        with held_job("--chdir=/scratch -p cpu"):
            assert "unmounting /scratch waits, as a queued job may need it" in mounts_alone(plain)
            assert on(HOST, "cat /scratch/data") == "kept"
        mounts_alone(plain)
        assert attempt(HOST, "findmnt /scratch").returncode


@pytest.mark.long
def test_last_share_goes_and_the_node_still_takes_jobs(draft):
    for share in draft.data["shares"].values():
        share["clients"] = ["head", "login", "gpu", "arm"]
    del draft.data["software"], draft.data["portal"]["apps"]
    draft.data["users"]["create_homes"] = False
    on(HOST, "module load bwa && bwa-exec true && ln -sfn /etc /tmp/motley-commands-9-9", "alice")
    with restored(HOST):
        foretold_and_done(draft, HOST)
        assert on(HOST, "rm /tmp/motley-commands-9-9 && find /tmp -name 'motley-commands-*'") == ""
        assert attempt(HOST, "findmnt /home || findmnt /apps || ls /opt/motley/apptainer-*").returncode
        assert node_field(HOST, "%T") == "idle"
        assert as_alice(f"srun --chdir=/ --nodelist={HOST} hostname") == HOST


@pytest.mark.long
def test_monitor_goes_and_its_graphs_stay(draft):
    hosts = f"head1,{HOST}"
    draft.data["groups"]["head"]["roles"].remove("monitor")
    del draft.data["monitoring"]
    with restored(hosts):
        foretold_and_done(draft, hosts)
        for host in ("head1", HOST):
            assert not attempt(host, "pgrep -l 'gmond|gmetad|apache2'; pgrep -f 'motley-nod[e] coll'").stdout
        assert on("head1", "find /var/lib/ganglia/rrds -name '*.rrd'")
        assert not draft.report("plan", hosts, 0, ["--detailed-exitcode"])["differs"]


@pytest.mark.long
def test_role_that_another_playbook_ran_stays_until_it_is_named(draft, tmp_path):
    def play(**part):
        (file := tmp_path / "own.yml").write_text(json.dumps([{"hosts": HOST, "become": True, **part}]))
        result = run(
            "ansible-playbook",
            "-i",
            draft.site.file,
            file,
            "-e",
            '{"torque_install": false, "torque_enabled": true}',
        )
        assert result.returncode == 0, result.stdout + result.stderr

    before = traces()
    play(roles=["motley.hpc.torque"])
    restore(HOST)
    assert on(HOST, "command -v qsub") == "/usr/local/bin/qsub"
    play(tasks=[{"motley.hpc.cleanup": {"roles": ["torque"]}}])
    require_same(before)


@pytest.mark.long
def test_share_is_not_mounted_over_files(draft):
    add_package_file_and_share(draft)
    on(HOST, "mkdir -p /scratch/run1; touch /scratch/run1/result")
    try:
        assert "would hide /scratch/run1/result" in draft.apply(HOST, status=1)[HOST]["message"]
        assert attempt(HOST, "command -v jq").returncode
    finally:
        on(HOST, "rm -r /scratch")


@pytest.mark.long
def test_original_on_a_share_outlives_an_entry_of_two_hosts(draft):
    on(HOST, "echo original >/apps/motd")
    draft.data["groups"]["cpu"]["files"] = [{"path": "/apps/motd", "content": "Motley's\n"}]
    with restored("cpu1,cpu2"):
        draft.apply("cpu1,cpu2")
        assert on(HOST, "cat /apps/motd") == "Motley's"
    assert on(HOST, "cat /apps/motd; rm /apps/motd") == "original"


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    """Each role's state. Its daemons are enabled and not started, as their peers do not exist."""
    write_its_files(folder := tmp_path_factory.mktemp("every-role"))
    data, states = yaml.safe_load(EVERY_ROLE), {}
    # The second is for all roles but slurm_build, as only the distribution's packages are at hand.
    for scheduler in (data["scheduler"], {"torque": True, "private_tmp": True}):
        site = load(folder, yaml.safe_dump(data | {"scheduler": scheduler}, sort_keys=False))
        steps = Steps(Evaluator(site, {"motley_is_planning": True, "fabric_installs_firmware": False}))
        found = (step for host in site.hosts for step in steps.of_host(host) if step.module == "state")
        states |= {step.role: json.loads(step.arguments["state"]) for step in found}
    for state in states.values():
        state |= {"hostname": "", "start_on_install": False, "install_when_drained": []}
        state["services"] = [each | {"start": False, "pending_changes": []} for each in state["services"]]
        state["files"] = [each | {"validate": []} for each in state["files"]]
    states["users"] |= {"users": [], "groups": []}
    states["mounts"]["mounts"] = []
    return states


@pytest.fixture(scope="module")
def bare(tmp_path_factory, declared):
    """Runs modules on a host that has lost all its roles through the site, but for its package sources."""
    draft = Draft(tmp_path_factory.mktemp("bare") / "site")
    cpu = draft.data["groups"]["cpu"]
    draft.data["groups"]["spare"] = {"hosts": HOST, "roles": [], "interfaces": cpu["interfaces"]}
    cpu["hosts"] = "cpu1"
    connection = Evaluator(draft.site).connect(HOST)

    def call(module, arguments):
        (result,) = connection.run_steps([Step(module, arguments)], False, 900)
        assert not result.get("failed") and not result["pending"], result  # noqa: PT018
        return result["changes"]

    with restored(f"head1,{HOST}"):
        draft.apply(f"head1,{HOST}")
        assert attempt(HOST, "pgrep 'slurmd|munged' || findmnt /home || command -v srun").returncode
        call("cleanup", Cleanup(roles=["metrics", "agent", "chrony", "names"]).arguments())
        # Its package is one that apt does not remove again.
        call("state", {"state": json.dumps(declared["scratch"])})
        call("cleanup", Cleanup(roles=["scratch"]).arguments())
        yield call
    wait_until_idle(HOST)


@pytest.mark.long
# The others need the lab's proxy, which this one replaces.
@pytest.mark.parametrize("role", sorted(ALL_ROLES, key=lambda role: role == "repositories"))
def test_each_role_leaves_a_host_as_it_found_it(declared, bare, role):
    take_out = Cleanup(roles=[role]).arguments()
    bare("cleanup", take_out)
    before, state = traces(), declared[role]
    added = bare("state", {"state": json.dumps(state)})
    is_idle = not state["files"] and not added
    assert is_idle or traces() != before or any(each.startswith("write ") for each in added)
    assert is_idle or bare("cleanup", take_out)
    bare("cleanup", take_out)
    require_same(before)
    assert role not in json.loads(on(HOST, "cat /var/lib/motley/ledger.json"))["roles"]
