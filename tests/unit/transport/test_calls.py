"""Calls give the same either way. This machine is the host, through a shell and through Ansible's `local`."""

import os
import re
import shutil
from pathlib import Path

import pytest

from motley.engine.evaluate import Evaluator
from motley.model.errors import Failure
from motley.paths import COLLECTIONS
from motley.transport.connection import Connection, RemoteError
from motley.transport.fan_out import on_all, on_each
from sites import load, tiny_with

CHECKOUT = COLLECTIONS.parent


def through_shell(name, login="echo A login script prints"):
    return Connection(name, ("env", "sh", "-c", f'{login}; eval "$0"'))


@pytest.fixture(params=["direct", "pipelined", "by file"])
def host(request, tmp_path):
    if request.param == "direct":
        (ssh := tmp_path / "ssh").write_text(
            '#!/bin/sh\necho A login script prints\nfor last; do :; done\neval "$last"'
        )
        ssh.chmod(0o755)
        return Connection("node1", (str(ssh), "node1"))
    (tmp_path / "group_vars").mkdir()
    variables = f"ansible_connection: local\nansible_pipelining: {request.param == 'pipelined'}"
    (tmp_path / "group_vars/all.yml").write_text(f"{variables}\nansible_become: false")
    return Evaluator(load(tmp_path, tiny_with("example: false"))).connect("node1")


def test_words_input_output_and_errors_arrive_as_they_are(host):
    word = "it's $HOME\n{{ 6 * 7 }} é"
    assert host.run("sh", "-c", 'printf %s "$0"; cat', word, stdin=word) == word * 2
    result = host.attempt("sh", "-c", "cat; echo out; echo err >&2; env | grep MOTLEY_CONN; exit 255")
    assert (result.rc, result.stdout, result.stderr) == (1, "out\n", "err")
    with pytest.raises(RemoteError, match=r"^two lines$") as failure:
        host.run("sh", "-c", "echo two >&2; echo lines >&2; exit 3")
    assert not failure.value.is_unreachable


def test_stream_carries_every_byte_and_leaves_no_file(host, tmp_path):
    data, before = os.urandom(2**22), {*Path("/var/tmp").glob("motley-????????????????")}
    with (copy := tmp_path / "copy").open("wb") as file:
        host.stream(
            *("sh", "-c", 'cat >"$0" && cat "$0"', str(tmp_path / "there")),
            send=lambda stdin: stdin.write(data),
            receive=lambda stdout: shutil.copyfileobj(stdout, file),
        )
    assert copy.read_bytes() == data
    with pytest.raises(RemoteError, match="full"):
        host.stream("sh", "-c", "echo full >&2; exit 1", send=lambda stdin: stdin.write(data))
    assert {*Path("/var/tmp").glob("motley-????????????????")} <= before


def test_module_gives_its_result(host, tmp_path):
    assert "place" in host.run_module("storage", {"folder": str(tmp_path), "mounts": []}, check_mode=True)


def test_one_host_that_fails_or_hangs_holds_up_no_other():
    hosts = [through_shell("up"), through_shell("down", "echo no route >&2; exit 255")]
    hosts.append(through_shell("hung", "exec sleep 9"))
    results, errors = on_each(hosts, lambda host: host.run("echo", host.name, seconds=2))
    assert results == {"up": "up\n"}
    found = {name: (str(error), error.is_unreachable) for name, error in errors.items()}
    assert found == {"down": ("no route", True), "hung": ("no answer in 2 s", False)}
    with pytest.raises(Failure, match="down: no route"):
        on_all(hosts[1:2], lambda host: host.run_module("storage", {}))


def files_with(pattern, *folders):
    files = (file for folder in folders for file in (CHECKOUT / folder).rglob("*.py"))
    return {str(file.relative_to(CHECKOUT)) for file in files if re.search(pattern, file.read_text())}


def test_only_the_transport_starts_ssh():
    found = files_with(
        r'[(\[]\s*"(ssh|scp|sftp)", ["*]|"ssh -|\.ssh\[|\*[\w.]+\.ssh\b', "src/motley", "plugins"
    )
    others = {name for name in found if not name.startswith(("src/motley/transport/", "src/motley/lab/"))}
    # These name a key of cluster.yml, and a systemd unit.
    assert others <= {"src/motley/model/rules/networks.py", "plugins/module_utils/state/own_services.py"}
    assert "src/motley/transport/host_keys.py" in found


def test_only_the_client_runs_slurms_commands():
    pattern = (
        r'"(sinfo|squeue|sacct|sacctmgr|scontrol|sdiag|scancel|sbatch|srun)(", ["*f]+-|", "\w+", |"\)| --)'
    )
    found = {name.removeprefix("src/motley/") for name in files_with(pattern, "src/motley")}
    allowed = ("slurm/", "node/", "checks/jobs/", "bench/on_submit_host.py")
    # The lab's last lines show commands to try.
    assert {name for name in found if not name.startswith(allowed)} == {"commands/lab.py"}
    assert "slurm/client.py" in found
