"""Network boot by the real ipmitool, against OpenIPMI's simulator on loopback."""

import shutil
import socket

import pytest

from ansible_collections.motley.hpc.plugins.module_utils.host import Run
from ansible_collections.motley.hpc.plugins.modules import power
from guests import PASSWORD, simulator

pytestmark = pytest.mark.skipif(
    not (shutil.which("ipmitool") and shutil.which("ipmi_sim")), reason="needs ipmitool and openipmi"
)
CHASSIS = """#!/bin/sh
case "$2 $3" in
  "get power") echo "power:$(cat power)" ;;
  "get boot") echo boot:default ;;
  "set power") [ -e dead ] || echo "$4" >power ;;
esac
[ "$2" = get ] || echo "$3 $4" >>acts
"""


@pytest.fixture
def netboot(tmp_path, monkeypatch):
    def take_turn(*_):
        with open(tmp_path / "acts", "a") as acts:
            acts.write("turn\n")

    def run():
        bmc = {"protocol": "ipmi", "address": "127.0.0.1", "port": port, "user": "admin", "cipher": 3}
        bmc |= {"password": PASSWORD, "stagger": 0, "firmware": None}
        found = power.ensure(Run(check_mode=False), {"action": "netboot", "bmcs": {"node1": bmc}})
        return found["hosts"]["node1"]["message"], (tmp_path / "acts").read_text().splitlines()

    monkeypatch.setattr(power.Stagger, "wait", take_turn)
    (tmp_path / "chassis").write_text(CHASSIS)
    (tmp_path / "chassis").chmod(0o755)
    with socket.socket(type=socket.SOCK_DGRAM) as trial:
        trial.bind(("127.0.0.1", 0))
        port = trial.getsockname()[1]
    with simulator(tmp_path, port, tmp_path / "chassis"):
        yield run


def test_boot_device_is_set_again_after_the_wait_that_could_outlast_it(tmp_path, netboot):
    (tmp_path / "power").write_text("1")
    assert netboot() == ("", ["boot pxe", "power 0", "turn", "boot pxe", "power 1"])


def test_machine_that_does_not_start_keeps_no_boot_device(tmp_path, netboot, monkeypatch):
    monkeypatch.setattr(power, "SWITCH_SECONDS", 0)
    (tmp_path / "power").write_text("0")
    (tmp_path / "dead").touch()
    assert netboot() == ("it is not on after 0 s", ["turn", "boot pxe", "power 1", "boot none"])
