"""A real chronyd follows another. Neither sets the clock, which containers share with their machine."""


def test_node_synchronises_with_a_head_node_that_reaches_no_server(hosts):
    hosts["node1"].check_output("chronyc waitsync 40 0 0 1")
    _, source, stratum, *_ = hosts["node1"].check_output("chronyc -c tracking").split(",")
    assert (source, stratum) == (hosts["head1"].interface("eth0").addresses[0], "11")


def test_node_serves_no_time(hosts):
    assert not hosts["node1"].check_output("ss -Hlun sport = 123")
    assert hosts["head1"].check_output("ss -Hlun sport = 123")
