"""Builds a Machine from the reports that `discover` collects on a host."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from motley.discovery.lscpu import Processor, cpu_numbers, read_lscpu
from motley.grouping import by_key
from motley.model.discovered import Machine
from motley.model.errors import Unreadable
from motley.model.generations import by_pci_id
from motley.model.hostlist import fold
from motley.model.keys.gpus import Gpu
from motley.model.keys.nodes import Cpu
from motley.node import amd
from motley.node.nvsmi import Device, NotUnderstood, read_affinity, read_devices, read_slices
from motley.node.nvswitch import is_switch

# A display or 3D controller of NVIDIA's.
NVIDIA_GPU = re.compile(r"^0x10de 0x03\S*(?: (0x[\da-f]+))?", re.MULTILINE)
# An Instinct card is an "other" display controller, or a processing accelerator.
AMD_ACCELERATOR = re.compile(r"^0x1002 0x(0380|1200)", re.MULTILINE)
PCI_DEVICE = re.compile(r"^(\S+) (\S+) (0x[\da-f]+)$", re.MULTILINE)
# More NVLink GPUs than this are joined by NVSwitch. Only V100 SXM2 comes in eights without it.
MOST_WITHOUT_SWITCH = 4
BRANDS = r"\b(nvidia|tesla|geforce|generation)\b"
FORMS = r"[ -](sxm|pcie|nvl|hbm|\d+gb).*"


def saved_gpu_report(text: str) -> str:
    """Which of nvidia-smi's reports the text is."""
    if "<nvidia_smi_log" in text:
        return "gpus"
    if read_slices(text):
        return "slices"
    if read_affinity(text):
        return "affinity"
    if not text.strip():
        raise Unreadable("it is empty; give what `nvidia-smi -q -x` prints")
    is_csv = "," in text.lstrip().partition("\n")[0]
    why = "a --query-gpu table has no minor numbers, and so no device files" if is_csv else "it is not known"
    raise Unreadable(f"{why}; give what `nvidia-smi -q -x` prints")


def gpu_type(product: str) -> str:
    """Gives a100 for NVIDIA A100-SXM4-40GB."""
    return re.sub(r"[^a-z0-9]", "", re.sub(FORMS, "", re.sub(BRANDS, "", product.lower())))[:30] or "gpu"


def read_machine(reports: Mapping[str, str], slurmd_parameters: str = "") -> tuple[Machine, list[str]]:
    """Returns the machine, and notes for the admin. Only what the reports cover is set."""
    found: dict[str, Any] = {}
    notes = []
    processor = read_lscpu(reports["lscpu"], slurmd_parameters) if "lscpu" in reports else None
    if processor:
        # `slurmd -C` does not know the site's parameters.
        printed = "" if "_as_socket" in slurmd_parameters.lower() else reports.get("slurmd", "")
        cpu = found["cpu"] = _slurms_layout(printed) or processor.layout
        found |= {"arch": processor.arch, "model": processor.model, "numa_nodes": processor.numa_nodes}
        if (offered := cpu.sockets * cpu.cores * cpu.threads) != processor.cpus:
            notes.append(f"its cores are not alike, so Slurm gets {offered} of its {processor.cpus} CPUs")
    if total := re.search(r"MemTotal: +(\d+) kB", reports.get("memory", "")):
        found["memory"] = int(total[1]) // 1024
    if (size := reports.get("page_size", "").strip()).isdecimal():
        found["page_size"] = int(size)
    if "cards" in reports:
        found["cards"] = tuple(sorted(reports["cards"].split()))
    # Cores are counted by lscpu's sockets, which mean nothing where Slurm sees others.
    layout = processor if processor and dict(found["cpu"]) == dict(processor.layout) else None
    if "gpus" in reports:
        gpus, fitted = _gpus(reports, layout), len(NVIDIA_GPU.findall(reports.get("pci", "")))
        if gpus is None and "pci" not in reports:
            raise Unreadable("it is not the whole output of `nvidia-smi -q -x`")
        found |= {"gpus": gpus or None, "unread_gpus": max(fitted - sum(gpu.count for gpu in gpus or ()), 0)}
        found |= _gpu_details(reports, read_devices(reports["gpus"]) if gpus else [])
    if cards := amd.read_cards(reports.get("amd", "")):
        found["gpus"] = (*(found.get("gpus") or ()), *_amd_gpus(cards, layout))
        found["gpu_memory"] = tuple(
            sorted({*found.get("gpu_memory", ()), *(round(e.memory_mib / 1024) for e in cards)})
        )
    elif AMD_ACCELERATOR.search(reports.get("pci", "")):
        notes.append("it has AMD GPUs that the driver amdgpu does not show; install that and its firmware")
    return Machine.model_construct(**found), notes


def _amd_gpus(cards: list[amd.Card], processor: Processor | None) -> Iterator[Gpu]:
    def cores(card: amd.Card) -> str:
        return (
            ",".join(_cores(cpu_numbers(card.texts.get("local_cpulist", "")), processor)) if processor else ""
        )

    for (kind, near), files in by_key(((card.type, cores(card)), card.file) for card in cards).items():
        keys = {"type": kind, "count": str(len(files)), "files": fold(files), "cores": near or None}
        yield Gpu.model_validate(keys | {"vendor": "amd"})


def _gpu_details(reports: Mapping[str, str], devices: list[Device]) -> dict[str, Any]:
    # The PCI ids identify the GPUs before they have a driver.
    on_bus = [int(number, 16) for number in NVIDIA_GPU.findall(reports.get("pci", "")) if number]
    generations = sorted(
        {each.name for each in map(by_pci_id, [*on_bus, *(d.model for d in devices)]) if each}
    )
    found: dict[str, Any] = {
        "gpu_memory": tuple(sorted({round(each.memory_mib / 1024) for each in devices} - {0})),
        "gpu_generations": tuple(generations),
    }
    if "pci" in reports:
        has_switch = any(is_switch(*each) for each in PCI_DEVICE.findall(reports["pci"]))
        found["nvswitch"] = "pci" if has_switch else "nvlink5" if reports.get("bridges", "").strip() else None
    elif sum(bool(each.fabric or re.search("SXM[3-9]", each.name)) for each in devices) > MOST_WITHOUT_SWITCH:
        found["nvswitch"] = "nvlink5" if any("Blackwell" in name for name in generations) else "pci"
    return found


def _slurms_layout(text: str) -> Cpu | None:
    """The layout that `slurmd -C` prints, which Slurm will check the node against."""
    printed = {key: int(value) for key, value in re.findall(r"\b(\w+)=(\d+)\b", text)}
    keys = ("Boards", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore")
    boards, sockets, cores, threads = (printed.get(key, 0) for key in keys)
    is_whole = boards * sockets * cores * threads == printed.get("CPUs")
    return Cpu.model_construct(sockets=boards * sockets, cores=cores, threads=threads) if is_whole else None


def _gpus(reports: Mapping[str, str], processor: Processor | None) -> tuple[Gpu, ...] | None:
    """None where nvidia-smi gave no report."""
    if "<nvidia_smi_log" not in reports["gpus"]:
        return None
    try:
        devices = read_devices(reports["gpus"])
    except NotUnderstood as why:
        raise Unreadable(f"nvidia-smi: {why}") from None
    slices, near = read_slices(reports.get("slices", "")), read_affinity(reports.get("affinity", ""))
    alike = defaultdict(list)
    for index, device in sorted(enumerate(devices), key=lambda each: each[1].minor):
        if device.instances and not slices.get(device.uuid):
            raise Unreadable(f"{device.file} is cut by MIG; give what `nvidia-smi -L` prints too")
        profiles = tuple(sorted(slices.get(device.uuid, ()), reverse=True))
        cores = ",".join(_cores(cpu_numbers(near.get(index, "")), processor)) if processor else ""
        alike[gpu_type(device.name), cores, profiles].append(device.file)
    entries = (
        {"type": kind, "count": str(len(files)), "files": fold(files), "mig": [*mig], "cores": cores or None}
        for (kind, cores, mig), files in alike.items()
    )
    try:
        return tuple(map(Gpu.model_validate, entries))
    except ValidationError:
        raise Unreadable(
            "a GPU instance holds several compute instances, which Motley cannot offer"
        ) from None


def _cores(cpus: set[int], processor: Processor) -> Iterator[str]:
    """Slurm wants whole sockets, by its own core indices. Linux numbers threads, in any order."""
    layout, ids = processor.layout, sorted({*processor.sockets.values()})
    near = sorted({ids.index(processor.sockets[cpu]) for cpu in cpus & processor.sockets.keys()})
    if len(ids) == layout.sockets and len(near) < layout.sockets:
        yield from (f"{socket * layout.cores}-{(socket + 1) * layout.cores - 1}" for socket in near)
