"""Reading machines, and sorting them into node types."""

import json

import pytest

from motley.derive.monitoring import expectations
from motley.derive.nodes import node_types
from motley.discovery.lscpu import read_lscpu
from motley.discovery.machine import read_machine
from motley.model.load import load_site
from motley.node.reports import MARK
from motley.transport.connection import Connection
from samples import sample, samples
from sites import diagnostics, tiny_with, write

BARE = """\
plugin: motley.hpc.cluster
name: bare
os: debian13
groups:
  head: {hosts: head1, roles: [controller, login]}
  nodes: {hosts: "node[1-4]", roles: [compute], reserved_cores: 1}
"""
# Linux numbers the CPUs by turns, as many two-socket machines do.
LSCPU = "Architecture: x86_64\nCPU(s): 8\nThread(s) per core: 2\nSocket(s): 2\n"
LSCPU += "Model name: Intel(R) Xeon(R) Gold 6248 CPU @ 2GHz\n"
LSCPU += "".join(f"{cpu},{cpu % 2}\n" for cpu in range(8))
PROCESSORS = {
    "aarch64-kvm-cluster-rhel9.txt": ("aarch64", 2, 1, 1, "virt"),
    "aarch64-no-vendor.txt": ("aarch64", 1, 32, 1, ""),
    "ampere-altra-bom.txt": ("aarch64", 1, 64, 1, "Neoverse-N1"),
    "emag-rhel9.txt": ("aarch64", 1, 32, 1, "eMAG"),
    "epyc-9r14-m7a.metal-48xl.json": ("x86_64", 2, 96, 1, "9R14"),
    "graviton2-g5g.metal.json": ("aarch64", 1, 64, 1, "Neoverse-N1"),
    "graviton3-c7g.metal.json": ("aarch64", 1, 64, 1, "Neoverse-V1"),
    "hybrid-i7-1360p.txt": ("x86_64", 1, 12, 1, "i7-1360P"),
    "kunpeng920-2x48-old-layout.txt": ("aarch64", 2, 48, 1, "Kunpeng 920"),
    "kunpeng920-2x64-no-socket.txt": ("aarch64", 2, 64, 1, "Kunpeng 920"),
    "util-linux-arm-4-core-types.txt": ("aarch64", 1, 8, 1, "Cortex-X3"),
    "util-linux-epyc-7451.txt": ("x86_64", 2, 24, 2, "7451"),
    "x86-old-flat.json": ("x86_64", 1, 2, 2, "M 460"),
    "xeon-8275cl-p4d.24xlarge.json": ("x86_64", 2, 24, 2, "8275CL"),
}
# The GPUs, or the cause of the refusal.
GPU_REPORTS = {
    "4xv100-535.xml": ("v100", "/dev/nvidia[0-3]"),
    "8xa100-535.xml": ("a100", "/dev/nvidia[0-7]"),
    "telegraf-a10g.xml": ("a10g", "/dev/nvidia0"),
    "telegraf-quadro-p400.xml": ("quadrop400", "/dev/nvidia0"),
    "telegraf-rtx-4000-sff-ada-v13.xml": ("rtx4000sffada", "/dev/nvidia0"),
    "telegraf-tesla-t4.xml": ("t4", "/dev/nvidia0"),
    "telegraf-a100-sxm4-v12.xml": "counts 4 GPUs and describes 1",
    "telegraf-gtx-1070-ti.xml": "no minor number for GeForce GTX 1070 Ti",
}


def gpu_report(*gpus):
    each = "<gpu><product_name>{}</product_name><minor_number>{}</minor_number></gpu>"
    return f"<nvidia_smi_log>{''.join(each.format(*gpu) for gpu in gpus)}</nvidia_smi_log>"


def machine(gib=188.0, gpus=0, **more):
    reports = {"lscpu": LSCPU, "memory": f"MemTotal: {gib * 2**20:.0f} kB", "page_size": "4096", "cards": ""}
    reports |= {
        "pci": "0x10de 0x030200\n" * gpus,
        "gpus": gpu_report(*(("NVIDIA A100", n) for n in range(gpus))),
    }
    return "".join(f"\n{MARK}{name}\n{text}" for name, text in (reports | more).items())


@pytest.fixture
def discover(motley, tmp_path, monkeypatch):
    """With each host's answer given, in place of SSH."""

    def run(*flags, site=BARE, **answers):
        def report(host, *_, **__):
            return answers.get(host.name) or answers.get("rest") or machine()

        monkeypatch.setattr(Connection, "run", report)
        status, out, err = motley("discover", "--site", write(tmp_path, site), "--json", *flags)
        assert status == 0, out + err
        report = json.loads(out)["hardware"]
        return report | {"findings": {each["hosts"]: each["message"] for each in report["findings"]}}

    return run


def kinds(folder):
    return node_types(load_site(folder / "cluster.yml"))


@pytest.mark.parametrize("file", samples("lscpu/*"), ids=lambda file: file.name)
def test_real_lscpu(discover, file):
    (kind,) = discover("--hosts", "nodes", "--lscpu", file)["kinds"].values()
    *layout, model = PROCESSORS[file.name]
    assert [kind["arch"], *kind["cpu"].values()] == layout
    assert model in kind.get("model", "")


@pytest.mark.parametrize("file", samples("nvidia-smi/*"), ids=lambda file: file.name)
def test_real_nvidia_smi(motley, tmp_path, file):
    flags = ("--hosts", "nodes", "--nvidia-smi", file, "--json")
    status, out, _ = motley("discover", "--site", write(tmp_path, BARE), *flags)
    if isinstance(expected := GPU_REPORTS.get(file.name, "no minor numbers"), str):
        assert (status, expected in out, (tmp_path / "discovered").exists()) == (2, True, False)
    else:
        ((gpu,),) = (kind["gpus"] for kind in json.loads(out)["hardware"]["kinds"].values())
        assert (gpu["type"], *gpu["files"]) == expected


def test_real_affinity_and_slices():
    from motley.node.nvsmi import read_affinity, read_slices

    near = read_affinity(sample("nvidia-smi/topo-4gpu-4nic.txt").read_text())
    assert near == {0: "0-31", 1: "0-31", 2: "32-63", 3: "32-63"}
    assert read_affinity(sample("nvidia-smi/topo-1gpu-ansi.txt").read_text()) == {0: "0-19"}
    slices = read_slices(sample("nvidia-smi/list-h100-mig.txt").read_text())
    assert [*slices.values()] == [["3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb"]]


@pytest.mark.parametrize(
    "lines",
    [
        "Vendor ID: 0x48\nSocket(s): 2",
        "Vendor ID: HiSilicon\nModel name: -\nSocket(s): -\nCluster(s): 2\nCore(s) per cluster: 64",
        "Vendor ID: HiSilicon\n  Model name: TaiShan-v110\n    Socket(s): 2\n    Cluster(s): 32",
        "BIOS Model name: HUAWEI Kunpeng 920 7260\nSocket(s): 2",
    ],
)
def test_kunpeng_in_any_layout(lines):
    found = read_lscpu(f"Architecture: aarch64\nCPU(s): 128\n{lines}")
    assert (found.model, found.layout.sockets, found.layout.cores) == ("Kunpeng 920", 2, 64)


def test_threads_that_are_switched_off_do_not_count():
    text = "Architecture: x86_64\nCPU(s): 16\nOn-line CPU(s) list: 0-7\nThread(s) per core: 1\nSocket(s): 2"
    assert dict(read_lscpu(text).layout) == {"sockets": 2, "cores": 4, "threads": 1}


def test_slurmds_own_layout_wins():
    said = "NodeName=n CPUs=8 Boards=1 SocketsPerBoard=4 CoresPerSocket=1 ThreadsPerCore=2 RealMemory=9"
    assert read_machine({"lscpu": LSCPU, "slurmd": said})[0].cpu.sockets == 4


def test_group_needs_no_hardware_and_a_second_reading_changes_nothing(discover, tmp_path):
    assert "run `discover`" in diagnostics(tmp_path, BARE)[0].hint
    report = discover(node2=machine(187.9))
    assert (report["changed"], report["findings"]) == (True, {})
    (kind,) = kinds(tmp_path)
    assert (kind.settings["CPUs"], kind.features) == ("8", ["x86_64", "xeon6248-4c-188g"])
    assert (discover(rest=machine(187.8))["changed"], discover()["changed"]) == (False, False)


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        (machine(180, 4), "180.0 GiB in place of 188.0 GiB"),
        (machine(gpus=3), "3 a100 on /dev/nvidia[0-2] in place of 4"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_lost_part_is_a_finding_until_it_is_accepted(discover, tmp_path, odd, expected, is_first):
    if not is_first:
        discover(rest=machine(gpus=4))
    for _ in range(2):
        assert expected in discover(rest=machine(gpus=4), node3=odd)["findings"]["node3"]
    assert len(kinds(tmp_path)) == 1
    site = load_site(tmp_path / "cluster.yml")
    assert 180 * 1024 < expectations(site, site.hosts["node3"].profile)["memory_mib"] < 186 * 1024
    discover("--accept", "--hosts", "node3", node3=odd)
    assert ["node3"] in [kind.names for kind in kinds(tmp_path)]
    assert discover(rest=machine(gpus=4), node3=odd)["findings"] == {}


def test_larger_node_is_pointed_out_and_gets_its_own_node_type(discover, tmp_path):
    assert "750.0 GiB in place of 188.0" in discover(node4=machine(750))["findings"]["node4"]
    assert len(kinds(tmp_path)) == 2


def test_gpus_come_once_their_driver_has(discover, tmp_path):
    before = discover(rest=machine(gpus=2).replace("<nvidia_smi_log>", ""))
    assert "set `nvidia.driver`" in before["findings"]["head1,node[1-4]"]
    assert load_site(tmp_path / "cluster.yml").hosts["node1"].profile.has_nvidia_gpus
    assert discover(rest=machine(gpus=2))["findings"] == {}
    assert kinds(tmp_path)[0].gres == ["gpu:a100:2"]


MIXED = gpu_report(
    ("Tesla T4", 2), ("NVIDIA A100-PCIE-40GB", 3), ("Tesla T4", 0), ("NVIDIA A100-PCIE-40GB", 1)
)
NEAR = "GPU0 X SYS 0,2,4,6 0\nGPU1 SYS X 0,2 0\nGPU2 NV12 X 1,3,5,7 1\nGPU3 SYS X 0-7 N/A\n"


@pytest.mark.parametrize("stated", ["", ", gpus: [{type: t4, count: 2}, {type: a100, count: 2}]"])
def test_gres_has_each_gpus_type_file_and_cores(discover, tmp_path, stated):
    discover(
        site=BARE.replace(": 1}", f": 1{stated}}}"),
        rest=machine(gpus=4).replace("<nvidia_smi_log>", "")
        + f"\n{MARK}gpus\n{MIXED}\n{MARK}affinity\n{NEAR}",
    )
    assert [(line["Type"], line["File"], line.get("Cores")) for line in kinds(tmp_path)[0].devices] == [
        ("t4", "/dev/nvidia0", "2-3"),
        ("a100", "/dev/nvidia1", None),
        ("t4", "/dev/nvidia2", "0-1"),
        ("a100", "/dev/nvidia3", "0-1"),
    ]


def test_two_entries_of_one_type_take_the_measured_files_in_order(discover, tmp_path):
    stated = "gpus: [{type: t4, count: 2}, {type: a100}, {type: a100, mig: 7g.40gb}]"
    answer = machine() + f"\n{MARK}gpus\n{MIXED}\n{MARK}affinity\n{NEAR}"
    discover(site=BARE.replace(": 1}", f": 1, {stated}}}"), rest=answer)
    whole, cut = (line for line in kinds(tmp_path)[0].devices if line["Type"] != "t4")
    assert (whole["File"], cut["MultipleFiles"][:13], cut["Cores"]) == (
        "/dev/nvidia1",
        "/dev/nvidia3,",
        "0-1",
    )


def test_gpus_get_no_cores_where_slurm_sees_other_sockets():
    said = "CPUs=8 Boards=1 SocketsPerBoard=4 CoresPerSocket=1 ThreadsPerCore=2"
    found = read_machine({"lscpu": LSCPU, "slurmd": said, "gpus": MIXED, "affinity": NEAR})[0]
    assert {gpu.cores for gpu in found.gpus} == {""}


def test_gpus_of_one_name_and_two_sizes_are_two_node_types(discover, tmp_path):
    def sized(mib):
        size = f"<fb_memory_usage><total>{mib} MiB</total></fb_memory_usage></gpu>"
        return machine(gpus=2).replace("</gpu>", size)

    found = discover(rest=sized(40960), node4=sized(81920))["findings"]
    assert "80 GiB a GPU in place of 40" in found["node4"]
    assert len(kinds(tmp_path)) == 2


def test_stated_hardware_wins_and_a_shortfall_is_reported(discover, tmp_path):
    site = tiny_with("{example: false, hardware: {box: {cpu: {cores: 2}, memory: 256G}}}")
    assert discover(site=site)["findings"] == {"node[1-3]": "has 188.0 GiB, and cluster.yml says 256"}
    assert kinds(tmp_path)[0].features == ["x86_64", "box"]


def test_saved_reports_add_up(discover, tmp_path):
    (tmp_path / "cpu").write_text(LSCPU)
    (tmp_path / "gpu").write_text(gpu_report(("Tesla T4", 0)))
    discover("--hosts", "nodes", "--lscpu", tmp_path / "cpu")
    (kind,) = discover("--hosts", "nodes", "--nvidia-smi", tmp_path / "gpu")["kinds"].values()
    assert kind["summary"].endswith("2x2x2 CPUs, 1 t4 on /dev/nvidia0")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Architektur: aarch64\nCPU: 96", "LC_ALL=C"),
        ('{"lscpu": [', "whole output"),
        ("Architecture: s390x\nCPU(s): 2", "s390x"),
    ],
)
def test_unreadable_lscpu_stores_nothing(motley, tmp_path, text, expected):
    (tmp_path / "cpu").write_text(text)
    status, _, err = motley(
        "discover", "--site", write(tmp_path, BARE), "--hosts", "nodes", "--lscpu", tmp_path / "cpu"
    )
    assert (status, expected in err, (tmp_path / "discovered").exists()) == (2, True, False)


def test_nvswitch_is_added_to_a_node_type_that_was_stored_without_it_and_is_missed_when_gone(discover):
    hgx = machine(gpus=1, pci="0x10de 0x030200 0x20b0\n0x10de 0x068000 0x1af1")
    discover(rest=machine(gpus=1))
    report = discover(rest=hgx)
    ((kind,), findings) = report["kinds"].values(), report["findings"]
    assert (kind["nvswitch"], kind["gpu_generations"], findings) == ("pci", ["Ampere"], {})
    found = discover(rest=hgx, node2=machine(gpus=1, pci="0x10de 0x030200 0x20b0"))["findings"]
    assert "no NVSwitch" in found["node2"]
