"""Brings the queue and the database back on hosts that have lost them. Nothing that exists is overwritten."""

import json
import shutil
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from motley.applying.admission import cluster_lock
from motley.applying.apply import require_applied
from motley.applying.probe import probing_evaluator
from motley.derive.job_usage import usage_store
from motley.engine.secrets import SECRETS, SecretStore, age_keys
from motley.maintenance.backup import PROGRAM, part_holders
from motley.maintenance.backup_file import BackupFile, read_backups
from motley.model.errors import BadInput, Failure
from motley.model.site import Site
from motley.runs import Say, in_service
from motley.slurm.client import Slurm
from motley.slurm.node_jobs import LIST_PROCESSES, read_node_jobs
from motley.transport.connection import LONGEST_MODULE_SECONDS, Connect, Connection, RemoteError
from motley.transport.fan_out import on_each
from motley.transport.host_keys import renew_host_key
from motley.waiting import wait_until

# The first play that starts a daemon of Slurm's.
FIRST_DAEMON_ROLE = "slurmdbd"
Secrets = dict[str, bytes]


def restore(
    site: Site, path: Path, trusts: Callable[[str, str], bool], is_forced: bool, say: Say
) -> dict[str, Any]:
    """`trusts` gets a host's name and the fingerprint of its new key, and decides on it."""
    holders, store, evaluator = part_holders(site), SecretStore.of(site), probing_evaluator(site)
    files = read_backups(path, site.name)
    sources = {part: file for file in files for part in file.parts if part in holders}
    secrets = {file.path: _opened_secrets(site, store, file) for file in files}
    servers = [host for host in site.hosts.values() if host.profile.is_in_service]
    servers = [host for host in servers if host.profile.has("controller") or host.name in holders.values()]
    for name in (host.name for host in servers):
        renew_host_key(evaluator.connect(name), partial(trusts, name))
    with cluster_lock(evaluator, "motley restore", say):
        # One that the site still has is what the nodes run with, even if it is newer.
        lost = {name: value for name, value in secrets[files[-1].path].items() if name not in store.stored()}
        for name, value in lost.items():
            store.write(name, value)
        require_applied(site, servers, say, before=FIRST_DAEMON_ROLE, allowed=("blank-state",))
        for file in (file for file in files if file.has_runs):
            _load(evaluator.connect(holders["state"]), "runs", file, secrets[file.path], "add-runs")
        hosts = {part: evaluator.connect(name) for part, name in holders.items()}
        held = {part for host in servers for part in _step(evaluator.connect(host.name), "held")}
        wanted = [part for part in holders if part not in held]
        report = {"ok": True, "restored": {}, "kept": sorted(held), "secrets": sorted(lost), "jobs": {}}
        if not wanted and not _step(hosts["state"], "progress"):
            # A new primary controller may have found the state on a share.
            if added := _add_usage(site, evaluator.connect, files, secrets):
                return report | {"job_usage": added}
            raise Failure(
                f"the hosts still have their {' and '.join(holders)}, and no part was restored; run `apply`, "
                "or to go back to the backup, stop Slurm's daemons there and remove what they have"
            )
        if missing := [part for part in wanted if part not in sources]:
            raise Failure(
                f"{holders[missing[0]]} has no {missing[0]}, and neither has {path}; give a folder with both"
            )
        nodes = map(evaluator.connect, in_service(site.with_role("compute")) if "state" in wanted else ())
        on_nodes, _ = on_each(nodes, lambda node: read_node_jobs(node.run("sh", "-c", LIST_PROCESSES)))
        alive = {job for each in on_nodes.values() for job in each.known}
        if "state" in wanted and not is_forced:
            at_work = {job for each in on_nodes.values() for job in each.at_work}
            _require_no_newer_jobs(at_work, sources["state"])
        for part in wanted:
            _step(hosts[part], "begin", part)
        for part in wanted:
            say(f"Loading the {part} of {sources[part].made} on {holders[part]}")
            _load(hosts[part], part, sources[part], secrets[sources[part].path], "load", part)
        if "state" in wanted:
            _arm(hosts, sources["state"], {"alive": sorted(alive), "asked": [*on_nodes]})
        require_applied(site, servers, say)
        jobs = _finish(hosts, Slurm.on_controller(site, evaluator.connect))
        try:
            added = _add_usage(site, evaluator.connect, files, secrets)
        except Failure as why:
            # The admin must still learn which jobs are held.
            say(f"{why}; run `restore` again for that")
            added = 0
    restored = {part: {"file": str(sources[part].path), "made": sources[part].made} for part in wanted}
    return report | {"restored": restored, "jobs": jobs, "job_usage": added}


def _add_usage(site: Site, connect: Connect, files: list[BackupFile], secrets: dict[Path, Secrets]) -> int:
    """Returns how many records of what jobs used the store lacked."""
    if not (store := usage_store(site)) or not store.profile.is_in_service:
        return 0
    saved = (file for file in files if file.has_usage)
    return sum(
        int(_load(connect(store.name), "usage", file, secrets[file.path], "add-usage")) for file in saved
    )


def _arm(hosts: dict[str, Connection], file: BackupFile, jobs: dict[str, list[str]]) -> None:
    """From here on, whoever starts slurmctld has motley-settle put the queue right first."""
    made = int(datetime.fromisoformat(file.made).timestamp())
    if "database" in hosts:
        _step(hosts["database"], "keep-history", str(made))
    _step(hosts["state"], "arm", stdin=json.dumps({"made": made, **jobs}))


def _finish(hosts: dict[str, Connection], slurm: Slurm) -> dict[str, Any]:
    """Returns what motley-settle did to the queue."""
    if not (progress := _step(hosts["state"], "progress")):
        return {}
    if progress["phase"] != "settled":
        raise Failure("slurmctld has started without motley-settle; stop it at once, and run `restore` again")
    if "database" in hosts:
        wait_until(slurm.has_sent_all_records, "slurmctld to hand its records to slurmdbd", 180)
        _step(hosts["database"], "mend-history")
    _step(hosts["state"], "finish")
    return {key: progress[key] for key in ("held", "ended", "first_id")}


def _opened_secrets(site: Site, store: SecretStore, file: BackupFile) -> Secrets:
    if file.cluster != site.name:
        raise BadInput(f"{file.path} is a backup of {file.cluster}, and the site is {site.name}")
    if file.slurm != str(site.slurm_version):
        hint = "restore with that release, and then `roll`"
        raise BadInput(f"{file.path} is of Slurm {file.slurm}, and the site has {site.slurm_version}; {hint}")
    return {name: store.unseal(sealed, file.path) for name, sealed in file.secrets.items() if name in SECRETS}


def _step(host: Connection, *words: str, stdin: str = "") -> Any:
    return json.loads(host.run(PROGRAM, *words, stdin=stdin, seconds=LONGEST_MODULE_SECONDS).splitlines()[-1])


def _require_no_newer_jobs(at_work: set[str], file: BackupFile) -> None:
    if newer := sorted(at_work.difference(file.running), key=int):
        raise Failure(
            f"job {', '.join(newer)} started after the backup of {file.made}, and Slurm would end it; "
            "let it finish, or give --force"
        )


def _load(host: Connection, part: str, file: BackupFile, secrets: Secrets, *words: str) -> bytes:
    key, printed = age_keys(secrets["backup_key"])[1], list[bytes]()

    def send(stdin: IO[bytes]) -> None:
        stdin.write(f"{json.dumps(key)}\n".encode())
        with file.open(part) as member:
            shutil.copyfileobj(member, stdin)

    try:
        host.stream(PROGRAM, *words, send=send, receive=printed.extend)
    except RemoteError as why:
        raise Failure(f"the {part} of {file.path} could not be loaded: {why}") from None
    return printed[-1]
