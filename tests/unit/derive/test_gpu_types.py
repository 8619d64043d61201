"""The rendered submit filter gives a GPU request a type where a limit needs one. Run by Lua 5.1."""

import pytest
from lupa.lua51 import LuaRuntime

from motley.applying.render import render
from sites import diagnostics, load, tiny_with

NODE = "roles: [compute], arch: x86_64, cpu: {cores: 8}, memory: 8G"
SITE = f"""
groups:
  db: {{hosts: db1, roles: [database]}}
  big: {{hosts: "big[1-4]", {NODE}, gpus: [{{type: A100, count: 8}}]}}
  small: {{hosts: small1, {NODE}, gpus: [{{type: 2080ti, count: 2}}]}}
  old: {{hosts: old1, {NODE}, gpus: [{{count: 1}}]}}
partitions:
  both: {{groups: [big, small], default: true}}
  big: {{groups: [big]}}
  capped: {{groups: [big], slurm: {{QOS: cap}}}}
  any: {{groups: [big, old]}}
policy:
  accounts:
    free: {{users: {{alice: {{}}, bob: {{per_job: {{gpus: {{a100: 1}}}}}}}}, qos: [normal, cap]}}
    top: {{total: {{gpus: {{a100: 4}}}}}}
    below: {{parent: top, users: alice}}
    barred: {{users: alice, total: {{gpus: {{a100: 0, 2080ti: 1}}}}}}
  qos:
    cap: {{per_user: {{gpus: {{a100: 2}}}}}}
"""


@pytest.fixture(scope="module")
def lua(tmp_path_factory):
    site, out = load(tmp_path_factory.mktemp("site"), tiny_with(SITE)), tmp_path_factory.mktemp("out")
    render(site, site.select("head1"), out, print)
    runtime = LuaRuntime()
    runtime.execute("slurm = {SUCCESS = 0, ERROR = -1, log_user = function() end}")
    runtime.execute(
        (out / "head1/etc/slurm/job_submit.lua").read_text().replace('"/etc/', f'"{out}/head1/etc/')
    )
    return runtime


def filtered(lua, callback, fields, *record):
    """What the filter changed."""
    job, *others = (
        lua.table_from(each, recursive=True) for each in (fields, *record, {"both": {"flag_default": 1}})
    )
    assert lua.globals()[callback](job, *others, 1000) == 0
    return dict(dict(job).items() - fields.items())


def submit(lua, **fields):
    return filtered(lua, "slurm_job_submit", {"user_name": "alice", "default_account": "below"} | fields)


@pytest.mark.parametrize("field", ["tres_per_node", "tres_per_job", "tres_per_task", "tres_per_socket"])
@pytest.mark.parametrize(
    ("asked", "typed"),
    [
        ("gres/gpu:2", "gres/gpu:A100:2"),
        ("gres:gpu:2", "gres:gpu:A100:2"),
        ("gres/gpu", "gres/gpu:A100:1"),
        ("cpu=2,gres/gpu=1", "cpu=2,gres/gpu:A100=1"),
        ("gres/gpu:A100:2", None),
        ("gres/gpu:0", None),
        ("gres/gpumem:4", None),
    ],
)
def test_each_way_of_asking_gets_the_type(lua, field, asked, typed):
    assert submit(lua, partition="big", **{field: asked}).get(field) == typed


def test_tasks_for_each_gpu_become_a_request_of_the_type(lua):
    assert submit(lua, partition="big", num_tasks=6, ntasks_per_tres=2) == {"tres_per_job": "gres/gpu:A100:3"}


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({}, "2080ti"),
        ({"tres_per_node": "gres/gpu:3"}, "A100"),
        ({"min_nodes": 2}, "A100"),
        ({"features": "A100"}, "A100"),
        ({"prefer": "A100"}, "A100"),
        ({"req_nodes": "big2"}, "A100"),
        ({"exc_nodes": "small1"}, "A100"),
        ({"exc_nodes": "big[1-4]"}, None),
        ({"account": "barred"}, "2080ti"),
        ({"account": "free"}, None),
        ({"account": "free", "user_name": "bob"}, "2080ti"),
        ({"account": "free", "qos": "normal,CAP"}, "2080ti"),
        ({"account": "free", "default_qos": "cap"}, "2080ti"),
        ({"account": "free", "partition": "capped"}, "A100"),
        ({"account": "byhand", "partition": "big"}, "A100"),
    ],
)
def test_type_is_one_that_can_serve_the_job_and_only_under_a_limit(lua, fields, kind):
    changed = submit(lua, **{"tres_per_node": "gres/gpu:1"} | fields)
    assert [each.split(":")[1] for each in changed.values()] == [kind] * bool(kind)


def test_gpus_without_a_type_serve_the_job_away_from_the_limited_ones(lua):
    assert submit(lua, partition="any", tres_per_job="gres/gpu:1") == {"exc_nodes": "big[1-4]"}


@pytest.mark.parametrize(
    ("change", "state", "typed"),
    [
        ({"account": "below"}, 0, "gres/gpu:A100:1"),
        ({"qos": "cap"}, 0, "gres/gpu:A100:1"),
        ({"partition": "capped"}, 0, "gres/gpu:A100:1"),
        ({"qos": "cap", "tres_per_job": "gres/gpu:5"}, 0, "gres/gpu:A100:5"),
        ({"tres_per_job": "gres/gpu:5"}, 0, None),
        ({"qos": "cap"}, 1, None),
    ],
)
def test_waiting_job_that_is_moved_under_a_limit_gets_the_type(lua, change, state, typed):
    record = {"account": "free", "user_name": "alice", "qos": "normal", "partition": "big"}
    record |= {"tres_per_job": "gres/gpu:1", "job_state": state}
    assert filtered(lua, "slurm_job_modify", change, record).get("tres_per_job") == typed


def test_limit_on_a_type_needs_the_filter(tmp_path):
    said = diagnostics(tmp_path, tiny_with(SITE + "slurm: {JobSubmitPlugins: require_timelimit}"))
    assert "would escape this limit" in str(said[0])
