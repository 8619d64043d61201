"""The ssh command line, from the options of Ansible's ssh plugin and in that plugin's order."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

WITHOUT_PASSWORD = (
    "KbdInteractiveAuthentication=no",
    "PreferredAuthentications=gssapi-with-mic,gssapi-keyex,hostbased,publickey",
    "PasswordAuthentication=no",
)
# Last, as ssh takes the first value that it is given.
FALLBACKS = ("-oBatchMode=yes", "-oServerAliveInterval=20")


def ssh_command(options: Mapping[str, Any]) -> tuple[str, ...]:
    host, port, user, key = (options[name] for name in ("host", "port", "remote_user", "private_key_file"))
    first, common, extra = (shlex.split(options[f"ssh_{x}args"] or "") for x in ("", "common_", "extra_"))
    settings = [] if options["host_key_checking"] else ["StrictHostKeyChecking=no"]
    settings += [f"Port={port}"] if port is not None else []
    settings += [f'IdentityFile="{os.path.expanduser(key)}"'] if key else []
    settings += [*WITHOUT_PASSWORD, *([f'User="{user}"'] if user else [])]
    settings += [f"ConnectTimeout={options['timeout']}"]
    words = [*first, *(f"-o{each}" for each in settings), *common, *extra]
    if "controlpersist" in (given := " ".join(words).lower()) and "controlpath" not in given:
        # Ansible's own name for the socket, so that both use one open connection.
        folder = Path(os.path.expandvars(options["control_path_dir"])).expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = hashlib.sha1(f"{host}-{port}-{user}".encode()).hexdigest()[:10]
        path = (options["control_path"] or f"%(directory)s/{name}") % {"directory": folder}
        words.append(f'-oControlPath="{path}"')
    return (options["ssh_executable"], *words, *FALLBACKS, "--", host)
