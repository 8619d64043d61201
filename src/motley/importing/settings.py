"""The settings of slurm.conf that hold for the whole cluster, and cgroup.conf."""

import dataclasses
import re
from collections.abc import Mapping

from motley.derive.settings import ADDING_KEYS
from motley.derive.slurm import CONFINEMENT
from motley.importing.ledger import Keys, Ledger, Record, words
from motley.model.description import Scheduler
from motley.model.folders import can_be_owned
from motley.model.hostlist import fold
from motley.model.slurm_keys import CGROUP_KEYS, CLUSTER_KEYS, is_fatal
from motley.model.units import LIVE_RECONFIGURE
from motley.readers.slurm_conf import Line, Setting

GONE = (
    "accountingstorageloc cachegroups checkpointtype chosloc defaultstoragehost defaultstorageloc "
    "defaultstoragepass defaultstorageport defaultstoragetype defaultstorageuser fastschedule "
    "jobcheckpointdir jobcredentialprivatekey jobcredentialpubliccertificate keepalivetime layouts "
    "memlimitenforce msgaggregationparams sallocdefaultcommand schedulerauth schedulerport "
    "schedulerrootfilter"
)
GONE_VALUES = {
    ("accountingstoragetype", "accounting_storage/filetxt"),
    ("accountingstoragetype", "accounting_storage/mysql"),
    ("jobcomptype", "jobcomp/slurmdbd"),
    ("taskpluginparam", "sched"),
    ("taskpluginparam", "cpusets"),
}
# What Slurm has in place of an old setting: a key, and a word of its value.
SUCCESSORS = {
    ("fastschedule", "2"): ("SlurmdParameters", "config_overrides"),
    ("accountingstorejobcomment", "yes"): ("AccountingStoreFlags", "job_comment"),
    ("selecttype", "select/cons_res"): ("SelectType", "select/cons_tres"),
    ("cryptotype", "crypto/munge"): ("CredType", "cred/munge"),
}
# Where the file is silent on these, Motley's value changes nothing for a job, or cannot be done without.
HARMLESS = (
    "authtype clustername epilog prolog schedulertype slurmctldlogfile slurmctldpidfile slurmdlogfile "
    "slurmdpidfile slurmuser statesavelocation"
)
SCRIPT_PATH = re.compile(r"/[\w./+@*?\[\]-]+", re.ASCII)
CALLER = """\
#!/bin/sh
# Runs what slurm.conf named, which stays on the nodes. Slurm takes a pattern's files from last to first.
set --
for script in {path}; do set -- "$script" "$@"; done
for script; do "$script" || exit; done
"""


def modernise(ledger: Ledger, general: Record) -> None:
    for name, old in list(general.items()):
        stated = (name, old.value.lower())
        if stated in SUCCESSORS:
            key, word = SUCCESSORS[stated]
            ledger.model(f"slurm, as {key}={word}", general.pop(name))
            ledger.model("slurm", present := general.get(key.lower()))
            value = ",".join(dict.fromkeys([*words(present), word]))
            general[key.lower()] = dataclasses.replace(old, key=key, value=value)
        elif stated in GONE_VALUES or name in (*GONE.split(), "accountingstorejobcomment", "cryptotype"):
            ledger.drop("Slurm no longer has it", general.pop(name))


def read_scheduler(ledger: Ledger, general: Record, scripts: list[Setting]) -> Keys:
    """Takes from `general` what `scheduler` holds, and what Motley must set itself."""
    keys: Keys = {}
    state = general.pop("statesavelocation", None)
    # Slurm's default, which Motley must not give to the slurm user.
    if state and can_be_owned(state.value.rstrip("/")):
        ledger.model("scheduler.state_dir", state)
        keys["state_dir"] = state.value
    else:
        ledger.drop("Motley needs a folder that is Slurm's alone", state)
        usual = Scheduler().state_dir
        ledger.questions.append(f"The controller's state goes in {usual}: `plan` says how to move it.")
    user = general.pop("slurmuser", None)
    if user and user.value == "slurm":
        ledger.model("Motley's default", user)
    else:
        ledger.drop("Motley runs slurmctld as slurm", user)
        ledger.questions.append(
            "slurmctld will run as slurm, who must own its state and logs before `apply`."
        )
    ledger.drop(
        "Motley's units keep their own", *(general.pop(f"slurm{each}pidfile", None) for each in ("ctld", "d"))
    )
    is_configless = "enable_configless" in map(str.lower, words(general.get("slurmctldparameters")))
    if ledger.version >= LIVE_RECONFIGURE and not is_configless:
        keys["configless"] = False
    for setting in scripts:
        if SCRIPT_PATH.fullmatch(setting.value):
            named = keys.setdefault(f"{setting.name}s", [])
            named.append(f"scripts/{setting.name}-{len(named) + 1}.sh")
            ledger.files[named[-1]] = CALLER.format(path=setting.value)
            ledger.model(f"scheduler.{setting.name}s", setting)
        else:
            ledger.drop(
                f"it is no full path; copy it into the site, for `scheduler.{setting.name}s`", setting
            )
    return keys


def read_cgroup(ledger: Ledger, lines: list[Line] | None, general: Record) -> Keys:
    """What the file does not confine stays free."""
    stated = {setting.name: setting for line in lines or () for setting in line}
    gone = [name for name in stated if is_fatal(name, ledger.version)]
    for name in ("taskaffinity", "cgroupreleaseagentdir", "alloweddevicesfile", *gone):
        ledger.drop("Slurm no longer has it", stated.pop(name, None))
    passed = ledger.passed("scheduler.cgroup", stated.values(), CGROUP_KEYS)
    if not any("cgroup" in word for word in words(general.get("taskplugin"))):
        return passed
    if lines is None:
        ledger.questions.append(
            "There is no cgroup.conf beside it, so jobs are not confined: see `scheduler`."
        )
    keys = {key: "no" for key in CONFINEMENT if key.startswith("Constrain")} | passed
    return {key: value for key, value in keys.items() if CONFINEMENT.get(key) != str(value).lower()}


def read_general(
    ledger: Ledger, general: Record, derived: Mapping[str, str], sets: Mapping[str, set[str]]
) -> Keys:
    """What differs from Motley's settings, and an empty value where Slurm's default held."""
    ours = {key.lower(): value for key, value in derived.items()}
    for name, setting in general.items():
        if ours.get(name) == setting.value:
            ledger.model("Motley's default", setting)
    differing = (setting for name, setting in general.items() if ours.get(name) != setting.value)
    keys = ledger.passed("slurm", differing, CLUSTER_KEYS)
    if "SuspendExcNodes" in keys:
        keys["SuspendExcNodes"] = re.sub(
            r"(?<![^,])[^,:\[\]]+(?![^,:])",
            lambda match: fold(sets[match[0]]) if match[0] in sets else match[0],
            str(keys["SuspendExcNodes"]),
        )
    settled = {*general, *ADDING_KEYS, *HARMLESS.split()}
    keys |= {key: "" for key in derived if key.lower() not in settled}
    # Else each partition would get a default of Motley's.
    return keys | ({} if general.keys() & {"defmempercpu", "defmempernode"} else {"DefMemPerCPU": ""})
