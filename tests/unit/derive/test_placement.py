"""The rendered submit filter, run by Lua 5.1 as in slurmctld."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lupa.lua51 import LuaRuntime

from motley.applying.render import render

ARCH_OF = {
    "x86_64": {"x86_64", "xeon6248", "omnipath", "avx512"},
    "aarch64": {"aarch64", "kunpeng920", "infiniband", "neon"},
}
FEATURE = st.sampled_from(sorted(set.union(*ARCH_OF.values())))
OPERATOR = st.sampled_from("&|")
FLAT = st.builds(
    lambda first, rest: first + "".join(map("".join, rest)),
    FEATURE,
    st.lists(st.tuples(OPERATOR, FEATURE), max_size=2),
)
TERM = FEATURE | FLAT.map("({})".format)
EXPRESSION = st.builds(
    lambda first, rest: first + "".join(map("".join, rest)),
    TERM,
    st.lists(st.tuples(OPERATOR, TERM), max_size=3),
)


def holds(expression, features):
    """Python's own operators, bracketed from the left."""
    inner = re.sub(r"\(([^()]*)\)", lambda match: str(holds(match[1], features)), expression)
    code = ""
    for operator, name in re.findall(r"([&|]?)(\w+)", inner):
        code = f"({code}{operator}{name == 'True' or name in features})"
    return eval(code)


@pytest.fixture(scope="module")
def submit(campus, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    render(campus, campus.select("head1"), out, print)
    lua = LuaRuntime()
    lua.execute("slurm = {SUCCESS = 0, ERROR = -1, log_user = function() end}")
    lua.execute((out / "head1/etc/slurm/job_submit.lua").read_text().replace('"/etc/', f'"{out}/head1/etc/'))
    partitions = lua.table_from({"cpu": {"flag_default": 1}, "any": {"flag_default": 0}}, recursive=True)

    def run(**fields):
        job = lua.table_from({"partition": "any", "alloc_node": "login1"} | fields)
        return dict(job) if lua.globals().slurm_job_submit(job, partitions, 1000) == 0 else "refused"

    return run


@pytest.mark.parametrize(
    ("fields", "features"),
    [
        ({}, "x86_64"),
        ({"alloc_node": "kp007.example.org"}, "aarch64"),
        ({"alloc_node": "somewhere"}, "x86_64"),
        ({"partition": None}, None),
        ({"partition": "arm"}, None),
        ({"partition": "cpu,debug"}, "x86_64"),
        ({"features": "aarch64"}, "aarch64"),
        ({"features": "neon"}, "neon&aarch64"),
        ({"features": "x86_64&avx512|neon"}, "x86_64&avx512|neon&x86_64"),
        ({"features": "[x86_64|aarch64]"}, "[x86_64|aarch64]&x86_64"),
        ({"features": "added_by_hand&aarch64"}, "added_by_hand&aarch64"),
        ({"features": "[x86_64*1&aarch64*2]"}, "[x86_64*1&aarch64*2]"),
        ({"req_nodes": "kp[001,003-004]"}, "aarch64"),
        ({"req_nodes": "n[1-999999999999]"}, "x86_64"),
        ({"alloc_node": "kp001", "partition": "any,gpu", "tres_per_node": "gres/gpu:a100:2"}, "x86_64"),
        ({"alloc_node": "kp001", "partition": "any,gpu", "tres_per_job": "gres:gpu"}, "x86_64"),
        ({"alloc_node": "kp001", "partition": "any,gpu", "tres_per_node": "gres/gpu:0"}, "aarch64"),
    ],
)
def test_features_after_submission(submit, fields, features):
    assert submit(**fields).get("features") == features


@pytest.mark.parametrize("fields", [{"req_nodes": "cas001,kp001"}, {"features": "[avx512*1&neon*1]"}])
def test_spanning_by_accident_is_refused(submit, fields):
    assert submit(**fields) == "refused"


def test_count_excludes_the_other_architecture_beside_the_users_exclusion(submit):
    assert submit(features="bigmem*1", exc_nodes="cas005")["exc_nodes"] == "cas005,kp001,kp[002-100]"


@given(EXPRESSION, st.sampled_from([("login1", "x86_64"), ("kp001", "aarch64")]))
def test_any_constraint_ends_on_one_architecture_that_meets_it(submit, expression, origin):
    host, home = origin
    asked = [arch for arch, features in ARCH_OF.items() if holds(expression, features)]
    result = submit(features=expression, alloc_node=host)["features"]
    allowed = [arch for arch, features in ARCH_OF.items() if holds(result, features)]
    assert allowed == ([home] if home in asked else asked)
