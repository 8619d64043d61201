"""Fixtures for the tests of single roles. Run those with `./motley test --role NAME`."""

import json
import os
import shlex
from pathlib import Path

import pytest
import testinfra

from in_lab import run
from motley.lab.places import container
from motley.lab.role_tests import hosts_of

INSTALL = "SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends install"


@pytest.fixture(scope="session")
def hosts():
    """testinfra's hosts, by the names that the example gives them. Commands run as root."""
    if not (role := os.environ.get("ROLE")):
        pytest.exit("these tests need their containers; run `./motley test --role NAME`", 2)
    return {name: testinfra.get_host(f"podman://{container(f'{role}-{name}')}") for name in hosts_of(role)}


@pytest.fixture(scope="session")
def host(hosts):
    """The last host that the example names, or its only one."""
    return [*hosts.values()][-1]


@pytest.fixture(scope="session")
def playbook_dir():
    """The hosts see it as /srv/shared."""
    return Path(os.environ["ROLE_FOLDER"])


@pytest.fixture(scope="session")
def rerun(playbook_dir):
    """Runs the example again, with these variables overridden. It must succeed, unless `fails` is true."""
    words = ("ansible-playbook", "--inventory", playbook_dir / "inventory", playbook_dir / "play.yml")

    def output(fails=False, **variables):
        result = run(*words, "--extra-vars", json.dumps(variables))
        assert bool(result.returncode) == fails, result.stdout + result.stderr
        return result.stdout + result.stderr

    return output


@pytest.fixture(scope="session")
def install(host):
    """Installs packages that a test needs, such as a client, and starts no daemon."""
    return lambda packages: host.check_output(
        f"{INSTALL} {packages} || {{ apt-get update; {INSTALL} {packages}; }}"
    )


@pytest.fixture(scope="session")
def alice(hosts, host):
    """Runs a command in the login shell of an ordinary user, who exists on every host."""
    for each in hosts.values():
        each.check_output("id alice || useradd --uid 2001 --create-home --shell /bin/bash alice")
    return lambda command: host.run(f"timeout 60 runuser --login alice --command {shlex.quote(command)}")
