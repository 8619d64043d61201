"""The collector's own cost with 8 GPUs: `.venv/bin/python benchmarks/collector.py`.

A script stands in for nvidia-smi, so what the real one costs comes on top.
"""

import os
import socket
import tempfile
from pathlib import Path

from motley.model.keys.monitoring import Monitoring
from motley.node import bounded
from motley.node.collector import Collector
from motley.node.gpu_metrics import REASONS
from motley.node.metrics import GPU_FIELDS

GPUS, ROUNDS = range(8), 500


def stand_in() -> str:
    rows = [["uuid", *GPU_FIELDS, REASONS], *([f"u{n}", *["42"] * len(GPU_FIELDS), "0x4"] for n in GPUS)]
    table = "\n".join(map(", ".join, rows))
    report = "".join(f"<gpu><uuid>u{n}</uuid><minor_number>{n}</minor_number></gpu>" for n in GPUS)
    return f"#!/bin/sh\n[ $1 = -q ] && echo '<nvidia_smi_log>{report}</nvidia_smi_log>' || echo '{table}'\n"


def main() -> None:
    interval = Monitoring().interval
    with tempfile.TemporaryDirectory() as scratch, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        bounded.RUN, bounded.PATH = Path(scratch), scratch
        (program := Path(scratch, "nvidia-smi")).write_text(stand_in())
        program.chmod(0o755)
        ganglia = {"sender": "n:n", "address": "127.0.0.1", "port": receiver.getsockname()[1]}
        settings = {"sources": ["gpus"], "lustre_mounts": {}, "interval": interval, "ganglia": ganglia}
        collector = Collector({}, settings | {"textfile": f"{scratch}/a.prom"})
        before = sum(os.times()[:4])
        for _ in range(ROUNDS):
            collector.collect({"gpus": [{"file": f"/dev/nvidia{n}", "mig": []} for n in GPUS]})
        seconds = (sum(os.times()[:4]) - before) / ROUNDS
        values = sum(line[0] != "#" for line in Path(scratch, "a.prom").read_text().splitlines())
    print(f"{values} values in {seconds * 1000:.1f} ms of CPU: {seconds / interval:.3%} of a core")


if __name__ == "__main__":
    main()
