"""Tries new settings on a scratch slurmctld, before they reach the running one."""

from __future__ import annotations

import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..host import SYSTEM_PATH, HostError
from .commands import Slurm

SECONDS = 60
STARTED = "Running as primary controller"
# slurmctld would wait a minute for the file.
WAITS = "retrying in 1sec"
# These reach a database or the live state, or need a key that a later role brings.
LEFT_OUT = re.compile(
    r"(?i)(AccountingStor\w+|PriorityWeightTRES|PriorityFlags|SlurmctldHost|SlurmctldAddr|Control\w+|Backup\w+"
    r"|AuthType|CredType|BurstBufferType|SlurmctldLogFile|SlurmctldPidFile|StateSaveLocation)\s*=.*"
    r"|JobCompType=jobcomp/mysql"
)
OF_DATABASE = re.compile(r'(?i)\s(QOS|TRESBillingWeights)=("[^"]*"|\S*)')
PROGRAM = re.compile(r"(?i)(\w+(?:Prog|Program|logSlurmctld)|Resv\w+log)=(/\S+)")
# glibc looks up no name on a host whose only address is 127.0.0.1.
LOOPBACK = 'ip link set lo up; ip address add 127.0.0.2/8 dev lo; exec "$@"'
USUAL_ERRORS = re.compile("MailProg|state file|state save|NOTE: ")
FILTER = "function slurm_job_submit() end function slurm_job_modify() end\n"


def try_settings(trial: dict[str, Any], coming: dict[str, bytes]) -> None:
    """`coming` has the files that are about to change. Raises HostError if Slurm cannot run with them."""
    slurm, conf = Slurm.of(trial), f"{trial['conf_dir']}/slurm.conf"
    if not coming or not os.path.exists(slurm.program("srun")):
        return
    if trial["mpi"]:
        _require_mpi(slurm, trial["mpi"], _text(conf, coming))
    if not (trial["is_controller"] and os.path.exists(conf) and os.path.exists(_daemon(slurm))):
        return
    # If the present files fail too, the trial may be at fault, so the service's roll-back decides.
    if (refusal := load(slurm, coming)) and not load(slurm, {}):
        raise HostError(f"slurmctld does not start with the new settings, so the old ones stay:\n{refusal}")


def _require_mpi(slurm: Slurm, wanted: str, conf: str) -> None:
    folders = re.findall(r"(?im)^PluginDir=(\S+)", conf)
    found = slurm.mpi_plugins("".join(folders[-1:]))
    if found and wanted not in found:
        raise HostError(
            f"its Slurm has no MPI plugin {wanted}, so every srun would fail; "
            f"install that, or set `slurm: {{MpiDefault: NAME}}` to one of {', '.join(sorted(found))}"
        )


def load(slurm: Slurm, coming: dict[str, bytes]) -> str:
    """Starts a scratch slurmctld with no network and no jobs. Returns why it failed; empty if it started."""
    with tempfile.TemporaryDirectory(prefix="motley-trial-") as scratch:
        folder, live = Path(scratch), Path(slurm.conf_dir)
        text = _text(str(live / "slurm.conf"), coming)
        user = pwd.getpwnam("".join(re.findall(r"(?im)^\s*SlurmUser\s*=\s*(\w+)", text)[-1:]) or "root")
        own = {
            "slurm.conf": _harmless(text, coming, folder).encode(),
            "job_submit.lua": FILTER.encode(),
        }
        drafts = {Path(path).name: content for path, content in coming.items() if Path(path).parent == live}
        for name, content in (drafts | own).items():
            (folder / name).write_bytes(content)
        for file in live.iterdir():
            if not os.path.lexists(folder / file.name):
                (folder / file.name).symlink_to(file)
        for path in (folder, *map(folder.joinpath, drafts | own)):
            shutil.chown(path, user.pw_uid, user.pw_gid)
        return _start(slurm, folder, user).replace(scratch, slurm.conf_dir)


def _daemon(slurm: Slurm) -> str:
    return f"{slurm.prefix}/sbin/slurmctld"


def _text(path: str, coming: dict[str, bytes]) -> str:
    content = coming.get(path) or (Path(path).read_bytes() if os.path.exists(path) else b"")
    return content.decode(errors="replace")


def _harmless(text: str, coming: dict[str, bytes], folder: Path) -> str:
    """Removes from slurm.conf what would act on the cluster: programs, logs, state and database."""

    def idle(match: re.Match[str]) -> str:
        is_there = match[2] in coming or os.access(match[2], os.X_OK)
        return f"{match[1]}=/bin/true" if is_there else match[0]

    has_own_key = "jwt_key=/etc/motley/" in text or any(path in text for path in coming if "key" in path)
    lines = [
        line
        for line in map(str.strip, text.splitlines())
        if not LEFT_OUT.fullmatch(line) and not (has_own_key and line.lower().startswith("authalt"))
    ]
    text = PROGRAM.sub(idle, OF_DATABASE.sub("", "\n".join(lines)))
    # No name server is in reach, and slurmctld would wait seconds for each node's name.
    text = re.sub(r"(?i)[ \t](Node|Bcast)Addr=\S*", "", text)
    text = re.sub(r"(?im)^NodeName=(?!DEFAULT\b)\S+", r"\g<0> NodeAddr=127.0.0.3", text)
    text = re.sub(r"(?im)^SlurmSchedLogFile=.*", "SlurmSchedLogFile=/dev/null", text)
    if re.search(r"(?im)^JobCompType=jobcomp/filetxt", text):
        text = re.sub(r"(?im)^JobCompLoc=.*", "", text) + "\nJobCompLoc=/dev/null"
    host = socket.gethostname().partition(".")[0]
    own = {
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "StateSaveLocation": folder / "state",
        "SlurmctldPidFile": folder / "pid",
    }
    return text + "".join(f"\n{key}={value}" for key, value in own.items()) + "\n"


def _start(slurm: Slurm, folder: Path, user: pwd.struct_passwd) -> str:
    as_user = ("setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--init-groups")
    daemon = subprocess.Popen(
        ["unshare", "--net", "sh", "-ec", LOOPBACK, "sh", *as_user, _daemon(slurm), "-D", "-v"],
        env={"PATH": SYSTEM_PATH, "SLURM_CONF": str(folder / "slurm.conf")},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )

    def end() -> None:
        with suppress(ProcessLookupError):
            os.killpg(daemon.pid, signal.SIGKILL)

    errors = []
    (timer := threading.Timer(SECONDS, end)).start()
    with daemon:
        try:
            for line in daemon.stdout or ():
                errors += re.findall("(?:error|fatal): .*", line)
                if "fatal: " in line or WAITS in line:
                    return _cause(errors)
                if STARTED in line:
                    # It loads its last plugins before it acts on the signal.
                    daemon.terminate()
            # A timeout says nothing against the settings.
            return _cause(errors) if daemon.wait() not in (0, -signal.SIGKILL, -signal.SIGTERM) else ""
        finally:
            timer.cancel()
            end()


def _cause(lines: list[str]) -> str:
    return "\n".join([line for line in lines if not USUAL_ERRORS.search(line)][-5:]) or "it ends at once"
