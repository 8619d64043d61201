"""Applies what needs an empty node, a batch at a time: drain, wait, act, verify, resume."""

import json
from dataclasses import dataclass, field

from motley.applying.admission import cluster_lock
from motley.applying.apply import apply_ahead, require_applied
from motley.applying.history import current
from motley.applying.probe import CheckRun, held_gpus, probe, probing_evaluator
from motley.checks.runner import require_sound_hosts
from motley.derive.shares import servers
from motley.maintenance.upgrade import SlurmUpgrade
from motley.model.errors import Failure
from motley.model.hostlist import brief
from motley.model.rules.routes import needed_routers
from motley.model.site import Host, Site
from motley.runs import Say, require_real
from motley.slurm.client import Slurm
from motley.transport.fan_out import on_all
from motley.transport.reboot import reboot
from motley.waiting import is_met_within

REASON = "motley roll: it is being updated"
# Reasons for being out that end by themselves, which they must not do meanwhile.
PASSING = ("motley offline: ", "motley health: ", "motley: a shared folder", "Not responding")
LNET_ROLES = ("lustre_client", "lnet")
STOP_LNET = "! systemctl is-active --quiet lnet.service || systemctl stop lnet.service"
POLL_SECONDS = 3


@dataclass
class Rolled:
    ok: bool = True
    message: str = ""
    done: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    # Why, by host.
    skipped: dict[str, str] = field(default_factory=dict)
    # The folder that an upgrade of Slurm made, by host.
    backups: dict[str, str] = field(default_factory=dict)
    # The system's packages, by host: those that were updated, and those that a server still lacks.
    updated: dict[str, list[str]] = field(default_factory=dict)
    not_updated: dict[str, list[str]] = field(default_factory=dict)


def _needs_empty_host(check_run: CheckRun, roles: tuple[str, ...] = (*LNET_ROLES, "nvidia")) -> bool:
    results = (each.result for each in check_run.tasks if each.role in roles)
    return any(each["changes"] or each["pending"] for each in results)


def _reports(check_run: CheckRun, key: str) -> bool:
    return any(each.result.get(key) for each in check_run.tasks)


def _node_type(host: Host) -> tuple[object, ...]:
    """A change that works on one node is taken to work on all that agree with it in this."""
    profile, settings = host.profile, host.profile.settings
    return profile.os, profile.hardware_name, settings.arch, settings.gpus, settings.nvidia


def _has_pin(check_run: CheckRun) -> bool:
    """Whether it has a pinned kernel that is not in force yet."""
    has_work = any(each.role == "kernel" and each.has_work for each in check_run.tasks)
    return has_work or bool(check_run.awaited_kernel)


def _described(site: Site) -> list[bytes]:
    """The site's files, which Ansible reads anew for each batch."""
    return [file.read_bytes() for file in (*site.files, *sorted(site.folder.glob("discovered/*.yml")))]


class Roll:
    def __init__(self, site: Site, wait: float, say: Say) -> None:
        require_real(site)
        self._site, self._wait, self._say = site, wait, say
        self._evaluator = probing_evaluator(site)
        # Ansible must load the collection, and the evaluator has started it.
        from ansible_collections.motley.hpc.plugins.module_utils.slurm.interruptions import ROLLING

        self._slurm = Slurm.on_controller(site, self._evaluator.connect)
        self._controllers = {host.name for host in site.controllers}
        # The hosts that are left, and whether each is to reboot. The controller keeps it in this file.
        self._record: dict[str, bool] = {}
        self._file = str(ROLLING)
        self._check_runs: dict[str, CheckRun] = {}
        # Nodes whose new GPUs Slurm does not know yet.
        self._held: set[str] = set()
        # The system's updates that each host lacks.
        self._updates: dict[str, list[str]] = {}
        self._result, self._described = Rolled(), _described(site)

    def run(
        self,
        chosen: list[Host],
        size: int | None,
        reboots: bool,
        updates: bool = False,
        in_place: bool = False,
    ) -> Rolled:
        """`updates` is for the system's updates, and with `in_place` also for hosts that never reboot."""
        result, chosen = self._result, [host for host in chosen if host.profile.is_in_service]
        with cluster_lock(self._evaluator, "motley roll", self._say, chosen):
            self._read(chosen)
            self._upgrade = SlurmUpgrade(self._evaluator, self._check_runs, self._say)
            if updates:
                self._find_updates(chosen)
            due = self._due(chosen, reboots)
            try:
                self._prepare()
                self._upgrade.upgrade_servers()
                others = [host for host in due if not host.profile.has("controller") or self._awaits(host)]
                result.done += [h.name for h in due if h.name in self._controllers and not self._awaits(h)]
                for batch in self._batches(others, size or max(len(others) // 10, 1)):
                    self._roll(batch)
                # Last, so that nodes have tried the kernel first.
                self._switch_kernels([host.name for host in chosen if not self._can_roll(host)])
                for name in [host.name for host in chosen if in_place and not self._can_roll(host)]:
                    self._update([name], restarts=True)
            except Failure as failure:
                current().fail(message := str(failure))
                result.message = message
        result.not_updated = self._updates
        ended = {*result.done, *result.skipped}
        result.left = [host.name for host in due if host.name not in ended]
        result.backups = self._upgrade.backups
        result.ok = not (result.message or result.skipped)
        return result

    def _read(self, hosts: list[Host]) -> None:
        check_runs = probe(self._evaluator, hosts, self._say)
        self._held = set(held_gpus(check_runs))
        self._check_runs |= {host.name: check_runs[host.name] for host in hosts}
        found = ((name, text, each.upgrade) for name, each in check_runs.items() for text in each.problems)
        if problems := [f"{name}: {text}" for name, text, upgrade in found if text != upgrade]:
            raise Failure("\n".join(problems))

    def _find_updates(self, chosen: list[Host]) -> None:
        self._say("Looking for updates")
        hosts = (
            self._evaluator.connect(host.name) for host in chosen if not self._check_runs[host.name].error
        )
        arguments = {"slurm_version": str(self._site.slurm_version), "restarts": False}
        found = on_all(hosts, lambda host: host.run_module("updates", arguments, check_mode=True)["packages"])
        self._updates = {name: packages for name, packages in found.items() if packages}

    def _update(self, names: list[str], restarts: bool = False) -> None:
        if names := [name for name in names if name in self._updates]:
            self._say(f"Updating {brief(names)}")
            arguments = {"slurm_version": str(self._site.slurm_version), "restarts": restarts}
            done = on_all(
                map(self._evaluator.connect, names), lambda host: host.run_module("updates", arguments)
            )
            for name, result in done.items():
                self._result.updated[name] = result["packages"]
                current().note([name], f"update {' '.join(self._updates.pop(name))}")

    def _due(self, chosen: list[Host], reboots: bool) -> list[Host]:
        stored = json.loads(self._slurm.host.run("sh", "-c", 'cat "$0" 2>/dev/null || echo {}', self._file))
        self._record = {name: again for name, again in stored.items() if name in self._site.hosts}
        reachable = {host.name for host in chosen if not self._check_runs[host.name].error}
        if left := reachable & self._record.keys():
            self._say(f"Going on with {brief(left)}, which an earlier roll left")
        due = []
        for host in chosen:
            check_run, name = self._check_runs[host.name], host.name
            is_pending = _reports(check_run, "pending") or _needs_empty_host(check_run)
            is_unfinished = name in left or name in self._held
            if check_run.error:
                self._result.skipped[name] = str(check_run.error)
            elif not self._can_roll(host):
                if is_pending and not self._awaits(host):
                    self._result.skipped[name] = "others depend on it, so restart it by hand; `plan` says why"
                if check_run.upgrade or name in left or self._awaits(host):
                    due.append(host)
                    self._record |= {} if host.profile.has("controller") else {name: False}
            elif (
                is_unfinished
                or is_pending
                or check_run.upgrade
                or name in self._updates
                or (reboots and not left)
            ):
                due.append(host)
                # Only a reboot leaves no process with the old libraries.
                is_owed = self._record.get(name, False) or name in self._updates
                self._record[name] = is_owed or (reboots and (name in left or not left))
        self._save()
        return due

    def _awaits(self, host: Host) -> bool:
        """Whether it has a change that no `apply` makes."""
        return host.name in self._held or _reports(self._check_runs[host.name], "awaits_roll")

    def _prepare(self) -> None:
        """Whatever can fail while jobs still run does so before any node is drained."""
        if ahead := {name: each for name, each in self._check_runs.items() if each.upgrade or _has_pin(each)}:
            self._say(f"Preparing {brief(ahead)}")
            apply_ahead(self._site, ahead, self._say)
            self._read([self._site.hosts[name] for name in ahead])
            self._switch_kernels([*ahead], check_mode=True)

    def _switch_kernels(self, names: list[str], check_mode: bool = False) -> list[str]:
        """Returns the hosts that boot another kernel from now on."""
        tasks = {name: self._check_runs[name].awaited_kernel for name in names}
        calls = {name: task.arguments | {"switches": True} for name, task in tasks.items() if task}
        hosts = map(self._evaluator.connect, calls)
        return [*on_all(hosts, lambda host: host.run_module("kernel", calls[host.name], check_mode))]

    def _can_roll(self, host: Host) -> bool:
        roles = {*host.profile.group.roles}
        return bool(roles) and roles <= {"compute", "lnet_router"} and host.name not in servers(self._site)

    def _batches(self, due: list[Host], size: int) -> list[list[Host]]:
        """One node of each type goes first, alone: one that a change has failed on, or else an idle one."""
        drained, jobs = self._drained(), self._slurm.jobs()
        routers = [host for host in due if self._is_router(host)]
        nodes = [host for host in due if host.profile.has("compute") and not self._is_router(host)]
        failed = drained | {host.name for host in nodes if _reports(self._check_runs[host.name], "is_broken")}
        nodes.sort(key=lambda host: (host.name not in failed, not self._can_roll(host), host.name in jobs))
        firsts: dict[tuple[object, ...], Host] = {}
        others = [host for host in nodes if firsts.setdefault(_node_type(host), host) is not host]
        rest = [others[start : start + size] for start in range(0, len(others), size)]
        # Slurm's commands may be no newer than its daemons.
        logins = [host for host in due if not host.profile.has("compute") and not self._is_router(host)]
        first, routers_alone = ([[host] for host in hosts] for hosts in (firsts.values(), routers))
        return [*filter(None, [*first, *rest, *routers_alone, logins])]

    def _is_router(self, host: Host) -> bool:
        return host.profile.has("lnet_router") and self._can_roll(host)

    def _roll(self, batch: list[Host]) -> None:
        names = [host.name for host in batch]
        if self._is_router(batch[0]) and (why := self._why_needed(batch[0])):
            self._result.skipped[names[0]] = why
            self._forget(names)
            return
        self._say(f"Rolling {brief(names)}")
        self._empty(names)
        if outdated := [name for name in names if name in self._upgrade.outdated - self._controllers]:
            self._upgrade.upgrade(outdated)
        self._renew(batch, [host.name for host in batch if self._can_roll(host)])
        require_sound_hosts(self._site, batch, self._say)
        self._resume(names)
        self._result.done += names
        self._forget(names)

    def _renew(self, batch: list[Host], restartable: list[str]) -> None:
        updated = [name for name in restartable if name in self._updates]
        self._update(updated)
        # The kernel first: the running one may have no modules of a new Lustre.
        if switched := [*dict.fromkeys([*self._switch_kernels(restartable), *updated])]:
            self._reboot(switched)
            self._read([self._site.hosts[name] for name in switched])
        for name in (name for name in restartable if _needs_empty_host(self._check_runs[name], LNET_ROLES)):
            # Its mounts go with it, and apply brings both back.
            self._evaluator.connect(name).run("sh", "-c", STOP_LNET)
        pending = self._apply(batch)
        wanted = {name for name in restartable if self._record[name]} - {*switched}
        if again := [name for name in restartable if name in wanted or name in pending]:
            self._reboot(again)
            pending = self._apply(batch)
        if stuck := [name for name in restartable if name in pending]:
            raise Failure("\n".join(f"{name}, even after a reboot: {pending[name]}" for name in stuck))

    def _forget(self, names: list[str]) -> None:
        self._record = {name: again for name, again in self._record.items() if name not in names}
        self._save()

    def _why_needed(self, router: Host) -> str:
        others = [host for host in self._site.with_role("lnet_router") if host is not router]
        down = {
            name
            for name, check_run in probe(self._evaluator, others, self._say).items()
            if check_run.error or any(each.module == "lnet" and each.has_work for each in check_run.tasks)
        }
        clients = needed_routers(self._site, down).get(router.name)
        return f"it is the last working router of {clients}" if clients else ""

    def _empty(self, names: list[str]) -> None:
        states = self._slurm.nodes()
        nodes = {name: states[name] for name in names if name in states}
        ours = [name for name, node in nodes.items() if not node.is_out or node.reason.startswith(PASSING)]
        self._slurm.drain(ours, REASON)

        def jobs() -> str:
            running = self._slurm.jobs()
            return ", ".join(sorted({job for name in names for job in running.get(name, ())}))

        if found := jobs():
            self._say(f"Waiting for job {found} on {brief(names)}")
        if not is_met_within(lambda: not jobs(), self._wait, POLL_SECONDS):
            raise Failure(f"{brief(names)} still has job {jobs()}, and stays drained")

    def _apply(self, batch: list[Host]) -> dict[str, str]:
        """What is still pending, by host."""
        if _described(self._site) != self._described:
            raise Failure("the site has been edited since this roll began")
        has_gpus = any(host.profile.settings.gpus for host in batch)
        controller = [self._site.serving_controller] if has_gpus else []
        chosen = list({host.name: host for host in (*controller, *batch)}.values())
        hosts = require_applied(self._site, chosen, self._say, rolled=[host.name for host in batch]).hosts
        return {host.name: "; ".join(texts) for host in batch if (texts := hosts[host.name].pending)}

    def _reboot(self, names: list[str]) -> None:
        # Someone may have ended their own drain since.
        self._empty(names)
        self._say(f"Rebooting {brief(names)}")
        current().note(names, "reboot")
        on_all(map(self._evaluator.connect, names), reboot)

    def _drained(self) -> set[str]:
        """By this roll or an earlier one."""
        return {name for name, node in self._slurm.nodes().items() if node.is_out and node.reason == REASON}

    def _resume(self, names: list[str]) -> None:
        ours = sorted(self._drained().intersection(names), key=names.index)
        self._slurm.resume(ours)
        self._slurm.await_service(ours)

    def _save(self) -> None:
        script = 'cat >"$0.new" && mv "$0.new" "$0"'
        self._slurm.host.run("sh", "-c", script, self._file, stdin=json.dumps(self._record))
