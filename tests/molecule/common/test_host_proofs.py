"""What only the hosts can tell is asked before anything changes."""

import shlex

import pytest

from firewalld_cases import CASES, set_up
from in_lab import attempt, on, run, told
from motley.lab.places import container
from motley.paths import COLLECTION

UNSHARED = "the controllers do not share"
NODE = "cpu2"


def with_second_controller(draft, state_dir):
    draft.data["groups"]["login"]["roles"].append("controller")
    draft.data.setdefault("scheduler", {})["state_dir"] = state_dir


def test_second_controller_needs_a_state_folder_that_both_really_have(draft):
    with_second_controller(draft, "/var/lib/slurm/slurmctld")
    message = draft.report("apply", "login1", status=1)["error"]
    assert UNSHARED in message
    assert "head1 has it on its own" in message
    on("login1", "test ! -e /var/lib/slurm/slurmctld -a ! -e /etc/systemd/system/slurmctld.service")


@pytest.mark.long
def test_plan_and_plain_ansible_say_so_too(draft):
    with_second_controller(draft, "/var/lib/slurm/slurmctld")
    assert UNSHARED in str(told(draft.report("plan", "login1", status=1), "obstacles"))
    result = run("ansible-playbook", "-i", draft.site.file, "motley.hpc.site", "--check", "--limit=login1")
    assert (result.returncode, UNSHARED in result.stdout + result.stderr) == (2, True), result.stdout


@pytest.mark.long
@pytest.mark.parametrize(("source", "is_shared"), [("/srv/shared/vault", True), ("/srv/vault", False)])
def test_share_that_is_not_mounted_yet_is_judged_by_its_source(draft, source, is_shared):
    with_second_controller(draft, "/vault/state")
    draft.data["shares"]["vault"] = {"path": "/vault", "source": source, "type": "none", "options": "bind"}
    # It is refused in any case, as the state would move under a running slurmctld.
    plan = draft.report("plan", "head1", status=1)
    assert (UNSHARED not in str(told(plan, "obstacles"))) == is_shared
    on("head1", f"test ! -e /vault -a ! -e {source}/state")


@pytest.fixture(scope="module")
def firewalld():
    on(NODE, "SYSTEMD_OFFLINE=1 apt-get install -qq --no-install-recommends firewalld nftables netbase")
    # Or it would not let polkit in, for which firewalld waits.
    on(NODE, "systemctl reload dbus")
    yield
    on(NODE, "systemctl disable --now firewalld; rm -f /etc/firewalld/{policies,services,ipsets,zones}/*")


@pytest.mark.long
@pytest.mark.usefixtures("firewalld")
def test_firewalld_that_shuts_slurm_out_stops_the_run_until_it_is_opened_as_told(draft):
    on(NODE, set_up("--state", "", ""))
    message = draft.apply(NODE, status=1)[NODE]["message"]
    assert "6818/tcp (slurmd), 32768-60999/tcp (srun)" in message
    on(NODE, " && ".join(message.split("`")[1::2]))
    assert not draft.report("plan", NODE)["obstacles"]


@pytest.mark.long
@pytest.mark.usefixtures("firewalld")
@pytest.mark.parametrize("case", CASES)
def test_preflight_reads_firewalld_as_a_connection_finds_it(draft, case):
    (commands, is_open), peer = CASES[case], draft.address("head1")
    on(NODE, set_up(commands, peer, "eth0"))
    connected = attempt("head1", f"timeout 3 bash -c ': </dev/tcp/{draft.address(NODE)}/6818'")
    listener = {"role": "compute", "why": "slurmd", "ports": "6818", "peers": [peer]}
    traffic = {"roles": ["compute"], "is_managed": False, "listeners": [listener]}
    # Not over SSH, which some of these shut out too.
    on(NODE, "rm -rf /run/module_utils")
    assert not run("podman", "cp", COLLECTION / "plugins/module_utils", f"{container(NODE)}:/run").returncode
    program = f"from module_utils.firewalld import *; print(*firewalld_problems({traffic}))"
    problems = on(NODE, f"cd /run && python3 -c {shlex.quote(program)}")
    assert (not connected.returncode, not problems) == (is_open, is_open)
