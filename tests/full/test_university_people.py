"""Who may log in where, and accounts that follow Samba's Active Directory."""

import secrets
import shlex

import pytest

from in_lab import attempt, on
from motley.lab import outside
from motley.waiting import wait_until
from university import FIVE_MINUTES, as_user, log_in, members, new_user, running, samba, state, stopped

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("university")]
SSH = "ssh -n -o BatchMode=yes"
SUBMIT = "sbatch --test-only --wrap true"


def one_round():
    return attempt("ctl1", "motley-members")


@pytest.fixture
def person():
    yield (made := f"new{secrets.token_hex(3)}")
    attempt(outside.NAME, f"samba-tool user delete {made}")


@pytest.mark.parametrize(
    ("user", "hosts"),
    [
        ("user1", ["login1", "web1"]),
        ("admin1", ["login1", "web1", "ctl1", "db1", "cas001", "rtr1"]),
        ("outsider1", []),
    ],
)
def test_each_logs_in_only_where_they_may(user, hosts):
    tried = ["login1", "web1", "ctl1", "db1", "cas001", "rtr1"]
    assert [host for host in tried if not log_in(user, host).returncode] == hosts


def test_user_reaches_the_nodes_of_their_job_and_no_other():
    with running("user1", "--nodelist=cas001") as job:
        assert f"job_{job}/" in as_user("user1", f"{SSH} cas001 cat /proc/self/cgroup")
        assert log_in("user1", "cas001").returncode == 0
        assert attempt("login1", f"{SSH} cas002 true", "user1").returncode == 255
        assert attempt("login1", f"{SSH} cas001 true", "user2").returncode == 255


def test_login_nodes_share_a_host_key_and_limit_each_user():
    keys = {on("web1", f"ssh-keyscan -q -t ed25519 {host}").split()[-1] for host in ("login1", "login2")}
    assert len(keys) == 1
    limit = log_in("user1", "login2", "systemctl show --value --property=MemoryMax user-$UID.slice")
    assert int(limit.stdout) == 32 * 2**30


def test_disabled_account_cannot_log_in_or_submit(person):
    new_user(person, "hpc-users", "hpc-p2")
    one_round()
    assert (log_in(person, "login1").returncode, person in members("hpc-p2")) == (0, True)
    samba(f"user disable {person}")
    one_round(), one_round()
    assert (log_in(person, "login1").returncode, person in members("hpc-p2")) == (255, False)


def test_timer_admits_a_new_project_and_lets_a_leavers_job_finish(person):
    attempt(outside.NAME, "samba-tool group add hpc-p3")
    new_user(person, "hpc-users", "hpc-p3")
    wait_until(lambda: not log_in(person, "login1", SUBMIT).returncode, "a first job", FIVE_MINUTES)
    assert as_user(person, "stat -c '%U %a' ~") == f"{person} 700"
    with running(person) as job:
        assert state(job, "Account") == "hpc-p3"
        samba(f"group removemembers hpc-p3 {person}")
        wait_until(lambda: attempt("login1", SUBMIT, person).returncode, "a refusal", FIVE_MINUTES)
        one_round()
        assert state(job) == "RUNNING"
    one_round()
    assert members("hpc-p3") == []


def test_members_count_through_a_nested_group_and_a_primary_one(person):
    samba(f"group add '{(inner := f'lab (of) {person}')}'")
    new_user(person, shlex.quote(inner))
    try:
        for group in ("hpc-users", "hpc-p2"):
            samba(f"group addmembers {group} '{inner}'")
        one_round()
        assert person in members("hpc-p2")
        samba(f"user setprimarygroup {person} '{inner}'")
        one_round(), one_round()
        assert person in members("hpc-p2")
    finally:
        attempt(outside.NAME, f"samba-tool user delete {person}; samba-tool group delete '{inner}'")


def test_project_starts_without_a_complaint_and_ends_when_the_admin_agrees(draft, person):
    with stopped("ctl1", "motley-members.timer motley-members.service"):
        samba(f"group add {(group := f'hpc-p{person}')}")
        samba(f"group addmembers {group} user2")
        try:
            result = one_round()
            assert (result.returncode, result.stderr, members(group)) == (0, "", ["user2"])
            job = as_user("user2", f"sbatch --parsable --wait -A {group} -t1 -o /dev/null --wrap true")
        finally:
            samba(f"group delete {group}")
        one_round()
        assert members(group) == ["user2"]
        draft.apply("ctl1", flags=["--allow", "empty-groups"])
        assert on("ctl1", f"sacctmgr -nP show association account={group}") == ""
        assert on("ctl1", f"sacct -nPX --jobs={job} --format=account,user") == f"{group}|user2"
        assert one_round().returncode == 0


def test_emptied_group_removes_nobody_until_the_admin_agrees(draft):
    samba("group removemembers hpc-p1 user1,user2")
    try:
        assert "the group hpc-p1 has no members, so nobody leaves hpc-p1" in one_round().stderr
        assert members("hpc-p1") == ["user1", "user2"]
        draft.apply("ctl1", flags=["--allow", "empty-groups"])
        assert members("hpc-p1") == []
    finally:
        samba("group addmembers hpc-p1 user1,user2")
        one_round()
    assert members("hpc-p1") == ["user1", "user2"]


def test_plan_names_an_account_that_the_directory_lacks(draft):
    draft.data["partitions"]["chem"]["accounts"] = ["chem", "hpc-p99"]
    (obstacle,) = draft.report("plan", "ctl1", status=1)["obstacles"]
    assert 'partitions.chem.accounts: no account "hpc-p99"' in obstacle["text"]


def test_plan_names_a_group_whose_at_sign_is_forgotten(draft):
    draft.data["policy"]["accounts"]["chem"]["users"] = "chem-hpc"
    (obstacle,) = draft.report("plan", "ctl1", status=1)["obstacles"]
    assert 'chem-hpc is a group of the directory, not a user; write "@chem-hpc"' in obstacle["text"]


def test_logins_and_jobs_go_on_while_the_directory_is_down(person):
    new_user(person, "hpc-users", "hpc-p2")
    one_round()
    assert log_in(person, "login1").returncode == 0
    before = members("hpc-p2")
    with stopped(outside.NAME, "samba-ad-dc"):
        for host in ("login1", "ctl1", "gen01"):
            on(host, "sss_cache --everything")
        assert "the directory does not answer" in one_round().stderr
        assert members("hpc-p2") == before
        # That node has never heard of the user.
        result = log_in(person, "login1", "srun --quiet --nodelist=gen01 id -un")
        assert result.stdout == f"{person}\n", result.stderr
        assert log_in("outsider1", "login1").returncode == 255
    for host in ("login1", "ctl1", "gen01"):
        on(host, "systemctl restart sssd")


def test_host_joins_although_the_domain_controller_has_a_wrong_reverse_name(draft):
    address = draft.data["mail"]["relay"]
    on("rtr2", f"echo {address} wrong.invalid >>/etc/hosts")
    on("rtr2", "systemctl stop sssd; rm /etc/krb5.keytab /var/lib/sss/*/*.ldb")
    try:
        draft.apply("rtr2")
        assert "hpc-p2" in on("rtr2", "id user3")
    finally:
        on("rtr2", "sed /wrong.invalid/d /etc/hosts >/run/hosts; cat /run/hosts >/etc/hosts")
