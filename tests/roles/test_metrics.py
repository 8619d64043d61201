"""A second real gmond on the host receives what the role's gmond sends."""

from motley.waiting import wait_until

RECEIVER = """
globals { mute = yes }
udp_recv_channel { bind = 127.0.0.1 port = 8649 }
tcp_accept_channel { bind = 127.0.0.1 port = 8700 }
"""


def test_ganglia_server_receives_the_hosts_load(host, playbook_dir):
    (playbook_dir / "receiver.conf").write_text(RECEIVER)
    host.check_output("gmond --conf /srv/shared/receiver.conf && systemctl restart ganglia-monitor")
    report = "bash -c 'cat </dev/tcp/127.0.0.1/8700'"
    wait_until(lambda: '<METRIC NAME="load_one"' in host.run(report).stdout, "the load to arrive")
    assert '<HOST NAME="node1"' in host.check_output(report)


def test_prometheus_can_scrape_the_host(host, install):
    install("curl")
    assert "\nnode_load1 " in host.check_output("curl -sf http://127.0.0.1:9100/metrics")
