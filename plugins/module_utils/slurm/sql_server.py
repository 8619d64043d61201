"""What slurmdbd needs of a database server that the site runs itself."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..host import attempt

QUERY = "show global variables like 'innodb_snapshot_isolation'"


def server_problems(settings: dict[str, Any], password: str) -> Iterator[str]:
    """`settings` are those of slurmdbd.conf. An unreachable server is left for slurmdbd to report."""
    host, port, user = (settings[f"Storage{key}"] for key in ("Host", "Port", "User"))
    shown = attempt(
        *("mariadb", "--batch", "--skip-column-names", "--connect-timeout=10"),
        *(f"--host={host}", f"--port={port}", f"--user={user}"),
        feed=QUERY,
        timeout=30,
        MYSQL_PWD=password,
    )
    if shown.stdout.split()[-1:] == ["ON"]:
        yield (
            f"the database server {host} has innodb_snapshot_isolation on, with which Slurm loses records; "
            "turn it off in its settings, and with `set global innodb_snapshot_isolation = OFF`"
        )
