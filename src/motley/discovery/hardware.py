"""Reads what each host is made of into the site, from the hosts or from saved reports."""

from pathlib import Path
from typing import Any

from motley.discovery.machine import read_machine, saved_gpu_report
from motley.discovery.node_types import sort_machines, words
from motley.grouping import by_key
from motley.model.discovered import Machine, hardware_file, hardware_text, plain, store
from motley.model.errors import BadInput, Unreadable
from motley.model.hostlist import brief, fold
from motley.model.saved import read_saved
from motley.model.site import Host, Site
from motley.node.reports import SCRIPT, split_reports
from motley.runs import Say, in_service, require_real
from motley.transport.connection import Connection, RemoteError
from motley.transport.fan_out import on_each

# A machine, and notes on it.
Measured = tuple[Machine, list[str]]
SECONDS = 240
LARGEST_REPORT_MIB = 16


def from_hosts(site: Site, chosen: list[Host], accepts: bool, say: Say) -> dict[str, Any]:
    from motley.engine.evaluate import Evaluator

    require_real(site)
    if not (names := in_service(chosen)):
        raise BadInput("no chosen host is in service; give saved reports with --lscpu and --nvidia-smi")
    say(f"Reading the hardware of {brief(names)}")

    def measure(host: Connection) -> Measured:
        reports = split_reports(host.run("sh", "-c", SCRIPT, seconds=SECONDS))
        try:
            return read_machine({"lscpu": ""} | reports, site.slurm_setting("SlurmdParameters"))
        except Unreadable as why:
            raise RemoteError(str(why)) from None

    readings, errors = on_each(map(Evaluator(site).connect, names), measure)
    return _stored(site, readings, accepts) | {"unread": {name: str(why) for name, why in errors.items()}}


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


def _stored(site: Site, readings: dict[str, Measured], accepts: bool) -> dict[str, Any]:
    sorting = sort_machines(site, {name: machine for name, (machine, _) in readings.items()}, accepts)
    types, file = sorting.stored(), hardware_file(site.folder)
    notes = ((name, note) for name in readings for note in readings[name][1])
    alike = by_key((text, host) for host, text in (*sorting.findings, *notes))
    return {
        "file": str(file),
        "changed": bool(readings) and store(file, hardware_text(types)),
        "kinds": {
            name: {
                "hosts": fold(each.hosts),
                "summary": ", ".join(filter(None, words(each).values())),
                **plain(each),
            }
            for name, each in types.items()
        },
        "findings": [{"hosts": fold(hosts), "message": text} for text, hosts in alike.items()],
    }
