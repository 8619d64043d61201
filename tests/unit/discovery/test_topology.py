"""From scans and declared switches to topology.conf and the diagram."""

import json
from xml.etree import ElementTree

import pytest

from motley.derive.topology import topology_lines
from motley.discovery.ibnetdiscover import read_ibnetdiscover
from motley.model.hostlist import Hostlist, fold
from motley.model.load import load_site
from samples import CHECKOUT, sample
from sites import ROUTED, diagnostics, load, routed_with, tiny_with, write


def conf(site):
    return [" ".join(f"{key}={value}" for key, value in line.items()) for line in topology_lines(site)]


def scan(*cables):
    """As ibnetdiscover prints it. A cable is "switch far", and may end in a rate."""
    ports = {}
    for cable in cables:
        switch, far, *rate = cable.split()
        ends = [f"S-{switch}", f"S-{far}" if far.startswith(("core", "leaf")) else f"H-{far}-{switch}"]
        numbers = [len(ports.setdefault(end, [])) + 1 for end in ends]
        for near in (0, 1):
            other = f'"{ends[1 - near]}"[{numbers[1 - near]}] # "{(switch, far)[1 - near]}"'
            ports[ends[near]].append(f"[{numbers[near]}]\t{other} lid 1 {rate[0] if rate else '4xEDR'}\n")
    return "".join(
        f'{"Switch" if end[0] == "S" else "Ca"}\t8 "{end}"\t# "{end.split("-")[1]}"\n{"".join(lines)}\n'
        for end, lines in ports.items()
    )


def opareport(*cables):
    def port(name, number):
        kind = "SW" if name.startswith("edge") else "FI"
        fields = {"NodeGUID": f"0x{name.encode().hex()}", "PortNum": number, "NodeType": kind}
        fields["NodeDesc"] = name if kind == "SW" else f"{name} hfi1_0"
        return "<Port>" + "".join(f"<{key}>{value}</{key}>" for key, value in fields.items()) + "</Port>"

    links = (
        f"<Link><Rate>100g</Rate>{port(one, number)}{port(other, number)}</Link>"
        for number, (one, other) in enumerate(map(str.split, cables), 1)
    )
    return f'<?xml version="1.0"?>\n<Report><LinkSummary>{"".join(links)}</LinkSummary></Report>'


@pytest.fixture
def discover(motley, tmp_path):
    def run(dump, text=ROUTED, flag="--ibnetdiscover", status=0):
        write(tmp_path, text)
        (tmp_path / "dump").write_bytes(dump if isinstance(dump, bytes) else dump.encode())
        code, out, _ = motley("discover", "--site", tmp_path, flag, tmp_path / "dump", "--json")
        assert code == status, out
        if status:
            return json.loads(out)["error"]
        (found,) = json.loads(out)["fabrics"].values()
        return found | {"conf": conf(load_site(tmp_path / "cluster.yml"))}

    return run


FAT = (
    "leaf1 node1",
    "leaf1 node2",
    "leaf2 node3",
    "leaf3 rtr1",
    "leaf3 rtr2",
    *(f"leaf{n} core" for n in "123"),
)


def test_switch_without_nodes_is_pruned_and_a_host_with_two_cards_appears_once(discover):
    assert discover(scan(*FAT, "leaf2 node1"))["conf"] == [
        "SwitchName=leaf1 Nodes=node[1-2]",
        "SwitchName=leaf2 Nodes=node3",
        "SwitchName=core Switches=leaf[1-2]",
    ]


def test_unconnected_fabrics_stay_separate_trees(discover):
    assert discover(scan("leaf1 node1", "leaf1 node2", "leaf2 node3"))["conf"] == [
        "SwitchName=leaf1 Nodes=node[1-2]",
        "SwitchName=leaf2 Nodes=node3",
    ]


def test_oversubscription_and_slow_links_are_reported(discover):
    found = discover(scan(*FAT, "leaf1 stranger 1xSDR"))
    assert [(each["switch"], each["ratio"]) for each in found["oversubscribed"]] == [
        ("leaf1", 2.02),
        ("leaf3", 2),
    ]
    assert found["slow_links"] == [
        {"switch": "leaf1", "port": 4, "to": "stranger", "rate": "1xSDR", "usual": "4xEDR"}
    ]
    assert found["other_adapters"] == ["stranger"]


def test_host_that_is_off_keeps_its_switch(discover):
    first, second = discover(scan(*FAT)), discover(scan(*FAT[1:]))
    assert (second["missing"], second["changed"], second["conf"]) == (["node1"], False, first["conf"])


def test_declared_switch_wins_over_a_discovered_one(discover):
    text = routed_with("networks: {ib: {switches: {leaf2: {hosts: node2}}}}")
    assert discover(scan(*FAT), text)["conf"][:2] == [
        "SwitchName=leaf1 Nodes=node1",
        "SwitchName=leaf2 Nodes=node[2-3]",
    ]


def test_declared_switches_and_a_node_that_none_names(tmp_path):
    switches = "{a: {hosts: node1}, b: {hosts: node2}, top: {switches: [a, b]}}"
    lines = conf(load(tmp_path, routed_with(f"networks: {{ib: {{switches: {switches}}}}}")))
    assert lines == [
        "SwitchName=a Nodes=node1",
        "SwitchName=b Nodes=node2",
        "SwitchName=ib-unplaced Nodes=node3",
        "SwitchName=ib-top Switches=ib-unplaced,top",
        "SwitchName=top Switches=a,b",
    ]


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ("{a: {switches: b}, b: {switches: a}}", "form a loop"),
        ("{a: {switches: c}}", "no switch c"),
        ("{a: {hosts: node9}}", "no host node9"),
        ("{a: {hosts: head1}}", 'head1 has no interface on "ib"'),
    ],
)
def test_wrong_switches_are_refused(tmp_path, switches, expected):
    assert (
        expected
        in diagnostics(tmp_path, routed_with(f"networks: {{ib: {{switches: {switches}}}}}"))[0].problem
    )


def test_omnipath_report_is_read(discover):
    text = routed_with("groups: {nodes: {interfaces: {opa: {base: 10.2.1.0}}}}")
    report = opareport("edge1 node1", "edge1 node2", "edge2 node3", "edge1 edge2")
    assert discover("Getting All Node Records...\n" + report, text, "--opareport")["conf"] == [
        "SwitchName=edge1 Nodes=node[1-2]",
        "SwitchName=edge2 Nodes=node3",
        "SwitchName=opa-top Switches=edge[1-2]",
    ]
    assert "cut short" in discover(report[:-40], text, "--opareport", 2)


@pytest.mark.parametrize(
    ("dump", "expected"),
    [
        ("", "nothing that ibnetdiscover prints"),
        ("ibwarn: [7] mad_rpc_open_port: can't open UMAD port\n", "can't open UMAD port"),
        (scan(*FAT).partition("\n\n")[0], "cut short"),
        (scan("leaf1 other1"), "no adapter bears the name of a host"),
        (scan(*FAT).encode("utf-16"), "not UTF-8"),
    ],
    ids=["empty", "error", "short", "strangers", "utf-16"],
)
def test_useless_scan_is_refused_and_stores_nothing(discover, tmp_path, dump, expected):
    assert expected in discover(dump, status=2)
    assert not (tmp_path / "discovered").exists()


def test_switchs_own_text_adds_no_setting(discover):
    dump = scan("leaf1 node1", "leaf1 node2", "leaf1 node3").replace('# "leaf1"', '# "x Nodes={{ 1 }}"')
    assert discover(dump)["conf"] == ["SwitchName=sw-S-leaf1 Nodes=node[1-3]"]


def with_nodes(names):
    return tiny_with(f"groups: {{nodes: {{hosts: '{names}'}}}}")


@pytest.mark.parametrize(
    ("name", "nodes", "switches", "leaves"),
    [
        ("error-line-first.out", "r-ufm[96,100,101,111,216]", 2, None),
        ("ibsim-2sw2path4hca.net", "Hca[1-4]", 2, {"Hca[1,3]", "Hca[2,4]"}),
        ("ports-format.out", "o[0001-0002],p0001", 3, {"o[0001-0002]", "p0001"}),
    ],
)
def test_real_dump_places_every_node_once(discover, name, nodes, switches, leaves):
    found = discover(sample(f"ibnetdiscover/{name}").read_bytes(), with_nodes(nodes))
    placed = [line.partition("Nodes=")[2] for line in found["conf"] if "Nodes=" in line]
    assert sorted(host for each in placed for host in Hostlist.parse(each)) == sorted(Hostlist.parse(nodes))
    assert (len(found["switches"]), found["missing"], leaves or set(placed)) == (switches, [], set(placed))
    assert len(found["errors"]) == name.startswith("error")


def test_real_rail_fabric_of_forty_switches(discover):
    dump = sample("ibnetdiscover/ndr-dgx-40sw.out").read_text()
    hosts = {
        node.description.split()[0]
        for node in read_ibnetdiscover(dump).nodes.values()
        if "-dgx-" in node.description
    }
    found = discover(dump, with_nodes(fold(hosts)))
    placed = [host for line in found["conf"] for host in Hostlist.parse(line.partition("Nodes=")[2])]
    assert (len(found["switches"]), sorted(placed)) == (40, sorted(hosts))
    assert "A09-P1-IBLEAF-04-04" in found["switches"]


@pytest.mark.parametrize(
    ("name", "expected"), [("no-switches.out", "it has no switch"), ("manpage-2007.out", "run rdma-ndd")]
)
def test_real_dump_that_says_nothing_of_the_site_is_refused(discover, name, expected):
    assert expected in discover(sample(f"ibnetdiscover/{name}").read_bytes(), status=2)


def test_damaged_store_is_named(discover, tmp_path):
    discover(scan(*FAT))
    (tmp_path / "discovered/fabric-ib.yml").write_text("format: 1\nswitches: {a: {host: x}}\n")
    assert "fabric-ib.yml" in str(diagnostics(tmp_path, ROUTED)[0])


def texts(svg):
    return " ".join(" ".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text"))


def test_campus_diagram_names_every_network_group_and_router(motley, campus):
    status, svg, _ = motley("diagram", "--site", "campus")
    described = campus.description
    names = [*described.networks, *described.groups, "rtr[4-5]", "kp[001-034]", "o2ib13", "scratch"]
    assert (status, [name for name in names if name not in texts(svg)]) == (0, [])
    assert (CHECKOUT / "docs/campus.svg").read_text().strip() == svg.strip(), "run `motley diagram`"


def test_diagram_shows_discovered_switches(discover, motley, tmp_path):
    discover(scan(*FAT))
    assert motley("diagram", "--site", tmp_path, "--out", tmp_path / "new/site.svg")[0] == 0
    assert {"leaf1", "core", "node[1-2]"} <= set(texts((tmp_path / "new/site.svg").read_text()).split())
