"""The README's commands as they stand, for three plain hosts that a user with sudo reaches by name."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from in_lab import motley, on
from motley.lab.access import SSH_CONFIG
from motley.lab.places import RUNNING_SITE
from motley.model.load import load_site

CHECKOUT = Path(__file__).parents[2]
HOSTS = ("head1", "cpu1", "cpu2")
ADMIN = """useradd --shell /bin/bash --create-home admin && cp -r /root/.ssh ~admin && chown -R admin: ~admin
sed -i '1i echo A login script speaks.' ~admin/.bashrc
echo 'admin ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/admin
echo 'PermitRootLogin no' >/etc/ssh/sshd_config.d/0.conf && systemctl reload ssh"""


def commands_under(heading):
    block = re.search(rf"## {heading}\n.*?```console\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)
    return re.findall(r"(?m)^\$ (.*)", block[1])


@pytest.fixture
def lab():
    for words in (["lab.down"], ["lab.up", "--bare", "--site", "plain"]):
        assert not (done := motley(*words)).returncode, done.stderr
    site = load_site(RUNNING_SITE / "cluster.yml")
    # A stand-in for DNS.
    names = "".join(f"{site.address(site.hosts[name])} {name}\n" for name in HOSTS)
    for name in HOSTS:
        on(name, f"echo '{names}' >>/etc/hosts; {ADMIN}")
    yield site
    motley("lab.down")


def describe_hosts(folder, lab):
    data = yaml.safe_load((folder / "cluster.yml").read_text())
    del data["example"], data["hardware"]
    data["groups"]["nodes"] = {"hosts": "cpu[1-2]", "roles": ["compute"]}
    data["ssh"] = {"user": "admin", "config": str(SSH_CONFIG)}
    # What containers need.
    data |= {"repositories": {"proxy": lab.description.repositories.proxy}, "time": {"managed": False}}
    (folder / "cluster.yml").write_text(yaml.safe_dump(data))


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
