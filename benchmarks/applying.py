"""Times `apply` and `plan` in Ansible pings, on light hosts in the lab. Arguments: the numbers of hosts.

As root. It takes down a lab that is up.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import yaml

from motley.applying.probe import probing_evaluator
from motley.engine.evaluate import Evaluator
from motley.engine.playbook import ansible_environment
from motley.engine.steps import Steps
from motley.lab import cluster, fabrics, machine
from motley.lab.places import CACHE, SHARED, STATE, container
from motley.lab.process import execute
from motley.model.load import find_site, load_site
from motley.model.site import Site
from motley.transport.fan_out import on_all

UNITS = (
    "slurmctld slurmd slurmdbd mariadb munge chrony ganglia-monitor gmetad motley-collector ssh lnet sssd "
    "nfs-ganesha"
)
# Debian 13 borrows gmond, which therefore cannot be in the image. These are what it needs there.
GMOND = ("libpcre3", "libganglia1", "ganglia-monitor")
GMOND_NEEDS = ["adduser", "libapr1t64", "libconfuse2", "libtirpc3t64"]
SET_UP_AT_ONCE = 8
# A short run is repeated, as the machine's speed wanders.
ROUNDS, MOST_HOSTS_REPEATED = 3, 32
LAB = find_site("lab")


def description(hosts: int, has_all_roles: bool) -> dict[str, Any]:
    """A controller, a Lustre server, and compute nodes. Without all roles, they are plain Slurm hosts."""
    lab = yaml.safe_load(LAB.read_text())
    site = {
        key: lab[key] for key in ("plugin", "name", "os", "networks", "hardware", "slurm", "ssh", "secrets")
    }
    head = lab["groups"]["head"]
    nodes = lab["groups"]["cpu"] | {"hosts": f"cpu[1-{hosts - 2}]", "packages": []}
    server: dict[str, Any] = {
        "hosts": "mds1",
        "roles": ["login"],
        "interfaces": {"mgmt": {"base": "10.213.47.20"}},
    }
    site["groups"] = {"head": head | {"roles": ["controller", "login"]}, "cpu": nodes, "mds": server}
    if not has_all_roles:
        return site | {"time": {"managed": False}}
    site |= {key: lab[key] for key in ("users", "shares", "time", "repositories")}
    site["groups"]["head"]["roles"] += ["monitor", "database", "portal"]
    site["partitions"] = {"cpu": {"groups": ["cpu"], "default": True}}
    terminal = lab["portal"]["desktops"]["terminal"] | {"partition": "cpu"}
    site |= {"portal": {"desktops": {"terminal": terminal}}, "provisioning": {"network": "mgmt"}}
    site["policy"] = {"accounts": {"science": {"users": list(site["users"]["local"])}}}
    site |= {"access": {"only_with_job": True, "firewall": True}, "scheduler": {"torque": True}, "backup": {}}
    server["roles"] = ["login", "lustre_server"]
    nodes["hardware"] = "gpubox"
    site["networks"]["ib"] = {"kind": "infiniband", "subnet": "10.214.3.0/24"}
    for group, base in ((nodes, "10.214.3.30"), (server, "10.214.3.20")):
        group["interfaces"] |= {"ib": {"device": "ib0", "base": base, "lnet": "o2ib"}}
    filesystem = {"servers": "mds", "mgs": "mds1", "mount": "/lustre", "clients": "cpu"}
    site["lustre"] = {"version": "2.17.0", "filesystems": {"scratch": filesystem}}
    site["repositories"]["extra"] = {"lustre": {"url": fabrics.PACKAGES_URL}}
    site["users"]["ldap"] = {"uri": "ldaps://head1", "base": "dc=lab"}
    site["shares"]["data"] = {"path": "/srv/shared/data", "server": "head1", "clients": []}
    return site | {"software": {"path": "/apps", "apptainer": {"install": "none"}}, "packages": GMOND_NEEDS}


class Bench:
    def __init__(self, folder: Path, hosts: int) -> None:
        self._file, self._hosts = folder / "cluster.yml", hosts
        shutil.copytree(LAB.parent / "group_vars", folder / "group_vars")
        (folder / "group_vars/head.yml").write_text("nfs_server_daemon: ganesha")
        self._pings: list[float] = []
        # Each with its place among the pings.
        self._seconds: dict[str, list[tuple[float, int]]] = defaultdict(list)
        self._restarts: dict[str, Counter[str]] = defaultdict(Counter)

    def measure(self) -> None:
        everything = self._write(description(self._hosts + 1, True))
        if cluster.start_hosts(everything, lambda _: None, has_packages=True).folder != everything.folder:
            sys.exit("This machine has a route for the lab's subnet.")
        self._write(description(self._hosts, False))
        self._ping()
        self._pings.clear()
        self._time("first `apply` of the Slurm roles", "apply")
        self._ping()
        self._write(site := description(self._hosts, True))
        # The image's nginx came up on Apache's port. One that a role installs is not started.
        execute("podman", "exec", container("head1"), "systemctl", "stop", "nginx")
        self._motley("apply", "--hosts", "head1,mds1")
        for name in GMOND:
            (STATE / "shared" / f"{name}.deb").write_bytes(
                max(CACHE.rglob(f"{name}_*_amd64.deb")).read_bytes()
            )
        lustre = f"{fabrics.INSIDE}/packages/lustre-client-{{utils,modules-$(uname -r)}}_*.deb"
        install = "SYSTEMD_OFFLINE=1 dpkg --install --skip-same-version"
        self._on_all(
            everything, f"{install} {SHARED}/*.deb && if [ -e /dev/nvidia0 ]; then {install} {lustre}; fi"
        )
        self._set_up_nodes()
        self._motley("apply")
        for _ in range(ROUNDS if self._hosts <= MOST_HOSTS_REPEATED else 1):
            outcomes = self._time("`apply`, nothing to change", "apply")["hosts"].values()
            assert {host["status"] for host in outcomes} == {"ok"}
            assert not self._time("`plan`, nothing to change", "plan")["differs"]
        site["slurm"]["MaxArraySize"] = 2000
        self._write(site)
        self._time("one Slurm setting changed", "apply")
        site["groups"]["cpu"]["hosts"] = f"cpu[1-{self._hosts - 1}]"
        self._time("one node added", "apply", then=site)
        self._write(description(self._hosts, True))
        self._ping()

    def report(self) -> None:
        ping = statistics.median(self._pings)
        print(f"{self._hosts} hosts; ping {ping:.1f} s ({min(self._pings):.1f} to {max(self._pings):.1f})")
        for name, runs in self._seconds.items():
            seconds = statistics.median(took for took, _ in runs)
            ratio = statistics.median(took / statistics.mean(self._pings[at : at + 2]) for took, at in runs)
            restarts = ", ".join(f"{count} {unit}" for unit, count in self._restarts[name].items()) or "none"
            print(f"  {name:36} {seconds:6.1f} s {ratio:5.2f} pings   restarts: {restarts}", flush=True)

    def _set_up_nodes(self) -> None:
        """Not timed, so it need not go through Ansible."""
        site = load_site(self._file)
        evaluator, nodes = probing_evaluator(site), [host.name for host in site.with_role("compute")]
        steps = dict(zip(nodes, map(Steps(evaluator).of_host, nodes), strict=True))
        for start in range(0, len(nodes), SET_UP_AT_ONCE):
            hosts = map(evaluator.connect, nodes[start : start + SET_UP_AT_ONCE])
            on_all(hosts, lambda host: host.run_steps(steps[host.name], False, 900))

    def _write(self, site: dict[str, Any]) -> Site:
        self._file.write_text(yaml.safe_dump(site, sort_keys=False))
        return load_site(self._file)

    def _time(self, name: str, command: str, then: dict[str, Any] | None = None) -> Any:
        """After a ping, which leaves the connections open. The unit is the mean of that and the next."""
        site = load_site(self._file)
        before = self._invocations(site)
        self._ping()
        if then:
            self._write(then)
        started, result = time.monotonic(), self._motley(command)
        seconds, after = time.monotonic() - started, self._invocations(site)
        self._seconds[name].append((seconds, len(self._pings) - 1))
        self._restarts[name].update(key[1] for key, was in before.items() if was and after[key] != was)
        return result

    def _ping(self) -> None:
        started = time.monotonic()
        self._run("ansible", "all", "-i", str(self._file), "-m", "ping")
        self._pings.append(time.monotonic() - started)

    def _motley(self, *words: str) -> Any:
        return json.loads(self._run("motley", *words, "--site", str(self._file.parent), "--json"))

    def _run(self, *words: str) -> str:
        environment = ansible_environment() | {"XDG_STATE_HOME": str(STATE), "PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(
            words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def _invocations(self, site: Site) -> dict[tuple[str, str], str]:
        shown = self._on_all(site, f"systemctl show --property=InvocationID {UNITS}")
        return {
            (host, unit): line.partition("=")[2]
            for host, text in shown.items()
            for unit, line in zip(UNITS.split(), text.split(), strict=True)
        }

    def _on_all(self, site: Site, script: str) -> dict[str, str]:
        return on_all(map(Evaluator(site).connect, site.hosts), lambda host: host.run("bash", "-c", script))


def main() -> None:
    machine.require_containers()
    for hosts in map(int, sys.argv[1:] or ("8", "32", "128")):
        with cluster.exclusively(), tempfile.TemporaryDirectory() as folder:
            cluster.take_down()
            try:
                (bench := Bench(Path(folder), hosts)).measure()
                bench.report()
            finally:
                cluster.take_down()


if __name__ == "__main__":
    main()
