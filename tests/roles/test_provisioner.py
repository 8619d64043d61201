"""BusyBox's clients use the real dnsmasq and nginx, from a network namespace on a cable to the host."""

import pytest

MACHINE = "nsenter --net=/run/netns/machine"
# It says that it has a BIOS, and prints the offer.
DHCP = f"{MACHINE} busybox udhcpc -fnq -t 3 -T 1 -x 93:0000 -O bootfile -s /srv/shared/print-offer"


@pytest.fixture(scope="module", autouse=True)
def client(install, playbook_dir):
    install("busybox")
    (script := playbook_dir / "print-offer").write_text('#!/bin/sh\necho "$ip" "$bootfile$boot_file"\n')
    script.chmod(0o755)


def offer_for(host, mac):
    host.check_output(f"{MACHINE} ip link set eth0 address {mac}")
    return host.run(DHCP).stdout.split()


def test_unlisted_machine_gets_no_offer(host):
    assert offer_for(host, "02:00:00:00:00:99") == []


def test_listed_machine_gets_its_address_and_ipxe_and_is_sent_to_its_disk(host):
    assert offer_for(host, "02:00:00:00:00:11") == ["10.1.0.11", "undionly.kpxe"]
    host.check_output(f"{MACHINE} busybox tftp -g -r undionly.kpxe -l /tmp/loader 10.1.0.1")
    host.check_output("cmp /tmp/loader /usr/lib/ipxe/undionly.kpxe")
    script = host.check_output(f"{MACHINE} busybox wget -qO- http://10.1.0.1:8069/boot.ipxe")
    assert "booting from the disk" in script
