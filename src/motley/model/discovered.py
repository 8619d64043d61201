"""The files in a site's discovered/: node types, the switches of each fabric, and learned addresses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import yaml

from motley.model import values as v
from motley.model.document import Document
from motley.model.errors import Errors, InvalidSite
from motley.model.hostlist import MAX_HOSTS, Hostlist, brief, fold, in_order
from motley.model.keys.gpus import Gpu
from motley.model.keys.networks import Network, Switch
from motley.model.keys.nodes import Cpu
from motley.model.keys.section import Section
from motley.model.sizes import hostlists_in
from motley.model.validate import validated_stored

HEADING = "# Written by `motley discover`. What cluster.yml states wins over this.\n"
Stored = TypeVar("Stored", bound=Section)


class Machine(Section):
    """A host's measured hardware. A saved report may leave any part unknown."""

    arch: v.Arch | None = None
    model: v.Text = ""
    cpu: Cpu | None = None
    numa_nodes: v.Count | None = None
    # MemTotal, which is less than what is installed.
    memory: v.Size | None = None
    page_size: v.Number | None = None
    gpus: v.Several[Gpu] | None = None
    # The sizes in GiB, which distinguish GPUs of one name.
    gpu_memory: v.Several[v.Number] = ()
    gpu_generations: v.Several[v.Text] = ()
    # On the PCI bus up to Hopper, and then behind a ConnectX card.
    nvswitch: v.Choice[Literal["pci", "nvlink5"]] | None = None
    # NVIDIA cards on the PCI bus that nvidia-smi did not list.
    unread_gpus: v.Number = 0
    cards: v.Several[v.Text] = ()

    @property
    def gpu_total(self) -> int:
        return sum(gpu.count for gpu in self.gpus or ())


class MeasuredType(Machine):
    hosts: v.Hosts = Hostlist()


NodeTypes = Mapping[str, MeasuredType]


class StoredHardware(Section):
    format: v.Number
    kinds: dict[v.Name, MeasuredType]


class StoredFabric(Section):
    format: v.Number
    switches: dict[v.Name, Switch]


class HostAddresses(Section):
    mac: v.Mac | None = None
    bmc: v.Server | None = None


class StoredAddresses(Section):
    format: v.Number
    hosts: dict[v.Name, HostAddresses] = {}


def addresses_file(folder: Path) -> Path:
    return folder / "discovered" / "addresses.yml"


def hardware_file(folder: Path) -> Path:
    return folder / "discovered" / "hardware.yml"


def fabric_file(folder: Path, network: str) -> Path:
    return folder / "discovered" / f"fabric-{network}.yml"


def fabric_names(networks: Mapping[str, Network]) -> list[str]:
    """The names that scans are stored under: each network's, and each fabric kind that has no network."""
    taken = {*networks, *(network.kind for network in networks.values())}
    return [*(kind for kind in ("infiniband", "omnipath") if kind not in taken), *networks]


def _load(file: Path, shape: type[Stored], most_hosts: int = MAX_HOSTS) -> tuple[Stored, Errors]:
    document = Document(file)
    errors = document.errors
    try:
        stored = validated_stored(shape, document)
        if sum(len(hostlist) for _, hostlist in hostlists_in(stored)) > most_hosts:
            errors.add((), f"names over {most_hosts:,} hosts", "correct its hostlists")
    finally:
        _refuse_if_faulty(errors)
    return stored, errors


def _refuse_if_faulty(errors: Errors) -> None:
    if errors.has_errors:
        writer = "`provision`" if errors.place_of(()).file.endswith("addresses.yml") else "`discover`"
        errors.add((), f"is not as {writer} writes it", f"correct it, or remove it and run {writer} again")
        raise InvalidSite(errors.diagnostics)


def load_fabric(file: Path) -> Mapping[str, Switch]:
    """Raises InvalidSite."""
    # A host can be on several switches, and those name each other.
    return _load(file, StoredFabric, 4 * MAX_HOSTS)[0].switches


def load_hardware(file: Path) -> NodeTypes:
    """Raises InvalidSite."""
    if not file.is_file():
        return {}
    (stored, errors), seen = _load(file, StoredHardware), set[str]()
    for name, node_type in stored.kinds.items():
        if twice := seen.intersection(node_type.hosts):
            errors.add(("kinds", name, "hosts"), f"{brief(twice)} is in two node types", "keep one")
        seen.update(node_type.hosts)
    _refuse_if_faulty(errors)
    return stored.kinds


def load_addresses(file: Path) -> Mapping[str, HostAddresses]:
    """Raises InvalidSite."""
    return _load(file, StoredAddresses)[0].hosts if file.is_file() else {}


def addresses_text(hosts: Mapping[str, HostAddresses]) -> str:
    stored = {name: hosts[name].model_dump(exclude_none=True) for name in in_order(hosts)}
    text = yaml.safe_dump({"format": 1, "hosts": stored}, sort_keys=False, default_flow_style=None)
    return HEADING.replace("discover", "provision") + text


def fabric_text(switches: Mapping[str, Switch], heading: str = HEADING) -> str:
    stored = {name: {key: fold(names) for key, names in switches[name] if names} for name in sorted(switches)}
    return heading + yaml.safe_dump({"format": 1, "switches": stored}, sort_keys=False, width=2**20)


def plain(machine: Machine) -> dict[str, Any]:
    """The machine as it is stored, and as `--json` prints it."""
    found = machine.model_dump(mode="json", exclude_defaults=True, include={*Machine.model_fields})
    found |= {"cpu": machine.cpu.model_dump()} if machine.cpu else {}
    return found | ({"memory": f"{machine.memory}M"} if machine.memory else {})


def hardware_text(types: NodeTypes) -> str:
    stored = {name: {"hosts": fold(types[name].hosts), **plain(types[name])} for name in sorted(types)}
    data = {"format": 1, "kinds": stored}
    return HEADING + yaml.safe_dump(data, sort_keys=False, width=2**20, default_flow_style=None)


def store(file: Path, text: str) -> bool:
    """Writes the file, and returns whether it changed."""
    if file.exists() and file.read_text(encoding="utf-8-sig", errors="replace") == text:
        return False
    file.parent.mkdir(exist_ok=True)
    (draft := file.with_suffix(".new")).write_text(text, encoding="utf-8")
    draft.replace(file)
    return True
