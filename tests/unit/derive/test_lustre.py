"""LNet routes, tunables and mounts, and the rules that guard them."""

import hashlib

import pytest
import yaml

from motley.derive.lnet import lnet_config, lustre_mounts
from motley.derive.routes import crossings
from sites import ROUTED, diagnostics, load, routed_with

TWO_HOPS = """
groups:
  routers:
    interfaces:
      opa: {lnet: o2ib7}
  far:
    hosts: far1
    roles: [lnet_router]
    interfaces:
      opa: {device: ib0, base: 10.2.0.30, lnet: [o2ib, o2ib7]}
"""


def config(site, name):
    return lnet_config(site, site.hosts[name])


def routes(site, name):
    return [(each["net"], each["gateway"], each["hop"]) for each in config(site, name)["routes"]]


def source(site, name):
    return [mount["source"] for mount in lustre_mounts(site, site.hosts[name].profile)]


def warnings(folder, changes):
    return "\n".join(each.problem for each in load(folder, routed_with(changes)).warnings)


def test_campus_routes(campus):
    assert routes(campus, "kp001") == [("o2ib", "10.3.0.21@o2ib11", 1)]
    assert routes(campus, "cas001") == routes(campus, "rtr1") == []
    for server in ("mds1", "oss4"):
        assert routes(campus, server) == [
            (f"o2ib{net}", f"10.2.0.{router}@o2ib", 1)
            for net, router in ((10, 24), (10, 25), (11, 21), (12, 22), (13, 23))
        ]
    assert source(campus, "kp001") == ["10.2.0.101@o2ib:10.2.0.102@o2ib:/scratch"]


def test_campus_warns_of_its_three_lone_routers(campus):
    assert [each.problem for each in campus.warnings if "losing" in each.problem] == [
        "losing rtr1 cuts kp[001-034] off from scratch",
        "losing rtr2 cuts kp[035-067] off from scratch",
        "losing rtr3 cuts kp[068-100] off from scratch",
    ]


def test_router_has_each_fabrics_tunables_on_its_side(campus):
    router = config(campus, "rtr1")
    found = {
        net["name"]: (net["tunables"]["peer_credits"], net["lnd_tunables"]["conns_per_peer"])
        for net in router["nets"]
    }
    assert found == {"o2ib": (32, 4), "o2ib11": (8, 1)}
    assert (router["forwarding"], router["buffers"]) == (True, {"tiny": 2048, "small": 16384, "large": 1024})


def test_unmanaged_server_gets_only_the_files_to_hand_over(motley, tmp_path):
    assert motley("render", "--site", "campus", "--hosts", "oss1", "--out", tmp_path)[0] == 0
    files = {
        str(file.relative_to(tmp_path / "oss1")): file
        for file in tmp_path.rglob("*")
        if "oss1" in file.parts[:-1] and file.is_file()
    }
    assert files.keys() == {
        "etc/lnet.conf",
        "etc/modprobe.d/zz-motley-lnet.conf",
        "usr/local/sbin/motley-lnet-routes",
    }
    assert list(conf := yaml.safe_load(files["etc/lnet.conf"].read_text())) == ["net", "route"]
    assert (
        len(conf["route"]) == files["usr/local/sbin/motley-lnet-routes"].read_text().count("route add") == 5
    )


def test_two_hops_give_the_routers_routes_too(tmp_path):
    site = load(tmp_path, routed_with(TWO_HOPS))
    assert routes(site, "node1") == [("o2ib", f"10.3.0.2{n}@o2ib1", 2) for n in (1, 2)]
    assert routes(site, "rtr1") == [("o2ib", "10.2.0.31@o2ib7", 1)]
    assert routes(site, "far1") == [("o2ib1", f"10.2.0.2{n}@o2ib7", 1) for n in (1, 2)]
    assert routes(site, "mds1") == [("o2ib1", "10.2.0.31@o2ib", 2)]
    assert crossings(site).keys() == {"rtr1", "rtr2", "far1"}


def test_rails_give_more_nids_and_no_more_routes(tmp_path):
    site = load(
        tmp_path,
        routed_with("""
        groups:
          routers: {interfaces: {ib2: {network: ib, device: ib2, base: 10.3.0.120, lnet: o2ib1}}}
          servers: {interfaces: {opa2: {network: opa, device: ib1, base: 10.2.0.200, lnet: o2ib}}}
        """),
    )
    assert len(routes(site, "node1")) == 2
    assert source(site, "node1") == ["10.2.0.101@o2ib,10.2.0.201@o2ib:10.2.0.102@o2ib,10.2.0.202@o2ib:/work"]


def test_plain_tcp_needs_no_router_and_no_rdma_tunables(tmp_path):
    lan = "{interfaces: {lan: {device: eth0, lnet: tcp}}}"
    site = load(tmp_path, routed_with(f"groups: {{nodes: {lan}, servers: {lan}}}"))
    assert (routes(site, "node1"), source(site, "node1")) == ([], ["10.1.0.101@tcp:10.1.0.102@tcp:/work"])
    assert config(site, "node1")["nets"][0]["lnd_tunables"] == {}


def test_router_of_a_worse_priority_is_a_standby(tmp_path):
    site = load(tmp_path, routed_with("overrides: {rtr2: {lnet: {priority: 1}}}"))
    assert [each["priority"] for each in config(site, "mds1")["routes"]] == [0, 1]
    assert {name: ways[0].is_standby for name, ways in crossings(site).items()} == {
        "rtr1": False,
        "rtr2": True,
    }


@pytest.mark.parametrize(("typed", "meant"), [("o2ib0", "o2ib"), ("O2IB", "o2ib"), ("[o2ib]", "o2ib")])
def test_spellings_of_one_lnet(tmp_path, typed, meant):
    site = load(tmp_path, routed_with(f"groups: {{servers: {{interfaces: {{opa: {{lnet: {typed}}}}}}}}}"))
    assert [net["name"] for net in config(site, "mds1")["nets"]] == [meant]


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        (
            "groups: {nodes: {interfaces: {ib: {lnet: o2ib2}}}}",
            "node[1-3] on o2ib2 has no way to the servers",
        ),
        ("groups: {servers: {lnet: {routes: []}}}", "have no way back to node[1-3]"),
        ("groups: {nodes: {interfaces: {ib: {lnet: o2ib}}}}", "which are not connected"),
        ("groups: {nodes: {interfaces: {ib: {lnet: [o2ib1, o2ib1]}}}}", "repeats its NID"),
        ("groups: {servers: {interfaces: {opa: {base: 10.2.0.20}}}}", "10.2.0.21 is used twice"),
        ("groups: {nodes: {interfaces: {ib: {lnet: o2ib70000}}}}", "o2ib70000"),
        ("groups: {nodes: {interfaces: {ib: {lnet: ib1}}}}", '"ib1" is not'),
        ("groups: {nodes: {interfaces: {lan: {lnet: tcp}}}}", "needs the interface's name"),
        ("groups: {routers: {interfaces: {ib: {lnet: []}}}}", "a router needs two LNets"),
        ("groups: {servers: {roles: []}}", "is no server"),
        ("groups: {nodes: {lnet: {priority: 1}}}", "has no effect here"),
        ("groups: {nodes: {lnet: {routes: {net: o2ib1, via: rtr1}}}}", "is a local LNet"),
        ("groups: {nodes: {lnet: {routes: {net: o2ib, via: mds1}}}}", "mds1 is no router"),
        ("groups: {nodes: {lnet: {routes: {net: o2ib, via: rtr1, hop: 256}}}}", "255"),
        ("groups: {routers: {lnet: {buffers: {large: 100}}}}", "256"),
        ("groups: {servers: {kernel: 5.14.0-64k}}", "64K pages are larger"),
        ("groups: {nodes: {arch: aarch64, lustre: {version: 2.15.8, install: dkms}}}", "no DKMS package"),
        ("groups: {routers: {arch: aarch64}}", "Omni-Path has no driver for aarch64"),
        ("lustre: {filesystems: {ninechars: {servers: servers, mgs: mds1, mount: /x}}}", "ninechars"),
        ("lustre: {filesystems: {a.b: {servers: servers, mgs: mds1, mount: /x}}}", "a.b"),
        ("lustre: {filesystems: {work: {servers: oss}}}", 'no group "oss"'),
        ("lustre: {filesystems: {work: {mgs: mds9}}}", "no host mds9"),
        ("lustre: {filesystems: {work: {clients: [nodes, head]}}}", "is on no LNet"),
        ("lustre: {tunables: {o2ib5: {credits: 512}}}", "no interface is on o2ib5"),
        ("lustre: {tunables: {o2ib1: {peer_credits: 16, concurrent_sends: 64}}}", "give 8 to 32"),
        ("lustre: {source: lustre.tar.gz}", "has no checksum"),
        ("shares: {x: {path: /work, source: 'nas:/x'}}", "is mounted there too"),
        ("networks: {ib: {mtu: 9000}}", "too large for datagram mode"),
        ("networks: {ib: {subnet_managers: head1}}", 'head1 has no device on "ib"'),
    ],
)
def test_site_that_cannot_work_is_refused(tmp_path, changes, told):
    found = diagnostics(tmp_path, routed_with(changes))
    assert [each for each in found if told in str(each)], found
    assert all(each.line and each.hint for each in found)


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ("lustre: {version: 2.16.1}", "does not compile for Linux 6.12 of debian13"),
        ("groups: {servers: {lustre: {version: 2.12.9}}}", '2.17.0 on "nodes" is not tested with 2.12.9'),
        ("kernel: 6.16", "is not tested with Linux 6.16"),
        ("{kernel: 5.14.0-64k, lustre: {version: 2.15.8}}", "hangs at a quota limit"),
        ("overrides: {rtr1: {offline: fan}}", "losing rtr2 cuts node[1-3] off from work"),
        ("groups: {routers: {offline: fan}}", "only through offline routers"),
        ("groups: {servers: {lnet: {routes: {net: o2ib1, via: rtr1}}}}", "use different routers"),
    ],
)
def test_doubtful_site_gets_a_warning(tmp_path, changes, told):
    assert told in warnings(tmp_path, changes)


def test_sound_sites_get_no_warning(tmp_path):
    assert load(tmp_path, ROUTED).warnings == ()
    assert warnings(tmp_path, "groups: {servers: {lustre: {version: 2.15.8}}}") == ""


def test_archive_must_have_its_checksum(tmp_path):
    (tmp_path / "lustre.tar.gz").write_bytes(b"source")
    right = hashlib.sha256(b"source").hexdigest()
    text = routed_with(f"lustre: {{source: lustre.tar.gz, sha256: {right.upper()}}}")
    assert not diagnostics(tmp_path, text)
    (tmp_path / "lustre.tar.gz").write_bytes(b"other")
    assert "its SHA-256 is" in diagnostics(tmp_path, text)[0].problem
