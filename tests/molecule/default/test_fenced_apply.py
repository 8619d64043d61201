"""`apply` inside a rehearsal's fence, against the lab's real sshd."""

import socket

import pytest
import yaml

from in_lab import on
from motley.engine.fence import MARK


@pytest.mark.long
def test_role_reaches_its_lab_host_and_not_this_machine(draft, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as real:
        real.setblocking(False)
        port, trace = real.getsockname()[1], tmp_path / "trace"
        tasks = [
            {
                "raw": f"touch {trace}; bash -c ': </dev/tcp/127.0.0.1/{port}'; true",
                "delegate_to": "localhost",
            },
            {"copy": {"src": "note", "dest": "/run/fenced", "mode": "0600"}},
        ]
        draft.write("roles/own/tasks/main.yml", yaml.safe_dump(tasks))
        draft.write("roles/own/files/note", "arrived")
        draft.write(MARK, "")
        draft.data["overrides"] = {"cpu1": {"ansible_roles": ["own"]}}
        draft.apply("cpu1")
        assert on("cpu1", "cat /run/fenced && rm /run/fenced") == "arrived"
        assert not trace.exists()
        with pytest.raises(BlockingIOError):
            real.accept()
