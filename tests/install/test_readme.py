"""The README's commands as they stand, for three plain hosts that a user with sudo reaches by name."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from in_lab import on
from plain_hosts import plain_hosts

CHECKOUT = Path(__file__).parents[2]


def commands_under(heading):
    block = re.search(rf"## {heading}\n.*?```console\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)
    return re.findall(r"(?m)^\$ (.*)", block[1])


@pytest.fixture
def lab():
    with plain_hosts("plain", ["head1", "cpu1", "cpu2"]) as keys:
        yield keys


def describe_hosts(folder, lab):
    data = yaml.safe_load((folder / "cluster.yml").read_text())
    del data["example"], data["hardware"]
    data["groups"]["nodes"] = {"hosts": "cpu[1-2]", "roles": ["compute"]}
    (folder / "cluster.yml").write_text(yaml.safe_dump(data | lab))


def test_own_cluster_is_built_from_the_readme(lab, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    # test_installed.py rehearses a site. Here the lab is in use.
    typed = [line for line in commands_under("Build your own") if "lab.up" not in line]
    assert [line.split()[1] for line in typed] == ["init", "discover", "check", "plan", "apply", "verify"]
    for line in typed:
        result = subprocess.run(
            line,
            shell=True,
            cwd=CHECKOUT,
            env=environment | {"HOME": str(tmp_path)},
            input="",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        if " init " in line:
            describe_hosts(tmp_path / "mysite", lab)
    assert " 0 failed" in result.stdout
    assert on("head1", "srun --chdir=/ --nodes=2 hostname | sort", "admin").split()[-2:] == ["cpu1", "cpu2"]
