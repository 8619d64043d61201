#!/usr/bin/python3 -I
# Managed by Motley. Changes made here are lost.
"""motley-mail -s SUBJECT ADDRESS...: queues a message. As Slurm's MailProg it writes the text itself.

motley-mail --send: sends what is queued.
"""

from __future__ import annotations

import json
import os
import re
import smtplib
import ssl
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import Any

SETTINGS, PASSWORD = Path("/etc/motley/mail.json"), Path("/etc/motley/mail-password")
SPOOL = Path("/var/spool/motley-mail")
NODE_PROGRAM = "/usr/local/sbin/motley-node"
KEPT_SECONDS, TIMEOUT_SECONDS, MOST_ADDRESSES = 3 * 86400, 60, 20
ADDRESS = re.compile(r"\w[\w.+=-]{0,63}(@[A-Za-z0-9][A-Za-z0-9.-]{0,252})?", re.ASCII)
FIELDS = ("JobID", "StartTime", "EndTime", "TimeLimit", "tres-alloc", "NodeList", "WorkDir")
MIB = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20, "P": 2**30}
Message = dict[str, Any]


def queue(subject: str, addresses: list[str]) -> None:
    """It returns at once, as slurmctld waits for it."""
    job = {key.removeprefix("SLURM_"): text for key, text in os.environ.items() if key.startswith("SLURM_")}
    text = {"job": job} if "JOB_MAIL_TYPE" in job else {"text": sys.stdin.read()}
    _store(
        SPOOL / "new" / f"{time.time_ns()}-{uuid.uuid4().hex}.json",
        {"subject": subject, "to": addresses, **text},
    )


def _store(file: Path, message: Message) -> None:
    (draft := file.with_suffix(".draft")).write_text(json.dumps({"time": time.time()} | message))
    # Root queues too. The folder keeps others out.
    draft.chmod(0o644)
    draft.replace(file)


def _output(*words: str, **variables: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        environment = {"PATH": "/usr/bin:/bin", **variables}
        done = subprocess.run(words, env=environment, capture_output=True, timeout=TIMEOUT_SECONDS)
        return done.stdout.decode(errors="replace")
    return ""


def _duration(seconds: float) -> str:
    days, rest = divmod(round(seconds), 86400)
    return f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def _size(mebibytes: float) -> str:
    return f"{mebibytes / 1024:,.1f} GiB" if mebibytes >= 1024 else f"{mebibytes:,.0f} MiB"


def used(given: dict[str, str], seconds: int, summary: dict[str, Any] | None) -> Iterator[tuple[str, str]]:
    """`given` has the allocated resources, and `summary` is from the store of job usage."""
    cpus, memory = int(given["cpu"]), given.get("mem", "0M")
    mebibytes = float(memory.rstrip("KMGTP")) * MIB.get(memory[-1], 1)
    if not summary:
        yield (
            "Allocated",
            ", ".join(f"{name}={given[name]}" for name in ("cpu", "mem", "gres/gpu") if name in given),
        )
        yield "Used", "not recorded"
        return
    share = min(summary["cpu_seconds"] / (cpus * max(seconds, 1)), 1)
    yield "CPU time", f"{_duration(summary['cpu_seconds'])}, {share:.0%} of its {cpus} CPU{'s' * (cpus != 1)}"
    peak = summary["memory_mib"]
    yield (
        "Memory",
        f"{_size(peak)} at most"
        + (f", {peak / mebibytes:.0%} of its {_size(mebibytes)}" if mebibytes else ""),
    )
    for gpu in summary["gpus"][:16]:
        yield (
            f"GPU {gpu['gpu']} of {gpu['node']}",
            f"{gpu['percent']:.0f}% busy, {_size(gpu['memory_mib'])} at most",
        )


def about(job: dict[str, str], settings: dict[str, Any]) -> str:
    kind, number = job["JOB_MAIL_TYPE"], job.get("JOB_ID", "")
    stated = {"Job": "JOB_ID", "Name": "JOB_NAME", "State": "JOB_STATE", "Account": "JOB_ACCOUNT"}
    rows = [(label, job.get(key, "")) for label, key in (stated | {"Partition": "JOB_PARTITION"}).items()]
    layout = ",".join(f"{name}:|" for name in FIELDS)
    listing = _output(
        *(f"{settings['prefix']}/bin/squeue", "--all", "--noheader", "--states=all", f"--jobs={number}"),
        f"--Format={layout}",
        SLURM_CONF=settings["conf"],
        SLURM_TIME_FORMAT="%s",
    )
    found = (line.removesuffix("|").split("|", len(FIELDS) - 1) for line in listing.splitlines())
    if cells := next((each for each in found if each[0] == number and len(each) == len(FIELDS)), None):
        _, start, end, limit, tres, nodes, folder = cells
        rows += [("Nodes", nodes), ("Folder", folder)]
        given = dict(word.split("=", 1) for word in tres.split(",") if "=" in word)
        if kind in ("Ended", "Failed") and nodes and "cpu" in given and f"{start}{end}".isdigit():
            summary = json.loads(_output(NODE_PROGRAM, "usage", "show", f"{number}:{start}:{end}") or "null")
            rows += [("Exit code", job.get("JOB_EXIT_CODE_MAX") or job.get("JOB_EXIT_CODE2", ""))]
            rows += [("Time", f"{_duration(int(end) - int(start))}, with a limit of {limit}")]
            rows += used(given, int(end) - int(start), summary)
    width = max(len(label) for label, _ in rows) + 2
    return "".join(f"{label + ':':{width}}{text}\n" for label, text in rows if text)


def composed(message: Message, settings: dict[str, Any]) -> EmailMessage | None:
    """None if no address is sound. A job's name and addresses are its owner's text."""
    words = (word for each in message["to"] for word in re.split(r"[,\s]+", each))
    sound = [
        word if "@" in word else f"{word}@{settings['domain']}" for word in words if ADDRESS.fullmatch(word)
    ]
    if not sound:
        return None
    mail = EmailMessage()
    mail["From"], mail["To"] = settings["sender"], ", ".join(dict.fromkeys(sound[:MOST_ADDRESSES]))
    # An encoded word would be decoded, and could hold a line break.
    mail["Subject"] = " ".join(_printable(message["subject"]).replace("=?", "= ?").split())[:500]
    mail["Date"] = formatdate(message["time"], True)
    mail["Message-ID"] = make_msgid(domain=settings["domain"])
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content("\n".join(map(_printable, message["text"].split("\n"))), cte="quoted-printable")
    return mail


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


@contextmanager
def relay(settings: dict[str, Any]) -> Iterator[smtplib.SMTP]:
    place, trust = (settings["host"], settings["port"]), ssl.create_default_context()
    is_tls_port = settings["port"] == smtplib.SMTP_SSL_PORT
    opened = smtplib.SMTP_SSL(*place, context=trust, timeout=TIMEOUT_SECONDS) if is_tls_port else None
    with opened or smtplib.SMTP(*place, timeout=TIMEOUT_SECONDS) as server:
        if settings["uses_tls"] and not is_tls_port:
            server.starttls(context=trust)
        if settings["user"]:
            server.login(settings["user"], PASSWORD.read_text())
        yield server


def _take_new(settings: dict[str, Any]) -> None:
    """The text is written now, while Slurm still knows the job."""
    for file in sorted(SPOOL.glob("new/*.json")):
        try:
            message = json.loads(file.read_bytes())
            text = message["text"] if "text" in message else about(message.pop("job"), settings)
            _store(SPOOL / "waiting" / file.name, message | {"text": text})
        finally:
            # Else systemd would start this again and again.
            file.unlink()


def _deliver(server: smtplib.SMTP, file: Path, settings: dict[str, Any]) -> bool:
    """Returns whether the message is done with, as it is also once it is refused for good."""
    message = json.loads(file.read_bytes())
    try:
        if mail := composed(message, settings):
            server.send_message(mail)
    except smtplib.SMTPRecipientsRefused as refusal:
        print(f"refused: {refusal.recipients}")
        return all(code >= 500 for code, _ in refusal.recipients.values())
    except smtplib.SMTPDataError as refusal:
        print(f"refused: {message['to']}: {refusal}")
        return refusal.smtp_code >= 500
    return True


def send() -> None:
    settings = json.loads(SETTINGS.read_bytes())
    _take_new(settings)
    for file in SPOOL.glob("waiting/*"):
        if file.stat().st_mtime < time.time() - KEPT_SECONDS:
            print(f"{file.name} could not be sent for three days, and is dropped")
            file.unlink()
    if waiting := sorted(SPOOL.glob("waiting/*.json")):
        try:
            with relay(settings) as server:
                for file in (file for file in waiting if _deliver(server, file, settings)):
                    file.unlink()
        except OSError as error:
            sys.exit(f"{settings['host']}:{settings['port']} takes no mail, so it waits: {error}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--send"]:
        send()
    elif sys.argv[1:2] == ["-s"] and sys.argv[3:]:
        queue(sys.argv[2], sys.argv[3:])
    else:
        sys.exit(__doc__)
