"""The keys, the vendor's list, and what a blank machine is told."""

import json
import subprocess

import pytest
import yaml
from pykickstart.parser import KickstartParser
from pykickstart.version import makeVersion

from ansible_collections.motley.hpc.plugins.module_utils.provisioning.installing import (
    progress,
    unknown_machines,
)
from motley.derive.provisioning import bmc_address
from motley.model.errors import BadInput, BadValue, Failure
from motley.model.load import load_site
from motley.model.macs import parse_mac
from motley.provisioning.install_files import served_files
from motley.provisioning.install_settings import Blank
from motley.provisioning.power import own_passwords
from motley.provisioning.provision import require_spare_routers
from motley.provisioning.provisioner import Progress
from sites import ROUTED, diagnostics, load, tiny_with, write

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA it's $(mine) {{ 1 }}"
MAC = "3c:ec:ef:0a:02:03"
SITE = tiny_with(f"""
networks: {{lan: {{subnet: 10.1.0.0/16}}, bmc: {{subnet: 10.9.0.0/16}}}}
groups:
  head: {{interfaces: {{lan: {{base: 10.1.0.0}}}}}}
  nodes: {{interfaces: {{lan: {{base: 10.1.1.0, mac: {{node1: "{MAC}"}}}}}}}}
provisioning: {{network: lan, gateway: 10.1.0.254, dns: [10.1.0.2, 10.1.0.3]}}
install: {{keys: ["{KEY}"], layout: {{/tmp: rest, /: 50G, swap: 4G}}}}
""")


def with_(changes):
    return tiny_with(changes, SITE)


def served(folder, changes="{}"):
    site = load(folder, with_(changes))
    return served_files(Blank(site, site.hosts["node1"]))


def other_system(name):
    return f"""
    groups:
      nodes:
        managed: false
        install: {{os: {name}, source: "http://mirror/{{arch}}/os/", netboot: "http://mirror/net/{{arch}}"}}
    """


@pytest.mark.parametrize(
    "typed",
    [
        MAC,
        "3C-EC-EF-0A-02-03",
        "3cec.ef0a.0203",
        "3CECEF0A0203",
        "3cecef-0a0203",
        " 3c:ec:ef:a:2:3 ",
        "0x3cecef0a0203",
    ],
)
def test_mac_is_taken_in_any_spelling(typed):
    assert parse_mac(typed) == MAC


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("1.12233E+11", "spreadsheet"),
        ("1122334455", "spreadsheet"),
        ("3c:ec:ef:0a:02", "not a MAC"),
        ("3c:ec:ef:0a:02:0O", "not a MAC"),
        ("ff:ff:ff:ff:ff:ff", "no card's"),
        ("00:00:00:00:00:00", "no card's"),
    ],
)
def test_damaged_mac_is_refused_with_the_cause(typed, said):
    with pytest.raises(BadValue, match=said):
        parse_mac(typed)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (f"groups: {{head: {{interfaces: {{lan: {{mac: '{MAC}'}}}}}}}}", "is used twice"),
        (f"groups: {{nodes: {{interfaces: {{lan: {{mac: ['{MAC}']}}}}}}}}", "1 MAC addresses for 3 hosts"),
        ("groups: {nodes: {interfaces: {lan: {mac: {node9: 020000000001}}}}}", "not in this group"),
        ("groups: {nodes: {roles: [compute, provisioner]}}", "would all answer"),
        ("provisioning: {network: lam}", 'did you mean "lan"'),
        ("provisioning: {network: bmc, gateway: 10.9.0.1}", 'no address on "bmc"'),
        ("provisioning: {gateway: 10.2.0.1}", "outside 10.1.0.0/16"),
        ("install: {layout: {/: 1G}}", "too little for /"),
        ("install: {layout: {/: rest}}", "exactly one"),
        ("install: {os: debian12}", "whose `os` is debian13"),
        ("install: {kernel_options: 'a || shell'}", "not a kernel's options"),
        ("install: {disk: '/dev/sda; reboot'}", "not a disk"),
        ("bmc: {address: 10.9.0.1}", "would have one BMC"),
        ("bmc: {network: lan}", "the hosts themselves"),
        ("bmc: {via: head9}", "no host head9"),
        ("bmc: {ca_file: none.pem}", "no file"),
    ],
)
def test_mistake_is_told_once(tmp_path, changes, said):
    (diagnostic,) = diagnostics(tmp_path, with_(changes))
    assert said in str(diagnostic)


def test_render_gives_dhcp_only_listed_machines_and_each_host_its_cloud_init(tmp_path, motley):
    write(tmp_path, with_("ssh: {user: admin}"))
    status, out, _ = motley("render", "--site", tmp_path, "--out", tmp_path / "out", "--json")
    assert (status, len(json.loads(out)["hosts"]["node1"]["for_install"])) == (0, 7)
    hosts = (tmp_path / "out/head1/etc/motley/install/hosts").read_text().splitlines()
    assert hosts[1:] == [f"{MAC},10.1.1.1,node1"]
    seed = {file.name: yaml.safe_load(file.read_text()) for file in tmp_path.glob("out/node1/cloud-init/*")}
    (user,) = seed["user-data"]["users"]
    assert (user["name"], user["ssh_authorized_keys"], user["lock_passwd"]) == ("admin", [KEY], True)
    card = seed["network-config"]["ethernets"]["cluster"]
    assert (card["match"], card["addresses"]) == ({"macaddress": MAC}, ["10.1.1.1/16"])
    assert {file.name for file in tmp_path.glob("out/node2/cloud-init/*")} == {"user-data", "meta-data"}
    assert not (tmp_path / "out/node1/etc/motley/install").exists()


def test_site_that_installs_by_itself_meets_none_of_it(tmp_path, motley):
    motley("render", "--site", load(tmp_path).folder, "--out", tmp_path / "out")
    assert {path.name for path in tmp_path.glob("out/*/*")} <= {"etc", "usr", "var"}
    assert not [*tmp_path.glob("out/**/*install*")]


def test_key_comes_from_beside_the_ssh_key_or_is_asked_for(tmp_path):
    changes = "{install: {keys: []}, ssh: {key: id}}"
    with pytest.raises(BadInput, match=r"install\.keys"):
        served(tmp_path, changes)
    (tmp_path / "id.pub").write_text("ssh-ed25519 AAAAbeside someone\r\n")
    assert "'ssh-ed25519 AAAAbeside'" in served(tmp_path, changes)["finish.sh"]


def test_key_stays_text_in_the_script(tmp_path):
    line = next(line for line in served(tmp_path)["finish.sh"].splitlines() if line.startswith("printf"))
    (tmp_path / ".ssh").mkdir()
    subprocess.run(["sh", "-c", line], env={"home": str(tmp_path)}, check=True)
    assert (tmp_path / ".ssh/authorized_keys").read_text() == f"{KEY}\n"


def test_preseed_names_the_mirror_and_the_kernel_gets_the_network(tmp_path):
    files = served(tmp_path, "repositories: {mirror: 'http://mirror:81/debian'}")
    assert (
        "mirror/http/hostname string mirror:81\nd-i mirror/http/directory string /debian\n"
        in files["answers"]
    )
    assert 'get_gateway=10.1.0.254 netcfg/get_nameservers="10.1.0.2 10.1.0.3"' in files["boot.ipxe"]
    assert "aarch64" not in files["boot.ipxe"]


@pytest.mark.parametrize(("system", "version"), [("rocky9", "RHEL9"), ("openEuler 24.03", "F36")])
@pytest.mark.filterwarnings("error::pykickstart.errors.KickstartDeprecationWarning")
def test_kickstart_passes_pykickstart(tmp_path, system, version):
    files = served(tmp_path, other_system(system))
    chosen = files["answers"].split("DISK\n")[1].replace("${disk#/dev/}", "sda")
    parser = KickstartParser(makeVersion(version))
    parser.readKickstartFromString(files["answers"].replace("%include /tmp/disk.ks", chosen))
    read = parser.handler
    assert [(each.mountpoint, each.size, each.grow) for each in read.partition.partitions] == [
        ("/", 51200, False),
        ("swap", 4096, False),
        ("/tmp", 1024, True),
    ]
    card = read.network.network[0]
    assert (card.device, card.ip, card.netmask, read.network.hostname) == (
        MAC,
        "10.1.1.1",
        "255.255.0.0",
        "node1",
    )
    assert (read.ignoredisk.onlyuse, read.rootpw.password) == (["sda"], "*")
    assert "kernel http://mirror/x86_64/os/images/pxeboot/vmlinuz" in files["boot.ipxe"]


def test_autoinstall_lays_out_the_disk_that_its_first_command_chose(tmp_path):
    files = served(tmp_path, other_system("ubuntu24.04"))
    (file := tmp_path / "autoinstall.yaml").write_text(files["answers"])
    (command,) = yaml.safe_load(files["answers"])["autoinstall"]["early-commands"]
    editing = command.rpartition("&& ")[2].replace("/autoinstall.yaml", str(file))
    subprocess.run(["sh", "-c", f"disk=/dev/vdb; {editing}"], check=True)
    disk, *steps = yaml.safe_load(file.read_text())["autoinstall"]["storage"]["config"]
    assert disk["path"] == "/dev/vdb"
    assert [each["size"] >> 20 for each in steps if "size" in each] == [538, 51200, 4096, -1]
    assert "kernel http://mirror/net/amd64/linux" in files["boot.ipxe"]


@pytest.mark.parametrize(
    ("wanted", "disks", "chosen"),
    [
        (
            "",
            {"pci/block/sda": 9, "usb1/block/sdb": 1, "pci/block/sr0": 1, "virtual/block/loop0": 1},
            "/dev/sda",
        ),
        ("", {"virtual/nvme-subsystem/nvme0n1": 9, "pci/block/sdb": 0}, "/dev/nvme0n1"),
        ("", {"pci/block/sda": 9, "pci/block/sdb": 10}, "several-disks"),
        ("", {}, "no-disk"),
        ("smallest", {"pci/block/sda": 10, "pci/block/sdb": 9}, "/dev/sdb"),
        ("smallest", {"pci/block/sda": 9, "pci/block/sdb": 9}, "several-disks"),
        ("/dev/sdy", {"pci/block/sda": 1, "pci/block/sdy": 9}, "/dev/sdy"),
        ("/dev/sdz", {"pci/block/sda": 9}, "no-disk"),
    ],
)
def test_only_a_disk_that_is_surely_meant_is_chosen(tmp_path, wanted, disks, chosen):
    script = served(tmp_path, f"install: {{disk: {wanted}}}" if wanted else "{}")["disk.sh"]
    (block := tmp_path / "block").mkdir()
    for path, size in disks.items():
        (folder := tmp_path / "devices" / path).mkdir(parents=True)
        (folder / "size").write_text(f"{size}\n")
        (block / folder.name).symlink_to(folder)
    script = script.replace("/sys/block", str(block)).replace("/tmp/recipe", str(tmp_path / "recipe"))
    result = subprocess.run(["sh", "-c", script.replace("wget -qO-", "echo")], capture_output=True, text=True)
    assert result.stdout.strip() == (chosen if "/" in chosen else "")
    assert "/" in chosen or (result.returncode, result.stderr.endswith(f"/stopped/{chosen}\n")) == (1, True)


@pytest.mark.parametrize(
    ("armed", "log", "stage", "stop"),
    [
        (True, "", "armed", ""),
        (False, "404 /boot.ipxe\n", "armed", "did not boot"),
        (False, "200 /boot.ipxe\n200 /answers\n404 /finish.sh\n", "has its settings", ""),
        (True, "200 /boot.ipxe\n200 /disk.sh\n204 /stopped/several-disks\n", "installing", "install.disk"),
    ],
)
def test_stage_is_read_from_what_the_machine_fetched(tmp_path, armed, log, stage, stop):
    (tmp_path / "said").mkdir()
    (tmp_path / "said/log").write_text(log)
    (tmp_path / ("boot.ipxe" if armed else "answers")).touch()
    found = Progress(**progress(tmp_path))
    assert (stage in found.stage, stop in found.stop, bool(found.stop)) == (True, True, bool(stop))


def test_only_firmware_that_boots_is_learned():
    log = """\
7 vendor class: udhcp 1.31
7 DHCPDISCOVER(eth0) 02:00:00:00:00:01 ignored
8 vendor class: PXEClient:Arch:00011:UNDI:003000
9 vendor class: PXEClient:Arch:00007:UNDI:003016
9 DHCPDISCOVER(eth0) 02:00:00:00:00:03
8 DHCPDISCOVER(eth0) 02:00:00:00:00:02 ignored
"""
    assert unknown_machines(log) == {"02:00:00:00:00:02": "aarch64"}


@pytest.mark.parametrize(
    ("changes", "hosts", "said"),
    [
        ("{}", "head1", "holds the controller's state"),
        ("shares: {home: {path: /home, server: node1}}", "node1", "holds the shared folder home"),
        ("overrides: {node1: {offline: fan}}", "node1", "marked offline"),
        ("{}", "nodes", "node[2-3] has no MAC address"),
    ],
)
def test_host_is_refused_before_anything_connects(tmp_path, motley, monkeypatch, changes, hosts, said):
    write(tmp_path, with_(changes).replace("example: 'true'", ""))
    monkeypatch.setattr("motley.transport.connection.Connection.command", None)
    status, _, err = motley("provision", "--site", tmp_path, "--hosts", hosts, "--wipe", hosts)
    assert (status, said in err) == (2, True)


CLEAN = "host,mac,bmc\nnode2,02:00:00:00:00:02,10.9.0.2\nnode3,02:00:00:00:00:03,10.9.0.3\n"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (CLEAN, []),
        ("\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n", []),
        ("sep=;\n" + CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", "\t").replace("\n", "\r"), []),
        (
            "MAC addresses of the machines of order 4711,,,,\n\n"
            "Serial,Host Name,BMC MAC,NIC1 MAC Address,iDRAC IP\n"
            '"A,1",NODE2.example.org,020000000102,="020000000002",10.9.0.2\n'
            "A2,node3,020000000103,'0200.0000.0003, 10.9.0.3\n",
            [],
        ),
        (
            "MAC1,MAC2,IPMI\n020000000102,020000000002,10.9.0.2\n020000000103,020000000003,10.9.0.3",
            ["--mac-column=mac2", "--hosts=node[2-3]"],
        ),
    ],
)
def test_vendors_list_is_stored_however_it_was_saved(tmp_path, motley, text, flags):
    file = write(tmp_path, SITE)
    (tmp_path / "list.csv").write_bytes(text.encode())
    status, _, err = motley("provision", "--site", tmp_path, "--csv", tmp_path / "list.csv", *flags)
    assert not status, err
    site = load_site(file)
    assert site.macs == {"node1": MAC, "node2": "02:00:00:00:00:02", "node3": "02:00:00:00:00:03"}
    assert bmc_address(site, site.hosts["node3"]) == "10.9.0.3"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CLEAN.replace("02:00:00:00:00:03", "2E+10"), 'line 3: "2E+10" is not a whole MAC'),
        (CLEAN.replace(":03", ":02"), "would belong to node[2-3]"),
        (CLEAN.replace("02:00:00:00:00:03", MAC), "would belong to node[1,3]"),
        (CLEAN.replace("10.9.0.3", "10.1.0.1"), "is the host head1 itself"),
        (CLEAN.replace("node3", "node2"), "is on line 2 too"),
        (CLEAN.replace("node3", "node1"), "cluster.yml gives node1"),
        (CLEAN.replace("node3", "nod3"), 'did you mean "node3"'),
        (CLEAN.replace("node2", '"node2'), "quote"),
        (CLEAN.replace("bmc", "mac2"), "--mac-column"),
        (CLEAN.replace("host", "serial"), "give --hosts"),
        (CLEAN.partition("\n")[2], "add a line of headings"),
        (CLEAN.partition("\n")[0], "lists no machine"),
    ],
)
def test_faulty_list_names_the_cause_and_stores_nothing(tmp_path, motley, text, said):
    write(tmp_path, SITE)
    (tmp_path / "list.csv").write_text(text)
    status, _, err = motley("provision", "--site", tmp_path, "--csv", tmp_path / "list.csv")
    assert (status, said in err, (tmp_path / "discovered").exists()) == (2, True, False), err


def test_passwords_of_the_list_go_only_to_the_vault(tmp_path, motley):
    site = load(tmp_path / "site", SITE)
    (tmp_path / "list.csv").write_text('node;mac;BMC password\nnode2;020000000002;"s3;cr""et"\n')
    said = motley("provision", "--site", site.folder, "--csv", tmp_path / "list.csv", "--json")
    assert own_passwords(site) == {"node2": 's3;cr"et'}
    assert "s3;cr" not in f"{said}{[file.read_text() for file in site.folder.rglob('*') if file.is_file()]}"


def test_system_with_no_installer_is_refused_by_provision_and_not_for_cloud_init(tmp_path, motley):
    data = yaml.safe_load(with_("{os: rocky9, scheduler: {version: 25.11, openhpc: true}}"))
    keys = {key: data.pop(key) for key in ("install", "provisioning", "example")}
    assert not diagnostics(tmp_path, yaml.safe_dump(data | {"install": keys["install"]}))
    write(tmp_path, yaml.safe_dump(data | {"provisioning": keys["provisioning"]}, sort_keys=False))
    status, _, err = motley("provision", "--site", tmp_path, "--hosts", "node1")
    assert (status, "node1 needs `install.source`" in err) == (2, True)


def test_routers_are_not_all_wiped_at_once(tmp_path):
    site = load(tmp_path, ROUTED)
    require_spare_routers(site, ["rtr1", "node1"])
    with pytest.raises(Failure, match=r"node\[1-3\] would have no way to Lustre"):
        require_spare_routers(site, ["rtr1", "rtr2"])


def test_selinux_lets_sshd_have_the_sites_port(tmp_path):
    files = served(tmp_path, other_system("rocky9") + "ssh: {port: 65535}")
    assert "semanage port -a -t ssh_port_t -p tcp 65535" in files["finish.sh"]
