"""Reads what each host is made of into the site, from the hosts or from saved reports."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any

from motley.discovery.machine import read_machine, saved_gpu_report
from motley.discovery.node_types import sort_machines, words
from motley.model.discovered import Machine, hardware_file, hardware_text, plain, store
from motley.model.errors import BadInput, Unreadable
from motley.model.hostlist import brief, fold
from motley.model.saved import read_saved
from motley.model.site import Host, Site
from motley.node.reports import SCRIPT, split_reports
from motley.transport.remote import AT_ONCE, Login, RemoteError, ask

Reading = tuple[Machine, list[str]]
SECONDS = 240
LARGEST_REPORT_MIB = 16


def from_hosts(site: Site, chosen: list[Host], accepts: bool, say: Callable[[str], None]) -> dict[str, Any]:
    from motley.engine.evaluate import Evaluator
    from motley.runs import require_real

    require_real(site)
    evaluator = Evaluator(site)
    logins = {host.name: evaluator.ssh_login(host.name) for host in chosen if host.profile.is_in_service}
    if not logins:
        raise BadInput("no chosen host is in service; give saved reports with --lscpu and --nvidia-smi")
    say(f"Reading the hardware of {brief(logins)}")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        answers = dict(zip(logins, pool.map(_ask, logins.values(), repeat(site)), strict=True))
    readings = {name: each for name, each in answers.items() if not isinstance(each, str)}
    unread = {name: each for name, each in answers.items() if isinstance(each, str)}
    return _stored(site, readings, accepts) | {"unread": unread}


def from_files(
    site: Site, chosen: list[Host], lscpu: Path | None, gpu_reports: list[Path], accepts: bool
) -> dict[str, Any]:
    reports = {}
    try:
        for file in gpu_reports:
            text = read_saved(file, LARGEST_REPORT_MIB)
            reports[saved_gpu_report(text)] = text
        if reports and "gpus" not in reports:
            raise Unreadable("it has no minor numbers; give what `nvidia-smi -q -x` prints too")
        if reports:
            read_machine(reports)
        if lscpu:
            reports["lscpu"] = read_saved(file := lscpu, LARGEST_REPORT_MIB)
        reading = read_machine(reports, site.slurm_setting("SlurmdParameters"))
    except Unreadable as why:
        raise BadInput(f"{file}: {why}") from None
    return _stored(site, {host.name: reading for host in chosen}, accepts) | {"unread": {}}


def _ask(login: Login, site: Site) -> Reading | str:
    """Or why not."""
    try:
        reports = split_reports(ask(login, "sh", "-c", SCRIPT, seconds=SECONDS))
        return read_machine({"lscpu": ""} | reports, site.slurm_setting("SlurmdParameters"))
    except (RemoteError, Unreadable) as why:
        return str(why)


def _stored(site: Site, readings: dict[str, Reading], accepts: bool) -> dict[str, Any]:
    sorting = sort_machines(site, {name: machine for name, (machine, _) in readings.items()}, accepts)
    kinds, file, alike = sorting.stored(), hardware_file(site.folder), defaultdict(list)
    for host, text in (*sorting.findings, *((name, note) for name in readings for note in readings[name][1])):
        alike[text].append(host)
    return {
        "file": str(file),
        "changed": bool(readings) and store(file, hardware_text(kinds)),
        "kinds": {
            name: {
                "hosts": fold(kind.hosts),
                "summary": ", ".join(filter(None, words(kind).values())),
                **plain(kind),
            }
            for name, kind in kinds.items()
        },
        "findings": [{"hosts": fold(hosts), "message": text} for text, hosts in alike.items()],
    }
