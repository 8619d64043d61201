"""Every metric, with its names in Ganglia and in Prometheus."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    # Filled from a sample's labels. Its first word is its group. Empty for one that only the alerts need.
    ganglia: str
    unit: str
    # Empty for a metric that names a person, as anyone can read node_exporter.
    prometheus: str
    title: str
    # From Ganglia's unit to Prometheus's.
    scale: float = 1
    # A counter, of which Ganglia gets the growth per second.
    is_flow: bool = False
    # The label in which Prometheus gets a value that is text.
    text_label: str = ""

    def of(self, value: float | str, **labels: object) -> Sample:
        return Sample(self, value, {key: str(label) for key, label in labels.items()})


@dataclass(frozen=True)
class Sample:
    metric: Metric
    value: float | str
    labels: dict[str, str]


MIB = 2**20
# By nvidia-smi's field.
GPU_FIELDS = {
    "utilization.gpu": Metric("gpu{gpu}_util", "%", "gpu_utilization_ratio", "Use", 0.01),
    "memory.used": Metric("gpu{gpu}_mem_used", "MiB", "gpu_memory_used_bytes", "Memory in use", MIB),
    "memory.total": Metric("gpu{gpu}_mem_total", "MiB", "gpu_memory_size_bytes", "Memory fitted", MIB),
    "temperature.gpu": Metric("gpu{gpu}_temp", "C", "gpu_temperature_celsius", "Temperature"),
    "power.draw": Metric("gpu{gpu}_power", "W", "gpu_power_watts", "Power drawn"),
    "clocks.current.sm": Metric("gpu{gpu}_sm_clock", "MHz", "gpu_sm_clock_hertz", "Core clock", 1e6),
    "clocks.current.memory": Metric(
        "gpu{gpu}_mem_clock", "MHz", "gpu_memory_clock_hertz", "Memory clock", 1e6
    ),
    "ecc.errors.corrected.volatile.total": Metric(
        "gpu{gpu}_ecc_corrected", "errors", "gpu_ecc_corrected_total", "Corrected ECC errors"
    ),
    "ecc.errors.uncorrected.volatile.total": Metric(
        "gpu{gpu}_ecc_uncorrected", "errors", "gpu_ecc_uncorrected_total", "Uncorrected ECC errors"
    ),
}
GPU_THROTTLED = Metric("gpu{gpu}_throttled", "", "gpu_throttled", "Slowed by heat or power")
GPU_THROTTLE = Metric(
    "gpu{gpu}_throttle_reason", "", "gpu_throttle_reason_info", "What slows it", text_label="reason"
)
GPU_JOB = Metric("gpu{gpu}_job", "", "gpu_job_info", "Slurm job", text_label="job_id")
GPU_USER = Metric("gpu{gpu}_user", "", "", "User")
GPUS = Metric("gpu_count", "GPUs", "gpus", "GPUs that answer")
GPU_DRIVER_MISSING = Metric("gpu_driver_missing", "", "gpu_driver_missing", "The driver is missing or fails")
GPU_QUERY_HUNG = Metric("gpu_query_hung", "", "gpu_query_hung", "nvidia-smi does not answer")

SLURM_UP = Metric("slurm_up", "", "slurm_up", "The controller answers")
JOBS = Metric("slurm_jobs_{state}", "jobs", "slurm_jobs", "Jobs")
NODES = Metric("slurm_nodes_{state}", "nodes", "slurm_nodes", "Nodes")

PORT_ACTIVE = Metric("fabric_{card}_{port}_active", "", "fabric_port_active", "The port is active")
PORT_BYTES = Metric(
    "fabric_{card}_{port}_{way}", "bytes/s", "fabric_port_bytes_total", "Traffic", is_flow=True
)
PORT_ERRORS = Metric("fabric_{card}_{port}_{error}", "errors", "fabric_port_errors_total", "Errors")

LNET_UP = Metric("lustre_lnet_up", "", "lnet_up", "LNet answers")
ROUTES = Metric("lustre_routes_{state}", "routes", "lnet_routes", "LNet routes")
MOUNTED = Metric("lustre_{filesystem}_mounted", "", "lustre_mounted", "Mounted, and answering")

NODE_OUT = Metric("", "", "slurm_node_out", "The node is down, drained, or out as planned")
WATCHED = Metric("", "", "watched", "The readings for alerts are complete")
SERVICE_UP = Metric("", "", "service_up", "The service answers, or its last run succeeded")
MOUNT_OK = Metric("", "", "mount_ok", "Mounted, and answering")
DISK_USED = Metric("", "", "disk_used_ratio", "Space or inodes in use")
SHARE_USED = Metric("", "", "share_used_ratio", "Space or inodes in use")
BACKUP_AGE = Metric("", "", "backup_age_seconds", "Age of the newest backup")
CERTIFICATE_END = Metric("", "", "certificate_end_time_seconds", "When the certificate expires")
GPU_XID = Metric("", "", "gpu_xid_time_seconds", "When the driver last logged this Xid")
