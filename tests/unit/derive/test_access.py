"""Logins to nodes, the firewall, and backups as files."""

import hashlib
import io
import json
import tarfile

import pytest

from motley.derive.access import firewall_rules, needs_job
from motley.derive.slurm import cluster_settings
from motley.maintenance.backup_file import read_backup, read_backups
from motley.model.errors import BadInput
from sites import diagnostics, load, tiny_with

GUARDED = tiny_with("""
networks: {lan: {subnet: 10.1.0.0/16}}
groups:
  head: {roles: [controller, database], interfaces: {lan: {base: 10.1.0.1}}}
  login: {hosts: login1, roles: [login, monitor], interfaces: {lan: {base: 10.1.0.2}}}
  nodes: {interfaces: {lan: {base: 10.1.1.1}}}
access: {firewall: true, only_with_job: true, ports: {login: [443, "60000:61000/UDP"]}}
monitoring: {allow: 192.0.2.0/24}
slurm: {SlurmctldPort: 7000-7003, SrunPortRange: 60001-63000, PrologFlags: x11}
""")


def opened(site, host):
    rules = [each for each in firewall_rules(site, site.hosts[host]) if each["why"] != "gmond"]
    return {f"{each['ports']}/{each['protocol']}": each["sources"] for each in rules}


def test_each_host_opens_the_ports_of_its_roles(tmp_path):
    site, inside = load(tmp_path, GUARDED), ["10.1.0.0/16"]
    assert opened(site, "head1") == dict.fromkeys(["7000-7003/tcp", "123/udp", "619/tcp", "6819/tcp"], inside)
    assert opened(site, "node1") == dict.fromkeys(["6818/tcp", "1024-65535/tcp", "1024-65535/udp"], inside)
    assert opened(site, "login1") == {
        "6818/tcp": inside,
        "60001-63000/tcp": inside,
        "80/tcp": ["192.0.2.0/24"],
        "444/tcp": ["192.0.2.0/24"],
        "443/tcp": [],
        "60000-61000/udp": [],
    }


def test_nodes_without_the_role_login_need_a_job_and_the_sites_flags_add_to_it(tmp_path):
    site = load(
        tmp_path, tiny_with("groups: {login: {roles: [login, monitor, compute], hardware: box}}", GUARDED)
    )
    assert [name for name, host in site.hosts.items() if needs_job(site, host.profile)] == [
        "node1",
        "node2",
        "node3",
    ]
    assert cluster_settings(site)["PrologFlags"] == "Contain,x11"


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("access: {firewall: true}", "would be shut out"),
        ("{access: {firewall: true}, networks: {bmc: {subnet: 10.9.0.0/24}}}", 'an interface on "bmc"'),
        ("access: {ports: {heads: 80}}", 'did you mean "head"'),
        ("access: {ports: {head: 70000}}", "is not a port"),
        ("access: {ports: {head: 90-80}}", "is not a port"),
        ("{access: {only_with_job: true}, slurm: {TaskPlugin: task/affinity}}", "without task/cgroup"),
        ("backup: {at: '24:00'}", "is not a time of day"),
    ],
)
def test_mistake_is_named(tmp_path, change, told):
    assert told in " ".join(map(str, diagnostics(tmp_path, tiny_with(change))))


def write_backup(path, made="2026-01-01T00:00:00Z", **changes):
    manifest = {
        "format": 1,
        "cluster": "tiny",
        "slurm": "24.11",
        "made": made,
        "parts": ["state"],
        "running": [],
    }
    members = {
        "manifest.json": json.dumps(manifest | changes),
        "secrets/munge_key": "key",
        "state.tar.gz.age": "jobs",
    }
    sums = "".join(f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n" for name, text in members.items())
    with tarfile.open(path, "w") as archive:
        for name, text in ({"SHA256SUMS": sums} | members).items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:3072],
        lambda data: data[:3586],
        lambda data: data.replace(b"jobs", b"jobz"),
        lambda data: data.replace(b"24.11", b"24.05"),
        lambda data: data.replace(b"  secrets/munge_key", b"  secrets/munge_kez"),
    ],
)
def test_damaged_backup_is_refused(tmp_path, damage):
    file = write_backup(tmp_path / "backup.tar")
    assert read_backup(file).secrets == {"munge_key": b"key"}
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(BadInput, match="is damaged"):
        read_backup(file)


def test_newer_format_is_named(tmp_path):
    with pytest.raises(BadInput, match="newer Motley"):
        read_backup(write_backup(tmp_path / "backup.tar", format=2))


def test_folder_gives_the_newest_of_each_host(tmp_path):
    for name in ("tiny-head-1-20260101", "tiny-head-1-20260103", "tiny-db1-20260102", "other-db1-20260104"):
        write_backup(tmp_path / f"{name}T000000Z.tar", made=name[-8:])
    assert [each.made for each in read_backups(tmp_path, "tiny")] == ["20260102", "20260103"]


def test_admins_need_no_other_key(tmp_path):
    assert not load(tmp_path, tiny_with("access: {admins: [ops]}")).warnings
