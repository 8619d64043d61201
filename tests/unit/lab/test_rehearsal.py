"""Miniatures of sites."""

import json

import pytest

from motley.derive.nodes import node_types
from motley.derive.slurm import slurm_tables
from motley.engine.evaluate import Evaluator
from motley.lab import access, cluster
from motley.lab.network import SPARE_SUBNETS
from motley.lab.rehearsal import write_miniature
from motley.model.errors import BadInput
from motley.model.routing import routing
from sites import ROUTED, TINY, load, routed_with, tiny_with

LAB = SPARE_SUBNETS[0]


@pytest.fixture
def shrink(tmp_path):
    def run(text, **files):
        for name, content in files.items():
            (file := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content)
        small, told = write_miniature(load(tmp_path / "site", text), tmp_path / "small", LAB)
        assert cluster.is_made_for_lab(small)
        assert all(small.address(host) in LAB for host in small.hosts.values())
        return small, "\n".join(told)

    return run


def test_campus_keeps_every_kind_partition_and_route(campus, tmp_path):
    small, told = write_miniature(campus, tmp_path / "small", LAB)
    assert len(small.hosts) == 18
    assert small.partitions["debug"] == ("cas001", "cas002", "kp001")
    assert small.partitions.keys() == campus.partitions.keys()
    for name, host in small.hosts.items():
        real = campus.hosts[name]
        assert routing(small).routes(host.profile) == routing(campus).routes(real.profile)
        assert host.addresses.keys() >= real.addresses.keys()
        networks = campus.description.networks.values()
        assert not any(each in network.subnet for each in host.addresses.values() for network in networks)

    def kinds(site):
        return {(kind.settings["Features"], kind.number("Weight")) for kind in node_types(site)}

    assert kinds(small) == kinds(campus)
    assert {kind.number("CPUs") for kind in node_types(small)} == {2}
    assert "mds1: not managed, and set up here" in told


@pytest.mark.parametrize(
    "text",
    [
        TINY,
        ROUTED,
        routed_with("network: ib"),
        routed_with("groups: {nodes: {lnet: {routes: [{net: o2ib, via: 'rtr[1-2]'}]}}}"),
        routed_with("networks: {ib: {switches: {leaf: {hosts: node3}}, subnet_managers: node3, mtu: 4092}}"),
        routed_with("lustre: {filesystems: {work: {mgs: mds2}}}"),
        tiny_with(
            "overrides: {'node[1-2]': {features: a}, 'node[1-3]': {features: b}, node2: {offline: dead}}"
        ),
        tiny_with("groups: {head: {hosts: 'head[1-2]'}}\nscheduler: {state_dir: /state}"),
        tiny_with(
            "groups: {nodes: {os: debian12}}\nscheduler: {install: false, version: 25.05, prefix: /opt/s}"
        ),
        tiny_with("shares: {home: {path: /home, server: head1, export: /srv/h}}\nsoftware: {path: /apps}"),
        tiny_with("users: {ldap: {uri: 'ldaps://x', base: dc=x}}\nnames: {managed: false}\nssh: {port: 2}"),
        "\ufeff" + TINY.replace("\n", "\r\n"),
    ],
)
def test_any_site_has_a_miniature_whose_roles_evaluate(shrink, text):
    small, _ = shrink(text)
    assert all(small.partitions.values())
    assert Evaluator(small).states("node1")


def test_sizes_and_what_lies_outside_are_replaced_and_told(shrink):
    small, told = shrink(
        tiny_with("""
        hardware: {box: {gpus: [{type: big, count: 4, cores: 0-7}, {type: small, count: 2}]}}
        groups: {nodes: {pinned_kernel: 6.12.1-amd64, slurm: {MemSpecLimit: 8000}}}
        partitions: {last: {hosts: node3}}
        slurm: {MaxArraySize: 7, AccountingStorageHost: db, slurmdparameters: l3cache_as_socket}
        """)
    )
    tables = slurm_tables(small)
    assert [(each["Type"], each["File"]) for each in tables["gres"]] == [
        ("big", "/dev/nvidia0"),
        ("small", "/dev/nvidia1"),
    ]
    assert small.partitions["last"] == ("node3",)
    assert tables["settings"]["MaxArraySize"] == "7"
    assert "l3cache_as_socket,config_overrides" in tables["settings"].values()
    assert "AccountingStorageHost, MemSpecLimit: left out" in told
    assert "pinned kernels" in told


def test_no_variable_leads_to_a_real_host_or_holds_a_real_secret(shrink):
    small, told = shrink(
        TINY,
        **{
            "group_vars/all.yml": "<<: {ansible_ssh_common_args: -J real}\nchrony_sets_clock: true\nown: 1",
            "group_vars/nodes/a.yaml": "tokens:\n  - !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    00",
            "group_vars/nodes/vault": "$ANSIBLE_VAULT;1.1;AES256\n00",
            "host_vars/node1.json": json.dumps({"ansible_host": "real", "slurmd_kept_logs": 3}),
            "secrets/munge_key": "sealed",
        },
    )
    evaluator = Evaluator(small)
    *arguments, address = evaluator.connect("node1").ssh
    assert address == str(small.address(small.hosts["node1"]))
    assert (str(access.SSH_CONFIG) in arguments, "real" in arguments) == (True, False)
    found = evaluator.variables("node1")
    wanted = {"own": 1, "slurmd_kept_logs": 3, "chrony_sets_clock": False, "tokens": ["a-stand-in-secret"]}
    assert {name: found[name] for name in wanted} == wanted
    assert "group_vars/nodes/vault: encrypted, and left out" in told
    assert not (small.folder / "secrets").exists()


def test_hosts_keep_their_addresses_when_the_site_grows(shrink):
    before, _ = shrink(TINY)
    after, _ = shrink(TINY.replace("groups:\n", "groups:\n  new: {hosts: a1, roles: [login]}\n", 1))
    assert {name: after.hosts[name].addresses for name in before.hosts} == {
        name: host.addresses for name, host in before.hosts.items()
    }
    assert "a1" in after.hosts


def test_too_many_kinds_are_refused(shrink):
    groups = {f"g{number}": {"hosts": f"h{number}", "roles": ["login"]} for number in range(70)}
    with pytest.raises(BadInput, match="needs 73 hosts"):
        shrink(tiny_with(json.dumps({"groups": groups})))
