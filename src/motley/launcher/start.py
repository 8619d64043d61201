"""On the host: chooses the image, and starts Apptainer."""

from __future__ import annotations

import os
import pwd
import signal
import sys

from . import broker, links, mpi, venvs
from .process import LINKS, MOUNTS, become, environment, fail, folders, joined, listing

HERE = os.path.dirname(__file__)
USAGE = "usage: motley-run FOLDER COMMAND...  Runs it in the folder's image for this host, or in a SIF."


def main(apptainer: str, shared: list[str]) -> None:
    if len(sys.argv) < 3:
        fail(USAGE, 2)
    folder, *command = sys.argv[1:]
    image, outside = _image(folder), environment()
    # From the module's command, and for this process alone.
    called_as, cpus_a_thread = (outside.pop(f"MOTLEY_{name}", "") for name in ("PYTHON", "CPUS_A_THREAD"))
    tree, _, module = folder.rpartition("/images/")
    commands = f"{tree}/commands/"

    inside = _threads(outside, int(cpus_a_thread or 1)) | _pmix(outside)
    binds = [*shared, tree, *(outside.get(name, "") for name in ("PMIX_SERVER_TMPDIR", "TMPDIR"))]
    if called_as:
        venv, inside["PYTHONUSERBASE"] = venvs.choose(called_as, module, commands + module, outside)
        # Apptainer drops these. Those of the tree's modules were built for the node, and stay dropped.
        libraries = folders(outside.get("LD_LIBRARY_PATH"))
        inside["MOTLEY_LIBRARY_PATH"] = joined(
            [each for each in libraries if not each.startswith(f"{tree}/")]
        )
        # Such as the site's mirror of PyPI.
        binds += [venv, "/etc/pip.conf"]
        command = [f"{MOUNTS}/run", "--python", called_as, commands + module, *command]
    elif mpi.is_started_over_pmi(outside):
        command = [f"{MOUNTS}/run", "--pmi", *command]
    command = _ignoring_as_here(command)
    if outside.get("LMOD_PKG") and outside.get("BASH_ENV", "").startswith(outside["LMOD_PKG"]):
        inside["BASH_ENV"] = f"{MOUNTS}{HERE}/module.bash"
    variables = {f"APPTAINERENV_{name}": value for name, value in inside.items()} | outside

    # A node with AMD's GPUs has /dev/kfd.
    gpu_option = "--rocm" if "ROCR_VISIBLE_DEVICES" in outside and os.path.exists("/dev/kfd") else "--nv"
    options = [gpu_option] * (outside.get("SLURM_GPUS_ON_NODE", "0") not in ("", "0"))
    # Apptainer would set HOME back to that of the user's account.
    if (home := outside.get("HOME", "")) != (usual := pwd.getpwuid(os.getuid()).pw_dir) and _can_bind(home):
        options += ["--home", home]
        binds.append(usual)
    binds = [*filter(_can_bind, dict.fromkeys(binds))]
    binds += _hosts_python()
    path = folders(outside.get("PATH"))
    appended = [each for each in path if each.startswith(commands)]
    if outside.get("MOTLEY_HOST_COMMANDS") != "0":
        try:
            source, held = links.folder_for([each for each in path if each not in appended])
            target = f"{MOUNTS}/{LINKS}{broker.start(variables, commands, held)}"
            binds.append(f"{source}:{target}:ro")
            appended.append(target)
        except OSError as error:
            print(f"{module or folder} cannot run this node's commands: {error}", file=sys.stderr, flush=True)
    if appended:
        variables["APPTAINERENV_APPEND_PATH"] = joined(
            folders(outside.get("APPTAINERENV_APPEND_PATH")), appended
        )

    options += [word for each in binds for word in ("--bind", each)]
    become(apptainer, [apptainer, "--silent", "exec", "--no-eval", *options, image, *command], variables)


def _ignoring_as_here(command: list[str]) -> list[str]:
    """Apptainer resets the signals that `nohup` or a script's `&` has set to be ignored."""
    # Python ignores the first two by itself, and a shell needs the third.
    inherited = signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ, signal.SIGCHLD}
    ignored = " ".join(str(int(each)) for each in inherited if signal.getsignal(each) == signal.SIG_IGN)
    return ["/bin/sh", "-c", f'trap "" {ignored}; exec "$@"', "sh", *command] if ignored else command


def _can_bind(path: str) -> bool:
    """Apptainer splits its argument at these two characters."""
    return path.startswith("/") and path != "/" and os.path.exists(path) and not {",", ":"} & {*path}


def _image(folder: str) -> str:
    host = os.uname()
    image = folder if os.path.isfile(folder) else f"{folder}/{host.machine}.sif"
    if not os.path.isfile(image):
        others = " ".join(sorted(name[:-4] for name in listing(folder) if name.endswith(".sif"))) or "none"
        module = folder.rpartition("/images/")[2]
        fail(f"{host.nodename} is {host.machine}, and {module} is built only for: {others}", 127)
    return image


def _threads(outside: dict[str, str], cpus_a_thread: int) -> dict[str, str]:
    """Also those that the user has set, as an image's own values would win."""
    if not outside.get("SLURM_JOB_ID"):
        return {}

    def first(*names: str) -> str:
        return next(filter(None, map(outside.get, names)), "")

    # A lone task may use all that the job has here.
    is_alone = first("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS") in ("", "1")
    cpus = int(first("SLURM_CPUS_PER_TASK", *["SLURM_CPUS_ON_NODE"] * is_alone) or 1)
    threads = first("APPTAINERENV_OMP_NUM_THREADS", "OMP_NUM_THREADS") or str(max(cpus // cpus_a_thread, 1))
    for_tensorflow = first("TF_NUM_INTRAOP_THREADS") or threads.partition(",")[0]
    return {"OMP_NUM_THREADS": threads, "TF_NUM_INTRAOP_THREADS": for_tensorflow}


def _pmix(outside: dict[str, str]) -> dict[str, str]:
    """The image's PMIx need not be the host's, and has no way to munge."""
    plain = {"PMIX_MCA_gds": "hash", "PMIX_MCA_psec": "native"} if outside.get("PMIX_RANK") else {}
    return {name: outside.get(name) or value for name, value in plain.items()}


def _hosts_python() -> list[str]:
    """Binds what lets this Python run in any image, whatever its C library. `run` uses them."""
    with open("/proc/self/maps") as maps:
        loaded = {os.path.basename(line.split()[-1]): line.split()[-1] for line in maps}
    loader = next(path for name, path in loaded.items() if name.startswith("ld-linux"))
    # Folders, as an update of the C library replaces the files, and these two must match.
    parts = {"loader": os.path.dirname(loader), "lib": os.path.dirname(loaded["libc.so.6"])}
    parts |= {"usr": "/usr", "run": f"{HERE}/run"}
    return [f"{source}:{MOUNTS}/{name}:ro" for name, source in parts.items()]
