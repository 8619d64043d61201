"""The fast way's parts that need no host."""

import json

import pytest

from motley.applying.probe import CheckRun, TaskResult, probing_evaluator
from motley.derive.changes import slurm_changes
from motley.engine.steps import Steps
from motley.model.load import find_site, load_site
from motley.model.rules.routes import needed_routers
from sites import ROUTED, TINY, load, routed_with, write

# Their keys are made up anew at each evaluation.
MADE_UP = ("munge", "backup")


def test_slurm_changes_are_told_by_node_whatever_the_folding():
    before = "MpiDefault=pmix\nNodeName=n[1-3] NodeAddr=10.0.0.[1-3] CPUs=2\n"
    before += "PartitionName=a Nodes=n[1-3]\nit's broken"
    after = "MaxArraySize=9\nNodeName=n2 NodeAddr=10.0.0.2 CPUs=2\n"
    after += 'NodeName=n[3-4] NodeAddr=10.0.0.[3-4] CPUs=4 Comment="a b"'
    found = slurm_changes(before, after)
    assert found["nodes"] == {
        "added": "n4",
        "removed": "n1",
        "changed": [{"names": "n3", "differences": ["CPUs: 2 -> 4", "Comment: unset -> a b"]}],
    }
    assert found["partitions"]["removed"] == "a"
    assert found["settings"] == ["MpiDefault: pmix -> unset", "MaxArraySize: unset -> 9"]


@pytest.mark.parametrize(
    "options",
    [
        "-F 1",
        "{{ inventory_hostname }}",
        "{{ by_way_of }}",
        "{{ ansible_host }}",
        "{{ hostvars[inventory_hostname].inventory_hostname_short }}",
        "{{ lookup('vars', 'inventory_' ~ 'hostname') }}",
        "{{ vars['inventory_' ~ 'hostname'] }}",
        "{{ lookup('template', inventory_dir ~ '/own.j2') }}",
        "{{ only_here | default('') }}",
    ],
)
def test_shared_evaluation_gives_each_host_what_its_own_would(tmp_path, options):
    for name, text in {
        "group_vars/all.yml": json.dumps(
            {"chrony_options": options, "by_way_of": "{{ inventory_hostname }}"}
        ),
        "host_vars/node2.yml": "only_here: x",
        "own.j2": "{{ inventory_hostname }}",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    site = load(tmp_path, routed_with("{}") if options == "-F 1" else TINY)
    evaluator = probing_evaluator(site)

    def second(shares):
        steps = Steps(evaluator)
        first = {step.role: step.arguments for step in steps.of_host("node1")} if shares else {}
        return first, [step for step in steps.of_host("node2") if step.role not in MADE_UP]

    first, shared = second(True)
    assert shared == second(False)[1]
    (chrony,) = (step for step in shared if step.role == "chrony")
    assert (chrony.arguments is first["chrony"]) == (options == "-F 1")
    assert not (tmp_path / "secrets").exists()


def test_values_in_common_give_way_to_a_hosts_own(tmp_path):
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/node3.yml").write_text("slurmd_prefix: /opt/own\nlnet_ping_wait: 7")
    site = load(tmp_path, ROUTED)
    evaluator = probing_evaluator(site)
    shared = Steps(evaluator)
    for name in site.hosts:
        found, alone = (
            [step for step in steps.of_host(name) if step.role not in MADE_UP]
            for steps in (shared, Steps(evaluator))
        )
        assert found == alone
        assert ("/opt/own/sbin/slurmd" in str(found)) == (name == "node3")


def test_users_are_evaluated_once_except_where_their_homes_are_made():
    steps = Steps(probing_evaluator(load_site(find_site("lab"))))
    head, first, second = (
        next(step.arguments for step in steps.of_host(name) if step.role == "users")
        for name in ("head1", "cpu1", "cpu2")
    )
    assert first is second
    homes = [[user["make_home_at"] for user in json.loads(each["state"])["users"]] for each in (head, first)]
    assert (all(homes[0]), any(homes[1])) == (True, False)


def test_roles_after_an_install_run_too_but_not_those_after_a_file():
    def stale(*changes):
        found = [TaskResult("state", {}, f"play{n}", {"changes": [*each]}) for n, each in enumerate(changes)]
        return CheckRun(found).stale_plays

    assert stale([], ["write /etc/hosts"], []) == ["play1"]
    assert stale([], ["install munge"], []) == ["play1", "play2"]
    assert stale([], ["start home.mount"], []) == ["play1", "play2"]


def test_router_is_needed_once_its_fellow_is_down(tmp_path):
    site = load(tmp_path, ROUTED)
    assert (needed_routers(site, ()), needed_routers(site, {"rtr1"})) == ({}, {"rtr2": "node[1-3]"})


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["plan"], "is an example"),
        (["roll"], "is an example"),
        (["replace", "--host", "node1"], "is an example"),
        (["replace", "--host", "node11"], 'did you mean "node1"'),
        (["apply", "--wait", "soon"], "--wait"),
        (["roll", "--batch", "0"], "--batch"),
    ],
)
def test_bad_input_is_refused_before_any_connection(motley, tmp_path, words, told):
    status, _, err = motley(*words, "--site", write(tmp_path, TINY))
    assert (status, told in err) == (2, True), err
