"""Accounting and policy: what is refused, what is derived, and what is changed."""

import importlib.util
from datetime import datetime
from ipaddress import IPv4Network
from types import SimpleNamespace

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.policy import (
    difference,
    plan,
    reservations,
    sacctmgr,
    stored,
)
from motley.derive.policy import policy_table, verifying_user
from motley.derive.slurm import slurm_tables
from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore
from motley.lab.rehearsal import write_miniature
from motley.model.errors import BadInput
from samples import CHECKOUT
from sites import diagnostics, load, tiny_with

ACCOUNTED = tiny_with("""
groups: {head: {roles: [controller, login, database]}}
overrides: {node3: {gpus: {type: A100, count: 2}}}
policy: {accounts: {sci: {users: alice}}}
""")


def with_policy(text):
    return tiny_with(f"policy: {text}", ACCOUNTED)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("{accounts: {Bio: {}}}", "a-z, 0-9"),
        ("{accounts: {root: {}}}", "Slurm's own account"),
        ("{accounts: {a: {parent: scii}}}", 'did you mean "sci"'),
        ("{accounts: {a: {parent: b}, b: {parent: a}}}", "a would be above itself"),
        ("{accounts: {a: {description: it's}}}", "without quotes"),
        ("{accounts: {a: {users: ['x set y=1']}}}", "is not a user's name"),
        ("{accounts: {a: {coordinators: carol}}}", "carol is in no account"),
        ("{accounts: {a: {qos: fast}}}", '"fast"'),
        ("{qos: {low: {}}, accounts: {a: {default_qos: low}}}", "is not among its QOS, normal"),
        ("{accounts: {a: {}}, users: {alice: {default_account: a}}}", 'alice is not in "a"'),
        ("{accounts: {a: {total: {gpus: {h100: 1}}}}}", 'no node has GPUs of the type "h100"'),
        ("{accounts: {a: {total: {licences: {x: 1}}}}}", 'no licence "x"'),
        ("{qos: {a: {preempts: normal}}}", "Slurm would ignore this"),
        ("{preemption: {by: qos}}", "no QOS preempts another"),
        ("{preemption: {by: partition}}", "no partition can preempt another"),
        ("{preemption: {by: qos}, qos: {a: {preempts: b}, b: {preempts: a}}}", "a preempts b preempts a"),
        (
            "{preemption: {mode: suspend, grace_time: 1m}, qos: {a: {preempts: normal}}}",
            "suspends a job at once",
        ),
        ("{priority: {qos: 0}, qos: {a: {priority: 5}}}", "Slurm would ignore this"),
        ("{backfill: {window: 31d}}", "over 30 days"),
        ("{backfill: {enabled: false, jobs: 5}}", "has no effect"),
        ("{licences: {x: 0}}", "too small"),
        ("{licences: {x: {count: 1, feature: X}}}", "without `flexlm`"),
        ("{reservations: {r: {hosts: head1, users: alice}}}", "no compute node or group head1"),
        ("{reservations: {r: {hosts: nodes}}}", "either `users` or `accounts`"),
        ("{reservations: {r: {hosts: nodes, users: alice, start: 9:00}}}", "has no end"),
        (
            "{reservations: {r: {hosts: nodes, users: alice, start: 9:00, duration: 1d}}}",
            "reaches its next start",
        ),
        ("{reservations: {r: {hosts: nodes, users: alice, start: 9am, duration: 1h}}}", "is not a start"),
    ],
)
def test_error_is_reported_once(tmp_path, policy, expected):
    (found,) = diagnostics(tmp_path, with_policy(policy))
    assert expected in str(found)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ("policy: {accounts: {a: {users: x}}}", "give one host the role database"),
        ("groups: {nodes: {roles: [compute, database]}}", "give it to one host"),
        (
            "{groups: {head: {roles: [controller, database]}}, accounting: {slurmdbd: {StoragePass: x}}}",
            "secret.set",
        ),
        ("{slurm: {PriorityType: priority/basic}, policy: {priority: {age: 1}}}", "sets this too"),
    ],
)
def test_error_outside_the_policy(tmp_path, changes, expected):
    (found,) = diagnostics(tmp_path, tiny_with(changes))
    assert expected in str(found)


def test_slurm_conf_tracks_what_limits_can_name_and_keeps_the_sites_own_options(tmp_path):
    text = with_policy("{licences: {ansys: 2, matlab: {count: 5, flexlm: 27000@lic}}, backfill: {jobs: 9}}")
    text = tiny_with(
        "{partitions: {main: {max_time: 7d}}, slurm: {SchedulerParameters: 'bf_resolution=5,defer'}}", text
    )
    settings = slurm_tables(load(tmp_path, text))["settings"]
    assert settings["AccountingStorageTRES"] == "gres/gpu,gres/gpu:a100,license/ansys,license/matlab@flexlm"
    assert settings["SchedulerParameters"] == "bf_window=10080,bf_resolution=5,bf_max_job_test=9,defer"
    assert (settings["Licenses"], settings["AccountingStorageEnforce"]) == (
        "ansys:2",
        "associations,limits,qos",
    )


def test_site_without_accounts_refuses_no_user(campus):
    assert "AccountingStorageEnforce" not in slurm_tables(campus)["settings"]


def test_verify_has_a_user_with_an_account(tmp_path):
    site = load(tmp_path, tiny_with("users: {local: {bob: {uid: 2002}}}", ACCOUNTED))
    assert f"motley-verify/{verifying_user(site)}" in policy_table(site)["database"]["member"]
    site = load(tmp_path, tiny_with("users: {local: {bob: {uid: 2002}, alice: {uid: 2001}}}", ACCOUNTED))
    assert (verifying_user(site), [*policy_table(site)["database"]["account"]]) == ("alice", ["sci"])


def test_parents_come_first_and_every_qos_list_holds_its_default(tmp_path):
    tree = "{low: {parent: mid, qos: [a]}, mid: {parent: top, qos: [a, b]}, top: {qos: [b, a]}}"
    text = "{qos: {a: {}, b: {}}, accounts: " + tree + "}"
    accounts = policy_table(load(tmp_path, with_policy(text)))["database"]["account"]
    assert [(name, each["defaultqos"]) for name, each in accounts.items() if "qoslevel" in each] == [
        ("top", "b"),
        ("mid", "b"),
        ("low", "a"),
    ]


def test_password_is_only_in_a_secret_file_and_stays_whole(tmp_path):
    site = load(tmp_path, tiny_with("accounting: {server: {host: db1}}", ACCOUNTED))
    with pytest.raises(BadInput, match="no double quote"):
        SecretStore.of(site).write("database_password", b'a"b')
    SecretStore.of(site).write("database_password", b"a b#'c\n")
    states = {state.name: state for state in Evaluator(site).states("head1")}
    (file,) = (file for file in states["slurmdbd"].files if file.secret)
    assert {'StoragePass="a b\\#\'c"', "StorageHost=db1"} <= {
        *states["slurmdbd"].content(file).decode().splitlines()
    }
    assert "mariadb" not in states


def test_miniature_asks_no_outside_server(tmp_path):
    text = with_policy(
        "{licences: {m: {count: 5, flexlm: 1@lic1}}, reservations: {r: {hosts: node2, accounts: sci}}}"
    )
    site = load(
        tmp_path / "site",
        tiny_with("accounting: {server: {host: db1}, slurmdbd: {StorageBackupHost: db2}}", text),
    )
    small, _ = write_miniature(site, tmp_path / "small", IPv4Network("10.213.47.0/24"))
    assert not any(name in small.file.read_text() for name in ("lic1", "db1", "db2"))
    assert policy_table(small)["reservations"]["r"]["nodes"] == "node2"


def entities(**kinds):
    return {kind: kinds.get(kind, {}) for kind in difference.KINDS}


LIVE = entities(
    qos={"normal": {}, "hand": {}},
    account={"a": {"parent": "root", "fairshare": "5", "maxjobs": "2"}, "b": {"parent": "a"}},
    member={"root/root": {}, "a/x": {}, "b/x": {}, "b/y": {}},
    user={
        "root": {"adminlevel": "administrator"},
        "x": {"defaultaccount": "b"},
        "y": {"defaultaccount": "b"},
    },
)
WANTED = entities(account={"a": {"parent": "root"}}, member={"a/x": {}})


def sentences(record, pruned=()):
    return [
        each.sentence()
        for each in sacctmgr.batches(difference.differences(WANTED, LIVE, record, set(pruned)))
    ]


def test_only_what_the_site_once_stated_is_taken_back():
    assert sentences({}) == []
    assert sentences({"account": {"a": ["fairshare"]}, "member": {"b/x": []}}) == [
        "change account a: no fairshare",
        "change user x: defaultaccount=a",
        "remove user x of b",
    ]


def test_prune_spares_only_slurms_own():
    assert sentences({}, difference.KINDS) == [
        "change account a: no fairshare, no maxjobs",
        "change user x: defaultaccount=a",
        "remove user x,y of b",
        "remove account b",
        "remove QOS hand",
    ]


def test_account_with_a_hand_made_user_is_not_removed():
    changes = difference.differences(WANTED, LIVE, {"account": {"b": []}, "member": {"b/x": []}}, set())
    (problem,) = difference.left_behind(changes, LIVE)
    assert problem.startswith("the account b holds y")


@pytest.mark.parametrize(
    ("name", "key", "reaches"),
    [
        ("top", "qoslevel", True),
        ("top", "fairshare", False),
        ("low", "maxwall", False),
        ("low", "parent", True),
    ],
)
def test_slurmctld_rereads_only_what_sub_accounts_inherit(name, key, reaches):
    live = entities(account={"top": {"parent": "root"}, "low": {"parent": "top"}})
    change = difference.Change("set", "account", name, ((key, "1"),))
    assert difference.reaches_sub_accounts([change], live) == reaches


def test_any_number_of_new_users_is_one_command():
    wanted = entities(
        account={f"n{i}": {"parent": "root", "fairshare": str(i)} for i in range(50)},
        member={f"n{i % 50}/u{i}": {} for i in range(500)},
    )
    batches = sacctmgr.batches(difference.differences(wanted, LIVE, {}, set()))
    assert sacctmgr.script(batches, "c", "/f") == "load file=/f\n"
    assert sacctmgr.additions(batches, "c").count("User - ") == 500


def test_stored_limits_are_read_in_the_sites_units():
    row = {
        "grptres": "cpu=3000,gres/gpu:a100=1,mem=1.50T",
        "maxwall": "1-01:30:00",
        "gracetime": "00:00:00",
        "flags": "NoDecay",
    }
    assert stored.fields(row, tuple(row)) == {
        "grptres cpu": "3000",
        "grptres gres/gpu:a100": "1",
        "grptres mem": "1572864",
        "maxwall": "1530",
    }


@pytest.mark.parametrize(
    ("repeat", "day", "start"),
    [("DAILY", None, 27), ("WEEKDAY", None, 28), ("WEEKEND", None, 27), ("WEEKLY", 5, 2)],
)
def test_reservation_starts_at_its_next_turn(repeat, day, start):
    saturday_noon = datetime(2026, 12, 26, 12)
    assert (
        reservations.next_start({"clock": "09:00", "repeat": repeat, "day": day}, saturday_noon).day == start
    )


@pytest.mark.parametrize(
    ("first", "second", "meet"),
    [
        ("", "start: sun 3:00, duration: 1m", True),
        ("start: 9:00, duration: 2h", "start: 11:00, duration: 22h", False),
        ("start: 9:00, duration: 2h", "start: wed 10:59, duration: 1h", True),
        ("start: 9:00, duration: 8h, repeat: weekdays", "start: 9:00, duration: 8h, repeat: weekends", False),
        ("start: 0:30, duration: 1h, repeat: weekdays", "start: sun 23:00, duration: 2h", True),
    ],
)
def test_check_and_plan_agree_on_which_reservations_overlap(tmp_path, first, second, meet):
    def site_text(node):
        entries = f"a: {{hosts: node1, users: alice, {first}}}, b: {{hosts: {node}, users: alice, {second}}}"
        return tiny_with(f"policy: {{reservations: {{{entries}}}}}", ACCOUNTED)

    assert ["at the same time as a" in str(each) for each in diagnostics(tmp_path, site_text("nodes"))] == [
        True
    ] * meet
    slurm = SimpleNamespace(expand=lambda nodes: {"node1"})
    stated = policy_table(load(tmp_path, site_text("node2")))["reservations"]
    planned = {name: plan._stated_reservation(slurm, each) for name, each in stated.items()}
    assert (
        len(plan.PolicyPlan(plan.Followed({}), {}, [], {}, planned, [("create", "b", [])]).refusals) == meet
    )


def test_lmstat_is_read_by_feature():
    spec = importlib.util.spec_from_file_location("licences", CHECKOUT / "roles/policy/files/licences.py")
    spec.loader.exec_module(licences := importlib.util.module_from_spec(spec))
    report = """
    Users of MATLAB:  (Total of 8 licenses issued;  Total of 6 licenses in use)
    Users of one:  (Total of 1 license issued;  Total of 1 license in use)
    Users of float:  (Total of 4 licenses issued;  Total of 1 floating non-reserved license in use)
    Users of locked:  (Uncounted, node-locked)
    """
    assert licences.free_by_feature(report) == {"matlab": 2, "one": 0, "float": 3}
