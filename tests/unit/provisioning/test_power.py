"""`power` against sushy-tools' Redfish emulator on loopback."""

import json
import socket
import subprocess
import sys
from ipaddress import IPv4Address

import bcrypt
import pytest
import requests

import boards
from ansible_collections.motley.hpc.plugins.modules import power as module
from motley.engine.evaluate import Evaluator
from motley.engine.secrets import SecretStore
from motley.lab.daemon import is_listening
from motley.provisioning.power import drive
from motley.transport.connection import BEGIN, Connection
from motley.waiting import wait_until
from sites import load, tiny_with

PASSWORD = "known: to the test"
SYSTEMS = {
    name: f"00000000-0000-0000-0000-00000000000{number}"
    for number, name in enumerate(("node1", "node2", "head1"), 1)
}
# As it comes, it takes up to 11 s to switch.
START = "import random; random.randint = lambda *_: -1; from sushy_tools.emulator.main import main; main()"


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redfish")
    boards.make_certificate(folder)
    (folder / "users").write_bytes(b"admin:" + bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)))
    with socket.create_server(("127.0.0.1", 0)) as trial:
        port = trial.getsockname()[1]
    settings = {
        "LISTEN_IP": "127.0.0.1",
        "LISTEN_PORT": port,
        "SSL_CERT": str(folder / "certificate"),
        "SSL_KEY": str(folder / "key"),
        "AUTH_FILE": str(folder / "users"),
        "STATE_DIR": str(folder),
        "FAKE_SYSTEMS": [
            {"uuid": uuid, "name": name, "power_state": "Off", "external_notifier": False, "nics": []}
            for name, uuid in SYSTEMS.items()
        ],
    }
    (folder / "settings").write_text(
        "".join(f"SUSHY_EMULATOR_{key} = {each!r}\n" for key, each in settings.items())
    )
    words = [sys.executable, "-c", START, "--fake", "--config", folder / "settings"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(IPv4Address("127.0.0.1"), port), "the emulator")
            yield port, folder / "certificate"
        finally:
            process.kill()


@pytest.fixture
def make_site(tmp_path, emulator, monkeypatch):
    monkeypatch.setattr("motley.transport.connection.Connection.command", None)
    monkeypatch.setattr("motley.applying.history.Recorder._write", lambda recorder: None)

    def make(password=PASSWORD, **bmc):
        own = {name: {"bmc": {"address": "127.0.0.1", "system": uuid}} for name, uuid in SYSTEMS.items()}
        for name in ["node1"] if "system" in bmc else own:
            own[name]["bmc"] |= bmc
        usual = {"port": emulator[0], "stagger": 0} | (
            {} if "verify" in bmc else {"ca_file": str(emulator[1])}
        )
        site = load(tmp_path, tiny_with(json.dumps({"example": False, "bmc": usual, "overrides": own})))
        SecretStore.of(site).write("bmc_password", password.encode())
        return site

    return make


def as_the_bmc_has_it(emulator, name):
    with requests.Session() as session:
        session.trust_env = False
        url = f"https://127.0.0.1:{emulator[0]}/redfish/v1/Systems/{SYSTEMS[name]}"
        return session.get(url, auth=("admin", PASSWORD), verify=emulator[1]).json()


def test_each_action_reaches_only_the_chosen_machine(make_site, emulator, motley):
    folder = make_site().folder
    for action, state in (("on", "On"), ("on", "On"), ("off", "Off"), ("cycle", "On")):
        status, out, err = motley("power", action, "--site", folder, "--hosts=node2", "--force")
        assert (status, out) == (0, f"{state.lower()} node2\n"), err
        assert [as_the_bmc_has_it(emulator, name)["PowerState"] for name in SYSTEMS] == ["Off", state, "Off"]
    assert motley("power", "status", "--site", folder)[1] == "off head1,node1\non node2\n"


def test_boot_is_set_to_the_network(make_site, emulator):
    site = make_site(verify=False)
    assert drive(site, Evaluator(site), [site.hosts["node2"]], "netboot")["node2"]["state"] == "on"
    assert as_the_bmc_has_it(emulator, "node2")["Boot"]["BootSourceOverrideTarget"] == "Pxe"


@pytest.mark.parametrize(
    ("stated", "boots"),
    [({}, []), ({"install": {"firmware": "bios"}}, ["Legacy"]), ({"arch": "aarch64"}, ["UEFI"])],
)
def test_firmware_of_the_site_reaches_the_bmc_through_via(tmp_path, monkeypatch, stated, boots):
    def on_this_machine(host, program, *words):
        commands.append(words)
        return ["sh", "-c", f'echo {BEGIN}; exec "$@"', "sh", sys.executable, *words]

    monkeypatch.setattr(Connection, "command", on_this_machine)
    certificate, commands = boards.prepare(tmp_path), []
    with boards.serving(board := boards.Supermicro("On", "Legacy"), certificate) as port:
        bmc = {"address": "127.0.0.1", "port": port, "via": "head1", "ca_file": str(certificate)}
        changes = {"example": False, "overrides": {"node1": {"bmc": bmc} | stated}}
        site = load(tmp_path, tiny_with(json.dumps(changes)))
        SecretStore.of(site).write("bmc_password", boards.PASSWORD.encode())
        found = drive(site, Evaluator(site), [site.hosts["node1"]], "netboot")["node1"]
    assert ([mode for _, mode in board.boots], "install.firmware" in found["message"]) == (boots, not boots)
    assert (len(commands), "known" in str(commands)) == (1, False)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"password": "wrong-one"}, "refuses the user or the password"),
        ({"verify": True}, "bmc.ca_file"),
        ({"system": "other"}, "name one as `bmc.system`"),
    ],
)
def test_fault_is_told_for_its_host_without_the_password(make_site, motley, changes, said):
    status, out, err = motley("power", "status", "--site", make_site(**changes).folder, "--json")
    assert (status, said in json.loads(out)["hosts"]["node1"]["message"]) == (1, True)
    assert changes.get("password", PASSWORD) not in out + err


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["off", "--hosts=head1"], 1, "holds the controller's state"),
        (["off"], 2, "--hosts is missing"),
        (["on", "--hosts=nodes"], 2, "node3 has no BMC"),
        (["of", "--hosts=node1"], 2, 'did you mean "off"'),
    ],
)
def test_risky_or_unclear_request_is_refused(make_site, motley, words, status, said):
    result = motley("power", *words, "--site", make_site().folder)
    assert (result[0], said in result[2]) == (status, True)


def test_starts_are_spaced(monkeypatch):
    clock, starts, stagger = [100.0], [], module.Stagger()
    monkeypatch.setattr(module.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(module.time, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    for _ in range(3):
        stagger.wait(5)
        starts.append(clock[0])
    assert starts == [100, 105, 110]
