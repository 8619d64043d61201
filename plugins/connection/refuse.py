from typing import Any, NoReturn

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: refuse
short_description: Connects to nothing
description: The connection of every host in a site that is marked as an example.
"""


class Connection(ConnectionBase):
    transport = "motley.hpc.refuse"

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AnsibleConnectionFailure("this site is an example (`example: true`), and is never connected to")

    _connect = exec_command = put_file = fetch_file = _refuse

    def close(self) -> None:
        """Nothing was opened."""
