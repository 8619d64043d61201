#!/usr/bin/python
from __future__ import annotations

import hashlib
import re
from typing import Any

from ..module_utils.host import HostError, Run, attempt, execute
from ..module_utils.module import argument_spec, serve

DOCUMENTATION = """
module: slurm_database
short_description: Makes slurmdbd's database and user in this host's MariaDB
description: Connects as root, through the socket. No database is ever dropped.
options:
  name: {description: The database., type: str, required: true}
  user: {description: Who may use it from this host., type: str, required: true}
  password: {description: That user's password., type: str, required: true}
"""

ARGUMENTS = argument_spec(DOCUMENTATION, no_log=["password"])

CLIENT = ("mariadb", "--batch", "--skip-column-names")


def ensure(run: Run, params: dict[str, Any]) -> dict[str, Any]:
    name, user = params["name"], params["user"]
    if not re.fullmatch(r"\w+ \w+", f"{name} {user}", re.ASCII):
        raise HostError("the names of the database and its user must be letters, digits and _")
    if run.check_mode and attempt(*CLIENT, feed="select 1").returncode:
        return {"must_run": True}
    # Hashed as MariaDB stores it, so that the password cannot reach its logs.
    stored = "*" + hashlib.sha1(hashlib.sha1(params["password"].encode()).digest()).hexdigest().upper()
    who, this_user = f"'{user}'@localhost", f"user = '{user}' and host = 'localhost'"
    steps = {
        f"make the database {name}": (
            f"information_schema.schemata where schema_name = '{name}'",
            f"create database `{name}`",
        ),
        f"set the password of the database's user {user}": (
            f"mysql.user where {this_user} and authentication_string = '{stored}'",
            f"create user if not exists {who}; alter user {who} identified by password '{stored}'",
        ),
        f"open the database {name} to {user}": (
            f"mysql.db where {this_user} and db = '{name}' and alter_priv = 'Y'",
            f"grant all on `{name}`.* to {who}",
        ),
    }
    counts = execute(*CLIENT, feed="".join(f"select count(*) from {rows};" for rows, _ in steps.values()))
    for (what, (_, statement)), count in zip(steps.items(), counts.split()):
        if count == "0" and run.change(what) and (result := attempt(*CLIENT, feed=statement)).returncode:
            raise HostError(f"could not {what}: {result.stderr.replace(stored, '...').strip()}")
    return {}


if __name__ == "__main__":
    serve(ARGUMENTS, ensure)
