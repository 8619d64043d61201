"""The real systemd-networkd. Bonds and VLANs need a guest: `./motley test --long --only ethernet`."""

from motley.waiting import wait_until


def test_card_has_its_address(host):
    wait_until(lambda: "10.77.0.5/24" in host.check_output("ip -brief address show eno2"), "the address")


def test_missing_card_is_named_and_nothing_changes(host, rerun):
    links = [{"name": "eno3", "kind": "ethernet", "address": "10.78.0.5/24"}]
    assert "it has no device eno3" in rerun(fails=True, ethernet_links=links)
    assert host.check_output("ls /etc/systemd/network | grep motley") == "05-motley-eno2.network"
