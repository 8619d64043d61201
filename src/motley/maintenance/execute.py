"""Runs a command on many hosts, and folds like answers."""

import re
from typing import Any

from motley.applying.history import recording
from motley.engine.evaluate import Evaluator
from motley.grouping import grouped
from motley.model.errors import BadInput
from motley.model.hostlist import brief, fold
from motley.model.site import Host, Site
from motley.runs import Say, in_service, require_real
from motley.transport.connection import Connection
from motley.transport.fan_out import on_each

MOST_BYTES, GRACE_SECONDS = 2**20, 60
# The command comes on standard input: it may hold a secret, and any user can read a command line.
SCRIPT = f"""
{{ timeout --kill-after=5 "$0" bash -c 'eval "$(cat)"' 2>&1; printf '\\n%s' $?; }} | tail -c {MOST_BYTES}
"""


def execute(site: Site, chosen: list[Host], command: str, seconds: int, say: Say) -> dict[str, Any]:
    require_real(site)
    if not (names := in_service(chosen)):
        raise BadInput(f"--hosts: {brief(host.name for host in chosen)} is offline or not managed")
    evaluator = Evaluator(site)

    def answer(host: Connection) -> tuple[int | None, str]:
        printed = host.run("sh", "-c", SCRIPT, str(seconds), stdin=command, seconds=seconds + GRACE_SECONDS)
        output, _, status = printed.rpartition("\n")
        return int(status), output.rstrip("\n")

    with recording(site, evaluator.connect, "exec", say) as recorder:
        answers, errors = on_each(map(evaluator.connect, names), answer)
        # Only the program's name, as the rest may hold a secret.
        program = re.match(r"\s*([\w./+-]{1,80})(\s|$)", command)
        recorder.note(answers, f"run {program[1] if program else 'a command'}")
    answers |= {name: (None, str(why)) for name, why in errors.items()}
    alike = sorted(grouped(names, answers.__getitem__).items(), key=lambda each: -len(each[1]))
    return {
        "ok": all(status == 0 for status, _ in answers.values()),
        "answers": [
            {"hosts": fold(hosts), "count": len(hosts), "status": status, "output": output}
            for (status, output), hosts in alike
        ],
        "skipped": fold({host.name for host in chosen} - {*names}),
    }
