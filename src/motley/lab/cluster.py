"""Brings the lab's hosts up, and takes them down."""

import shutil
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ipaddress import IPv4Network
from pathlib import Path

import yaml

from motley.derive.repositories import bundle_folder
from motley.engine.evaluate import Evaluator
from motley.lab import access, containers, emulator, fabrics, machine, network, outside, portal, proxy, pulled
from motley.lab.containers import ContainerSpec
from motley.lab.gpus import install_compiler
from motley.lab.images import NATIVE_ARCH, Image
from motley.lab.network import LabNetwork
from motley.lab.places import CACHE, FULL_SITE, RUNNING_SITE, SHARED, STATE, running_site
from motley.lab.pulled import BASE
from motley.lab.rehearsal import fetch_for, write_miniature
from motley.model.document import Document
from motley.model.errors import BadInput, Failure
from motley.model.gpus import device_files
from motley.model.includes import whole_data
from motley.model.load import load_site
from motley.model.site import SITE_FILE, Host, Site
from motley.model.systems import RELEASES, System, distribution
from motley.model.units import Arch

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


def prepare_machine(say: Say) -> None:
    machine.install_programs(say)
    for folder in (STATE, CACHE):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def start_hosts(site: Site, say: Say, has_packages: bool = False, image: str = "") -> Site:
    """Returns the site as it runs: on another subnet, if the machine has a route for its own.

    With `has_packages`, the native hosts too have their roles' packages beforehand.
    """
    if not is_made_for_lab(site):
        raise BadInput(f"{site.name} is not made for the lab")
    prepare_machine(say)
    if image:
        say(f"{image} is {(system := pulled.system_of(image))}")
        site = _changed_copy(site, "image-site", **keys_for(site, system))
    site = _on_free_subnet(site, say)
    lab = LabNetwork.ensure(_subnet(site))
    RUNNING_SITE.unlink(missing_ok=True)
    RUNNING_SITE.symlink_to(site.folder)
    proxy_url = proxy.start(lab.gateway, bundle_folder(site), passes_tls=bool(image))
    images = images_of(site, has_packages, image)
    hosts = [site.hosts[name] for name in images]
    for arch in filter(emulator.is_foreign, {each.arch for each in images.values()}):
        emulator.register(arch, proxy_url)
    others = outside.container_for(site, _subnet(site))
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda each: each.ensure(proxy_url, say), {*images.values(), *(e.image for e in others)})
        )
    for arch in {images[host.name].arch for host in hosts if host.profile.has_nvidia_gpus}:
        install_compiler(arch, say)
    specs = [_container_spec(site, host, images[host.name]) for host in hosts] + others

    say(f"Starting {', '.join(images)}")
    for source in (f"{SHARED}/", *(share.source or "" for share in site.description.shares.values())):
        if source.startswith(f"{SHARED}/"):
            (STATE / "shared" / source.removeprefix(f"{SHARED}/")).mkdir(parents=True, exist_ok=True)
    containers.remove_outdated(specs)
    containers.start(specs, lab)
    access.open_access({spec.name: spec.address for spec in specs}, lab.bridge)
    access.wait_for_ssh(images)
    fabrics.equip(site, hosts, proxy_url)
    for spec in others:
        outside.equip(site, spec, list(images), say)
    return site


def miniature_of(site: Site, say: Say) -> Site:
    prepare_machine(say)
    subnet = lab.subnet if (lab := LabNetwork.find()) else network.free_subnet()
    small, stand_ins = write_miniature(site, STATE / "miniature", subnet)
    say("\n  ".join([f"Rehearsing {site.name} as the miniature in {small.folder}. Stand-ins:", *stand_ins]))
    fetch_for(small)
    return small


def _changed_copy(site: Site, name: str, **keys: object) -> Site:
    copy = shutil.copytree(site.folder, STATE / name, dirs_exist_ok=True)
    (copy / SITE_FILE).write_text(yaml.safe_dump(whole_data(site.file) | keys, sort_keys=False))
    return load_site(copy / SITE_FILE)


def keys_for(site: Site, system: System) -> dict[str, object]:
    """What the site needs to run on this system."""
    if not any(name.startswith("ganglia") for name in RELEASES[system].lacks):
        return {"os": system}
    return {"os": system, "monitoring": whole_data(site.file).get("monitoring", {}) | {"ganglia": False}}


def with_full_software(site: Site) -> Site:
    """Runs a copy of the site, with its full.yml laid over `software`."""
    data, more = whole_data(site.file), Document(site.folder / "full.yml").data
    full = _changed_copy(site, FULL_SITE.name, software=data.get("software", {}) | more)
    RUNNING_SITE.unlink()
    RUNNING_SITE.symlink_to(full.folder)
    return full


def own_packages(site: Site) -> dict[tuple[System, Arch], tuple[str, ...]]:
    """What the lab itself would take from a bundle of this site."""
    if not is_made_for_lab(site):
        return {}
    found: dict[tuple[System, Arch], tuple[str, ...]]
    found = {(profile.os, site.arch(profile) or NATIVE_ARCH): BASE for profile in site.profiles}
    if any(emulator.is_foreign(arch) for _, arch in found):
        found["debian13", NATIVE_ARCH] = (*BASE, emulator.PACKAGE)
    return found


def take_down() -> bool:
    """Whether there was anything to remove."""
    names = list(containers.existing())
    was_up = bool(names) or STATE.exists()
    # First, so that nothing can connect once the route is gone.
    access.SSH_CONFIG.unlink(missing_ok=True)
    portal.close_entrance()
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
    if (running := running_site()) and (name := whole_data(running / SITE_FILE)["name"]) != site.name:
        raise Failure(f"the lab runs {name}; run `lab.down` before you start {site.name}")


def _subnet(site: Site) -> IPv4Network:
    return site.description.networks[site.network or ""].subnet


def _container_spec(site: Site, host: Host, image: Image) -> ContainerSpec:
    if (address := site.address(host)) is None or address == _subnet(site)[1]:
        raise BadInput(f"{host.name} needs an address on {site.network}; the first one is the proxy's")
    gpus = [file for files in device_files(host.profile.settings.gpus or ()) for file in files]
    return ContainerSpec(host.name, host.name, address, image, gpus)


def _on_free_subnet(site: Site, say: Say) -> Site:
    wanted, copy = _subnet(site), STATE / "site"
    if (free := network.free_subnet(wanted)) == wanted:
        return site
    say(f"This machine has a route for {wanted}, so the lab runs on {free}, from the site's copy in {copy}")
    return load_site(moved_copy(site.folder, copy, wanted, free))


def moved_copy(folder: Path, copy: Path, old: IPv4Network, new: IPv4Network) -> Path:
    shutil.copytree(folder, copy, dirs_exist_ok=True)
    before, after = (str(subnet.network_address).removesuffix("0").encode() for subnet in (old, new))
    for name in (SITE_FILE, *load_site(folder / SITE_FILE).description.include):
        (copy / name).write_bytes((folder / name).read_bytes().replace(before, after))
    return copy / SITE_FILE


def images_of(site: Site, has_packages: bool = False, reference: str = "") -> dict[str, Image]:
    """By the name of each host that the lab starts."""
    evaluator = Evaluator(site)
    images = {}
    for host in (host for host in site.hosts.values() if host.profile.is_in_service):
        arch = site.arch(host.profile) or NATIVE_ARCH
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
