import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sites import TINY, tiny_with, write

CHECKOUT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    "words",
    [
        "aply",
        "check apply",
        "apply --site campus --dry",
        "apply --site campus --version",
        "apply --site campus -- x",
        "show --site campus --hosts=",
        "show --site campus --hosts",
        "show --site campus --hosts cas999",
        "show --site campus --hosts cas[9-1]",
        "check --site nowhere",
        "render --site campus",
        "eject --site campus",
        "import-slurm",
        "import-slurm --conf nowhere --site nowhere",
        "apply --site campus",
        "verify --site campus",
        "secret.set --site campus --name other",
        "lab.shell",
    ],
)
def test_bad_input_exits_2_with_a_message(motley, words):
    status, output, errors = motley(*words.split())
    assert (status, output) == (2, "")
    assert errors.strip()


@pytest.mark.parametrize("words", ["--help", "schema"])
def test_a_closed_pipe_gets_no_traceback(words):
    reader, writer = os.pipe()
    os.close(reader)
    program = Path(sys.executable).with_name("motley")
    done = subprocess.run([program, words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_help_runs_nothing(motley):
    status, output, _ = motley("apply", "--site", "campus", "-h")
    assert (status, "--hosts" in output) == (0, True)


@pytest.mark.parametrize(
    ("words", "status"),
    [("check --site campus", 0), ("--dry init --site {}", 2), ("show --site campus --hosts=", 2)],
)
def test_invoke_runs_the_same_tasks(tmp_path, words, status):
    command = [sys.executable, "-m", "invoke", *words.format(tmp_path / "new").split()]
    assert subprocess.run(command, cwd=CHECKOUT, capture_output=True).returncode == status
    assert not (tmp_path / "new").exists()


def test_check_reports_as_json(motley, tmp_path):
    file = write(tmp_path, TINY.replace("groups: [nodes]", "groups: [node]"))
    status, output, _ = motley("check", "--site", tmp_path, "--json")
    assert status == 2
    assert json.loads(output)["errors"] == [
        {
            "file": str(file),
            "line": 15,
            "key": "partitions.main.groups",
            "problem": 'no group "node"',
            "cure": 'did you mean "nodes"?',
            "severity": "error",
        }
    ]


def test_init_starts_a_valid_site_and_overwrites_none(motley, tmp_path):
    site = tmp_path / "2 My Cluster"
    assert motley("init", "--site", site)[0] == 0
    assert motley("check", "--site", site)[1] == "mycluster is valid: 4 hosts, 1 partition\n"
    (site / "cluster.yml").write_text("mine")
    assert motley("init", "--site", site)[0] == 2
    assert (site / "cluster.yml").read_text() == "mine"


def test_show_folds_hosts_by_type_and_prints_text_as_it_is(motley, tmp_path):
    write(tmp_path, tiny_with("overrides: {node3: {offline: '[red]fan[/red] :smile:'}}"))
    output = motley("show", "--site", tmp_path)[1]
    assert "node[1-2]" in output
    assert "offline: [red]fan[/red] :smile:" in output


def test_hosts_takes_groups_and_hostlists(motley):
    shown = json.loads(motley("show", "--site", "campus", "--hosts", "login,kp[001-002]", "--json")[1])
    assert list(shown["hosts"]) == ["login1", "login2", "kp001", "kp002"]
    assert shown["hosts"]["kp001"]["partitions"] == ["arm", "any", "debug"]


def test_lab_up_without_root_says_why_and_what_works(motley, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    status, _, errors = motley("lab.up")
    assert status == 1
    assert "needs root" in errors
    assert "offline: check, show and render" in errors


def test_check_warns_of_variables_that_would_be_ignored(motley, tmp_path):
    write(tmp_path, TINY)
    (tmp_path / "group_vars").mkdir()
    variables = "munge_keys: !vault x\nmunge_key: y\nmy_role_key: z\nmotley_host: {}\n"
    (tmp_path / "group_vars/all.yml").write_text(variables)
    warnings = json.loads(motley("check", "--site", tmp_path, "--json")[1])["warnings"]
    assert [(each["line"], each["key"]) for each in warnings] == [(1, "munge_keys"), (4, "motley_host")]
    assert warnings[0]["cure"] == 'did you mean "munge_key"?'


def test_verify_draws_no_warning_from_ansible(tmp_path):
    write(tmp_path, tiny_with("example: false"))
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("ansible_ssh_executable: /bin/false")
    # In a process of its own, where the checks are the first to import Ansible.
    command = [Path(sys.executable).with_name("motley"), "verify", "--site", tmp_path, "--hosts", "node1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "checking node1" in result.stderr, "WARNING" in result.stderr) == (
        1,
        True,
        False,
    )
