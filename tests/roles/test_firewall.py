"""The kernel's nftables filters connections from two network namespaces, inside and outside the cluster."""

import pytest

PORTS = (22, 443, 6817, 6819, 8080)
# The host's own address, as each neighbour sees it.
ADDRESSES = {"inside": "10.1.0.1", "outside": "192.0.2.1"}


@pytest.fixture(scope="module", autouse=True)
def listeners(host):
    listening = " ".join(f"--socket-property=ListenStream=0.0.0.0:{port}" for port in PORTS[1:])
    host.check_output(f"systemd-run {listening} sleep 600")


def open_ports(host, neighbour):
    connect = (
        f"nsenter --net=/run/netns/{neighbour} timeout 5 bash -c ': </dev/tcp/{ADDRESSES[neighbour]}/%s'"
    )
    return [port for port in PORTS if host.run(connect % port).succeeded]


def test_each_network_reaches_only_its_ports(host):
    assert open_ports(host, "inside") == [22, 443, 6817, 6819]
    assert open_ports(host, "outside") == [22, 443]


def test_disabled_firewall_blocks_nothing(host, rerun):
    rerun(firewall_enabled=False)
    assert open_ports(host, "outside") == list(PORTS)
