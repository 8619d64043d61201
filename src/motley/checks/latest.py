"""The latest result of each check on each host, which `verify` keeps for `report`."""

import fcntl
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from motley.checks.runner import Check, Report, Scope, planned_checks
from motley.grouping import grouped
from motley.model.discovered import store
from motley.model.errors import BadInput
from motley.model.hostlist import Hostlist, fold
from motley.model.site import Site
from motley.runs import in_service, usual_logs

FILE = "verify.json"


class Kept(BaseModel):
    name: str
    subject: str
    status: Literal["passed", "failed", "skipped"]
    message: str
    # The file of an earlier release has none of the following.
    ended: str = ""
    topic: str = ""
    # A hostlist of those for which it still stands. Empty for the whole cluster.
    hosts: str = ""
    # A failure that was found on these very hosts, so that only a result from them replaces it.
    is_traced: bool = False

    @property
    def names(self) -> set[str]:
        return {*Hostlist.parse(self.hosts)}

    def on(self, names: set[str]) -> "Kept":
        return self.model_copy(update={"hosts": fold(names)})


class _File(BaseModel):
    ok: bool
    checks: list[Kept]
    # Of the last run.
    hosts: str | None
    ended: str


@dataclass(frozen=True)
class Latest:
    checks: list[Kept]
    # Those that the site calls for, and that have no result.
    unchecked: list[Scope]


def remember(site: Site, report: Report, hosts: str | None) -> None:
    (folder := usual_logs(site)).mkdir(parents=True, exist_ok=True, mode=0o700)
    ended, handle = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", os.open(folder, os.O_RDONLY)
    is_partial = len(site.select(hosts)) < len(site.hosts)
    try:
        # Runs on different hosts may end together.
        fcntl.flock(handle, fcntl.LOCK_EX)
        kept: list[Kept] = []
        with suppress(BadInput):
            kept = _read(site)
        by_check = grouped(kept, lambda each: (each.name, each.topic))
        for key, runs in grouped(report.results, lambda each: (each[1].name, each[1].topic)).items():
            by_check[key] = _merged(by_check.get(key, []), runs, is_partial, ended)
        checks = [each for alike in by_check.values() for each in alike]
        is_ok = all(each.status != "failed" for each in checks)
        store(folder / FILE, _File(ok=is_ok, checks=checks, hosts=hosts, ended=ended).model_dump_json())
    finally:
        os.close(handle)


def _merged(old: list[Kept], runs: Sequence[tuple[Check, Scope]], is_partial: bool, ended: str) -> list[Kept]:
    """The results of one check. A skip replaces no failure, unless the check has ceased to apply."""
    known = {each.subject for each in old}
    # That --hosts left a job too few nodes is no news of its node type, or of the cluster.
    runs = [
        (check, scope)
        for check, scope in runs
        if not (is_partial and check.subject in known and scope.is_open(check) and not scope.is_of_host)
    ]
    decided = [scope for check, scope in runs if not scope.is_open(check)]
    # For each kind of old result, the hosts on which it is replaced. "" stands for the whole cluster.
    asked = {name for _, scope in runs for name in scope.hosts or [""]}
    judged = {name for scope in decided for name in scope.hosts or [""]}
    tried = {name for scope in decided for name in scope.tried or scope.hosts or [""]}
    subjects, merged = {check.subject for check, _ in runs}, []
    for each in old:
        replaced = tried if each.is_traced else judged if each.status == "failed" else asked
        if "" in replaced or (each.status == "skipped" and each.subject in subjects):
            continue
        if (left := each.names - replaced) or not each.hosts:
            merged.append(each.on(left))
    failing = {name for each in merged if each.status == "failed" for name in each.names or [""]}
    for check, scope in runs:
        names = {*(scope.tried or scope.hosts)} if scope.hosts else {""}
        if names := names - failing if scope.is_open(check) else names:
            is_traced = check.status == "failed" and bool(scope.hosts and scope.tried)
            more = {"ended": ended, "topic": scope.topic, "hosts": fold(names - {""}), "is_traced": is_traced}
            merged.append(Kept.model_validate(vars(check) | more))
    return merged


def recall(site: Site) -> Latest | None:
    """Without the results of checks that the site no longer calls for."""
    if not (kept := _read(site)):
        return None
    by_check, serving = (
        grouped(kept, lambda each: (each.name, each.topic)),
        {*in_service(site.hosts.values())},
    )
    checks, unchecked = list[Kept](), list[Scope]()
    for key, scopes in grouped(planned_checks(site), lambda each: (each.name, each.topic)).items():
        wanted, covered = {name for scope in scopes for name in scope.hosts}, set[str]()
        for each in by_check.get(key, []):
            # No job runs on an offline node, so nothing could replace its failure.
            names = each.names & wanted & (serving if each.is_traced else wanted)
            if names or not wanted:
                checks.append(each.on(names))
                covered |= names or {""}
        unchecked += [scope for scope in scopes if covered.isdisjoint(scope.hosts or [""])]
    return Latest(checks, unchecked)


def _read(site: Site) -> list[Kept]:
    """Without the hosts that have left the site: a new machine of the same name starts with no results."""
    if not (file := usual_logs(site) / FILE).is_file():
        return []
    try:
        read = _File.model_validate_json(file.read_bytes())
        checks = (each if each.ended else _of_one_run(site, each, read) for each in read.checks)
        found = ((each, each.names & site.hosts.keys()) for each in checks)
        return [each.on(names) for each, names in found if names or not each.hosts]
    except ValueError:
        raise BadInput(f"{file} is damaged; run `verify` again, or remove the file") from None


def _of_one_run(site: Site, check: Kept, run: _File) -> Kept:
    """An earlier release kept only the last run, with the --hosts that it was given."""
    given, subject = {*Hostlist.parse(run.hosts or "")}, check.subject
    chosen = {
        name for name, host in site.hosts.items() if not given or given & {name, host.profile.group_name}
    }
    is_topic = subject not in site.hosts and (subject in site.partitions or subject in site.filesystems)
    if not (is_topic or subject == "cluster" or subject.endswith("...")):
        named = {*Hostlist.parse(subject)}
        chosen = named & chosen or named
    return check.model_copy(update={"ended": run.ended, "topic": subject * is_topic, "hosts": fold(chosen)})
