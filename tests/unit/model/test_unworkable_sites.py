"""`check` refuses a site that cannot work or recover, and takes its nearest neighbour that can."""

import pytest

from motley.model.hostlist import Hostlist
from sites import diagnostics, load, routed_with, tiny_with

ONE = tiny_with("""
example: false
names: {domain: hpc.example.org, extra: {files: 10.1.0.1}}
networks: {lan: {subnet: 10.1.0.0/16}, bmc: {subnet: 10.9.0.0/16}}
bmc: {network: bmc}
groups:
  head: {interfaces: {lan: {base: 10.1.0.0}}}
  db: {hosts: db1, roles: [database], interfaces: {lan: {ip: 10.1.0.9}}}
  nodes: {interfaces: {lan: {base: 10.1.1.0}, bmc: {base: 10.9.1.0}}}
""")
TWO = tiny_with("groups: {spare: {hosts: head2, roles: controller, interfaces: {lan: {ip: 10.1.0.2}}}}", ONE)


def state_on(share):
    return tiny_with(f"{{scheduler: {{state_dir: /s/ctld}}, shares: {{s: {{path: /s, {share}}}}}}}", TWO)


def backups_on(share, clients="head, db"):
    shares = f"{{s: {{path: /s, clients: [{clients}], {share}}}}}"
    return tiny_with(f"{{backup: {{folder: /s/backups}}, shares: {shares}}}", ONE)


def one(changes):
    return tiny_with(changes, ONE)


def compiled(changes):
    """With one Slurm for all systems."""
    return tiny_with(f"scheduler: {{version: 25.11, source: s.tar.bz2, sha256: {'a' * 64}}}", one(changes))


REFUSED = [
    (TWO, "do not share their state"),
    (state_on("server: head1"), "head1 serves /s, and would take the state"),
    (state_on("server: head2, export: /srv/s"), "head2 serves /s"),
    *(
        (state_on(f"source: '{name}:/s'"), "head1 serves /s")
        for name in (
            "head1",
            "HEAD1.hpc.example.org",
            "10.1.0.1",
            "files",
            "localhost",
            "head1.other.example",
        )
    ),
    (state_on("source: //head1/s, type: cifs"), "head1 serves /s"),
    (state_on("source: 'nas:/s', clients: [head]"), "head2 does not mount"),
    (state_on("source: 'nas:/s', options: ro"), "read-only"),
    (state_on("source: /dev/sdb, type: xfs"), "one host's own"),
    (
        tiny_with(
            "shares: {t: {path: /s, source: 'nas:/t', clients: [spare]}}",
            state_on("source: 'nas:/s', clients: [head]"),
        ),
        "different shares",
    ),
    (backups_on("server: head1"), "head1 serves /s, and would take its backups"),
    (backups_on("server: db1"), "db1 serves /s"),
    (backups_on("source: '10.1.0.9:/s'"), "db1 serves /s"),
    (backups_on("source: 'nas:/s'", "head"), "db1 does not mount"),
    (one("{backup: {folder: /x/b}, shares: {s: {path: /s, server: db1, export: /x}}}"), "db1 serves /x"),
    (
        one("{scheduler: {state_dir: /x}, shares: {s: {path: /s, server: head1, export: /x/s}}}"),
        '"s" lies in',
    ),
    (one("secrets: {folder: cluster.yml}"), "cluster.yml is a file"),
    (one("secrets: {password_file: /}"), "/ is a folder"),
    (one("overrides: {node1: {bmc: {address: '10.1.0.1:443'}}}"), "give that as `bmc.port`"),
    (one("overrides: {node1: {bmc: {address: 10.9.1.2}}}"), "also the BMC of node2"),
    (one("overrides: {node1: {bmc: {address: box}}, node2: {bmc: {address: Box}}}"), "also the BMC of node1"),
    *(
        (one(f"scheduler: {{state_dir: {folder}}}"), "would be given to slurm")
        for folder in ("/tmp", "/var/lib", "/var//lib/", "/var/spool", "/home", "/etc", "/var/lib/mysql/x")
    ),
    *(
        (one(f"scheduler: {{state_dir: {folder}/slurm}}"), "the system deletes")
        for folder in ("/tmp", "/var/tmp", "/run", "/var/cache")
    ),
    (one("scheduler: {state_dir: /etc/slurm}"), "scheduler.conf_dir lies in it"),
    (one("{scheduler: {state_dir: /data}, users: {local: {u: {uid: 9, home: /data/u}}}}"), "u's home"),
    (one("{scheduler: {state_dir: /data}, backup: {folder: /data/b}}"), "lies in the state folder"),
    (one("scheduler: {conf_dir: /tmp}"), "would be given to root"),
    (one("scheduler: {conf_dir: /root}"), "would be given to root"),
    (one("slurm: {slurmdspooldir: /tmp/}"), "would be given to slurmd"),
    (one("software: {path: /var/lib}"), "would be given to motley-software"),
    (one("software: {path: /tmp/apps}"), "the system deletes"),
    (one("backup: {folder: /var/tmp/backups}"), "the system deletes"),
    (one("backup: {folder: /etc}"), "is the system's"),
    (one("shares: {s: {path: /var/lib, source: 'nas:/s'}}"), "would hide the system's"),
    (one("shares: {s: {path: /s, server: head1, export: /tmp/s}}"), "the system deletes"),
    (one("shares: {s: {path: /s, server: head1, export: /root}}"), "is the system's"),
    (routed_with("lustre: {filesystems: {work: {mount: /usr}}}"), "would hide the system's"),
    *(
        (one(f"overrides: {{node1: {{bmc: {{address: {name}}}}}}}"), f"is the host {host} itself")
        for name, host in (("10.1.0.1", "head1"), ("10.1.1.1", "node1"), ("Node2.hpc.example.org", "node2"))
    ),
    (compiled("{os: debian12, overrides: {node1: {os: rocky9}}}"), "rocky9 (PMIx 3) and debian12 (PMIx 4)"),
    (compiled("{os: debian12, overrides: {node1: {os: rocky9}}, slurm: {mpidefault: pmix_v4}}"), "PMIx 3"),
    (routed_with("lustre: {version: 2.15.4, install: dkms}"), "does not compile"),
]
TAKEN = [
    tiny_with("scheduler: {state_dir: /mounted/by/the/site}", TWO),
    state_on("source: 'nas:/s'"),
    state_on("server: db1"),
    one("{scheduler: {state_dir: /s/ctld}, shares: {s: {path: /s, server: head1}}}"),
    backups_on("source: 'nas:/s'"),
    backups_on("server: node1"),
    one("scheduler: {state_dir: /var/spool/slurmctld, conf_dir: /usr/local/etc}"),
    one("scheduler: {state_dir: /tmpstate}"),
    one("backup: {folder: /var/backups}"),
    one("shares: {a: {path: /opt, server: head1}, b: {path: /usr/local, source: 'nas:/local'}}"),
    one("overrides: {node1: {bmc: {address: 10.9.1.1}}, node2: {bmc: {address: node2.ipmi}}}"),
    one("overrides: {node1: {bmc: {address: box, system: a}}, node2: {bmc: {address: box, system: b}}}"),
    compiled("{os: debian12, overrides: {node1: {os: rocky9}}, slurm: {MpiDefault: pmi2}}"),
    compiled("{os: debian12, overrides: {db1: {os: rocky9}}}"),
    compiled("{os: alma9, overrides: {node1: {os: rocky9}}}"),
]


@pytest.mark.parametrize(("text", "said"), REFUSED, ids=[said for _, said in REFUSED])
def test_refused(tmp_path, text, said):
    (diagnostic,) = diagnostics(tmp_path, text)
    assert said in str(diagnostic)


@pytest.mark.parametrize("text", TAKEN, ids=range(len(TAKEN)))
def test_taken(tmp_path, text):
    assert diagnostics(tmp_path, text) == []


def test_example_with_no_shared_state_loads_and_is_warned(tmp_path):
    site = load(tmp_path, tiny_with("example: true", TWO))
    assert "do not share their state" in str(site.warnings)


@pytest.mark.parametrize(("backup", "is_warned"), [("{folder: /vualt}", True), ("{keep: 3}", False)])
def test_stated_backup_folder_on_no_share_is_warned_of(tmp_path, backup, is_warned):
    assert ("is on no share" in str(load(tmp_path, one(f"backup: {backup}")).warnings)) == is_warned


@pytest.mark.parametrize("site_with", [state_on, backups_on])
@pytest.mark.parametrize(
    ("share", "is_warned"),
    [
        ("server: node1", True),
        ("server: node1, export_options: 'rw,no_root_squash'", False),
        ("source: 'nas:/s'", False),
    ],
)
def test_folder_that_root_cannot_create_is_warned_of(tmp_path, site_with, share, is_warned):
    assert ("exported with root_squash" in str(load(tmp_path, site_with(share)).warnings)) == is_warned


MANY = "'x[1-99999]'"
OVERSIZE = {
    "reservations": ("policy: {reservations: {@}}", f"r#: {{hosts: {MANY}, users: root, duration: 1h}}"),
    "partitions": ("partitions: {@}", f"p#: {{hosts: {MANY}}}"),
    "exclusions": ("partitions: {@}", f"p#: {{exclude: {MANY}}}"),
    "overrides": ("overrides: {@}", "'x#n[1-99999]': {}"),
    "switches": ("networks: {lan: {switches: {@}}}", f"s#: {{hosts: {MANY}}}"),
    "links": ("networks: {lan: {switches: {@}}}", f"s#: {{links: {MANY}}}"),
    "routes": ("groups: {nodes: {lnet: {routes: [@]}}}", f"{{net: tcp#, via: {MANY}}}"),
    "addresses": ("groups: {nodes: {interfaces: {@}}}", "i#: {network: lan, ip: '10.#.[0-255].[0-255]'}"),
}


@pytest.mark.parametrize("kind", OVERSIZE)
def test_hostlists_that_add_up_are_refused_before_one_is_expanded(tmp_path, monkeypatch, kind):
    outer, entry = OVERSIZE[kind]
    text = one(outer.replace("@", ", ".join(entry.replace("#", str(at)) for at in range(25))))
    monkeypatch.delattr(Hostlist, "__iter__")
    assert "over 100,000 hosts that are in no group" in str(diagnostics(tmp_path, text))


def test_stored_switches_that_add_up_are_refused(tmp_path, monkeypatch):
    (tmp_path / "discovered").mkdir()
    switches = ", ".join(f"s{at}: {{hosts: {MANY}}}" for at in range(25))
    (tmp_path / "discovered/fabric-lan.yml").write_text(f"{{format: 1, switches: {{{switches}}}}}")
    monkeypatch.delattr(Hostlist, "__iter__")
    assert "names over 400,000 hosts" in str(diagnostics(tmp_path, ONE))
