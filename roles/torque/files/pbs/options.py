# Managed by Motley. Changes made here are lost.
"""Translates, ignores or refuses each option, and each attribute of -W."""

from __future__ import annotations

import grp
import os
import pwd
import re
import shutil
from datetime import datetime

from .request import Request
from .resources import Allocation
from .values import Refused, about, count, is_true, slurm_job, start_time

HARMLESS = "bciKpRT"
REFUSED = {"D": "Slurm runs no job under another root; use a container", "G": "it is for Windows"}
MAIL = {"a": "FAIL", "f": "FAIL", "b": "BEGIN", "e": "END", "j": "ARRAY_TASKS", "n": "", "p": ""}
ATTRIBUTES = ("block", "fault_tolerant", "group_list", "interactive", "max_run_subjobs", "sandbox", "umask")
HARMLESS_ATTRIBUTES = ("job_radix", "release_nodes_on_stageout", "run_count", "tolerate_node_failures")
DEPENDENCIES = {
    **{kind: kind for kind in ("after", "afterok", "afternotok", "afterany")},
    "afterstart": "after",
    "aftercompletion": "afterany",
}


def check_options(request: Request) -> None:
    """Refuses, or passes over, what nothing translates."""
    options = request.options
    for letter, value in options.items():
        if letter in REFUSED:
            raise Refused(f"-{letter}: {REFUSED[letter]}")
        if (letter, value) in (("c", "wd"), ("p", "e")):
            raise Refused(f"-{letter}{value} is an option of Grid Engine, whose scripts qsub does not take")
        if letter in HARMLESS or (letter in "xX" and not is_interactive(request)):
            request.pass_over(f"-{letter}")
        elif letter == "k" and value != "n":
            request.pass_over("-k", "the output is written as the job runs, where -o and -e say")
        elif letter == "j" and value not in ("oe", "eo", "n"):
            request.pass_over(f"-j {value}", "it is none of oe, eo and n")
    user = pwd.getpwuid(os.getuid()).pw_name
    if "u" in options and _for_any_host(options["u"]) != user:
        raise Refused(f"-u {options['u']}: a job runs as the user who submits it; log in as that user")
    if "P" in options and os.getuid() == 0:
        raise Refused(f"-P {options['P']}: to submit for another user, run qsub under `sudo -iu USER`")
    if "P" in options:
        request.pass_over("-P", "name Slurm's account with -A")
    for key in request.attributes:
        if key in HARMLESS_ATTRIBUTES:
            request.pass_over(f"-W {key}")
        elif key in ("stagein", "stageout"):
            raise Refused(f"-W {key}: Slurm stages no files; copy them in the script")
        elif key not in ATTRIBUTES:
            raise Refused(f"-W {key} is not known; these are: depend, x, {', '.join(ATTRIBUTES)}")


def _for_any_host(text: str) -> str:
    """Parses NAME@host,NAME."""
    return min(text.split(","), key=lambda item: "@" in item).partition("@")[0]


def _is_on(request: Request, attribute: str) -> bool:
    with about(f"-W {attribute}"):
        return is_true(request.attributes.get(attribute, "false"))


def is_interactive(request: Request) -> bool:
    return "I" in request.options or _is_on(request, "interactive")


def array_letter(request: Request) -> str:
    """t for Torque's array, J for PBS Pro's, and nothing for a single job."""
    return next((letter for letter in "tJ" if letter in request.options), "")


def _array(request: Request) -> str:
    if not (letter := array_letter(request)):
        return ""
    text, span = request.options[letter].replace(" ", ""), r"\d+(-\d+(:\d+)?)?"
    if not re.fullmatch(rf"{span}(,{span})*(%\d+)?", text):
        raise Refused(f'-{letter} "{text}" is not like 1-100, 1,5-9 or 1-100%4')
    if is_interactive(request):
        raise Refused(f"-{letter}: an array cannot be interactive")
    if "max_run_subjobs" in request.attributes:
        with about("-W max_run_subjobs"):
            return f"{text.partition('%')[0]}%{count(request.attributes['max_run_subjobs'])}"
    return text


def array_indices(request: Request) -> list[int]:
    spans = re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", _array(request).partition("%")[0])
    with about(f"-{array_letter(request)}"):
        ranges = [
            range(int(first), count(last or first, 0) + 1, count(step or "1")) for first, last, step in spans
        ]
    return [index for each in ranges for index in each]


def _dependency(text: str) -> str:
    # Moab lets afterany be left out.
    kind, *jobs = ["afterany"] * text[:1].isdecimal() + [word.strip() for word in text.split(":")]
    with about(f"-W depend={text}"):
        if not (kind and jobs and all(jobs)):
            raise Refused("a job's number is missing, as when the qsub before this one has failed")
        if kind.removesuffix("array") not in DEPENDENCIES:
            raise Refused("Slurm has only after, afterok, afternotok and afterany; put one on the later job")
        if re.search(r"]\[\d+]", text):
            raise Refused("Slurm waits for a whole array or a named task, not for a number of tasks")
        names = [slurm_job(job) for job in jobs]
    return ":".join([DEPENDENCIES[kind.removesuffix("array")], *names])


def _mail(request: Request) -> str:
    letters = request.options.get("m", "a" * ("M" in request.options))
    if unknown := "".join(letter for letter in letters if letter not in f"{''.join(MAIL)}, "):
        request.pass_over(f"-m {unknown}", f"the letters are {''.join(MAIL)}")
    return ",".join(dict.fromkeys(kind for letter, kind in MAIL.items() if kind and letter in letters))


def scheduling_flags(request: Request, allocation: Allocation) -> list[str]:
    options, is_batch = request.options, not is_interactive(request)
    flags = allocation.flags | {
        "array": _array(request),
        "account": options.get("A", ""),
        "mail-user": options.get("M", ""),
        "mail-type": _mail(request),
        "dependency": ",".join(map(_dependency, request.dependencies)),
        "exclusive": "user" * (allocation.exclusive == "user"),
    }
    if "a" in options:
        with about(f"-a {options['a']}"):
            flags["begin"] = start_time(options["a"], datetime.now()).isoformat()
    with about("-r"):
        is_rerunnable = is_true(options.get("r", "y"))
    switches = {
        "--hold": "h" in options,
        "--exclusive": allocation.exclusive == "all",
        "--no-kill": "f" in options or _is_on(request, "fault_tolerant"),
        "--requeue" if is_rerunnable else "--no-requeue": is_batch and "r" in options,
        # Torque deletes a job that can never run, and those behind it wait for that.
        "--kill-on-invalid-dep=yes": is_batch and bool(flags["dependency"]),
        "--wait": is_batch and _is_on(request, "block"),
        "--x11": not is_batch and "X" in options,
    }
    words = [
        f"--{key}={value}"
        for key, value in flags.items()
        if value and (is_batch or key not in ("batch", "signal"))
    ]
    return words + [switch for switch, is_on in switches.items() if is_on]


def umask(request: Request) -> int | None:
    if (text := request.attributes.get("umask")) is None:
        return None
    # Without its 0, Torque reads a decimal number and PBS Pro an octal one.
    is_octal = text.startswith("0") or "select" in request.resources
    if not re.fullmatch("[0-7]+" if is_octal else "[0-9]+", text) or int(text, 8 if is_octal else 10) > 0o777:
        raise Refused(f'-W umask: "{text}" is not a mask like 0027')
    return int(text, 8 if is_octal else 10)


def group(request: Request) -> str:
    """The group that the job is to run as. Empty if it needs no change."""
    if not (name := _for_any_host(request.attributes.get("group_list", ""))):
        return ""
    try:
        number = grp.getgrnam(name).gr_gid
    except KeyError:
        number = -1
    if number == os.getgid():
        return ""
    if number in os.getgroups() and shutil.which("sg", path=os.defpath):
        return name
    why = "this host lacks the program sg" if number in os.getgroups() else "you are in no such group"
    request.pass_over(f"-W group_list={name}", why)
    return ""
