"""What `lab.up` prints at its end."""

import shlex

from motley.derive.monitoring import monitor
from motley.lab.portal import Entrance
from motley.model.keys.monitoring import GANGLIA_TLS_PORT
from motley.model.site import Site

NODE_LISTING = "sinfo --exact --format='%12N %7t %5c %8m %16G %f'"


def print_things_to_try(site: Site, program: str, rehearsed: Site | None, portal: Entrance | None) -> None:
    login = next(iter(site.with_role("login")), site.serving_controller).name
    user = next(iter(site.description.users.local), "root")
    jobs = [f"srun -C {arch} uname -m" for arch in site.architectures]
    if any(profile.settings.gpus for profile in site.profiles):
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
