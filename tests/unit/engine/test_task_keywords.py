"""The fast way evaluates a task as Ansible would, or leaves it to Ansible."""

from dataclasses import replace

import pytest
from ansible.parsing.dataloader import DataLoader

from motley.applying.probe import CheckRun, TaskResult, probing_evaluator
from motley.engine.steps import Steps
from sites import TINY, load

CALL = "motley.hpc.authselect: {profile: \"{{ wanted | default('plain') }}\"}"


@pytest.fixture
def steps_with(tmp_path):
    """The steps of roles that have these tasks: each one's `profile`, or None where Ansible runs it."""
    evaluator = probing_evaluator(load(tmp_path, TINY))

    def steps(**tasks_by_role):
        for role, tasks in tasks_by_role.items():
            (file := tmp_path / f"{role}.yml").write_text("".join(f"- {{{task}}}\n" for task in tasks))
            loaded = DataLoader().load_from_file(str(file), trusted_as_template=True)
            evaluator.roles[role] = replace(evaluator.roles[role], tasks=loaded)
        found = Steps(evaluator)
        by_host = [
            [step.arguments.get("profile") for step in found.of_host(host) if step.role in tasks_by_role]
            for host in ("node1", "node2")
        ]
        return by_host[0] if by_host[0] == by_host[1] else by_host

    return steps


@pytest.mark.parametrize(
    ("when", "steps"),
    [
        ("[1 < 2, true]", ["plain"]),
        ("[]", ["plain"]),
        ("[1 < 2, 2 < 1]", []),
        ("[missing is defined, missing > 1]", []),
        ("[true, inventory_hostname == 'node2']", [[], ["plain"]]),
    ],
)
def test_list_of_conditions_must_all_hold(steps_with, when, steps):
    assert steps_with(names=[f"{CALL}, when: {when}"]) == steps


@pytest.mark.parametrize(
    "keyword",
    [
        "vars: {wanted: other}",
        "register: wanted",
        "loop: [1]",
        "with_items: [1]",
        "delegate_to: head1",
        "run_once: true",
        "notify: restart",
        "failed_when: false",
        "changed_when: true",
        "check_mode: false",
        "environment: {A: b}",
        "become_user: alice",
        "args: {profile: other}",
        "tags: [never]",
    ],
)
def test_task_with_another_keyword_and_all_after_it_run_through_ansible(steps_with, keyword):
    assert steps_with(names=[CALL, f"{CALL}, {keyword}", CALL]) == ["plain", None]


@pytest.mark.parametrize(
    "task",
    [
        f"{CALL}, register: wanted",
        "ansible.builtin.set_fact: {wanted: other}",
        "block: [{command: id, register: wanted}]",
    ],
)
def test_later_role_that_reads_what_a_task_sets_runs_through_ansible(steps_with, task):
    assert steps_with(names=[task], chrony=[CALL]) == [None, None]


def test_variable_that_only_ansible_may_load_is_no_error(steps_with):
    reader = 'motley.hpc.authselect: {profile: "{{ loaded }}"}'
    assert steps_with(names=["include_vars: more.yml"], chrony=[reader], munge=[CALL]) == [
        None,
        None,
        "plain",
    ]


def test_plays_after_one_that_cannot_be_foreseen_run_too():
    found = [
        TaskResult(module, {}, f"play{n}", {"changes": []}) for n, module in enumerate(["state", "", "state"])
    ]
    assert CheckRun(found).stale_plays == ["play1", "play2"]
