"""Starts a site."""

import json
import re
from pathlib import Path

from motley.model.errors import BadInput, parse_flag
from motley.model.schema import json_schema
from motley.model.site import SITE_FILE
from motley.model.systems import RELEASES, System, parse_system, uses_rpm
from motley.model.values import CLUSTER_NAME

SCHEMA_FILE = "cluster.schema.json"
STARTER = """\
# yaml-language-server: $schema={schema}
plugin: motley.hpc.cluster
format: 1
name: {name}
os: {system}
example: true  # remove this line once the hosts below are yours; until then nothing connects
ssh: {{user: root}}  # or a user with sudo
{more}
# To have `discover` read it, remove this section and `hardware: server` below.
hardware:
  server: {{arch: x86_64, cpu: {{sockets: 1, cores: 8, threads: 2}}, memory: 32G}}

groups:
  head: {{hosts: head1, roles: [controller, login]}}
  nodes: {{hosts: "node[1-3]", roles: [compute], hardware: server, packages: [{mpi}]}}

partitions:
  main: {{groups: [nodes], default: true, max_time: 7d}}

# users:
#   local:
#     user1: {{uid: 2001, keys: ["ssh-ed25519 AAAA..."]}}
# shares:
#   home: {{path: /home, server: head1}}
"""


def schema_text() -> str:
    return json.dumps(json_schema(), indent=2) + "\n"


def cluster_name(folder: Path, name: str | None) -> str:
    if name is None:
        name = re.sub(r"^[^a-z]+|[^a-z0-9_-]", "", folder.resolve().name.lower())[:40] or "cluster"
    if not re.fullmatch(CLUSTER_NAME, name, re.ASCII):
        raise BadInput("--name: use up to 40 letters, digits and . _ - +, starting with a letter or digit")
    return name


def _of_system(system: System) -> dict[str, str]:
    more = []
    scheduler = ["\nscheduler:\n", "  private_tmp: true  # each job has its own /tmp and /dev/shm\n"]
    if uses_rpm(system):
        more.append("# access: {firewall: true}  # with `networks`, opens Slurm's ports in firewalld\n")
        scheduler += ["  version: 25.11\n", "  openhpc: true  # or `source` and `sha256`\n"]
    elif (flaw := RELEASES[system].slurm_flaw) and flaw.last_known:
        scheduler += [
            "  # version: 25.11\n",
            "  # source: slurm-25.11.8.tar.bz2\n",
            "  # sha256: ITS_CHECKSUM\n",
        ]
    return {
        "system": system,
        "more": "".join(more + scheduler),
        "mpi": "openmpi" if uses_rpm(system) else "openmpi-bin",
    }


def init_site(folder: Path, name: str | None, system: str) -> list[Path]:
    """Returns the files written."""
    name = cluster_name(folder, name)
    of_system = _of_system(parse_flag("os", parse_system, system))
    text = STARTER.format(schema=SCHEMA_FILE, name=json.dumps(name), **of_system)
    if (folder / SITE_FILE).exists():
        raise BadInput(f"{folder / SITE_FILE} exists already; edit it, or name another folder with --site")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SCHEMA_FILE).write_text(schema_text())
    (folder / SITE_FILE).write_text(text)
    return [folder / SITE_FILE, folder / SCHEMA_FILE]
