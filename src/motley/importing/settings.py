"""The settings of slurm.conf that hold for the whole cluster, and cgroup.conf."""

import dataclasses
import re
from collections.abc import Mapping

from motley.derive.slurm import CONFINEMENT
from motley.derive.slurm_settings import ADDING_KEYS
from motley.importing.conversion import Conversion, Keys, Record, check_new_name, words
from motley.importing.side_files import carry_programs, is_script
from motley.model.folders import can_be_owned
from motley.model.keys.slurm import Scheduler
from motley.model.slurm_conf import Line, Setting, read_text
from motley.model.slurm_keys import CGROUP_KEYS, CLUSTER_KEYS, POWER_ACTION_KEYS
from motley.model.slurm_values import CLUSTER_WORDS, PLUGINS, YES, plugin_names
from motley.model.units import LIVE_RECONFIGURE

# What Slurm has in place of an old setting: a key, and a word of its value.
SUCCESSORS = {
    ("fastschedule", "2"): ("SlurmdParameters", "config_overrides"),
    **dict.fromkeys(
        (("accountingstorejobcomment", yes) for yes in YES), ("AccountingStoreFlags", "job_comment")
    ),
    ("selecttype", "select/cons_res"): ("SelectType", "select/cons_tres"),
    ("cryptotype", "crypto/munge"): ("CredType", "cred/munge"),
    ("mpidefault", "openmpi"): ("MpiDefault", "none"),
}
# If the file lacks these, Motley's value stays: it is Slurm's default, or Motley needs it.
SETTLED = ("authtype", "clustername", "epilog", "prolog", "schedulertype", "slurmuser", "statesavelocation")
SCRIPT_PATH = re.compile(r"/[\w./+@*?\[\]-]+", re.ASCII)
CALLER = """\
#!/bin/sh
# Runs what slurm.conf named, which stays on the nodes. Slurm takes a pattern's files from last to first.
set --
for script in {path}; do set -- "$script" "$@"; done
for script; do "$script" || exit; done
"""


def modernise(conversion: Conversion, general: Record) -> None:
    """Replaces or drops the settings that the site's Slurm release no longer has."""
    for name, old in list(general.items()):
        plugins = map(PLUGINS[name].names.get, plugin_names(name, old.value)) if name in PLUGINS else ()
        is_gone = any(term and term.end <= conversion.version for term in (CLUSTER_KEYS.get(name), *plugins))
        if (successor := SUCCESSORS.get((name, old.value.lower()))) and (is_gone or name == "cryptotype"):
            key, word = successor
            conversion.model(f"slurm, as {key}={word}", general.pop(name))
            conversion.to_confirm(f"{old.key}={old.value} is outdated, and becomes {key}={word}.")
            conversion.model("slurm", present := general.get(key.lower()))
            value = ",".join(dict.fromkeys([*words(present), word]))
            general[key.lower()] = dataclasses.replace(old, key=key, value=value)
        elif is_gone:
            conversion.drop(f"Slurm {conversion.version} no longer has it", general.pop(name))


def read_scheduler(
    conversion: Conversion, general: Record, scripts: list[Setting], records: list[Line]
) -> Keys:
    """Takes from `general` what `scheduler` holds, and what Motley must set itself."""
    keys: Keys = {}
    state = general.pop("statesavelocation", None)
    _name_token_key(conversion, general, state.value if state else "/var/spool")
    # Slurm's default, which Motley must not give to the slurm user.
    if state and can_be_owned(state.value.rstrip("/")):
        conversion.model("scheduler.state_dir", state)
        keys["state_dir"] = state.value
    else:
        conversion.drop("Motley needs a folder that is Slurm's alone, and that lasts", state)
        conversion.to_confirm(
            f"The controller's state goes in {Scheduler().state_dir}: `plan` says how to move it."
        )
    user = general.pop("slurmuser", None)
    if not user or user.value in ("root", "0"):
        conversion.model("scheduler.user", user)
        keys["user"] = "root"
    elif user.value == "slurm":
        conversion.model("Motley's default", user)
    else:
        conversion.drop("Motley runs slurmctld as slurm or as root", user)
        conversion.to_confirm("slurmctld will run as slurm, who must own its state and logs before `apply`.")
    is_configless = "enable_configless" in map(str.lower, words(general.get("slurmctldparameters")))
    if conversion.version >= LIVE_RECONFIGURE and not is_configless:
        keys["configless"] = False
    for setting in scripts:
        _read_script(conversion, setting, keys.setdefault(f"{setting.name}s", []))
    for record in conversion.records(records, "poweraction"):
        head = record.pop("poweraction")
        check_new_name(head, "power action", keys.setdefault("power_actions", {}))
        conversion.model("scheduler.power_actions", head)
        keys["power_actions"][head.value] = conversion.passed("scheduler", record.values(), POWER_ACTION_KEYS)
    return keys


def _name_token_key(conversion: Conversion, general: Record, state_dir: str) -> None:
    """Names the JWT key. By default it is in the state folder, where `check` cannot see it."""
    types, present = general.get("authalttypes"), general.get("authaltparameters")
    if types and "jwt" in types.value and not (present and re.search("jwt_key=|jwks=", present.value)):
        conversion.model("slurm", present)
        value = ",".join([*words(present), f"jwt_key={state_dir.rstrip('/')}/jwt_hs256.key"])
        general["authaltparameters"] = dataclasses.replace(types, key="AuthAltParameters", value=value)


def _read_script(conversion: Conversion, setting: Setting, named: list[str]) -> None:
    path, where = f"scripts/{setting.name}-{len(named) + 1}.sh", f"scheduler.{setting.name}s"
    if SCRIPT_PATH.fullmatch(setting.value):
        conversion.files[path] = CALLER.format(path=setting.value)
        carry_programs(conversion, {setting.name: setting})
    elif "/" not in setting.value and is_script(conversion.folder / setting.value):
        # Configless nodes get it from the controller.
        conversion.files[path := f"scripts/{setting.value}"] = read_text(conversion.folder / setting.value)
    else:
        conversion.drop(f"it is no full path; copy it into the site, for `{where}`", setting)
        conversion.to_confirm(
            f"The {setting.name} is left out: copy it into the site, and name it in `{where}`."
        )
        return
    named.append(path)
    conversion.model(where, setting)


def read_submit_filter(conversion: Conversion, general: Record) -> Keys:
    if not {"lua", "job_submit/lua"} & {*words(general.get("jobsubmitplugins"))}:
        return {}
    if not (file := conversion.folder / "job_submit.lua").is_file():
        conversion.to_confirm("Copy job_submit.lua into the site, and name it in `scheduler.submit_filter`.")
        return {}
    conversion.files["scripts/job_submit.lua"] = read_text(file)
    return {"submit_filter": "scripts/job_submit.lua"}


def read_cgroup(conversion: Conversion, general: Record) -> Keys:
    """The keys of `scheduler.cgroup`. What cgroup.conf does not confine stays unconfined."""
    lines = conversion.beside("cgroup.conf")
    stated = {setting.name: setting for line in lines or () for setting in line}
    if lines is None and any("cgroup" in word for word in words(general.get("taskplugin"))):
        conversion.to_confirm("There is no cgroup.conf beside it, so jobs are not confined: see `scheduler`.")
    keys: Keys = {key: "no" for key in CONFINEMENT if key.startswith("Constrain")}
    keys |= conversion.passed("scheduler.cgroup", stated.values(), CGROUP_KEYS)
    return {key: value for key, value in keys.items() if CONFINEMENT.get(key) != str(value).lower()}


def read_general(conversion: Conversion, general: Record, derived: Mapping[str, str]) -> Keys:
    """The keys of `slurm`: those that differ from Motley's, and an empty value to keep Slurm's default."""
    ours = {key.lower(): value for key, value in derived.items()}
    # Motley's value of this one follows SelectType.
    same = {name for name, setting in general.items() if ours.get(name) == setting.value}
    same -= {"selecttypeparameters"} if "selecttype" not in same else set()
    conversion.model("Motley's default", *map(general.get, same))
    differing = (setting for name, setting in general.items() if name not in same)
    keys = conversion.passed("slurm", differing, CLUSTER_KEYS, CLUSTER_WORDS)
    settled = {*same, *map(str.lower, keys), *ADDING_KEYS, *SETTLED}
    keys |= {key: "" for key in derived if key.lower() not in settled}
    # Else each partition would get a default of Motley's.
    return keys | ({} if general.keys() & {"defmempercpu", "defmempernode"} else {"DefMemPerCPU": ""})
