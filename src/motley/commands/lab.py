"""The container cluster."""

import shlex
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING

from invoke.exceptions import Exit

from motley.applying.lint import linted
from motley.commands import change_views, software_views, views
from motley.commands.common import command, finish, program_name, say
from motley.derive.monitoring import monitor
from motley.lab import machine
from motley.lab.places import STATE
from motley.model.errors import BadInput
from motley.model.keys.monitoring import GANGLIA_TLS_PORT
from motley.model.load import find_site, load_site
from motley.model.site import Site

if TYPE_CHECKING:
    from motley.lab.portal import Entrance

NODE_LISTING = "sinfo --exact --format='%12N %7t %5c %8m %16G %f'"


@command(
    site="Any site. One that is not made for the lab is rehearsed as a miniature. Default: lab.",
    bare="Only start the hosts: do not apply or verify.",
    full="Add LAMMPS, the ready environments and oneAPI. This accepts Intel's licences.",
    image="Make the hosts from this container image, like rockylinux:9. The default site is then plain.",
)
def up(site: str | None = None, bare: bool = False, full: bool = False, image: str | None = None) -> None:
    """Start the lab, apply its site over SSH, and verify it."""
    machine.require_containers()
    from motley.applying.apply import apply
    from motley.checks.runner import verify
    from motley.engine.lookups import rehearsing
    from motley.lab import cluster, containers, portal
    from motley.software.build import SoftwareTree

    loaded = load_site(find_site(site or ("plain" if image else "lab")))
    is_rehearsal = not cluster.is_made_for_lab(loaded)
    with rehearsing() if is_rehearsal else nullcontext():
        described = linted(loaded)
    if full and not (described.folder / "full.yml").is_file():
        raise BadInput(f"--full: {described.folder} has no full.yml")
    if image and is_rehearsal:
        raise BadInput(f"--image: {described.name} is not made for the lab; start from inventories/plain")
    with cluster.exclusively():
        cluster.require_room_for(described)
        to_start = cluster.miniature_of(described, say) if is_rehearsal else described
        running = cluster.start_hosts(to_start, say, image=image or "")
        if full:
            running = cluster.with_full_software(running)
        if bare:
            return
        # The lab takes any site, even one older than the last that was applied.
        outcome = apply(running, running.select(None), say, logs=STATE, allowed=("older-site",))
        finish(asdict(outcome), False, change_views.print_applied)
        if running.description.software and not is_rehearsal:
            finish(SoftwareTree(running).build([], None, False, 2, say), False, software_views.print_built)
        finish(verify(running, running.select(None), None, say).as_json(), False, views.print_verified)
        entrance = portal.open_entrance(running)
    print(flush=True)
    containers.shell(running.serving_controller.name, "root", NODE_LISTING, is_interactive=False)
    _print_things_to_try(running, described if is_rehearsal else None, entrance)


@command()
def down() -> None:
    """Remove the lab, and keep its caches."""
    from motley.lab import cluster

    machine.require_root()
    with cluster.exclusively():
        was_up = cluster.take_down()
    print("The lab is removed; its images and packages are kept." if was_up else "No lab is up.")


@command(host="The lab host. Required.", user="Default: root.", cmd="A command line, in place of a shell.")
def shell(host: str | None = None, user: str = "root", cmd: str | None = None) -> None:
    """Open a shell on a lab host, or run a command there and pass on its output and exit status."""
    from motley.lab import containers

    if host is None:
        raise BadInput("--host is missing; try --host login1")
    machine.require_root()
    raise Exit(code=containers.shell(host, user, cmd))


def _print_things_to_try(site: Site, rehearsed: Site | None, portal: "Entrance | None") -> None:
    from motley.lab import outside

    login = next(iter(site.with_role("login")), site.serving_controller).name
    users = [*site.description.users.local, *["user1"] * outside.has_directory(site), "root"]
    program, user = program_name(), users[0]
    jobs = [f"srun -C {arch} uname -m" for arch in site.architectures]
    if any(profile.has_nvidia_gpus for profile in site.profiles):
        jobs.append("srun --gres=gpu:1 head -c0 /dev/nvidia0 /dev/nvidia1   # stand-in GPUs: one is refused")
    if not rehearsed and site.description.software and "bwa" in site.description.software.applications:
        jobs.append(f"module load bwa && srun -C {site.architectures[-1]} bwa-exec uname -m")
    print("\nThe lab is up. Try next:\n", f"  {program} lab.shell --host {login} --user {user}", sep="\n")
    print(*(f"    {job}" for job in jobs), sep="\n")
    again = f"lab.up --site {shlex.quote(str(rehearsed.folder))}" if rehearsed else "apply --site lab"
    print(f"  {program} status --site lab")
    print(f"  {program} {again}   # after editing {(rehearsed or site).file}")
    if portal:
        print(f"  {portal.url}/   # the portal, as {user} with the password {portal.password}")
    if server := monitor(site):
        password = f"{program} secret.show --site lab --name ganglia_password"
        pages = f"https://{site.address(server)}:{GANGLIA_TLS_PORT}/ganglia/"
        print(f"  {pages}   # as admin, with: {password}")
    print(f"  {program} lab.down")
