"""What a host gets where the site says nothing."""

import subprocess

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.slurm.saved_state import foreign_folder
from every_role import EVERY_ROLE, write_its_files
from motley.applying.render import render
from motley.derive.shares import mounts
from motley.engine.evaluate import Evaluator
from motley.paths import ROLES
from motley.roles.declaration import Declaration
from sites import diagnostics, load, routed_with, tiny_with


def rendered(site, host):
    render(site, site.select(host), site.folder / "out", print)
    return site.folder / "out" / host


@pytest.mark.parametrize(
    ("share", "options"),
    [
        ("source: 'nas:/s'", "nosuid,nodev"),
        ("source: 'nas:/s', options: 'defaults,vers=4.2'", "vers=4.2,nosuid,nodev"),
        ("source: 'nas:/s', options: suid", "suid,nodev"),
        ("source: 'nas:/s', options: 'dev,nosuid'", "dev,nosuid"),
        ("server: node1, export: /srv/s", "bind,nosuid,nodev"),
        ("server: node1, export: /srv/s, options: 'vers=4.2,suid'", "bind,suid,nodev"),
    ],
)
def test_share_has_no_setuid_programs_or_devices_unless_the_site_says(tmp_path, share, options):
    site = load(tmp_path, routed_with(f"shares: {{s: {{path: /s, {share}}}}}"))
    assert {each["path"]: each["options"] for each in mounts(site, site.hosts["node1"])} == {
        "/s": options,
        "/work": "_netdev,flock,nosuid,nodev",
    }


@pytest.mark.parametrize(
    ("source", "stated", "file", "script"),
    [
        (0o600, "", 0o600, 0o700),
        (0o640, "", 0o640, 0o750),
        (0o777, "", 0o644, 0o755),
        (0o600, "mode: '0644'", 0o644, 0o700),
    ],
)
def test_copy_is_no_wider_than_its_source(tmp_path, source, stated, file, script):
    (tmp_path / "own").write_text("#!/bin/sh\n")
    (tmp_path / "own").chmod(source)
    changes = (
        f"{{files: [{{path: /etc/own, source: own, {stated}}}], scheduler: {{prologs: own, epilogs: own}}}}"
    )
    root = rendered(load(tmp_path, tiny_with(changes)), "node1")
    copies = ("etc/own", "etc/slurm/motley-prolog.d/01-own", "etc/slurm/motley-epilog.d/01-own")
    assert [(root / path).stat().st_mode & 0o777 for path in copies] == [file, script, script]


def test_private_key_is_not_handed_out_as_a_certificate(tmp_path):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\n-----BEGIN RSA PRIVATE KEY-----\n")
    text = tiny_with("users: {ldap: {uri: 'ldaps://ldap.example.org', base: dc=x, ca_file: ca.pem}}")
    assert "holds a private key" in str(diagnostics(tmp_path, text))


@pytest.mark.parametrize(
    ("entry", "is_refused"),
    [
        ("source: key", True),
        ("content: '-----BEGIN PRIVATE KEY-----'", True),
        ("source: key, mode: '0600'", False),
        ("content: 'grep -e \"-----BEGIN PRIVATE KEY\"'", False),
    ],
)
def test_private_key_that_git_has_widened_needs_a_mode(tmp_path, entry, is_refused):
    (tmp_path / "key").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n")
    (tmp_path / "key").chmod(0o644)
    found = diagnostics(tmp_path, tiny_with(f"files: [{{path: /etc/key, {entry}}}]"))
    assert ["holds a private key" in str(each) for each in found] == [True] * is_refused


@pytest.mark.parametrize(
    ("names", "is_refused"),
    [
        ([".ssh"], True),
        (["results", "lost+found"], True),
        (["lost+found"], False),
        (["job_state", "x"], False),
    ],
)
def test_state_folder_is_not_taken_from_those_who_have_files_in_it(tmp_path, names, is_refused):
    for name in names:
        (tmp_path / name).touch()
    assert [f"holds {names[0]}" in each for each in foreign_folder(str(tmp_path))] == [True] * is_refused


@pytest.mark.parametrize(("kind", "ran"), [("prolog", "a\nb\n"), ("epilog", "a\nb\nc\n")])
def test_failed_script_stops_the_other_prologs_but_no_epilog(tmp_path, kind, ran):
    for name, status in (("a", 0), ("b", 3), ("c", 0)):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {name}; exit {status}\n")
    root = rendered(load(tmp_path, tiny_with(f"scheduler: {{{kind}s: [a, b, c]}}")), "node1")
    result = subprocess.run([root / f"etc/slurm/motley-{kind}"], capture_output=True, text=True)
    assert (result.stdout, result.returncode) == (ran, 3)


def test_each_daemon_is_started_again_when_it_dies():
    units = {file.name: file.read_text() for file in ROLES.glob("*/*/*.service*")}
    daemons = {name: text for name, text in units.items() if "Type=oneshot" not in text}
    assert "slurmctld.service.j2" in daemons
    assert [name for name, text in daemons.items() if "\nRestart=" not in text] == []


def test_one_gpu_node_tries_a_new_driver_and_it_is_no_server(tmp_path):
    text = tiny_with("""
    hardware: {box: {gpus: [{type: a100}]}}
    nvidia: {driver: distribution}
    groups:
      head: {roles: [controller, login, compute], hardware: box}
      more: {hosts: "more[1-2]", roles: [compute], hardware: box}
    overrides: {node1: {offline: a fan}}
    """)
    evaluator = Evaluator(site := load(tmp_path, text))
    working = [name for name in site.hosts if name != "node1"]
    canaries = [name for name in working if evaluator.variables(name)["motley_host"]["is_driver_canary"]]
    assert canaries == ["node2"]


def test_site_that_says_nothing_is_backed_up_daily(tmp_path):
    files = rendered(load(tmp_path, tiny_with("{}")), "head1")
    assert "04:15" in (files / "etc/systemd/system/motley-backup.timer").read_text()


@pytest.mark.parametrize("role", ["adopt", "firewall", "portal", "provisioner", "torque"])
def test_role_that_is_switched_off_wants_nothing(tmp_path, role):
    write_its_files(tmp_path)
    site = load(tmp_path, EVERY_ROLE)
    for is_on in (True, False):
        evaluator = Evaluator(site, {f"{role}_enabled": is_on})
        states = [each for host in site.hosts for each in evaluator.states(host) if each.name == role]
        assert {each.declared != Declaration() for each in states} == {is_on}
