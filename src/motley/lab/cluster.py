"""Brings the lab's hosts up, and takes them down."""

import platform
import shutil
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

import yaml

from motley.derive.repositories import bundle_folder
from motley.engine.evaluate import Evaluator
from motley.lab import access, containers, emulator, fabrics, machine, network, portal, proxy, pulled
from motley.lab.gpus import install_compiler
from motley.lab.images import Image
from motley.lab.network import LabNetwork
from motley.lab.places import CACHE, FULL_SITE, RUNNING_SITE, SHARED, STATE, running_site
from motley.lab.pulled import BASE
from motley.lab.rehearsal import fetch_for, write_miniature
from motley.model.document import Document
from motley.model.errors import BadInput, Failure
from motley.model.load import load_site
from motley.model.site import SITE_FILE, Host, Site
from motley.model.systems import RELEASES, System, distribution
from motley.model.units import Arch, parse_arch
from motley.waiting import wait_until

Say = Callable[[str], None]


@contextmanager
def exclusively() -> Iterator[None]:
    # An abstract socket's name is a lock that ends with the process and leaves no file.
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind("\0motley-lab")
        except OSError:
            raise Failure("another lab.up or lab.down is running; wait for it") from None
        yield


def start_hosts(site: Site, say: Say, has_packages: bool = False, image: str = "") -> Site:
    """Returns the site as it runs: on another subnet, if the machine has a route for its own.

    With `has_packages`, the native hosts too have their roles' packages beforehand.
    """
    if not is_made_for_lab(site):
        raise BadInput(f"{site.name} is not made for the lab")
    machine.install_programs(say)
    for folder in (STATE, CACHE):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    site = _on_free_subnet(_on_image(site, image, say) if image else site, say)
    lab = LabNetwork.ensure(_subnet(site))
    RUNNING_SITE.unlink(missing_ok=True)
    RUNNING_SITE.symlink_to(site.folder)
    proxy.start(lab.gateway, bundle_folder(site), passes_tls=bool(image))
    hosts = [host for host in site.hosts.values() if host.profile.is_in_service]
    images = images_of(site, has_packages, image)
    _prepare(set(images.values()), proxy.url(lab.gateway), say)
    for arch in {images[host.name].arch for host in hosts if host.profile.has_nvidia_gpus}:
        install_compiler(arch, say)
    addresses = {host.name: _address(site, host) for host in hosts}

    say(f"Starting {', '.join(addresses)}")
    for share in site.description.shares.values():
        if share.source and share.source.startswith(f"{SHARED}/"):
            (STATE / "shared" / share.source.removeprefix(f"{SHARED}/")).mkdir(parents=True, exist_ok=True)
    (STATE / "shared").mkdir(exist_ok=True)
    containers.start([containers.blueprint(host, addresses[host.name], images[host.name]) for host in hosts])
    # Podman removes the bridge with its last container.
    lab.attach()
    lab.require_routes(addresses.values())
    access.open_access(addresses, lab.bridge)
    for name in addresses:
        wait_until(partial(access.answers, name), f"SSH on {name}", 180)
    fabrics.equip(site, hosts, proxy.url(lab.gateway))
    return site


def miniature_of(site: Site, say: Say) -> Site:
    machine.install_programs(say)
    STATE.mkdir(mode=0o700, parents=True, exist_ok=True)
    lab = LabNetwork.find()
    subnet = lab.subnet if lab else network.free_subnet(network.SPARE_SUBNETS[0], network.routed_subnets())
    small, stand_ins = write_miniature(site, STATE / "miniature", subnet)
    say("\n  ".join([f"Rehearsing {site.name} as the miniature in {small.folder}. Stand-ins:", *stand_ins]))
    fetch_for(small)
    return small


def _changed_copy(site: Site, name: str, **keys: object) -> Site:
    copy = shutil.copytree(site.folder, STATE / name, dirs_exist_ok=True)
    (copy / SITE_FILE).write_text(yaml.safe_dump(Document(site.file).data | keys, sort_keys=False))
    return load_site(copy / SITE_FILE)


def _on_image(site: Site, reference: str, say: Say) -> Site:
    say(f"{reference} is {(system := pulled.system_of(reference))}")
    return _changed_copy(site, "image-site", **keys_for(site, system))


def keys_for(site: Site, system: System) -> dict[str, object]:
    """What the site needs to run on this system."""
    if not any(name.startswith("ganglia") for name in RELEASES[system].lacks):
        return {"os": system}
    return {"os": system, "monitoring": Document(site.file).data.get("monitoring", {}) | {"ganglia": False}}


def with_full_software(site: Site) -> Site:
    """Runs a copy of the site, with its full.yml laid over `software`."""
    data, more = (Document(file).data for file in (site.file, site.folder / "full.yml"))
    full = _changed_copy(site, FULL_SITE.name, software=data.get("software", {}) | more)
    RUNNING_SITE.unlink()
    RUNNING_SITE.symlink_to(full.folder)
    return full


def own_packages(site: Site) -> dict[tuple[System, Arch], tuple[str, ...]]:
    """What the lab itself would take from a bundle of this site."""
    if not is_made_for_lab(site):
        return {}
    native = parse_arch(platform.machine())
    found: dict[tuple[System, Arch], tuple[str, ...]]
    found = {(profile.os, site.arch(profile) or native): BASE for profile in site.profiles}
    if any(emulator.is_foreign(arch) for _, arch in found):
        found["debian13", native] = (*BASE, emulator.PACKAGE)
    return found


def take_down() -> bool:
    """Whether there was anything to remove."""
    names = list(containers.existing())
    was_up = bool(names) or STATE.exists()
    # First, so that nothing can connect once the route is gone.
    access.SSH_CONFIG.unlink(missing_ok=True)
    portal.DAEMON.stop()
    containers.remove(names)
    proxy.DAEMON.stop()
    if lab := LabNetwork.find():
        lab.remove()
    emulator.unregister()
    if STATE.exists():
        shutil.rmtree(STATE)
    return was_up


def is_made_for_lab(site: Site) -> bool:
    description = site.description
    is_fenced = site.reaches_only_the_lab and not description.example
    return bool(is_fenced and site.network and not description.ssh.network and _subnet(site).prefixlen == 24)


def require_room_for(site: Site) -> None:
    """Hosts of the same name would be kept, with the other cluster's state."""
    if (running := running_site()) and (name := Document(running / SITE_FILE).data["name"]) != site.name:
        raise Failure(f"the lab runs {name}; run `lab.down` before you start {site.name}")


def _subnet(site: Site) -> IPv4Network:
    return site.description.networks[site.network or ""].subnet


def _address(site: Site, host: Host) -> IPv4Address:
    address = site.address(host)
    if address is None or address == _subnet(site)[1]:
        raise BadInput(
            f"{host.name} needs an address on {site.network}, and not the first, which is the proxy's"
        )
    return address


def _on_free_subnet(site: Site, say: Say) -> Site:
    wanted = _subnet(site)
    free = network.free_subnet(wanted, network.routed_subnets())
    if free == wanted:
        return site
    copy = STATE / "site"
    say(
        f"This machine has a route for {wanted}, so the lab runs on {free}, from a copy of the site in {copy}"
    )
    return load_site(moved_copy(site.folder, copy, wanted, free))


def moved_copy(folder: Path, copy: Path, old: IPv4Network, new: IPv4Network) -> Path:
    shutil.copytree(folder, copy, dirs_exist_ok=True)
    before, after = (str(subnet.network_address).removesuffix("0").encode() for subnet in (old, new))
    (copy / SITE_FILE).write_bytes((folder / SITE_FILE).read_bytes().replace(before, after))
    return copy / SITE_FILE


def images_of(site: Site, has_packages: bool = False, reference: str = "") -> dict[str, Image]:
    """By the name of each host that the lab starts."""
    evaluator = Evaluator(site)
    images = {}
    for host in (host for host in site.hosts.values() if host.profile.is_in_service):
        arch = site.arch(host.profile) or parse_arch(platform.machine())
        states = evaluator.states(host.name) if has_packages or emulator.is_foreign(arch) else []
        others = (state.declared.from_another_release for state in states)
        suites = sorted({(package, other.suite) for other in others for package in other.packages})
        packages = {package for state in states for package in state.declared.all_packages}
        packages.update(fabrics.NEEDED_PACKAGES if states and site.runs_lnet(host.profile) else ())
        if reference and emulator.is_foreign(arch):
            raise BadInput(f"--image: {host.name} is {arch}, and only this machine's architecture is pulled")
        if not reference and distribution(host.profile.os) != "debian":
            raise BadInput(f"the lab bootstraps only Debian; for {host.profile.os}, give --image")
        images[host.name] = Image(host.profile.os, arch, tuple(sorted(packages)), reference, tuple(suites))
    return images


def _prepare(images: set[Image], proxy_url: str, say: Say) -> None:
    for arch in filter(emulator.is_foreign, {image.arch for image in images}):
        emulator.register(arch, proxy_url)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda image: image.ensure(proxy_url, say), images))
