"""Motley connects as Ansible does. A stand-in for ssh records its arguments, and connects to nothing."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from ansible.parsing.vault import VaultLib

from motley.applying.probe import probing_evaluator
from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore
from motley.lab.network import SPARE_SUBNETS
from motley.lab.rehearsal import write_miniature
from motley.model.errors import BadInput
from programs import plain_environment
from sites import TINY, load, tiny_with

STAND_IN = f"""#!{sys.executable}
import json, sys
print(json.dumps(sys.argv[1:]), file=open(sys.argv[0] + ".calls", "a"))
sys.exit(255)
"""
CONNECT = """
import json, pathlib, sys
from motley.engine.evaluate import Evaluator
from motley.model.load import load_site
host = Evaluator(load_site(pathlib.Path(sys.argv[1]))).connect("node1")
"""
# Motley's calls take no password or terminal, and by default no compression.
OWN_SETTINGS = ("batchmode", "compression", "numberofpasswordprompts", "requesttty")


def site_with(folder, variables, ssh=None):
    (folder / "group_vars").mkdir(parents=True)
    (folder / "group_vars/all.yml").write_text(yaml.safe_dump(variables))
    return load(folder, tiny_with(json.dumps({"example": False, "ssh": {"user": "admin"} | (ssh or {})})))


def start(folder, config, variables, *words):
    (folder / "ansible.cfg").write_text(config)
    environment = plain_environment() | {"ANSIBLE_CONFIG": str(folder / "ansible.cfg")} | variables
    # In a process of its own, as Ansible reads its configuration once.
    code = "import os, sys; from motley.engine.playbook import ansible_environment as e; "
    command = [sys.executable, "-c", f"{code}os.execvpe(sys.argv[1], sys.argv[1:], e())", *map(str, words)]
    return subprocess.run(command, env=environment, input="", capture_output=True, text=True)


def as_ssh_reads(arguments):
    lines = subprocess.run(["ssh", "-G", *arguments], capture_output=True, text=True, check=True).stdout
    return [line for line in lines.splitlines() if not line.startswith(OWN_SETTINGS)]


@pytest.mark.parametrize(
    ("variables", "config", "environment", "expected"),
    [
        ({}, "", {}, {"user admin", "connecttimeout 20", "stricthostkeychecking true"}),
        (
            {
                "ansible_private_key_file": "/keys/a b",
                "ansible_ssh_host": "{{ inventory_hostname }}.invalid",
                "ansible_ssh_user": "ops",
                "ansible_ssh_port": 2200,
                "ansible_ssh_extra_args": "-o 'ProxyCommand=false %h'",
                "ansible_host_key_checking": False,
                "ansible_become_flags": "-E -n",
                "ansible_become_password": "{{ unset | default(omit) }}",
                "ansible_python_interpreter": "/opt/bin/python3",
            },
            "[defaults]\nprivate_key_file = /keys/loses",
            {},
            {"identityfile /keys/a b", "hostname node1.invalid", "user ops", "port 2200"},
        ),
        (
            {},
            "[defaults]\nprivate_key_file = /keys/cfg\nremote_port = 2201\ntimeout = 7\nremote_user = loses\n"
            "[ssh_connection]\nssh_args = -o ControlPersist=9\ncontrol_path = %(directory)s/%%h\n"
            "[privilege_escalation]\nbecome_exe = /opt/bin/sudo",
            {"ANSIBLE_REMOTE_PORT": "2202"},
            {"identityfile /keys/cfg", "port 2202", "connecttimeout 7", "user admin", "controlpersist 9"},
        ),
        ({"ansible_ssh_user": "root"}, "", {"ANSIBLE_SSH_ARGS": "-o ControlMaster=no"}, {"user root"}),
    ],
    ids=["site", "variables", "ansible.cfg", "environment"],
)
def test_ssh_and_sudo_get_what_ansible_gives_them(tmp_path, variables, config, environment, expected):
    (ssh := tmp_path / "ssh").write_text(STAND_IN)
    ssh.chmod(0o755)
    site = site_with(tmp_path / "site", variables, {"config": os.devnull})
    settings = (tmp_path, config, environment | {"ANSIBLE_SSH_EXECUTABLE": str(ssh)})
    said = start(*settings, "ansible", "-i", site.file, "node1", "--become", "-m", "ping")
    start(*settings, sys.executable, "-c", f"{CONNECT}host.run_steps([], True)", site.file)
    calls = [json.loads(line) for line in ssh.with_suffix(".calls").read_text().splitlines()]
    (*ansibles, their_command), (*motleys, our_command) = calls[0], calls[-1]
    assert len(calls) == 2, said
    assert as_ssh_reads(motleys) == as_ssh_reads(ansibles)
    assert expected <= {*as_ssh_reads(motleys)}
    for pattern in (r"[\w/]*sudo(?: +-\w)+ root", r"[\w/]+/python3"):
        theirs, ours = ([*map(str.split, re.findall(pattern, x))] for x in (their_command, our_command))
        assert ours == theirs


@pytest.mark.parametrize(
    ("variables", "is_carried"),
    [
        ({}, False),
        ({"ansible_connection": "ansible.builtin.ssh", "ansible_become_method": "sudo"}, False),
        ({"ansible_become": False, "ansible_become_method": "su"}, False),
        ({"ansible_user": "root", "ansible_become_password": "hunter2"}, False),
        ({"ansible_become_password": "hunter2"}, True),
        ({"ansible_sudo_pass": "hunter2"}, True),
        ({"ansible_password": "hunter2"}, True),
        ({"ansible_become_method": "su"}, True),
        ({"ansible_become_flags": "-i"}, True),
        ({"ansible_pipelining": False}, True),
        ({"ansible_connection": "local"}, True),
    ],
)
def test_ansible_carries_what_ssh_and_sudo_cannot(tmp_path, variables, is_carried):
    host = Evaluator(site_with(tmp_path, variables)).connect("node1")
    assert bool(host.carrier) == is_carried
    assert "hunter2" not in f"{host} {host.command('true')}"


def test_password_may_be_encrypted_in_place(tmp_path):
    site = site_with(tmp_path, {})
    (store := SecretStore.of(site)).ensure_password()
    sealed = VaultLib(store.known_passwords()).encrypt("hunter2").decode()
    (tmp_path / "group_vars/all.yml").write_text(f"ansible_become_password: !vault {json.dumps(sealed)}")
    for evaluator in (Evaluator(site), probing_evaluator(site)):
        assert json.loads(evaluator.connect("node1").settings)["become"]["become_pass"] == "hunter2"


def test_password_file_of_ansible_cfg_counts(tmp_path):
    (file := tmp_path / "password").write_text("hunter2\n")
    words = (sys.executable, "-c", f"{CONNECT}print(host.settings)", site_with(tmp_path / "site", {}).file)
    printed = start(tmp_path, f"[defaults]\nbecome_password_file = {file}", {}, *words).stdout
    assert json.loads(printed)["become"]["become_pass"] == "hunter2"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"ansible_connection": "pigeon"}, "node1: the connection plugin 'pigeon' was not found"),
        ({"ansible_become_method": "please"}, "node1: the become plugin 'please' was not found"),
        ({"ansible_port": "high"}, "node1: .*'port'"),
        ({"ansible_ssh_extra_args": "-o 'open"}, "node1: .*No closing quotation"),
    ],
)
def test_bad_setting_is_bad_input(tmp_path, variables, message):
    with pytest.raises(BadInput, match=message):
        Evaluator(site_with(tmp_path, variables)).connect("node1")


def test_example_gets_no_connection(tmp_path):
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("ansible_connection: local")
    with pytest.raises(BadInput, match="never connected to"):
        Evaluator(load(tmp_path, TINY)).connect("node1")


def test_admins_own_settings_do_not_reach_a_rehearsal(tmp_path):
    small, _ = write_miniature(load(tmp_path / "site", TINY), tmp_path / "small", SPARE_SUBNETS[0])
    words = (sys.executable, "-c", f"{CONNECT}print(json.dumps(host.command('true')))", small.file)
    config = "[defaults]\ntransport = local\nremote_port = 2200\n[ssh_connection]\nssh_args = -J elsewhere"
    names = ("SSH_EXECUTABLE", "SSH_EXTRA_ARGS", "SSH_CONTROL_PATH", "BECOME_PASS", "BECOME_USER")
    plain = json.loads(start(tmp_path, "", {}, *words).stdout)
    assert (
        json.loads(start(tmp_path, config, {f"ANSIBLE_{x}": "elsewhere" for x in names}, *words).stdout)
        == plain
    )
    assert (plain[0], plain[-2]) == ("ssh", str(small.address(small.hosts["node1"])))
