"""A container cannot load LNet, so lnetctl and the modules are the lab's stand-ins."""

import yaml


def routes(host):
    shown = yaml.safe_load(host.check_output("lnetctl route show"))
    return [(each["net"], each["gateway"]) for each in shown["route"]]


def test_net_and_route_are_up_now_and_at_boot(host):
    nid = f"{host.interface('eth0').addresses[0]}@tcp1"
    assert host.service("lnet").is_enabled
    for action in ("is-active", "restart"):
        host.check_output(f"systemctl {action} lnet")
        assert nid in host.check_output("lnetctl net show")
        assert routes(host) == [("o2ib", "10.1.0.21@tcp1")]


def test_deleted_route_is_put_back_without_a_restart(host, rerun):
    started = host.check_output(since := "systemctl show -p InvocationID lnet")
    host.check_output("lnetctl route del --net o2ib --gateway 10.1.0.21@tcp1")
    rerun()
    assert (routes(host), host.check_output(since)) == ([("o2ib", "10.1.0.21@tcp1")], started)
