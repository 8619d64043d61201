"""Files as people type and save them."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motley.derive.slurm import slurm_tables
from motley.model.errors import InvalidSite
from motley.model.load import find_site
from sites import TINY, diagnostics, load, tiny_with

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 12)
)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TINY.replace("\n", "\r\n"),
        TINY.encode("utf-16"),
        f"---\n{TINY}...\n",
        f"{TINY}---\n",
        TINY.replace("192G", "192 GB").replace("x86_64", "amd64").replace("12:00:00", "12h"),
        TINY.replace('"node[1-3]"', '"node1, node2,node3"'),
        TINY.replace('"node[1-3]"', '[node1, "node[2-3]"]'),
        TINY.replace("[controller, login]", '"Controller, login"').replace("[compute]", "compute"),
        TINY.replace("true", "yes") + "overrides:\nusers:\n",
        TINY.replace("    arch: x86_64\n", "    <<: {arch: x86_64, memory: 1G}\n"),
    ],
)
def test_other_spellings_give_the_same_cluster(tmp_path, text):
    assert slurm_tables(load(tmp_path, text)) == slurm_tables(load(tmp_path))


def test_values_stay_as_typed(tmp_path):
    site = load(tmp_path, TINY + "lustre: {version: 2.10}\noverrides: {node1: {features: [no, 007, 1e3]}}")
    assert site.description.lustre.version == "2.10"
    assert site.hosts["node1"].profile.settings.features == ("no", "007", "1e3")
    assert slurm_tables(site)["partitions"][0]["MaxTime"] == "12:00:00"


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("", 1, "the file is empty"),
        (TINY.replace("name: ", "name:\xa0"), 4, "no-break space on line 3"),
        (f"```yaml\n{TINY}```", 1, "Markdown fence"),
        ("- a\n", 1, "not a mapping"),
        (TINY.replace("    memory", "\tmemory"), 10, "not tabs"),
        (TINY.replace('"node[1-3]"', "node[1-3]"), 13, "put a hostlist in quotes"),
        ((TINY + "# caf\xe9\n").encode("latin-1"), 16, "save the file as UTF-8"),
        (TINY + "---\nname: b\n", 16, "second YAML document"),
        (TINY.replace("tiny", "{{ name }}"), 3, "nothing in this file is a template"),
        (TINY.replace("tiny", "!!python/name:os.system tiny"), 3, "has no meaning here"),
        (TINY.replace("format: 1", "format: 2"), 2, "reads format 1"),
        (TINY + BOMB, 21, "aliases expand"),
        (TINY + "a: &a [*a]\n", 16, "no anchor"),
        (TINY + "a: " + "[" * 50 + "]" * 50, 16, "levels deep"),
        (TINY.replace("[1-3]", "[1-100001]"), 13, "more than 100,000 hosts"),
        (TINY.replace("[1-3]", "[1-100000]"), 11, "more than 100,000 hosts"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_unreadable_files_name_the_cause(tmp_path, text, line, expected):
    (diagnostic,) = diagnostics(tmp_path, text)
    assert (diagnostic.line, expected in str(diagnostic)) == (line, True), str(diagnostic)


def test_many_partitions_of_a_huge_cluster_are_refused(tmp_path):
    partitions = ", ".join(f"p{number}: {{}}" for number in range(30))
    text = tiny_with(f"{{partitions: {{{partitions}}}, groups: {{nodes: {{hosts: 'n[1-99999]'}}}}}}")
    assert "over 2,000,000 hosts" in str(diagnostics(tmp_path, text)[0])


CAMPUS = Path(find_site("campus")).read_text()
JUNK = st.sampled_from(
    ["", "[]", "{}", "~", "[[a]]", "{a: b}", "-1", "0", "x y", "n[1-2]", "[~]", "9" * 30, "{~: 1}"]
)


@given(st.lists(st.tuples(st.integers(0, len(CAMPUS)), JUNK), min_size=1, max_size=4))
def test_a_damaged_file_loads_or_is_refused_and_never_crashes(tmp_path_factory, edits):
    text = CAMPUS
    for position, junk in edits:
        start = text.find(": ", position) + 2
        end = min(text.find(stop, start) % len(text) for stop in ",}\n")
        text = text[:start] + junk + text[max(start, end) :]
    with contextlib.suppress(InvalidSite):
        assert slurm_tables(load(tmp_path_factory.getbasetemp() / "damaged", text))["nodes"]
