"""The kernel has the new name, and the C library resolves the others."""


def test_host_has_its_name_now_and_after_a_reboot(host):
    assert host.check_output("hostname; hostnamectl --static").split() == ["node1", "node1"]


def test_clusters_names_resolve_and_so_do_the_hosts_own(host):
    assert host.check_output("getent hosts head1").split() == ["10.1.0.1", "head1"]
    assert host.check_output("getent hosts 10.1.0.12").split() == ["10.1.0.12", "node2"]
    assert host.check_output("getent hosts printer").split() == ["192.0.2.7", "printer"]
