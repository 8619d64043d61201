import pytest

from sites import TINY, diagnostics, load, tiny_with

MANY = """\
plugin: motley.hpc.cluster
name: bad
os: debian13
name: again
networks:
  mgmt: {subnet: 10.1.0.0/24}
hardware:
  box: {arch: x86_64, cpu: {cores: 8}, memory: lots}
groups:
  a:
    hosts: n[1-3]
    roles: [compute]
    hardwear: box
    interfaces: {mgmt: {base: 10.1.0.0}}
  b:
    hosts: n[3-4],m1
    roles: [compute]
    hardware: box
    interfaces: {mgmt: {ip: [10.1.0.9, 10.1.0.1, 10.2.0.1]}}
partitions:
  p: {groups: [a, bb]}
"""
NETWORK = "networks: {lan: {subnet: 10.1.0.0/24}}\n"


def test_every_error_is_reported_at_once_and_only_once(tmp_path):
    reported = [
        str(diagnostic).removeprefix(f"{tmp_path}/cluster.yml:") for diagnostic in diagnostics(tmp_path, MANY)
    ]
    assert reported == [
        "4: name: repeated key, first on line 2; join the two, or rename one",
        '8: hardware.box.memory: "lots" is not a size; write it like 192G, 1.5T or 4096M',
        "9: groups: no controller; give one group the role controller",
        '13: groups.a.hardwear: unknown key "hardwear"; did you mean "hardware"?',
        '16: groups.b.hosts: n3 is also in group "a" (line 10); keep a host in one group, which can have '
        "several roles",
        "19: groups.b.interfaces.mgmt: m1 is outside 10.1.0.0/24 (m1 has 10.2.0.1); correct the address, or "
        "widen the subnet",
        "19: groups.b.interfaces.mgmt: 10.1.0.1 is used twice, by n1 and n4; give each interface its "
        "own address",
        '21: partitions.p.groups: no group "bb"; did you mean "b"?',
    ]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("hosts: head1", "host: head1"),
        ("roles: [controller", "role: [controller"),
        ("[controller", "[controler"),
        ("groups:\n", "grups:\n"),
        ("hardware:\n", "hardwares:\n"),
        ("cores: 8", "core: 8"),
        ("cores: 8", "cores: eight"),
        ("node[1-3]", "node[3-1]"),
        ("hardware: box", "hardware: bux"),
        ("[compute]", "[compoot]"),
        ("{groups: [nodes]", "{group: [nodes]"),
        ("os: debian13", "os: sles15"),
    ],
)
def test_one_typo_is_one_error(tmp_path, right, wrong):
    assert len(diagnostics(tmp_path, TINY.replace(right, wrong))) == 1


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ("groups: {all: {hosts: x1}}", "reserved"),
        ("groups: {motley_x: {hosts: x1}}", "reserved"),
        ("groups: {head1: {hosts: x1}}", "a host has the same name"),
        ("groups: {big-mem: {hosts: x1}}", 'write "big_mem"'),
        ("groups: {x: {hosts: x1.example.org}}", "names.domain"),
        ("groups: {x: {hosts: localhost}}", "cannot be a host's name"),
        ("groups: {x: {hosts: 'x1,x[1-2]'}}", "x1 is listed twice"),
        ("groups: {x: {hosts: Node1}}", "differ only in letter case"),
        ("groups: {x: {hosts: x1, roles: compute, arch: arm64}}", "need cpu, memory"),
        ("groups: {nodes: {os: debian12}}", "debian12 packages Slurm 22.05, and the cluster runs 24.11"),
        ("groups: {nodes: {interfaces: {lan: {base: 10.1.0.0}}}}", 'no network "lan"'),
        (NETWORK + "groups: {nodes: {interfaces: {lan: {ip: 10.1.0.1}}}}", "1 addresses for 3 hosts"),
        (
            NETWORK + "groups: {nodes: {interfaces: {lan: {ip: {node1: 10.1.0.1}}}}}",
            "node[2-3] has no address",
        ),
        (NETWORK + "groups: {nodes: {interfaces: {lan: {base: 10.1.0.252}}}}", "broadcast"),
        (NETWORK + "groups: {x: {hosts: gate, interfaces: {lan: {base: 10.1.0.0}}}}", "ends in no number"),
        (NETWORK + "groups: {head: {interfaces: {lan: {ip: 10.1.0.1/24}}}}", "no prefix length"),
        ("networks: {a: {subnet: 10.0.0.0/8}, b: {subnet: 10.1.0.0/16}}", "overlaps"),
        ("networks: {a: {subnet: 10.1.0.5/16}}", "write 10.1.0.0/16"),
        ("overrides: {node9: {memory: 1G}}", "no host node9"),
        ("overrides: {node1: {offline: true}}", "needs a reason"),
        ("overrides: {node1: {real_memory: 200G}}", "more than the 192G fitted"),
        ("overrides: {node1: {cpus: 20}}", "give 32 (every thread) or 16"),
        ("overrides: {node1: {reserved_cores: 16}}", "no core is left"),
        ("overrides: {node1: {gpus: {type: a, count: 2, files: /dev/nvidia0}}}", "1 device files for 2"),
        ("overrides: {node1: {gpus: {type: a, cores: 0-3}}}", "whole sockets"),
        ("overrides: {node1: {gpus: {type: a, cores: 16-31}}}", "not threads"),
        ("partitions: {main: {default: yes}, b: {default: yes}}", "is the default too"),
        ("partitions: {b: {groups: head}}", "runs no jobs"),
        ("partitions: {main: {default_time: 2d}}", "longer than max_time"),
        ("partitions: {default: {}}", "Slurm reserves this name"),
        ("slurm: {MaxArraySise: 5}", 'did you mean "MaxArraySize"'),
        ("slurm: {nodename: x}", "Motley sets this key"),
        ("scheduler: {install: false}", "add `version`"),
        ("{os: debian12, scheduler: {configless: true}}", "needs Slurm 23.11"),
        ("scheduler: {prologs: missing.sh}", "no file"),
        ("scheduler: {prologs: cluster.yml}", "#!/bin/sh"),
        ("files: {path: /etc/x, source: ../../etc/passwd}", "outside the site folder"),
        ("files: {path: /etc/../x, content: a}", "not a path that can be used"),
        ("files: [{path: /etc/a, content: a}, {path: /etc/a/b, content: b}]", "both a file and a folder"),
        ("users: {ldap: {uri: 'ldap://a', base: b, options: {ldap_default_authtok: x}}}", "secret.set"),
        ("ansible_roles: [mine]", 'no role "mine"'),
        ("users: {local: {a: {uid: 5}, b: {uid: 5}}}", "uid 5 is also that of a"),
        ("users: {local: {a: {uid: 64030}}}", "also that of slurm"),
        ("users: {local: {a: {uid: 5, groups: staff}}}", 'no group "staff"'),
        ("users: {local: {a: {uid: 5, keys: ~/.ssh/id.pub}}}", "not an SSH public key"),
        ("shares: {home: {path: /home, server: nas}}", "source: nas:/home"),
        ("shares: {home: {path: /home}}", "either `server` or `source`"),
        ("secrets: {password_file: password}", "lies in the site folder"),
    ],
)
def test_rule(tmp_path, changes, expected):
    (diagnostic,) = diagnostics(tmp_path, tiny_with(changes))
    assert expected in str(diagnostic)


def test_warnings_do_not_stop_a_site(tmp_path):
    site = load(tmp_path, tiny_with("{partitions: {main: {exclude: node3}}, slurm: {PowerPlugin: x}}"))
    assert sorted(warning.problem for warning in site.warnings) == [
        "Slurm 24.05 has retired it",
        "node3 is in no partition",
    ]


@pytest.mark.parametrize(
    "ending",
    [
        "  other:\n    hosts:\n",
        "overrides:\n  node1:\n    offline:\n",
        "shares:\n  a:\n    path: /a\n    server: head1\n    clients:\n      # - head\n",
    ],
)
def test_empty_key_does_not_pass_for_its_far_reaching_default(tmp_path, ending):
    (diagnostic,) = diagnostics(tmp_path, TINY + ending)
    assert diagnostic.problem == "has no value"
