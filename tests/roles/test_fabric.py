"""A virtual Ethernet card stands in for the InfiniBand card, so no RDMA runs. The tools are real."""

import json


def ib0(host):
    (found,) = json.loads(host.check_output("ip -json -4 address show ib0"))
    return (
        found["operstate"],
        found["mtu"],
        [(each["local"], each["prefixlen"]) for each in found["addr_info"]],
    )


def test_interface_is_set_up_now_and_at_boot(host):
    assert ib0(host) == ("UP", 2044, [("10.2.0.11", 16)])
    host.check_output("ip address flush ib0; ip link set ib0 down mtu 1500")
    assert host.service("motley-ipoib").is_enabled
    host.check_output("systemctl restart motley-ipoib")
    assert ib0(host) == ("UP", 2044, [("10.2.0.11", 16)])


def test_fabric_tools_run(host):
    assert "ibstat" in host.check_output("ibstat --version 2>&1")
