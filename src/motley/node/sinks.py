"""Samples as Ganglia's packets, and as Prometheus's text."""

from __future__ import annotations

import json
import re
import socket
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from .metrics import Metric, Sample

METADATA, TEXT_VALUE, RISES_AND_FALLS = 128, 133, 3


def _xdr(*parts: int | str) -> bytes:
    packed = b""
    for part in parts:
        text = b"" if isinstance(part, int) else part.encode()
        packed += (
            struct.pack(">I", part if isinstance(part, int) else len(text)) + text + bytes(-len(text) % 4)
        )
    return packed


class Ganglia:
    """Speaks gmetric's protocol: a process for each of 100 metrics would cost more than all the rest."""

    def __init__(self, sender: str, address: str, port: int, lifetime: int) -> None:
        self._sender, self._server, self._lifetime = sender, (address, port), lifetime
        self._earlier: dict[str, tuple[float, float]] = {}

    def send(self, samples: list[Sample]) -> None:
        server = (socket.gethostbyname(self._server[0]), self._server[1])
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as channel:
            for packet in self.packets(samples, time.monotonic()):
                channel.sendto(packet, server)

    def packets(self, samples: list[Sample], now: float) -> Iterator[bytes]:
        for sample in (each for each in samples if each.metric.ganglia):
            metric, value = sample.metric, sample.value
            name = metric.ganglia.format_map(sample.labels)
            if metric.is_flow:
                then, before = self._earlier.get(name, (now, 0))
                self._earlier[name] = (now, float(value))
                if now == then or float(value) < before:
                    continue
                value = round((float(value) - before) / (now - then))
            is_text, start = isinstance(value, str), (self._sender, name, 1)
            group = re.split(r"[_{]", metric.ganglia)[0]
            title = ", ".join([metric.title, *(f"{key} {text}" for key, text in sample.labels.items())])
            extras = ("GROUP", group, "TITLE", title, "SPOOF_HOST", self._sender)
            # Metadata goes each time, so that a restarted gmond knows the metric. A stale one expires.
            shape = ("string" if is_text else "double", name, metric.unit, 0 if is_text else RISES_AND_FALLS)
            yield _xdr(METADATA, *start, *shape, self._lifetime, self._lifetime, len(extras) // 2, *extras)
            yield _xdr(TEXT_VALUE, *start, "%s", str(value))


def prometheus_text(samples: list[Sample]) -> str:
    lines: dict[Metric, list[str]] = {}
    for sample in (each for each in samples if each.metric.prometheus):
        metric, name = sample.metric, f"motley_{sample.metric.prometheus}"
        labels, value = sample.labels, sample.value
        if isinstance(value, str):
            labels, value = {**labels, metric.text_label: value}, 1
        kind = "counter" if name.endswith("_total") else "gauge"
        pairs = ",".join(f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in labels.items())
        lines.setdefault(metric, [f"# HELP {name} {metric.title}.", f"# TYPE {name} {kind}"]).append(
            f"{name}{f'{{{pairs}}}' if pairs else ''} {value * metric.scale:.15g}"
        )
    return "".join(f"{line}\n" for each in lines.values() for line in each)


def write_textfile(file: Path, samples: list[Sample]) -> None:
    (draft := file.with_suffix(".new")).write_text(prometheus_text(samples), encoding="utf-8")
    draft.replace(file)
