"""Brings the queue and the database back on hosts that have lost them. Nothing that exists is overwritten."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from motley.applying.apply import require_applied
from motley.applying.locking import cluster_lock
from motley.applying.probe import probing_evaluator
from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SECRETS, SecretStore, age_keys
from motley.maintenance.backup import PROGRAM, part_holders
from motley.maintenance.backup_file import BackupFile, read_backups
from motley.model.errors import BadInput, Failure
from motley.model.site import Site
from motley.slurm.client import Scheduler
from motley.slurm.node_jobs import ASK_NODE_JOBS, NodeJobs, read_node_jobs
from motley.transport.host_keys import renew_host_key
from motley.transport.remote import AT_ONCE, LONGEST_MODULE_SECONDS, Login, RemoteError, as_root, ask
from motley.waiting import wait_until

# The first play that starts a daemon of Slurm's.
FIRST_DAEMON_ROLE = "slurmdbd"


def restore(
    site: Site, path: Path, trusts: Callable[[str, str], bool], is_forced: bool, say: Callable[[str], None]
) -> dict[str, Any]:
    """`trusts` is asked about a host and the fingerprint of its new key."""
    holders, store, evaluator = part_holders(site), SecretStore.of(site), probing_evaluator(site)
    files = read_backups(path, site.name)
    sources = {part: file for file in files for part in file.parts if part in holders}
    secrets = {file.path: _opened_secrets(site, store, file) for file in files}
    servers = [host for host in site.hosts.values() if host.profile.is_in_service]
    servers = [host for host in servers if host.profile.has("controller") or host.name in holders.values()]
    for name in (host.name for host in servers):
        renew_host_key(evaluator.ssh_login(name), partial(trusts, name))
    with cluster_lock(site, evaluator, "motley restore", say):
        # One that the site still has is what the nodes run with, even if it is newer.
        lost = {name: value for name, value in secrets[files[-1].path].items() if name not in store.stored()}
        for name, value in lost.items():
            store.write(name, value)
        require_applied(site, servers, say, before=FIRST_DAEMON_ROLE, allowed=("blank-state",))
        logins = {part: evaluator.ssh_login(name) for part, name in holders.items()}
        held = {part for host in servers for part in _step(evaluator.ssh_login(host.name), "held")}
        wanted = [part for part in holders if part not in held]
        if not wanted and not _step(logins["state"], "progress"):
            raise Failure(
                f"the hosts still have their {' and '.join(holders)}, and no part was restored; run `apply`, "
                "or to go back to the backup, stop Slurm's daemons there and remove what they have"
            )
        if missing := [part for part in wanted if part not in sources]:
            raise Failure(
                f"{holders[missing[0]]} has no {missing[0]}, and neither has {path}; give a folder with both"
            )
        on_nodes = _jobs_on_nodes(site, evaluator) if "state" in wanted else {}
        alive = {job for each in on_nodes.values() for job in each.known}
        if "state" in wanted and not is_forced:
            _require_no_newer_jobs(
                {job for each in on_nodes.values() for job in each.at_work}, sources["state"]
            )
        for part in wanted:
            _step(logins[part], "begin", part)
        for part in wanted:
            say(f"Loading the {part} of {sources[part].made} on {holders[part]}")
            key = age_keys(secrets[sources[part].path]["backup_key"])[1]
            _load(logins[part], part, sources[part], key)
        if "state" in wanted:
            _arm(logins, sources["state"], {"alive": sorted(alive), "asked": [*on_nodes]})
        require_applied(site, servers, say)
        jobs = _finish(logins, Scheduler(site, evaluator))
    restored = {part: {"file": str(sources[part].path), "made": sources[part].made} for part in wanted}
    return {"ok": True, "restored": restored, "kept": sorted(held), "secrets": sorted(lost), "jobs": jobs}


def _arm(logins: dict[str, Login], file: BackupFile, look: dict[str, list[str]]) -> None:
    """From here on, whoever starts slurmctld has motley-settle put the queue right first."""
    made = int(datetime.fromisoformat(file.made).timestamp())
    if "database" in logins:
        _step(logins["database"], "keep-history", str(made))
    _step(logins["state"], "arm", stdin=json.dumps({"made": made, **look}))


def _finish(logins: dict[str, Login], slurm: Scheduler) -> dict[str, Any]:
    """Gives what motley-settle did to the queue."""
    if not (progress := _step(logins["state"], "progress")):
        return {}
    if progress["phase"] != "settled":
        raise Failure("slurmctld has started without motley-settle; stop it at once, and run `restore` again")
    if "database" in logins:
        wait_until(
            lambda: re.search(r"DBD Agent queue size: *0\b", slurm.ask("sdiag")) is not None,
            "slurmctld to hand its records to slurmdbd",
            180,
        )
        _step(logins["database"], "mend-history")
    _step(logins["state"], "finish")
    return {key: progress[key] for key in ("held", "ended", "first_id")}


def _opened_secrets(site: Site, store: SecretStore, file: BackupFile) -> dict[str, bytes]:
    if file.cluster != site.name:
        raise BadInput(f"{file.path} is a backup of {file.cluster}, and the site is {site.name}")
    if file.slurm != str(site.slurm_version):
        hint = "restore with that release, and then `roll`"
        raise BadInput(f"{file.path} is of Slurm {file.slurm}, and the site has {site.slurm_version}; {hint}")
    return {name: store.unseal(sealed, file.path) for name, sealed in file.secrets.items() if name in SECRETS}


def _step(login: Login, *words: str, stdin: str = "") -> Any:
    return json.loads(
        ask(login, PROGRAM, *words, stdin=stdin, seconds=LONGEST_MODULE_SECONDS).splitlines()[-1]
    )


def _jobs_on_nodes(site: Site, evaluator: Evaluator) -> dict[str, NodeJobs]:
    """Of those that answer."""

    def jobs_on(login: Login) -> NodeJobs | None:
        with suppress(RemoteError):
            return read_node_jobs(ask(login, "sh", "-c", ASK_NODE_JOBS))
        return None

    nodes = [host.name for host in site.with_role("compute") if host.profile.is_in_service]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        found = zip(nodes, pool.map(jobs_on, map(evaluator.ssh_login, nodes)), strict=True)
        return {name: jobs for name, jobs in found if jobs is not None}


def _require_no_newer_jobs(at_work: set[str], file: BackupFile) -> None:
    if newer := sorted(at_work.difference(file.running), key=int):
        raise Failure(
            f"job {', '.join(newer)} started after the backup of {file.made}, and Slurm would end it; "
            "let it finish, or give --force"
        )


def _load(login: Login, part: str, file: BackupFile, key: str) -> None:
    with tempfile.TemporaryFile("w+") as said, file.open(part) as member:
        command = as_root(login, PROGRAM, "load", part)
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=said) as ssh,
        ):
            assert ssh.stdin
            ssh.stdin.write(f"{json.dumps(key)}\n".encode())
            shutil.copyfileobj(member, ssh.stdin)
        if ssh.wait():
            said.seek(0)
            raise Failure(f"the {part} of {file.path} could not be loaded: {said.read().strip()[-1000:]}")
