"""Backs up the state and the database, which an upgrade of Slurm converts irreversibly."""

from __future__ import annotations

import re
import shutil
import tempfile
import time
from pathlib import Path

from ..host import SYSTEM_PATH, HostError, execute
from ..state.state_file import HOME

LONGEST_SECONDS = 12 * 3600
LOGIN_KEYS = {"storagehost": "host", "storageport": "port", "storageuser": "user", "storagepass": "password"}


def new_folder(release: str) -> Path:
    HOME.mkdir(mode=0o700, exist_ok=True)
    folder = HOME / "backups" / f"before-slurm-{release}-{time.strftime('%Y%m%d-%H%M%S')}"
    folder.mkdir(parents=True)
    return folder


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
