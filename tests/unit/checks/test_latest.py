"""What `report` shows after several runs of `verify`."""

import json
from dataclasses import replace

import pytest

from motley.checks import latest
from motley.checks.runner import Check, Report, planned_checks
from motley.model.errors import BadInput
from motley.runs import usual_logs
from sites import load, tiny_with

SITE = tiny_with("{example: false, groups: {nodes: {hosts: 'node[1-3]'}}}")
PACKAGES, CORES, PING = "packages are installed", "job is held to its cores", "controllers answer"


@pytest.fixture
def site(tmp_path):
    return load(tmp_path, SITE)


@pytest.fixture
def verify(site):
    """Keeps a run in which all passes, but for the statuses given by check and subject, or by check."""
    planned = planned_checks(site)

    def run(hosts=None, statuses=(), tried="node1", applies=True):
        chosen, results = {host.name for host in site.select(hosts)}, []
        for scope in (each for each in planned if not each.hosts or each.hosts & chosen):
            status = dict(statuses).get((scope.name, scope.subject)) or dict(statuses).get(
                scope.name, "passed"
            )
            ran = frozenset([tried] if scope.name == CORES and status != "skipped" else [])
            done = replace(scope, hosts=scope.hosts & chosen, tried=ran, applies=applies)
            results.append((Check(scope.name, scope.subject, status, ""), done))
        latest.remember(site, Report(True, results), hosts)
        return len(results)

    return run


def shown(site, status):
    return {(each.name, each.hosts) for each in latest.recall(site).checks if each.status == status}


def test_run_of_one_host_leaves_the_others_results(site, verify):
    verify(statuses={PACKAGES: "failed", PING: "failed"})
    verify("node2")
    # The controller answers for all hosts or for none.
    assert shown(site, "failed") == {(PACKAGES, name) for name in ("head1", "node1", "node3")}
    count = verify()
    assert (shown(site, "failed"), len(latest.recall(site).checks)) == (set(), count)


def test_failed_job_stands_until_one_passes_on_the_same_node(site, verify):
    verify("node2", {CORES: "failed"}, tried="node2")
    verify()
    assert shown(site, "failed") == {(CORES, "node2")}
    verify("node2", tried="node2")
    assert shown(site, "failed") == set()


def test_skip_replaces_a_pass_but_no_failure_unless_the_check_has_ceased_to_apply(site, verify):
    verify(statuses={(PACKAGES, "node1"): "failed", CORES: "failed"})
    verify("node[1-2]", {PACKAGES: "skipped", CORES: "skipped"})
    assert shown(site, "failed") == {(PACKAGES, "node1"), (CORES, "node1")}
    assert shown(site, "skipped") == {(PACKAGES, "node2")}
    verify(statuses={CORES: "skipped"}, applies=False)
    assert (shown(site, "failed"), shown(site, "skipped")) == (set(), {(CORES, "node[1-3]")})


def test_hosts_and_checks_that_the_site_no_longer_has_are_left_out(tmp_path, site, verify):
    verify(statuses={(PACKAGES, "node3"): "failed", "health check finds no fault": "failed", CORES: "failed"})
    edited = load(
        tmp_path, tiny_with("{health: {managed: false}, groups: {nodes: {hosts: 'node[1,2,4]'}}}", SITE)
    )
    # The node type has another name now, and its failure is kept.
    assert shown(edited, "failed") == {(CORES, "node1")}
    assert {each.subject for each in latest.recall(edited).unchecked} == {"node4"}


def test_page_tells_what_never_ran_and_when_the_rest_did(motley, tmp_path, verify):
    count = verify("node1", {PACKAGES: "failed"})
    assert motley("report", "--site", tmp_path, "--out", page := tmp_path / "page.html", "--offline")[0] == 0
    assert f"{count - 1} passed, 1 failed, 0 skipped; " in page.read_text()
    assert f"<td>{PACKAGES}</td><td>head1,node[2-3]</td>" in page.read_text()
    assert (
        f"<td>node1</td><td></td><td>{latest.recall(load(tmp_path, SITE)).checks[0].ended}"
        in page.read_text()
    )


def test_file_of_the_last_release_is_read_and_added_to(site, verify):
    checks = [
        (PACKAGES, "node1"),
        (PACKAGES, "gone1"),
        (CORES, "node[1-3]"),
        (PING, "cluster"),
        ("old", "node1"),
    ]
    rows = [{"name": name, "subject": on, "status": "failed", "message": ""} for name, on in checks]
    usual_logs(site).mkdir(parents=True)
    old = {"ok": False, "checks": rows, "hosts": "node1,gone1", "ended": "2026-01-01 10:00 UTC"}
    (usual_logs(site) / "verify.json").write_text(json.dumps(old))
    assert shown(site, "failed") == {(PACKAGES, "node1"), (CORES, "node1"), (PING, "")}
    verify("node2", tried="node2")
    failed = {(each.name, each.ended) for each in latest.recall(site).checks if each.status == "failed"}
    assert failed == {(PACKAGES, old["ended"]), (CORES, old["ended"])}


@pytest.mark.parametrize("text", ['{"checks": [', "[]", '{"checks": 1}'])
def test_damaged_file_is_told_and_the_next_run_replaces_it(site, verify, text):
    usual_logs(site).mkdir(parents=True)
    (usual_logs(site) / "verify.json").write_text(text)
    with pytest.raises(BadInput, match="is damaged"):
        latest.recall(site)
    assert verify() == len(latest.recall(site).checks)
