"""Faults as Prometheus would see them, a reading a minute, with all the alerts that fire at some minutes."""

HOSTS = {"n1": "", "ctl": ',controller="yes"', "db": ',database="yes"', "rtr": ',router="yes"'}
# From minute 5 to minute 19.
FAILS, APPEARS = "1x4 0x14 1x60", "_x5 1x14 stale"
SOUND = {
    **{f"{name} {host}": "1x80" for host in HOSTS for name in ("up", "motley_watched")},
    "motley_slurm_up ctl": "1x80",
    'motley_service_up ctl service="accounting"': "1x80",
}


def dead(host):
    return {f"up {host}": FAILS, f"motley_watched {host}": "1x4 stale _x14 1x60"}


def out(state):
    return {f'motley_slurm_node_out ctl node="n1",state="{state}",reason="why"': APPEARS}


def once(*alerts):
    return {4: [], 12: [*alerts], 19: [*alerts], 25: []}


# Each series is its name, its host and its other labels.
CASES = {
    "nothing is wrong": ({}, {30: []}),
    "a node dies": (dead("n1"), once("NodeDown n1")),
    "a node misses one reading": ({"up n1": "1x4 0 1x60"}, {5: [], 6: [], 7: []}),
    "Slurm sets a node down": (out("down"), once("NodeDown n1")),
    "a node is drained": (out("drained"), once("NodeDrained n1")),
    "a node reboots as planned": (dead("n1") | out("planned"), once()),
    "a drained node's controller dies": (
        {'motley_slurm_node_out ctl node="n1",state="drained",reason="why"': "1x4 stale _x14 1x60"}
        | {"motley_slurm_up ctl": "1x4 stale _x14 1x60"}
        | dead("ctl"),
        {4: ["NodeDrained n1"], 15: ["NodeDrained n1", "ControllerDown ctl"], 25: ["NodeDrained n1"]},
    ),
    "slurmctld stops": ({'motley_service_up ctl service="slurmctld"': FAILS}, once("ControllerDown ctl")),
    "the database's host dies": (dead("db"), once("DatabaseDown")),
    "accounting stops": ({'motley_service_up ctl service="accounting"': FAILS}, once("DatabaseDown")),
    "a router dies": (
        dead("rtr") | {'motley_lnet_routes n1 state="down"': APPEARS},
        once("RouterLost rtr"),
    ),
    "a route goes down": ({'motley_lnet_routes n1 state="down"': APPEARS}, once("RouteLost")),
    "a lost mount drains its node": (
        {'motley_mount_ok n1 path="/home"': FAILS} | out("drained"),
        once("MountLost n1"),
    ),
    "a disk hovers about its limit": (
        {'motley_disk_used_ratio n1 path="/"': "0.5x4 0.91x4 0.88x4 0.91x4 0.8x60"},
        once("DiskFilling n1"),
    ),
    "a share fills": (
        {'motley_share_used_ratio n1 path="/home"': "0.5x4 0.95x14 0.5x60"},
        once("ShareFilling"),
    ),
    "a GPU logs an Xid": (
        {'motley_gpu_xid_time_seconds n1 pci="0000:3b:00",xid="79"': "_x5 300x75"},
        {4: [], 6: ["GpuXid n1"], 60: ["GpuXid n1"], 70: []},
    ),
    "a GPU's memory fails, and its node reboots": (
        {'motley_gpu_ecc_uncorrected_total n1 gpu="0"': "0 0 2 2 2 stale _x14 0x60"} | dead("n1"),
        {1: [], 4: ["GpuEcc n1"], 15: ["GpuEcc n1", "NodeDown n1"], 25: []},
    ),
    "a DIMM fails": ({"node_edac_uncorrectable_errors_total n1": "0x4 1x14 0x60"}, once("MemoryErrors n1")),
    "a DIMM has a few corrected errors": ({"node_edac_correctable_errors_total n1": "0+1x60"}, {60: []}),
    "a DIMM has many": ({"node_edac_correctable_errors_total n1": "0+50x60"}, {30: ["MemoryErrors n1"]}),
    "a backup is late": ({"motley_backup_age_seconds ctl": "90000x4 95000x14 60x60"}, once("BackupLate ctl")),
    "a certificate is about to expire": (
        {'motley_certificate_end_time_seconds n1 path="/c.pem"': "9e6x4 1e6x14 9e6x60"},
        once("CertificateExpiring n1"),
    ),
    "the directory cannot be read": (
        {'motley_service_up ctl service="motley-members"': FAILS},
        {12: [], 18: ["TaskFailing ctl"], 25: []},
    ),
}
RUNNING = {f'motley_service_up {host} service="prometheus"': "1x80" for host in HOSTS}
WATCHER_CASES = {
    "the host dies": (RUNNING | dead("db"), once("AlertingDown db")),
    "its Alertmanager stops": (
        RUNNING | {'motley_service_up db service="alertmanager"': FAILS},
        once("AlertingDown db"),
    ),
}


def _series(text):
    name, host, *own = text.split()
    return f'{name}{{job="motley",cluster="c",host="{host}"{HOSTS[host]},{"".join(own)}}}'


def _sample(alert):
    name, _, host = alert.partition(" ")
    return {"labels": f'{{alertname="{name}"' + f',host="{host}"' * bool(host) + "}", "value": 1}


def as_promtool_test(file, cases):
    firing = 'count by (alertname, host) (ALERTS{alertstate="firing"})'
    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": [
                {"series": _series(key), "values": text} for key, text in (SOUND | series).items()
            ],
            "promql_expr_test": [
                {"expr": firing, "eval_time": f"{minute}m", "exp_samples": [*map(_sample, alerts)]}
                for minute, alerts in moments.items()
            ],
        }
        for name, (series, moments) in cases.items()
    ]
    return {"rule_files": [file], "evaluation_interval": "15s", "tests": tests}
