"""Which driver fits which GPU; NVSwitch; and the packages that go with a driver."""

import platform
import re
from pathlib import Path

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.host import HostError, Run
from ansible_collections.motley.hpc.plugins.module_utils.kernel import headers
from ansible_collections.motley.hpc.plugins.module_utils.nvidia import versions as nvidia_versions
from ansible_collections.motley.hpc.plugins.module_utils.nvidia.versions import Daemon, Offers, with_branch
from ansible_collections.motley.hpc.plugins.module_utils.packages import dnf, manager
from motley.bundling.wants import wants_of
from motley.discovery.machine import gpu_type, read_machine
from motley.engine.evaluate import Evaluator
from motley.engine.steps import Steps
from motley.model.generations import by_pci_id, by_type
from motley.node import nvsmi, nvswitch
from samples import sample
from sites import diagnostics, load, tiny_with

PCI_IDS = Path("/usr/share/misc/pci.ids")
CHIPS = {"GK": "Kepler", "GM": "Maxwell", "GP": "Pascal", "GV": "Volta", "TU": "Turing", "GA": "Ampere"}
CHIPS |= {"GH": "Hopper", "AD": "Ada", "GB": "Blackwell"}
SOURCE = "repositories: {extra: {nvidia: {url: 'file:/srv/nvidia'}}}"


def site_with(gpus, nvidia, system="debian13", more=""):
    entries = ", ".join(f"{{type: {name}}}" for name in gpus.split())
    more += "\nscheduler: {version: 25.11}" * (system == "rocky9")
    return tiny_with(
        f"os: {system}\nhardware: {{box: {{gpus: [{entries}]}}}}\nnvidia: {{{nvidia}}}\n{SOURCE}\n{more}"
    )


def measure(folder, keys):
    (folder / "discovered").mkdir()
    (folder / "discovered/hardware.yml").write_text(
        f"format: 1\nkinds:\n  box: {{hosts: 'node[1-3]', {keys}}}\n"
    )


def arguments(site):
    return next(
        step.arguments
        for step in Steps(Evaluator(site)).of_host("node1", "nvidia")
        if step.module == "nvidia"
    )


@pytest.mark.skipif(not PCI_IDS.exists(), reason="needs the package pci.ids")
def test_generations_agree_with_the_pci_database():
    vendor = re.search(r"(?ms)^10de .*?^\w", PCI_IDS.read_text())[0]
    known = 0
    for number, chip, names in re.findall(r"(?m)^\t(\w{4})  (G[KMPVAHB]|TU|AD)\d\d\d\w* \[(.*)\]$", vendor):
        if "NVSwitch" in names:
            assert nvswitch.is_switch("0x10de", "0x068000", f"0x{number}")
            continue
        found = by_pci_id(int(number, 16)), by_type(gpu_type(names))
        assert {each.name for each in found if each and CHIPS[chip] not in each.name} == set(), names
        known += all(found)
    assert known > 100


@pytest.mark.parametrize(
    ("types", "generation"),
    [
        ("K80 tesla_k40m", "Kepler"),
        ("P100 tesla_p100-pcie-16gb gtx1080ti quadrop400", "Pascal"),
        ("V100 v100s v100-32 v100_32gb Tesla-V100-SXM2-16GB teslav100 volta", "Volta"),
        ("a100 a100_80gb a10080gb nvidia_a100-sxm4-40gb a10 a40 rtx_a6000 a100_3g.40gb", "Ampere"),
        ("h100 nvidia_h100_80gb_hbm3 h200 h100nvl", "Hopper"),
        ("gh200 nvidia_gh200_120gb grace_hopper", "Grace Hopper"),
        ("l4 l40s rtx_4090 rtx_6000_ada rtx4000sffada", "Ada"),
        ("B200 gb200 rtx5090 rtx_pro_6000 rtxpro6000blackwellserveredition", "Blackwell"),
        ("b300 nvidia_gb300", "Blackwell Ultra"),
        ("big standin mi210 tesla rtx6000 a p", None),
    ],
)
def test_type_is_known_as_sites_write_it(types, generation):
    assert {name: (found := by_type(name)) and found.name for name in types.split()} == dict.fromkeys(
        types.split(), generation
    )


@pytest.mark.parametrize(
    ("gpus", "nvidia", "system", "expected"),
    [
        ("v100", "driver: nvidia, branch: 590", "rocky9", "branch 590 cannot drive the Volta GPUs"),
        ("p100", "driver: nvidia", "debian13", "the newest branch cannot drive the Pascal GPUs"),
        ("v100", "driver: distribution, branch: 590", "ubuntu24.04", "`branch: 580` or an older"),
        ("v100", "driver: nvidia, branch: 580, open_modules: true", "debian13", "the open modules cannot"),
        ("k80", "driver: distribution", "debian12", "set `driver: nvidia` and `branch: 470`"),
        ("b200", "driver: distribution", "debian13", "debian13's driver 550 cannot drive the Blackwell"),
        ("b300", "driver: nvidia, branch: 570", "debian13", "`branch: 580` or a newer"),
        ("h100", "driver: nvidia, branch: 470", "debian12", "cannot drive the Hopper"),
        ("gh200", "driver: nvidia, open_modules: false", "debian13", "the closed modules cannot"),
        ("v100 b200", "driver: nvidia, branch: 580", "debian13", "no kernel module drives both"),
        ("t4", "driver: nvidia, branch: 470, open_modules: true", "debian12", "has no open modules"),
        ("t4", "driver: nvidia, branch: 620, open_modules: false", "debian13", "has no closed modules"),
        ("h100", "driver: distribution, fabric_manager: true", "debian13", "has no Fabric Manager"),
        ("h100", "fabric_manager: true", "debian13", "only with Motley's driver"),
        ("v100", "driver: nvidia, branch: 58o", "debian13", "is not a driver branch"),
    ],
)
def test_driver_that_cannot_drive_the_gpus_is_refused(tmp_path, gpus, nvidia, system, expected):
    (found,) = (
        each for each in diagnostics(tmp_path, site_with(gpus, nvidia, system)) if "nvidia" in each.key
    )
    assert (found.severity, expected in str(found)) == ("error", True), found


@pytest.mark.parametrize(
    ("gpus", "nvidia", "expected"),
    [
        ("a100", "driver: nvidia, branch: 570, cuda: '13.0'", "need driver 580"),
        ("v100", "cuda: '13.0'", "cannot compile"),
    ],
)
def test_toolkit_that_does_not_fit_is_warned_of(tmp_path, gpus, nvidia, expected):
    (found,) = load(tmp_path, site_with(gpus, nvidia)).warnings
    assert expected in str(found)


@pytest.mark.parametrize(
    ("gpus", "keys", "is_refused"),
    [
        ("big", "unread_gpus: 1, gpu_generations: [Volta]", True),
        ("big", "gpus: [{type: v100}]", True),
        ("p4", "gpus: [{type: a100}], gpu_generations: [Ampere]", False),
        ("a100", "unread_gpus: 2, gpu_generations: [Ampere, Pascal]", False),
    ],
)
def test_measured_gpu_wins_over_its_name(motley, tmp_path, gpus, keys, is_refused):
    measure(tmp_path, keys)
    (tmp_path / "cluster.yml").write_text(site_with(gpus, "driver: nvidia, branch: 590"))
    status, out, err = motley("check", "--site", tmp_path)
    assert (status, "cannot drive" in out + err) == (2 * is_refused, is_refused)


@pytest.mark.parametrize(
    ("gpus", "nvidia", "system", "kernel_package"),
    [
        ("v100", "driver: nvidia, branch: 580", "rocky9", "kmod-nvidia-latest-dkms"),
        ("a100", "driver: nvidia, branch: 580", "rocky9", "kmod-nvidia-open-dkms"),
        ("a100", "driver: nvidia, branch: 470", "debian12", "nvidia-kernel-dkms"),
        ("b200", "driver: distribution, branch: 580", "ubuntu24.04", "nvidia-headless-580-server-open"),
        ("t4", "driver: distribution, branch: 615", "ubuntu24.04", "nvidia-headless-615-server-open"),
        ("h100", "driver: distribution", "debian13", "nvidia-kernel-dkms"),
    ],
)
def test_kernel_modules_follow_the_gpus(tmp_path, gpus, nvidia, system, kernel_package):
    assert arguments(load(tmp_path, site_with(gpus, nvidia, system)))["driver"][0] == kernel_package


@pytest.mark.parametrize(
    ("system", "driver", "branch", "name"),
    [
        ("debian12", "nvidia", 570, "nvidia-fabricmanager-570"),
        ("debian13", "nvidia", 590, "nvidia-fabricmanager"),
        ("ubuntu24.04", "nvidia", 570, "nvidia-fabricmanager-570"),
        ("ubuntu24.04", "nvidia", 580, "nvidia-fabricmanager"),
        ("ubuntu24.04", "distribution", 580, "nvidia-fabricmanager-580"),
        ("rocky9", "nvidia", 570, "nvidia-fabric-manager"),
        ("rocky9", "nvidia", 580, "nvidia-fabricmanager"),
    ],
)
def test_fabric_manager_has_its_sources_name_on_the_host_and_in_a_bundle(
    tmp_path, system, driver, branch, name
):
    measure(tmp_path, "nvswitch: nvlink5")
    site = load(tmp_path, site_with("b200", f"driver: {driver}, branch: {branch}", system))
    assert Daemon("", "", arguments(site)["fabric_manager"]).names_for(f"{branch}.1")[0] == name
    wants = wants_of(site, Evaluator(site)).packages[system, "x86_64"]
    assert [want.version for want in wants if {name, "nvlsm"} <= {*want.packages}] == [str(branch)]


def test_fabric_manager_can_be_left_to_the_site(tmp_path):
    measure(tmp_path, "nvswitch: pci")
    assert "has no Fabric Manager" in str(diagnostics(tmp_path, site_with("h100", "driver: distribution"))[0])
    assert (
        arguments(load(tmp_path, site_with("h100", "driver: nvidia, fabric_manager: false")))[
            "fabric_manager"
        ]
        == []
    )


@pytest.mark.parametrize(
    ("nvidia", "stack", "wanted"),
    [
        ("driver: nvidia", "vendor", True),
        ("driver: nvidia", "kernel", False),
        ("driver: none", "vendor", False),
        ("driver: none, peermem: true", "kernel", True),
        ("driver: nvidia, peermem: false", "vendor", False),
    ],
)
def test_peermem_goes_with_a_vendors_stack(tmp_path, nvidia, stack, wanted):
    more = f"rdma: {{stack: {stack}}}\nnetworks: {{ib: {{kind: infiniband, subnet: 10.9.0.0/16}}}}\n"
    more += "groups: {nodes: {interfaces: {ib: {base: 10.9.0.0, device: ib0}}}}"
    steps = Steps(Evaluator(load(tmp_path, site_with("h100", nvidia, more=more)))).of_host("node1", "nvidia")
    assert steps[1].arguments["peermem"] is wanted


@pytest.mark.parametrize(
    ("pci", "bridges", "switch", "generations"),
    [
        ("0x10de 0x030200 0x2330\n0x10de 0x068000 0x22a3", "", "pci", ("Hopper",)),
        (
            "0x10de 0x030200 0x2901\n0x15b3 0x020700 0x1021",
            "/sys/bus/pci/devices/a/vpd",
            "nvlink5",
            ("Blackwell",),
        ),
        # An nForce's Ethernet, and a Grace's own bridge.
        ("0x10de 0x030200 0x1db1\n0x10de 0x068000 0x03ef\n0x10de 0x060400 0x22b2", "", None, ("Volta",)),
    ],
)
def test_bus_shows_nvswitch_and_the_gpus_before_they_have_a_driver(pci, bridges, switch, generations):
    machine = read_machine({"pci": pci, "bridges": bridges, "gpus": ""})[0]
    assert (machine.nvswitch, machine.gpu_generations, machine.unread_gpus) == (switch, generations, 1)


@pytest.mark.parametrize(
    ("name", "switch", "generation"),
    [
        ("8xa100-535.xml", "pci", "Ampere"),
        ("4xv100-535.xml", None, "Volta"),
        ("telegraf-tesla-t4.xml", None, "Turing"),
    ],
)
def test_real_report_shows_nvswitch(name, switch, generation):
    machine = read_machine({"gpus": sample(f"nvidia-smi/{name}").read_text()})[0]
    assert (machine.nvswitch, machine.gpu_generations) == (switch, (generation,))


@pytest.mark.parametrize(
    ("state", "status", "has", "fault"),
    [
        ("N/A", "N/A", "", ""),
        ("N/A", "N/A", "switch", "it has NVSwitch, and Fabric Manager does not run"),
        ("N/A", "N/A", "switch manager", ""),
        ("Not Supported", "Success", "", ""),
        ("Completed", "Success", "", ""),
        ("Completed", "Success", "switch", ""),
        ("Completed", "Not Supported", "", ""),
        (
            "In Progress",
            "N/A",
            "",
            "the NVSwitch fabric is not up (In Progress), and Fabric Manager does not run",
        ),
        ("Not Started", "N/A", "manager persistence", "the NVSwitch fabric is not up (Not Started)"),
        ("In Progress", "N/A", "manager", ""),
        (
            "Completed",
            "Insufficient Resources",
            "manager",
            "the NVSwitch fabric is not up (Insufficient Resources)",
        ),
    ],
)
def test_fabric_that_is_not_up_is_a_fault(tmp_path, monkeypatch, state, status, has, fault):
    files = {"vendor": "0x10de", "class": "0x068000" if "switch" in has else "0x030200", "device": "0x1af1"}
    (tmp_path / "1").mkdir()
    for name, text in (files | {"comm": "nv-fabricmanage" if "manager" in has else "sh"}).items():
        (tmp_path / "1" / name).write_text(f"{text}\n")
    for place in ("PCI", "PROCESSES"):
        monkeypatch.setattr(nvswitch, place, tmp_path)
    gpu = f"<minor_number>0</minor_number><fabric><state>{state}</state><status>{status}</status></fabric>"
    gpu += "<persistence_mode>Enabled</persistence_mode>" * ("persistence" in has)
    devices = nvsmi.read_devices(f"<nvidia_smi_log><gpu>{gpu}</gpu></nvidia_smi_log>")
    assert "".join(nvswitch.faults(devices)) == fault
    assert nvswitch.fitted() == "pci" * ("switch" in has)


def offer(monkeypatch, module, versions):
    monkeypatch.setattr(module, "manager", lambda: dnf)
    monkeypatch.setattr(dnf, "offered_versions", lambda name: versions.get(name, []))
    monkeypatch.setattr(dnf, "forget_lists", lambda: None)


def test_newest_driver_that_has_its_fabric_manager_is_taken(monkeypatch):
    drivers = ["590.48.01-1", "580.105.08-1", "580.95.05-1.el9", "580.65.06-1", "570.195.03-1"]
    offer(monkeypatch, nvidia_versions, {"driver": drivers, "new": ["580.95.05-1", "580.65.06-1"]})
    manager = Daemon("Fabric Manager", "", ["old-{branch}", "new"])
    assert [Offers().newest(["driver"], [manager], branch) for branch in ("580", "")] == ["580.95.05"] * 2
    assert Offers().newest(["driver"], [], "580") == "580.105.08"
    with pytest.raises(HostError, match=r"no source offers old-570 570\.195\.03, the driver's version"):
        Offers().newest(["driver"], [manager], "570")


@pytest.mark.parametrize(
    "own", ["", "\n# Added lock\nkernel-0:5.14.0-570.el9.*\n!nvidia-settings-3:580.1-1.*"]
)
def test_sites_own_locks_outlive_the_branch(own):
    held = with_branch(own, "580")
    assert (with_branch(with_branch(held, "570"), "580"), with_branch(held, "")) == (held, own)


@pytest.mark.parametrize(
    ("running", "present", "wanted"),
    [
        (
            "5.14.0-503.el9.x86_64",
            {"kernel-core": "5.14.0-570.el9"},
            ["kernel-devel", "kernel-devel-matched"],
        ),
        ("5.14.0-503.el9.x86_64", {"kernel-core": "5.14.0-503.el9", "dkms": "3"}, ["kernel-devel"]),
        (
            "5.14.0-503.el9.aarch64+64k",
            {"kernel-core": "5.14.0-503.el9", "kernel-64k-core": "5.14.0-503.el9"},
            ["kernel-64k-devel", "kernel-devel-matched", "kernel-64k-devel-matched"],
        ),
    ],
)
def test_dkms_gets_the_headers_of_kernels_that_are_there(monkeypatch, running, present, wanted):
    monkeypatch.setattr(platform, "release", lambda: running)
    found = map(dnf.real_name, headers.missing_headers("kernel-devel-%s", present))
    assert list(found) == [f"{name}-{running.removesuffix('+64k')}" for name in wanted]


def test_headers_of_a_64k_kernel_are_found_once_installed(monkeypatch):
    monkeypatch.setattr(dnf, "execute", lambda *_: "kernel-64k-devel|5.14.0-503.el9|aarch64|\n")
    assert "kernel-devel-5.14.0-503.el9.aarch64+64k" in dnf.installed_versions.__wrapped__()


def test_headers_that_have_left_the_mirror_are_named(monkeypatch):
    offer(monkeypatch, manager, {})
    with pytest.raises(HostError, match=r"no source offers kernel-devel-.*the vault"):
        headers.ensure_headers(Run(check_mode=False), "kernel-devel-%s", {})
