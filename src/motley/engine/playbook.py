"""Runs ansible-playbook, keeps its log, and passes on its progress."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ansible.constants import config

from motley.engine.fence import fence, is_rehearsal
from motley.engine.sites import site_at
from motley.model.description import PLUGIN
from motley.paths import COLLECTIONS

Event = dict[str, Any]
EVENTS_VARIABLE = "MOTLEY_EVENTS_FD"
# Unless the admin sets a timeout.
CONNECT_SECONDS = 20


def ansible_environment() -> dict[str, str]:
    """The user's own Ansible settings stay in force, apart from what a safe run depends on."""
    others = os.environ.get(
        "ANSIBLE_COLLECTIONS_PATH", "~/.ansible/collections:/usr/share/ansible/collections"
    )
    has_timeout = config.get_config_value_and_origin("DEFAULT_TIMEOUT")[1] != "default"
    return {
        "ANSIBLE_FORKS": "32",
        **({} if has_timeout else {"ANSIBLE_TIMEOUT": str(CONNECT_SECONDS)}),
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": f"{COLLECTIONS}:{others}",
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
        "PATH": f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}",
    }


def run_playbook(
    playbook: Path,
    site_file: Path,
    hosts: Sequence[str] | None,
    variables: Mapping[str, Any],
    password_file: Path,
    log: Path,
    on_event: Callable[[Event], None],
) -> int:
    """Returns Ansible's exit status."""
    reading, writing = os.pipe()
    environment = ansible_environment() | {
        "ANSIBLE_CALLBACKS_ENABLED": "motley.hpc.events",
        "ANSIBLE_INVENTORY_ENABLED": PLUGIN,
        "ANSIBLE_NOCOLOR": "true",
        "ANSIBLE_VAULT_PASSWORD_FILE": str(password_file),
        EVENTS_VARIABLE: str(writing),
    }
    command = ["ansible-playbook", "--diff", "--inventory", str(site_file), str(playbook)]
    command += ["--extra-vars", json.dumps(variables)]
    with (
        tempfile.NamedTemporaryFile("w") as limit,
        log.open("a") as output,
        os.fdopen(reading) as events,
        ExitStack() as stack,
    ):
        if is_rehearsal(site_file.parent):
            shown = (playbook, password_file, Path(limit.name))
            command = [*stack.enter_context(fence(site_at(str(site_file)), shown)), *command]
        if hosts is not None:
            # A file, since thousands of names outgrow a command line. localhost runs the opening checks.
            print("localhost", *hosts, sep="\n", file=limit, flush=True)
            command += ["--limit", f"@{limit.name}"]
        with subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[writing],
        ) as process:
            os.close(writing)
            for line in events:
                on_event(json.loads(line))
    return process.returncode
