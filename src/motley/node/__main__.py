"""The commands of `motley-node`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from . import gpu_setup, nvswitch


def settings(name: str) -> dict[str, Any]:
    """Empty on a host without the role that writes them."""
    file = Path(f"/etc/motley/{name}.json")
    return dict(json.loads(file.read_text())) if file.exists() else {}


def main() -> int:
    parser = argparse.ArgumentParser(prog="motley-node")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("faults", help="print what is wrong with this node; exit 1 if anything is")
    commands.add_parser("health", help="drain or resume this node by its faults")
    commands.add_parser("collect", help="send metrics until stopped")
    commands.add_parser("gpu-differences", help="print what gpu-setup would change")
    commands.add_parser("gpu-setup", help="make the device files, persistence and MIG layouts")
    commands.add_parser("nvswitch", help="print pci or nvlink5 if this machine has NVSwitch")
    check = commands.add_parser("gpu-check", help="try discovery, health, the collector and a CUDA kernel")
    check.add_argument("--save", default="gpu-check", help="the folder for the programs' output")
    check.add_argument("--json", action="store_true", help="print JSON")
    usage = commands.add_parser("usage", help="record, store, print or copy what jobs use")
    usage.add_argument("action", choices=("record", "store", "show", "export", "import"))
    usage.add_argument("runs", nargs="*", metavar="JOB:START:END", help="for show; default: standard input")
    usage.add_argument("--graphs", action="store_true", help="for show: add the series")
    options = parser.parse_args()
    command = options.command
    if command == "gpu-check":
        from . import gpu_check

        return gpu_check.main(options.save, options.json)
    if command == "usage":
        from .usage import commands as usage_commands

        usage_commands.main(options.action, options.runs, options.graphs, settings)
        return 0
    if command == "nvswitch":
        print(nvswitch.fitted())
        return 0
    node, gpus = settings("node"), settings("gpus")
    if command == "gpu-differences":
        print(*gpu_setup.differences(gpus), sep="\n")
        return 0
    # Imported late, because every `plan` waits for the command above.
    from . import health

    if command == "faults":
        faults = health.faults(node, gpus)
        print("\n".join(faults) or "healthy")
        return bool(faults)
    if command == "health":
        health.report(node, health.faults(node, gpus))
    elif command == "collect":
        from . import collector

        collector.serve(node, settings("metrics"), lambda: settings("gpus"))
    else:
        gpu_setup.set_up(gpus)
    return 0


try:
    sys.exit(main())
except gpu_setup.SetupError as error:
    sys.exit(str(error))
