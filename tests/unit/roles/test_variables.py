"""Each role works from its own variables, reads all that it offers, and refuses its internal ones."""

import json
import re
import subprocess

import pytest
import yaml
from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.parsing.vault import VaultLib
from ansible.template import trust_as_template

from motley.engine.evaluate import Evaluator
from motley.engine.inputs import conditions_of
from motley.engine.playbook import ansible_environment
from motley.engine.secrets import SecretStore, made_up
from motley.engine.state import RoleState
from motley.paths import ROLES
from motley.roles.declaration import Declaration
from motley.roles.variables import internal_variables, public_variables, read
from sites import TINY, load, tiny_with, write

NAMES = sorted(role.name for role in ROLES.iterdir())
REQUIRED = {
    "backup_recipient": "age1example",
    "backup_slurm": {"version": "24.11"},
    "cluster_ssh_authority": made_up("ssh_authority").decode(),
    "ganglia_password": "a-long-password",
    "lnet_config": {"nets": [{"name": "tcp", "interfaces": [{"device": "eth0", "nid": "10.0.0.1@tcp"}]}]},
    "mail_domain": "example.org",
    "mail_relay": "smtp.example.org",
    "mariadb_password": "a-long-password",
    "munge_key": "a2V5",
    "portal_slurm": {"version": "24.11"},
    "provisioner_site": {
        "address": "10.0.0.1",
        "subnet": "10.0.0.0/24",
        "range": "10.0.0.0,static",
        "hosts": "",
    },
    "slurm_build_sha256": "a" * 64,
    "slurm_build_source": "slurm.tar.bz2",
    "slurm_build_version": "24.11",
    "slurm_tables": {"controllers": ["n1"], "settings": {"ClusterName": "c"}, "nodes": [], "partitions": []},
    "slurmdbd_password": "a-long-password",
    "slurmdbd_settings": {"DbdHost": "localhost"},
    "sssd_base": "dc=example",
    "sssd_uris": ["ldaps://ldap.example.org"],
}
FAILING = trust_as_template("{{ 1 // 0 }}")
# Each turns on a part of its role that reads further variables.
SWITCHES = {
    "alerts_mail_to": ["hpc@example.org"],
    "alerts_relay": {"host": "smtp.example.org", "port": 587, "sender": "slurm@example.org", "user": "slurm"},
    "alerts_relay_password": "a-long-password",
    "backup_at": ["02:30"],
    "backup_database_password": "a-long-password",
    "backup_parts": ["state", "database"],
    "budgets_reminds": True,
    "chrony_serves": True,
    "fabric_kinds": ["omnipath"],
    "ganglia_clusters": [{"name": "all", "port": 8700, "has_gpus": False, "has_slurm": False}],
    "lnet_mounts": ["/work"],
    "login_conf_servers": ["n1"],
    "metrics_server": "n1",
    "metrics_sources": ["gpus"],
    "mounts_folders": [{"path": "/home", "source": "n2:/home"}],
    "nfs_server_daemon": "ganesha",
    "policy_licences": [{"name": "x"}],
    "portal_oidc_secret": "a-long-password",
    "portal_site": {"sign_in": {"oidc": {"issuer": "https://id.example.org", "client_id": "portal"}}},
    "repositories_mirror": "http://mirror.example.org",
    "scratch_disk": "/dev/sdb",
    "slurmctld_filters_submissions": True,
    "slurmctld_jwt_key": "a2V5",
    "slurmctld_takes_tokens": True,
    "slurmdbd_jwt_key": "a2V5",
    "slurmdbd_takes_tokens": True,
    "sssd_bind_dn": "cn=reader",
    "sssd_bind_password": "a-long-password",
    "user_scratch_opens": True,
    "user_scratch_runs_jobs": True,
    "users_admins_only": True,
}


@pytest.fixture(scope="module")
def evaluator(tmp_path_factory):
    return Evaluator(load(tmp_path_factory.mktemp("site")), {"motley_is_planning": True})


def options_of(name):
    return read(ROLES / name, "meta/argument_specs.yml")["argument_specs"]["main"]["options"]


def plain_host(distribution="Debian", version="13.1"):
    facts = {"distribution": distribution, "distribution_version": version, "architecture": "x86_64"}
    return {
        "inventory_hostname": "n1",
        "inventory_hostname_short": "n1",
        "group_names": [],
        "ansible_facts": facts,
    }


def argument_errors(evaluator, name, given):
    """As Ansible validates them, before the role's first task."""
    variables = evaluator.roles[name].over(given)
    arguments = evaluator.templar(variables).template({key: variables[key] for key in options_of(name)})
    return ArgumentSpecValidator(options_of(name)).validate(arguments).error_messages


def evaluate(evaluator, name, given):
    """Every task's arguments and every file."""
    role = evaluator.roles[name]
    templar = evaluator.templar(role.over(given))
    for task in role.tasks:
        modules = [key for key in task if key.startswith("motley.hpc.")]
        if modules and all(map(templar.evaluate_conditional, conditions_of(task))):
            arguments = templar.template(task[modules[0]])
            if "state" in arguments:
                RoleState(role.path, Declaration.model_validate(arguments["state"]), templar).payload()


@pytest.mark.parametrize("name", NAMES)
def test_role_needs_only_its_required_arguments(evaluator, name):
    required = sorted(key for key, option in options_of(name).items() if option.get("required"))
    missing = [f"missing required arguments: {', '.join(required)}"] if required else []
    assert argument_errors(evaluator, name, plain_host()) == missing
    for host in (plain_host(), plain_host("Rocky", "9.6")):
        given = host | {key: REQUIRED[key] for key in required}
        assert argument_errors(evaluator, name, given) == []
        evaluate(evaluator, name, given)


def takes_effect(evaluator, name, variable):
    """Whether the role evaluates the inventory's value, which here is one that fails."""
    for given in (
        plain_host() | REQUIRED | SWITCHES,
        plain_host("Rocky", "9.6") | REQUIRED | {"fabric_stack": "vendor"},
        plain_host() | {"sssd_domain": "ad.example.org", "sssd_runs_jobs": True},
    ):
        try:
            evaluate(evaluator, name, given | {variable: FAILING})
        except AnsibleError as error:
            return "by zero" in str(error)
    return False


@pytest.mark.parametrize("name", NAMES)
def test_each_offered_variable_can_be_overridden(evaluator, name):
    assert [each for each in options_of(name) if not takes_effect(evaluator, name, each)] == []
    assert [role.name for role in ROLES.iterdir() if options_of(name).keys() & internal_variables(role)] == []


def test_manual_offers_no_internal_variable():
    pages = [page for page in ROLES.resolve().parent.glob("docs/*.md") if page.name != "roles.md"]
    named = {name for page in pages for name in re.findall(r"`(\w+)[`:]", page.read_text())}
    assert named & public_variables(ROLES / "policy").keys()
    assert named.isdisjoint(name for role in ROLES.iterdir() for name in internal_variables(role))


@pytest.mark.parametrize("command", ["check", "plan", "apply"])
@pytest.mark.parametrize("file", ["group_vars/all.yml", "host_vars/node1/own.yml"])
def test_internal_variable_is_an_error_of_the_site(motley, tmp_path, command, file):
    write(tmp_path, TINY)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("munge_uid: 900\napptainer_prefix: /opt/own\n")
    status, *output = motley(command, "--site", tmp_path)
    assert status == 2
    assert (
        f"{file}:2: apptainer_prefix: is internal to the role apptainer, and cannot be set; "
        "set what it is computed from instead: apptainer_version"
    ) in "".join(output)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("chrony_servers: ntp1", "write a list"),
        ("chrony_servers: {a: b}", "write a list"),
        ("slurmd_kept_logs: four", "write a whole number"),
        ("chrony_sets_clock: 'no'", "write true or false"),
        ("lnet_config: [a]", "write a mapping"),
        ("chrony_servers: [ntp1]", None),
        ("chrony_servers: '{{ own_servers }}'", None),
        ("slurmd_kept_logs: '4'", None),
        ("chrony_sets_clock: no", None),
        ("chrony_sets_clock: 'Yes'", None),
    ],
)
def test_override_that_a_role_would_misread_is_an_error(motley, tmp_path, line, hint):
    write(tmp_path, TINY)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(line)
    errors = json.loads(motley("check", "--site", tmp_path, "--json")[1])["errors"]
    assert [each["cure"].startswith(hint) for each in errors] == ([True] if hint else [])


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("all.yml", b"a: 1\nkey: hunter2: x\n", "all.yml:2: this is not valid YAML"),
        ("all.yml", b"a: 1\n\tkey: hunter2\n", "all.yml:2: this is not valid YAML"),
        ("all.yml", b"key: hunter2\xe9\n", "all.yml:1: this is not plain UTF-8"),
        ("all.yml", b"\xef\xbb\xbfkey: hunter2\r\n", None),
        ("all.json", b'{\n\t"key": "hunter2"\n}', None),
        ("._all.yml", b"\x00\x05\x16\x07", None),
        ("README", b"Note: see: this", None),
    ],
)
def test_broken_file_of_variables_is_an_error(motley, tmp_path, name, content, said):
    write(tmp_path, TINY)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars" / name).write_bytes(content)
    status, *output = motley("check", "--site", tmp_path)
    assert (status, "hunter2" in "".join(output)) == (2 if said else 0, False)
    assert not said or said in "".join(output)


def test_internal_variable_is_found_in_an_encrypted_file_and_in_a_merge(motley, tmp_path):
    store = SecretStore.of(load(tmp_path, tiny_with("{}")))
    store.ensure_password()
    (tmp_path / "group_vars").mkdir()
    text = b"own: &own\n  munge_by_os: {}\n<<: *own\n"
    (tmp_path / "group_vars/all.yml").write_bytes(VaultLib(store.known_passwords()).encrypt(text))
    (error,) = json.loads(motley("check", "--site", tmp_path, "--json")[1])["errors"]
    assert (error["key"], error["line"]) == ("munge_by_os", 2)
    assert error["cure"].endswith("variables instead: munge_os, munge_key, munge_uid")
    store.password_file.unlink()
    assert motley("check", "--site", tmp_path)[0] == 0


@pytest.fixture(scope="module")
def plain_output(tmp_path_factory):
    """By play, of one ansible-playbook without a site. Its connection plugin refuses every host."""
    folder = tmp_path_factory.mktemp("plain")
    munge = {"hosts": "n1", "roles": ["motley.hpc.munge"], "vars": {"munge_key": "a2V5"}}
    plays = {
        "sound": munge,
        "missing": {"hosts": "n1", "roles": [f"motley.hpc.{name}" for name in ("munge", "lnet", "portal")]},
        "inventory": munge | {"hosts": "n2"},
        "play": munge | {"vars": {"munge_key": "a2V5", "munge_state": {}}},
        "file": munge | {"vars_files": ["{{ nobody_set_this }}", ["absent.yml", "own.yml"]]},
        "old key": {"hosts": "n1", "roles": ["own"]},
    }
    common = {"gather_facts": False, "ignore_errors": True, "ignore_unreachable": True}
    shared = {"ansible_connection": "motley.hpc.refuse", "munge_os": "debian13", "portal_os": "debian13"}
    state = {"services": [{"name": "own", "answers": ["a-secret-word"]}]}
    files = {
        "play.yml": [{"name": name, **common, **play} for name, play in plays.items()],
        "hosts.yml": {"all": {"vars": shared, "hosts": {"n1": {}, "n2": {"munge_system": {}}}}},
        "own.yml": {"munge_by_os": {}},
        "roles/own/tasks/main.yml": [{"motley.hpc.state": {"state": "{{ own_state }}"}}],
        "roles/own/vars/main.yml": {"own_state": state},
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(yaml.safe_dump(data))
    output = subprocess.run(
        ["ansible-playbook", "--check", "-i", folder / "hosts.yml", folder / "play.yml"],
        env=ansible_environment() | {"ANSIBLE_HOME": str(folder), "ANSIBLE_NOCOLOR": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return dict(part.split("]", 1) for part in output.stdout.split("PLAY [")[1:])


@pytest.mark.parametrize(
    ("play", "message"),
    [
        ("sound", "never connected to"),
        ("missing", "missing required arguments: munge_key"),
        ("missing", "missing required arguments: lnet_config"),
        ("missing", "missing required arguments: portal_slurm"),
        (
            "inventory",
            "munge_system is internal to the role munge, and cannot be set; set what it is computed",
        ),
        ("play", "munge_state is internal to the role munge"),
        ("file", "munge_by_os is internal to the role munge"),
        ("old key", "the role own is not valid: services.0: unknown key answers"),
    ],
)
def test_plain_playbook_is_told_what_is_wrong(plain_output, play, message):
    assert message in plain_output[play]
    assert "a-secret-word" not in plain_output[play]
