"""The forms that a site shares in the portal."""

import pytest

from motley.derive.portal import portal_table
from motley_portal.submit.form import Form
from sites import diagnostics, load, tiny_with

SITE = tiny_with("""
groups:
  head: {roles: [controller, database]}
  login: {hosts: login1, roles: [login, portal]}
  nodes: {arch: x86_64, gpus: [{type: a100, count: 1}]}
partitions: {view: {hosts: node2}}
shares: {apps: {path: /apps, source: "nas:/apps"}}
software: {path: /apps, applications: [bwa]}
policy: {accounts: {physics: {}}, licences: {ansys: 2}}
portal:
  templates:
    Align it: {module: bwa, time: 36h, memory: 1.5G, gpus: 0, licences: {ansys: 2}, arch: amd64, source: bwa}
""")


def test_template_reaches_the_form_as_text(tmp_path):
    assert Form.of(portal_table(load(tmp_path, SITE))["templates"]["Align it"]) == Form(
        module="bwa/0.7.18",
        time="1d 12h",
        memory="1536M",
        gpus="0",
        licences="ansys:2",
        arch="x86_64",
        source="bwa",
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("partition: veiw", 'did you mean "view"'),
        ("module: bwaa", 'did you mean "bwa"'),
        ("module: bwa/9", "bwa has no version 9"),
        ("kind: mpi", "needs the module mpi"),
        ("kind: sycl", "needs oneAPI"),
        ("arch: aarch64", "no node is aarch64"),
        ("gpu_type: h100", 'no node has GPUs of the type "h100"'),
        ("account: physic", 'did you mean "physics"'),
        ("qos: fast", '"fast"'),
        ("licences: {ansys: 3}", "the site has 2 of ansys"),
        ("nodes: 2, tasks: 1", "at least as many tasks"),
        ("memory: 9T", "no node has that much"),
        ("memory: 4", "has no unit"),
        ('arguments: "a \'b"', "not closed"),
        ('source: "#!/bin/sh hostname"', "would run nothing"),
        ("plot: 'a ('", "not a regular expression"),
        ("core: 2", 'did you mean "cores"'),
    ],
)
def test_error_is_named(tmp_path, keys, expected):
    site = tiny_with(f"portal: {{templates: {{other: {{{keys}}}}}}}", SITE)
    assert expected in " ".join(map(str, diagnostics(tmp_path, site)))
