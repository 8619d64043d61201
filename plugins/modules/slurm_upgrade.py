#!/usr/bin/python
from __future__ import annotations

import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils.host import SYSTEM_PATH, HostError, Run, attempt, execute
from ..module_utils.module import argument_spec, serve
from ..module_utils.packages.manager import installed_versions, manager, newest_of
from ..module_utils.records import replace_file
from ..module_utils.slurm.commands import Slurm, has_running_steps
from ..module_utils.slurm.releases import RECORD, record_archive, recorded_archive
from ..module_utils.state.state_file import HOME

DOCUMENTATION = """
module: slurm_upgrade
short_description: Brings one host to a newer release of Slurm
description:
  - For C(motley roll), which keeps the order of the hosts and then has the roles restart the daemons.
  - Stops slurmctld and slurmdbd, backs up their state, replaces the packages, and starts slurmdbd.
  - Returns the folder C(backup), and C(has_database) where its slurmdbd is to be upgraded.
options:
  version: {description: The new release., type: str, required: true}
  packages: {description: All that the host's roles declare., type: list, elements: str, default: []}
  sha256: {description: The checksum of their source archive., type: str, default: ""}
  install: {description: False where the site has put it in I(prefix)., type: bool, default: true}
  prefix: {description: Slurm's install prefix., type: str, default: /usr}
  conf_dir: {description: The folder of slurm.conf., type: str, default: /etc/slurm}
  state_dir: {description: A controller's StateSaveLocation., type: str, default: ""}
  needs_database: {description: A slurmdbd elsewhere must have the release., type: bool, default: false}
  only_fetches: {description: Download the packages and stop nothing., type: bool, default: false}
"""

ARGUMENTS = argument_spec(DOCUMENTATION)

# The libraries and plugins follow these.
PROGRAMS = re.compile(
    r"(slurm-(smd-)?)?(slurm|smd|client|slurmctld|slurmd|sackd|slurmdbd|slurmrestd|libpam-slurm-adopt|pam_slurm)(-ohpc)?"
)
NO_TIMEOUT = Path("/run/systemd/system/slurmdbd.service.d/motley-upgrade.conf")
LONGEST_SECONDS = 12 * 3600
LOGIN_KEYS = {"storagehost": "host", "storageport": "port", "storageuser": "user", "storagepass": "password"}


def outdated(version: str, declared: list[str], is_rebuilt: bool = False) -> list[str]:
    """The packages to replace. A declared one may be missing, as it replaces another vendor's."""
    present = {name: found for name, found in installed_versions().items() if found}
    same_maker = present if any(name in present for name in filter(PROGRAMS.fullmatch, declared)) else ()
    names = filter(PROGRAMS.fullmatch, dict.fromkeys((*declared, *same_maker)))
    return [name for name in names if is_rebuilt or present.get(name, "")[:5] < version]


def clashing(names: list[str]) -> list[str]:
    """Debian's libslurm, marked for removal: SchedMD's packages contain it, but declare no conflict."""
    present = installed_versions() if any(name.startswith("slurm-smd") for name in names) else {}
    return [f"{name}-" for name in present if present[name] and re.match(r"libslurm\d", name)]


def require_new_database(params: dict[str, Any]) -> None:
    shown = ""
    with suppress(HostError):
        shown = Slurm.of(params).run("sacctmgr", "show", "configuration")
    found = re.search(r"SLURMDBD_VERSION\s*=\s*(\d\d\.\d\d)", shown)
    if not found or found[1] < params["version"]:
        state = f"is of Slurm {found[1]}" if found else "does not answer"
        raise HostError(f"slurmdbd {state}, and must run {params['version']} before the controller does")


def save_state(folder: Path, state_dir: str, conf_dir: str) -> None:
    # With the dot, a folder that is a link is followed.
    members = [f"{each.lstrip('/')}/." for each in (state_dir, conf_dir)]
    execute("tar", "-czf", f"{folder}/draft", "-C", "/", "--", *members, timeout=LONGEST_SECONDS)
    (folder / "draft").rename(folder / "controller.tar.gz")


def dump_program() -> str:
    for name in ("mariadb-dump", "mysqldump"):
        if shutil.which(name, path=SYSTEM_PATH):
            return name
    raise HostError("slurmdbd's database cannot be backed up; install mariadb-dump or mysqldump here")


def save_database(folder: Path, conf: Path) -> None:
    pairs = re.findall(r'(?m)^\s*(\w+)\s*=\s*(?:"(.*?)"|([^\s#]+))', conf.read_text(errors="replace"))
    settings = {key.lower(): quoted or plain for key, quoted, plain in pairs}
    login = {name: settings[key].replace("\\", "\\\\") for key, name in LOGIN_KEYS.items() if key in settings}
    # In a file, to keep the password off the command line.
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("[client]\n" + "".join(f'{name}="{value}"\n' for name, value in login.items()))
        file.flush()
        command = [dump_program(), f"--defaults-extra-file={file.name}", "--single-transaction"]
        database = settings.get("storageloc", "slurm_acct_db")
        execute(*command, f"--result-file={folder}/draft", "--databases", database, timeout=LONGEST_SECONDS)
    (folder / "draft").rename(folder / "database.sql")


def stop_and_save(params: dict[str, Any], database_conf: Path | None) -> str:
    """Backs up the state and the database, which the upgrade converts irreversibly."""
    daemons = ["slurmctld"] * bool(params["state_dir"]) + ["slurmdbd"] * bool(database_conf)
    HOME.mkdir(mode=0o700, exist_ok=True)
    folder = HOME / "backups" / f"before-slurm-{params['version']}-{time.strftime('%Y%m%d-%H%M%S')}"
    folder.mkdir(parents=True)
    try:
        for daemon in daemons:
            execute("systemctl", "stop", daemon)
        if params["state_dir"]:
            save_state(folder, params["state_dir"], params["conf_dir"])
        if database_conf:
            save_database(folder, database_conf)
    except HostError:
        (folder / "draft").unlink(missing_ok=True)
        attempt("systemctl", "start", *daemons)
        raise
    return str(folder)


def start_database() -> None:
    # slurmdbd converts its tables first, and systemd would kill it in the middle of that.
    NO_TIMEOUT.parent.mkdir(exist_ok=True)
    NO_TIMEOUT.write_text("[Service]\nTimeoutStartSec=infinity\n")
    execute("systemctl", "daemon-reload")
    execute("systemctl", "start", "slurmdbd", timeout=LONGEST_SECONDS)


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    version, conf = params["version"], Path(params["conf_dir"], "slurmdbd.conf")
    is_rebuilt = params["sha256"] != recorded_archive()
    names = outdated(version, params["packages"], is_rebuilt) if params["install"] else []
    packages = [newest_of(name, version) for name in names]
    has_database = any("slurmdbd" in name for name in names) and conf.exists()
    if params["only_fetches"]:
        if has_database:
            dump_program()
        if packages and run.change(f"download {' '.join(packages)}"):
            manager().download(*packages)
        return {"has_database": has_database}
    if params["needs_database"]:
        require_new_database(params)
    if packages and has_running_steps():
        raise HostError("jobs are running here, and would lose Slurm's libraries; drain it, and let them end")
    backup = ""
    if run.change(f"upgrade Slurm to {version}"):
        if params["state_dir"] or has_database:
            backup = stop_and_save(params, conf if has_database else None)
        if packages:
            manager().install(*packages, *clashing(names), replaces=is_rebuilt)
            record_archive(params["sha256"])
        # Also after a run that ended just before this.
        if params["install"] and conf.exists() and any("slurmdbd" in name for name in params["packages"]):
            start_database()
        if RECORD.exists():
            replace_file(RECORD, f"{version}\n".encode(), lambda draft: draft.chmod(0o644))
    return {"backup": backup}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
