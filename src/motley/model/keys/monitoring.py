"""Metrics and the health check."""

from typing import Annotated, Literal

from pydantic import Field

from motley.model import values as v
from motley.model.keys.section import Section

GANGLIA_TLS_PORT = 444
# Below 1024, so that no user can listen on it, and below the ports that NFS clients take.
JOB_USAGE_PORT = 619
Folder = Annotated[str, v.matching(r"/[\w.+@/-]*", "a path", "write it like /tmp")]
Seconds = Annotated[v.Number, Field(ge=5, le=3600)]


class Monitoring(Section):
    ganglia: bool = True
    """True: Ganglia runs if a host has the role monitor."""
    allow: v.Words[v.Subnet] = ()
    """Subnets outside the cluster that may open Ganglia's pages, and read node_exporter."""
    certificate: v.HostPath | None = None
    """The TLS certificate and its chain, on the monitor. Default: self-signed, so browsers warn."""
    key: v.HostPath | None = None
    """The file of the certificate's key, on the monitor."""
    prometheus: bool = False
    """True: node_exporter runs on every host, on port 9100, with Motley's metrics. `alerts` implies it."""
    interval: Seconds = 20
    """Seconds between readings."""
    job_usage: bool = True
    """False: the CPU, memory and GPUs that jobs use are not recorded."""


class HealthLimits(Section):
    needs_value = ("disks",)

    skip: v.Words[v.Choice[Literal["gpus", "memory", "mounts", "links", "disks"]]] = ()
    """Checks to leave out: gpus, memory, mounts, links or disks."""
    disks: v.Words[Folder] = ("/", "/tmp", "/var")
    """Folders that must have free space. Default: /, /tmp and /var."""
    min_free: v.Size = 256
    """The free space that each of `disks` must have. Default: 256M."""


class Health(HealthLimits):
    managed: bool = True
    """False: Slurm runs no health check of Motley's."""
    interval: Seconds = 120
    """Seconds between checks."""
