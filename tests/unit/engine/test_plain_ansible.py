"""The collection under Ansible's own commands."""

import json
import subprocess

import pytest

from motley.engine.playbook import ansible_environment
from sites import TINY, tiny_with, write


def ansible(*words):
    environment = ansible_environment() | {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "false"}
    command = list(map(str, words))
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_inventory_has_site_groups_and_role_groups(tmp_path):
    changes = "{overrides: {node2: {offline: fan}}, groups: {nas: {hosts: nas1, managed: false}}}"
    listed = json.loads(
        ansible("ansible-inventory", "-i", write(tmp_path, tiny_with(changes)), "--list").stdout
    )
    assert listed["nodes"] == {"hosts": ["node1", "node2", "node3"]}
    assert listed["motley_slurmd"] == {"children": ["nodes"]}
    assert listed["motley_offline"] == {"hosts": ["node2"]}
    assert sorted(listed["motley_managed"]["children"]) == ["head", "nodes"]
    assert "StrictHostKeyChecking=yes" in json.dumps(listed["_meta"]["hostvars"]["node1"])


@pytest.mark.parametrize(
    ("text", "told"),
    [(TINY, "is an example"), (TINY.replace("controller, ", ""), "no controller")],
    ids=["", ""],
)
def test_playbook_fails_on_an_example_or_a_broken_site(tmp_path, text, told):
    result = ansible("ansible-playbook", "-i", write(tmp_path, text), "motley.hpc.site")
    assert result.returncode != 0
    assert told in " ".join((result.stdout + result.stderr).split())


def test_example_gets_no_lock_where_a_limit_leaves_out_the_opening_checks(tmp_path):
    site = write(tmp_path, tiny_with("ssh: {config: /nonexistent}"))
    result = ansible("ansible-playbook", "-i", site, "motley.hpc.site", "--limit", "node1")
    assert (result.returncode, "never connected to" in result.stdout) == (2, True)


def test_example_is_refused_even_by_an_ad_hoc_command(tmp_path):
    # Were the guard to fail, this would run here and succeed, with no connection made.
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("ansible_connection: local")
    site = write(tmp_path, tiny_with("ssh: {config: /nonexistent}"))
    result = ansible("ansible", "-i", site, "node1", "-m", "ping")
    assert (result.returncode, "never connected to" in result.stdout) == (4, True)
