"""Prints the results of the `software` commands."""

import textwrap
from collections import Counter, defaultdict
from typing import Any

from motley.commands.views import plain_table, print_trimmed, tally
from motley.model.units import counted


def print_built(report: dict[str, Any]) -> None:
    for each in (each for each in report["builds"] if each["message"]):
        detail = textwrap.indent(each["message"], "    ").lstrip()
        print(f"failed: {each['module']} for {each['arch']}: {detail}")
    for module in report["withdrawn"]:
        print(f"withdrew the module {module} from all but queued jobs; `software.prune` removes its builds")
    for each in report["pending"]:
        print(f"pending {each['module']}: {each['reason']}")
    counts = tally(Counter(each["status"] for each in report["builds"]), "no images")
    print(f"Software: {counts}; {counted(len(report['written']), 'module file')} written")


def print_locked(report: dict[str, Any]) -> None:
    for each in report["changes"]:
        versions = f"{each['before'] or 'new'} -> {each['after'] or 'gone'}"
        print(f"{each['module']} for {each['arch']}: {each['package']} {versions}")
    next_step = "; `software.build` builds them" if report["changes"] else ""
    print(f"{report['file']}: {counted(len(report['changes']), 'package')} changed{next_step}")


def print_software(report: dict[str, Any]) -> None:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for each in report["builds"]:
        parts = ["built" if each["status"] == "current" else each["status"]]
        if each["checked_at"]:
            how = " under emulation" if each["is_emulated"] else ""
            parts += [f"checked {each['checked_at'][:10]}{how}", _megabytes(each["size"])]
        if each["is_cuda"]:
            ran = each["gpu_checked_at"]
            parts.append(f"CUDA, ran on a GPU {ran[:10]}" if ran else "CUDA, never run on a GPU")
        cells[each["module"]][each["arch"]] = ", ".join(parts)
    architectures = list(dict.fromkeys(each["arch"] for each in report["builds"]))
    table = plain_table("Module", *architectures)
    for module in sorted(cells):
        table.add_row(module, *(cells[module].get(arch, "-") for arch in architectures))
    print_trimmed(table)


def print_pruned(report: dict[str, Any]) -> None:
    withdrawn, removed = (
        ("would withdraw", "would remove") if report["is_dry_run"] else ("withdrew", "removed")
    )
    for module in report["withdrawn"]:
        print(f"{withdrawn} the module {module}")
    for each in report["removed"]:
        print(f"{removed} {each['path']} ({_megabytes(each['size'])})")
    kept = "would keep" if report["is_dry_run"] else "kept"
    for each in report["kept"]:
        print(f"{kept} {each['path']} ({_megabytes(each['size'])}): {each['reason']}")
    if any(each["reason"].endswith("may still need it") for each in report["kept"]):
        print("Run this again when those jobs have ended, or pass `--allow earlier-jobs` and let them fail.")
    freed = _megabytes(sum(each["size"] for each in report["removed"]))
    print(f"Software: {removed} {counted(len(report['removed']), 'build')}, {freed}")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
