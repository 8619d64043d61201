"""Gathers what the report shows, and writes it."""

from pathlib import Path
from typing import Any

from motley.bench.results import kept_runs
from motley.checks import latest, runner
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput, Failure
from motley.model.site import Site
from motley.reporting.page import report_page
from motley.reporting.usage import Month, read_usage
from motley.runs import Say
from motley.slurm.client import Slurm

NO_BENCHMARKS = "No benchmark has run; see `bench.hpl` and `bench.app`."


def write_report(site: Site, out: Path, months: int, verifies: bool, say: Say) -> dict[str, Any]:
    """With no months, accounting is not queried. A part that cannot be read is reported and left out."""
    if out.is_dir() or not out.parent.is_dir():
        raise BadInput(f"--out: {out} is not a file in a folder that exists")
    if verifies:
        latest.remember(site, runner.verify(site, site.select(None), None, say), None)
    verified, (runs, faults), usage = latest.recall(site), kept_runs(site), list[Month]()
    gaps = {
        "checks": [] if verified else ["`verify` has not run on this machine."],
        "benchmarks": [*faults] if runs or faults else [NO_BENCHMARKS],
    }
    if not site.database_host:
        gaps["utilisation"] = ["Utilisation needs accounting: give a host the role database."]
    elif not months or site.description.example:
        gaps["utilisation"] = ["Utilisation is left out, as no host was queried."]
    else:
        say("Reading the accounting database")
        try:
            usage = read_usage(site, Slurm.on_controller(site, Evaluator(site).connect), months)
            gaps["utilisation"] = [] if usage else ["Accounting has no job in these months."]
        except Failure as why:
            faults += gaps.setdefault("utilisation", [f"Accounting could not be read: {why}"])
    out.write_text(report_page(site, verified, runs, usage, gaps), encoding="utf-8")
    return {"ok": not faults, "out": str(out), "left_out": [each for part in gaps.values() for each in part]}
