"""The provisioner behind its firewall: real firmware under QEMU, and a lab host that plays an installer."""

import base64
import json
import re
import signal

import pytest

from damage import require_all_damage_mended
from guests import add_guests, guests
from in_lab import Draft, as_alice, attempt, motley, node_field, on, read_until, restore, running_job
from motley.engine.secrets import SecretStore
from motley.model.load import load_site
from motley.waiting import wait_until

SERVED = ("boot.ipxe", "answers", "disk.sh", "finish.sh", "x86_64/linux", "x86_64/initrd.gz")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with guests(tmp_path_factory.mktemp("guests"), vm1="uefi", vm2="arm", vm3="bios") as made:
        yield made
    restore("head1")
    assert not re.search(":(67|69|8069) ", on("head1", "ss --tcp --udp --listening --numeric"))


@pytest.fixture
def draft(tmp_path, machines):
    yield Draft(tmp_path / "site")
    for guest in machines:
        guest.switch(False)


def dhcp_log():
    return on("head1", "journalctl --unit=motley-dhcp --output=cat")


def ask(draft, host, path, options=""):
    """Gives the status, and leaves the body in /tmp/body."""
    program = f"""
import http.client, sys
connection = http.client.HTTPConnection("{draft.address("head1")}:8069")
body = open(sys.argv[1]).read() if sys.argv[1:] else None
connection.request("PUT" if body else "GET", "/{path}", body)
answer = connection.getresponse()
open("/tmp/body", "wb").write(answer.read())
print(answer.status)"""
    return int(on(host, f"python3 -c '{program}' {options}"))


def gets_nothing(draft, host):
    statuses = [ask(draft, host, path) for path in (*SERVED[1:], SERVED[0])]
    return statuses == [404] * 5 + [200] and "Not armed" in on(host, "cat /tmp/body")


@pytest.mark.long
def test_unknown_machines_get_no_answer_and_are_named_in_the_order_of_switching_on(draft, machines):
    add_guests(draft, machines, has_macs=False, roles=["compute"])
    draft.data["overrides"]["vm1"]["arch"] = "x86_64"
    uefi, arm, bios = machines
    with draft.started("provision", "--learn", "--wait=5m") as process:
        read_until(process, "Switch on vm[1-3]")
        for guest, name in ((arm, "vm2"), (bios, "vm1"), (uefi, "vm3")):
            guest.switch(True)
            read_until(process, f"{name} is {guest.mac}")
            guest.switch(False)
        assert json.load(process.stdout)["free"] == []
    assert bios.mac in (draft.folder / "discovered/addresses.yml").read_text()
    assert "DHCPOFFER" not in dhcp_log()
    listening = on("head1", "ss --no-header --tcp --udp --listening --numeric --processes")
    places = {line.split()[4] for line in listening.splitlines() if re.search("dnsmasq|nginx", line)}
    address = draft.address("head1")
    assert {each for each in places if "fe80" not in each} == {
        "0.0.0.0%eth0:67",
        f"{address}:69",
        f"{address}:8069",
    }


def test_guest_is_switched_on_and_fetches_its_installer(draft, machines):
    add_guests(draft, machines, roles=["compute"])
    with draft.started("provision", "--hosts=vm3", "--wait=15m") as process:
        read_until(process, "loading the installer")
        log = f"cat /run/motley-install/{machines[2].address}/said/log"
        wait_until(lambda: "200 /x86_64/initrd.gz" in on("head1", log), "the installer to be fetched", 180)
        process.send_signal(signal.SIGINT)
        process.wait()
    assert machines[2].read("acts").splitlines()[-2:] == ["boot pxe", "power 1"]
    assert draft.report("provision", flags=["--disarm"])["disarmed"] == ["vm3"]


@pytest.mark.long
def test_each_architecture_gets_its_installer_and_answers_only_while_it_is_armed(draft, machines):
    add_guests(draft, machines, roles=["compute"])
    (uefi, arm, bios), reached = machines, set()
    with draft.started("provision", "--hosts=vm[1-2]", "--wait=15m") as process:
        for line in process.stderr:
            assert "Nothing was" not in line
            if "has its settings" in line:
                reached |= {name for name in "12" if name in line.split()[1]}
            if len(reached) == 2:
                break
        assert len(reached) == 2, process.stdout.read()
        process.send_signal(signal.SIGINT)
        process.wait()
    for guest, arch in ((uefi, "x86_64"), (arm, "aarch64")):
        assert guest.read("acts").splitlines()[-2:] == ["boot pxe", "power 1"]
        log = on("head1", f"cat /run/motley-install/{guest.address}/said/log").splitlines()
        assert log[:4] == [
            f"200 /{path}" for path in ("boot.ipxe", f"{arch}/linux", f"{arch}/initrd.gz", "answers")
        ]
    assert draft.report("provision", flags=["--disarm"])["disarmed"] == ["vm1", "vm2"]

    states = draft.report("power", "blank", flags=["--action=cycle"])["hosts"]
    assert [each["state"] for each in states.values()] == ["on"] * 3
    for guest in (uefi, arm, bios):
        wait_until(lambda guest=guest: "Not armed" in guest.read("console"), f"{guest.name} to be told", 300)
    assert all(f"ipxe-{name}.efi to" in dhcp_log() for name in ("amd64", "arm64"))


def test_power_by_ipmi_names_a_wrong_password(draft, machines):
    add_guests(draft, machines, managed=False)
    assert motley("power", "status", "--site", draft.save()).stdout == "off vm[1-3]\n"
    SecretStore.of(draft.site).write("bmc_password", b"wrong")
    told = draft.report("power", "vm3", 1, ["--action=on"])["hosts"]["vm3"]
    assert ("refuses" in told["message"], machines[2].is_on) == (True, False)


@pytest.mark.long
def test_live_host_is_wiped_only_by_name_and_without_jobs_and_comes_back_verified(draft):
    draft.data["provisioning"] = {}
    draft.data["groups"]["cpu"]["interfaces"]["mgmt"]["mac"] = {"cpu1": "52-54-00-4D-01-01"}
    draft.data["overrides"]["cpu1"] = {"bmc": {"address": "127.0.0.1", "port": 1}}
    with running_job("--nodelist=cpu1") as job:
        for command, flags in (("provision", ["--wipe=cpu1"]), ("power", ["--action=off"])):
            assert f"cpu1 has job {job}" in draft.report(command, "cpu1", 1, flags)["error"]
    del draft.data["overrides"]["cpu1"]
    for flags in ([], ["--wipe=cpu"], ["--wipe=cpu2"]):
        assert "cpu1 answers SSH" in draft.report("provision", "cpu1", 1, flags)["error"]
    assert node_field("cpu1", "%T") == "idle"

    with draft.started("provision", "--hosts=cpu1", "--wipe=cpu1", "--accept") as process:
        read_until(process, "cpu1: armed")
        assert node_field("cpu1", "%T") == "drained"
        assert gets_nothing(draft, "cpu2")
        assert ask(draft, "cpu2", "said/key", "/etc/hostname") == 404
        store, texts = SecretStore.of(draft.site), ""
        for path in SERVED:
            assert ask(draft, "cpu1", path) == 200
            texts += "" if "/" in path else on("cpu1", "cat /tmp/body")
        for secret in map(store.read, store.stored()):
            assert secret not in texts.encode()
            assert base64.b64encode(secret).decode() not in texts
        on("cpu1", "ssh-keygen -yf /etc/ssh/ssh_host_ed25519_key >/tmp/key")
        assert ask(draft, "cpu1", "said/key", "/tmp/key") == 201
        assert gets_nothing(draft, "cpu1")
        report, said = process.communicate()
    assert json.loads(report)["hosts"]["cpu1"]["status"] == "in service", report + said
    assert as_alice("srun --nodelist=cpu1 hostname") == "cpu1"
    assert on("head1", "ls /run/motley-install") == ""


@pytest.mark.long
def test_machine_that_does_not_boot_is_disarmed_also_if_the_command_is_killed(draft, machines):
    add_guests(draft, machines, managed=False, arch="x86_64")
    del draft.data["overrides"]["vm1"]["bmc"]
    script = f"/run/motley-install/{machines[0].address}/boot.ipxe"
    with draft.started("provision", "--hosts=vm1", "--wait=10s") as process:
        read_until(process, "has no BMC")
    assert on("head1", f"ls {script}")
    wait_until(lambda: attempt("head1", f"ls {script}").returncode, "the timer")
    draft.report("provision", flags=["--disarm"])


@pytest.mark.long
def test_damage_to_the_provisioner_is_found_and_mended(draft):
    draft.data["provisioning"] = {}
    draft.data["groups"]["cpu"]["hosts"] = "cpu1"
    draft.data["groups"]["last"] = draft.data["groups"]["cpu"] | {
        "hosts": "cpu2",
        "roles": "compute, provisioner",
    }
    draft.site = load_site(draft.save() / "cluster.yml")
    try:
        draft.apply("head1,cpu2")
        require_all_damage_mended(draft, ["cpu2"])
    finally:
        restore("head1,cpu2")
