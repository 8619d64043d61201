"""The values that Slurm takes: numbers, times, plugins and lists of words."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from motley.model.errors import BadValue, quoted, suggest
from motley.model.hostlist import Hostlist, fold_in_order
from motley.model.slurm_keys import Term, terms
from motley.model.units import SlurmVersion

YES, NO = ("yes", "up", "true", "1"), ("no", "down", "false", "0")
NUMBER = re.compile(r"\+?(?:0x([0-9a-f]{1,16})|0([0-7]{0,21})|([1-9][0-9]{0,19}))(k?)")
TIME = re.compile(r"(?:(\d{1,5})-)?(\d{1,8}(?::\d{1,8}){0,2})", re.ASCII)
UNLIMITED = ("unlimited", "infinite")


# The words that a key takes, by key.
Words = Mapping[str, Mapping[str, Term]]


class Plugins(NamedTuple):
    prefix: str
    names: dict[str, Term]
    is_list: bool = False


def _plugins(prefix: str, names: str, is_list: bool = False) -> Plugins:
    return Plugins(prefix, terms(names), is_list)


_CREDENTIALS = _plugins("cred", "munge none")
_INTERCONNECTS = _plugins("acct_gather_interconnect", "none ofed sysfs")
# SchedMD's plugins, by key. A build has only those whose libraries it found.
PLUGINS = {
    "accountingstoragetype": _plugins("accounting_storage", "none slurmdbd filetxt-22.05 mysql-22.05"),
    "acctgatherenergytype": _plugins("acct_gather_energy", "none gpu ibmaem ipmi pm_counters rapl xcc", True),
    "acctgatherfilesystemtype": _plugins("acct_gather_filesystem", "none lustre"),
    "acctgatherinfinibandtype": _INTERCONNECTS,
    "acctgatherinterconnecttype": _INTERCONNECTS._replace(is_list=True),
    "acctgatherprofiletype": _plugins("acct_gather_profile", "none hdf5 influxdb"),
    "authalttypes": _plugins("auth", "jwt munge slurm+23.11", True),
    "authtype": _plugins("auth", "munge none slurm+23.11"),
    "burstbuffertype": _plugins("burst_buffer", "datawarp lua", True),
    "certgentype": _plugins("certgen", "script"),
    "certmgrtype": _plugins("certmgr", "script"),
    "clifilterplugins": _plugins("cli_filter", "lua none-23.11 syslog user_defaults", True),
    "credtype": _CREDENTIALS,
    "cryptotype": _plugins("crypto", "munge"),
    "hashplugin": _plugins("hash", "k12 sha3"),
    "httpparsertype": _plugins("http_parser", "libhttp_parser llhttp_parser+26.05"),
    "jobacctgathertype": _plugins("jobacct_gather", "none cgroup linux"),
    "jobcomptype": _plugins(
        "jobcomp", "none elasticsearch filetxt kafka+23.02 lua mysql script slurmdbd-22.05"
    ),
    "jobcontainertype": _plugins("job_container", "none tmpfs cncu-24.05"),
    "jobsubmitplugins": _plugins(
        "job_submit",
        "all_partitions cray_aries-24.05 defaults logging lua partition pbs require_timelimit throttle",
        True,
    ),
    "mcsplugin": _plugins("mcs", "none account group label+24.11 user"),
    "metricstype": _plugins("metrics", "openmetrics"),
    "mpidefault": _plugins(
        "", "none cray_shasta pmi2 pmix pmix_v2 pmix_v3 pmix_v4 pmix_v5 pmix_v6+25.05 openmpi-22.05"
    ),
    "namespacetype": _plugins("namespace", "linux tmpfs"),
    "nodefeaturesplugins": _plugins("node_features", "helpers knl_cray-24.05 knl_generic-25.11", True),
    "preempttype": _plugins("preempt", "none partition_prio qos"),
    "prepplugins": _plugins("prep", "script", True),
    "prioritysitefactorplugin": _plugins("site_factor", "none example+23.11"),
    "prioritytype": _plugins("priority", "basic multifactor"),
    "proctracktype": _plugins("proctrack", "cgroup cray_aries-24.05 linuxproc pgid"),
    "schedulertype": _plugins("sched", "backfill builtin"),
    "selecttype": _plugins("select", "cons_tres cons_res-23.11 cray_aries-24.05 linear"),
    "switchtype": _plugins("switch", "none cray_aries-24.05 hpe_slingshot nvidia_imex+24.05"),
    "taskplugin": _plugins("task", "none affinity cgroup cray_aries-24.05", True),
    "tlstype": _plugins("tls", "none s2n"),
    "topologyplugin": _plugins(
        "topology",
        "none default+23.11 flat+25.05 tree block+23.11 3d_torus-25.05 hypercube-23.11 ring+26.05 "
        "torus3d+26.05",
    ),
    "urlparsertype": _plugins("url_parser", "libhttp_parser-26.05 internal+26.05"),
}

_LEVELS = terms("quiet fatal error info verbose debug debug2 debug3 debug4 debug5 0 1 2 3 4 5 6 7 8 9 10")
_LIMITS = terms("ALL NONE AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK")
CONSUMABLES = ("cr_cpu", "cr_cpu_memory", "cr_core", "cr_core_memory", "cr_socket", "cr_socket_memory")
# Slurm does not start with any other word in these.
CLUSTER_WORDS = {
    "accountingstorageenforce": terms("all associations limits nojobs nosteps qos safe wckeys 1 2"),
    "debugflags": terms("""
        Accrue Agent AuditRPCs+24.11 AuditTLS+25.05 Backfill BackfillMap BurstBuffer Cgroup ConMgr+23.11
        CPU_Bind CpuFrequency Data DB_Archive DB_Assoc DB_Event DB_Job DB_QOS DB_Query DB_Reservation
        DB_Resource DB_Step DB_TRES DB_Usage DB_WCKey DBD_Agent+23.02 Dependency Elasticsearch Energy
        ExtSensors-24.05 Federation FrontEnd-25.05 Gang GLOB_SILENCE+23.02 Gres Hetjob Interconnect JAG
        JobAccountGather JobComp+23.02 JobContainer License Metrics+25.11 MPI Namespace+25.11 Net NetRaw
        Network NetworkRaw NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile Protocol Reservation
        Route Sack+23.11 Script SelectType Steps Switch Task thread+25.11 TimeCray-24.05 TLS+24.05 TraceJobs
        Trigger Triggers WorkQ WorkQueue
    """),
    "enforcepartlimits": terms("ALL ANY YES NO UP DOWN TRUE FALSE 1 0"),
    "preemptmode": terms("OFF CLUSTER CANCEL REQUEUE SUSPEND ON GANG WITHIN PRIORITY+25.05"),
    "priorityusageresetperiod": terms("NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY"),
    "prologflags": terms(
        "Alloc Contain DeferBatch ForceRequeueOnFail+23.02 NoHold RunInJob+24.05 Serial X11"
    ),
    "propagateprioprocess": terms("0 1 2"),
    "propagateresourcelimits": _LIMITS,
    "propagateresourcelimitsexcept": _LIMITS,
    "selecttypeparameters": terms("""
        CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory CR_Memory CR_ONE_TASK_PER_CORE
        CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_Pack_Nodes CR_ALLOCATE_FULL_SOCKET-24.11 OTHER_CONS_RES-23.11
        OTHER_CONS_TRES-24.05 LL_SHARED_GRES+23.11 MULTIPLE_SHARING_GRES_PJ+23.11 ENFORCE_BINDING_GRES+24.05
        ONE_TASK_PER_SHARING_GRES+24.05 CR_NO_DIST_TOPO_BLOCK+25.05
    """),
    **dict.fromkeys(("slurmctlddebug", "slurmctldsyslogdebug", "slurmddebug", "slurmdsyslogdebug"), _LEVELS),
    "taskpluginparam": terms("""
        None Cores Sockets Threads Verbose SlurmdOffSpec SlurmdSpecOverride+25.05 OOMKillStep+24.11
        Autobind=none Autobind=cores Autobind=sockets Autobind=threads Cpusets-22.05 Sched-22.05
    """),
}
NODE_WORDS = {"state": terms("UNKNOWN IDLE CLOUD FUTURE DOWN DRAIN DRAINED DRAINING FAIL FAILING")}
_SHARING = terms("NO YES FORCE EXCLUSIVE")
PARTITION_WORDS = {
    "exclusive": terms("NO NODE USER TOPO"),
    "oversubscribe": _SHARING,
    "shared": _SHARING,
    "preemptmode": CLUSTER_WORDS["preemptmode"],
    "selecttypeparameters": terms("CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory"),
    "state": terms("UP DOWN DRAIN INACTIVE"),
}


def listed(value: str) -> list[str]:
    return [word.strip() for word in value.split(",") if word.strip()]


def stated_value(stated: Mapping[str, str], key: str, default: str = "") -> str:
    return next((value for name, value in stated.items() if name.lower() == key.lower()), default)


def plugin_names(key: str, value: str) -> list[str]:
    """The plugins in a value, without their prefix."""
    prefix = PLUGINS[key.lower()].prefix or "mpi"
    return [word.removeprefix(f"{prefix}/") for word in listed(value)]


def named_plugins(key: str, value: str) -> list[str]:
    """The plugins in a value with their prefix, like jobcomp/kafka. Empty if the key takes none."""
    plugins = PLUGINS.get(key.lower())
    return [f"{plugins.prefix}/{name}" for name in plugin_names(key, value)] if plugins else []


def full_plugin_name(key: str, value: str) -> str:
    """Adds the plugin's prefix, as not every release accepts a short name for every key."""
    plugins = PLUGINS.get(key.lower())
    if not (plugins and plugins.prefix) or (plugins.is_list and key.lower() != "authalttypes"):
        return value
    return ",".join(
        f"{plugins.prefix}/{name}" if name in plugins.names else name for name in value.split(",")
    )


def parse_number(text: str, bits: int = 64) -> int:
    """Reads a number as C does: 010 is 8. Unlimited is the largest value."""
    if text.lower() in UNLIMITED:
        return (1 << bits) - 1
    if not (match := NUMBER.fullmatch(text.lower())):
        raise BadValue(f"{quoted(text)} is not a whole number", "write digits only, and memory in MiB")
    hexadecimal, octal, decimal, thousands = match.groups()
    number = int(hexadecimal, 16) if hexadecimal else int(decimal) if decimal else int(octal or "0", 8)
    if (number := number * (1024 if thousands else 1)) >> bits:
        raise BadValue(f"{text} is too large", f"give {(1 << bits) - 1} or less")
    return number


def parse_minutes(text: str) -> float:
    """Slurm reads 12:00 as minutes and seconds, and rounds up."""
    if text.lower() in (*UNLIMITED, "-1"):
        return math.inf
    if not (match := TIME.fullmatch(text)):
        raise BadValue(f"{quoted(text)} is not a time", "write it like 12:00:00 or 7-0")
    parts = list(map(int, match[2].split(":")))
    units = (3600, 60, 1) if match[1] or parts[2:] else (60, 1)
    seconds = sum(part * unit for part, unit in zip(parts, units, strict=False))
    return int(match[1] or 0) * 1440 + math.ceil(seconds / 60)


def per_node(key: str, value: str, count: int) -> list[str]:
    """The value of each node of a line. Slurm ignores those that are left over."""
    if key.lower() == "port":
        if not re.fullmatch(r"\[?[1-9]\d{0,4}([,-][1-9]\d{0,4})*]?", value):
            raise BadValue(f"{quoted(value)} is not a list of ports", "write it like 6818 or 7001-7004")
        value = f"[{value.strip('[]')}]"
    # An IPv6 address is no hostlist.
    parts = listed(value) if ":" in value else list(Hostlist.parse(value))
    if len(parts) != 1 and len(parts) < count:
        raise BadValue(f"{len(parts)} values for {count} nodes", "give one for each node")
    return parts * count if len(parts) == 1 else parts[:count]


def per_node_text(key: str, values: list[str]) -> str:
    if key == "Port":
        return ",".join(values if len({*values}) > 1 else values[:1])
    return ",".join(values) if any(":" in each for each in values) else fold_in_order(values)


def check_kind(term: Term, value: str) -> None:
    if term.kind.isdecimal():
        parse_number(value, int(term.kind))
    elif term.kind == "time":
        parse_minutes(value)
    elif term.kind == "flag" and value.lower() not in YES + NO:
        raise BadValue(f"{quoted(value)} is neither YES nor NO", "write one of them")
    elif term.kind == "path" and not all(each.startswith("/") for each in listed(value)):
        raise BadValue(f"{quoted(value)} is not a full path", "start it with /")


def check_words(known: Mapping[str, Term], value: str, version: SlurmVersion) -> None:
    names = [term.name for term in known.values() if term.is_in(version) and not term.name.isdecimal()]
    for word in listed(value):
        # OverSubscribe has a count after its word.
        term = known.get(re.sub(r"^rlimit_|(?<=yes):\d+$|(?<=force):\d+$", "", word.lower()))
        if not term:
            raise BadValue(f"Slurm has no {quoted(word)} here", suggest(word, names, "correct it"))
        if not term.is_in(version):
            raise BadValue(f"{term.name} {term.absence(version)}", "remove it")
