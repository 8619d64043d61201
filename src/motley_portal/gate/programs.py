"""The programs that the gate may start, and the user that each runs as."""

from __future__ import annotations

import os
import pwd
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from motley_portal.errors import Forbidden, Unavailable
from motley_portal.settings import settings

# A survey is a read-only query. It runs as Slurm's own user, and all viewers share its result.
SURVEYS = {
    "squeue": (),
    "sinfo": (),
    "sshare": (),
    "motley-node": ("usage", "show"),
    "budget": ("--all", "--json", "--"),
    "scontrol": ("--oneliner", "--all", "show"),
    "sacctmgr": ("--readonly", "show"),
}
AS_USER = {"sbatch", "scancel", "scontrol", "sacct", "srun", "files", "plot", "workdir"}
ENDLESS = {"srun", "files", "workdir"}
# The gate's own, beside this file.
SCRIPTS = {"files", "plot", "workdir"}
# Where those are that are not Slurm's.
FOLDERS = {"motley-node": "/usr/local/sbin", "budget": "/usr/local/bin"}
MOST_SECONDS = 30
PATH = "/usr/local/bin:/usr/bin:/bin"


def survey(program: str, words: Sequence[str], streams: Sequence[int]) -> int:
    if program not in SURVEYS:
        raise Forbidden(f"{program} is no survey.")
    return _run(slurm_user(), program, [*SURVEYS[program], *words], streams)


def as_user(
    account: pwd.struct_passwd, program: str, words: Sequence[str], streams: Sequence[int], folder: str
) -> int:
    if program not in AS_USER:
        raise Forbidden(f"The portal does not run {program}.")
    return _run(account, program, words, streams, folder)


def set_node(account: pwd.struct_passwd, node: str, reason: str | None, streams: Sequence[int]) -> int:
    """Drains a node, or resumes it if there is no reason. Slurm itself allows that only to administrators."""
    if not (node.isascii() and node[:1].isalnum() and set(node).isdisjoint("[], ") and node.upper() != "ALL"):
        raise Forbidden("Name one node.")
    if _admin_level(account.pw_name) not in ("Operator", "Administrator"):
        raise Forbidden("Only Slurm's operators drain and resume nodes.")
    if node in settings().offline:
        raise Forbidden(f"cluster.yml marks {node} offline. Change it there.")
    change = ["State=RESUME"] if reason is None else ["State=DRAIN", f"Reason={account.pw_name}: {reason}"]
    return _run(slurm_user(), "scontrol", ["update", f"NodeName={node}", *change], streams)


def slurm_user() -> pwd.struct_passwd:
    return pwd.getpwnam("slurm")


def _admin_level(name: str) -> str:
    with open(os.memfd_create("level"), "w+") as answer, open(os.devnull, "r+") as nothing:
        streams = (nothing.fileno(), answer.fileno(), nothing.fileno())
        survey("sacctmgr", ["-nP", "user", f"names={name}", "format=AdminLevel"], streams)
        answer.seek(0)
        return answer.read().strip()


def _run(
    account: pwd.struct_passwd, program: str, words: Sequence[str], streams: Sequence[int], folder: str = "/"
) -> int:
    tools, conf = f"{settings().slurm_prefix}/bin", settings().slurm_conf
    script = (sys.executable, "-I", "-S", str(Path(__file__).with_name(f"{program}.py")))
    path = f"{FOLDERS.get(program, tools)}/{program}"
    variables = {
        "HOME": account.pw_dir,
        "USER": account.pw_name,
        "LOGNAME": account.pw_name,
        "SHELL": account.pw_shell,
        "PATH": f"{PATH}:{tools}",
        "LANG": "C.UTF-8",
    } | ({"SLURM_CONF": conf} if os.path.exists(conf) else {})
    if program in ("squeue", "sacct"):
        # Or they cut an array's list of tasks short.
        variables["SLURM_BITSTR_LEN"] = "0"
    try:
        return subprocess.run(
            # Python would enter the folder while it is still root.
            ["env", f"--chdir={folder}", *(script if program in SCRIPTS else [path]), *words],
            env=variables,
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=os.getgrouplist(account.pw_name, account.pw_gid),
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            timeout=None if program in ENDLESS else MOST_SECONDS,
        ).returncode
    except subprocess.TimeoutExpired:
        raise Unavailable(f"Slurm's {program} gave no answer in {MOST_SECONDS} seconds.") from None
