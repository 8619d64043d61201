"""Real NFS 4, from Ganesha to libnfs. The role's default, the kernel's server, cannot run in a container."""

from motley.waiting import wait_until


def read_from(host, neighbour, address):
    return host.run(f"nsenter --net=/run/netns/{neighbour} nfs-cat 'nfs://{address}/srv/data/file?version=4'")


def test_folder_is_served_to_its_clients_only(host, install):
    install("libnfs-utils")
    host.check_output("echo hello >/srv/data/file")
    wait_until(lambda: read_from(host, "inside", "10.1.0.1").stdout == "hello\n", "NFS to serve")
    assert read_from(host, "outside", "192.0.2.1").failed
