"""A metric passes through the real gmond, receiver and gmetad to the pages."""

import pytest

from motley.waiting import wait_until

PAGE = "http://127.0.0.1/ganglia/?c=servers"


@pytest.fixture(scope="module", autouse=True)
def curl(install):
    install("curl")


def test_pages_need_the_password(host):
    for login in ("", "--user admin:wrong"):
        assert host.check_output(f"curl -so /dev/null -w '%{{http_code}}' {login} '{PAGE}'") == "401"


def test_pages_show_the_hosts_load(host):
    fetch = "curl -sf --user admin:$(cat /srv/shared/secrets/ganglia_password)"
    wait_until(
        lambda: "h=head1" in host.run(f"{fetch} '{PAGE}'").stdout, "the host on its cluster's page", 90
    )
    graph = "http://127.0.0.1/ganglia/graph.php?c=servers&h=head1&m=load_one"
    wait_until(lambda: host.run(f"{fetch} '{graph}'").stdout_bytes.startswith(b"\x89PNG"), "its graph")
