"""Motley's own evaluation gives what Ansible's would, and uses only Ansible's public names."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from ansible.template import trust_as_template

from motley.applying.probe import probing_evaluator, rendering_evaluator
from motley.engine.evaluate import Evaluator
from motley.engine.playbook import ansible_environment
from motley.engine.secrets import SecretStore
from motley.model.load import find_site, load_site
from motley.paths import COLLECTIONS
from sites import TINY, load

CHECKOUT = COLLECTIONS.parent
# Ansible's guide for plugins gives them these.
FOR_PLUGINS = r"self\._(task|connection|templar|loader|display)\."


def test_nothing_private_of_ansibles_is_used():
    files = [file for folder in ("src/motley", "plugins") for file in (CHECKOUT / folder).rglob("*.py")]
    users = [file for file in files if re.search(r"(?m)^\s*(from|import) ansible[ .]", file.read_text())]
    assert len(users) > 10
    for file in users:
        text = re.sub(FOR_PLUGINS, "plugin.", file.read_text())
        assert not re.search(r"(?<!\bself)\._[a-z]|from ansible\S* import .*\b_|method-assign", text), file


@pytest.mark.parametrize("name", ["lab", "campus", "university"])
def test_remembered_results_are_those_of_a_plain_templar(name):
    site = load_site(find_site(name))
    remembering, plain = rendering_evaluator(site), Evaluator(site, {"motley_hides_secrets": True})

    def found(evaluator, host):
        return [
            (
                state.declared,
                [state.content(file) for file in state.files if not (file.absent or file.secret)],
            )
            for state in evaluator.states(host.name)
            # Its settings hold the public half of a key.
            if state.name != "backup"
        ]

    for hosts in site.profiles.values():
        for host in hosts[:2]:
            assert found(remembering, host) == found(plain, host), host.name


def test_remembered_template_keeps_its_settings_and_takes_new_values(tmp_path):
    evaluator = probing_evaluator(load(tmp_path, TINY))

    def rendered(text, value, **options):
        return evaluator.templar({"value": value}).template(trust_as_template(text), **options)

    joining = r"{{ value | join('\t') }}"
    assert [rendered(joining, value) for value in ("ab", "cd")] == [r"a\tb", r"c\td"]
    assert rendered(joining, "ab", escape_backslashes=False) == "a\tb"
    assert [rendered("is {{ value }}", value) for value in (1, True, 1.0)] == ["is 1", "is True", "is 1.0"]
    assert rendered("{{ value }}", [trust_as_template("{{ omit }}"), "{{ text }}"]) == ["{{ text }}"]
    assert rendered("{{ value.a }}", {"a": 1, "b": trust_as_template("{{ missing }}")}) == 1


def test_value_that_is_encrypted_in_place_is_read(tmp_path, motley):
    site = load(tmp_path, TINY)
    (store := SecretStore.of(site)).ensure_password()
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt_string", "--name=chrony_options"]
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_bytes(
        subprocess.run(
            [*vault, f"--vault-password-file={store.password_file}", "--", "-F 2"],
            env=ansible_environment(),
            input=b"",
            capture_output=True,
            check=True,
        ).stdout
    )
    status, _, err = motley("render", "--site", tmp_path, "--hosts", "node1", "--out", tmp_path / "out")
    assert status == 0, err
    assert "-F 2" in (tmp_path / "out/node1/etc/default/chrony").read_text()
