"""The provisioner's services, from the admin's machine."""

from dataclasses import dataclass
from typing import Any

from motley.engine.evaluate import Evaluator
from motley.engine.steps import Steps
from motley.model.errors import BadInput, Failure
from motley.model.site import Host
from motley.provisioning.install_files import installer_packages, served_files, suite_of
from motley.provisioning.install_settings import Blank
from motley.runs import Say
from motley.transport.connection import LONGEST_MODULE_SECONDS

# They need no node's hardware, which is not known yet.
ROLES = ("repositories", "firewall", "provisioner")
# By the last file that it fetched.
STAGES = {
    "finish.sh": "finishing",
    "disk.sh": "installing",
    "answers": "the installer has its settings",
    "boot.ipxe": "loading the installer",
}
STOPS = {
    "several-disks": "it has several disks that could be meant; name one as `install.disk`",
    "no-disk": "it has no such disk; see `install.disk`",
    "architecture": "it has another architecture than the site says",
    "loading": "it could not load the installer; see its console, and `install.source`",
    "error": "the installer failed; see its console",
}


@dataclass(frozen=True)
class Progress:
    is_armed: bool
    fetched: list[str]
    # The new system's public host keys, once it is installed.
    key: str

    @property
    def has_begun(self) -> bool:
        return "boot.ipxe" in self.fetched

    @property
    def stop(self) -> str:
        """Why it will not get further."""
        if why := next((text for word, text in STOPS.items() if f"stopped/{word}" in self.fetched), ""):
            return why
        return "" if self.is_armed or self.has_begun else "it did not boot from the network in time"

    @property
    def stage(self) -> str:
        reached = (text for file, text in STAGES.items() if file in self.fetched)
        return "installed, and restarting" if self.key else next(reached, "armed, and not booted yet")


class Provisioner:
    def __init__(self, evaluator: Evaluator) -> None:
        if not (site := evaluator.site).provisioner:
            raise BadInput("the site has no network install; add `provisioning: {network: NAME}`")
        self._site, self._evaluator, self._name = site, evaluator, site.provisioner.name
        self._host = evaluator.connect(self._name)

    def set_up(self, say: Say) -> None:
        say(f"Setting up DHCP, TFTP and HTTP on {self._name}")
        steps = Steps(self._evaluator)
        for role in ROLES:
            own = steps.of_host(self._name, role)
            for result in self._host.run_steps(own, False, LONGEST_MODULE_SECONDS) if own else ():
                if result.get("failed"):
                    raise Failure(f"{self._name}: {result['msg']}")

    def fetch_installers(self, blanks: list[Blank], say: Say) -> None:
        if wanted := {name: suite_of(each) for each in blanks for name in installer_packages(each).values()}:
            say(f"Fetching {', '.join(wanted)}")
            self._call("install_arm", fetch=wanted)

    def arm(self, blanks: list[Blank], seconds: int) -> None:
        wanted = {
            self._address(each.host): {"files": served_files(each), "installers": installer_packages(each)}
            for each in blanks
        }
        self._call("install_arm", arm=wanted, seconds=seconds)

    def disarm(self, hosts: list[Host]) -> None:
        if hosts:
            self._call("install_arm", disarm=[self._address(host) for host in hosts])

    def progress(self, hosts: list[Host]) -> dict[str, Progress]:
        """Of those that were armed."""
        found = self._call("install_watch")["machines"]
        return {host.name: Progress(**each) for host in hosts if (each := found.get(self._address(host)))}

    def listening(self, hosts: list[Host]) -> list[str]:
        """Those with an SSH port open on the provisioner's network, whatever their key."""
        ports = sorted({22, self._site.description.ssh.port or 22})
        found = self._call("install_watch", knock=[*map(self._address, hosts)], ports=ports)["answering"]
        return [host.name for host in hosts if self._address(host) in found]

    def clock(self) -> float:
        return float(self._call("install_watch")["now"])

    def strangers(self, since: float) -> dict[str, str]:
        """The architecture of each unlisted MAC address that tried to boot, the earliest first."""
        return dict(self._call("install_watch", since=since)["strangers"])

    def _address(self, host: Host) -> str:
        return str(host.addresses.get(self._site.install_network or "", ""))

    def _call(self, module: str, **arguments: Any) -> dict[str, Any]:
        return self._host.run_module(module, arguments)
