"""The commands that `discover` runs on a host, as one shell script."""

from __future__ import annotations

from . import amd

MARK = "==== motley "
# Each runs in sh, and may fail.
REPORTS = {
    "lscpu": "lscpu; lscpu --parse=CPU,SOCKET",
    "slurmd": "timeout 30 slurmd -C",
    "memory": "grep ^MemTotal: /proc/meminfo",
    "page_size": "getconf PAGESIZE",
    "pci": "cd /sys/bus/pci/devices && for d in *; do echo $(cat $d/vendor $d/class $d/device); done",
    # The ConnectX cards that lead to the switches of NVLink 5.
    "bridges": "grep -l 0x15b3 /sys/bus/pci/devices/*/vendor | sed s/vendor/vpd/ | xargs grep -l SW_MNG",
    "cards": "ls /sys/class/infiniband",
    "gpus": "! command -v nvidia-smi >/dev/null || timeout -k5 90 nvidia-smi -q -x 2>&1 || echo it failed",
    "slices": "timeout -k5 30 nvidia-smi -L",
    "affinity": "timeout -k5 30 nvidia-smi topo -m",
    "amd": amd.REPORT,
}
SCRIPT = (
    "export LC_ALL=C PATH=$PATH:/usr/sbin; exec 2>/dev/null\n"
    + "".join(f"echo; echo '{MARK}{name}'; ({command})\n" for name, command in REPORTS.items())
    + "true"
)


def split_reports(output: str) -> dict[str, str]:
    parts = (part.partition("\n") for part in output.split(f"\n{MARK}")[1:])
    return {name: text for name, _, text in parts}
