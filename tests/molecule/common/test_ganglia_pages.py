"""Ganglia's pages, in a browser."""

import re
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection

import pytest

from browser import keep_picture, page_at
from in_lab import attempt, ganglia_metrics, login_host, motley, on, restore, running_job, stand_in_gpus
from motley.derive.monitoring import ganglia_ports
from motley.lab.places import RUNNING_SITE
from motley.model.load import load_site
from motley.waiting import wait_until

PHP_ERRORS = (
    "grep -a PHP /var/log/apache2/error.log | grep -av 'resuming normal' | cut -c80- | sort -u | head -30"
)
ASK_STATUS = "exec 3<>/dev/tcp/{}/80; printf 'GET /ganglia/ HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3"
BROKEN_GRAPHS = (
    "[...document.images].filter(i => i.src.includes('graph.php') && !i.naturalWidth).map(i => i.src)"
)
has_gpus = pytest.mark.for_sites(having=lambda site: "gpu1" in site.hosts)


def monitor_address():
    site = load_site(RUNNING_SITE / "cluster.yml")
    return str(site.address(site.hosts["head1"]))


@pytest.fixture(scope="module")
def page():
    password = motley("secret.show", "--site", RUNNING_SITE, "--name", "ganglia_password").stdout.strip()
    login = {"username": "admin", "password": password}
    with page_at(monitor_address(), http_credentials=login, ignore_https_errors=True) as opened:
        yield opened


def wait_for_reports(*hosts):
    """A gmond that has just restarted knows no host, though the graphs' files are still there."""

    def have_arrived():
        found = ganglia_metrics()
        return all({"load_one", "mem_total", "cpu_num"} <= found.get(host, {}).keys() for host in hosts)

    wait_until(have_arrived, f"the reports of {', '.join(hosts)}", 120)


def require_sound(page, query):
    on("head1", ": >/var/log/apache2/error.log")
    assert page.goto(f"/ganglia/{query}", wait_until="networkidle").status == 200
    assert not re.search("(?i)fatal error|warning:|there was an error|cannot find", page.inner_text("body"))
    assert page.evaluate(BROKEN_GRAPHS) == []
    assert on("head1", PHP_ERRORS) == ""


def test_pages_need_the_password_and_an_allowed_address():
    assert "401" in on("head1", ASK_STATUS.format("127.0.0.1"))
    assert "403" in on("cpu1", ASK_STATUS.format("head1"))
    ask_with_tls = "printf 'GET /ganglia/ HTTP/1.0\\r\\n\\r\\n' | openssl s_client -quiet -connect head1:444"
    assert "403" in attempt("head1", ask_with_tls).stdout.partition("\n")[0]


def test_password_is_asked_for_only_over_https(page):
    address = monitor_address()
    with closing(HTTPConnection(address, timeout=30)) as plain:
        plain.request("GET", "/ganglia/graph.php?c=head")
        answer = plain.getresponse()
    assert (answer.status, answer.headers["WWW-Authenticate"]) == (302, None)
    assert answer.headers["Location"] == f"https://{address}:444/ganglia/graph.php?c=head"
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    with closing(HTTPSConnection(address, 444, timeout=30, context=unchecked)) as secure:
        secure.request("GET", "/ganglia/")
        assert secure.getresponse().status == 401
    assert page.goto("/ganglia/").ok
    assert page.url == f"https://{address}:444/ganglia/"


def test_users_cannot_read_the_metrics():
    def reads(host, user, address, port):
        ask = (
            f"exec 3<>/dev/tcp/{address}/{port} && echo / >&3 && cat <&3"
            if port == 8652
            else f"cat </dev/tcp/{address}/{port}"
        )
        return "<GANGLIA_XML" in attempt(host, ask, user).stdout

    receiver = ganglia_ports(load_site(RUNNING_SITE / "cluster.yml"))["x86box"]
    for port in (8651, 8652, receiver):
        assert reads("head1", "root", "127.0.0.1", port)
        for address in ("127.0.0.1", "::ffff:127.0.0.1", "head1"):
            assert not reads("head1", "alice", address, port)
        assert not reads(login_host(), "alice", "head1", port)
    for folder in ("/var/lib/ganglia/rrds", "/var/lib/ganglia-web/conf"):
        assert "denied" in attempt("head1", f"ls {folder}", "alice").stderr


@pytest.mark.long
def test_flushed_rules_are_found_and_put_back():
    on("head1", "nft delete table inet motley_ganglia")
    assert restore("head1")["head1"]["changes"] == ["put the rules of motley-ganglia-ports back"]
    on("head1", "systemctl start nftables && systemctl reload nftables && systemctl restart nftables")
    try:
        wait_until(lambda: not attempt("head1", "nft list table inet motley_ganglia").returncode, "the rules")
    finally:
        on("head1", "systemctl stop nftables")
        restore("head1")


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("", "x86box"),
        ("?c=head", "Hosts up"),
        ("?c=x86box", "Hosts up"),
        ("?c=x86box&h=cpu1", "cpu1"),
        ("?c=x86box&p=2", "cpu2"),
        ("?c=x86box&h=cpu1&p=2", "Hardware"),
        ("?c=x86box&m=gpu0_util", "Hosts up"),
        ("?c=x86box&r=custom&cs=01/01/2020+00:00&ce=01/02/2020+00:00", "Hosts up"),
        ("search.php?q=cpu1", "x86box"),
        ("host_overview.php?c=x86box&h=cpu1", "x86_64"),
    ],
)
def test_page_has_no_error(page, query, shown):
    wait_for_reports("head1", "cpu1", "cpu2")
    wait_until(
        lambda: attempt("head1", "ls /var/lib/ganglia/rrds/x86box/__Sum*/mem_total.rrd").returncode == 0,
        "data",
    )
    require_sound(page, query)
    assert shown in page.inner_text("body")
    keep_picture(page, re.sub(r"\W+", "-", f"page{query}"))


@has_gpus
@pytest.mark.parametrize("query", ["?c=armbox", "?c=armbox&p=2", "?c=armbox&h=arm1", "?c=armbox&h=arm1&p=2"])
@pytest.mark.long
def test_page_of_the_arm_node_has_no_error(page, query):
    wait_for_reports("arm1")
    assert "machine_type" not in ganglia_metrics()["arm1"]
    require_sound(page, query)


@pytest.mark.long
@has_gpus
def test_gpus_value_arrives_in_the_reports_of_its_host_and_cluster(page):
    def newest(query):
        lines = page.request.get(f"/ganglia/graph.php?g=gpu_report&r=hour&json=1&{query}").json() or ()
        values = {line["metric_name"]: [v for v, _ in line["datapoints"] if v != "NaN"] for line in lines}
        return {name: round(each[-1]) for name, each in values.items() if each}

    with (
        running_job("--gres=gpu:1"),
        stand_in_gpus({"0": {"utilization.gpu": "73"}, "1": {"utilization.gpu": "21"}}),
    ):
        wait_until(lambda: newest("c=gpubox&h=gpu1") == {"gpu0": 73, "gpu1": 21}, "the host's graph", 120)
        wait_until(lambda: newest("c=gpubox") == {"mean": 47}, "the cluster's graph", 120)
        assert ganglia_metrics()["gpu1"]["gpu0_user"] == "alice"
        for name, query in {"gpu-host": "?c=gpubox&h=gpu1", "gpu-cluster": "?c=gpubox"}.items():
            require_sound(page, query)
            for report in ("gpu", "gpu_memory", "gpu_temperature", "gpu_power"):
                assert page.locator(f"img[src*='g={report}_report']").first.is_visible()
            keep_picture(page, name)
