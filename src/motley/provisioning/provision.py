"""Takes machines from blank to in service, and wipes none by accident."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from motley.applying.admission import cluster_lock
from motley.applying.probe import probing_evaluator
from motley.derive.provisioning import bmc_address, what_it_holds
from motley.maintenance.commission import commission, unverified
from motley.model.errors import BadInput, Failure
from motley.model.hostlist import brief, fold
from motley.model.rules.provisioning import lacking_for_install
from motley.model.rules.routes import needed_routers
from motley.model.site import Host, Site
from motley.provisioning.install_files import served_files
from motley.provisioning.install_settings import Blank
from motley.provisioning.power import drive
from motley.provisioning.provisioner import Progress, Provisioner
from motley.runs import Say, require_real
from motley.slurm.client import Slurm
from motley.transport.connection import RemoteError
from motley.transport.host_keys import fingerprints, renew_host_key
from motley.transport.reboot import HAS_STARTED
from motley.waiting import is_met_within

COMMAND = "provision"
# After that, a machine that has not booted keeps its disk.
ARMED_SECONDS = 3600
POLL_SECONDS = 3


@dataclass
class Result:
    # in service, drained, installed or failed
    status: str = ""
    message: str = ""
    # From the command's start to the host's last stage.
    seconds: int = 0


class Provision:
    def __init__(self, site: Site, say: Say) -> None:
        require_real(site)
        self._site, self._say, self._evaluator = site, say, probing_evaluator(site)
        self._server = Provisioner(self._evaluator)
        self._slurm = Slurm.on_controller(site, self._evaluator.connect)
        self._started = time.monotonic()
        self._results: dict[str, Result] = {}
        self._stages: dict[str, str] = {}

    def run(
        self, hosts: list[Host], may_wipe: Callable[[list[str]], bool], accepts: bool, seconds: int
    ) -> dict[str, Result]:
        """`may_wipe` decides on the hosts that are alive. An install that is under way is followed."""
        self._refuse_unfit(hosts)
        known = self._server.progress(hosts)
        resumed = [name for name, each in known.items() if each.has_begun and not each.stop]
        if resumed:
            self._say(f"{brief(resumed)} was armed before, and is taken up where it is")
        try:
            if new := [host for host in hosts if host.name not in resumed]:
                self._start(new, may_wipe, min(seconds, ARMED_SECONDS))
            self._follow(hosts, seconds)
        finally:
            # Also after Ctrl-C. Where the provisioner is out of reach, its timer does it.
            with suppress(Failure):
                found = self._server.progress(hosts)
                self._server.disarm([h for h in hosts if h.name in found and not found[h.name].has_begun])
        self._server.disarm([host for host in hosts if self._results[host.name].status == "failed"])
        self._bring_in([host for host in hosts if self._results[host.name].status == "installed"], accepts)
        return {host.name: self._results[host.name] for host in hosts}

    def disarm(self, hosts: list[Host]) -> list[str]:
        found = self._server.progress(hosts)
        self._server.disarm([host for host in hosts if host.name in found])
        return list(found)

    def _refuse_unfit(self, hosts: list[Host]) -> None:
        site, reasons = self._site, defaultdict(list)
        for host in hosts:
            blank = Blank(site, host)
            if held := what_it_holds(site, host):
                reasons[f"holds {held}, and is never wiped"].append(host.name)
            elif host is site.provisioner:
                reasons["is the provisioner"].append(host.name)
            elif host.profile.settings.offline:
                reasons["is marked offline; change that in cluster.yml first"].append(host.name)
            elif not blank.address:
                reasons[f'has no address on "{site.install_network}"'].append(host.name)
            elif not blank.mac:
                reasons["has no MAC address; give `mac`, or use --csv or --learn"].append(host.name)
            elif lacking := lacking_for_install(host.profile):
                reasons[f"needs `install.{lacking[0]}`, a URL on your mirror"].append(host.name)
            else:
                # It raises now for what would fail later.
                served_files(blank)
        if reasons:
            raise BadInput("\n".join(f"{brief(names)} {why}" for why, names in reasons.items()))

    def _start(self, hosts: list[Host], may_wipe: Callable[[list[str]], bool], seconds: int) -> None:
        site, blanks = self._site, [Blank(self._site, host) for host in hosts]
        self._refuse_busy(hosts)
        alive = self._server.listening(hosts)
        require_spare_routers(site, alive)
        if alive and not may_wipe(alive):
            raise Failure(f"{brief(alive)} answers SSH. To wipe its disk, add --wipe '{fold(alive)}'")
        driven = [host for host in hosts if bmc_address(site, host)]
        states = drive(site, self._evaluator, driven, "status")
        if unreachable := [f"{name}: {each['message']}" for name, each in states.items() if each["message"]]:
            raise Failure("\n".join([*unreachable, "Nothing was armed."]))
        with cluster_lock(self._evaluator, f"motley {COMMAND}", self._say):
            self._server.set_up(self._say)
            self._server.fetch_installers(blanks, self._say)
            self._drain(hosts)
            self._server.arm(blanks, seconds)
        for name, each in drive(site, self._evaluator, driven, "netboot").items():
            if each["message"]:
                self._end(name, "failed", each["message"])
                self._server.disarm([site.hosts[name]])
        if by_hand := [host.name for host in hosts if host.name not in states]:
            self._say(f"{brief(by_hand)} has no BMC: boot it from the network within {seconds // 60} minutes")

    def _refuse_busy(self, hosts: list[Host]) -> None:
        if busy := self._slurm.busy(hosts):
            raise Failure(f"{'; '.join(busy)}. Nothing was armed")

    def _drain(self, hosts: list[Host]) -> None:
        states = self._slurm.nodes() if self._slurm.is_set_up() else {}
        nodes = [h.name for h in hosts if h.name in states and not states[h.name].is_held_by_person]
        self._slurm.drain(nodes, unverified(COMMAND))
        try:
            # One may have started since the first look at the queue.
            self._refuse_busy(hosts)
        except Failure:
            self._slurm.resume([name for name in nodes if not states[name].is_out])
            raise

    def _follow(self, hosts: list[Host], seconds: int) -> None:
        def is_over() -> bool:
            left = [host for host in hosts if host.name not in self._results]
            found, news = self._server.progress(left), defaultdict(list)
            restarting = [host for host in left if host.name in found and found[host.name].key]
            alive = self._server.listening(restarting) if restarting else []
            for host in left:
                stage = self._advance(host, found.get(host.name), host.name in alive)
                if self._stages.get(host.name) != stage:
                    self._stages[host.name] = stage
                    news[stage].append(host.name)
            for stage, names in news.items():
                self._say(f"  {self._seconds() // 60:3}:{self._seconds() % 60:02} {brief(names)}: {stage}")
            return len(self._results) == len(hosts)

        is_met_within(is_over, seconds, POLL_SECONDS)
        for name in (host.name for host in hosts if host.name not in self._results):
            self._end(name, "failed", f"the wait ended at the stage: {self._stages[name]}")

    def _advance(self, host: Host, progress: Progress | None, is_alive: bool) -> str:
        if not progress:
            return self._end(host.name, "failed", "it was disarmed")
        if progress.stop:
            return self._end(host.name, "failed", progress.stop)
        if not is_alive:
            return progress.stage
        if not host.profile.group.managed:
            return self._end(host.name, "installed", "it answers SSH, and is not managed")
        connection = self._evaluator.connect(host.name).unshared
        try:
            renew_host_key(connection, fingerprints(progress.key).__contains__)
            connection.run("sh", "-c", HAS_STARTED)
        except RemoteError as why:
            return f"its SSH port is open, but: {why}"
        except Failure:
            return "its SSH port is open, and has not shown the host key that the install handed in"
        return self._end(host.name, "installed", "it answers SSH")

    def _bring_in(self, hosts: list[Host], accepts: bool) -> None:
        if names := [host.name for host in hosts if host.profile.group.managed]:
            try:
                with cluster_lock(self._evaluator, f"motley {COMMAND}", self._say):
                    held = commission(self._site, names, self._slurm, COMMAND, accepts, self._say).held
            except (Failure, BadInput) as failure:
                again = "It is installed; the same command goes on from there, and wipes nothing."
                for name in names:
                    self._end(name, "failed", f"{failure}\n{again}")
                return
            for name in names:
                self._end(name, "drained" if name in held else "in service", held.get(name, ""))
        self._server.disarm(hosts)

    def _end(self, name: str, status: str, message: str) -> str:
        self._results[name] = Result(status, message, self._seconds())
        return message

    def _seconds(self) -> int:
        return round(time.monotonic() - self._started)


def require_spare_routers(site: Site, wiped: list[str]) -> None:
    for name in (name for name in wiped if site.hosts[name].profile.has("lnet_router")):
        if clients := needed_routers(site, {*wiped} - {name}).get(name):
            raise Failure(
                f"without {brief(wiped)}, {clients} would have no way to Lustre. Nothing was armed; "
                "leave a router out, or switch them off first"
            )
